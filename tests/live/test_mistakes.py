"""Mistakes are held back or can be taken back, and once mended they leave no trace in today's forecast."""

import os
import shutil
import tempfile
from datetime import date, datetime, timedelta
from pathlib import Path
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
import pytest
from desks import Desk
from hypothesis import Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, precondition, rule, run_state_machine_as_test
from markets import led_market

import orecast
from orecast.backtest.distribution import QUANTILES
from orecast.live import gate, update
from orecast.live.alerts import AlertCondition
from orecast.messages import Message
from orecast.report.update_words import update_lines

NUMBERS = ["last", "forecast", *QUANTILES]
YARD = "buying = { use = 1000, max_purchase = 3000, stock = 10000, min_stock = 5000, max_stock = 20000 }"


def prices(today):
    return today.result.timeline.panel.quoted[:, 0].tolist()


def tomorrow(desk):
    return desk.market.index[desk.rows]


def fresh_run(desk, market):
    keys = {"target": "price", "horizons": [1, 3], "members": ["ridge"], "calendar": "weekdays"}
    return orecast.run({**keys, "series": {"price": {}, "leader": {"lag_days": 0}}}, data=market[["price", "leader"]])


def assert_same_forecast(today, run):
    ours, theirs = today.briefing.forecast, run.forecast.query("model == 'ensemble'")
    assert ours.origin.tolist() == theirs.origin.tolist()
    np.testing.assert_allclose(ours[NUMBERS], theirs[NUMBERS], rtol=1e-7)


@pytest.mark.parametrize(
    ("back", "value", "cause"),
    [(0, 8335, "far outside"), (0, -990, "far outside"), (30, 1000, "weeks ago"), (-30, 1000, "long after")],
)
def test_an_implausible_quote_is_held_back_first_and_then_accepted(desk, back, value, cause):
    day, true = desk.market.index[desk.rows - 1 - back], desk.market.price[: desk.rows].tolist()
    today = desk.update(quote=value, on=day)
    first = update_lines(today)[0]
    assert prices(today) == true
    assert all(part in first for part in (cause, f"{value:,}", f"{day:%Y-%m-%d}", f"{true[-1 - max(back, 0)]:,.10g}"))
    assert desk.update().held == today.held
    accepted = desk.update(accept=True)
    assert (value in prices(accepted), accepted.held) == (True, [])
    assert prices(orecast.undo(desk.study)) == true


def test_accept_answers_only_the_latest_doubt_and_says_what_it_took(desk):
    desk.update(quote={"price": 995, "leader": 99999}, on=tomorrow(desk))
    desk.rows += 1
    assert len(desk.update(quote=8335, on=tomorrow(desk)).held) == 2
    today = desk.update(accept=True)
    assert [str(edit) for edit in today.edits] == ['Accepted: "price" at 8,335 on 2019-12-04.']
    assert ["leader" in str(held) for held in today.held] == [True]
    assert desk.update(quote=8340, on=tomorrow(desk), accept=True).held == today.held


def test_a_missed_day_that_is_filled_in_is_named_and_an_ordinary_day_is_not(desk):
    assert not desk.update(quote=995, on="2019-12-04").edits
    filled = desk.update(quote=996, on="2019-12-03")
    assert [str(edit) for edit in filled.edits] == ['Added to the history: "price" at 996 on 2019-12-03.']


def test_a_held_quote_that_is_put_right_is_explained_as_if_it_had_been_right(desk, tmp_path):
    other = Desk(tmp_path / "other")
    shutil.copy(desk.store, other.store)
    desk.update(quote=8335, on=tomorrow(desk))
    pd.testing.assert_frame_equal(desk.next_day().briefing.changes, other.next_day().briefing.changes)


def test_a_leap_small_enough_to_be_real_is_used_and_pointed_out(desk):
    wrong = round(0.8 * desk.market.price[desk.today])
    today = desk.update(quote=wrong, on=tomorrow(desk))
    assert prices(today)[-1] == wrong
    assert any("typing error" in str(alert) for alert in today.raised)
    assert not any("typing error" in str(alert) for alert in desk.next_day().briefing.warnings)


@pytest.mark.parametrize("mend", [orecast.undo, lambda study: orecast.update(study, remove="2019-12-03")])
def test_a_warning_raised_by_a_mistake_goes_with_it(desk, monkeypatch, mend):
    def signs(result, ledger):
        return [
            AlertCondition(
                "model", "skill", Message("daily.lost_skill", count=60), len(result.timeline.panel.origins) > 240
            )
        ]

    monkeypatch.setattr(update, "health_conditions", signs)
    assert "model" in [alert.kind for alert in desk.next_day().raised]
    assert "model" not in [alert.kind for alert in mend(desk.study).briefing.warnings]


