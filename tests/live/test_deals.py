"""The record of real deals, on simulated prices."""

import io
import random
import shutil
import sqlite3
from contextlib import closing
from datetime import date

import numpy as np
import pandas as pd
import pytest
from desks import Desk
from typer.testing import CliRunner

import orecast
from orecast.cli import app
from orecast.config.deals import Deal
from orecast.live.ingest import Arrivals, take_in
from orecast.live.stock import opening_stocks
from orecast.report.yard import yard_lines
from orecast.runner.deals import deal_entries
from orecast.runner.studies import open_study
from orecast.store import deals as store
from orecast.store.database import opened

BUYING = "[buying]\nuse = 100\nstock = 1000\nmin_stock = 300\nmax_stock = 3000\nmax_purchase = 400\n"
SELLING = "[selling]\narrivals = 50\nstock = 500\nmin_stock = 0\nmax_stock = 2000\nmax_sale = 300\n"
# The number of an update that follows the first, and one that entered a count.
AFTER_THE_COUNT = 3


@pytest.fixture
def yard(desk):
    desk.configure(BUYING)
    return desk


def quote(desk, back=0):
    return float(desk.market.price.iloc[desk.rows - 1 - back])


def day(desk, back=0):
    return desk.market.index[desk.rows - 1 - back].date()


def stock(today, plan="buying"):
    return getattr(today.result.decisions, plan).today.stock


def enter(desk, on=None, accept=False, update=1, **given):
    """Pass entries through the gate and store them, without forecasting."""
    study, sources = open_study(desk.study)
    entries, _ = deal_entries(study, "price", on, **given)
    with opened(desk.store, write=True) as database:
        intake = take_in(database, study, Arrivals(sources, deals=entries, accept=accept or ()))
        store.add_deals(database, update, intake.record.changed)
    return intake


def counted(intake):
    return [(deal.quantity, deal.price) for deal in intake.record.deals("bought")]


def sheet(desk, rows, name="deals.csv", headers=("日期", "数量（吨）", "单价（元/吨）")):
    pd.DataFrame(rows, columns=headers).to_csv(desk.folder / name, index=False)
    return desk.folder / name


def test_the_stock_rolls_from_the_last_count_and_mistakes_are_taken_back(yard):
    yard.rows += 1
    yard.export()
    yard.update(stock=1200)
    assert stock(yard.next_day()) == 1200
    today = yard.update(bought=(250, quote(yard)), on=day(yard))
    assert stock(today) == 1200 + 250 - 100
    assert f"count of 1,200 on {day(yard, 1)}" in " ".join(today.briefing.lines)
    assert stock(yard.update(bought=(70, quote(yard)), on=day(yard))) == 1420
    assert stock(orecast.undo(yard.study)) == 1350
    assert stock(yard.update(remove_deal=1, bought=(205, quote(yard)), on=day(yard))) == 1305
    assert orecast.deals(yard.study)[["number", "status"]].values.tolist() == [[3, "taken"], [1, "removed"]]
    assert stock(yard.next_day(stock=900)) == 900
    assert stock(yard.next_day()) == 800
    # What is bought on the day of the order leaves that much less to buy.
    urgent = yard.update(stock=0, bought=(150, quote(yard)), on=day(yard, -1)).result.decisions.buying.today
    assert (urgent.now, urgent.steps["stock"][0]) == (400 - 150, 300)

    def rows():
        with closing(sqlite3.connect(yard.store)) as database:
            return list(database.iterdump())

    before = rows()
    yard.update()
    assert rows() == before


