"""What pages and endpoints ask for by their parameters' types."""

from pathlib import Path
from typing import Annotated

from fastapi import Depends, Request

from orecast.api.drafts import Draft
from orecast.api.workspace import Workspace
from orecast.web.jobs import Job, Jobs


async def _workspace(request: Request) -> Workspace:
    return request.app.state.workspace


async def _jobs(request: Request) -> Jobs:
    return request.app.state.jobs


TheWorkspace = Annotated[Workspace, Depends(_workspace)]
TheJobs = Annotated[Jobs, Depends(_jobs)]


def _study(study: str, workspace: TheWorkspace) -> Path:
    return workspace.find(study)


def _draft(draft: str, workspace: TheWorkspace) -> Draft:
    return Draft.find(workspace, draft)


async def _job(job: str, jobs: TheJobs) -> Job:
    return jobs.find(job)


StudyFile = Annotated[Path, Depends(_study)]
TheDraft = Annotated[Draft, Depends(_draft)]
TheJob = Annotated[Job, Depends(_job)]
