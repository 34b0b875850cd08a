"""Deleting a study by moving it to the workspace's trash folder, and putting it back. Nothing here erases a file."""

import shutil
from collections.abc import Mapping
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from tempfile import mkdtemp

from pydantic import BaseModel, ValidationError

from orecast.io.output import write_files
from orecast.messages import InputError
from orecast.runner.places import results_folder
from orecast.web.preferences import Preferences
from orecast.web.status import study_status
from orecast.web.workspace import Missing, Workspace, is_study, store_files, unused

_RECORD = ".deleted.json"


class DeletedStudy(BaseModel):
    """What a folder in the trash holds."""

    title: str
    at: datetime
    # Where the study file was, within the workspace, and whether its whole folder went with it.
    study: Path
    whole_folder: bool
    preferences: Preferences


def delete_study(workspace: Workspace, path: Path) -> None:
    """Move a study to the trash: its whole folder if that is its alone, and else its file, stores and results."""
    whole = _has_folder_alone(workspace, path)
    own = [path.parent] if whole else [path, results_folder(path), *store_files(path, with_companions=True)]
    record = DeletedStudy(
        title=study_status(workspace, path).title,
        at=datetime.now().astimezone(),
        study=path.relative_to(workspace.root),
        whole_folder=whole,
        preferences=workspace.preferences.of(workspace.key(path)),
    )
    workspace.trash.mkdir(exist_ok=True)
    folder = Path(mkdtemp(prefix=f"{record.at:%Y%m%d}-", dir=workspace.trash))
    write_files(folder, {_RECORD: record.model_dump_json().encode()})
    _move_all({each: folder / each.name for each in own if each.exists()})
    workspace.preferences.forget(workspace.key(path))


def _has_folder_alone(workspace: Workspace, path: Path) -> bool:
    """Tell whether no other study lies in a study's folder, or reads a file from it."""
    for other in workspace.study_files().values():
        with suppress(InputError):
            if other == path or not is_study(other):
                continue
            if other.is_relative_to(path.parent):
                return False
            files = [spec.file.resolve() for spec in workspace.load(other).series.values() if spec.file]
            if any(file.is_relative_to(path.parent) for file in files):
                return False
    return path.parent != workspace.root


def deleted_studies(workspace: Workspace) -> dict[str, DeletedStudy]:
    """List what is in the trash by its folder's name, the latest first."""
    found = {}
    for file in workspace.trash.glob(f"*/{_RECORD}"):
        with suppress(OSError, ValidationError):
            if workspace.holds(file) and _contents(file.parent):
                found[file.parent.name] = DeletedStudy.model_validate_json(file.read_bytes())
    return dict(sorted(found.items(), key=lambda item: item[1].at, reverse=True))


def restore_study(workspace: Workspace, key: str) -> Path:
    """Put a study back from the trash. A folder whose name has been taken since gets another."""
    if not (record := deleted_studies(workspace).get(key)):
        raise Missing("web.not_in_trash")
    folder = workspace.trash / key
    path = workspace.inside(workspace.root / record.study)
    if record.whole_folder:
        moves = {folder / path.parent.name: unused(path.parent.parent, path.parent.name)}
        path = moves[folder / path.parent.name] / path.name
    else:
        moves = {each: path.parent / each.name for each in _contents(folder)}
    for place in moves.values():
        if workspace.inside(place).exists():
            raise InputError("web.in_the_way", file=place)
    _move_all(moves)
    shutil.rmtree(folder, ignore_errors=True)
    workspace.preferences.put(workspace.key(path), record.preferences)
    return path


def _contents(folder: Path) -> list[Path]:
    """List what was moved into one folder of the trash."""
    return [each for each in folder.iterdir() if each.name != _RECORD]


def _move_all(moves: Mapping[Path, Path]) -> None:
    """Move files and folders: all of them or, if one is open in another program, none."""
    moved: list[Path] = []
    for source, place in moves.items():
        try:
            place.parent.mkdir(parents=True, exist_ok=True)
            source.rename(place)
        except OSError as error:
            for each in moved:
                moves[each].rename(each)
            raise InputError("web.cannot_move", file=source.name, why=error.strerror) from error
        moved.append(source)