def test_a_quote_on_a_closed_day_or_in_the_future_is_held_until_newer_data_comes(desk):
    desk.edit("simulated = true", "")
    assert "closed" in str(desk.update(quote=1000, on="2019-12-07").held[0])
    assert "future" in str(desk.update(quote=1000, on=date.today() + timedelta(9)).held[0])
    assert not desk.next_day().held


def test_a_new_level_is_let_in_by_the_next_value_as_in_a_fresh_run(desk):
    desk.market.iloc[desk.rows :, 0] *= 1.6
    assert len(desk.next_day().held) == 1
    today = desk.next_day()
    assert not today.held
    assert_same_forecast(today, fresh_run(desk, desk.market[: desk.rows]))
    assert desk.ledger().actual[0] == pytest.approx(desk.market.price.iloc[desk.rows - 2])


def test_run_holds_back_a_file_s_newest_row_and_accepts_it(tmp_path):
    desk = Desk(tmp_path)
    for wrong in (
        desk.market.price[:240].rename({desk.today: pd.Timestamp("2019-12-01")}),
        desk.market.price[:240].mask(np.arange(240) == 239, 8335),
    ):
        wrong.to_csv(tmp_path / "price.csv")
        assert repr(orecast.run(desk.study)).startswith("Held back")
        assert orecast.run(desk.study, accept=True).forecast.origin[0] == wrong.index[-1]


def test_a_bar_is_held_until_its_release_time(desk, monkeypatch):
    desk.edit('column = "price"', 'column = "price"\nreleased = "15:00"\ntimezone = "Asia/Shanghai"')
    for hour, held in ((11, 1), (16, 0)):
        now = datetime(2019, 12, 3, hour, tzinfo=ZoneInfo("Asia/Shanghai"))
        monkeypatch.setattr(gate, "local_now", lambda study, name, now=now: now)
        desk.rows = 241
        desk.export()
        assert len(desk.update().held) == held


@pytest.mark.parametrize(("rolls", "held"), [("", 0), ("roll_dates = [2019-04-01]", 1)])
def test_a_proposed_time_holds_back_a_futures_bar_and_no_spot_quote(desk, monkeypatch, rolls, held):
    timing = 'released = "17:00"\ntimezone = "Asia/Shanghai"\nproposed = ["released"]'
    desk.edit('column = "price"', f'column = "price"\n{timing}\n{rolls}')
    morning = datetime(2019, 12, 3, 11, tzinfo=ZoneInfo("Asia/Shanghai"))
    monkeypatch.setattr(gate, "local_now", lambda study, name: morning)
    desk.rows = 241
    desk.export()
    assert len(desk.update().held) == held


def test_a_removed_value_takes_its_forecast_along_and_undo_brings_both_back(desk):
    first = desk.ledger()
    second = desk.next_day().briefing.ledger
    removed = desk.update(remove=desk.today)
    assert "Removed" in update_lines(removed)[0]
    pd.testing.assert_frame_equal(desk.ledger(), first)
    assert not desk.update().fresh
    assert orecast.values(desk.study, series="price").status[0] == "removed"
    orecast.undo(desk.study)
    pd.testing.assert_frame_equal(desk.ledger(), second)
    with pytest.raises(orecast.InputError, match="no value on 2019-12-25"):
        desk.update(remove={"leader": "2019-12-25"})


def test_an_undone_export_stays_out_until_the_file_changes_and_the_first_cannot_be_undone(desk):
    desk.next_day()
    assert len(prices(orecast.undo(desk.study))) == 240
    with pytest.raises(orecast.InputError, match="nothing to undo"):
        orecast.undo(desk.study)
    assert "undone" in str(desk.update().held[0])
    assert len(prices(desk.next_day())) == 242


@pytest.mark.parametrize("rows", [slice(0, 270), slice(240, 270), slice(235, 270)])
def test_a_wrong_file_that_was_accepted_never_keeps_the_right_one_out(desk, tmp_path, rows):
    for name, factor in (("wrong", 1.25), ("right", 1)):
        (factor * desk.market.price[rows]).to_csv(tmp_path / f"{name}.csv")
    assert desk.update(files=[tmp_path / "wrong.csv"]).held
    assert not desk.update(accept=True).held
    assert prices(desk.update(files=[tmp_path / "right.csv"])) == desk.market.price[:270].tolist()


