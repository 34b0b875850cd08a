"""From the columns that a study names to the rows of a series, checked before they are believed."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from datetime import time
from typing import Any

import numpy as np
import pandas as pd

from orecast.config.series import Bar, Source
from orecast.io import bars, futures, vocabulary
from orecast.io.date_cells import EPOCH, date_candidates
from orecast.io.date_order import Order, check_order, oldest_first
from orecast.io.frequencies import SPECS, Frequency, frequency_of
from orecast.io.grid import is_missing, text
from orecast.io.parsed_file import SeriesCandidate, code_columns, companion, rows_where
from orecast.io.series import AmbiguityError, Finding, NoValuesError, Series, identity
from orecast.io.table import Table, TableColumn
from orecast.io.timestamps import DAY_SECONDS, time_of
from orecast.messages import InputError, Message

# Fewer values than this say little about a table's shape.
_FEWEST_UNDATED = 10
_FEWEST_ALTERNATING = 50
# A random walk's step is 0.7 of its step over two rows, and pure noise's is 1. Interleaved prices step further.
_ALTERNATING = 2.5
# A table of daily bars repeats at most this share of its dates.
_MOST_REPEATED = 0.25


@dataclass(frozen=True)
class Screening:
    """Indices of a table's rows, after the checks that need only their dates and times."""

    kept: np.ndarray
    order: Order
    # How many rows gave way to a later one of the same day.
    earlier_bars: int


def screen(table: Table, chosen: np.ndarray, values: np.ndarray, source: Source) -> Screening:
    """Leave out misdated rows, and all but each day's last bar. `values` are those of every row of the table."""
    key = chosen.tobytes()
    if key not in table.orders:
        table.orders[key] = _order(table, chosen)
    order = table.orders[key]
    kept = np.setdiff1d(chosen, order.misdated, assume_unique=True) if order.misdated else chosen
    if table.moments is None or source.repeated:
        return Screening(kept, order, 0)
    known = kept[~pd.isna(values[kept]) & ~np.isnat(table.days[kept])]
    earlier = [index for rows in _by_code(table, known) for index in _earlier_bars(table, rows, source.day_ends)]
    return Screening(np.setdiff1d(kept, earlier, assume_unique=True), order, len(earlier))


def _by_code(table: Table, chosen: np.ndarray) -> list[np.ndarray]:
    """Split the rows of a long table, such as one of all contracts, into its series."""
    if not (keys := code_columns(table)) or not len(chosen):
        return [chosen]
    groups = pd.Series(chosen).groupby([key.texts[chosen] for key in keys], sort=False)
    return [chosen[positions] for positions in groups.indices.values()]


def _ordinals(table: Table, rows: np.ndarray) -> np.ndarray:
    """Give these rows' dates as ordinals."""
    return table.days[rows].astype("int64") + EPOCH


def _order(table: Table, chosen: np.ndarray) -> Order:
    """Check the order of each code's dates among the chosen rows."""
    dated = chosen[~np.isnat(table.days[chosen])]
    released = any(vocabulary.is_header_word(vocabulary.RELEASE, column.name) for column in table.columns)
    if released and len(np.unique(table.days[dated])) < len(dated):
        return Order()  # Revisions follow their release dates.
    orders = [(rows, check_order(_ordinals(table, rows), table.rows[rows])) for rows in _by_code(table, dated)]
    return Order(
        misdated=tuple(int(rows[at]) for rows, order in orders for at in order.misdated),
        moved=tuple(int(rows[at]) for rows, order in orders for at in order.moved),
        turns=tuple(int(rows[at]) for rows, order in orders for at in order.turns),
    )


def _earlier_bars(table: Table, rows: np.ndarray, day_ends: time | None) -> list[int]:
    """List the rows that are not their day's last. A bar after `day_ends` came too late to be the last."""
    assert table.moments is not None
    days = _ordinals(table, rows)
    if len(np.unique(days)) == len(days):
        return []
    positions = oldest_first(days)
    rows = rows[positions]
    days = days[positions]
    seconds = table.moments[rows] % DAY_SECONDS
    # A night session is often dated with the next day and listed before its morning, so the file's order is best.
    steps = np.diff(seconds)[np.diff(days) == 0]
    in_sequence = (np.diff(days) >= 0).all() and (steps > 0).mean() > 0.5
    bars = pd.DataFrame({"day": days, "seconds": seconds, "rank": np.arange(len(rows)) if in_sequence else seconds})
    # Where only the odd day has two rows, their times say when they were saved, not when they were known.
    intraday = len(np.unique(table.moments[rows])) > 1.5 * len(np.unique(days))
    limit = time_of(day_ends)[0] if day_ends and intraday else DAY_SECONDS
    last = bars[bars["seconds"] <= limit].sort_values("rank", kind="stable").groupby("day")["seconds"].last()
    # Rows of the very same moment all stay, to be merged or refused as repeats.
    return rows[seconds != last.reindex(days).to_numpy()].tolist()


