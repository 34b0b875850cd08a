"""Dates are checked against the file's order and pace, and timestamps are dated in the market's zone."""

import sqlite3
from contextlib import closing
from datetime import date

import numpy as np
import pandas as pd
import pytest
from sheets import read, values, write_text

import orecast
from orecast.config.series import SeriesSpec, Source
from orecast.config.study import make_study
from orecast.io.listing import list_series
from orecast.io.series import AmbiguityError
from orecast.io.sources import Sources
from orecast.messages import InputError
from orecast.report.words import left_out

DAYS = pd.bdate_range(end="2024-06-28", periods=300)
WRITTEN = list(DAYS.strftime("%Y-%m-%d"))


def walk(count, seed=0):
    return (3000 + np.random.default_rng(seed).normal(0, 10, count).cumsum()).round(1)


def saved(tmp_path, dates, **columns):
    pd.DataFrame({"date": dates, "price": walk(len(dates))} | columns).to_csv(tmp_path / "a.csv", index=False)
    return tmp_path / "a.csv"


def unix(days, zone, unit="s"):
    return (days.tz_localize(zone) - pd.Timestamp(0, tz="UTC")) // pd.Timedelta(1, unit)


@pytest.mark.parametrize("direction", [1, -1])
@pytest.mark.parametrize(
    ("at", "typed"),
    [
        (-1, "2042-06-28"),
        (-1, "2025-06-28"),
        (-1, "2023-06-28"),
        (-1, "2004-06-28"),
        (-2, "2042-06-27"),
        (0, "2003-05-08"),
        (-20, "2024-03-06"),
        (-15, "2024-04-10"),
    ],
)
def test_a_mistyped_date_is_left_out_and_named(tmp_path, at, typed, direction):
    dates = WRITTEN.copy()
    dates[at] = typed
    path = saved(tmp_path, dates[::direction])
    series = read(path)
    (finding,) = series.findings
    position = range(len(dates))[::direction].index(at % len(dates))
    assert (finding.kind, finding.row, finding.date) == ("out_of_order", position + 2, date.fromisoformat(typed))
    assert f"{walk(len(dates))[position]:g}" in str(finding.message)
    assert finding.newest == (at == -1)
    assert list(values(series)) == [day for day in WRITTEN if day != WRITTEN[at]]
    assert list_series(path)["count"].item() == len(dates) - 1


def test_the_first_screen_says_that_the_newest_price_was_left_out(tmp_path):
    result = orecast.run(saved(tmp_path, [*WRITTEN[:-1], "2023-06-28"]), models="no-change")
    said = left_out(result)[0]
    assert "2023-06-28" in said
    assert "starts from 2024-06-27" in said


def test_a_forgotten_day_added_at_the_bottom_is_used(tmp_path):
    series = read(saved(tmp_path, [*WRITTEN[:200], *WRITTEN[201:], WRITTEN[200]]))
    assert list(values(series)) == WRITTEN
    assert [(finding.kind, finding.row) for finding in series.findings] == [("moved", 301)]


@pytest.mark.parametrize("step", ["B", "W-FRI", "MS"])
@pytest.mark.parametrize("count", [1, 4, 12, 60, -1, -4, -12, -60])
def test_rows_pasted_at_the_wrong_end_are_all_used(tmp_path, step, count):
    dates = list(pd.date_range(end="2024-06-28", periods=700, freq=step).strftime("%Y-%m-%d"))
    assert list(values(read(saved(tmp_path, dates[count:] + dates[:count])))) == dates


@pytest.mark.parametrize("step", ["D", "B", "W-FRI", "SMS", "MS", "ME", "QS", "YS"])
def test_no_true_date_is_lost_to_gaps_or_to_shuffling(tmp_path, step):
    for seed in range(5):
        dice = np.random.default_rng(seed)
        days = pd.date_range(end="2024-06-28", periods=120, freq=step)
        dates = list(days[dice.random(len(days)) < 0.8].strftime("%Y-%m-%d"))
        assert read(saved(tmp_path, dates)).findings == ()
        shuffled = read(saved(tmp_path, dice.permutation(dates)))
        assert list(values(shuffled)) == dates
        assert [finding.kind for finding in shuffled.findings] == ["unordered"]


EXCHANGED = [f"{day:%Y-%d-%m}" if day.day <= 12 else f"{day:%Y-%m-%d}" for day in DAYS]


@pytest.mark.parametrize(
    "dates",
    [
        EXCHANGED,
        EXCHANGED[::-1],
        sorted(EXCHANGED),
        WRITTEN[:200] + EXCHANGED[200:],
        [f"{year}-01-{month:02}" for year in range(2019, 2024) for month in range(1, 13)],
    ],
    ids=["in true order", "newest first", "sorted afterwards", "only the later rows", "months"],
)
def test_exchanged_days_and_months_are_refused(tmp_path, dates):
    with pytest.raises(InputError, match=r"row \d+.*day and month exchanged"):
        list_series(saved(tmp_path, dates))


@pytest.mark.parametrize("header", ["product", "备注"])
def test_products_on_alternate_dates_are_two_series(tmp_path, header):
    odd = np.arange(len(DAYS)) % 2 == 1
    columns = {"price": np.where(odd, walk(300, 1), walk(300, 2) / 2), header: np.where(odd, "rebar", "scrap")}
    path = saved(tmp_path, WRITTEN, **columns)
    assert list_series(path)["name"].tolist() == [f"price [{header}=scrap]", f"price [{header}=rebar]"]
    assert list(values(read(path, column="price", where={header: "rebar"}))) == WRITTEN[1::2]
    with pytest.raises(InputError, match="mixes 2 series"):
        read(path, column="price")
    with pytest.raises(InputError, match="back and forth"):
        read(saved(tmp_path, WRITTEN, price=columns["price"]))


