"""The list of studies: the examples, deleting and restoring, and the description of the endpoints."""

from typing import Any, Literal

from fastapi import APIRouter, Request
from fastapi.responses import Response
from pydantic import BaseModel

from orecast.demos import write_demo
from orecast.io.output import records
from orecast.messages import InputError
from orecast.web.context import Made, StudyFile, TheJobs, TheTarget, TheWorkspace, job_page, page, study_page
from orecast.web.drafts import Draft
from orecast.web.status import StudyStatus, study_status, study_statuses
from orecast.web.tasks import Update
from orecast.web.trash import delete_study, deleted_studies, restore_study
from orecast.web.workspace import Workspace, unused

router = APIRouter()


class StudyListing(BaseModel):
    """A study, with its latest forecast and warnings."""

    id: str
    title: str
    file: str
    # The call in words, and its rows. Both are empty before the first update.
    lines: list[str]
    forecast: list[dict[str, Any]]
    warnings: list[str]
    trouble: str | None
    # The `id` of each of its `targets`, which stands in an address as the study's does.
    targets: dict[str, str]


@router.get("/", include_in_schema=False)
def home(workspace: TheWorkspace, jobs: TheJobs, deleted: bool = False) -> Response:
    """Show every study, the uploads that are unfinished, and the trash."""
    return page(
        "home",
        studies=study_statuses(workspace),
        jobs=jobs,
        drafts=[draft for draft in Draft.all(workspace) if not draft.state.study],
        deleted=deleted_studies(workspace),
        just_deleted=deleted,
        workspace=workspace,
    )


@router.get("/docs", include_in_schema=False)
def docs(request: Request) -> Response:
    """Show the JSON endpoints. FastAPI's own page would load its scripts from another site."""
    return page("docs", paths=request.app.openapi()["paths"])


@router.post("/api/demos/{name}", tags=["studies"])
def demo(name: Literal["scrap", "ore", "soybean", "wti", "yard"], workspace: TheWorkspace, jobs: TheJobs) -> Made:
    """Write an example study, and start its first run."""
    return job_page(jobs.submit(Update(write_demo(name, unused(workspace.root, f"{name}-demo")))))


def _summary(workspace: Workspace, found: StudyStatus) -> StudyListing:
    """Describe a study and its latest forecast. Of many targets it gives the totals, and each one's rows."""
    totals = [line for orders in (found.yard.orders if found.yard else ()) for line in orders.lines]
    rows = [
        row
        for each in found.targets
        if each.briefing
        for row in records(each.briefing.forecast.assign(target=each.target))
    ]
    return StudyListing(
        id=found.key,
        title=found.title,
        file=found.path.relative_to(workspace.root).as_posix(),
        lines=found.briefing.lines if found.briefing else totals,
        forecast=records(found.briefing.forecast) if found.briefing else rows,
        warnings=found.warnings,
        trouble=found.trouble,
        targets=found.target_keys,
    )


@router.get("/api/studies", tags=["studies"])
def list_studies(workspace: TheWorkspace) -> list[StudyListing]:
    """List every study in the folder, with its latest call and warnings."""
    return [_summary(workspace, each) for each in study_statuses(workspace)]


@router.get("/api/studies/{study}", tags=["studies"])
def latest(workspace: TheWorkspace, path: StudyFile, target: TheTarget) -> StudyListing:
    """Read the forecast and warnings in force. Nothing is run."""
    return _summary(workspace, study_status(workspace, path, target))


@router.delete("/api/studies/{study}", tags=["studies"])
def delete(workspace: TheWorkspace, jobs: TheJobs, path: StudyFile) -> Made:
    """Move a study to the trash folder, with its data, ledger and results."""
    if jobs.under_way(path):
        raise InputError("web.wait_for_run")
    delete_study(workspace, path)
    jobs.forget(path)
    return Made(id=workspace.key(path), page="/?deleted=1#trash")


@router.get("/api/trash", tags=["studies"])
def list_trash(workspace: TheWorkspace) -> list[dict[str, Any]]:
    """List the studies that were deleted, the latest first."""
    return [{"id": key, "title": each.title, "at": each.at} for key, each in deleted_studies(workspace).items()]


@router.post("/api/trash/{deleted}/restore", tags=["studies"])
def restore(workspace: TheWorkspace, deleted: str) -> Made:
    """Put a deleted study back."""
    return study_page(workspace, restore_study(workspace, deleted))
