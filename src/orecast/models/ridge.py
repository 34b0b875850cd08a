"""Ridge regression of each step's scaled move on the series' signals."""

import numpy as np
from pydantic import Field

from orecast.features.inputs import Inputs
from orecast.features.window import Window
from orecast.models.base import Fitted, Model


class Ridge(Model):
    penalty: float = Field(100.0, gt=0)

    def fit(self, window: Window, seed: int) -> Fitted:
        drivers = window.screen.kept
        rows = np.isfinite(window.moves).all(axis=1)
        design, moves = _design(window.inputs, drivers)[rows], window.moves[rows].clip(-4, 4)
        gram, ridge = design.T @ design, self.penalty * np.eye(design.shape[1])
        weights = [np.linalg.solve(gram + ridge * h, design.T @ y) for h, y in enumerate(moves.T, 1)]
        return Fitted(self, drivers, {"weights": np.column_stack(weights)})

    def forecast(self, fitted: Fitted, inputs: Inputs, first: int) -> np.ndarray:
        return _design(inputs[first:], fitted.drivers) @ fitted.arrays["weights"]


def _design(inputs: Inputs, drivers: tuple[int, ...]) -> np.ndarray:
    return inputs.signals[:, [0, *drivers]].reshape(len(inputs), -1)
