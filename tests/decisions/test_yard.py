"""Grades that share a yard: their limits, their mix, their savings, and their mornings."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from markets import led_market, study_of
from scipy.optimize import linprog
from typer.testing import CliRunner

import orecast
from orecast import InputError
from orecast.cli import app
from orecast.config.study import Study
from orecast.decisions.inventory.planner import CACHED_RUN, Planner
from orecast.decisions.inventory.plans import SharedPlans
from orecast.decisions.inventory.savings import Books

GRADES = ["heavy", "medium", "light"]
OWN = {"use": 10, "max_purchase": 30, "stock": 70, "min_stock": 50, "max_stock": 200, "holding_cost": 0.1}
MIX = {
    "heavy": {"yield": 0.95, "min_share": 0.2},
    "medium": {"yield": 0.9, "premium": 2},
    "light": {"yield": 0.85, "max_share": 0.4, "tax": 0.01},
}
STEPS = 40


@pytest.fixture(scope="module")
def prices():
    """Each grade follows the leader over some days of its own, at about the same price for its metal."""
    market = led_market(700)
    noise = np.random.default_rng(0).normal(0, 0.004, (700, 3))
    grades = {
        name: market.price.rolling(2 + 2 * index, min_periods=1).mean() * MIX[name]["yield"] * (1 + noise[:, index])
        for index, name in enumerate(GRADES)
    }
    return market.drop(columns="price").assign(**grades).round(1)


def keys_of(prices, **keys):
    start = str(prices.index[-STEPS].date())
    study = study_of(prices, targets=GRADES, horizons=[1, 5], calendar="weekdays", backtest={"start": start}, **keys)
    return study | {"target": "heavy", "members": ["ridge"]}


@pytest.fixture(scope="module")
def result(prices):
    return orecast.run(keys_of(prices, buying=OWN | {"together": {"max_stock": 300}}), data=prices, target="heavy")


@pytest.fixture(scope="module")
def yard(result):
    return result.decisions.shared.yard


def table_of(side="buying", **keys):
    return getattr(Study(targets=GRADES, series={name: {} for name in GRADES}, **{side: keys}), side)


def column(plans, name, today=False):
    return np.array([(plan.today.steps if today else plan.backtest)[name] for plan in plans.values()])


@settings(max_examples=14, derandomize=True, deadline=None)
@given(
    uses=st.tuples(*[st.integers(2, 12)] * 3),
    lots=st.tuples(*[st.sampled_from([None, 5, 8])] * 3),
    delays=st.tuples(*[st.integers(0, 2)] * 3),
    space=st.integers(210, 500),
    intake=st.floats(1.1, 3),
    cash=st.sampled_from([None, 1.5]),
    mixed=st.booleans(),
)
def test_no_plan_breaks_a_limit_that_can_be_met(yard, uses, lots, delays, space, intake, cash, mixed):
    dearest = 1.05 * max(market.last.max() for market in yard.markets.values())
    shared = {"max_stock": space, "max_purchase": intake * sum(uses), "max_spend": cash and cash * sum(uses) * dearest}
    assume(min(intake, cash or 9) * sum(uses) >= 8 + sum(uses) or not any(lots))
    each = {
        name: {"use": use, "lot": lot, "delay": delay} | (MIX[name] if mixed else {})
        for name, use, lot, delay in zip(GRADES, uses, lots, delays, strict=True)
    }
    table = table_of(**OWN, each=each, together=shared | {"use": 0.85 * sum(uses) if mixed else None})
    plans = SharedPlans(replace(yard, scored=15)).plans("buying", table)
    for today in (False, True):
        orders = column(plans, "order" if today else "bought", today)
        stocks = column(plans, "stock", today)
        assert orders.min() >= 0 and orders.max() <= 30 + 1e-6
        assert orders.sum(axis=0).max() <= shared["max_purchase"] + 1e-5
        assert not cash or np.nanmax((orders * column(plans, "price", today)).sum(axis=0)) <= shared["max_spend"] + 1e-3
        assert stocks.sum(axis=0).max() <= space + 1e-5
        assert all(np.allclose(row / lot, np.round(row / lot)) for row, lot in zip(orders, lots, strict=True) if lot)
        # Today nothing is in transit, so with a delay the first steps may be past help. The plan then says so.
        assert stocks.min() >= 50 - 1e-5 or (today and any(delays) and any(p.today.breach for p in plans.values()))
        if mixed:
            used = column(plans, "used", today)
            assert np.allclose([0.95, 0.9, 0.85] @ used, 0.85 * sum(uses))
            shares = used / used.sum(axis=0)
            assert shares[0].min() >= 0.2 - 1e-6 and shares[2].max() <= 0.4 + 1e-6


def cheapest_cost(paid, mixed, write_down):
    """The least cost at known prices, with orders and uses as the unknowns, written apart from the product's."""
    grades, steps = paid.shape
    so_far = np.kron(np.eye(grades), np.tril(np.ones((steps, steps))))
    change = np.hstack([so_far, -so_far])
    total = np.kron(np.ones((1, grades)), np.eye(steps))
    nothing = np.zeros_like(total)
    closing = (paid[:, -1] - write_down) @ change[steps - 1 :: steps]
    cost = np.r_[paid.ravel(), np.zeros(paid.size)] + 0.1 * change.sum(axis=0) - closing
    limits = [(change, 130), (-change, 20), (total @ change, 300 - 210), (np.hstack([total, nothing]), 50)]
    fixed = (np.hstack([np.zeros((paid.size, paid.size)), np.eye(paid.size)]), 10)
    if mixed:
        fixed = (np.hstack([nothing, np.kron([[0.95, 0.9, 0.85]], np.eye(steps))]), 27)
        for weights in ([-0.8, 0.2, 0.2], [-0.4, -0.4, 0.6]):
            limits.append((np.hstack([nothing, np.kron([weights], np.eye(steps))]), 0))
    return linprog(
        cost,
        np.vstack([rows for rows, _ in limits]),
        np.concatenate([np.full(len(rows), most) for rows, most in limits]),
        fixed[0],
        np.full(len(fixed[0]), fixed[1]),
        bounds=[(0, 30)] * paid.size + [(0, None)] * paid.size,
    ).fun


