"""The forecast's own part: the first screen's cards, and every horizon in a table."""

from orecast.evaluation.ticks import decimals
from orecast.messages import say
from orecast.pipeline.result import Result
from orecast.report.calls import all_calls, call_table, shown_calls
from orecast.report.cards import cards
from orecast.report.numbers import day
from orecast.report.pages import table
from orecast.report.parts import Part, Section


def outlook_part(result: Result) -> Part:
    calls, rows = all_calls(result), call_table(result)
    price = ("number", decimals(result.tick))
    formats: dict[str, str | tuple] = {
        **{"when": "text", "date": "text", "forecast": price, "move": (*price, True), "q10": price, "q90": price},
        **{"p_fall": "percent", "p_flat": "percent", "p_rise": "percent", "verdict": "text"},
    }
    dated = rows.assign(date=[day(call.date) + "*" * call.provisional for call in calls])
    every = Section("horizons", say("analysis.every_horizon"), table(dated, formats))
    if any(call.provisional for call in calls):
        rows["provisional"] = [call.provisional for call in calls]
    return Part(
        cards=cards(result),
        sections=[every] if len(calls) > len(shown_calls(result)) else [],
        sheets={say("analysis.summary"): rows, say("analysis.forecast"): result.forecast.drop(columns="actual")},
    )
