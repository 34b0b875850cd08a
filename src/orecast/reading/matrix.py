"""One series laid out with a row for each year, and a column for each month or quarter."""

from pathlib import PurePath
from typing import Any

import numpy as np

from orecast.reading import words
from orecast.reading.axes import HEADER_DEPTH
from orecast.reading.dates import read_dates
from orecast.reading.grid import Grid, letters, text
from orecast.reading.headings import HeaderRow, title
from orecast.reading.stamps import month_of, stamp
from orecast.reading.table import Column, Heading, Table


def year_by_month(grid: Grid) -> Table | None:
    for row, cells in enumerate(grid.cells[:HEADER_DEPTH, :HEADER_DEPTH].tolist()):
        months = _month_columns(cells)
        if months and (at := min(months) - 1) >= 0:
            stamps = {n: stamp(grid.cells[n, at], numbers=True) for n in range(row + 1, len(grid.cells))}
            if years := [n for n, one in stamps.items() if one and one.period == "yearly"]:
                return _table(grid, (row, at), years, months)
    return None


def _month_columns(cells: list[Any]) -> dict[int, str]:
    """Where a row has all the months, or all the quarters, from the first to the last."""
    if sum((type(cell) is str and 0 < len(cell) < 12) or cell in (1, 2, 3, 4) for cell in cells) < 4:
        return {}
    named = {at: month for at, cell in enumerate(cells) if (month := month_of(cell))}
    for kind, count in (("m", 12), ("q", 4)):
        found = {at: month for at, month in named.items() if month[0] == kind}
        if list(found.values()) == [f"{kind}{n + 1}" for n in range(count)]:
            return found
    return {}


def _table(grid: Grid, corner: tuple[int, int], years: list[int], months: dict[int, str]) -> Table:
    row, at = corner
    written = [text(grid.cells[n, at])[:4] + month for n in years for month in months.values()]
    down, across = np.repeat(years, len(months)), np.tile(list(months), len(years))
    rows = (across if grid.turned else down) + 1
    above = grid.cells.T[: at + 1] if grid.turned else grid.cells[: row + 1]
    name = title([HeaderRow(text(label), tuple(map(text, rest))) for label, *rest in above.tolist()])
    name = name or grid.sheet or PurePath(grid.file).stem
    columns = [Column(Heading(name, unit=words.unit_within(name)), grid.cells[down, across], rows)]
    # What stands before the year, such as a country, tells several series apart.
    for before in range(0 if grid.turned else at):
        heading = Heading(text(grid.cells[row, before]) or letters(before), titled=False)
        columns.append(Column(heading, grid.cells[down, before], rows))
    return Table(grid, read_dates(np.array(written, dtype=object)), rows, tuple(columns))
