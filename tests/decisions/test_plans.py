import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from markets import random_walks

import orecast
from orecast import InputError
from orecast.report.decisions import decisions_part


@settings(max_examples=20, derandomize=True, deadline=None)
@given(
    selling=st.booleans(),
    flow=st.floats(0.5, 12),
    room=st.floats(60, 2000),
    lot=st.sampled_from([None, 3, 7.5]),
    per_day=st.booleans(),
    delay=st.integers(0, 3),
    risk_aversion=st.sampled_from([0, 0.3]),
)
def test_no_plan_breaks_a_limit(result, selling, flow, room, delay, **keys):
    keys |= {"stock": 50 + room / 2, "max_stock": 50 + room}
    plan = (
        orecast.selling(result, arrivals=flow, **keys)
        if selling
        else orecast.buying(result, use=flow, delay=delay, **keys)
    )
    orders = plan.backtest["sold" if selling else "bought"]
    assert orders.between(0, 30).all()
    assert plan.backtest.stock.between(50 - 1e-6, 50 + room + 1e-6).all()
    assert plan.today.steps.order.between(0, 30 + 1e-6).all()
    within = plan.today.steps.stock.between(50 - 1e-6, 50 + room + 1e-6)
    # With a delay and nothing in transit, the first steps are past help, and the plan says so.
    assert within.all() or (delay and plan.today.breach)
    assert not keys["lot"] or np.allclose(np.r_[orders, plan.today.steps.order] % keys["lot"], 0)
    assert plan.savings.total.saving <= plan.savings.total.perfect + 1e-6 or delay


@pytest.mark.parametrize(("side", "sign", "column"), [("buying", 1, "bought"), ("selling", -1, "sold")])
def test_the_saving_is_what_the_books_show(result, side, sign, column):
    plan = getattr(result.decisions, side)
    rows = plan.backtest.dropna()
    prices = rows.price.to_numpy()

    def cost(orders):
        stock = 100 + sign * np.cumsum(orders - 10)
        return (sign * orders @ prices + 0.1 * stock.sum() - stock[-1] * prices[-1]) / (10 * len(prices))

    def keeping(level):
        orders, stock = [], 100
        for _ in prices:
            orders.append(np.clip(10 + sign * (level - stock), 0, 30))
            stock += sign * (orders[-1] - 10)
        return np.array(orders)

    total = plan.savings.total
    assert np.allclose(rows.stock, 100 + sign * np.cumsum(rows[column] - 10))
    assert total.saving == pytest.approx(
        min(cost(keeping(50)), cost(keeping(rows.stock.mean()))) - cost(rows[column].to_numpy())
    )
    assert 0 < total.low < total.saving < total.perfect


def test_later_data_changes_no_earlier_decision(run, market, mill, processor):
    tables = {"buying": mill | {"per_day": True, "delay": 2, "risk_aversion": 0.1}, "selling": processor}
    tables |= {"trading": {"fee": 0.1, "slippage": 0.1}}
    cut, other = market.index[600], market.copy()
    other.iloc[601:] = market.iloc[601:].to_numpy()[::-1] * 1.1
    one, *others = (
        run(prices, **tables).decisions for prices in (market, other.drop(other.index[602:612]), market[:cut])
    )
    for found in others:
        for piece, column in (("buying", "bought"), ("selling", "sold"), ("trading", "position")):
            early, again = (getattr(d, piece).backtest.set_index("origin")[column][:cut] for d in (one, found))
            assert len(again) > 200
            assert np.allclose(early[again.index], again)


def test_todays_order_is_the_one_that_the_backtest_would_place(result):
    rows = result.decisions.buying.backtest
    plan = orecast.buying(result, stock_today=rows.stock.iloc[-2])
    assert plan.today.now == pytest.approx(rows.bought.iloc[-1])
    pd.testing.assert_frame_equal(plan.backtest, rows)


@pytest.mark.parametrize("count", [6, pytest.param(60, marks=pytest.mark.slow)])
def test_random_walks_show_no_saving_and_no_profit_beyond_chance(run, mill, processor, count):
    tables = {"buying": mill, "selling": processor, "trading": {"fee": 0, "slippage": 0}}
    found = [run(random_walks(700, "abc", seed), **tables).decisions for seed in range(count)]
    # A 95% interval is wrong now and then, so even a few walks are allowed one false claim.
    allowed = max(1, 0.08 * count)
    assert sum(d.selling.savings.total.verdict == "skill" for d in found) <= allowed
    assert sum(d.buying.savings.total.verdict == "skill" for d in found) <= allowed
    assert sum(d.trading.verdict == "skill" for d in found) <= allowed


