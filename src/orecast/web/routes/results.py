"""What a study has found: its report and files, its ledger, its outlook, and what-ifs."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from fastapi import APIRouter
from fastapi.responses import Response
from pydantic import Field

from orecast.api import daily
from orecast.config.base import Config
from orecast.config.study import MOST_SCENARIOS, Study, with_today
from orecast.config.text import normalised
from orecast.io.output import csv_bytes, records, result_path
from orecast.messages import InputError, at_field, figure, translate
from orecast.panel.ticks import decimals, price_step
from orecast.report.parts import heading, render
from orecast.report.update_words import ledger_rows
from orecast.report.views import record_tables
from orecast.web.checking import latest_values
from orecast.web.context import Made, OneTarget, StudyFile, TheJobs, TheTarget, TheWorkspace, job_page, page
from orecast.web.status import StudyStatus, opened_study, study_status
from orecast.web.tasks import WhatIf
from orecast.web.workspace import Missing, target_folder

router = APIRouter()

DOWNLOADS = ("report.html", "report.xlsx", "forecast.png", "summary.txt", "forecast.csv", "backtest.csv", "outlook.csv")
YARD_DOWNLOADS = ("plan.csv", "selling_plan.csv", "overview.csv")
LEDGER_ROWS = 300
# A what-if's change with no sign that is within this share of the latest value was probably meant as a new value.
LIKE_A_LEVEL = 0.5
_UNSIGNED = re.compile(r"(\d[\d,]*(?:\.\d+)?)\s*(?:@.*)?")
# What lies in the user's folder is shown, but never trusted to run.
INERT = {"content-security-policy": "default-src 'none'; style-src 'unsafe-inline'; img-src data:; sandbox"}


class ScenarioRequest(Config):
    """The changes of a what-if."""

    # By series, such as -100, "+5%" or "-5%@20". Null is no change.
    changes: dict[str, float | str | None]
    # Saves them in the study as a scenario, in place of any of that name.
    name: str | None = Field(None, min_length=1, max_length=40)


@router.get("/studies/{study}/chart.svg", include_in_schema=False)
def chart(workspace: TheWorkspace, path: StudyFile, target: OneTarget) -> Response:
    """Send the latest forecast's chart."""
    if not (words := study_status(workspace, path, target).words):
        raise Missing("web.no_result")
    return Response(words.chart, headers=INERT, media_type="image/svg+xml")


@router.get("/studies/{study}/files/{name}", include_in_schema=False)
def result_file(workspace: TheWorkspace, jobs: TheJobs, path: StudyFile, target: TheTarget, name: str) -> Response:
    """Send one of the files that the last update wrote, or is about to."""
    jobs.wait_for_reports(path)
    folder = target_folder(path, target)
    if name not in DOWNLOADS + YARD_DOWNLOADS or not (file := workspace.inside(result_path(folder, name))).is_file():
        raise Missing("web.no_result")
    # Read whole: on Windows a file that is held open cannot be replaced by an update.
    kind = "text/html" if name == "report.html" else "application/octet-stream"
    return Response(file.read_bytes(), headers=INERT, media_type=kind)


@router.get("/studies/{study}/report", include_in_schema=False)
def report(workspace: TheWorkspace, jobs: TheJobs, path: StudyFile, target: OneTarget) -> Response:
    """Show the report, under a bar that leads back to the study."""
    content = bytes(result_file(workspace, jobs, path, target, "report.html").body)
    found = study_status(workspace, path, target)
    return with_way_back(content, found, translate("web.settings_changed") if found.outdated else None)


def with_way_back(content: bytes, found: StudyStatus, warning: str | None) -> Response:
    """Send a page that was written to be read offline, with a bar at its top that leads back to its study."""
    bar = bytes(page("way_back", it=found, warning=warning).body)
    return Response(content.replace(b"<body>", b"<body>" + bar, 1), headers=INERT, media_type="text/html")


@router.get("/studies/{study}/ledger", include_in_schema=False)
def ledger(workspace: TheWorkspace, path: StudyFile, target: OneTarget) -> Response:
    """Show the live record and the issued forecasts."""
    found = opened_study(workspace, path, target)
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


