"""What pages and endpoints share: what they ask for by their parameters' types, and how they answer."""

from pathlib import Path
from typing import Annotated, Any

from fastapi import Depends, Request
from jinja2 import ChoiceLoader, PackageLoader
from starlette.responses import HTMLResponse, JSONResponse, Response

from orecast.report.parts import TEMPLATES
from orecast.report.words import joined
from orecast.web.drafts import Draft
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


_PAGES = TEMPLATES.overlay(loader=ChoiceLoader([PackageLoader("orecast.web"), PackageLoader("orecast.report")]))


def page(template: str, /, status: int = 200, **values: Any) -> HTMLResponse:
    """Render a page."""
    return HTMLResponse(_PAGES.get_template(f"{template}.html").render(joined=joined, **values), status)


def refusal(request: Request, status: int, text: str) -> Response:
    """Refuse a request: as JSON for an endpoint, and otherwise as a page."""
    if request.scope["path"].startswith("/api/"):
        return JSONResponse({"detail": text}, status)
    return page("refusal", status, text=text, bare=status in (400, 401))
