import time

import numpy as np
import pandas as pd
import pytest
from timelines import at, kinds, series, text, timeline, weekdays

from orecast.messages import InputError

SPRING = pd.bdate_range("2024-01-01", "2024-06-28")
AUTUMN = pd.bdate_range("2024-01-02", "2024-10-31").difference(pd.date_range("2024-10-01", "2024-10-07"))
CHICAGO = {"price": {"released": "15:00"}, "cbot": {"released": "13:20", "timezone": "America/Chicago"}}


@pytest.mark.parametrize("labels", [["2024-02-01", "2024-03-01"], ["2024-02-29", "2024-03-31"]])
def test_a_monthly_value_waits_for_its_release_whichever_day_labels_it(labels):
    made = timeline({"price": series(SPRING), "cars": series(labels, [10, 20], "monthly")}, {"cars": {"lag_days": 16}})
    assert np.isnan(at(made, "2024-03-15", "cars"))
    assert [at(made, day, "cars") for day in ("2024-03-18", "2024-04-15", "2024-04-16")] == [10, 10, 20]


def test_a_monthly_target_sees_a_daily_drivers_last_days():
    months = series(pd.date_range("2024-01-01", periods=5, freq="MS"), frequency="monthly")
    made = timeline({"price": months, "daily": series(SPRING, SPRING.day_of_year)})
    assert at(made, "2024-02-01", "daily") == 60
    assert at(made, "2024-02-01", "daily", "recent")[:4].tolist() == [59, 58, 57, 54]
    assert (made.horizons, text(made.ahead["date"])) == ((1, 2, 3), ["2024-06-01", "2024-07-01", "2024-08-01"])


def test_a_row_dated_at_the_end_of_an_unfinished_month_is_not_used():
    data = {"price": series(pd.bdate_range("2024-11-01", "2024-12-03"))}
    data["cars"] = series(["2024-10-31", "2024-11-30", "2024-12-31"], [1, 2, 3], "monthly")
    assert timeline(data, {"cars": {"lag_days": 0}}).panel.quoted[-1, 1] == 2


def test_unstated_lags_are_safe_and_listed():
    fridays = pd.date_range("2024-01-05", periods=20, freq="W-FRI")
    data = {
        "price": series(fridays, frequency="weekly", file="a.csv"),
        "beside": series(fridays, frequency="weekly", file="a.csv"),
        "elsewhere": series(fridays, frequency="weekly", file="b.csv"),
        "monthly": series(["2024-01-01", "2024-02-01"], [1, 2], "monthly", file="a.csv"),
    }
    made = timeline(data)
    assert made.timings["lag_days"].tolist() == [0, 0, 7, 31]
    assert made.panel.quoted[text(fridays).index("2024-03-29")].tolist() == [112, 112, 111, 1]
    assert any("7 days" in str(said) and "elsewhere" in str(said) for said in made.assumptions)


def test_the_monthly_past_of_a_daily_series_is_released_like_a_monthly_one():
    dates = pd.date_range("2023-01-01", "2024-03-01", freq="MS").union(pd.bdate_range("2024-04-01", "2024-06-28"))
    data = {"price": series(pd.bdate_range("2023-01-02", "2024-06-28")), "index": series(dates)}
    made = timeline(data, {"index": {"released": "17:00"}})
    assert str(at(made, "2024-03-05", "index", "dated")) == "2024-01-01"
    assert str(at(made, "2023-04-05", "index", "dated")) == "2023-02-01"
    assert str(at(made, "2024-06-28", "index", "dated")) == "2024-06-28"


@pytest.mark.parametrize(("day", "before"), [("2024-03-05", "2024-03-04"), ("2024-03-12", "2024-03-11")])
def test_chicagos_close_is_unknown_at_dalians_and_known_next_morning(day, before):
    data = {"price": series(SPRING), "cbot": series(SPRING)}
    assert str(at(timeline(data, CHICAGO, timezone="Asia/Shanghai"), day, "cbot", "dated")) == before
    assert str(at(timeline(data, CHICAGO, timezone="Asia/Shanghai", cutoff="08:00"), day, "cbot", "dated")) == day


def test_a_change_of_clocks_moves_a_release_across_the_cutoff():
    made = timeline(
        {"price": series(SPRING), "cbot": series(SPRING)}, CHICAGO, timezone="Asia/Shanghai", cutoff="03:00"
    )
    assert text([at(made, day, "cbot", "dated") for day in ("2024-03-05", "2024-03-12")]) == [
        "2024-03-04",
        "2024-03-12",
    ]


