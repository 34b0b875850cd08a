"""The temporal convolutional network of Zhang Hong's study of scrap steel prices.

It reads the target and the drivers that pass the Granger screen. The study's window of 33 rows holds the receptive
field of 31, which is all that the last step sees, so the window here is that field. Where the study has one output,
this has one for each of several steps ahead. The study trains again from the first weights of its best start; here
that would repeat the same fit, so the best start itself is kept.

The TCN with attention over its input series and over time, as its study's outlook proposes. The design is ours.

The driver graph narrows the candidates for the Granger screen, and a series' closeness to the target in it is added
to that series' score.
"""

from dataclasses import replace
from typing import Annotated, ClassVar, Self

import numpy as np
from pydantic import Field, model_validator

from orecast.features.signals import Features
from orecast.features.window import Window
from orecast.forecasters.base import Fitted
from orecast.forecasters.neural import LONGEST_WINDOW, Attentive, Neural, series_names
from orecast.forecasters.nn.tcn import AttentiveConvolutions, Convolutions
from orecast.messages import InputError


class Convolutional(Neural):
    """What the TCNs with and without attention share."""

    filters: int = Field(default=4, ge=1, le=256)
    kernel: int = Field(default=2, ge=1, le=8)
    dilations: tuple[Annotated[int, Field(ge=1, le=64)], ...] = Field(
        default=(1, 2, 4, 8, 1, 2, 4, 8), min_length=1, max_length=16
    )

    space: ClassVar[dict[str, tuple]] = {
        "learning_rate": (0.001, 0.005, 0.02),
        "dropout": (0.0, 0.1, 0.2, 0.3),
        "kernel": (2, 3),
        "dilations": ((1, 2, 4), (1, 2, 4, 8), (1, 2, 4, 8, 1, 2, 4, 8)),
        "filters": (4, 8),
    }

    @model_validator(mode="after")
    def _within_reach(self) -> Self:
        """Refuse a receptive field that is longer than a forecast may read."""
        rows = 1 + (self.kernel - 1) * sum(self.dilations)
        if rows > LONGEST_WINDOW:
            raise InputError("networks.long_field", rows=rows, limit=LONGEST_WINDOW)
        return self

    def network(self, features: Features, outputs: int) -> Convolutions:
        """Size the convolutions for this study's features."""
        series = self.max_drivers + 1
        values_per_series = self.values_per_series(features)
        return Convolutions(series, values_per_series, outputs, self.filters, self.kernel, self.dilations)


class Tcn(Convolutional):
    """The temporal convolutional network of the scrap study."""

    # A step of so small a network costs much the same whatever its batch, so it takes few and large ones. Tuned on
    # the years before five studies' backtests and on unscored coil quotes, where they tie with 1,200 steps of 32.
    epochs: int = Field(default=16, ge=1, le=10_000)
    batch_size: int = Field(default=128, ge=1, le=4096)
    batches: int = Field(default=10, ge=0, le=10_000)
    learning_rate: float = Field(default=0.03, gt=0, le=1)
    weight_decay: float = Field(default=0.75, ge=0, le=10)

    @property
    def space(self) -> dict[str, tuple]:  # type: ignore[override]
        """The settings that tuning may vary. The default form's few steps need higher rates than the study's."""
        return Convolutional.space | ({} if self.form == "levels" else {"learning_rate": (0.01, 0.03, 0.06)})

    def prior_votes(self) -> float:
        """Count twice, as the network that added most to ridge on the years before the backtests."""
        return 2 * super().prior_votes()


class TcnAttention(Attentive, Convolutional):
    """The TCN with attention over its series and over time."""

    # The latest rows that attention over time chooses among.
    lags: int = Field(default=8, ge=1, le=40)
    prior_weight: float = Field(default=1.0, ge=0, le=10)

    def network(self, features: Features, outputs: int) -> Convolutions:
        """Size the convolutions, and add attention to them."""
        plain = super().network(features, outputs)
        return AttentiveConvolutions(**vars(plain), lags=self.lags, prior_weight=self.prior_weight)

    def choose(self, window: Window, seed: int) -> tuple[np.ndarray, np.ndarray]:
        """Screen only the drivers that the graph allows, and give each its closeness as a prior."""
        graph = self.graph_for(window, seed)
        columns = window.features.columns
        candidates = tuple(i for i in window.usable if not graph or graph.place(columns[i].name).candidate)
        series, _ = super().choose(window if candidates == window.usable else replace(window, usable=candidates), seed)
        return series, self.closeness(window, seed)[series]

    def labels(self, fitted: Fitted, features: Features) -> dict[str, list[str | None]]:
        """Name the series in each place."""
        return {"variable": series_names(features, fitted.arrays["series"])}