def cost_of(flows, paid, write_down):
    return np.sum(flows.orders * paid + 0.1 * (flows.stocks - 70)) - (paid[:, -1] - write_down) @ (
        flows.stocks[:, -1] - 70
    )


@pytest.mark.parametrize("mixed", [False, True])
def test_with_perfect_foresight_the_plan_is_the_linear_programme(yard, mixed):
    shared = {"max_stock": 300, "max_purchase": 50, "use": 27 if mixed else None}
    planner = Planner(yard, table_of(**OWN, each=MIX if mixed else {}, together=shared))
    paid = planner.paid("actual")[:, :30]
    flows = Books(planner, paid, np.diff(paid, append=paid[:, -1:])).foreseen()
    write_down = planner.write_downs[:, 29]
    assert cost_of(flows, paid, write_down) == pytest.approx(cheapest_cost(paid, mixed, write_down), rel=1e-8)


def test_the_rule_itself_is_the_linear_programme_when_its_forecasts_are_the_truth(yard):
    steps = 15
    markets = {}
    for name, market in yard.markets.items():
        truth = np.r_[market.actual[:steps], np.full(len(market.last) + 20, market.actual[steps - 1])]
        moves = np.lib.stride_tricks.sliding_window_view(np.diff(truth), 19)[: len(market.last)]
        markets[name] = replace(market, moves=moves, news=0 * market.news)
    planner = Planner(replace(yard, markets=markets), table_of(**OWN, together={"max_stock": 300, "max_purchase": 50}))
    # After the last move, the rule runs its stock down. The programme is given as many flat steps to do so.
    paid = np.pad(planner.paid("actual")[:, :steps], [(0, 0), (0, 15)], "edge")
    assert cost_of(planner.backtest(30), paid, 0) == pytest.approx(cheapest_cost(paid, False, 0), rel=1e-7)


def test_the_saving_splits_into_timing_and_mix_as_the_books_show(yard):
    table = table_of(**OWN, each=MIX, together={"use": 27, "max_stock": 300})
    plans = SharedPlans(yard).plans("buying", table)
    savings = plans["light"].savings
    paid, used = (column(plans, name)[:, :-1] for name in ("price", "used"))
    blind = 27 * Planner(yard, table).mix[:, :-1]
    write_down = Planner(yard, table).write_downs[:, -2]
    assert savings is plans["heavy"].savings
    assert savings.timing + savings.mix == pytest.approx(savings.total.saving)
    assert savings.total.saving <= savings.total.perfect
    assert abs(savings.mix * used.sum() - np.sum((blind - used) * paid)) <= 150 * write_down.sum() + 1e-6


def test_sellers_share_their_space_and_their_sales(yard):
    own = {"arrivals": 10, "stock": 70, "min_stock": 50, "max_stock": 200}
    table = table_of("selling", **own, together={"max_stock": 260, "max_sale": 45})
    plans = SharedPlans(yard).plans("selling", table)
    assert column(plans, "stock").min() >= 50 - 1e-6
    assert column(plans, "stock").sum(axis=0).max() == pytest.approx(260)
    assert column(plans, "sold").sum(axis=0).max() == pytest.approx(45)


