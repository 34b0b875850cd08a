"""Features in the forms that networks read: min-max scaled levels, principal components, and fixed channels."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from orecast.features.signals import Features
from orecast.stats.online_regression import safe_divide


@dataclass(frozen=True)
class MinMax:
    """[k] each, from a training window. Later levels may fall outside 0 to 1."""

    low: np.ndarray
    span: np.ndarray

    @classmethod
    def of(cls, level: np.ndarray) -> "MinMax":
        """Find each column's range."""
        low = np.nan_to_num(np.fmin.reduce(level))
        high = np.nan_to_num(np.fmax.reduce(level))
        return cls(low, np.where(high > low, high - low, np.maximum(np.abs(low), 1.0)))

    def scaled(self, level: np.ndarray) -> np.ndarray:
        """Scale [n, k] levels to their range. An unknown level stands in its middle."""
        return np.nan_to_num((level - self.low) / self.span, nan=0.5)

    def levels_after(self, moves: np.ndarray, features: Features) -> np.ndarray:
        """Turn [n, steps] moves, in `Features.sigma`, into the target's scaled levels after them."""
        return (features.level[:, :1] + moves * features.sigma(moves.shape[1]) - self.low[0]) / self.span[0]

    def moves_to(self, levels: np.ndarray, features: Features) -> np.ndarray:
        """Turn the target's scaled levels back into moves: the inverse of `levels_after`."""
        return (levels * self.span[0] + self.low[0] - features.level[:, :1]) / features.sigma(levels.shape[1])


@dataclass(frozen=True)
class Components:
    """c components of f factors."""

    # [f]. A factor that never varied has a spread of 0, and counts for nothing.
    mean: np.ndarray
    spread: np.ndarray
    # [f, c]: columns of length 1, each with its largest entry positive.
    axes: np.ndarray
    # Each component's share of all the variance, also for some that were not kept.
    explained: np.ndarray

    def scores(self, factors: np.ndarray) -> np.ndarray:
        """Project factors on the components, giving [rows, c]. An unknown factor is taken to be at its mean."""
        return safe_divide(factors - self.mean, self.spread) @ self.axes


def principal_components(factors: np.ndarray, variance: float, most: int) -> Components:
    """Find the fewest components of [rows, f] factors that explain this share of variance, up to `most`."""
    from scipy.linalg import eigh

    known = np.isfinite(factors).sum(axis=0)
    mean = safe_divide(np.nansum(factors, axis=0), known)
    spread = np.sqrt(safe_divide(np.nansum((factors - mean) ** 2, axis=0), known))
    # Rounding leaves a constant with a tiny spread, which standardising would blow up.
    spread[spread <= 1e-10 * np.abs(mean)] = 0
    standard = safe_divide(factors - mean, spread)
    scatter = standard.T @ standard
    count = factors.shape[1]
    values, axes = eigh(scatter, subset_by_index=(max(count - most, 0), count - 1))
    explained = safe_divide(values[::-1].clip(0), scatter.trace())
    axes = axes[:, ::-1][:, : explained.cumsum().searchsorted(variance - 1e-12) + 1]
    signs = np.sign(axes[np.abs(axes).argmax(axis=0), np.arange(axes.shape[1])])
    return Components(mean, spread, np.ascontiguousarray(axes * signs), explained)


# A place for a series that holds none.
EMPTY = -1


def placed(series: Sequence[int], places: int) -> np.ndarray:
    """Fill a fixed number of places with the first of these series, and then with `EMPTY`."""
    return np.array([*series, *[EMPTY] * places][:places], dtype=np.int64)


def channels(values: np.ndarray, series: np.ndarray) -> np.ndarray:
    """Lay the chosen series of [n, k, f] values out as [places * f, n] channels. An empty place holds zeros."""
    chosen = np.where((series == EMPTY)[:, None], 0.0, values[:, series])
    return chosen.reshape(len(values), len(series) * values.shape[2]).T


def with_lead_in(x: np.ndarray, origins: int, window: int) -> np.ndarray:
    """Cut out the rows of x that its last `origins` origins read. Before the first row, that row is repeated."""
    return x[:, np.arange(x.shape[1] - origins - window + 1, x.shape[1]).clip(0)].astype(np.float32)


def spaced_steps(steps: int, most: int) -> np.ndarray:
    """Choose at most `most` of the steps 1 to `steps`: the first, the last, and others in about equal ratios."""
    count = min(steps, most)
    return np.maximum(np.geomspace(1, steps, count).round(), np.arange(1, count + 1)).astype(np.int64)


def every_step(values: np.ndarray, ahead: np.ndarray) -> np.ndarray:
    """Interpolate [outputs, n] forecasts for the steps in `ahead` to [n, steps], on straight lines."""
    return values.T @ _interpolation(tuple(ahead.tolist()))


@lru_cache(maxsize=16)
def _interpolation(ahead: tuple[int, ...]) -> np.ndarray:
    """Give the [outputs, steps] share of each output in each step."""
    return np.array([np.interp(np.arange(1, ahead[-1] + 1), ahead, one) for one in np.eye(len(ahead))])
