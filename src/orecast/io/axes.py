"""Which columns of a grid date its rows, which rows under them are data, and where one table ends."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any

import numpy as np

from orecast.config.series import Source
from orecast.config.text import normalised
from orecast.io import vocabulary
from orecast.io.date_cells import crop_year, date_candidates, part_of_year
from orecast.io.date_columns import Dates, in_order, looks_misdated, read_dates
from orecast.io.grid import Grid, amount, amounts, is_word, text
from orecast.messages import InputError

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
        """Whether its header calls it a date."""
        return vocabulary.is_header_word(vocabulary.DATE, self.header)

    @property
    def own(self) -> bool:
        """False for a row's expiry, release and the like."""
        return not vocabulary.is_header_word(vocabulary.OTHER_DATE, self.header)

    @property
    def sure(self) -> bool:
        """False also for a stray date, such as one in a title."""
        return self.own and (self.named or self.dates.distinct > 2)


def find_axes(grid: Grid, options: Source) -> list[Axis]:
    """Find the columns that date a grid's rows, each with the columns that belong to it."""
    used = np.flatnonzero(grid.filled.any(axis=0)).tolist()
    searched = used[:HEADER_DEPTH] if grid.turned else used
    if options.date_column:
        wanted = normalised(options.date_column)
        named = [at for at in searched if any(normalised(text(cell)) == wanted for cell in _top(grid, at))]
        return _shared_out([_axis(grid, at, options) for at in named], used)
    found = [axis for at in searched if (axis := _written_dates(grid, at, options))]
    if not any(axis.sure and axis.dates.period != "yearly" for axis in found):
        if split := _split_dates(grid, searched) or _unlabelled_split(grid, searched, used):
            return [split]
        found = sorted(found + _numbered_dates(grid, searched, found, options), key=lambda axis: axis.at)
    return _shared_out(_own_dates(found), used)


def _top(grid: Grid, at: int) -> list[Any]:
    """List the cells at the top of a column, where its header would be."""
    return grid.cells[:HEADER_DEPTH, at].tolist()


def _axis(grid: Grid, at: int, options: Source) -> Axis:
    """Read one column as dates, with its header."""
    dates = read_dates(grid.cells[:, at], options.date_format, grid.serial_shift)
    dates.days[: grid.header_rows] = 0
    above = [text(cell) for cell in grid.cells[: int(np.argmax(dates.dated)), at][::-1][:HEADER_DEPTH] if cell != ""]
    # Where each header row has a label, the lowest may well be "Updated".
    labels = (
        cell
        for cell in above
        if vocabulary.is_header_word(vocabulary.NAME, cell) or vocabulary.is_header_word(vocabulary.FREQUENCY, cell)
    )
    return Axis(
        at,
        dates,
        above[0] if above and (vocabulary.is_header_word(vocabulary.DATE, above[0]) or not any(labels)) else "",
    )


def _written_dates(grid: Grid, at: int, options: Source) -> Axis | None:
    """Read a column as dates if most of its cells are written as dates."""
    sample = grid.sample(at)
    # The range keeps most prices from being tried against every form of date.
    tried = [cell for cell in sample if type(cell) is not float or cell > 1e7 or options.date_format]
    dated = [cell for cell in tried if date_candidates(cell, date_format=options.date_format)]
    numbers = sum(amount(cell) is not None for cell in sample if cell not in dated)
    parts = sum(is_word(cell) and bool(part_of_year(cell) or crop_year(cell)) for cell in sample)
    if len(dated) + parts <= numbers:
        return None
    axis = _axis(grid, at, options)
    return axis if axis.dates.dated.any() else None


def _numbered_dates(grid: Grid, searched: list[int], found: list[Axis], options: Source) -> list[Axis]:
    """Find columns of years, serial days and the like that stand under a date's header, or first and in order."""
    axes: list[Axis] = []
    for at in sorted(set(searched) - {axis.at for axis in found}):
        sample = [cell for cell in grid.sample(at) if amount(cell)]
        if not sample or not all(date_candidates(cell, numbers=True) for cell in sample):
            continue
        axis = _axis(grid, at, options)
        days = axis.dates.days[axis.dates.dated, 0]
        first = not any(other.sure for other in found + axes) and (grid.turned or at == searched[0])
        if axis.named or (first and axis.dates.distinct == len(days) > 2 and in_order(days)):
            axes.append(axis)
    return axes


