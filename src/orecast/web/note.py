"""The weekly note in the app: what its sender said last time, and the task that writes it.

Both are kept among the study's results, so they go wherever the study does.
"""

import warnings
from dataclasses import dataclass
from datetime import date, datetime
from pathlib import Path
from typing import TypeVar

from pydantic import BaseModel, ValidationError

from orecast.api.note import note
from orecast.backtest.walk import Progress
from orecast.io.output import write_files
from orecast.messages import InputError, Language
from orecast.runner.places import results_folder
from orecast.web.workspace import Workspace

_SENDER = ".note-sender.json"
_LOGO = ".note-logo.png"
_WRITTEN = ".note-written.json"

Record = TypeVar("Record", bound=BaseModel)


class Sender(BaseModel):
    """What was last typed into the note's form."""

    comment: str = ""
    # When the comment was last changed, so that last week's is not sent again unnoticed.
    commented_on: date | None = None
    firm: str = ""
    disclaimer: str = ""
    plans: bool = True
    language: Language | None = None


class Written(BaseModel):
    """The last note that the app wrote: when, its first sentences, and what to check before sending it."""

    at: datetime
    points: list[str]
    notices: list[str]


@dataclass(frozen=True)
class NoteFolder:
    """What the app keeps of one study's note."""

    workspace: Workspace
    study: Path

    @property
    def sender(self) -> Sender:
        """Read what was last typed."""
        return self._read(_SENDER, Sender) or Sender()

    @property
    def written(self) -> Written | None:
        """Read the record of the last note."""
        return self._read(_WRITTEN, Written)

    @property
    def logo(self) -> Path | None:
        """Find the logo, if one is kept."""
        return path if (path := self._path(_LOGO)).is_file() else None

    def keep_sender(self, sender: Sender) -> None:
        """Keep what was typed."""
        self._write(_SENDER, sender.model_dump_json().encode())

    def keep_logo(self, png: bytes | None) -> None:
        """Keep a logo, or with None remove it."""
        self._write(_LOGO, png)

    def keep_written(self, written: Written) -> None:
        """Keep the record of a new note."""
        self._write(_WRITTEN, written.model_dump_json().encode())

    def _path(self, name: str) -> Path:
        """Name one of the files."""
        return self.workspace.inside(results_folder(self.study) / name)

    def _read(self, name: str, kind: type[Record]) -> Record | None:
        """Read a record. One that is missing or damaged is none."""
        try:
            return kind.model_validate_json(self._path(name).read_bytes())
        except (OSError, ValidationError):
            return None

    def _write(self, name: str, content: bytes | None) -> None:
        """Write one of the files, or remove it."""
        if held := write_files(self._path(name).parent, {name: content}):
            raise InputError(held[0].key, **held[0].values)


@dataclass(frozen=True)
class WriteNote:
    """Writing the note on all of a study's targets. It issues nothing, and leaves the report as it is."""

    study: Path
    sender: Sender
    target: None = None

    def run(self, workspace: Workspace, progress: Progress) -> None:
        """Write the note's two files, and the record that its page shows."""
        workspace.load(self.study)
        folder = NoteFolder(workspace, self.study)
        typed = self.sender.model_dump(include={"comment", "firm", "disclaimer", "plans"})
        out = results_folder(self.study)
        # A file that could not be read is a warning, which nobody would see from the worker process.
        with warnings.catch_warnings(record=True, action="always", category=UserWarning) as warned:
            made = note(self.study, logo=folder.logo, out=out, lang=self.sender.language, progress=progress, **typed)
        told = [str(each.message) for each in warned if each.category is UserWarning]
        folder.keep_written(Written(at=datetime.now().astimezone(), points=made.points, notices=[*told, *made.notices]))