def test_a_row_deleted_from_the_study_s_file_is_gone(desk):
    desk.rows += 2
    desk.next_day()
    desk.market.iloc[[241, 242], 0] = np.nan
    desk.export()
    assert len(prices(desk.update())) == 241


def test_an_export_of_old_history_hides_no_newer_one_in_a_pile(desk):
    desk.edit("price.csv", "price*.csv")
    desk.update()
    for age, rows in enumerate([slice(240, 241), slice(200, 240)]):
        desk.market.price[rows].to_csv(file := desk.folder / f"price {age}.csv")
        os.utime(file, (4e9 + age, 4e9 + age))
    assert len(prices(desk.update())) == 241


def test_a_longer_history_gives_the_backtest_of_a_fresh_run(tmp_path):
    desk = Desk(tmp_path, 400)
    desk.export(last=100)
    desk.update()
    desk.market[:320].to_csv(tmp_path / "history.csv")
    assert_same_forecast(desk.update(files=[tmp_path / "history.csv"]), fresh_run(desk, desk.market))


def test_the_stock_holds_through_updates_and_edits_and_says_since_when(desk):
    desk.configure(YARD)
    assert "No stock has been entered" in " ".join(desk.update().briefing.lines)
    desk.update(stock=16300)
    desk.edit("use = 1000", "use = 900")
    same_day = desk.update(quote=1001, on=desk.today)
    assert same_day.result.decisions.buying.today.stock == 16300
    assert "assumes" not in " ".join(same_day.briefing.lines)
    assert "16,300 that was entered with the price of 2019-12-02" in desk.next_day().briefing.ledger.advice.iloc[-1]
    assert orecast.run(desk.study).decisions.buying.today.stock == 16300
    desk.update(stock=163)
    assert orecast.undo(desk.study).result.decisions.buying.today.stock == 16300


def test_a_crossed_level_is_worded_afresh_cleared_and_raised_again(desk):
    level = desk.market.price[desk.today] + 5
    desk.configure(f"warnings = {{ above = {level}, off = ['move', 'outside', 'volatility'] }}")
    told = []
    for row, above in enumerate((3, 6, -1, 4), desk.rows):
        today = desk.update(quote=level + above, on=desk.market.index[row])
        crossed = [alert for alert in today.briefing.warnings if "your level" in str(alert)]
        assert all(f"{level + above:,.10g}" in str(alert) for alert in crossed)
        told.append([alert in today.raised for alert in crossed])
    assert told == [[True], [False], [], [True]]


def test_missing_days_are_named_and_a_forecast_from_a_corrected_price_is_counted_apart(desk):
    first = desk.today
    today = desk.update(quote=1000, on=desk.market.index[desk.rows + 2])
    assert "no price for 2019-12-03, 2019-12-04" in str(today.notes[-1])
    assert desk.ledger().actual[:2].isna().tolist() == [True, False]
    record = desk.update(quote=desk.market.price[first] + 2, on=first).briefing.record
    assert desk.ledger().corrected.tolist() == [True, True, False, False]
    assert (record["count"].sum(), record.corrected.sum()) == (0, 1)


def test_the_record_survives_other_horizons_and_an_average_there_and_back(tmp_path):
    desk = Desk(tmp_path, 380)
    desk.update()
    before = desk.next_day().briefing.ledger
    desk.configure('average = "week"')
    desk.update()
    desk.configure("")
    desk.update()
    pd.testing.assert_frame_equal(desk.ledger(), before)
    desk.edit("[1, 3]", "[2]")
    briefing = desk.update().briefing
    assert (len(briefing.ledger), briefing.record["count"].tolist()) == (5, [1, 0, 0])


def test_a_sticky_price_s_range_is_stored_and_scored_as_it_is_shown(tmp_path):
    desk = Desk(tmp_path, market=(led_market(400) / 10).round() * 10)
    desk.update()
    for _ in range(5):
        today = desk.next_day()
        due = today.briefing.ledger.query("horizon == 1").iloc[-2]
        place = "inside" if due.hit else "above" if due.error > 0 else "below"
        assert f"{place} the 80% range of {due.q10:,.0f} to {due.q90:,.0f}" in " ".join(update_lines(today))
    assert (desk.ledger()[QUANTILES] % 10 == 0).all(axis=None)


def test_a_renamed_study_keeps_its_store_and_a_copy_begins_its_own(desk):
    copy = shutil.copy(desk.study, desk.study.with_stem("copy"))
    assert "new store" in str(orecast.update(copy).notes[-1])
    desk.study = desk.study.rename(desk.study.with_stem("废钢"))
    assert len(desk.ledger()) == 2
    assert len(desk.next_day(last=3).briefing.ledger) == 4
    assert not desk.store.exists()