def order_notes(table: Table, order: Order, column: TableColumn) -> Iterator[tuple[str, int | None, Message]]:
    """Yield the kind, the row's index and the message of each finding about the order of rows."""
    for kind, indices in (("out_of_order", order.misdated), ("moved", order.moved)):
        for index in indices:
            if column.cells[index] != "":
                about = {"date": str(table.days[index]), "value": text(column.cells[index])[:60]}
                yield kind, index, Message(f"reading.{kind}", **about)
    if order.turns:
        yield "unordered", None, Message("reading.unordered", rows=first_few(column.rows[list(order.turns)]))


def first_few(rows: np.ndarray) -> list[str]:
    """Shorten a list of row numbers for a message."""
    numbers = [str(row) for row in np.unique(rows)]
    return numbers[:10] + ["…"] * (len(numbers) > 10)


def refuse_mostly_undated(table: Table, chosen: np.ndarray, column: TableColumn, values: np.ndarray) -> None:
    """Refuse a series that would leave out most of its column's values. Subtotals of other periods do not count."""
    known = chosen[~pd.isna(values[chosen])]
    undated = known[np.isnat(table.days[known])]
    dated = len(known) - len(undated)
    if len(undated) <= max(dated, _FEWEST_UNDATED):
        return
    lost = [index for index in undated if not date_candidates(table.dates.cells[index], numbers=True)]
    if len(lost) > max(dated, _FEWEST_UNDATED):
        place = {"file": table.grid.place, "row": int(column.rows[lost[0]]), "column": column.name}
        found = text(table.dates.cells[lost[0]])[:60]
        raise InputError("reading.mostly_undated", count=len(lost), total=len(known), found=found, **place)


def refuse_mixed_series(table: Table, chosen: np.ndarray, column: TableColumn, rows: pd.DataFrame) -> None:
    """Refuse one series made of several products on different dates, whose zigzag would pass for a pattern."""
    for key in code_columns(table):
        if key is not column and len(codes := dict.fromkeys(key.texts[chosen])) > 1:
            place = {"file": table.grid.place, "column": column.name}
            raise InputError("reading.mixed_codes", key=key.name, code=next(iter(codes)), count=len(codes), **place)
    values = rows["value"].to_numpy()
    if len(rows) < _FEWEST_ALTERNATING or np.median(np.diff(rows["date"].to_numpy()) / np.timedelta64(1, "D")) > 7:
        return
    one_step, two_steps = (np.median(np.abs(values[lag:] / 2 - values[:-lag] / 2)) for lag in (1, 2))
    if one_step / _ALTERNATING > two_steps and len(np.unique(values)) > 2:
        place = {"file": table.grid.place, "column": column.name}
        raise InputError("reading.alternating", values=[text(value) for value in values[-4:]], **place)


# The kinds of finding whose row may have been the newest price.
_LOST = ("out_of_order", "skipped")


def extract(name: str, candidate: SeriesCandidate, source: Source) -> Series:
    """Read the series that a study's keys name from its table."""
    table = candidate.table
    reader = _Reader(name, table, rows_where(candidate, source.where), source)
    if source.delivery_months:
        months = source.delivery_months.items()
        rows = pd.concat([reader.rows(companion(table, header)).assign(delivery_month=n) for n, header in months])
    else:
        rows = reader.rows(candidate.column)
    if rows.empty:
        raise NoValuesError("reading.no_values", file=table.grid.place, column=candidate.name)
    rows = reader.without_repeats(rows, candidate.column)
    if identity(rows) == ["date"] and source.kind == "number" and not source.repeated:
        refuse_mixed_series(table, reader.chosen, candidate.column, rows)
    frequency = frequency_in(candidate, rows["date"].to_numpy("datetime64[D]"))
    unit = unit_in(candidate, reader.chosen)
    if futures.hides_rolls(candidate, source):
        message = Message("reading.unmarked_rolls", name=name)
        reader.findings.append(Finding(name, "unmarked_rolls", table.grid.file, None, None, message))
    return Series(rows, table.grid.file, candidate.name, frequency, unit, _with_newest_marked(reader.findings, rows))


