"""From a file of any kind, or a table handed over in Python, to grids.

calamine lays out every cell between a sheet's corners, and ends the process if it cannot. So sizes are checked first.
"""

import io
import re
import struct
import zipfile
from collections.abc import Mapping
from dataclasses import replace
from datetime import date
from decimal import Decimal
from itertools import chain
from numbers import Real
from pathlib import Path
from string import ascii_uppercase, digits
from typing import Any

import numpy as np
import pandas as pd
from python_calamine import CalamineSheet, CalamineWorkbook, SheetTypeEnum

from orecast.config.text import read_bytes
from orecast.io.delimited import text_grids
from orecast.io.grid import MAX_MB, Grid, check_size
from orecast.messages import InputError

# What messages call a pandas object that has no name.
FRAME = "DataFrame"

_PARQUET = b"PAR1"
_FEATHER = b"ARROW1"
# How the files begin that people bring in place of a table.
_NOT_TABLES = {
    "pdf": rb"\s*%PDF-",
    "picture": rb"\x89PNG|\xff\xd8\xff|GIF8[79]a|BM.{4}\0{4}|II\*\0|MM\0\*|RIFF.{4}WEBP|.{4}ftyp(hei|mif1|avif)",
    "archive": rb"\x1f\x8b|Rar!\x1a|7z\xbc\xaf|BZh\d1AY|\xfd7zXZ|\x28\xb5\x2f\xfd|.{257}ustar",
    "json": rb"\s*(\[\s*)?\{\s*\"",
    "word": rb"\{\\rtf",
    "database": rb"SQLite format 3|.{4}Standard (Jet|ACE) DB",
}


def file_grids(path: Path, encoding: str | None = None) -> list[Grid]:
    """Read a file's grids."""
    return content_grids(read_bytes(path, MAX_MB), path.name, encoding)


def content_grids(content: bytes, file: str, encoding: str | None = None) -> list[Grid]:
    """Read the grids in a file's bytes. They decide how, since many an .xls is really text."""
    if kind := next((kind for kind, signature in _NOT_TABLES.items() if re.match(signature, content, re.DOTALL)), None):
        raise other_kind(file, kind)
    if content.startswith((_PARQUET, _FEATHER)):
        return [frame_grid(_arrow_frame(content, file), file)]
    if content.startswith((ZIP, COMPOUND)):
        return workbook_grids(content, file)
    return text_grids(content, file, encoding)


def _arrow_frame(content: bytes, file: str) -> pd.DataFrame:
    """Load a Parquet or Feather file, once the size that it declares has been checked."""
    import pyarrow as pa
    from pyarrow import dataset

    form = dataset.ParquetFileFormat() if content.startswith(_PARQUET) else dataset.IpcFileFormat()
    try:
        fragment = form.make_fragment(pa.py_buffer(content))
        width = len(fragment.physical_schema)
        check_size(fragment.count_rows() * width, file, width)
        return fragment.to_table().to_pandas()
    except (pa.ArrowException, OSError, ValueError, KeyError, TypeError) as error:
        raise InputError("reading.damaged_arrow", file=file) from error


def frame_grid(data: pd.DataFrame | pd.Series, name: str) -> Grid:
    """Lay a pandas object out as the sheet that it would be: its index on the left, under its headers."""
    if not isinstance(data, pd.DataFrame | pd.Series):
        raise InputError("reading.not_pandas", name=name, found=type(data).__name__)
    frame = data.to_frame(name if data.name is None else data.name) if isinstance(data, pd.Series) else data
    check_size(frame.size, name, frame.shape[1])
    depth = frame.columns.nlevels
    levels = [] if isinstance(frame.index, pd.RangeIndex) and frame.index.start == 0 else range(frame.index.nlevels)
    columns = [
        [*[""] * (depth - 1), frame.index.names[n] or "", *_cells(frame.index.get_level_values(n))] for n in levels
    ]
    for position, header in enumerate(frame.columns):
        columns.append([*map(_cell, header if depth > 1 else [header]), *_cells(frame.iloc[:, position])])
    cells = np.empty((depth + len(frame), len(columns)), dtype=object)
    for position, column in enumerate(columns):
        cells[:, position] = column
    return Grid(name, None, cells, header_rows=depth)


def _cells(values: pd.Index | pd.Series) -> list[Any]:
    """Convert an index or a column to cells."""
    if values.dtype == np.float32:
        values = values.astype(str).astype(float)  # 705.81, and not 705.8099975.
    return ["" if blank else _cell(value) for value, blank in zip(values.tolist(), pd.isna(values), strict=True)]


