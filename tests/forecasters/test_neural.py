"""What the networks share, seen through the TCN."""

import subprocess
import sys
from functools import cache

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from markets import dataset_of, days, led_market, random_walks

from orecast.features.encoding import MinMax, every_step, spaced_steps
from orecast.forecasters.neural import Neural
from orecast.forecasters.nn.compiler import compiled
from orecast.forecasters.nn.training import Trained
from orecast.forecasters.registry import MODELS
from orecast.forecasters.tcn import Tcn
from orecast.messages import InputError


@cache
def history():
    return dataset_of(led_market(750))


def ratio_to_no_change(model, history, refit, seed=0):
    fitted = model.fit(history.window(refit, tuple(range(1, len(history.features.columns)))), seed)
    moves = history.moves[refit:]
    return np.sqrt(np.nanmean((fitted.predict(history.features, refit) - moves) ** 2, 0) / np.nanmean(moves**2, 0))


def test_refits_on_more_rows_and_other_drivers_compile_nothing_new():
    Tcn().fit(history().window(300, (1, 2)), 0)
    before = compiled.cache_info().misses
    for refit, usable in ((45, (1, 2)), (500, (2,)), (749, ())):
        fitted = Tcn(learning_rate=0.01, dropout=0.1).fit(history().window(refit, usable), refit)
        assert set(fitted.drivers) <= set(usable)
        assert np.isfinite(fitted.predict(history().features, refit)).all()
    assert compiled.cache_info().misses == before


def test_a_forecast_is_the_same_from_any_first_row_and_from_the_latest_rows_alone():
    inputs, fitted = history().features, Tcn().fit(history().window(500, (1, 2)), 0)
    everything = fitted.predict(inputs, 0)
    assert everything[:, 0].std() > 0.3
    np.testing.assert_allclose(fitted.predict(inputs, 613), everything[613:], atol=1e-5)
    np.testing.assert_allclose(fitted.predict(inputs[-31:], 30), everything[-1:], atol=1e-5)


def test_the_loss_is_given_for_each_epoch_and_falls():
    loss = Tcn().fit(history().window(500, (1, 2)), 0).arrays["loss"]
    assert len(loss) == Tcn().epochs
    assert loss[-1] < 0.8 * loss[0]


def test_little_is_lost_on_random_walks():
    walks = [dataset_of(random_walks(700, "abc", seed)) for seed in range(4)]
    assert max(ratio_to_no_change(Tcn(), walk, refit).max() for walk in walks for refit in (60, 400)) < 1.03


def test_the_leader_is_found_among_150_drivers():
    market = led_market(500).join(random_walks(500, [f"x{i}" for i in range(148)], seed=9))
    assert ratio_to_no_change(Tcn(), dataset_of(market), 380)[0] < 0.7


@pytest.mark.parametrize(("combine", "kept"), [("mean", [0, 2, 3]), ("best", [2])])
def test_a_dead_start_is_never_kept(combine, kept, monkeypatch):
    alive, errors = np.array([True, False, True, True]), np.array([0.9, 0.1, 0.5, 0.7])
    trained = Trained(np.zeros((4, 1)), alive, errors, np.ones(3), np.ones((2, 4)), 2)
    monkeypatch.setattr("orecast.forecasters.nn.training.train_starts", lambda *arguments: trained)
    fitted = Tcn(starts=4, combine=combine).fit(history().window(300, (1, 2)), 0)
    assert (fitted.arrays["kept"].tolist(), fitted.notes["dead_starts"]) == (kept, "1")


def test_scaled_levels_span_the_window_and_lead_back_to_the_moves():
    inputs, moves = history().features[50:700], history().moves[50:700]
    scaler = MinMax.of(inputs.level)
    scaled, after = scaler.scaled(inputs.level), scaler.levels_after(moves, inputs)
    np.testing.assert_allclose([scaled.min(axis=0), scaled.max(axis=0)], [[0] * 3, [1] * 3])
    np.testing.assert_allclose(after[:-2, 1], scaled[2:, 0], atol=1e-9)
    np.testing.assert_allclose(scaler.moves_to(after, inputs), moves, atol=1e-9)


@pytest.mark.parametrize(
    "name",
    [
        pytest.param(name, marks=[pytest.mark.slow] * (name != "tcn-published"))
        for name, model in MODELS.items()
        if isinstance(model, Neural) and model.form == "levels"
    ],
)
def test_a_published_form_learns_a_signal_planted_in_the_levels(name):
    # Both series are white noise about a level, so without the leader the best is 0.71 of no-change's error.
    noise = np.random.default_rng(0).normal(0, 10, (2, 900))
    prices = {"price": 1000 + 0.95 * np.roll(noise[1], 1) + 0.3 * noise[0], "leader": 1000 + noise[1]}
    assert ratio_to_no_change(MODELS[name], dataset_of(pd.DataFrame(prices, days(900)), horizons=[1]), 750)[0] < 0.55


@given(st.integers(1, 400), st.integers(2, 70))
def test_the_steps_with_outputs_rise_from_the_first_to_the_last(steps, most):
    ahead = spaced_steps(steps, most)
    assert (ahead[0], ahead[-1], len(set(ahead))) == (1, steps, min(steps, most))
    np.testing.assert_allclose(every_step(2.0 * ahead[:, None], ahead)[0], 2 * np.arange(1, steps + 1))


def test_too_long_a_receptive_field_is_refused():
    with pytest.raises(InputError, match="449 rows"):
        Tcn(kernel=8, dilations=(64,))


def test_listing_the_models_does_not_import_jax():
    code = "import sys, orecast.forecasters.registry; sys.exit('jax' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


@pytest.mark.slow
@pytest.mark.parametrize("name", ["tcn-published", "tcn-attention", "gru", "mla"])
@pytest.mark.parametrize(("rows", "drivers", "steps"), [(42, 0, 1), (101, 150, 60), (30_000, 2, 3)])
def test_networks_give_finite_forecasts_at_the_limits(name, rows, drivers, steps):
    edge = edge_history(rows, drivers, steps)
    fitted = MODELS[name].fit(edge.window(rows - 2, tuple(range(1, drivers + 1))), 0)
    forecast = fitted.predict(edge.features, rows - 2)
    assert forecast.shape == (2, steps)
    assert np.isfinite(forecast).all()


@cache
def edge_history(rows, drivers, steps):
    return dataset_of(random_walks(rows, [f"x{i}" for i in range(drivers + 1)]), horizons=[steps])
