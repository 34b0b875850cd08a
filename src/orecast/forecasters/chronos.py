"""Chronos-2, a pretrained forecaster, reading the target's recent levels beside its closest drivers'.

Nothing is trained: a fit only picks the drivers. Its pretraining data may overlap a backtest, which would flatter it.
"""

import threading
from functools import cache
from importlib.util import find_spec
from typing import Any, ClassVar

import numpy as np
from pydantic import Field

from orecast.features.signals import Features
from orecast.features.window import Window, take_sample
from orecast.forecasters.base import Fitted, Model
from orecast.messages import InputError

# PyTorch uses every core for one batch, and the weights should be loaded once.
_ONE_AT_A_TIME = threading.Lock()


class Chronos(Model):
    """Chronos-2, a pretrained forecaster. It needs the `chronos` extra."""

    pretrained: ClassVar[bool] = True

    # A name on Hugging Face, or the path of a folder that holds the model.
    source: str = "amazon/chronos-2"
    context: int = Field(default=256, ge=16, le=300)
    max_drivers: int = Field(default=3, ge=0, le=20)

    def check_installed(self) -> None:
        """Refuse to run without the `chronos` extra."""
        if not find_spec("chronos"):
            raise InputError("evaluation.needs_extra", name="chronos")

    def fit(self, window: Window, seed: int) -> Fitted:
        """Pick the drivers. Nothing is trained."""
        drivers = take_sample(window, 6, self.max_drivers).series[1:]
        return Fitted(self, drivers, {"steps": np.array([window.steps])})

    def forecast(self, fitted: Fitted, features: Features, first: int) -> np.ndarray:
        """Ask the pretrained model for each origin's mean forecast."""
        steps = int(fitted.arrays["steps"][0])
        level = features.level[:, [0, *fitted.drivers]]
        # Each series is given relative to its latest value, so that single precision loses nothing.
        pasts = [level[max(row + 1 - self.context, 0) : row + 1] - level[row] for row in range(first, len(features))]
        with _ONE_AT_A_TIME:
            quantiles = _pipeline(self.source).predict([past.T.astype(np.float32) for past in pasts], steps)
        # The model gives quantiles at about even levels, so their mean is its expected value.
        return np.array([each[0].numpy().mean(axis=0) for each in quantiles]) / features.sigma(steps)[first:]


@cache
def _pipeline(source: str) -> Any:
    """Load the pretrained weights, once in a process."""
    from chronos import Chronos2Pipeline

    return Chronos2Pipeline.from_pretrained(source)
