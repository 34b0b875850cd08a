"""One update. All that it learns and issues is stored in one transaction, after everything has been computed."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from orecast.backtest.result import Result
from orecast.backtest.walk import Progress
from orecast.config.study import Study
from orecast.live.alerts import (
    AlertCondition,
    AlertRule,
    alert_rules,
    health_conditions,
    price_conditions,
    record_table,
)
from orecast.live.briefing import Briefing
from orecast.live.ingest import PLANS, Arrivals, Intake, take_in
from orecast.live.issuing import missing_days, score_and_issue
from orecast.messages import InputError, Message, figure
from orecast.pipeline import forecast_study
from orecast.store import journal, ledger, vintages
from orecast.store.cache import StoredCache
from orecast.store.database import Database, opened, transaction
from orecast.store.journal import Alert, JournalEntry, Words, in_each_language
from orecast.store.ledger import Issue


@dataclass(frozen=True, repr=False)
class UpdateResult:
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
    # What it accepted, corrected, filled in, removed or took back.
    edits: list[Message]
    notes: list[Message]

    @property
    def held(self) -> list[Message]:
        """What the forecast goes on without, until it is accepted."""
        return [finding.message for finding in self.result.timeline.findings if finding.kind == "held"]


@dataclass(frozen=True)
class PendingUpdate:
    """An update that has been computed, and not yet stored."""

    database: Database
    folder: Path
    intake: Intake
    result: Result
    cache: StoredCache
    undoes: JournalEntry | None

    def commit(self, words: Words, advice: Words) -> UpdateResult:
        """Store the data, the forecast and the warnings, with the summary and the advice as the user is told them."""
        database = self.database
        rules = alert_rules(self.result)
        last = ledger.issue_in_force(database, self.intake.subject)
        last_alert = max((alert.id for alert in journal.alerts(database)), default=0)
        last_issue = ledger.last_issue_number(database)
        edits = [*self._undone(), *_edits(self.intake)]
        notes = [*self._notes(last), *self.cache.notes]
        with transaction(database):
            entry = self._record(words, advice, rules)
            self.cache.prune()

        briefing = Briefing.read(database, entry)
        return UpdateResult(
            result=self.result,
            briefing=briefing,
            fresh=not last or briefing.issue.origin > last.origin,
            issued=entry.issue > last_issue,
            fitted=self.cache.fitted,
            raised=[alert for alert in briefing.warnings if alert.id > last_alert],
            warning_record=record_table(self.result, rules),
            edits=edits,
            notes=notes,
        )

    def _record(self, words: Words, advice: Words, rules: list[AlertRule]) -> JournalEntry:
        """Write the update and return its entry; or the one before, if there was nothing to add."""
        database = self.database
        intake = self.intake
        previous = journal.entry(database)
        number = previous.id + 1 if previous else 1
        rows_before = database.total_changes
        vintages.save(database, number, intake.stored.values())
        journal.add_stock_counts(database, number, intake.new_stocks)
        issue = score_and_issue(database, number, self.folder, self.result, intake)

        conditions = price_conditions(self.result, rules) + health_conditions(
            self.result, ledger.standing(database, intake.subject)
        )
        conditions += [AlertCondition("unreadable", name, why) for name, why in intake.unread.items()]
        entry = JournalEntry(
            id=number,
            at=journal.now(),
            series={name: stored.description.id for name, stored in intake.stored.items()},
            words=words,
            advice=advice,
            held=[replace(hold, since=hold.since or number) for hold in intake.holds],
            warnings=self._warn(number, journal.in_force(database, previous) if previous else [], conditions),
            issue=issue,
            undoes=self.undoes.id if self.undoes else None,
        )
        if previous and previous == entry and database.total_changes == rows_before and not self.undoes:
            return previous
        journal.add_entry(database, entry)
        return entry

    def _warn(self, update: int, standing: list[Alert], conditions: list[AlertCondition]) -> dict[str, Words]:
        """Raise and lift warnings, and return today's words for each that is in force, by its id."""
        off = self.result.study.warnings.off
        today: dict[tuple[str, str], AlertCondition] = {
            (condition.kind, condition.about): condition for condition in conditions if condition.kind not in off
        }
        numbers = {}
        for alert in standing:
            condition = today.get((alert.kind, alert.about))
            if condition and (condition.strong or not self._rests_on_a_mistake(alert)):
                numbers[alert.kind, alert.about] = alert.id
        journal.clear(self.database, update, [alert for alert in standing if alert.id not in numbers.values()])
        origin = self.result.timeline.panel.origins[-1].item()
        worded = {}
        for key, condition in today.items():
            words = in_each_language(condition.message.__str__)
            if condition.strong and key not in numbers:
                numbers[key] = journal.add_alert(self.database, update, origin, *key, words)
            if key in numbers:
                worded[str(numbers[key])] = words
        return worded

    def _rests_on_a_mistake(self, alert: Alert) -> bool:
        """Tell whether a warning was raised on data that this update undoes, or on a target that it mends."""
        if self.undoes:
            return alert.update >= self.undoes.id
        targets = [self.intake.stored[name] for name in self.intake.study.target_sources]
        mended = [rows for each in targets for rows in (each.unsaved_changes, each.unsaved_removals)]
        return any((rows.date <= pd.Timestamp(alert.origin)).any() for rows in mended)

    def _undone(self) -> list[Message]:
        """Say which update is taken back, and what it had brought."""
        if not self.undoes:
            return []
        said = [Message("daily.undone", at=self.undoes.at[:16].replace("T", " "))]
        for name, stored in self.intake.stored.items():
            rows = vintages.history(self.database, stored.description).query(f"update_id == {self.undoes.id}")
            if len(rows):
                last = {"date": rows.date.iloc[-1].date(), "value": figure(rows.value.iloc[-1])}
                said.append(Message("daily.undone_values", name=name, more=_more(rows.date.nunique()), **last))
        stocks = journal.stocks_entered(self.database, self.undoes.id)
        return [*said, *(Message("daily.undone_stock", stock=figure(stock)) for stock in stocks)]

    def _notes(self, last: Issue | None) -> list[Message]:
        """Point out overridden values, missing days, and a record that begins anew."""
        name = self.result.study.target
        findings = self.result.timeline.findings
        notes = [finding.message for finding in findings if finding.kind == "overridden"]
        if not last:
            return [*notes, *[Message("daily.new_subject", name=name)] * bool(ledger.last_issue_number(self.database))]
        first = np.datetime64(ledger.first_origin(self.database, self.intake.subject))
        missing = missing_days(self.intake.target, self.result.timeline, first)
        return [*notes, *[Message("daily.missing_days", name=name, dates=missing.tolist())] * bool(len(missing))]


