"""An update's first screen in both languages, kept beside its report so that the app need run nothing to show it."""

from collections.abc import Mapping
from datetime import date
from pathlib import Path
from typing import get_args

import pandas as pd
from pydantic import BaseModel, ValidationError

from orecast.backtest.result import Result
from orecast.config.yard import PLANS
from orecast.decisions.registry import DECISIONS
from orecast.io.output import records, write_files
from orecast.live.briefing import Briefing
from orecast.live.update import UpdateResult
from orecast.messages import InputError, Language, language, use_language
from orecast.messages.units import Units
from orecast.report import charts, decisions, outlook, update_words, words
from orecast.report.drawing import svg, themed
from orecast.report.morning_call import call_advice
from orecast.report.text import day
from orecast.report.words import ShownForecast, first_screen_forecasts, quoted_figures
from orecast.report.yard import target_orders, yards_of

SUMMARY_FILE = ".glance.json"
YARD_SUMMARY_FILE = ".yard.json"


class SummaryForecast(BaseModel):
    """One horizon's forecast, in words and figures."""

    when: str
    date: str
    move: float
    verdict: str
    # The price, its move, and the ends of its range, as the market quotes them.
    figures: list[str]


class SummaryOutlook(BaseModel):
    """The year ahead, in words and figures."""

    lines: list[str]
    notes: list[str]
    # By title: rows of text, under a row of headings.
    tables: dict[str, list[list[str]]]
    chart: str


class SummaryText(BaseModel):
    """The first screen in one language."""

    last: str
    lead: str
    notices: list[str]
    # Those of the notices that say what is held back.
    held: list[str]
    calls: list[SummaryForecast]
    # By the report's topic.
    cards: dict[str, list[str]]
    chart: str
    outlook: SummaryOutlook | None = None
    morning_call: list[str] = []
    # Of the decisions that neither the morning call nor a yard's totals speak for, such as a hedge.
    other_advice: list[str] = []


class Summary(BaseModel):
    """An update's first screen in both languages."""

    # The number and time of the store's update that this describes. After a later one, it no longer holds.
    update: tuple[int, str]
    written_in: Language
    tick: float
    # The series of which something is held back.
    held: list[str]
    words: dict[Language, SummaryText]
    # The series and date of each value that `SummaryText.held` tells of.
    held_values: list[tuple[str, date | None]] = []


class SummaryOrders(BaseModel):
    """All targets' buying or selling, as `YardOrders` words it."""

    side: str
    lines: list[str]
    verdict: list[str]
    rows: list[dict[str, str | float | None]]
    formats: dict[str, str | tuple[str, int | float]]
    units: Units = Units()

    @property
    def now(self) -> pd.DataFrame:
        """Each target's next order."""
        return pd.DataFrame(self.rows)


class YardText(BaseModel):
    """What an update of all targets says of the whole, in one language."""

    orders: list[SummaryOrders]
    # Why each target that has no new forecast was refused.
    refused: dict[str, str]


class YardSummary(BaseModel):
    """What an update of all targets says of the whole, in both languages."""

    # The number and time of each target's update. Once one of them has another, the totals no longer hold.
    updates: dict[str, tuple[int, str]]
    words: dict[Language, YardText]


def read_yard_summary(file: Path, briefings: Mapping[str, Briefing | None]) -> YardSummary | None:
    """Read the kept totals, unless they are of other targets, or one of those has been updated since."""
    try:
        summary = YardSummary.model_validate_json(file.read_bytes())
    except (OSError, ValidationError):
        return None
    covered = {*summary.updates, *(name for text in summary.words.values() for name in text.refused)}
    latest = {name: _stamp(each) for name, each in briefings.items() if each}
    return summary if covered == set(briefings) and summary.updates.items() <= latest.items() else None


def write_yard_summary(folder: Path, found: Mapping[str, UpdateResult | InputError]) -> None:
    """Write the totals of an update of all targets beside its overview."""
    done = {name: today for name, today in found.items() if not isinstance(today, InputError)}
    worded = {}
    for each in get_args(Language):
        with use_language(each):
            orders = [
                SummaryOrders(
                    side=yard.side,
                    lines=yard.lines,
                    verdict=yard.verdict,
                    rows=records(yard.now[list(yard.formats)]),
                    formats=yard.formats,
                    units=yard.units,
                )
                for yard in yards_of({name: target_orders(today.result) for name, today in done.items()})
            ]
            refused = {name: str(error) for name, error in found.items() if name not in done}
            worded[each] = YardText(orders=orders, refused=refused)
    updates = {name: _stamp(today.briefing) for name, today in done.items()}
    write_files(folder, {YARD_SUMMARY_FILE: YardSummary(updates=updates, words=worded).model_dump_json().encode()})


def read_summary(file: Path, briefing: Briefing) -> Summary | None:
    """Read the kept first screen, unless a later update has outdated it."""
    try:
        summary = Summary.model_validate_json(file.read_bytes())
        return summary if summary.update == _stamp(briefing) else None
    except (OSError, ValidationError):
        return None


def _stamp(briefing: Briefing) -> tuple[int, str]:
    """Identify the update that a first screen describes."""
    return briefing.entry.id, briefing.entry.at


def write_summary(folder: Path, today: UpdateResult) -> None:
    """Write an update's first screen beside its report."""
    worded = {}
    for each in get_args(Language):
        with use_language(each):
            worded[each] = _words(today)
    held = [(each.series, each.date) for each in today.result.timeline.findings if each.kind == "held"]
    summary = Summary(
        update=_stamp(today.briefing),
        written_in=language(),
        tick=today.result.tick,
        held=list(dict.fromkeys(series for series, _ in held)),
        held_values=held,
        words=worded,
    )
    write_files(folder, {SUMMARY_FILE: summary.model_dump_json().encode()})


def _words(today: UpdateResult) -> SummaryText:
    """Word the first screen, and draw its chart, in the language in use."""
    result = today.result
    briefing = today.briefing
    calls = first_screen_forecasts(today.result)

    def shown(call: ShownForecast) -> SummaryForecast:
        figures = quoted_figures(result, call)
        return SummaryForecast(
            when=call.when, date=day(call.date), move=call.move, verdict=call.verdict, figures=figures
        )

    cards = {
        "action": decisions.actions(result),
        "trust": [*words.trust_in_all([call for call in calls if call.horizon]), *words.cautions(result)],
        "changed": update_words.changed(result, briefing),
        "last_call": [*update_words.last_call(result, briefing), *update_words.live_record(briefing)],
        "trouble": [str(note) for note in (*result.decisions.skipped, *result.failures, *today.notes)],
    }
    return SummaryText(
        last=words.last_price(result),
        lead=words.lead(result),
        notices=[
            *words.left_out(result),
            *map(str, (*today.held_deals, *today.edits)),
            *update_words.no_new_value(today),
        ],
        held=[str(message) for message in today.held_values],
        calls=[shown(call) for call in words.all_forecasts(result)],
        cards={topic: lines for topic, lines in cards.items() if lines},
        chart=str(svg(themed(charts.fan(result)))),
        outlook=_outlook(result),
        morning_call=call_advice(result),
        other_advice=decisions.actions(result, DECISIONS.keys() - {*PLANS, "call"}),
    )


def _outlook(result: Result) -> SummaryOutlook | None:
    """Word the year ahead and draw its chart, if the study has an outlook."""
    if not (made := result.decisions.outlook):
        return None
    return SummaryOutlook(
        lines=outlook.advice(result, made),
        notes=outlook.notes(result, made),
        tables=outlook.tables(result, made),
        chart=str(svg(themed(outlook.chart(made)))),
    )
