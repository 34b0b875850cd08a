"""Price paths, the morning call, hedges, the trading test and what-ifs."""

from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from markets import days, random_walks
from scipy.stats import norm
from typer.testing import CliRunner

import orecast
from orecast import InputError
from orecast.backtest.calibration import LEVELS
from orecast.cli import app
from orecast.decisions.hedging import Moves, hedge_ratios
from orecast.messages.units import Units
from orecast.report import hedging, trading
from orecast.report.what_if import what_if_table
from orecast.report.words import all_forecasts

HEDGE = {"side": "sell", "quantity": 1000, "futures": {"future": {"lot": 10}}}


def test_paths_have_the_published_quantiles_and_hang_together(result):
    paths = orecast.price_paths(result, 4000)
    for row in result.forecast.query("model == 'ensemble'").itertuples():
        assert paths.loc[row.date].quantile([0.05, 0.5, 0.9]).tolist() == pytest.approx(
            [row.q05, row.q50, row.q90], abs=0.1
        )
    assert paths.iloc[3].corr(paths.iloc[4]) > 0.8


def test_a_random_walks_shock_stays_as_it_came(result):
    quantiles = np.sqrt(np.arange(1, 6))[None, :, None] * norm.ppf(LEVELS)
    assert replace(result.evaluation.ensemble, quantiles=quantiles).impulse_responses(0) == pytest.approx(1, abs=0.02)


def test_a_quote_that_seldom_moves_is_held_and_sized_in_its_own_step(run, market):
    call = orecast.morning_call(run((market / 50).round() * 50))
    assert (call.call, call.size, call.sizes["raise"], call.sizes["cut"]) == ("hold", 0, 50, -50)
    assert sum(call.chances.values()) == pytest.approx(1)


def test_calls_on_a_led_price_beat_their_base_rates(result):
    record = orecast.morning_call(result).record.set_index("call").loc[["cut", "raise"]]
    assert (record.came_true > record.base_rate + 0.2).all()


@pytest.fixture(scope="module")
def pair():
    """The spot moves by 0.6 of the future, and by noise of its own. The future rolls every 100 days, at a gap of 80."""
    future, noise, other = np.random.default_rng(0).normal(0, [10, 3, 10], (1200, 3)).cumsum(axis=0).T
    leg = np.arange(1200) // 100
    prices = {"spot": 3000 + 0.6 * future + noise, "future": 4000 + future + 80 * leg, "other": 2000 + other}
    return pd.DataFrame({**prices, "code": [f"F{n}" for n in leg]}, days(1200))


def run_pair(pair, target="spot", **keys):
    series = {"spot": {}, "future": {"contract": "code"}, "other": {}}
    return orecast.run({"target": target, "series": series, "horizons": [1, 5], **keys}, data=pair, models="ridge")


def test_a_simulated_pair_gives_back_its_hedge_ratio_and_risk(pair):
    result = run_pair(pair)
    hedge = orecast.hedge(result, **HEDGE)
    leg, risk = hedge.legs.iloc[0], hedge.risk.set_index("hedge")
    assert leg.ratio == pytest.approx(0.6, abs=0.04)
    assert (leg.lots, leg.contract, hedge.poor, hedge.unmarked) == (-round(100 * leg.ratio), "F11", False, ())
    # Variances of 45 with no hedge, 25 one-for-one and 9 at best.
    assert hedge.record.effectiveness.tolist() == pytest.approx([0, 20 / 45, 36 / 45], abs=0.1)
    assert risk.value_at_risk.tolist() == pytest.approx(1645 * np.sqrt([5 * 45, 5 * 9]), rel=0.25)
    assert (risk.expected_shortfall > risk.value_at_risk).all()
    assert hedge.initial_margin == pytest.approx(-leg.lots * leg.price)
    assert hedge.margin_calls == pytest.approx(600 * 10 * np.sqrt(5) * 1.7, rel=0.25)

    poor = orecast.hedge(result, **HEDGE | {"futures": {"other": {"lot": 10}}})
    assert (poor.poor, poor.unmarked) == (True, ("other",))
    tiny = orecast.hedge(result, **HEDGE | {"quantity": 1})
    assert tiny.risk.value_at_risk[1] == pytest.approx(tiny.risk.value_at_risk[0])