@router.get("/studies/{study}/ledger.csv", include_in_schema=False)
def ledger_file(workspace: TheWorkspace, path: StudyFile, target: OneTarget) -> Response:
    """Send the ledger as CSV, in the words of its page."""
    workspace.load(path)
    rows = daily.ledger(path, target=target).drop(columns="model")
    worded = rows.assign(
        issued_at=[at[:16].replace("T", " ") for at in rows.issued_at],
        hit=rows.hit.astype(object).map({True: translate("daily.hit"), False: translate("daily.miss")}),
        corrected=rows.corrected.map({True: translate("daily.mark_corrected"), False: ""}),
    )
    return readable_csv(worded)


def readable_csv(table: pd.DataFrame) -> Response:
    """Send a table as CSV, under headings in the user's language."""
    return Response(csv_bytes(table.rename(columns=heading)), media_type="text/csv")


@router.get("/api/studies/{study}/ledger", tags=["studies"])
def list_ledger(
    workspace: TheWorkspace, path: StudyFile, target: OneTarget, everything: bool = False
) -> list[dict[str, Any]]:
    """List the forecasts that were issued. `everything` adds those superseded or withdrawn."""
    workspace.load(path)
    return records(daily.ledger(path, target=target, everything=everything))


@router.get("/studies/{study}/outlook", include_in_schema=False)
def outlook(workspace: TheWorkspace, jobs: TheJobs, path: StudyFile, target: OneTarget) -> Response:
    """Show the year ahead, and the form for its budget."""
    return page("outlook", it=opened_study(workspace, path, target), jobs=jobs.to_tell(path))


@router.get("/studies/{study}/outlook.svg", include_in_schema=False)
def outlook_chart(workspace: TheWorkspace, path: StudyFile, target: OneTarget) -> Response:
    """Send the chart of the year ahead."""
    if not (words := study_status(workspace, path, target).words) or not words.outlook:
        raise Missing("web.no_result")
    return Response(words.outlook.chart, headers=INERT, media_type="image/svg+xml")


@router.get("/studies/{study}/what-if", include_in_schema=False)
def what_if_page(
    workspace: TheWorkspace, jobs: TheJobs, path: StudyFile, target: OneTarget, job: str | None = None
) -> Response:
    """Show the what-if form, under the answer of a `job`. It offers the series that have a current value."""
    found = opened_study(workspace, path, target)
    study = workspace.load(path)
    asked = jobs.find(job) if job else None
    numbers = [name for name, spec in study.series.items() if spec.kind == "number"]
    latest = latest_values(path, study, target or study.target)
    stale = [name for name in numbers if np.isnan(latest.get(name, 0))]
    return page(
        "what_if",
        it=found,
        job=job,
        answer=asked and asked.answer,
        changes=(asked and asked.changes) or {},
        offered={name: latest.get(name) for name in numbers if name not in stale},
        stale=stale,
    )


@router.post("/api/studies/{study}/what-if", tags=["jobs"])
def what_if(
    workspace: TheWorkspace, jobs: TheJobs, path: StudyFile, target: OneTarget, scenario: ScenarioRequest
) -> Made:
    """Make the forecast and plans if some series changed, from the stock last entered."""
    if not (changes := {name: change for name, change in scenario.changes.items() if change is not None}):
        raise InputError("web.no_change")
    study = workspace.load(path)
    for name, change in changes.items():
        with at_field("changes", name):
            with_today(study, changes={name: change})
    _check_not_levels(path, study, target or study.target, changes)
    if scenario.name and len({*(study.scenarios or ()), scenario.name}) > MOST_SCENARIOS:
        raise InputError("web.many_scenarios", most=MOST_SCENARIOS).within("name")
    return job_page(jobs.submit(WhatIf(path, changes, target, scenario.name)))


def _check_not_levels(path: Path, study: Study, target: str, changes: Mapping[str, float | str]) -> None:
    """Refuse a typed change that has no sign, and is about as large as the series' value."""
    matches = {name: _UNSIGNED.fullmatch(normalised(text)) for name, text in changes.items() if isinstance(text, str)}
    unsigned = {name: float(match[1].replace(",", "")) for name, match in matches.items() if match}
    latest = latest_values(path, study, target) if unsigned else {}
    for name, typed in unsigned.items():
        if abs(move := typed - (now := latest.get(name, np.nan))) < LIKE_A_LEVEL * now:
            error = InputError("web.level_not_change", typed=figure(typed), move=f"{round(move, 6):+.10g}")
            raise error.within("changes", name)
