"""The report's words and section for a what-if, and what named scenarios share with it."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from markupsafe import Markup

from orecast.backtest.distribution import QUANTILES
from orecast.backtest.result import Result
from orecast.decisions.outlook import Spend
from orecast.decisions.scenarios import Scenario
from orecast.io.output import csv_bytes
from orecast.messages import translate
from orecast.messages.units import amount
from orecast.panel.ticks import decimals
from orecast.report.drawing import (
    INK,
    PALETTE,
    Chart,
    date_axis,
    line_styles,
    marks,
    prices,
    themed,
)
from orecast.report.parts import Part, Section, heading, render
from orecast.report.plans import side
from orecast.report.text import day, number, percent
from orecast.report.words import joined, quotable, quoted

# As many of a legend's entries as fit across a phone.
LEGEND_COLUMNS = 3


def advice(result: Result, scenario: Scenario) -> list[str]:
    """Say how the forecast and the orders respond to the changes."""
    if scenario.changes.empty:
        return [translate("what_if.no_change")]
    return [*response_lines(result, scenario), *caveats(scenario)]


def response_lines(result: Result, scenario: Scenario) -> list[str]:
    """Give the scenario's price, orders and spend."""
    changes = []
    for row in scenario.changes.itertuples():
        change = f"{row.series} {'+' * (row.change > 0)}{amount(row.change)}"
        changes.append(translate("what_if.over", change=change, steps=row.steps) if row.steps else change)
    # The horizon that responds most, and of equals the furthest.
    row = what_if_table(result, scenario).loc[scenario.forecast["change"].abs().round(9)[::-1].idxmax()]
    moved = {
        "price": result.units.price(quoted(result, row.what_if)),
        "change": quoted(result, row.change, signed=True),
    }
    lines = [translate("what_if.response", changes=changes, date=day(row.date), range=row.range, **moved)]
    for orders, plan in ((scenario.buying, result.decisions.buying), (scenario.selling, result.decisions.selling)):
        if orders and plan:
            order, before = map(result.units.quantity, (orders.now, plan.today.now))
            lines.append(translate(f"what_if.{side(plan)}", order=order, before=before))
    if scenario.spend and result.decisions.outlook:
        lines += _spend_lines(result, scenario.spend, result.decisions.outlook.spend)
    return lines


def _spend_lines(result: Result, spend: Spend, before: Spend) -> list[str]:
    """Set the outlook's average price, spend and chance of passing the budget beside those without the scenario."""
    prices = {"price": result.units.price(quoted(result, spend.price)), "before": quoted(result, before.price)}
    lines = [translate("what_if.average", start=day(spend.start), end=day(spend.end), **prices)]
    if not np.isnan(spend.expected):
        sums = {"spend": result.units.money(spend.expected), "before": result.units.money(before.expected)}
        lines.append(translate("what_if.spend", **sums))
    if not np.isnan(spend.p_over_budget):
        chances = {"chance": percent(spend.p_over_budget), "before": percent(before.p_over_budget)}
        lines.append(translate("what_if.over_budget", **chances))
    return lines


def caveats(scenario: Scenario) -> list[str]:
    """Say how far a scenario can be trusted."""
    changes = scenario.changes
    paths = changes["series"][changes["steps"] > 0].tolist()
    lines = []
    if len(scenario.record):
        last = scenario.record.iloc[-1]
        key = "what_if.removed" if last["removed"] >= 0.01 else "what_if.removed_none"
        lines.append(translate(key, names=paths, share=percent(last["removed"]), steps=int(last["horizon"])))
    elif paths:
        lines.append(translate("what_if.untested"))
    for key, rows in (("what_if.beyond", changes["steps"] == 0), ("what_if.beyond_path", changes["steps"] > 0)):
        if names := changes["series"][rows & changes["beyond"]].tolist():
            lines.append(translate(key, names=names))
    return [*lines, translate("what_if.as_usual" if paths else "what_if.no_cause")]


def part(result: Result, scenario: Scenario) -> Part:
    """Build the what-if's section, sheet and file."""
    title = translate("what_if.title")
    return Part(
        sections=[Section("what-if", title, figures(result, scenario, joined(advice(result, scenario))))],
        sheets={title: what_if_table(result, scenario).drop(columns="range")},
        files={"what_if.csv": csv_bytes(file_table(scenario))},
    )


def figures(result: Result, scenario: Scenario, lead: str = "") -> Markup:
    """Render a what-if's chart and tables, below any leading sentences."""
    chart = scenario_chart({translate("what_if.title"): scenario})
    shown = [{"name": "", "text": "", **shown_tables(result, scenario)}]
    return render("what_if_section.html", lead=lead, chart=chart, shown=shown)


def shown_tables(result: Result, scenario: Scenario) -> dict[str, Any]:
    """Gather what the template shows of one scenario."""
    plans = {"buying": scenario.buying, "selling": scenario.selling}
    return {
        "rows": what_if_table(result, scenario),
        "places": decimals(result.tick),
        "plans": {name: orders for name, orders in plans.items() if orders},
        "record": scenario.record,
        "units": result.units,
    }


def file_table(scenario: Scenario) -> pd.DataFrame:
    """Lay a scenario out for its CSV file, unrounded."""
    rows = scenario.forecast.rename(columns={"what_if": "scenario"})
    return rows[["horizon", "date", "forecast", "scenario", *QUANTILES]]


def what_if_table(result: Result, scenario: Scenario) -> pd.DataFrame:
    """Round both forecasts as the first screen does, and take the change between the rounded ones."""
    last = result.evaluation.ensemble.last[-1]
    before = [quotable(result, value, last) for value in scenario.forecast["forecast"]]
    after = [quotable(result, value, last) for value in scenario.forecast["what_if"]]
    change = np.subtract(after, before).round(decimals(result.tick))
    places = decimals(result.tick)
    ranges = [
        translate("report.between", low=number(row.q10, places), high=number(row.q90, places))
        for row in scenario.forecast.itertuples()
    ]
    return scenario.forecast.assign(forecast=before, what_if=after, change=change, range=ranges)


def scenario_chart(scenarios: Mapping[str, Scenario]) -> Chart:
    """Draw each scenario's path of the price, beside the forecast as it stands."""
    first = next(iter(scenarios.values())).path
    lines = {heading("forecast"): first["forecast"]} | {name: each.path["what_if"] for name, each in scenarios.items()}
    rows = pd.concat(pd.DataFrame({"date": first["date"], "name": name, "price": line}) for name, line in lines.items())
    styles = line_styles("name", list(lines), (INK, *PALETTE), columns=LEGEND_COLUMNS, labelLimit=80)
    return themed(marks(rows, "line", {"x": date_axis(rows), "y": prices("price"), **styles}))