@pytest.mark.parametrize("last", ["2024-09-30", "2024-10-31"])
def test_the_morning_after_a_holiday_knows_the_holidays_foreign_news(last):
    data = {"price": series(AUTUMN[last >= AUTUMN]), "cbot": series(pd.bdate_range("2024-09-02", "2024-10-31"))}
    made = timeline(data, CHICAGO, timezone="Asia/Shanghai", cutoff="08:00", calendar="DCE")
    assert str(at(made, "2024-09-30", "cbot", "dated")) == "2024-10-07"


@pytest.mark.skipif(not hasattr(time, "tzset"), reason="the zone of a running process is fixed on Windows")
def test_the_machines_zone_changes_nothing(monkeypatch):
    def dated(zone):
        with monkeypatch.context() as patch:
            patch.setenv("TZ", zone)
            time.tzset()
            made = timeline({"price": series(SPRING), "cbot": series(SPRING)}, CHICAGO, timezone="Asia/Shanghai")
        time.tzset()
        return text(made.panel.dated)

    assert dated("Pacific/Auckland") == dated("America/Los_Angeles")


def test_a_late_targets_morning_cutoff_comes_before_its_next_value():
    keys = {"price": {"released": "15:00", "lag_days": 2}}
    assert text(timeline({"price": series(SPRING)}, keys, cutoff="08:00").panel.origins) == text(SPRING)


def test_a_revision_is_seen_from_its_own_release():
    stock = series(["2024-01-31"] * 2, [100, 130], "monthly", release_date=["2024-02-10", "2024-03-10"])
    made = timeline({"price": series(SPRING), "stock": stock}, {"stock": {"release_date": "out"}})
    assert np.isnan(at(made, "2024-02-09", "stock"))
    assert [at(made, day, "stock") for day in ("2024-02-20", "2024-03-08", "2024-03-11")] == [100, 100, 130]


def test_a_revision_of_an_older_row_changes_the_recent_past_only():
    out = ["2024-03-27", "2024-04-04", "2024-03-28"]
    stock = series(["2024-03-27", "2024-03-27", "2024-03-28"], [100, 130, 110], release_date=out)
    made = timeline({"price": series(SPRING), "stock": stock}, {"stock": {"release_date": "out"}}, average="week")
    assert [at(made, day, "stock", "recent")[0] for day in ("2024-03-29", "2024-04-05")] == [100, 130]
    assert at(made, "2024-04-05", "stock") == 110


@pytest.mark.parametrize("cutoff", ["08:00", "20:00"])
def test_a_revision_seen_by_an_update_shows_at_that_origin_and_not_before(cutoff):
    days, seen = text(weekdays("2024-01-01", 5)), "2024-01-04"
    price = series([*days, days[2]], [10, 11, 12, 13, 14, 15], release_date=[None] * 5 + [seen])
    driver = series([days[0]] * 2, [5, 6], release_date=[None, seen])
    made = timeline({"price": price, "driver": driver}, {"price": {"released": "15:00"}}, cutoff=cutoff)
    assert text(made.panel.origins) == days
    assert made.panel.quoted[1:].tolist() == [[11, 5], [12, 5], [13, 6], [14, 6]]


def test_a_slip_corrected_on_its_own_day_is_forecast_from():
    days = text(weekdays("2024-01-01", 6))
    values = [2850, 2860, 2850, 2840, 2850, 28500, 2855]
    made = timeline({"price": series([*days, days[-1]], values, release_date=[None] * 6 + [days[-2]])})
    assert (made.panel.quoted[-1, 0], made.findings) == (2855, ())


def test_target_rows_released_together_make_one_origin():
    months = pd.date_range("2024-01-31", periods=4, freq="ME")
    price = series(months, frequency="monthly", release_date=["2024-03-15", "2024-03-15", "2024-04-15", "2024-05-15"])
    assert text(timeline({"price": price}, {"price": {"release_date": "out"}}).panel.origins) == text(months[1:])


def test_a_weekly_driver_ten_weeks_old_is_named_and_not_carried():
    stock = series(pd.date_range("2024-01-05", "2024-04-19", freq="W-FRI"), frequency="weekly")
    made = timeline({"price": series(SPRING), "stock": stock}, {"stock": {"lag_days": 0}})
    assert at(made, "2024-05-03", "stock") == 115
    assert made.panel.stale[-1, 1]
    assert np.isnan([made.panel.quoted[-1, 1], made.panel.level[-1, 1]]).all()
    assert kinds(made) == [("stock", "stale", 17)]
    assert "70 days" in str(made.findings[0].message)


