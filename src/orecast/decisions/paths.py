"""Joint price paths whose every step has the published quantiles.

The quantiles say nothing of how steps hang together, but their growth does. If a shock of size 1 has moved the price
by r[j] after j further steps, the variance at step h is r[0]² + ... + r[h-1]² (Wold's form), so the responses can be
read off the variances. Normal shocks with those responses give each path its rank at each step, and the price is the
quantile of that rank. Nothing but the origin's own forecast is used.
"""

from functools import lru_cache

import numpy as np
from scipy.linalg import toeplitz

from orecast.evaluation.distribution import LEVELS
from orecast.evaluation.outlook import Outlook

MOST_PATHS = 100_000


def price_paths(outlook: Outlook, row: int = -1, count: int = 2000, seed: int = 0) -> np.ndarray:
    """[count, steps]: equally likely prices after the origin in `row`, of an outlook that holds every step."""
    quantiles = outlook.quantiles[row]
    normal = _shocks(count, len(quantiles), seed) @ np.triu(toeplitz(responses(quantiles)))
    levels = (normal.argsort(axis=0).argsort(axis=0) + 0.5) / count
    return np.column_stack([np.interp(u, LEVELS, q) for u, q in zip(levels.T, quantiles, strict=True)])


def spreads(quantiles: np.ndarray) -> np.ndarray:
    """[..., steps]: the standard deviation of each step's price, from [..., steps, levels] quantiles."""
    levels = np.asarray(LEVELS)
    mass = np.diff(np.r_[0, (levels[1:] + levels[:-1]) / 2, 1])
    return np.sqrt((quantiles - np.average(quantiles, -1, mass, keepdims=True)) ** 2 @ mass)


def responses(quantiles: np.ndarray) -> np.ndarray:
    """[..., steps]: how far one step's typical shock has moved the price after 0, 1, 2, ... further steps."""
    variances = np.maximum.accumulate(spreads(quantiles) ** 2, axis=-1)
    return np.sqrt(np.diff(variances, prepend=0))


@lru_cache(maxsize=4)
def _shocks(count: int, steps: int, seed: int) -> np.ndarray:
    """The same at every origin, so that a changed answer comes from a changed forecast. Each has its mirror image."""
    half = np.random.default_rng(seed).standard_normal(((count + 1) // 2, steps))
    return np.concatenate([half, -half])[:count]
