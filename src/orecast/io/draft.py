"""A first study of some files, as commented TOML, for `orecast init`."""

import os
import re
import textwrap
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from typing import Any

import pandas as pd
import tomlkit

from orecast.config.series import Source
from orecast.config.text import has_parts, nearest, normalised
from orecast.io.futures import hides_rolls
from orecast.io.listing import (
    NO_OPTIONS,
    ListedSeries,
    find_listed_series,
    read_values,
    series_keys,
    series_names,
    why_left_out,
)
from orecast.io.parsed_file import quoted
from orecast.messages import InputError, Message, translate

# More than this is no first study; the user can add others by name.
MAX_DRIVERS = 100
# Of the series that a message offers as the target.
MOST_LISTED = 20


@dataclass(frozen=True)
class Timing:
    """Proposed keys: the study's own, and those of each series."""

    study: dict[str, str] = field(default_factory=dict)
    series: dict[ListedSeries, dict[str, Any]] = field(default_factory=dict)


# From the series of a study, the target first.
Proposer = Callable[[Sequence[ListedSeries]], Timing]


def draft_study(
    files: Sequence[Path],
    target: str | Sequence[str] | None,
    folder: Path,
    options: Source = NO_OPTIONS,
    propose: Proposer = lambda _: Timing(),
) -> str:
    """Write the text of a study of these files.

    Args:
        files: The data files. Every series in them that makes a sensible driver is one.
        target: A column of the first file that has it, or a part of one series' name. Several give `targets`.
        folder: Where the study's paths start from.
        options: Reading keys for every file.
        propose: Gives the time zones and release times, which need the markets' calendars.
    """
    entries = [
        one
        for path in dict.fromkeys(files)
        for one in find_listed_series(path, options, {"file": _relative(path, folder)})
    ]
    typed: Sequence[str | None] = [target] if isinstance(target, str) else target or [None]
    targets = list(dict.fromkeys(_target(entries, each, options) for each in typed))
    chosen = targets[0]
    names = series_names([*targets, *(entry for entry in entries if entry not in targets)])
    reasons: dict[ListedSeries, Message | None] = {}
    used = [chosen]
    for entry in list(names)[1:]:
        if len(used) >= len(targets) + MAX_DRIVERS:
            break
        reasons[entry] = None if entry in targets else why_left_out(entry, chosen)
        if not reasons[entry]:
            used.append(entry)
    timing = propose(used)

    def table(entry: ListedSeries) -> str:
        return _table(names[entry], series_keys(entry) | timing.series.get(entry, {}))

    first = _comment(translate("reading.draft_target")) + _roll_comment(chosen, names[chosen]) + table(chosen)
    opening = _opening([names[entry] for entry in targets], timing)
    parts = [opening, first + _timing_hints(timing.series.get(chosen, {}))]
    for entry, reason in reasons.items():
        if reason:
            left_out = re.sub("(?m)^(?=.)", "# ", table(entry))
            parts.append(_comment(translate("reading.draft_left_out", reason=reason)) + left_out)
        else:
            parts.append(_roll_comment(entry, names[entry]) + table(entry) + _night_hint(entry))
    if len(reasons) < len(names) - 1:
        parts.append(_comment(translate("reading.draft_more", limit=MAX_DRIVERS)))
    return "\n".join(parts)


def roll_note(entry: ListedSeries, name: str) -> Message | None:
    """Say how a future's rolls are marked, or that they cannot be. Other series need no note."""
    source = Source.model_validate(series_keys(entry))
    if source.delivery_months:
        return Message("reading.rolls_by_months", months=list(map(str, source.delivery_months)))
    if source.contract:
        return Message("reading.rolls_by_codes", column=source.contract)
    if source.open_interest:
        return Message("reading.rolls_by_interest", column=source.open_interest)
    return Message("reading.unmarked_rolls", name=name) if hides_rolls(entry.data.candidate, source) else None


def draft_keys(data: pd.DataFrame, target: str | None, propose: Proposer = lambda _: Timing()) -> dict[str, Any]:
    """Give the same study for a frame that stands in for a file, as keys."""
    entries = find_listed_series(data, NO_OPTIONS, {})
    chosen = _target(entries, target, NO_OPTIONS)
    drivers = islice((one for one in entries if one is not chosen and not why_left_out(one, chosen)), MAX_DRIVERS)
    used = [chosen, *drivers]
    timing = propose(used)
    series = {entry.name or "price": series_keys(entry) | timing.series.get(entry, {}) for entry in used}
    return {"target": next(iter(series)), **timing.study, "series": series}


