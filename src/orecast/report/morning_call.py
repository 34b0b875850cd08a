"""The report's words and section for the morning call: hold, raise or cut."""

from orecast.backtest.result import Result
from orecast.decisions.morning_call import MorningCall
from orecast.messages import translate
from orecast.report.decisions import decision_section, with_words
from orecast.report.parts import Part
from orecast.report.text import day, exact, percent, price


def advice(result: Result, call: MorningCall) -> list[str]:
    """Say whether to hold, raise or cut, with the chances."""
    fall, hold, rise = (percent(chance) for chance in call.chances.values())
    sizes = {
        "size": result.units.price(price(abs(call.size), call.tick)),
        "price": exact(call.last + call.size),
        "last": result.units.price(exact(call.last)),
    }
    verdict = result.verdicts.set_index("horizon").verdict.get(1)
    line = translate(f"plans.call_{call.call}", date=day(call.date), fall=fall, hold=hold, rise=rise, **sizes)
    return [line, *[translate("plans.call_unproven")] * (verdict != "skill")]


def call_advice(result: Result) -> list[str]:
    """Word a result's morning call, if its study asks for one."""
    return advice(result, result.decisions.call) if result.decisions.call else []


def part(result: Result, call: MorningCall) -> Part:
    """Build the morning call's section and sheet."""
    record = with_words(call.record, "call", "plans")
    section = decision_section(
        "call",
        translate("plans.call"),
        "morning_call",
        advice(result, call),
        call=call,
        record=record,
        units=result.units,
    )
    return Part(sections=[section], sheets={translate("plans.call"): record})
