"""Series laid out with a row for each year, and a column for each month, quarter, week or day of it."""

from dataclasses import replace
from datetime import date
from pathlib import PurePath
from typing import Any

import numpy as np

from orecast.messages import InputError
from orecast.reading import words
from orecast.reading.axes import HEADER_DEPTH, filled_down
from orecast.reading.dates import read_dates
from orecast.reading.grid import Grid, letters, text
from orecast.reading.headings import HeaderRow, title
from orecast.reading.stamps import crop_year, part_of_year, stamp
from orecast.reading.table import Column, Heading, Table

# A leap year's days, and what may stand before them.
_WIDEST = 366 + HEADER_DEPTH
# Of weeks or days. Fewer are more likely the codes of contracts.
_FEWEST_PARTS = 20


def year_matrices(grid: Grid) -> list[Table]:
    """Find the grid's tables of this layout. Each row of months starts another."""
    tops = enumerate(grid.cells[:HEADER_DEPTH, :_WIDEST].tolist())
    first, parts = next(((row, parts) for row, cells in tops if (parts := _part_columns(cells))), (0, {}))
    if not parts or (at := min(parts) - 1) < 0:
        return []
    heads = grid.cells[:, list(parts)]
    starts = [row for row in np.flatnonzero((heads == heads[first]).all(axis=1)).tolist() if row >= first]
    tables: list[Table] = []
    top = 0
    for start, end in zip(starts, [*starts[1:], len(grid.cells)], strict=True):
        if years := _years(grid, at, range(start + 1, end)):
            table = _table(grid, range(top, start + 1), at, years, parts)
            # The months alone, repeated on each page, go on with the same series.
            tables += [table] if table.title or not tables else [_joined(tables.pop(), table)]
            top = max(years) + 1
    return tables


def _joined(table: Table, more: Table) -> Table:
    rows = np.concatenate([table.rows, more.rows])
    pairs = zip(table.columns, more.columns, strict=True)
    columns = tuple(Column(one.heading, np.concatenate([one.cells, other.cells]), rows) for one, other in pairs)
    dates = read_dates(np.concatenate([table.dates.cells, more.dates.cells]))
    return replace(table, dates=dates, rows=rows, columns=columns)


def _part_columns(cells: list[Any]) -> dict[int, str]:
    """Find where a row has all the months or quarters in turn, from whichever first, or a run of weeks or days."""
    if sum((type(cell) is str and 0 < len(cell) < 12) or cell in (1, 2, 3, 4) for cell in cells) < 4:
        return {}
    named = {at: part for at, cell in enumerate(cells) if (part := part_of_year(cell))}
    for kind, count in (("m", 12), ("q", 4)):
        found = {at: part for at, part in named.items() if part[0] == kind}
        first = int(next(iter(found.values()), "m1")[1:]) - 1
        if list(found.values()) == [f"{kind}{(first + n) % count + 1}" for n in range(count)]:
            return found
    for kind in "w-":
        found = {at: part for at, part in named.items() if part[0] == kind}
        if len(set(found.values())) == len(found) >= _FEWEST_PARTS:
            return found
    return {}


def _years(grid: Grid, at: int, rows: range) -> dict[int, int]:
    """Give the year, or the first of the two years, of each row that has one."""
    years, other_dates = {}, 0
    for row in rows:
        cell = grid.cells[row, at]
        dated = stamp(cell, numbers=True)
        if year := crop_year(cell):
            years[row] = year
        elif dated and dated.period == "yearly":
            years[row] = date.fromordinal(dated.days[0]).year
        elif dated:
            other_dates += 1
    # Among other months, 2000-01 is January, and the columns are delivery months.
    return years if len(years) > other_dates else {}


def _written(grid: Grid, at: int, years: dict[int, int], parts: list[str]) -> list[str]:
    """Spell each cell's period. In a crop year, the months from January belong to the second year."""
    row = next(iter(years))
    places = [[int(number) for number in part[1:].split("-")] for part in parts]
    later = [place < places[0] for place in places] if places != sorted(places, reverse=True) else [False] * len(parts)
    if any(later) != bool(crop_year(grid.cells[row, at])) or (any(later) and parts[0][0] == "q"):
        number = int(grid.row_numbers(np.array([row]), at)[0])
        raise InputError("reading.crop_year", file=grid.place, row=number, found=text(grid.cells[row, at]))
    return [f"{year + after}{part}" for year in years.values() for part, after in zip(parts, later, strict=True)]


def _table(grid: Grid, header: range, at: int, years: dict[int, int], parts: dict[int, str]) -> Table:
    written = np.array(_written(grid, at, years, list(parts.values())), dtype=object)
    down, across = np.repeat(list(years), len(parts)), np.tile(list(parts), len(years))
    days = read_dates(written).days[:, 0]
    # Years often run backwards, and most have no 29 February and no week 53.
    real = np.argsort(days, kind="stable")
    real = real[((days > 0) | (grid.cells[down, across] != ""))[real]]
    written, down, across = written[real], down[real], across[real]
    rows = (across if grid.turned else down) + 1
    above = grid.cells.T[: at + 1] if grid.turned else grid.cells[header.start : header.stop]
    own_title = title([HeaderRow(text(label), tuple(map(text, rest))) for label, *rest in above.tolist()])
    name = own_title or grid.sheet or PurePath(grid.file).stem
    heading, codes = Heading(name, unit=words.unit_within(name)), []
    # What stands before the year, such as a country, tells several series apart, or else says more about the one.
    for before in range(0 if grid.turned else at):
        texts = dict(zip(years, filled_down(grid.cells[list(years), before]), strict=True))
        cells = np.array([texts[row] for row in down], dtype=object)
        codes.append(
            Column(Heading(text(grid.cells[header[-1], before]) or letters(before), titled=False), cells, rows)
        )
        if len(set(cells)) == 1 and cells[0]:
            heading = replace(heading, name=f"{heading.name} {cells[0]}", aliases=(name, cells[0]))
    return Table(grid, read_dates(written), rows, (Column(heading, grid.cells[down, across], rows), *codes), own_title)
