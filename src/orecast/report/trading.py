"""The report's section and chart for the trading test."""

import pandas as pd

from orecast.decisions.trading import TradingTest
from orecast.messages import say
from orecast.pipeline.result import Result
from orecast.report.decisions import decision_section, with_words
from orecast.report.drawing import Chart, running_totals
from orecast.report.numbers import number, percent
from orecast.report.pages import heading
from orecast.report.parts import Part


def advice(result: Result, test: TradingTest) -> list[str]:
    """Say nothing on the first screen: a trading test is evidence, and no advice."""
    return []


def part(result: Result, test: TradingTest) -> Part:
    summary = with_words(test.summary, "strategy", "trading")
    chart = running_profit(test.backtest) if len(test.backtest) else None
    values = {"figures": _down_the_page(summary), "chart": chart, "rolled": test.rolled}
    section = decision_section("trading", say("trading.title"), "trading", trading_lines(test), **values)
    return Part(sections=[section], sheets={say("trading.title"): summary})


def trading_lines(test: TradingTest) -> list[str]:
    position = say(f"trading.{('short', 'no_position', 'long')[test.position + 1]}")
    return [say(f"trading.{test.verdict.replace(' ', '_')}"), say("trading.position", position=position)]


def _down_the_page(summary: pd.DataFrame) -> pd.DataFrame:
    """A column for each strategy, which fits a phone."""
    shown = {name: summary[name].map(number) for name in ("profit", "yearly_profit", "drawdown", "turnover")}
    shown["yearly_return"] = summary["yearly_return"].map(lambda share: percent(share, 1))
    shown |= {name: summary[name].map(lambda ratio: number(ratio, 2)) for name in ("sharpe", "low", "high")}
    rows = pd.DataFrame(shown).set_axis(summary["strategy"]).rename(columns=heading).T
    return rows.rename_axis(index="strategy", columns=None).reset_index()


def running_profit(backtest: pd.DataFrame) -> Chart:
    totals = {say("trading.forecast"): backtest["profit"].cumsum(), say("trading.hold"): backtest["held"].cumsum()}
    return running_totals(pd.DataFrame({"date": backtest["date"], **totals}))
