"""Changing a study file as a person would: its comments, its order and its other keys stay."""

import re
import tomllib
from collections.abc import Mapping, MutableMapping
from contextlib import suppress
from datetime import date, time
from pathlib import Path
from threading import Lock
from typing import Any

import tomlkit
from tomlkit.exceptions import TOMLKitError

from orecast.config.study import MAX_STUDY_MB, Study, make_study
from orecast.config.text import decoded, read_bytes, resolve_name
from orecast.config.yard import PLANS
from orecast.decisions.registry import DECISIONS
from orecast.features.graph import load_graph
from orecast.io.draft import as_toml
from orecast.io.frequencies import has_periods
from orecast.io.output import write_files
from orecast.io.sources import Sources
from orecast.messages import InputError
from orecast.panel.timings import Timings
from orecast.web.checking import check_change
from orecast.web.forms import StalePage
from orecast.web.renaming import carry_stores, check_data_is_handed_over, implied_columns, new_names, renamed_text
from orecast.web.workspace import Workspace, revision

_ONE_EDIT_AT_A_TIME = Lock()
# The keys whose values are dates, which JSON can only send as text.
_DATE_KEYS = ("start", "end", "date", "since")


class Whole(dict[str, Any]):
    """A table among the changes that takes the place of the file's, and is not merged with it."""


def edit_study(
    workspace: Workspace, path: Path, changes: Mapping[str, Any], busy: bool = False, seen: str | None = None
) -> Study:
    """Lay `changes` over the study's keys, table by table, and check the whole. A refused edit changes nothing.

    Args:
        workspace: The folder that holds the study.
        path: The study file.
        changes: Keys as the file has them, where None removes one; and under `names`, series' new names by their old.
        busy: A job of the study is under way, so its stores cannot be moved.
        seen: The revision of the file that the form showed. A form sends all its fields, so it would undo a later one.
    """
    with _ONE_EDIT_AT_A_TIME:
        if seen and seen != revision(path):
            raise StalePage
        before = workspace.load(path)
        text = _text(path)
        merged = _with_targets({key: changes[key] for key in changes if key != "names"}, before, tomllib.loads(text))
        edited = _merged(path, text, merged)
        study = _stated_by(workspace, path, edited)
        if set(study.remotes.values()) - set(before.remotes.values()):
            workspace.check_may_add_sources()
        check_change(path, before, study, changes)
        check_data_is_handed_over(path, before, study)
        if names := new_names(path, study, changes.get("names") or {}):
            edited = renamed_text(_merged(path, edited, {"series": implied_columns(study, names)}), study, names)
            study = _stated_by(workspace, path, edited)
            load_graph(study.graph, study.series, study.target)
        moves_stores = bool(names) or (study.targets, study.target) != (before.targets, before.target)
        if moves_stores and busy:
            raise InputError("web.wait_for_run")
        if tomllib.loads(edited) != tomllib.loads(text):
            _save(path, edited)
        try:
            if moves_stores:
                carry_stores(path, before, study, names)
        except InputError:
            _save(path, text)
            raise
    return study


def _merged(path: Path, text: str, changes: Mapping[str, Any]) -> str:
    """Merge changes into a study's text. A decision that is sent with no keys is still asked for."""
    try:
        document = tomlkit.parse(text)
        _lay_over(document, {name: {} for name in DECISIONS if changes.get(name) is not None and name not in document})
        _lay_over(document, changes)
        _unmark_proposed(document, tomllib.loads(text))
        edited = _with_headings(as_toml(document), text)
        tomllib.loads(edited)
    except (TOMLKitError, TypeError, ValueError, LookupError, RecursionError) as error:
        raise InputError("web.cannot_edit", file=path.name, why=error) from None
    return edited


def _stated_by(workspace: Workspace, path: Path, text: str) -> Study:
    """Validate the study that a text states."""
    return workspace.checked(path, make_study(tomllib.loads(text), path.parent, path.name))


def _save(path: Path, text: str) -> None:
    """Write a study file."""
    if len(content := text.encode()) > MAX_STUDY_MB * 1_000_000:
        raise InputError("study.file_too_big", file=path.name, limit=MAX_STUDY_MB)
    if held := write_files(path.parent, {path.name: content}):
        raise InputError(held[0].key, **held[0].values)


def _with_targets(changes: Mapping[str, Any], before: Study, written: Mapping[str, Any]) -> Mapping[str, Any]:
    """Complete a change of `targets`. Those that stay keep their order, and those that go lose their plans' keys."""
    if "targets" not in changes:
        return changes
    if not (chosen := changes["targets"]) or not isinstance(chosen, list):
        raise InputError("web.needs_target").within("targets")
    changes = {key: value for key, value in changes.items() if key != "targets"}
    former = before.targets or (before.target,)
    if set(chosen) == set(former):
        return changes
    targets = list(dict.fromkeys([*(name for name in former if name in chosen), *chosen]))
    changes |= {"target": None, "targets": targets} if targets[1:] else {"target": targets[0], "targets": None}
    for side in PLANS:
        gone = [name for name in written.get(side, {}).get("each", {}) if resolve_name(name, former) not in chosen]
        if gone and isinstance(table := changes.get(side, {}), dict):
            changes[side] = table | {"each": dict.fromkeys(gone) | (table.get("each") or {})}
    return changes


