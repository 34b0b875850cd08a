"""Features that mean the same for every price, so that one set of coefficients serves them all.

A target reads its own signals, and those of three composites of the other series. Each signal is also multiplied by
the target's running traits, which say what kind of price it is and what state it is in. Every row is computed from
that row and earlier ones only. Half-lives are counted in origins.

The constants were tuned on steel quotes of 2016 to 2021, US gasoline, and monthly prices outside the scored ones.
The shipped prior is tied to all of them: learn it again after any change here or in `signals`.
"""

import numpy as np
import pandas as pd

from orecast.io.frequencies import SPECS
from orecast.stats.online_regression import ewma, fading_sum

# Where the signals hold the momentum of half-life 1, and that of half-life 4: how two series move together.
FAST_MOMENTUM = 1
SWING = 2
# And that of half-life 16.
SLOW_MOMENTUM = 3
TRAIT_HALF_LIFE = 150
CORRELATION_HALF_LIFE = 300
TURBULENCE_HALF_LIFE = 5
# Running correlations start from zero, as if from this much uncorrelated variance.
CORRELATION_PRIOR = 12.0
# A high power gives a composite to the few closest series, however many others there are.
CLOSENESS_POWER = 4
LIQUIDITY_POWER = 4
# Added to the sum of each composite's weights, so that a composite of unrelated series stays near zero.
WEIGHT_FLOORS = np.array([0.003, 0.01, 0.002])
USUAL_YEARLY_VOLATILITY = 0.18
# Each trait's centre and scale. The scale sets how far its products with the signals are shrunk.
TRAITS = {
    "hold_rate": (0.2, 1.6),
    "autocorrelation": (0.1, 2.7),
    "following": (0.1, 2.7),
    "own_turbulence": (0.18, 0.8),
    "composite_turbulence": (-0.22, 0.8),
    "volatility": (0.0, 0.55),
    "friday": (0.0, 1.1),
}
SEASON_HALF_LIFE_YEARS = 20
# A month's mean change starts from zero, as if from this many years without one.
SEASON_PRIOR_YEARS = 5
SEASON_STEPS = np.array([1, 3, 6])
LARGEST_SEASONAL_CHANGE = 2.5
SEASON_SCALE = 4.0


def running_correlation(first: np.ndarray, second: np.ndarray, half_life: float) -> np.ndarray:
    """Correlate two arrays about zero, column by column, over the rows so far in which `second` is not zero."""
    first_squares = fading_sum(first**2 * (second != 0), half_life) + CORRELATION_PRIOR
    second_squares = fading_sum(second**2, half_life) + CORRELATION_PRIOR
    return fading_sum(first * second, half_life) / np.sqrt(first_squares * second_squares)


def composite_weights(level: np.ndarray, changes: np.ndarray, signals: np.ndarray) -> np.ndarray:
    """Weigh the other series into three composites, as [n, 3, k]. The target and unknown series have no weight.

    The first holds the liquid markets that move with the target, the second all that move with it, and the third
    those that have moved ahead of it. A series that moves against the target has a negative weight.
    """
    swings = signals[..., SWING]
    together = _sharpened(running_correlation(swings[:, :1], swings, CORRELATION_HALF_LIFE))
    earlier = _lagged(signals[..., FAST_MOMENTUM])
    leading = _sharpened(running_correlation(changes[:, :1], earlier, CORRELATION_HALF_LIFE))
    sluggishness = 2 * _autocorrelation(changes, signals).clip(0, 0.45)
    liquidity = ((1 - _hold_rate(level, changes)) * (1 - sluggishness)) ** LIQUIDITY_POWER
    weights = np.stack([together * liquidity, together, leading], axis=1) * np.isfinite(level)[:, None]
    weights[..., 0] = 0
    return weights / (np.abs(weights).sum(axis=2) + WEIGHT_FLOORS)[..., None]


