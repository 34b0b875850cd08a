"""Grids from text: CSV and its relatives, and the HTML or XML tables that some sites call .xls."""

import csv
import io
import re
from collections.abc import Iterable, Iterator
from html.parser import HTMLParser

from orecast.messages import InputError
from orecast.reading.grid import Grid, as_cells, check_size
from orecast.reading.numbers import amount
from orecast.reading.stamps import stamp
from orecast.study.files import decoded


def text_grids(raw: bytes, file: str, encoding: str | None) -> list[Grid]:
    # Counted in bytes, so that too large a file is refused before the slow steps.
    lines = max(raw.count(b"\n"), raw.count(b"\r"))
    check_size(lines + max(map(raw.count, (b",", b"\t", b";", b"|", b"<td", b"<TD", b"<Cell"))), file)
    content = decoded(raw, file, encoding)
    if re.match(r"\s*<", content) and re.search(r"<(ss:)?table\b", content, re.IGNORECASE):
        return _markup_grids(content, file)
    delimiter = max(",\t;| ", key=lambda mark: _fit(content[:50_000], mark))
    rows = _rows(content, delimiter, file)
    return [Grid(file, None, as_cells(rows, file), delimiter, [len(row) for row in rows])]


def _fit(start: str, delimiter: str) -> int:
    """How much of the text falls into fields that are dates or numbers. Titles upset `csv.Sniffer`, but not this."""
    lines = [line[:1000] for line in start.splitlines()]
    lines = lines[:5] + lines[5:][-25:]
    rows = (next(_reader([line], delimiter), []) for line in lines)
    fields = [field for row in rows if len(row) > 1 for field in row[:30]]
    return sum(len(field.strip()) for field in fields if amount(field.strip()) or stamp(field))


def _reader(lines: Iterable[str], delimiter: str) -> Iterator[list[str]]:
    return csv.reader(lines, delimiter=delimiter, skipinitialspace=True)


def _rows(content: str, delimiter: str, file: str) -> list[tuple[str, ...]]:
    rows: list[tuple[str, ...]] = []
    try:
        for row in _reader(io.StringIO(content.rstrip("\x1a\x00"), newline=None), delimiter):
            # A quote that is never closed swallows the rows after it.
            if row and "\n" in row[-1] and re.search(rf"\n\d[-/.\d]{{5,}}[{delimiter}]", row[-1]):
                raise csv.Error
            rows.append(tuple(map(str.strip, row)))
            check_size(len(rows) * len(row), file)
    except csv.Error:
        raise InputError("reading.open_quote", file=file, row=len(rows) + 1) from None
    return rows


def _markup_grids(content: str, file: str) -> list[Grid]:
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
        rows = self.tables[-1]
        across = max(sizes.get("colspan", 1), sizes.get("ss:mergeacross", 0) + 1)
        self.cell, self.span = [], (max(sizes.get("rowspan", 1), 1), across)
        self.count += self.span[0] * across + max(sizes.get("ss:index", 0) - len(rows[-1]), 0)
        check_size(self.count, self.file)
        rows[-1] += [""] * (sizes.get("ss:index", 1) - 1 - len(rows[-1]))
        while (place := (len(rows), len(rows[-1]))) in self.above:
            rows[-1].append(self.above.pop(place))

    def handle_data(self, data: str) -> None:
        if self.cell is not None:
            self.cell.append(data)

    def handle_endtag(self, tag: str) -> None:
        if self.cell is None or tag.removeprefix("ss:") not in ("td", "th", "cell", "tr", "row", "table"):
            return
        rows, content, (down, across) = self.tables[-1], "".join(self.cell), self.span
        for _ in range(across):
            self.above.update({(len(rows) + below, len(rows[-1])): content for below in range(1, down)})
            rows[-1].append(content)
        self.cell = None
