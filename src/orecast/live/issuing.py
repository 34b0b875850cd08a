"""Adding to the ledger: the outcomes that have come due, today's forecast, and why it differs from the last.

The way from one to the other is taken in steps, so the parts add up: the last forecast is made again from today's store
(`revision`, or `settings` if the study has changed); the price moves (`price`); the same fits read the new values
(`driver`, and `pattern` for the target's own path and the calendar); today's revisions come in (`revision`); and the
fits and weights are renewed (`refit`).
"""

from collections.abc import Sequence
from dataclasses import asdict
from datetime import date
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from orecast.backtest.distribution import QUANTILES
from orecast.backtest.explain import shares
from orecast.backtest.result import Result
from orecast.config.study import Study, without_average
from orecast.decisions.registry import DECISIONS
from orecast.features.signals import Features, make_features
from orecast.forecasters.base import LOOKBACK
from orecast.io.frequencies import SPECS
from orecast.live.desk import Desk
from orecast.panel.build import build_timeline
from orecast.panel.calendars import Calendar
from orecast.panel.panel import Timeline
from orecast.panel.periods import DAY, days, period_end
from orecast.panel.point_in_time import round_significant, take_or_fill
from orecast.panel.prepare import Prepared
from orecast.store import ledger
from orecast.store.database import Database
from orecast.store.ledger import Issue

# Keys of a study that bear on no forecast.
_NOT_SETTINGS = {"title", "simulated", "warnings", *DECISIONS}


def score_and_issue(database: Database, update: int, folder: Path, result: Result, desk: Desk) -> int:
    """Bring the ledger up to date, and return the number of the issue in force.

    Today's forecast is added unless the one that stands for its origin says the same.
    """
    intake = desk.intakes[result.study.target]
    rows = ledger.forecasts(database).loc[lambda table: table.subject == intake.subject]
    marks = changed_marks(rows, intake.target)
    marked = dict(zip(marks.issue, marks.mark, strict=True))
    rows = rows.assign(mark=[marked.get(*each) for each in zip(rows.issue, rows.mark, strict=True)])
    ledger.add_marks(database, update, marks)
    ledger.add_outcomes(database, update, changed_outcomes(rows, intake.target, result.timeline))

    new = _issue(update, folder, result, desk)
    forecast = issued_rows(result)
    same_origin = rows[(rows.origin == pd.Timestamp(new.origin)) & (rows.mark != "withdrawn")]
    standing = same_origin[same_origin.issue == same_origin.issue.max()]
    if alike(forecast, standing) and (forecast.date.to_numpy() == standing.issued_for.to_numpy()).all():
        return int(standing.issue.iloc[0])
    changed = pd.DataFrame(columns=CHANGE_COLUMNS)
    if last := ledger.issue_in_force(database, intake.subject):
        changed = change_table(result, desk, rows[rows.issue == last.id], _settings(new) == _settings(last))
    ledger.add_issue(database, new, forecast, changed)
    return new.id


def issued_rows(result: Result) -> pd.DataFrame:
    """Select the ensemble's latest forecast, which is what is issued."""
    return result.evaluation.latest(["ensemble"])


def alike(one: pd.DataFrame, other: pd.DataFrame) -> bool:
    """Tell whether two forecasts differ by rounding at most."""
    ours, theirs = (rows[["horizon", "last", "forecast", *QUANTILES]].to_numpy(float) for rows in (one, other))
    return ours.shape == theirs.shape and np.allclose(ours, theirs, 1e-7, 1e-7 * np.ptp(ours[:, 1:]))


def _issue(number: int, folder: Path, result: Result, desk: Desk) -> Issue:
    """Describe today's forecast for the ledger, with its settings and versions."""
    intake = desk.intakes[result.study.target]
    study = desk.study_today(result.study.target)
    origins = result.timeline.panel.origins
    start = result.evaluation.schedule.usual_start
    return Issue(number, intake.subject, origins[-1].item(), start, _keys(study, folder), asdict(result.provenance))


