"""The rows and series that the regression models learn from, and how much each counts."""

from dataclasses import dataclass

import numpy as np

from orecast.features.inputs import Inputs
from orecast.features.signals import SWING, ratio
from orecast.features.window import Window

# The first rows' signals rest on a volatility of next to no data.
SETTLING_ROWS = 10
MOST_ROWS = 4000
LARGEST_MOVE = 3.0


@dataclass(frozen=True)
class Sample:
    inputs: Inputs
    # [n, steps], clipped.
    moves: np.ndarray
    weights: np.ndarray
    # The target, then the drivers that bear on it most.
    series: tuple[int, ...]
    # For each of those, up to 1: how large its effect is expected to be.
    relevance: np.ndarray

    def known(self, step: int) -> np.ndarray:
        return np.isfinite(self.moves[:, step - 1])


def take_sample(window: Window, half_life_years: float, max_drivers: int) -> Sample:
    rows = slice(max(SETTLING_ROWS, len(window.inputs) - MOST_ROWS), None)
    inputs = window.inputs[rows]
    # Moves are scaled by volatility, which alone would make calm years count as much as the wild ones that cost money.
    wildness = inputs.scale / inputs.size
    age = np.arange(len(inputs))[::-1] / max(half_life_years * inputs.per_year, 24)
    weights = 0.5**age * wildness / wildness.mean()
    relevance = _relevance(inputs, weights, window.screen.kept)
    series = (0, *sorted(window.screen.tested, key=lambda driver: -relevance[driver])[:max_drivers])
    return Sample(
        inputs, window.moves[rows].clip(-LARGEST_MOVE, LARGEST_MOVE), weights, series, relevance[list(series)]
    )


def _relevance(inputs: Inputs, weights: np.ndarray, leading: tuple[int, ...]) -> np.ndarray:
    """A price mostly follows what it moves with, and moving together is measured far better than leading is."""
    swings = inputs.signals[..., SWING] * np.sqrt(weights)[:, None]
    together = ratio(swings[:, 0] @ swings, np.sqrt(swings[:, 0] ** 2 @ (swings != 0) * np.sum(swings**2, axis=0)))
    return np.maximum(np.abs(together) ** 3, np.where(np.isin(np.arange(len(together)), leading), 0.1, 0.003))
