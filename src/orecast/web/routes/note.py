"""The weekly note: its form, its page and its files."""

from base64 import b64encode
from datetime import date
from typing import Annotated

from fastapi import APIRouter, File, Form, UploadFile
from fastapi.responses import Response

from orecast.io.output import result_path
from orecast.messages import InputError, Language, at_field, language, translate
from orecast.report.note.document import MAX_LOGO_MB, PAGE, WORD_FILE, Letterhead, decode_logo
from orecast.runner.places import results_folder
from orecast.web.context import Made, StudyFile, TheJobs, TheWorkspace, job_page, page
from orecast.web.note import NoteFolder, Sender, WriteNote
from orecast.web.routes.results import INERT, with_way_back
from orecast.web.status import StudyStatus, opened_study, study_status
from orecast.web.workspace import Missing

router = APIRouter()

Text = Annotated[str, Form()]


@router.get("/studies/{study}/note", include_in_schema=False)
def note_page(workspace: TheWorkspace, jobs: TheJobs, path: StudyFile) -> Response:
    """Show the last note, and the form for the next as it was last filled in."""
    found = opened_study(workspace, path)
    folder = NoteFolder(workspace, path)
    return page(
        "note_form",
        it=found,
        jobs=jobs.to_tell(path),
        sender=folder.sender,
        logo=b64encode(folder.logo.read_bytes()).decode() if folder.logo else None,
        written=folder.written,
        outdated=_is_outdated(folder, found),
        today=date.today(),
    )


def _is_outdated(folder: NoteFolder, found: StudyStatus) -> bool:
    """Tell whether the study has been changed or updated since the app wrote its note."""
    changed = max(found.path.stat().st_mtime, found.updated_at.timestamp() if found.has_run else 0)
    written = folder.written
    return written is not None and changed > written.at.timestamp()


@router.post("/api/studies/{study}/note", tags=["jobs"])
def write_note(
    workspace: TheWorkspace,
    jobs: TheJobs,
    path: StudyFile,
    comment: Text = "",
    firm: Text = "",
    disclaimer: Text = "",
    note_language: Annotated[Language | None, Form()] = None,
    logo: Annotated[UploadFile | None, File()] = None,
    remove_logo: Annotated[bool, Form()] = False,
    without_plans: Annotated[bool, Form()] = False,
) -> Made:
    """Write the weekly note on all of a study's targets. The texts and the logo are remembered for the next."""
    workspace.load(path)
    # A browser sends each line's end as two characters.
    texts = Letterhead(firm, comment.replace("\r\n", "\n"), disclaimer.replace("\r\n", "\n"))
    folder = NoteFolder(workspace, path)
    if logo and logo.filename:
        with at_field("logo"):
            png = decode_logo(logo.file.read(MAX_LOGO_MB * 1_000_000 + 1), logo.filename).png
        folder.keep_logo(png)
    elif remove_logo:
        folder.keep_logo(None)
    before = folder.sender
    sender = Sender(
        comment=texts.comment,
        commented_on=before.commented_on if texts.comment == before.comment else date.today(),
        firm=texts.firm,
        disclaimer=texts.disclaimer,
        plans=not without_plans,
        language=note_language or language(),
    )
    folder.keep_sender(sender)
    return job_page(jobs.submit(WriteNote(path, sender)))


@router.get("/studies/{study}/note/view", include_in_schema=False)
def note_view(workspace: TheWorkspace, path: StudyFile) -> Response:
    """Show the note's page, under a bar that leads back to the study."""
    found = study_status(workspace, path)
    warning = translate("note.outdated_badge") if _is_outdated(NoteFolder(workspace, path), found) else None
    return with_way_back(bytes(note_file(workspace, path, PAGE).body), found, warning)


@router.get("/studies/{study}/note/{name}", include_in_schema=False)
def note_file(workspace: TheWorkspace, path: StudyFile, name: str) -> Response:
    """Send one of the note's two files."""
    if (
        name not in (PAGE, WORD_FILE)
        or not (file := workspace.inside(result_path(results_folder(path), name))).is_file()
    ):
        raise Missing("note.none_yet")
    try:
        return Response(file.read_bytes(), headers=INERT, media_type="application/octet-stream")
    except PermissionError:
        raise InputError("note.file_open", file=file) from None
