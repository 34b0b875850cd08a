"""Finding the dated tables in a grid, with their names and units: in columns, in rows, or a row for each year.

A table is a run of dates with numbers beside it. The dates run down or across; what stands before them is the header.
"""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import date
from pathlib import PurePath
from typing import Any

import numpy as np

from orecast.config.series import Source
from orecast.io import vocabulary
from orecast.io.axes import HEADER_DEPTH, Axis, blocks, filled_down, find_axes, with_dates_filled
from orecast.io.date_cells import crop_year, date_candidates, lacks_year, part_of_year
from orecast.io.date_columns import read_dates
from orecast.io.grid import Grid, amount, is_missing, letters, text
from orecast.io.table import Heading, Table, TableColumn
from orecast.io.timestamps import Zones
from orecast.messages import InputError


@dataclass(frozen=True)
class HeaderRow:
    """`label` stands above the dates, and `cells` above the other columns."""

    label: str
    cells: tuple[str, ...]


def headings(rows: list[HeaderRow], fallbacks: list[str]) -> list[Heading]:
    """Read each column's name, unit and frequency from the rows above it. `fallbacks` name those with no text."""
    blank = ("",) * len(fallbacks)
    block = _nearest_block(rows)
    unit_row = next((row for row in reversed(rows) if _gives_units(row, block)), None)
    frequencies = next((row.cells for row in rows if vocabulary.is_header_word(vocabulary.FREQUENCY, row.label)), blank)
    naming = _naming_rows(block, unit_row)
    names = _names(rows, naming) or list(blank)
    stated = next(filter(None, (_stated_unit(cell) for row in rows for cell in (row.label, *row.cells))), None)
    found = []
    for n, name in enumerate(names):
        name = "" if re.fullmatch(r"Unnamed: \d+", name) else name
        given = unit_row.cells[n].strip("()（） ") if unit_row else ""
        unit = vocabulary.unit_within(name) or stated if is_missing(given) else given
        aliases = tuple(row.cells[n] for row in block if row.cells[n] and row is not unit_row)
        found.append(
            Heading(name or fallbacks[n], aliases, unit, vocabulary.frequency_named(frequencies[n]), bool(name))
        )
    return found


def title(rows: list[HeaderRow]) -> str:
    """Find what the rows above a table call the whole of it."""
    for row in rows:
        if vocabulary.is_header_word(vocabulary.NAME, row.label) and len(set(row.cells) - {""}) == 1:
            return max(row.cells)
    alone = ({row.label, *row.cells} - {""} for row in rows[:-1])
    return next((texts.pop() for texts in alone if len(texts) == 1), "")


def _stated_unit(cell: str) -> str | None:
    """Read the unit from a cell such as "Unit: USD/t"."""
    return vocabulary.unit_within(cell) if re.match(r"\W?(单位|units?|unidade)\s*[:：]", cell, re.IGNORECASE) else None


def _nearest_block(rows: list[HeaderRow]) -> list[HeaderRow]:
    """Select the header rows that touch the table: a blank row parts them from titles and notes."""
    block: list[HeaderRow] = []
    for row in reversed(rows):
        if any(row.cells) and set(row.cells) - {"", row.label}:
            block.insert(0, row)
        elif block and not row.label:
            break
    return block


def _gives_units(row: HeaderRow, block: list[HeaderRow]) -> bool:
    """Tell whether a header row holds the columns' units."""
    cells = [cell for cell in row.cells if not is_missing(cell)]
    if vocabulary.is_header_word(vocabulary.UNIT, row.label):
        return bool(cells)
    return row in block[1:] and 2 * sum(map(vocabulary.is_unit, cells)) > len(cells)


