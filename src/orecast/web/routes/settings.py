"""A study's settings, plans and derived series: their forms, and saving them."""

from functools import cache
from typing import Annotated, Any, Literal
from zoneinfo import available_timezones

from fastapi import APIRouter, Body, Header
from fastapi.responses import Response

from orecast.config.base import Config
from orecast.config.study import Study
from orecast.decisions.trading import leg_units
from orecast.forecasters.registry import ALWAYS, MODELS
from orecast.messages import InputError, at_field, translate
from orecast.panel.derived import parts_first
from orecast.panel.futures import marks_rolls
from orecast.web.checking import latest_values
from orecast.web.context import Made, StudyFile, TheJobs, TheWorkspace, job_page, page, study_page
from orecast.web.drafts import Draft
from orecast.web.editing import Whole, edit_study, keys_to_ask, timings, written_plans
from orecast.web.forms import PLAN_PAGES
from orecast.web.renaming import tidy_name
from orecast.web.status import StudyStatus, opened_study
from orecast.web.tasks import Update
from orecast.web.workspace import Missing

router = APIRouter()


class Part(Config):
    """One series within a derived one. Only a sum reads its weight."""

    series: str
    weight: float | None = None


class Derived(Config):
    """A series that is worked out from others: their weighted sum, or the first divided or multiplied by the second."""

    name: str
    kind: Literal["sum", "ratio", "convert"]
    parts: list[Part] | None = None
    scale: float | None = None
    constant: float | None = None
    unit: str | None = None


def _written(found: StudyStatus) -> dict[str, Any]:
    """Give the keys that the study states, as forms show them."""
    return found.study.model_dump(mode="json", exclude_unset=True) if found.study else {}


@cache
def _zones() -> list[str]:
    """List the time zones to choose from."""
    return sorted(zone for zone in available_timezones() if "/" in zone or zone == "UTC")


@router.get("/studies/{study}/settings", include_in_schema=False)
def settings(workspace: TheWorkspace, jobs: TheJobs, path: StudyFile) -> Response:
    """Show the form for names, targets, timing, horizons and models."""
    found = opened_study(workspace, path)
    study = workspace.load(path)
    usual = [name for name, model in MODELS.items() if not model.pretrained and not name.endswith("-published")]
    members = [*(name for name in usual if name not in ALWAYS), *(study.members or ())]
    return page(
        "settings",
        it=found,
        jobs=jobs.to_tell(path),
        written=_written(found),
        timings=timings(study),
        target=study.all_target_sources,
        asked=keys_to_ask(path, study),
        zones=_zones(),
        members={name: translate(f"models.{name}") if name in MODELS else "" for name in members},
        draft=next((draft for draft in Draft.all(workspace) if draft.made == path), None),
    )


@router.get("/studies/{study}/plans/{plan}", include_in_schema=False)
def plans(workspace: TheWorkspace, jobs: TheJobs, path: StudyFile, plan: str) -> Response:
    """Show the form of one plan, or of the warnings."""
    if plan not in PLAN_PAGES:
        raise Missing("web.no_page")
    found = opened_study(workspace, path)
    study = workspace.load(path)
    # This refuses a sum whose part is missing or circular.
    parts_first(study)
    return page(
        "plans",
        it=found,
        jobs=jobs.to_tell(path),
        written=_written(found) | written_plans(path, study),
        plan=plan,
        plans=PLAN_PAGES,
        legs=list(leg_units(study, study.target)),
        futures=_possible_futures(study),
    )


def _possible_futures(study: Study) -> list[str]:
    """List the series that a hedge may use. A target is one only if it is itself a future."""
    targets = {name: study.series[name] for name in study.targets or [study.target]}
    spot = {name for name, spec in targets.items() if not (marks_rolls(spec) or spec.bar)}
    prices = [name for name, spec in study.series.items() if spec.kind == "number" and not spec.known_ahead]
    return [name for name in prices if name not in spot or (study.hedge and name in study.hedge.futures)]


@router.patch("/api/studies/{study}", tags=["studies"])
def edit(
    workspace: TheWorkspace,
    jobs: TheJobs,
    path: StudyFile,
    keys: Annotated[dict[str, Any], Body()],
    run: bool = False,
    revision: Annotated[str | None, Header(include_in_schema=False)] = None,
) -> Made:
    """Lay keys over the study file's, as a JSON merge patch: null removes one. `run` then starts an update.

    `names` gives series new names, by their old ones. The whole study is checked against its data first.
    """
    edit_study(workspace, path, keys, busy=bool(jobs.under_way(path)), seen=revision)
    return job_page(jobs.submit(Update(path))) if run else study_page(workspace, path)


@router.get("/studies/{study}/derived", include_in_schema=False)
def derived_page(workspace: TheWorkspace, jobs: TheJobs, path: StudyFile) -> Response:
    """Show the form of each derived series, and one for another."""
    found = opened_study(workspace, path)
    study = workspace.load(path)
    latest = latest_values(path, study, study.target) if any(spec.derived for spec in study.series.values()) else {}
    return page("derived", it=found, jobs=jobs.to_tell(path), latest=latest)


@router.post("/api/studies/{study}/derived", tags=["studies"])
def save_derived(workspace: TheWorkspace, path: StudyFile, derived: Derived, replace: bool = False) -> Made:
    """Add a derived series or, with `replace`, give the one of that name another formula."""
    study = workspace.load(path)
    with at_field("name"):
        taken = [name for name, spec in study.series.items() if not (replace and spec.derived and name == derived.name)]
        name = tidy_name(derived.name, taken)
    keys = _formula(derived) | {"scale": derived.scale, "unit": derived.unit}
    try:
        edit_study(workspace, path, {"series": {name: keys}})
    except InputError as error:
        error.at = error.at[2:] if error.at[:2] == ("series", name) else error.at
        raise
    return study_page(workspace, path, "/derived")


def _formula(derived: Derived) -> dict[str, Any]:
    """Write a derived series' formula as the keys of its table, and remove those of any other."""
    parts = derived.parts or []
    names = [part.series for part in parts]
    if len(set(names)) < len(names):
        raise InputError("web.part_twice").within("parts")
    keys: dict[str, Any] = dict.fromkeys(("sum", "ratio", "convert", "rate", "constant"))
    if derived.kind == "sum" and parts:
        weights = Whole({part.series: 1 if part.weight is None else part.weight for part in parts})
        return keys | {"sum": weights, "constant": derived.constant}
    if len(names) != 2:
        raise InputError("web.two_parts").within("parts")
    return keys | ({"ratio": names} if derived.kind == "ratio" else {"convert": names[0], "rate": names[1]})