def test_rolled_stock_is_that_of_a_plain_loop_in_any_order_of_entry(yard, tmp_path):
    yard.update(stock=1500)
    counted_on = day(yard)
    yard.rows += 9
    yard.export()
    holiday = day(yard, 3)
    transit = f"in_transit = [{{ date = {day(yard, 1)}, quantity = 33 }}]\n"
    stop = f"exceptions = [{{ start = {holiday}, end = {holiday}, use = 0 }}]\n"
    shutil.copy(yard.store, tmp_path / "counted")
    steps = [each.date() for each in yard.market.index]
    for seed in range(4):
        chance = random.Random(seed)
        delay = chance.randrange(4)
        per_day = seed % 2
        yard.configure(f"{BUYING}delay = {delay}\nper_day = {str(bool(per_day)).lower()}\n{transit}{stop}")
        deals = [
            (day(yard, back), chance.randrange(50, 300), quote(yard, back)) for back in chance.sample(range(13), 5)
        ]
        arrivals = [(steps[steps.index(when) + delay], quantity) for when, quantity, _ in deals]
        expected = 1500 + 33 + sum(quantity for when, quantity in arrivals if counted_on < when <= day(yard))
        for each in pd.date_range(counted_on, day(yard))[1:]:
            expected -= 100 * (each.date() != holiday and (per_day or each.weekday() < 5))
        for _ in range(2):
            shutil.copy(tmp_path / "counted", yard.store)
            chance.shuffle(deals)
            for when, quantity, price in deals[:2]:
                enter(yard, when, update=AFTER_THE_COUNT, bought=(quantity, price))
            intake = enter(yard, update=AFTER_THE_COUNT, deals=sheet(yard, deals[chance.randrange(3) :]))
            keys = opening_stocks(intake.study, {"price": intake})["buying"]["price"].keys
            assert keys["stock_today"] == expected
            coming = [(each.date, each.quantity) for each in keys["in_transit"]]
            assert coming == sorted(each for each in arrivals if each[0] > day(yard))


def test_a_slip_is_held_back_until_it_is_accepted(yard):
    price = quote(yard)
    slips = [(250, 10 * price), (price, 7), (4000, price)]
    today = yard.update(bought=[(250, price), *slips], on=day(yard))
    assert len(today.held) == 3
    enter(yard, day(yard), bought=(250, price))
    enter(yard, day(yard, 200), bought=(250, quote(yard, 200)))
    intake = enter(yard, date(2099, 1, 1), bought=(250, price))
    doubts = [each.doubt for each in intake.record.stored.values()]
    assert doubts == ["", "price", "swapped", "quantity", "repeated", "old", "late"]
    assert counted(intake) == [(250, price)]
    # A bare accept answers for the last update's doubts alone.
    assert len(yard.update(accept=True).held) == 3
    assert len(counted(enter(yard, accept_deal=5))) == 5


def test_a_spreadsheet_read_again_adds_only_what_changed(yard):
    rows = [(day(yard, back), 30.0, quote(yard, back)) for back in (3, 3, 2, 1)]
    assert len(counted(enter(yard, deals=sheet(yard, rows)))) == 4
    assert not enter(yard, deals=sheet(yard, rows)).record.changed
    enter(yard, remove_deal=3)
    assert len(counted(enter(yard, deals=sheet(yard, rows, "deals (1).csv")))) == 3
    rows[-1] = (day(yard, 1), 35.0, quote(yard, 1))
    assert [size for size, _ in counted(enter(yard, deals=sheet(yard, rows, "copy.csv")))] == [30, 30, 35]
    # Neither another supplier's sheet of those days, nor an export of today alone, takes anything away.
    other = [(day(yard, back), 41.0, quote(yard, back)) for back in (3, 1)]
    assert len(enter(yard, deals=sheet(yard, other)).record.held) == 1
    assert len(counted(enter(yard, deals=sheet(yard, other), accept=True))) == 5
    assert len(counted(enter(yard, deals=sheet(yard, [(day(yard), 30.0, quote(yard))])))) == 6
    # The weighbridge's figure for a deal that was typed must not count beside it.
    enter(yard, day(yard, 5), bought=(200, quote(yard, 5)))
    assert len(counted(enter(yard, deals=sheet(yard, [(day(yard, 5), 198.6, quote(yard, 5))], "scale.csv")))) == 7


