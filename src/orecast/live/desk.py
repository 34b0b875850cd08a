"""Taking in data for all of a study's targets, and putting together the series that they are forecast from.

Each target's store holds that target and the drivers that all share, so the work is in proportion to their count. A
forecast reads every target from its own store. One target is the smallest case.
"""

from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import dataclass, replace
from datetime import date, datetime
from functools import cached_property
from pathlib import Path

from orecast.backtest.result import Result
from orecast.backtest.walk import Progress
from orecast.config.remote import Remote
from orecast.config.study import Study, for_target
from orecast.config.yard import PLANS, with_keys
from orecast.forecasters.base import Model
from orecast.io.series import Series
from orecast.live.ingest import Arrivals, Intake, take_in, to_fetch
from orecast.live.stock import OpeningStock, opening_stocks
from orecast.live.stored_series import SeriesCatalogue, series_in_file
from orecast.messages import InputError, Message
from orecast.pipeline import forecast_targets
from orecast.store import journal, ledger
from orecast.store.cache import StoredCache
from orecast.store.database import Database, empty_store, opened
from orecast.store.journal import JournalEntry
from orecast.store.vintages import StoredSeries

# By target, in the study's order. None stands for a store that is empty and will not be written.
Stores = Mapping[str, Path | None]


@dataclass(frozen=True)
class Desk:
    """Today's best knowledge of every target of a study."""

    study: Study
    stores: Stores
    # For each target that has any data, with only the series of its own store.
    intakes: dict[str, Intake]
    # Why a target could not take in what arrived. It still serves the others with what it had stored.
    refused: dict[str, InputError]
    # By target, the default start that its backtest had before.
    starts: dict[str, date]

    @cached_property
    def series(self) -> dict[str, Series]:
        """What every target is forecast from."""
        return {name: self.intakes[home].series[name] for name, home in self._homes.items()}

    @cached_property
    def unrevised(self) -> dict[str, Series] | None:
        """The series without today's revisions; None if there were none."""
        revised = {target: intake.unrevised for target, intake in self.intakes.items() if intake.revised}
        if not revised:
            return None
        return {name: revised.get(home, self.series)[name] for name, home in self._homes.items()}

    @cached_property
    def _homes(self) -> dict[str, str]:
        """For each series, the target from whose store it is read."""
        return homes(self.study, {target: intake.stored for target, intake in self.intakes.items()})

    @cached_property
    def _stocks(self) -> dict[str, dict[str, OpeningStock]]:
        """What each plan starts from, by plan and target."""
        return opening_stocks(self.study, self.intakes)

    def study_today(self, target: str) -> Study:
        """Turn the study to a target, with its views and lots held, and the stocks of all, which may share limits."""
        study = for_target(self.study, target)
        intake = self.intakes[target]
        tables: dict[str, object] = {
            side: with_keys(getattr(study, side), target, {name: each.keys for name, each in stocks.items()})
            for side, stocks in self._stocks.items()
        }
        if study.hedge and intake.record.lots:
            tables["hedge"] = study.hedge.holding(intake.record.lots)
        return intake.with_views(study.model_copy(update=tables))

    @property
    def notes(self) -> dict[str, Message]:
        """A sentence for each target that the others are forecast without, or without its newest values."""
        return {
            name: Message("daily.unread" if name in self.intakes else "daily.never_read", name=name, why=error.message)
            for name, error in self.refused.items()
        }

    @contextmanager
    def cache(self, write: bool) -> Iterator[StoredCache]:
        """Open the fits of all targets, which are kept once, in the first one's store."""
        with _opened(next((self.stores[target] for target in self.intakes), None), write) as database:
            yield StoredCache(database, keeps=write)

    def forecast(
        self,
        targets: Collection[str],
        as_of: date | None,
        cache: StoredCache | None,
        progress: Progress | None,
        own_models: Mapping[str, Model] | None = None,
    ) -> dict[str, Result | InputError]:
        """Fit the study once, and forecast these targets, each with the stocks last entered for it."""
        intakes = {target: self.intakes[target] for target in targets if target not in self.refused}
        studies = [for_target(self.study, target) if as_of else self.study_today(target) for target in intakes]
        found: dict[str, Result | InputError] = {**self.refused}
        if studies:
            found |= forecast_targets(studies, self.series, as_of, cache, progress, self.starts, own_models)
        for target in intakes:
            if isinstance(result := found[target], Result) and self.stores[target] and not as_of:
                notes = {side: stocks[target].note for side, stocks in self._stocks.items()}
                found[target] = replace(result, stock_notes=notes)
        return {target: found[target] for target in targets}


