"""The pages and endpoints for data that arrives by itself: agreeing to sources, adding one, and the schedule."""

import secrets
from dataclasses import dataclass
from datetime import UTC, date, datetime
from pathlib import Path
from typing import Annotated, Any

from fastapi import APIRouter, Depends, Request, Response
from pydantic import Field

from orecast.config.base import Config, validate
from orecast.config.remote import KINDS, Kind
from orecast.config.series import ClockTime, Source
from orecast.io.fetch.registry import only_agreed
from orecast.io.listing import find_listed_series, series_keys
from orecast.io.sources import try_source
from orecast.messages import InputError, at_field, language, translate
from orecast.web.context import Made, StudyFile, TheJobs, TheWorkspace, page, study_page
from orecast.web.editing import edit_study
from orecast.web.scheduler import export_stamps, next_update, study_zone
from orecast.web.status import opened_study
from orecast.web.workspace import Missing, Workspace

PREVIEWS_KEPT = 20
MOST_PREVIEWED = 200
LAST_ROWS = 5

router = APIRouter()


class NewSource(Config):
    """A source to try. `address` is a URL, a database's address, a service's code or a variable's name."""

    kind: Kind
    address: str
    sql: str | None = None
    since: date | None = None
    date_format: str | None = None


class SeriesChoice(Config):
    """One series of a preview, by its place there, and its name. A series that has the name takes this source."""

    series: int = Field(ge=0)
    name: str = Field(max_length=200)


class Consent(Config):
    """The fingerprints of the sources that may be fetched. Any other of the study's may no longer be."""

    fingerprints: list[str] | None = None


class Schedule(Config):
    """When a study is updated, and the folder in which its exports land. Null turns either off."""

    at: ClockTime | None = None
    folder: str | None = None


@dataclass(frozen=True)
class PreviewedSeries:
    """A series that a source gave, with the keys that would read it."""

    name: str
    keys: dict[str, Any]
    count: int
    first: date
    last_rows: list[tuple[date, float]]


def _previews(request: Request) -> dict[str, list[PreviewedSeries]]:
    """Give the app's latest previews, by key."""
    return request.app.state.previews


Previews = Annotated[dict[str, list[PreviewedSeries]], Depends(_previews)]


def _found(previews: Previews, preview: str) -> list[PreviewedSeries]:
    """Find a preview by its key."""
    if preview not in previews:
        raise Missing("sources.no_preview")
    return previews[preview]


@router.get("/studies/{study}/sources", include_in_schema=False)
def sources_page(workspace: TheWorkspace, path: StudyFile, previews: Previews, preview: str | None = None) -> Response:
    """Show a study's sources, and the form for another or its preview."""
    workspace.load(path)
    return page(
        "sources",
        it=opened_study(workspace, path),
        shared=workspace.shared,
        kinds={kind: translate(f"sources.kind_{kind}") for kind in KINDS},
        preview=preview,
        offered=_found(previews, preview) if preview else [],
    )


@router.get("/api/studies/{study}/sources", tags=["sources"])
def list_sources(workspace: TheWorkspace, path: StudyFile) -> list[dict[str, Any]]:
    """List each fetched series' address, its fingerprint, and whether it has been agreed to."""
    study = workspace.load(path)
    waiting = workspace.unagreed(path, study)
    return [
        {
            "series": name,
            "address": remote.address,
            "sql": study.series[name].sql,
            "fingerprint": remote.fingerprint,
            "agreed": name not in waiting,
        }
        for name, remote in study.remotes.items()
    ]


@router.post("/api/studies/{study}/consent", tags=["sources"])
def agree(workspace: TheWorkspace, path: StudyFile, consent: Consent) -> Made:
    """Agree to the sources that were shown. One that has changed since has another fingerprint."""
    workspace.check_may_add_sources()
    present = {remote.fingerprint for remote in workspace.load(path).remotes.values()}
    with workspace.preferences.changed(workspace.key(path)) as preferences:
        preferences.agreed = present & set(consent.fingerprints or ())
    return study_page(workspace, path, "/sources")