def test_a_weekday_or_a_direction_names_no_product(tmp_path):
    change = np.diff(walk(300), prepend=3000)
    path = saved(tmp_path, WRITTEN, change=change, weekday=DAYS.day_name(), way=np.where(change > 0, "up", "down"))
    assert list_series(path)["name"].tolist() == ["price", "change"]
    rare = np.where(np.arange(300) % 25 == 7, np.sign(change) * 20, 0)
    path = saved(
        tmp_path, WRITTEN, price=3000 + rare.cumsum(), way=np.array(["跌", "平", "涨"])[np.sign(rare).astype(int) + 1]
    )
    assert list_series(path)["name"].tolist() == ["price"]


@pytest.mark.parametrize("zone", ["Asia/Shanghai", "Asia/Kolkata", "Europe/London", "America/Chicago", "UTC"])
@pytest.mark.parametrize("form", ["s", "ms", "ns", "text", "no zone"])
def test_local_midnight_keeps_its_day(tmp_path, zone, form):
    utc = DAYS.tz_localize(zone).tz_convert("UTC")
    if form == "no zone" and zone == "Europe/London":
        utc = DAYS  # Half the year at 23:00 with no zone is too little to go by.
    texts = {"text": utc.strftime("%Y-%m-%dT%H:%M:%SZ"), "no zone": utc.strftime("%Y-%m-%d %H:%M:%S")}
    assert list(values(read(saved(tmp_path, texts[form] if form in texts else unix(DAYS, zone, form))))) == WRITTEN


def test_a_close_in_london_is_not_midnight_in_shanghai(tmp_path):
    assert list(values(read(saved(tmp_path, unix(DAYS + pd.Timedelta(hours=16), "UTC"))))) == WRITTEN


def test_timestamps_that_fit_two_zones_ask_for_the_zone(tmp_path):
    days = pd.date_range("2024-03-01", periods=28)
    path = saved(tmp_path, unix(days, "Asia/Shanghai"))
    with pytest.raises(AmbiguityError, match='timezone = "Asia/Shanghai"'):
        read(path)
    assert read(path, timezone="Asia/Shanghai").rows["date"].tolist() == days.tolist()
    assert next(iter(values(read(path, timezone="UTC")))) == "2024-02-29"


def test_rows_from_a_database_are_dated_in_the_zone_of_the_study(tmp_path):
    mornings = (DAYS + pd.Timedelta("07:10:00")).tz_localize("Asia/Shanghai").tz_convert("UTC")
    with closing(sqlite3.connect(":memory:")) as database:
        pd.DataFrame({"time": mornings.astype(str), "price": walk(300)}).to_sql("quotes", database, index=False)
        frame = pd.read_sql("select * from quotes", database, parse_dates={"time": {"utc": True}})
    study = make_study({"target": "price", "timezone": "Asia/Shanghai", "series": {"price": {}}}, tmp_path, "study")
    assert list(values(Sources(frame).series("price", study.series["price"]))) == WRITTEN


def test_midnight_in_utc_only_labels_the_day():
    prices = pd.Series(walk(300), DAYS.tz_localize("UTC"))
    assert list(values(Sources({"a": prices}).series("a", Source(timezone="America/Chicago")))) == WRITTEN


BARS = [(day, hour) for day in ("2024-06-26", "2024-06-27", "2024-06-28") for hour in (9, 11, 14)]


@pytest.mark.parametrize("direction", [1, -1])
@pytest.mark.parametrize(
    ("header", "form"),
    [
        ("date", "{} {}:30"),
        ("date", "{}T{:02}:30:00+08:00"),
        ("date,time", "{},{}:30"),
        ("日期,时间", "{},{:02}30"),
        ("<DATE>,<TIME>", "{},{:02}3000"),
    ],
)
def test_an_intraday_file_gives_the_last_value_of_each_day_and_says_so(tmp_path, header, form, direction):
    lines = [f"{form.format(*bar)},{n}" for n, bar in enumerate(BARS)][::direction]
    path = write_text(tmp_path / "a.csv", "\n".join([f"{header},close", *lines]))
    series = read(path)
    assert values(series) == {"2024-06-26": 2, "2024-06-27": 5, "2024-06-28": 8}
    assert [finding.kind for finding in series.findings] == ["intraday"]
    assert list_series(path)[["name", "last_value"]].to_numpy().tolist() == [["close", 8]]


def test_compact_timestamps_are_not_unix_times(tmp_path):
    path = saved(tmp_path, [f"{day.replace('-', '')}{hour:02}30" for day, hour in BARS], price=range(9))
    assert values(read(path)) == {"2024-06-26": 2, "2024-06-27": 5, "2024-06-28": 8}


def test_daily_rows_saved_after_their_release_all_count(tmp_path):
    path = saved(tmp_path, [f"{day} 17:05" for day in WRITTEN] + [f"{WRITTEN[-1]} 17:10"])
    assert list(values(Sources().series("a", SeriesSpec(file=path, released="15:00")))) == WRITTEN


def test_a_bar_after_the_release_time_is_not_the_value_of_its_day(tmp_path):
    path = saved(tmp_path, [f"{day} {hour}:30" for day, hour in BARS], price=range(9))
    assert Sources().series("a", SeriesSpec(file=path, released="12:00")).rows["value"].tolist() == [1, 4, 7]
