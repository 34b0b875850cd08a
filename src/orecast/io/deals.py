"""A user's own spreadsheet of purchases and sales: a row for each deal, under headers in English or Chinese."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date

import numpy as np

from orecast.config.deals import Side
from orecast.io import vocabulary
from orecast.io.date_columns import read_dates
from orecast.io.grid import Grid, is_word, plain, read_numbers, text
from orecast.io.series import AmbiguityError
from orecast.io.vocabulary import is_header_word
from orecast.messages import InputError

# Titles and remarks may take so many rows above the headers.
MOST_TITLE_ROWS = 20

_DEAL = (
    r"(deal|trade|order|contract|purchase|buy(ing)?|sales?|sell(ing)?|采购|购入|进货|收购|销售|成交|合同|订单|下单)?"
)
_SETTLED = r"(net|settled|结算|实收|入库|出库|过磅|到货|到厂|含税|实际)?"
# For each field, the patterns of its header, the best first.
_HEADERS = {
    "date": (rf"{_DEAL}(date|day|日期|时间)", rf"{_SETTLED}(日期|时间)|deliverydate|datum|data|fecha"),
    "quantity": (
        rf"{_DEAL}{_SETTLED}(quantity|qty|数量)(bought|sold)?",
        rf"{_DEAL}{_SETTLED}(tonnes|tons|tonnage|weight|volume|重量|净重|吨数|吨位|量)(bought|sold)?|bought|sold",
    ),
    "price": (r"(含税|结算)单价|pricepaid", rf"{_DEAL}{_SETTLED}((unit)?price(per\w+|/\w+)?|单价|价格?)"),
    "grade": (
        r"grade|target|品种|料型|品名",
        rf"material|物料(名称)?|货物名称|{_DEAL}(product|commodity|item|规格|品类)",
    ),
    "side": (r"side|direction|buy/sell|(买卖|购销|交易)?方向|买卖|购销", r"type|kind|(业务|交易)?类型"),
}
_SIDES: dict[Side, re.Pattern[str]] = {
    "bought": re.compile(r"buy|bought|purchase|^b$|采购|购入|进货|收购|入库|买"),
    "sold": re.compile(r"sell|sold|sale|^s$|销售|出售|出库|卖"),
}
_TOTAL = re.compile(r"(grand|sub)?totals?|sum|average|.{0,8}([合总小累]计|平均)")
# Tonnes in one of the unit that a header names.
_TONNES = {r"万吨": 1e4, r"千吨|\bkt\b": 1e3, r"公斤|千克|\bkg\b": 1e-3}


@dataclass(frozen=True)
class DealRow:
    """One row of a sheet. `side` is None where the sheet does not say, and `price` is NaN where it is blank."""

    place: str
    row: int
    date: date
    quantity: float
    price: float
    side: Side | None
    # What its column of grades says, and the name of its sheet.
    grade: str | None
    sheet: str


def read_deals(grids: Sequence[Grid], file: str, in_tonnes: bool) -> list[DealRow]:
    """Read the deals of every sheet that has their headers. `in_tonnes` converts quantities in other weights."""
    tables = [(grid, *found) for grid in grids if (found := _find_headers(grid))]
    if not tables:
        raise InputError("deals.no_headers", file=file)
    if not (rows := [row for table in tables for row in _read_rows(*table, in_tonnes)]):
        raise InputError("deals.no_rows", file=file)
    return rows


def _find_headers(grid: Grid) -> tuple[int, dict[str, int]] | None:
    """Find the row of headers, and each field's column."""
    for top, cells in enumerate(grid.cells[:MOST_TITLE_ROWS]):
        found = {name: columns for name in _HEADERS if (columns := _columns_named(name, cells))}
        if {"date", "quantity", "price"} <= set(found):
            for name in ("quantity", "price"):
                if len(found[name]) > 1:
                    names = [text(cells[column]) for column in found[name]]
                    raise InputError("deals.two_columns", file=grid.place, names=names)
            return top, {name: columns[0] for name, columns in found.items()}
    return None


