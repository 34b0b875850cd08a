"""An update's first screen in both languages, kept beside its report so that the app need run nothing to show it."""

from pathlib import Path
from typing import get_args

from pydantic import BaseModel, ValidationError

from orecast.backtest.result import Result
from orecast.io.output import write_files
from orecast.live.briefing import Briefing
from orecast.live.update import UpdateResult
from orecast.messages import Language, language, use_language
from orecast.report import charts, decisions, outlook, update_words, words
from orecast.report.drawing import svg, themed
from orecast.report.text import day
from orecast.report.words import ShownForecast, first_screen_forecasts, quoted_figures

SUMMARY_FILE = ".glance.json"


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


class Summary(BaseModel):
    """An update's first screen in both languages."""

    # The store's update and the report that this describes. Once either is replaced, it no longer holds.
    update: tuple[int, str, int]
    written_in: Language
    tick: float
    # The series of which something is held back.
    held: list[str]
    words: dict[Language, SummaryText]


def read_summary(file: Path, briefing: Briefing) -> Summary | None:
    """Read the kept first screen, unless a later update or report has outdated it."""
    try:
        summary = Summary.model_validate_json(file.read_bytes())
        return summary if summary.update == _stamp(file.parent, briefing) else None
    except (OSError, ValidationError):
        return None


def _stamp(folder: Path, briefing: Briefing) -> tuple[int, str, int]:
    """Identify the update and the report that a first screen describes."""
    return briefing.entry.id, briefing.entry.at, (folder / "report.html").lstat().st_mtime_ns


def write_summary(folder: Path, today: UpdateResult) -> None:
    """Write an update's first screen beside its report."""
    if not (folder / "report.html").exists():
        return
    worded = {}
    for each in get_args(Language):
        with use_language(each):
            worded[each] = _words(today)
    summary = Summary(
        update=_stamp(folder, today.briefing),
        written_in=language(),
        tick=today.result.tick,
        held=list(dict.fromkeys(each.series for each in today.result.timeline.findings if each.kind == "held")),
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
        last=words.last_price(result, result.unit),
        lead=words.lead(result),
        notices=[*words.left_out(result), *map(str, today.edits), *update_words.no_new_value(today)],
        held=[str(message) for message in today.held],
        calls=[shown(call) for call in calls],
        cards={topic: lines for topic, lines in cards.items() if lines},
        chart=str(svg(themed(charts.fan(result)))),
        outlook=_outlook(result),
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
