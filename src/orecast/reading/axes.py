"""Which columns of a grid date its rows, and which other columns belong to each."""

import re
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any

import numpy as np

from orecast.messages import InputError
from orecast.reading import words
from orecast.reading.dates import Dates, in_order, read_dates
from orecast.reading.grid import Grid, text
from orecast.reading.numbers import amount, is_word
from orecast.reading.stamps import crop_year, part_of_year, stamp
from orecast.study.names import folded
from orecast.study.source import Source

# How far down a header is looked for, and so also how far down a row of periods may lie.
HEADER_DEPTH = 60


@dataclass(frozen=True, eq=False)
class Axis:
    """The dates in column `at`, and the columns that they date."""

    at: int
    dates: Dates
    header: str
    columns: tuple[int, ...] = ()

    @property
    def named(self) -> bool:
        return words.says(words.DATE, self.header)

    @property
    def own(self) -> bool:
        """False for a row's expiry, release and the like."""
        return not words.says(words.OTHER_DATE, self.header)

    @property
    def sure(self) -> bool:
        """False also for a stray date, such as one in a title."""
        return self.own and (self.named or self.dates.distinct > 2)


def find_axes(grid: Grid, options: Source) -> list[Axis]:
    used = np.flatnonzero(grid.filled.any(axis=0)).tolist()
    searched = used[:HEADER_DEPTH] if grid.turned else used
    if options.date_column:
        wanted = folded(options.date_column)
        named = [at for at in searched if any(folded(text(cell)) == wanted for cell in _top(grid, at))]
        return _shared_out([_axis(grid, at, options) for at in named], used)
    found = [axis for at in searched if (axis := _written_dates(grid, at, options))]
    if not any(axis.sure and axis.dates.period != "yearly" for axis in found):
        if split := _split_dates(grid, searched) or _unlabelled_split(grid, searched, used):
            return [split]
        found = sorted(found + _numbered_dates(grid, searched, found, options), key=lambda axis: axis.at)
    return _shared_out(_own_dates(found), used)


def _top(grid: Grid, at: int) -> list[Any]:
    return grid.cells[:HEADER_DEPTH, at].tolist()


def _axis(grid: Grid, at: int, options: Source) -> Axis:
    dates = read_dates(grid.cells[:, at], options.date_format, grid.serial_shift)
    dates.days[: grid.header_rows] = 0
    above = [text(cell) for cell in grid.cells[: int(np.argmax(dates.dated)), at][::-1][:HEADER_DEPTH] if cell != ""]
    # Where each header row has a label, the lowest may well be "Updated".
    labels = (cell for cell in above if words.says(words.NAME, cell) or words.says(words.FREQUENCY, cell))
    return Axis(at, dates, above[0] if above and (words.says(words.DATE, above[0]) or not any(labels)) else "")


def _written_dates(grid: Grid, at: int, options: Source) -> Axis | None:
    sample = grid.sample(at)
    # The range keeps most prices from being tried against every form of date.
    tried = [cell for cell in sample if type(cell) is not float or cell > 1e7 or options.date_format]
    dated = [cell for cell in tried if stamp(cell, date_format=options.date_format)]
    numbers = sum(amount(cell) is not None for cell in sample if cell not in dated)
    parts = sum(is_word(cell) and bool(part_of_year(cell) or crop_year(cell)) for cell in sample)
    if len(dated) + parts <= numbers:
        return None
    axis = _axis(grid, at, options)
    return axis if axis.dates.dated.any() else None


def _numbered_dates(grid: Grid, searched: list[int], found: list[Axis], options: Source) -> list[Axis]:
    """Years, serial days and the like pass for dates under a date's header, or in order in the first column."""
    axes: list[Axis] = []
    for at in sorted(set(searched) - {axis.at for axis in found}):
        sample = [cell for cell in grid.sample(at) if amount(cell)]
        if not sample or not all(stamp(cell, numbers=True) for cell in sample):
            continue
        axis = _axis(grid, at, options)
        days = axis.dates.days[axis.dates.dated, 0]
        first = not any(other.sure for other in found + axes) and (grid.turned or at == searched[0])
        if axis.named or (first and axis.dates.distinct == len(days) > 2 and in_order(days)):
            axes.append(axis)
    return axes


