"""From the columns that a study names to the rows of a series."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from orecast.messages import InputError, Message
from orecast.reading import futures, words
from orecast.reading.book import companion, rows_where
from orecast.reading.checks import order_notes, refuse_mixed_series, refuse_mostly_undated, screen
from orecast.reading.errors import AmbiguityError, NoValuesError
from orecast.reading.frequencies import SPECS, frequency_of
from orecast.reading.grid import text
from orecast.reading.numbers import is_missing
from orecast.reading.offers import Offer, code_columns
from orecast.reading.series import Finding, Frequency, Series, identity
from orecast.reading.stamps import stamp
from orecast.reading.table import Column, Table
from orecast.study.source import Source

# The kinds of finding whose row may have been the newest price.
_LOST = ("out_of_order", "skipped")


def extract(name: str, offer: Offer, source: Source) -> Series:
    table = offer.table
    reader = _Reader(name, table, rows_where(offer, source.where), source)
    if source.delivery_months:
        months = source.delivery_months.items()
        rows = pd.concat([reader.rows(companion(table, header)).assign(delivery_month=n) for n, header in months])
    else:
        rows = reader.rows(offer.column)
    if rows.empty:
        raise NoValuesError("reading.no_values", file=table.grid.place, column=offer.name)
    rows = reader.without_repeats(rows, offer.column)
    if identity(rows) == ["date"] and source.kind == "number" and not source.repeated:
        refuse_mixed_series(table, reader.chosen, offer.column, rows)
    frequency = frequency_in(offer, rows["date"].to_numpy("datetime64[D]"))
    unit = unit_in(offer, reader.chosen)
    if futures.hides_rolls(offer, source):
        message = Message("reading.unmarked_rolls", name=name)
        reader.findings.append(Finding(name, "unmarked_rolls", table.grid.file, None, None, message))
    return Series(rows, table.grid.file, offer.name, frequency, unit, _with_newest_marked(reader.findings, rows))


def _with_newest_marked(findings: list[Finding], rows: pd.DataFrame) -> tuple[Finding, ...]:
    """Mark the rows that were left out just beyond the file's new end."""
    oldest, newest = rows["row"].iloc[[0, -1]]
    side = 1 if newest >= oldest else -1
    end = (rows["row"] * side).max()
    return tuple(
        replace(one, newest=True) if one.kind in _LOST and one.row and end < one.row * side <= end + 5 else one
        for one in findings
    )


def frequency_in(offer: Offer, days: np.ndarray) -> Frequency:
    """As the file states it, or else as the sorted dates suggest. Quarters are often labelled by their last month."""
    period, suggested = offer.table.dates.period, frequency_of(days)
    labelled = suggested if period == "monthly" and SPECS[suggested].months else period
    return offer.column.heading.frequency or labelled or suggested


def unit_in(offer: Offer, chosen: np.ndarray) -> str | None:
    if offer.column.heading.unit:
        return offer.column.heading.unit
    if any(text(cell).endswith("%") for cell in offer.column.cells[chosen[:: len(chosen) // 4 + 1]]):
        return "%"
    units = set() if offer.table.units is None else set(offer.table.units.texts[chosen]) - {""}
    return units.pop() if len(units) == 1 else None


@dataclass(frozen=True)
class _Reader:
    """Converts the chosen rows of a table, and notes each value that it leaves out."""

    name: str
    table: Table
    chosen: np.ndarray
    source: Source
    findings: list[Finding] = field(default_factory=list)

    def rows(self, column: Column) -> pd.DataFrame:
        source, chosen = self.source, self.chosen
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
        known = np.isin(chosen, self._screened(column, values)) & ~pd.isna(rows["value"])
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

    def _screened(self, column: Column, values: np.ndarray) -> np.ndarray:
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
        message = Message("reading.other_label" if label else "reading.no_date", value=text(value), found=label)
        summary = words.says(words.SUMMARY, label) or stamp(label, numbers=True)
        self._note("subtotal" if summary else "skipped", row, pd.NaT, message)

    def _values(self, column: Column) -> np.ndarray:
        return self._texts(column) if self.source.kind == "category" else self._numbers(column)

    def _texts(self, column: Column) -> np.ndarray:
        texts = column.texts[self.chosen]
        # As a category, "none" and "无" are answers.
        missing = {one for one in set(texts) if is_missing(one) and one.lower() not in ("none", "nil", "无", "x")}
        return np.array([None if one in missing else one for one in texts], dtype=object)

    def _numbers(self, column: Column) -> np.ndarray:
        numbers = self.table.numbers(column, self.source.decimal)
        values, days = numbers.values[self.chosen], self.table.days
        unread = np.intersect1d(numbers.unread, self.chosen)
        unread = unread[~np.isnat(days[unread])]
        if len(unread) > np.isfinite(values).sum():
            where = {"file": self.table.grid.place, "row": int(column.rows[unread[0]]), "column": column.name}
            raise InputError("reading.not_numbers", found=text(column.cells[unread[0]])[:60], **where)
        for index in unread:
            message = Message("reading.not_a_number", found=text(column.cells[index])[:60])
            self._note("skipped", column.rows[index], pd.Timestamp(days[index]), message)
        return values

    def without_repeats(self, rows: pd.DataFrame, column: Column) -> pd.DataFrame:
        keys = identity(rows)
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

    def _conflict(self, column: Column, one: Any, other: Any) -> InputError:
        found = {"file": self.table.grid.place, "column": column.name, "date": other.date.date()}
        found |= {"row": one.row, "other": other.row, "first": text(one.value), "second": text(other.value)}
        for key in code_columns(self.table):
            if key is not column and len(codes := dict.fromkeys(key.texts[self.chosen])) > 1:
                return InputError("reading.repeat_codes", key=key.name, code=next(iter(codes)), **found)
        for key in self.table.columns:
            if words.says(words.RELEASE, key.name) and not self.source.release_date:
                return InputError("reading.repeat_revised", key=key.name, **found)
        answers = {"first": Message("web.keep_first"), "last": Message("web.keep_last")}
        return AmbiguityError("reading.repeat_differs", "web.ask_repeat", "repeated", answers, **found)

    def _note(self, kind: str, row: int | None, day: pd.Timestamp, message: Message) -> None:
        number = None if row is None else int(row)
        self.findings.append(
            Finding(self.name, kind, self.table.grid.file, number, None if pd.isna(day) else day.date(), message)
        )
