"""The forecast and its verdict in plain words."""

from datetime import date
from functools import reduce

import numpy as np

from orecast.messages import say
from orecast.pipeline.result import Result
from orecast.reading.series import Finding
from orecast.report.calls import Call, leading_call, quoted, shown_calls, when
from orecast.report.numbers import day, exact, percent, way

# A backtest that stops this many years short of the latest origin has missed much of today's market.
OLD_BACKTEST_YEARS = 0.5
# As a share of the 80% range's width.
SMALLEST_MOVE = 0.05
# Below this, skill may be real and still of little use.
SLIGHT_SKILL = 0.02
# The share of the skill whose loss is worth a warning.
MUCH_OF_THE_SKILL = 0.25
# The first screen explains this many held-back drivers, and names the rest.
MOST_LEAKS = 2
# A change of unit is news for this many origins.
RECENT_ORIGINS = 40
# The next value may be this late, and so many of the target's steps, before the data counts as having ended.
GRACE = np.timedelta64(7, "D")
GRACE_STEPS = 2


def labelled(label: str, text: str) -> str:
    return say("report.labelled", label=label, text=text)


def joined(sentences: list[str]) -> str:
    return reduce(lambda first, second: say("report.sentences", first=first, second=second), sentences)


def simulated(result: Result) -> list[str]:
    return [say("report.simulated")] * result.study.simulated


def last_price(result: Result, unit: str) -> str:
    """With its unit, date and contract."""
    panel = result.timeline.panel
    text = say("report.last", price=f"{exact(panel.quoted[-1, 0])} {unit}".strip(), date=day(panel.origins[-1]))
    if result.contract:
        return say("report.contract", text=text, contract=result.contract)
    return say("report.continuous", text=text) if panel.columns[0].rolled else text


def lead(result: Result) -> str:
    """The one sentence to read. It names a direction only where the backtest bears that out."""
    call = leading_call(result)
    price, high = (f"{quoted(result, value)} {result.unit}".strip() for value in (call.price, call.high))
    if call.verdict != "skill":
        return say("report.lead_unproven", when=call.when, low=quoted(result, call.low), high=high)
    return say(f"report.lead_{_way(call)}", when=call.when, move=quoted(result, abs(call.move)), price=price)


def _way(call: Call) -> str:
    """A move is announced only if it is the likeliest outcome, and is not lost in its own range."""
    likeliest = np.sign(call.move) == np.argmax(call.chances) - 1
    return way(call.move) if likeliest and abs(call.move) >= SMALLEST_MOVE * (call.high - call.low) else "flat"


def call_sentence(result: Result, call: Call) -> str:
    dated = say("report.provisional", date=day(call.date)) if call.provisional else day(call.date)
    move = quoted(result, call.move, signed=True) if call.move else say("report.unchanged")
    price, low, high = (quoted(result, value) for value in (call.price, call.low, call.high))
    return say("report.call", when=call.when, date=dated, price=price, move=move, low=low, high=high)


def _standing(call: Call) -> str:
    return "slight" if call.verdict == "skill" and call.skill < SLIGHT_SKILL else call.verdict


def _skill(call: Call) -> str:
    return percent(call.skill, 1 if call.skill < 0.095 else 0)


def trust(call: Call) -> str:
    return say(f"report.trust_{_standing(call)}", skill=_skill(call), count=f"{call.count:,}")


def trust_in_all(calls: list[Call]) -> list[str]:
    """Horizons of which the same can be said share a sentence."""
    clear, lines = [call for call in calls if _standing(call) == "skill"], []
    if len(clear) > 1:
        skills = [say("report.aside", name=_skill(call), text=call.when.lower()) for call in clear]
        lines.append(say("report.trust_several", count=f"{min(call.count for call in clear):,}", skills=skills))
    whens: dict[str, list[str]] = {}
    for call in (call for call in calls if not (lines and call in clear)):
        whens.setdefault(trust(call), []).append(call.when)
    return [*lines, *(labelled(" / ".join(names), sentence) for sentence, names in whens.items())]