def test_a_hedge_that_lowered_no_risk_is_not_recommended(pair):
    result = run_pair(pair)
    hedge = orecast.hedge(result, **HEDGE | {"quantity": 1e6, "futures": {"other": {"lot": 10}}})
    assert abs(hedge.legs.ratio[0]) * 1e6 > 10
    assert (hedge.recommended, hedge.legs.lots[0], hedge.initial_margin) == (False, 0, 0)
    assert hedging.advice(result, hedge)[0].startswith("Do not hedge with other")
    assert "With these lots" not in hedging.part(result, hedge).sections[0].body
    assert orecast.hedge(result, **HEDGE).recommended


def test_a_spread_pays_each_legs_costs_and_rolls(pair):
    prices = pair.assign(month=[f"M{n // 60}" for n in range(len(pair))])
    series = {"future": {"contract": "code"}, "other": {"contract": "month"}}
    series["margin"] = {"sum": {"future": 1, "other": -1.5}, "constant": -300}
    result = orecast.run({"target": "margin", "series": series, "horizons": [1, 3]}, data=prices, models="ridge")
    assert result.forecast["last"][0] == pytest.approx(prices.future.iloc[-1] - 1.5 * prices.other.iloc[-1] - 300)
    free = orecast.trading_test(result, fee=0, slippage=0)
    test = orecast.trading_test(result, fee=1, slippage=2, legs={"other": {"slippage": 5}})
    rolls = (prices.loc[test.backtest.date.iloc[0] :, ["code", "month"]].nunique() - 1).to_numpy()
    assert test.legs[["units", "cost", "rolls"]].to_numpy().T.tolist() == [[1, -1.5], [3, 9], rolls.tolist()]
    assert free.summary.profit[1] - test.summary.profit[1] == pytest.approx((1 + 2 * rolls) @ [3, 9])
    assert "short 1.5 of other" in trading.part(result, replace(test, position=1)).sections[0].body
    with pytest.raises(InputError, match="othre"):
        orecast.trading_test(result, fee=1, slippage=2, legs={"othre": {"fee": 1}})


def test_a_contract_that_reaches_delivery_within_the_horizon_is_named(pair):
    hedge = orecast.hedge(run_pair(pair), **HEDGE)
    due, later = (f"rb{hedge.date + pd.DateOffset(months=months):%y%m}" for months in (0, 1))
    found = {code: replace(hedge, legs=hedge.legs.assign(contract=code)) for code in (due, later, "main", None)}
    assert [plan.expiring for plan in found.values()] == [[due], [], [], []]
    assert f"{due} will have reached its last month of trading" in " ".join(
        hedging.advice(SimpleNamespace(units=Units()), found[due])
    )


def test_later_moves_change_no_earlier_hedge_ratio():
    target, futures = np.random.default_rng(0).normal(size=(2, 300))
    # From row 196 on, a move over five steps ends after row 200.
    changed = np.where(np.arange(300) >= 196, 9 * futures, target)
    one, other = (hedge_ratios(Moves(each, futures[:, None], np.ones(300)), 5, 100) for each in (target, changed))
    np.testing.assert_array_equal(one[:201], other[:201])
    assert other[-1] > one[-1] + 1


def test_a_stale_future_stops_only_the_hedge(pair, mill):
    found = run_pair(pair.assign(future=pair.future[:-60]), hedge=HEDGE, buying=mill).decisions
    assert found.hedge is None
    assert found.buying is not None
    assert "future" in str(found.skipped[0])


def test_trades_are_filled_at_the_next_price_and_pay_for_rolls(pair):
    test = orecast.trading_test(run_pair(pair, "future"), fee=1, slippage=2)
    prices = pair.future[test.backtest.date.iloc[0] :]
    rolls = pair.code[prices.index].nunique() - 1
    assert test.backtest.price.tolist() == pytest.approx(prices[:-1].tolist())
    assert test.summary.profit[1] == pytest.approx(prices.iloc[-1] - prices.iloc[0] - rolls * (80 + 2 * 3) - 3, abs=60)
    assert (test.backtest.held - prices.diff()[1:].to_numpy()).abs().gt(50).sum() == rolls
    assert test.summary.turnover[1] * len(test.backtest) / 250 == pytest.approx(1 + 2 * rolls)


