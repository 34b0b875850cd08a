from dataclasses import replace
from itertools import permutations

import numpy as np
import pytest
from markets import dataset_of, led_market

from orecast.backtest.explain import shares
from orecast.backtest.splits import Split
from orecast.backtest.walk import stack_folds, walk
from orecast.forecasters.ridge import Ridge


class Counted(Ridge):
    def fit(self, window, seed):
        FITS.append(len(window.features))
        return super().fit(window, seed)


FITS = []
MARKET = led_market(400)


def walked(rows, cache, market=MARKET, progress=None):
    FITS.clear()
    splits = [Split(refit, refit, min(refit + 100, rows), (1, 2)) for refit in (100, 200, 300)]
    return stack_folds(walk({"ridge": Counted()}, dataset_of(market.iloc[:rows]), splits, 0, cache, progress)["ridge"])


def test_one_more_day_fits_nothing_and_gives_what_a_fresh_walk_gives():
    cache = {}
    walked(350, cache)
    cached = walked(351, cache)
    assert FITS == []
    np.testing.assert_array_equal(cached, walked(351, {}))


def test_a_changed_value_refits_only_the_windows_that_hold_it():
    cache, revised = {}, MARKET.copy()
    revised.iloc[250, 1] *= 1.01
    walked(350, cache)
    walked(350, cache, revised)
    assert FITS == [301]


def test_the_same_numbers_at_another_frequency_are_fitted_afresh():
    cache, daily = {}, dataset_of(MARKET)
    FITS.clear()
    for history in (daily, replace(daily, features=replace(daily.features, step="weekly"))):
        walk({"ridge": Counted()}, history, [Split(300, 300, 400, (1, 2))], 0, cache)
    assert FITS == [301, 301]


def test_an_interrupted_walk_resumes():
    def interrupt(done, total):
        if done == 2:
            raise KeyboardInterrupt

    cache = {}
    with pytest.raises(KeyboardInterrupt):
        walked(350, cache, progress=interrupt)
    totals = []
    walked(350, cache, progress=lambda done, total: totals.append(total))
    assert totals == [1]


def test_shares_are_shapley_values_where_parts_act_in_pairs():
    pull = np.random.default_rng(0).normal(size=(4, 4))

    def value(absent):
        present = ~np.isin(range(4), absent)
        return np.array(present @ pull @ present)

    slow = np.zeros(4)
    for order in permutations(range(4)):
        for place, part in enumerate(order):
            slow[part] += (value(order[place + 1 :]) - value(order[place:])) / 24
    np.testing.assert_allclose(shares(value, range(4)), slow)