def _target(entries: list[ListedSeries], typed: str | None, options: Source) -> ListedSeries:
    """Find the target by its header or its name in the study, or failing those by a part of either."""
    if typed is None:
        if len(entries) != 1:
            raise InputError("reading.which_target", names=quoted(entry.name for entry in entries[:MOST_LISTED]))
        return entries[0]
    for parsed in dict.fromkeys(entry.parsed for entry in entries):
        own = [entry for entry in entries if entry.parsed is parsed]
        if parsed.matches(typed) and (found := _by_header(own, typed, options)):
            return found
    names = series_names(entries)
    exact = [entry for entry in entries if normalised(typed) in (normalised(names[entry]), normalised(entry.name))]
    partly = [entry for entry in entries if any(has_parts(name, typed) for name in (names[entry], *_headers(entry)))]
    if len(fitting := exact or partly) == 1:
        return fitting[0]
    if fitting:
        shown = quoted(names[entry] for entry in fitting[:MOST_LISTED]) + ["…"] * (len(fitting) > MOST_LISTED)
        raise InputError("reading.several_targets", name=typed, count=len(fitting), names=shown)
    files = list(dict.fromkeys(entry.parsed.file for entry in entries))
    headers = [entry.name for entry in entries]
    raise InputError("reading.no_column", file=files, name=typed, nearest=quoted(nearest(typed, headers)))


def _headers(entry: ListedSeries) -> list[str]:
    """List the headers of the columns that a series is read from."""
    return [candidate.name for candidate in entry.months.values() or [entry.data.candidate]]


def _by_header(entries: list[ListedSeries], header: str, options: Source) -> ListedSeries | None:
    """Find the series of one file that has this header, or this code."""
    parsed = entries[0].parsed
    candidate = parsed.find(header)
    found = [
        entry
        for entry in entries
        if any(one.column is candidate.column for one in entry.months.values() or [entry.data.candidate])
    ]
    found = [entry for entry in found if entry.data.candidate.codes == candidate.codes] or found
    if len(found) > 1:
        names = quoted(entry.name for entry in found[:8])
        raise InputError("reading.several_columns", file=parsed.file, name=header, names=names)
    if found and candidate.codes and not found[0].data.candidate.codes:
        # One contract of a table that is otherwise rolled through.
        return next((ListedSeries(parsed, one, found[0].keys) for one in read_values([candidate], options)), None)
    return found[0] if found else None


def _relative(path: Path, folder: Path) -> str:
    """Write a path from the study's folder, where there is such a path."""
    try:
        return Path(os.path.relpath(path, folder)).as_posix()
    except ValueError:  # On Windows, from another drive.
        return path.absolute().as_posix()


def _opening(targets: Sequence[str], timing: Timing) -> str:
    """Write the study's top-level keys, with comments on those that are left open."""
    hints = {"horizons": [1, 5, 20], "timezone": "Asia/Shanghai", "cutoff": "20:00"}
    named: dict[str, Any] = {"targets": list(targets)} if len(targets) > 1 else {"target": targets[0]}
    parts = [_comment(translate("reading.draft_opening")), as_toml(named)]
    for key, example in hints.items():
        line = as_toml({key: timing.study[key]}) if key in timing.study else f"# {as_toml({key: example})}"
        parts.append(_comment(translate(f"reading.draft_{key}")) + line)
    return "\n".join(parts)


def _roll_comment(entry: ListedSeries, name: str) -> str:
    """Write a comment on how a future's rolls are marked, or that they are not."""
    return _comment(str(note)) if (note := roll_note(entry, name)) else ""


def _night_hint(entry: ListedSeries) -> str:
    """Write a comment on how to read a driver's night session. No file shows whether its market has one."""
    return _comment(translate("reading.draft_night")) if "open" in series_keys(entry).get("bar", {}) else ""


def _timing_hints(proposed: dict[str, Any]) -> str:
    """Write the comments that say how to state a series' timing."""
    hints = _comment(translate("reading.draft_proposed")) if proposed else ""
    hints += _comment(translate("reading.draft_timing"))
    return hints + ("" if "released" in proposed else '# released = "17:00"\n') + "# lag_days = 0\n"


def _table(name: str, keys: dict[str, Any]) -> str:
    """Write one series' table."""
    # Inline, so that the lines that follow it still belong to the series.
    for key in keys.keys() & {"delivery_months", "bar"}:
        inline = tomlkit.inline_table()
        inline.update(keys[key])
        keys = keys | {key: inline}
    return as_toml({"series": {name: keys}})


def as_toml(keys: dict[str, Any]) -> str:
    """Write keys as TOML that tomllib can read."""
    # tomlkit writes this character as TOML 1.1 does, which tomllib cannot read.
    return re.sub(r"\\(.)", lambda match: r"\u001b" if match[1] == "e" else match[0], tomlkit.dumps(keys))


def _comment(sentence: str) -> str:
    """Write a sentence as TOML comment lines."""
    printable = "".join(char if char.isprintable() else " " for char in sentence)
    return "".join(f"# {line}\n" for line in textwrap.wrap(printable, 110, break_long_words=False))
