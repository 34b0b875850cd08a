"""A file's series as a study would list them: their names, their keys, and which make no driver."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from orecast.messages import InputError, Message
from orecast.reading import words
from orecast.reading.book import Book
from orecast.reading.dates import read_dates
from orecast.reading.drivers import objection
from orecast.reading.extraction import extract
from orecast.reading.listing import Listed, listed, open_book
from orecast.reading.offers import Offer, code_columns, holds_numbers, offers
from orecast.reading.table import Column
from orecast.study.source import Source


@dataclass(frozen=True, eq=False)
class Entry:
    book: Book
    data: Listed
    # The keys that say where its file is, and how to read it.
    keys: dict[str, Any]

    @property
    def name(self) -> str:
        return self.data.offer.name


def find_entries(source: Path | pd.DataFrame, options: Source, keys: dict[str, Any]) -> list[Entry]:
    book, keys = open_book(source, options), keys | options.model_dump(exclude={"file"}, exclude_defaults=True)
    return [Entry(book, one, keys) for one in listed(_offers(book), options)]


def _offers(book: Book) -> Iterator[Offer]:
    """A long table of futures is one series for each column, not one for each contract."""
    for table in book.tables:
        keys = code_columns(table)
        yield from offers(table, split=not (len(keys) == 1 and words.says(words.CONTRACT, keys[0].name)))


def series_names(entries: list[Entry]) -> dict[Entry, str]:
    """Each series is called by its header; a header that is taken gets its file's or sheet's name in front."""
    taken: dict[str, Entry] = {}
    for number, entry in enumerate(entries):
        stem = Path(entry.book.file).stem
        places = (stem, f"{stem} {entry.data.offer.table.grid.sheet or number}", str(number))
        tried = (" ".join(f"{place} {entry.name}".split()) for place in ("", *places))
        taken[next(name for name in tried if name not in taken)] = entry
    return {entry: name for name, entry in taken.items()}


def series_keys(entry: Entry) -> dict[str, Any]:
    offer = entry.data.offer
    keys = entry.keys | {"column": offer.name}
    if len({table.grid.sheet for table in entry.book.tables}) > 1:
        keys["sheet"] = offer.table.grid.sheet
    return keys | companions(offer)


def companions(offer: Offer) -> dict[str, str]:
    """The columns without which rolls would pass for moves, or revisions for what was known."""
    keys, long = {}, not offer.codes and bool(code_columns(offer.table))
    price = not (words.says(words.OPEN_INTEREST, offer.name) or words.says(words.VOLUME, offer.name))
    for column in offer.table.columns:
        own = column.name.lower().endswith(("contract", "合约")) and offer.name.startswith(column.name)
        if (words.says(words.CONTRACT, column.name) or own) and (price or long) and column is not offer.column:
            keys["contract"] = column.name
        elif long and words.says(words.OPEN_INTEREST, column.name):
            keys["open_interest"] = column.name
        elif words.says(words.RELEASE, column.name) and not holds_numbers(column) and _holds_dates(column):
            keys["release_date"] = column.name
    return keys


def _holds_dates(column: Column) -> bool:
    return bool(read_dates(column.cells).dated.mean() > 0.5)


def why_left_out(entry: Entry, target: Entry) -> Message | None:
    if key := objection(entry.data, target.data):
        return Message(key)
    try:
        extract(entry.name, entry.data.offer, Source.model_validate(series_keys(entry)))
    except InputError as error:
        return error.message
    return None
