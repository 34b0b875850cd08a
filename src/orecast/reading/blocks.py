"""Which rows under a column of dates are data, and where one table ends and the next begins."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from orecast.messages import InputError
from orecast.reading import words
from orecast.reading.axes import HEADER_DEPTH, Axis
from orecast.reading.dates import looks_misdated
from orecast.reading.grid import Grid
from orecast.reading.numbers import amount, amounts, is_word

# How far a price may lie from the next row's and still be taken for one of the same series.
_NEAR = 0.3


def blocks(grid: Grid, axis: Axis) -> Iterator[tuple[range, np.ndarray]]:
    """The header rows and the data rows of each table under one axis."""
    used = np.asarray(grid.filled[:, axis.columns].any(axis=1))
    data = _data_rows(grid, axis, used)
    if not len(data):
        return
    # Rows of words among the data are notes, a page's repeated header, or the header of another table.
    between = np.setdiff1d(data[0] + np.flatnonzero(used[data[0] : data[-1]]), data)
    start, first = 0, 0
    for row in [*between.tolist(), len(used)]:
        end = int(np.searchsorted(data, row))
        if end == first:
            continue
        header = range(max(start, data[first] - HEADER_DEPTH), data[first])
        if row == len(used) or (_is_header(grid, axis, row) and not _is_repeated(grid, axis, row, header)):
            _refuse_overflow(grid, header, data[first:end])
            yield header, data[first:end]
            start, first = data[end - 1] + 1, end


def _data_rows(grid: Grid, axis: Axis, used: np.ndarray) -> np.ndarray:
    """The dated rows, and those among them that have numbers and no date, so that their series can report them."""
    kept = axis.dates.dated & used
    if kept.any():
        first = int(np.argmax(kept))
        for row in np.flatnonzero(used & ~kept).tolist():
            kept[row] = row > first and any(map(amount, grid.cells[row, axis.columns]))
        for row in range(first - 1, grid.header_rows - 1, -1):
            if not _is_undated_data(grid, axis, row):
                break
            kept[row] = True
    return np.flatnonzero(kept)


def _is_undated_data(grid: Grid, axis: Axis, row: int) -> bool:
    """Tell a row of prices above the first date, often the newest, from a header of numbers such as contract codes."""
    label = grid.cells[row, axis.at]
    if looks_misdated(label):
        return any(map(amount, grid.cells[row, axis.columns]))
    labels = (words.DATE, words.NAME, words.UNIT, words.CODE, words.REMARK)
    above = grid.cells[max(row - HEADER_DEPTH, 0) : row + 1, axis.columns]
    if any(words.says(word, label) for word in labels) or _has_word_above_number(grid, axis, row):
        return False
    own, below = (np.fmin(*amounts(grid.cells[at, axis.columns]).T) for at in (row, row + 1))
    both = np.isfinite(own) & np.isfinite(below)
    near = np.abs(own[both] / 2 - below[both] / 2) <= _NEAR * np.abs(below[both] / 2)
    headed = row >= HEADER_DEPTH or any(map(is_word, above[:-1].ravel()))
    return bool(headed and near.any() and 2 * near.sum() >= len(near))


def _has_word_above_number(grid: Grid, axis: Axis, row: int) -> bool:
    return any(is_word(cell) and amount(below) for cell, below in grid.cells[row : row + 2, axis.columns].T)


def with_dates_filled(grid: Grid, axis: Axis) -> Axis:
    """Repeat each date down its rows, where a long table writes it only beside the day's first product."""
    dated = axis.dates.dated
    used = np.asarray(grid.filled[:, axis.columns].any(axis=1))
    blank = used & ~grid.filled[:, axis.at]
    source = np.maximum.accumulate(np.where(blank, 0, np.arange(len(blank))))
    rows = np.flatnonzero(blank & dated[source])
    if len(rows) < max(2, dated.sum() / 2):
        return axis
    sample = np.concatenate([rows[:12], source[rows[:12]]])
    coded = any(all(map(is_word, grid.cells[sample, at])) for at in axis.columns)
    taken = np.where(blank & dated[source], source, np.arange(len(blank)))
    return replace(axis, dates=axis.dates.at(taken)) if coded else axis


def _is_header(grid: Grid, axis: Axis, row: int) -> bool:
    """Words above every column in which the next dated rows have numbers."""
    below = row + np.flatnonzero(axis.dates.days[row : row + HEADER_DEPTH].any(axis=1))
    numeric = [at for at in axis.columns if any(map(amount, grid.cells[below, at]))]
    label = grid.cells[row, axis.at]
    if not numeric or not all(is_word(cell) and cell != label for cell in grid.cells[row, numeric]):
        return False
    return len(numeric) > 1 or label != "" or not grid.filled[row - 1].any()


def _is_repeated(grid: Grid, axis: Axis, row: int, header: range) -> bool:
    """Whether the row, and any title just above it, already stand in the header."""
    columns = [axis.at, *axis.columns]
    known = grid.cells[header.start : header.stop, columns].tolist()
    title = grid.cells[row - 1, columns].tolist()
    titled = is_word(title[0]) and not axis.dates.days[row - 1].any() and not any(title[1:])
    return grid.cells[row, columns].tolist() in known and (not titled or title in known)


def _refuse_overflow(grid: Grid, header: range, rows: np.ndarray) -> None:
    """An unquoted 2,850 falls into two fields, and pushes the rest of its line to the right."""
    if grid.delimiter not in (",", " ") or not (width := max(grid.widths[header.start : header.stop], default=0)) > 1:
        return
    for row in rows[grid.filled[rows, width:].any(axis=1)].tolist():
        if any(map(amount, grid.cells[row, width:])):
            raise InputError("reading.long_line", file=grid.file, row=row + 1, found=grid.widths[row], wanted=width)
