"""The weekly note."""

import warnings
from datetime import date
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

from orecast.messages import InputError, Language, use_language
from orecast.runner.arguments import public
from orecast.runner.places import is_toml

if TYPE_CHECKING:
    from orecast.backtest.walk import Progress
    from orecast.report.note.compose import Note
    from orecast.runner.studies import Accept, Data, Models, StudyLike


@public
def note(
    study: "StudyLike",
    *,
    data: "Data | None" = None,
    target: str | None = None,
    models: "Models | None" = None,
    as_of: str | date | None = None,
    accept: "Accept" = False,
    comment: str = "",
    firm: str = "",
    logo: str | PathLike[str] | None = None,
    disclaimer: str = "",
    plans: bool = True,
    out: str | PathLike[str] | None = None,
    lang: Language | None = None,
    progress: "Progress | None" = None,
) -> "Note":
    """Write the weekly market note on a study's targets. A store beside the study file is read, and left as it is.

    The result has the page as `html`, the Word file as `docx`, its first sentences as `points`, and as `notices` what
    to check before sending it.

    Args:
        study: As for `run`.
        data: As for `run`.
        target: One target to write about. The default is all of the study's.
        models: As for `run`.
        as_of: Use only what was known on this date.
        accept: As for `run`.
        comment: Your own comment. Each line is a paragraph.
        firm: Your firm's name.
        logo: A PNG, JPEG, GIF, BMP or WebP file.
        disclaimer: The text that closes the note.
        plans: False leaves out the study's orders, stocks, hedge and budget, for readers outside the firm.
        out: A folder for `note.html` and `note.docx`. Without it nothing is written.
        lang: The note's language, "en" or "zh". The default is the system's.
        progress: Called with the fits done and their total.

    Example:
        print(orecast.note("scrap-demo.toml", models="ridge", firm="Our firm", out="weekly"))
    """
    from orecast.io.output import check_writable
    from orecast.report.note.compose import compose_note
    from orecast.report.note.document import Letterhead, read_logo
    from orecast.runner.studies import as_date, open_study, prepared_desk

    with use_language(lang):
        letterhead = Letterhead(firm, comment, disclaimer, None if logo is None else read_logo(logo))
        many = () if target else _targets(study)
        spec, sources = open_study(study, data, many[0] if many else target, models)
        desk, work = prepared_desk(study, spec, many or [spec.target], sources, as_date(as_of), accept, models)
        if out is not None:
            check_writable(Path(out))
        written = compose_note(desk, work(progress=progress), letterhead, plans)
        if out is not None:
            _write(Path(out), written)
    return written


def _targets(study: "StudyLike") -> tuple[str, ...]:
    """List a study's `targets`, if it has them."""
    from collections.abc import Mapping

    from orecast.config.study import Study, load_study, make_study

    if isinstance(study, Mapping):
        return make_study(study, Path.cwd(), "study").targets
    if isinstance(study, str | PathLike) and is_toml(Path(study)):
        return load_study(Path(study)).targets
    return study.targets if isinstance(study, Study) else ()


def _write(folder: Path, written: "Note") -> None:
    """Write both files. Word's goes first, so that if Word holds it the folder keeps the last note whole."""
    from orecast.io.output import replace_results, result_path
    from orecast.report.note.document import PAGE, WORD_FILE

    for name, content in {WORD_FILE: written.docx, PAGE: written.html.encode()}.items():
        notes = replace_results(folder, {name: content})
        if not _holds(path := result_path(folder, name), content):
            raise InputError("note.file_open", file=path)
        for each in notes:
            warnings.warn(str(each), stacklevel=4)


def _holds(path: Path, content: bytes) -> bool:
    """Tell whether a file has this content. One that cannot even be read has not just been given it."""
    try:
        return path.read_bytes() == content
    except OSError:
        return False
