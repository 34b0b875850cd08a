"""The members' weights, learned only from errors already observed.

For each step, the outcomes are regressed on the members' past forecasts, with weights that are not negative and add up
to 1 at most. What they leave goes to no-change. Shares among near-equal forecasts are hard to learn, so they are held
close to a prior; their total is easy to learn, and its prior rises from next to nothing as the members prove useful.
"""

from collections.abc import Sequence

import numpy as np
from scipy.special import expit

from orecast.evaluation import running
from orecast.evaluation.walk import History
from orecast.features.signals import CLIP, ratio, smooth
from orecast.models.base import Model

HALF_LIFE_YEARS = 4
# How many separate outcomes of a typical size the prior is worth: for the shares, and for their total.
SHARE_PENALTY, TOTAL_PENALTY = 15.0, 6.0


def prior_shares(models: Sequence[Model], step: int) -> np.ndarray:
    """Divide the ensemble among its members by their votes."""
    votes = np.array([model.prior_votes(step) for model in models])
    return ratio(votes, votes.sum())


def weights(models: Sequence[Model], forecasts: np.ndarray, history: History) -> np.ndarray:
    """[members, n, steps], from forecasts of that shape, which are NaN where a member failed."""
    if not models:
        return forecasts
    wildness = history.inputs.scale / history.inputs.size
    counts = ratio(wildness, smooth(wildness, 1000))
    steps = [_step_weights(models, forecasts[..., h - 1].T, history, counts, h) for h in range(1, history.steps + 1)]
    return np.stack(steps).T * np.isfinite(forecasts)


def _step_weights(
    models: Sequence[Model], forecasts: np.ndarray, history: History, counts: np.ndarray, step: int
) -> np.ndarray:
    moves, shares = history.moves[:, step - 1].clip(-CLIP, CLIP), prior_shares(models, step)
    gram, pull = running.moments(
        np.nan_to_num(forecasts), moves, counts, step, HALF_LIFE_YEARS * history.inputs.per_year
    )
    t_statistic = ratio(pull @ shares, np.sqrt(np.maximum(gram @ shares @ shares, 0)))
    prior = expit(1.5 * (t_statistic - 1))[:, None] * shares
    penalty = SHARE_PENALTY * np.eye(len(models)) - (SHARE_PENALTY - TOTAL_PENALTY) / len(models)
    found = running.solve_non_negative(gram, pull, prior, penalty)
    return running.by_row(found / np.maximum(found.sum(axis=1, keepdims=True), 1), len(moves))
