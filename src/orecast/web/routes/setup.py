"""Setting a study up from uploaded files, and adding drivers to one."""

from typing import Literal

from fastapi import APIRouter
from fastapi.responses import Response
from pydantic import BaseModel, Field

from orecast.config.base import Config
from orecast.messages import InputError, Message
from orecast.web.context import Files, Made, StudyFile, TheDraft, TheJobs, TheWorkspace, named_uploads, page, study_page
from orecast.web.drafts import Draft, save_uploads
from orecast.web.status import opened_study, study_status

router = APIRouter()


class SeriesSummary(BaseModel):
    """One series of an uploaded file."""

    id: str
    name: str
    frequency: str
    unit: str | None
    problems: list[str]


class FileSummary(BaseModel):
    """An uploaded file, with its series or its trouble."""

    name: str
    series: list[SeriesSummary]
    trouble: str | None


class Reading(Config):
    """How one file is read. A key that is left out stays as it was, and null takes it back."""

    file: str
    date_format: str | None = None
    decimal: Literal[".", ","] | None = None
    repeated: Literal["first", "last"] | None = None
    encoding: str | None = None
    timezone: str | None = None


class Drivers(Config):
    """Series of a draft to use as drivers, by their `id`."""

    drivers: list[str] | None = None


class Choice(Drivers):
    """Series by their `id` in the draft."""

    target: str
    title: str | None = Field(None, max_length=200)
    timezone: str | None = None


class UploadedFile(Config):
    """One of a draft's files, by its name."""

    file: str


def _text(message: Message | InputError | None) -> str | None:
    """Put a message into words, if there is one."""
    return str(message) if message else None


def _draft_page(draft: Draft) -> Made:
    """Point to a draft's page."""
    return Made(id=draft.key, page=f"/drafts/{draft.key}")


@router.get("/new", include_in_schema=False)
def new(workspace: TheWorkspace, into: str | None = None) -> Response:
    """Show the form for uploading files, and the uploads to go on with."""
    study = opened_study(workspace, workspace.find(into)) if into else None
    drafts = [draft for draft in Draft.all(workspace) if draft.state.into == (study and study.key)]
    unfinished = [draft for draft in drafts if not draft.state.study or _is_in_set_up(draft)]
    return page("new", into=study, drafts=unfinished)


def _is_in_set_up(draft: Draft) -> bool:
    """Tell whether a draft has made a study that has not yet run."""
    return bool(draft.made and not study_status(draft.workspace, draft.made).has_run)


@router.get("/drafts/{draft}", include_in_schema=False)
def choose(draft: TheDraft) -> Response:
    """Show a draft's series, to choose a target and drivers from. If their study is gone, they can make a new one."""
    workspace = draft.workspace
    path = workspace.study_files().get(draft.state.into or "")
    into = opened_study(workspace, path) if path else None
    return page(
        "choose",
        key=draft.key,
        surveys=draft.surveys(),
        state=draft.state,
        into=into,
        made=study_status(workspace, draft.made) if draft.made else None,
        copies=draft.copies_of(into.study) if into and into.study else [],
    )


@router.post("/api/drafts", tags=["drafts"])
def upload(workspace: TheWorkspace, files: Files, into: str | None = None) -> Made:
    """Begin with data files, or bring drivers for the study `into`. A study file among them becomes that study."""
    if not (uploads := named_uploads(files)):
        raise InputError("web.no_files")
    draft = Draft.begin(workspace, uploads, workspace.key(workspace.find(into)) if into else None)
    return study_page(workspace, path, "/settings") if (path := draft.adopt_study()) else _draft_page(draft)


@router.post("/api/drafts/{draft}/files", tags=["drafts"])
def upload_more(draft: TheDraft, files: Files) -> Made:
    """Add files to a draft."""
    save_uploads(draft.folder, named_uploads(files))
    return _draft_page(draft)


@router.post("/api/drafts/{draft}/remove", tags=["drafts"])
def remove_upload(draft: TheDraft, upload: UploadedFile) -> Made:
    """Remove one file from a draft."""
    draft.remove(upload.file)
    return _draft_page(draft)


@router.delete("/api/drafts/{draft}", tags=["drafts"])
def discard(draft: TheDraft) -> Made:
    """Remove a draft's uploads. A study that was made from them has its own copies."""
    draft.discard()
    return Made(id=draft.key, page="/")


@router.get("/api/drafts/{draft}", tags=["drafts"])
def list_series(draft: TheDraft) -> list[FileSummary]:
    """List each file's series, with their problems."""
    summaries = []
    for name, found in draft.surveys().items():
        series = [
            SeriesSummary(
                id=f"{name}/{position}",
                name=each.entry.name,
                frequency=each.frequency,
                unit=each.unit,
                problems=[str(problem) for problem in filter(None, (each.refusal, *each.problems))],
            )
            for position, each in enumerate(found.candidates)
        ]
        summaries.append(FileSummary(name=name, series=series, trouble=_text(found.refusal)))
    return summaries


@router.post("/api/drafts/{draft}/reading", tags=["drafts"])
def settle_reading(draft: TheDraft, reading: Reading) -> Made:
    """Say how an ambiguous file is read."""
    draft.settle(reading.file, reading.model_dump(exclude={"file"}, exclude_unset=True))
    return _draft_page(draft)


@router.get("/api/drafts/{draft}/objections", tags=["drafts"])
def objections(draft: TheDraft, target: str) -> dict[str, str | None]:
    """Say for each other series why it would make a poor driver of this target; or null."""
    return {key: _text(why) for key, why in draft.objections(target).items()}


@router.get("/api/drafts/{draft}/copies", tags=["drafts"])
def copies(draft: TheDraft, target: str) -> list[str]:
    """List the series that only repeat this target, and so cannot be its drivers."""
    return draft.copies(target)


@router.post("/api/drafts/{draft}/study", tags=["drafts"])
def make_study(draft: TheDraft, jobs: TheJobs, choice: Choice) -> Made:
    """Write the study file, in a new folder with the data files that it uses."""
    if draft.made and jobs.under_way(draft.made):
        raise InputError("web.wait_for_run")
    path = draft.make_study(choice.target, choice.drivers or (), choice.title, choice.timezone)
    return study_page(draft.workspace, path, "/settings")


@router.post("/api/drafts/{draft}/into/{study}", tags=["drafts"])
def add_drivers(draft: TheDraft, path: StudyFile, choice: Drivers) -> Made:
    """Add some of a draft's series to a study."""
    draft.add_to(path, choice.drivers or ())
    return study_page(draft.workspace, path, "/settings")
