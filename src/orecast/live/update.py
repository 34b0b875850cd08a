"""One update. All that it learns and issues is stored in one transaction for each target, after all is computed."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from orecast.backtest.result import Result
from orecast.backtest.walk import Progress
from orecast.config.study import Study
from orecast.decisions.views import check_new_views
from orecast.live.alerts import (
    AlertCondition,
    AlertRule,
    alert_rules,
    health_conditions,
    price_conditions,
    record_table,
)
from orecast.live.briefing import Briefing
from orecast.live.deals import undone_entries
from orecast.live.desk import Desk, take_in_all
from orecast.live.ingest import Arrivals, Intake
from orecast.live.issuing import missing_days, score_and_issue
from orecast.live.savings import PlanFigures, monthly_savings, plan_figures
from orecast.messages import InputError, Message, figure
from orecast.store import deals, journal, ledger, vintages
from orecast.store.cache import StoredCache
from orecast.store.database import Database, opened, transaction
from orecast.store.journal import Alert, JournalEntry, Words, in_each_language
from orecast.store.ledger import Issue

# What an empty store has said.
NO_UPDATE = JournalEntry(id=0, at="", series={}, words={}, advice={}, held=[], warnings={}, issue=0)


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
    # The deals that wait for the user's word, and what the others saved in each month.
    held_deals: list[Message]
    savings: pd.DataFrame

    @property
    def held_values(self) -> list[Message]:
        """The values that the forecast goes on without, until they are accepted."""
        return [finding.message for finding in self.result.timeline.findings if finding.kind == "held"]

    @property
    def held(self) -> list[Message]:
        """All that waits to be accepted: values, deals and counts of stock."""
        counts = [note.held for note in self.result.stock_notes.values() if note.held]
        return [*self.held_values, *self.held_deals, *counts]


@dataclass(frozen=True)
class PendingUpdate:
    """One target's update, which has been computed, and not yet stored."""

    database: Database
    folder: Path
    desk: Desk
    result: Result
    cache: StoredCache
    batch: int
    undoes: JournalEntry | None

    @property
    def intake(self) -> Intake:
        """What the target's own store takes in."""
        return self.desk.intakes[self.result.study.target]

    def commit(self, words: Words, advice: Words) -> UpdateResult:
        """Store the data, the forecast and the warnings, with the summary and the advice as the user is told them."""
        database = self.database
        rules = alert_rules(self.result)
        last = ledger.issue_in_force(database, self.intake.subject)
        last_alert = max((alert.id for alert in journal.alerts(database)), default=0)
        last_issue = ledger.last_issue_number(database)
        edits = [Message("daily.undone", at=self.undoes.at[:16].replace("T", " "))] if self.undoes else []
        edits += [*_undone(database, self.intake, self.undoes), *_edits(self.intake)]
        notes = [*self._notes(last), *self.desk.notes.values(), *self.cache.notes]
        figures = plan_figures(self.result, self.intake.record)
        with transaction(database):
            entry = self._record(words, advice, rules, figures)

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
            held_deals=self.intake.record.held,
            savings=monthly_savings(database, self.intake.record),
        )

    def _record(self, words: Words, advice: Words, rules: list[AlertRule], figures: PlanFigures) -> JournalEntry:
        """Write the update and return its entry; or the one before, if there was nothing to add."""
        database = self.database
        intake = self.intake
        previous = journal.entry(database) or NO_UPDATE
        rows_before = database.total_changes
        entry = _save(database, previous, intake, self.batch, self.undoes)
        issue = score_and_issue(database, entry.id, self.folder, self.result, self.desk)
        ledger.add_views(database, entry.id, issue, intake.new_views, intake.withdrawn_views)
        for kind, by_date in figures.items():
            deals.add_plan_figures(database, entry.id, kind, by_date)

        conditions = price_conditions(self.result, rules) + health_conditions(
            self.result, ledger.standing(database, intake.subject)
        )
        conditions += [AlertCondition("unreadable", name, why) for name, why in intake.unread.items()]
        warnings = self._warn(entry.id, journal.in_force(database, previous), conditions)
        entry = replace(entry, words=words, advice=advice, warnings=warnings, issue=issue)
        if previous == entry and database.total_changes == rows_before and not self.undoes:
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


# From a result to itself as the user is shown it, its summary, and its advice.
Wording = Callable[[Result], tuple[Result, Words, Words]]


def update_targets(
    study: Study,
    stores: Mapping[str, Path],
    arrivals: Arrivals | None,
    asked: Sequence[str],
    wording: Wording,
    progress: Progress | None,
) -> dict[str, UpdateResult | InputError]:
    """Take the arrivals into every target's store, fit the study once, and issue the forecasts that are asked for.

    Args:
        study: The study.
        stores: Each target's store. The caller holds their locks.
        arrivals: What is new. None takes back the last update's data instead.
        asked: The targets to forecast. If none of them can be, nothing is stored.
        wording: Puts a result into words.
        progress: Called with the fits done and their total.
    """
    undoes = {} if arrivals else _undoable(stores, asked)
    desk = take_in_all(study, stores, arrivals or Arrivals(None), asked, undoes=undoes)
    if all(target in desk.refused for target in asked):
        return {target: desk.refused[target] for target in asked}
    with desk.cache(write=True) as cache:
        results = desk.forecast(asked, None, cache, progress)
        for target, result in results.items():
            if isinstance(result, Result):
                check_new_views(result.evaluation, desk.intakes[target].new_views)
        worded = {target: wording(result) for target, result in results.items() if isinstance(result, Result)}
        if worded:
            cache.prune()
    found: dict[str, UpdateResult | InputError] = {t: why for t, why in results.items() if isinstance(why, InputError)}
    if not worded:
        return found
    batch = 1 + max(_last_batch(stores[target]) for target in desk.intakes)
    # The other targets' data is stored first, since no forecast may be issued from data that is not.
    edits = []
    for target in desk.intakes:
        if target not in worded and target not in desk.refused:
            edits += _store_data(stores[target], desk.intakes[target], batch, undoes.get(target))
    for target, (result, words, advice) in worded.items():
        try:
            with opened(stores[target], write=True) as database:
                pending = PendingUpdate(database, stores[target].parent, desk, result, cache, batch, undoes.get(target))
                today = pending.commit(words, advice)
            found[target] = replace(today, edits=list({str(edit): edit for edit in (*today.edits, *edits)}.values()))
        except InputError as error:
            found[target] = error
    return {target: found[target] for target in asked}