@router.post("/api/studies/{study}/previews", tags=["sources"])
def preview_source(workspace: TheWorkspace, path: StudyFile, previews: Previews, new: NewSource) -> Made:
    """Fetch from a source, and keep a list of what it gives. Nothing is stored."""
    workspace.check_may_add_sources()
    address = new.address.strip()
    keys: dict[str, Any] = {"database": address, "sql": new.sql or ""} if new.kind == "sql" else {new.kind: address}
    keys |= new.model_dump(include={"since", "date_format"}, exclude_none=True)
    source = validate(Source, keys, translate("sources.add_title")).beside(path.parent)
    assert source.remote
    with only_agreed([source.remote.fingerprint]), at_field("address"):
        offered = _previewed(source, keys)
    for old in list(previews)[:-PREVIEWS_KEPT]:
        previews.pop(old, None)
    key = secrets.token_hex(6)
    previews[key] = offered
    return Made(id=key, page=study_page(workspace, path, f"/sources?preview={key}#preview").page)


def _previewed(source: Source, keys: dict[str, Any]) -> list[PreviewedSeries]:
    """Fetch a source, and describe its series: a service's own one, or else all that the reply holds."""
    listed = find_listed_series(try_source(source), source, {})
    offered = []
    for entry in [each for each in listed if source.column in (None, each.name)][:MOST_PREVIEWED]:
        found = {key: value for key, value in series_keys(entry).items() if key not in source.model_fields_set}
        rows = list(zip(entry.data.days.tolist(), entry.data.values.tolist(), strict=True))
        name = source.remote.query if source.remote and source.column else entry.name
        offered.append(PreviewedSeries(name, keys | found, len(rows), rows[0][0], rows[-LAST_ROWS:]))
    return offered


@router.post("/api/studies/{study}/previews/{preview}", tags=["sources"])
def add_source(
    workspace: TheWorkspace, path: StudyFile, previews: Previews, preview: str, choice: SeriesChoice
) -> Made:
    """Add a previewed series to the study, which also agrees to its source."""
    workspace.check_may_add_sources()
    offered = _found(previews, preview)
    name = " ".join(choice.name.split())
    if choice.series >= len(offered) or not name:
        raise InputError("study.missing_key", key="name").within("name" if not name else "series")
    # A series that moves keeps its timing, and loses the keys that read its old source.
    cleared = dict.fromkeys(set(Source.model_fields) - {"timezone"})
    study = edit_study(workspace, path, {"series": {name: cleared | offered[choice.series].keys}})
    with workspace.preferences.changed(workspace.key(path)) as preferences:
        preferences.agreed.add(study.remotes[name].fingerprint)
    return study_page(workspace, path, f"/sources?preview={preview}" if offered[1:] else "/sources")


@router.get("/studies/{study}/schedule", include_in_schema=False)
def schedule_page(workspace: TheWorkspace, jobs: TheJobs, path: StudyFile) -> Response:
    """Show when a study is updated, and which folder is watched."""
    study = workspace.load(path)
    preferences = workspace.preferences.of(workspace.key(path))
    return page(
        "schedule",
        it=opened_study(workspace, path),
        jobs=jobs.to_tell(path),
        preferences=preferences,
        zone=study_zone(study),
        next=next_update(path, study, preferences, datetime.now(UTC)),
        folder_is_gone=bool(preferences.folder and not preferences.folder.is_dir()),
    )


@router.post("/api/studies/{study}/schedule", tags=["sources"])
def set_schedule(workspace: TheWorkspace, path: StudyFile, schedule: Schedule) -> Made:
    """Set the daily time and the watched folder. Files that are there already are left alone."""
    workspace.load(path)
    with at_field("folder"):
        folder = _watched_folder(workspace, schedule.folder) if schedule.folder else None
    with workspace.preferences.changed(workspace.key(path)) as preferences:
        if schedule.at != preferences.at:
            preferences.at = schedule.at
            preferences.done_until = datetime.now(UTC)
        if folder != preferences.folder:
            preferences.folder = folder
            preferences.seen = export_stamps(folder)
            preferences.passed_over = []
        preferences.language = language()
    return study_page(workspace, path, "/schedule")


def _watched_folder(workspace: Workspace, typed: str) -> Path:
    """Find the folder that the user typed. An app that others can reach watches none outside its own."""
    # Windows' "Copy as path" adds the quotes.
    path = typed.strip().strip("\"'")
    folder = workspace.root / (Path.home() / path[2:] if path[:2] in ("~", "~/", "~\\") else path)
    if workspace.shared:
        workspace.inside(folder)
    if not folder.is_dir():
        raise InputError("sources.no_folder", folder=folder)
    return folder
