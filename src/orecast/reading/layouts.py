"""Finding the dated tables in a grid.

A table is a run of dates with numbers beside it. The dates run down or across; what stands before them is the header.
"""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from pathlib import PurePath

import numpy as np

from orecast.messages import InputError
from orecast.reading import words
from orecast.reading.axes import HEADER_DEPTH, Axis, find_axes
from orecast.reading.dates import read_dates
from orecast.reading.grid import Grid, letters, text
from orecast.reading.headings import HeaderRow, headings, title
from orecast.reading.numbers import amount, is_word
from orecast.reading.stamps import month_of, stamp
from orecast.reading.table import Column, Heading, Table
from orecast.study.source import Source


def find_tables(grid: Grid, options: Source) -> list[Table]:
    if not grid.cells.size:
        return []
    if matrix := _year_by_month(grid):
        return [matrix]
    down = find_axes(grid, options)
    # Dates across can outnumber those down only in a grid that is wide enough.
    if _most_dates(down) < grid.cells.shape[1]:
        turned = grid.turn()
        if matrix := _year_by_month(turned):
            return [matrix]
        across = find_axes(turned, options)
        if _most_dates(across) > max(_most_dates(down), 1):
            grid, down = turned, across
    return _told_apart([table for axis in down for table in _tables(grid, axis)])


def _most_dates(axes: list[Axis]) -> int:
    return max((axis.dates.distinct for axis in axes), default=0)


def _tables(grid: Grid, axis: Axis) -> Iterator[Table]:
    for start, rows in _blocks(grid, axis):
        above = _header_rows(grid, axis, range(max(start, rows[0] - HEADER_DEPTH), rows[0]))
        _refuse_overflow(grid, rows)
        fallbacks = [str(at + 1) if grid.turned else letters(at) for at in axis.columns]
        columns = tuple(
            Column(heading, grid.cells[rows, at], grid.row_numbers(rows, at))
            for at, heading in zip(axis.columns, headings(above, fallbacks), strict=True)
        )
        labelled = any(words.says(words.DATE, row.label) or words.says(words.NAME, row.label) for row in above)
        yield Table(grid, axis.dates.at(rows), grid.row_numbers(rows, axis.at), columns, title(above), labelled)


def _header_rows(grid: Grid, axis: Axis, rows: range) -> list[HeaderRow]:
    cells = grid.cells[rows.start : rows.stop][:, [axis.at, *axis.columns]].tolist()
    return [HeaderRow(text(label), tuple(map(text, rest))) for label, *rest in cells]


def _blocks(grid: Grid, axis: Axis) -> Iterator[tuple[int, np.ndarray]]:
    """The rows of each table under one axis, and where its header may begin. A new header starts a new table."""
    columns = list(axis.columns)
    used = grid.filled[:, columns].any(axis=1)
    dated = axis.dates.dated
    if not (dated & used).any():
        return
    first = int(np.argmax(dated & used))
    undated = np.flatnonzero(used & ~dated)
    seen = {tuple(grid.cells[row, columns]) for row in undated[undated < first]}
    start, kept = 0, dated & used
    kept[first - 1] |= first > grid.header_rows and _is_misdated(
        grid.cells[first - 1, columns], axis.dates.cells[first - 1]
    )
    for row in undated[undated > first].tolist():
        cells = [cell for cell in grid.cells[row, columns] if cell != ""]
        if any(map(amount, cells)):
            kept[row] = True  # Reported, as a value with no date, by the series that it belongs to.
        elif tuple(grid.cells[row, columns]) not in seen and _is_header(grid, axis, row) and kept[start:row].any():
            rows = start + np.flatnonzero(kept[start:row])
            yield start, rows
            start, seen = int(rows[-1]) + 1, set()
    if dated[start:][kept[start:]].any():
        yield start, start + np.flatnonzero(kept[start:])


def _is_misdated(cells: np.ndarray, label: object) -> bool:
    """Whether the row before the first date is data with a slip in its date, and no header."""
    return text(label)[:1].isdigit() and any(map(amount, cells)) and not any(map(is_word, cells))


def _is_header(grid: Grid, axis: Axis, row: int) -> bool:
    """Words where the dated rows just below have numbers, unlike a note among the rows."""
    below = row + np.flatnonzero(axis.dates.days[row : row + HEADER_DEPTH].any(axis=1))[:3]
    numeric = [at for at in axis.columns if any(map(amount, grid.cells[below, at]))]
    label = grid.cells[row, axis.at]
    if not numeric or not all(is_word(cell) and cell != label for cell in grid.cells[row, numeric]):
        return False
    return len(numeric) > 1 or label != "" or not grid.filled[row - 1].any()


def _refuse_overflow(grid: Grid, rows: np.ndarray) -> None:
    """An unquoted 2,850 falls into two fields, and pushes the rest of its line to the right."""
    if grid.delimiter not in (",", " ") or not rows[0]:
        return
    width = max(grid.widths[: rows[0]])
    for row in rows[grid.filled[rows, width:].any(axis=1)].tolist():
        if width > 1 and any(map(amount, grid.cells[row, width:])):
            raise InputError("reading.long_line", file=grid.file, row=row + 1, found=grid.widths[row], wanted=width)


def _year_by_month(grid: Grid) -> Table | None:
    """One series with a row for each year, and a column for each month or quarter."""
    for row, cells in enumerate(grid.cells[:HEADER_DEPTH, :HEADER_DEPTH].tolist()):
        months = _month_columns(cells)
        if not months or not (at := min(months)):
            continue
        stamps = {n: stamp(cell, numbers=True) for n, cell in enumerate(grid.cells[:, at - 1]) if n > row}
        years = [n for n, one in stamps.items() if one and one.period == "yearly"]
        if not years:
            continue
        written = [text(grid.cells[n, at - 1])[:4] + month for n in years for month in months.values()]
        down, across = np.repeat(years, len(months)), np.tile(list(months), len(years))
        rows = (across if grid.turned else down) + 1
        sheet = grid.cells.T[: at - 1] if grid.turned else grid.cells[:row]
        above = [HeaderRow(text(label), tuple(map(text, rest))) for label, *rest in sheet.tolist()]
        name = title([*above, HeaderRow("", ())]) or grid.sheet or PurePath(grid.file).stem
        columns = [Column(Heading(name, unit=words.unit_within(name)), grid.cells[down, across], rows)]
        if not grid.turned:
            columns += [
                Column(Heading(text(cells[n]) or letters(n), titled=False), grid.cells[down, n], rows)
                for n in range(at - 1)
            ]
        return Table(grid, read_dates(np.array(written, dtype=object)), rows, tuple(columns))
    return None


def _month_columns(cells: list[object]) -> dict[int, str]:
    """Where a header row has the months, or the quarters, of a year in their order."""
    named = {
        at: month
        for at, cell in enumerate(cells)
        if (type(cell) is str or cell in range(13)) and (month := month_of(cell))
    }
    for kind, count in (("m", 12), ("q", 4)):
        found = {at: month for at, month in named.items() if month[0] == kind}
        bare = any(text(cells[at]).isdigit() for at in found)
        in_turn = list(found.values()) == [f"{kind}{n + 1}" for n in range(len(found))] or kind == "q"
        if len(found) == count and len(set(found.values())) == count and (in_turn or not bare):
            return found if in_turn else {}
    return {}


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
