"""The leak audit, on simulated markets."""

from functools import partial

import numpy as np
import pandas as pd
import pytest
from timelines import series, timeline

import orecast
from orecast.backtest.splits import FEWEST_TRAINING_ROWS
from orecast.io.frequencies import frequency_of
from orecast.messages import InputError, use_language
from orecast.panel.audit import FIRST_CHECK
from orecast.report.words import headline

DAYS = pd.bdate_range("2016-01-04", "2024-06-28")
WEEKS, MONTHS = DAYS.to_period("W"), DAYS.to_period("M")
FRIDAYS = DAYS.day_of_week == 4


def market(seed=0):
    """A random walk, and the same price quoted elsewhere."""
    rng = np.random.default_rng(seed)
    price = pd.Series(3000 * np.exp(rng.normal(0, 0.01, len(DAYS)).cumsum()), DAYS)
    return price.round(1), (price * np.exp(rng.normal(0, 0.002, len(DAYS)))).round(1)


def made(target, driver, keys=None, **top):
    known = {"price": target.dropna(), "driver": driver.dropna()}
    data = {name: series(one.index, one, frequency_of(one.index.to_numpy("M8[D]"))) for name, one in known.items()}
    return timeline(data, keys, **top)


def reasons(built):
    return [finding.message.key.removeprefix("timeline.leak_") for finding in built.findings if finding.kind == "leak"]


def by_first_of_month(values):
    return values.set_axis(values.index.to_period("M").to_timestamp())


LEAKS = {
    "a day early": (lambda price, twin: (price, twin.shift(-1)), "ahead"),
    "a week early": (lambda price, twin: (price, twin.shift(-5)), "ahead"),
    "tomorrow's move": (lambda price, _: (price, price.diff().shift(-1)), "ahead"),
    "a day early of late": (lambda price, twin: (price, twin.where(DAYS.year < 2023, twin.shift(-1))), "ahead"),
    "the week's mean": (lambda price, twin: (price, twin.groupby(WEEKS).transform("mean")), "repeated"),
    "the month's mean": (lambda price, twin: (price, twin.groupby(MONTHS).transform("mean")), "repeated"),
    "interpolated": (lambda price, twin: (price, twin.where(FRIDAYS).interpolate().round(2)), "interpolated"),
    "in time": (lambda price, twin: (price, twin.where(FRIDAYS).interpolate("time").round(2)), "interpolated"),
    "midweek": (lambda price, twin: (price, twin.groupby(DAYS.to_period("W-TUE")).transform("mean")), "repeated"),
    "half a month": (lambda price, twin: (price, twin.groupby([MONTHS, DAYS.day > 15]).transform("mean")), "repeated"),
    "a spline": (lambda price, twin: (price, twin.where(FRIDAYS).interpolate("cubic").round(2)), "interpolated"),
    "filled backwards": (lambda price, twin: (price, twin.where(DAYS.day_of_week == 2).bfill()), "repeated"),
    "centred": (lambda price, twin: (price, twin.rolling(5, center=True).mean()), "unbounded"),
    "fixed on the 1st": (lambda price, twin: (by_first_of_month(price.groupby(MONTHS).nth(0)), twin), "fixing"),
    "fixed mid-month": (lambda price, twin: (by_first_of_month(price.groupby(MONTHS).nth(10)), twin), "fixing"),
    "fixed, by weeks": (lambda price, twin: (by_first_of_month(price.groupby(MONTHS).nth(0)), twin[FRIDAYS]), "fixing"),
    "fixed mid-week": (lambda price, twin: (price[DAYS.day_of_week == 2].shift(4, "D"), twin), "fixing"),
}
HONEST = {
    "a twin": lambda price, twin: (price, twin),
    "a slow follower": lambda price, twin: (price.ewm(alpha=0.3).mean(), twin),
    "a follower a day behind": lambda price, twin: (price.ewm(alpha=0.3).mean().shift(1), twin),
    "a quote set weekly": lambda price, twin: (price.shift(1).where(DAYS.day_of_week == 1).ffill(), twin),
    "a month's mean": lambda price, twin: (price.resample("MS").mean(), twin),
    "a month's mean, by weeks": lambda price, twin: (price.resample("MS").mean(), twin[FRIDAYS]),
    "a month's close": lambda price, twin: (price.resample("MS").last(), twin),
    "a slow follower's mean": lambda price, twin: (price.ewm(halflife=10).mean().resample("MS").mean(), twin),
    "two trends": lambda price, twin: (price * 1.004 ** np.arange(len(DAYS)), twin.cumsum()),
    "set on odd days": lambda price, twin: (price, twin.where(twin.round() % 5 == 0).ffill()),
    "a trailing mean": lambda price, twin: (price, twin.rolling(60).mean().round()),
}


