"""Principal components of standardised factors, fitted on a training window."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import eigh

from orecast.features.signals import ratio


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
        """[rows, c]. An unknown factor is taken to be at its mean."""
        return ratio(factors - self.mean, self.spread) @ self.axes


def principal_components(factors: np.ndarray, variance: float, most: int) -> Components:
    """The fewest components of [rows, f] factors that explain this share of their variance, but at most `most`."""
    known = np.isfinite(factors).sum(axis=0)
    mean = ratio(np.nansum(factors, axis=0), known)
    spread = np.sqrt(ratio(np.nansum((factors - mean) ** 2, axis=0), known))
    # Rounding leaves a constant with a tiny spread, which standardising would blow up.
    spread[spread <= 1e-10 * np.abs(mean)] = 0
    standard = ratio(factors - mean, spread)
    scatter, count = standard.T @ standard, factors.shape[1]
    values, axes = eigh(scatter, subset_by_index=(max(count - most, 0), count - 1))
    explained = ratio(values[::-1].clip(0), scatter.trace())
    axes = axes[:, ::-1][:, : explained.cumsum().searchsorted(variance - 1e-12) + 1]
    signs = np.sign(axes[np.abs(axes).argmax(axis=0), np.arange(axes.shape[1])])
    return Components(mean, spread, np.ascontiguousarray(axes * signs), explained)
