"""A study at a glance, without running anything: what its store says, and the words of its last update in the app."""

from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import get_args

from pydantic import BaseModel, ValidationError

from orecast.api.daily import latest
from orecast.api.places import results_folder
from orecast.api.workspace import Workspace, is_study
from orecast.daily.briefing import Briefing
from orecast.daily.job import Day
from orecast.messages import InputError, Language, language, speaking
from orecast.report import charts, daily_words, decisions_words, words
from orecast.report.calls import Call, quoted, shown_calls
from orecast.report.drawing import svg, themed
from orecast.report.folder import write_files
from orecast.report.numbers import day
from orecast.study.study import Study

_FILE = ".glance.json"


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
    calls: list[ShownCall]
    # By the report's topic.
    cards: dict[str, list[str]]
    chart: str


class Glance(BaseModel):
    # The store's update and the report that this describes. After an update made elsewhere, it no longer holds.
    update: tuple[int, str, int]
    written_in: Language
    tick: float
    # Today's stock as it was entered, by plan.
    stocks: dict[str, float]
    words: dict[Language, Words]


@dataclass(frozen=True)
class Standing:
    key: str
    path: Path
    study: Study | None = None
    briefing: Briefing | None = None
    glance: Glance | None = None
    # Why the study or its store cannot be opened.
    trouble: str | None = None

    @property
    def title(self) -> str:
        return (self.study.title or self.study.target) if self.study else self.path.name

    @property
    def words(self) -> Words | None:
        return self.glance.words.get(language()) if self.glance else None

    @property
    def stocks(self) -> dict[str, float]:
        """As the last update had them, for the plans that the study still has."""
        entered = self.glance.stocks if self.glance else {}
        return {name: count for name, count in entered.items() if getattr(self.study, name, None)}

    @property
    def warnings(self) -> list[str]:
        """The newest first."""
        alerts = self.briefing.warnings if self.briefing else []
        return [str(alert) for alert in sorted(alerts, key=lambda alert: -alert.update)]


def standing(workspace: Workspace, path: Path) -> Standing:
    try:
        study, briefing = workspace.load(path), latest(path)
        glance = _kept(workspace, path, briefing) if briefing else None
        return Standing(workspace.key(path), path, study, briefing, glance)
    except InputError as error:
        return Standing(workspace.key(path), path, trouble=str(error))


def standings(workspace: Workspace) -> list[Standing]:
    """A broken study is listed with its fault."""
    found = []
    for path in workspace.study_files().values():
        with suppress(InputError):
            found += [standing(workspace, path)] if is_study(path) else []
    return found


def _kept(workspace: Workspace, path: Path, briefing: Briefing) -> Glance | None:
    try:
        glance = Glance.model_validate_json(workspace.inside(results_folder(path) / _FILE).read_bytes())
        return glance if glance.update == _stamp(path, briefing) else None
    except (OSError, ValidationError):
        return None


def _stamp(path: Path, briefing: Briefing) -> tuple[int, str, int]:
    return briefing.entry.id, briefing.entry.at, (results_folder(path) / "report.html").lstat().st_mtime_ns


def keep_glance(path: Path, today: Day) -> None:
    study, worded = today.result.study, {}
    for each in get_args(Language):
        with speaking(each):
            worded[each] = _words(today)
    yards = {"buying": study.buying, "selling": study.selling}
    stocks = {name: yard.stock_today for name, yard in yards.items() if yard and yard.stock_today is not None}
    glance = Glance(
        update=_stamp(path, today.briefing), written_in=language(), tick=today.result.tick, stocks=stocks, words=worded
    )
    write_files(results_folder(path), {_FILE: glance.model_dump_json().encode()})


def _words(today: Day) -> Words:
    result, briefing, calls = today.result, today.briefing, shown_calls(today.result)

    def shown(call: Call) -> ShownCall:
        prices = [quoted(result, call.price), quoted(result, call.move, signed=True)]
        figures = [*prices, quoted(result, call.low), quoted(result, call.high)]
        return ShownCall(when=call.when, date=day(call.date), move=call.move, verdict=call.verdict, figures=figures)

    cards = {
        "action": decisions_words.actions(result),
        "trust": [*words.trust_in_all([call for call in calls if call.horizon]), *words.cautions(result)],
        "changed": daily_words.changed(result, briefing),
        "last_call": [*daily_words.last_call(result, briefing), *daily_words.live_record(briefing)],
        "trouble": [str(note) for note in (*result.decisions.skipped, *result.failures, *today.notes)],
    }
    return Words(
        last=words.last_price(result, result.unit),
        lead=words.lead(result),
        notices=[*daily_words.standstill(today), *words.left_out(result)],
        calls=[shown(call) for call in calls],
        cards={topic: lines for topic, lines in cards.items() if lines},
        chart=str(svg(themed(charts.fan(result)))),
    )
