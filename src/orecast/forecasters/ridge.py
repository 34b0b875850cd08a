"""Bayesian ridge regression of the scaled move on the series' signals and the calendar.

Each series' coefficients have a prior variance in proportion to its relevance. The overall penalty is not chosen but
averaged over, by its marginal likelihood (MacKay 1992), so that the model follows a strong lead closely and gives next
to nothing on a random walk. Each step also reads the forecast of the step before, which is estimated better.
A move that is not yet known counts as none, so that one eigendecomposition of X'WX serves every step and penalty.
"""

from typing import ClassVar

import numpy as np
from pydantic import Field

from orecast.features.encoding import every_step, spaced_steps
from orecast.features.signals import SIGNAL_PRIORS, Features
from orecast.features.window import Sample, Window, take_sample
from orecast.forecasters.base import Arrays, Fitted, Model
from orecast.stats.online_regression import zero_unless_finite

PENALTIES = np.geomspace(0.3, 3e5, 25)[:, None]
# Prior variances, on the scale of `SIGNAL_PRIORS`.
CALENDAR_PRIOR = 0.5
EARLIER_STEP_PRIOR = 50.0


class Ridge(Model):
    """Bayesian ridge regression of the move on the series' signals and the calendar."""

    lookback: ClassVar[int] = 0
    space: ClassVar[dict[str, tuple]] = {"half_life_years": (2.0, 6.0, 20.0), "max_drivers": (3, 8, 20)}

    # The age at which a row counts half.
    half_life_years: float = Field(default=6.0, gt=0)
    max_drivers: int = Field(default=20, ge=0, le=500)
    # Steps ahead with a regression of their own. Those between them are interpolated.
    outputs: int = Field(default=6, ge=2, le=1000)

    def prior_votes(self) -> float:
        """Count for more than flexible models, which the few separate outcomes cost more."""
        return 3.0

    def fit(self, window: Window, seed: int) -> Fitted:
        """Regress the moves of a few steps on the most relevant series' signals."""
        sample = take_sample(window, self.half_life_years, self.max_drivers)
        return Fitted(self, sample.series[1:], regress(sample, spaced_steps(window.steps, self.outputs)))

    def forecast(self, fitted: Fitted, features: Features, first: int) -> np.ndarray:
        """Apply the coefficients, and interpolate between their steps."""
        return every_step(linear_moves(fitted, features[first:]), fitted.arrays["ahead"])


def design_matrix(features: Features, drivers: tuple[int, ...]) -> np.ndarray:
    """Build the design matrix: the signals of the target and these drivers, the calendar, and a constant."""
    signals = features.signals[:, [0, *drivers]].reshape(len(features), -1)
    return np.column_stack([signals, features.calendar, np.ones(len(features))])


def linear_moves(fitted: Fitted, features: Features) -> np.ndarray:
    """Apply a fit's coefficients, giving [outputs, n] moves."""
    return fitted.arrays["coefficients"] @ design_matrix(features, fitted.drivers).T


def regress(sample: Sample, ahead: np.ndarray) -> Arrays:
    """Fit the coefficients for each step in `ahead`, each reading the forecast of the step before."""
    x = design_matrix(sample.features, sample.series[1:])
    by_signal = np.r_[SIGNAL_PRIORS, np.ones(sample.features.signals.shape[2] - len(SIGNAL_PRIORS))]
    prior = np.outer(sample.relevance, by_signal).ravel()
    deviations = np.sqrt(np.r_[prior, np.full(x.shape[1] - len(prior), CALENDAR_PRIOR)])
    roots = np.sqrt(sample.weights * sample.known(1))[:, None]
    y = zero_unless_finite(sample.moves[:, ahead - 1]) * roots
    varies = x.any(axis=0)
    # The signals have single precision, and in that their products take half the time.
    x = x.astype(np.float32).compress(varies, axis=1)
    x *= roots.astype(np.float32)
    x *= deviations[varies].astype(np.float32)
    strengths, axes = np.linalg.eigh((x.T @ x).astype(float))
    found = [np.zeros(len(axes))]
    for step, xty, yty in zip(ahead, y.T.astype(np.float32) @ x @ axes, np.sum(y**2, axis=0), strict=True):
        # Moves over `step` origins overlap, so each holds that many times less evidence.
        count = sample.weights @ sample.known(step) / step
        found.append(posterior_mean(strengths.clip(0) / step, xty / step, yty / step, count, found[-1]))
    coefficients = np.zeros((len(ahead), len(deviations)))
    coefficients[:, varies] = np.array(found[1:]) @ axes.T
    return {"coefficients": coefficients * deviations, "ahead": ahead}


def posterior_mean(strengths: np.ndarray, xty: np.ndarray, yty: float, count: float, earlier: np.ndarray) -> np.ndarray:
    """Compute ridge coefficients on the eigenvectors of X'WX, averaged over `PENALTIES` by their evidence.

    The forecast of the step before is one more regressor. It is a sum of the others, so it changes the prior covariance
    by rank one, and the Sherman-Morrison formula gives the solution.

    Args:
        strengths: The eigenvalues.
        xty: X'Wy on the eigenvectors.
        yty: y'Wy.
        count: The sum of the weights.
        earlier: The coefficients of the step before, on the eigenvectors.
    """
    earlier = earlier * np.sqrt(EARLIER_STEP_PRIOR)
    inverse = 1 / (strengths + PENALTIES)
    fitted_share = inverse @ (strengths * earlier**2)
    on_earlier = inverse @ (earlier * xty) / (1 + fitted_share)
    solutions = inverse * (xty + PENALTIES * np.outer(on_earlier, earlier))
    unexplained = np.maximum(yty - solutions @ xty, 1e-12)
    complexity = np.log1p(strengths / PENALTIES).sum(axis=1) + np.log1p(fitted_share)
    evidence = -(count * np.log(unexplained) + complexity) / 2
    odds = np.exp(evidence - evidence.max())
    return odds @ solutions / odds.sum()
