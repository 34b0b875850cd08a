"""The rule and the linear programme, against brute force and against each other."""

from itertools import product

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from orecast.decisions.inventory.limits import Limits, make_shared_limits
from orecast.decisions.inventory.optimiser import order_for, simulate_orders, target_stocks, waiting_values
from orecast.decisions.inventory.programme import Prices, Programme, Waiting
from orecast.decisions.trading import positions

quick = settings(max_examples=40, derandomize=True, deadline=None)
seeds = st.integers(0, 2**31)


def steady_limits(shape, use, intake, least, most, holding, lot=None):
    return Limits(*(np.full(shape, float(value)) for value in (use, intake, least, most, holding)), lot)


def cheapest_orders(prices, limits, stock, waiting=()):
    steps = len(prices)
    free = make_shared_limits(None, np.zeros((1, steps + 1)))[0]
    programme = Programme([limits], free, np.zeros(1, int), None, np.array([stock]), np.zeros((1, steps)))
    rises = np.diff(prices, append=prices[-1])
    return programme.solve(Prices(prices[None], prices[None], rises[None]), waiting).orders[0]


def cost(orders, prices, limits, stock):
    stocks = stock + np.cumsum(orders - limits.use)
    if (stocks < limits.least - 1e-6).any() or (stocks > limits.most + 1e-6).any():
        return np.inf
    return orders @ prices + limits.holding @ stocks - stocks[-1] * prices[-1]


@quick
@given(seeds, st.sampled_from([None, 1.0, 2.0]))
def test_the_programme_finds_what_brute_force_finds(seed, lot):
    rng = np.random.default_rng(seed)
    prices, limits = rng.normal(100, 5, 5), steady_limits(5, 1, 4, 2, rng.integers(4, 9), rng.normal(), lot)
    plans = {
        orders: cost(np.array(orders), prices, limits, 3) for orders in product(range(0, 5, int(lot or 1)), repeat=5)
    }
    found = cheapest_orders(prices, limits, 3)
    assert cost(found, prices, limits, 3) == pytest.approx(min(plans.values()))
    assert not lot or not np.any(found % lot)


@quick
@given(seeds, st.integers(2, 9))
def test_with_no_news_the_rule_orders_what_the_programme_does(seed, stock):
    rng = np.random.default_rng(seed)
    limits = steady_limits((1, 40), 1, 3, 2, 9, 0.3)
    limits.use[0, :8], limits.least[0, 5:8] = rng.integers(0, 3, 8), 6
    drift = np.r_[rng.normal(0, 2, 8), np.zeros(22)]
    target = target_stocks(limits, drift[None], np.zeros(1), 1.0)
    prices = np.r_[0, drift, np.zeros(9)].cumsum()
    assert simulate_orders(target, limits, stock, 0)[0] == pytest.approx(cheapest_orders(prices, limits[0], stock)[0])


@quick
@given(seeds, st.integers(2, 9))
def test_with_the_value_of_waiting_the_programme_orders_what_the_rule_does(seed, stock):
    limits = steady_limits((1, 40), 1, 3, 2, 9, 0.3)
    drift = np.r_[np.random.default_rng(seed).normal(0, 1, 8), np.zeros(22)]
    news = np.ones(1)
    target = target_stocks(limits, drift[None], news, 1.0)
    waiting = Waiting(2, 1.0, waiting_values(limits, drift[None], news, 1.0)[0])
    ordered = cheapest_orders(np.r_[0, drift, np.zeros(9)].cumsum(), limits[0], stock, [waiting])[0]
    assert simulate_orders(target, limits, stock, 0)[0] == pytest.approx(ordered)


def test_the_prospect_of_news_keeps_stock_off_both_limits():
    limits, drift = steady_limits((2, 40), 1, 3, 0, 15, 0.0), np.array([[-0.01] * 20, [0.01] * 20])
    assert target_stocks(limits, drift, np.zeros(2), 1.0).tolist() == [0, 15]
    assert all(0 < target < 15 for target in target_stocks(limits, drift, np.ones(2), 1.0))


@quick
@given(st.floats(-50, 50), st.floats(0, 12), st.sampled_from([None, 0.5, 3.0]))
def test_an_order_keeps_within_limits_whatever_the_target(target, left, lot):
    order = order_for(target, left, 5, 12, 6, lot)
    assert 0 <= order <= 6
    assert 5 - 1e-6 <= left + order <= 12 + 1e-6


@quick
@given(seeds)
def test_the_first_position_is_that_of_the_best_sequence(seed):
    drift = np.random.default_rng(seed).normal(0, 1, (4, 3))
    held = 0
    for moves, position in zip(drift, positions(drift, 0.4), strict=True):
        runs = {
            run: moves @ run - 0.4 * np.abs(np.diff([held, *run, 0])).sum() for run in product((-1, 0, 1), repeat=3)
        }
        assert max(total for run, total in runs.items() if run[0] == position) == pytest.approx(max(runs.values()))
        held = position
