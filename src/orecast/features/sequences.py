"""Inputs in the fixed shapes that let one compiled network serve every refit."""

from collections.abc import Sequence

import numpy as np

# A place for a series that holds none.
EMPTY = -1


def placed(series: Sequence[int], places: int) -> np.ndarray:
    """[places]: the first of these series, and then empty places."""
    return np.array([*series, *[EMPTY] * places][:places], dtype=np.int64)


def channels(values: np.ndarray, series: np.ndarray) -> np.ndarray:
    """[places * f, n] from [n, k, f]. An empty place holds zeros."""
    chosen = np.where((series == EMPTY)[:, None], 0.0, values[:, series])
    return chosen.reshape(len(values), len(series) * values.shape[2]).T


def with_lead_in(x: np.ndarray, origins: int, window: int) -> np.ndarray:
    """The rows of x that its last `origins` origins read. Before the first row, that row is repeated."""
    return x[:, np.arange(x.shape[1] - origins - window + 1, x.shape[1]).clip(0)].astype(np.float32)


def spaced_steps(steps: int, most: int) -> np.ndarray:
    """At most `most` of the steps 1 to `steps`: the first, the last, and others in about equal ratios."""
    count = min(steps, most)
    return np.maximum(np.geomspace(1, steps, count).round(), np.arange(1, count + 1)).astype(np.int64)


def every_step(values: np.ndarray, ahead: np.ndarray) -> np.ndarray:
    """[n, steps] from [outputs, n], on straight lines between the steps in `ahead`."""
    return values.T @ np.array([np.interp(np.arange(1, ahead[-1] + 1), ahead, one) for one in np.eye(len(ahead))])