def _cell(value: Any) -> Any:
    """Convert one value to a number, a date or text."""
    if isinstance(value, pd.Period):
        return str(value) if value.freqstr in ("M", "Q-DEC", "Y-DEC") else value.end_time.date()
    if isinstance(value, Real | Decimal):
        return float(value)
    return value if isinstance(value, date) else str(value)


ZIP = b"PK\x03\x04"
COMPOUND = b"\xd0\xcf\x11\xe0"

_FILLED_CELL = re.compile(rb""" r=["']([A-Z]{1,7}\d{1,10})["'][^>/]{0,150}>(?!</)""")
# An .xls sheet's DIMENSIONS record: its first row and one past its last, then the same for columns.
_DIMENSIONS = re.compile(rb"\x00\x02\x0e\x00..\x00\x00(..[\x00\x01]\x00).\x00(.[\x00\x01])\x00\x00", re.DOTALL)
# An .xls workbook's DATEMODE record, set, and the start of the PRECISION record that follows it.
_DATE_1904 = re.compile(rb"\x22\x00\x02\x00\x01\x00\x0e\x00\x02\x00")
_DAYS_TO_1904 = 1462
# What marks the other documents that share a workbook's two containers.
_OTHER_PARTS = {
    "word/document.xml": "word",
    "ppt/presentation.xml": "slides",
    "xl/workbook.bin": "other_workbook",
    "content.xml": "other_workbook",
    "Index/Document.iwa": "other_workbook",
}
_OTHER_STREAMS = {"WordDocument": "word", "PowerPoint Document": "slides"}


def other_kind(file: str, kind: str) -> InputError:
    """Make the refusal of a file that is no table, naming what it is."""
    return InputError(f"reading.is_{kind}", file=file)


def workbook_grids(content: bytes, file: str) -> list[Grid]:
    """Read each sheet of an xlsx or xls workbook, after checking its size."""
    try:
        from_1904 = (_check_xlsx if content.startswith(ZIP) else _check_xls)(content, file)
        grids = _grids(CalamineWorkbook.from_filelike(io.BytesIO(content)), file)
        return [replace(grid, serial_shift=_DAYS_TO_1904) for grid in grids] if from_1904 else grids
    except (InputError, KeyboardInterrupt, SystemExit):
        raise
    except BaseException as error:  # A panic in calamine is no Exception.
        raise InputError("reading.damaged", file=file) from error


def _grids(book: CalamineWorkbook, file: str) -> list[Grid]:
    """Read each worksheet that has any cells."""
    grids = []
    cells = 0
    for about in book.sheets_metadata:
        if about.typ == SheetTypeEnum.WorkSheet:
            sheet = book.get_sheet_by_name(about.name, load_merged_cells=True)
            if sheet.end:
                cells += (sheet.end[0] + 1) * (sheet.end[1] + 1)
                check_size(cells, file)
                grids.append(_grid(sheet, file))
    return grids


def _grid(sheet: CalamineSheet, file: str) -> Grid:
    """Read one sheet, with its merged headings repeated over their spans."""
    # Row by row, which spares a list for each. These rows start at the top, but at the first column that is used.
    cells = np.fromiter(chain.from_iterable(sheet.iter_rows()), dtype=object).reshape(-1, sheet.width)
    if sheet.start and sheet.start[1]:
        cells = np.hstack([np.full((len(cells), sheet.start[1]), "", dtype=object), cells])
    for (top, left), (bottom, right) in sheet.merged_cell_ranges:
        span = cells[top : bottom + 1, left : right + 1]
        # A heading or a date holds for every cell that it spans; a price belongs to one row only.
        if span.size and not isinstance(span[0, 0], float):
            span[:] = span[0, 0]
    return Grid(file, sheet.name, cells)


def _check_xls(content: bytes, file: str) -> bool:
    """Refuse what is too large or no workbook, and tell whether its dates count from 1904."""
    streams = {name for name in ("Workbook", *_OTHER_STREAMS) if f"{name}\0".encode("utf-16-le") in content}
    if streams and "Workbook" not in streams:
        raise other_kind(file, _OTHER_STREAMS[min(streams)])
    spans = [struct.unpack("<IH", rows + columns) for rows, columns in _DIMENSIONS.findall(content)]
    # The record also counts cells that are only formatted, so one whole sheet is let through to the exact check.
    check_size(sum(rows * columns for rows, columns in spans) - 2**16 * 2**8, file)
    return bool(_DATE_1904.search(content))


