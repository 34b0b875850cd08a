"""Uploaded files on their way to becoming a study, or more series of one."""

import json
import shutil
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO

from orecast.api.editing import edit_study
from orecast.api.places import results_folder
from orecast.api.studies import reading_keys
from orecast.api.survey import Candidate, Survey, survey
from orecast.api.workspace import Missing, Workspace, is_study, plain_name, unused
from orecast.messages import InputError, Message
from orecast.reading.draft import Timing, as_toml
from orecast.reading.entries import series_names, why_left_out
from orecast.report.folder import write_files
from orecast.study.load import make_study
from orecast.timeline.markets import propose_timing

Upload = tuple[str, BinaryIO]
# No upload's name starts with a dot.
_READING = ".reading.json"


def save_uploads(folder: Path, uploads: Iterable[Upload]) -> list[Path]:
    saved = []
    for name, stream in uploads:
        saved.append(unused(folder, plain_name(name)))
        with saved[-1].open("xb") as file:
            shutil.copyfileobj(stream, file)
    return saved


@dataclass(frozen=True)
class Draft:
    workspace: Workspace
    folder: Path

    @classmethod
    def find(cls, workspace: Workspace, key: str) -> "Draft":
        for folder in workspace.scratch.glob("*"):
            if folder.name == key:
                return cls(workspace, workspace.inside(folder))
        raise Missing("web.no_draft")

    @property
    def files(self) -> dict[str, Path]:
        found = (path for path in sorted(self.folder.iterdir()) if not path.name.startswith("."))
        return {path.name: self.workspace.inside(path) for path in found}

    @property
    def reading(self) -> dict[str, dict[str, str]]:
        """The reading keys that were settled, by file."""
        path = self.workspace.inside(self.folder / _READING)
        return json.loads(path.read_bytes()) if path.exists() else {}

    def surveys(self) -> dict[str, Survey]:
        reading = self.reading
        return {name: survey(path, reading_keys(reading.get(name, {}))) for name, path in self.files.items()}

    def candidates(self) -> dict[str, Candidate]:
        """By "FILE/POSITION"."""
        return {
            f"{file}/{n}": each for file, found in self.surveys().items() for n, each in enumerate(found.candidates)
        }

    def settle(self, file: str, keys: Mapping[str, str | None]) -> None:
        """None takes an answer back."""
        settled = {key: value for key, value in {**self.reading.get(file, {}), **keys}.items() if value}
        reading_keys(settled)
        write_files(self.folder, {_READING: json.dumps({**self.reading, file: settled}).encode()})

    def objections(self, target: str) -> dict[str, Message | None]:
        """For each other series, why it would make a poor driver of this target; or None."""
        candidates = self.candidates()
        chosen = _picked(candidates, [target])[0]
        return {key: why_left_out(each.entry, chosen.entry) for key, each in candidates.items() if each is not chosen}

    def make_study(self, target: str, drivers: Sequence[str], title: str | None, timezone: str | None) -> Path:
        """A folder of its own, with the study file and the data files that it uses."""
        picked = _picked(self.candidates(), [target, *drivers])
        called = title or series_names([picked[0].entry])[picked[0].entry]
        name = plain_name(called.replace("/", " ").replace("\\", " ").replace(".", " "))
        path = unused(self.workspace.root, name) / f"{name}.toml"
        timing = propose_timing([each.entry for each in picked])
        series, moves = self._tables(picked, path.parent, (), timing)
        keys = {"title": title, "target": next(iter(series)), "timezone": timezone, **timing.study, "series": series}
        keys = {key: value for key, value in keys.items() if value}
        make_study(keys, path.parent, path.name)
        self._hand_over(moves)
        write_files(path.parent, {path.name: as_toml(keys).encode()})
        self._discard()
        return path

    def add_to(self, path: Path, drivers: Sequence[str]) -> None:
        study = self.workspace.load(path)
        series, moves = self._tables(_picked(self.candidates(), drivers), path.parent, study.series, Timing())
        edit_study(self.workspace, path, {"series": series})
        self._hand_over(moves)
        self._discard()

    def adopt_study(self) -> Path | None:
        """If a study file is among the uploads, they all move into a new folder, side by side."""
        if not (found := next(filter(is_study, self.files.values()), None)):
            return None
        path = unused(self.workspace.root, plain_name(found.stem)) / found.name
        self.folder.rename(path.parent)
        try:
            self.workspace.load(path)
            if results_folder(path).exists():
                raise InputError("output.exists", file=results_folder(path).name)
        except InputError:
            shutil.rmtree(path.parent)
            raise
        return path

    def _tables(
        self, picked: Sequence[Candidate], home: Path, taken: Iterable[str], timing: Timing
    ) -> tuple[dict[str, dict[str, Any]], dict[Path, Path]]:
        """The series' tables, and where each file has to go for them to be true."""
        data, names = self.workspace.inside(home / "data"), series_names([each.entry for each in picked])
        places: dict[str, Path] = {}
        for file in dict.fromkeys(each.entry.book.file for each in picked):
            places[file] = unused(data, file, places.values())
        series, used = {}, set(taken)
        for each in picked:
            name, place = names[each.entry], places[each.entry.book.file]
            while name in used:
                name = f"{place.stem} {name}"
            used.add(name)
            series[name] = {"file": f"data/{place.name}", **each.keys, **timing.series.get(each.entry, {})}
        return series, {self.folder / file: place for file, place in places.items()}

    def _discard(self) -> None:
        # Windows cannot delete a file that a virus scanner has open. What stays is cleared with the old drafts.
        shutil.rmtree(self.folder, ignore_errors=True)

    def _hand_over(self, moves: Mapping[Path, Path]) -> None:
        for file, place in moves.items():
            place.parent.mkdir(parents=True, exist_ok=True)
            file.rename(place)


def _picked(candidates: Mapping[str, Candidate], keys: Sequence[str]) -> list[Candidate]:
    if not keys or set(keys) - set(candidates):
        raise InputError("web.pick_series")
    for refusal in filter(None, (candidates[key].refusal for key in keys)):
        raise InputError(refusal.message.key, **refusal.message.values)
    return [candidates[key] for key in dict.fromkeys(keys)]
