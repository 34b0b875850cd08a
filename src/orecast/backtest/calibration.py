"""Quantiles and chances around a forecast, from errors already observed.

A move is nothing with some chance, which for a sticky quote is large. Otherwise it is a centre, plus a spread times a
shape. The centre keeps the forecast as the expected value; the spread is a running regression of past errors on
volatility; the shape is that of past errors over their spreads. All moves here are in `Features.sigma`.

The targets of a pool learn their spreads together, so one with a short history starts from the others' errors.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import pairwise

import numpy as np
from scipy.special import expit, logit, stdtrit

from orecast.backtest.splits import FEWEST_VALUES
from orecast.backtest.walk import Dataset
from orecast.features.composites import FAST_MOMENTUM, SLOW_MOMENTUM, SWING
from orecast.features.signals import WEEKDAYS, Features
from orecast.features.window import SETTLING_ROWS
from orecast.stats import online_regression
from orecast.stats.online_regression import ewma, safe_divide, zero_unless_finite

# The levels that are published, and a finer grid that holds them, for price paths.
PUBLISHED = (0.05, 0.1, 0.25, 0.5, 0.75, 0.9, 0.95)
LEVELS: np.ndarray = np.r_[0.005, 0.01, np.arange(1, 40) / 40, 0.99, 0.995].round(3)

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
VOLATILITY_PER_MOVE = 1.2
ERROR_HALF_LIVES = (3, 15)
USUAL_ERROR_HALF_LIFE = 250
# The most separate outcomes that the other targets' usual error is worth, since they may be other kinds of price.
MOST_BORROWED = 20
# How much longer the tail is on the side of the forecast move.
SKEW = 0.15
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
# Ranges are calibrated at the study's horizons, if they are no more than so many, and at enough other steps that
# none is more than so many times the one before. The steps between those are interpolated.
MOST_CALIBRATED_HORIZONS = 8
WIDEST_STEP_RATIO = 2.5


@dataclass(frozen=True)
class ScaledForecasts:
    """One model's forecasts of one target, which want ranges from row `first` on."""

    # [n, steps], NaN after a failure.
    moves: np.ndarray
    dataset: Dataset
    # [n]: the instant of each forecast.
    cutoffs: np.ndarray
    first: int

    @cached_property
    def volatilities(self) -> np.ndarray:
        """[n, half-lives]: the target's volatility."""
        return _volatilities(self.dataset.features)

    @cached_property
    def wideners(self) -> np.ndarray:
        """[n, p]: what may widen a range at any horizon."""
        return _wideners(self)

    @cached_property
    def activity(self) -> np.ndarray:
        """[n, half-lives]: how often the price has lately moved."""
        moved = (self.dataset.features.changes[:, 0] != 0).astype(float)
        return np.column_stack([ewma(moved, half_life) for half_life in ACTIVITY_HALF_LIVES])


@dataclass(frozen=True)
class _Range:
    """At each of one horizon's r rows from `first` on: the chance of no change, and a move's width and shape."""

    # [r, 1]
    flat: np.ndarray
    width: np.ndarray
    # [r, levels]
    shape: np.ndarray

    def toward(self, other: "_Range", share: float) -> "_Range":
        """Interpolate so far toward a later horizon's range. The chance of no change falls geometrically."""
        return _Range(
            self.flat * (other.flat / self.flat) ** share,
            self.width + share * (other.width - self.width),
            self.shape + share * (other.shape - self.shape),
        )


@dataclass(frozen=True)
class _Errors:
    """At each row of one horizon: the chance of no change, the centre of a move that happens, and its error's size."""

    flat: np.ndarray
    centre: np.ndarray
    sizes: np.ndarray


def calibrated_steps(listed: Sequence[int], last: int) -> list[int]:
    """Choose the steps up to `last` at which ranges are calibrated, given the study's horizons."""
    steps = sorted({1, last, *(listed if len(listed) <= MOST_CALIBRATED_HORIZONS else ())})
    for near, far in pairwise(steps.copy()):
        parts = int(np.ceil(np.log(far / near) / np.log(WIDEST_STEP_RATIO) - 1e-9))
        steps += np.geomspace(near, far, parts + 1).round().astype(int).tolist()
    return sorted(set(steps))