def _keys(study: Study, folder: Path) -> dict[str, Any]:
    """Give the study's keys with paths as its file has them, so that its folder may be moved."""

    def relative(path: Path) -> str:
        return (path.relative_to(folder.absolute()) if path.is_relative_to(folder.absolute()) else path).as_posix()

    keys = study.model_dump(mode="json", exclude_unset=True)
    for name, spec in study.series.items():
        if spec.file:
            keys["series"][name]["file"] = relative(spec.file)
    return keys | {"graph": relative(study.graph)} if isinstance(study.graph, Path) else keys


def _settings(issue: Issue) -> object:
    """Reduce an issue to the settings and versions that bear on its forecast."""
    keys = {key: value for key, value in issue.study.items() if key not in _NOT_SETTINGS}
    series = {name: {**spec, "file": None} for name, spec in keys["series"].items()}
    return {**keys, "series": series}, issue.provenance["versions"]


# Open days with no price are named for this long.
MISSING_FOR = 30 * DAY
_END_OF_TIME = np.datetime64("9999-01-01T00:00:00")


def changed_marks(forecasts: pd.DataFrame, target: Prepared) -> pd.DataFrame:
    """Find the issues whose starting price has been corrected, withdrawn or restored, with their new `mark`."""
    issues = forecasts.drop_duplicates("issue")
    origins = days(issues.origin)
    unchanged = np.isclose(_quoted(target, _positions(target.point_in_time.dates, origins)), issues["last"], 1e-10, 0)
    gone = (
        ~np.isin(origins, target.open_days) | (origins > target.point_in_time.dates[-1]) | (issues.mark == "withdrawn")
    )
    marks = np.select([unchanged, gone], ["", "withdrawn"], "corrected")
    return issues.assign(mark=marks)[marks != issues.mark]


def changed_outcomes(forecasts: pd.DataFrame, target: Prepared, timeline: Timeline) -> pd.DataFrame:
    """Find the forecasts whose outcome is new or has changed, with that `actual`.

    A forecast is scored only against the date for which it was issued, or for a slower series that date's row.
    """
    point_in_time = target.point_in_time
    dates = days(forecasts.issued_for)
    panel = timeline.panel
    if panel.step != target.column.frequency:
        due = _positions(period_end(panel.origins, panel.step), period_end(dates, panel.step))
        level = take_or_fill(panel.outcome, due, np.nan)
    else:
        # A weekly row comes a day early before a holiday, and is still that week's.
        leeway = 0 if panel.step == "daily" else int(182 / SPECS[panel.step].per_year)
        level = point_in_time.level(_positions(point_in_time.dates, dates, leeway), np.full(len(dates), _END_OF_TIME))

    # Roll gaps up to the origin put the outcome in the terms of the contract that was held then.
    start = np.searchsorted(point_in_time.dates, days(forecasts.origin), "right") - 1
    actual = round_significant(
        (level + take_or_fill(point_in_time.offset, start, np.nan)) * take_or_fill(point_in_time.factors, start, 1.0)
    )
    # A price that held is no move, however many decimals it has.
    issued = forecasts["last"].to_numpy(float)
    actual = np.where(np.isclose(actual, issued, 1e-11, 0), issued, actual)
    actual[forecasts.mark == "withdrawn"] = np.nan
    same = np.isclose(actual, forecasts.actual, 1e-10, 0, equal_nan=True) & (dates == days(forecasts.date))
    return forecasts.assign(actual=actual, date=dates)[~same]


def missing_days(target: Prepared, timeline: Timeline, since: np.datetime64) -> np.ndarray:
    """List the recent days after `since` on which the market was open, and for which a daily target has no row."""
    latest = target.point_in_time.dates[-1]
    span = np.arange(max(since, latest - MISSING_FOR) + DAY, latest)
    if target.column.frequency != "daily" or not len(span):
        return span[:0]
    return span[Calendar(timeline.calendar).is_open(span) & ~np.isin(span, target.open_days)]


