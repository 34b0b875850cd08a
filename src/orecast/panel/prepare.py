"""From a series' rows to its point-in-time form: releases, the held contract, outliers, rolls and flows."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import pandas as pd

from orecast.config.series import SeriesSpec
from orecast.io.frequencies import SPECS, Frequency
from orecast.io.series import Series, with_columns
from orecast.messages import InputError
from orecast.panel.bars import Bars, make_bars, with_next_opens
from orecast.panel.filling import Filling
from orecast.panel.futures import (
    contract_numbers,
    count_passed,
    held_rows,
    legs,
    marks_rolls,
    name_delivery_months,
    roll_gaps,
)
from orecast.panel.outliers import flag_outliers
from orecast.panel.panel import Column
from orecast.panel.periods import DAY, changes, days, month_number, month_start, period_end
from orecast.panel.point_in_time import PointInTimeSeries, Vintages, combined
from orecast.panel.releases import ReleaseSchedule

# The instant at which the target's value for each date came out.
OriginReleases = Callable[[np.ndarray], np.ndarray]


@dataclass(frozen=True)
class Prepared:
    """A series ready for the panel, with all that was noticed on the way."""

    column: Column
    point_in_time: PointInTimeSeries
    # The dates on which the market was open, which include those of rows left out.
    open_days: np.ndarray = field(default_factory=lambda: np.zeros(0, "datetime64[D]"))
    # Rows left out: `fault` (the kind of its finding), `date`, `at`, `row`, `value`; and for a value that was
    # left out only until the next one bore it out, the instant when it was `confirmed`.
    left_out: pd.DataFrame | None = None
    # `date`, `at`, `from`, `to`, `gap`.
    rolls: pd.DataFrame | None = None
    # If it has several contracts on each day, all their first prices: `date`, `at`, `contract`, `value`, and whether
    # that value `waited` for a later one to bear it out.
    contract_prices: pd.DataFrame | None = None
    # The dates of the breaks that the study declares.
    breaks: np.ndarray = field(default_factory=lambda: np.zeros(0, "datetime64[D]"))
    # The rest of a future's bars, where the study names their columns.
    bars: Bars | None = None

    @cached_property
    def filling(self) -> Filling:
        """The signs that it was filled in. Every target that reads the series shares them."""
        return Filling.of(self.point_in_time, self.column.frequency)


def prepare(
    name: str, spec: SeriesSpec, series: Series, schedule: ReleaseSchedule, origins: OriginReleases
) -> Prepared:
    """Time and clean one series: its releases, held contract, outliers, rolls, flows and breaks."""
    if spec.year_to_date and not SPECS[series.frequency].months:
        raise InputError("timeline.not_monthly", name=name)
    rows = timed(spec, with_next_opens(series.rows), schedule, origins)
    every = name_delivery_months(rows) if "delivery_month" in rows else rows
    rows, table = _held(name, spec, every)
    # A release that comes after a later date's can revise history, but is never the latest value.
    dates = days(rows["date"])
    leads = dates == np.maximum.accumulate(dates)
    latest = _judged(spec, series, _where(rows, leads))
    late = _where(rows, ~leads)
    sound = _where(latest, latest["fault"].to_numpy() == "")
    gaps = roll_gaps(sound, table)
    point_in_time = _with_flows(_point_in_time(spec, sound, late, gaps), spec, series.frequency)
    unit = spec.unit or (f"{series.unit}/d" if series.unit and spec.per_day else series.unit)
    column = Column(
        name, series.frequency, unit, spec.market, marks_rolls(spec), spec.kind == "category", spec.known_ahead
    )
    left_out = _left_out(every, latest, late)
    rolls = _roll_table(sound, gaps)
    open_days = np.unique(dates[leads])
    prepared = Prepared(column, with_breaks(point_in_time, spec), open_days, left_out, rolls, table, days(spec.breaks))
    if not spec.bar:
        return prepared
    first = sound.drop_duplicates("date")
    return replace(prepared, bars=make_bars(spec, first, schedule))


def _where(rows: pd.DataFrame, kept: np.ndarray) -> pd.DataFrame:
    """Select rows by a mask. Most masks here keep all, which then costs nothing."""
    return rows if kept.all() else rows.take(np.flatnonzero(kept))


def timed(spec: SeriesSpec, rows: pd.DataFrame, schedule: ReleaseSchedule, origins: OriginReleases) -> pd.DataFrame:
    """Sort the rows by release, and add its instant `at`. Of two with the same instant, the later stands."""
    if "release_date" in rows:
        rows = rows.sort_values(["date", "release_date"], na_position="first", kind="stable")
    dates = days(rows["date"])
    frequencies = schedule.frequencies(dates)
    at = schedule.scheduled(dates, frequencies)
    if "release_date" in rows:
        stated = days(rows["release_date"])
        has = ~np.isnat(stated)
        # Release dates that the study does not name are the store's: each is the origin at which a revision was seen.
        at[has] = schedule.on(stated[has]) if spec.release_date else np.maximum(at[has], origins(stated[has]))
        # What is announced for a later date is the series' current value only from then.
        if spec.known_ahead:
            at = np.maximum(at, schedule.scheduled(dates, frequencies))
    rows = with_columns(rows, at=at, pace=frequencies)
    if (at[1:] < at[:-1]).any():
        rows = rows.iloc[np.argsort(at, kind="stable")]
    if "release_date" not in rows:
        return rows
    return rows.drop_duplicates(
        [key for key in ("date", "at", "contract", "delivery_month") if key in rows], keep="last"
    )


def _held(name: str, spec: SeriesSpec, rows: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame | None]:
    """Select the held contract's rows and, if there were others, every contract's sound first prices."""
    if "contract" not in rows:
        return rows, None
    table = rows.dropna(subset="contract").drop_duplicates(["date", "contract"]).sort_values("date", kind="stable")
    if not (spec.delivery_months or table.duplicated(["date", "at"]).any()):
        return rows.assign(contract=rows["contract"].ffill()), None
    held = table.iloc[held_rows(name, spec, table)][["date", "contract"]]
    values = table["value"].to_numpy(float)
    sound = np.ones(len(table), bool)
    waited = np.zeros(len(table), bool)
    for own in table.groupby(contract_numbers(table)).indices.values():
        found = flag_outliers(values[own])
        sound[own] = found.kind == ""
        waited[own] = found.confirmed_by > np.arange(len(own))
    return rows.merge(held), table.assign(waited=waited)[sound]


def _judged(spec: SeriesSpec, series: Series, rows: pd.DataFrame) -> pd.DataFrame:
    """Add to the rows their `leg`, the `factor` of their unit, and the `fault` for which any is left out.

    A value that needed the next one to confirm it is released with that one, and `arrived` is its own release.
    """
    dates = days(rows["date"])
    kept = np.flatnonzero(~np.isin(dates, days(spec.drop)))
    fault = np.full(len(rows), "dropped", object)
    fault[kept] = ""
    factor = np.ones(len(rows))
    at = rows["at"].to_numpy(copy=True)
    leg = legs(spec, rows)
    # A stoppage looks just like a spike or a missing zero.
    if spec.kind == "number" and not spec.known_ahead:
        months = months_into_year(dates, series.frequency) if spec.year_to_date else 1
        found = flag_outliers(
            (rows["value"].to_numpy(float) / months)[kept],
            breaks=changes(count_passed(spec.breaks, dates[kept])),
            rolls=changes(leg[kept]),
            accepted=np.isin(dates[kept], days(series.accepted)),
        )
        fault[kept] = found.kind
        factor[kept] = found.factor
        at[kept] = at[kept[found.confirmed_by]]
    return with_columns(
        rows, fault=pd.Series(fault, rows.index, object), leg=leg, factor=factor, arrived=rows["at"].to_numpy(), at=at
    )


def _point_in_time(spec: SeriesSpec, sound: pd.DataFrame, late: pd.DataFrame, gaps: np.ndarray) -> PointInTimeSeries:
    """Build the point-in-time series from the sound rows and their late releases."""
    dates, firsts = np.unique(days(sound["date"]), return_index=True)
    first = sound if len(firsts) == len(sound) else sound.iloc[firsts]
    releases = (
        pd.concat([sound, _revisions(spec, first, late)]).sort_values("at", kind="stable") if len(late) else sound
    )
    value = releases["value"].to_numpy()
    categories = []
    if spec.kind == "category":
        value, categories = pd.factorize(value)
    position = np.searchsorted(dates, days(releases["date"]))
    factors = first["factor"].to_numpy()
    return PointInTimeSeries(
        dates=dates,
        released=first["at"].to_numpy(),
        frequencies=first["pace"].to_numpy(),
        rows=first["row"].to_numpy(),
        offset=np.cumsum(gaps / sound["factor"].to_numpy())[firsts],
        values=Vintages.of(position, releases["at"].to_numpy(), value.astype(float) / factors[position]),
        factors=factors,
        contracts=first["contract"].to_numpy(object) if "contract" in first else None,
        categories=tuple(categories),
    )


def _revisions(spec: SeriesSpec, first: pd.DataFrame, late: pd.DataFrame) -> pd.DataFrame:
    """Keep the late releases of rows in use, less those that turn a value into zero or move its decimal point."""
    late = late[late["date"].isin(first["date"])]
    if spec.kind == "category":
        return late
    before = first.set_index("date")["value"].reindex(late["date"]).to_numpy()
    ratio = late["value"] / before
    positive = first["value"].cummin().to_numpy()[np.searchsorted(first["date"], late["date"])] > 0
    return late[~positive | (ratio < 0) | ratio.between(1 / 8, 8)]


def _with_flows(point_in_time: PointInTimeSeries, spec: SeriesSpec, frequency: Frequency) -> PointInTimeSeries:
    """Turn totals into flows, where the study asks for that."""
    if spec.year_to_date:
        return from_year_to_date(point_in_time, frequency, spec.per_day)
    return as_daily_rate(point_in_time, frequency) if spec.per_day else point_in_time


def with_breaks(point_in_time: PointInTimeSeries, spec: SeriesSpec) -> PointInTimeSeries:
    """Take each declared break out of the level, measured against the row before as that stood then."""
    broken = np.flatnonzero(changes(count_passed(spec.breaks, point_in_time.dates)))
    gaps = np.zeros(len(point_in_time.dates))
    gaps[broken] = point_in_time.level(broken, point_in_time.released[broken]) - point_in_time.level(
        broken - 1, point_in_time.released[broken]
    )
    return replace(point_in_time, offset=point_in_time.offset + np.cumsum(gaps))


def _left_out(every: pd.DataFrame, latest: pd.DataFrame, late: pd.DataFrame) -> pd.DataFrame | None:
    """List the rows that are not used, each with its reason; None if all are."""
    waited = latest["at"].to_numpy() > latest["arrived"].to_numpy()
    if len(every) == len(latest) and not (waited | (latest["fault"].to_numpy() != "")).any():
        return None
    latest = latest.assign(
        fault=latest["fault"].mask(waited, "slip"), at=latest["arrived"], confirmed=latest["at"].where(waited)
    )
    faulty = latest[latest["fault"].to_numpy() != ""]
    if len(every) == len(latest):
        return faulty
    unused = every[~every["date"].isin(latest["date"])].drop_duplicates("date")
    return pd.concat([faulty, unused.assign(fault=np.where(unused["date"].isin(late["date"]), "late", "unheld"))])


def _roll_table(sound: pd.DataFrame, gaps: np.ndarray) -> pd.DataFrame | None:
    """List the rolls, with their contracts and gaps."""
    rolls = np.flatnonzero(changes(sound["leg"].to_numpy()))
    if not len(rolls):
        return None
    codes = sound["contract"].to_numpy(object) if "contract" in sound else np.full(len(sound), None)
    table = sound.iloc[rolls][["date", "at"]]
    return table.assign(**{"from": codes[rolls - 1], "to": codes[rolls], "gap": gaps[rolls]})


def months_into_year(dates: np.ndarray, frequency: Frequency) -> np.ndarray:
    """Count the months from the start of the year to the end of each row's period."""
    return month_number(period_end(dates, frequency)) % 12 + 1


