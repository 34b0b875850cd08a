"""An update in plain words."""

import pandas as pd

from orecast.daily.briefing import Briefing
from orecast.daily.job import Day
from orecast.messages import say
from orecast.pipeline.result import Result
from orecast.report import words
from orecast.report.calls import leading_call, quotable, quoted
from orecast.report.cards import share_text
from orecast.report.decisions_words import actions
from orecast.report.numbers import day, exact, percent
from orecast.store.journal import Alert

MOST_CAUSES = 4


def call_lines(result: Result) -> list[str]:
    """What the store keeps of a result, for `latest` and `show`."""
    return [*words.headline(result), *actions(result)]


def day_lines(today: Day) -> list[str]:
    """For the terminal. A warning is told when it is raised; a driver that cannot be read is named every day."""
    briefing, raised = today.briefing, today.raised
    earlier = [alert for alert in briefing.warnings if alert not in raised]
    return [
        *standstill(today),
        *briefing.lines,
        *(say("daily.warning", text=alert) for alert in raised),
        *(str(alert) for alert in earlier if alert.kind == "unreadable"),
        *([say("daily.still_in_force", count=len(earlier))] if earlier else []),
        *last_call(today.result, briefing),
        *changed(today.result, briefing),
        *live_record(briefing),
        *map(str, (*today.result.decisions.skipped, *today.result.failures, *today.notes)),
    ]


def chat_lines(today: Day, owed: list[Alert]) -> list[str]:
    warned = [say("daily.warning_on", date=day(alert.origin), text=alert) for alert in owed]
    return [*standstill(today), *today.briefing.lines, *warned, *last_call(today.result, today.briefing)]


def standstill(today: Day) -> list[str]:
    if today.fresh:
        return []
    result = today.result
    key = "daily.superseded" if today.issued else "daily.no_new_value"
    return [say(key, name=result.study.target, date=day(result.timeline.panel.origins[-1]))]


def last_call(result: Result, briefing: Briefing) -> list[str]:
    """The issued forecast that came due last; of several, the one for the nearest horizon."""
    due = briefing.history[briefing.history.horizon > 0].dropna(subset="actual").sort_values(["date", "origin"])
    if due.empty:
        return []
    row = next(due.tail(1).itertuples())
    told = {name: quotable(result, getattr(row, name), row.last) for name in ("forecast", "q10", "q90")}
    place = "above" if row.actual > told["q90"] else "below" if row.actual < told["q10"] else "inside"
    prices = {name: quoted(result, price) for name, price in told.items()}
    return [say(f"daily.came_{place}", origin=day(row.origin), date=day(row.date), actual=exact(row.actual), **prices)]


def live_record(briefing: Briefing) -> list[str]:
    row = briefing.record.iloc[0]
    if not row["count"]:
        return []
    key = "daily.live_few" if row.verdict == "too few" else "daily.live"
    return [say(key, count=row["count"], skill=percent(row.skill, signed=True), coverage=percent(row.coverage))]


def causes(changes: pd.DataFrame) -> list[str]:
    return [row.series if row.cause == "driver" else say(f"daily.cause_{row.cause}") for row in changes.itertuples()]


def changed(result: Result, briefing: Briefing) -> list[str]:
    call = leading_call(result)
    rows = briefing.changes[briefing.changes.horizon == call.horizon].sort_values("change", key=abs, ascending=False)
    parts = [(cause, share_text(result, change)) for cause, change in zip(causes(rows), rows.change, strict=True)]
    named = [f"{cause} {text}" for cause, text in parts[:MOST_CAUSES] if text != share_text(result, 0)]
    total = f"{share_text(result, rows.change.sum())} {result.unit}".strip()
    return [words.labelled(call.when, say("daily.changed", total=total, parts=named))] if named else []
