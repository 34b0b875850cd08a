"""From a file, or a pandas object that stands for one, to grids."""

import re
from datetime import date
from decimal import Decimal
from numbers import Real
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from orecast.messages import InputError
from orecast.reading.delimited import text_grids
from orecast.reading.grid import MAX_MB, Grid, check_size
from orecast.reading.workbooks import COMPOUND, ZIP, other_kind, workbook_grids
from orecast.study.files import read_bytes

# What messages call a pandas object that has no name.
FRAME = "DataFrame"

_PARQUET, _FEATHER = b"PAR1", b"ARROW1"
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
    """The content decides how a file is read: many an .xls is really text."""
    content = read_bytes(path, MAX_MB)
    if kind := next((kind for kind, signature in _NOT_TABLES.items() if re.match(signature, content, re.DOTALL)), None):
        raise other_kind(path.name, kind)
    if content.startswith((_PARQUET, _FEATHER)):
        return [frame_grid(_arrow_frame(content, path.name), path.name)]
    if content.startswith((ZIP, COMPOUND)):
        return workbook_grids(content, path.name)
    return text_grids(content, path.name, encoding)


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
    """The grid that the object would be as a sheet: its index on the left, under its headers."""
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
    if values.dtype == np.float32:
        values = values.astype(str).astype(float)  # 705.81, and not 705.8099975.
    return ["" if blank else _cell(value) for value, blank in zip(values.tolist(), pd.isna(values), strict=True)]


def _cell(value: Any) -> Any:
    if isinstance(value, pd.Period):
        return str(value) if value.freqstr in ("M", "Q-DEC", "Y-DEC") else value.end_time.date()
    if isinstance(value, Real | Decimal):
        return float(value)
    return value if isinstance(value, date) else str(value)
