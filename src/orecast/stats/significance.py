"""Tests against no-change and against base rates, robust to the overlap of multi-step errors."""

from typing import Literal

import numpy as np
from scipy.special import stdtr, stdtrit

Verdict = Literal["skill", "no evidence", "worse", "too few"]

SIGNIFICANCE = 0.05
# Of no-change's squared error. Clark and West's test can pass on a gain too small to be of any use.
LEAST_GAIN = 0.01
FEWEST_ORIGINS = 20
# Outcomes that do not overlap: 100 origins of a 20-step forecast hold only five.
FEWEST_SEPARATE = 8
# About how many steps a plan holds a position, and so how far its gains overlap.
HOLDING_STEPS = 6


def ewc_standard_error(values: np.ndarray, horizon: int) -> tuple[float, int]:
    """Estimate the standard error of the mean of serially correlated values, with its degrees of freedom.

    This is the equal-weighted cosine estimate of Lazarus, Lewis, Stock and Watson (2018), whose statistic is Student's
    t. Overlap leaves fewer low frequencies that look like the zero frequency, so long horizons use fewer.
    """
    count = len(values)
    cosines = max(2, int(min(0.4 * count ** (2 / 3), count / (2 * horizon))))
    waves = np.cos(np.pi / count * np.outer(np.arange(1, cosines + 1), np.arange(count) + 0.5))
    return float(np.sqrt(2 * np.mean((waves @ (values - values.mean())) ** 2)) / count), cosines


def ewc_t_test(values: np.ndarray, horizon: int) -> float:
    """Test for a positive mean of serially correlated values, and return the one-sided p-value."""
    error, freedom = ewc_standard_error(values, horizon)
    if error**2 * len(values) < 1e-24:
        return 0.0 if values.mean() > 1e-12 else 1.0
    return float(stdtr(freedom, -values.mean() / error))


def margin_of_error(gains: np.ndarray) -> float:
    """Compute half the width of the 95% interval for the mean of a plan's gains. NaN if they are too few."""
    if not enough(len(gains), HOLDING_STEPS):
        return np.nan
    error, freedom = ewc_standard_error(gains, HOLDING_STEPS)
    return float(stdtrit(freedom, 1 - SIGNIFICANCE / 2) * error)


def evidence(low: float, high: float) -> Verdict:
    """Judge a gain by its interval."""
    return "too few" if np.isnan(low) else "skill" if low > 0 else "worse" if high < 0 else "no evidence"


def newey_west_t(terms: np.ndarray, overlap: int) -> float:
    """Compute the t statistic of the terms' sum, with Newey and West's variance over twice the overlap.

    Fits use it to decide how far to trust themselves. Unlike the tests above, it takes the variance about zero, so a
    few large terms or a short sample can never look like evidence.
    """
    span = 2 * overlap - 1
    variance = np.sum(np.convolve(terms, np.ones(span)) ** 2) / span
    return float(terms.sum() / np.sqrt(variance)) if variance > 0 else 0.0


def outcomes_needed(horizon: int) -> int:
    """Count the overlapping outcomes that a test at this horizon needs."""
    return max(FEWEST_ORIGINS, FEWEST_SEPARATE * horizon)


def enough(count: int, horizon: int) -> bool:
    """Tell whether so many overlapping outcomes can bear a test."""
    return count >= outcomes_needed(horizon)


def verdict(forecast: np.ndarray, actual: np.ndarray, unit: np.ndarray, horizon: int) -> tuple[Verdict, float]:
    """Judge whether these forecast moves beat no-change, and give the p-value for skill.

    Every model nests no-change, so skill is tested as Clark and West (2007) do; with a zero benchmark their adjusted
    loss difference is twice forecast times actual. Moves are tested over their `unit` of volatility, so that one wild
    month decides nothing, and a claim either way must also hold for the plain squared errors that users are shown.
    """
    if not enough(len(actual), horizon):
        return "too few", 1.0
    gain = actual**2 - (actual - forecast) ** 2
    p_value = ewc_t_test(forecast * actual / unit**2, horizon)
    if p_value < SIGNIFICANCE and gain.mean() > LEAST_GAIN * np.mean(actual**2) and (gain / unit**2).mean() > 0:
        return "skill", p_value
    if gain.mean() < 0 and ewc_t_test(-gain / unit**2, horizon) < SIGNIFICANCE:
        return "worse", p_value
    return "no evidence", p_value


def direction_p_value(forecast: np.ndarray, actual: np.ndarray, horizon: int) -> float:
    """Test whether called directions agree with real ones more often than their base rates imply.

    This is Pesaran and Timmermann's (1992) question, asked of the covariance of the two signs where the price moved.
    """
    called = np.sign(forecast[actual != 0])
    came = np.sign(actual[actual != 0])
    if not enough(len(actual), horizon) or len(came) < FEWEST_ORIGINS:
        return 1.0
    return ewc_t_test((called - called.mean()) * (came - came.mean()), horizon)
