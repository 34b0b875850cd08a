"""The store's series with today's data merged in. Nothing here writes, so a refusal leaves the store as it was."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import date
from functools import cached_property
from pathlib import Path
from typing import Literal

import numpy as np
import pandas as pd

from orecast.config.deals import DealEntries
from orecast.config.decisions import View
from orecast.config.remote import Remote
from orecast.config.study import Study
from orecast.io.fetch.registry import SOURCES
from orecast.io.fetch.request import EmptyReplyError, FetchError
from orecast.io.series import Finding, NoValuesError, Series
from orecast.io.sources import Sources, fingerprint, is_pattern
from orecast.live import corrections, stored_series
from orecast.live.counts import take_in_counts
from orecast.live.deals import DealRecord, MarketPrices, last_held, take_in_deals
from orecast.live.gate import Gate, held_rows, is_price, local_now
from orecast.live.stored_series import SeriesCatalogue
from orecast.messages import InputError, Message, figure
from orecast.panel.build import prepare_target
from orecast.panel.calendars import inferred_calendar
from orecast.panel.derived import parts_first
from orecast.panel.periods import days
from orecast.panel.prepare import Prepared
from orecast.store import journal, ledger, vintages
from orecast.store.database import Database
from orecast.store.journal import Hold, JournalEntry, StockCount
from orecast.store.vintages import StoredSeries, Via

# A file's disagreement with a typed value is pointed out while that is among its last so many rows.
OVERRIDDEN_ROWS = 10


@dataclass(frozen=True)
class Arrivals:
    """What an update is given. Of two versions of a value, the one further down this list wins."""

    # The study's own files. None leaves them unread.
    sources: Sources | None
    files: Sequence[Path] = ()
    # What those files hold, by series, once they have been matched.
    handed: Sequence[tuple[str, Series]] = ()
    # By series and date.
    quotes: Mapping[tuple[str, date], float | str] = field(default_factory=dict)
    removals: Sequence[tuple[str, date]] = ()
    # The series whose data is taken in however implausible it is. True means those of `files` and `quotes` or, with
    # neither, all but those that have been held back for longer than the latest.
    accept: Collection[str] | Literal[True] = ()
    # By target, and then by plan.
    stocks: Mapping[str, Mapping[str, float]] = field(default_factory=dict)
    # The user's own forecasts. Their origin is set once the target's latest date is known.
    views: Sequence[View] = ()
    # The horizons whose views are no longer held.
    withdrawn_views: Sequence[int] = ()
    # By target: deals and lots held. And which rows of their spreadsheets were left out.
    deals: Mapping[str, DealEntries] = field(default_factory=dict)
    left_out: Sequence[Message] = ()
    # The earlier update whose data is taken back.
    undoes: JournalEntry | None = None
    # Whether sources are asked for what is new. Otherwise only those that have nothing stored are fetched.
    refreshes: bool = False
    # The stores of drivers that were once targets.
    former_stores: Sequence[Path] = ()
    # The series that another of the study's stores has kept more lately. They are taken in before all else.
    missed: Mapping[str, StoredSeries] = field(default_factory=dict)

    @property
    def brings_data(self) -> bool:
        """Whether anything was entered that a bare "accept" would answer for."""
        return bool(self.handed or self.quotes or any(entries.bring_data for entries in self.deals.values()))


@dataclass(frozen=True)
class Intake:
    """Today's best knowledge, and an account of how it changed."""

    study: Study
    subject: str
    stored: dict[str, StoredSeries]
    # The target, with every value that it now has.
    target: Prepared
    findings: dict[str, tuple[Finding, ...]]
    holds: list[Hold]
    # What was held back until the user removed it today.
    discarded: list[Hold]
    # By series, the date and value of the last row that was taken in only on the user's word today.
    accepted: dict[str, tuple[date, float | str]]
    # The drivers that the study now takes from elsewhere, and whose values there are not the stored ones.
    replaced: list[str]
    # Why each series that was not read today was not.
    errors: dict[str, InputError]
    # By plan: the stock that holds today, and those of them that this update was given.
    stocks: dict[str, StockCount]
    new_stocks: dict[str, StockCount]
    # By plan: a later count that is held back.
    held_stocks: dict[str, StockCount]
    # The user's own forecasts, oldest first, and those of them that this update was given.
    views: list[View]
    new_views: list[View]
    withdrawn_views: list[View]
    record: DealRecord

    @property
    def origin(self) -> date:
        """The date of the target's latest value."""
        return self.target.point_in_time.dates[-1].item()

    @cached_property
    def series(self) -> dict[str, Series]:
        """What the forecast is made from."""
        found = {name: for_forecast(self.study, each) for name, each in self.stored.items()}
        return {name: replace(each, findings=self.findings.get(name, ())) for name, each in found.items()}

    @property
    def unread(self) -> dict[str, Message]:
        """What to tell the user of each series that was not read today."""
        return {
            name: Message("daily.unread" if name in self.stored else "daily.never_read", name=name, why=error.message)
            for name, error in self.errors.items()
        }

    @property
    def changed(self) -> dict[str, StoredSeries]:
        """The series that have anything new today."""
        return {name: each for name, each in self.stored.items() if len(each.versions) > each.saved}

    @property
    def revised(self) -> bool:
        """Whether any stored value was revised today."""
        return any(len(each.unsaved_revisions) for each in self.changed.values())

    @property
    def unrevised(self) -> dict[str, Series]:
        """The series without today's revisions."""
        return {name: for_forecast(self.study, each.without_unsaved_revisions()) for name, each in self.stored.items()}

    def with_views(self, study: Study) -> Study:
        """Give a study the user's views."""
        return study.model_copy(update={"views": (*(study.views or ()), *self.views)}) if self.views else study