def test_later_data_changes_no_earlier_order(prices, result):
    keys = keys_of(prices, buying=OWN | {"together": {"max_stock": 300}})
    earlier = orecast.run(keys, data=prices.iloc[:-12], target="light")
    for name, plan in orecast.yard_plan(earlier).items():
        whole = orecast.yard_plan(result)[name].backtest.bought[: len(plan.backtest)]
        assert np.allclose(plan.backtest.bought, whole)


def test_a_grade_with_no_quote_is_taken_to_move_with_the_others(prices):
    late = prices.copy()
    late.iloc[-1] = late.iloc[-2] + 8
    late.loc[late.index[-1], "light"] = np.nan
    result = orecast.run(keys_of(late, buying=OWN | {"together": {"max_stock": 300}}), data=late, target="heavy")
    assert result.decisions.shared.yard.markets["light"].last[-1] == pytest.approx(late.light.iloc[-2] + 8)
    assert orecast.yard_plan(result)["light"].today.outdated == late.index[-2]


def test_one_grade_s_stock_moves_the_others_orders(result):
    plans = orecast.yard_plan(result, stocks={"light": 200, "heavy": 60, "medium": 60})
    assert [plan.today.now for plan in plans.values()] == pytest.approx([5, 5, 0], abs=5)
    assert sum(plan.today.steps.stock[0] for plan in plans.values()) <= 300 + 1e-6
    assert orecast.buying(result, stock_today=20).today.urgent


def test_a_stock_that_overfills_the_yard_is_not_blamed_on_the_other_grades(result):
    plans = orecast.yard_plan(result, stocks={"light": 2000, "heavy": 60, "medium": 60})
    assert [name for name, plan in plans.items() if plan.today.breach] == ["light"]
    assert all(plan.today.overflow == plan.today.steps.date[0] for plan in plans.values())


@pytest.mark.parametrize(
    ("keys", "named"),
    [
        ({"together": {"max_stock": 140}}, "min_stock add up to 150"),
        ({"together": {"max_purchase": 25}, "max_purchase": 20}, "use, together.max_purchase. Each step needs 30"),
        ({"together": {"max_spend": 100}}, "use, together.max_spend"),
        ({"together": {"use": 100}}, "together.use, max_purchase"),
        ({"together": {"use": 20}, "min_share": 0.4}, "min_share add up to 1.2"),
        ({"together": {"use": 40}, "each": {"heavy": {"min_share": 0.9}}}, "max_purchase, min_share"),
        ({"together": {"max_purchase": 35}, "max_purchase": 50, "lot": 40}, "One lot of heavy"),
        ({"each": {"hevy": {}}}, "not a target of this study. The nearest are: heavy"),
        ({"each": {"stock": 5}}, r"such as \[buying.each.heavy\]"),
        ({"each": {"light": {"yield": 85}}, "together": {"use": 20}}, "each.light.*yield"),
        ({"each": {"light": {"yield": 0.85}}}, "`yield` has an effect here only"),
        ({"together": {"max_stok": 300}}, "max_stock"),
        ({"each": {"light": {"yeild": 0.85}}}, 'Did you mean "yield"'),
        ({"each": {"light": {}}, "togther": {"use": 20}}, r'\[buying\]: "togther".*Did you mean "together"'),
        ({"together": {"use": 20}, "light": {"stock": 60}}, r"such as \[buying.each.light\]"),
        ({"together": {"use": 20}, "lot": 40}, r"One lot \(40\) is more than max_purchase \(30\)"),
    ],
)
def test_limits_that_clash_are_refused_by_name_before_any_model_runs(prices, keys, named):
    fits = []
    with pytest.raises(InputError, match=named):
        orecast.run(keys_of(prices, buying=OWN | keys), data=prices, target="heavy", progress=lambda *n: fits.append(n))
    assert not fits


STUDY = """targets = ["heavy", "medium", "light"]
horizons = [1, 5]
calendar = "weekdays"
members = ["ridge"]
backtest.start = {start}
[series]
heavy = {{ file = "prices.csv", column = "heavy" }}
medium = {{ file = "prices.csv", column = "medium" }}
light = {{ file = "prices.csv", column = "light" }}
[buying]
use = 10
stock = 70
min_stock = 50
together = {{ max_stock = 300, max_purchase = 60 }}
each.light.use = 5
"""


@pytest.fixture
def study(prices, tmp_path):
    prices.iloc[:-3].rename_axis("date").to_csv(tmp_path / "prices.csv")
    path = tmp_path / "mill.toml"
    path.write_text(STUDY.format(start=prices.index[-15].date()))
    return path


