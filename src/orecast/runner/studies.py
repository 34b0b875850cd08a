"""From the forms in which users give a study to a validated one, with its sources."""

import tomllib
import warnings
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from datetime import date, datetime
from functools import partial
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

import pandas as pd

from orecast.config.base import validate
from orecast.config.series import Source
from orecast.config.study import Study, file_name, for_target, load_study, make_study
from orecast.config.text import resolve_name
from orecast.io.draft import draft_keys, draft_study
from orecast.io.listing import find_listed_series, series_keys
from orecast.io.opening import as_pandas, data_as_pandas, only_long_series
from orecast.io.series import Series
from orecast.io.sources import Data, Sources
from orecast.messages import InputError, translate
from orecast.panel.markets import propose_timing
from orecast.runner.places import is_toml
from orecast.store.database import opened, store_path

if TYPE_CHECKING:
    from orecast.backtest.result import Result
    from orecast.live.desk import Desk

Accept: TypeAlias = bool | str | Sequence[str]
StudyLike: TypeAlias = str | PathLike[str] | Mapping[str, Any] | Study | pd.DataFrame | pd.Series
Models: TypeAlias = str | Sequence[str] | Mapping[str, Any]
# It takes only `progress`, and gives each target's result or why it has none.
Run: TypeAlias = Callable[..., "dict[str, Result | InputError]"]


def open_study(
    given: StudyLike,
    data: Data | None = None,
    target: str | None = None,
    models: Models | None = None,
    tune: bool = False,
    reading: Mapping[str, str] | None = None,
) -> tuple[Study, Sources]:
    """Make a validated study of one target, with its sources, from any of the forms in which users give one."""
    data = data_as_pandas(data)
    if not isinstance(given, str | PathLike | Mapping | Study):
        given, data = _drafted(as_pandas(given), data, target or only_long_series(given))
        target = None
    if isinstance(given, Study):
        given = given.model_dump(exclude_unset=True)
    if isinstance(given, Mapping):
        study = make_study(given, Path.cwd(), "study")
    elif is_toml(path := Path(given)):
        if reading:
            raise InputError("cli.set_in_study", file=path.name)
        study = load_study(path)
    else:
        path = path.resolve()
        drafted = draft_study([path], target, path.parent, reading_keys(reading or {}), propose_timing)
        study = make_study(tomllib.loads(drafted), path.parent, path.name)
        target = None
    known = {*study.series, *(spec.file.name for spec in study.series.values() if spec.file)}
    if isinstance(data, Mapping) and (unused := [name for name in data if name not in known]):
        warnings.warn(translate("api.unused_data", names=unused), stacklevel=4)
    study = _overridden(study, target, None if isinstance(models, Mapping) else models)
    return study.model_copy(update={"tune": tune or study.tune}), Sources(data)


def _drafted(table: pd.DataFrame | pd.Series, data: Data | None, target: str | None) -> tuple[dict[str, Any], Data]:
    """Draft a study of a table's series, with those of `data` as further drivers."""
    frame = table.to_frame(table.name or "price") if isinstance(table, pd.Series) else table
    keys = draft_keys(frame, target, propose_timing)
    if data is None:
        return keys, frame
    objects = dict.fromkeys(keys["series"], frame)
    for label, each in data.items() if isinstance(data, Mapping) else [("", data)]:
        entries = [] if isinstance(each, pd.Series) else find_listed_series(each, Source(), {})
        tables = {entry.name: series_keys(entry) for entry in entries}
        for name, spec in (
            tables if len(tables) > 1 or not label else {label: next(iter(tables.values()), {})}
        ).items():
            if name in objects:
                raise InputError("api.data_twice", name=name)
            keys["series"][name] = spec
            objects[name] = each
    return keys, objects


def reading_keys(keys: Mapping[str, str]) -> Source:
    """Validate the keys that say how a file is read."""
    return validate(Source, keys, "--set")