def test_a_ledger_is_read_as_people_keep_it(yard):
    cells = [
        ["2024年废钢采购台账", *[""] * 5],
        ["序号", "采购日期", "品种", "净重(kg)", "含税单价", "金额"],
        [1, "2024年3月1日", "price", "30,500", "2,450", 74725],
        [2, "", "PRICE", 28000, 2460, 68880],
        [3, "2024/3/4", "轻薄料", 9000, 1900, 17100],
        [4, "2024.3.5", "price", 31000, "", ""],
        ["合计", "", "", 98500, 2400, 160705],
    ]
    pd.DataFrame(cells).to_excel(yard.folder / "台账.xlsx", index=False, header=False)
    entries, left_out = deal_entries(open_study(yard.study)[0], "price", None, deals=yard.folder / "台账.xlsx")
    first = date(2024, 3, 1)
    assert entries["price"].sheets[0].deals == [Deal(first, "bought", 30.5, 2450), Deal(first, "bought", 28, 2460)]
    assert [note.key for note in left_out] == ["deals.other_grades", "deals.unpriced"]


@pytest.mark.parametrize(
    ("given", "key"),
    [
        ({"bought": "500"}, "bad_deal"),
        ({"bought": "5oo@2450"}, "bad_figure"),
        ({"bought": (float("nan"), 2450)}, "bad_figure"),
        ({"sold": "-5@2450"}, "bad_quantity"),
        ({"remove_deal": "x"}, "bad_number"),
        ({"remove_deal": 7}, "unknown_number"),
        ({"held": {"leader": 3}}, "no_hedge"),
        ({"deals": pd.DataFrame({"date": ["2024-03-01"], "price": [5]})}, "no_headers"),
        ({"deals": pd.DataFrame({"date": ["2024-03-01"], "qty": ["many"], "price": [5]})}, "no_number"),
        ({"deals": pd.DataFrame({"date": ["03/04/2024"], "qty": [1], "price": [5]})}, "unclear_dates"),
    ],
)
def test_what_cannot_be_read_is_refused(yard, given, key):
    with pytest.raises(orecast.InputError) as refusal:
        enter(yard, day(yard), **given)
    assert refusal.value.message.key == f"deals.{key}"


@pytest.mark.slow
def test_savings_are_counted_by_hand_and_the_plan_knows_nothing_of_later_prices(yard):
    yard.configure(f"{BUYING}premium = 2\ntax = 0.1\n{SELLING}")
    paid = (yard.market.price.iloc[: yard.rows] + 2) * 1.1
    month = paid[f"{day(yard, 30):%Y-%m}"]
    rows = [(month.index[1], 100, month.iloc[1] - 3, "buy"), (month.index[5], 300, month.iloc[5] + 0.5, "采购")]
    rows.append((month.index[2], 50, yard.market.price[month.index[2]] + 1, "sell"))
    today = yard.update(deals=pd.DataFrame(rows, columns=["Date", "Qty", "Price", "Side"]), out=yard.folder / "out")
    bought, sold = orecast.savings(yard.study).to_dict("records")
    assert (bought["saved_on_market"], sold["saved_on_market"]) == pytest.approx((300 - 150, 50))
    assert bought["month_average"] == pytest.approx(month.mean())
    orders = today.result.decisions.buying.backtest.set_index("date").loc[bought["month"]]
    planned = np.average(orders.price, weights=orders.bought)
    assert bought["saved_on_plan"] == pytest.approx((planned - bought["price"]) * 400, abs=0.01)
    assert 'id="savings"' in (yard.folder / "out/report.html").read_text(encoding="utf-8")

    # Neither later prices, nor a count, nor a backtest that ends earlier changes that month's plan.
    yard.market.iloc[yard.rows :] *= 1.02
    yard.rows += 4
    yard.edit(
        "[buying]", f"[backtest]\nstart = {today.result.backtest.origin.min():%F}\nend = {month.index[0]:%F}\n[buying]"
    )
    assert yard.next_day(stock=2900).savings.plan_price[0] == pytest.approx(planned)


