"""A first study of some files, as commented TOML, for `orecast init`."""

import os
import re
import textwrap
from collections.abc import Sequence
from itertools import islice
from pathlib import Path
from typing import Any

import pandas as pd
import tomlkit

from orecast.messages import InputError, say
from orecast.reading import words
from orecast.reading.book import quoted
from orecast.reading.entries import Entry, companions, find_entries, series_keys, series_names, why_left_out
from orecast.reading.listing import NO_OPTIONS
from orecast.study.names import nearest
from orecast.study.source import Source

# More than this is no first study; the user can add others by name.
MAX_DRIVERS = 100


def draft_study(files: Sequence[Path], target: str | None, folder: Path, options: Source = NO_OPTIONS) -> str:
    """`target` is a column of the first file that has it. Paths start from `folder`; `options` apply to every file."""
    entries = [
        one for path in dict.fromkeys(files) for one in find_entries(path, options, {"file": _relative(path, folder)})
    ]
    chosen = _target(entries, target)
    names = series_names([chosen, *(entry for entry in entries if entry is not chosen)])
    first = _comment(say("reading.draft_target")) + _table(names[chosen], series_keys(chosen)) + _timing_hints(chosen)
    parts, used = [_opening(names[chosen]), first], 0
    for entry in list(names)[1:]:
        if used == MAX_DRIVERS:
            parts.append(_comment(say("reading.draft_more", limit=MAX_DRIVERS)))
            break
        table = _table(names[entry], series_keys(entry))
        if reason := why_left_out(entry, chosen):
            parts.append(_comment(say("reading.draft_left_out", reason=reason)) + re.sub("(?m)^(?=.)", "# ", table))
        else:
            parts.append(table)
            used += 1
    return "\n".join(parts)


def draft_keys(data: pd.DataFrame, target: str | None) -> dict[str, Any]:
    """The same study for a frame that stands in for a file, as keys."""
    entries = find_entries(data, NO_OPTIONS, {})
    chosen = _target(entries, target)
    drivers = islice((one for one in entries if one is not chosen and not why_left_out(one, chosen)), MAX_DRIVERS)
    return {"target": chosen.name, "series": {entry.name: series_keys(entry) for entry in (chosen, *drivers)}}


def _target(entries: list[Entry], name: str | None) -> Entry:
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
    parts = [_comment(say("reading.draft_opening")), as_toml({"target": target})]
    return "\n".join(parts + [_comment(say(f"reading.draft_{key}")) + f"# {line}\n" for key, line in hints.items()])


def _timing_hints(target: Entry) -> str:
    hints = _comment(say("reading.draft_timing")) + '# released = "17:00"\n# lag_days = 0\n'
    interest = next((c.name for c in target.data.offer.table.columns if words.says(words.OPEN_INTEREST, c.name)), None)
    if interest and "contract" not in companions(target.data.offer):
        hints += _comment(say("reading.draft_rolls")) + "# " + as_toml({"open_interest": interest})
    return hints


def _table(name: str, keys: dict[str, Any]) -> str:
    return as_toml({"series": {name: keys}})


def as_toml(keys: dict[str, Any]) -> str:
    # tomlkit writes this character as TOML 1.1 does, which tomllib cannot read.
    return re.sub(r"\\(.)", lambda match: r"\u001b" if match[1] == "e" else match[0], tomlkit.dumps(keys))


def _comment(sentence: str) -> str:
    printable = "".join(char if char.isprintable() else " " for char in sentence)
    return "".join(f"# {line}\n" for line in textwrap.wrap(printable, 110, break_long_words=False))
