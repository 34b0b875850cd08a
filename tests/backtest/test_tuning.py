from typing import ClassVar

import numpy as np
import pandas as pd
import pytest
from markets import dataset_of, led_market

from orecast.backtest.tuning import candidates, gapped_folds, tune
from orecast.forecasters.base import Fitted, Model, NoChange
from orecast.forecasters.registry import MODELS

MARKET = led_market()


class Follower(Model):
    """Forecasts `share` of the leader's last move. The planted share is near 0.9."""

    space: ClassVar[dict[str, tuple]] = {"share": (-1.0, 0.0, 0.3, 0.9, 3.0)}
    share: float = 0.3

    def fit(self, window, seed):
        if self.share < 0:
            raise ValueError("a share below zero")
        return Fitted(self, (1,), {"steps": np.arange(1, window.steps + 1)})

    def forecast(self, fitted, inputs, first):
        return self.share * inputs.changes[first:, 1:2] / np.sqrt(fitted.arrays["steps"])


def test_the_planted_setting_is_chosen_and_a_failed_one_is_passed_over():
    history = dataset_of(MARKET)
    tuned = tune(Follower(), history, 500, 0)
    assert tuned.model == Follower(share=0.9)
    scores = tuned.table.set_index("share").score
    assert list(scores.index) == [0.3, -1.0, 0.0, 0.9, 3.0]
    assert np.isnan(scores[-1.0])
    assert scores[0.0] == pytest.approx(1)
    assert tuned.table.query("chosen").share.tolist() == [0.9]


def test_rows_from_the_backtests_start_on_change_nothing():
    changed = MARKET.copy()
    changed.iloc[400:] *= -100
    tables = [tune(MODELS["pca-bp"], dataset_of(market), 400, 0).table for market in (MARKET, changed)]
    assert tables[0].score.nunique() > 1
    pd.testing.assert_frame_equal(*tables)


def test_folds_follow_each_other_and_each_fit_ends_a_longest_horizon_earlier():
    folds = gapped_folds(dataset_of(MARKET, horizons=[1, 20]))
    assert [fold.first - fold.refit for fold in folds] == [20, 20, 20]
    assert [fold.stop for fold in folds] == [folds[1].first, folds[2].first, len(MARKET) - 20]


@pytest.mark.parametrize("name", MODELS)
def test_every_models_candidates_are_valid_distinct_and_few_with_the_preset_first(name):
    found = candidates(MODELS[name], 0)
    assert found[0] == MODELS[name]
    assert len({repr(model) for model in found}) == len(found) <= 12


@pytest.mark.parametrize(("model", "before"), [(Follower(), 60), (NoChange(), 500)])
def test_with_too_few_rows_or_nothing_to_vary_the_given_model_stands(model, before):
    tuned = tune(model, dataset_of(MARKET), before, 0)
    assert tuned.model == model
    assert tuned.table.score.isna().all()
    assert tuned.table.chosen[0]
