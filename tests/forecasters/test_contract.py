"""Every model keeps the contract, and the contract catches those that do not."""

from importlib.util import find_spec

import numpy as np
import pytest

import orecast
from orecast.forecasters.registry import MODELS

# These read no driver, or are pretrained elsewhere.
NO_DRIVERS = {"no-change", "arima", "arima-published", "chronos"}
# A preset on levels shares its code with the default form, and costs another compilation.
NAMES = [
    pytest.param(name, marks=[pytest.mark.slow] * (name.endswith("-published") or name == "chronos"))
    for name, model in MODELS.items()
    if not model.pretrained or find_spec(name)
]


@pytest.mark.parametrize("name", NAMES)
def test_a_built_in_model_keeps_the_contract(name):
    orecast.check_model(MODELS[name], reads_drivers=name not in NO_DRIVERS)


class Peeker(orecast.Ridge):
    def forecast(self, fitted, inputs, first):
        return np.roll(super().forecast(fitted, inputs, first), -1, axis=0)


class Unseeded(orecast.Ridge):
    def forecast(self, fitted, inputs, first):
        return super().forecast(fitted, inputs, first) + np.random.default_rng().normal()


@pytest.mark.parametrize(
    ("model", "fault"), [(Peeker(), "looks ahead"), (Unseeded(), "same seed"), (orecast.NoChange(), "not learned")]
)
def test_a_faulty_model_is_caught(model, fault):
    with pytest.raises(AssertionError, match=fault):
        orecast.check_model(model)