def _split_dates(grid: Grid, searched: list[int]) -> Axis | None:
    """A year in one column, with a month or quarter, and perhaps a day, in others."""
    for row, cells in enumerate(grid.cells[:HEADER_DEPTH, searched].tolist()):
        parts = (words.YEAR, words.MONTH, words.WEEK, words.DAY, words.DAY_OF_YEAR)
        year, month, week, day, count = (
            next((at for at, cell in zip(searched, cells, strict=True) if words.says(word, cell)), None)
            for word in parts
        )
        part = month if week is None or day is not None else week
        if year is None or (part is None and count is None):
            continue
        below = grid.cells[row + 1 :]
        years = [one.removesuffix("年") for one in filled_down(below[:, year])]
        if part is None:
            written = [f"{y}-{text(n)}" for y, n in zip(years, below[:, count], strict=True)]
        elif day is None:
            prefix = "w" if part == week else "q" if re.match("q|季|tri", folded(grid.cells[row, part])) else ""
            periods = [part_of_year(prefix + text(cell)) or part_of_year(cell) for cell in below[:, part]]
            written = _in_years(grid, row + 1, years, periods)
        else:
            months = [(part_of_year(m) or "?")[1:] for m in filled_down(below[:, part])]
            written = [f"{y}-{m}-{text(d)}" for y, m, d in zip(years, months, below[:, day], strict=True)]
        dates = read_dates(np.array([""] * (row + 1) + written, dtype=object), "%Y-%j" if part is None else None)
        if dates.dated.any():
            return Axis(year, dates, "", tuple(at for at in searched if at not in (year, month, week, day, count)))
    return None


def _unlabelled_split(grid: Grid, searched: list[int], used: list[int]) -> Axis | None:
    """Find a column of years just before one of Q1 to Q4 or the like, with no header to say what they are."""
    for year, part in pairwise(searched[:HEADER_DEPTH]):
        if sum(is_word(cell) and bool(part_of_year(cell)) for cell in grid.sample(part)) < 3:
            continue
        years = [one.removesuffix("年") for one in filled_down(grid.cells[:, year])]
        written = _in_years(grid, 0, years, [part_of_year(cell) for cell in grid.cells[:, part]])
        dates = read_dates(np.array(written, dtype=object))
        if dates.distinct > 2:
            return Axis(year, dates, "", tuple(at for at in used if at not in (year, part)))
    return None


def _in_years(grid: Grid, top: int, years: list[str], parts: list[str | None]) -> list[str]:
    """Join each row's year and period. A crop year starts with the month in which the file's whole ones start."""
    crops = {year: first for year in set(years) if (first := crop_year(year))}
    months: dict[str, dict[int, None]] = {}
    for year, part in zip(years, parts, strict=True):
        if part and part[0] == "m":
            months.setdefault(year, {})[int(part[1:])] = None
    starts = {start for found in months.values() if (start := _first_month(list(found)))}
    written = []
    for row, (year, part) in enumerate(zip(years, parts, strict=True), top + 1):
        if year in crops and len(starts) == 1 and starts != {1} and (part or "m")[0] == "m":
            year = str(crops[year] + (int((part or "m12")[1:]) < min(starts)))
        elif year in crops or (part and starts and 1 not in starts):
            raise InputError("reading.crop_year", file=grid.place, row=row, found=year)
        written.append(year + (part or "?"))
    return written


def _first_month(months: list[int]) -> int | None:
    """Give the month with which a year starts, if it has all twelve in turn, forwards or backwards."""
    for turn in (months, months[::-1]):
        if len(turn) == 12 and all(later == month % 12 + 1 for month, later in pairwise(turn)):
            return turn[0]
    return None


def filled_down(cells: np.ndarray) -> list[str]:
    """A year or a contract is often written only in the first of its rows."""
    texts = [""]
    for cell in cells:
        texts.append(text(cell) or texts[-1])
    return texts[1:]


def _own_dates(found: list[Axis]) -> list[Axis]:
    """The columns that date a table, without those that give a row's expiry, release or the start of its period."""
    own = [axis for axis in found if axis.own] or found
    most = max((axis.dates.distinct for axis in own), default=0)
    kept: list[Axis] = []
    for axis in own:
        if not axis.named and axis.dates.distinct < most and axis.dates.distinct * 2 <= max(axis.dates.dated.sum(), 2):
            continue
        if kept and kept[-1].at == axis.at - 1:
            kept[-1] = max(kept[-1], axis, key=lambda one: (one.dates.distinct, one.named, one.at))
        else:
            kept.append(axis)
    return kept


def _shared_out(axes: list[Axis], used: list[int]) -> list[Axis]:
    """Each column goes to the nearest dates on its left, unless an empty column cuts it off from them."""
    if not axes:
        return []
    places = np.array([axis.at for axis in axes])
    # Columns in one unbroken run share a number.
    run = {at: at - position for position, at in enumerate(used)}
    dates_last = places[0] != used[0] and places[-1] == used[-1]
    owned: list[list[int]] = [[] for _ in axes]
    for at in sorted(set(used) - set(places.tolist())):
        right = min(int(np.searchsorted(places, at)), len(axes) - 1)
        left = right if places[right] < at else max(right - 1, 0)
        cut_off = run[places[left]] != run[at] and run[places[right]] == run[at]
        owned[right if dates_last or cut_off else left].append(at)
    return [replace(axis, columns=tuple(columns)) for axis, columns in zip(axes, owned, strict=True) if columns]