def from_year_to_date(point_in_time: PointInTimeSeries, frequency: Frequency, per_day: bool) -> PointInTimeSeries:
    """Turn totals since January into each period's flow. A row that covers several gets their mean."""
    months = months_into_year(point_in_time.dates, frequency)
    last = month_number(period_end(point_in_time.dates, frequency))
    follows = np.append(False, np.diff(last // 12) == 0)[: len(last)]
    covered = np.where(follows, np.diff(last, prepend=0), months)
    # The series' first row is a total of many periods, unless it is early in the year.
    kept = np.flatnonzero((covered > 0) & (follows | (months <= 2 * SPECS[frequency].months)))
    length = (month_start(last + 1) - month_start(last + 1 - covered)) / DAY
    divisor = (length if per_day else covered / SPECS[frequency].months)[kept]
    parts = [(point_in_time.values, kept), (point_in_time.values, kept - 1)]

    def flow(rows: np.ndarray, total: np.ndarray, before: np.ndarray) -> np.ndarray:
        return (total - np.where(follows[kept][rows], before, 0)) / divisor[rows]

    values = combined(parts, point_in_time.released[kept], flow)
    per_row = (
        point_in_time.dates,
        point_in_time.released,
        point_in_time.frequencies,
        point_in_time.rows,
        point_in_time.offset,
    )
    dates, released, frequencies, rows, offset = (array[kept] for array in per_row)
    return PointInTimeSeries(dates, released, frequencies, rows, offset, values, point_in_time.factors[kept])


def as_daily_rate(point_in_time: PointInTimeSeries, frequency: Frequency) -> PointInTimeSeries:
    """Divide each period's total by its days."""
    length = _period_days(point_in_time.dates, frequency)[point_in_time.values.position]
    return replace(point_in_time, values=replace(point_in_time.values, value=point_in_time.values.value / length))


def _period_days(dates: np.ndarray, frequency: Frequency) -> np.ndarray:
    """Count the calendar days of each row's period."""
    end = period_end(dates, frequency)
    if months := SPECS[frequency].months:
        return (end - month_start(month_number(end) + 1 - months)) / DAY + 1
    if frequency == "ten-day":
        day = (end - month_start(month_number(end))) / DAY + 1
        return np.where(day > 20, day - 20, 10)
    return np.full(len(dates), 1 if frequency == "daily" else 364 / SPECS[frequency].per_year)
