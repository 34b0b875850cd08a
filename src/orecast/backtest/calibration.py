"""Quantiles and chances around a forecast, from errors already observed.

A move is nothing with some chance, which for a sticky quote is large. Otherwise it is a centre, plus a spread times a
symmetric shape. The centre keeps the forecast as the expected value; the spread is a running regression of past errors
on volatility; the shape is that of past errors over their spreads. All moves here are in `Features.sigma`.
"""

import numpy as np
from scipy.special import expit, logit, stdtrit

from orecast.backtest.walk import Dataset
from orecast.features.composites import SWING
from orecast.features.signals import WEEKDAYS, Features
from orecast.features.window import SETTLING_ROWS
from orecast.stats import online_regression
from orecast.stats.online_regression import ewma

# The levels that are published, and a finer grid that holds them, for price paths.
PUBLISHED = (0.05, 0.1, 0.25, 0.5, 0.75, 0.9, 0.95)
LEVELS = np.round(np.r_[0.005, 0.01, np.arange(1, 40) / 40, 0.99, 0.995], 3)

# A move smaller than this is only rounding.
HELD = 1e-9
# The numbers from here on were tuned for pinball loss on the years before the five studies' backtests, and on other
# prices. Half-lives are in origins, and penalties in outcomes of a typical size.
# The chance of no change: its bounds, the half-lives of recent activity, and the scale, penalty and limit of its logit.
HOLD_BOUNDS = (1e-6, 0.995)
ACTIVITY_HALF_LIVES = (1, 5, 25)
HOLD_SCALE = 3
HOLD_PENALTY = 2.0
LARGEST_HOLD_SHIFT = 4
# The spread: a usual error over the volatility, with its half-life in years; floors; and what may widen it.
USUAL_ERROR = 0.8
USUAL_ERROR_YEARS = 4
SMALLEST_USUAL_ERROR = 0.02
SMALLEST_VOLATILITY = 0.05
SMALLEST_SPREAD = 0.1
FORECAST_SIZE_PRIOR = 0.1
WEEKDAY_PENALTY = 100.0
# The correction for recent errors: their cap, the half-lives of their usual and recent size, and its penalty.
CORRECTION_CAP = 1.5
USUAL_SIZE_HALF_LIFE = 2000
CORRECTION_HALF_LIFE = 50
CORRECTION_PENALTY = 30
VOLATILITY_HALF_LIVES = (2, 8, 30, 120, 1000)
HALF_LIFE_YEARS = 8
MOST_ERRORS = 3000
# Student's t with five degrees of freedom and a mean size of 1, which stands in for errors not yet seen.
USUAL_SHAPE = stdtrit(5, LEVELS) / 0.949
# How many separate errors that shape, and the equal mix of volatilities, are each worth.
SHAPE_PRIOR = 50
SPREAD_PRIOR = 50.0
LARGEST_ERROR = 6.0
# In spreads. A price's first move, with no volatility yet to measure it by, would pass for thousands.
WIDEST_SHAPE = 10.0


def scaled_quantiles(forecast: np.ndarray, dataset: Dataset, horizon: int, first: int) -> tuple[np.ndarray, np.ndarray]:
    """Estimate, from row `first` on, the [rows, levels] quantiles of the move and its chances of fall, flat, rise."""
    moves = dataset.moves[:, horizon - 1]
    features = dataset.features
    held = np.where(np.isnan(moves), np.nan, np.abs(moves) < HELD)
    flat = _chance_of_holding(held, forecast, features, horizon)
    centre = forecast / (1 - flat)
    errors = np.where((held == 1) | _dormant(features), np.nan, np.abs(moves - centre))
    spread = _spread(errors, centre, features, horizon)
    spread *= _correction(errors / spread, horizon)
    moving = centre[first:, None] + spread[first:, None] * _shapes(errors / spread, horizon, first)
    return _with_holding(moving, flat[first:, None])


def _dormant(features: Features) -> np.ndarray:
    """Mark the rows where the price has long stood at its first value, so that errors say nothing of later ones."""
    return ~np.logical_or.accumulate(features.changes[:, 0] != 0) & (np.arange(len(features)) >= SETTLING_ROWS)


def _observed_mean(values: np.ndarray, prior: float, horizon: int, half_life: float) -> np.ndarray:
    """Compute the fading mean of the values known at each row, starting from `prior` as from one observation."""
    total, count = online_regression.observed_sum(np.c_[values, np.isfinite(values)], horizon, half_life).T / horizon
    return online_regression.by_row((total + prior) / (count + 1), len(values))


def _adjustment(
    x: np.ndarray, y: np.ndarray, weights: np.ndarray | float, penalty: float, features: Features, horizon: int
) -> np.ndarray:
    """Predict y at each row by an online ridge regression on x."""
    xtx, xty = online_regression.moments(x, y, weights, horizon, HALF_LIFE_YEARS * features.per_year)
    return np.sum(x * online_regression.by_row(online_regression.solve(xtx, xty, penalty), len(x)), axis=1)


