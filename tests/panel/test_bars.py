"""Futures bars, from a file's columns to the panel and the store. All prices are simulated."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from desks import Desk

import orecast
from orecast.config.study import load_study, make_study
from orecast.io.sources import Sources
from orecast.messages import InputError
from orecast.panel.build import build_timeline
from orecast.pipeline import read_series

DAYS = pd.bdate_range("2023-01-02", periods=90, name="date")
PARTS = {part: part for part in ("open", "high", "low", "settle")}
NIGHT = PARTS | {"opens": "21:00"}
ROW = 50


def bars_around(close, seed=0):
    random = np.random.default_rng(seed)
    step = close.diff().abs().mean()
    opened = close.shift().bfill() + random.uniform(-0.3, 0.3, len(close)) * step
    high = np.maximum(opened, close) + random.uniform(0, step, len(close))
    low = np.minimum(opened, close) - random.uniform(0, step, len(close))
    return pd.DataFrame({"open": opened, "high": high, "low": low, "close": close, "settle": (2 * high + low) / 3})


def futures(days=DAYS):
    return bars_around(pd.Series(3000 + np.random.default_rng(1).normal(0, 20, len(days)).cumsum(), days))


def timeline(table, bar=NIGHT, cutoff="08:00", days=DAYS, **keys):
    series = {"spot": {"released": "17:00"}, "future": {"column": "close", "released": "15:00", "bar": bar, **keys}}
    top = {"target": "spot", "timezone": "Asia/Shanghai", "cutoff": cutoff, "calendar": "weekdays"}
    study = make_study(top | {"series": series}, Path(), "study.toml")
    spot = pd.Series(3500 + np.random.default_rng(2).normal(0, 9, len(days)).cumsum(), days)
    return build_timeline(study, read_series(study, Sources({"spot": spot, "future": table})))


def read(table, *arguments, **keys):
    return timeline(table, *arguments, **keys).panel.bar[:, 1]


def changed(table, row, **values):
    table = table.copy()
    for column, value in values.items():
        table.loc[table.index[row], column] = value
    return table


def test_the_panel_holds_the_close_against_the_rest_of_its_bar():
    table = futures()
    day = table.iloc[ROW]
    moves = [day.close - day.settle, day.close - day.open, day.close - (day.high + day.low) / 2]
    expected = np.array([*moves, table.open.iloc[ROW + 1] - day.close]) / day.close
    np.testing.assert_allclose(read(table)[ROW], expected)
    np.testing.assert_allclose(read(table, {"settle": "settle"})[ROW], [expected[0], np.nan, np.nan, np.nan])


@pytest.mark.parametrize(
    ("opens", "cutoff", "known"),
    [
        (None, "08:00", False),
        ("21:00", "20:00", False),
        ("21:00", "22:00", True),
        ("09:00", "08:00", False),
        ("09:00", "09:30", True),
    ],
)
def test_the_next_open_is_read_only_once_its_session_has_opened(opens, cutoff, known):
    overnight = read(futures(), PARTS | {"opens": opens}, cutoff)[20:-1, 3]
    assert (np.isfinite(overnight) == known).all()


@pytest.mark.parametrize("cutoff", ["20:00", "08:00"])
def test_no_later_price_changes_what_an_origin_knew(cutoff):
    table = futures()
    other = pd.concat([table[: ROW + 1], bars_around(table.close[::-1].set_axis(DAYS), 5)[ROW + 1 :]])
    if cutoff == "08:00":
        other = changed(other, ROW + 1, open=table.open.iloc[ROW + 1])
    np.testing.assert_array_equal(read(table, cutoff=cutoff)[: ROW + 1], read(other, cutoff=cutoff)[: ROW + 1])


def test_a_morning_s_row_with_no_close_yet_gives_the_open():
    table = futures()
    morning = changed(table[: ROW + 2], -1, high=np.nan, low=np.nan, close=np.nan, settle=np.nan)
    np.testing.assert_array_equal(read(morning, days=DAYS[: ROW + 1])[-1], read(table)[ROW])


@pytest.mark.parametrize(
    "keys", [{"contract": "code"}, {"open_interest": "hold"}, {"roll_dates": [DAYS[ROW + 1].date()]}]
)
def test_no_open_is_read_across_a_roll(keys):
    rolled = np.arange(len(DAYS)) > ROW
    table = futures().assign(code=np.where(rolled, "hc2310", "hc2305"), hold=np.where(rolled, 900, 500))
    assert np.flatnonzero(np.isnan(read(table, **keys)[20:-1, 3])).tolist() == [ROW - 20]


def test_a_holiday_has_no_night_session_before_it_and_repeats_no_bar():
    found = read(futures().drop(DAYS[ROW + 1]))
    assert np.isnan(found[ROW]).tolist() == [False, False, False, True]
    assert np.isnan(found[ROW + 1]).all()


def test_no_night_session_is_assumed_before_it_began_or_while_it_was_suspended():
    days = pd.bdate_range("2019-11-01", "2020-06-30", name="date")
    known = days[np.isfinite(read(futures(days), NIGHT | {"opens_since": "2020-01-06"}, days=days)[:, 3])]
    assert known.equals(days[(days >= "2020-01-06") & ((days < "2020-01-23") | (days > "2020-05-05"))][:-1])


@pytest.mark.parametrize("part", PARTS)
@pytest.mark.parametrize("factor", [10, 0.1, 1.09, -1])
def test_a_mistyped_price_drives_nothing_and_is_reported(part, factor):
    table = futures()
    made = timeline(changed(table, ROW, **{part: factor * table[part].iloc[ROW]}))
    expected = read(table)
    expected[ROW, :3] = np.nan
    if part == "open":
        expected[ROW - 1, 3] = np.nan
    np.testing.assert_array_equal(made.panel.bar[:, 1], expected)
    assert [(found.kind, found.date) for found in made.findings if found.kind == "bar"] == [("bar", DAYS[ROW].date())]


def test_intraday_bars_give_no_next_open():
    table = futures()
    hourly = pd.concat([table.set_axis(DAYS + pd.Timedelta(hours=hour)) for hour in (10, 14)]).sort_index()
    with pytest.raises(InputError, match="several bars a day"):
        read(hourly)


@pytest.mark.parametrize(
    "headers",
    [
        ["Open", "High", "Low", "Close", "Settle"],
        ["开盘价(元)", "最高价(元)", "最低价(元)", "收盘价(元)", "结算价"],
        ["热卷:开盘价", "热卷:最高价", "热卷:最低价", "热卷:收盘价", "热卷:结算价"],
    ],
)
def test_init_reads_a_bar_as_one_driver(tmp_path, headers):
    table = futures().set_axis(headers, axis=1)
    table.assign(前结算价=table[headers[4]].shift()).to_csv(tmp_path / "coil.csv")
    pd.Series(3500 + np.random.default_rng(2).normal(0, 9, len(DAYS)).cumsum(), DAYS, name="spot").to_csv(
        tmp_path / "spot.csv"
    )
    files = (tmp_path / "spot.csv", tmp_path / "coil.csv")
    study = load_study(orecast.init(*files, target="spot", out=tmp_path / "study.toml"))
    bars = {spec.column: spec.bar and spec.bar.columns for spec in study.series.values()}
    named = dict(zip(PARTS, [*headers[:3], headers[4]], strict=True))
    assert bars == {"spot": None, headers[3]: named, "前结算价": None}


def test_a_store_takes_up_bars_and_their_corrections_and_keeps_its_history(tmp_path):
    desk = Desk(tmp_path)
    desk.update()
    table = bars_around(desk.market.leader[: desk.rows]).rename(columns={"close": "leader"})
    desk.edit("lag_days = 0", 'released = "15:00"\nbar = { open = "open", settle = "settle", opens = "21:00" }')

    def stored(rows):
        rows.to_csv(tmp_path / "leader.csv")
        return desk.update().result.timeline.panel

    panel = stored(table.tail(30))
    assert np.isfinite(panel.level[:, 1]).all()
    assert np.isfinite(panel.bar[:, 1, 0]).sum() == 30
    corrected = stored(changed(table.tail(2), -1, settle=table.leader.iloc[-1]))
    assert corrected.bar[-1, 1, 0] == 0
    np.testing.assert_allclose(corrected.bar[:-1], panel.bar[:-1])

    day = desk.market.index[desk.rows].date()
    typed = desk.update(quote={"price": desk.market.price.iloc[desk.rows], "leader": table.leader.iloc[-1]}, on=day)
    assert np.isnan(typed.result.timeline.panel.bar[-1]).all()


def test_the_pooled_model_learns_that_a_quote_follows_a_late_move_and_no_later_bar_changes_a_forecast():
    days = pd.bdate_range("2021-01-04", periods=700, name="date")
    table = futures(days)
    late = pd.Series(np.random.default_rng(3).normal(0, 8, len(days)), days)
    table = table.assign(settle=table.close - late)

    def run(settle):
        bar = {"settle": "settle"}
        series = {"spot": {"released": "17:00"}, "future": {"column": "close", "released": "15:00", "bar": bar}}
        keys = {"target": "spot", "horizons": [1], "members": ["pooled"], "series": series}
        data = {"spot": table.settle + 300, "future": table.assign(settle=settle)}
        return orecast.run(keys, data=data).backtest.query("model == 'ensemble'")

    with_bar = run(table.settle)
    assert with_bar.forecast.sub(with_bar["last"]).corr(with_bar.origin.map(late)) > 0.8
    other = run(table.settle.where(days <= days[600], table.close + late))
    same = (other.forecast == with_bar.forecast).to_numpy()
    assert same[with_bar.origin <= days[600]].all()
    assert not same[with_bar.origin > days[600]].any()
