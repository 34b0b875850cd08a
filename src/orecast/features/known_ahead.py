"""The effect of series known ahead on the target's coming moves, which every model's forecast includes.

As in a regression with time-series errors, the effect is estimated first, a model is fitted on what it leaves, and the
two are added. It is estimated on one-step moves, which hold all the evidence of a few rare events, and summed over the
steps forecast. A step's regressors are each series' level, and its change and the size of that change in that step and
those just before: so a price may jump with a stoppage, come back after it or not, or drift while it lasts.
"""

from dataclasses import replace

import numpy as np

from orecast.features.signals import Features
from orecast.features.window import SETTLING_ROWS, Window
from orecast.panel.known_ahead import PAST_STEPS
from orecast.stats.online_regression import safe_divide
from orecast.stats.significance import newey_west_t

# Not tuned: the t statistic that admits a regressor. Taken about zero, it needs at least seven separate events.
LEAST_T = 2.5
MOST_REGRESSORS = 12
# In `Features.sigma`: a smaller move is a price that held.
HELD = 1e-9


def fit_effect(window: Window) -> dict[str, np.ndarray]:
    """Estimate the effect by forward selection, as the arrays that `effect` needs. With no such series, none."""
    features = window.features
    if not features.known_ahead.shape[1] or not len(features):
        return {}
    current = np.ma.masked_invalid(features.known_ahead[..., PAST_STEPS - 1])
    usual = np.ma.median(current, axis=0).filled(0.0)
    rows = np.isfinite(window.moves[:, 0]) & (np.arange(len(features)) >= SETTLING_ROWS)
    x = _regressors(features, usual, 1)[rows, 0]
    y = window.moves[rows, 0]
    month = max(1, round(features.per_year / 12))
    return {"known_ahead_usual": usual, "known_ahead_slopes": _forward_selection(x, y, month)}


def effect(arrays: dict[str, np.ndarray], features: Features) -> np.ndarray:
    """Compute the [n, steps] moves, in `Features.sigma`, that the series known ahead account for."""
    steps = features.known_ahead.shape[2] - PAST_STEPS
    each_step = _regressors(features, arrays["known_ahead_usual"], steps) @ arrays["known_ahead_slopes"]
    return each_step.cumsum(axis=1) / np.sqrt(np.arange(1, steps + 1))


def without_effect(window: Window, arrays: dict[str, np.ndarray]) -> Window:
    """Take the effect out of a window's moves. A price that held stays so, for models of sticky quotes."""
    if not arrays or not arrays["known_ahead_slopes"].any():
        return window
    left = window.moves - effect(arrays, window.features)
    return replace(window, moves=np.where(np.abs(window.moves) < HELD, window.moves, left))


def changes_ahead(features: Features, ahead: np.ndarray, span: np.ndarray) -> np.ndarray:
    """Give [n, len(ahead), a]: each series' change from the origin to these steps, over its `span`; 0 if unknown."""
    values = features.known_ahead
    changes = values[..., PAST_STEPS - 1 + ahead] - values[..., PAST_STEPS - 1, None]
    return safe_divide(changes.swapaxes(1, 2), span)


def _regressors(features: Features, usual: np.ndarray, steps: int) -> np.ndarray:
    """Build the [n, steps, regressors] design of each coming step's move. Its slopes are shares of the price."""
    values = features.known_ahead[..., : PAST_STEPS + steps]
    changes = np.lib.stride_tricks.sliding_window_view(np.diff(values), PAST_STEPS, axis=2)
    level = values[..., PAST_STEPS:, None] - usual[:, None, None]
    parts = np.nan_to_num(np.concatenate([changes, np.abs(changes), level], axis=3))
    design = parts.swapaxes(1, 2).reshape(len(values), steps, parts.shape[1] * parts.shape[3])
    return design * (features.size / features.scale)[:, None, None]


def _forward_selection(x: np.ndarray, y: np.ndarray, overlap: int) -> np.ndarray:
    """Admit regressors while one passes `LEAST_T`, the most useful first, and shrink each slope by its evidence.

    A sticky price moves one way for weeks, so steps within `overlap` of each other are not separate evidence.
    """
    slopes = np.zeros(x.shape[1])
    if not len(y):
        return slopes
    sizes = np.linalg.norm(x, axis=0)
    x = safe_divide(x, sizes)
    evidence: dict[int, float] = {}
    while True:
        chosen = np.column_stack([x[:, list(evidence)], np.ones(len(y))])
        solution = np.linalg.lstsq(chosen, np.column_stack([y, x]))[0]
        left = np.column_stack([y, x]) - chosen @ solution
        spare = np.linalg.norm(left[:, 1:], axis=0)
        t = np.array([newey_west_t(column * left[:, 0], overlap) for column in left[:, 1:].T])
        passing = (np.abs(t) > LEAST_T) & (spare > 1e-3)
        if not passing.any() or len(evidence) == MOST_REGRESSORS:
            break
        best = int(np.argmax(passing * safe_divide(np.abs(left[:, 0] @ left[:, 1:]), spare)))
        evidence[best] = t[best]
    slopes[list(evidence)] = solution[:-1, 0] * (1 - 1 / np.array(list(evidence.values())) ** 2)
    return safe_divide(slopes, sizes)
