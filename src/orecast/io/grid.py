"""A sheet of cells, whatever kind of file it came from, and its numbers as people write them."""

import math
import re
import unicodedata
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from datetime import date, datetime
from decimal import Decimal
from functools import cached_property, lru_cache
from numbers import Real
from typing import Any, NamedTuple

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
        """Whether each cell holds anything."""
        return self.cells != ""

    @property
    def place(self) -> str:
        """The file and sheet, for messages."""
        return f"{self.file} [{self.sheet}]" if self.sheet else self.file

    def turn(self) -> "Grid":
        """Exchange rows and columns."""
        return replace(self, cells=self.cells.T, widths=(), header_rows=0, turned=True)

    def sample(self, column: int, size: int = 24) -> list[Any]:
        """Take some of a column's filled cells, from top to bottom."""
        rows = np.flatnonzero(self.filled[:, column])
        return self.cells[rows[::-1][:: len(rows) // size + 1][::-1], column].tolist()

    def row_numbers(self, rows: np.ndarray, column: int) -> np.ndarray:
        """Give the rows in which a spreadsheet shows these cells."""
        return np.full(len(rows), column + 1) if self.turned else rows + 1


def as_cells(rows: Sequence[Sequence[Any]], file: str) -> np.ndarray:
    """Pad rows to one width, as an array."""
    width = max(map(len, rows), default=0)
    check_size(len(rows) * width, file, width)
    cells = np.full((len(rows), width), "", dtype=object)
    if width:
        cells[:] = [row if len(row) == width else [*row, *[""] * (width - len(row))] for row in rows]
    return cells


def check_size(cells: int, file: str, columns: int = 0) -> None:
    """Refuse a file with too many cells or columns."""
    if cells > MAX_CELLS or columns > MAX_COLUMNS:
        raise InputError("reading.too_many_cells", file=file, cells=MAX_CELLS, columns=MAX_COLUMNS)


def text(cell: Any) -> str:
    """Write a cell as a name or a code: 2405, not 2405.0."""
    if isinstance(cell, float) and cell.is_integer():
        return str(int(cell))
    if isinstance(cell, date):
        return (cell.date() if isinstance(cell, datetime) else cell).isoformat()
    return str(cell).strip()


def plain(cell: str) -> str:
    """Lower a text's case, and strip full-width forms, typographic dashes and the marks that force text in Excel."""
    if not cell.isascii():
        cell = unicodedata.normalize("NFKC", cell).translate(_PLAIN)
    return cell.strip().lstrip("='").strip('"').strip().lower()


def letters(column: int) -> str:
    """Name a column as a spreadsheet does: A for 0, AA for 26."""
    return (letters(column // 26 - 1) if column >= 26 else "") + chr(ord("A") + column % 26)


_MISSING = re.compile(r"[-.…:_/*?x\\]*|#.*|n[./]?[ad]\.?|nan|nat|null|none|nil|<na>|missing|s/d|无|暂无|无数据|空|缺失")
_CURRENCY = r"(?:us|r|hk|[ac])?\$|[€£¥¢]|usd|cny|rmb|eur|brl|gbp|jpy|美?元"
_NUMBER = re.compile(
    rf"(?P<open>\()?(?P<sign>[-+])? ?(?:{_CURRENCY})? ?(?P<inner>[-+(])? ?"
    r"(?P<digits>\d(?:[\d.,]|[ '](?=\d\d\d|\d\d,))*|[.,]\d+)(?:'(?P<eighths>[0-7]))?"
    r"(?:e(?P<power>-\d{1,3}|\+?0?\d\d?))?"
    rf" ?(?P<scale>[kmb万亿](?![a-z]))? ?(?:%|(?:{_CURRENCY}|吨|手|t|mt|kg)(?: ?/ ?\w+)?)?(?P<after>-)? ?(?P<close>\))?"
    r"(?: ?(?:\*+|[(\[][a-z]{1,2}[)\]]|[pres]))?"
)
_POWERS = {None: 0, "k": 3, "m": 6, "b": 9, "万": 4, "亿": 8}
# The digits that are valid under each decimal mark. Groups of two are Indian.
_DIGITS = {
    mark: re.compile(rf"(?:\d*|[1-9]\d{{0,2}}(?:[{group} ']\d\d\d?)*[{group} ']\d\d\d)(?:[{mark}]\d*)?")
    for mark, group in (".,", ",.")
}
_SIMPLE = re.compile(r"-?\d+(?:\.(?:\d{0,2}|\d{4,}))?", re.ASCII)


class Amount(NamedTuple):
    """A cell's value if the decimal mark is a point, and if it is a comma; NaN where it cannot be."""

    point: float
    comma: float


def amount(cell: Any) -> Amount | None:
    """Read a cell as a number under both decimal marks; None if it is no number."""
    if not isinstance(cell, str):
        real = isinstance(cell, Real | Decimal) and not isinstance(cell, bool) and math.isfinite(cell)
        return Amount(float(cell), float(cell)) if real else None
    if len(cell) > 60:
        return None
    if _SIMPLE.fullmatch(cell):
        return Amount(float(cell), math.nan if "." in cell else float(cell))
    return _spelt_out(cell)


@lru_cache(maxsize=256)
def _spelt_out(cell: str) -> Amount | None:
    """Read a number that has separators, a sign, brackets or a scale."""
    if not (match := _NUMBER.fullmatch(plain(cell))):
        return None
    found = Amount(_value(match, "."), _value(match, ","))
    return found if any(map(math.isfinite, found)) else None


def _value(match: re.Match[str], mark: str) -> float:
    """Compute a matched number's value under one decimal mark; NaN if it cannot have that mark."""
    bracketed = bool(match["open"]) or match["inner"] == "("
    if not _DIGITS[mark].fullmatch(match["digits"]) or bracketed != bool(match["close"]):
        return math.nan
    digits = re.sub(rf"[^\d{mark}]", "", match["digits"]).replace(",", ".")
    value = float(f"{digits}e{int(match['power'] or 0) + _POWERS[match['scale']]}") + int(match["eighths"] or 0) / 8
    return -value if bracketed or "-" in (match["sign"], match["inner"], match["after"]) else value


@lru_cache(maxsize=256)
def is_missing(cell: Any) -> bool:
    """Tell whether a cell is one of the ways of writing a missing value."""
    return isinstance(cell, str) and bool(_MISSING.fullmatch(plain(cell)))


def is_word(cell: Any) -> bool:
    """Tell whether a cell is text that stands for neither a number nor a missing one."""
    return isinstance(cell, str) and amount(cell) is None and not is_missing(cell)


def amounts(cells: Iterable[Any]) -> np.ndarray:
    """Read each cell's `Amount` as a row, with two NaNs for a cell that is no number."""
    return np.fromiter((amount(cell) or (math.nan, math.nan) for cell in cells), dtype=(float, 2))


def mark_shown(both: np.ndarray) -> str | None:
    """Find the decimal mark that more of these `amounts` prove."""
    not_point, not_comma = np.isnan(both).sum(axis=0)
    return "." if not_comma > not_point else "," if not_point > not_comma else None


@dataclass(frozen=True, eq=False)
class Numbers:
    """`values` has NaN for a missing cell, and for the `unread` ones, which held something else."""

    values: np.ndarray
    unread: np.ndarray


def read_numbers(cells: np.ndarray, mark: str | None, ask: Callable[[int], str]) -> Numbers:
    """Read a column of numbers. `ask` settles a cell such as "2,850" if the column shows no decimal mark."""
    listed = cells.tolist()
    values = np.array([cell if type(cell) is float else math.nan for cell in listed], dtype=float)
    others = np.flatnonzero(~np.isfinite(values) & (cells != ""))
    if not len(others):
        return Numbers(values, np.array([], dtype=int))
    both = amounts(cells[others])
    mark = mark or mark_shown(both)
    if not mark and (open_ := np.abs(both[:, 0] - both[:, 1]) > 0).any():
        sure = np.concatenate([values, both[~open_, 0]])
        mark = _mark_by_size(both[open_], sure) or ask(int(others[np.argmax(open_)]))
    values[others] = both[:, int(mark == ",")]
    values[~np.isfinite(values)] = math.nan
    unread = [index for index in others[np.isnan(values[others])].tolist() if not is_missing(listed[index])]
    return Numbers(values, np.array(unread, dtype=int))


def _mark_by_size(both: np.ndarray, sure: np.ndarray) -> str | None:
    """Beside 950 and 990, "1.010" is a thousand and ten."""
    sure = np.abs(sure[np.isfinite(sure)])
    point, comma = np.median(np.abs(both), axis=0)
    if len(sure) and np.median(sure) > 30 * min(point, comma):
        return "." if point > comma else ","
    return None
