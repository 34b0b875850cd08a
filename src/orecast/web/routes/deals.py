"""The record of real purchases and sales in the app: its page, and the endpoints that its forms post to."""

from pathlib import Path
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Form, Query
from fastapi.responses import Response

from orecast.api.deals import deals, savings
from orecast.config.deals import Side
from orecast.config.decisions import typed_number
from orecast.config.study import Study, for_target
from orecast.io.output import csv_bytes, records
from orecast.live.gate import local_now
from orecast.live.savings import yard_savings
from orecast.messages import InputError, at_field
from orecast.report.deals import savings_html
from orecast.runner.deals import deal_entries
from orecast.runner.studies import as_date
from orecast.web.context import (
    Files,
    Made,
    OneTarget,
    OpenedOn,
    StudyFile,
    Texts,
    TheJobs,
    TheWorkspace,
    job_page,
    named_uploads,
    page,
)
from orecast.web.drafts import save_uploads
from orecast.web.forms import check_day
from orecast.web.status import opened_study
from orecast.web.tasks import RecordDeals
from orecast.web.workspace import Workspace

router = APIRouter()

DEAL_ROWS = 30
MOST_DEAL_ROWS = 3000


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
    total = yard_savings(savings(path)) if study.targets[1:] else saved[:0]
    return page(
        "deals",
        it=opened_study(workspace, path, target),
        jobs=jobs.to_tell(path),
        study=study,
        rows=listed[:rows],
        more=min(10 * rows, MOST_DEAL_ROWS) if rows < min(len(listed), MOST_DEAL_ROWS) else None,
        savings=savings_html(saved) if len(saved) else None,
        total=savings_html(total) if len(total) else None,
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
    opened_on: OpenedOn = None,
) -> Made:
    """Record a typed deal or spreadsheets of deals, or remove or accept deals by their numbers; then update."""
    study = _turned_to(workspace, path, target)
    uploads = named_uploads(files)
    typed = [(study.target, quantity, price)] if quantity.strip() or price.strip() else []
    if not (typed or uploads or remove or accept):
        raise InputError("deals.nothing_given")
    if typed:
        with at_field("quantity"):
            if typed_number(quantity, "deals.bad_figure") <= 0:
                raise InputError("deals.bad_quantity", found=quantity)
        with at_field("price"):
            typed_number(price, "deals.bad_figure")
        check_day(on, opened_on, local_now(study, study.target).date())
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
        raise InputError("study.missing_key", key="lots").within("lots")
    for name, count in held.items():
        with at_field("lots", name):
            deal_entries(study, study.target, None, held={name: count})
    return job_page(jobs.submit(RecordDeals(path, target=target, arguments={"held": held, "accept": accept})))
