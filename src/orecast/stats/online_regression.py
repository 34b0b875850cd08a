"""Exponentially weighted means and regressions, kept up to date along the walk from outcomes already observed."""

from functools import lru_cache

import numpy as np

# Estimates are renewed at every this many origins, counted from the first.
STRIDE = 5
SWEEPS = 25
# Fading sums are taken in runs of at most so many half-lives and rows, over which no weight can overflow.
RUN_HALF_LIVES = 500
LONGEST_RUN = 4096


def fading_sum(values: np.ndarray, half_life: float, clock: np.ndarray | None = None) -> np.ndarray:
    """Sum each column up to each row, with weights that halve every `half_life` rows.

    It is a cumulative sum under growing weights, so a row's result is the same to the last bit whatever rows follow.

    Args:
        values: Finite numbers, with the rows first.
        half_life: In rows.
        clock: Of the same shape, the running count of the rows by which each column ages. The default counts all.
    """
    growth = _growth(half_life)
    sums = np.empty(values.shape)
    carried: np.ndarray | float = 0.0
    for start in range(0, len(values), len(growth) - 1):
        rows = slice(start, start + len(growth) - 1)
        run = sums[rows]
        if clock is None:
            weights = growth[1 : len(run) + 1].reshape(-1, *[1] * (values.ndim - 1))
        else:
            weights = growth.take(clock[rows] - clock[start - 1] if start else clock[rows])
        np.multiply(values[rows], weights, out=run)
        run[0] += carried
        run.cumsum(axis=0, out=run)
        run /= weights
        carried = run[-1]
    return sums


@lru_cache(maxsize=256)
def _growth(half_life: float) -> np.ndarray:
    """List the weights of one run's rows against that of the row before it, which comes first."""
    rows = int(np.clip(RUN_HALF_LIVES * half_life, 1, LONGEST_RUN))
    return np.exp2(np.arange(rows + 1) / half_life)


def ewma(values: np.ndarray, half_life: float) -> np.ndarray:
    """Compute the exponentially weighted mean of each column up to each row, passing over NaN."""
    known = np.isfinite(values)
    weights = _total_weights(len(values), half_life)
    if known.all():
        return (fading_sum(values, half_life).T / weights[1:]).T
    count = known.cumsum(axis=0)
    return fading_sum(np.where(known, values, 0), half_life, count) / weights.take(count)


@lru_cache(maxsize=64)
def _total_weights(rows: int, half_life: float) -> np.ndarray:
    """List, by the count of values so far, the sum of their weights."""
    return np.append(np.nan, fading_sum(np.ones(rows), half_life))


def zero_unless_finite(values: np.ndarray) -> np.ndarray:
    """Replace NaN and infinities with 0."""
    return np.where(np.isfinite(values), values, 0)


def safe_divide(top: np.ndarray, bottom: np.ndarray) -> np.ndarray:
    """Divide, giving 0 where either side is unknown or the divisor is 0."""
    with np.errstate(divide="ignore", invalid="ignore"):
        return zero_unless_finite(top / bottom)[()]


def observed_sum(values: np.ndarray, horizon: int, half_life: float) -> np.ndarray:
    """Compute, at each renewal, the fading sum of the rows whose outcome, `horizon` steps on, is known."""
    return fading_sum(_newly_observed(values, horizon).sum(axis=1), half_life / STRIDE)


def _newly_observed(values: np.ndarray, horizon: int) -> np.ndarray:
    """Group the rows as [renewals, STRIDE, ...], by the renewal that first knows their outcome. NaN becomes 0."""
    padded = np.concatenate([np.zeros((horizon + STRIDE - 1, *values.shape[1:])), zero_unless_finite(values)])
    renewals = -(-len(values) // STRIDE)
    return padded[: renewals * STRIDE].reshape(renewals, STRIDE, *values.shape[1:])


def by_row(renewed: np.ndarray, count: int) -> np.ndarray:
    """Repeat each renewal's estimate over its rows."""
    return renewed.repeat(STRIDE, axis=0)[:count]


def moments(
    x: np.ndarray, y: np.ndarray, weights: np.ndarray | float, horizon: int, half_life: float
) -> tuple[np.ndarray, np.ndarray]:
    """Accumulate X'WX and X'Wy at each renewal. Overlapping outcomes count for 1 / `horizon` each."""
    weighted = _newly_observed(x * (np.isfinite(y) * weights / horizon)[:, None], horizon)
    sums = fading_sum(weighted.mT @ _newly_observed(np.column_stack([x, y]), horizon), half_life / STRIDE)
    return sums[..., :-1], sums[..., -1]


def solve(xtx: np.ndarray, xty: np.ndarray, penalty: float) -> np.ndarray:
    """Solve for the [renewals, p] ridge coefficients."""
    return np.linalg.solve(xtx + penalty * np.eye(xty.shape[1]), xty[..., None])[..., 0]


def solve_non_negative(xtx: np.ndarray, xty: np.ndarray, prior: np.ndarray, penalty: np.ndarray) -> np.ndarray:
    """Minimise squared error plus (w - prior)' penalty (w - prior) with w >= 0, by coordinate descent."""
    # With the renewals last, each step is a few long loops.
    xtx = np.ascontiguousarray(np.moveaxis(xtx + penalty, 0, -1))
    diagonal = xtx.diagonal().T.copy()
    alone = (xty + prior @ penalty).T / diagonal
    coupling = xtx / diagonal[:, None] * (1 - np.eye(len(xtx)))[..., None]
    found = np.broadcast_to(prior, xty.shape).T.astype(float, order="C")
    for _ in range(SWEEPS):
        for i in range(len(found)):
            np.maximum(alone[i] - np.einsum("pr,pr->r", coupling[i], found), 0, out=found[i])
    return found.T
