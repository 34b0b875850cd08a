"""Small boosted trees (LightGBM) on the closest drivers' signals, for thresholds and uneven pass-through."""

from functools import lru_cache
from types import ModuleType
from typing import TYPE_CHECKING, ClassVar

import numpy as np
from pydantic import Field

from orecast.features.encoding import every_step, spaced_steps
from orecast.features.signals import Features
from orecast.features.window import Window, take_sample
from orecast.forecasters.base import Fitted, Model
from orecast.forecasters.ridge import design_matrix
from orecast.messages import InputError

if TYPE_CHECKING:
    from lightgbm import Booster


class Trees(Model):
    """Small boosted trees on the closest drivers' signals."""

    space: ClassVar[dict[str, tuple]] = {"rounds": (50, 100, 200), "leaves": (4, 6, 12), "max_drivers": (2, 4, 8)}

    rounds: int = Field(default=100, ge=1, le=10_000)
    leaves: int = Field(default=6, ge=2, le=256)
    learning_rate: float = Field(default=0.04, gt=0, le=1)
    half_life_years: float = Field(default=4.0, gt=0)
    max_drivers: int = Field(default=4, ge=0, le=500)
    outputs: int = Field(default=4, ge=2, le=1000)

    def fit(self, window: Window, seed: int) -> Fitted:
        """Train LightGBM for each of a few steps, and keep its trees as text."""
        lightgbm = _lightgbm()
        sample = take_sample(window, self.half_life_years, self.max_drivers)
        categories = tuple(driver for driver in window.usable if window.features.columns[driver].categorical)
        drivers = (*sample.series[1:], *categories)
        ahead = spaced_steps(window.steps, self.outputs)
        x = _regressors(sample.features, drivers)
        arrays = {"ahead": ahead}
        for step in ahead:
            rows = sample.known(step)
            data = lightgbm.Dataset(x[rows], sample.moves[rows, step - 1], weight=sample.weights[rows])
            text = lightgbm.train(self._parameters(step, seed), data, self.rounds).model_to_string()
            arrays[f"trees_{step}"] = np.frombuffer(text.encode(), np.uint8)
        return Fitted(self, drivers, arrays)

    def forecast(self, fitted: Fitted, features: Features, first: int) -> np.ndarray:
        """Predict with each step's trees, and interpolate between the steps."""
        x = _regressors(features[first:], fitted.drivers)
        ahead = fitted.arrays["ahead"]
        moves = [_booster(fitted.arrays[f"trees_{step}"].tobytes()).predict(x, num_threads=1) for step in ahead]
        return every_step(np.array(moves), ahead)

    def _parameters(self, step: int, seed: int) -> dict[str, object]:
        """Give LightGBM's settings for one step, regularised for the overlap of its moves."""
        return {
            "learning_rate": self.learning_rate,
            "num_leaves": self.leaves,
            # Moves over `step` origins overlap, so a leaf needs more of them.
            "min_data_in_leaf": int(20 * step**0.5),
            "lambda_l2": 10.0 * step**2,
            "feature_fraction": 0.4,
            "extra_trees": True,
            "max_bin": 31,
            # Start from no-change, not from the window's drift.
            "boost_from_average": False,
            "seed": seed,
            "deterministic": True,
            "force_col_wise": True,
            "num_threads": 1,
            "verbose": -1,
        }


def _regressors(features: Features, drivers: tuple[int, ...]) -> np.ndarray:
    """Build the trees' inputs: ridge's design, the target's state and any categories."""
    categories = [driver for driver in drivers if features.columns[driver].categorical]
    return np.column_stack([design_matrix(features, drivers), features.state, features.level[:, categories]])


@lru_cache(maxsize=256)
def _booster(text: bytes) -> "Booster":
    """Parse trees from their text, once, since that costs more than a forecast."""
    return _lightgbm().Booster(model_str=text.decode())


def _lightgbm() -> ModuleType:
    """Import LightGBM, whose wheels leave the OpenMP library to the system."""
    try:
        import lightgbm
    except OSError as error:
        raise InputError("evaluation.no_openmp", why=str(error)[:200]) from error
    return lightgbm
