"""Ranges, chances and verdicts on markets whose truth is known."""

import numpy as np
import pandas as pd
import pytest
from markets import days, random_walks, study_of
from sklearn.metrics import mean_absolute_percentage_error, mean_pinball_loss, root_mean_squared_error

import orecast
from orecast.backtest.calibration import PUBLISHED, calibrated_steps
from orecast.backtest.distribution import QUANTILES


def run(market, **keys):
    return orecast.run(study_of(market, **keys), data=market, models="ridge")


def test_ranges_hold_under_changing_volatility():
    rng = np.random.default_rng(0)
    volatility = 0.01 * np.exp(np.sin(np.arange(2600) / 70))
    market = pd.DataFrame({"price": 1000 * np.exp(np.cumsum(volatility * rng.standard_t(5, 2600)))}, days(2600))
    result = run(market, backtest={"start": market.index[600].date()}, simulated=True)
    assert result.verdicts.coverage.between(0.77, 0.83).all()
    assert (np.diff(result.backtest[QUANTILES]) >= 0).all()
    rows = result.backtest.query("model == 'ensemble' and horizon == 1").dropna()
    covered = rows.actual.between(rows.q10, rows.q90).groupby(volatility[601:] > 0.01).mean()
    assert covered.between(0.75, 0.85).all()


def test_a_price_that_is_mostly_flat_is_scored_on_its_moves_and_in_three_classes():
    rng = np.random.default_rng(0)
    leader = rng.normal(size=1200)
    moves = 10 * np.sign(leader + rng.normal(0, 0.7, 1200)) * (rng.random(1200) < 0.25)
    market = pd.DataFrame({"price": 3000 + np.r_[0, moves[:-1].cumsum()], "leader": 500 + leader.cumsum()}, days(1200))
    result = run(market, horizons=[1])
    scores = result.verdicts.iloc[0]
    assert scores.direction > 0.7
    assert scores.direction_base_rate < 0.6
    assert scores.direction_p_value < 0.01
    assert scores.three_way_base_rate == pytest.approx(0.75, abs=0.04)
    assert scores.three_way == pytest.approx(0.75, abs=0.04)
    latest = result.forecast.query("model == 'ensemble'").iloc[0]
    assert latest.p_flat == pytest.approx(0.75, abs=0.12)
    assert latest.q50 == latest["last"]
    common = result.reliability.query("count > 100")
    assert (common.stated - common.observed).abs().max() < 0.08


def test_a_held_price_with_endless_decimals_is_not_scored_as_a_move():
    rng = np.random.default_rng(0)
    quotes = pd.DataFrame({"price": 3000.0 + 10 * rng.choice([-1, 0, 1], 400, p=[0.1, 0.8, 0.1]).cumsum()}, days(400))
    plain, less_tax = (run(market).verdicts for market in (quotes, quotes / 1.13))
    assert less_tax.coverage.min() > 0.75
    scores = ["direction", "direction_base_rate", "three_way", "three_way_base_rate"]
    np.testing.assert_allclose(less_tax[scores], plain[scores], atol=0.02)


@pytest.mark.parametrize(("count", "flat", "horizon"), [(90, 0, 3), (300, 100, 20)])
def test_a_first_move_does_not_blow_up_later_ranges(count, flat, horizon):
    market = random_walks(count, ["price"])
    market.iloc[:flat] = market.price.iloc[flat]
    result = run(market, horizons=[horizon])
    usual = 0.01 * np.sqrt(horizon)
    assert (result.backtest.q95 / result.backtest["last"] - 1).max() < 6 * usual
    assert (orecast.price_paths(result).iloc[-1] / market.price.iloc[-1] - 1).abs().max() < 12 * usual


def test_scores_match_scikit_learn():
    result = run(random_walks(400, ["price"]))
    rows = result.backtest.query("model == 'ridge' and horizon == 3").dropna()
    scores = result.scores.query("model == 'ridge' and horizon == 3").iloc[0]
    assert scores.rmse == pytest.approx(root_mean_squared_error(rows.actual, rows.forecast))
    assert scores.accuracy == pytest.approx(1 - mean_absolute_percentage_error(rows.actual, rows.forecast))
    pinball = [mean_pinball_loss(rows.actual, rows[q], alpha=a) for q, a in zip(QUANTILES, PUBLISHED, strict=True)]
    assert scores.pinball == pytest.approx(np.mean(pinball))


@pytest.mark.slow
def test_random_walks_are_seldom_credited_with_skill():
    verdicts = [run(random_walks(600, ["price", "a", "b"], seed)).verdicts.verdict for seed in range(200)]
    assert (np.mean(np.array(verdicts) == "skill", axis=0) <= 0.08).all()


@pytest.mark.parametrize("listed", [[1], [1, 5, 20], [60], [2, 3], list(range(1, 261))])
def test_ranges_are_calibrated_at_few_steps_and_none_far_from_the_next(listed):
    steps = np.array(calibrated_steps(listed, listed[-1]))
    assert {1, listed[-1], *(listed if len(listed) < 9 else ())} <= set(steps)
    assert len(steps) <= 8
    assert (steps[1:] / steps[:-1] <= 3).all()


def test_a_range_between_calibrated_steps_is_close_to_its_own():
    market = random_walks(900, ["price"])
    between, own = (run(market, horizons=listed).evaluation.ensemble for listed in ([1, 5, 20], [1, 14, 20]))
    widths = [np.ptp(each.quantiles_at([0.1, 0.9])[:, 13], axis=1).mean() for each in (between, own)]
    assert widths[0] == pytest.approx(widths[1], rel=0.05)
