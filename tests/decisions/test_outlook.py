import numpy as np
import pandas as pd
import pytest
from markets import led_market, random_walks, study_of

import orecast
from orecast.backtest.averages import Averages, averaged, ensemble_moves
from orecast.messages import InputError, use_language
from orecast.report.files import run_files
from orecast.report.outlook import advice, tables


def simple_run(prices, models="no-change", as_of=None, **keys):
    keys = {"calendar": "weekdays"} | keys
    return orecast.run(study_of(prices, **keys), data=prices, models=models, as_of=as_of)


def rows_of(outlook, kind):
    return outlook.periods[outlook.periods.kind == kind].set_index("start")


@pytest.mark.parametrize("seed", range(6))
def test_a_quarter_or_a_year_is_the_mean_of_its_months_past_and_coming(seed):
    rng = np.random.default_rng(seed)
    prices = led_market(540, seed)
    step = ["B", "W-FRI", "ME"][seed % 3]
    prices.index = pd.date_range(
        end=pd.Timestamp("2023-01-01") + pd.Timedelta(days=rng.integers(365)), periods=540, freq=step
    )
    outlook = orecast.outlook(simple_run(prices, "ridge"), months=24)
    coming = rows_of(outlook, "month").forecast
    months = coming.combine_first(prices.price.resample("MS").mean())
    for kind, rule in {"quarter": "QS", "year": "YS"}.items():
        rows = rows_of(outlook, kind)
        means = months.resample(rule).mean()
        np.testing.assert_allclose(rows.forecast, means[rows.index])
        np.testing.assert_allclose(rows.change_share, means.pct_change()[rows.index], atol=1e-12)
    assert (np.diff(outlook.periods.filter(regex=r"^q\d\d"), axis=1) > 0).all()


def test_the_month_under_way_is_its_known_days_and_the_daily_forecast():
    prices = led_market(400)[:"2020-06-25"]
    result = simple_run(prices, "ridge", horizons=[1, 2, 3])
    left = result.forecast.query("model == 'ensemble'").forecast
    june = rows_of(orecast.outlook(result), "month").iloc[0]
    assert june.forecast == pytest.approx(np.mean([*prices.price["2020-06"], *left]))
    assert june.known == pytest.approx(19 / 22)


def test_a_monthly_price_has_the_same_range_in_the_outlook_as_in_its_forecast():
    prices = random_walks(150, ["price"]).set_axis(pd.date_range("2010-01-31", periods=150, freq="ME"))
    result = simple_run(prices)
    months = rows_of(orecast.outlook(result), "month").iloc[[0, 2]]
    np.testing.assert_allclose(months.q90, result.forecast.query("model == 'ensemble'").q90, atol=result.tick)


@pytest.fixture(scope="module")
def walk():
    return simple_run(random_walks(6000, ["price"], 1), horizons=[1], backtest={"start": "2021-01-01"})


def test_a_random_walk_has_no_skill_and_ranges_that_cover_at_each_lead(walk):
    months = rows_of(orecast.outlook(walk), "month")
    assert "skill" not in set(months.verdict)
    assert months.coverage.between(0.7, 0.9).all()


def test_the_spend_follows_the_budget_and_a_shifted_forecast(walk):
    last = walk.evaluation.ensemble.last[-1]
    outlook = orecast.outlook(walk, budget=last, quantity=10)
    spend = outlook.spend
    assert (spend.expected, spend.budgeted) == pytest.approx((120 * last, 120 * last))
    assert spend.p_over_budget == pytest.approx(0.5)
    totals = 10 * outlook.paths[:, -12:].sum(axis=1)
    assert spend.at_risk == pytest.approx(np.quantile(totals, 0.95) - spend.expected, rel=0.15)
    dearer = outlook.spend_if(np.array([50.0]))
    assert dearer.expected == pytest.approx(120 * (last + 50))
    assert dearer.p_over_budget > 0.5


def test_the_next_month_is_wider_from_the_start_of_this_one_than_from_its_eve():
    prices = random_walks(800, ["price"])

    def width(as_of):
        july = rows_of(orecast.outlook(simple_run(prices, as_of=as_of)), "month").loc["2021-07-01"]
        return july.q90 - july.q10

    assert width("2021-06-02") > 1.5 * width("2021-06-30")


