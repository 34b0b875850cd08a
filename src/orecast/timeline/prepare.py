"""From a series' rows to its track: releases, the held contract, faults, rolls and flows."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
import pandas as pd

from orecast.messages import InputError
from orecast.reading.frequencies import SPECS
from orecast.reading.series import Frequency, Series
from orecast.study.series import SeriesSpec
from orecast.timeline import flows
from orecast.timeline.clock import Clock
from orecast.timeline.contracts import contract_numbers, held_rows, name_delivery_months
from orecast.timeline.outliers import flag_outliers
from orecast.timeline.panel import Column
from orecast.timeline.periods import changes, days
from orecast.timeline.prepared import Prepared
from orecast.timeline.rolls import legs, marks_rolls, passed, roll_gaps
from orecast.timeline.track import Track, Values

# The instant at which the target's value for each date came out.
OriginReleases = Callable[[np.ndarray], np.ndarray]


def prepare(name: str, spec: SeriesSpec, series: Series, clock: Clock, origins: OriginReleases) -> Prepared:
    if spec.year_to_date and not SPECS[series.frequency].months:
        raise InputError("timeline.not_monthly", name=name)
    rows = timed(spec, series.rows, clock, origins)
    every = name_delivery_months(rows) if "delivery_month" in rows else rows
    rows, table = _held(name, spec, every)
    # A release that comes after a later date's can revise history, but is never the latest value.
    leads = days(rows["date"]) == np.maximum.accumulate(days(rows["date"]))
    latest, late = _judged(spec, series, rows[leads]), rows[~leads]
    sound = latest[latest["fault"].to_numpy() == ""]
    gaps = roll_gaps(sound, table)
    track = _with_flows(_track(spec, sound, late, gaps), spec, series.frequency)
    unit = spec.unit or (f"{series.unit}/d" if series.unit and spec.per_day else series.unit)
    column = Column(name, series.frequency, unit, spec.market, marks_rolls(spec), spec.kind == "category")
    left_out, rolls = _left_out(every, latest, late), _roll_table(sound, gaps)
    open_days = np.unique(days(latest["date"]))
    return Prepared(column, with_breaks(track, spec), open_days, left_out, rolls, table is not None, days(spec.breaks))


def timed(spec: SeriesSpec, rows: pd.DataFrame, clock: Clock, origins: OriginReleases) -> pd.DataFrame:
    """The rows in order of release, with its instant `at`. Of two with the same instant, the later stands."""
    if "release_date" in rows:
        rows = rows.sort_values(["date", "release_date"], na_position="first", kind="stable")
    dates = days(rows["date"])
    paces = clock.paces(dates)
    at = clock.scheduled(dates, paces)
    if "release_date" in rows:
        stated = days(rows["release_date"])
        has = ~np.isnat(stated)
        # Release dates that the study does not name are the store's: each is the origin at which a revision was seen.
        at[has] = clock.on(stated[has]) if spec.release_date else np.maximum(at[has], origins(stated[has]))
    rows = rows.assign(at=at, pace=paces).iloc[np.argsort(at, kind="stable")]
    if "release_date" not in rows:
        return rows
    return rows.drop_duplicates(
        [key for key in ("date", "at", "contract", "delivery_month") if key in rows], keep="last"
    )


def _held(name: str, spec: SeriesSpec, rows: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame | None]:
    """The held contract's rows and, if there were others to choose from, every contract's sound first prices."""
    if "contract" not in rows:
        return rows, None
    table = rows.dropna(subset="contract").drop_duplicates(["date", "contract"]).sort_values("date", kind="stable")
    if not (spec.delivery_months or table.duplicated(["date", "at"]).any()):
        return rows.assign(contract=rows["contract"].ffill()), None
    held = table.iloc[held_rows(name, spec, table)][["date", "contract"]]
    values, sound = table["value"].to_numpy(float), np.ones(len(table), bool)
    for own in table.groupby(contract_numbers(table)).indices.values():
        sound[own] = flag_outliers(values[own]).kind == ""
    return rows.merge(held), table[sound]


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
    if spec.kind == "number":
        months = flows.months_into_year(dates, series.frequency) if spec.year_to_date else 1
        found = flag_outliers(
            (rows["value"].to_numpy(float) / months)[kept],
            breaks=changes(passed(spec.breaks, dates[kept])),
            rolls=changes(leg[kept]),
            accepted=np.isin(dates[kept], days(series.accepted)),
        )
        fault[kept] = found.kind
        factor[kept] = found.factor
        at[kept] = at[kept[found.confirmed_by]]
    return rows.assign(fault=pd.Series(fault, rows.index, object), leg=leg, factor=factor, arrived=rows["at"], at=at)


def _track(spec: SeriesSpec, sound: pd.DataFrame, late: pd.DataFrame, gaps: np.ndarray) -> Track:
    dates, firsts = np.unique(days(sound["date"]), return_index=True)
    first = sound.iloc[firsts]
    releases = (
        pd.concat([sound, _revisions(spec, first, late)]).sort_values("at", kind="stable") if len(late) else sound
    )
    value, categories = releases["value"].to_numpy(), []
    if spec.kind == "category":
        value, categories = pd.factorize(value)
    position = np.searchsorted(dates, days(releases["date"]))
    factors = first["factor"].to_numpy()
    return Track(
        dates=dates,
        released=first["at"].to_numpy(),
        paces=first["pace"].to_numpy(),
        rows=first["row"].to_numpy(),
        offset=np.cumsum(gaps / sound["factor"].to_numpy())[firsts],
        values=Values.of(position, releases["at"].to_numpy(), value.astype(float) / factors[position]),
        factors=factors,
        contracts=first["contract"].to_numpy(object) if "contract" in first else None,
        categories=tuple(categories),
    )


def _revisions(spec: SeriesSpec, first: pd.DataFrame, late: pd.DataFrame) -> pd.DataFrame:
    """The late releases of rows in use, less those that turn a value into a zero or move its decimal point."""
    late = late[late["date"].isin(first["date"])]
    if spec.kind == "category":
        return late
    before = first.set_index("date")["value"].reindex(late["date"]).to_numpy()
    ratio = late["value"] / before
    positive = first["value"].cummin().to_numpy()[np.searchsorted(first["date"], late["date"])] > 0
    return late[~positive | (ratio < 0) | ratio.between(1 / 8, 8)]


def _with_flows(track: Track, spec: SeriesSpec, frequency: Frequency) -> Track:
    if spec.year_to_date:
        return flows.from_year_to_date(track, frequency, spec.per_day)
    return flows.as_daily_rate(track, frequency) if spec.per_day else track


def with_breaks(track: Track, spec: SeriesSpec) -> Track:
    """A break's gap is measured against the row before it as that stood then."""
    broken = np.flatnonzero(changes(passed(spec.breaks, track.dates)))
    gaps = np.zeros(len(track.dates))
    gaps[broken] = track.level(broken, track.released[broken]) - track.level(broken - 1, track.released[broken])
    return replace(track, offset=track.offset + np.cumsum(gaps))


def _left_out(every: pd.DataFrame, latest: pd.DataFrame, late: pd.DataFrame) -> pd.DataFrame:
    waited = latest["at"] > latest["arrived"]
    latest = latest.assign(
        fault=latest["fault"].mask(waited, "slip"), at=latest["arrived"], confirmed=latest["at"].where(waited)
    )
    faulty = latest[latest["fault"].to_numpy() != ""]
    if len(every) == len(latest):
        return faulty
    unused = every[~every["date"].isin(latest["date"])].drop_duplicates("date")
    return pd.concat([faulty, unused.assign(fault=np.where(unused["date"].isin(late["date"]), "late", "unheld"))])


def _roll_table(sound: pd.DataFrame, gaps: np.ndarray) -> pd.DataFrame | None:
    rolls = np.flatnonzero(changes(sound["leg"].to_numpy()))
    if not len(rolls):
        return None
    codes = sound["contract"].to_numpy(object) if "contract" in sound else np.full(len(sound), None)
    table = sound.iloc[rolls][["date", "at"]]
    return table.assign(**{"from": codes[rolls - 1], "to": codes[rolls], "gap": gaps[rolls]})
