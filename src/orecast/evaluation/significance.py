"""Tests against no-change and against base rates, robust to the overlap of multi-step errors."""

from typing import Literal

import numpy as np
from scipy.fft import dct
from scipy.special import stdtr

Verdict = Literal["skill", "no evidence", "worse", "too few"]

SIGNIFICANCE = 0.05
# Of no-change's squared error. Clark and West's test can pass on a gain too small to be of any use.
LEAST_GAIN = 0.01
FEWEST_ORIGINS = 20
# Outcomes that do not overlap: 100 origins of a 20-step forecast hold only five.
FEWEST_SEPARATE = 8


def mean_above_zero(values: np.ndarray, horizon: int) -> float:
    """The one-sided p-value for a positive mean of serially correlated values.

    The variance is the equal-weighted cosine estimate of Lazarus, Lewis, Stock and Watson (2018), whose statistic is
    Student's t. Overlap leaves fewer low frequencies that look like the zero frequency, so long horizons use fewer.
    """
    count = len(values)
    cosines = max(2, int(min(0.4 * count ** (2 / 3), count / (2 * horizon))))
    variance = np.mean(dct(values, norm="ortho")[1 : cosines + 1] ** 2)
    if variance < 1e-24:
        return 0.0 if values.mean() > 1e-12 else 1.0
    return float(stdtr(cosines, -values.mean() / np.sqrt(variance / count)))


def enough(count: int, horizon: int) -> bool:
    return count >= max(FEWEST_ORIGINS, FEWEST_SEPARATE * horizon)


def verdict(forecast: np.ndarray, actual: np.ndarray, unit: np.ndarray, horizon: int) -> tuple[Verdict, float]:
    """Do these forecast moves beat no-change? Also gives the p-value for skill.

    Every model nests no-change, so skill is tested as Clark and West (2007) do; with a zero benchmark their adjusted
    loss difference is twice forecast times actual. Moves are tested over their `unit` of volatility, so that one wild
    month decides nothing, and a claim either way must also hold for the plain squared errors that users are shown.
    """
    if not enough(len(actual), horizon):
        return "too few", 1.0
    gain = actual**2 - (actual - forecast) ** 2
    p_value = mean_above_zero(forecast * actual / unit**2, horizon)
    if p_value < SIGNIFICANCE and gain.mean() > LEAST_GAIN * np.mean(actual**2) and (gain / unit**2).mean() > 0:
        return "skill", p_value
    if gain.mean() < 0 and mean_above_zero(-gain / unit**2, horizon) < SIGNIFICANCE:
        return "worse", p_value
    return "no evidence", p_value


def direction_p_value(forecast: np.ndarray, actual: np.ndarray, horizon: int) -> float:
    """Do called directions agree with real ones more often than their base rates imply?

    This is Pesaran and Timmermann's (1992) question, asked of the covariance of the two signs where the price moved.
    """
    called, came = np.sign(forecast[actual != 0]), np.sign(actual[actual != 0])
    if not enough(len(actual), horizon) or len(came) < FEWEST_ORIGINS:
        return 1.0
    return mean_above_zero((called - called.mean()) * (came - came.mean()), horizon)
