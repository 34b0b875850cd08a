"""An update's first screen in both languages, kept beside its report so that the app need run nothing to show it."""

from pathlib import Path
from typing import get_args

from pydantic import BaseModel, ValidationError

from orecast.daily.briefing import Briefing
from orecast.daily.job import Day
from orecast.messages import Language, language, speaking
from orecast.report import charts, daily_words, decisions, words
from orecast.report.calls import Call, quoted_figures, shown_calls
from orecast.report.drawing import svg, themed
from orecast.report.folder import write_files
from orecast.report.numbers import day

GLANCE_FILE = ".glance.json"


class ShownCall(BaseModel):
    when: str
    date: str
    move: float
    verdict: str
    # The price, its move, and the ends of its range, as the market quotes them.
    figures: list[str]


class Words(BaseModel):
    last: str
    lead: str
    notices: list[str]
    # Those of the notices that say what is held back.
    held: list[str]
    calls: list[ShownCall]
    # By the report's topic.
    cards: dict[str, list[str]]
    chart: str


class Glance(BaseModel):
    # The store's update and the report that this describes. Once either is replaced, it no longer holds.
    update: tuple[int, str, int]
    written_in: Language
    tick: float
    # The series of which something is held back.
    held: list[str]
    words: dict[Language, Words]


def kept_glance(file: Path, briefing: Briefing) -> Glance | None:
    try:
        glance = Glance.model_validate_json(file.read_bytes())
        return glance if glance.update == _stamp(file.parent, briefing) else None
    except (OSError, ValidationError):
        return None


def _stamp(folder: Path, briefing: Briefing) -> tuple[int, str, int]:
    return briefing.entry.id, briefing.entry.at, (folder / "report.html").lstat().st_mtime_ns


def keep_glance(folder: Path, today: Day) -> None:
    if not (folder / "report.html").exists():
        return
    worded = {}
    for each in get_args(Language):
        with speaking(each):
            worded[each] = _words(today)
    glance = Glance(
        update=_stamp(folder, today.briefing),
        written_in=language(),
        tick=today.result.tick,
        held=list(dict.fromkeys(each.series for each in today.result.timeline.findings if each.kind == "held")),
        words=worded,
    )
    write_files(folder, {GLANCE_FILE: glance.model_dump_json().encode()})


def _words(today: Day) -> Words:
    result, briefing, calls = today.result, today.briefing, shown_calls(today.result)

    def shown(call: Call) -> ShownCall:
        figures = quoted_figures(result, call)
        return ShownCall(when=call.when, date=day(call.date), move=call.move, verdict=call.verdict, figures=figures)

    cards = {
        "action": decisions.actions(result),
        "trust": [*words.trust_in_all([call for call in calls if call.horizon]), *words.cautions(result)],
        "changed": daily_words.changed(result, briefing),
        "last_call": [*daily_words.last_call(result, briefing), *daily_words.live_record(briefing)],
        "trouble": [str(note) for note in (*result.decisions.skipped, *result.failures, *today.notes)],
    }
    return Words(
        last=words.last_price(result, result.unit),
        lead=words.lead(result),
        notices=[*words.left_out(result), *map(str, today.edits), *daily_words.standstill(today)],
        held=[str(message) for message in today.held],
        calls=[shown(call) for call in calls],
        cards={topic: lines for topic, lines in cards.items() if lines},
        chart=str(svg(themed(charts.fan(result)))),
    )
