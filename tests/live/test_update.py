"""The daily job against one backtest, and its ledger."""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from desks import Desk
from markets import led_market

import orecast
from orecast.backtest.distribution import QUANTILES
from orecast.report.update_words import update_lines

ISSUED = ["origin", "horizon", "last", "forecast", *QUANTILES, "issued_at"]


def same_as_backtest(ledger, result, columns):
    rows = ledger.merge(result.backtest, on=["model", "origin", "horizon"], suffixes=("", "_run"))
    for name in columns:
        np.testing.assert_allclose(rows[name], rows[f"{name}_run"], rtol=1e-9)
    assert (rows.date == rows.date_run).all()
    return len(rows)


def test_a_month_of_updates_gives_one_backtest_s_forecasts_and_fits_only_when_due(tmp_path):
    desk = Desk(tmp_path / "desk", 240)
    start = desk.update().result.backtest.origin.min()
    fitted = {rows: desk.next_day(last=5).fitted for rows in range(241, 263)}
    # The default start has moved by now, and the store's has not.
    assert {rows: count for rows, count in fitted.items() if count} == {251: 1}
    plain = Desk(tmp_path / "plain", desk.rows, f"backtest.start = {start.date()}")
    result = orecast.run(plain.study)
    assert same_as_backtest(desk.ledger(), result, ["last", "forecast", *QUANTILES, "actual"]) == 2 * 23
    pd.testing.assert_frame_equal(orecast.run(desk.study).backtest, result.backtest)
    record = orecast.latest(desk.study).record.iloc[0]
    due = desk.ledger().query("horizon == 1").dropna(subset="actual")
    assert record["count"] == 22
    assert record.coverage == due.actual.between(due.q10, due.q90).mean()
    assert record.skill == pytest.approx(
        1 - np.hypot.reduce(due.forecast - due.actual) / np.hypot.reduce(due["last"] - due.actual)
    )


def test_the_same_data_again_changes_nothing_and_the_first_line_says_since_when(desk):
    before = desk.store.read_bytes()
    again = desk.update()
    assert desk.store.read_bytes() == before
    assert update_lines(again)[0].startswith(f"No new value of price since {desk.today:%Y-%m-%d}")


def test_a_correction_supersedes_today_s_forecast_and_both_are_kept(desk):
    wrong = desk.ledger()
    desk.market.loc[desk.today, "price"] += 9
    desk.export()
    corrected = desk.update()
    assert (corrected.issued, corrected.fresh) == (True, False)
    assert desk.ledger()["last"].tolist() == [desk.market.price[desk.today]] * 2
    everything = desk.ledger(everything=True)
    pd.testing.assert_frame_equal(everything[everything.superseded][ISSUED], wrong[ISSUED])
    assert set(corrected.briefing.changes.cause) == {"revision"}


def test_missed_days_are_not_filled_in_but_are_scored(desk):
    first = desk.today
    desk.rows += 4
    desk.next_day()
    ledger = desk.ledger()
    assert ledger.origin.unique().tolist() == [first, desk.today]
    assert ledger.actual[:2].tolist() == desk.market.price[first:].iloc[[1, 3]].tolist()


def test_a_target_row_first_seen_late_is_kept_and_rewrites_no_issued_forecast(desk):
    late, value = desk.market.index[desk.rows], desk.market.price.iloc[desk.rows]
    desk.market.loc[late, "price"] = np.nan
    desk.rows += 1
    desk.next_day()
    before = desk.ledger()
    desk.market.loc[late, "price"] = value
    result = desk.next_day(last=6).result
    pd.testing.assert_frame_equal(desk.ledger()[ISSUED][:4], before[ISSUED])
    assert late in result.backtest.origin.tolist()
    assert (before.date[0], np.isnan(before.actual[0])) == (late, True)
    assert desk.ledger().loc[0, ["date", "actual"]].tolist() == [late, value]


def test_a_dropped_origin_withdraws_its_forecast_and_the_one_before_stands_again(desk):
    first = desk.ledger()
    desk.next_day()
    desk.edit('column = "price"', f'column = "price"\ndrop = [{desk.today.date()}]')
    assert not desk.update().issued
    pd.testing.assert_frame_equal(desk.ledger(), first)
    assert desk.ledger(everything=True).withdrawn.tolist() == [False, False, True, True]
    assert desk.next_day().issued


def test_changing_the_study_refits_what_it_affects_and_keeps_the_ledger(desk):
    before = desk.ledger()
    desk.configure('title = "Another title"')
    assert desk.next_day().fitted == 0
    desk.edit('["ridge"]', '["ridge", "sticky"]')
    today = desk.next_day()
    assert today.fitted == len(today.result.evaluation.folds["sticky"])
    assert "settings" in set(today.briefing.changes.cause)
    pd.testing.assert_frame_equal(desk.ledger()[ISSUED][:2], before[ISSUED])


def test_a_renamed_target_keeps_its_history_and_record_and_another_target_starts_its_own(desk):
    desk.edit('target = "price"', 'target = "scrap"')
    desk.edit("series.price", "series.scrap")
    assert len(desk.next_day(last=3).briefing.ledger) == 4
    desk.edit('target = "scrap"', 'target = "leader"')
    today = desk.next_day(last=3)
    assert today.briefing.ledger["last"].tolist() == [desk.market.leader[desk.today]] * 2
    assert "new record" in str(today.notes[-1])
    assert desk.ledger(everything=True).target.unique().tolist() == ["price", "scrap", "leader"]