@pytest.mark.slow
def test_a_seller_rolls_too_from_the_command_line(yard):
    yard.configure(SELLING)
    yard.update(stock=600)
    yard.rows += 1
    yard.export()
    terms = ["--sold", f"120＠{quote(yard)}", "--on", str(day(yard)), "--lang", "zh"]
    done = CliRunner().invoke(app, ["update", str(yard.study), *terms])
    assert "此后入库 50，售出 120" in done.output
    assert stock(yard.update(sold=(30, quote(yard)), on=day(yard, -1)), "selling") == 600 + 50 - 120 - 30
    table = pd.read_csv(io.BytesIO(CliRunner().invoke(app, ["savings", str(yard.study)]).stdout_bytes))
    assert table.quantity.tolist() == [120]


def test_the_hedge_advises_the_change_from_what_is_held(desk):
    desk.configure('[hedge]\nside = "buy"\nquantity = 1000\nfutures.leader.lot = 10\n')
    today = desk.update(held={"leader": 7})
    legs = today.result.decisions.hedge.legs
    assert legs.lots_to_trade[0] == legs.lots[0] - 7
    assert "You hold 7 lots of leader (long)." in " ".join(today.briefing.lines)
    for lots in (7000, -7, 1.5):
        with pytest.raises(orecast.InputError):
            desk.update(held={"leader": lots})
    assert "lots_held" not in orecast.undo(desk.study).result.decisions.hedge.legs


@pytest.mark.slow
def test_grades_of_a_mix_roll_by_the_use_that_was_advised(tmp_path):
    grades = (
        "[buying.together]\nuse = 100\n[buying.each.price]\nmin_share = 0.3\n[buying.each.leader]\nmin_share = 0.2\n"
    )
    desk = Desk(tmp_path, keys=f"[backtest]\nstart = START\n{BUYING}{grades}")
    desk.edit("START", str(day(desk, 10)))
    desk.edit('target = "price"', 'targets = ["price", "leader"]')
    first = orecast.update_all(desk.study, stock={"price": 900, "leader": 700})
    used = {name: today.result.decisions.buying.today.steps["used"][0] for name, today in first.items()}
    desk.rows += 1
    desk.export()
    with pytest.raises(orecast.InputError, match="whose deal"):
        orecast.update_all(desk.study, bought=(200, quote(desk)), on=day(desk))
    second = orecast.update_all(desk.study, bought=("price", 200, quote(desk)), on=day(desk))
    assert stock(second["price"]) == pytest.approx(900 + 200 - used["price"])
    assert stock(second["leader"]) == pytest.approx(700 - used["leader"])
    assert "rolled forward" in " ".join(yard_lines(today.result for today in second.values()))
    assert orecast.savings(desk.study).target.tolist() == ["price"]
    # What one grade has bought today comes off the limit that all share.
    desk.edit("[buying.together]", "[buying.together]\nmax_purchase = 300")
    made = ("price", 220, quote(desk))
    third = orecast.update_all(desk.study, stock={"price": 400, "leader": 0}, bought=made, on=day(desk, -1))
    assert sum(today.result.decisions.buying.today.now for today in third.values()) == pytest.approx(300 - 220)
    desk.rows += 5
    desk.export()
    assert "A new count is needed" in " ".join(orecast.update_all(desk.study)["leader"].briefing.lines)