def _naming_rows(block: list[HeaderRow], unit_row: HeaderRow | None) -> list[HeaderRow]:
    """Select the header rows that hold names, and not units, frequencies or remarks."""
    if unit_row in block[1:] and not any(vocabulary.is_header_word(vocabulary.DATE, row.label) for row in block):
        block = block[: block.index(unit_row)]  # What follows the units is a code or a remark.
    other = (vocabulary.FREQUENCY, vocabulary.REMARK)
    return [
        row
        for row in block
        if row is not unit_row and not any(vocabulary.is_header_word(word, row.label) for word in other)
    ]


def _names(rows: list[HeaderRow], naming: list[HeaderRow]) -> list[str]:
    """Name the columns by a row that says that it holds the names, or else by all the texts above each."""
    dated = [row for row in reversed(naming) if vocabulary.is_header_word(vocabulary.DATE, row.label)]
    named = [row for row in reversed(rows) if vocabulary.is_header_word(vocabulary.NAME, row.label) and any(row.cells)]
    width = max((sum(map(bool, row.cells)) for row in naming), default=0)
    for row in named + dated:
        if sum(map(bool, row.cells)) >= width - (row in named) * width // 2 and not _repeats(row.cells):
            return list(row.cells)
    if not naming:
        return []
    if _repeats(naming[-1].cells):
        naming = [_spread(row, naming[-1]) for row in naming[:-1]] + naming[-1:]
    # A text that stands above every column, such as a ticker, tells none from another.
    telling = [row for row in naming if len(set(row.cells) - {""}) > 1 or not _repeats(row.cells)] or naming
    return [" ".join(dict.fromkeys(filter(None, parts))) for parts in zip(*(row.cells for row in telling), strict=True)]


def _repeats(cells: tuple[str, ...]) -> bool:
    """Tell whether any text stands twice among these cells."""
    return any(count > 1 for cell, count in Counter(cells).items() if cell)


def _spread(row: HeaderRow, lowest: HeaderRow) -> HeaderRow:
    """Repeat a merged heading over its columns, since saved as text it stands only above the first."""
    cells = []
    last = ""
    for cell, below in zip(row.cells, lowest.cells, strict=True):
        last = cell or (last if below else "")
        cells.append(last)
    return HeaderRow(row.label, tuple(cells))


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
    """Append one table's rows to another's."""
    rows = np.concatenate([table.rows, more.rows])
    pairs = zip(table.columns, more.columns, strict=True)
    columns = tuple(TableColumn(one.heading, np.concatenate([one.cells, other.cells]), rows) for one, other in pairs)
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
    years = {}
    other_dates = 0
    for row in rows:
        cell = grid.cells[row, at]
        dated = date_candidates(cell, numbers=True)
        if year := crop_year(cell):
            years[row] = year
        elif dated and dated.period == "yearly":
            years[row] = date.fromordinal(dated.days[0]).year
        elif dated or lacks_year(cell):
            other_dates += 1
    # Among other months, 2000-01 is January, and the columns are delivery months. Among days, 01/02 is a day.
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
    """Unroll a block with a row for each year into one column of dated values."""
    written = np.array(_written(grid, at, years, list(parts.values())), dtype=object)
    down = np.repeat(list(years), len(parts))
    across = np.tile(list(parts), len(years))
    days = read_dates(written).days[:, 0]
    # Years often run backwards, and most have no 29 February and no week 53.
    real = np.argsort(days, kind="stable")
    real = real[((days > 0) | (grid.cells[down, across] != ""))[real]]
    written = written[real]
    down = down[real]
    across = across[real]
    rows = (across if grid.turned else down) + 1
    above = grid.cells.T[: at + 1] if grid.turned else grid.cells[header.start : header.stop]
    own_title = title([HeaderRow(text(label), tuple(map(text, rest))) for label, *rest in above.tolist()])
    name = own_title or grid.sheet or PurePath(grid.file).stem
    heading = Heading(name, unit=vocabulary.unit_within(name))
    codes = []
    # What stands before the year, such as a country, tells several series apart, or else says more about the one.
    for before in range(0 if grid.turned else at):
        texts = dict(zip(years, filled_down(grid.cells[list(years), before]), strict=True))
        cells = np.array([texts[row] for row in down], dtype=object)
        codes.append(
            TableColumn(Heading(text(grid.cells[header[-1], before]) or letters(before), titled=False), cells, rows)
        )
        if len(set(cells)) == 1 and cells[0]:
            heading = replace(heading, name=f"{heading.name} {cells[0]}", aliases=(name, cells[0]))
    return Table(
        grid, read_dates(written), rows, (TableColumn(heading, grid.cells[down, across], rows), *codes), own_title
    )


