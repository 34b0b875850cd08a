"""Grids from a workbook.

calamine lays out every cell between a sheet's corners, and ends the process if it cannot. So sizes are checked first.
"""

import io
import re
import struct
import zipfile
from dataclasses import replace
from itertools import chain
from string import ascii_uppercase, digits

import numpy as np
from python_calamine import CalamineSheet, CalamineWorkbook, SheetTypeEnum

from orecast.messages import InputError
from orecast.reading.grid import MAX_MB, Grid, check_size

ZIP, COMPOUND = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"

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
    try:
        from_1904 = (_check_xlsx if content.startswith(ZIP) else _check_xls)(content, file)
        grids = _grids(CalamineWorkbook.from_filelike(io.BytesIO(content)), file)
        return [replace(grid, serial_shift=_DAYS_TO_1904) for grid in grids] if from_1904 else grids
    except (InputError, KeyboardInterrupt, SystemExit):
        raise
    except BaseException as error:  # A panic in calamine is no Exception.
        raise InputError("reading.damaged", file=file) from error


def _grids(book: CalamineWorkbook, file: str) -> list[Grid]:
    grids, cells = [], 0
    for about in book.sheets_metadata:
        if about.typ == SheetTypeEnum.WorkSheet:
            sheet = book.get_sheet_by_name(about.name, load_merged_cells=True)
            if sheet.end:
                cells += (sheet.end[0] + 1) * (sheet.end[1] + 1)
                check_size(cells, file)
                grids.append(_grid(sheet, file))
    return grids


def _grid(sheet: CalamineSheet, file: str) -> Grid:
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
    """Rows times columns, up to the furthest cell that is not empty. Refuses as soon as that is too many."""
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
    return sum((letter - ord("A") + 1) * 26**place for place, letter in enumerate(reversed(name)))
