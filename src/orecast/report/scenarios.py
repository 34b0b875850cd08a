"""The report's words and section for the scenarios that a study names."""

import pandas as pd

from orecast.backtest.result import Result
from orecast.decisions.scenarios import Scenario
from orecast.io.output import csv_bytes
from orecast.messages import translate
from orecast.report import what_if
from orecast.report.decisions import decision_section
from orecast.report.parts import Part
from orecast.report.text import day
from orecast.report.words import joined, quoted


def advice(result: Result, scenarios: dict[str, Scenario]) -> list[str]:
    """Give each scenario's price at the longest horizon, and name those that may be mistyped."""
    ends = {name: what_if.what_if_table(result, each).iloc[-1] for name, each in scenarios.items()}
    prices = [f"{name} {quoted(result, row.what_if)}" for name, row in ends.items()]
    lines = [translate("what_if.scenario_prices", date=day(next(iter(ends.values())).date), prices=prices)]
    if names := [name for name, each in scenarios.items() if each.changes["beyond"].any()]:
        lines.append(translate("what_if.scenarios_beyond", names=names))
    return lines


def part(result: Result, scenarios: dict[str, Scenario]) -> Part:
    """Build the scenarios' section, sheet and file."""
    title = translate("what_if.scenarios_title")
    shown = [
        {"name": name, "text": joined(what_if.advice(result, each)), **what_if.shown_tables(result, each)}
        for name, each in scenarios.items()
    ]
    values = {"chart": what_if.scenario_chart(scenarios), "shown": shown}
    sheets = {name: what_if.what_if_table(result, each).drop(columns="range") for name, each in scenarios.items()}
    return Part(
        sections=[decision_section("scenarios", title, "what_if_section", advice(result, scenarios), **values)],
        sheets={title: _stacked(sheets)},
        files={"scenarios.csv": csv_bytes(_stacked({n: what_if.file_table(each) for n, each in scenarios.items()}))},
    )


def _stacked(tables: dict[str, pd.DataFrame]) -> pd.DataFrame:
    """Join the scenarios' tables, with each row's `name` first."""
    return pd.concat(tables, names=["name"]).reset_index("name").reset_index(drop=True)
