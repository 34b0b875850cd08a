"""The series that one file's tables offer, and which of them a study's names mean."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import TypeVar
from weakref import WeakKeyDictionary

import numpy as np
import pandas as pd

from orecast.config.series import Source
from orecast.config.text import nearest, normalised
from orecast.io import vocabulary
from orecast.io.axes import HEADER_DEPTH
from orecast.io.date_cells import date_candidates, lacks_year
from orecast.io.date_columns import in_order
from orecast.io.grid import Grid, amount, amounts, is_word, text
from orecast.io.layouts import find_tables
from orecast.io.table import Table, TableColumn
from orecast.messages import InputError

# How many times further a price steps between two products than within one, before a column is taken to name them.
# One price gives 0.7 at most, and a column of changes about 2.5 under its own signs.
_APART = 3
# Each series of a wide table asks about all the other columns.
_HOLDS_NUMBERS: WeakKeyDictionary[TableColumn, bool] = WeakKeyDictionary()
_CODE_COLUMNS: WeakKeyDictionary[Table, list[TableColumn]] = WeakKeyDictionary()


@dataclass(frozen=True, eq=False)
class SeriesCandidate:
    """`chosen` are the indices of the table's rows that `codes` pick."""

    table: Table
    column: TableColumn
    chosen: np.ndarray
    codes: Mapping[str, str] = field(default_factory=dict)

    @property
    def name(self) -> str:
        """Its column's header, with the codes that pick its rows."""
        picked = ", ".join(f"{column}={code}" for column, code in self.codes.items())
        return f"{self.column.name} [{picked}]" if picked else self.column.name


def series_candidates(table: Table, *, split: bool = True) -> Iterator[SeriesCandidate]:
    """Yield a table's series: each column of numbers, and with `split` each for each code."""
    keys = code_columns(table)
    columns = [column for column in table.columns if column not in (*keys, table.clock) and holds_numbers(column)]
    # Beside columns with headers, one without is somebody's scratch work.
    columns = [column for column in columns if column.heading.titled] or columns
    groups = _groups(keys) if keys and split else [({}, table.every_row)]
    for codes, chosen in groups:
        for column in columns:
            yield SeriesCandidate(table, column, chosen, codes)


def _groups(keys: list[TableColumn]) -> list[tuple[dict[str, str], np.ndarray]]:
    """Group a long table's rows by their codes."""
    groups: dict[tuple[str, ...], list[int]] = {}
    for index, codes in enumerate(zip(*(key.texts for key in keys), strict=True)):
        groups.setdefault(codes, []).append(index)
    names = [key.name for key in keys]
    return [(dict(zip(names, codes, strict=True)), np.array(rows)) for codes, rows in groups.items()]


def holds_numbers(column: TableColumn) -> bool:
    """Tell whether a column is mostly numbers, and not codes or parts of a date."""
    if column not in _HOLDS_NUMBERS:
        _HOLDS_NUMBERS[column] = _mostly_numbers(column)
    return _HOLDS_NUMBERS[column]


