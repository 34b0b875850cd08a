"""From a file, or a pandas object that stands for one, to grids."""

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
from orecast.reading.workbooks import COMPOUND, ZIP, workbook_grids
from orecast.study.files import read_bytes

# What messages call a pandas object that has no name.
FRAME = "DataFrame"


def file_grids(path: Path, encoding: str | None = None) -> list[Grid]:
    """The content decides how a file is read: many an .xls is really text."""
    content = read_bytes(path, MAX_MB)
    if content.startswith((ZIP, COMPOUND)):
        return workbook_grids(content, path.name)
    return text_grids(content, path.name, encoding)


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
    return ["" if blank else _cell(value) for value, blank in zip(values.tolist(), pd.isna(values), strict=True)]


def _cell(value: Any) -> Any:
    if isinstance(value, pd.Period):
        return str(value) if value.freqstr in ("M", "Q-DEC", "Y-DEC") else value.end_time.date()
    if isinstance(value, Real | Decimal):
        return float(value)
    return value if isinstance(value, date) else str(value)