def _split_dates(grid: Grid, searched: list[int]) -> Axis | None:
    """Join a column of years with those of a month or quarter, and perhaps a day, into dates."""
    for row, cells in enumerate(grid.cells[:HEADER_DEPTH, searched].tolist()):
        parts = (vocabulary.YEAR, vocabulary.MONTH, vocabulary.WEEK, vocabulary.DAY, vocabulary.DAY_OF_YEAR)
        year, month, week, day, count = (
            next((at for at, cell in zip(searched, cells, strict=True) if vocabulary.is_header_word(word, cell)), None)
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
            prefix = "w" if part == week else "q" if re.match("q|季|tri", normalised(grid.cells[row, part])) else ""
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
    """Fill each blank cell from the one above, since a year or a contract is often written only once."""
    texts = [""]
    for cell in cells:
        texts.append(text(cell) or texts[-1])
    return texts[1:]


def _own_dates(found: list[Axis]) -> list[Axis]:
    """Keep the columns that date a table, without those that give a row's expiry, release or period's start."""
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
    """Give each column to the nearest dates on its left, unless an empty column cuts it off from them."""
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


# How far a price may lie from the next row's and still be taken for one of the same series.
_NEAR = 0.3


def blocks(grid: Grid, axis: Axis) -> Iterator[tuple[range, np.ndarray]]:
    """Yield the header rows and the data rows of each table under one axis."""
    used = np.asarray(grid.filled[:, axis.columns].any(axis=1))
    data = _data_rows(grid, axis, used)
    if not len(data):
        return
    # Rows of words among the data are notes, a page's repeated header, or the header of another table.
    between = np.setdiff1d(data[0] + np.flatnonzero(used[data[0] : data[-1]]), data)
    start = 0
    first = 0
    for row in [*between.tolist(), len(used)]:
        end = int(np.searchsorted(data, row))
        if end == first:
            continue
        header = range(max(start, data[first] - HEADER_DEPTH), data[first])
        if row == len(used) or (_is_header(grid, axis, row) and not _is_repeated(grid, axis, row, header)):
            _refuse_overflow(grid, header, data[first:end])
            yield header, data[first:end]
            start = data[end - 1] + 1
            first = end


def _data_rows(grid: Grid, axis: Axis, used: np.ndarray) -> np.ndarray:
    """Find the dated rows, and those among them with numbers and no date, so that their series can report them."""
    kept = axis.dates.dated & used
    if kept.any():
        first = int(np.argmax(kept))
        for row in np.flatnonzero(used & ~kept).tolist():
            kept[row] = row > first and any(map(amount, grid.cells[row, axis.columns]))
        for row in range(first - 1, grid.header_rows - 1, -1):
            if not _is_undated_data(grid, axis, row):
                break
            kept[row] = True
    return np.flatnonzero(kept)


def _is_undated_data(grid: Grid, axis: Axis, row: int) -> bool:
    """Tell a row of prices above the first date, often the newest, from a header of numbers such as contract codes."""
    label = grid.cells[row, axis.at]
    if looks_misdated(label):
        return any(map(amount, grid.cells[row, axis.columns]))
    labels = (vocabulary.DATE, vocabulary.NAME, vocabulary.UNIT, vocabulary.CODE, vocabulary.REMARK)
    above = grid.cells[max(row - HEADER_DEPTH, 0) : row + 1, axis.columns]
    if any(vocabulary.is_header_word(word, label) for word in labels) or _has_word_above_number(grid, axis, row):
        return False
    own, below = (np.fmin(*amounts(grid.cells[at, axis.columns]).T) for at in (row, row + 1))
    both = np.isfinite(own) & np.isfinite(below)
    near = np.abs(own[both] / 2 - below[both] / 2) <= _NEAR * np.abs(below[both] / 2)
    headed = row >= HEADER_DEPTH or any(map(is_word, above[:-1].ravel()))
    return bool(headed and near.any() and 2 * near.sum() >= len(near))


def _has_word_above_number(grid: Grid, axis: Axis, row: int) -> bool:
    """Tell whether any cell of a row is a word with a number below it."""
    return any(is_word(cell) and amount(below) for cell, below in grid.cells[row : row + 2, axis.columns].T)


def with_dates_filled(grid: Grid, axis: Axis) -> Axis:
    """Repeat each date down its rows, where a long table writes it only beside the day's first product."""
    dated = axis.dates.dated
    used = np.asarray(grid.filled[:, axis.columns].any(axis=1))
    blank = used & ~grid.filled[:, axis.at]
    source = np.maximum.accumulate(np.where(blank, 0, np.arange(len(blank))))
    rows = np.flatnonzero(blank & dated[source])
    if len(rows) < max(2, dated.sum() / 2):
        return axis
    sample = np.concatenate([rows[:12], source[rows[:12]]])
    coded = any(all(map(is_word, grid.cells[sample, at])) for at in axis.columns)
    taken = np.where(blank & dated[source], source, np.arange(len(blank)))
    return replace(axis, dates=axis.dates.at(taken)) if coded else axis


def _is_header(grid: Grid, axis: Axis, row: int) -> bool:
    """Tell whether a row has words above every column in which the next dated rows have numbers."""
    below = row + np.flatnonzero(axis.dates.days[row : row + HEADER_DEPTH].any(axis=1))
    numeric = [at for at in axis.columns if any(map(amount, grid.cells[below, at]))]
    label = grid.cells[row, axis.at]
    if not numeric or not all(is_word(cell) and cell != label for cell in grid.cells[row, numeric]):
        return False
    return len(numeric) > 1 or label != "" or not grid.filled[row - 1].any()


def _is_repeated(grid: Grid, axis: Axis, row: int, header: range) -> bool:
    """Tell whether the row, and any title just above it, already stand in the header."""
    columns = [axis.at, *axis.columns]
    known = grid.cells[header.start : header.stop, columns].tolist()
    title = grid.cells[row - 1, columns].tolist()
    titled = is_word(title[0]) and not axis.dates.days[row - 1].any() and not any(title[1:])
    return grid.cells[row, columns].tolist() in known and (not titled or title in known)


def _refuse_overflow(grid: Grid, header: range, rows: np.ndarray) -> None:
    """Refuse a line with more fields than the header, as when an unquoted 2,850 falls into two."""
    if grid.delimiter not in (",", " ") or not (width := max(grid.widths[header.start : header.stop], default=0)) > 1:
        return
    for row in rows[grid.filled[rows, width:].any(axis=1)].tolist():
        if any(map(amount, grid.cells[row, width:])):
            raise InputError("reading.long_line", file=grid.file, row=row + 1, found=grid.widths[row], wanted=width)
