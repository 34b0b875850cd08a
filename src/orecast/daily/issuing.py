"""Adding to the ledger: outcomes that have come due, and today's forecast."""

from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from orecast.daily import changes
from orecast.daily.intake import Intake
from orecast.evaluation.outlook import QUANTILES
from orecast.pipeline.result import Result
from orecast.store import ledger
from orecast.store.database import Database
from orecast.store.ledger import Issue
from orecast.study.study import Study

# Keys of a study that bear on no forecast.
_NOT_SETTINGS = {
    "title",
    "targets",
    "simulated",
    "warnings",
    "buying",
    "selling",
    "call",
    "hedge",
    "trading",
    "what_if",
}


def score_and_issue(database: Database, update: int, folder: Path, result: Result, intake: Intake) -> None:
    rows = ledger.forecasts(database).loc[lambda table: table.subject == intake.subject]
    ledger.add_outcomes(database, update, intake.truth.news(rows))
    new, forecast = _issue(update, intake.subject, folder, result), issued_rows(result)
    changed = pd.DataFrame(columns=changes.COLUMNS)
    if last := ledger.latest_issue(database, intake.subject):
        before = rows[rows.issue == last.id]
        # A forecast is closed once a later one has been issued, even if that one's origin is then withdrawn.
        closed = new.origin != last.origin and (rows.origin == pd.Timestamp(new.origin)).any()
        if closed or (new.origin == last.origin and alike(forecast, before)):
            return
        changed = changes.change_table(result, intake, before, _settings(new) == _settings(last))
    ledger.add_issue(database, new, forecast, changed)


def issued_rows(result: Result) -> pd.DataFrame:
    return result.evaluation.latest().query("model == 'ensemble'")


def alike(one: pd.DataFrame, other: pd.DataFrame) -> bool:
    """Whether two forecasts differ by rounding at most."""
    ours, theirs = (rows[["horizon", "last", "forecast", *QUANTILES]].to_numpy(float) for rows in (one, other))
    return ours.shape == theirs.shape and np.allclose(ours, theirs, 1e-7, 1e-7 * np.ptp(ours[:, 1:]))


def _issue(number: int, subject: str, folder: Path, result: Result) -> Issue:
    study, origins = result.study, result.timeline.panel.origins
    first = min(result.evaluation.schedule.scored.start, len(origins) - 1)
    start = None if study.backtest.start else origins[first].item()
    return Issue(number, subject, origins[-1].item(), start, _keys(study, folder), asdict(result.provenance))


def _keys(study: Study, folder: Path) -> dict[str, Any]:
    """With paths as the study file has them, so that its folder may be moved."""

    def relative(path: Path) -> str:
        return (path.relative_to(folder.absolute()) if path.is_relative_to(folder.absolute()) else path).as_posix()

    keys = study.model_dump(mode="json", exclude_unset=True)
    for name, spec in study.series.items():
        if spec.file:
            keys["series"][name]["file"] = relative(spec.file)
    return keys | {"graph": relative(study.graph)} if isinstance(study.graph, Path) else keys


def _settings(issue: Issue) -> object:
    keys = {key: value for key, value in issue.study.items() if key not in _NOT_SETTINGS}
    series = {name: {**spec, "file": None} for name, spec in keys["series"].items()}
    return {**keys, "series": series}, issue.provenance["versions"]
