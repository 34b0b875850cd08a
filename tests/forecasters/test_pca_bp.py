import numpy as np
import pandas as pd
import pytest
from markets import dataset_of, days, led_market, random_walks

from orecast.config.study import Study
from orecast.forecasters.pca_bp import PcaBp
from orecast.forecasters.registry import MODELS, configured
from orecast.messages import InputError


def ratios(model, history, refit):
    """RMSE over no-change's at each step, after `refit`."""
    usable = tuple(range(1, len(history.features.columns)))
    forecast, actual = (
        model.fit(history.window(refit, usable), 0).predict(history.features, refit),
        history.moves[refit:],
    )
    return np.sqrt(np.nanmean((forecast - actual) ** 2, axis=0) / np.nanmean(actual**2, axis=0))


@pytest.mark.parametrize(("rows", "drivers", "steps"), [(45, 0, 3), (100, 30, 60), (400, 5, 20)])
def test_the_default_form_loses_next_to_nothing_on_random_walks(rows, drivers, steps):
    market = random_walks(rows + 400, [f"walk{number}" for number in range(drivers + 1)])
    found = ratios(MODELS["pca-bp"], dataset_of(market, horizons=[1, steps]), rows)
    assert found.shape == (steps,)
    assert found.max() < 1.05


def test_the_published_form_learns_a_curved_map_from_a_factor_to_the_next_price():
    factor = np.random.default_rng(0).uniform(-1, 1, 300)
    market = pd.DataFrame({"price": 500 + 100 * np.roll(factor, 1) ** 2, "factor": 10 + factor}, days(300))
    history = dataset_of(market, horizons=[1])
    assert ratios(MODELS["pca-bp-published"], history, 250)[0] < 0.1
    fitted = MODELS["pca-bp-published"].fit(history.window(250, (1,)), 0)
    assert fitted.notes["stop"] == "goal"
    assert fitted.arrays["loss"][-1] < 1e-3 <= fitted.arrays["loss"][-2]


def test_it_reads_every_driver_unless_told_to_screen():
    window = dataset_of(led_market()).window(500, (1, 2))
    assert PcaBp().fit(window, 0).drivers == (1, 2)
    assert PcaBp(screen=True).fit(window, 0).drivers == (1,)


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("name", ["pca-bp", "pca-bp-published"])
def test_a_price_that_has_not_yet_moved_is_forecast_to_stay(name):
    history = dataset_of(pd.DataFrame({"price": 500.0 + (np.arange(60) > 55)}, days(60)))
    moves = MODELS[name].fit(history.window(50, ()), 0).predict(history.features, 50) * history.features.sigma(3)[50:]
    assert np.abs(moves[0]).max() < 0.05


@pytest.mark.parametrize("settings", [{"hidden": []}, {"hidden": [0]}, {"variance": 90}, {"mu_increase": 1}])
def test_a_setting_out_of_range_is_named(settings):
    study = Study.model_construct(models={"pca-bp": settings})
    with pytest.raises(InputError, match=next(iter(settings))):
        configured("pca-bp", study)
