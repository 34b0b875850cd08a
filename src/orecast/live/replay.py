"""Reading the store without changing its data or its ledger: a run, and an issued forecast shown again."""

import warnings
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, replace
from datetime import date
from pathlib import Path

import pandas as pd

from orecast.backtest.result import Result
from orecast.backtest.walk import Progress
from orecast.config.study import Study, for_target, make_study
from orecast.forecasters.base import Model
from orecast.io.series import Series
from orecast.live.briefing import Briefing
from orecast.live.desk import Desk, Stores, homes, take_in_all
from orecast.live.ingest import Arrivals, for_forecast
from orecast.live.issuing import alike, issued_rows
from orecast.messages import InputError
from orecast.pipeline import forecast_study
from orecast.store import journal, ledger, vintages
from orecast.store.cache import StoredCache
from orecast.store.database import Database, opened
from orecast.store.journal import JournalEntry
from orecast.store.ledger import Issue
from orecast.store.vintages import StoredSeries


@dataclass(frozen=True, repr=False)
class Replay:
    """An issued forecast, computed again from the store."""

    # The forecast as it was issued, with its settings and versions.
    briefing: Briefing
    # The series as they stood then.
    series: dict[str, Series]
    # The forecast and its backtest, computed again from those.
    result: Result

    @property
    def reproduced(self) -> bool:
        """False where other versions of Orecast or its libraries now give other numbers."""
        return alike(issued_rows(self.result), self.briefing.forecast)

    @property
    def data(self) -> pd.DataFrame:
        """Every series' values as they stood then, in one long table."""
        tables = {name: series.rows.drop(columns="row") for name, series in self.series.items()}
        return pd.concat(tables, names=["series"]).reset_index("series").reset_index(drop=True)


def read_desk(study: Study, stores: Stores, arrivals: Arrivals, asked: Collection[str], as_of: date | None) -> Desk:
    """Merge the stored data with what has arrived since, through the same gate as an update's, and store neither.

    What cannot be read is a warning. A driver that cannot is refused, unless a store can stand in for it.
    """
    desk = take_in_all(study, stores, arrivals, asked, as_of)
    unread = {name: error for intake in desk.intakes.values() for name, error in intake.errors.items()}
    if not any(stores.values()) and (errors := [error for name, error in unread.items() if name not in study.targets]):
        return replace(desk, refused={**dict.fromkeys(asked, errors[0]), **desk.refused})
    if served := [target for target in asked if target not in desk.refused]:
        notes = [note for target in served for note in desk.intakes[target].unread.values()]
        notes += [note for target, note in desk.notes.items() if target not in asked]
        for text in dict.fromkeys(map(str, notes)):
            warnings.warn(text, stacklevel=4)
    return desk


def run_desk(
    desk: Desk,
    asked: Collection[str],
    as_of: date | None,
    progress: Progress | None,
    own_models: Mapping[str, Model] | None = None,
) -> dict[str, Result | InputError]:
    """Forecast these targets with any stored fits, and keep no new ones."""
    if not any(desk.stores.values()):
        return desk.forecast(asked, as_of, None, progress, own_models)
    with desk.cache(write=False) as cache:
        results = desk.forecast(asked, as_of, cache, progress, own_models)
    for note in cache.notes:
        warnings.warn(str(note), stacklevel=3)
    return results


def replay_issue(path: Path, which: date | int, store_of: Callable[[str], Path], progress: Progress | None) -> Replay:
    """Compute again the standing forecast of an origin, or any issue by its number.

    `store_of` names the store of each of the study's other targets, which is read as it stood then.
    """
    with opened(path) as database:
        issue = _find(database, path, which)
        entry = journal.entry(database, issue.id)
        assert entry  # An issue is written with its update.
        briefing = Briefing.read(database, entry)
    study = make_study(issue.study, path.parent, path.name)
    paths = {name: path if name == study.target else store_of(name) for name in study.targets or (study.target,)}
    held = {}
    for target, place in paths.items():
        with opened(place) as database:
            if then := entry if target == study.target else journal.entry_at(database, entry.batch):
                held[target] = _stored_after(database, then)
    places = homes(study, held)
    series = {name: for_forecast(for_target(study, home), held[home][name]) for name, home in places.items()}
    with opened(paths[next(iter(held))]) as database:
        result = forecast_study(study, series, None, StoredCache(database, keeps=False), progress, issue.start)
    return Replay(briefing, {name: held[home][name].as_published() for name, home in places.items()}, result)


def _stored_after(database: Database, entry: JournalEntry) -> dict[str, StoredSeries]:
    """Read a store's series as they stood after an update."""
    known = vintages.descriptions(database, entry.id)
    undone = journal.undone_updates(database, entry.id)
    return {name: vintages.load(database, known[number], undone, entry.id) for name, number in entry.series.items()}


def _find(database: Database, path: Path, which: date | int) -> Issue:
    """Find an issue by its origin or its number."""
    rows = ledger.forecasts(database)
    if rows.empty:
        raise InputError("daily.no_forecasts", file=path)
    rows = rows.sort_values(["withdrawn", "issue"], ascending=[False, True])
    numbers = rows.issue[rows.issue == which if isinstance(which, int) else rows.origin == pd.Timestamp(which)]
    if not (found := len(numbers) and ledger.issue(database, int(numbers.iloc[-1]))):
        raise InputError("daily.not_issued", which=which, first=rows.origin.min(), last=rows.origin.max())
    return found