def test_past_forecasts_and_ranges_do_not_depend_on_later_prices():
    prices = led_market(500)
    weights = np.r_[np.zeros(15), np.full(20, 0.05)][None]
    found = []
    for known in (prices, prices[:433]):
        evaluation = simple_run(known, "ridge", backtest={"start": "2020-03-02"}).evaluation
        averages = Averages(evaluation, weights, averaged(ensemble_moves(evaluation), weights), margin=False)
        found.append(averages.quantiles(rows=slice(350, 433)))
    np.testing.assert_allclose(*found, rtol=1e-5)


def test_a_margin_has_a_chance_of_a_loss_in_each_month_and_in_any():
    prices = random_walks(600, ["steel", "scrap"])
    prices["steel"] += prices.scrap.iloc[-1] - prices.steel.iloc[-1] + 60
    series = {"margin": {"sum": {"steel": 1, "scrap": -1}}, "steel": {"lag_days": 0}, "scrap": {"lag_days": 0}}
    result = simple_run(prices, target="margin", series=series)
    outlook = orecast.outlook(result, quantity=10)
    assert "averages a loss" in advice(result, outlook)[-1]
    assert "Chance of a loss" in tables(result, outlook)["Average prices"][0]
    chances = rows_of(outlook, "month").p_loss
    np.testing.assert_allclose(chances, (outlook.paths < 0).mean(axis=0), atol=0.01)
    assert chances.iloc[0] < chances.iloc[-1] < 0.5
    assert chances.max() + 0.05 < outlook.p_any_loss < chances.sum()


def with_curve(folder, foresight):
    """Each contract knows so much of the move up to its delivery month, and is otherwise noise."""
    rng = np.random.default_rng(0)
    spot = pd.Series(
        1000 * np.exp(rng.normal(0, 0.02, 900).cumsum()), pd.date_range("2005-01-07", periods=900, freq="W-FRI")
    )
    means = spot.groupby(spot.index.to_period("M")).mean()
    noise = pd.Series(rng.normal(0, 60, len(means)), means.index)
    rows = [
        (day, str(month), price + foresight * (means[month] - price) + (1 - foresight) * noise[month] * ahead / 6)
        for day, price in spot[:850].items()
        for ahead in (0, 2, 4, 6)
        for month in [day.to_period("M") + ahead + day.month % 2]
    ]
    pd.DataFrame(rows, columns=["date", "code", "close"]).to_csv(folder / "futures.csv", index=False)
    spot[:850].rename_axis("date").to_csv(folder / "spot.csv", header=["spot"])
    series = {
        "spot": {"file": str(folder / "spot.csv"), "column": "spot", "lag_days": 0},
        "futures": {"file": str(folder / "futures.csv"), "column": "close", "contract": "code", "lag_days": 0},
    }
    outlook = orecast.outlook(orecast.run({"target": "spot", "series": series}, models="no-change"))
    return rows_of(outlook, "month").iloc[4]


@pytest.mark.slow
def test_a_curve_gets_the_weight_that_it_earns(tmp_path):
    telling = with_curve(tmp_path, 1.0)
    assert telling.curve_weight > 0.5
    assert telling.verdict == "skill"
    assert with_curve(tmp_path, 0.0).curve_weight < 0.3


@pytest.mark.slow
def test_a_run_writes_the_outlook_in_both_languages_and_doubts_a_budget_that_is_a_sum():
    result = simple_run(random_walks(300, ["price"]), outlook={"budget": 5e6, "quantity": 100})
    files = run_files(result)
    assert (
        files["outlook.csv"]
        .decode("utf-8-sig")
        .startswith("kind,start,end,forecast,q05,q10,q25,q50,q75,q90,q95,verdict")
    )
    assert "Check outlook.budget" in files["report.html"].decode()
    assert "eight times as long as that lead" in files["report.html"].decode()
    with use_language("zh"):
        assert "环比" in run_files(result)["report.html"].decode()


def test_a_quarterly_price_and_a_curve_that_is_none_are_refused(walk):
    prices = random_walks(80, ["price"]).set_axis(pd.date_range("2000-03-31", periods=80, freq="QE"))
    with pytest.raises(InputError, match="at least one value"):
        simple_run(prices, outlook={})
    with pytest.raises(InputError, match="several contracts"):
        orecast.outlook(walk, curve="price")
