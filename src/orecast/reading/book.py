"""The tables of one file, and the columns that a study's names mean."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TypeVar

import numpy as np

from orecast.messages import InputError
from orecast.reading.axes import HEADER_DEPTH
from orecast.reading.dates import in_order
from orecast.reading.grid import Grid, text
from orecast.reading.layouts import find_tables
from orecast.reading.numbers import amount
from orecast.reading.offers import Offer, holds_numbers, offers
from orecast.reading.stamps import lacks_year
from orecast.reading.table import Column, Table
from orecast.study.names import folded, nearest
from orecast.study.source import Source

T = TypeVar("T")


@dataclass(frozen=True, eq=False)
class Book:
    file: str
    tables: tuple[Table, ...]
    # The sheets that have numbers and gave no table.
    unread: tuple[str, ...] = ()

    @classmethod
    def of(cls, file: str, grids: Sequence[Grid], options: Source) -> "Book":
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
    def whole_columns(self) -> list[Offer]:
        return [Offer(table, column, table.every_row) for table in self.tables for column in table.columns]

    def matches(self, name: str) -> list[Offer]:
        """The columns with that header; or else the parts of a long table with that listed name, or that code."""
        found = _matching(name, self.whole_columns, lambda one: one.name, lambda one: one.column.heading.aliases)
        return found or _matching(name, self.listed, lambda offer: offer.name, lambda offer: offer.codes.values())

    @cached_property
    def listed(self) -> list[Offer]:
        return [offer for table in self.tables for offer in offers(table)]

    def find(self, name: str, *, or_only: bool = False) -> Offer:
        found = self.matches(name)
        if not found and or_only:
            only = [offer for table in self.tables for offer in offers(table, split=False)]
            only = only or self.whole_columns
            found = only if len(only) == 1 else []
        if not found:
            names = [offer.name for offer in self.listed + self.whole_columns]
            raise InputError("reading.no_column", file=self.file, name=name, nearest=quoted(nearest(name, names)))
        if len(sheets := dict.fromkeys(str(offer.table.grid.sheet) for offer in found)) > 1:
            raise InputError("reading.several_sheets", file=self.file, name=name, sheets=quoted(sheets))
        if len(found) > 1:
            names = [offer.name for offer in found[:8]]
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


def companion(table: Table, name: str) -> Column:
    """Another column of the same table."""
    found = _matching(name, table.columns, lambda column: column.name, lambda column: column.heading.aliases)
    if len(found) > 1:
        names = quoted(column.name for column in found[:8])
        raise InputError("reading.several_columns", file=table.grid.place, name=name, names=names)
    if not found:
        names = quoted(nearest(name, [column.name for column in table.columns]))
        raise InputError("reading.no_column", file=table.grid.place, name=name, nearest=names)
    return found[0]


def rows_where(offer: Offer, where: dict[str, str] | None) -> np.ndarray:
    chosen = offer.chosen
    for name, wanted in (where or {}).items():
        indices = companion(offer.table, name).indices
        present = list(indices)
        # A spreadsheet turns the code 0909 into the number 909.
        found = _matching(wanted, present, str) or _matching(wanted.lstrip("0") or "0", present, str)
        if not found:
            names = quoted(nearest(wanted, present[:2000]))
            raise InputError("reading.no_code", file=offer.table.grid.place, column=name, code=wanted, nearest=names)
        chosen = np.intersect1d(chosen, [index for code in found for index in indices[code]], assume_unique=True)
    return chosen


def _on_sheet(grids: Sequence[Grid], sheet: str | None, file: str) -> Sequence[Grid]:
    if sheet is None or not any(grid.sheet for grid in grids):
        return grids
    if found := _matching(sheet, grids, lambda grid: str(grid.sheet)):
        return found
    raise InputError("reading.no_sheet", file=file, name=sheet, sheets=quoted(str(grid.sheet) for grid in grids))


def _matching(
    name: str, items: Sequence[T], own: Callable[[T], str], others: Callable[[T], Iterable[str]] = lambda _: ()
) -> list[T]:
    """The items with exactly that name; failing that, loosely; failing that, by another of their names."""
    wanted = folded(name)
    return (
        [item for item in items if own(item) == name]
        or [item for item in items if folded(own(item)) == wanted]
        or [item for item in items if wanted in map(folded, others(item))]
    )


def quoted(names: Iterable[str]) -> list[str]:
    return [f'"{name}"' for name in names]