def test_a_row_whose_grade_is_mended_counts_once(tmp_path):
    desk = Desk(tmp_path, keys=f"[backtest]\nstart = START\n{BUYING}")
    desk.edit("START", str(day(desk, 10)))
    desk.edit('target = "price"', 'targets = ["price", "leader"]')

    def read(grade, name):
        file = sheet(desk, [(day(desk), grade, 60, quote(desk))], name, ("日期", "品种", "数量", "单价"))
        orecast.update_all(desk.study, deals=file, accept=True)
        return orecast.deals(desk.study).query("status in ('taken', 'accepted')").target.tolist()

    assert read("price", "deals.csv") == ["price"]
    assert read("leader", "deals.csv") == ["leader"]
    # Under another name, it may be a mended row or a deal of its own, so the user is asked once.
    assert read("price", "other.csv") == ["price"]
    (held,) = orecast.deals(desk.study).query("status == 'held'").itertuples()
    assert "under another grade" in held.doubt
    orecast.update_all(desk.study, accept_deal=f"leader={held.number}")
    assert read("price", "other.csv") == ["price", "leader"]


def test_a_renamed_spreadsheet_is_known_by_the_rows_that_kept_their_grade(tmp_path):
    desk = Desk(tmp_path, keys="[backtest]\nstart = START")
    desk.edit("START", str(day(desk, 10)))
    desk.edit('target = "price"', 'targets = ["price", "leader"]')
    for name, grade in {"monday.csv": "price", "tuesday.csv": "leader"}.items():
        rows = [(day(desk, 1), "price", 50, quote(desk)), (day(desk), grade, 60, quote(desk))]
        file = sheet(desk, rows, name, ("日期", "品种", "数量", "单价"))
        orecast.update_all(desk.study, deals=file, accept=True, out=tmp_path / "out" if grade == "leader" else None)
    standing = orecast.deals(desk.study).query("status != 'dropped'")
    assert standing[["target", "quantity"]].values.tolist() == [["price", 50], ["leader", 60]]

    each = orecast.savings(desk.study)
    total = pd.read_csv(tmp_path / "out/savings.csv")
    assert total.quantity.sum() == 110
    assert total.saved_on_market.sum() == pytest.approx(each.saved_on_market.sum())
    assert ((total.market - total.price) @ total.quantity) == pytest.approx(each.saved_on_market.sum())
    assert "All targets" in (tmp_path / "out/index.html").read_text(encoding="utf-8")
    assert "[All targets] In" in CliRunner().invoke(app, ["savings", str(desk.study)]).stderr


def test_a_count_includes_the_deliveries_that_were_recorded_before_it(yard):
    yard.update(stock=1000, bought=(250, quote(yard)), on=day(yard, -1))
    counted = yard.update(stock=1240)
    assert stock(counted) == 990
    assert "taken to include 250" in " ".join(counted.briefing.lines)
    assert stock(yard.update(stock=1240, bought=(70, quote(yard)), on=day(yard, -1))) == 990
    assert stock(yard.next_day()) == 1240 + 70 - 100


def test_a_count_ten_times_too_large_is_held_back_until_it_is_confirmed(yard):
    yard.update(stock=900)
    slip = yard.update(stock=8500)
    assert stock(slip) == 900
    assert "a stock of 8,500" in str(*slip.held)
    assert str(*slip.held) in " ".join(yard.update().briefing.lines)
    assert stock(yard.update(accept=True)) == 8500
    assert orecast.undo(yard.study).held == slip.held
    assert stock(yard.update(stock=8500)) == 8500
    assert not yard.update(stock=850).held


def test_another_target_has_none_of_the_first_one_s_deals_and_stock_until_it_is_the_target_again(tmp_path):
    desk = Desk(tmp_path, keys="[buying]\nuse = 10\nmax_purchase = 30\nstock = 100\nmin_stock = 50\nmax_stock = 200")
    desk.update(bought=(20, desk.market.price[desk.today]), on=desk.today, stock=120)
    desk.edit('target = "price"', 'target = "leader"')
    assert not desk.update().briefing.stocks
    assert orecast.deals(desk.study).empty
    desk.edit('target = "leader"', 'target = "price"')
    assert desk.update().briefing.stocks["buying"].stock == 120
    assert orecast.deals(desk.study).quantity.tolist() == [20]
