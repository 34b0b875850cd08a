"""Exponentially weighted means and regressions, kept up to date along the walk from outcomes already observed."""

import numpy as np
import pandas as pd

# Estimates are renewed at every this many origins, counted from the first.
STRIDE = 5
SWEEPS = 25


def ewma(values: np.ndarray, half_life: float) -> np.ndarray:
    """Compute the exponentially weighted mean of each column up to each row, passing over NaN."""
    return pd.DataFrame(values).ewm(halflife=half_life, ignore_na=True).mean().to_numpy().reshape(values.shape)


def safe_divide(top: np.ndarray, bottom: np.ndarray) -> np.ndarray:
    """Divide, giving 0 where either side is unknown or the divisor is 0."""
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.nan_to_num(top / bottom, nan=0.0, posinf=0.0, neginf=0.0)


def observed_sum(values: np.ndarray, horizon: int, half_life: float) -> np.ndarray:
    """Compute, at each renewal, the fading sum of the rows whose outcome, `horizon` steps on, is known."""
    padded = np.concatenate([np.zeros((horizon + STRIDE - 1, *values.shape[1:])), np.nan_to_num(values)])
    renewals = -(-len(values) // STRIDE)
    blocks = padded[: renewals * STRIDE].reshape(renewals, STRIDE, *values.shape[1:]).sum(axis=1)
    sums = pd.DataFrame(blocks.reshape(renewals, -1)).ewm(halflife=half_life / STRIDE).sum()
    return sums.to_numpy().reshape(blocks.shape)


def by_row(renewed: np.ndarray, count: int) -> np.ndarray:
    """Repeat each renewal's estimate over its rows."""
    return renewed.repeat(STRIDE, axis=0)[:count]


def moments(
    x: np.ndarray, y: np.ndarray, weights: np.ndarray | float, horizon: int, half_life: float
) -> tuple[np.ndarray, np.ndarray]:
    """Accumulate X'WX and X'Wy at each renewal. Overlapping outcomes count for 1 / `horizon` each."""
    weighted = x * (np.isfinite(y) * weights / horizon)[:, None]
    xtx = observed_sum(weighted[:, :, None] * x[:, None], horizon, half_life)
    return xtx, observed_sum(weighted * y[:, None], horizon, half_life)


def solve(xtx: np.ndarray, xty: np.ndarray, penalty: float) -> np.ndarray:
    """Solve for the [renewals, p] ridge coefficients."""
    return np.linalg.solve(xtx + penalty * np.eye(xty.shape[1]), xty[..., None])[..., 0]


def solve_non_negative(xtx: np.ndarray, xty: np.ndarray, prior: np.ndarray, penalty: np.ndarray) -> np.ndarray:
    """Minimise squared error plus (w - prior)' penalty (w - prior) with w >= 0, by coordinate descent."""
    xtx = xtx + penalty
    xty = xty + prior @ penalty
    found = np.broadcast_to(prior, xty.shape).astype(float)
    for _ in range(SWEEPS):
        for i in range(xty.shape[1]):
            step = (xty[:, i] - np.einsum("rp,rp->r", xtx[:, i], found)) / xtx[:, i, i]
            found[:, i] = np.maximum(found[:, i] + step, 0)
    return found
