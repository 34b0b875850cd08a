"""The JSON endpoints, with what they take and give. The pages' forms post to these same ones."""

from pathlib import Path
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Body, File, Form, UploadFile
from pydantic import BaseModel, Field

from orecast.api import daily
from orecast.config.base import Config
from orecast.config.decisions import as_views, typed_number
from orecast.config.study import Study, for_target, with_today
from orecast.io.grid import amount
from orecast.io.output import records
from orecast.messages import InputError, Message, language, translate
from orecast.runner.studies import source_named
from orecast.web.context import OneTarget, StudyFile, TheDraft, TheJob, TheJobs, TheTarget, TheWorkspace
from orecast.web.drafts import Draft, Upload, save_uploads
from orecast.web.editing import edit_study
from orecast.web.jobs import Job, State, Undo, Update, WhatIf, new_demo
from orecast.web.workspace import StudyStatus, Workspace, study_status, study_statuses


class Made(BaseModel):
    """The study, draft or job that a request made or changed, and the page that shows it."""

    id: str
    page: str


class StudyListing(BaseModel):
    """A study, with its latest forecast and warnings."""

    id: str
    title: str
    file: str
    # The call in words, and its rows. Both are empty before the first update.
    lines: list[str]
    forecast: list[dict[str, Any]]
    warnings: list[str]
    trouble: str | None
    # The `id` of each of its `targets`, which stands in an address as the study's does.
    targets: dict[str, str]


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


class JobSummary(BaseModel):
    """A job's progress, or how it ended."""

    id: str
    state: State
    done: int
    total: int
    # Progress, or why it failed, or a what-if's answer, in words.
    text: str
    what_if: list[dict[str, Any]] | None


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


class ScenarioRequest(Config):
    """The changes of a what-if."""

    # By series, such as -100, "+5%" or "-5%@20". Null is no change.
    changes: dict[str, float | str | None]
    # Saves them in the study as a scenario, in place of any of that name.
    name: str | None = Field(None, min_length=1, max_length=40)


class StoredValue(Config):
    """One value of one series. An empty name is the target."""

    series: str = ""
    date: str


router = APIRouter(prefix="/api")

MOST_FILES = 100
Files = Annotated[list[UploadFile], File(default_factory=list)]


def named_uploads(files: list[UploadFile]) -> list[Upload]:
    """Name the uploaded files, and refuse too many."""
    if len(files) > MOST_FILES:
        raise InputError("web.too_many_files", limit=MOST_FILES)
    return [(file.filename, file.file) for file in files if file.filename]


def _text(message: Message | InputError | None) -> str | None:
    """Put a message into words, if there is one."""
    return str(message) if message else None


def _study_page(workspace: Workspace, path: Path, tab: str = "") -> Made:
    """Build the reply that sends the browser to a study's page."""
    return Made(id=workspace.key(path), page=f"/studies/{workspace.key(path)}{tab}")


def _draft_page(draft: Draft) -> Made:
    """Point to a draft's page."""
    return Made(id=draft.folder.name, page=f"/drafts/{draft.folder.name}")


def job_page(job: Job) -> Made:
    """Point to a job's page."""
    return Made(id=job.key, page=f"/jobs/{job.key}")


@router.post("/drafts", tags=["drafts"])
def upload(workspace: TheWorkspace, files: Files) -> Made:
    """Begin with data files. If a study file is among them, they become that study at once."""
    if not (uploads := named_uploads(files)):
        raise InputError("web.no_files")
    draft = Draft(workspace, workspace.new_scratch())
    save_uploads(draft.folder, uploads)
    return _study_page(workspace, path, "/settings") if (path := draft.adopt_study()) else _draft_page(draft)


@router.post("/drafts/{draft}/files", tags=["drafts"])
def upload_more(draft: TheDraft, files: Files) -> Made:
    """Add files to a draft."""
    save_uploads(draft.folder, named_uploads(files))
    return _draft_page(draft)


@router.get("/drafts/{draft}", tags=["drafts"])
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


@router.post("/drafts/{draft}/reading", tags=["drafts"])
def settle_reading(draft: TheDraft, reading: Reading) -> Made:
    """Say how an ambiguous file is read."""
    draft.settle(reading.file, reading.model_dump(exclude={"file"}, exclude_unset=True))
    return _draft_page(draft)


