"""The report's section and chart for the trading test."""

import pandas as pd

from orecast.backtest.result import Result
from orecast.decisions.trading import TradingTest
from orecast.messages import translate
from orecast.report.decisions import decision_section, with_words
from orecast.report.drawing import Chart, running_totals
from orecast.report.parts import Part, heading, with_unit
from orecast.report.text import number, percent
from orecast.stats.significance import HOLDING_STEPS, outcomes_needed

# Money for one unit traded, and so in the unit of the price.
PER_UNIT = ("profit", "yearly_profit", "drawdown")


def advice(result: Result, test: TradingTest) -> list[str]:
    """Say nothing on the first screen: a trading test is evidence, and no advice."""
    return []


def part(result: Result, test: TradingTest) -> Part:
    """Build the trading test's section and sheet."""
    summary = with_words(test.summary, "strategy", "trading")
    chart = running_profit(test.backtest) if len(test.backtest) else None
    values = {
        "figures": _down_the_page(summary, result.units.of_price),
        "chart": chart,
        "legs": test.legs,
        "units": result.units,
    }
    section = decision_section("trading", translate("trading.title"), "trading", trading_lines(test), **values)
    return Part(sections=[section], sheets={translate("trading.title"): summary})


def trading_lines(test: TradingTest) -> list[str]:
    """Say whether trading on the forecast paid, and what position it calls for now."""
    position = translate(f"trading.{('short', 'no_position', 'long')[test.position + 1]}")
    verdict = translate(f"trading.{test.verdict.replace(' ', '_')}", needed=outcomes_needed(HOLDING_STEPS))
    lines = [verdict, translate("trading.position", position=position)]
    if test.position and len(test.legs) > 1:
        held = zip(test.legs["series"], test.position * test.legs["units"], strict=True)
        legs = [
            translate("trading.leg_long" if units > 0 else "trading.leg_short", units=f"{abs(units):g}", name=name)
            for name, units in held
        ]
        lines.append(translate("trading.in_legs", legs=legs))
    return lines


def _down_the_page(summary: pd.DataFrame, unit: str) -> pd.DataFrame:
    """Turn the summary so that each strategy is a column, which fits a phone."""
    shown = {name: summary[name].map(number) for name in (*PER_UNIT, "turnover")}
    shown["yearly_return"] = summary["yearly_return"].map(lambda share: percent(share, 1))
    shown |= {name: summary[name].map(lambda ratio: number(ratio, 2)) for name in ("sharpe", "low", "high")}
    headings = {name: with_unit(heading(name), unit if name in PER_UNIT else "") for name in shown}
    rows = pd.DataFrame(shown).set_axis(summary["strategy"]).rename(columns=headings).T
    return rows.rename_axis(index="strategy", columns=None).reset_index()


def running_profit(backtest: pd.DataFrame) -> Chart:
    """Draw the running profit of the forecast's positions, beside that of holding."""
    totals = {
        translate("trading.forecast"): backtest["profit"].cumsum(),
        translate("trading.hold"): backtest["held"].cumsum(),
    }
    return running_totals(pd.DataFrame({"date": backtest["date"], **totals}))
