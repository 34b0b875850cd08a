"""Each warning on a planted cause, raised once; and the price warnings' backtest against a slow loop."""

import numpy as np
import pytest
from desks import Desk
from markets import led_market, random_walks, study_of

import orecast
from orecast.live.alerts import alert_rules, health_conditions, record_table


def kinds(today):
    return [alert.kind for alert in today.raised]


def run(market, **keys):
    return orecast.run(study_of(market, **keys), data=market, models="ridge")


def test_a_level_is_warned_of_once_then_when_crossed_and_again_only_after_the_price_has_left(desk):
    level = desk.market.price[desk.today] + 1
    desk.configure(f"warnings = {{ above = {level}, off = ['move', 'outside', 'volatility', 'suspect'] }}")
    desk.market.iloc[desk.rows :, 1] = desk.market.leader[desk.today]
    desk.market.iloc[desk.rows : desk.rows + 5, 0] = level + np.array([-1.1, 5, -25, -50, -1])
    days = [desk.update(), *(desk.next_day() for _ in range(5))]
    told = [[str(alert).split()[1] for alert in day.raised] for day in days]
    assert told == [["is"], [], ["price,"], [], [], ["is"]]
    assert [len(day.briefing.warnings) for day in days[:3]] == [1, 1, 1]


def test_a_shock_warns_of_the_outcome_the_volatility_and_a_large_move_once(desk):
    desk.market.iloc[desk.rows :, :2] *= 1.07
    assert {"outside", "volatility", "move"} <= set(kinds(desk.next_day()))
    assert not kinds(desk.update())
    assert "volatility" not in kinds(desk.next_day())


def test_a_slip_and_a_stale_driver_are_named(desk):
    desk.market.iloc[desk.rows :, 1] = np.nan
    desk.rows += 20
    desk.market.iloc[desk.rows, 0] *= 10
    raised = {alert.kind: alert.about for alert in desk.next_day().raised}
    assert raised["stale"] == "leader"
    assert raised["suspect"] == f"price {desk.today.date()}"


def test_a_model_whose_driver_turns_against_it_has_stopped_working(desk):
    market = led_market(700)
    ledger = desk.ledger()
    assert not [sign for sign in health_conditions(run(market), ledger) if sign.kind == "model" and sign.strong]
    market.iloc[640:, 0] = market.price.iloc[640] ** 2 / market.price.iloc[640:]
    assert "skill" in [
        sign.about for sign in health_conditions(run(market), ledger) if sign.kind == "model" and sign.strong
    ]


def test_the_chance_of_reaching_a_level_is_near_a_random_walk_s():
    market = random_walks(900, ["price"])
    level = market.price.iloc[-1] * 1.03
    result = run(market, horizons=[10], warnings={"above": level})
    end = result.forecast.iloc[0]
    steps = np.random.default_rng(1).normal(
        end.forecast - end["last"], (end.q90 - end.q10) / 2.563 * 10**0.5, (9999, 10)
    )
    reached = end["last"] + steps.cumsum(axis=1).max(axis=1) / 10 >= level
    assert alert_rules(result)[0].chance[-1] == pytest.approx(reached.mean(), abs=0.05)


def test_hits_and_false_alarms_are_those_of_a_slow_loop():
    market = led_market(500)
    level = market.price[250:].median()
    result = run(market, warnings={"below": level})
    rules, prices = alert_rules(result), market.price.to_numpy()
    in_force, outcomes = False, []
    for row, chance in zip(result.evaluation.schedule.scored, rules[0].chance, strict=True):
        in_force &= chance >= 0.15
        if not in_force and chance >= 0.3 and prices[row] > level:
            in_force = True
            outcomes.append(prices[row + 1 : row + 4].min() <= level)
    record = record_table(result, rules).iloc[0]
    assert (record.hits, record.false_alarms) == (sum(outcomes), len(outcomes) - sum(outcomes))
    assert record.hits > 0


def test_later_prices_change_no_earlier_chance():
    market = led_market(400)
    keys = {"warnings": {"above": market.price.iloc[340]}, "backtest": {"start": market.index[300].date()}}
    for early, late in zip(alert_rules(run(market[:350], **keys)), alert_rules(run(market, **keys)), strict=True):
        np.testing.assert_allclose(early.chance, late.chance[:50], atol=1e-9)


def test_warnings_beyond_the_longest_horizon_are_refused(tmp_path):
    with pytest.raises(orecast.InputError, match="within"):
        Desk(tmp_path, keys="warnings.within = 9").update()
