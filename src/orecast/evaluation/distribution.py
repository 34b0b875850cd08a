"""Quantiles and chances around a forecast, from errors already observed.

A move is nothing with some chance, which for a sticky quote is large. Otherwise it is a centre, plus a spread times a
symmetric shape. The centre keeps the forecast as the expected value; the spread is a running regression of past errors
on volatility; the shape is that of past errors over their spreads. All moves here are in `Inputs.units`.
"""

import numpy as np
from scipy.special import expit, logit, stdtrit

from orecast.evaluation import running
from orecast.evaluation.walk import History
from orecast.features.inputs import Inputs
from orecast.features.sample import SETTLING_ROWS
from orecast.features.seasons import WEEKDAYS
from orecast.features.signals import SWING, smooth

# The levels that are published, and a finer grid that holds them, for price paths.
PUBLISHED = (0.05, 0.1, 0.25, 0.5, 0.75, 0.9, 0.95)
LEVELS = np.round(np.r_[0.005, 0.01, np.arange(1, 40) / 40, 0.99, 0.995], 3)

# A move smaller than this is only rounding.
HELD = 1e-9
VOLATILITY_HALF_LIVES = (2, 8, 30, 120, 1000)
HALF_LIFE_YEARS = 8
MOST_ERRORS = 3000
# Student's t with five degrees of freedom and a mean size of 1, which stands in for errors not yet seen.
USUAL_SHAPE = stdtrit(5, LEVELS) / 0.949
# How many separate errors that shape, and the equal mix of volatilities, are each worth.
SHAPE_PRIOR, SPREAD_PRIOR = 50, 50.0
LARGEST_ERROR = 6.0
# In spreads. A price's first move, with no volatility yet to measure it by, would pass for thousands.
WIDEST_SHAPE = 10.0


def distribution(forecast: np.ndarray, history: History, horizon: int, first: int) -> tuple[np.ndarray, np.ndarray]:
    """For each row from `first`: [rows, levels] quantiles of the move, and [rows, 3] chances of fall, flat, rise."""
    moves, inputs = history.moves[:, horizon - 1], history.inputs
    held = np.where(np.isnan(moves), np.nan, np.abs(moves) < HELD)
    flat = _chance_of_holding(held, forecast, inputs, horizon)
    centre = forecast / (1 - flat)
    errors = np.where((held == 1) | _dormant(inputs), np.nan, np.abs(moves - centre))
    spread = _spread(errors, centre, inputs, horizon)
    spread *= _correction(errors / spread, horizon)
    moving = centre[first:, None] + spread[first:, None] * _shapes(errors / spread, horizon, first)
    return _with_holding(moving, flat[first:, None])


def _dormant(inputs: Inputs) -> np.ndarray:
    """[n]: the price has long stood at its first value, so an error from there says nothing of later ones."""
    return ~np.logical_or.accumulate(inputs.changes[:, 0] != 0) & (np.arange(len(inputs)) >= SETTLING_ROWS)


def _observed_mean(values: np.ndarray, prior: float, horizon: int, half_life: float) -> np.ndarray:
    """[n]: the fading mean of the values known at each row, which starts from `prior` as from one observation."""
    total, count = running.observed_sum(np.c_[values, np.isfinite(values)], horizon, half_life).T / horizon
    return running.by_row((total + prior) / (count + 1), len(values))


def _adjustment(
    x: np.ndarray, y: np.ndarray, weights: np.ndarray | float, penalty: float, inputs: Inputs, horizon: int
) -> np.ndarray:
    gram, pull = running.moments(x, y, weights, horizon, HALF_LIFE_YEARS * inputs.per_year)
    return np.sum(x * running.by_row(running.solve(gram, pull, penalty), len(x)), axis=1)


def _chance_of_holding(held: np.ndarray, forecast: np.ndarray, inputs: Inputs, horizon: int) -> np.ndarray:
    """One Newton step of a logistic regression, from the base rate, on recent activity and the pressure to move."""
    base = _observed_mean(held, 0.0, horizon, inputs.per_year).clip(1e-6, 0.995)
    moved = (inputs.changes[:, 0] != 0).astype(float)
    recent = np.column_stack([*(smooth(moved, half_life) for half_life in (1, 5, 25)), np.abs(forecast)])
    x, variance = 3 * (recent - smooth(recent, inputs.per_year)), base * (1 - base)
    shift = _adjustment(x, (held - base) / variance, variance, 2.0, inputs, horizon)
    return expit(logit(base) + shift.clip(-4, 4)).clip(max=0.995)


