"""Adding to the ledger: outcomes that have come due, and today's forecast."""

from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from orecast.daily import changes
from orecast.daily.intake import Intake
from orecast.daily.outcomes import changed_marks, changed_outcomes
from orecast.decisions.decide import DECISIONS
from orecast.evaluation.outlook import QUANTILES
from orecast.pipeline.result import Result
from orecast.store import ledger
from orecast.store.database import Database
from orecast.store.ledger import Issue
from orecast.study.study import Study

# Keys of a study that bear on no forecast.
_NOT_SETTINGS = {"title", "targets", "simulated", "warnings", *DECISIONS}


def score_and_issue(database: Database, update: int, folder: Path, result: Result, intake: Intake) -> int:
    """Bring the ledger up to date, and return the number of the issue in force.

    Today's forecast is added unless the one that stands for its origin says the same.
    """
    rows = ledger.forecasts(database).loc[lambda table: table.subject == intake.subject]
    marks = changed_marks(rows, intake.target)
    marked = dict(zip(marks.issue, marks.mark, strict=True))
    rows = rows.assign(mark=[marked.get(*each) for each in zip(rows.issue, rows.mark, strict=True)])
    ledger.add_marks(database, update, marks)
    ledger.add_outcomes(database, update, changed_outcomes(rows, intake.target, result.timeline))

    new = _issue(update, intake.subject, folder, result)
    forecast = issued_rows(result)
    same_origin = rows[(rows.origin == pd.Timestamp(new.origin)) & (rows.mark != "withdrawn")]
    standing = same_origin[same_origin.issue == same_origin.issue.max()]
    if alike(forecast, standing) and (forecast.date.to_numpy() == standing.issued_for.to_numpy()).all():
        return int(standing.issue.iloc[0])
    changed = pd.DataFrame(columns=changes.COLUMNS)
    if last := ledger.issue_in_force(database, intake.subject):
        changed = changes.change_table(result, intake, rows[rows.issue == last.id], _settings(new) == _settings(last))
    ledger.add_issue(database, new, forecast, changed)
    return new.id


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