def _last_batch(path: Path) -> int:
    """Read the batch of a store's latest update."""
    with opened(path) as database:
        return entry.batch if (entry := journal.entry(database)) else 0


def _store_data(path: Path, intake: Intake, batch: int, undoes: JournalEntry | None) -> list[Message]:
    """Store what arrived for a target that is not forecast today, leave its ledger as it is, and say what changed."""
    with opened(path, write=True) as database, transaction(database):
        previous = journal.entry(database) or NO_UPDATE
        rows_before = database.total_changes
        entry = _save(database, previous, intake, batch, undoes)
        if entry != previous or database.total_changes > rows_before or undoes:
            journal.add_entry(database, entry)
        return [*_undone(database, intake, undoes), *_edits(intake), *intake.record.held]


def _save(
    database: Database, previous: JournalEntry, intake: Intake, batch: int, undoes: JournalEntry | None
) -> JournalEntry:
    """Write an update's values, stocks and deals, and give its entry, which so far says what the previous one said."""
    number = previous.id + 1
    vintages.save(database, number, intake.stored.values())
    journal.add_stock_counts(database, number, intake.new_stocks)
    deals.add_deals(database, number, intake.record.changed)
    deals.add_positions(database, number, intake.record.new_lots)
    return replace(
        previous,
        id=number,
        at=journal.now(),
        series={name: stored.description.id for name, stored in intake.stored.items()},
        held=[replace(hold, since=hold.since or number) for hold in intake.holds],
        undoes=undoes.id if undoes else None,
        batch=batch,
    )


def last_change(store: Path) -> JournalEntry | None:
    """Find the update that an undo would take back in a store. The first never is."""
    with opened(store) as database:
        entry = journal.last_undoable(database)
    return entry if entry and entry.id > 1 else None


def _undoable(stores: Mapping[str, Path], asked: Sequence[str]) -> dict[str, JournalEntry]:
    """Find the last update that changed the data of the targets asked for, in each store that it reached."""
    found = {target: entry for target in asked if (entry := last_change(stores[target]))}
    if not found:
        raise InputError("daily.nothing_to_undo", file=stores[asked[0]].name)
    batch = max(entry.batch for entry in found.values())
    found = {target: entry for target, entry in found.items() if entry.batch == batch}
    for target in stores.keys() - set(asked):
        with suppress(InputError), opened(stores[target]) as database:
            entry = journal.entry_at(database, batch)
            if entry and entry.id > 1 and 0 < entry.batch == batch:
                found[target] = entry
    return found


def _undone(database: Database, intake: Intake, undoes: JournalEntry | None) -> list[Message]:
    """Say which values, stocks, deals and views of an update are taken back."""
    if not undoes:
        return []
    said = []
    for name, stored in intake.stored.items():
        rows = vintages.history(database, stored.description).query(f"update_id == {undoes.id}")
        if len(rows):
            last = {"date": rows.date.iloc[-1].date(), "value": figure(rows.value.iloc[-1])}
            said.append(Message("daily.undone_values", name=name, more=_more(rows.date.nunique()), **last))
    stocks = journal.stocks_entered(database, undoes.id)
    said += [Message("daily.undone_stock", stock=intake.record.market.units.counted(stock)) for stock in stocks]
    said += undone_entries(database, undoes.id, intake.record.market)
    views = ledger.views_entered(database, undoes.id)
    return [*said, *(Message("views.undone", price=figure(price)) for price in views)]


def _edits(intake: Intake) -> list[Message]:
    """Say which values this update accepted, changed, filled in or removed, by the latest of each series."""
    said = [Message("daily.discarded", name=hold.series, date=hold.rows[-1]["date"]) for hold in intake.discarded]
    for name, (day, value) in intake.accepted.items():
        said.append(Message("daily.accepted", name=name, date=day, new=figure(value)))
    said += [Message("views.withdrawn", price=figure(view.price), date=view.origin) for view in intake.withdrawn_views]
    for name in intake.replaced:
        about = intake.stored[name].description
        said.append(Message("daily.replaced", name=name, column=about.column, file=about.file))
    for name, stored in intake.changed.items():
        kinds = {
            "daily.corrected": stored.unsaved_changes,
            "daily.filled_in": stored.unsaved_history,
            "daily.removed": stored.unsaved_removals,
        }
        for key, rows in kinds.items():
            for row in rows.tail(1).itertuples():
                values = {"old": figure(getattr(row, "old", row.value)), "new": figure(row.value)}
                said.append(Message(key, name=name, date=row.date.date(), more=_more(len(rows)), **values))
    return [*said, *intake.record.edits]


def _more(count: int) -> Message | str:
    """Say how many values there are besides the one that is named."""
    return Message("daily.held_more", count=count - 1) if count > 1 else ""
