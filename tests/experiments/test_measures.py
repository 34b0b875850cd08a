import numpy as np
import pandas as pd
import pytest
from markets import days

from orecast.experiments.trial import comparisons, errors, over_seeds
from orecast.stats.metrics import direction_precision, direction_recall


def table(count=200, seed=0, **forecasts):
    """A long table in which each model forecasts a function of the actual move and of its own noise."""
    random = np.random.default_rng(seed)
    move = random.normal(size=count)
    common = {"origin": days(count), "horizon": 1, "last": 100.0, "actual": 100 + move, "unit": 1.0}
    return pd.concat(
        pd.DataFrame({"model": name, "seed": number, "forecast": 100 + each(move, random.normal(size=count)), **common})
        for name, seeds in forecasts.items()
        for number, each in enumerate(seeds)
    )


def sees(share, noise=0.3):
    return lambda move, random: share * move + noise * random


@pytest.mark.parametrize("measure", ["rmse", "direction"])
def test_a_model_that_sees_the_move_is_better_whichever_way_round_it_is_asked(measure):
    found = comparisons(table(good=[sees(0.8)], blind=[sees(0)]), [("good", "blind"), ("blind", "good")], measure)
    assert found.outcome.tolist() == ["better", "worse"]
    assert found.p_value[0] == pytest.approx(found.p_value[1])


def test_equally_good_models_seldom_differ():
    tables = [table(seed=seed, a=[sees(0.3)], b=[sees(0.3)]) for seed in range(60)]
    assert sum(comparisons(each, [("a", "b")]).outcome[0] != "tie" for each in tables) <= 7


def test_identical_forecasts_tie():
    found = comparisons(table(a=[sees(0, 0)] * 2, b=[sees(0, 0)] * 2), [("a", "b")])
    assert (found.outcome[0], found.p_value[0]) == ("tie", 1)


def test_one_lucky_seed_makes_no_winner():
    lucky = table(a=[sees(1), sees(0, 0.5), sees(0, 0.5)], b=[sees(0)] * 3)
    assert comparisons(lucky, [("a", "b")]).outcome[0] == "tie"
    assert over_seeds(lucky).set_index("model").best["a"] == pytest.approx(0.3, abs=0.05)


def test_one_dreadful_seed_does_not_hide_that_every_seed_loses():
    found = comparisons(table(a=[sees(0, 9), sees(0, 1), sees(0, 1)], b=[sees(0, 0)] * 3), [("a", "b")])
    assert (found.outcome[0], found.seeds_won[0]) == ("worse", 0)


def test_calling_no_change_is_a_miss_and_a_flat_row_is_left_out():
    rows = pd.DataFrame({"last": 10, "forecast": [11, 10, 9, 11], "actual": [12, 12, 12, 10]})
    assert direction_recall(rows) == pytest.approx(1 / 3)
    assert direction_precision(rows) == pytest.approx(1 / 2)


def test_a_few_origins_decide_nothing_and_a_missing_model_is_left_out():
    found = comparisons(table(12, a=[sees(1)], b=[sees(0)]), [("a", "b"), ("a", "failed")])
    assert found.outcome.tolist() == ["too few"]


def test_a_price_that_crosses_zero_has_no_percentage_error():
    found = errors(pd.DataFrame({"last": 1.0, "forecast": [1.0, -1.0], "actual": [4.0, -5.0]}))
    assert (found["mae"], found["rmse"]) == (3.5, pytest.approx(12.5**0.5))
    assert np.isnan(found["mape"])
