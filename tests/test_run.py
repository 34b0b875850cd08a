"""The whole pipeline, through the Python API."""

import numpy as np
import pandas as pd
import pytest
from joblib import parallel_config
from markets import days, led_market, random_walks, study_of

import orecast
from orecast.backtest.distribution import CHANCES, QUANTILES
from orecast.forecasters.registry import MODELS
from orecast.forecasters.ridge import Ridge

MARKET = led_market()


def run(market, models="ridge", **keys):
    return orecast.run(study_of(market, **keys), data=market, models=models)


def ensemble(table):
    return table[table.model == "ensemble"]


def test_a_leading_driver_gives_skill_and_is_credited_with_it():
    result = run(MARKET)
    assert result.verdicts.verdict[0] == "skill"
    assert result.verdicts.skill[0] > 0.3
    assert result.drivers.set_index("driver").reason.to_dict() == {"leader": "kept", "noise": "no-evidence"}
    worth = result.worth.query("horizon == 1").set_index("driver").worth
    assert worth["leader"] > 0.3
    assert abs(worth.get("noise", 0)) < 0.02


def test_the_shares_add_up_to_the_forecast_move():
    market = MARKET.copy()
    market.iloc[-1, 1] = market.leader.iloc[-2] * 1.025
    result = run(market)
    latest = ensemble(result.forecast)
    shares = result.explanation.pivot(index="series", columns="horizon", values="share")
    np.testing.assert_allclose(shares.sum(), latest.forecast - latest["last"])
    assert shares.loc["leader", 1] == pytest.approx(0.8 * 0.025 * market.price.iloc[-1], rel=0.35)


def test_the_backtest_has_every_origin_with_its_outcome():
    start, end = MARKET.index[[400, 450]]
    rows = run(MARKET, backtest={"start": start.date(), "end": end.date()}).backtest
    assert set(rows.model) == {"ensemble", "no-change", "ridge"}
    for _, group in rows.groupby(["model", "horizon"]):
        assert list(group.origin) == list(MARKET.index[400:451])
    np.testing.assert_allclose(rows["last"], MARKET.price[rows.origin])
    np.testing.assert_allclose(rows.actual, MARKET.price[rows.date])
    assert (np.diff(rows[QUANTILES]) >= 0).all()


def test_nothing_is_scored_on_a_closed_day():
    dates = pd.bdate_range("2023-10-09", periods=305).difference(pd.date_range("2024-10-01", "2024-10-07"))
    rows = run(random_walks(300, ["price"]).set_axis(dates)).backtest
    assert rows.origin.isin(dates).all()
    assert rows.dropna().date.isin(dates).all()
    assert rows.query("origin == '2024-09-30' and horizon == 1").date.eq("2024-10-08").all()


DAMAGE = {
    "multiplied": lambda rows: rows * 100,
    "negative": lambda rows: -rows,
    "zero": lambda rows: rows * 0,
    "removed": lambda rows: rows.iloc[:0],
}


@pytest.mark.parametrize("damage", DAMAGE)
@pytest.mark.parametrize("models", ["ridge,trees,sticky", pytest.param(None, marks=pytest.mark.slow)])
def test_later_rows_change_no_earlier_output(damage, models):
    market = MARKET.round(-1)
    damaged = pd.concat([market.iloc[:400], DAMAGE[damage](market.iloc[400:500]), market.iloc[500:]])
    keys = {"backtest": {"start": market.index[300].date(), "refit_every": 33}}
    one, other = (run(rows, models, **keys).backtest.drop(columns=["date", "actual"]) for rows in (market, damaged))
    before = [table[table.origin <= market.index[399]].reset_index(drop=True) for table in (one, other)]
    pd.testing.assert_frame_equal(*before, rtol=1e-6)


def test_a_forecast_as_of_a_date_is_the_backtests_forecast_from_it():
    keys = study_of(MARKET, backtest={"start": MARKET.index[400].date()})
    whole = orecast.run(keys, data=MARKET, models="ridge").backtest
    then = orecast.run(keys, data=MARKET, models="ridge", as_of=str(MARKET.index[520].date())).forecast
    columns = ["last", "forecast", *QUANTILES]
    np.testing.assert_allclose(then[columns], whole[whole.origin == MARKET.index[520]][columns])


