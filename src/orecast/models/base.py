"""What every model is: frozen settings, a pure `fit`, and a forecast from the arrays that the fit found."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from typing import Any, ClassVar

import numpy as np

from orecast.features.inputs import Inputs
from orecast.features.window import Window
from orecast.study.keys import Keys
from orecast.study.validation import as_input_error

Arrays = dict[str, np.ndarray]


class Model(Keys, ABC):
    """A forecasting method: a frozen table of settings, with `fit` and `forecast`.

    Scaling, refits, caching, ranges, ensemble weights and scores are done for it. Settings are declared as pydantic
    fields, and a bad one raises `InputError`.
    """

    # The settings that tuning may vary, each with the values to try.
    space: ClassVar[dict[str, tuple]] = {}

    # It must be downloaded and is slow to ask, so it runs only when named, and drivers' worth is found without it.
    pretrained: ClassVar[bool] = False

    def __init__(self, **settings: Any) -> None:
        with as_input_error(type(self), settings):
            super().__init__(**settings)

    def prior_votes(self, step: int) -> float:
        """Say how many votes this model has in the ensemble so many steps ahead, until outcomes tell otherwise."""
        return 1.0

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
    """What a fit found. One that holds only numeric arrays is kept in the store, and not made again."""

    model: Model
    # The drivers that it reads, as positions in `Inputs.columns`.
    drivers: tuple[int, ...]
    # Numeric arrays. `loss`, if there is one, is the training loss by epoch.
    arrays: Arrays
    # How the fit went, such as why it stopped.
    notes: dict[str, str] = field(default_factory=dict)

    def predict(self, inputs: Inputs, first: int) -> np.ndarray:
        return self.model.forecast(self, inputs, first)
