"""Finding the dated tables in a grid.

A table is a run of dates with numbers beside it. The dates run down or across; what stands before them is the header.
"""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from orecast.reading import words
from orecast.reading.axes import Axis, filled_down, find_axes
from orecast.reading.blocks import blocks, with_dates_filled
from orecast.reading.grid import Grid, letters, text
from orecast.reading.headings import HeaderRow, headings, title
from orecast.reading.matrix import year_matrices
from orecast.reading.numbers import amount
from orecast.reading.stamps import stamp
from orecast.reading.table import Column, Heading, Table
from orecast.reading.times import Zones
from orecast.study.source import Source


def find_tables(grid: Grid, options: Source) -> list[Table]:
    if not grid.cells.size:
        return []
    if matrices := year_matrices(grid):
        return _told_apart(matrices)
    down = find_axes(grid, options)
    # Dates across can outnumber those down only in a grid that is wide enough. Under "Date", they are delivery months.
    if _most_dates(down) < grid.cells.shape[1] and _most_dates([axis for axis in down if axis.named]) < 2:
        turned = grid.turn()
        if matrices := year_matrices(turned):
            return _told_apart(matrices)
        across = find_axes(turned, options)
        if _most_dates(across) > max(_most_dates(down), 1):
            grid, down = turned, across
    return _told_apart([table for axis in down for table in _tables(grid, axis, Zones.of(options))])


def _most_dates(axes: list[Axis]) -> int:
    return max((axis.dates.distinct for axis in axes), default=0)


def _tables(grid: Grid, axis: Axis, zones: Zones) -> Iterator[Table]:
    axis = with_dates_filled(grid, axis)
    for header, rows in blocks(grid, axis):
        above = _header_rows(grid, axis, header)
        fallbacks = [str(at + 1) if grid.turned else letters(at) for at in axis.columns]
        columns = tuple(
            Column(heading, _meant(grid.cells[rows, at], heading, above), grid.row_numbers(rows, at))
            for at, heading in zip(axis.columns, headings(above, fallbacks), strict=True)
        )
        labelled = any(words.says(words.DATE, row.label) or words.says(words.NAME, row.label) for row in above)
        yield Table(grid, axis.dates.at(rows), grid.row_numbers(rows, axis.at), columns, title(above), labelled, zones)


def _meant(cells: np.ndarray, heading: Heading, above: list[HeaderRow]) -> np.ndarray:
    """The cells with each blank code filled from above, and without the number that a note calls missing."""
    if words.says(words.CODE, heading.name):
        return np.array(filled_down(cells), dtype=object)
    if note := next(filter(None, (re.search(r"missing.*?(-9{3,})", row.label[:300]) for row in above)), None):
        return np.array(["" if (one := amount(c)) and one.point == float(note[1]) else c for c in cells], dtype=object)
    return cells


def _header_rows(grid: Grid, axis: Axis, rows: range) -> list[HeaderRow]:
    """Without rows for periods of another length, such as the years that come before the months."""
    cells = grid.cells[rows.start : rows.stop][:, [axis.at, *axis.columns]].tolist()
    return [HeaderRow(text(label), tuple(map(text, rest))) for label, *rest in cells if not stamp(label, numbers=True)]


def _told_apart(tables: list[Table]) -> list[Table]:
    """Columns of one sheet that share a name take their table's title, or else a number."""
    counts = Counter(column.name for table in tables for column in table.columns)
    titles = Counter(table.title for table in tables)
    taken: Counter[str] = Counter()

    def renamed(table: Table, column: Column) -> Column:
        if counts[column.name] == 1:
            return column
        titled = len(tables) > 1 and table.title and titles[table.title] == 1
        name = f"{table.title} {column.name}" if titled else column.name
        taken[name] += 1
        name = name if titled and taken[name] == 1 else f"{name} #{taken[name]}"
        return replace(
            column, heading=replace(column.heading, name=name, aliases=(column.name, *column.heading.aliases))
        )

    return [replace(table, columns=tuple(renamed(table, column) for column in table.columns)) for table in tables]
