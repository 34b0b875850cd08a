"""The report's words and section for the morning call: hold, raise or cut."""

from orecast.decisions.call import MorningCall
from orecast.messages import say
from orecast.pipeline.result import Result
from orecast.report.decisions import decision_section, with_words
from orecast.report.numbers import day, exact, percent, price
from orecast.report.parts import Part


def advice(result: Result, call: MorningCall) -> list[str]:
    fall, hold, rise = (percent(chance) for chance in call.chances.values())
    sizes = {"size": price(abs(call.size), call.tick), "price": exact(call.last + call.size), "last": exact(call.last)}
    verdict = result.verdicts.set_index("horizon").verdict.get(1)
    line = say(f"plans.call_{call.call}", date=day(call.date), fall=fall, hold=hold, rise=rise, **sizes)
    return [line, *[say("plans.call_unproven")] * (verdict != "skill")]


def part(result: Result, call: MorningCall) -> Part:
    record = with_words(call.record, "call", "plans")
    section = decision_section(
        "call", say("plans.call"), "morning_call", advice(result, call), call=call, record=record
    )
    return Part(sections=[section], sheets={say("plans.call"): record})