def _overridden(study: Study, target: str | None, models: str | Sequence[str] | None) -> Study:
    """Give a study the target and the members that the call asks for."""
    if len(study.targets) > 1 and not target:
        raise InputError("desk.which_target", count=len(study.targets))
    study = for_target(study, target or study.target)
    if models is not None:
        names = models.replace("，", ",").split(",") if isinstance(models, str) else models
        study = study.model_copy(update={"members": tuple(filter(str.strip, names))})
    return study


def store_of(file: Path, study: Study) -> Path:
    """Name a study's store. Each of its `targets` has one of its own."""
    return target_store(file, study.target) if study.targets else store_path(file)


def target_store(file: Path, target: str) -> Path:
    """Name the store of one of a study's `targets`."""
    return store_path(file.with_stem(f"{file.stem}.{file_name(target)}"))


def existing_store(given: StudyLike, study: Study) -> Path | None:
    """Find the store of a study file, under its own name or the one that the study had before."""
    if not (isinstance(given, str | PathLike) and is_toml(Path(given))):
        return None
    file = Path(given)
    if (path := store_of(file, study)).exists():
        return path
    if not any(file.parent.glob(store_path(Path("*")).name)):
        return None
    return _store_of_other_form(file, study) or _store_of_former_name(file, study) or _store_left_behind(file, study)


def former_stores(given: StudyLike, study: Study) -> list[Path]:
    """Find the stores of the study's drivers that were once among its `targets`."""
    if not (isinstance(given, str | PathLike) and is_toml(file := Path(given))):
        return []
    drivers = [name for name in study.series if name not in (*study.targets, study.target)]
    others = {store_path(path) for path in file.parent.iterdir() if is_toml(path)}
    return [path for name in drivers if (path := target_store(file, name)).exists() and path not in others]


def store_that_forecast(file: Path, target: str) -> Path:
    """Find the store of a target that an earlier issue names, even if the target has since been renamed."""
    from orecast.store import ledger

    if (own := target_store(file, target)).exists():
        return own
    for path in sorted(file.parent.glob(store_path(Path("*")).name)):
        if path.name.startswith(f"{file.stem}."):
            with suppress(InputError), opened(path) as database:
                if (ledger.forecasts(database).target == target).any():
                    return path
    return own


def _store_of_former_name(file: Path, study: Study) -> Path | None:
    """Find the store of a target that the study no longer names, and that was read from just where this one is."""
    from orecast.store import ledger

    def origins(keys: Study) -> list[dict[str, Any]]:
        specs = [keys.series[name] for name in keys.target_sources]
        return [
            spec.model_dump(include=set(Source.model_fields)) | {"file": spec.file and spec.file.name} for spec in specs
        ]

    # Series that a script feeds have nothing but their names to tell them apart.
    if not (study.targets and all(study.series[name].file or name in study.remotes for name in study.target_sources)):
        return None
    named = {target_store(file, name) for name in study.series}
    for path in sorted(set(file.parent.glob(store_path(Path("*")).name)) - named):
        # A target's store is STUDY.TARGET.orecast.db, and so is that of a study file which is named STUDY.TARGET.toml.
        as_study = Path(path.stem).with_suffix(file.suffix)
        if Path(as_study.stem).stem != file.stem or file.with_name(as_study.name).exists():
            continue
        with suppress(InputError), opened(path) as database:
            issue = ledger.issue_in_force(database)
            former = issue and make_study(issue.study, file.parent, path.name)
            if former and former.targets and origins(former) == origins(study):
                return path
    return None


def _store_of_other_form(file: Path, study: Study) -> Path | None:
    """Find this target's store from before the study went from `target` to `targets`, or back."""
    from orecast.store import ledger

    path = store_path(file) if study.targets else target_store(file, study.target)
    if not path.exists():
        return None
    with opened(path) as database:
        issue = ledger.issue_in_force(database)
    return path if issue and issue.study["target"] == study.target else None


