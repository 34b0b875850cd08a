"""The origins of a target, the cutoff of each, and the dates that lie ahead."""

from dataclasses import dataclass, replace
from datetime import date

import numpy as np
import pandas as pd

from orecast.config.study import Study
from orecast.io.frequencies import FREQUENCIES, SPECS, Frequency
from orecast.io.timestamps import zone_named
from orecast.messages import InputError
from orecast.panel.calendars import Calendar, calendar_named, inferred_calendar, next_dates
from orecast.panel.panel import OpenPeriod
from orecast.panel.periods import DAY, period_end, run_ends
from orecast.panel.prepare import Prepared
from orecast.panel.releases import instants, local_dates

AVERAGES: dict[str, Frequency] = {"week": "weekly", "month": "monthly", "quarter": "quarterly", "year": "yearly"}
# No history could bear out an average that is further ahead.
MOST_YEARS_AHEAD = 10


@dataclass(frozen=True)
class Origins:
    """The target's origins, with the cutoff and outcome of each and the dates ahead."""

    step: Frequency
    horizons: tuple[int, ...]
    # [n]: the target's row, the instant of the forecast, and what is forecast.
    positions: np.ndarray
    cutoffs: np.ndarray
    outcome: np.ndarray
    calendar: Calendar
    ahead: pd.DataFrame
    open_period: OpenPeriod | None
    # For an average, the origins of the target's own rows, of which these are the last of each period.
    each_row: "Origins | None" = None


def make_origins(study: Study, target: Prepared, as_of: date | None, until: date | None) -> Origins:
    """Find the target's origins up to `as_of`, with their cutoffs and the dates of the steps ahead."""
    frequency = target.column.frequency
    point_in_time = target.point_in_time
    step = _step(study, frequency)
    horizons = tuple(sorted(set(study.horizons or SPECS[step].horizons)))
    if study.average and horizons[-1] > (most := MOST_YEARS_AHEAD * SPECS[step].per_year):
        raise InputError("timeline.average_too_far", average=study.average, horizon=horizons[-1], most=most)
    # Of rows that came out together, only the last was ever the latest value.
    rows = np.flatnonzero(run_ends(point_in_time.released) & (point_in_time.dates <= np.datetime64(until or date.max)))
    if not len(rows):
        raise InputError("timeline.no_origin" if as_of else "timeline.no_values", name=study.target, date=as_of)
    past = target.open_days[target.open_days <= point_in_time.dates[rows[-1]]]
    calendar = _calendar(study, past, frequency)
    # Enough rows for every period ahead, even if some of those are holidays from end to end.
    longest = 31 * max(SPECS[step].months, 1) if frequency == "daily" else 9 * max(SPECS[step].months, 1)
    future = next_dates(past, frequency, calendar, longest * (horizons[-1] + 2) if study.average else horizons[-1])
    following = np.append(target.open_days, future[0])[
        np.searchsorted(target.open_days, point_in_time.dates[rows], "right")
    ]
    cutoffs = _cutoffs(study, target, rows, following)
    outcome = point_in_time.level(rows, cutoffs)
    each_row = Origins(step, horizons, rows, cutoffs, outcome, calendar, _ahead(calendar, future), None)
    return _by_period(each_row, target, following[-1], future) if study.average else each_row


def _by_period(each_row: Origins, target: Prepared, following: np.datetime64, future: np.ndarray) -> Origins:
    """Keep only the last origin of each period, with the period's mean as its outcome."""
    step = each_row.step
    ends = period_end(target.point_in_time.dates[each_row.positions], each_row.step)
    rows = each_row.positions[run_ends(ends)]
    cutoffs = each_row.cutoffs[run_ends(ends)]
    outcome = _means(target, step, rows, cutoffs)
    if open_period := _open_period(target, step, rows[-1], outcome[-1], following, future):
        outcome[-1] = np.nan
    later = period_end(future, step)
    ahead = _ahead(each_row.calendar, future[run_ends(later) & (later > ends[-1])][: each_row.horizons[-1]])
    return replace(
        each_row,
        positions=rows,
        cutoffs=cutoffs,
        outcome=outcome,
        ahead=ahead,
        open_period=open_period,
        each_row=each_row,
    )


def _ahead(calendar: Calendar, dates: np.ndarray) -> pd.DataFrame:
    """List the coming dates, and mark those that the calendar cannot vouch for."""
    return pd.DataFrame({"date": dates, "provisional": calendar.provisional(dates)})


def _step(study: Study, frequency: Frequency) -> Frequency:
    """Find the distance between origins: the target's frequency, or the period of its average."""
    if not study.average:
        return frequency
    step = AVERAGES[study.average]
    if FREQUENCIES.index(frequency) >= FREQUENCIES.index(step):
        raise InputError("timeline.nothing_to_average", name=study.target, average=study.average)
    return step


def _calendar(study: Study, dates: np.ndarray, frequency: Frequency) -> Calendar:
    """Find the target's calendar: the study's, or else the one that its dates fit."""
    named = calendar_named(study.calendar) if study.calendar else None
    if frequency != "daily":
        return Calendar(frequency)
    return named or inferred_calendar(dates, study.series[study.target].timezone or study.timezone)


def _cutoffs(study: Study, target: Prepared, rows: np.ndarray, following: np.ndarray) -> np.ndarray:
    """Find the instant at which each origin's forecast is made."""
    point_in_time = target.point_in_time
    zone = zone_named(study.timezone)
    released = point_in_time.released[rows]
    if study.cutoff is None:
        return released
    day = local_dates(released, zone)
    wait = following - point_in_time.dates[rows] if target.column.frequency == "daily" else DAY
    same_day = instants(day, study.cutoff, zone)
    cutoffs = np.where(same_day >= released, same_day, instants(day + wait, study.cutoff, zone))
    # With uneven release dates, a cutoff must still come before the next value.
    return np.minimum(
        cutoffs, np.append(point_in_time.released, np.datetime64("9999"))[rows + 1] - np.timedelta64(1, "s")
    )


def _means(target: Prepared, step: Frequency, rows: np.ndarray, cutoffs: np.ndarray) -> np.ndarray:
    """Average the level over each origin's period, as known at its cutoff. Every month of it counts the same."""
    ends = period_end(target.point_in_time.dates[: rows[-1] + 1], step)
    origin = np.searchsorted(rows, np.arange(len(ends)))
    inside = np.flatnonzero(ends == ends[rows][origin])
    level = target.point_in_time.level(inside, cutoffs[origin[inside]])
    parts = period_end(target.point_in_time.dates[inside], "monthly" if SPECS[step].months else step)
    _, part, sizes = np.unique(parts, return_inverse=True, return_counts=True)
    weights = 1 / sizes[part]
    return np.bincount(origin[inside], level * weights) / np.bincount(origin[inside], weights)


def _open_period(
    target: Prepared, step: Frequency, row: int, mean: float, following: np.datetime64, future: np.ndarray
) -> OpenPeriod | None:
    """Describe the period that the latest origin lies inside; None if it has ended."""
    ends = period_end(target.point_in_time.dates[: row + 1], step)
    if following > ends[-1]:
        return None
    left = future[future <= ends[-1]] if future[0] <= ends[-1] else np.array([following])
    return OpenPeriod(
        left[-1].item(),
        float((mean + target.point_in_time.offset[row]) * target.point_in_time.factors[row]),
        int(np.sum(ends == ends[-1])),
        len(left),
    )
