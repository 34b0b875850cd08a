"""A file's series as a study would list them: their names, their keys, and which make no driver."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from orecast.messages import InputError, Message
from orecast.reading import futures, words
from orecast.reading.book import Book
from orecast.reading.dates import read_dates
from orecast.reading.drivers import objection
from orecast.reading.extraction import extract
from orecast.reading.listing import Listed, listed, open_book
from orecast.reading.offers import Offer, code_columns, holds_numbers, offers
from orecast.reading.table import Column
from orecast.study.source import Source

# Headers and file names that do not say which commodity they hold.
_ANY_PRICE = re.compile(r"(adj)?(clos(e|ing)|last)(price)?|latest|price|value|收盘价?|最新价|价格|单价|数值|último")
_ANY_BAR = re.compile(r"(open|high|low|settle(ment)?)(price)?|%?change%?|(开盘|最高|最低|结算)价?|涨跌幅?")
_ANY_FILE = re.compile(r"([a-z]|data|prices?|export|download|book|sheet|table|数据|价格|导出|工作[簿表])?\d*")


@dataclass(frozen=True, eq=False)
class Entry:
    book: Book
    data: Listed
    # The keys that say where its file is, and how to read it.
    keys: dict[str, Any]
    # Where it is rolled through a column for each delivery month, those columns by month.
    months: dict[int, Offer] = field(default_factory=dict)

    @property
    def name(self) -> str:
        return futures.without_month(self.data.offer.name) if self.months else self.data.offer.name


def find_entries(source: Path | pd.DataFrame, options: Source, keys: dict[str, Any]) -> list[Entry]:
    book, keys = open_book(source, options), keys | options.model_dump(exclude={"file"}, exclude_defaults=True)
    found = {one.offer: one for one in listed(_offers(book), options)}
    entries = {offer: Entry(book, one, keys) for offer, one in found.items()}
    for months in futures.delivery_columns(list(found)):
        first, *others = months.values()
        entries[first] = Entry(book, _held_prices({n: found[offer] for n, offer in months.items()}), keys, months)
        for offer in others:
            del entries[offer]
    return list(entries.values())


def _held_prices(months: dict[int, Listed]) -> Listed:
    """Join columns of delivery months as the default roll does: the nearest that is at least two months away."""
    days = np.concatenate([one.days for one in months.values()])
    values = np.concatenate([one.values for one in months.values()])
    deliveries = np.repeat(list(months), [len(one.days) for one in months.values()])
    waits = (deliveries - pd.DatetimeIndex(days).month.to_numpy() - 2) % 12
    order = np.lexsort((waits, days))
    held_days, first = np.unique(days[order], return_index=True)
    return Listed(next(iter(months.values())).offer, held_days, values[order][first])


def _offers(book: Book) -> Iterator[Offer]:
    """A long table of futures is one series for each column, not one for each contract."""
    for table in book.tables:
        keys = code_columns(table)
        yield from offers(table, split=not (len(keys) == 1 and futures.holds_contracts(table, keys[0])))


def series_names(entries: list[Entry]) -> dict[Entry, str]:
    """Call each series by its header, or by its file or sheet where that is taken or says as little as "close"."""
    taken: dict[str, Entry] = {}
    for number, entry in enumerate(entries):
        stem = Path(entry.book.file).stem
        places = (stem, f"{stem} {entry.data.offer.table.grid.sheet or number}", str(number))
        tried = (_own_name(entry), *(f"{place} {entry.name}" for place in places))
        taken[next(name for name in (" ".join(one.split()) for one in tried) if name not in taken)] = entry
    return {entry: name for name, entry in taken.items()}


def _own_name(entry: Entry) -> str:
    """Choose what a series would best be called, were no name taken."""
    sheet = entry.data.offer.table.grid.sheet
    several = len({table.grid.sheet for table in entry.book.tables}) > 1
    place = str(sheet) if several and not words.says(_ANY_FILE, sheet) else Path(entry.book.file).stem
    if words.says(_ANY_FILE, place):
        return entry.name or place
    if not entry.name or words.says(_ANY_PRICE, entry.name):
        return place
    generic = any(words.says(word, entry.name) for word in (_ANY_BAR, words.VOLUME, words.OPEN_INTEREST))
    return f"{place} {entry.name}" if generic else entry.name


def series_keys(entry: Entry) -> dict[str, Any]:
    offer = entry.data.offer
    months = {str(month): one.name for month, one in sorted(entry.months.items())}
    keys = entry.keys | ({"delivery_months": months} if months else {"column": offer.name})
    if len({table.grid.sheet for table in entry.book.tables}) > 1:
        keys["sheet"] = offer.table.grid.sheet
    return keys if months else keys | companions(offer) | entry.keys


def companions(offer: Offer) -> dict[str, str]:
    """The columns without which rolls would pass for moves, or revisions for what was known."""
    keys, long = {}, not offer.codes and bool(code_columns(offer.table))
    price = not (words.says(words.OPEN_INTEREST, offer.name) or words.says(words.VOLUME, offer.name))
    for column in offer.table.columns:
        own = column.name.lower().endswith(("contract", "合约")) and offer.name.startswith(column.name)
        coded = column.name not in offer.codes and (own or futures.holds_contracts(offer.table, column))
        if coded and (price or long) and column is not offer.column:
            keys["contract"] = column.name
        elif long and words.says(words.OPEN_INTEREST, column.name):
            keys["open_interest"] = column.name
        elif words.says(words.RELEASE, column.name) and not holds_numbers(column) and _holds_dates(column):
            keys["release_date"] = column.name
    if "contract" not in keys and (interest := futures.roll_interest(offer)):
        keys["open_interest"] = interest.name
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
