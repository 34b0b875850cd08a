"""report.xlsx: the report's tables, with real numbers and dates."""

import math
from collections.abc import Mapping, Sequence
from datetime import date
from functools import partial
from io import BytesIO
from numbers import Real

import numpy as np
import pandas as pd
from xlsxwriter import Workbook
from xlsxwriter.format import Format
from xlsxwriter.worksheet import Worksheet

from orecast.messages.units import Units
from orecast.report.parts import heading, unit_of
from orecast.report.text import width_of

PERCENTS = {
    *("p_fall", "p_flat", "p_rise", "mape", "accuracy", "skill", "coverage", "weight", "worth", "stated", "observed"),
    *("direction", "direction_base_rate", "three_way", "three_way_base_rate"),
    *("known_share", "change_share", "p_over_budget", "p_loss", "curve_weight"),
    *("came_true", "opposite", "base_rate", "captured", "effectiveness", "yearly_return"),
}
NARROWEST = 12
WIDEST = 80
HEADER = {"bold": True, "font_color": "white", "bg_color": "#1b2733"}


def workbook_bytes(
    sheets: Mapping[str, pd.DataFrame], opening: Sequence[str], label: Sequence[str], units: Units
) -> bytes:
    """Write the workbook. `opening` stands above the first sheet's table, and `label` above every other's."""
    file = BytesIO()
    with Workbook(file, {"in_memory": True}) as book:
        for place, (title, table) in enumerate((title, table) for title, table in sheets.items() if len(table)):
            _write_sheet(book, book.add_worksheet(title), table, label if place else opening, units)
    return file.getvalue()


def _write_sheet(book: Workbook, sheet: Worksheet, table: pd.DataFrame, lines: Sequence[str], units: Units) -> None:
    """Write one table to a sheet, below some lines of text."""
    for row, line in enumerate(lines):
        _write_cell(sheet, row, 0, line, None)
    top = len(lines) + bool(lines)
    for place, (name, column) in enumerate(table.items()):
        title = heading(name)
        cells = column.tolist()
        side = {"align": "left"} if column.dtype.kind == "O" else {"align": "right"}
        _write_cell(sheet, top, place, title, book.add_format(HEADER | side))
        # The unit is part of the format, so that the cell stays a number and the heading stays the same in every study.
        unit = unit_of(name, units).replace('"', "")
        style = book.add_format({"num_format": _number_format(name, column) + f'" {unit}"' * bool(unit)})
        widest = max(
            width_of(text) for text in {title, *(cells if column.dtype.kind == "O" else ())} if isinstance(text, str)
        )
        sheet.set_column(place, place, int(np.clip(widest + 3, NARROWEST + 2 * width_of(unit), WIDEST)))
        # Most columns hold only numbers, which need no look at each cell's type.
        plain = column.dtype.kind in "if" and np.isfinite(column.to_numpy(float, na_value=np.nan)).all()
        write = sheet.write_number if plain else partial(_write_cell, sheet)
        for row, cell in enumerate(cells, top + 1):
            write(row, place, cell, style)
    sheet.freeze_panes(top + 1, 0)


def _number_format(name: str, column: pd.Series) -> str:
    """Choose Excel's format for a column."""
    if column.dtype.kind == "M" or isinstance(column.iloc[0], date):
        return "yyyy-mm-dd"
    if column.dtype.kind != "f":
        return "General"
    if name in PERCENTS:
        return "0.0%"
    known = column.dropna().to_numpy(float)
    return "#,##0" if (known % 1 == 0).all() else "#,##0.00" if np.median(np.abs(known)) >= 10 else "#,##0.0000"


def _write_cell(sheet: Worksheet, row: int, place: int, cell: object, style: Format | None) -> None:
    """Write a cell by its type, since XlsxWriter's own `write` would turn text into formulas and links."""
    if isinstance(cell, bool):
        sheet.write_boolean(row, place, cell)
    elif isinstance(cell, float | Real) and math.isfinite(cell):
        sheet.write_number(row, place, cell, style)
    elif pd.isna(cell):
        return
    # Excel has no earlier dates.
    elif isinstance(cell, date) and cell.year >= 1900:
        sheet.write_datetime(row, place, pd.Timestamp(cell).tz_localize(None), style)
    else:
        sheet.write_string(row, place, str(cell), style)