def _chance_of_holding(held: np.ndarray, forecast: np.ndarray, features: Features, horizon: int) -> np.ndarray:
    """Estimate the chance of no change, by one Newton step of a logistic regression from the base rate."""
    base = _observed_mean(held, 0.0, horizon, features.per_year).clip(*HOLD_BOUNDS)
    moved = (features.changes[:, 0] != 0).astype(float)
    recent = np.column_stack([*(ewma(moved, half_life) for half_life in ACTIVITY_HALF_LIVES), np.abs(forecast)])
    x = HOLD_SCALE * (recent - ewma(recent, features.per_year))
    variance = base * (1 - base)
    shift = _adjustment(x, (held - base) / variance, variance, HOLD_PENALTY, features, horizon)
    return expit(logit(base) + shift.clip(-LARGEST_HOLD_SHIFT, LARGEST_HOLD_SHIFT)).clip(max=HOLD_BOUNDS[1])


def _spread(errors: np.ndarray, centre: np.ndarray, features: Features, horizon: int) -> np.ndarray:
    """Estimate the size of each row's error. It may grow with the forecast, with a recent swing, and over a weekend."""
    volatilities = _volatilities(features)
    mixed = volatilities.mean(axis=1)
    relative = errors.clip(max=LARGEST_ERROR) / mixed
    usual = _observed_mean(relative, USUAL_ERROR, horizon, USUAL_ERROR_YEARS * features.per_year)
    usual = mixed * usual.clip(SMALLEST_USUAL_ERROR)
    swing = features.signals[:, 0, SWING]
    x = np.column_stack([volatilities / mixed[:, None], np.abs(centre) / usual, swing.clip(0), (-swing).clip(0)])
    prior = np.r_[np.full(len(VOLATILITY_HALF_LIVES), 1 / len(VOLATILITY_HALF_LIVES)), FORECAST_SIZE_PRIOR, 0, 0]
    xtx, xty = online_regression.moments(
        x, (errors / usual).clip(max=LARGEST_ERROR), 1.0, horizon, HALF_LIFE_YEARS * features.per_year
    )
    mix = online_regression.solve_non_negative(xtx, xty, prior, SPREAD_PRIOR * np.eye(len(prior)))
    spread = usual * np.sum(x * online_regression.by_row(mix, len(x)), axis=1).clip(SMALLEST_SPREAD)
    excess = (errors / spread).clip(max=LARGEST_ERROR) - 1
    return spread * np.exp(_adjustment(features.calendar[:, WEEKDAYS], excess, 1.0, WEEKDAY_PENALTY, features, horizon))


def _correction(sizes: np.ndarray, horizon: int) -> np.ndarray:
    """Compute a factor that widens the range while errors have of late been large against it, and else narrows it."""
    sizes = sizes.clip(max=CORRECTION_CAP)
    usual = _observed_mean(sizes, USUAL_ERROR, horizon, USUAL_SIZE_HALF_LIFE)
    excess, count = online_regression.observed_sum(
        np.c_[sizes - usual, np.isfinite(sizes)], horizon, CORRECTION_HALF_LIFE * horizon**0.5
    ).T
    return np.exp(online_regression.by_row(excess / (count + CORRECTION_PENALTY * horizon), len(sizes)) / usual)


def _volatilities(features: Features) -> np.ndarray:
    """Measure the target's volatility at several half-lives, on the origins when it changed."""
    typical = features.scale / features.size
    squares = np.where(features.changes[:, 0] == 0, np.nan, (features.changes[:, 0] * typical) ** 2)
    sizes = np.sqrt(np.column_stack([ewma(squares, half_life) for half_life in VOLATILITY_HALF_LIVES]))
    return np.nan_to_num(sizes / typical[:, None], nan=1.0).clip(SMALLEST_VOLATILITY)


def _shapes(sizes: np.ndarray, horizon: int, first: int) -> np.ndarray:
    """Estimate the [rows, levels] symmetric quantiles of past errors over their spreads.

    [rows, levels]. Errors count with both signs: which way they leant in the past is mostly luck.
    """
    start = first - first % online_regression.STRIDE
    shapes = []
    sizes = sizes.clip(max=WIDEST_SHAPE)
    sides = np.sign(LEVELS - 0.5)
    shares = np.abs(2 * LEVELS - 1)
    for row in range(start, len(sizes), online_regression.STRIDE):
        past = sizes[: max(row - horizon + 1, 0)][-MOST_ERRORS:]
        past = np.sort(np.append(past[np.isfinite(past)], 0))
        seen = sides * np.interp(shares * len(past), np.arange(len(past)), past)
        trust = len(past) / (len(past) + SHAPE_PRIOR * horizon)
        shapes.append(trust * seen + (1 - trust) * USUAL_SHAPE)
    return online_regression.by_row(np.array(shapes), len(sizes) - start)[first - start :]


def _with_holding(moving: np.ndarray, flat: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Mix the quantiles of a move that happens with the chance of none."""
    fall = (1 - flat) * np.array([[np.interp(0, row, LEVELS)] for row in moving])
    levels = np.where(fall > LEVELS, LEVELS, LEVELS - flat) / (1 - flat)
    places = np.interp(levels, LEVELS, np.arange(LEVELS.size))
    low, high = (np.take_along_axis(moving, side(places).astype(int), axis=1) for side in (np.floor, np.ceil))
    quantiles = low + places % 1 * (high - low)
    quantiles = np.where(fall > LEVELS, quantiles.clip(max=0), np.where(fall + flat < LEVELS, quantiles.clip(0), 0.0))
    return quantiles, np.hstack([fall, flat, 1 - fall - flat])