def test_chinas_holidays_and_missing_january_are_neither_stale_nor_gaps():
    days = pd.date_range("2023-06-01", "2024-10-31")
    shut = pd.date_range("2024-02-09", "2024-02-18").union(pd.date_range("2024-10-01", "2024-10-07"))
    months = pd.date_range("2023-05-31", "2024-09-30", freq="ME")
    data = {
        "price": series(days),
        "daily": series(days[days.day_of_week < 5].difference(shut)),
        "weekly": series(days[days.day_of_week == 4].difference(shut), frequency="weekly"),
        "monthly": series(months[months.month != 1], frequency="monthly"),
    }
    made = timeline(data)
    assert not made.panel.stale.any()
    assert made.findings == ()


def test_an_unreadable_driver_keeps_its_column():
    made = timeline(
        {"b": series(SPRING), "price": series(SPRING)}, {"a": {}, "c": {"convert": "a", "rate": "b"}}, target="price"
    )
    assert made.panel.names == ("price", "b", "a", "c")
    assert np.isnan(made.panel.level[:, 2:]).all()
    assert not made.panel.stale.any()


def test_weekly_means_match_pandas_and_start_from_the_last_price():
    prices = pd.Series(100 + np.random.default_rng(0).normal(size=len(AUTUMN)).cumsum(), AUTUMN)[:"2024-10-25"]
    made = timeline({"price": series(prices.index, prices)}, average="week")
    np.testing.assert_allclose(made.panel.outcome, prices.resample("W").mean())
    np.testing.assert_allclose(made.panel.quoted[:, 0], prices.resample("W").last())
    assert made.open_period is None


def test_an_open_week_has_no_outcome_and_is_told_in_the_latest_contracts_terms():
    price = series(weekdays("2024-01-01", 8), [10, 11, 12, 13, 14, 15, 25, 28], contract=[*"AAAAAABB"])
    made = timeline({"price": price}, average="week", horizons=[2], calendar="weekdays")
    period = made.open_period
    assert (str(period.end), period.mean, period.days_known, period.days_left) == ("2024-01-12", 26, 3, 2)
    assert np.isnan(made.panel.outcome[-1])
    assert text(made.ahead["date"]) == ["2024-01-19", "2024-01-26"]


def test_as_of_a_day_inside_a_week_is_that_days_forecast():
    made = timeline({"price": series(SPRING)}, as_of="2024-03-06", average="week")
    assert (str(made.panel.origins[-1]), made.open_period.days_left) == ("2024-03-06", 2)


def test_clock_times_are_read_as_people_type_them():
    made = timeline({"price": series(SPRING)}, {"price": {"released": "9：30"}})
    assert made.timings["released"].tolist() == ["09:30"]


def test_an_evening_cutoff_before_an_unstated_release_never_sees_the_next_day():
    made = timeline(
        {"price": series(SPRING), "other": series(SPRING)}, {"other": {"released": "15:00"}}, cutoff="20:00"
    )
    assert (made.panel.dated[:, 1] == made.panel.origins).all()
    assert any("end of its own day" in str(said) for said in made.assumptions)


@pytest.mark.parametrize(
    ("keys", "top", "words"),
    [
        ({}, {"timezone": "Shanghai"}, "Asia/Shanghai"),
        ({"timezone": "America"}, {}, "not a known time zone"),
        ({"released": "15:00+08:00"}, {}, "plain clock time"),
        ({"released": 15}, {}, "clock time"),
        ({}, {"calendar": "china"}, "china-exchange"),
        ({}, {"as_of": "2020-01-01"}, "on or before 2020-01-01"),
        ({"kind": "category"}, {}, "categories"),
        ({"year_to_date": True}, {}, "monthly or quarterly"),
        ({"roll_day": 3}, {}, "contract, delivery_months"),
        ({"sum": {"a": 1}, "lag_days": 1}, {}, '"sum" and "lag_days"'),
    ],
)
def test_bad_keys_get_the_cause_and_the_fix(keys, top, words):
    with pytest.raises(InputError, match=words):
        timeline({"price": series(SPRING)}, {"price": keys}, **top)


def test_a_constant_target_is_refused():
    with pytest.raises(InputError, match="never moves"):
        timeline({"price": series(SPRING, [2850] * len(SPRING))})


def test_a_driver_of_the_targets_file_keeps_its_lag_whichever_export_last_gave_its_rows():
    months = pd.date_range("2020-01-31", periods=24, freq="ME")
    data = {name: series(months, frequency="monthly", file=f"{name}.csv") for name in ("price", "driver")}
    assert timeline(data, {name: {"file": "*.csv"} for name in data}).timings.lag_days.tolist() == [0, 0]
    assert timeline(data, {name: {"file": f"{name}.csv"} for name in data}).timings.lag_days.tolist() == [0, 31]