def take_in_all(
    study: Study,
    stores: Stores,
    arrivals: Arrivals,
    asked: Collection[str],
    as_of: date | None = None,
    undoes: Mapping[str, JournalEntry] | None = None,
) -> Desk:
    """Pass what has arrived through the gate of each target's store. Nothing is written.

    Args:
        study: The study.
        stores: Each target's store.
        arrivals: What has arrived for any of them.
        asked: The targets that the user means, where an arrival names no series.
        as_of: The date on which a run pretends to be made.
        undoes: By target, the earlier update whose data is taken back.
    """
    arrivals = replace(arrivals, handed=_handed_series(study, stores, arrivals, asked))
    _fetch_together(study, stores, arrivals)
    updates = _last_updates([*stores.values(), *arrivals.former_stores])
    intakes: dict[str, Intake] = {}
    refused = {}
    starts: dict[str, date] = {}
    for target, path in stores.items():
        own = for_target(study, target).with_targets(())
        # With no store to keep them in, the shared drivers need pass only one gate.
        if not path and any(not stores[each] for each in intakes):
            own = own.model_copy(update={"series": own.with_parts(target)})
        share = replace(_share(arrivals, own, target in asked), undoes=(undoes or {}).get(target))
        share = replace(share, missed={} if undoes else _missed(own, path, updates))
        try:
            intakes[target], start = _take_in(path, own, share, as_of)
        except InputError as error:
            refused[target] = error
            start = None
            with suppress(InputError):
                intakes[target], start = _take_in(path, own, Arrivals(None), as_of)
        starts |= {target: start} if start else {}
    # What the user gave by hand must not be lost without a word, whichever target it was for.
    if lost := [error for name, error in refused.items() if name in _by_hand(arrivals) and name not in asked]:
        raise lost[0]
    return Desk(study, stores, _counted_together(study, intakes), refused, starts)


def _counted_together(study: Study, intakes: dict[str, Intake]) -> dict[str, Intake]:
    """Date today's counts in a shared yard by its latest price, even for a target whose own is late."""
    shared = [side for side in PLANS if (table := getattr(study, side)) and table.together]
    latest = max((intake.origin for intake in intakes.values()), default=date.min)
    dated = {}
    for target, intake in intakes.items():
        new = {side: replace(count, origin=latest) for side, count in intake.new_stocks.items() if side in shared}
        taken = {side: count for side, count in new.items() if not count.held}
        dated[target] = replace(intake, stocks=intake.stocks | taken, new_stocks=intake.new_stocks | new)
    return dated


def homes(study: Study, stored: Mapping[str, Mapping[str, StoredSeries]]) -> dict[str, str]:
    """Choose the store that each series is read from, given every target's stored series.

    A target is read from its own. A shared driver is read from the one that has seen most of it, since a target may
    have joined the study late or missed an update.
    """
    claims: dict[str, dict[str, tuple[bool, int]]] = {}
    for target, held in stored.items():
        own = study.with_parts(target)
        for name, series in held.items():
            claims.setdefault(name, {})[target] = (name in own, len(series.versions))
    return {name: max(ranks, key=ranks.__getitem__) for name, ranks in claims.items()}


def _opened(path: Path | None, write: bool = False) -> AbstractContextManager[Database]:
    """Open a store, or an empty one in memory."""
    return opened(path, write) if path else empty_store()


def _take_in(path: Path | None, study: Study, arrivals: Arrivals, as_of: date | None) -> tuple[Intake, date | None]:
    """Merge arrivals with one store, and read the default start that its backtest had before."""
    with _opened(path) as database:
        intake = take_in(database, study, arrivals)
        return intake, ledger.remembered_start(database, intake.subject, as_of)


