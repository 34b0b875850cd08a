"""Changing a study file as a person would: its comments, its order and its other keys stay."""

import re
import tomllib
from collections.abc import Mapping, MutableMapping
from contextlib import suppress
from pathlib import Path
from threading import Lock
from typing import Any

import tomlkit
from tomlkit.exceptions import TOMLKitError

from orecast.config.study import MAX_STUDY_MB, Study, make_study
from orecast.config.text import decoded, read_bytes, resolve_name
from orecast.config.yard import PLANS
from orecast.forecasters.registry import ALWAYS, configured
from orecast.io.draft import as_toml
from orecast.io.frequencies import has_periods
from orecast.io.output import write_files
from orecast.io.sources import Sources
from orecast.io.timestamps import zone_named
from orecast.messages import InputError
from orecast.panel.derived import parts_first
from orecast.panel.timings import Timings
from orecast.web.workspace import Workspace

_ONE_EDIT_AT_A_TIME = Lock()


def edit_study(workspace: Workspace, path: Path, changes: Mapping[str, Any]) -> Study:
    """Lay `changes` over the study's keys, table by table. None removes a key. A refused edit changes nothing."""
    with _ONE_EDIT_AT_A_TIME:
        before = workspace.load(path)
        text = _text(path)
        try:
            document = tomlkit.parse(text)
            _lay_over(document, _with_targets(changes, before, tomllib.loads(text)))
            _unmark_proposed(document, tomllib.loads(text))
            edited = _with_headings(as_toml(document), text)
            keys = tomllib.loads(edited)
        except (TOMLKitError, TypeError, ValueError, RecursionError) as error:
            raise InputError("web.cannot_edit", file=path.name, why=error) from None
        study = workspace.checked(path, make_study(keys, path.parent, path.name))
        if set(study.remotes.values()) - set(before.remotes.values()):
            workspace.check_may_add_sources()
        _check(study, changes)
        if len(content := edited.encode()) > MAX_STUDY_MB * 1_000_000:
            raise InputError("study.file_too_big", file=path.name, limit=MAX_STUDY_MB)
        if held := write_files(path.parent, {path.name: content}):
            raise InputError(held[0].key, **held[0].values)
    return study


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


def _with_targets(changes: Mapping[str, Any], before: Study, written: Mapping[str, Any]) -> Mapping[str, Any]:
    """Complete a change of `targets`. Those that stay keep their order, and those that go lose their plans' keys."""
    if "targets" not in changes:
        return changes
    if not (chosen := changes["targets"]) or not isinstance(chosen, list):
        raise InputError("web.needs_target")
    changes = {key: value for key, value in changes.items() if key != "targets"}
    former = before.targets or (before.target,)
    if set(chosen) == set(former):
        return changes
    targets = list(dict.fromkeys([*(name for name in former if name in chosen), *chosen]))
    changes |= {"target": None, "targets": targets} if targets[1:] else {"target": targets[0], "targets": None}
    for side in PLANS:
        if gone := [name for name in written.get(side, {}).get("each", {}) if resolve_name(name, former) not in chosen]:
            changes.setdefault(side, {"each": dict.fromkeys(gone)})
    return changes


def _lay_over(table: MutableMapping[str, Any], changes: Mapping[str, Any]) -> None:
    """Merge changes into a TOML table in place. None removes a key."""
    for key, value in changes.items():
        # A guess that the user has replaced is their own statement.
        if isinstance(table.get("proposed"), list) and key in table["proposed"] and value != table.get(key):
            table["proposed"].remove(key)
        if value is None:
            table.pop(key, None)
        elif isinstance(value, Mapping) and isinstance(table.get(key), Mapping):
            _lay_over(table[key], value)
        elif (stated := _stated(value)) != table.get(key, {}) or value == {}:
            table[key] = stated


def _unmark_proposed(edited: Mapping[str, Any], original: Mapping[str, Any]) -> None:
    """Take each timing key that the user changed off its series' list of guesses."""
    for name, before in original["series"].items():
        with suppress(KeyError, TypeError, AttributeError):  # The series is gone, has no guesses or will be refused.
            table = edited["series"][name]
            kept = [key for key in table["proposed"] if table.get(key) == before.get(key)]
            _lay_over(table, {"proposed": kept or None})


def _with_headings(edited: str, original: str) -> str:
    """Put back the comment above each table, which tomlkit counts to the table before and may lose."""
    for comment, header in re.findall(r"(?m)^((?:#.*\n)+)(\[[^[].*\n)", original):
        if comment + header not in edited and f"\n{header}" in edited:
            rest = edited.replace(f"\n{comment}", "\n", 1) if original.count(comment) == 1 else edited
            edited = rest.replace(f"\n{header}", f"\n\n{comment}{header}", 1)
    return edited


def _stated(value: Any) -> Any:
    """Drop the None values of a table, since TOML has no null."""
    if isinstance(value, Mapping):
        return {key: _stated(inner) for key, inner in value.items() if inner is not None}
    return [_stated(each) for each in value] if isinstance(value, list) else value


def _check(study: Study, changes: Mapping[str, Any]) -> None:
    """Refuse now what a run would otherwise find only later, when the form is gone."""
    parts_first(study)
    for zone in filter(None, (study.timezone, *(spec.timezone for spec in study.series.values()))):
        zone_named(zone)
    for name in {name.strip().lower() for name in study.members or ()} - {"all", *ALWAYS}:
        configured(name, study)
    if changes.get("cutoff"):
        for name in study.all_target_sources:
            if "released" not in study.series[name].model_fields_set:
                raise InputError("web.release_needed", name=name)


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
