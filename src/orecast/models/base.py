"""What every model is: frozen settings, a pure `fit`, and a forecast from the arrays that the fit found."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from typing import ClassVar

import numpy as np

from orecast.features.inputs import Inputs
from orecast.features.window import Window
from orecast.study.keys import Keys

Arrays = dict[str, np.ndarray]


class Model(Keys, ABC):
    # The settings that tuning may vary, each with the values to try.
    space: ClassVar[dict[str, tuple]] = {}

    # It must be downloaded and is slow to ask, so it runs only when named, and drivers' worth is found without it.
    pretrained: ClassVar[bool] = False

    def check_installed(self) -> None:
        """Refuse to run without the extra that it needs."""

    @abstractmethod
    def fit(self, window: Window, seed: int) -> "Fitted":
        """The same window, settings and seed always give the same result."""

    @abstractmethod
    def forecast(self, fitted: "Fitted", inputs: Inputs, first: int) -> np.ndarray:
        """[origins, steps]: the expected moves, in `Inputs.units`, from row `first` and each later row.

        A row's forecast uses that row and earlier ones only. Any driver may be unknown in any row.
        """


@dataclass(frozen=True)
class Fitted:
    """Plain numbers only, so that one piece of code saves and loads every model."""

    model: Model
    # The drivers that it reads, as positions in `Inputs.columns`.
    drivers: tuple[int, ...]
    # Numeric arrays. `loss`, if there is one, is the training loss by epoch.
    arrays: Arrays
    # How the fit went, such as why it stopped.
    notes: dict[str, str] = field(default_factory=dict)

    def predict(self, inputs: Inputs, first: int) -> np.ndarray:
        return self.model.forecast(self, inputs, first)