@router.get("/drafts/{draft}/objections", tags=["drafts"])
def objections(draft: TheDraft, target: str) -> dict[str, str | None]:
    """Say for each other series why it would make a poor driver of this target; or null."""
    return {key: _text(why) for key, why in draft.objections(target).items()}


@router.post("/drafts/{draft}/study", tags=["drafts"])
def make_study(draft: TheDraft, choice: Choice) -> Made:
    """Write the study file, in a new folder with the data files that it uses."""
    path = draft.make_study(choice.target, choice.drivers or (), choice.title, choice.timezone)
    return _study_page(draft.workspace, path, "/settings")


@router.post("/drafts/{draft}/into/{study}", tags=["drafts"])
def add_drivers(draft: TheDraft, path: StudyFile, choice: Drivers) -> Made:
    """Add some of a draft's series to a study."""
    draft.add_to(path, choice.drivers or ())
    return _study_page(draft.workspace, path, "/settings")


@router.post("/demos/{name}", tags=["studies"])
def demo(name: Literal["scrap", "ore", "soybean", "wti", "yard"], workspace: TheWorkspace, jobs: TheJobs) -> Made:
    """Write an example study, and start its first run."""
    return job_page(jobs.submit(Update(new_demo(workspace, name))))


def _summary(workspace: Workspace, found: StudyStatus) -> StudyListing:
    """Describe a study and its latest forecast. Of many targets it gives the totals, and each one's rows."""
    totals = [line for orders in (found.yard.orders if found.yard else ()) for line in orders.lines]
    rows = [
        row
        for each in found.targets
        if each.briefing
        for row in records(each.briefing.forecast.assign(target=each.target))
    ]
    return StudyListing(
        id=found.key,
        title=found.title,
        file=found.path.relative_to(workspace.root).as_posix(),
        lines=found.briefing.lines if found.briefing else totals,
        forecast=records(found.briefing.forecast) if found.briefing else rows,
        warnings=found.warnings,
        trouble=found.trouble,
        targets=found.target_keys,
    )


@router.get("/studies", tags=["studies"])
def list_studies(workspace: TheWorkspace) -> list[StudyListing]:
    """List every study in the folder, with its latest call and warnings."""
    return [_summary(workspace, each) for each in study_statuses(workspace)]


@router.get("/studies/{study}", tags=["studies"])
def latest(workspace: TheWorkspace, path: StudyFile, target: TheTarget) -> StudyListing:
    """Read the forecast and warnings in force. Nothing is run."""
    return _summary(workspace, study_status(workspace, path, target))


@router.patch("/studies/{study}", tags=["studies"])
def edit(
    workspace: TheWorkspace, jobs: TheJobs, path: StudyFile, keys: Annotated[dict[str, Any], Body()], run: bool = False
) -> Made:
    """Lay keys over the study file's, as a JSON merge patch: null removes one. `run` then starts an update."""
    edit_study(workspace, path, keys)
    if not run:
        return _study_page(workspace, path)
    return job_page(jobs.submit(Update(path)))


@router.get("/studies/{study}/ledger", tags=["studies"])
def ledger(
    workspace: TheWorkspace, path: StudyFile, target: OneTarget, everything: bool = False
) -> list[dict[str, Any]]:
    """List the forecasts that were issued. `everything` adds those superseded or withdrawn."""
    workspace.load(path)
    return records(daily.ledger(path, target=target, everything=everything))


@router.post("/studies/{study}/update", tags=["jobs"])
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
    stock_of: Annotated[list[str], Form(default_factory=list, description="The target of each stock, if many")],
    stock: Annotated[list[str], Form(default_factory=list)],
    sale_stock: Annotated[list[str], Form(default_factory=list)],
    reason: Annotated[str | None, Form(description="Why you hold those views")] = None,
    on: Annotated[str | None, Form(description="The date of the quotes")] = None,
) -> Made:
    """Take in exports under any name and typed quotes, if there are any, and issue the forecast."""
    study = workspace.load(path)
    quotes = _filled(series, quote, target)
    stocks = {"buying": _filled(stock_of, stock, target), "selling": _filled(stock_of, sale_stock, target)}
    _check_typed(study, quotes, stocks)
    if study.targets[1:] and not target and any(view):
        raise InputError("desk.which_target", count=len(study.targets))
    views = {steps: price for steps, price in zip([*horizon, *[""] * len(view)], view, strict=False) if price.strip()}
    as_views(views, reason)
    uploads = named_uploads(files)
    folder = workspace.new_scratch()
    task = Update(
        path,
        save_uploads(folder, uploads),
        quotes,
        on,
        stocks,
        accept=accept,
        views=views,
        reason=reason,
        target=target,
    )
    return job_page(jobs.submit(task, folder))


