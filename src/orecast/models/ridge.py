"""Bayesian ridge regression of the scaled move on the series' signals and the calendar.

Each series' coefficients have a prior variance in proportion to its relevance. The overall penalty is not chosen but
averaged over, by its marginal likelihood (MacKay 1992), so that the model follows a strong lead closely and gives next
to nothing on a random walk. Each step also reads the forecast of the step before, which is estimated better.
"""

from typing import ClassVar

import numpy as np
from pydantic import Field

from orecast.features.inputs import Inputs
from orecast.features.sample import Sample, take_sample
from orecast.features.sequences import every_step, spaced_steps
from orecast.features.signals import SIGNAL_PRIORS
from orecast.features.window import Window
from orecast.models.base import Arrays, Fitted, Model

PENALTIES = np.geomspace(0.3, 3e5, 25)[:, None]
# Prior variances, on the scale of `SIGNAL_PRIORS`.
CALENDAR_PRIOR, EARLIER_STEP_PRIOR = 0.5, 50.0


class Ridge(Model):
    space: ClassVar[dict[str, tuple]] = {"half_life_years": (2.0, 6.0, 20.0), "max_drivers": (3, 8, 20)}

    # The age at which a row counts half.
    half_life_years: float = Field(default=6.0, gt=0)
    max_drivers: int = Field(default=20, ge=0, le=500)
    # Steps ahead with a regression of their own. Those between them are interpolated.
    outputs: int = Field(default=6, ge=2, le=1000)

    def prior_votes(self, step: int) -> float:
        """Count for more further ahead, where the fewer separate outcomes cost flexible models more."""
        return 3 * step**0.5

    def fit(self, window: Window, seed: int) -> Fitted:
        sample = take_sample(window, self.half_life_years, self.max_drivers)
        return Fitted(self, sample.series[1:], regress(sample, spaced_steps(window.steps, self.outputs)))

    def forecast(self, fitted: Fitted, inputs: Inputs, first: int) -> np.ndarray:
        return every_step(linear_moves(fitted, inputs[first:]), fitted.arrays["ahead"])


def design(inputs: Inputs, drivers: tuple[int, ...]) -> np.ndarray:
    signals = inputs.signals[:, [0, *drivers]].reshape(len(inputs), -1)
    return np.column_stack([signals, inputs.calendar, np.ones(len(inputs))])


def linear_moves(fitted: Fitted, inputs: Inputs) -> np.ndarray:
    """[outputs, n]"""
    return fitted.arrays["coefficients"] @ design(inputs, fitted.drivers).T


def regress(sample: Sample, ahead: np.ndarray) -> Arrays:
    x = design(sample.inputs, sample.series[1:])
    by_signal = np.r_[SIGNAL_PRIORS, np.ones(sample.inputs.signals.shape[2] - len(SIGNAL_PRIORS))]
    prior = np.outer(sample.relevance, by_signal).ravel()
    prior = np.r_[prior, np.full(x.shape[1] - len(prior), CALENDAR_PRIOR), EARLIER_STEP_PRIOR]
    coefficients = [np.zeros(x.shape[1])]
    for step in ahead:
        rows, earlier = sample.known(step), coefficients[-1]
        # Moves over `step` origins overlap, so each holds that many times less evidence.
        weights = sample.weights[rows] / step
        found = posterior_mean(np.c_[x, x @ earlier][rows], sample.moves[rows, step - 1], weights, prior)
        coefficients.append(found[:-1] + found[-1] * earlier)
    return {"coefficients": np.array(coefficients[1:]), "ahead": ahead}


def posterior_mean(x: np.ndarray, y: np.ndarray, weights: np.ndarray, prior: np.ndarray) -> np.ndarray:
    """Ridge coefficients with prior variances in proportion to `prior`, averaged over `PENALTIES`."""
    x, y = x * np.sqrt(prior) * np.sqrt(weights)[:, None], y * np.sqrt(weights)
    strengths, axes = np.linalg.eigh(x.T @ x)
    strengths, pulls = strengths.clip(0), axes.T @ (x.T @ y)
    solutions = pulls / (strengths + PENALTIES)
    unexplained = np.maximum(y @ y - solutions @ pulls, 1e-12)
    evidence = -(weights.sum() * np.log(unexplained) + np.log1p(strengths / PENALTIES).sum(axis=1)) / 2
    odds = np.exp(evidence - evidence.max())
    return np.sqrt(prior) * (axes @ (odds @ solutions)) / odds.sum()
