"""The pages. None changes anything."""

from datetime import date
from functools import cache
from pathlib import Path
from typing import Annotated, Any, Literal
from zoneinfo import available_timezones

from fastapi import APIRouter, Query, Request
from fastapi.responses import RedirectResponse, Response

from orecast.api import daily
from orecast.config.study import Study
from orecast.config.yard import PLANS, Table
from orecast.decisions.trading import leg_units
from orecast.forecasters.registry import ALWAYS, MODELS
from orecast.io.output import csv_bytes, result_path
from orecast.live.gate import local_now
from orecast.messages import InputError, translate
from orecast.panel.derived import parts_first
from orecast.panel.ticks import decimals, price_step
from orecast.report.parts import render
from orecast.report.update_words import ledger_rows
from orecast.report.views import record_tables
from orecast.web import editing
from orecast.web.context import OneTarget, StudyFile, TheDraft, TheJob, TheJobs, TheTarget, TheWorkspace, page
from orecast.web.endpoints import job_text
from orecast.web.jobs import Job, Update, WhatIf
from orecast.web.workspace import Missing, StudyStatus, Workspace, study_status, study_statuses, target_folder

router = APIRouter(include_in_schema=False)

DOWNLOADS = ("report.html", "report.xlsx", "forecast.png", "summary.txt", "forecast.csv", "backtest.csv", "outlook.csv")
YARD_DOWNLOADS = ("plan.csv", "selling_plan.csv", "overview.csv")
LEDGER_ROWS = 300
VALUE_ROWS = 20
MOST_VALUE_ROWS = 2000
# What lies in the user's folder is shown, but never trusted to run.
_INERT = {"content-security-policy": "default-src 'none'; style-src 'unsafe-inline'; img-src data:; sandbox"}


@router.get("/")
def home(workspace: TheWorkspace, jobs: TheJobs) -> Response:
    """Show every study."""
    return page("home", studies=study_statuses(workspace), jobs=jobs, folder=workspace.root)


@router.get("/new")
def new(workspace: TheWorkspace, into: str | None = None) -> Response:
    """Show the form for uploading files."""
    return page("new", into=into and study_status(workspace, workspace.find(into)))


@router.get("/drafts/{draft}")
def choose(draft: TheDraft, into: str | None = None) -> Response:
    """Show a draft's series, to choose a target and drivers from."""
    study = into and study_status(draft.workspace, draft.workspace.find(into))
    return page("choose", key=draft.folder.name, surveys=draft.surveys(), reading=draft.reading, into=study)


def _opened(workspace: Workspace, path: Path, target: str | None = None) -> StudyStatus:
    """Read a study's status, or refuse one that cannot be opened."""
    if (found := study_status(workspace, path, target)).trouble:
        raise InputError("web.unopened", why=found.trouble)
    return found


def _written(found: StudyStatus) -> dict[str, Any]:
    """Give the keys that the study states, as forms show them."""
    return found.study.model_dump(mode="json", exclude_unset=True) if found.study else {}


@router.get("/studies/{study}")
def today(workspace: TheWorkspace, jobs: TheJobs, path: StudyFile, target: TheTarget) -> Response:
    """Show the latest forecast, and the form for today's data."""
    found = _opened(workspace, path, target)
    study = found.study
    assert study
    if found.targets:
        return _morning(found, study, jobs.last_update(path))
    return page(
        "today",
        it=found,
        job=jobs.last_update(path),
        downloads=[name for name in DOWNLOADS if (found.folder / name).exists()],
        typable=study.sources,
        date=local_now(study, study.target).date(),
    )