def old_backtest(result: Result) -> list[str]:
    scored, origins = result.evaluation.schedule.scored, result.timeline.panel.origins
    if not scored or len(origins) - scored.stop <= OLD_BACKTEST_YEARS * result.evaluation.history.inputs.per_year:
        return []
    end = origins[scored.stop - 1]
    return [say("report.old_backtest", end=day(end), days=int((origins[-1] - end) / np.timedelta64(1, "D")))]


def lost_drivers(result: Result) -> list[str]:
    """A verdict that was earned with drivers now stale promises more than today's forecast can give."""
    stale = [finding.series for finding in result.timeline.findings if finding.kind == "stale"]
    for judged in result.verdicts[result.verdicts.verdict == "skill"].itertuples() if stale else ():
        worth = result.worth[result.worth.driver.isin(stale) & (result.worth.horizon == judged.horizon)]
        if worth.worth.sum() >= MUCH_OF_THE_SKILL * judged.skill:
            large = worth[worth.worth >= worth.worth.max() / 4].sort_values("worth", ascending=False)
            return [say("report.lost_drivers", names=list(large.driver))]
    return []


def unmarked_rolls(result: Result) -> list[str]:
    """Warn that the target looks like a future whose rolls count as moves."""
    own = [finding for finding in result.timeline.findings if finding.series in result.study.target_sources]
    return [str(finding.message) for finding in own if finding.kind == "unmarked_rolls"]


def ended(result: Result) -> list[str]:
    """Warn that the data ended so long ago that the first date forecast is well past."""
    origin = result.timeline.panel.origins[-1]
    first = result.timeline.ahead["date"].to_numpy("datetime64[D]")[0]
    today = np.datetime64(result.as_of or date.today())
    if result.study.simulated or today - first <= max(GRACE, GRACE_STEPS * (first - origin)):
        return []
    age = int((today - origin) / np.timedelta64(1, "D"))
    return [say("report.ended", days=f"{age:,}", when=when(result, 1), date=day(first))]


def leaks(result: Result) -> list[str]:
    """Say which drivers the leak audit holds back today, why, and how to state their real timing."""
    reasons = {finding.series: finding.message for finding in result.timeline.findings if finding.kind == "leak"}
    lines = [str(message) for message in reasons.values()][:MOST_LEAKS]
    others = list(reasons)[MOST_LEAKS:]
    return [*lines, say("timeline.more_leaks", names=others)] if others else lines


def cautions(result: Result) -> list[str]:
    """Why the backtest may say less about today than its verdict suggests."""
    return [*leaks(result), *lost_drivers(result), *old_backtest(result), *unmarked_rolls(result)]


def left_out(result: Result) -> list[str]:
    """Say which of the newest data the forecast goes on without, which it reads in a new unit, and if it is old."""
    notices = [str(finding.message) for finding in result.timeline.findings if is_notice(result, finding)]
    return [*notices, *ended(result)]


def is_notice(result: Result, finding: Finding) -> bool:
    """Tell whether a finding is said before the forecast itself."""
    recent = result.timeline.panel.origins[-RECENT_ORIGINS:][0].item()
    return finding.kind in ("held", "latest") or (finding.kind == "unit" and (finding.date or recent) >= recent)


def headline(result: Result) -> list[str]:
    """A few lines that answer: where is the price going, and how far can that be trusted?"""
    calls = [joined([call_sentence(result, c), *([trust(c)] if c.horizon else [])]) for c in shown_calls(result)]
    last = labelled(result.title, last_price(result, result.unit))
    return [*left_out(result), *simulated(result), last, *calls, *cautions(result)]


def chat_summary(result: Result) -> list[str]:
    """Three lines: the price, the forecast, and how far to trust it."""
    call = leading_call(result)
    stale = sum(finding.kind == "stale" for finding in result.timeline.findings)
    troubles = [*left_out(result), *[say("report.stale_count", count=stale)] * bool(stale)]
    lines = [
        [*simulated(result), labelled(result.title, last_price(result, result.unit))],
        [call_sentence(result, call)],
        [trust(call), *cautions(result), *troubles],
    ]
    return [" ".join(joined(line).split()) for line in lines]
