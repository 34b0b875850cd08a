"""The ways in which today's data arrives, and what is refused."""

import os

import numpy as np
import pandas as pd
import pytest
from desks import Desk

import orecast
from orecast.report.update_words import update_lines


def stored(desk, name):
    return orecast.show(desk.study, desk.ledger().origin.max()).series[name].rows.groupby("date").value.last()


@pytest.mark.parametrize(
    "spoil",
    [
        lambda market: (market.price * 1.13).to_csv(),
        lambda market: market.leader.rename("price").to_csv(),
        lambda market: (market.price / 7).tail(3).to_csv(),
        lambda market: (market.price * 2.2).tail(1).to_csv(),
    ],
    ids=["with tax", "another series", "in dollars", "one row in another unit"],
)
def test_a_target_that_is_not_the_stored_one_is_held_back_and_the_right_one_is_then_taken(desk, spoil):
    before = desk.ledger()
    (desk.folder / "price.csv").write_text(spoil(desk.market[: desk.rows + 1]))
    assert update_lines(desk.update())[0].startswith('Held back: "price"')
    pd.testing.assert_frame_equal(desk.ledger(), before)
    today = desk.next_day()
    assert not today.held
    assert today.result.timeline.panel.quoted[:, 0].tolist() == desk.market.price[: desk.rows].tolist()


def test_an_unreadable_target_is_refused_with_the_store_untouched(desk):
    before = desk.store.read_bytes()
    (desk.folder / "price.csv").write_text("Your login has expired.\n")
    with pytest.raises(orecast.InputError, match=r"price\.csv"):
        desk.update()
    assert desk.store.read_bytes() == before


def test_a_refused_first_update_leaves_no_store(tmp_path):
    desk = Desk(tmp_path)
    (tmp_path / "price.csv").unlink()
    with pytest.raises(orecast.InputError):
        desk.update()
    assert not desk.store.exists()
    assert orecast.latest(desk.study) is None
    assert desk.ledger().empty


def test_an_export_with_fewer_decimals_is_the_same_series(desk):
    desk.market = desk.market.round()
    assert desk.next_day().fresh


def test_a_bad_driver_stops_nothing_is_warned_of_once_and_is_named_every_day(desk):
    for spoil, raised in ((lambda file: file.unlink(), 1), (lambda file: file.write_text("Log in."), 0)):
        desk.rows += 1
        desk.export()
        spoil(desk.folder / "leader.csv")
        today = desk.update()
        assert today.fresh
        assert sum(alert.kind == "unreadable" for alert in today.raised) == raised
        assert any('"leader" could not be read' in line for line in update_lines(today))
    assert today.result.timeline.panel.quoted[-1, 1] == desk.market.leader.iloc[239]
    assert "unreadable" not in {alert.kind for alert in desk.next_day().briefing.warnings}


def test_a_driver_with_no_value_among_the_recent_rows_is_no_fault(desk):
    today = desk.update(data=desk.market[236:241].assign(leader=np.nan))
    assert today.fresh
    assert "unreadable" not in {alert.kind for alert in today.briefing.warnings}


def test_a_driver_that_the_study_takes_from_elsewhere_starts_afresh(desk):
    (desk.market.leader * 9)[: desk.rows].to_csv(desk.folder / "other.csv")
    desk.edit("leader.csv", "other.csv")
    today = desk.update()
    np.testing.assert_allclose(today.result.timeline.panel.quoted[:, 1], 9 * desk.market.leader[: desk.rows])
    assert any("other.csv, whose values are not the earlier ones" in str(edit) for edit in today.edits)


@pytest.mark.parametrize("first", [np.nan, 0.0, 9999.0], ids=["blank", "zero", "slip"])
def test_a_driver_s_value_that_comes_late_is_not_lost(desk, first):
    true = desk.market.leader.iloc[240]
    desk.market.iloc[240, 1] = first
    desk.rows += 1
    desk.next_day()
    desk.market.iloc[240, 1] = true
    assert desk.next_day(last=8).result.timeline.panel.quoted[240, 1] == true


def test_of_a_pattern_s_exports_the_newest_wins_and_none_is_lost(desk):
    desk.edit("price.csv", "price [?]*.csv")
    prices = desk.market.price
    exports = {"z": prices[:240], "y": prices[239:241] + np.array([0, 4]), "x": prices[240:242], "w": prices[242:243]}
    for age, (name, rows) in enumerate(exports.items()):
        rows.to_csv(file := desk.folder / f"price [{name}].csv")
        os.utime(file, (1e9 + age, 1e9 + age))
    assert desk.update().result.timeline.panel.quoted[:, 0].tolist() == prices[:243].tolist()
    desk.store.unlink()
    assert orecast.run(desk.study).timeline.panel.quoted[:, 0].tolist() == prices[:243].tolist()


