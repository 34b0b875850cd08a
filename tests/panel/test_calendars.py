import pandas as pd
import pytest
from timelines import series, text, timeline

# From the State Council's notices for the winter of 2023 to the autumn of 2024.
HOLIDAYS = [("01-01", "01-01"), ("02-10", "02-17"), ("04-04", "04-06"), ("05-01", "05-05"), ("06-10", "06-10")]
HOLIDAYS += [("09-15", "09-17"), ("10-01", "10-07")]
MADE_UP = pd.to_datetime(
    [f"2024-{day}" for day in ("02-04", "02-18", "04-07", "04-28", "05-11", "09-14", "09-29", "10-12")]
)
SHUT = [day for first, last in HOLIDAYS for day in pd.date_range(f"2024-{first}", f"2024-{last}")]
OPEN = pd.bdate_range("2023-10-09", "2024-12-31").difference(SHUT)
FUTURES, SPOT = OPEN.drop("2024-02-09"), OPEN.union(MADE_UP)


def ahead(dates, steps=3, frequency="daily", **top):
    return text(timeline({"price": series(dates, frequency=frequency)}, horizons=[steps], **top).ahead["date"])


def test_closed_days_are_not_filled_in():
    assert text(timeline({"price": series(FUTURES[-300:])}).panel.origins) == text(FUTURES[-300:])


def test_futures_skip_national_day():
    assert ahead(FUTURES[FUTURES <= "2024-09-30"]) == ["2024-10-08", "2024-10-09", "2024-10-10"]


def test_a_short_history_takes_its_zones_exchange():
    assert ahead(FUTURES[FUTURES <= "2024-02-08"][-20:], 1, timezone="Asia/Shanghai") == ["2024-02-19"]


def test_make_up_workdays_are_open_for_spot_quotes_only():
    assert ahead(FUTURES[FUTURES <= "2024-02-08"], 1) == ["2024-02-19"]
    assert ahead(SPOT[SPOT <= "2024-02-09"], 2) == ["2024-02-18", "2024-02-19"]
    assert "2024-02-18" in text(timeline({"price": series(SPOT)}).panel.origins)


def test_an_american_market_skips_thanksgiving():
    shut = ["2024-01-15", "2024-02-19", "2024-03-29", "2024-05-27", "2024-06-19", "2024-07-04", "2024-09-02"]
    assert ahead(pd.bdate_range("2024-01-02", "2024-11-27").drop(shut), 1) == ["2024-11-29"]


def test_a_seven_day_series_goes_on_through_the_weekend():
    assert ahead(pd.date_range("2024-01-01", "2024-03-01"), 2) == ["2024-03-02", "2024-03-03"]


@pytest.mark.parametrize(("name", "day"), [("weekdays", "2024-10-01"), ("SHFE", "2024-10-08"), ("xhkg", "2024-10-02")])
def test_the_key_sets_the_calendar(name, day):
    assert ahead(SPOT[SPOT <= "2024-09-30"], 1, calendar=name) == [day]


def test_dates_past_the_known_calendar_are_provisional():
    def provisional(dates, **top):
        return set(timeline({"price": series(dates)}, **top).ahead["provisional"])

    assert provisional(FUTURES[FUTURES <= "2024-09-30"]) == {False}
    assert provisional(pd.bdate_range("2070-01-01", periods=50), calendar="china-exchange") == {True}
    assert provisional(FUTURES[FUTURES.day % 5 > 0]) == {True}


def test_a_week_with_no_open_day_is_not_counted():
    assert ahead(FUTURES[FUTURES <= "2024-02-02"], 2, average="week") == ["2024-02-08", "2024-02-23"]


@pytest.mark.parametrize(
    ("frequency", "dates", "expected"),
    [
        ("weekly", ["2024-03-15", "2024-03-22", "2024-03-29", "2024-04-03"], ["2024-04-12", "2024-04-19"]),
        ("weekly", ["2024-03-01", "2024-03-15", "2024-03-29"], ["2024-04-12", "2024-04-26"]),
        ("ten-day", ["2024-01-20", "2024-01-31", "2024-02-10"], ["2024-02-20", "2024-02-29"]),
        ("ten-day", ["2024-01-21", "2024-02-01", "2024-02-11"], ["2024-02-21", "2024-03-01"]),
        ("monthly", ["2023-11-30", "2023-12-29", "2024-01-31"], ["2024-02-29", "2024-03-31"]),
        ("monthly", ["2023-11-15", "2023-12-15", "2024-01-15"], ["2024-02-15", "2024-03-15"]),
        ("quarterly", ["2023-06-30", "2023-09-30", "2023-12-31"], ["2024-03-31", "2024-06-30"]),
    ],
)
def test_slower_targets_keep_their_own_labels(frequency, dates, expected):
    assert ahead(dates, 2, frequency) == expected
