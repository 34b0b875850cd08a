"""Scenarios as paths, on simulated markets with a planted pass-through."""

import numpy as np
import pandas as pd
import pytest
from markets import days, study_of

import orecast
from orecast import InputError
from orecast.cli.common import changes
from orecast.decisions.pass_through import PassThrough
from orecast.report.scenarios import advice

# Half of the leader's move is passed on, over four days.
PLANTED = np.array([0.1, 0.2, 0.1, 0.1])


@pytest.fixture(scope="module")
def prices():
    leader, noise, other = np.random.default_rng(0).normal(0, [30, 6, 30], (1000, 3)).T
    moves = {"price": np.convolve(leader, PLANTED)[:1000] + noise, "leader": leader, "other": other}
    return 5000 + pd.DataFrame(moves, days(1000)).cumsum()


@pytest.fixture(scope="module")
def led(run, prices, mill):
    return run(prices, horizons=[1, 5, 10], buying=mill)


@pytest.mark.parametrize("size", [10, -400, -800, 3000])
def test_a_planted_pass_through_comes_back_at_any_size(led, size):
    scenario = orecast.what_if(led, {"leader": f"{size}@4"})
    expected = np.convolve(np.full(4, size / 4), np.r_[PLANTED, np.zeros(6)]).cumsum()[[0, 4, 9]]
    assert scenario.forecast.change.tolist() == pytest.approx(expected, rel=0.15)
    assert scenario.changes.beyond[0] == (abs(size) >= 400)


def test_real_paths_remove_error_and_narrow_the_range_only_if_they_matter(led):
    found = orecast.scenarios(led, {"led": {"leader": "1%@5"}, "idle": {"other": "1%@5"}, "base": {}})
    widths = {name: (each.forecast.q90 - each.forecast.q10).iloc[-1] for name, each in found.items()}
    # Over ten days the leader's news has a variance of about 1,770, and the noise one of 360.
    assert found["led"].record.removed.iloc[-1] == pytest.approx(1 - np.sqrt(360 / 2130), abs=0.1)
    assert found["idle"].record.removed.abs().max() < 0.02
    assert widths["led"] < 0.6 * widths["base"]
    assert widths["idle"] == pytest.approx(widths["base"], rel=0.05)
    assert not found["base"].forecast.change.any()


def test_the_backtests_pass_through_knows_no_later_row(run, prices):
    changed = prices.copy()
    changed.loc["2021-02":, "price"] += 2 * (prices.other - prices.other["2021-02-01"])["2021-02":]
    window = {"start": "2020-06-01", "end": "2020-12-31"}
    one, other = (PassThrough(run(each, backtest=window).evaluation, ["other"]) for each in (prices, changed))
    pd.testing.assert_frame_equal(one.backtest(), other.backtest())
    assert other.response(np.ones((5, 1)))[-1] > 0.3


def test_the_plan_buys_ahead_of_a_rise_and_waits_for_a_fall(led):
    found = orecast.scenarios(led, {"low": {"leader": "-10%@10"}, "high": {"leader": "+10%@10"}})
    assert (found["low"].buying.now, found["high"].buying.now) == (0, 30)


def test_the_spend_follows_a_path_past_the_longest_horizon(run, prices):
    result = run(prices, outlook={"months": 6, "quantity": 10, "budget": prices.price.iloc[-1]})
    before = result.decisions.outlook.spend
    spend = orecast.what_if(result, {"leader": "+600@60"}).spend
    # The leader rises through the first half of the 130 days, so it averages about 0.77 of its change.
    assert spend.expected - before.expected == pytest.approx(60 * 0.5 * 600 * 0.77, rel=0.1)
    assert spend.p_over_budget > before.p_over_budget + 0.2


def test_the_targets_own_path_is_taken_as_it_is(led, prices):
    forecast = orecast.what_if(led, {"price": "-100@5"}).forecast
    assert forecast.what_if.tolist() == pytest.approx(prices.price.iloc[-1] - np.array([20, 100, 100]))


def test_a_months_average_takes_only_part_of_that_months_move():
    leader, noise = np.random.default_rng(0).normal(0, [20, 2], (2500, 2)).cumsum(axis=0).T
    prices = pd.DataFrame({"price": 5000 + leader / 2 + noise, "leader": 5000 + leader}, days(2500))[:"2028-05"]
    result = orecast.run(study_of(prices, average="month", horizons=[1, 2]), data=prices, models="ridge")
    assert orecast.what_if(result, {"leader": "100@1"}).forecast.change.tolist() == pytest.approx([26, 50], rel=0.2)


@pytest.mark.parametrize(
    ("changes", "said"),
    [
        ({"leeder": "1@5"}, "leader"),
        ({"leader": "-150%@5"}, "below zero"),
        *(({"leader": f"-5%@{steps}"}, "whole number") for steps in ("", 0, 2.5, 9999)),
    ],
)
def test_a_mistyped_scenario_is_refused(led, changes, said):
    with pytest.raises(InputError, match=said):
        orecast.scenarios(led, {"low": changes})


def test_a_driver_that_has_hardly_moved_has_no_pass_through(run, prices):
    result = run(prices.assign(other=100.0 + (np.arange(1000) // 400)))
    with pytest.raises(InputError, match="too seldom"):
        orecast.what_if(result, {"other": "5@5"})


@pytest.mark.slow
def test_a_run_writes_its_scenarios_and_the_next_removes_them(prices, tmp_path):
    study = study_of(prices, scenarios={"<b>低</b>": {"leader": "−５％＠３"}, "base": {}})
    orecast.run(study, data=prices, models="ridge", what_if={"leader": "-400@3"}, out=tmp_path, lang="zh")
    single, named = (pd.read_csv(tmp_path / f"{name}.csv", encoding="utf-8-sig") for name in ("what_if", "scenarios"))
    assert list(single)[:4] == list(named)[1:5] == ["horizon", "date", "forecast", "scenario"]
    assert (single.scenario - single.forecast).iloc[-1] == pytest.approx(-400 * 0.8 / 3, rel=0.15)
    assert named.name.unique().tolist() == ["<b>低</b>", "base"]
    assert "<b>低" not in (tmp_path / "report.html").read_text(encoding="utf-8")
    orecast.run(study_of(prices), data=prices, models="ridge", out=tmp_path)
    assert not {"what_if.csv", "scenarios.csv"} & {file.name for file in tmp_path.iterdir()}


def test_a_price_given_in_place_of_a_change_is_named_beside_the_scenarios(prices):
    level = f"{prices.leader.iloc[-1]:.0f}@3"
    study = study_of(prices, scenarios={"typo": {"leader": level}, "low": {"leader": "-1@3"}})
    result = orecast.run(study, data=prices, models="ridge")
    assert advice(result, result.decisions.scenarios)[1].startswith("Check typo:")


def test_a_series_is_given_one_change():
    with pytest.raises(orecast.InputError, match="twice"):
        changes(["leader=-5@3", "leader=5"])


def test_a_target_keeps_another_that_a_scenario_names():
    series = {name: {} for name in ("price", "leader", "other")}
    study = orecast.Study(targets=list(series), series=series, scenarios={"low": {"leader": "-1@2"}})
    assert list(study.with_targets(()).series) == ["price", "leader"]
