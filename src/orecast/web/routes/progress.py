"""Following a job, and cancelling it."""

from typing import Annotated, Any, Literal

from fastapi import APIRouter, Query
from fastapi.responses import RedirectResponse, Response
from pydantic import BaseModel

from orecast.io.output import records
from orecast.web.context import Made, TheJob, TheJobs, TheWorkspace, job_page, page
from orecast.web.forms import Refusal
from orecast.web.jobs import Job, State
from orecast.web.status import study_status
from orecast.web.workspace import Workspace

router = APIRouter()

# The longest that a request waits for a job to end, before it answers with the progress so far.
LONGEST_WAIT_SECONDS = 5


class JobSummary(BaseModel):
    """A job's progress, or how it ended."""

    id: str
    state: State
    done: int
    total: int
    # Progress, or why it failed, or a what-if's answer, in words.
    text: str
    what_if: list[dict[str, Any]] | None
    # The page that shows what it did, and where the study's forms would mend its failure.
    page: str
    refusal: Refusal | None
    # From 1 on, the pages show its forecast, though its files are written only once it is done. At 2 they say more.
    showings: int


def _result_page(workspace: Workspace, job: Job) -> str:
    """Name the page that shows what a job did."""
    tab = f"/what-if?job={job.key}" if job.changes else "/note" if job.writes_note else ""
    return f"/studies/{workspace.key(job.study, job.target)}{tab}"


@router.get("/jobs/{job}", include_in_schema=False)
def job_progress(workspace: TheWorkspace, jobs: TheJobs, job: TheJob) -> Response:
    """Show a job's progress with that of the jobs before it, or why it did not finish."""
    if job.state == "done":
        return RedirectResponse(_result_page(workspace, job), 303)
    found = study_status(workspace, workspace.find(workspace.key(job.study)), job.target)
    ahead = [other for other in jobs.under_way() if other.queued_at < job.queued_at]
    return page("job", it=found, job=job, ahead=[(other, study_status(workspace, other.study)) for other in ahead])


@router.get("/api/jobs/{job}", tags=["jobs"])
def progress(
    workspace: TheWorkspace,
    job: TheJob,
    wait: Annotated[float, Query(ge=0, le=LONGEST_WAIT_SECONDS)] = 0,
    until: Literal["ended", "shown"] = "ended",
) -> JobSummary:
    """Tell how far a job has come, and how it ended. The answer comes at `until`, or after `wait` seconds."""
    if job.active:
        (job.ready if until == "shown" else job.ended).wait(wait)
    # Read first, since the rest of an outcome is set before it.
    state = job.state
    failure = job.failure
    return JobSummary(
        id=job.key,
        state=state,
        done=job.done,
        total=job.total,
        text=job.text,
        what_if=records(job.answer.forecast) if job.answer else None,
        page=_result_page(workspace, job),
        showings=job.showings,
        refusal=Refusal(detail=str(failure), text=str(failure), fields=failure.fields, page=failure.page)
        if failure
        else None,
    )


@router.post("/api/jobs/{job}/cancel", tags=["jobs"])
def cancel(jobs: TheJobs, job: TheJob) -> Made:
    """Stop a job, or take it out of the line. One that has issued its forecast goes on to write its results."""
    jobs.cancel(job)
    return job_page(job)
