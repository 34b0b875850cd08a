"""Min-max scaled levels, which the published methods read and forecast."""

from dataclasses import dataclass

import numpy as np

from orecast.features.inputs import Inputs


@dataclass(frozen=True)
class MinMax:
    """[k] each, from a training window. Later levels may fall outside 0 to 1."""

    low: np.ndarray
    span: np.ndarray

    @classmethod
    def of(cls, level: np.ndarray) -> "MinMax":
        low, high = np.nan_to_num(np.fmin.reduce(level)), np.nan_to_num(np.fmax.reduce(level))
        return cls(low, np.where(high > low, high - low, np.maximum(np.abs(low), 1.0)))

    def scaled(self, level: np.ndarray) -> np.ndarray:
        """[n, k]. An unknown level stands in the middle of its range."""
        return np.nan_to_num((level - self.low) / self.span, nan=0.5)

    def levels_after(self, moves: np.ndarray, inputs: Inputs) -> np.ndarray:
        """[n, steps]: the target's scaled level after each move, given in `Inputs.units`."""
        return (inputs.level[:, :1] + moves * inputs.units(moves.shape[1]) - self.low[0]) / self.span[0]

    def moves_to(self, levels: np.ndarray, inputs: Inputs) -> np.ndarray:
        """The inverse of `levels_after`."""
        return (levels * self.span[0] + self.low[0] - inputs.level[:, :1]) / inputs.units(levels.shape[1])
