"""A column of dates. What one cell leaves open, such as whether the day comes first, the others settle."""

import re
from collections import Counter
from dataclasses import dataclass
from datetime import date
from functools import cached_property
from typing import Any

import numpy as np

from orecast.io.date_cells import (
    EPOCH,
    FIRST_YEAR,
    LAST_YEAR,
    DateCandidates,
    crop_year,
    date_candidates,
    lacks_year,
    part_of_year,
)
from orecast.io.frequencies import Frequency
from orecast.io.grid import is_word, plain, text
from orecast.io.series import AmbiguityError
from orecast.messages import InputError, Message

# Monthly rows read month first leave gaps of one day and of a year; no real calendar is as uneven.
_UNEVEN = 40


@dataclass(frozen=True, eq=False)
class Dates:
    """`days` has each cell's three readings (see `DateCandidates`), and zeros for a cell that is no date."""

    cells: np.ndarray
    days: np.ndarray
    period: Frequency | None

    @cached_property
    def dated(self) -> np.ndarray:
        """Whether each cell could be a date."""
        return self.days.max(axis=1) > 0

    @cached_property
    def distinct(self) -> int:
        """How many different dates there are."""
        return len(np.unique(self.days.max(axis=1)[self.dated]))

    def at(self, rows: np.ndarray) -> "Dates":
        """Select some rows."""
        return Dates(self.cells[rows], self.days[rows], self.period)

    def settled(self, place: str, rows: np.ndarray) -> np.ndarray:
        """Give each cell's date as written, as an ordinal, or 0. `rows` are the cells' numbers, for messages."""
        dated = self.dated
        for index in np.flatnonzero(~dated):
            if looks_misdated(self.cells[index]):
                raise InputError("reading.bad_date", file=place, row=int(rows[index]), found=text(self.cells[index]))
        result = np.zeros(len(dated), dtype=np.int64)
        if dated.any():
            result[dated] = _one_reading(self.at(dated), place, rows[dated])
        return result


def as_datetimes(days: np.ndarray) -> np.ndarray:
    """Convert ordinals to numpy's days, and 0 to NaT."""
    result = (days - EPOCH).astype("datetime64[D]")
    result[days == 0] = np.datetime64("NaT", "D")
    return result


def looks_misdated(cell: object) -> bool:
    """Tell whether a cell that was not read as a date was still meant as one, unlike "Total"."""
    meant = r"\d+[-/.年]\w+[-/.月]\d+日?( [\d:]+)?|\d{4}\.\d|\d{8}"
    return bool(re.fullmatch(meant, plain(text(cell)[:60])))


def read_dates(cells: np.ndarray, date_format: str | None = None, serial_shift: int = 0) -> Dates:
    """Read a column's cells as dates of one kind: days, or the commonest length of period."""
    listed = cells.tolist()
    days = np.array([cell.toordinal() if isinstance(cell, date) else 0 for cell in listed], dtype=np.int64)
    days[(days < date(FIRST_YEAR, 1, 1).toordinal()) | (days >= date(LAST_YEAR, 1, 1).toordinal())] = 0
    others = np.flatnonzero(days == 0).tolist()
    stamps = {
        cell: date_candidates(cell, numbers=True, date_format=date_format) for cell in {listed[row] for row in others}
    }
    found = {row: one for row in others if (one := stamps[listed[row]])}
    if not date_format:
        found = (
            _as_crop_years(listed, stamps)
            or _as_weeks(listed, stamps)
            or found | _with_years_carried(listed, found, others)
        )
    # Among months, a year is a subtotal; among days, so is a month.
    periods = Counter(one.period for one in found.values())
    periods[None] += len(listed) - len(others)
    period = periods.most_common(1)[0][0]
    readings = np.repeat(days[:, None] * (period is None), 3, axis=1)
    if kept := {row: one.days for row, one in found.items() if one.period == period}:
        readings[list(kept)] = list(kept.values())
    if serial_shift:
        readings[[row for row in kept if re.fullmatch(r"\d{5}([.,]\d+)?", text(listed[row]))]] += serial_shift
    return Dates(cells, readings, period)


def _as_crop_years(cells: list[Any], stamps: dict[Any, DateCandidates | None]) -> dict[int, DateCandidates]:
    """Date a column of years such as 2000/01, which is not January 2000, when the second year has surely ended."""
    if any((one or lacks_year(cell)) and not crop_year(cell) for cell, one in stamps.items()):
        return {}
    years = {cell: year for cell in stamps if (year := crop_year(cell))}
    ends = {cell: date_candidates(str(year + 1), numbers=True) for cell, year in years.items() if len(years) > 1}
    return {row: end for row, cell in enumerate(cells) if (end := ends.get(cell))}


