"""Bayesian ridge regression of the scaled move on the series' signals and the calendar.

Each series' coefficients have a prior variance in proportion to its relevance. The overall penalty is not chosen but
averaged over, by its marginal likelihood (MacKay 1992), so that the model follows a strong lead closely and gives next
to nothing on a random walk. Each step also reads the forecast of the step before, which is estimated better.
"""

from typing import ClassVar

import numpy as np
from pydantic import Field

from orecast.features.encoding import every_step, spaced_steps
from orecast.features.signals import SIGNAL_PRIORS, Features
from orecast.features.window import Sample, Window, take_sample
from orecast.forecasters.base import Arrays, Fitted, Model

PENALTIES = np.geomspace(0.3, 3e5, 25)[:, None]
# Prior variances, on the scale of `SIGNAL_PRIORS`.
CALENDAR_PRIOR = 0.5
EARLIER_STEP_PRIOR = 50.0


class Ridge(Model):
    """Bayesian ridge regression of the move on the series' signals and the calendar."""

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
    prior = np.r_[prior, np.full(x.shape[1] - len(prior), CALENDAR_PRIOR), EARLIER_STEP_PRIOR]
    coefficients = [np.zeros(x.shape[1])]
    for step in ahead:
        rows = sample.known(step)
        earlier = coefficients[-1]
        # Moves over `step` origins overlap, so each holds that many times less evidence.
        weights = sample.weights[rows] / step
        found = posterior_mean(np.c_[x, x @ earlier][rows], sample.moves[rows, step - 1], weights, prior)
        coefficients.append(found[:-1] + found[-1] * earlier)
    return {"coefficients": np.array(coefficients[1:]), "ahead": ahead}


def posterior_mean(x: np.ndarray, y: np.ndarray, weights: np.ndarray, prior: np.ndarray) -> np.ndarray:
    """Compute ridge coefficients with prior variances in proportion to `prior`, averaged over `PENALTIES`."""
    x = x * np.sqrt(prior) * np.sqrt(weights)[:, None]
    y = y * np.sqrt(weights)
    strengths, axes = np.linalg.eigh(x.T @ x)
    strengths = strengths.clip(0)
    xty = axes.T @ (x.T @ y)
    solutions = xty / (strengths + PENALTIES)
    unexplained = np.maximum(y @ y - solutions @ xty, 1e-12)
    evidence = -(weights.sum() * np.log(unexplained) + np.log1p(strengths / PENALTIES).sum(axis=1)) / 2
    odds = np.exp(evidence - evidence.max())
    return np.sqrt(prior) * (axes @ (odds @ solutions)) / odds.sum()
