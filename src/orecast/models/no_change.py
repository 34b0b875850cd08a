"""The price stays where it is: what every other model has to beat."""

import numpy as np

from orecast.features.inputs import Inputs
from orecast.features.window import Window
from orecast.models.base import Fitted, Model


class NoChange(Model):
    def fit(self, window: Window, seed: int) -> Fitted:
        return Fitted(self, (), {"moves": np.zeros(window.steps)})

    def forecast(self, fitted: Fitted, inputs: Inputs, first: int) -> np.ndarray:
        return np.tile(fitted.arrays["moves"], (len(inputs) - first, 1))
