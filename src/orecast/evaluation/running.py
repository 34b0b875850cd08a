"""Regressions that are kept up to date along the walk, from outcomes already observed."""

import numpy as np
import pandas as pd

# Estimates are renewed at every this many origins, counted from the first.
STRIDE = 5
SWEEPS = 25


def observed_sum(values: np.ndarray, horizon: int, half_life: float) -> np.ndarray:
    """[renewals, ...]: the fading sum of the rows whose outcome, `horizon` steps on, is known at each renewal."""
    padded = np.concatenate([np.zeros((horizon + STRIDE - 1, *values.shape[1:])), np.nan_to_num(values)])
    renewals = -(-len(values) // STRIDE)
    blocks = padded[: renewals * STRIDE].reshape(renewals, STRIDE, *values.shape[1:]).sum(axis=1)
    sums = pd.DataFrame(blocks.reshape(renewals, -1)).ewm(halflife=half_life / STRIDE).sum()
    return sums.to_numpy().reshape(blocks.shape)


def by_row(renewed: np.ndarray, count: int) -> np.ndarray:
    return renewed.repeat(STRIDE, axis=0)[:count]


def moments(
    x: np.ndarray, y: np.ndarray, weights: np.ndarray | float, horizon: int, half_life: float
) -> tuple[np.ndarray, np.ndarray]:
    """X'WX and X'Wy at each renewal. Overlapping outcomes count for 1 / `horizon` each."""
    weighted = x * (np.isfinite(y) * weights / horizon)[:, None]
    gram = observed_sum(weighted[:, :, None] * x[:, None], horizon, half_life)
    return gram, observed_sum(weighted * y[:, None], horizon, half_life)


def solve(gram: np.ndarray, pull: np.ndarray, penalty: float) -> np.ndarray:
    """[renewals, p]: ridge coefficients."""
    return np.linalg.solve(gram + penalty * np.eye(pull.shape[1]), pull[..., None])[..., 0]


def solve_non_negative(gram: np.ndarray, pull: np.ndarray, prior: np.ndarray, penalty: np.ndarray) -> np.ndarray:
    """[renewals, p]: least squares plus (w - prior)' penalty (w - prior) with w >= 0, by coordinate descent."""
    gram, pull = gram + penalty, pull + prior @ penalty
    found = np.broadcast_to(prior, pull.shape).astype(float)
    for _ in range(SWEEPS):
        for i in range(pull.shape[1]):
            step = (pull[:, i] - np.einsum("rp,rp->r", gram[:, i], found)) / gram[:, i, i]
            found[:, i] = np.maximum(found[:, i] + step, 0)
    return found
