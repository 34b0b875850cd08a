"""The panel as models see it. Every row is computed from that row and earlier ones only."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from orecast.features import seasons, signals
from orecast.reading.frequencies import SPECS, Frequency
from orecast.timeline.panel import Column, Panel


@dataclass(frozen=True)
class Inputs:
    """n origins by k series, the target first. `changes` and `signals` are near unit size, and 0 where unknown."""

    columns: tuple[Column, ...]
    # [n, k]: roll-free levels, NaN where unknown or stale. For a category, its number.
    level: np.ndarray
    # [n, k]: the change since the origin before, over the series' own volatility.
    changes: np.ndarray
    # [n, k, f]: summaries of each series' recent path, and of its gap to the target.
    signals: np.ndarray
    # [n, c]: facts about each origin's date, known in advance.
    calendar: np.ndarray
    # [n]: the target's volatility over one step, in its own unit.
    scale: np.ndarray
    # [n]: the target's recent size, against which its moves are relative ones.
    size: np.ndarray
    # [n, s]: how active and how wild the target has been.
    state: np.ndarray
    # [n]: what turns a move of the target's `level` into the unit in which it was quoted at that origin.
    factor: np.ndarray
    # The distance between origins.
    step: Frequency

    def __len__(self) -> int:
        return len(self.scale)

    def __getitem__(self, rows: slice) -> "Inputs":
        arrays: dict[str, Any] = {name: array[rows] for name, array in self.arrays.items()}
        return replace(self, **arrays)

    @property
    def arrays(self) -> dict[str, np.ndarray]:
        return {name: value for name, value in vars(self).items() if isinstance(value, np.ndarray)}

    @property
    def per_year(self) -> int:
        return SPECS[self.step].per_year

    def without(self, series: Collection[int]) -> "Inputs":
        """The same inputs, had these series never been released."""
        gone = np.isin(np.arange(len(self.columns)), list(series))
        return replace(
            self,
            level=np.where(gone, np.nan, self.level),
            changes=np.where(gone, 0.0, self.changes),
            signals=np.where(gone[:, None], 0.0, self.signals),
        )

    def units(self, steps: int) -> np.ndarray:
        """[n, steps]: the size of a typical move over 1 to `steps` steps. Models forecast in these units."""
        return self.scale[:, None] * np.sqrt(np.arange(1, steps + 1))

    def quoted_units(self, steps: int) -> np.ndarray:
        """[n, steps]: `units`, in the unit in which the target was quoted at each origin."""
        return self.factor[:, None] * self.units(steps)


def make_inputs(panel: Panel) -> Inputs:
    paths = signals.Paths.of(panel)
    return Inputs(
        columns=panel.columns,
        level=panel.level,
        changes=signals.changes(paths),
        signals=signals.summaries(paths, panel),
        calendar=seasons.calendar(panel),
        scale=paths.volatility[:, 0],
        size=paths.size[:, 0],
        state=signals.state(paths),
        factor=panel.factor[:, 0],
        step=panel.step,
    )
