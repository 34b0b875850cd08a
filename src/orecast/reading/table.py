"""A dated table: named columns of cells, not yet converted, beside one column of dates."""

import re
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from orecast.messages import InputError
from orecast.reading import words
from orecast.reading.dates import Dates
from orecast.reading.grid import Grid, text
from orecast.reading.numbers import Numbers, amounts, mark_shown, read_numbers
from orecast.reading.series import Frequency


@dataclass(frozen=True)
class Heading:
    """`aliases` are the other texts above a column, by which a study may also name it."""

    name: str
    aliases: tuple[str, ...] = ()
    unit: str | None = None
    frequency: Frequency | None = None
    # False for a column with no header, which is named by its letter.
    titled: bool = True


@dataclass(frozen=True, eq=False)
class Column:
    heading: Heading
    cells: np.ndarray
    rows: np.ndarray

    @property
    def name(self) -> str:
        return self.heading.name

    @cached_property
    def texts(self) -> np.ndarray:
        return np.array([text(cell) for cell in self.cells.tolist()], dtype=object)

    @cached_property
    def indices(self) -> dict[str, list[int]]:
        """Where each text stands."""
        found: dict[str, list[int]] = {}
        for index, one in enumerate(self.texts.tolist()):
            found.setdefault(one, []).append(index)
        return found


@dataclass(frozen=True, eq=False)
class Table:
    grid: Grid
    dates: Dates
    rows: np.ndarray
    columns: tuple[Column, ...]
    title: str = ""
    # Whether the header calls the dates dates.
    labelled: bool = True
    _converted: dict[tuple[Column, str | None], Numbers] = field(default_factory=dict)

    @cached_property
    def days(self) -> np.ndarray:
        return self.dates.settled(self.grid.place, self.rows)

    @cached_property
    def every_row(self) -> np.ndarray:
        return np.arange(len(self.rows))

    @cached_property
    def units(self) -> Column | None:
        """In a long table, the column that gives each row's unit."""
        return next((column for column in self.columns if words.says(words.UNIT, column.name)), None)

    def numbers(self, column: Column, decimal: str | None) -> Numbers:
        def ask(index: int) -> str:
            if self._decimal_mark is None:
                where = {"file": self.grid.place, "row": int(column.rows[index]), "column": column.name}
                raise InputError("reading.ambiguous_number", found=text(column.cells[index]), **where)
            return self._decimal_mark

        # The series of a long table share one column.
        if (column, decimal) not in self._converted:
            self._converted[column, decimal] = read_numbers(column.cells, decimal, ask)
        return self._converted[column, decimal]

    @cached_property
    def _decimal_mark(self) -> str | None:
        """The mark that the other columns show. Failing that a point, unless the file has continental habits."""
        step = len(self.rows) // 200 + 1
        shown = mark_shown(amounts(cell for column in self.columns for cell in column.cells[::step]))
        dotted = re.match(r"\d\d?\.\d\d?\.\d", text(self.dates.cells[0]))
        return shown or (None if self.grid.delimiter == ";" or dotted else ".")
