"""Totals over a period, as flows that can be compared from one row to the next."""

from dataclasses import replace

import numpy as np

from orecast.reading.frequencies import SPECS, Frequency
from orecast.timeline.periods import DAY, month_number, month_start, period_end
from orecast.timeline.track import Track, combined


def months_into_year(dates: np.ndarray, frequency: Frequency) -> np.ndarray:
    return month_number(period_end(dates, frequency)) % 12 + 1


def from_year_to_date(track: Track, frequency: Frequency, per_day: bool) -> Track:
    """The flow of each period. A row that covers several, like China's January and February, gets their mean."""
    months, last = months_into_year(track.dates, frequency), month_number(period_end(track.dates, frequency))
    follows = np.append(False, np.diff(last // 12) == 0)[: len(last)]
    covered = np.where(follows, np.diff(last, prepend=0), months)
    # The series' first row is a total of many periods, unless it is early in the year.
    kept = np.flatnonzero((covered > 0) & (follows | (months <= 2 * SPECS[frequency].months)))
    length = (month_start(last + 1) - month_start(last + 1 - covered)) / DAY
    divisor = (length if per_day else covered / SPECS[frequency].months)[kept]
    parts = [(track.values, kept), (track.values, kept - 1)]

    def flow(rows: np.ndarray, total: np.ndarray, before: np.ndarray) -> np.ndarray:
        return (total - np.where(follows[kept][rows], before, 0)) / divisor[rows]

    values = combined(parts, track.released[kept], flow)
    per_row = (track.dates, track.released, track.paces, track.rows, track.offset)
    dates, released, paces, rows, offset = (array[kept] for array in per_row)
    return Track(dates, released, paces, rows, offset, values, track.factors[kept])


def as_daily_rate(track: Track, frequency: Frequency) -> Track:
    length = _period_days(track.dates, frequency)[track.values.position]
    return replace(track, values=replace(track.values, value=track.values.value / length))


def _period_days(dates: np.ndarray, frequency: Frequency) -> np.ndarray:
    end = period_end(dates, frequency)
    if months := SPECS[frequency].months:
        return (end - month_start(month_number(end) + 1 - months)) / DAY + 1
    if frequency == "ten-day":
        day = (end - month_start(month_number(end))) / DAY + 1
        return np.where(day > 20, day - 20, 10)
    return np.full(len(dates), 1 if frequency == "daily" else 364 / SPECS[frequency].per_year)