def _positions(dates: np.ndarray, wanted: np.ndarray, leeway: int = 0) -> np.ndarray:
    """Find the position of each wanted date, or of the nearest within so many days; -1 if there is none."""
    return pd.Index(dates.astype(int)).get_indexer(wanted.astype(int), "nearest", tolerance=leeway)


def _quoted(target: Prepared, positions: np.ndarray) -> np.ndarray:
    """Give the target's values as first released, which is how a forecast from that origin saw them."""
    return target.point_in_time.quoted(positions, take_or_fill(target.point_in_time.released, positions, _END_OF_TIME))


CHANGE_COLUMNS = ["horizon", "cause", "series", "change"]

# By cause and series: [steps].
Parts = dict[tuple[str, str | None], np.ndarray]


def change_table(result: Result, desk: Desk, last: pd.DataFrame, same_settings: bool) -> pd.DataFrame:
    """Split the change since `last`, the rows of the last forecast, into its causes, at each shared horizon."""
    origin = last.origin.iloc[0].date()
    distribution = result.evaluation.ensemble
    origins = result.evaluation.modelled.timeline.panel.origins
    parts = _since(result, desk, origin) if origins[result.evaluation.schedule.begin] <= origin < origins[-1] else {}
    rows = []
    for horizon, before in last[last.horizon.isin(result.timeline.horizons)][["horizon", "forecast"]].values:
        found = {cause: part[int(horizon) - 1] for cause, part in parts.items()}
        restated = ("revision" if same_settings else "settings", None)
        rest = distribution.forecast[-1, int(horizon) - 1] - before - sum(found.values())
        found[restated] = found.get(restated, 0) + rest
        rows += [(int(horizon), *cause, change) for cause, change in found.items() if abs(change) > 1e-8 * abs(before)]
    return pd.DataFrame(rows, columns=CHANGE_COLUMNS)


def _since(result: Result, desk: Desk, origin: date) -> Parts:
    """Attribute the change since an earlier origin to the price, its pattern, each driver, revisions and refits."""
    evaluation = result.evaluation
    now = evaluation.modelled.dataset.features[-LOOKBACK:]
    row, price, then = _as_at(result, desk, origin)
    unrevised = now
    if desk.unrevised:
        modelled = without_average(result.study) if result.study.averages_rows else result.study
        unrevised = make_features(build_timeline(modelled, desk.unrevised).panel)[-LOOKBACK:]

    def moved(absent: Sequence[int]) -> np.ndarray:
        return evaluation.respond(unrevised.without(absent), row) - evaluation.respond(then.without(absent), row)

    drivers = evaluation.drivers(row)
    held = evaluation.respond(now, row)
    return {
        ("price", None): np.full(len(held), result.timeline.panel.quoted[-1, 0] - price),
        ("pattern", None): moved(drivers),
        **{("driver", now.columns[d].name): part for d, part in zip(drivers, shares(moved, drivers), strict=True)},
        ("revision", None): held - evaluation.respond(unrevised, row),
        ("refit", None): evaluation.respond(now) - held,
    }


def _as_at(result: Result, desk: Desk, origin: date) -> tuple[int, float, Features]:
    """Find the panel's row at an earlier origin, the price then, and the features that end there."""
    panel = result.evaluation.modelled.timeline.panel
    features = result.evaluation.modelled.dataset.features
    row = int(panel.origins.searchsorted(np.datetime64(origin)))
    # An origin inside a period has since given its row to a later one.
    if panel.origins[row] != origin:
        panel = build_timeline(result.study, desk.series, last_origin=origin).panel
        row = len(panel.origins) - 1
        features = make_features(panel)
    return row, panel.quoted[row, 0], features[: row + 1][-LOOKBACK:]
