"""From the forms in which users give a study to a validated one, with its sources."""

import tomllib
from collections.abc import Mapping, Sequence
from datetime import date, datetime
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd

from orecast.messages import InputError
from orecast.reading.draft import draft_study
from orecast.reading.listing import list_series
from orecast.reading.sources import Sources
from orecast.study.load import load_study, make_study
from orecast.study.study import Study

StudyLike = str | PathLike[str] | Mapping[str, Any] | pd.DataFrame | pd.Series
Data = Mapping[str, pd.Series | pd.DataFrame] | pd.DataFrame


def open_study(
    given: StudyLike,
    data: Data | None = None,
    target: str | None = None,
    models: str | Sequence[str] | None = None,
    tune: bool = False,
) -> tuple[Study, Sources]:
    if isinstance(given, pd.Series | pd.DataFrame):
        data = given.to_frame(given.name or "price") if isinstance(given, pd.Series) else given
        names = list_series(data)["name"].tolist()
        given = {"target": names[0], "series": {name: {} for name in names}}
        if len(names) > 1 and not target:
            raise InputError("cli.which_target", known=names)
    if isinstance(given, Mapping):
        study = make_study(given, Path.cwd(), "study")
    elif (path := Path(given)).suffix.lower() == ".toml":
        study = load_study(path)
    else:
        path = path.resolve()
        study, target = (
            make_study(tomllib.loads(draft_study([path], target, path.parent)), path.parent, path.name),
            None,
        )
    study = _overridden(study, target, models)
    return study.model_copy(update={"tune": tune or study.tune}), Sources(data)


def _overridden(study: Study, target: str | None, models: str | Sequence[str] | None) -> Study:
    if target and target != study.target:
        if target not in study.series:
            raise InputError("cli.unknown_target", name=target, known=list(study.series))
        # The title was written for the other target.
        study = study.model_copy(update={"target": target, "title": None})
    if models is not None:
        names = models.replace("，", ",").split(",") if isinstance(models, str) else models
        study = study.model_copy(update={"members": tuple(filter(str.strip, names))})
    return study


def as_date(given: str | date | None) -> date | None:
    if isinstance(given, str):
        try:
            return datetime.strptime(given.replace("/", "-"), "%Y-%m-%d").date()
        except ValueError:
            raise InputError("cli.bad_date", text=given) from None
    return given.date() if isinstance(given, datetime) else given