def traits(
    level: np.ndarray,
    changes: np.ndarray,
    signals: np.ndarray,
    weights: np.ndarray,
    volatility: np.ndarray,
    origins: np.ndarray,
    per_year: int,
) -> np.ndarray:
    """Describe the target by the `TRAITS`, centred and scaled, as [n, 7]. `volatility` is relative to its size."""
    market_momentum = np.sum(weights[:, 0] * signals[..., FAST_MOMENTUM], axis=1)
    yearly_volatility = volatility * np.sqrt(per_year)
    daily = per_year == SPECS["daily"].per_year
    values = {
        "hold_rate": _hold_rate(level[:, 0], changes[:, 0]),
        "autocorrelation": _autocorrelation(changes[:, 0], signals[:, 0]),
        "following": running_correlation(changes[:, 0], _lagged(market_momentum), TRAIT_HALF_LIFE),
        "own_turbulence": _turbulence(changes[:, 0]),
        "composite_turbulence": _turbulence(np.sum(weights[:, 1] * changes, axis=1)),
        "volatility": np.log(yearly_volatility / USUAL_YEARLY_VOLATILITY).clip(-2, 2),
        "friday": ((pd.DatetimeIndex(origins).day_of_week.to_numpy() == 4) - 0.2) * daily,
    }
    scaled = [(values[name] - centre) * scale for name, (centre, scale) in TRAITS.items()]
    return np.nan_to_num(np.column_stack(scaled))


def seasonal_moves(changes: np.ndarray, origins: np.ndarray, per_year: int) -> np.ndarray:
    """Give the target's usual move over the next `SEASON_STEPS`, from the same months of earlier years, as [n, 3].

    It is zero for steps shorter than a month, which have too few years for a mean of each.
    """
    if per_year > 12:
        return np.zeros((len(origins), len(SEASON_STEPS)))
    period = (pd.DatetimeIndex(origins).month.to_numpy()[:, None] - 1) * per_year // 12
    inside = period == np.arange(per_year)
    half_life = SEASON_HALF_LIFE_YEARS * per_year
    totals = fading_sum(inside * changes[:, :1].clip(-LARGEST_SEASONAL_CHANGE, LARGEST_SEASONAL_CHANGE), half_life)
    means = totals / (fading_sum(inside, half_life) + SEASON_PRIOR_YEARS)
    means -= means.mean(axis=1, keepdims=True)
    coming = np.take_along_axis(means, (period + np.arange(1, SEASON_STEPS[-1] + 1)) % per_year, axis=1)
    return SEASON_SCALE * coming.cumsum(axis=1)[:, SEASON_STEPS - 1] / np.sqrt(SEASON_STEPS)


def _lagged(values: np.ndarray) -> np.ndarray:
    """Shift values one row later."""
    return np.concatenate([np.zeros_like(values[:1]), values[:-1]])


def _sharpened(correlations: np.ndarray) -> np.ndarray:
    """Raise correlations to a high power, keeping their signs."""
    return np.copysign(np.abs(correlations) ** CLOSENESS_POWER, correlations)


def _hold_rate(level: np.ndarray, changes: np.ndarray) -> np.ndarray:
    """Measure the share of recent origins on which each series did not move."""
    known = np.isfinite(np.diff(level, axis=0, prepend=np.nan))
    return fading_sum(known & (changes == 0), TRAIT_HALF_LIFE) / (fading_sum(known, TRAIT_HALF_LIFE) + 2)


def _autocorrelation(changes: np.ndarray, signals: np.ndarray) -> np.ndarray:
    """Correlate each series' change with its own momentum just before."""
    return running_correlation(changes, _lagged(signals[..., FAST_MOMENTUM]), TRAIT_HALF_LIFE)


def _turbulence(changes: np.ndarray) -> np.ndarray:
    """Take the logarithm of the recent variance of scaled changes, with a floor for a price that stands still."""
    return np.log(ewma(changes**2, TURBULENCE_HALF_LIFE) + 0.2)
