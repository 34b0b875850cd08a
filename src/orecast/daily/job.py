"""One update. All that it learns and issues is stored in one transaction, after everything has been computed."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from orecast.daily.briefing import Briefing
from orecast.daily.health import health_signs
from orecast.daily.intake import Arrivals, Intake, take_in
from orecast.daily.issuing import score_and_issue
from orecast.daily.signs import Sign
from orecast.daily.watches import Watch, price_signs, record_table, watches
from orecast.evaluation.walk import Progress
from orecast.messages import Message
from orecast.pipeline.forecast import forecast_study
from orecast.pipeline.result import Result
from orecast.store import journal, ledger, vintages
from orecast.store.cache import StoredCache
from orecast.store.database import Database, opened, transaction
from orecast.store.journal import Alert, Entry, Words, in_each_language
from orecast.store.ledger import Issue
from orecast.study.study import Study


@dataclass(frozen=True, repr=False)
class Day:
    """What an update did."""

    # The same as `run` gives.
    result: Result
    briefing: Briefing
    # The target has a value later than any before; a forecast was added to the ledger; models that had to be fitted.
    fresh: bool
    issued: bool
    fitted: int
    # The warnings that this update raised. Those in force are in `briefing`.
    raised: list[Alert]
    # The price warnings over the backtest: hits, false alarms and events missed.
    warning_record: pd.DataFrame
    notes: list[Message]


@dataclass(frozen=True)
class Telling:
    """What the job needs of the report, which lies above it."""

    # The result as users get it, and in the words that are kept with it.
    shown: Callable[[Result], Result]
    lines: Callable[[Result], Iterable[str]]


def update(path: Path, study: Study, arrivals: Arrivals, telling: Telling, progress: Progress | None) -> Day:
    """The caller holds the store's lock."""
    with opened(path) as database:
        intake = take_in(database, study, arrivals)
    with opened(path, create=True) as database:
        cache, start = StoredCache(database), ledger.remembered_start(database, intake.subject)
        result = telling.shown(forecast_study(study, intake.series, None, cache, progress, start))
        words, watched = in_each_language(lambda: "\n".join(telling.lines(result))), watches(result)
        last, known = ledger.latest_issue(database, intake.subject), journal.alerts(database)
        notes = [*_notes(database, intake, result, last), *cache.notes]
        with transaction(database):
            entry = _record(database, path.parent, result, intake, words, watched)
            cache.prune()
        issue = ledger.latest_issue(database, intake.subject)
        assert issue  # This update or an earlier one has issued a forecast.
        briefing = Briefing.read(database, entry, issue)
    raised = [alert for alert in briefing.warnings if not known or alert.id > known[-1].id]
    fresh = not last or issue.origin != last.origin
    return Day(result, briefing, fresh, issue != last, cache.fitted, raised, record_table(result, watched), notes)


def _record(
    database: Database, folder: Path, result: Result, intake: Intake, words: Words, watched: list[Watch]
) -> Entry:
    """The new entry; or the one before, if there was nothing to add."""
    previous, rows_before = journal.entry(database), database.total_changes
    ids = {name: held.description.id for name, held in intake.held.items()}
    entry = Entry(previous.id + 1 if previous else 1, journal.now(), ids, words)
    vintages.save(database, entry.id, list(intake.held.values()))
    score_and_issue(database, entry.id, folder, result, intake)
    signs = price_signs(result, watched) + health_signs(result, ledger.standing(database, intake.subject))
    _warn(database, entry.id, result, [*signs, *(Sign("unreadable", *why) for why in intake.unread.items())])
    if previous and database.total_changes == rows_before and (previous.series, previous.words) == (ids, words):
        return previous
    journal.add_entry(database, entry)
    return entry


def _warn(database: Database, update: int, result: Result, signs: list[Sign]) -> None:
    shown = {(sign.kind, sign.about): sign for sign in signs if sign.kind not in result.study.warnings.off}
    standing = {(alert.kind, alert.about): alert for alert in journal.in_force(database, update)}
    journal.clear(database, update, [alert for key, alert in standing.items() if key not in shown])
    for key, sign in shown.items():
        if sign.strong and key not in standing:
            origin = result.timeline.panel.origins[-1].item()
            journal.add_alert(database, update, origin, *key, in_each_language(sign.message.__str__))


def _notes(database: Database, intake: Intake, result: Result, last: Issue | None) -> list[Message]:
    notes = [Message("daily.revised", name=name, count=count) for name, count in intake.revised.items()]
    if not last and ledger.latest_issue(database):
        notes.append(Message("daily.new_subject", name=result.study.target))
    return notes