def _check_xlsx(content: bytes, file: str) -> bool:
    """Refuse what is too large or no workbook, and tell whether its dates count from 1904."""
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        parts = archive.infolist()
        if not any(part.filename.lower().endswith("workbook.xml") for part in parts):
            raise other_kind(
                file, next((kind for name, kind in _OTHER_PARTS.items() if name in archive.namelist()), "archive")
            )
        if sum(part.file_size for part in parts) > MAX_MB * 1_000_000:
            raise InputError("study.file_too_big", file=file, limit=MAX_MB)
        cells = 0
        from_1904 = False
        for part in parts:
            # Reading to the end also refuses a part that is longer than it claims.
            with archive.open(part) as stream:
                xml = stream.read(part.file_size + 1)
            if b"sheetData" in xml:
                cells += _span(xml, cells, file)
            elif part.filename.lower().endswith("workbook.xml"):
                from_1904 = bool(re.search(rb"""date1904=["'](1|true)""", xml))
        return from_1904


def _span(xml: bytes, before: int, file: str) -> int:
    """Count rows times columns up to the furthest filled cell, and refuse as soon as that is too many."""
    rows = columns = 0
    # From the end, where the last row is, and in pieces, so that a large sheet is refused without a full scan.
    for end in range(len(xml), 0, -(2**20)):
        start = max(end - 2**20 - 200, 0)
        if references := b" ".join(_FILLED_CELL.findall(xml, start, end)):
            names = set(references.translate(None, digits.encode()).split())
            numbers = set(references.translate(None, ascii_uppercase.encode()).split())
            rows = max(rows, *map(int, numbers))
            columns = max(columns, *map(_column_number, names))
            check_size(before + rows * columns, file)
    return rows * columns


def _column_number(name: bytes) -> int:
    """Count a column's place from its letters: 1 for A."""
    return sum((letter - ord("A") + 1) * 26**place for place, letter in enumerate(reversed(name)))


# Nixtla's long form: the series' name, the date and the value.
LONG_COLUMNS = ["unique_id", "ds", "y"]


def as_pandas(table: Any) -> pd.DataFrame | pd.Series:
    """Convert a pandas, polars or Arrow table to pandas, with a column for each series."""
    if not isinstance(table, pd.DataFrame | pd.Series):
        import pyarrow

        try:
            table = pyarrow.table(table).to_pandas()
        except (pyarrow.ArrowException, TypeError, ValueError) as error:
            raise InputError("api.not_a_table", found=type(table).__name__) from error
    return _widened(table) if isinstance(table, pd.DataFrame) and set(LONG_COLUMNS) <= set(table) else table


def data_as_pandas(data: Any) -> Any:
    """Convert the `data` of a call: None, one table, or tables by name."""
    if isinstance(data, Mapping):
        return {name: as_pandas(table) for name, table in data.items()}
    table = None if data is None else as_pandas(data)
    return table.to_frame() if isinstance(table, pd.Series) else table


def _widened(rows: pd.DataFrame) -> pd.DataFrame:
    """Give each `unique_id` a column. So does any further column: one if the series share it, or else one for each."""
    for row in rows[rows.duplicated(["unique_id", "ds"])].head(1).itertuples():
        raise InputError("api.repeated_long", name=row.unique_id, date=row.ds)
    wide = rows.assign(unique_id=rows.unique_id.astype(str)).pivot(index="ds", columns="unique_id")
    columns = dict(wide["y"].items())
    for name in rows.drop(columns=LONG_COLUMNS).select_dtypes("number"):
        by_series = wide[name]
        if (by_series.nunique(axis=1) <= 1).all():
            columns[name] = by_series.bfill(axis=1).iloc[:, 0]
        else:
            columns |= {f"{series} {name}": values for series, values in by_series.items()}
    return pd.DataFrame(columns).rename_axis("date")


def only_long_series(table: Any) -> str | None:
    """Name the one series of a table in long form, which is then plainly its target."""
    names = getattr(table, "column_names", None) or getattr(table, "columns", ())
    if not set(LONG_COLUMNS) <= set(names):
        return None
    ids = set(map(str, table["unique_id"].to_numpy()))
    return ids.pop() if len(ids) == 1 else None