def _spread(errors: np.ndarray, centre: np.ndarray, inputs: Inputs, horizon: int) -> np.ndarray:
    """[n]: the expected size of an error. It may grow with the forecast, with a recent swing, and over a weekend."""
    volatilities = _volatilities(inputs)
    mixed = volatilities.mean(axis=1)
    usual = mixed * _observed_mean(errors.clip(max=LARGEST_ERROR) / mixed, 0.8, horizon, 4 * inputs.per_year).clip(0.02)
    swing = inputs.signals[:, 0, SWING]
    x = np.column_stack([volatilities / mixed[:, None], np.abs(centre) / usual, swing.clip(0), (-swing).clip(0)])
    prior = np.r_[np.full(len(VOLATILITY_HALF_LIVES), 1 / len(VOLATILITY_HALF_LIVES)), 0.1, 0, 0]
    gram, pull = running.moments(
        x, (errors / usual).clip(max=LARGEST_ERROR), 1.0, horizon, HALF_LIFE_YEARS * inputs.per_year
    )
    mix = running.solve_non_negative(gram, pull, prior, SPREAD_PRIOR * np.eye(len(prior)))
    spread = usual * np.sum(x * running.by_row(mix, len(x)), axis=1).clip(0.1)
    excess = (errors / spread).clip(max=LARGEST_ERROR) - 1
    return spread * np.exp(_adjustment(inputs.calendar[:, WEEKDAYS], excess, 1.0, 100.0, inputs, horizon))


def _correction(sizes: np.ndarray, horizon: int) -> np.ndarray:
    """[n]: widen the range while errors have of late been larger than usual against it, and narrow it while smaller."""
    sizes = sizes.clip(max=1.5)
    usual = _observed_mean(sizes, 0.8, horizon, 2000)
    excess, count = running.observed_sum(np.c_[sizes - usual, np.isfinite(sizes)], horizon, 50 * horizon**0.5).T
    return np.exp(running.by_row(excess / (count + 30 * horizon), len(sizes)) / usual)


def _volatilities(inputs: Inputs) -> np.ndarray:
    """[n, half-lives]: the size of the target's changes, on the origins when it changed."""
    typical = inputs.scale / inputs.size
    squares = np.where(inputs.changes[:, 0] == 0, np.nan, (inputs.changes[:, 0] * typical) ** 2)
    sizes = np.sqrt(np.column_stack([smooth(squares, half_life) for half_life in VOLATILITY_HALF_LIVES]))
    return np.nan_to_num(sizes / typical[:, None], nan=1.0).clip(0.05)


def _shapes(sizes: np.ndarray, horizon: int, first: int) -> np.ndarray:
    """[rows, levels]. Errors count with both signs: which way they leant in the past is mostly luck."""
    start, shapes = first - first % running.STRIDE, []
    sizes, sides, shares = sizes.clip(max=WIDEST_SHAPE), np.sign(LEVELS - 0.5), np.abs(2 * LEVELS - 1)
    for row in range(start, len(sizes), running.STRIDE):
        past = sizes[: max(row - horizon + 1, 0)][-MOST_ERRORS:]
        past = np.sort(np.append(past[np.isfinite(past)], 0))
        seen = sides * np.interp(shares * len(past), np.arange(len(past)), past)
        trust = len(past) / (len(past) + SHAPE_PRIOR * horizon)
        shapes.append(trust * seen + (1 - trust) * USUAL_SHAPE)
    return running.by_row(np.array(shapes), len(sizes) - start)[first - start :]


def _with_holding(moving: np.ndarray, flat: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Mix the quantiles of a move that happens with the chance of none."""
    fall = (1 - flat) * np.array([[np.interp(0, row, LEVELS)] for row in moving])
    levels = np.where(fall > LEVELS, LEVELS, LEVELS - flat) / (1 - flat)
    places = np.interp(levels, LEVELS, np.arange(LEVELS.size))
    low, high = (np.take_along_axis(moving, side(places).astype(int), axis=1) for side in (np.floor, np.ceil))
    quantiles = low + places % 1 * (high - low)
    quantiles = np.where(fall > LEVELS, quantiles.clip(max=0), np.where(fall + flat < LEVELS, quantiles.clip(0), 0.0))
    return quantiles, np.hstack([fall, flat, 1 - fall - flat])