@contextmanager
def computed_update(
    path: Path, study: Study, arrivals: Arrivals | None, progress: Progress | None
) -> Iterator[PendingUpdate]:
    """Take in the arrivals and make today's forecast. With none, take back the last update's data instead.

    The caller holds the store's lock, and commits the update within the block.
    """
    with opened(path) as database:
        arrivals = arrivals or Arrivals(None, undoes=_undoable(database, path))
        intake = take_in(database, study, arrivals)
    with opened(path, write=True) as database:
        cache = StoredCache(database)
        start = ledger.remembered_start(database, intake.subject)
        result = forecast_study(intake.stocked_study, intake.series, None, cache, progress, start)
        result = replace(result, stock_notes=stock_notes(intake))
        yield PendingUpdate(database, path.parent, intake, result, cache, arrivals.undoes)


def stock_notes(intake: Intake) -> dict[str, Message]:
    """Say for each plan which stock it assumes, unless that was entered with today's price."""
    notes = {}
    for name in PLANS:
        plan = getattr(intake.study, name)
        count = intake.stocks.get(name)
        if count and count.origin < intake.target.point_in_time.dates[-1].item():
            notes[name] = Message("daily.stock_assumed", stock=figure(count.stock), date=count.origin)
        elif plan and not count and plan.stock_today is None:
            notes[name] = Message("daily.stock_uncounted", stock=figure(plan.stock))
    return notes


def _undoable(database: Database, path: Path) -> JournalEntry:
    """Find the update that an undo takes back, or refuse if there is none."""
    found = journal.last_undoable(database)
    if not found or found.id == 1:
        raise InputError("daily.nothing_to_undo", file=path.name)
    return found


def _edits(intake: Intake) -> list[Message]:
    """Say which values this update accepted, changed, filled in or removed, by the latest of each series."""
    said = [Message("daily.discarded", name=hold.series, date=hold.rows[-1]["date"]) for hold in intake.discarded]
    for name, (day, value) in intake.accepted.items():
        said.append(Message("daily.accepted", name=name, date=day, new=figure(value)))
    for name, stored in intake.stored.items():
        kinds = {
            "daily.corrected": stored.unsaved_changes,
            "daily.filled_in": stored.unsaved_history,
            "daily.removed": stored.unsaved_removals,
        }
        for key, rows in kinds.items():
            for row in rows.tail(1).itertuples():
                values = {"old": figure(getattr(row, "old", row.value)), "new": figure(row.value)}
                said.append(Message(key, name=name, date=row.date.date(), more=_more(len(rows)), **values))
    return said


def _more(count: int) -> Message | str:
    """Say how many values there are besides the one that is named."""
    return Message("daily.held_more", count=count - 1) if count > 1 else ""
