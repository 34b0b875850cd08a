"""A dated table: named columns of cells, not yet converted, beside one column of dates."""

import re
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from orecast.io import vocabulary
from orecast.io.date_columns import Dates, as_datetimes, read_dates
from orecast.io.date_order import Order, first_exchanged
from orecast.io.frequencies import Frequency
from orecast.io.grid import Grid, Numbers, amounts, mark_shown, read_numbers, text
from orecast.io.series import AmbiguityError
from orecast.io.timestamps import DAY_SECONDS, Zones, in_market_zone, read_times
from orecast.messages import InputError, Message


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
class TableColumn:
    """One column's heading and cells, with the rows in which a spreadsheet shows them."""

    heading: Heading
    cells: np.ndarray
    rows: np.ndarray

    @property
    def name(self) -> str:
        """Its heading's name."""
        return self.heading.name

    @cached_property
    def texts(self) -> np.ndarray:
        """Its cells as text."""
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
    """Named columns beside one column of dates."""

    grid: Grid
    dates: Dates
    rows: np.ndarray
    columns: tuple[TableColumn, ...]
    title: str = ""
    # Whether the header calls the dates dates.
    labelled: bool = True
    zones: Zones = field(default_factory=Zones)
    # What `check_order` found in each choice of rows, which the columns of a wide table share.
    orders: dict[bytes, Order] = field(default_factory=dict, init=False)
    _converted: dict[tuple[TableColumn, str | None], Numbers] = field(default_factory=dict, init=False)

    @cached_property
    def days(self) -> np.ndarray:
        """Give each row's date in the market's zone, or NaT."""
        days = self._written_days if self.moments is None else (self.moments // DAY_SECONDS).astype(np.int64)
        dated = np.flatnonzero(days)
        if self.dates.period is None and (found := first_exchanged(days[dated])) is not None:
            where = {"file": self.grid.place, "row": int(self.rows[dated[found]])}
            raise InputError("reading.swapped_dates", found=text(self.dates.cells[dated[found]]), **where)
        return as_datetimes(days)

    @cached_property
    def moments(self) -> np.ndarray | None:
        """Give each row's time on the market's clock, in seconds since ordinal day 0, or None if rows have no times."""
        if self.times is None:
            return None
        dated = self.dates.dated
        moments = np.zeros(len(self.rows))
        moments[dated] = in_market_zone(self._written_days[dated], self.times[dated], self.zones, self.grid.place)
        return moments

    @cached_property
    def times(self) -> np.ndarray | None:
        """Read the clock times from the dates' cells, or else from a column of their own."""
        if self.dates.period is not None:
            return None
        times = read_times(self.dates.cells)
        if times is None and self.clock:
            times = read_times(np.array([_as_clock(cell) for cell in self.clock.texts], dtype=object))
        return times

    @cached_property
    def clock(self) -> TableColumn | None:
        """Find the column that gives each row's time of day, as bars have beside their dates."""
        named = (
            column
            for column in self.columns
            if vocabulary.is_header_word(vocabulary.CLOCK, column.name) or not column.heading.titled
        )
        for column in named:
            sample = [text(cell) for cell in column.cells[:: len(column.cells) // 9 + 1]]
            written = map(_as_clock, sample) if column.heading.titled else sample
            if all(re.fullmatch(r"[012]?\d:[0-5]\d\S*( ?[ap]m)?", one, re.IGNORECASE) for one in written):
                return column
        return None

    def release_days(self, column: TableColumn, date_format: str | None) -> np.ndarray:
        """Read another column of dates. With no zone stated, a timestamp's date stays as written."""
        dates = read_dates(column.cells, date_format, self.grid.serial_shift)
        days = dates.settled(self.grid.place, column.rows)
        dated = dates.dated
        if self.zones != Zones() and dated.any() and (times := read_times(column.cells)) is not None:
            days[dated] = in_market_zone(days[dated], times[dated], self.zones, self.grid.place) // DAY_SECONDS
        return as_datetimes(days)

    @cached_property
    def _written_days(self) -> np.ndarray:
        """The dates as they are written, before any time zone is applied."""
        return self.dates.settled(self.grid.place, self.rows)

    @cached_property
    def every_row(self) -> np.ndarray:
        """The positions of all its rows."""
        return np.arange(len(self.rows))

    @cached_property
    def units(self) -> TableColumn | None:
        """In a long table, the column that gives each row's unit."""
        return next(
            (column for column in self.columns if vocabulary.is_header_word(vocabulary.UNIT, column.name)), None
        )

    def numbers(self, column: TableColumn, decimal: str | None) -> Numbers:
        """Read a column as numbers, settling its decimal mark from the rest of the table if need be."""

        def ask(index: int) -> str:
            found = text(column.cells[index])
            if mark := self._mark_shown or (None if self._continental(column, found) else "."):
                return mark
            answers = {".": Message("web.decimal_point"), ",": Message("web.decimal_comma")}
            where = {"file": self.grid.place, "row": int(column.rows[index]), "column": column.name, "found": found}
            raise AmbiguityError("reading.ambiguous_number", "web.ask_decimal", "decimal", answers, **where)

        # The series of a long table share one column.
        if (column, decimal) not in self._converted:
            self._converted[column, decimal] = read_numbers(column.cells, decimal, ask)
        return self._converted[column, decimal]

    @cached_property
    def _mark_shown(self) -> str | None:
        """Find the decimal mark that any of the columns prove."""
        step = len(self.rows) // 200 + 1
        return mark_shown(amounts(cell for column in self.columns for cell in column.cells[::step]))

    def _continental(self, column: TableColumn, found: str) -> bool:
        """Tell whether the file has the habits of a country that writes 2.850 for 2,850."""
        if self.grid.delimiter == ";" or re.match(r"\d\d?\.\d\d?\.\d", text(self.dates.cells[0])):
            return True
        day_first, month_first, _ = self.dates.days[self.dates.dated].all(axis=0)
        currency = re.search(r"R\$|€|\b(BRL|EUR)\b", f"{column.name} {column.heading.unit} {found}")
        return self.grid.delimiter != "," and bool(currency or ("." in found and day_first and not month_first))


def _as_clock(written: str) -> str:
    """Put the colons into a time that a terminal writes as 930 or 093000."""
    return re.sub(r"^(\d\d?)(\d\d)(\d\d)?$", lambda match: ":".join(filter(None, match.groups())), written)
