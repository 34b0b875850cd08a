"""What every model must do."""

from functools import cache
from importlib.util import find_spec

import numpy as np
import pytest
from markets import history_of, led_market
from safetensors.numpy import load, save

from orecast.evaluation.walk import pack, unpack
from orecast.models.registry import MODELS

REFIT, CUT = 599, 650
MARKET = led_market(750)
# These read no driver, or are pretrained elsewhere.
NO_DRIVERS = {"no-change", "arima", "arima-published", "chronos"}

# A preset on levels shares its code with the default form, and costs another compilation.
pytestmark = pytest.mark.parametrize(
    "name",
    [
        pytest.param(name, marks=[pytest.mark.slow] * (name.endswith("-published") or name == "chronos"))
        for name, model in MODELS.items()
        if not model.pretrained or find_spec(name)
    ],
)


@cache
def history():
    return history_of(MARKET)


@cache
def fitted(name):
    return MODELS[name].fit(history().window(REFIT, (1, 2)), 0)


def forecasts(fit, inputs=None):
    return np.asarray(fit.predict(inputs or history().inputs, REFIT))


def test_the_same_seed_gives_the_same_forecast(name):
    again = MODELS[name].fit(history().window(REFIT, (1, 2)), 0)
    assert forecasts(again).shape == (len(MARKET) - REFIT, 3)
    np.testing.assert_array_equal(forecasts(again), forecasts(fitted(name)))


def test_saving_and_loading_changes_nothing(name):
    arrays, notes = pack(fitted(name))
    loaded = unpack(MODELS[name], (load(save(arrays)), notes))
    np.testing.assert_array_equal(forecasts(loaded), forecasts(fitted(name)))


def test_data_after_the_origin_changes_nothing(name):
    market = MARKET.copy()
    market.iloc[CUT + 1 :] = market.iloc[:CUT:-1].to_numpy() * 1.5
    changed = history_of(market)
    refitted = MODELS[name].fit(changed.window(REFIT, (1, 2)), 0)
    known = slice(CUT + 1 - REFIT)
    np.testing.assert_allclose(forecasts(refitted, changed.inputs)[known], forecasts(fitted(name))[known], atol=1e-5)


def test_a_driver_that_falls_silent_leaves_forecasts_finite(name):
    assert np.isfinite(forecasts(fitted(name), history().inputs.without([1]))).all()


def test_a_planted_signal_is_learned(name):
    if name in NO_DRIVERS:
        pytest.skip("it learns from no driver")
    forecast, actual = forecasts(fitted(name))[:-1, 0], history().moves[REFIT:-1, 0]
    if name.endswith("-published"):
        # Forecasts of levels carry an offset that can outweigh the signal, so ask only that they lean the right way.
        assert np.corrcoef(forecast, actual)[0, 1] > 0.2
    else:
        assert np.mean((forecast - actual) ** 2) < 0.8**2 * np.mean(actual**2)
