"""The daily round: Today, the morning screen of many targets and the stored values, and the updates that they start."""

from collections import Counter
from datetime import date
from typing import Annotated, Any

from fastapi import APIRouter, Form, Query
from fastapi.responses import Response

from orecast.api import daily
from orecast.config.base import Config
from orecast.config.decisions import View, as_views, typed_number
from orecast.config.study import Study, for_target, with_today
from orecast.config.yard import PLANS, Table
from orecast.io.grid import amount
from orecast.io.output import records
from orecast.live.gate import local_now
from orecast.messages import InputError, at_field
from orecast.runner.studies import as_date, existing_store, source_named
from orecast.store import journal, ledger
from orecast.store.database import opened
from orecast.web.context import (
    Files,
    Made,
    OneTarget,
    OpenedOn,
    StudyFile,
    TheJobs,
    TheTarget,
    TheWorkspace,
    job_page,
    named_uploads,
    page,
)
from orecast.web.drafts import save_uploads
from orecast.web.forms import check_day
from orecast.web.jobs import Job
from orecast.web.routes.results import DOWNLOADS, YARD_DOWNLOADS
from orecast.web.status import StudyStatus, opened_study
from orecast.web.tasks import Undo, Update

router = APIRouter()

VALUE_ROWS = 20
MOST_VALUE_ROWS = 2000


class StoredValue(Config):
    """One value of one series. An empty name is the target."""

    series: str = ""
    date: str


@router.get("/studies/{study}", include_in_schema=False)
def today(workspace: TheWorkspace, jobs: TheJobs, path: StudyFile, target: TheTarget) -> Response:
    """Show the latest forecast, and the form for today's data."""
    found = opened_study(workspace, path, target)
    study = found.study
    assert study
    if found.targets:
        return _morning(found, study, jobs.to_tell(path))
    return page(
        "today",
        it=found,
        jobs=jobs.to_tell(path),
        downloads=[name for name in DOWNLOADS if found.briefing and (found.folder / name).exists()],
        typable=study.sources,
        views=_open_views(found),
    )


def _open_views(found: StudyStatus) -> list[View]:
    """List the user's newest view for each horizon, of those that have not come due."""
    if not (found.study and found.briefing and (store := existing_store(found.path, found.study))):
        return []
    issue = found.briefing.issue
    with opened(store) as database:
        views = ledger.views(database, issue.subject, issue.origin, journal.undone_updates(database))
    return list({view.horizon: view for view in views}.values())


def _morning(found: StudyStatus, study: Study, jobs: list[Job]) -> Response:
    """Show all targets' calls and orders, and one form for their quotes and stocks."""
    briefings = {each.target: each.briefing for each in found.targets if each.briefing}
    tables = {plan: table for plan in PLANS if (table := getattr(study, plan))}
    newest = max((briefing.issue.origin for briefing in briefings.values()), default=None)
    held = _held_values(found)
    notices = Counter(notice for each in found.targets if each.words for notice in each.words.notices)
    return page(
        "morning",
        it=found,
        jobs=jobs,
        late=[name for name, briefing in briefings.items() if briefing.issue.origin != newest],
        held=held,
        shared=[notice for notice, count in notices.items() if count > 1 and notice not in held],
        plans=list(tables),
        copied=[plan for plan, table in tables.items() if study.targets[1:] and _is_copied(table)],
        downloads=[name for name in YARD_DOWNLOADS if found.yard and (found.folder / name).exists()],
    )


def _held_values(found: StudyStatus) -> dict[str, tuple[str, date | None]]:
    """Give the series of each value that is held back, by its notice, and its date if it can be discarded.

    Every target that reads a series tells of it. What a study's own file holds back is mended in that file.
    """
    holds = [hold for each in found.targets if each.briefing for hold in each.briefing.entry.held]
    of_files = {(hold.series, hold.rows[-1]["date"]) for hold in holds if hold.via == "file"}
    return {
        text: (series, None if (series, str(day)) in of_files else day)
        for each in found.targets
        if each.summary and each.words
        for text, (series, day) in zip(each.words.held, each.summary.held_values, strict=False)
    }


def _is_copied(table: Table) -> bool:
    """Tell whether a plan gives all targets the same keys, and no limit that they share."""
    grades = list(table.each.values())
    return not table.together and all(grade == grades[0] for grade in grades)


@router.get("/studies/{study}/data", include_in_schema=False)
def data(
    workspace: TheWorkspace,
    jobs: TheJobs,
    path: StudyFile,
    target: OneTarget,
    series: str | None = None,
    rows: Annotated[int, Query(ge=1, le=MOST_VALUE_ROWS)] = VALUE_ROWS,
) -> Response:
    """List one series' latest values, to edit, remove or accept."""
    found = opened_study(workspace, path, target)
    if not (found.study and found.briefing):
        return page("data", it=found, jobs=jobs.to_tell(path))
    names = list(found.briefing.entry.series)
    series = series if series in names else next((n for n in found.study.sources if n in names), names[0])
    values = daily.values(path, series=series, target=target)
    # A slip that no later value has passed yet waits for the user's word, as Today says.
    values["waits"] = (values.status == "left out") & ~values.status.isin(["used", "accepted"]).cummax()
    more = min(5 * rows, MOST_VALUE_ROWS) if rows < min(len(values), MOST_VALUE_ROWS) else None
    return page("data", it=found, jobs=jobs.to_tell(path), names=names, series=series, rows=values[:rows], more=more)


