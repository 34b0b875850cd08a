"""How the price is expected to move after the next quote.

An order is paid at the next quote, so the move up to it is lost whatever is decided. What counts is each later step's
own move, and that is a small difference of two forecasts: the further ahead, the more of it is noise. So each is faded
with its distance, and then corrected by a running regression of what came to pass on what the ensemble had said.
"""

from dataclasses import dataclass

import numpy as np

from orecast.backtest.ensemble import Evaluation
from orecast.backtest.walk import Dataset
from orecast.features.signals import CLIP
from orecast.stats import online_regression
from orecast.stats.online_regression import ewma

# Steps over which trust in a forecast's slope fades, until outcomes say otherwise.
FADE = 4
# How many outcomes of a typical size that is worth.
PENALTY = 15.0
HALF_LIFE_YEARS = 4
NEAR_STEPS = 3
# The half-life, in origins, of the lasting part of a forecast.
LASTING = 15


@dataclass(frozen=True)
class Drift:
    """For each origin of the ensemble's outlook, in the target's unit."""

    # [r, steps - 1]: the expected move from step 1 to step 2, from 2 to 3, and so on.
    moves: np.ndarray
    # [r]: the usual size of the first of those, which tells how much a later forecast may differ from this one.
    news: np.ndarray


def expected_drift(evaluation: Evaluation, change: np.ndarray | float = 0.0) -> Drift:
    """Estimate each later step's own move. `change` is added to the latest forecast's [steps] price moves."""
    dataset = evaluation.dataset
    first = evaluation.ensemble.first
    scale = dataset.features.scale * dataset.features.factor
    root = np.sqrt(np.arange(1, dataset.steps + 1))
    forecast = root * evaluation.blend
    forecast[-1] += change / scale[-1]
    moves = _calibrated(forecast, dataset.moves * root, dataset)
    news = np.sqrt(ewma(np.sum(moves[:, :1] ** 2, axis=1), dataset.features.per_year))
    return Drift((moves * scale[:, None])[first:], (news * scale)[first:])


def _calibrated(forecast: np.ndarray, actual: np.ndarray, dataset: Dataset) -> np.ndarray:
    """Fade each step's forecast move and correct it by an online regression, in units of one step's volatility."""
    said = np.diff(forecast)
    came = np.diff(actual).clip(-CLIP, CLIP)
    # A lean that lasts was learned from few separate spells, so it counts half.
    said -= ewma(said, LASTING) / 2
    moves = said * np.exp(-((np.arange(said.shape[1]) / FADE) ** 2))
    near = np.sum(said[:, :NEAR_STEPS], axis=1) / NEAR_STEPS
    # Forecasts may make too much or too little of the last step's news, which the forecast before it shows.
    shared = np.column_stack([near, np.r_[0, near[:-1]], forecast[:, 0] / 2])
    for index, step in enumerate(range(2, dataset.steps + 1)):
        x = np.column_stack([said[:, index], shared])
        # Single steps do not overlap, so each gets back the whole weight that `moments` would divide by `step`.
        xtx, xty = online_regression.moments(
            x, came[:, index] - moves[:, index], step, step, HALF_LIFE_YEARS * dataset.features.per_year
        )
        moves[:, index] += np.sum(
            x * online_regression.by_row(online_regression.solve(xtx, xty, PENALTY), len(x)), axis=1
        )
    return moves