def test_trading_a_led_price_pays_until_costs_eat_it(result, market):
    test = orecast.trading_test(result, fee=0.1, slippage=0.1)
    rows = test.backtest
    moves = market.price.diff().shift(-1)[rows.date].to_numpy()
    assert np.allclose(rows.profit, rows.position * moves - 0.2 * np.abs(np.diff(rows.position, prepend=0)))
    assert test.verdict == "skill"
    assert not orecast.trading_test(result, fee=100, slippage=0).backtest.position.any()


def test_a_what_if_is_the_run_that_the_changed_data_gives(run, market, mill):
    series = {"price": {}, "leader": {}, "noise": {}, "gap": {"sum": {"leader": 1, "price": -1}}}
    changed = market.copy()
    changed.iloc[-1, 1] -= 20
    result, other = (run(prices, series=series, buying=mill) for prices in (market, changed))
    scenario = orecast.what_if(result, {"leader": -20})
    assert scenario.changes.set_index("series").change.to_dict() == pytest.approx({"leader": -20, "gap": -20})
    assert scenario.forecast.what_if.tolist() == pytest.approx(
        other.forecast.query("model == 'ensemble'").forecast.tolist()
    )
    assert scenario.forecast.change.max() < -2
    assert scenario.buying.now == other.decisions.buying.today.now


def test_a_shock_beyond_experience_is_flagged(result):
    assert [orecast.what_if(result, {"leader": change}).changes.beyond[0] for change in ("+0.1%", "−30％")] == [
        False,
        True,
    ]


@pytest.mark.parametrize(("changes", "said"), [({"leeder": 1}, "leader"), ({"leader": "1,5"}, "1,5")])
def test_a_mistyped_what_if_is_refused(result, changes, said):
    with pytest.raises(InputError, match=said):
        orecast.what_if(result, changes)


@pytest.mark.parametrize(("lang", "said"), [("en", "Buy now"), ("zh", "立即采购")])
def test_the_command_takes_todays_stock_and_writes_every_piece(tmp_path, mill, lang, said):
    random_walks(400, ["price", "<b>x</b>"]).round().to_csv(tmp_path / "prices.csv")
    lines = [
        'target = "price"\nhorizons = [1, 3]\n[series.price]\nfile = "prices.csv"\ncolumn = "price"',
        '[series."<b>x</b>"]\nfile = "prices.csv"\ncolumn = "<b>x</b>"',
        '[call]\n[trading]\nfee = 1\nslippage = 1\n[hedge]\nside = "buy"\nquantity = 5000\nfutures."<b>x</b>".lot = 1',
        "[buying]",
        *(f"{key} = {value}" for key, value in mill.items()),
    ]
    (tmp_path / "study.toml").write_text("\n".join(lines))
    options = ["--models", "ridge", "--stock", "30", "--what-if", "<b>x</b>=-5", "--lang", lang]
    done = CliRunner().invoke(app, ["run", str(tmp_path / "study.toml"), "--out", str(tmp_path), *options])
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert said in done.output
    assert all(f'id="{anchor}"' in page for anchor in ("call", "buying", "hedge", "trading", "what-if"))
    assert "<b>x</b>" not in page
    first = pd.read_csv(tmp_path / "buying.csv", encoding="utf-8-sig").iloc[0]
    assert list(first.index) == ["origin", "date", "price", "bought", "stock"]
    assert first.stock == pytest.approx(100 + first.bought - 10)


def test_the_what_if_table_adds_up_as_it_is_shown(run, market):
    result = run((market * 4).round(-1))
    for change in np.linspace(-40, 40, 17):
        rows = what_if_table(result, orecast.what_if(result, {market.columns[1]: change}))
        assert (rows.what_if - rows.forecast).tolist() == rows.change.tolist()
        assert rows.forecast.tolist() == [call.price for call in all_forecasts(result)]
