import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from orecast.panel.ticks import price_step, round_to_tick


def walk(step, count=300, start=3000, seed=0):
    return start + step * np.random.default_rng(seed).integers(-6, 7, count).cumsum()


@given(st.sampled_from([0.001, 0.01, 0.25, 0.5, 1, 2, 5, 10, 50]), st.sampled_from([-37, 0, 2845]), st.integers(0, 99))
def test_the_step_of_a_walk_is_recovered(step, start, seed):
    assert price_step(walk(step, start=start, seed=seed)) == step


def test_one_odd_quote_does_not_hide_the_step():
    quotes = walk(10).astype(float)
    quotes[-20] += 3.17
    assert price_step(quotes) == 10


def test_a_market_that_changed_its_step_gets_the_new_one():
    assert price_step(np.concatenate([walk(1, 2000), walk(10)])) == 10


def test_an_index_with_no_step_shows_a_typical_move_to_two_digits():
    assert price_step(3000 + np.random.default_rng(0).normal(0, 30, 300).cumsum()) == 1


@pytest.mark.parametrize(("price", "step", "text"), [(2847.31, 10, "2850.0"), (0.31, 0.1, "0.3"), (-0.2, 1, "0.0")])
def test_prices_round_cleanly(price, step, text):
    assert str(round_to_tick(price, step)) == text
