"""A column of numbers, as people write them."""

import math
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from decimal import Decimal
from functools import lru_cache
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from orecast.reading.grid import plain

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
    if not (match := _NUMBER.fullmatch(plain(cell))):
        return None
    found = Amount(_value(match, "."), _value(match, ","))
    return found if any(map(math.isfinite, found)) else None


def _value(match: re.Match[str], mark: str) -> float:
    bracketed = bool(match["open"]) or match["inner"] == "("
    if not _DIGITS[mark].fullmatch(match["digits"]) or bracketed != bool(match["close"]):
        return math.nan
    digits = re.sub(rf"[^\d{mark}]", "", match["digits"]).replace(",", ".")
    value = float(f"{digits}e{int(match['power'] or 0) + _POWERS[match['scale']]}") + int(match["eighths"] or 0) / 8
    return -value if bracketed or "-" in (match["sign"], match["inner"], match["after"]) else value


@lru_cache(maxsize=256)
def is_missing(cell: Any) -> bool:
    return isinstance(cell, str) and bool(_MISSING.fullmatch(plain(cell)))


def is_word(cell: Any) -> bool:
    """Whether a cell is text that stands for neither a number nor a missing one."""
    return isinstance(cell, str) and amount(cell) is None and not is_missing(cell)


def amounts(cells: Iterable[Any]) -> np.ndarray:
    """Each cell's `Amount` as a row, with two NaNs for a cell that is no number."""
    return np.fromiter((amount(cell) or (math.nan, math.nan) for cell in cells), dtype=(float, 2))


def mark_shown(both: np.ndarray) -> str | None:
    """The decimal mark that more of these `amounts` prove."""
    not_point, not_comma = np.isnan(both).sum(axis=0)
    return "." if not_comma > not_point else "," if not_point > not_comma else None


@dataclass(frozen=True, eq=False)
class Numbers:
    """`values` has NaN for a missing cell, and for the `unread` ones, which held something else."""

    values: np.ndarray
    unread: np.ndarray


def read_numbers(cells: np.ndarray, mark: str | None, ask: Callable[[int], str]) -> Numbers:
    """`ask` is given the index of a cell such as "2,850" when the column does not show its decimal mark."""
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
