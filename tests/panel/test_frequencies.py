"""Frequencies, the dates ahead, and whether a row's date is a label or a real day."""

import tomllib
from typing import get_args

import numpy as np
import pandas as pd
import pytest
from timelines import at, series, text, timeline

import orecast
from orecast.io.frequencies import FREQUENCIES, SPECS, Frequency, frequencies_so_far, frequency_of
from orecast.messages import translate

DAYS = pd.bdate_range("2016-01-04", "2024-06-28")
FIRST_OPEN_DAYS = pd.date_range("2016-01-01", "2024-06-30", freq="BMS")
MONTHS = pd.date_range("2016-01-01", "2024-06-30", freq="MS")


def every(freq):
    return pd.date_range("2000-01-01", "2024-12-31", freq=freq)


def on_weekdays(mask):
    return every(pd.offsets.CustomBusinessDay(weekmask=mask))[-600:]


PATTERNS = [
    ("daily", on_weekdays("Sun Mon Tue Wed Thu Fri")),
    ("daily", on_weekdays("Sun Mon Tue Wed Thu")),
    ("daily", on_weekdays("Mon Wed Fri")),
    ("twice-weekly", on_weekdays("Tue Fri")),
    ("twice-weekly", on_weekdays("Tue Thu")),
    ("weekly", every("W-WED")),
    ("fortnightly", every("2W-MON")),
    ("twice-monthly", every("SMS")),
    ("twice-monthly", every("SME")),
    ("monthly", every("MS")),
    ("monthly", every("BMS")),
    ("monthly", every("BME")),
    ("two-monthly", every("2MS")),
    ("quarterly", every("QE")),
    ("half-yearly", every("6MS")),
    ("yearly", every("YE")),
]


def test_every_frequency_has_its_defaults_and_its_words():
    assert get_args(Frequency) == FREQUENCIES
    for name in FREQUENCIES:
        # A daily step is named after its calendar's kind of day.
        for step in ("trading_day", "working_day", "quoting_day", "every_day") if name == "daily" else (name,):
            assert (
                translate(f"frequency.{name}")
                != translate(f"report.next_{step}")
                != translate(f"report.ahead_{step}", count=2)
            )


@pytest.mark.parametrize(("frequency", "dates"), PATTERNS)
def test_a_pattern_is_recognised_and_continued(frequency, dates):
    days = dates.to_numpy("datetime64[D]")
    assert frequency_of(days) == frequency
    assert set(frequencies_so_far(days, frequency)) == {FREQUENCIES.index(frequency)}
    for stop in (-6, -7):
        made = timeline({"price": series(dates[:stop], frequency=frequency)}, horizons=[5])
        assert text(made.ahead["date"]) == text(dates[stop:][:5])


@pytest.mark.parametrize(("frequency", "dates"), PATTERNS)
def test_the_lag_stated_is_the_lag_applied(frequency, dates):
    dates = dates[dates < "2023-06-01"]
    # A vendor's header may name another frequency than the rows have.
    data = {
        "price": series(pd.date_range("2022-01-01", "2024-12-31"), file="a"),
        "driver": series(dates, None, "weekly"),
    }
    made = timeline(data)
    first_used = made.panel.origins[np.argmax(made.panel.dated[:, 1] == dates[-1])]
    start = dates[-1]
    if months := SPECS[frequency].months:
        start += pd.offsets.MonthEnd(0)
        start += pd.offsets.MonthEnd(-start.month % months)
    assert (first_used - start).days == made.timings["lag_days"][1] == SPECS[frequency].assumed_lag


def test_a_calendar_may_be_any_weekdays():
    made = timeline({"price": series(DAYS)}, calendar="sun, wed", horizons=[2])
    assert text(made.ahead["date"]) == ["2024-06-30", "2024-07-03"]


@pytest.mark.parametrize(
    ("dates", "keys", "origin", "seen"),
    [
        (FIRST_OPEN_DAYS, {}, "2024-05-01", "2024-05-01"),
        (FIRST_OPEN_DAYS, {"dates": "period"}, "2024-05-01", "2024-05-31"),
        (MONTHS, {}, "2024-05-01", "2024-05-31"),
        (MONTHS, {"dates": "day"}, "2024-05-01", "2024-05-01"),
        (DAYS[::5], {}, "2024-05-06", "2024-05-06"),
        (DAYS[::5], {"dates": "period"}, "2024-05-06", "2024-05-10"),
    ],
)
def test_drivers_are_seen_up_to_a_real_date_or_to_the_end_of_a_labelled_period(dates, keys, origin, seen):
    slow = series(dates, frequency=frequency_of(dates.to_numpy("datetime64[D]")))
    made = timeline({"price": slow, "beside": slow, "daily": series(DAYS)}, {"price": keys})
    assert text([at(made, origin, name, "dated") for name in ("daily", "beside")]) == [seen, origin]


@pytest.mark.parametrize(
    ("keys", "as_of", "origin"),
    [
        ({}, "2024-05-30", "2024-04-01"),
        ({}, "2024-05-31", "2024-05-01"),
        ({"lag_days": 10}, "2024-06-09", "2024-04-01"),
        ({"lag_days": 10}, "2024-06-10", "2024-05-01"),
        ({"dates": "day", "timezone": "America/Chicago"}, "2024-05-01", "2024-05-01"),
    ],
)
def test_as_of_goes_by_release(keys, as_of, origin):
    made = timeline({"price": series(MONTHS, frequency="monthly")}, {"price": keys}, as_of, timezone="Asia/Shanghai")
    assert str(made.panel.origins[-1]) == origin


@pytest.mark.parametrize("period", ["W", "M"])
@pytest.mark.parametrize(("how", "dating"), [("first", "day"), ("mean", "period"), ("last", "period")])
def test_init_judges_the_dates_by_a_daily_driver(tmp_path, period, how, dating):
    spot = pd.Series(
        3000 + np.random.default_rng(0).normal(0, 20, len(DAYS)).cumsum(), DAYS.rename("date"), name="spot"
    )
    by_period = spot.groupby(DAYS.to_period(period))
    by_period.agg(how).set_axis(by_period.head(1).index).rename("fixed").round(1).to_csv(tmp_path / "a.csv")
    spot.round(1).to_csv(tmp_path / "b.csv")
    orecast.init(tmp_path / "a.csv", tmp_path / "b.csv", target="fixed", out=tmp_path / "study.toml")
    table = tomllib.loads((tmp_path / "study.toml").read_text(encoding="utf-8"))["series"]["fixed"]
    assert (table["dates"], table["proposed"]) == (dating, ["dates"])