def test_accepting_an_old_correction_does_not_accept_the_newest_slip(desk):
    day = desk.market.index[desk.rows]
    desk.update(quote=desk.market.price[day] + 6000, on=day)
    old = desk.market.index[desk.rows - 30]
    today = desk.update(quote=desk.market.price[old] + 1, on=old, accept=True)
    assert today.briefing.issue.origin == desk.today.date()
    assert today.held


def test_new_rows_at_the_old_level_are_taken_in_after_two_slips_that_confirmed_each_other(desk):
    new = desk.market[["price", "leader"]][desk.rows :][:4].copy()
    new.loc[new.index[:2], "leader"] += 6000
    desk.update(data=new[:1])
    desk.update(data=new[1:2])
    today = desk.update(data=new[2:])
    assert not today.held
    assert today.result.timeline.panel.quoted[-1, 1] == new.leader.iloc[-1]


class Mornings(RuleBasedStateMachine):
    """A user who mistypes, and sooner or later mends it. `known` is what a careful user would have had by then."""

    def __init__(self):
        super().__init__()
        self.desk = Desk(Path(tempfile.mkdtemp()), 150)
        self.known = self.desk.market[["price", "leader"]][:150].copy()
        self.today = self.desk.update()
        self.issued = self.desk.ledger(everything=True)
        self.before = None

    def teardown(self):
        shutil.rmtree(self.desk.folder)

    def change(self, edit, **options):
        self.before = self.known.copy()
        edit(self.known)
        self.known = self.known.sort_index()
        self.today = self.desk.update(**options)
        self.before = None if self.before.equals(self.known) else self.before

    def type(self, day, value, **options):
        def edit(known):
            known.loc[day, "price"] = value

        self.change(edit, quote=value, on=day, **options)

    @property
    def next_day(self):
        return self.known.price.dropna().index[-1] + pd.offsets.BDay()

    @rule(ahead=st.sampled_from([0, 0, 2]), error=st.sampled_from([0, 0, 9, 6000]))
    def quote(self, ahead, error):
        day = self.next_day + pd.offsets.BDay(ahead)
        self.type(day, self.desk.market.price[day] + error)

    @rule(back=st.integers(1, 60))
    def correct_or_fill_in(self, back):
        day = self.next_day - pd.offsets.BDay(back)
        self.type(day, self.desk.market.price[day], accept=back > 5)

    @rule(back=st.integers(1, 4))
    def remove(self, back):
        day = self.known.price.dropna().index[-back]

        def edit(known):
            known.loc[day, "price"] = np.nan

        self.change(edit, remove=day)

    @rule(error=st.sampled_from([0, 11, 6000]), days=st.integers(1, 3), name=st.sampled_from(["price", "leader"]))
    def export(self, error, days, name):
        last = max(self.next_day, self.known.index[-1] + pd.offsets.BDay())
        rows = self.desk.market[["price", "leader"]][last:][:days].copy()
        rows.loc[rows.index[-1], name] += error

        def edit(known):
            for day, row in rows.iterrows():
                known.loc[day] = row

        self.change(edit, data=rows)

    @rule(factor=st.sampled_from([0.7, 1.25]))
    def hand_in_another_grade(self, factor):
        (factor * self.desk.market.price[130:180]).to_csv(file := self.desk.folder / "other.csv")
        self.change(lambda known: None, files=[file])

    @precondition(lambda self: self.before is not None)
    @rule()
    def undo(self):
        self.today = orecast.undo(self.desk.study)
        self.known, self.before = self.before, None

    @invariant()
    def today_s_forecast_is_a_fresh_run_s(self):
        assert_same_forecast(self.today, fresh_run(self.desk, self.known))

    @invariant()
    def no_issued_forecast_has_changed(self):
        columns = ["issue", "origin", "horizon", "issued_at", "date", *NUMBERS]
        now = self.desk.ledger(everything=True)
        assert len(self.issued[columns].merge(now[columns])) == len(self.issued)
        self.issued = now


@pytest.mark.parametrize("examples", [2, pytest.param(60, marks=pytest.mark.slow)])
def test_after_any_mornings_today_s_forecast_is_a_fresh_run_s_and_no_issued_one_has_changed(examples):
    chosen = settings(max_examples=examples, stateful_step_count=12, phases=[Phase.generate])
    run_state_machine_as_test(Mornings, settings=chosen)