def for_forecast(study: Study, stored: StoredSeries) -> Series:
    """Give prices as corrected, and slower statistics with their vintages."""
    return stored.as_corrected() if is_price(study, stored) else stored.as_published()


def take_in(database: Database, study: Study, arrivals: Arrivals) -> Intake:
    """Pass all that has arrived through the gate, and merge what passes with the stored series."""
    # A missing or circular part is refused before anything follows it.
    parts_first(study)
    undone = journal.undone_updates(database) | ({arrivals.undoes.id} if arrivals.undoes else set())
    previous = journal.entry(database)
    earlier = [hold for hold in (previous.held if previous else []) if hold.since not in undone]
    catalogue = SeriesCatalogue(database, study, undone)
    for name, kept in arrivals.missed.items():
        catalogue.catch_up(name, kept)
    accepted_series, accepted_deals = _accepted(database, catalogue, arrivals, earlier, undone)
    ids = {name: each.description.id for name, each in catalogue.series.items()}
    merger = _Merger(catalogue, accepted_series, earlier)
    if arrivals.sources:
        merger.read_sources(arrivals.sources, arrivals.refreshes)
    merger.take_by_hand(arrivals)
    merger.check_target(arrivals)

    series = merger.catalogue.series
    target = prepare_target(study, {name: series[name].as_corrected() for name in study.target_sources})
    origin = target.point_in_time.dates[-1].item()
    given = arrivals.stocks.get(study.target, {})
    vouched = arrivals.accept is True and (bool(given) or not arrivals.brings_data)
    # The deals and stocks of an earlier target wait in the store until it is the target again.
    set_aside = undone | catalogue.updates_of_other_targets
    counts = take_in_counts(database, study, given, origin, set_aside, vouched)
    stored_views = ledger.views(database, merger.catalogue.subject, origin, undone)
    withdrawn = _withdrawn(stored_views, arrivals.withdrawn_views)
    views, new_views = _views([each for each in stored_views if each.horizon not in withdrawn], arrivals.views, origin)
    entries = arrivals.deals.get(study.target, DealEntries())
    entries = replace(entries, accepted=[*accepted_deals, *entries.accepted])
    return Intake(
        study=study,
        subject=merger.catalogue.subject,
        stored={name: corrections.with_revisions_seen(each, origin) for name, each in series.items()},
        target=target,
        findings=merger.all_findings(),
        holds=merger.all_holds(),
        discarded=merger.discarded,
        accepted=merger.accepted,
        replaced=[name for name, each in series.items() if each.description.id != ids.get(name, each.description.id)],
        errors=merger.unread,
        stocks=counts.standing,
        new_stocks=counts.new,
        held_stocks=counts.held,
        views=views,
        new_views=new_views,
        withdrawn_views=list(withdrawn.values()),
        record=take_in_deals(database, MarketPrices(study, target), entries, set_aside, arrivals.accept is True),
    )


def to_fetch(
    catalogue: SeriesCatalogue, sources: Sources, refreshed: Collection[str]
) -> dict[str, tuple[Remote, date | None]]:
    """Give the source and first date of each series to fetch: the `refreshed`, and those with nothing stored."""
    study = catalogue.study
    remotes = {name: each for name, each in study.remotes.items() if not sources.gives(name, study.series[name])}
    starts = {name: _overlap_start(catalogue, name, remote) for name, remote in remotes.items()}
    return {name: (remotes[name], start) for name, start in starts.items() if name in refreshed or not start}


