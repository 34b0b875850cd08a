import numpy as np
import pandas as pd
import pytest
from markets import dataset_of, days, random_walks
from scipy.signal import lfilter
from statsmodels.tsa.arima.model import ARIMA

from orecast.forecasters.registry import MODELS

CHANGES = lfilter([1, 0.4], [1, -0.5], np.random.default_rng(0).normal(size=700))
MARKET = pd.DataFrame({"price": 1000 + CHANGES.cumsum()}, days(700))


def test_the_published_form_forecasts_as_statsmodels_does_from_each_origin():
    history = dataset_of(MARKET)
    fitted = MODELS["arima-published"].fit(history.window(499, ()), 0)
    moves = fitted.predict(history.features, 499) * history.features.sigma(3)[499:]
    prices = MARKET.price.to_numpy()
    theirs = ARIMA(prices[:500], order=(3, 1, 1)).fit()
    for origin in (499, 600, 699):
        expected = theirs.apply(prices[: origin + 1]).forecast(3) - prices[origin]
        np.testing.assert_allclose(moves[origin - 499], expected, atol=0.01)


def test_the_default_form_learns_planted_momentum():
    history = dataset_of(MARKET)
    forecast = MODELS["arima"].fit(history.window(499, ()), 0).predict(history.features, 499)[:-1, 0]
    actual = history.moves[499:-1, 0]
    assert np.mean((forecast - actual) ** 2) < 0.65 * np.mean(actual**2)


def test_the_default_form_calls_no_change_on_a_random_walk():
    history = dataset_of(random_walks(300, ["price"]))
    assert not MODELS["arima"].fit(history.window(250, ()), 0).predict(history.features, 250).any()


@pytest.mark.filterwarnings("error::UserWarning", "error::RuntimeWarning")
@pytest.mark.parametrize("name", ["arima", "arima-published"])
def test_a_price_that_has_not_yet_moved_is_forecast_to_stay(name):
    history = dataset_of(pd.DataFrame({"price": 5.0 + (np.arange(60) > 55)}, days(60)))
    assert not MODELS[name].fit(history.window(50, ()), 0).predict(history.features, 50).any()
