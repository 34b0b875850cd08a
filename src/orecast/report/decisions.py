"""The report's part on decisions: what to do on the first screen, and a section, sheets and a file for each piece."""

from typing import Any

import pandas as pd

from orecast.decisions.call import MorningCall
from orecast.decisions.hedge import HedgePlan
from orecast.decisions.plans import Plan
from orecast.decisions.trading import TradingTest
from orecast.decisions.what_if import Scenario
from orecast.evaluation.ticks import decimals
from orecast.messages import say
from orecast.pipeline.result import Result
from orecast.report import decisions_charts as charts
from orecast.report import decisions_words as words
from orecast.report.formats import csv_bytes
from orecast.report.numbers import number, percent
from orecast.report.pages import heading, render
from orecast.report.parts import Card, Part, Section
from orecast.report.words import joined


def decisions_part(result: Result) -> Part:
    found = result.decisions
    parts = [
        _call(result, found.call) if found.call else Part(),
        *(_plan(result, plan) for plan in (found.buying, found.selling) if plan),
        _hedge(result, found.hedge) if found.hedge else Part(),
        _trading(found.trading) if found.trading else Part(),
        _what_if(result, found.what_if) if found.what_if else Part(),
    ]
    backtests = {"buying.csv": found.buying, "selling.csv": found.selling, "trading.csv": found.trading}
    return Part(
        cards=[Card("action", words.actions(result)), Card("trouble", [str(why) for why in found.skipped])],
        sections=[section for part in parts for section in part.sections],
        sheets={title: sheet for part in parts for title, sheet in part.sheets.items()},
        files={name: csv_bytes(piece.backtest) if piece else None for name, piece in backtests.items()},
    )


def _section(anchor: str, title: str, piece: str, lines: list[str], **values: Any) -> Section:
    body = render("decisions.html", piece=piece, lead=joined(lines), joined=joined, **values)
    return Section(anchor, title, body)


def _named(rows: pd.DataFrame, column: str, area: str) -> pd.DataFrame:
    return rows.assign(**{column: [say(f"{area}.{name}") for name in rows[column]]})


def _call(result: Result, call: MorningCall) -> Part:
    record = _named(call.record, "call", "plans")
    section = _section("call", say("plans.call"), "call", words.call_lines(result, call), call=call, record=record)
    return Part(sections=[section], sheets={say("plans.call"): record})


def _plan(result: Result, plan: Plan) -> Part:
    side, savings = words.side(plan), plan.savings
    section = _section(
        side,
        say(f"plans.{side}"),
        "plan",
        [*words.order_lines(plan), words.plan_verdict(result, plan)],
        today=plan.today,
        savings=savings,
        money=("number", words.places_for(savings.total.perfect) if savings else 0),
        tick=result.tick,
        order_notes=words.order_notes(result, plan),
        saving_notes=words.saving_notes(result, plan),
        stock_chart=charts.planned_stock(plan.today, result.timeline.panel.origins[-1]),
        saved_chart=charts.running_totals(savings.running) if savings else None,
    )
    sheets = {say(f"plans.{side}"): plan.today.steps, say(f"plans.{side}_backtest"): plan.backtest}
    return Part(sections=[section], sheets=sheets | ({say(f"plans.{side}_yearly"): savings.yearly} if savings else {}))


def _hedge(result: Result, hedge: HedgePlan) -> Part:
    risk, record = _named(hedge.risk, "hedge", "hedge"), _named(hedge.record, "hedge", "hedge")
    values = {"hedge": hedge, "risk": risk, "record": record, "notes": words.hedge_notes(result, hedge)}
    return Part(
        sections=[_section("hedge", say("hedge.title"), "hedge", words.hedge_lines(hedge), **values)],
        sheets={say("hedge.title"): hedge.legs, say("hedge.risk_title"): risk, say("hedge.record_title"): record},
    )


def _trading(test: TradingTest) -> Part:
    summary = _named(test.summary, "strategy", "trading")
    chart = charts.running_profit(test.backtest) if len(test.backtest) else None
    values = {"figures": _down_the_page(summary), "chart": chart, "rolled": test.rolled}
    section = _section("trading", say("trading.title"), "trading", words.trading_lines(test), **values)
    return Part(sections=[section], sheets={say("trading.title"): summary})


def _down_the_page(summary: pd.DataFrame) -> pd.DataFrame:
    """A column for each strategy, which fits a phone."""
    shown = {name: summary[name].map(number) for name in ("profit", "yearly_profit", "drawdown", "turnover")}
    shown["yearly_return"] = summary["yearly_return"].map(lambda share: percent(share, 1))
    shown |= {name: summary[name].map(lambda ratio: number(ratio, 2)) for name in ("sharpe", "low", "high")}
    rows = pd.DataFrame(shown).set_axis(summary["strategy"]).rename(columns=heading).T
    return rows.rename_axis(index="strategy", columns=None).reset_index()


def _what_if(result: Result, scenario: Scenario) -> Part:
    plans = {"buying": scenario.buying, "selling": scenario.selling}
    rows = words.what_if_table(result, scenario)
    values = {"rows": rows, "places": decimals(result.tick), "plans": {side: p for side, p in plans.items() if p}}
    section = _section("what-if", say("what_if.title"), "what_if", words.what_if_lines(result, scenario), **values)
    return Part(sections=[section], sheets={say("what_if.title"): rows})
