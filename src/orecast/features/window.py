"""A training window, which is all that a fit may see, and the weighted sample that regressions take from it."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from orecast.features.composites import SWING
from orecast.features.graph import Graph
from orecast.features.screen import Screen, granger_screen
from orecast.features.signals import Features
from orecast.stats.online_regression import safe_divide


def scaled_moves(features: Features, outcome: np.ndarray, steps: int) -> np.ndarray:
    """Compute the [n, steps] move from each origin to each later outcome, in `Features.sigma`. NaN past the last."""
    later = np.lib.stride_tricks.sliding_window_view(np.append(outcome, np.full(steps, np.nan)), steps)[1:]
    return (later - features.level[:, :1]) / features.sigma(steps)


@dataclass(frozen=True)
class Window:
    """The rows up to and including a refit's origin."""

    features: Features
    # [n, steps]: what models learn to forecast, as `scaled_moves` gives it. Unclipped; NaN where not yet known.
    moves: np.ndarray
    # The drivers that have begun and are not stale, as positions in `features.columns`.
    usable: tuple[int, ...]
    graph: Graph | None = None

    @property
    def steps(self) -> int:
        """The longest horizon."""
        return self.moves.shape[1]

    @cached_property
    def screen(self) -> Screen:
        """The Granger screen of this window's drivers, which all its models share."""
        return granger_screen(self.features, self.moves[:, 0], self.usable)


# The first rows' signals rest on a volatility of next to no data.
SETTLING_ROWS = 10
MOST_ROWS = 4000
LARGEST_MOVE = 3.0


@dataclass(frozen=True)
class Sample:
    """The rows, weights and series that a regression is fitted on."""

    features: Features
    # [n, steps], clipped.
    moves: np.ndarray
    weights: np.ndarray
    # The target, then the drivers that bear on it most.
    series: tuple[int, ...]
    # For each of those, up to 1: how large its effect is expected to be.
    relevance: np.ndarray

    def known(self, step: int) -> np.ndarray:
        """Mark the rows whose move over so many steps is known."""
        return np.isfinite(self.moves[:, step - 1])


def take_sample(window: Window, half_life_years: float, max_drivers: int) -> Sample:
    """Choose a window's latest rows and most relevant drivers, and weigh the rows by age and volatility."""
    rows = slice(max(SETTLING_ROWS, len(window.features) - MOST_ROWS), None)
    features = window.features[rows]
    # Moves are scaled by volatility, which alone would make calm years count as much as the wild ones that cost money.
    relative_volatility = features.scale / features.size
    age = np.arange(len(features))[::-1] / max(half_life_years * features.per_year, 24)
    weights = 0.5**age * relative_volatility / relative_volatility.mean()
    relevance = _relevance(features, weights, window.screen.kept)
    series = (0, *sorted(window.screen.tested, key=lambda driver: -relevance[driver])[:max_drivers])
    return Sample(
        features, window.moves[rows].clip(-LARGEST_MOVE, LARGEST_MOVE), weights, series, relevance[list(series)]
    )


def _relevance(features: Features, weights: np.ndarray, leading: tuple[int, ...]) -> np.ndarray:
    """Score each series by how closely it moves with the target, with a floor for those that lead it.

    A price mostly follows what it moves with, and moving together is measured far better than leading is.
    """
    swings = features.signals[..., SWING] * np.sqrt(weights)[:, None]
    together = safe_divide(
        swings[:, 0] @ swings, np.sqrt(swings[:, 0] ** 2 @ (swings != 0) * np.sum(swings**2, axis=0))
    )
    return np.maximum(np.abs(together) ** 3, np.where(np.isin(np.arange(len(together)), leading), 0.1, 0.003))