def test_a_typed_quote_is_kept_while_the_file_only_repeats_itself(desk):
    tomorrow = desk.market.index[desk.rows]
    typed = desk.update(quote={"price": "1,001", "leader": "９５０"}, on=tomorrow)
    assert typed.result.timeline.panel.quoted[-1].tolist() == [1001, 950]
    desk.update(quote=990, on=desk.today)
    assert not desk.update().issued
    desk.update(quote=1002, on=tomorrow)
    assert stored(desk, "price")[-2:].tolist() == [990, 1002]
    assert desk.next_day().briefing.forecast["last"][0] == desk.market.price[tomorrow]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"quote": 1000}, "needs its date"),
        ({"quote": "soon", "on": "2019-12-03"}, "not a number"),
        ({"quote": 1000, "on": "2219-12-03"}, "in the future"),
        ({"quote": 1000, "on": "2009-12-03"}, "before the series begins"),
        ({"quote": {"prise": 1000}, "on": "2019-12-03"}, "price, leader"),
    ],
)
def test_a_mistyped_quote_is_refused(desk, options, cause):
    with pytest.raises(orecast.InputError, match=cause):
        desk.update(**options)


def test_files_under_any_name_find_their_series_and_the_old_file_undoes_nothing(desk, tmp_path):
    desk.market.iloc[238, 0] += 3
    desk.market[230:242].to_csv(tmp_path / "download (3).csv")
    today = desk.update(files=[tmp_path / "download (3).csv"])
    assert today.result.timeline.panel.quoted[-1].tolist() == desk.market.iloc[241, :2].tolist()
    assert "Yours is used" in str(*desk.update().notes)
    assert stored(desk, "price").tolist() == desk.market.price[:242].tolist()
    desk.market.noise.to_csv(tmp_path / "other.csv")
    with pytest.raises(orecast.InputError, match="holds none of the study's series"):
        desk.update(files=[tmp_path / "other.csv"])


def test_a_script_feeds_a_study_that_names_no_files(tmp_path):
    desk = Desk(tmp_path)
    desk.edit("file =", "# file =")
    desk.update(data=desk.market[:240])
    today = desk.update(data=desk.market[["price"]][240:241])
    assert today.briefing.forecast["last"][0] == desk.market.price.iloc[240]
    assert "unreadable" not in {alert.kind for alert in today.briefing.warnings}


def test_a_month_is_one_row_whichever_day_labels_it(desk):
    desk.configure("[series.output]")
    months = pd.Series([10.0, 11.0, 12.0, 13.0], pd.date_range("2019-05-01", periods=4, freq="MS"))
    desk.update(data={"output": months[:3]})
    desk.update(data={"output": months[1:].set_axis(months.index[1:] + pd.offsets.MonthEnd())})
    assert orecast.values(desk.study, series="output").value.tolist() == [13, 12, 11, 10]


def test_a_derived_target_with_a_misspelt_part_is_refused(desk):
    desk.configure("[series.margin]\nsum = { price = 1, leeder = -1 }")
    desk.edit('target = "price"', 'target = "margin"')
    with pytest.raises(orecast.InputError, match=r"leeder.*leader"):
        desk.update()


def test_a_driver_that_is_blank_in_the_newest_export_comes_from_the_older_ones(tmp_path):
    desk = Desk(tmp_path)
    desk.market[:230].to_csv(tmp_path / "export1.csv")
    desk.market[230:235].assign(leader=np.nan).to_csv(tmp_path / "export2.csv")
    for name in ("price", "leader"):
        desk.edit(f"{name}.csv", "export*.csv")
    latest = orecast.run(desk.study).timeline.panel.quoted[-1]
    assert latest.tolist() == [desk.market.price.iloc[234], desk.market.leader.iloc[229]]


def test_a_price_with_long_decimals_that_held_is_no_move(desk):
    for day in desk.market.index[desk.rows : desk.rows + 2]:
        desk.update(quote=desk.market.price[desk.today] + 1 / 3, on=day)
    held = desk.ledger().query("horizon == 1").iloc[-2]
    assert held.actual == held["last"]
