"""Giving a study's series new names, in its file and in its stores, so that their data and the ledger go on."""

import json
import re
import tomllib
from collections.abc import Iterable, Mapping
from contextlib import ExitStack, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from orecast.config.study import Study, for_target
from orecast.config.text import normalised, resolve_name
from orecast.io.sources import Sources
from orecast.messages import InputError
from orecast.runner.studies import existing_store, store_of, target_store
from orecast.store import deals, journal, vintages
from orecast.store.database import Database, locked, move_store, opened, transaction
from orecast.web.workspace import target_folder

LONGEST_NAME = 200
# Where a study names a series: as a key of these tables, and as a value of these keys. "*" is any key.
_NAMING_TABLES = (
    ("series",),
    ("series", "*", "sum"),
    ("buying", "each"),
    ("selling", "each"),
    ("hedge", "futures"),
    ("trading", "legs"),
    ("what_if", "changes"),
    ("scenarios", "*"),
)
_NAMING_KEYS = (
    ("target",),
    ("targets",),
    ("series", "*", "ratio"),
    ("series", "*", "convert"),
    ("series", "*", "rate"),
    ("outlook", "curve"),
)
# A comment, a text in either kind of quotes, or a bare word.
_TOKEN = re.compile(r"""#.*|"(?:[^"\\\n]|\\.)*"|'[^'\n]*'|[\w-]+""")
_MARK = "the name in question"


def tidy_name(typed: object, taken: list[str]) -> str:
    """Tidy a series' name, and refuse one that is empty, too long or another's."""
    name = " ".join(typed.split()) if isinstance(typed, str) else ""
    if not name or not name.isprintable() or len(name) > LONGEST_NAME:
        raise InputError("web.name_needed", most=LONGEST_NAME)
    if normalised(name) in map(normalised, taken):
        raise InputError("web.name_taken", name=name)
    return name


def new_names(path: Path, study: Study, typed: Mapping[str, object]) -> dict[str, str]:
    """Check the names that were typed for a study's series, and keep those that are changes."""
    names: dict[str, str] = {}
    for old in (name for name in study.series if name in typed and typed[name] != name):
        try:
            names[old] = tidy_name(typed[old], [*(name for name in study.series if name != old), *names.values()])
            if old.casefold() != names[old].casefold() and target_store(path, names[old]).exists():
                raise InputError("web.name_taken", name=names[old])
        except InputError as error:
            raise error.within("names", old) from None
    return {old: new for old, new in names.items() if new != old}


def implied_columns(study: Study, names: Iterable[str]) -> dict[str, dict[str, str]]:
    """State the column of each of these series that states none, since it may have found it by its own name."""
    tables = {}
    for name in names:
        if (spec := study.series[name]).file and not (spec.column or spec.delivery_months):
            with suppress(InputError):
                tables[name] = {"column": Sources().series(name, spec).column}
    return tables


def renamed_text(text: str, study: Study, names: Mapping[str, str]) -> str:
    """Rename series wherever a study's text names them, and change no other character of it.

    Whether a word stands for a series, and not for its column or in a comment, shows from where the parser puts a mark
    in its place.
    """
    sought = set(map(normalised, names))

    def replaced(token: re.Match[str]) -> str:
        with suppress(tomllib.TOMLDecodeError, StopIteration):
            typed = next(iter(tomllib.loads(f"{token[0]} = 0")))
            if normalised(typed) in sought and (new := names.get(resolve_name(typed, study.series) or "")):
                keys = tomllib.loads(f'{text[: token.start()]}"{_MARK}"{text[token.end() :]}')
                named = [
                    *(key for place in _NAMING_TABLES for table in _values(keys, place) for key in table),
                    *(value for place in _NAMING_KEYS for value in _values(keys, place)),
                ]
                return json.dumps(new, ensure_ascii=False) if _MARK in named else token[0]
        return token[0]

    return _TOKEN.sub(replaced, text)


def _values(keys: Any, place: tuple[str, ...]) -> list[Any]:
    """Find the values at a place among a study's keys. A list gives its items."""
    if not place:
        return keys if isinstance(keys, list) else [keys]
    return [value for key in keys if place[0] in ("*", key) for value in _values(keys[key], place[1:])]


def _stores(path: Path, study: Study) -> dict[str, Path]:
    """Find the store of each series that is or was a target."""
    current = {name: existing_store(path, for_target(study, name)) for name in study.targets or (study.target,)}
    kept = {name: target_store(path, name) for name in study.series} | {n: s for n, s in current.items() if s}
    return {name: store for name, store in kept.items() if store.exists()}


def check_data_is_handed_over(path: Path, before: Study, after: Study) -> None:
    """Refuse to remove a former target while no present one has a store: only its own has the drivers' later values."""
    stores = _stores(path, before) if before.series.keys() - after.series.keys() else {}
    gone = [name for name in stores if name not in after.series]
    if gone and stores.keys().isdisjoint(after.targets or (after.target,)):
        raise InputError("web.update_before_removing", name=gone[0])


def carry_stores(path: Path, before: Study, after: Study, names: Mapping[str, str]) -> None:
    """Rename the series in a study's stores, and move each store to where the changed study looks for it."""
    stores = _stores(path, before)
    with ExitStack() as stack:
        for store in sorted(stores.values()) if names else ():
            stack.enter_context(locked(store))
        databases = [stack.enter_context(opened(store, write=True)) for store in stores.values() if names]
        batch = 1 + max((entry.batch for each in databases if (entry := journal.entry(each))), default=0)
        for database in databases:
            stack.enter_context(transaction(database))
            _rename_stored(database, names, batch)
    staying = after.targets or (after.target,)
    # A target that goes takes its deals, stocks and ledger with it. It moves first, since another may need its place.
    for old, store in sorted(stores.items(), key=lambda pair: names.get(pair[0], pair[0]) in staying):
        new = names.get(old, old)
        place = store_of(path, for_target(after, new)) if new in staying else target_store(path, new)
        if not place.exists():
            move_store(store, place)
        with suppress(OSError):  # Results are written anew by the next update.
            target_folder(path, old).rename(target_folder(path, new))


def _rename_stored(database: Database, names: Mapping[str, str], batch: int) -> None:
    """Add an update to a store that changes only what its series are called."""
    if not (last := journal.entry(database)):
        return
    entry = replace(
        last,
        id=last.id + 1,
        series={names.get(name, name): number for name, number in last.series.items()},
        held=[replace(hold, series=names.get(hold.series, hold.series)) for hold in last.held],
        undoes=None,
        batch=batch,
    )
    known = vintages.descriptions(database)
    renamed = [replace(known[number], name=names[name]) for name, number in last.series.items() if name in names]
    vintages.save(database, entry.id, [vintages.load(database, about, ()) for about in renamed])
    deals.rename_futures(database, names)
    journal.add_entry(database, entry)
