"""The forecasts that were issued, and what came of them. Rows are only ever added."""

import json
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from datetime import date
from typing import Any

import pandas as pd

from orecast.config.decisions import View
from orecast.messages import language
from orecast.store.database import LATEST, Database, append, insert, select

_PRICES = ["last", "forecast", "q05", "q10", "q25", "q50", "q75", "q90", "q95"]
CHANCES = ["p_fall", "p_flat", "p_rise"]
FORECAST_COLUMNS = ["model", "origin", "horizon", "date", *_PRICES, "actual", "issued_at"]
COLUMNS = [*FORECAST_COLUMNS, "error", "hit", "corrected", "advice", "view", "view_error", "reason"]

# Format 1 could move a forecast's date with its outcome. `date` keeps that until the next update scores it again.
_FORECASTS = f"""
SELECT 'ensemble' AS model, origin, f.horizon, coalesce(o.date, f.date) AS date, f.date AS issued_for,
    {", ".join(_PRICES)}, actual, at AS issued_at, {", ".join(CHANCES)}, typical_move, f.issue, subject,
    json_extract(study, '$.target') AS target, coalesce(mark, '') AS mark, json_extract(a.advice, ?2) AS advice,
    v.price AS view, coalesce(v.reason, '') AS reason
FROM forecasts f JOIN issues i ON i.id = f.issue LEFT JOIN updates u ON u.id = f.issue
LEFT JOIN (SELECT issue, horizon, date, actual, max(rowid) FROM outcomes GROUP BY issue, horizon) o
    ON o.issue = f.issue AND o.horizon = f.horizon
LEFT JOIN (SELECT issue, mark, max(rowid) FROM marks WHERE update_id <= ?1 GROUP BY issue) m ON m.issue = f.issue
LEFT JOIN (SELECT issue, advice, max(id) FROM updates WHERE id <= ?1 GROUP BY issue) a ON a.issue = f.issue
LEFT JOIN (
    SELECT subject AS of_subject, origin AS of_origin, horizon, price, reason, max(views.rowid)
    FROM views JOIN issues ON id = issue
    WHERE update_id <= ?1 AND update_id NOT IN (SELECT undoes FROM updates WHERE undoes NOT NULL AND id <= ?1)
    GROUP BY subject, origin, horizon
) v ON of_subject = subject AND of_origin = origin AND v.horizon = f.horizon
WHERE f.issue <= ?1 ORDER BY origin, f.issue, f.horizon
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
    """Read every row issued up to that update, with the outcomes known now.

    Besides `COLUMNS` it has the chances, `typical_move`, `issue`, `subject`, `target`, `mark`, `superseded` and
    `withdrawn`. `advice` is the last that was given while the forecast was in force.
    """
    table = select(database, _FORECASTS, until, f"$.{language()}")
    table = table.astype({**dict.fromkeys([*_PRICES, "actual", "view"], float), "horizon": int, "issue": int})
    withdrawn = table.mark == "withdrawn"
    latest = table.issue.mask(withdrawn, 0).groupby([table.subject, table.origin, table.horizon]).transform("max")
    return table.assign(
        error=table.actual - table.forecast,
        view_error=table.actual - table["view"],
        hit=table.actual.between(table.q10, table.q90).astype("boolean").mask(table.actual.isna()),
        advice=table.advice.fillna("").astype(str),
        corrected=table.mark == "corrected",
        superseded=~withdrawn & (table.issue < latest),
        withdrawn=withdrawn,
    )


def standing(database: Database, subject: str, until: int = LATEST) -> pd.DataFrame:
    """Read the rows of one subject that have been neither superseded nor withdrawn."""
    table = forecasts(database, until)
    return table[(table.subject == subject) & ~table.superseded & ~table.withdrawn].reset_index(drop=True)


def issue(database: Database, number: int) -> Issue | None:
    """Read an issue by its number."""
    return _latest(database, "id = ?", number)


def issue_in_force(database: Database, subject: str | None = None) -> Issue | None:
    """Read the issue that the last update left in force, or the last update of that subject."""
    latest = "SELECT issue FROM updates u JOIN issues i ON i.id = issue WHERE subject = coalesce(?, subject)"
    return _latest(database, f"id = ({latest} ORDER BY u.id DESC LIMIT 1)", subject)


def last_issue_number(database: Database) -> int:
    """Give the number of the last issue, or 0 before the first."""
    return database.execute("SELECT coalesce(max(id), 0) FROM issues").fetchone()[0]


def first_origin(database: Database, subject: str) -> date:
    """Find the origin of the first forecast of a subject that has one."""
    return date.fromisoformat(
        database.execute("SELECT min(origin) FROM issues WHERE subject = ?", [subject]).fetchone()[0]
    )


def remembered_start(database: Database, subject: str, until: date | None = None) -> date | None:
    """Read the default start that the backtest had before, which would otherwise move with the data."""
    found = _latest(database, "subject = ? AND start NOT NULL AND origin <= ?", subject, str(until or date.max))
    return found.start if found else None


def _latest(database: Database, condition: str, *values: object) -> Issue | None:
    """Read the latest issue that meets an SQL condition."""
    query = (
        f"SELECT id, subject, origin, start, study, provenance FROM issues WHERE {condition} ORDER BY id DESC LIMIT 1"
    )
    if not (row := database.execute(query, values).fetchone()):
        return None
    number, subject, origin, start, study, provenance = row
    start = start and date.fromisoformat(start)
    return Issue(number, subject, date.fromisoformat(origin), start, json.loads(study), json.loads(provenance))


def changes(database: Database, number: int) -> pd.DataFrame:
    """Read why an issue differed from the one before."""
    return select(database, "SELECT horizon, cause, series, change FROM changes WHERE issue = ? ORDER BY rowid", number)


def add_issue(database: Database, new: Issue, forecast: pd.DataFrame, changed: pd.DataFrame) -> None:
    """Write an issued forecast, with the causes of its change."""
    texts = [json.dumps(part, ensure_ascii=False) for part in (new.study, new.provenance)]
    row = (new.id, new.subject, str(new.origin), new.start and str(new.start), *texts)
    insert(database, "issues", ["id", "subject", "origin", "start", "study", "provenance"], [row])
    rows = forecast[["horizon", "date", *_PRICES, *CHANCES]]
    append(database, "forecasts", rows.assign(typical_move=forecast.unit, issue=new.id))
    append(database, "changes", changed.assign(issue=new.id))


def add_outcomes(database: Database, update: int, outcomes: pd.DataFrame) -> None:
    """Write the outcomes that are new or have changed."""
    append(database, "outcomes", outcomes[["issue", "horizon", "date", "actual"]].assign(update_id=update))


def views(database: Database, subject: str, after: date, undone: Collection[int]) -> list[View]:
    """Read the user's views for dates after this one, oldest first.

    Those are left out that were undone or withdrawn, or that started from a withdrawn price.
    """
    query = """
        SELECT update_id, origin, horizon, price, reason FROM views LEFT JOIN forecasts USING (issue, horizon)
        JOIN issues ON id = issue WHERE subject = ? AND (horizon < 0 OR date > ?
        AND 'withdrawn' IS NOT (SELECT mark FROM marks WHERE marks.issue = id ORDER BY rowid DESC LIMIT 1))
        ORDER BY views.rowid
    """
    found: list[View] = []
    for update, origin, horizon, price, reason in database.execute(query, [subject, str(after)]):
        if update not in undone and horizon < 0:
            found = [view for view in found if view.horizon != -horizon]
        elif update not in undone:
            found.append(View(origin=origin, horizon=horizon, price=price, reason=reason))
    return found


def views_entered(database: Database, update: int) -> list[float]:
    """List the prices of the views that one update was given."""
    rows = database.execute("SELECT price FROM views WHERE update_id = ? AND horizon > 0", [update])
    return [price for (price,) in rows]


def add_views(database: Database, update: int, issue: int, entered: Iterable[View], withdrawn: Iterable[View]) -> None:
    """Write the views that an update was given, beside the issue in force.

    A withdrawal is a row whose horizon is negated. It matches no forecast, so the view itself is still scored.
    """
    rows = [(update, issue, -view.horizon, view.price, "") for view in withdrawn]
    rows += [(update, issue, view.horizon, view.price, view.reason) for view in entered]
    insert(database, "views", ["update_id", "issue", "horizon", "price", "reason"], rows)


def add_marks(database: Database, update: int, marks: pd.DataFrame) -> None:
    """Note which issues started from a price that has since been corrected, withdrawn or restored."""
    append(database, "marks", marks[["issue", "mark"]].assign(update_id=update))


def updates_of_other_targets(database: Database, subject: str) -> set[int]:
    """List the updates that were made while the study forecast another series.

    A change of the target's average or weights leaves it the same goods, so only the series that dates it is compared.
    """
    rows = database.execute("SELECT updates.id, subject FROM updates JOIN issues ON issues.id = updates.issue")
    return {update for update, then in rows if then != subject and _first_series(then) != _first_series(subject)}


def _first_series(subject: str) -> int:
    """Find the lineage of the first series in a subject's formula."""
    formula = json.loads(subject)[-1]
    while isinstance(formula, list):
        formula = formula[-1][0]
    return formula
