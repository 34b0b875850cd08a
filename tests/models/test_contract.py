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
    known, fit, bar = history(), fitted(name), 0.8
    if name.endswith("-published"):
        # These read levels, so the signal is planted there. Without the leader the best is 0.71 of no-change's error.
        noise = np.random.default_rng(0).normal(0, 10, (2, len(MARKET)))
        known = history_of(
            MARKET.assign(price=1000 + 0.95 * np.roll(noise[1], 1) + 0.3 * noise[0], leader=1000 + noise[1])
        )
        fit, bar = MODELS[name].fit(known.window(REFIT, (1, 2)), 0), 0.6
    forecast, actual = forecasts(fit, known.inputs)[:-1, 0], known.moves[REFIT:-1, 0]
    assert np.mean((forecast - actual) ** 2) < bar**2 * np.mean(actual**2)
