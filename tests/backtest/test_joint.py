"""A pool's targets taken together, on simulated markets."""

import numpy as np
import pandas as pd
import pytest
from markets import days, led_market, random_walks

import orecast
from orecast.backtest.distribution import QUANTILES
from orecast.config.study import for_target
from orecast.forecasters.neural import interleaved
from orecast.pipeline import forecast_targets, read_series
from orecast.runner.studies import open_study

ROWS = 400


def run(prices, **keys):
    series = {name: {"lag_days": 0} for name in prices}
    keys = {"targets": list(prices), "horizons": [1, 5], "members": ["pooled"], "series": series, **keys}
    study, sources = open_study(keys, prices, prices.columns[0])
    return forecast_targets([for_target(study, name) for name in prices], read_series(study, sources))


def ensemble(result):
    return result.backtest.query("model == 'ensemble'").reset_index(drop=True)


def quoted_range(seed=0):
    """A low and a high that wander apart, and a composite that keeps close to the low."""
    random = np.random.default_rng(seed)
    low = random_walks(ROWS, ["low"], seed).low
    high = low + random.uniform(2, 6, ROWS)
    return pd.DataFrame({"low": low, "composite": low + random.uniform(0, 1, ROWS), "high": high})


@pytest.fixture(scope="module")
def ranged():
    return run(quoted_range())


def test_a_composite_is_forecast_between_its_low_and_its_high(ranged):
    for figures in ("forecast", "quantiles"):
        low, middle, high = (getattr(result.evaluation.ensemble, figures) for result in ranged.values())
        assert ((np.minimum(low, high) <= middle) & (middle <= np.maximum(low, high))).all()
        assert (middle == low).any()
    distribution = ranged["composite"].evaluation.ensemble
    assert (np.diff(distribution.quantiles) >= 0).all()
    np.testing.assert_allclose(distribution.chances.sum(axis=2), 1)


def test_a_composite_s_paths_lie_between_those_of_its_low_and_its_high(ranged):
    paths = orecast.joint_paths(ranged["low"], 200)
    low, middle, high = (paths.loc[name].to_numpy() for name in ranged)
    assert ((np.minimum(low, high) <= middle) & (middle <= np.maximum(low, high))).all()


def test_an_order_that_breaks_later_changes_no_earlier_forecast(ranged):
    prices = quoted_range()
    prices.loc[prices.index[300] :, "composite"] += 8
    broken = run(prices)["composite"]
    before, after = (
        ensemble(each)[lambda rows: rows.origin < prices.index[300]] for each in (ranged["composite"], broken)
    )
    np.testing.assert_allclose(before[["forecast", *QUANTILES]], after[["forecast", *QUANTILES]], rtol=1e-9)
    assert not broken.evaluation.joint.bounds


def test_joint_paths_move_together_as_the_prices_do():
    walks = np.log(random_walks(900, "abc"))
    prices = np.exp(walks.assign(b=0.8 * walks.a + 0.6 * walks.b)) * [1, 1, 100]
    results = run(prices)
    paths = orecast.joint_paths(results["a"], 4000)
    last = paths.groupby("target").last()
    np.testing.assert_allclose(last.T.corr().loc["a"], [1, 0.8, 0], atol=0.13)
    for name, result in results.items():
        np.testing.assert_allclose(np.sort(paths.loc[name]), np.sort(orecast.price_paths(result, 4000)))
    assert not results["a"].evaluation.joint.bounds


def test_one_target_s_joint_paths_are_its_price_paths():
    result = run(random_walks(100, "a"))["a"]
    pd.testing.assert_frame_equal(orecast.joint_paths(result, 50).loc["a"], orecast.price_paths(result, 50))


def test_a_short_history_borrows_how_far_such_prices_run():
    """Each price trends, so its moves over twenty steps are far larger than its daily ones suggest."""
    drift = pd.DataFrame(np.random.default_rng(0).normal(0, 0.01, (ROWS, 3)), days(ROWS), list("abc"))
    prices = 1000 * np.exp(drift.ewm(halflife=3).mean().cumsum())
    prices.iloc[:-22, 2:] = np.nan

    def width(table):
        latest = run(table, horizons=[20], members=["no-change"])["c"].forecast.iloc[0]
        return latest.q90 - latest.q10

    assert width(prices) > 1.3 * width(prices[["c"]].dropna())


def test_joined_examples_keep_each_origin_s_own_inputs_in_order_of_time():
    lead_in = 2
    rows = [np.arange(-lead_in, 10.0)[None], 100 + np.arange(4 - lead_in, 10.0)[None]]
    x, y = interleaved([(own, own[:, lead_in:]) for own in rows], 2)
    known = np.flatnonzero(np.isfinite(y[0]))
    assert y[0, known].tolist() == [0, 1, 2, 3, 4, 104, 5, 6, 7, 8, 9, 105, 106, 107, 108, 109]
    for back in range(lead_in + 1):
        np.testing.assert_array_equal(x[0, known + lead_in - back], y[0, known] - back)


@pytest.mark.slow
def test_one_network_is_trained_for_all_targets_and_sees_no_later_row():
    market = led_market(ROWS)
    prices = market.assign(noise=market.price * (market.noise / 1000) ** 0.2, young=market.price[-30:] + 9)
    keys = {"members": ["tcn"], "models": {"tcn": {"starts": 2, "epochs": 8}}, "backtest": {"refit_every": 100}}
    results = run(prices, **keys)
    fits = [results[name].evaluation.fits["tcn"].arrays for name in ("price", "noise")]
    np.testing.assert_array_equal(fits[0]["weights"], fits[1]["weights"])
    assert not results["young"].evaluation.fits
    assert not any(result.failures for result in results.values())

    cut = prices.index[330]
    other = run(prices.assign(noise=prices.noise.where(prices.index <= cut, prices.leader)), **keys)
    before, after = (each["price"].backtest[lambda rows: rows.origin <= cut] for each in (results, other))
    assert before.query("model == 'tcn' and forecast != last").size
    np.testing.assert_allclose(before[["forecast", *QUANTILES]], after[["forecast", *QUANTILES]], rtol=1e-6)
