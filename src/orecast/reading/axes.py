"""Which columns of a grid date its rows, and which other columns belong to each."""

import re
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from orecast.reading import words
from orecast.reading.dates import Dates, in_order, read_dates
from orecast.reading.grid import Grid, text
from orecast.reading.numbers import amount
from orecast.reading.stamps import month_of, stamp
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
        if split := _split_dates(grid, searched):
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
    if len(dated) <= numbers:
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
        parts = (words.YEAR, words.MONTH, words.DAY, words.DAY_OF_YEAR)
        year, month, day, count = (
            next((at for at, cell in zip(searched, cells, strict=True) if words.says(word, cell)), None)
            for word in parts
        )
        if year is None or (month is None and count is None):
            continue
        below = grid.cells[row + 1 :]
        years = [one.removesuffix("年") for one in filled_down(below[:, year])]
        if month is None:
            written = [f"{y}-{text(n)}" for y, n in zip(years, below[:, count], strict=True)]
        elif day is None:
            prefix = "q" if re.match("q|季|tri", folded(grid.cells[row, month])) else ""
            written = [
                y + (month_of(prefix + text(m)) or month_of(m) or "?")
                for y, m in zip(years, below[:, month], strict=True)
            ]
        else:
            months = [(month_of(m) or "?")[1:] for m in filled_down(below[:, month])]
            written = [f"{y}-{m}-{text(d)}" for y, m, d in zip(years, months, below[:, day], strict=True)]
        dates = read_dates(np.array([""] * (row + 1) + written, dtype=object), "%Y-%j" if month is None else None)
        if dates.dated.any():
            return Axis(year, dates, "", tuple(at for at in searched if at not in (year, month, day, count)))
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