def scaled_quantiles(
    pool: Sequence[ScaledForecasts], horizons: Sequence[int], listed: Sequence[int]
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Yield each target's [rows, horizons, levels] quantiles of the move, and its chances of fall, flat and rise.

    `listed` are the study's horizons, which `horizons` may be more or fewer than.
    """
    steps = np.array(calibrated_steps(listed, max(*horizons, *listed)))
    calibrated = cache(lambda step: _ranges(pool, step))
    for place, target in enumerate(pool):
        rows = len(target.moves) - target.first
        quantiles = np.empty((rows, len(horizons), len(LEVELS)))
        chances = np.empty((rows, len(horizons), 3))
        for column, horizon in enumerate(horizons):
            near = int(steps[steps <= horizon][-1])
            far = int(steps[steps >= horizon][0])
            found = calibrated(near)[place]
            if far > near:
                found = found.toward(calibrated(far)[place], np.log(horizon / near) / np.log(far / near))
            centre = zero_unless_finite(target.moves[target.first :, horizon - 1, None]) / (1 - found.flat)
            # A shape's mean size is about 1, so the lean leaves the expected value where it is.
            lean = SKEW * centre.clip(-found.width, found.width) * (np.abs(found.shape) - 1)
            moving = centre + found.width * found.shape + lean
            quantiles[:, column], chances[:, column] = _with_holding(moving, found.flat)
        yield quantiles, chances


def _ranges(pool: Sequence[ScaledForecasts], horizon: int) -> list[_Range]:
    """Calibrate each target's range at one horizon."""
    errors = [_errors(target, horizon) for target in pool]
    found = []
    for target, own, spread in zip(pool, errors, _spreads(pool, errors, horizon), strict=True):
        corrected = spread * _weekday_factor(own.sizes / spread, target.dataset.features, horizon)
        corrected *= _correction(own.sizes / corrected, horizon)
        shapes = _shapes(own.sizes / corrected, horizon, target.first)
        found.append(_Range(own.flat[target.first :, None], corrected[target.first :, None], shapes))
    return found


def _errors(target: ScaledForecasts, horizon: int) -> _Errors:
    """Split a target's forecasts into holding and moving, and measure their errors where the price moved."""
    forecast = zero_unless_finite(target.moves[:, horizon - 1])
    moves = target.dataset.moves[:, horizon - 1]
    features = target.dataset.features
    held = np.where(np.isnan(moves), np.nan, np.abs(moves) < HELD)
    flat = _chance_of_holding(held, np.column_stack([target.activity, np.abs(forecast)]), features, horizon)
    centre = forecast / (1 - flat)
    return _Errors(flat, centre, np.where((held == 1) | _unsettled(features), np.nan, np.abs(moves - centre)))


def _unsettled(features: Features) -> np.ndarray:
    """Mark the first rows, and those before the price first moved. Their errors have no volatility to be judged by."""
    return ~np.logical_or.accumulate(features.changes[:, 0] != 0) | (np.arange(len(features)) < SETTLING_ROWS)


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


def _chance_of_holding(held: np.ndarray, recent: np.ndarray, features: Features, horizon: int) -> np.ndarray:
    """Estimate the chance of no change, by one Newton step from the base rate of a logistic regression on `recent`."""
    base = _observed_mean(held, 0.0, horizon, features.per_year).clip(*HOLD_BOUNDS)
    x = HOLD_SCALE * (recent - ewma(recent, features.per_year))
    variance = base * (1 - base)
    shift = _adjustment(x, (held - base) / variance, variance, HOLD_PENALTY, features, horizon)
    return expit(logit(base) + shift.clip(-LARGEST_HOLD_SHIFT, LARGEST_HOLD_SHIFT)).clip(max=HOLD_BOUNDS[1])


def _spreads(pool: Sequence[ScaledForecasts], errors: Sequence[_Errors], horizon: int) -> list[np.ndarray]:
    """Estimate the size of each target's errors: their usual size, times a regression on what widens them."""
    half_life = HALF_LIFE_YEARS * pool[0].dataset.features.per_year
    usual = _usual_errors(pool, errors, [target.volatilities.mean(axis=1) for target in pool], horizon)
    designs = [
        np.insert(target.wideners, len(VOLATILITY_HALF_LIVES), np.abs(own.centre) / size, axis=1)
        for target, own, size in zip(pool, errors, usual, strict=True)
    ]
    moments = [
        online_regression.moments(x, (own.sizes / size).clip(max=LARGEST_ERROR), 1.0, horizon, half_life)
        for x, own, size in zip(designs, errors, usual, strict=True)
    ]
    others_xtx, others_xty = (_mean_of_others(pool, sums) for sums in zip(*moments, strict=True))
    prior = np.zeros(designs[0].shape[1])
    prior[: len(VOLATILITY_HALF_LIVES)] = 1 / len(VOLATILITY_HALF_LIVES)
    prior[len(VOLATILITY_HALF_LIVES)] = FORECAST_SIZE_PRIOR
    own_xtx, own_xty = zip(*moments, strict=True)
    mixes = online_regression.solve_non_negative(
        np.concatenate(own_xtx) + np.concatenate(others_xtx),
        np.concatenate(own_xty) + np.concatenate(others_xty),
        prior,
        SPREAD_PRIOR * np.eye(len(prior)),
    )
    by_target = np.split(mixes, np.cumsum([len(xty) for xty in own_xty])[:-1])
    return [
        size * np.einsum("np,np->n", x, online_regression.by_row(mix, len(x))).clip(SMALLEST_SPREAD)
        for x, size, mix in zip(designs, usual, by_target, strict=True)
    ]


def _usual_errors(
    pool: Sequence[ScaledForecasts], errors: Sequence[_Errors], volatility: Sequence[np.ndarray], horizon: int
) -> list[np.ndarray]:
    """Scale each target's volatility by the fading mean of its errors over it, starting from the other targets'."""
    half_life = USUAL_ERROR_YEARS * pool[0].dataset.features.per_year
    ratios = [own.sizes.clip(max=LARGEST_ERROR) / each for own, each in zip(errors, volatility, strict=True)]
    sums = [online_regression.observed_sum(np.c_[r, np.isfinite(r)], horizon, half_life) / horizon for r in ratios]
    found = []
    for own, others, each in zip(sums, _mean_of_others(pool, sums), volatility, strict=True):
        total, count = (own + others * MOST_BORROWED / others[:, 1:].clip(MOST_BORROWED)).T
        # Until errors are seen, allow as for a random walk whose drift is known only from the rows so far.
        rows = (np.arange(len(total)) * online_regression.STRIDE).clip(FEWEST_VALUES)
        prior = USUAL_ERROR * np.sqrt(1 + horizon / rows)
        usual = online_regression.by_row((total + prior) / (count + 1), len(each))
        found.append(each * usual.clip(SMALLEST_USUAL_ERROR))
    return found


def _mean_of_others(pool: Sequence[ScaledForecasts], sums: Sequence[np.ndarray]) -> list[np.ndarray]:
    """Average, at each of a target's renewals, the other targets' sums as they stood at that instant."""
    renewals = [target.cutoffs[:: online_regression.STRIDE] for target in pool]
    instants = np.unique(np.concatenate(renewals))
    # A target joins the pool with the value that first gives it a forecast of its own.
    begun = [np.arange(len(own)) * online_regression.STRIDE >= FEWEST_VALUES - 1 for own in renewals]
    lent = [(own.T * joined).T for own, joined in zip(sums, begun, strict=True)]
    total = np.zeros((len(instants), *sums[0].shape[1:]))
    count = np.zeros(len(instants))
    for at, own, joined in zip(renewals, lent, begun, strict=True):
        latest = (at.searchsorted(instants, "right") - 1).clip(0)
        total += own[latest]
        count += joined[latest]
    places = [instants.searchsorted(at) for at in renewals]
    return [
        ((total[place] - own).T / (count[place] - joined).clip(1)).T
        for place, own, joined in zip(places, lent, begun, strict=True)
    ]


def _wideners(target: ScaledForecasts) -> np.ndarray:
    """Lay out what may widen a range besides the forecast's size: volatilities, trends and the last one-step errors."""
    features = target.dataset.features
    swing = features.signals[:, 0, SWING]
    market = (features.composite_weights[:, :1] @ features.signals[..., [FAST_MOMENTUM, SWING]])[:, 0]
    return np.column_stack(
        [
            target.volatilities / target.volatilities.mean(axis=1, keepdims=True),
            swing.clip(0),
            (-swing).clip(0),
            np.abs(features.signals[:, 0, SLOW_MOMENTUM]),
            np.abs(market),
            _recent_errors(target),
        ]
    )


def _recent_errors(target: ScaledForecasts) -> np.ndarray:
    """Measure the latest one-step errors against their usual size, at several half-lives."""
    features = target.dataset.features
    typical = (features.scale / features.size)[:, None]
    errors = (target.dataset.moves[:, :1] - np.nan_to_num(target.moves[:, :1])).clip(-LARGEST_ERROR, LARGEST_ERROR)
    squares = np.vstack([[np.nan], (errors * typical)[:-1] ** 2])
    recent = np.hstack([ewma(squares, half_life) for half_life in ERROR_HALF_LIVES])
    return np.sqrt(safe_divide(recent / typical**2, ewma(squares / typical**2, USUAL_ERROR_HALF_LIFE)))


def _weekday_factor(sizes: np.ndarray, features: Features, horizon: int) -> np.ndarray:
    """Compute a factor that widens the range on those weekdays after which errors have been large against it."""
    excess = sizes.clip(max=LARGEST_ERROR) - 1
    return np.exp(_adjustment(features.calendar[:, WEEKDAYS], excess, 1.0, WEEKDAY_PENALTY, features, horizon))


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
    # Absolute moves, unlike their squares, are not swamped by one jump.
    moves = np.where(features.changes[:, 0] == 0, np.nan, np.abs(features.changes[:, 0] * typical))
    sizes = VOLATILITY_PER_MOVE * np.column_stack([ewma(moves, half_life) for half_life in VOLATILITY_HALF_LIVES])
    return np.nan_to_num(sizes / typical[:, None], nan=1.0).clip(SMALLEST_VOLATILITY)


def _shapes(sizes: np.ndarray, horizon: int, first: int) -> np.ndarray:
    """Estimate the [rows, levels] symmetric quantiles of past errors over their spreads.

    Errors count with both signs: which way they leant in the past is mostly luck.
    """
    start = first - first % online_regression.STRIDE
    known = (np.arange(start, len(sizes), online_regression.STRIDE) - horizon + 1).clip(0)
    most = min(len(sizes), MOST_ERRORS)
    # Each renewal's latest errors, after one of zero. What is unknown sorts last.
    sizes = np.where(np.isnan(sizes), np.inf, sizes.clip(max=WIDEST_SHAPE))
    padded = np.append(np.full(most + 1, np.inf), sizes)
    past = np.lib.stride_tricks.sliding_window_view(padded.astype(np.float32), most + 1)[known]
    past[:, 0] = 0
    past.sort(axis=1)
    count = np.count_nonzero(past < np.inf, axis=1, keepdims=True)
    seen = np.sign(LEVELS - 0.5) * _between(past, np.minimum(np.abs(2 * LEVELS - 1) * count, count - 1))
    trust = count / (count + SHAPE_PRIOR * horizon)
    shapes = trust * seen + (1 - trust) * USUAL_SHAPE
    return online_regression.by_row(shapes, len(sizes) - start)[first - start :]


def _between(rows: np.ndarray, places: np.ndarray) -> np.ndarray:
    """Read each row at its own fractional places, on straight lines between its entries."""
    whole = places.astype(np.intp)
    fraction = places - whole
    whole += np.arange(len(rows))[:, None] * rows.shape[1]
    low = rows.take(whole)
    return low + fraction * (rows.take(whole + (fraction > 0)) - low)


def _with_holding(moving: np.ndarray, flat: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Mix the quantiles of a move that happens with the chance of none."""
    above = np.count_nonzero(moving < 0, axis=1, keepdims=True).clip(1, len(LEVELS) - 1)
    low, high = (np.take_along_axis(moving, place, axis=1) for place in (above - 1, above))
    fall = (1 - flat) * np.interp(above - 1 + safe_divide(-low, high - low), np.arange(len(LEVELS)), LEVELS)
    levels = np.where(fall > LEVELS, LEVELS, LEVELS - flat) / (1 - flat)
    quantiles = _between(moving, np.interp(levels, LEVELS, np.arange(len(LEVELS))))
    quantiles = np.where(fall > LEVELS, quantiles.clip(max=0), np.where(fall + flat < LEVELS, quantiles.clip(0), 0.0))
    return quantiles, np.hstack([fall, flat, 1 - fall - flat])
