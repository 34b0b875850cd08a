"""The TCN with attention over its input series and over time, as its study's outlook proposes. The design is ours.

The driver graph narrows the candidates for the Granger screen, and a series' closeness to the target in it is added
to that series' score.
"""

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
from pydantic import Field

from orecast.features.inputs import Inputs
from orecast.features.window import Window
from orecast.models.attentive import Attentive, series_names
from orecast.models.base import Fitted
from orecast.models.neural import Neural
from orecast.models.tcn import Tcn

if TYPE_CHECKING:
    from orecast.models.networks.tcn import Convolutions


class TcnAttention(Attentive, Tcn):
    # The latest rows that attention over time chooses among.
    lags: int = Field(default=8, ge=1, le=40)
    prior_weight: float = Field(default=1.0, ge=0, le=10)

    def prior_votes(self, step: int) -> float:
        """Count as any other network, since attention has shown no gain over the plain TCN."""
        return Neural.prior_votes(self, step)

    def network(self, inputs: Inputs, outputs: int) -> "Convolutions":
        from orecast.models.networks.tcn import AttentiveConvolutions

        plain = Tcn.network(self, inputs, outputs)
        return AttentiveConvolutions(**vars(plain), lags=self.lags, prior_weight=self.prior_weight)

    def choose(self, window: Window, seed: int) -> tuple[np.ndarray, np.ndarray]:
        graph, columns = self.graph_for(window, seed), window.inputs.columns
        candidates = tuple(i for i in window.usable if not graph or graph.place(columns[i].name).candidate)
        series, _ = super().choose(window if candidates == window.usable else replace(window, usable=candidates), seed)
        return series, self.closeness(window, seed)[series]

    def labels(self, fitted: Fitted, inputs: Inputs) -> dict[str, list[str | None]]:
        return {"variable": series_names(inputs, fitted.arrays["series"])}