def _overlap_start(catalogue: SeriesCatalogue, name: str, remote: Remote) -> date | None:
    """Find the date from which a source is asked again. None if it has given the store nothing yet."""
    stored = catalogue.series.get(name)
    if not stored or stored.description.source != catalogue.source(name):
        return None
    own = stored.versions[stored.versions.via == "file"]
    # Rows that are dated ahead say nothing of how far the source had got.
    reached = own.release_date.max() if "release_date" in own else pd.Timestamp.now()
    dates = own.date[own.date <= reached].drop_duplicates().nlargest(SOURCES[remote.kind].overlap)
    return dates.min().date() if len(dates) else None


def _accepted(
    database: Database, catalogue: SeriesCatalogue, arrivals: Arrivals, earlier: list[Hold], undone: set[int]
) -> tuple[set[str], list[int]]:
    """Name the series and deals that the user accepts. An answer to today's doubt is none to an older one."""
    if arrivals.accept is not True:
        return set(arrivals.accept), []
    if arrivals.brings_data:
        return set(), []
    since = {
        name: vintages.last_update(database, stored.description)
        for name, stored in catalogue.series.items()
        if not corrections.is_sound(stored.standing)[-1]
    }
    for hold in earlier:
        since[hold.series] = max(hold.since, since.get(hold.series, 0))
    deals_since, deals = last_held(database, undone | catalogue.updates_of_other_targets)
    latest = max([deals_since, *since.values()])
    series = set(catalogue.study.sources) - {name for name, update in since.items() if update < latest}
    return series, deals if deals_since == latest else []


def _withdrawn(stored: list[View], horizons: Sequence[int]) -> dict[int, View]:
    """Find the view that stands for each of these horizons, and refuse one that has none."""
    newest = {view.horizon: view for view in stored}
    if absent := [horizon for horizon in horizons if horizon not in newest]:
        raise InputError("views.none_to_withdraw", horizon=absent[0])
    return {horizon: newest[horizon] for horizon in horizons}


def _views(stored: list[View], given: Sequence[View], origin: date) -> tuple[list[View], list[View]]:
    """List the views that stand, oldest first, and which of them are new. One that is only repeated is not."""
    standing = {(view.origin, view.horizon): view for view in stored}
    dated = [view.model_copy(update={"origin": origin}) for view in given]
    new = [view for view in dated if view != standing.get((origin, view.horizon))]
    return [*standing.values(), *new], new


