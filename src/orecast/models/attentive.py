"""What the attention models share: a prior from the driver graph, and tables of where they looked."""

from abc import abstractmethod
from typing import Literal

import numpy as np
import pandas as pd

from orecast.features.graph import Graph
from orecast.features.inputs import Inputs
from orecast.features.window import Window
from orecast.models.base import Fitted
from orecast.models.neural import Neural


class Attentive(Neural):
    # "none" and "shuffled" are controls for the study's graph.
    graph: Literal["given", "none", "shuffled"] = "given"

    @abstractmethod
    def labels(self, fitted: Fitted, inputs: Inputs) -> dict[str, list[str | None]]:
        """The name of each choice of the "variable" and "market" levels; None for an empty place."""

    def graph_for(self, window: Window, seed: int) -> Graph | None:
        if window.graph is None or self.graph == "none":
            return None
        return window.graph.shuffled(seed) if self.graph == "shuffled" else window.graph

    def closeness(self, window: Window, seed: int) -> np.ndarray:
        """[k]: each series' closeness to the target. Without a graph they are all alike."""
        graph = self.graph_for(window, seed)
        return np.array([graph.place(column.name).closeness if graph else 1.0 for column in window.inputs.columns])

    def attention(self, fitted: Fitted, inputs: Inputs, first: int) -> dict[str, pd.DataFrame]:
        """Mean weights over the origins from row `first`, for each level that is on. Every column adds up to 1.

        "variable" and "market" have a row for each series or market, and a column for each lag. "time" has a row for
        each lag, and a column for each step ahead that has its own attention. Lag 0 is the origin.
        """
        labels, tables = self.labels(fitted, inputs), {}
        for level, weights in self.respond(fitted, inputs, first)[1].items():
            mean = weights.mean(axis=-1, dtype=float)
            if level == "time":
                steps = fitted.arrays["ahead"][: mean.shape[1]]
                tables[level] = pd.DataFrame(mean[::-1], columns=steps).rename_axis(index="lag", columns="step")
            else:
                table = pd.DataFrame(mean[:, ::-1], labels[level]).rename_axis(index=level, columns="lag")
                tables[level] = table[table.index.notna()]
        return tables


def series_names(inputs: Inputs, series: np.ndarray) -> list[str | None]:
    return [inputs.columns[place].name if place >= 0 else None for place in series]