@pytest.mark.parametrize("seed", [0, 1])
@pytest.mark.parametrize("leak", LEAKS)
def test_a_leak_is_named_and_what_is_left_of_the_driver_tells_nothing(leak, seed):
    make, reason = LEAKS[leak]
    built = made(*make(*market(seed)))
    assert reason in reasons(built)
    moves = pd.DataFrame(built.panel.level).diff().fillna(0).tail(len(built.panel.origins) // 8 + 40)
    assert not moves[1].any() or abs(moves[1].shift().corr(moves[0])) < 3.5 / np.sqrt(len(moves))


@pytest.mark.parametrize("seed", [0, 1])
@pytest.mark.parametrize("case", HONEST)
def test_an_honest_driver_is_left_alone(case, seed):
    assert not [each for each in made(*HONEST[case](*market(seed))).findings if "leak" in each.kind]


@pytest.mark.parametrize("leak", LEAKS)
def test_later_rows_change_no_earlier_verdict(leak):
    target, driver = LEAKS[leak][0](*market())
    whole = made(target, driver).panel
    for count in (FIRST_CHECK, 47, len(whole.origins) - 13):
        next_origin = pd.Timestamp(whole.origins[count])
        early = made(target[target.index < next_origin], driver[driver.index < next_origin]).panel
        np.testing.assert_array_equal(early.level, whole.level[:count])


def test_a_long_centred_average_is_found_within_a_year():
    price, twin = (each.head(250) for each in market())
    assert reasons(made(price, twin.rolling(21, center=True).mean())) == ["unbounded"]


@pytest.mark.parametrize("leak", ["midweek", "a spline"])
def test_a_filled_in_driver_is_found_before_the_first_forecast(leak):
    price, driver = LEAKS[leak][0](*market())
    assert [each.date for each in made(price[:700], driver[:700]).findings if each.kind == "leak"] == [DAYS[0].date()]


@pytest.mark.parametrize(("days_early", "expected"), [(0, []), (1, ["ahead"])])
def test_a_market_that_closes_later_on_the_same_date_is_a_real_lead(days_early, expected):
    hourly = 3000 + np.random.default_rng(0).normal(0, 3, (len(DAYS), 24)).cumsum().reshape(-1, 24)
    dalian, chicago = (pd.Series(hourly[:, hour], DAYS) for hour in (7, 22))
    keys = {
        "price": {"released": "15:00", "proposed": ["released"]},
        "driver": {"released": "17:00", "timezone": "America/New_York", "proposed": ["released", "timezone"]},
    }
    built = made(dalian, chicago.shift(-days_early), keys, timezone="Asia/Shanghai", cutoff="08:00")
    assert reasons(built) == expected


def test_no_forecast_is_made_before_the_first_check():
    assert FIRST_CHECK <= FEWEST_TRAINING_ROWS


@pytest.mark.parametrize(
    ("keys", "expected"),
    [
        ({"lag_days": 0}, []),
        ({"released": "15:00"}, []),
        ({"timezone": "UTC"}, ["ahead"]),
        ({"released": "15:00", "proposed": ["released"]}, ["ahead"]),
        ({"released": "15:00", "proposed": ["released"], "lag_days": 0}, []),
    ],
)
def test_only_the_users_own_timing_is_trusted(keys, expected):
    price, twin = market()
    assert reasons(made(price, twin.shift(-1), {"driver": keys})) == expected


def test_a_delay_is_exactly_what_is_said_and_reaches_derived_series_and_averages():
    price, twin = market()
    keys = {"driver": {}, "double": {"sum": {"driver": 2}}}
    built = made(price, twin.shift(-3), keys, average="week")
    assert built.findings[0].message.values["steps"] == 3
    known = twin[built.panel.origins[1:]].to_numpy()
    np.testing.assert_allclose(built.panel.level[1:, 1:], np.column_stack([known, 2 * known]))


def test_a_driver_that_is_no_longer_filled_in_is_used_again():
    price, twin = market()
    built = made(price, twin.where(FRIDAYS | (DAYS.year > 2018)).interpolate())
    assert [finding.kind for finding in built.findings if "leak" in finding.kind] == ["past_leak"]
    assert np.isnan(built.panel.level[300, 1])
    assert built.panel.level[-1, 1] == twin.iloc[-1]


def test_a_quarters_mean_in_monthly_rows_is_delayed_and_another_quarterly_price_is_not():
    own, other = (market(seed)[0].resample("MS").mean() for seed in (0, 1))
    quarters = own.index.to_period("Q")
    assert reasons(made(own, own.groupby(quarters).transform("mean"))) == ["repeated"]
    assert reasons(made(own, other.groupby(quarters).transform("first"))) == []


def test_an_interpolated_target_is_refused_unless_its_timing_is_stated():
    price, twin = market()
    build = partial(made, price.where(FRIDAYS).interpolate(), twin)
    with pytest.raises(InputError, match="original rows"):
        build()
    assert len(build({"price": {"lag_days": 0}}).panel.origins) == len(DAYS) - 4


def test_the_first_screen_says_why_there_is_no_skill_and_how_to_state_the_timing():
    price, twin = (each.tail(400) for each in market())
    data = {"price": price, "early": twin.shift(-1).dropna()}
    study = {"target": "price", "horizons": [1], "series": {"price": {}, "early": {}}}
    result = orecast.run(study, data=data, models="ridge")
    assert result.verdicts.verdict[0] != "skill"
    for language, word in (("en", "delayed"), ("zh", "推迟")):
        with use_language(language):
            assert any("early" in line and word in line and "lag_days" in line for line in headline(result))
