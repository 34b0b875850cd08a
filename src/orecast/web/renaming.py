"""Giving a study's series new names, in its file and in its stores, so that their data and the ledger go on."""

from collections.abc import Mapping, MutableMapping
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
# Where a study names series: as the keys of these tables, and as the values at these places. "*" is any key.
_NAMING_TABLES = (
    ("series", "*", "sum"),
    ("buying", "each"),
    ("selling", "each"),
    ("hedge", "futures"),
    ("trading", "legs"),
    ("what_if", "changes"),
    ("scenarios", "*"),
    ("series",),
)
_NAMING_VALUES = {(): ("target", "targets"), ("series", "*"): ("ratio", "convert", "rate"), ("outlook",): ("curve",)}


def tidy_name(typed: object, taken: list[str]) -> str:
    """Tidy a series' name, and refuse one that is empty, too long or another's."""
    name = " ".join(typed.split()) if isinstance(typed, str) else ""
    if not name or len(name) > LONGEST_NAME:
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


def rename_keys(document: MutableMapping[str, Any], study: Study, names: Mapping[str, str]) -> None:
    """Rename series wherever a study's document names them."""

    def renamed(typed: str) -> str:
        return names.get(resolve_name(typed, study.series) or typed, typed)

    for old in names:
        # A series that states no column may have found it by its own name.
        if (spec := study.series[old]).file and not (spec.column or spec.delivery_months):
            with suppress(InputError):
                document["series"][old]["column"] = Sources().series(old, spec).column
    for place, keys in _NAMING_VALUES.items():
        for table, key in ((table, key) for table in _tables(document, place) for key in keys if key in table):
            value = table[key]
            if (changed := [renamed(each) for each in value] if isinstance(value, list) else renamed(value)) != value:
                table[key] = changed
    for table in (table for place in _NAMING_TABLES for table in _tables(document, place)):
        if any(renamed(key) != key for key in table):
            # All are put back, since the order of a sum's parts and of the series matters.
            for key, value in [(key, table.pop(key)) for key in list(table)]:
                table[renamed(key)] = value


def _tables(table: Any, place: tuple[str, ...]) -> list[Any]:
    """Find the tables at a place in a document."""
    if not place:
        return [table]
    keys = [key for key in table if place[0] in ("*", key)]
    return [inner for key in keys for inner in _tables(table[key], place[1:])]


def carry_stores(path: Path, before: Study, after: Study, names: Mapping[str, str]) -> None:
    """Rename the series in a study's stores, and move each store to where the changed study looks for it."""
    former = {name: existing_store(path, for_target(before, name)) for name in before.targets or (before.target,)}
    kept = {name: target_store(path, name) for name in before.series} | {n: s for n, s in former.items() if s}
    stores = {name: store for name, store in kept.items() if store.exists()}
    with ExitStack() as stack:
        for store in sorted(stores.values()) if names else ():
            stack.enter_context(locked(store))
        databases = [stack.enter_context(opened(store, write=True)) for store in stores.values() if names]
        batch = 1 + max((entry.batch for each in databases if (entry := journal.entry(each))), default=0)
        for database in databases:
            stack.enter_context(transaction(database))
            _rename_stored(database, names, batch)
    for old, store in stores.items():
        new = names.get(old, old)
        if new in (after.targets or (after.target,)):
            place = store_of(path, for_target(after, new))
        else:
            place = target_store(path, new) if store == target_store(path, old) else store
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
