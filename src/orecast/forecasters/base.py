"""What every model is: frozen settings, a pure `fit`, and a forecast from the arrays that the fit found."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar

import numpy as np

from orecast.config.base import Config, as_input_error
from orecast.features.known_ahead import effect
from orecast.features.signals import Features
from orecast.features.window import Window

Arrays = dict[str, np.ndarray]
# Rows before an origin that are enough for any model's forecast from it.
LOOKBACK = 300


class Model(Config, ABC):
    """A forecasting method: a frozen table of settings, with `fit` and `forecast`.

    Scaling, refits, caching, ranges, ensemble weights and scores are done for it. Settings are declared as pydantic
    fields, and a bad one raises `InputError`.
    """

    # The settings that tuning may vary, each with the values to try.
    space: ClassVar[dict[str, tuple]] = {}

    # It must be downloaded and is slow to ask, so it runs only when named, and drivers' worth is found without it.
    pretrained: ClassVar[bool] = False

    # It forecasts well before it has seen any rows, so it starts with the ensemble's weight and need not earn it.
    has_prior: ClassVar[bool] = False

    # How many rows before an origin are enough for a forecast from it.
    lookback: ClassVar[int] = LOOKBACK

    def __init__(self, **settings: Any) -> None:
        with as_input_error(type(self), settings):
            super().__init__(**settings)

    def prior_votes(self) -> float:
        """Say how many votes this model has in the ensemble, until outcomes tell otherwise."""
        return 1.0

    def check_installed(self) -> None:
        """Refuse to run without the extra that it needs."""

    @abstractmethod
    def fit(self, window: Window, seed: int) -> "Fitted":
        """Fit the model on a training window. The same window, settings and seed must give the same result."""

    @abstractmethod
    def forecast(self, fitted: "Fitted", features: Features, first: int) -> np.ndarray:
        """Forecast the [origins, steps] expected moves, in `Features.sigma`, from row `first` and each later row.

        A row's forecast uses that row and earlier ones only. Any driver may be unknown in any row.
        """


class JointModel(Model):
    """A model that learns from all of a study's targets at once."""

    @abstractmethod
    def fit_jointly(self, windows: Sequence[Window], seed: int) -> list["Fitted"]:
        """Fit each window's target. All end at one instant. Only a model with a prior gets short or empty ones."""

    def fit(self, window: Window, seed: int) -> "Fitted":
        """Fit one target, which is the smallest pool."""
        return self.fit_jointly([window], seed)[0]


@dataclass(frozen=True)
class Fitted:
    """What a fit found. One that holds only numeric arrays is kept in the store, and not made again."""

    model: Model
    # The drivers that it reads, as positions in `Features.columns`.
    drivers: tuple[int, ...]
    # Numeric arrays. `loss`, if there is one, is the training loss by epoch.
    arrays: Arrays
    # How the fit went, such as why it stopped.
    notes: dict[str, str] = field(default_factory=dict)

    def predict(self, features: Features, first: int) -> np.ndarray:
        """Forecast with this fit from row `first` and each later row, with the effect of any series known ahead."""
        moves = self.model.forecast(self, features, first)
        return moves + effect(self.arrays, features[first:]) if self.known_ahead_effect else moves

    @property
    def known_ahead_effect(self) -> bool:
        """Tell whether the walk found that series known ahead move the target."""
        return bool(np.any(self.arrays.get("known_ahead_slopes", 0)))


class NoChange(Model):
    """The forecast that the price stays where it is."""

    def fit(self, window: Window, seed: int) -> Fitted:
        """Note only how many steps are forecast."""
        return Fitted(self, (), {"moves": np.zeros(window.steps)})

    def forecast(self, fitted: Fitted, features: Features, first: int) -> np.ndarray:
        """Forecast no move at any step."""
        return np.tile(fitted.arrays["moves"], (len(features) - first, 1))