def _columns_named(name: str, cells: np.ndarray) -> list[int]:
    """List the columns whose headers fit a field best."""
    for pattern in map(re.compile, _HEADERS[name]):
        if columns := [column for column, cell in enumerate(cells) if is_header_word(pattern, cell)]:
            return columns
    return []


def _read_rows(grid: Grid, top: int, columns: dict[str, int], in_tonnes: bool) -> list[DealRow]:
    """Read the rows below the headers, less the totals. A blank date is that of the row above."""
    headers = {name: plain(text(grid.cells[top, column])) for name, column in columns.items()}
    rows = np.array([row for row in range(top + 1, len(grid.cells)) if _may_be_deal(grid, row, top, columns)], int)
    if not len(rows):
        return []
    days = _dates(grid, rows, columns["date"])
    quantities = _numbers(grid, rows, columns["quantity"])
    prices = _numbers(grid, rows, columns["price"])
    scale = next((size for unit, size in _TONNES.items() if in_tonnes and re.search(unit, headers["quantity"])), 1.0)
    titles = [" ".join(headers[name] for name in ("date", "quantity", "price")), grid.sheet or "", grid.file]
    usual_side = next(filter(None, map(_side_named, titles)), None)
    found: list[DealRow] = []
    for row, day, quantity, price in zip(rows.tolist(), days, quantities * scale, prices, strict=True):
        cells = {name: text(grid.cells[row, column]) for name, column in columns.items()}
        if not quantity or np.isnan(quantity) or (not day and _is_sum(quantity, found)):
            continue
        if not day and (cells["date"] or not found):
            raise InputError("deals.no_date", file=grid.place, row=row + 1, found=cells["date"])
        if quantity < 0:
            raise InputError("deals.negative", file=grid.place, row=row + 1, found=cells["quantity"])
        when = date.fromordinal(day) if day else found[-1].date
        side = _side_named(cells.get("side", "")) or usual_side
        figures = (round(float(quantity), 9), float(price))
        found.append(DealRow(grid.place, row + 1, when, *figures, side, cells.get("grade"), grid.sheet or ""))
    return found


def _may_be_deal(grid: Grid, row: int, top: int, columns: dict[str, int]) -> bool:
    """Tell whether a row has a quantity, and is no total, repeated header or row of units."""
    cell = grid.cells[row, columns["quantity"]]
    if cell == "" or cell == grid.cells[top, columns["quantity"]] or (is_word(cell) and vocabulary.is_unit(cell)):
        return False
    return not any(is_header_word(_TOTAL, cell) for cell in grid.cells[row, : max(columns.values()) + 1])


def _is_sum(quantity: float, above: list[DealRow]) -> bool:
    """Tell whether a quantity is the total of the several rows above it."""
    return len(above) > 1 and bool(np.isclose(quantity, sum(row.quantity for row in above)))


def _dates(grid: Grid, rows: np.ndarray, column: int) -> list[int]:
    """Read a column's days as ordinals, with 0 for a cell that is no day."""
    dates = read_dates(grid.cells[rows, column], serial_shift=grid.serial_shift)
    if dates.period:
        return [0] * len(rows)
    try:
        return dates.settled(grid.place, rows + 1).tolist()
    except AmbiguityError as error:
        raise InputError("deals.unclear_dates", file=grid.place) from error


def _numbers(grid: Grid, rows: np.ndarray, column: int) -> np.ndarray:
    """Read a column's numbers, with NaN for a blank. Refuse a cell that is neither."""
    cells = grid.cells[rows, column]

    def mark_of_sheet(index: int) -> str:
        # "2,850" is thousands, except in the semicolon files that are written where the comma is the decimal mark.
        return "," if grid.delimiter == ";" else "."

    numbers = read_numbers(cells, None, mark_of_sheet)
    for index in numbers.unread:
        raise InputError("deals.no_number", file=grid.place, row=int(rows[index]) + 1, found=text(cells[index]))
    return numbers.values


def _side_named(words: str) -> Side | None:
    """Read whether some words speak of buying or of selling. None if of neither, or of both."""
    sides = [side for side, pattern in _SIDES.items() if pattern.search(plain(words))]
    return sides[0] if len(sides) == 1 else None
