"""The forecasts that were issued, and what came of them. Rows are only ever added."""

import json
from dataclasses import dataclass
from datetime import date
from typing import Any

import pandas as pd

from orecast.store.database import LATEST, Database, append, insert, select

_PRICES = ["last", "forecast", "q05", "q10", "q25", "q50", "q75", "q90", "q95"]
CHANCES = ["p_fall", "p_flat", "p_rise"]
COLUMNS = ["model", "origin", "horizon", "date", *_PRICES, "actual", "issued_at"]

_FORECASTS = f"""
SELECT 'ensemble' AS model, origin, f.horizon, coalesce(o.date, f.date) AS date, {", ".join(_PRICES)}, actual,
    at AS issued_at, {", ".join(CHANCES)}, typical_move, f.issue, subject,
    json_extract(study, '$.target') AS target
FROM forecasts f JOIN issues i ON i.id = f.issue LEFT JOIN updates u ON u.id = f.issue
LEFT JOIN (SELECT issue, horizon, date, actual, max(rowid) FROM outcomes GROUP BY issue, horizon) o
    ON o.issue = f.issue AND o.horizon = f.horizon
WHERE f.issue <= ? ORDER BY origin, f.issue, f.horizon
"""


@dataclass(frozen=True)
class Issue:
    """One issued forecast, with the settings and versions behind it."""

    id: int
    subject: str
    origin: date
    start: date | None
    study: dict[str, Any]
    provenance: dict[str, Any]


def forecasts(database: Database, until: int = LATEST) -> pd.DataFrame:
    """Every issued row: `COLUMNS`, the chances, `typical_move`, `issue`, `subject`, `target`, `superseded`."""
    table = select(database, _FORECASTS, until).astype({"actual": float, "horizon": int, "issue": int})
    return table.assign(superseded=table.issue < table.groupby(["subject", "origin"]).issue.transform("max"))


def standing(database: Database, subject: str, until: int = LATEST) -> pd.DataFrame:
    table = forecasts(database, until)
    return table[(table.subject == subject) & ~table.superseded].reset_index(drop=True)


def issue(database: Database, number: int) -> Issue | None:
    return _latest(database, "id = ?", number)


def latest_issue(database: Database, subject: str | None = None) -> Issue | None:
    return _latest(database, "subject = coalesce(?, subject)", subject)


def remembered_start(database: Database, subject: str, until: date | None = None) -> date | None:
    """The default start of the backtest, which would otherwise move with the data."""
    found = _latest(database, "subject = ? AND start NOT NULL AND origin <= ?", subject, str(until or date.max))
    return found.start if found else None


def _latest(database: Database, condition: str, *values: object) -> Issue | None:
    query = (
        f"SELECT id, subject, origin, start, study, provenance FROM issues WHERE {condition} ORDER BY id DESC LIMIT 1"
    )
    if not (row := database.execute(query, values).fetchone()):
        return None
    number, subject, origin, start, study, provenance = row
    start = start and date.fromisoformat(start)
    return Issue(number, subject, date.fromisoformat(origin), start, json.loads(study), json.loads(provenance))


def changes(database: Database, number: int) -> pd.DataFrame:
    return select(database, "SELECT horizon, cause, series, change FROM changes WHERE issue = ? ORDER BY rowid", number)


def add_issue(database: Database, new: Issue, forecast: pd.DataFrame, changed: pd.DataFrame) -> None:
    texts = [json.dumps(part, ensure_ascii=False) for part in (new.study, new.provenance)]
    row = (new.id, new.subject, str(new.origin), new.start and str(new.start), *texts)
    insert(database, "issues", ["id", "subject", "origin", "start", "study", "provenance"], [row])
    rows = forecast[["horizon", "date", *_PRICES, *CHANCES]]
    append(database, "forecasts", rows.assign(typical_move=forecast.unit, issue=new.id))
    append(database, "changes", changed.assign(issue=new.id))


def add_outcomes(database: Database, update: int, outcomes: pd.DataFrame) -> None:
    append(database, "outcomes", outcomes[["issue", "horizon", "date", "actual"]].assign(update_id=update))
