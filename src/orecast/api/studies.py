"""From the forms in which users give a study to a validated one, with its sources."""

import tomllib
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from datetime import date, datetime
from functools import partial
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

import pandas as pd

from orecast.api.places import is_toml
from orecast.messages import InputError
from orecast.reading.draft import draft_keys, draft_study
from orecast.reading.sources import Data, Sources
from orecast.store.database import opened, store_path
from orecast.study.load import load_study, make_study
from orecast.study.names import meant
from orecast.study.source import Source
from orecast.study.study import Study
from orecast.study.targets import file_name, for_target
from orecast.study.validation import validate
from orecast.timeline.markets import propose_timing

if TYPE_CHECKING:
    from orecast.pipeline.result import Result

Accept: TypeAlias = bool | str | Sequence[str]
StudyLike: TypeAlias = str | PathLike[str] | Mapping[str, Any] | pd.DataFrame | pd.Series


def open_study(
    given: StudyLike,
    data: Data | None = None,
    target: str | None = None,
    models: str | Sequence[str] | None = None,
    tune: bool = False,
    reading: Mapping[str, str] | None = None,
) -> tuple[Study, Sources]:
    if isinstance(given, pd.Series | pd.DataFrame):
        data = given.to_frame(given.name or "price") if isinstance(given, pd.Series) else given
        given, target = draft_keys(data, target, propose_timing), None
    if isinstance(given, Mapping):
        study = make_study(given, Path.cwd(), "study")
    elif is_toml(path := Path(given)):
        if reading:
            raise InputError("cli.set_in_study", file=path.name)
        study = load_study(path)
    else:
        path = path.resolve()
        drafted = draft_study([path], target, path.parent, reading_keys(reading or {}), propose_timing)
        study, target = make_study(tomllib.loads(drafted), path.parent, path.name), None
    study = _overridden(study, target, models)
    return study.model_copy(update={"tune": tune or study.tune}), Sources(data)


def reading_keys(keys: Mapping[str, str]) -> Source:
    return validate(Source, keys, "--set")


def _overridden(study: Study, target: str | None, models: str | Sequence[str] | None) -> Study:
    if len(study.targets) > 1 and not target:
        raise InputError("desk.which_target", count=len(study.targets))
    study = for_target(study, target or study.target)
    if models is not None:
        names = models.replace("，", ",").split(",") if isinstance(models, str) else models
        study = study.model_copy(update={"members": tuple(filter(str.strip, names))})
    return study


def store_of(file: Path, study: Study) -> Path:
    """Each of a study's `targets` has a store of its own."""
    return store_path(file.with_stem(f"{file.stem}.{file_name(study.target)}") if study.targets else file)


def existing_store(given: StudyLike, study: Study) -> Path | None:
    """Find the store of a study file, under its own name or the one that the study had before."""
    if not (isinstance(given, str | PathLike) and is_toml(Path(given))):
        return None
    path = store_of(Path(given), study)
    return path if path.exists() else _store_left_behind(Path(given), study)


def _store_left_behind(file: Path, study: Study) -> Path | None:
    """Find the one store in the folder whose study file is gone, and that forecast this target from the same column."""
    from orecast.store import ledger

    def identity(keys: Study) -> object:
        specs = [keys.series[name] for name in keys.target_sources]
        return keys.target, [(spec.file and spec.file.name, spec.column) for spec in specs]

    stems = tuple(f"{path.stem}." for path in file.parent.iterdir() if is_toml(path))
    found = []
    for path in file.parent.glob(store_path(Path("*")).name):
        if path.name.startswith(stems) or path.is_symlink():
            continue
        with suppress(InputError), opened(path) as database:
            issue = ledger.issue_in_force(database)
            if issue and identity(make_study(issue.study, file.parent, path.name)) == identity(study):
                found.append(path)
    return found[0] if len(found) == 1 else None


def prepared_run(
    study: Study, sources: Sources, store: Path | None, as_of: date | None, accept: Accept = False
) -> "Callable[..., Result]":
    """Make a run that takes only `progress`. With no store it holds its series, so it can go to another process."""
    from orecast.daily.intake import Arrivals
    from orecast.daily.recall import run_with_store, screened_series
    from orecast.pipeline.forecast import forecast_study

    arrivals = Arrivals(sources, accept=accepted_series(study, accept))
    if store:
        return partial(run_with_store, store, study, arrivals, as_of)
    return partial(forecast_study, study, screened_series(study, arrivals), as_of)


def accepted_series(study: Study, accept: Accept) -> list[str]:
    """Name the series whose implausible data is to be taken in."""
    if isinstance(accept, bool):
        return study.sources if accept else []
    return [source_named(study, name) for name in ([accept] if isinstance(accept, str) else accept)]


def source_named(study: Study, name: str) -> str:
    """Find the series that a typed name means. No name means the target."""
    if (found := meant(name or study.target, study.series)) not in study.sources:
        raise InputError("daily.unknown_series", name=name or study.target, known=study.sources)
    return str(found)


def as_date(given: str | date | None) -> date | None:
    if isinstance(given, str):
        try:
            return datetime.strptime(given.replace("/", "-"), "%Y-%m-%d").date()
        except ValueError:
            raise InputError("cli.bad_date", text=given) from None
    return given.date() if isinstance(given, datetime) else given
