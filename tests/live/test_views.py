"""The user's own views, on a simulated desk."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

import orecast
from orecast import InputError
from orecast.cli import app
from orecast.report.update_words import update_lines

MILL = "[buying]\nuse = 10\nmax_purchase = 30\nstock = 100\nmin_stock = 50\nmax_stock = 200\n"


def test_a_view_is_stored_beside_the_forecast_scored_and_undone(desk):
    before = desk.ledger().forecast.tolist()
    coming = desk.market.price.iloc[desk.rows]
    desk.update(view={1: coming + 9})
    options = ["--view", f"１＝{coming:,}", "--reason", "<b>mills</b> restock"]
    assert "Your view for" in CliRunner().invoke(app, ["update", str(desk.study), *options]).output
    assert desk.ledger().forecast.tolist() == before
    assert "<b>mills" not in next(desk.folder.rglob("report.html")).read_text(encoding="utf-8")

    today = desk.next_day()
    first = desk.ledger().iloc[0]
    assert (first["view"], first.view_error, first.reason) == (coming, 0, "<b>mills</b> restock")
    assert today.result.decisions.views is None
    assert "closer than the forecast in 1 of 1" in " ".join(update_lines(today))

    orecast.undo(desk.study)
    assert "your view" in " ".join(map(str, orecast.undo(desk.study).edits))
    assert desk.ledger()["view"].iloc[0] == coming + 9


def test_a_view_drives_the_plan_only_if_asked_and_until_it_is_due(desk):
    desk.configure(MILL)
    last = desk.market.price[desk.today]
    plain = desk.update(view={3: last * 1.1}).result.decisions
    assert plain.buying.today.now == plain.views.ensemble_orders["buying"].now
    desk.configure(MILL + "follow_views = true")
    assert desk.update().result.decisions.buying.today.now == 30
    falling = desk.update(view={3: last * 0.9}).result.decisions.buying
    assert falling.today.now == 0
    pd.testing.assert_frame_equal(falling.backtest, plain.buying.backtest)
    rows = desk.next_day().result.decisions.views.rows
    assert (rows.step.tolist(), rows["view"].tolist()) == ([2], [pytest.approx(last * 0.9)])


def test_an_earlier_day_s_view_is_withdrawn_from_the_advice_but_not_from_the_record(desk):
    desk.configure(MILL + "follow_views = true")
    price = round(desk.market.price[desk.today] * 1.1)
    desk.update(view={3: price})
    assert desk.next_day().result.decisions.views
    assert "is withdrawn" in CliRunner().invoke(app, ["update", str(desk.study), "--withdraw-view", "3"]).output
    assert desk.update().result.decisions.views is None
    assert desk.ledger()["view"].dropna().tolist() == [price]
    with pytest.raises(InputError, match="no open view"):
        desk.update(withdraw_view=[3])
    assert orecast.undo(desk.study).result.decisions.views.rows["view"].tolist() == [price]


def test_a_mistyped_view_is_flagged_and_can_be_replaced_on_a_later_day(desk):
    desk.configure(MILL + "follow_views = true")
    last = desk.market.price[desk.today]
    assert "Check your view" in " ".join(update_lines(desk.update(view={3: last * 1.45})))
    today = desk.next_day(view={3: last * 0.97})
    assert today.result.decisions.views.rows.step.tolist() == [3]
    assert today.result.decisions.buying.today.now == 0
    assert "Check your view" not in " ".join(update_lines(today))
    assert desk.ledger()["view"].count() == 2


@pytest.mark.parametrize(
    ("given", "said"),
    [
        ({"view": {2: 900}}, "forecasts 1"),
        ({"view": {3: -50}}, "not its change"),
        ({"view": {3: "9,00"}}, "not a price"),
        ({"view": {"": "900"}}, "not a view"),
        ({"reason": "a hunch"}, "without a view"),
    ],
)
def test_a_mistaken_view_is_refused_and_nothing_is_stored(desk, given, said):
    with pytest.raises(InputError, match=said):
        desk.next_day(**given)
    assert len(desk.ledger(everything=True)) == 2


@pytest.mark.parametrize(("size", "count", "better"), [(1, 60, "view"), (9, 60, "forecast"), (1, 10, "too few")])
def test_the_record_says_whose_were_better(desk, size, count, better):
    ours, theirs = np.random.default_rng(0).normal(0, [3, size], (count, 2)).T
    dates = pd.date_range("2020-01-01", periods=count + 1)
    rows = {"origin": dates[:-1], "date": dates[1:], "horizon": 1, "error": ours, "view_error": theirs}
    record = replace(orecast.latest(desk.study), history=pd.DataFrame(rows).assign(corrected=False)).view_record
    assert record.better.tolist() == [better]
    assert record.view_mae[0] == pytest.approx(np.abs(theirs).mean())