class _Merger:
    """Offers each arrival to the gate, and keeps account of what was taken, held back or could not be read."""

    def __init__(self, catalogue: SeriesCatalogue, accept: set[str], earlier: list[Hold]) -> None:
        self.catalogue = catalogue
        self.study = catalogue.study
        self.unread: dict[str, InputError] = {}
        self.discarded: list[Hold] = []
        self.accepted: dict[str, tuple[date, float | str]] = {}
        self._accept = accept
        self._earlier = earlier
        # The study's own files are judged afresh each time. What came by hand waits for the user's word.
        self._waiting = [hold for hold in earlier if hold.via != "file" and hold.series in catalogue.series]
        self._holds: list[Hold] = []
        self._findings: dict[str, tuple[Finding, ...]] = {}

    def read_sources(self, sources: Sources, refreshes: bool) -> None:
        """Take in the study's own files and sources, and the pandas objects that stand in for them."""
        wanted = to_fetch(self.catalogue, sources, self.study.sources if refreshes else self._accept)
        sources.fetch(wanted.values())
        for name in self.study.sources:
            stored = self.catalogue.series.get(name)
            try:
                if sources.gives(name, self.study.series[name]):
                    self._offer(name, sources.series(name, self.study.series[name]), "given")
                elif name in wanted:
                    spec = self.study.series[name]
                    whole = SOURCES[wanted[name][0].kind].complete and not spec.release_date
                    self._offer(name, sources.series(name, spec), "file", whole)
                # A series with no file is fed by a script, which need not feed it every time.
                elif self.study.series[name].file or not stored:
                    self._read_file(sources, name, stored)
            except InputError as error:
                if not (stored and self._is_rightly_empty(stored, error)):
                    self.unread[name] = error

    def take_by_hand(self, arrivals: Arrivals) -> None:
        """Take in files under any name, removals and typed quotes, and whatever the user has accepted."""
        # A bare "accept" that comes with a quote or a file answers for that alone, and not for a series' newest value.
        named = set(self._accept)
        if not (arrivals.handed or arrivals.quotes):
            for hold in [hold for hold in self._waiting if hold.series in self._accept]:
                about = self.catalogue.series[hold.series].description
                self._offer(hold.series, Series(held_rows(hold), hold.file, about.column, about.frequency), hold.via)
                self._waiting.remove(hold)
        for name, series in arrivals.handed:
            self._offer_by_hand(name, series, "given", arrivals)
        for name, day in arrivals.removals:
            self._remove(name, day)
        for (name, day), quote in arrivals.quotes.items():
            typed = stored_series.typed_series(name, quote, day, self._stored(name))
            self._offer_by_hand(name, typed, "typed", arrivals)
        for name in named & set(self.catalogue.series):
            standing = self.catalogue.series[name].standing
            self._vouch_for(name, [standing.date.max()])

    def check_target(self, arrivals: Arrivals) -> None:
        """Refuse an update whose target could not be read, or is left with no values."""
        for name in self.study.target_sources:
            stored = self.catalogue.series.get(name)
            if name in self.unread and not (stored and (arrivals.removals or self._accept)):
                if stored and isinstance(self.unread[name], FetchError):
                    raise FetchError("sources.target_down", name=name, why=self.unread[name].message)
                raise self.unread[name]
            if not stored or stored.standing.empty:
                if held := [hold.message for hold in self._holds if hold.series == name]:
                    raise InputError("daily.all_held", why=held[0])
                raise InputError("daily.nothing_left", name=name)

    def all_holds(self) -> list[Hold]:
        """List what is held back now. What came by hand earlier lapses once its series has had newer data."""
        fresh = [next((old for old in self._earlier if old == hold), hold) for hold in self._holds]
        overtaken = {name for name, stored in self.catalogue.series.items() if len(stored.unsaved)}
        overtaken |= {hold.series for hold in fresh if hold.via != "file"}
        return [*fresh, *(hold for hold in self._waiting if hold.series not in overtaken)]

    def all_findings(self) -> dict[str, tuple[Finding, ...]]:
        """List by series what reading found, and what is held back."""
        findings = dict(self._findings)
        for hold in self.all_holds():
            row = hold.rows[-1]
            day = date.fromisoformat(row["date"])
            held = Finding(hold.series, "held", hold.file, row["row"] or None, day, hold.message)
            findings[hold.series] = (*findings.get(hold.series, ()), held)
        return findings

    def _stored(self, name: str) -> StoredSeries:
        """Find a stored series, or refuse one that has no values yet."""
        if name not in self.catalogue.series:
            raise InputError("daily.nothing_to_add_to", name=name)
        return self.catalogue.series[name]

    def _is_rightly_empty(self, stored: StoredSeries, error: InputError) -> bool:
        """Tell whether a series that gave no values had none to give."""
        name = stored.description.name
        spec = self.study.series[name]
        if not spec.remote:
            # A slow driver's column is often empty in an export of recent rows. If that lasts, it goes stale.
            return isinstance(error, NoValuesError) and name not in self.study.target_sources
        if not isinstance(error, EmptyReplyError | NoValuesError):
            return False
        calendar = inferred_calendar(np.unique(days(stored.standing.date)), spec.timezone or self.study.timezone)
        today = np.array([local_now(self.study, name).date()], "datetime64[D]")
        return stored.description.frequency == "daily" and not calendar.is_open(today)[0]

    def _read_file(self, sources: Sources, name: str, stored: StoredSeries | None) -> None:
        """Take in a series' own file, or the exports of its pattern that have not been read."""
        spec = self.study.series[name]
        if not (spec.file and is_pattern(spec.file)):
            self._offer(name, sources.series(name, spec), "file", whole=True)
            return
        unchanged = stored and stored.description.source == self.catalogue.source(name)
        read_now = fingerprint(spec.file)
        self._offer(name, sources.series(name, spec, stored.description.exports_read if stored and unchanged else None))
        # What was held back is read again, so that it can still be accepted.
        if name in self.catalogue.series and not any(hold.series == name for hold in self._holds):
            stored = self.catalogue.series[name]
            self.catalogue.series[name] = replace(
                stored, description=replace(stored.description, exports_read=read_now)
            )

    def _offer_by_hand(self, name: str, offered: Series, via: Via, arrivals: Arrivals) -> None:
        """Offer a typed value or a file that was handed in, under the user's word if it is accepted."""
        if arrivals.accept is True:
            self._accept.add(name)
        self._offer(name, offered, via)
        if arrivals.accept is True and name in self.catalogue.series:
            self._vouch_for(name, [offered.rows.date.max()])
        self.unread.pop(name, None)

    def _offer(self, name: str, offered: Series, via: Via = "file", whole: bool = False) -> None:
        """Merge what passes the gate. A `whole` source also takes back the rows that it no longer has."""
        stored = self.catalogue.series[name] if via == "typed" else self.catalogue.home_for(name, offered)
        rows = corrections.offered_rows(stored, offered)
        versions = corrections.new_versions(stored, rows, via, offered.file, not is_price(self.study, stored))
        if whole and len(deleted := corrections.deletions(stored, rows)):
            versions = pd.concat([versions, deleted]) if len(versions) else deleted
        versions = versions.reset_index(drop=True)
        # The study vouches for a series known ahead, so none of its values is ever doubted as a slip.
        if self.study.series[name].known_ahead:
            versions = versions.replace({"status": {"taken": "accepted"}})
        gate = Gate(self.study, stored, via)
        reasons = gate.reasons(rows, versions)
        replaces = "other_series" in reasons

        if name not in self._accept:
            doubts = [reason for reason in pd.unique(reasons) if reason]
            self._holds += [gate.hold(reason, versions[reasons == reason]) for reason in doubts]
            versions = versions[reasons == ""] if doubts else versions
        else:
            self._note_accepted(name, versions[(reasons != "") & (versions.status != "removed")])
        if name in self._accept and replaces:
            stored = stored.with_versions(corrections.displaced(stored, rows, via))
            versions = versions.assign(seen=versions.seen.where(versions.seen.isna()))
        stored = stored.with_versions(versions)
        if via != "typed" and (name in self._accept or not replaces):
            stored = self.catalogue.described_by(stored, offered)
            self._findings[name] = (*offered.findings, *(_overridden(stored, rows) if via == "file" else ()))
        if len(stored.versions):
            self.catalogue.series[name] = stored
        if name in self._accept:
            self._vouch_for(name, list(rows.date if via == "typed" else versions.date[reasons == "outlier"]))

    def _vouch_for(self, name: str, dates: list[pd.Timestamp]) -> None:
        """Mark as accepted the values of these dates that would otherwise be left out."""
        stored = self.catalogue.series[name]
        standing = stored.standing
        doubted = standing[standing.date.isin(dates) & ~corrections.is_sound(standing)]
        self.catalogue.series[name] = stored.with_versions(corrections.as_accepted(doubted))
        self._note_accepted(name, doubted)

    def _note_accepted(self, name: str, rows: pd.DataFrame) -> None:
        """Record what was taken in on the user's word, so that the update can say so."""
        if len(rows):
            self.accepted[name] = (rows.date.iloc[-1].date(), rows.value.iloc[-1])

    def _remove(self, name: str, day: date) -> None:
        """Remove the value of one date, or else discard what is held back for it."""
        stored = self._stored(name)
        rows = stored.standing[stored.standing.date.dt.date == day]
        held = [hold for hold in self._waiting if hold.series == name and hold.rows[-1]["date"] == str(day)]
        self._waiting = [hold for hold in self._waiting if hold not in held]
        self.discarded += held
        # Where a value was held back over a good one, it is the held one that is meant.
        if held:
            return
        if rows.empty and not (stored.latest.date.dt.date == day).any():
            latest = stored.standing.date.drop_duplicates().tail(3).dt.date
            raise InputError("daily.nothing_to_remove", name=name, date=day, latest=list(latest))
        self.catalogue.series[name] = stored.with_versions(corrections.as_removed(rows, "typed"))


def _overridden(stored: StoredSeries, rows: pd.DataFrame) -> list[Finding]:
    """Point out the file's latest rows that give way to a value typed or handed in."""
    about = stored.description
    if (stored.versions["via"] == "file").all():
        return []
    found = []
    for row in corrections.overridden(stored, rows.tail(OVERRIDDEN_ROWS)).itertuples():
        values = {"name": about.name, "date": row.date.date(), "file": about.file, "theirs": row.value, "ours": row.old}
        message = Message("daily.overridden", **{key: figure(value) for key, value in values.items()})
        found.append(Finding(about.name, "overridden", about.file, row.row, row.date.date(), message))
    return found
