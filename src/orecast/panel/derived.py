"""Series made from other series: a weighted sum, a ratio or a currency conversion."""

from graphlib import CycleError, TopologicalSorter

import numpy as np
import pandas as pd

from orecast.config.series import SeriesSpec
from orecast.config.study import Study
from orecast.config.text import nearest
from orecast.io.frequencies import Frequency
from orecast.messages import InputError
from orecast.panel.panel import Column
from orecast.panel.periods import counted_from, days, period_end
from orecast.panel.point_in_time import PointInTimeSeries, combined, take_or_fill
from orecast.panel.prepare import Prepared, with_breaks


def parts_first(study: Study) -> list[str]:
    """Order the series so that each comes after its parts, and refuse a missing or circular part."""
    for name, spec in study.series.items():
        for part in spec.parts:
            if part not in study.series:
                raise InputError("timeline.no_part", name=name, part=part, nearest=nearest(part, study.series, 3))
            if study.series[part].kind == "category":
                raise InputError("timeline.category_part", name=name, part=part)
    try:
        return list(TopologicalSorter({name: spec.parts for name, spec in study.series.items()}).static_order())
    except CycleError as error:
        raise InputError("timeline.cycle", names=" → ".join(reversed(error.args[1]))) from None


def derive(name: str, spec: SeriesSpec, parts: list[Prepared]) -> Prepared:
    """Compute a derived series from its parts. The first gives the dates and the frequency."""
    lead = parts[0]
    parts_in_time = [part.point_in_time for part in parts]
    released, positions = _matched(parts)
    first = [
        point_in_time.values.known(found, released)
        for point_in_time, found in zip(parts_in_time, positions, strict=True)
    ]
    whole = np.isfinite(formula(spec, *first))
    dropped = np.isin(lead.point_in_time.dates, days(spec.drop))
    point_in_time = _point_in_time(
        spec, parts_in_time, [found[whole & ~dropped] for found in positions], released[whole & ~dropped]
    )
    rolled = any(part.column.rolled for part in parts)
    column = Column(name, lead.column.frequency, spec.unit or _shared_unit(spec, parts), spec.market, rolled)
    # Until its parts have all begun, nothing is lost.
    lost = (~whole | dropped) & np.logical_or.accumulate(whole)
    left_out = _left_out(point_in_time, lead.point_in_time.dates[lost], dropped[lost])
    return Prepared(column, with_breaks(point_in_time, spec), lead.open_days, left_out)


def _left_out(point_in_time: PointInTimeSeries, dates: np.ndarray, dropped: np.ndarray) -> pd.DataFrame:
    """List the rows that are lost, each known as such when the next one comes out."""
    at = np.append(point_in_time.released, np.datetime64("NaT", "s"))[np.searchsorted(point_in_time.dates, dates)]
    return pd.DataFrame(
        {"fault": np.where(dropped, "dropped", "part"), "date": dates, "at": at, "row": 0, "value": 0.0}
    )


def formula(spec: SeriesSpec, *values: np.ndarray) -> np.ndarray:
    """Apply a derived series' sum, ratio or conversion to its parts' values."""
    if spec.sum:
        terms = [weight * value for weight, value in zip(spec.sum.values(), values, strict=True)]
        return spec.scale * np.sum(terms, axis=0) + spec.constant
    if spec.ratio:
        return spec.scale * values[0] / np.where(values[1] == 0, np.nan, values[1])
    return spec.scale * values[0] * values[1]


def _matched(parts: list[Prepared]) -> tuple[np.ndarray, list[np.ndarray]]:
    """Find for each row of the first part its release, and the row that each part gives it, or -1.

    A part of the same frequency gives its row of the same period, and the release waits for it. Any other gives its
    latest value by then that is not of a later period.
    """
    lead = parts[0].point_in_time
    frequency = parts[0].column.frequency
    alike = {0: np.arange(len(lead.dates))}
    for index, part in enumerate(parts[1:], 1):
        if part.column.frequency == frequency:
            alike[index] = _same_period(lead, part.point_in_time, frequency)
    never = np.datetime64("NaT", "s")
    released = np.fmax.reduce(
        [take_or_fill(parts[index].point_in_time.released, rows, never) for index, rows in alike.items()]
    )
    ends = counted_from(lead.dates, frequency)
    return released, [
        alike[i] if i in alike else _latest(part.point_in_time, ends, released) for i, part in enumerate(parts)
    ]


def _same_period(lead: PointInTimeSeries, other: PointInTimeSeries, frequency: Frequency) -> np.ndarray:
    """Find the other series' row for each of the lead's periods, or -1."""
    periods, first = np.unique(period_end(other.dates, frequency), return_index=True)
    return take_or_fill(first, pd.Index(periods).get_indexer(period_end(lead.dates, frequency)), -1)


def _latest(point_in_time: PointInTimeSeries, ends: np.ndarray, released: np.ndarray) -> np.ndarray:
    """Find a series' latest row that is released, not stale, and of no later period; or -1."""
    out = point_in_time.latest(released)
    positions = np.minimum(out, np.searchsorted(point_in_time.dates, ends, "right") - 1)
    return np.where(point_in_time.stale(out, released), -1, positions)


def _point_in_time(
    spec: SeriesSpec, parts_in_time: list[PointInTimeSeries], positions: list[np.ndarray], released: np.ndarray
) -> PointInTimeSeries:
    """Combine the parts' values, revisions and roll gaps into the derived series'."""
    pairs = list(zip(parts_in_time, positions, strict=True))
    values = combined(
        [(point_in_time.values, rows) for point_in_time, rows in pairs], released, lambda _, *v: formula(spec, *v)
    )
    # The gap is what the row before would have read, had its parts already been on their new contracts.
    before = [point_in_time.values.known(rows[:-1], released[1:]) for point_in_time, rows in pairs]
    moved = [
        value + np.diff(point_in_time.offset[rows]) for value, (point_in_time, rows) in zip(before, pairs, strict=True)
    ]
    gaps = np.nan_to_num(formula(spec, *moved) - formula(spec, *before))
    lead, rows = pairs[0]
    offset = np.append(0, np.cumsum(gaps))[: len(rows)]
    unnumbered = np.zeros(len(rows), int)
    factors = np.ones(len(rows))
    return PointInTimeSeries(
        lead.dates[rows], released, lead.frequencies[rows], unnumbered, offset, values, factors, _codes(pairs)
    )


def _codes(pairs: list[tuple[PointInTimeSeries, np.ndarray]]) -> np.ndarray | None:
    """Join the parts' contract codes for each row."""
    codes = [point_in_time.contracts[rows] for point_in_time, rows in pairs if point_in_time.contracts is not None]
    return np.array([" / ".join(map(str, row)) for row in zip(*codes, strict=True)], object) if codes else None


def _shared_unit(spec: SeriesSpec, parts: list[Prepared]) -> str | None:
    """Give the unit of a sum whose parts all have the same one."""
    units = {part.column.unit for part in parts}
    return units.pop() if spec.sum and spec.scale == 1 and len(units) == 1 else None