def _as_weeks(cells: list[Any], stamps: dict[Any, DateCandidates | None]) -> dict[int, DateCandidates]:
    """Date a column that goes on from 2024-12 to 2024-13 and 2024-14 as weeks, and not as months."""
    if not any(one and one.period for one in stamps.values()):
        return {}
    numbered = {cell: match for cell in stamps if (match := re.fullmatch(r"(\d{4})[-/]?([0-5]\d)", text(cell)))}
    if sum(int(match[2]) > 13 for match in numbered.values()) < max(2, len(numbered) / 4):
        return {}
    weeks = {cell: date_candidates(f"{match[1]}w{match[2]}") for cell, match in numbered.items()}
    return {row: week for row, cell in enumerate(cells) if (week := weeks.get(cell))}


def _with_years_carried(
    cells: list[Any], found: dict[int, DateCandidates], rows: list[int]
) -> dict[int, DateCandidates]:
    """Date cells such as "Feb" or "3月" by the last year written above them, if that puts them in order."""
    parts = {
        row: part for row in rows if row not in found and is_word(cells[row]) and (part := part_of_year(cells[row]))
    }
    if len(parts) < 2 or not found:
        return {}
    carried = {}
    year = None
    for row in sorted(found | parts):
        if row in found:
            year = date.fromordinal(max(found[row].days)).year
        elif year and (one := date_candidates(f"{year}{parts[row]}")):
            carried[row] = one
    periods = {one.period for one in carried.values()}
    alike = sorted((row, max(one.days)) for row, one in (found | carried).items() if one.period in periods)
    return carried if in_order(np.array([day for _, day in alike])) else {}


def _refuse_missing_year(dates: Dates, place: str, rows: np.ndarray) -> None:
    """Refuse days such as Mar-16 that passed for months: they run in order only if the "year" is the day."""
    days = dates.days[:, 0]
    if dates.period != "monthly" or in_order(days) or not all(map(lacks_year, dates.cells)):
        return
    read = [date.fromordinal(day) for day in days.tolist()]
    steps = np.sign(np.diff([32 * day.month + day.year % 100 for day in read]))
    yearly = np.abs(np.diff(days)) > 300
    if abs(steps.mean()) > 0.8 and yearly.mean() > 0.5 and all(0 < day.year % 100 < 32 for day in read):
        raise InputError("reading.no_year", file=place, found=text(dates.cells[0]), row=int(rows[0]))


def _one_reading(dates: Dates, place: str, rows: np.ndarray) -> np.ndarray:
    """Choose among day, month and year first by the dates' order and pace, or else ask."""
    _refuse_missing_year(dates, place, rows)
    readings = list({days.tobytes(): days for days in dates.days.T if days.all()}.values())
    if not readings:
        first, second = (int(np.argmin(days)) for days in dates.days.T[:2])
        found = {"first": text(dates.cells[first]), "second": text(dates.cells[second])}
        raise InputError("reading.mixed_dates", file=place, row=int(rows[first]), other=int(rows[second]), **found)
    for fits in (in_order, _even):
        if len(readings) > 1:
            readings = [days for days in readings if fits(days)] or readings
    if len(readings) > 1:
        index = int(np.argmax(readings[0] != readings[1]))
        one, other = (date.fromordinal(days[index]) for days in readings[:2])
        written = text(dates.cells[index])
        # Each order that can read every cell is offered, with what it makes of this one.
        orders = zip(_formats(written), ("day", "month", "year"), dates.days.T, strict=True)
        answers = {
            form: Message("web.order_gives", order=Message(f"web.{first}_first"), date=date.fromordinal(days[index]))
            for form, first, days in orders
            if days.all()
        }
        values = {"file": place, "row": int(rows[index]), "found": written, "one": one, "other": other}
        values["formats"] = [f'date_format = "{form}"' for form in answers]
        raise AmbiguityError("reading.ambiguous_dates", "web.ask_dates", "date_format", answers, **values)
    return readings[0]


def _formats(written: str) -> list[str]:
    """List the day-first, month-first and year-first formats in which a date could be written."""
    match = re.search(r"\d+ ?([-/.]) ?\d+\D+(\d+)", plain(written))
    mark, year = (match[1], "%Y" if len(match[2]) == 4 else "%y") if match else ("/", "%Y")
    return [mark.join(order) for order in (("%d", "%m", year), ("%m", "%d", year), ("%y", "%m", "%d"))]


def in_order(days: np.ndarray) -> bool:
    """Tell whether dates only rise, or only fall."""
    steps = np.diff(days)
    return bool((steps >= 0).all() or (steps <= 0).all())


def _even(days: np.ndarray) -> bool:
    """Tell whether no gap between dates is far longer than the usual one."""
    gaps = np.diff(np.unique(days))
    return not len(gaps) or bool(gaps.max() <= _UNEVEN * np.median(gaps))
