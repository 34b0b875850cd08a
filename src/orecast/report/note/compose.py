"""Putting the note together, from a study's results and the series and ledgers behind them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from functools import cached_property

import pandas as pd

from orecast.backtest.result import Result
from orecast.config.study import for_target
from orecast.live.alerts import stopped_working
from orecast.live.desk import Desk
from orecast.messages import InputError, language, translate, use_language
from orecast.report import words
from orecast.report.note import calls
from orecast.report.note.document import Block, Document, Letterhead, Paragraph, Style, section
from orecast.report.note.formats import html_text, word_bytes
from orecast.report.note.groups import Market
from orecast.report.note.history import SPANS, every_history, target_history
from orecast.report.note.market import MarketView
from orecast.report.note.seasons import seasons_section
from orecast.report.note.wording import Shown
from orecast.report.text import day, way
from orecast.store import ledger
from orecast.store.database import opened


@dataclass(frozen=True, repr=False)
class Note:
    """A weekly note, as a page and as a Word file."""

    document: Document
    # The note's first few sentences.
    points: list[str]
    # What its sender should know and its readers need not, such as a value that was held back.
    notices: list[str]

    @cached_property
    def html(self) -> str:
        """Render the page, which needs no other file."""
        with use_language(self.document.language):
            return html_text(self.document)

    @cached_property
    def docx(self) -> bytes:
        """Render the Word file."""
        with use_language(self.document.language):
            return word_bytes(self.document)

    def __repr__(self) -> str:
        return "\n".join([self.document.title, *self.points])


def compose_note(
    desk: Desk, found: Mapping[str, Result | InputError], letterhead: Letterhead, with_plans: bool
) -> Note:
    """Write the note on these targets. One that was refused is named, and stops no other."""
    results = {name: result for name, result in found.items() if isinstance(result, Result)}
    refused = {name: error for name, error in found.items() if isinstance(error, InputError)}
    if not results:
        raise next(iter(refused.values()))
    # The drivers are shown as the most recent forecast saw them, and each target as its own did.
    lead = max(results.values(), key=lambda result: result.timeline.panel.cutoffs[-1])
    histories = {name: each for name, each in every_history(lead, desk.series).items() if name not in refused}
    histories |= {name: target_history(result, desk.series) for name, result in results.items() if result is not lead}
    chosen = {name: calls.chosen_call(result, len(results) > 1) for name, result in results.items()}
    headers = {name: series.column for name, series in desk.series.items()}
    market = Market(for_target(desk.study, lead.study.target), histories, headers)
    view = MarketView(market, list(results), lead, chosen[lead.study.target])
    targets = [
        calls.Target(each, view.shown[name], chosen[name], _issued(desk, each)) for name, each in results.items()
    ]

    points = [*_price_points(targets), *calls.outlook_points(targets), *view.balance(), *view.other_pushes()]
    warned = [
        *words.simulated(lead),
        *words.ended(lead),
        *[translate("note.no_forecast", names=list(refused))] * bool(refused),
    ]
    blocks: list[Block] = [
        *(Paragraph(line, "notice") for line in warned),
        *section(translate("note.points_title"), [Paragraph(line, "point") for line in points]),
        *section(translate("note.comment"), _typed(letterhead.comment, "body")),
        *view.prices_section(),
        *view.fundamentals_section(),
        *seasons_section(lead, view.charted),
        *calls.outlook_section(targets),
        *calls.advice_section(targets, with_plans),
        *calls.review_section(targets),
        *section(translate("note.method"), [Paragraph(translate("note.method_text"), "small")]),
        *section(translate("note.disclaimer"), _typed(letterhead.disclaimer, "small")),
    ]
    subtitle = translate("note.subtitle", date=day(view.today))
    title = _title(lead, [target.shown for target in targets])
    document = Document(language(), title, subtitle, letterhead.firm.strip(), letterhead.logo, blocks)
    return Note(document, points, _notices(results, refused))


def _title(lead: Result, targets: Sequence[Shown]) -> str:
    """Give the study's title, or else name its first target."""
    if len(targets) == 1:
        return lead.title if lead.study.title else targets[0].label
    return lead.study.title or translate("note.and_others", name=targets[0].label, count=len(targets))


def _typed(text: str, style: Style) -> list[Block]:
    """Make a paragraph of each line that the sender typed."""
    return [Paragraph(line.rstrip(), style) for line in text.splitlines() if line.strip()]


def _price_points(targets: Sequence[calls.Target]) -> list[str]:
    """Sum up the prices: one target's in full, or how many of many rose and fell over their shortest common span."""
    if len(targets) == 1:
        contract = targets[0].result.contract
        lines = [targets[0].shown.sentence(), *[translate("note.contract", contract=contract)] * bool(contract)]
        return [words.joined(lines)]
    for span in SPANS:
        changes = [target.shown.changes[span] for target in targets]
        if all(changes):
            ways = [way(round(change.move, 9)) for change in changes if change]
            counts = {name: ways.count(name) for name in ("rise", "fall", "flat")}
            return [translate("note.desk_prices", count=len(ways), on=translate(f"note.on_{span}"), **counts)]
    return []


def _issued(desk: Desk, result: Result) -> pd.DataFrame:
    """Read a target's forecasts that stand in its ledger, of those that had been issued by the note's date."""
    target = result.study.target
    if not (path := desk.stores[target]):
        return pd.DataFrame()
    with opened(path) as database:
        rows = ledger.forecasts(database)
    in_time = rows.issued_at.str[:10] <= str(result.as_of or date.max)
    rows = rows[in_time & (rows.subject == desk.intakes[target].subject) & ~rows.withdrawn]
    rows = rows[rows.issue == rows.groupby("origin").issue.transform("max")]
    return rows[~rows.corrected]


def _notices(results: Mapping[str, Result], refused: Mapping[str, InputError]) -> list[str]:
    """Gather what the sender should check before sending."""
    lines = [words.labelled(name, str(error)) for name, error in refused.items()]
    for name, result in results.items():
        lines += [*words.left_out(result), *words.leaks(result), *words.unmarked_rolls(result)]
        lines += words.trust_in_all([call for call in words.all_forecasts(result) if call.verdict == "too_few"])
        stopped = [str(each.message) for each in stopped_working(result) if each.strong]
        lines += [words.labelled(name, line) if len(results) > 1 else line for line in stopped]
        lines += map(str, (*result.decisions.skipped, *result.failures))
    return list(dict.fromkeys(lines))
