"""The report's words and section for a what-if."""

import numpy as np
import pandas as pd

from orecast.backtest.result import Result
from orecast.decisions.scenarios import Scenario
from orecast.messages import translate
from orecast.panel.ticks import decimals
from orecast.report.decisions import amount, decision_section
from orecast.report.parts import Part
from orecast.report.plans import side
from orecast.report.text import day
from orecast.report.words import quotable, quoted


def advice(result: Result, scenario: Scenario) -> list[str]:
    """Say how the forecast and the orders respond to the changes."""
    changes = [f"{row.series} {'+' * (row.change > 0)}{amount(row.change)}" for row in scenario.changes.itertuples()]
    # The horizon that responds most, and of equals the nearest.
    row = what_if_table(result, scenario).iloc[scenario.forecast["change"].abs().round(9).argmax()]
    moved = {"price": quoted(result, row.what_if), "change": quoted(result, row.change, signed=True)}
    lines = [translate("what_if.response", changes=changes, date=day(row.date), **moved)]
    for orders, plan in ((scenario.buying, result.decisions.buying), (scenario.selling, result.decisions.selling)):
        if orders and plan:
            lines.append(translate(f"what_if.{side(plan)}", order=amount(orders.now), before=amount(plan.today.now)))
    beyond = scenario.changes["series"][scenario.changes["beyond"]].tolist()
    return [*lines, *[translate("what_if.beyond", names=beyond)] * bool(beyond), translate("what_if.no_cause")]


def part(result: Result, scenario: Scenario) -> Part:
    """Build the what-if's section and sheet."""
    plans = {"buying": scenario.buying, "selling": scenario.selling}
    rows = what_if_table(result, scenario)
    values = {"rows": rows, "places": decimals(result.tick), "plans": {side: p for side, p in plans.items() if p}}
    section = decision_section(
        "what-if", translate("what_if.title"), "what_if_section", advice(result, scenario), **values
    )
    return Part(sections=[section], sheets={translate("what_if.title"): rows})


def what_if_table(result: Result, scenario: Scenario) -> pd.DataFrame:
    """Round both forecasts as the first screen does, and take the change between the rounded ones."""
    last = result.evaluation.ensemble.last[-1]
    before = [quotable(result, value, last) for value in scenario.forecast["forecast"]]
    after = [quotable(result, value, last) for value in scenario.forecast["what_if"]]
    change = np.subtract(after, before).round(decimals(result.tick))
    return scenario.forecast.assign(forecast=before, what_if=after, change=change)
