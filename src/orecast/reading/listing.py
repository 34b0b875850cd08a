"""What a file holds, for `orecast inspect`."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from orecast.messages import Message
from orecast.reading.book import Book, quoted, rows_where
from orecast.reading.checks import first_few, screen
from orecast.reading.extraction import frequency_in, unit_in
from orecast.reading.offers import Offer, offers
from orecast.reading.opening import FRAME, file_grids, frame_grid
from orecast.study.source import Source

COLUMNS = ["name", "sheet", "frequency", "unit", "count", "first_date", "first_value", "last_date", "last_value"]
NO_OPTIONS = Source()


@dataclass(frozen=True, eq=False)
class Listed:
    """An offer's values in order of date, one for each date."""

    offer: Offer
    days: np.ndarray
    values: np.ndarray


def list_series(source: Path | pd.DataFrame | pd.Series, options: Source = NO_OPTIONS) -> pd.DataFrame:
    """One row for each series. Its `name`, with its `sheet` if another has the same, is a study's `column`."""
    book = open_book(source, options)
    rows = []
    for one in listed(_offers(book, options), options):
        offer, days, values = one.offer, one.days, one.values
        about = (offer.name, offer.table.grid.sheet, frequency_in(offer, days), unit_in(offer, offer.chosen))
        rows.append((*about, len(days), str(days[0]), float(values[0]), str(days[-1]), float(values[-1])))
    # As objects, so that an absent sheet or unit stays None, which JSON can hold.
    columns = zip(COLUMNS, zip(*rows, strict=True) if rows else [()] * len(COLUMNS), strict=True)
    listing = pd.DataFrame(
        {name: pd.Series(cells, dtype=object) if name in ("sheet", "unit") else list(cells) for name, cells in columns}
    )
    listing.attrs["notes"] = [str(note) for note in reading_notes(book, options)]
    return listing


def reading_notes(book: Book, options: Source) -> Iterator[Message]:
    """Say what of a file the listed series leave out: sheets, undated and misdated rows, and a day's earlier bars."""
    yield from sheet_notes(book)
    for table in book.tables:
        columns = [offer.column for offer in offers(table, split=False)]
        if not columns:
            continue
        known = np.any([np.isfinite(table.numbers(column, options.decimal).values) for column in columns], axis=0)
        screening = screen(table, table.every_row, np.where(known, 0, np.nan), options)
        misdated = np.array(screening.order.misdated, dtype=int)
        left_out = {"undated": np.flatnonzero(known & np.isnat(table.days)), "misdated": misdated}
        for why, indices in left_out.items():
            if len(indices):
                yield Message(f"reading.rows_{why}", file=table.grid.place, rows=first_few(table.rows[indices]))
        if screening.earlier_bars:
            yield Message("reading.intraday", name=table.grid.place)


def sheet_notes(book: Book) -> list[Message]:
    """Name the sheets that have numbers and gave no series."""
    return [Message("reading.unread_sheets", sheets=quoted(book.unread))] if book.unread else []


def open_book(source: Path | pd.DataFrame | pd.Series, options: Source = NO_OPTIONS) -> Book:
    if isinstance(source, Path):
        return Book.of(source.name, file_grids(source, options.encoding), options)
    return Book.of(FRAME, [frame_grid(source, FRAME)], options)


def listed(found: Iterable[Offer], options: Source) -> Iterator[Listed]:
    for offer in found:
        values = offer.table.numbers(offer.column, options.decimal).values
        rows = screen(offer.table, offer.chosen, values, options).kept
        days, values = offer.table.days[rows], values[rows]
        known = ~(np.isnat(days) | np.isnan(values))
        order = np.argsort(days[known].view(np.int64), kind="stable")
        days, values = days[known][order], values[known][order]
        if len(days):
            new = days[1:] != days[:-1]
            kept = np.append(new, True) if options.repeated == "last" else np.append(True, new)
            yield Listed(offer, days[kept], values[kept])


def _offers(book: Book, options: Source) -> list[Offer]:
    if not options.where:
        return book.listed
    whole = (offer for table in book.tables for offer in offers(table, split=False))
    return [replace(offer, chosen=rows_where(offer, options.where)) for offer in whole]
