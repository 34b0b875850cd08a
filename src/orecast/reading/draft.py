"""A first study of some files, as commented TOML, for `orecast init`."""

import os
import re
import textwrap
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

import pandas as pd
import tomlkit

from orecast.messages import InputError, Message, say
from orecast.reading import words
from orecast.reading.book import Book, quoted
from orecast.reading.dates import read_dates
from orecast.reading.drivers import objection
from orecast.reading.extraction import extract
from orecast.reading.listing import NO_OPTIONS, Listed, listed, open_book
from orecast.reading.offers import Offer, code_columns, holds_numbers, offers
from orecast.reading.table import Column
from orecast.study.names import nearest
from orecast.study.source import Source

# More than this is no first study; the user can add others by name.
MAX_DRIVERS = 100


@dataclass(frozen=True, eq=False)
class _Entry:
    book: Book
    data: Listed
    # The keys that say where its file is, and how to read it.
    keys: dict[str, Any]

    @property
    def name(self) -> str:
        return self.data.offer.name


def draft_study(files: Sequence[Path], target: str | None, folder: Path, options: Source = NO_OPTIONS) -> str:
    """`target` is a column of the first file that has it. Paths start from `folder`; `options` apply to every file."""
    entries = [
        one for path in dict.fromkeys(files) for one in _entries(path, options, {"file": _relative(path, folder)})
    ]
    chosen = _target(entries, target)
    names = _names([chosen, *(entry for entry in entries if entry is not chosen)])
    first = _comment(say("reading.draft_target")) + _table(names[chosen], _keys(chosen)) + _timing_hints(chosen)
    parts, used = [_opening(names[chosen]), first], 0
    for entry in list(names)[1:]:
        if used == MAX_DRIVERS:
            parts.append(_comment(say("reading.draft_more", limit=MAX_DRIVERS)))
            break
        table = _table(names[entry], _keys(entry))
        if reason := _left_out(entry, chosen):
            parts.append(_comment(say("reading.draft_left_out", reason=reason)) + re.sub("(?m)^(?=.)", "# ", table))
        else:
            parts.append(table)
            used += 1
    return "\n".join(parts)


def draft_keys(data: pd.DataFrame, target: str | None) -> dict[str, Any]:
    """The same study for a frame that stands in for a file, as keys."""
    entries = _entries(data, NO_OPTIONS, {})
    chosen = _target(entries, target)
    drivers = islice((one for one in entries if one is not chosen and not _left_out(one, chosen)), MAX_DRIVERS)
    return {"target": chosen.name, "series": {entry.name: _keys(entry) for entry in (chosen, *drivers)}}


def _entries(source: Path | pd.DataFrame, options: Source, keys: dict[str, Any]) -> list[_Entry]:
    book = open_book(source, options)
    return [
        _Entry(book, one, keys | options.model_dump(exclude_defaults=True)) for one in listed(_offers(book), options)
    ]


def _offers(book: Book) -> Iterator[Offer]:
    """A long table of futures is one series for each column, not one for each contract."""
    for table in book.tables:
        keys = code_columns(table)
        yield from offers(table, split=not (len(keys) == 1 and words.says(words.CONTRACT, keys[0].name)))


def _target(entries: list[_Entry], name: str | None) -> _Entry:
    names = [entry.name for entry in entries]
    if name is None:
        if len(entries) != 1:
            raise InputError("reading.which_target", names=quoted(names[:20]))
        return entries[0]
    for book in dict.fromkeys(entry.book for entry in entries):
        if book.matches(name):
            offer = book.find(name)
            found = [entry for entry in entries if entry.data.offer.column is offer.column]
            found = [entry for entry in found if entry.data.offer.codes == offer.codes] or found
            if len(found) == 1:
                return found[0]
            if found:
                raise InputError(
                    "reading.several_columns", file=book.file, name=name, names=quoted(e.name for e in found[:8])
                )
    files = list(dict.fromkeys(entry.book.file for entry in entries))
    raise InputError("reading.no_column", file=files, name=name, nearest=quoted(nearest(name, names)))


def _names(entries: list[_Entry]) -> dict[_Entry, str]:
    """Each series is called by its header; a header that is taken gets its file's or sheet's name in front."""
    taken: dict[str, _Entry] = {}
    for number, entry in enumerate(entries):
        stem = Path(entry.book.file).stem
        places = (stem, f"{stem} {entry.data.offer.table.grid.sheet or number}", str(number))
        tried = (" ".join(f"{place} {entry.name}".split()) for place in ("", *places))
        taken[next(name for name in tried if name not in taken)] = entry
    return {entry: name for name, entry in taken.items()}


def _keys(entry: _Entry) -> dict[str, Any]:
    offer = entry.data.offer
    keys = entry.keys | {"column": offer.name}
    if len({table.grid.sheet for table in entry.book.tables}) > 1:
        keys["sheet"] = offer.table.grid.sheet
    return keys | _companions(offer)


def _companions(offer: Offer) -> dict[str, str]:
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


def _left_out(entry: _Entry, target: _Entry) -> Message | None:
    if key := objection(entry.data, target.data):
        return Message(key)
    try:
        extract(entry.name, entry.data.offer, Source.model_validate(_keys(entry)))
    except InputError as error:
        return error.message
    return None


def _relative(path: Path, folder: Path) -> str:
    try:
        return Path(os.path.relpath(path, folder)).as_posix()
    except ValueError:  # On Windows, from another drive.
        return path.absolute().as_posix()


def _opening(target: str) -> str:
    hints = {
        "horizons": "horizons = [1, 5, 20]",
        "timezone": 'timezone = "Asia/Shanghai"',
        "cutoff": 'cutoff = "20:00"',
    }
    parts = [_comment(say("reading.draft_opening")), _toml({"target": target})]
    return "\n".join(parts + [_comment(say(f"reading.draft_{key}")) + f"# {line}\n" for key, line in hints.items()])


def _timing_hints(target: _Entry) -> str:
    hints = _comment(say("reading.draft_timing")) + '# released = "17:00"\n# lag_days = 0\n'
    interest = next((c.name for c in target.data.offer.table.columns if words.says(words.OPEN_INTEREST, c.name)), None)
    if interest and "contract" not in _companions(target.data.offer):
        hints += _comment(say("reading.draft_rolls")) + "# " + _toml({"open_interest": interest})
    return hints


def _table(name: str, keys: dict[str, Any]) -> str:
    return _toml({"series": {name: keys}})


def _toml(keys: dict[str, Any]) -> str:
    # tomlkit writes this character as TOML 1.1 does, which tomllib cannot read.
    return re.sub(r"\\(.)", lambda match: r"\u001b" if match[1] == "e" else match[0], tomlkit.dumps(keys))


def _comment(sentence: str) -> str:
    printable = "".join(char if char.isprintable() else " " for char in sentence)
    return "".join(f"# {line}\n" for line in textwrap.wrap(printable, 110, break_long_words=False))
