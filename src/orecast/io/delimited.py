"""Grids from text: CSV and its relatives, and the HTML or XML tables that some sites call .xls."""

import csv
import io
import re
from bisect import bisect_left
from collections.abc import Iterable, Iterator
from html.parser import HTMLParser
from statistics import mode

from orecast.config.text import decoded
from orecast.io import vocabulary
from orecast.io.axes import HEADER_DEPTH
from orecast.io.date_cells import date_candidates, part_of_year
from orecast.io.grid import Grid, amount, as_cells, check_size
from orecast.messages import InputError

# Spaces also occur within fields, so they must fit clearly better than a real separator.
_SPACE_WEIGHT = 0.7


def text_grids(raw: bytes, file: str, encoding: str | None) -> list[Grid]:
    """Decode a text file, and read it as markup or as delimited fields."""
    # Counted in bytes, so that too large a file is refused before the slow steps.
    lines = max(raw.count(b"\n"), raw.count(b"\r"))
    check_size(lines + max(map(raw.count, (b",", b"\t", b";", b"|", b"<td", b"<TD", b"<Cell"))), file)
    content = decoded(raw, file, encoding)
    markup = re.match(r"\s*<", content) or re.search(r"<tr\b[^>]{0,500}>\s*<t[dh]\b", content[:50_000], re.IGNORECASE)
    if markup and re.search(r"<(ss:)?table\b", content, re.IGNORECASE):
        return _markup_grids(content, file)
    delimiter = max(",\t;| ", key=lambda mark: _fit(content[:50_000], mark))
    rows = _rows(content, delimiter, file)
    lines_of_text = re.split(r"\r\n?|\n", content, maxsplit=0 if delimiter == " " else HEADER_DEPTH)
    width = mode([len(row) for row in rows[-200:] if any(map(amount, row))] or [0])
    _split_headers(rows, lines_of_text, width, delimiter)
    if delimiter == " ":
        _align_short_rows(rows, lines_of_text, width, file)
    return [Grid(file, None, as_cells(rows, file), delimiter, [len(row) for row in rows])]


def _fit(start: str, delimiter: str) -> float:
    """Score a delimiter by how much text falls into dates and numbers. Titles upset `csv.Sniffer`, but not this."""
    lines = [line[:1000] for line in start.splitlines()]
    lines = lines[:5] + lines[5:][-25:]
    rows = (next(_reader([line], delimiter), []) for line in lines)
    fields = [field for row in rows if len(row) > 1 for field in row]
    # A number that ends in a comma was cut at the wrong mark.
    fields = [field for field in map(str.strip, fields) if not field.endswith(",")]
    fit = sum(len(field) for field in fields if amount(field) or date_candidates(field) or part_of_year(field))
    return fit * _SPACE_WEIGHT if delimiter == " " else fit


def _split_headers(rows: list[tuple[str, ...]], lines: list[str], width: int, delimiter: str) -> None:
    """Split again a header whose separator is not the rows', as a trading terminal's is, or whose names have spaces."""
    for number, (row, line) in enumerate(zip(rows[:HEADER_DEPTH], lines, strict=False)):
        if len(row) == width and any(map(amount, row)):
            return
        if len(row) != width and (len(row) == 1 or delimiter == " ") and width > 1:
            splits = (tuple(re.split(mark, line.strip())) for mark in (r"\s*\t\s*", r"\s{2,}", r"\s*[,;，]\s*", r"\s+"))
            found = next((split for split in splits if len(split) == width), None)
            if found and vocabulary.is_header_word(vocabulary.DATE, found[0]):
                rows[number] = found


def _align_short_rows(rows: list[tuple[str, ...]], lines: list[str], width: int, file: str) -> None:
    """Put the values of a row with a blank under those of the nearest whole row, where only spaces part the columns."""
    whole = [number for number, row in enumerate(rows) if len(row) == width and any(map(amount, row))]
    for number, (row, line) in enumerate(zip(rows, lines, strict=False)):
        if not (1 < len(row) < width and date_candidates(row[0], numbers=True) and any(map(amount, row[1:]))):
            continue
        nearest = whole[min(bisect_left(whole, number), len(whole) - 1)]
        columns = [match.span() for match in re.finditer(r"\S+", lines[nearest])]
        under = [
            [at for at, (start, end) in enumerate(columns) if start < match.end() and match.start() < end]
            for match in re.finditer(r"\S+", line)
        ]
        places = {found[0] for found in under if len(found) == 1}
        if len(columns) != width or not len(places) == len(under) == len(row):
            raise InputError("reading.short_line", file=file, row=number + 1, found=len(row), wanted=width)
        placed = dict(zip(sorted(places), row, strict=True))
        rows[number] = tuple(placed.get(at, "") for at in range(width))


