"""Names, units and frequencies, from the rows above a table."""

import re
from collections import Counter
from dataclasses import dataclass

from orecast.reading import words
from orecast.reading.numbers import is_missing
from orecast.reading.table import Heading


@dataclass(frozen=True)
class HeaderRow:
    """`label` stands above the dates, and `cells` above the other columns."""

    label: str
    cells: tuple[str, ...]


def headings(rows: list[HeaderRow], fallbacks: list[str]) -> list[Heading]:
    """One heading for each column. `fallbacks` name those that have no text above them."""
    blank = ("",) * len(fallbacks)
    block = _nearest_block(rows)
    unit_row = next((row for row in reversed(rows) if _gives_units(row, block)), None)
    frequencies = next((row.cells for row in rows if words.says(words.FREQUENCY, row.label)), blank)
    naming = _naming_rows(block, unit_row)
    names = _names(rows, naming) or list(blank)
    stated = next(filter(None, (_stated_unit(cell) for row in rows for cell in (row.label, *row.cells))), None)
    found = []
    for n, name in enumerate(names):
        name = "" if re.fullmatch(r"Unnamed: \d+", name) else name
        given = unit_row.cells[n].strip("()（） ") if unit_row else ""
        unit = words.unit_within(name) or stated if is_missing(given) else given
        aliases = tuple(row.cells[n] for row in block if row.cells[n] and row is not unit_row)
        found.append(Heading(name or fallbacks[n], aliases, unit, words.frequency_named(frequencies[n]), bool(name)))
    return found


def title(rows: list[HeaderRow]) -> str:
    """What the rows above a table call the whole of it."""
    for row in rows:
        if words.says(words.NAME, row.label) and len(set(row.cells) - {""}) == 1:
            return max(row.cells)
    alone = ({row.label, *row.cells} - {""} for row in rows[:-1])
    return next((texts.pop() for texts in alone if len(texts) == 1), "")


def _stated_unit(cell: str) -> str | None:
    return words.unit_within(cell) if re.match(r"\W?(单位|units?|unidade)\s*[:：]", cell, re.IGNORECASE) else None


def _nearest_block(rows: list[HeaderRow]) -> list[HeaderRow]:
    """The rows that touch the table: a blank row parts them from titles and notes."""
    block: list[HeaderRow] = []
    for row in reversed(rows):
        if any(row.cells) and set(row.cells) - {"", row.label}:
            block.insert(0, row)
        elif block and not row.label:
            break
    return block


def _gives_units(row: HeaderRow, block: list[HeaderRow]) -> bool:
    cells = [cell for cell in row.cells if not is_missing(cell)]
    if words.says(words.UNIT, row.label):
        return bool(cells)
    return row in block[1:] and 2 * sum(map(words.is_unit, cells)) > len(cells)


def _naming_rows(block: list[HeaderRow], unit_row: HeaderRow | None) -> list[HeaderRow]:
    if unit_row in block[1:] and not any(words.says(words.DATE, row.label) for row in block):
        block = block[: block.index(unit_row)]  # What follows the units is a code or a remark.
    other = (words.FREQUENCY, words.REMARK)
    return [row for row in block if row is not unit_row and not any(words.says(word, row.label) for word in other)]


def _names(rows: list[HeaderRow], naming: list[HeaderRow]) -> list[str]:
    """The cells of a row that says that it holds the names, if they differ; otherwise all the texts above a column."""
    dated = [row for row in reversed(naming) if words.says(words.DATE, row.label)]
    named = [row for row in reversed(rows) if words.says(words.NAME, row.label) and any(row.cells)]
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
    return any(count > 1 for cell, count in Counter(cells).items() if cell)


def _spread(row: HeaderRow, lowest: HeaderRow) -> HeaderRow:
    """A merged heading, once saved as text, stands only above the first of its columns."""
    cells, last = [], ""
    for cell, below in zip(row.cells, lowest.cells, strict=True):
        last = cell or (last if below else "")
        cells.append(last)
    return HeaderRow(row.label, tuple(cells))
