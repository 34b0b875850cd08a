"""Reading the store without changing its data or its ledger: a run, and an issued forecast shown again."""

import warnings
from collections.abc import Mapping
from dataclasses import dataclass, replace
from datetime import date
from pathlib import Path

import pandas as pd

from orecast.backtest.result import Result
from orecast.backtest.walk import Progress
from orecast.config.study import Study, make_study
from orecast.forecasters.base import Model
from orecast.io.series import Series
from orecast.live.briefing import Briefing
from orecast.live.ingest import Arrivals, for_forecast, take_in
from orecast.live.issuing import alike, issued_rows
from orecast.live.update import stock_notes
from orecast.messages import InputError
from orecast.pipeline import forecast_study
from orecast.store import journal, ledger, vintages
from orecast.store.cache import StoredCache
from orecast.store.database import Database, empty_store, opened
from orecast.store.ledger import Issue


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


def run_with_store(
    path: Path,
    study: Study,
    arrivals: Arrivals,
    as_of: date | None,
    progress: Progress | None,
    own_models: Mapping[str, Model] | None = None,
) -> Result:
    """Forecast from the stored data and what has arrived since, and store neither."""
    with opened(path) as database:
        intake = take_in(database, study, arrivals)
        cache = StoredCache(database, keeps=False)
        start = ledger.remembered_start(database, intake.subject, as_of)
        study = study if as_of else intake.stocked_study
        result = forecast_study(study, intake.series, as_of, cache, progress, start, own_models)
    result = result if as_of else replace(result, stock_notes=stock_notes(intake))
    for note in (*intake.unread.values(), *cache.notes):
        warnings.warn(str(note), stacklevel=3)
    return result


def screened_series(study: Study, arrivals: Arrivals) -> dict[str, Series]:
    """Read the series of a study that has no store, through the same gate as an update's."""
    with empty_store() as database:
        intake = take_in(database, study, arrivals)
    if intake.errors:
        raise next(iter(intake.errors.values()))
    return intake.series


def replay_issue(path: Path, which: date | int, progress: Progress | None) -> Replay:
    """Compute again the standing forecast of an origin, or any issue by its number."""
    with opened(path) as database:
        issue = _find(database, path, which)
        entry = journal.entry(database, issue.id)
        assert entry  # An issue is written with its update.
        known = vintages.descriptions(database, issue.id)
        undone = journal.undone_updates(database, issue.id)
        stored = {name: vintages.load(database, known[n], undone, issue.id) for name, n in entry.series.items()}
        study = make_study(issue.study, path.parent, path.name)
        series = {name: for_forecast(study, each) for name, each in stored.items()}
        result = forecast_study(study, series, None, StoredCache(database, keeps=False), progress, issue.start)
        return Replay(Briefing.read(database, entry), {n: each.as_published() for n, each in stored.items()}, result)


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
