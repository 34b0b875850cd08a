"""What pages and endpoints share: what they ask for by their parameters' types, and how they answer."""

from pathlib import Path
from typing import Annotated, Any

from fastapi import Depends, File, Form, Request, UploadFile
from jinja2 import ChoiceLoader, PackageLoader
from pydantic import BaseModel
from starlette.responses import HTMLResponse, JSONResponse, Response

from orecast.config.base import SHARES
from orecast.messages import InputError
from orecast.report.parts import TEMPLATES
from orecast.report.text import short_names
from orecast.report.words import joined
from orecast.web.drafts import Draft, Upload
from orecast.web.forms import Refusal, with_unit
from orecast.web.jobs import Job, Jobs
from orecast.web.workspace import Workspace


async def _workspace(request: Request) -> Workspace:
    """Give the app's workspace."""
    return request.app.state.workspace


async def _jobs(request: Request) -> Jobs:
    """Give the app's queue of jobs."""
    return request.app.state.jobs


TheWorkspace = Annotated[Workspace, Depends(_workspace)]
TheJobs = Annotated[Jobs, Depends(_jobs)]


def _study(study: str, workspace: TheWorkspace) -> Path:
    """Find the study file that the address names."""
    return workspace.find(study)


def _target(study: str, path: Annotated[Path, Depends(_study)], workspace: TheWorkspace) -> str | None:
    """Find the one of the study's `targets` that the address names, if it names any."""
    return workspace.find_target(path, study)


def _one_target(study: str, path: Annotated[Path, Depends(_study)], workspace: TheWorkspace) -> str | None:
    """Find the one of the study's `targets` that the address names, or else the first. Without them there is none."""
    return workspace.find_target(path, study) or next(iter(workspace.load(path).targets), None)


def _draft(draft: str, workspace: TheWorkspace) -> Draft:
    """Find the draft that the address names."""
    return Draft.find(workspace, draft)


async def _job(job: str, jobs: TheJobs) -> Job:
    """Find the job that the address names."""
    return jobs.find(job)


StudyFile = Annotated[Path, Depends(_study)]
TheTarget = Annotated[str | None, Depends(_target)]
OneTarget = Annotated[str | None, Depends(_one_target)]
TheDraft = Annotated[Draft, Depends(_draft)]
TheJob = Annotated[Job, Depends(_job)]
Files = Annotated[list[UploadFile], File(default_factory=list)]
Texts = Annotated[list[str], Form(default_factory=list)]
OpenedOn = Annotated[str | None, Form(description="The date that the form showed at first, which must still be today")]

MOST_FILES = 100


def named_uploads(files: list[UploadFile]) -> list[Upload]:
    """Name the uploaded files, and refuse too many."""
    if len(files) > MOST_FILES:
        raise InputError("web.too_many_files", limit=MOST_FILES)
    return [(file.filename, file.file) for file in files if file.filename]


class Made(BaseModel):
    """The study, draft or job that a request made or changed, and the page that shows it."""

    id: str
    page: str


def study_page(workspace: Workspace, path: Path, tab: str = "") -> Made:
    """Point to one of a study's pages."""
    return Made(id=workspace.key(path), page=f"/studies/{workspace.key(path)}{tab}")


def job_page(job: Job) -> Made:
    """Point to a job's page."""
    return Made(id=job.key, page=f"/jobs/{job.key}")


_PAGES = TEMPLATES.overlay(loader=ChoiceLoader([PackageLoader("orecast.web"), PackageLoader("orecast.report")]))


_PAGES.globals = {
    **_PAGES.globals,
    "joined": joined,
    "short_names": short_names,
    "with_unit": with_unit,
    "SHARES": SHARES,
}


def page(template: str, /, status: int = 200, **values: Any) -> HTMLResponse:
    """Render a page."""
    return HTMLResponse(_PAGES.get_template(f"{template}.html").render(**values), status)


def refusal(request: Request, status: int, why: str | Refusal) -> Response:
    """Refuse a request: as JSON for an endpoint, and otherwise as a page."""
    refused = why if isinstance(why, Refusal) else Refusal(detail=why, text=why)
    if request.scope["path"].startswith("/api/"):
        return JSONResponse(refused.model_dump(), status)
    return page("refusal", status, text=refused.detail, bare=status in (400, 401))