def _lay_over(table: MutableMapping[str, Any], changes: Mapping[str, Any]) -> None:
    """Merge changes into a TOML table in place. None removes a key, and a value that is the same stays as written."""
    for key, value in changes.items():
        if value is None:
            table.pop(key, None)
        elif isinstance(value, Whole):
            table[key] = dict(value)
        elif isinstance(value, Mapping) and isinstance(table.get(key), Mapping):
            _lay_over(table[key], {name: inner for name, inner in value.items() if inner is not None})
            # tomlkit's view of a table that lies in several parts of the file holds only until one key is removed.
            for name in (name for name, inner in value.items() if inner is None):
                table.get(key, {}).pop(name, None)
        elif _as_sent(stated := _stated(key, value)) != _as_sent(table.get(key, {})) or value == {}:
            table[key] = stated


def _stated(key: str, value: Any) -> Any:
    """Turn a value from JSON into TOML's: a date is a date, and there is no null."""
    if isinstance(value, Mapping):
        return {name: _stated(name, inner) for name, inner in value.items() if inner is not None}
    if isinstance(value, list):
        return [_stated(key, each) for each in value]
    if key in _DATE_KEYS and isinstance(value, str):
        with suppress(ValueError):
            return date.fromisoformat(value)
    return value


def _as_sent(value: Any) -> Any:
    """Write a value of the file as a form sends it back."""
    if isinstance(value, Mapping):
        return {key: _as_sent(inner) for key, inner in value.items()}
    if isinstance(value, list):
        return [_as_sent(each) for each in value]
    if isinstance(value, time):
        return value.isoformat("minutes")
    return value.isoformat() if isinstance(value, date) else value


def _text(path: Path) -> str:
    """Read a study file's text."""
    return decoded(read_bytes(path, MAX_STUDY_MB), path.name).removeprefix("\ufeff").replace("\r\n", "\n")


def written_plans(path: Path, study: Study) -> dict[str, dict[str, Any]]:
    """Read the plans as the file states them, with the name under `each` of every target that may have its own keys.

    A validated study has spelt out each target's keys, and a form that saved those would undo the defaults.
    """
    keys = tomllib.loads(_text(path))
    plans = {}
    for side in PLANS:
        table = keys.get(side, {})
        if study.targets or table.get("each") or table.get("together"):
            targets = study.targets or (study.target,)
            stated = {resolve_name(typed, targets): typed for typed in table.get("each", {})}
            names = [stated.get(name, name) for name in targets]
            plans[side] = table | {"each": {name: table.get("each", {}).get(name, {}) for name in names}}
    return plans


def _unmark_proposed(edited: Mapping[str, Any], original: Mapping[str, Any]) -> None:
    """Take each timing key that the user changed off its series' list of guesses."""
    for name, before in original["series"].items():
        with suppress(KeyError, TypeError, AttributeError):  # The series is gone, has no guesses or will be refused.
            table = edited["series"][name]
            kept = [key for key in table["proposed"] if table.get(key) == before.get(key)]
            _lay_over(table, {"proposed": kept or None})


def keys_to_ask(path: Path, study: Study) -> dict[str, list[str]]:
    """List by plan the keys that a new target would lack, since the others each have their own."""
    asked = {}
    for side, table in written_plans(path, study).items():
        if plan := getattr(study, side):
            given = {*table, *table.get("together", {})}
            needed = (plan.flow_key, plan.order_key, "stock", "min_stock", "max_stock")
            asked[side] = [key for key in needed if key not in given]
    return {side: keys for side, keys in asked.items() if keys}


def _with_headings(edited: str, original: str) -> str:
    """Put back the comment above each table, which tomlkit counts to the table before and may lose."""
    for comment, header in re.findall(r"(?m)^((?:#.*\n)+)(\[[^[].*\n)", original):
        if comment + header not in edited and f"\n{header}" in edited:
            rest = edited.replace(f"\n{comment}", "\n", 1) if original.count(comment) == 1 else edited
            edited = rest.replace(f"\n{header}", f"\n\n{comment}{header}", 1)
    return edited


def timings(study: Study) -> dict[str, dict[str, Any]]:
    """List the frequency and timing that a run would take for each series whose file can be read now."""
    sources = Sources()
    series = {}
    for name, spec in study.series.items():
        with suppress(InputError):
            series[name] = sources.series(name, spec)
    if not study.target_sources or set(study.target_sources) - set(series):
        return {}
    table = Timings(study, series).table().set_index("series")
    return table.assign(has_periods=table["frequency"].map(has_periods)).to_dict("index")