def _filled(names: list[str], typed: list[str], target: str | None) -> dict[str, str]:
    """Pair the fields that were filled in with their names. One with no name is the target's."""
    pairs = zip([*names, *[""] * len(typed)], typed, strict=False)
    return {name or target or "": text.strip() for name, text in pairs if text.strip()}


def _check_typed(study: Study, quotes: dict[str, str], stocks: dict[str, dict[str, str]]) -> None:
    """Refuse a mistyped quote or stock by its name, while the form still holds the rest."""
    for name, text in quotes.items():
        if study.series[source := source_named(study, name)].kind == "number" and not amount(text):
            raise InputError("web.in_field", name=source, why=Message("daily.not_a_quote", found=text[:60]))
    for plan, counts in stocks.items():
        for name, text in counts.items():
            own = for_target(study, name or study.target)
            try:
                count = typed_number(text, "yard.bad_stock")
                with_today(own, *((count, None) if plan == "buying" else (None, count)))
            except InputError as error:
                raise InputError("web.in_field", name=own.target, why=error.message) from None


@router.get("/studies/{study}/values", tags=["studies"])
def values(
    workspace: TheWorkspace, path: StudyFile, target: OneTarget, series: str | None = None
) -> list[dict[str, Any]]:
    """List the stored values, the newest first, with where each came from and whether it is used."""
    workspace.load(path)
    return records(daily.values(path, series=series, target=target))


@router.post("/studies/{study}/remove", tags=["jobs"])
def remove(workspace: TheWorkspace, jobs: TheJobs, path: StudyFile, target: TheTarget, value: StoredValue) -> Made:
    """Withdraw a stored value, and the forecast that was issued from it."""
    workspace.load(path)
    return job_page(jobs.submit(Update(path, removals=[(value.series or target or "", value.date)], target=target)))


@router.post("/studies/{study}/undo", tags=["jobs"])
def undo(workspace: TheWorkspace, jobs: TheJobs, path: StudyFile, target: TheTarget) -> Made:
    """Take back the values, stocks and views of the last update that changed any."""
    workspace.load(path)
    return job_page(jobs.submit(Undo(path, target)))


@router.post("/studies/{study}/what-if", tags=["jobs"])
def what_if(
    workspace: TheWorkspace, jobs: TheJobs, path: StudyFile, target: OneTarget, scenario: ScenarioRequest
) -> Made:
    """Make the forecast and plans if some series changed, from the stock last entered."""
    if not (changes := {name: change for name, change in scenario.changes.items() if change is not None}):
        raise InputError("web.no_change")
    study = with_today(workspace.load(path), changes=changes)
    if scenario.name:
        former = dict.fromkeys((study.scenarios or {}).get(scenario.name, ()))
        edit_study(workspace, path, {"scenarios": {scenario.name: former | changes}})
    return job_page(jobs.submit(WhatIf(path, changes, target)))


def job_text(job: Job) -> str:
    """Say how far a job has come, why it failed, or what it found."""
    if job.failure or job.answer:
        return job.answer.words[language()] if job.answer else str(job.failure)
    if job.state != "running":
        return translate(f"web.job_{job.state}")
    stage = "reading" if not job.total else "fitting" if job.done < job.total else "writing"
    return translate(f"web.job_{stage}", done=job.done, total=job.total)


@router.get("/jobs/{job}", tags=["jobs"])
async def progress(job: TheJob) -> JobSummary:
    """Tell how far a job has come, and how it ended."""
    rows = records(job.answer.forecast) if job.answer else None
    return JobSummary(id=job.key, state=job.state, done=job.done, total=job.total, text=job_text(job), what_if=rows)


@router.post("/jobs/{job}/cancel", tags=["jobs"])
def cancel(jobs: TheJobs, job: TheJob) -> Made:
    """Stop a job, or take it out of the line."""
    jobs.cancel(job)
    return job_page(job)