def test_a_morning_takes_every_stock_and_says_the_same_everywhere(prices, study, monkeypatch):
    sent = []
    monkeypatch.setattr("orecast.live.notify.webhooks", lambda: ["mock"])
    monkeypatch.setattr("orecast.live.notify.send", lambda lines: sent.append("\n".join(lines)) or [])
    day = prices.iloc[-3]
    quotes = [f"--quote={name}={day[name]}" for name in ("heavy", "medium")]
    stocks = ["--stock=heavy=40", "--stock=Light=1８0"]
    done = CliRunner().invoke(app, ["update", str(study), *quotes, f"--on={day.name.date()}", *stocks, "--lang=en"])
    assert done.exit_code == 0, done.output
    folder = study.with_name("mill-forecast")
    plan = pd.read_csv(folder / "plan.csv")
    first = plan.groupby("target").first()
    assert list(plan) == ["date", "target", "quantity", "price", "stock"]
    assert (first.stock - first.quantity).to_dict() == pytest.approx({"heavy": 30, "medium": 60, "light": 175})
    assert plan.groupby("date").stock.sum().max() <= 300 + 1e-6
    (message,) = sent
    for text in (done.output, message, *((folder / name).read_text() for name in ("index.html", "summary.txt"))):
        assert "Stock is 290 in all" in text
        assert "Below the safety stock: heavy" in text
        assert "new as the others" in text
    issued = orecast.show(study, 1, target="medium").result.decisions.buying.today.now
    assert issued == pytest.approx(first.quantity["medium"])

    CliRunner().invoke(app, ["update", str(study), "--target=light", "--stock=18", "--lang=en"])
    assert "Stock is 128 in all" in (folder / "index.html").read_text()
    assert orecast.undo_all(study)["light"].result.decisions.buying.today.stock == 180
    with pytest.raises(InputError, match="whose stock"):
        orecast.update_all(study, stock={"": 5})


def test_a_study_that_gains_targets_keeps_its_data_and_ledger_and_loses_none_going_back(prices, study):
    many = study.read_text()
    one = many.replace('targets = ["heavy", "medium", "light"]', 'target = "medium"').split("[buying]")[0]
    study.write_text(one)
    orecast.update(study)
    day = prices.iloc[-3]
    orecast.update(study, quote={name: day[name] for name in GRADES}, on=day.name.date())
    study.write_text(many)
    updates = orecast.update_all(study)
    assert orecast.ledger(study, target="medium").origin.nunique() == 2
    assert {today.briefing.issue.origin for today in updates.values()} == {day.name.date()}
    study.write_text(one)
    assert orecast.update(study).briefing.issue.origin == day.name.date()
    assert orecast.ledger(study).origin.nunique() == 2


@pytest.mark.slow
def test_a_series_keeps_its_history_and_typed_quotes_whatever_its_role_or_name(prices, study):
    text = study.read_text().split("[buying]")[0]

    def morning(targets, day=None, name="heavy"):
        edited = text.replace('["heavy", "medium", "light"]', str(targets))
        study.write_text(edited.replace("\nheavy =", f"\n{name} ="))
        typed = {"quote": dict(prices.loc[day, GRADES]), "on": day.date()} if day else {}
        return orecast.update_all(study, **typed)

    def stored(target, series):
        return orecast.values(study, target=target, series=series).value.sort_index(ascending=False).tolist()

    morning(["heavy", "light"])
    prices.iloc[-13:-3].rename_axis("date").to_csv(study.with_name("prices.csv"))
    morning(["heavy", "light"], prices.index[-3])
    morning(["medium", "heavy"], prices.index[-2])
    assert stored("medium", "light") == pytest.approx(prices.light.iloc[:-1].tolist())
    morning(["medium", "thick", "light"], name="thick")
    for target, column in (("medium", "medium"), ("thick", "heavy"), ("light", "light")):
        assert stored(target, target) == pytest.approx(prices[column].iloc[:-1].tolist())
    assert orecast.ledger(study, target="thick").origin.nunique() == 3
    assert orecast.show(study, 1, target="light").reproduced
    assert orecast.ledger(study.rename(study.with_name("works.toml")), target="thick").origin.nunique() == 3


def test_a_cached_backtest_solves_only_its_last_run_and_gives_the_same_orders(result, yard, monkeypatch):
    cache = {}
    table = result.study.buying
    count = yard.scored
    Planner(yard, table).backtest(count - 1, cache)
    fresh = Planner(yard, table).backtest(count)
    solved = []
    solve = Planner._solve
    monkeypatch.setattr(Planner, "_solve", lambda self, row, *a, **k: solved.append(row) or solve(self, row, *a, **k))
    again = Planner(yard, table).backtest(count, cache)
    assert 0 < len(solved) <= CACHED_RUN < count
    np.testing.assert_array_equal(again.orders, fresh.orders)

    solved.clear()
    capped = table.together.model_copy(update={"max_spend": 1e9})
    Planner(yard, table.model_copy(update={"together": capped})).backtest(count, cache)
    assert len(solved) == count