def find_tables(grid: Grid, options: Source) -> list[Table]:
    """Find the dated tables in a grid, whether their dates run down, across or by year."""
    if not grid.cells.size:
        return []
    if matrices := year_matrices(grid):
        return _with_distinct_names(matrices)
    down = find_axes(grid, options)
    # Dates across can outnumber those down only in a grid that is wide enough. Under "Date", they are delivery months.
    if _most_dates(down) < grid.cells.shape[1] and _most_dates([axis for axis in down if axis.named]) < 2:
        turned = grid.turn()
        if matrices := year_matrices(turned):
            return _with_distinct_names(matrices)
        across = find_axes(turned, options)
        if _most_dates(across) > max(_most_dates(down), 1):
            grid = turned
            down = across
    return _with_distinct_names([table for axis in down for table in _tables(grid, axis, Zones.of(options))])


def _most_dates(axes: list[Axis]) -> int:
    """Count the dates of the axis that has most."""
    return max((axis.dates.distinct for axis in axes), default=0)


def _tables(grid: Grid, axis: Axis, zones: Zones) -> Iterator[Table]:
    """Yield each table under one axis, with its columns named."""
    axis = with_dates_filled(grid, axis)
    for header, rows in blocks(grid, axis):
        above = _header_rows(grid, axis, header)
        fallbacks = [str(at + 1) if grid.turned else letters(at) for at in axis.columns]
        columns = tuple(
            TableColumn(heading, _cleaned_cells(grid.cells[rows, at], heading, above), grid.row_numbers(rows, at))
            for at, heading in zip(axis.columns, headings(above, fallbacks), strict=True)
        )
        labelled = any(
            vocabulary.is_header_word(vocabulary.DATE, row.label)
            or vocabulary.is_header_word(vocabulary.NAME, row.label)
            for row in above
        )
        yield Table(grid, axis.dates.at(rows), grid.row_numbers(rows, axis.at), columns, title(above), labelled, zones)


def _cleaned_cells(cells: np.ndarray, heading: Heading, above: list[HeaderRow]) -> np.ndarray:
    """Fill each blank code from above, and blank the number that a note calls missing."""
    if vocabulary.is_header_word(vocabulary.CODE, heading.name):
        return np.array(filled_down(cells), dtype=object)
    if note := next(filter(None, (re.search(r"missing.*?(-9{3,})", row.label[:300]) for row in above)), None):
        return np.array(["" if (one := amount(c)) and one.point == float(note[1]) else c for c in cells], dtype=object)
    return cells


def _header_rows(grid: Grid, axis: Axis, rows: range) -> list[HeaderRow]:
    """Read the rows above a table, without those for periods of another length, such as years before months."""
    cells = grid.cells[rows.start : rows.stop][:, [axis.at, *axis.columns]].tolist()
    return [
        HeaderRow(text(label), tuple(map(text, rest)))
        for label, *rest in cells
        if not date_candidates(label, numbers=True)
    ]


def _with_distinct_names(tables: list[Table]) -> list[Table]:
    """Rename the columns of one sheet that share a name, by their table's title or else by a number."""
    counts = Counter(column.name for table in tables for column in table.columns)
    titles = Counter(table.title for table in tables)
    taken: Counter[str] = Counter()

    def renamed(table: Table, column: TableColumn) -> TableColumn:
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