def _morning(found: StudyStatus, study: Study, job: Job | None) -> Response:
    """Show all targets' calls and orders, and one form for their quotes and stocks."""
    briefings = {each.target: each.briefing for each in found.targets if each.briefing}
    tables = {plan: table for plan in PLANS if (table := getattr(study, plan))}
    newest = max((briefing.issue.origin for briefing in briefings.values()), default=None)
    return page(
        "morning",
        it=found,
        job=job,
        # What a failed update was given stays in the form.
        typed=job.task if job and job.failure and isinstance(job.task, Update) else Update(found.path),
        late=[name for name, briefing in briefings.items() if briefing.issue.origin != newest],
        held=_held_values(found),
        plans=list(tables),
        copied=[plan for plan, table in tables.items() if study.targets[1:] and _is_copied(table)],
        downloads=[name for name in YARD_DOWNLOADS if found.yard and (found.folder / name).exists()],
        date=local_now(study, study.target).date(),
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


@cache
def _zones() -> list[str]:
    """List the time zones to choose from."""
    return sorted(zone for zone in available_timezones() if "/" in zone or zone == "UTC")


@router.get("/studies/{study}/settings")
def settings(workspace: TheWorkspace, path: StudyFile) -> Response:
    """Show the form for timing, horizons and models."""
    found = _opened(workspace, path)
    study = workspace.load(path)
    usual = [name for name, model in MODELS.items() if not model.pretrained and not name.endswith("-published")]
    members = [*(name for name in usual if name not in ALWAYS), *(study.members or ())]
    return page(
        "settings",
        it=found,
        written=_written(found),
        timings=editing.timings(study),
        target=study.all_target_sources,
        zones=_zones(),
        members={name: translate(f"models.{name}") if name in MODELS else "" for name in members},
    )


@router.get("/studies/{study}/plans/{plan}")
def plans(
    workspace: TheWorkspace, path: StudyFile, plan: Literal["buying", "selling", "hedge", "trading", "warnings"]
) -> Response:
    """Show the form of one plan, or of the warnings."""
    found = _opened(workspace, path)
    study = workspace.load(path)
    # This refuses a sum whose part is missing or circular.
    parts_first(study)
    written = _written(found) | editing.written_plans(path, study)
    return page("plans", it=found, written=written, plan=plan, legs=list(leg_units(study, study.target)))


@router.get("/studies/{study}/outlook")
def outlook(workspace: TheWorkspace, path: StudyFile, target: OneTarget) -> Response:
    """Show the year ahead, and the form for its budget."""
    return page("outlook", it=_opened(workspace, path, target))


@router.get("/studies/{study}/outlook.svg")
def outlook_chart(workspace: TheWorkspace, path: StudyFile, target: OneTarget) -> Response:
    """Send the chart of the year ahead."""
    if not (words := study_status(workspace, path, target).words) or not words.outlook:
        raise Missing("web.no_result")
    return Response(words.outlook.chart, headers=_INERT, media_type="image/svg+xml")


@router.get("/studies/{study}/what-if")
def what_if(workspace: TheWorkspace, path: StudyFile, target: OneTarget) -> Response:
    """Show the what-if form."""
    return page("what_if", it=_opened(workspace, path, target), answer=None, changes={})


@router.get("/studies/{study}/data")
def data(
    workspace: TheWorkspace,
    jobs: TheJobs,
    path: StudyFile,
    target: OneTarget,
    series: str | None = None,
    rows: Annotated[int, Query(ge=1, le=MOST_VALUE_ROWS)] = VALUE_ROWS,
) -> Response:
    """List one series' latest values, to edit, remove or accept."""
    found = _opened(workspace, path, target)
    if not (found.study and found.briefing):
        return page("data", it=found, job=jobs.last_update(path))
    names = list(found.briefing.entry.series)
    series = series if series in names else next((n for n in found.study.sources if n in names), names[0])
    values = daily.values(path, series=series, target=target)
    more = min(5 * rows, MOST_VALUE_ROWS) if rows < min(len(values), MOST_VALUE_ROWS) else None
    return page("data", it=found, job=jobs.last_update(path), names=names, series=series, rows=values[:rows], more=more)


@router.get("/studies/{study}/ledger")
def ledger(workspace: TheWorkspace, path: StudyFile, target: OneTarget) -> Response:
    """Show the live record and the issued forecasts."""
    found = _opened(workspace, path, target)
    if not found.briefing:
        return page("ledger", it=found)
    rows = daily.ledger(path, target=target, everything=True)
    record = found.briefing.record.query("count > 0 or corrected > 0")
    tick = found.summary.tick if found.summary else price_step(rows["last"].to_numpy())
    return page(
        "ledger",
        it=found,
        record=record.assign(verdict=[translate(f"report.{verdict.replace(' ', '_')}") for verdict in record.verdict]),
        rows=ledger_rows(rows.tail(LEDGER_ROWS), tick),
        more=len(rows) > LEDGER_ROWS,
        views=render("view_record.html", places=decimals(tick), **record_tables(found.briefing)),
    )


@router.get("/studies/{study}/ledger.csv")
def ledger_file(workspace: TheWorkspace, path: StudyFile, target: OneTarget) -> Response:
    """Send the ledger as CSV."""
    workspace.load(path)
    return Response(csv_bytes(daily.ledger(path, target=target)), media_type="text/csv")


@router.get("/studies/{study}/chart.svg")
def chart(workspace: TheWorkspace, path: StudyFile, target: OneTarget) -> Response:
    """Send the latest forecast's chart."""
    if not (words := study_status(workspace, path, target).words):
        raise Missing("web.no_result")
    return Response(words.chart, headers=_INERT, media_type="image/svg+xml")


@router.get("/studies/{study}/files/{name}")
def result_file(workspace: TheWorkspace, path: StudyFile, target: TheTarget, name: str) -> Response:
    """Send one of the files that the last update wrote."""
    folder = target_folder(path, target)
    if name not in DOWNLOADS + YARD_DOWNLOADS or not (file := workspace.inside(result_path(folder, name))).is_file():
        raise Missing("web.no_result")
    # Read whole: on Windows a file that is held open cannot be replaced by an update.
    kind = "text/html" if name == "report.html" else "application/octet-stream"
    return Response(file.read_bytes(), headers=_INERT, media_type=kind)


@router.get("/jobs/{job}")
def progress(workspace: TheWorkspace, job: TheJob, deals: bool = False) -> Response:
    """Show a job's progress, or what it found. With `deals`, it then goes back to their page."""
    found = study_status(workspace, job.task.study, job.task.target)
    if job.state != "done":
        return page("job", it=found, job=job, text=job_text(job))
    if isinstance(job.task, WhatIf):
        return page("what_if", it=found, answer=job.answer, changes=job.task.changes)
    back = "/deals" if deals else ""
    return RedirectResponse(f"/studies/{found.key}{back}", 303)


@router.get("/docs")
def docs(request: Request) -> Response:
    """Show the JSON endpoints. FastAPI's own page would load its scripts from another site."""
    return page("docs", paths=request.app.openapi()["paths"])