def _reader(lines: Iterable[str], delimiter: str) -> Iterator[list[str]]:
    """Split lines into fields."""
    return csv.reader(lines, delimiter=delimiter, skipinitialspace=True)


def _rows(content: str, delimiter: str, file: str) -> list[tuple[str, ...]]:
    """Split a whole text into rows, and refuse a quote that is never closed."""
    rows: list[tuple[str, ...]] = []
    try:
        for row in _reader(io.StringIO(content.rstrip("\x1a\x00"), newline=None), delimiter):
            # A quote that is never closed swallows the rows after it.
            if row and "\n" in row[-1] and re.search(rf"\n\d[-/.\d]{{5,}}[{delimiter}]", row[-1]):
                raise csv.Error
            # Spaces at the end of a line make no further field.
            rows.append(tuple(map(str.strip, row[:-1] if delimiter == " " and row[-1:] == [""] else row)))
            check_size(len(rows) * len(row), file)
    except csv.Error:
        raise InputError("reading.open_quote", file=file, row=len(rows) + 1) from None
    return rows


def _markup_grids(content: str, file: str) -> list[Grid]:
    """Read each table of an HTML or XML document as a grid."""
    parser = _Tables(file)
    try:
        parser.feed(content)
    except AssertionError:  # How html.parser refuses a broken declaration.
        raise InputError("reading.damaged", file=file) from None
    tables = [rows for rows in parser.tables if rows]
    check_size(sum(len(rows) * max(map(len, rows)) for rows in tables), file)
    stripped = ([[" ".join(cell.split()) for cell in row] for row in rows] for rows in tables)
    return [Grid(file, str(n) if len(tables) > 1 else None, as_cells(rows, file)) for n, rows in enumerate(stripped, 1)]


class _Tables(HTMLParser):
    """Collects the rows of HTML's and SpreadsheetML's tables. A cell that spans others is repeated in them."""

    def __init__(self, file: str) -> None:
        super().__init__()
        self.file = file
        self.tables: list[list[list[str]]] = [[]]
        self.cell: list[str] | None = None
        self.span = (1, 1)
        self.above: dict[tuple[int, int], str] = {}
        self.count = 0

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        """Begin a table, a row or a cell."""
        tag = tag.removeprefix("ss:")
        self.handle_endtag(tag)
        if tag == "table":
            self.tables.append([])
            self.above = {}
        elif tag in ("tr", "row"):
            self.tables[-1].append([])
        elif tag in ("td", "th", "cell") and self.tables[-1]:
            self._open({name: int(value) for name, value in attrs if value and re.fullmatch(r"\d{1,6}", value)})
        elif tag == "br":
            self.handle_data(" ")

    def _open(self, sizes: dict[str, int]) -> None:
        """Begin a cell, after any cells that span down into its row."""
        rows = self.tables[-1]
        across = max(sizes.get("colspan", 1), sizes.get("ss:mergeacross", 0) + 1)
        self.cell = []
        self.span = (max(sizes.get("rowspan", 1), 1), across)
        self.count += self.span[0] * across + max(sizes.get("ss:index", 0) - len(rows[-1]), 0)
        check_size(self.count, self.file)
        rows[-1] += [""] * (sizes.get("ss:index", 1) - 1 - len(rows[-1]))
        while (place := (len(rows), len(rows[-1]))) in self.above:
            rows[-1].append(self.above.pop(place))

    def handle_data(self, data: str) -> None:
        """Add text to the open cell."""
        if self.cell is not None:
            self.cell.append(data)

    def handle_endtag(self, tag: str) -> None:
        """Close the open cell, and repeat it over its span."""
        if self.cell is None or tag.removeprefix("ss:") not in ("td", "th", "cell", "tr", "row", "table"):
            return
        rows = self.tables[-1]
        content = "".join(self.cell)
        (down, across) = self.span
        for _ in range(across):
            self.above.update({(len(rows) + below, len(rows[-1])): content for below in range(1, down)})
            rows[-1].append(content)
        self.cell = None
