"""The multi-level attention network of Zhang Jie, Zhen Liulin and Zhai Dongsheng's study of soybean futures.

Its equations are in `nn/mla.py`. Series are grouped by their `market`, and a market's first series is its price.
Series with no market, and all categories, are external factors, read at the origin only. A study with no markets is
one market. The calendar of a step ahead reaches the decoder as the origin's calendar and a learned mark for the step.
Each series known ahead reaches it as its change from the origin to that step.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar, Literal

import numpy as np
from pydantic import Field

from orecast.features.encoding import EMPTY, channels, placed
from orecast.features.known_ahead import changes_ahead
from orecast.features.signals import Features
from orecast.features.window import Window
from orecast.forecasters.base import Arrays, Fitted
from orecast.forecasters.neural import LONGEST_WINDOW, Attentive, series_names
from orecast.forecasters.nn.layers import Network
from orecast.forecasters.nn.mla import MultiLevel
from orecast.panel.panel import Column, known_ahead_series


@dataclass(frozen=True)
class Layout:
    """Positions in `Features.columns`, and the number of places that the network has for each group."""

    markets: tuple[tuple[int, ...], ...]
    numbers: tuple[int, ...]
    categories: tuple[int, ...]
    limit: int

    @property
    def variables(self) -> int:
        """The number of places for each market's variables."""
        return min(max(map(len, self.markets)), self.limit + 1)

    def split(self, series: np.ndarray) -> list[np.ndarray]:
        """Split the places into those of the markets' variables, of the numeric factors and of the categories."""
        return np.split(series, np.cumsum([len(self.markets) * self.variables, min(len(self.numbers), self.limit)]))


class Mla(Attentive):
    """The multi-level attention LSTM of the soybean study."""

    form: Literal["changes", "levels"] = "changes"
    screen: bool = False
    # For each market, and for each kind of external factor.
    max_drivers: int = Field(default=15, ge=0, le=500)
    window: int = Field(default=12, ge=1, le=LONGEST_WINDOW)
    units: int = Field(default=16, ge=1, le=256)
    attention_size: int = Field(default=4, ge=1, le=256)
    # Lambda: the share of the graph's prior in global attention.
    prior_weight: float = Field(default=0.2, ge=0, le=1)
    local_attention: bool = True
    global_attention: bool = True
    temporal_attention: bool = True
    fusion: bool = True
    # False puts every numeric series in one market.
    markets: bool = True
    # A factor's later categories share the last of these.
    categories: int = Field(default=12, ge=2, le=1000)
    epochs: int = Field(default=16, ge=1, le=10_000)
    batches: int = Field(default=16, ge=0, le=10_000)
    learning_rate: float = Field(default=0.01, gt=0, le=1)
    starts: int = Field(default=2, ge=1, le=64)
    validation: float = Field(default=0.2, ge=0, le=0.5)

    space: ClassVar[dict[str, tuple]] = {
        "learning_rate": (0.001, 0.005, 0.02),
        "dropout": (0.0, 0.1, 0.3),
        "units": (16, 32),
        "window": (6, 12, 24),
    }

    def layout(self, columns: Sequence[Column]) -> Layout:
        """Group the study's series into markets, numeric factors and categories."""
        numeric = [i for i, column in enumerate(columns) if not column.categorical]
        groups: dict[str | None, list[int]] = {}
        for i in numeric:
            groups.setdefault(columns[i].market if self.markets else None, []).append(i)
        numbers = [i for i in groups.get(None, []) if i] if len(groups) > 1 else []
        markets = [tuple(i for i in group if i not in numbers) for group in groups.values()]
        factors = (numbers, [i for i in range(len(columns)) if i not in numeric]) if self.fusion else ((), ())
        return Layout(tuple(filter(None, markets)), tuple(factors[0]), tuple(factors[1]), self.max_drivers)

    def network(self, features: Features, outputs: int) -> Network:
        """Size the network for this study's markets and factors."""
        layout = self.layout(features.columns)
        numbers, categories = (min(len(group), layout.limit) for group in (layout.numbers, layout.categories))
        factors = numbers + categories * self.categories + features.calendar.shape[1] if self.fusion else 0
        switches = {"variable": self.local_attention, "market": self.global_attention, "time": self.temporal_attention}
        sizes = len(layout.markets), layout.variables, factors, outputs, self.window, self.units, self.attention_size
        levels = tuple(level for level, on in switches.items() if on)
        return MultiLevel(*sizes, self.prior_weight, levels, features.known_ahead.shape[1] * self.fusion)

    def choose(self, window: Window, seed: int) -> tuple[np.ndarray, np.ndarray]:
        """Put the screened series in the network's places, each with its closeness to the target."""
        layout = self.layout(window.features.columns)
        ranked = (0, *self.screened(window))
        places = []
        for price, *others in layout.markets:
            # Another market's other variables are read only to weigh its price.
            read = price == 0 or (price in ranked and self.global_attention)
            variables = [i for i in ranked if i in others and read]
            places.append(placed([price if price in ranked else EMPTY, *variables], layout.variables))
        for group, usable in ((layout.numbers, ranked), (layout.categories, window.usable)):
            places.append(placed([i for i in usable if i in group], min(len(group), layout.limit)))
        series = np.concatenate(places)
        return series, self.closeness(window, seed)[series]

    def encode(self, features: Features, arrays: Arrays) -> np.ndarray:
        """Lay out the markets' variables, the external factors, the calendar and what is known ahead as channels."""
        variables, numbers, categories = self.layout(features.columns).split(arrays["series"])
        values = self.values(features, arrays)
        if not self.fusion:
            return channels(values, variables)
        # A linear layer on one-hot columns is an embedding.
        hot = np.minimum(features.level, self.categories - 1)[..., None] == np.arange(self.categories)
        ahead = changes_ahead(features, arrays["ahead"], arrays["span"][known_ahead_series(features.columns)])
        factors = [channels(hot, categories), features.calendar.T, *ahead.transpose(1, 2, 0)]
        return np.vstack([channels(values, np.append(variables, numbers)), *factors])

    def labels(self, fitted: Fitted, features: Features) -> dict[str, list[str | None]]:
        """Name the target market's variables, and the markets."""
        layout = self.layout(features.columns)
        places = layout.split(fitted.arrays["series"])[0].reshape(len(layout.markets), -1)
        markets = [features.columns[i].market or features.columns[i].name if i >= 0 else None for i in places[:, 0]]
        return {"variable": series_names(features, places[0]), "market": markets}


SEQ2SEQ = Mla(local_attention=False, global_attention=False, temporal_attention=False, fusion=False)
# Qin et al. (IJCAI 2017) also read the drivers at the instant being forecast, which no forecaster has.
DA_RNN = Mla(markets=False, global_attention=False, fusion=False)