def _with_newest_marked(findings: list[Finding], rows: pd.DataFrame) -> tuple[Finding, ...]:
    """Mark the rows that were left out just beyond the file's new end."""
    numbers = rows["row"].to_numpy()
    oldest, newest = numbers[[0, -1]]
    side = 1 if newest >= oldest else -1
    end = (numbers * side).max()
    return tuple(
        replace(one, newest=True) if one.kind in _LOST and one.row and end < one.row * side <= end + 5 else one
        for one in findings
    )


def frequency_in(candidate: SeriesCandidate, days: np.ndarray) -> Frequency:
    """Give the frequency that the file states, or else that its dates suggest. Quarters may be labelled by month."""
    period = candidate.table.dates.period
    suggested = frequency_of(days)
    labelled = suggested if period == "monthly" and SPECS[suggested].months else period
    return candidate.column.heading.frequency or labelled or suggested


def unit_in(candidate: SeriesCandidate, chosen: np.ndarray) -> str | None:
    """Find a series' unit: in its heading, in its cells' percent signs, or in a column of units."""
    if candidate.column.heading.unit:
        return candidate.column.heading.unit
    if any(text(cell).endswith("%") for cell in candidate.column.cells[chosen[:: len(chosen) // 4 + 1]]):
        return "%"
    units = set() if candidate.table.units is None else set(candidate.table.units.texts[chosen]) - {""}
    return units.pop() if len(units) == 1 else None


@dataclass(frozen=True)
class _Reader:
    """Converts the chosen rows of a table, and notes each value that it leaves out."""

    name: str
    table: Table
    chosen: np.ndarray
    source: Source
    findings: list[Finding] = field(default_factory=list)

    def rows(self, column: TableColumn) -> pd.DataFrame:
        """Read a column's dated values, with their contracts, open interest, bars and release dates."""
        source = self.source
        chosen = self.chosen
        values = np.full(len(self.table.rows), np.nan, dtype=object if source.kind == "category" else float)
        values[chosen] = self._values(column)
        refuse_mostly_undated(self.table, chosen, column, values)
        rows = {
            "date": self.table.days[chosen].astype("datetime64[ns]"),
            "value": values[chosen],
            "row": column.rows[chosen],
        }
        if source.contract:
            rows["contract"] = self._texts(companion(self.table, source.contract))
        if source.open_interest:
            rows["open_interest"] = self._numbers(companion(self.table, source.open_interest))
        if source.release_date:
            dates = self.table.release_days(companion(self.table, source.release_date), source.date_format)
            rows["release_date"] = dates[chosen].astype("datetime64[ns]")
        in_order = np.isin(chosen, self._screened(column, values))
        if source.bar:
            rows |= self._bar(source.bar, rows, in_order)
        known = in_order & ~pd.isna(rows["value"])
        undated = np.isnat(rows["date"])
        for index in chosen[known & undated]:
            self._note_undated(column.rows[index], values[index], text(self.table.dates.cells[index])[:60])
        frame = pd.DataFrame({name: cells[known & ~undated] for name, cells in rows.items()})
        needs = {"contract": "reading.no_contract", "release_date": "reading.no_release"}
        for needed in [name for name in needs if name in rows]:
            for row in frame[frame[needed].isna()].itertuples():
                self._note("skipped", row.row, row.date, Message(needs[needed], value=text(row.value)))
            frame = frame.dropna(subset=needed)
        return frame

    def _bar(self, bar: Bar, rows: dict[str, np.ndarray], in_order: np.ndarray) -> dict[str, np.ndarray]:
        """Read a bar's columns. The next open may come from a row that has no close yet, as in a morning's export."""
        prices = {part: self._numbers(companion(self.table, header)) for part, header in bar.columns.items()}
        if not bar.opens:
            return prices
        frame = pd.DataFrame(rows | {"open": np.where(in_order, prices["open"], np.nan)})
        # The open of a day's last bar is from the end of the session, and so would be seen early.
        if frame.dropna(subset="date").duplicated(identity(frame)).mean() > _MOST_REPEATED:
            raise InputError("reading.intraday_opens", name=self.name)
        return prices | {"next_open": bars.next_opens(frame)}

    def _screened(self, column: TableColumn, values: np.ndarray) -> np.ndarray:
        """Drop the rows that are misdated or are not a day's last bar, and note them."""
        screening = screen(self.table, self.chosen, values, self.source)
        for kind, index, message in order_notes(self.table, screening.order, column):
            if index is None:
                self._note(kind, None, pd.NaT, message)
            else:
                self._note(kind, column.rows[index], pd.Timestamp(self.table.days[index]), message)
        if screening.earlier_bars:
            ends = self.source.day_ends
            key = "reading.intraday_until" if ends else "reading.intraday"
            self._note("intraday", None, pd.NaT, Message(key, name=self.name, time=ends and f"{ends:%H:%M}"))
        return screening.kept

    def _note_undated(self, row: int, value: Any, label: str) -> None:
        """Note a row that has a value and no date."""
        message = Message("reading.other_label" if label else "reading.no_date", value=text(value), found=label)
        summary = vocabulary.is_header_word(vocabulary.SUMMARY, label) or date_candidates(label, numbers=True)
        self._note("subtotal" if summary else "skipped", row, pd.NaT, message)

    def _values(self, column: TableColumn) -> np.ndarray:
        """Read a column as categories or as numbers."""
        return self._texts(column) if self.source.kind == "category" else self._numbers(column)

    def _texts(self, column: TableColumn) -> np.ndarray:
        """Read a column's cells as text, with None for a missing one."""
        texts = column.texts[self.chosen]
        # As a category, "none" and "无" are answers.
        missing = {one for one in set(texts) if is_missing(one) and one.lower() not in ("none", "nil", "无", "x")}
        return np.array([None if one in missing else one for one in texts], dtype=object)

    def _numbers(self, column: TableColumn) -> np.ndarray:
        """Read a column's cells as numbers, and note those that are none."""
        numbers = self.table.numbers(column, self.source.decimal)
        values = numbers.values[self.chosen]
        days = self.table.days
        unread = np.intersect1d(numbers.unread, self.chosen)
        unread = unread[~np.isnat(days[unread])]
        if len(unread) > np.isfinite(values).sum():
            where = {"file": self.table.grid.place, "row": int(column.rows[unread[0]]), "column": column.name}
            raise InputError("reading.not_numbers", found=text(column.cells[unread[0]])[:60], **where)
        for index in unread:
            message = Message("reading.not_a_number", found=text(column.cells[index])[:60])
            self._note("skipped", column.rows[index], pd.Timestamp(days[index]), message)
        return values

    def without_repeats(self, rows: pd.DataFrame, column: TableColumn) -> pd.DataFrame:
        """Keep one row for each date, and refuse values that differ unless the study says which to keep."""
        keys = identity(rows)
        if (np.diff(rows["date"].to_numpy()) > np.timedelta64(0)).all():
            return rows.reset_index(drop=True)
        rows = rows.sort_values([*keys, "row"], kind="stable", ignore_index=True)
        dropped = rows.duplicated(keys, keep=self.source.repeated or "first")
        if not dropped.any():
            return rows
        kept = rows.groupby(keys)[["row", "value"]].transform(self.source.repeated or "first")
        for row, other in zip(rows[dropped].itertuples(), kept[dropped].itertuples(), strict=True):
            if row.value != other.value and not self.source.repeated:
                raise self._conflict(column, other, row)
            key = "reading.repeat_merged" if row.value == other.value else "reading.repeat_dropped"
            self._note("repeated", row.row, row.date, Message(key, other=other.row, value=text(row.value)))
        return rows[~dropped].reset_index(drop=True)

    def _conflict(self, column: TableColumn, one: Any, other: Any) -> InputError:
        """Diagnose why one date has two values."""
        found = {"file": self.table.grid.place, "column": column.name, "date": other.date.date()}
        found |= {"row": one.row, "other": other.row, "first": text(one.value), "second": text(other.value)}
        for key in code_columns(self.table):
            if key is not column and len(codes := dict.fromkeys(key.texts[self.chosen])) > 1:
                return InputError("reading.repeat_codes", key=key.name, code=next(iter(codes)), **found)
        for key in self.table.columns:
            if vocabulary.is_header_word(vocabulary.RELEASE, key.name) and not self.source.release_date:
                return InputError("reading.repeat_revised", key=key.name, **found)
        answers = {"first": Message("web.keep_first"), "last": Message("web.keep_last")}
        return AmbiguityError("reading.repeat_differs", "web.ask_repeat", "repeated", answers, **found)

    def _note(self, kind: str, row: int | None, day: pd.Timestamp, message: Message) -> None:
        """Record a finding."""
        number = None if row is None else int(row)
        self.findings.append(
            Finding(self.name, kind, self.table.grid.file, number, None if pd.isna(day) else day.date(), message)
        )
