"""A training window: all that a fit may see."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from orecast.features.graph import Graph
from orecast.features.inputs import Inputs
from orecast.features.screen import Screen, granger_screen


def scaled_moves(inputs: Inputs, outcome: np.ndarray, steps: int) -> np.ndarray:
    """[n, steps]: the move from each origin to each later outcome, in `Inputs.units`; NaN past the last outcome."""
    later = np.lib.stride_tricks.sliding_window_view(np.append(outcome[1:], np.full(steps, np.nan)), steps)
    return (later - inputs.level[:, :1]) / inputs.units(steps)


@dataclass(frozen=True)
class Window:
    """The rows up to and including a refit's origin."""

    inputs: Inputs
    # [n, steps]: what models learn to forecast, as `scaled_moves` gives it. Unclipped; NaN where not yet known.
    moves: np.ndarray
    # The drivers that have begun and are not stale, as positions in `inputs.columns`.
    usable: tuple[int, ...]
    graph: Graph | None = None

    @property
    def steps(self) -> int:
        return self.moves.shape[1]

    @cached_property
    def screen(self) -> Screen:
        return granger_screen(self.inputs, self.moves[:, 0], self.usable)
