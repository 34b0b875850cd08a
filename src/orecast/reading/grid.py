"""A sheet of cells, whatever kind of file it came from."""

import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import date, datetime
from functools import cached_property
from typing import Any

import numpy as np

from orecast.messages import InputError

MAX_MB = 200
MAX_CELLS = 5_000_000
MAX_COLUMNS = 16_384

_PLAIN = str.maketrans("−–—‐‑’", "-----'", "\u200b\u200c\u200d\u200e\u200f\u202a\u202c\u2060\ufeff")


@dataclass(frozen=True, eq=False)
class Grid:
    """`cells` is a two-dimensional array of text, numbers and dates, with "" for a blank."""

    file: str
    sheet: str | None
    cells: np.ndarray
    # For a text file: its separator, and the number of fields on each line.
    delimiter: str | None = None
    widths: Sequence[int] = ()
    # For a pandas object: how many rows are known to be headers, even if they hold numbers.
    header_rows: int = 0
    # Whether rows and columns are exchanged, so that periods that ran across the sheet run down.
    turned: bool = False
    # The days to add to a serial date, in a workbook that counts from 1904.
    serial_shift: int = 0

    @cached_property
    def filled(self) -> np.ndarray:
        return self.cells != ""

    @property
    def place(self) -> str:
        return f"{self.file} [{self.sheet}]" if self.sheet else self.file

    def turn(self) -> "Grid":
        return replace(self, cells=self.cells.T, widths=(), header_rows=0, turned=True)

    def sample(self, column: int, size: int = 24) -> list[Any]:
        """Some of a column's filled cells, from top to bottom."""
        rows = np.flatnonzero(self.filled[:, column])
        return self.cells[rows[::-1][:: len(rows) // size + 1][::-1], column].tolist()

    def row_numbers(self, rows: np.ndarray, column: int) -> np.ndarray:
        """The rows in which a spreadsheet shows these cells."""
        return np.full(len(rows), column + 1) if self.turned else rows + 1


def as_cells(rows: Sequence[Sequence[Any]], file: str) -> np.ndarray:
    width = max(map(len, rows), default=0)
    check_size(len(rows) * width, file, width)
    cells = np.full((len(rows), width), "", dtype=object)
    if width:
        cells[:] = [row if len(row) == width else [*row, *[""] * (width - len(row))] for row in rows]
    return cells


def check_size(cells: int, file: str, columns: int = 0) -> None:
    if cells > MAX_CELLS or columns > MAX_COLUMNS:
        raise InputError("reading.too_many_cells", file=file, cells=MAX_CELLS, columns=MAX_COLUMNS)


def text(cell: Any) -> str:
    """A cell as a name or a code: 2405, not 2405.0."""
    if isinstance(cell, float) and cell.is_integer():
        return str(int(cell))
    if isinstance(cell, date):
        return (cell.date() if isinstance(cell, datetime) else cell).isoformat()
    return str(cell).strip()


def plain(cell: str) -> str:
    """Text in lower case, without full-width forms, typographic dashes, or the marks that force text in Excel."""
    if not cell.isascii():
        cell = unicodedata.normalize("NFKC", cell).translate(_PLAIN)
    return cell.strip().lstrip("='").strip('"').strip().lower()


def letters(column: int) -> str:
    """A column's name in a spreadsheet: A for 0, AA for 26."""
    return (letters(column // 26 - 1) if column >= 26 else "") + chr(ord("A") + column % 26)