def test_the_changes_add_up_and_credit_the_driver_that_moved(tmp_path):
    desk = Desk(tmp_path, 250)
    desk.market.iloc[249:251, 1] = desk.market.leader.iloc[248] * np.array([1, 1.02])
    desk.export()
    old, new = desk.update().briefing.forecast, desk.next_day().briefing
    np.testing.assert_allclose(new.changes.groupby("horizon").change.sum(), new.forecast.forecast - old.forecast)
    parts = new.changes.query("horizon == 1").set_index("cause").change
    assert set(parts.index) == {"price", "pattern", "driver", "refit"}
    assert parts["price"] == pytest.approx(new.forecast["last"][0] - old["last"][0])
    assert parts["driver"] == pytest.approx(0.8 * 0.02 * old["last"][0], rel=0.4)


def test_a_weekly_statistic_s_revision_counts_from_the_origin_that_saw_it(tmp_path):
    desk = Desk(tmp_path, keys="[series.stocks]\nlag_days = 0")
    stocks = desk.market.noise[:240:5].copy()
    desk.update(data={"stocks": stocks})
    old = stocks.iloc[-1]
    stocks.iloc[-1] += 7
    today = desk.next_day(data={"stocks": stocks})
    assert today.result.timeline.panel.quoted[-2:, 1].tolist() == [old, old + 7]
    typed = desk.update(quote={"stocks": old + 3}, on=stocks.index[-1])
    assert typed.result.timeline.panel.quoted[-2:, 1].tolist() == [old + 3] * 2


def test_any_issued_forecast_is_shown_again_after_data_settings_and_folder_have_changed(desk, tmp_path):
    origin, issued, prices = desk.today, desk.ledger(), desk.market.price[: desk.today].tolist()
    desk.market.iloc[100] *= 1.01
    desk.configure("backtest.refit_every = 60")
    desk.next_day()
    moved = shutil.move(desk.folder, tmp_path / "moved")
    for file in moved.glob("*.csv"):
        file.unlink()
    shown = orecast.show(moved / "study.toml", origin)
    assert shown.reproduced
    assert shown.data.query("series == 'price'").value.tolist() == prices
    assert shown.result.study.backtest.refit_every is None
    pd.testing.assert_frame_equal(shown.briefing.forecast[ISSUED], issued[ISSUED])
    with pytest.raises(orecast.InputError, match="No forecast was issued for 2019-01-02"):
        orecast.show(moved / "study.toml", "2019-01-02")


def test_run_reads_the_store_and_writes_neither_data_nor_ledger(desk):
    desk.rows += 1
    desk.export(last=3)
    assert orecast.run(desk.study).forecast.origin[0] == desk.today
    desk.rows -= 1
    desk.export(last=3)
    assert not desk.update().issued
    assert len(desk.ledger(everything=True)) == 2


def test_forecasts_of_a_week_s_mean_are_scored_when_the_week_is_over(tmp_path):
    desk = Desk(tmp_path, 382, 'average = "week"')
    desk.edit("[1, 3]", "[1]")
    assert desk.today.day_name() == "Wednesday"
    old, new = desk.update().briefing.forecast, desk.next_day().briefing
    assert new.changes.change.sum() == pytest.approx(new.forecast.forecast[1] - old.forecast[1])
    desk.rows += 4
    desk.next_day()
    means = desk.market.price.resample("W").mean()[old.origin[0] :]
    np.testing.assert_allclose(desk.ledger().actual[:4], [means.iloc[0], np.nan] * 2)
    desk.next_day()
    np.testing.assert_allclose(desk.ledger().actual[:2], means[:2])


def test_a_month_s_mean_changes_by_its_causes_and_is_scored_when_the_month_is_over(tmp_path):
    desk = Desk(tmp_path, 389, 'average = "month"')
    assert str(desk.today.date()) == "2020-06-26"
    desk.update()
    assert "revision" not in set(desk.next_day().briefing.changes.cause)
    desk.next_day()
    assert desk.ledger().query("horizon == 0").actual.tolist() == pytest.approx(
        [desk.market.price["2020-06"].mean()] * 2
    )


def test_an_outcome_across_a_roll_leaves_out_the_gap(tmp_path):
    market = led_market(400).round(1).assign(code=["a"] * 241 + ["b"] * 159)
    market.loc[market.code == "b", "price"] += 50
    desk = Desk(tmp_path)
    desk.edit('column = "price"', 'column = "price"\ncontract = "code"')
    desk.update(data={"price": market[:240]})
    result = desk.update(data={"price": market[238:243]}).result
    assert same_as_backtest(desk.ledger()[:2], result, ["forecast", "actual"]) == 2
    assert desk.ledger().actual[1] == pytest.approx(market.price.iloc[240] + market.price.diff().iloc[242])


def test_a_first_report_that_cannot_be_put_in_place_stops_no_update(tmp_path, monkeypatch):
    def held(staged, file):
        raise PermissionError

    desk = Desk(tmp_path)
    monkeypatch.setattr(Path, "replace", held)
    assert any("report.html" in str(note) for note in desk.update(out=tmp_path / "out").notes)
    assert len(desk.ledger())
