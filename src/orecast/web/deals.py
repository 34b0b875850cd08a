"""The record of real purchases and sales in the app: its page, and the endpoints that its forms post to."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Form, Query
from fastapi.responses import Response

from orecast.api import daily
from orecast.api.deals import deals, savings
from orecast.backtest.walk import Progress
from orecast.config.deals import Side
from orecast.config.study import Study, for_target
from orecast.io.output import csv_bytes, records
from orecast.live.gate import local_now
from orecast.messages import InputError
from orecast.report.deals import savings_html
from orecast.runner.deals import deal_entries
from orecast.runner.places import results_folder
from orecast.runner.studies import as_date
from orecast.web.context import OneTarget, StudyFile, TheJobs, TheWorkspace, page
from orecast.web.drafts import save_uploads
from orecast.web.endpoints import Files, Made, job_page, named_uploads
from orecast.web.jobs import Update, raise_first
from orecast.web.workspace import Workspace, study_status

router = APIRouter()

DEAL_ROWS = 30
MOST_DEAL_ROWS = 3000
Texts = Annotated[list[str], Form(default_factory=list)]


@dataclass(frozen=True)
class RecordDeals(Update):
    """An update that is given deals or lots held, as the arguments of `orecast.update`."""

    arguments: Mapping[str, Any] = field(default_factory=dict)

    def run(self, workspace: Workspace, progress: Progress) -> None:
        """Update the study, and write its reports. A deal of one target may change the orders of all."""
        study = workspace.load(self.study)
        folder = results_folder(self.study)
        arguments = self.arguments
        if not study.targets:
            daily.update(self.study, out=folder, progress=progress, **arguments)
            return
        if "held" in arguments:
            # Only an update of one target takes lots.
            daily.update(self.study, target=self.target, progress=progress, **arguments)
            arguments = {}
        raise_first(daily.update_all(self.study, out=folder, progress=progress, **arguments))


def _turned_to(workspace: Workspace, path: Path, target: str | None) -> Study:
    """Load a study, turned to the one of its `targets` that the address names."""
    study = workspace.load(path)
    return for_target(study, target) if target else study


@router.get("/studies/{study}/deals", include_in_schema=False)
def deals_page(
    workspace: TheWorkspace,
    jobs: TheJobs,
    path: StudyFile,
    target: OneTarget,
    rows: Annotated[int, Query(ge=1, le=MOST_DEAL_ROWS)] = DEAL_ROWS,
) -> Response:
    """Show the forms for deals and lots held, each month's savings, and the deals to remove or accept."""
    study = _turned_to(workspace, path, target)
    listed = deals(path, target=target).sort_values("status", key=lambda status: status != "held", kind="stable")
    saved = savings(path, target=target)
    return page(
        "deals",
        it=study_status(workspace, path, target),
        job=jobs.last_update(path),
        study=study,
        date=local_now(study, study.target).date(),
        rows=listed[:rows],
        more=min(10 * rows, MOST_DEAL_ROWS) if rows < min(len(listed), MOST_DEAL_ROWS) else None,
        savings=savings_html(saved) if len(saved) else None,
    )


@router.get("/studies/{study}/deals/{name}.csv", include_in_schema=False)
def table_file(workspace: TheWorkspace, path: StudyFile, name: Literal["deals", "savings"]) -> Response:
    """Send all targets' deals or savings as CSV."""
    workspace.load(path)
    return Response(csv_bytes(deals(path) if name == "deals" else savings(path)), media_type="text/csv")


@router.get("/api/studies/{study}/deals", tags=["studies"])
def list_deals(workspace: TheWorkspace, path: StudyFile) -> list[dict[str, Any]]:
    """List the recorded purchases and sales, the newest first."""
    workspace.load(path)
    return records(deals(path))


@router.get("/api/studies/{study}/savings", tags=["studies"])
def list_savings(workspace: TheWorkspace, path: StudyFile) -> list[dict[str, Any]]:
    """Compare each month's deals with the market, and with the plan."""
    workspace.load(path)
    return records(savings(path))


@router.post("/api/studies/{study}/deals", tags=["jobs"])
def record_deals(
    workspace: TheWorkspace,
    jobs: TheJobs,
    path: StudyFile,
    target: OneTarget,
    files: Files,
    remove: Texts,
    accept: Texts,
    side: Annotated[Side, Form()] = "bought",
    quantity: Annotated[str, Form()] = "",
    price: Annotated[str, Form()] = "",
    on: Annotated[str | None, Form(description="The date of the deal")] = None,
) -> Made:
    """Record a typed deal or spreadsheets of deals, or remove or accept deals by their numbers; then update."""
    study = _turned_to(workspace, path, target)
    uploads = named_uploads(files)
    typed = [(study.target, quantity, price)] if quantity.strip() or price.strip() else []
    if not (typed or uploads or remove or accept):
        raise InputError("deals.nothing_given")
    folder = workspace.new_scratch()
    arguments: dict[str, Any] = {
        "bought": typed if side == "bought" else [],
        "sold": typed if side == "sold" else [],
        "deals": save_uploads(folder, uploads),
        "remove_deal": [f"{study.target}={number}" for number in remove],
        "accept_deal": [f"{study.target}={number}" for number in accept],
    }
    # What cannot be read is refused now, while the form still holds it.
    deal_entries(study, None if study.targets[1:] else study.target, as_date(on or None), **arguments)
    return job_page(jobs.submit(RecordDeals(path, target=target, arguments=arguments | {"on": on}), folder))


@router.post("/api/studies/{study}/held", tags=["jobs"])
def record_lots(
    workspace: TheWorkspace,
    jobs: TheJobs,
    path: StudyFile,
    target: OneTarget,
    future: Texts,
    lots: Texts,
    accept: Annotated[bool, Form(description="Take in an implausible position")] = False,
) -> Made:
    """Record the lots held of each of the hedge's futures, negative if short; then update."""
    study = _turned_to(workspace, path, target)
    if not (held := {name: count for name, count in zip(future, lots, strict=False) if count.strip()}):
        raise InputError("deals.bad_lots", found="")
    deal_entries(study, study.target, None, held=held)
    return job_page(jobs.submit(RecordDeals(path, target=target, arguments={"held": held, "accept": accept})))