def _mostly_numbers(column: TableColumn) -> bool:
    """Tell whether a sample of a column is numbers, and not codes, dates or words."""
    if any(
        vocabulary.is_header_word(word, column.name)
        for word in (vocabulary.CODE, vocabulary.YEAR, vocabulary.MONTH, vocabulary.DAY)
    ):
        return False
    filled = column.cells[column.cells != ""]
    sample = filled[:: len(filled) // 12 + 1].tolist()
    numbers = [cell for cell in sample if amount(cell)]
    if vocabulary.is_header_word(vocabulary.OTHER_DATE, column.name) and numbers and all(map(date_candidates, numbers)):
        return False
    if others := sum(map(is_word, sample)):
        return len(numbers) >= others
    return bool(numbers) or any(map(amount, set(column.cells.tolist())))


def code_columns(table: Table) -> list[TableColumn]:
    """Find the fewest columns of codes that tell a table's series apart."""
    if table not in _CODE_COLUMNS:
        # A remark, such as "revised", is on few rows; a code is on all.
        texts = [column for column in table.columns if column is not table.clock and not holds_numbers(column)]
        texts = [column for column in texts if (column.cells != "").mean() > 0.9]
        _CODE_COLUMNS[table] = _within_dates(table, texts) or [key for key in texts if _interleaves(table, key)][:1]
    return _CODE_COLUMNS[table]


def _interleaves(table: Table, key: TableColumn) -> bool:
    """Tell whether the column names products that are quoted in turn, on different dates."""
    if _is_release(key) or any(
        vocabulary.is_header_word(word, key.name)
        for word in (vocabulary.CONTRACT, vocabulary.DATE, vocabulary.OTHER_DATE)
    ):
        return False
    rows = np.flatnonzero(table.dates.dated)
    if (table.dates.days[rows, 0] == table.dates.days[rows, 1]).all():
        rows = rows[np.argsort(table.dates.days[rows, 0], kind="stable")]
    codes, names = pd.factorize(key.texts[rows])
    switches = np.flatnonzero(np.diff(codes))
    if not 1 < len(names) <= len(rows) / 3 or len(switches) < 3 * len(names):
        return False
    if vocabulary.is_header_word(vocabulary.PRODUCT, key.name):
        return True
    # Under any other header the prices must show it, in most columns: a direction or the weather explains only a few.
    rejoins = np.flatnonzero(pd.Series(np.arange(len(rows))).groupby(codes).diff() > 1)
    apart = []
    for column in filter(holds_numbers, table.columns):
        values = pd.Series(np.fmin(*amounts(column.cells[rows]).T) / (2 * len(rows)))
        within = values.groupby(codes).diff().abs().iloc[rejoins].mean()
        apart.append(values.diff().abs().iloc[switches + 1].mean() / _APART > within)
    return 2 * sum(apart) > len(apart)


def _within_dates(table: Table, texts: list[TableColumn]) -> list[TableColumn]:
    """Choose the fewest of these columns that tell apart the rows of one date, or of one bar."""
    groups = table.dates.days.max(axis=1)
    dated = groups > 0
    if texts and table.times is not None and _several_times(groups, table.times[:, 0], texts):
        groups = pd.factorize(groups * 1e5 + np.nan_to_num(table.times[:, 0]))[0]
    repeats = first = int(dated.sum()) - len(np.unique(groups[dated]))
    if not repeats:
        return []
    candidates = {column: pd.factorize(column.texts[dated])[0] for column in texts}
    groups = groups[dated]
    keys = []
    while repeats > first // 100 and candidates:
        split = {column: pd.factorize(groups * len(groups) + codes)[0] for column, codes in candidates.items()}
        best = max(split, key=lambda one: (split[one].max(), _is_release(one), -candidates[one].max()))
        left = len(groups) - int(split[best].max()) - 1
        if left >= repeats or (candidates.pop(best).max() + 1 == len(groups) and not _is_release(best)):
            break
        groups = split[best]
        repeats = left
        keys.append(best)
    return [key for key in keys if not _is_release(key)]


def _several_times(days: np.ndarray, seconds: np.ndarray, texts: list[TableColumn]) -> bool:
    """Tell whether rows are intraday bars, and not one row a day for each code, stamped as it was saved."""
    coded = pd.DataFrame(dict(enumerate([days, *(column.texts for column in texts)])))
    return bool(coded.duplicated().sum() > coded.assign(seconds=seconds).duplicated().sum())


def _is_release(column: TableColumn) -> bool:
    """Tell whether a column holds release dates, by which rows are revisions of one series."""
    return vocabulary.is_header_word(vocabulary.RELEASE, column.name)


T = TypeVar("T")


@dataclass(frozen=True, eq=False)
class ParsedFile:
    """The dated tables of one file."""

    file: str
    tables: tuple[Table, ...]
    # The sheets that have numbers and gave no table.
    unread: tuple[str, ...] = ()

    @classmethod
    def of(cls, file: str, grids: Sequence[Grid], options: Source) -> "ParsedFile":
        """Find the tables of numbers in a file's grids, or say why there are none."""
        grids = _on_sheet(grids, options.sheet, file)
        found = [table for grid in grids for table in find_tables(grid, options)]
        tables = [table for table in found if options.kind == "category" or any(map(holds_numbers, table.columns))]
        if not tables:
            raise _why_no_table(file, grids, found, options)
        longest = max(table.dates.distinct for table in tables)
        tables = [table for table in tables if not _is_contents(table, longest)]
        read = {table.grid.sheet for table in tables}
        unread = (grid for grid in grids if grid.sheet not in read and any(map(amount, grid.cells[grid.filled])))
        return cls(file, tuple(tables), tuple(str(grid.sheet) for grid in unread))

    @cached_property
    def whole_columns(self) -> list[SeriesCandidate]:
        """Each column of each table, with all its rows."""
        return [SeriesCandidate(table, column, table.every_row) for table in self.tables for column in table.columns]

    def matches(self, name: str) -> list[SeriesCandidate]:
        """Find the columns with that header; or else the parts of a long table with that listed name, or that code."""
        found = _matching(name, self.whole_columns, lambda one: one.name, lambda one: one.column.heading.aliases)
        return found or _matching(
            name, self.listed, lambda candidate: candidate.name, lambda candidate: candidate.codes.values()
        )

    @cached_property
    def listed(self) -> list[SeriesCandidate]:
        """Every series that the file offers."""
        return [candidate for table in self.tables for candidate in series_candidates(table)]

    def find(self, name: str, *, or_only: bool = False) -> SeriesCandidate:
        """Find the one series that a name means, or with `or_only` the file's only one. Refuse none, or several."""
        found = self.matches(name)
        if not found and or_only:
            only = [candidate for table in self.tables for candidate in series_candidates(table, split=False)]
            only = only or self.whole_columns
            found = only if len(only) == 1 else []
        if not found:
            names = [candidate.name for candidate in self.listed + self.whole_columns]
            raise InputError("reading.no_column", file=self.file, name=name, nearest=quoted(nearest(name, names)))
        if len(sheets := dict.fromkeys(str(candidate.table.grid.sheet) for candidate in found)) > 1:
            raise InputError("reading.several_sheets", file=self.file, name=name, sheets=quoted(sheets))
        if len(found) > 1:
            names = [candidate.name for candidate in found[:8]]
            raise InputError("reading.several_columns", file=self.file, name=name, names=quoted(names))
        return found[0]


def _is_contents(table: Table, longest: int) -> bool:
    """Recognise a page of contents, which has dates and numbers too, but few dates and in no steady order."""
    if table.labelled or table.dates.distinct * 20 > longest:
        return False
    return table.dates.distinct < 3 or not any(
        days.all() and in_order(days) for days in table.dates.days[table.dates.dated].T
    )


def _why_no_table(file: str, grids: Sequence[Grid], dated: list[Table], options: Source) -> InputError:
    """Diagnose why a file gave no table."""
    for table in dated:
        if table.dates.distinct > 2:
            cells = quoted(text(column.cells[0])[:30] for column in table.columns[:4])
            return InputError("reading.no_numbers", file=table.grid.place, row=int(table.rows[0]), found=cells)
    if options.date_column:
        return InputError("reading.no_date_column", file=file, name=options.date_column)
    for grid in grids:
        for at in range(min(grid.cells.shape[1], HEADER_DEPTH)):
            sample = grid.sample(at)
            if 2 * len(days := list(filter(lacks_year, sample))) > len(sample):
                row = grid.cells[:, at].tolist().index(days[0]) + 1
                return InputError("reading.no_year", file=grid.place, row=row, found=text(days[0]))
    rows = (grid.cells[row] for grid in grids for row in np.flatnonzero(grid.filled.any(axis=1))[:3])
    start = " / ".join(", ".join(text(cell)[:30] for cell in row[:4]) for row in list(rows)[:3])
    return InputError("reading.no_table", file=file, start=start) if start else InputError("reading.empty", file=file)


def companion(table: Table, name: str) -> TableColumn:
    """Find the table's column of this name, and refuse a name that fits none or several."""
    found = _matching(name, table.columns, lambda column: column.name, lambda column: column.heading.aliases)
    if len(found) > 1:
        names = quoted(column.name for column in found[:8])
        raise InputError("reading.several_columns", file=table.grid.place, name=name, names=names)
    if not found:
        names = quoted(nearest(name, [column.name for column in table.columns]))
        raise InputError("reading.no_column", file=table.grid.place, name=name, nearest=names)
    return found[0]


def rows_where(candidate: SeriesCandidate, where: dict[str, str] | None) -> np.ndarray:
    """Select the rows whose codes are those that `where` asks for."""
    chosen = candidate.chosen
    for name, wanted in (where or {}).items():
        indices = companion(candidate.table, name).indices
        present = list(indices)
        # A spreadsheet turns the code 0909 into the number 909.
        found = _matching(wanted, present, str) or _matching(wanted.lstrip("0") or "0", present, str)
        if not found:
            names = quoted(nearest(wanted, present[:2000]))
            raise InputError(
                "reading.no_code", file=candidate.table.grid.place, column=name, code=wanted, nearest=names
            )
        chosen = np.intersect1d(chosen, [index for code in found for index in indices[code]], assume_unique=True)
    return chosen


def _on_sheet(grids: Sequence[Grid], sheet: str | None, file: str) -> Sequence[Grid]:
    """Select the grid of the sheet that is named, or all if none is."""
    if sheet is None or not any(grid.sheet for grid in grids):
        return grids
    if found := _matching(sheet, grids, lambda grid: str(grid.sheet)):
        return found
    raise InputError("reading.no_sheet", file=file, name=sheet, sheets=quoted(str(grid.sheet) for grid in grids))


def _matching(
    name: str, items: Sequence[T], own: Callable[[T], str], others: Callable[[T], Iterable[str]] = lambda _: ()
) -> list[T]:
    """Find the items with exactly that name; failing that, loosely; failing that, by another of their names."""
    wanted = normalised(name)
    return (
        [item for item in items if own(item) == name]
        or [item for item in items if normalised(own(item)) == wanted]
        or [item for item in items if wanted in map(normalised, others(item))]
    )


def quoted(names: Iterable[str]) -> list[str]:
    """Put each name in quotation marks."""
    return [f'"{name}"' for name in names]