def _fetch_together(study: Study, stores: Stores, arrivals: Arrivals) -> None:
    """Fetch for all targets side by side, and each source once, so that no target waits for another's."""
    if not (arrivals.sources and study.remotes and len(stores) > 1):
        return
    wanted: list[tuple[Remote, date | None]] = []
    for target, path in stores.items():
        with suppress(InputError), _opened(path) as database:
            own = for_target(study, target).with_targets(())
            catalogue = SeriesCatalogue(database, own, journal.undone_updates(database))
            wanted += to_fetch(catalogue, arrivals.sources, own.sources if arrivals.refreshes else ()).values()
    arrivals.sources.fetch(wanted)


def _handed_series(
    study: Study, stores: Stores, arrivals: Arrivals, asked: Collection[str]
) -> list[tuple[str, Series]]:
    """Match the files that were handed in to the series of the whole study, so that no target takes another's."""
    if not arrivals.files:
        return []
    stored = {}
    for target, path in stores.items():
        # A store that cannot be read is reported when its target's turn comes.
        with suppress(InputError), _opened(path) as database:
            own = for_target(study, target).with_targets(())
            stored[target] = SeriesCatalogue(database, own, journal.undone_updates(database)).series
    known = {name: stored[home][name] for name, home in homes(study, stored).items()}
    return [pair for path in arrivals.files for pair in series_in_file(path, study, known, asked).items()]


def _last_updates(paths: Iterable[Path | None]) -> dict[Path, JournalEntry]:
    """Read the last update of each store that has had one."""
    found = {}
    for path in filter(None, paths):
        with suppress(InputError), opened(path) as database:
            if entry := journal.entry(database):
                found[path] = entry
    return found


def _missed(own: Study, path: Path | None, updates: Mapping[Path, JournalEntry]) -> dict[str, StoredSeries]:
    """Load those of a store's series that another store has kept more lately, as when the study's targets change."""
    keepers: dict[Path, list[str]] = {}
    for name in own.sources:
        holders = {each: entry for each, entry in updates.items() if name in entry.series}
        ranks = {each: (datetime.fromisoformat(entry.at), entry.batch) for each, entry in holders.items()}
        keeper = max(ranks, key=ranks.__getitem__, default=None)
        # Stores that one update reached have the same batch, though it wrote them one after another.
        if keeper and not (path in ranks and updates[path].batch == updates[keeper].batch):
            keepers.setdefault(keeper, []).append(name)
    found: dict[str, StoredSeries] = {}
    for keeper, names in keepers.items():
        with suppress(InputError), opened(keeper) as database:
            held = SeriesCatalogue(database, own, journal.undone_updates(database)).series
            found |= {name: held[name] for name in names if name in held}
    return found


def _by_hand(arrivals: Arrivals) -> set[str]:
    """Name the series that were given a file, a quote, a removal or a change to their deals."""
    dealt = {name for name, each in arrivals.deals.items() if each.bring_data or each.removed or each.accepted}
    return dealt | {pair[0] for pairs in (arrivals.handed, arrivals.quotes, arrivals.removals) for pair in pairs}


def _share(arrivals: Arrivals, own: Study, asked: bool) -> Arrivals:
    """Select the arrivals that belong in one target's store."""
    handed = [(name, series) for name, series in arrivals.handed if name in own.series]
    quotes = {place: quote for place, quote in arrivals.quotes.items() if place[0] in own.series}
    # A bare "accept" answers for the values that come with it, or else for what the targets asked for have held back.
    deals = {target: entries for target, entries in arrivals.deals.items() if target == own.target}
    share = replace(arrivals, handed=handed, quotes=quotes, deals=deals)
    answers = share.brings_data if arrivals.brings_data else asked
    return replace(
        share,
        removals=[(name, day) for name, day in arrivals.removals if name in own.series],
        accept=arrivals.accept if arrivals.accept is not True or answers else (),
        views=arrivals.views if asked else (),
        withdrawn_views=arrivals.withdrawn_views if asked else (),
    )