def _store_left_behind(file: Path, study: Study) -> Path | None:
    """Find the one store in the folder whose study file is gone, and that forecast this target from the same column."""
    from orecast.store import ledger

    def identity(keys: Study) -> object:
        specs = [keys.series[name] for name in keys.target_sources]
        return [(spec.file and spec.file.name, spec.remote, spec.column) for spec in specs]

    stems = tuple(f"{path.stem}." for path in file.parent.iterdir() if is_toml(path))
    ending = target_store(file, study.target).name.removeprefix(file.stem)
    found = []
    for path in file.parent.glob(store_path(Path("*")).name):
        if path.name.startswith(stems) or path.is_symlink():
            continue
        with suppress(InputError), opened(path) as database:
            issue = ledger.issue_in_force(database)
            # A target that was renamed since that issue has its new name only in its store's.
            named = issue and (issue.study["target"] == study.target or path.name.endswith(ending))
            if issue and named and identity(make_study(issue.study, file.parent, path.name)) == identity(study):
                found.append(path)
    return found[0] if len(found) == 1 else None


def prepared_run(
    given: StudyLike,
    study: Study,
    asked: Sequence[str],
    sources: Sources,
    as_of: date | None,
    accept: Accept = False,
    models: Models | None = None,
) -> "Run":
    """Read the data for a run of these targets. The run holds its series, so it can go to another process."""
    return prepared_desk(given, study, asked, sources, as_of, accept, models)[1]


def prepared_desk(
    given: StudyLike,
    study: Study,
    asked: Sequence[str],
    sources: Sources,
    as_of: date | None,
    accept: Accept = False,
    models: Models | None = None,
) -> "tuple[Desk, Run]":
    """Prepare a run as `prepared_run` does, and give with it the data that it forecasts from."""
    from orecast.forecasters.registry import own_members
    from orecast.live.ingest import Arrivals
    from orecast.live.replay import read_desk, run_desk

    own = own_members(models, study) if isinstance(models, Mapping) else None
    read = [name for group in study.units_of_work if not set(asked).isdisjoint(group) for name in group]
    stores = {name: existing_store(given, for_target(study, name)) for name in read}
    arrivals = Arrivals(sources, accept=accepted_series(study, accept), former_stores=former_stores(given, study))
    desk = read_desk(study, stores, arrivals, asked, as_of)
    return desk, partial(run_desk, desk, asked, as_of, own_models=own)


def series_as_read(study: Study, sources: Sources, store: Path | None) -> dict[str, Series]:
    """Read a study's files as they are. What it fetches comes from its store, where it has one."""
    from orecast.live.ingest import Arrivals, take_in
    from orecast.pipeline import read_series

    if store and study.remotes:
        with opened(store) as database:
            return take_in(database, study.with_targets(()), Arrivals(sources)).series
    sources.fetch(
        (remote, None) for name, remote in study.remotes.items() if not sources.gives(name, study.series[name])
    )
    return read_series(study, sources)


def accepted_series(study: Study, accept: Accept) -> list[str]:
    """Name the series whose implausible data is to be taken in."""
    if isinstance(accept, bool):
        return study.sources if accept else []
    return [source_named(study, name) for name in ([accept] if isinstance(accept, str) else accept)]


def source_named(study: Study, name: str) -> str:
    """Find the series that a typed name means. No name means the target."""
    if (found := resolve_name(name or study.target, study.series)) not in study.sources:
        raise InputError("daily.unknown_series", name=name or study.target, known=study.sources)
    return str(found)


def as_date(given: str | date | None) -> date | None:
    """Read a date given as text, a date or a datetime."""
    if isinstance(given, str):
        try:
            return datetime.strptime(given.replace("/", "-"), "%Y-%m-%d").date()
        except ValueError:
            raise InputError("cli.bad_date", text=given) from None
    return given.date() if isinstance(given, datetime) else given
