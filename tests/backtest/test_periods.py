import numpy as np
import pandas as pd
import pytest
from markets import led_market, study_of

import orecast
from orecast.messages import InputError

PRICES = led_market(900)[:"2022-06-02"]
RULES = {"month": "MS", "quarter": "QS", "year": "YS"}


def run(as_of=None, **keys):
    keys = {"calendar": "weekdays", "horizons": None, "backtest": {"start": "2020-01-01"}} | keys
    return orecast.run(study_of(PRICES, **keys), data=PRICES, models="ridge", as_of=as_of)


def ensemble(table):
    return table[table.model == "ensemble"]


@pytest.fixture(scope="module")
def outlook():
    return orecast.outlook(run()).periods


@pytest.fixture(scope="module")
def monthly():
    return run(average="month")


@pytest.mark.parametrize("kind", RULES)
def test_a_study_of_averages_gives_the_outlooks_figures_ranges_and_verdicts(outlook, kind):
    result = run(average=kind)
    ours = ensemble(result.forecast)
    theirs = outlook[outlook.kind == kind].head(len(ours))
    np.testing.assert_allclose(ours.forecast, theirs.forecast)
    np.testing.assert_allclose(ours[["q10", "q90"]], theirs[["q10", "q90"]], atol=result.tick)
    assert result.verdicts.verdict.tolist() == theirs.verdict.tolist()[1:]
    np.testing.assert_allclose(result.verdicts.skill, theirs.skill[1:])
    np.testing.assert_allclose(orecast.outlook(result).periods.forecast, outlook.forecast)

    known = ensemble(result.backtest).dropna(subset="actual")
    means = PRICES.price.resample("MS").mean().resample(RULES[kind]).mean()
    np.testing.assert_allclose(known.actual, means.asof(pd.DatetimeIndex(known.date)))


def test_a_study_of_weekly_averages_has_the_same_outlook(outlook):
    weekly = run(average="week", outlook={}).decisions.outlook
    np.testing.assert_allclose(weekly.periods.forecast, outlook.forecast)


def test_a_backtests_row_is_what_was_forecast_then(monthly):
    then = ensemble(run("2021-08-31", average="month").forecast)
    row = ensemble(monthly.backtest).set_index("origin").loc["2021-08-31"]
    np.testing.assert_allclose(row.forecast, then.forecast, rtol=1e-7)
    np.testing.assert_allclose(row.q90 - row.q10, then.q90 - then.q10, rtol=0.1)


def test_the_drivers_of_an_average_are_those_of_the_days_in_it(monthly):
    shares = monthly.explanation.query("horizon == 1").set_index("series").share
    assert shares.abs().idxmax() == "leader"
    assert monthly.worth.query("horizon == 1").set_index("driver").worth.idxmax() == "leader"
    assert orecast.what_if(monthly, {"leader": "+2%"}).forecast.change.iloc[0] > 0


def test_a_spend_is_shifted_by_the_studys_own_steps(monthly):
    outlook = orecast.outlook(monthly, quantity=1)
    assert outlook.spend_if(np.array([10.0, 0.0])).expected - outlook.spend.expected == pytest.approx(10)


def test_daily_horizons_are_refused_as_years():
    with pytest.raises(InputError, match="at most 10"):
        run(average="year", horizons=[1, 5, 20])
