"""Series made from other series: a weighted sum, a ratio or a currency conversion."""

from graphlib import CycleError, TopologicalSorter

import numpy as np
import pandas as pd

from orecast.messages import InputError
from orecast.reading.frequencies import Frequency
from orecast.study.names import nearest
from orecast.study.series import SeriesSpec
from orecast.study.study import Study
from orecast.timeline.panel import Column
from orecast.timeline.periods import counted_from, days, period_end
from orecast.timeline.prepare import with_breaks
from orecast.timeline.prepared import Prepared
from orecast.timeline.track import Track, combined, picked


def parts_first(study: Study) -> list[str]:
    """Every series' name, after those of its parts."""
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
    """The first part gives the dates and the frequency."""
    lead, tracks = parts[0], [part.track for part in parts]
    released, positions = _matched(parts)
    first = [track.values.known(found, released) for track, found in zip(tracks, positions, strict=True)]
    whole, dropped = np.isfinite(formula(spec, *first)), np.isin(lead.track.dates, days(spec.drop))
    track = _track(spec, tracks, [found[whole & ~dropped] for found in positions], released[whole & ~dropped])
    rolled = any(part.column.rolled for part in parts)
    column = Column(name, lead.column.frequency, spec.unit or _shared_unit(spec, parts), spec.market, rolled)
    # Until its parts have all begun, nothing is lost.
    lost = (~whole | dropped) & np.logical_or.accumulate(whole)
    left_out = _left_out(track, lead.track.dates[lost], dropped[lost])
    return Prepared(column, with_breaks(track, spec), lead.open_days, left_out)


def _left_out(track: Track, dates: np.ndarray, dropped: np.ndarray) -> pd.DataFrame:
    """That a row is missing, and not merely late, is known when the next one comes out."""
    at = np.append(track.released, np.datetime64("NaT", "s"))[np.searchsorted(track.dates, dates)]
    return pd.DataFrame(
        {"fault": np.where(dropped, "dropped", "part"), "date": dates, "at": at, "row": 0, "value": 0.0}
    )


def formula(spec: SeriesSpec, *values: np.ndarray) -> np.ndarray:
    if spec.sum:
        return spec.scale * np.sum([w * value for w, value in zip(spec.sum.values(), values, strict=True)], axis=0)
    if spec.ratio:
        return spec.scale * values[0] / np.where(values[1] == 0, np.nan, values[1])
    return spec.scale * values[0] * values[1]


def _matched(parts: list[Prepared]) -> tuple[np.ndarray, list[np.ndarray]]:
    """For each row of the first part: its release, and the row that each part gives it, or -1.

    A part of the same frequency gives its row of the same period, and the release waits for it. Any other gives its
    latest value by then that is not of a later period.
    """
    lead, frequency = parts[0].track, parts[0].column.frequency
    alike = {0: np.arange(len(lead.dates))}
    for index, part in enumerate(parts[1:], 1):
        if part.column.frequency == frequency:
            alike[index] = _same_period(lead, part.track, frequency)
    never = np.datetime64("NaT", "s")
    released = np.fmax.reduce([picked(parts[index].track.released, rows, never) for index, rows in alike.items()])
    ends = counted_from(lead.dates, frequency)
    return released, [alike[i] if i in alike else _latest(part.track, ends, released) for i, part in enumerate(parts)]


def _same_period(lead: Track, other: Track, frequency: Frequency) -> np.ndarray:
    periods, first = np.unique(period_end(other.dates, frequency), return_index=True)
    return picked(first, pd.Index(periods).get_indexer(period_end(lead.dates, frequency)), -1)


def _latest(track: Track, ends: np.ndarray, released: np.ndarray) -> np.ndarray:
    out = track.latest(released)
    positions = np.minimum(out, np.searchsorted(track.dates, ends, "right") - 1)
    return np.where(track.stale(out, released), -1, positions)


def _track(spec: SeriesSpec, tracks: list[Track], positions: list[np.ndarray], released: np.ndarray) -> Track:
    pairs = list(zip(tracks, positions, strict=True))
    values = combined([(track.values, rows) for track, rows in pairs], released, lambda _, *v: formula(spec, *v))
    # The gap is what the row before would have read, had its parts already been on their new contracts.
    before = [track.values.known(rows[:-1], released[1:]) for track, rows in pairs]
    moved = [value + np.diff(track.offset[rows]) for value, (track, rows) in zip(before, pairs, strict=True)]
    gaps = np.nan_to_num(formula(spec, *moved) - formula(spec, *before))
    lead, rows = pairs[0]
    offset = np.append(0, np.cumsum(gaps))[: len(rows)]
    unnumbered = np.zeros(len(rows), int)
    factors = np.ones(len(rows))
    return Track(lead.dates[rows], released, lead.paces[rows], unnumbered, offset, values, factors, _codes(pairs))


def _codes(pairs: list[tuple[Track, np.ndarray]]) -> np.ndarray | None:
    codes = [track.contracts[rows] for track, rows in pairs if track.contracts is not None]
    return np.array([" / ".join(map(str, row)) for row in zip(*codes, strict=True)], object) if codes else None


def _shared_unit(spec: SeriesSpec, parts: list[Prepared]) -> str | None:
    units = {part.column.unit for part in parts}
    return units.pop() if spec.sum and spec.scale == 1 and len(units) == 1 else None