@router.post("/api/studies/{study}/update", tags=["jobs"])
def update(
    workspace: TheWorkspace,
    jobs: TheJobs,
    path: StudyFile,
    target: TheTarget,
    files: Files,
    series: Annotated[list[str], Form(default_factory=list, description="The series of each quote, if not the target")],
    quote: Annotated[list[str], Form(default_factory=list)],
    accept: Annotated[list[str], Form(default_factory=list, description="Series whose implausible data is taken in")],
    horizon: Annotated[list[str], Form(default_factory=list, description="The horizon of each view")],
    view: Annotated[list[str], Form(default_factory=list, description="Your own forecasts of the price")],
    withdraw_view: Annotated[list[int], Form(default_factory=list, description="The horizons of views to withdraw")],
    stock_of: Annotated[list[str], Form(default_factory=list, description="The target of each stock, if many")],
    stock: Annotated[list[str], Form(default_factory=list)],
    sale_stock: Annotated[list[str], Form(default_factory=list)],
    reason: Annotated[str | None, Form(description="Why you hold those views")] = None,
    on: Annotated[str | None, Form(description="The date of the quotes")] = None,
    opened_on: OpenedOn = None,
) -> Made:
    """Take in exports under any name and typed quotes, if there are any, and issue the forecast."""
    study = workspace.load(path)
    quotes = _filled(series, quote, target)
    stocks = {"buying": _filled(stock_of, stock, target), "selling": _filled(stock_of, sale_stock, target)}
    _check_typed(study, quotes, stocks)
    if quotes:
        with at_field("on"):
            as_date(None if on in ("today", "今天") else on or None)
        check_day(on, opened_on, local_now(study, study.target).date())
    if study.targets[1:] and not target and (any(view) or withdraw_view):
        raise InputError("desk.which_target", count=len(study.targets))
    views = {steps: price for steps, price in zip([*horizon, *[""] * len(view)], view, strict=False) if price.strip()}
    for steps, price in views.items():
        with at_field("view", steps):
            as_views({steps: price}, None)
    as_views(views, reason)
    uploads = named_uploads(files)
    folder = workspace.new_scratch()
    task = Update(
        path,
        save_uploads(folder, uploads),
        quotes,
        on if quotes else None,
        stocks,
        accept=accept,
        views=views,
        reason=reason,
        withdrawn_views=withdraw_view,
        target=target,
    )
    return job_page(jobs.submit(task, folder))


def _filled(names: list[str], typed: list[str], target: str | None) -> dict[str, str]:
    """Pair the fields that were filled in with their names. One with no name is the target's."""
    pairs = zip([*names, *[""] * len(typed)], typed, strict=False)
    return {name or target or "": text.strip() for name, text in pairs if text.strip()}


def _check_typed(study: Study, quotes: dict[str, str], stocks: dict[str, dict[str, str]]) -> None:
    """Refuse a mistyped quote or stock at its field, before it waits in the line."""
    for name, text in quotes.items():
        if study.series[source := source_named(study, name)].kind == "number" and not amount(text):
            raise InputError("daily.not_a_quote", found=text[:60]).within("quote", source)
    for plan, counts in stocks.items():
        for name, text in counts.items():
            own = for_target(study, name or study.target)
            with at_field("stock_of", own.target, plan):
                count = typed_number(text, "yard.bad_stock")
                with_today(own, *((count, None) if plan == "buying" else (None, count)))


@router.get("/api/studies/{study}/values", tags=["studies"])
def values(
    workspace: TheWorkspace, path: StudyFile, target: OneTarget, series: str | None = None
) -> list[dict[str, Any]]:
    """List the stored values, the newest first, with where each came from and whether it is used."""
    workspace.load(path)
    return records(daily.values(path, series=series, target=target))


@router.post("/api/studies/{study}/remove", tags=["jobs"])
def remove(workspace: TheWorkspace, jobs: TheJobs, path: StudyFile, target: TheTarget, value: StoredValue) -> Made:
    """Withdraw a stored value, and the forecast that was issued from it."""
    workspace.load(path)
    return job_page(jobs.submit(Update(path, removals=[(value.series or target or "", value.date)], target=target)))


@router.post("/api/studies/{study}/undo", tags=["jobs"])
def undo(workspace: TheWorkspace, jobs: TheJobs, path: StudyFile, target: TheTarget) -> Made:
    """Take back the values, stocks and views of the last update that changed any."""
    if not (jobs.under_way(path) or opened_study(workspace, path, target).can_undo):
        raise InputError("daily.nothing_to_undo", file=path.name)
    return job_page(jobs.submit(Undo(path, target)))
