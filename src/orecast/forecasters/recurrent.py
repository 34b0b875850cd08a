"""One LSTM or GRU layer over each window, and a dense layer on its last state: the scrap study's baselines."""

from typing import ClassVar, Literal

from pydantic import Field

from orecast.features.signals import Features
from orecast.forecasters.neural import LONGEST_WINDOW, Neural
from orecast.forecasters.nn.layers import Network
from orecast.forecasters.nn.recurrent import Gru, Lstm


class Recurrent(Neural):
    """An LSTM or a GRU of one layer."""

    cell: Literal["lstm", "gru"] = "lstm"
    units: int = Field(default=16, ge=1, le=256)
    window: int = Field(default=12, ge=1, le=LONGEST_WINDOW)
    epochs: int = Field(default=16, ge=1, le=10_000)
    starts: int = Field(default=2, ge=1, le=64)
    validation: float = Field(default=0.2, ge=0, le=0.5)

    space: ClassVar[dict[str, tuple]] = {
        "learning_rate": (0.001, 0.005, 0.02),
        "dropout": (0.0, 0.1, 0.2, 0.3),
        "units": (8, 16, 32),
    }

    def network(self, features: Features, outputs: int) -> Network:
        """Size the LSTM or GRU for this study's features."""
        channels = (self.max_drivers + 1) * self.values_per_series(features)
        return (Lstm if self.cell == "lstm" else Gru)(channels, outputs, self.units, self.window)