def test_the_order_of_models_and_the_count_of_workers_change_nothing():
    one = run(MARKET, "tcn,ridge")
    with parallel_config(backend="sequential"):
        other = run(MARKET, "ridge,tcn")
    pd.testing.assert_frame_equal(one.backtest, other.backtest, check_exact=True)


def test_models_are_refitted_without_a_driver_that_has_gone_stale():
    data = {"price": MARKET.price, "weekly": MARKET.price.resample("W-FRI").last().shift(-1).iloc[:-11]}
    keys = {"target": "price", "horizons": [1], "series": {"price": {}, "weekly": {"lag_days": 0}}}
    result = orecast.run(keys, data=data, models="ridge")
    folds = result.evaluation.folds["ridge"]
    assert folds[-1].split.usable == folds[-1].fitted.drivers == ()
    assert any(fold.split.usable == (1,) for fold in folds)
    assert result.drivers.reason.tolist() == ["stale"]
    assert "weekly" in result.quality.query("kind == 'stale'").series.tolist()


@pytest.mark.parametrize("model", ["ridge", "trees", "sticky"])
def test_a_driver_that_goes_stale_in_the_warm_up_costs_no_fit_and_is_gone_from_the_first_scored_origin(model):
    data = {"price": MARKET.price, "driver": MARKET.price.shift(-1).iloc[:520]}
    keys = {"target": "price", "horizons": [1], "series": {"price": {}, "driver": {"lag_days": 0}}}
    result = orecast.run(keys | {"backtest": {"start": MARKET.index[580].date()}}, data=data, models=model)
    assert np.isnan(result.timeline.panel.level[579, 1])
    splits = [fold.split for fold in result.evaluation.folds[model]]
    assert [(split.first, split.usable) for split in splits if split.refit == 500] == [(500, (1,)), (580, ())]
    assert not result.failures


@pytest.mark.parametrize(("every", "refits"), [(0, 1), (1, 11)])
def test_static_modelling_fits_once_and_dynamic_at_every_origin(every, refits):
    result = run(MARKET, backtest={"start": MARKET.index[-11].date(), "refit_every": every})
    assert len({fold.split.refit for fold in result.evaluation.folds["ridge"] if fold.split.stop > 589}) == refits


class Broken(Ridge):
    def fit(self, window, seed):
        raise FloatingPointError("overflow")


def test_a_model_that_fails_is_reported_and_left_out(monkeypatch):
    monkeypatch.setitem(MODELS, "broken", Broken())
    result = run(MARKET, "ridge,broken")
    assert "broken" in str(result.failures[0])
    assert "broken" not in set(result.backtest.model)
    assert result.verdicts.verdict[0] == "skill"


def test_a_series_alone_is_a_study():
    result = orecast.run(MARKET.price, models="ridge")
    rows = ensemble(result.forecast)
    assert (rows.date > MARKET.index[-1]).all()
    assert ((rows.q10 < rows.forecast) & (rows.forecast < rows.q90)).all()
    np.testing.assert_allclose(rows[CHANCES].sum(axis=1), 1)


def test_a_target_that_crosses_zero_has_negative_bounds_and_no_percentage_errors():
    spread = pd.DataFrame({"basis": 20 * np.sin(np.arange(500) / 30)}, days(500))
    result = run(spread + np.random.default_rng(0).normal(0, 2, (500, 1)))
    assert result.backtest.q05.min() < 0
    assert result.scores.mape.isna().all()
    assert result.scores.rmse.notna().all()


def test_mid_week_the_week_under_way_is_horizon_zero():
    market = random_walks(702, ["price"])
    assert market.index[-1].day_name() == "Wednesday"
    rows = ensemble(run(market, average="week", horizons=[1], calendar="weekdays").forecast).set_index("horizon")
    assert list(rows.date - market.index[-1]) == [pd.Timedelta(days=2), pd.Timedelta(days=9)]
    known = market.price.iloc[-3:]
    assert rows.forecast[0] == pytest.approx((known.sum() + 2 * known.iloc[-1]) / 5, rel=1e-3)
    width = rows.q90 - rows.q10
    assert 0 < width[0] < width[1] / 3