def test_stock_below_safety_is_bought_at_once(result):
    today = orecast.buying(result, stock_today=20).today
    assert (today.urgent, today.now, today.days) == (True, 30, 2)
    assert today.breach == today.steps.date[0]
    assert today.weeks.order.sum() == pytest.approx(today.steps.order.sum())


def test_winter_stock_is_built_in_time_and_a_shutdown_uses_nothing(result):
    winter = {"start": "2021-01-15", "end": "2021-02-15", "min_stock": 600, "max_stock": 700}
    before = {"start": "2020-11-01", "end": "2021-05-01", "max_stock": 700}
    shutdown = {"start": "2021-07-05", "end": "2021-07-09", "use": 0, "max_purchase": 0}
    plan = orecast.buying(result, exceptions=[before, winter, shutdown])
    rows = plan.backtest.set_index("date")
    assert plan.breaches == 0
    assert rows.stock["2021-01-15":"2021-02-15"].min() >= 600
    assert rows.stock["2021-07-02":"2021-07-09"].nunique() == 1


def test_use_by_calendar_day_goes_on_over_a_weekend(result):
    rows = orecast.buying(result, per_day=True).backtest
    assert np.allclose((rows.bought - rows.stock.diff())[1:], 10 * (rows.date - rows.origin).dt.days[1:])


def test_orders_arrive_after_their_delay_beside_those_in_transit(result):
    dates = result.timeline.ahead["date"]
    steps = orecast.buying(result, delay=2, in_transit=[{"date": dates[1].date(), "quantity": 25}]).today.steps
    assert steps.stock[:3].tolist() == pytest.approx([90, 105, 95 + steps.order[0]])


def test_premium_and_tax_are_paid_over_the_index(result):
    paid = orecast.buying(result, premium=20, tax=0.13).backtest.price
    assert np.allclose(paid, (result.decisions.buying.backtest.price + 20) * 1.13, equal_nan=True)


def test_aversion_to_risk_buys_earlier_and_sells_earlier(result):
    plain = result.decisions
    assert orecast.buying(result, risk_aversion=0.5).backtest.stock.mean() > plain.buying.backtest.stock.mean() + 10
    assert orecast.selling(result, risk_aversion=0.5).backtest.stock.mean() < plain.selling.backtest.stock.mean() - 10


@pytest.mark.parametrize(
    ("keys", "named"),
    [
        ({"min_stock": 300}, "min_stock.*max_stock"),
        ({"use": 31}, "use.*max_purchase"),
        ({"use": 25, "per_day": True}, "use.*max_purchase"),
        ({"use": 25, "lot": 20}, "use.*max_purchase"),
        ({"lot": 20, "max_stock": 60}, "lot.*min_stock.*max_stock"),
        ({"exceptions": [{"start": "2021-01-01", "end": "2021-02-01", "min_stock": 300}]}, "min_stock.*max_stock"),
        ({"stok": 1}, "stock"),
    ],
)
def test_limits_that_cannot_be_met_are_named_before_any_model_runs(market, mill, keys, named):
    study = {"target": "price", "series": {"price": {}}, "buying": mill | keys}
    with pytest.raises(InputError, match=named):
        orecast.run(study, data=market, progress=lambda *_: pytest.fail("a model ran"))


@pytest.mark.parametrize(
    "keys", [{"average": "week", "horizons": [1, 4]}, {"horizons": [1]}, {"backtest": {"start": "2030-01-01"}}]
)
def test_odd_studies_still_get_a_plan_and_a_report(run, market, mill, keys):
    result = run(market[:-2], buying=mill | {"use": 2, "per_day": True}, call={}, **keys)
    assert len(result.decisions.buying.backtest) == result.backtest.origin.nunique()
    assert result.decisions.buying.today.steps.stock.between(50 - 1e-6, 200).all()
    assert decisions_part(result).sections[-1].anchor == "buying"


@pytest.mark.parametrize("delay", [1, 3])
def test_a_limit_on_purchases_binds_the_day_of_the_order(result, mill, delay):
    tomorrow = orecast.buying(result, **mill).today.steps.date[0].date()
    closed = [(pd.Timestamp("2020-09-07").date(), pd.Timestamp("2020-09-11").date()), (tomorrow, tomorrow)]
    exceptions = [{"start": start, "end": end, "max_purchase": 0} for start, end in closed]
    plan = orecast.buying(result, delay=delay, exceptions=exceptions, stock_today=50)
    assert plan.today.steps.order[:2].tolist() == [0, 30]
    assert plan.backtest.set_index("date").bought["2020-09-07":"2020-09-11"].tolist() == [0] * 5
