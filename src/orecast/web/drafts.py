"""Uploaded files on their way into a study. They stay after that, so that the user can go back and choose again."""

import shutil
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Any, BinaryIO

from pydantic import BaseModel

from orecast.config.study import Study, make_study
from orecast.io.draft import Timing, as_toml
from orecast.io.listing import series_names, why_left_out
from orecast.io.output import write_files
from orecast.io.sources import Sources
from orecast.messages import InputError, Message, use_app_wording
from orecast.panel.markets import propose_timing
from orecast.panel.periods import days
from orecast.runner.places import results_folder
from orecast.runner.studies import reading_keys
from orecast.web.checking import review_study
from orecast.web.editing import edit_study
from orecast.web.status import study_status
from orecast.web.surveys import Survey, SurveyedSeries, survey
from orecast.web.trash import delete_study
from orecast.web.workspace import Missing, Workspace, is_study, plain_name, unused

Upload = tuple[str, BinaryIO]
# No upload's name starts with a dot.
_STATE = ".draft.json"


def save_uploads(folder: Path, uploads: Iterable[Upload]) -> list[Path]:
    """Save uploaded files in a folder, under safe names that overwrite nothing."""
    saved = []
    for name, stream in uploads:
        saved.append(unused(folder, plain_name(name)))
        with saved[-1].open("xb") as file:
            shutil.copyfileobj(stream, file)
    return saved


class DraftState(BaseModel):
    """What has been said of a draft's files, and what has become of them."""

    # The reading keys that were settled, by file.
    reading: dict[str, dict[str, str]] = {}
    # The key of the study that the files are for, if they are to add drivers to one.
    into: str | None = None
    # The key of the study that has some of the series, and the `id` of its target if the draft made that study.
    study: str | None = None
    target: str | None = None
    # What that study calls each series, by its `id`, and each file, by its name here.
    names: dict[str, str] = {}
    places: dict[str, str] = {}


@dataclass(frozen=True)
class Draft:
    """A folder of uploads from which series are chosen."""

    workspace: Workspace
    folder: Path

    @classmethod
    def begin(cls, workspace: Workspace, uploads: Iterable[Upload], into: str | None) -> "Draft":
        """Save uploads as a new draft."""
        draft = cls(workspace, workspace.new_scratch())
        save_uploads(draft.folder, uploads)
        draft._save(DraftState(into=into))
        return draft

    @classmethod
    def all(cls, workspace: Workspace) -> list["Draft"]:
        """List the workspace's drafts, the latest first."""
        drafts = [
            cls(workspace, file.parent) for file in workspace.scratch.glob(f"*/{_STATE}") if workspace.holds(file)
        ]
        return sorted(drafts, key=lambda draft: draft.changed_at, reverse=True)

    @classmethod
    def find(cls, workspace: Workspace, key: str) -> "Draft":
        """Find a draft by its key."""
        if not (draft := next((each for each in cls.all(workspace) if each.key == key), None)):
            raise Missing("web.no_draft")
        return draft

    @property
    def key(self) -> str:
        """What stands for it in an address."""
        return self.folder.name

    @property
    def changed_at(self) -> datetime:
        """When a file was last added or settled."""
        return datetime.fromtimestamp(self.folder.stat().st_mtime)

    @property
    def files(self) -> dict[str, Path]:
        """The uploaded files, by name."""
        found = (path for path in sorted(self.folder.iterdir()) if not path.name.startswith("."))
        return {path.name: self.workspace.inside(path) for path in found}

    @property
    def state(self) -> DraftState:
        """What has been said of its files, and what has become of them."""
        return DraftState.model_validate_json((self.folder / _STATE).read_bytes())

    @property
    def made(self) -> Path | None:
        """The study that it made, if that is still there."""
        state = self.state
        return None if state.into else self.workspace.study_files().get(state.study or "")

    def surveys(self) -> dict[str, Survey]:
        """Survey each file, as its reading has been settled."""
        reading = self.state.reading
        return {name: survey(path, reading_keys(reading.get(name, {}))) for name, path in self.files.items()}

    def candidates(self) -> dict[str, SurveyedSeries]:
        """List every series on offer, by its `id`, which is "FILE/POSITION"."""
        return {
            f"{file}/{n}": each for file, found in self.surveys().items() for n, each in enumerate(found.candidates)
        }

    def settle(self, file: str, keys: Mapping[str, str | None]) -> None:
        """Record how an ambiguous file is to be read. None takes an answer back."""
        state = self.state
        state.reading[file] = {key: value for key, value in {**state.reading.get(file, {}), **keys}.items() if value}
        reading_keys(state.reading[file])
        self._save(state)

    def remove(self, file: str) -> None:
        """Remove one upload. A series that a study has from it goes when the choice is next made."""
        if path := self.files.get(file):
            path.unlink()
        state = self.state
        state.reading.pop(file, None)
        state.places.pop(file, None)
        # Another upload of that name must not pass for this one.
        former = {key: f"/{key}" for key in state.names if key.rpartition("/")[0] == file}
        state.names = {former.get(key, key): name for key, name in state.names.items()}
        state.target = former.get(state.target or "", state.target)
        self._save(state)

    def discard(self) -> None:
        """Delete the draft's folder."""
        (self.folder / _STATE).unlink()
        # Windows cannot delete a file that a virus scanner has open. What stays is cleared with the old drafts.
        shutil.rmtree(self.folder, ignore_errors=True)

    def objections(self, target: str) -> dict[str, Message | None]:
        """Say for each other series why it would make a poor driver of this target; or None."""
        candidates = self.candidates()
        chosen = _picked(candidates, [target])[target]
        found = {key: why_left_out(each.entry, chosen.entry) for key, each in candidates.items() if key != target}
        return found | dict.fromkeys(self.copies(target), Message("web.copy_of_target"))

    def copies(self, target: str) -> list[str]:
        """List the other series that only repeat this target."""
        candidates = self.candidates()
        data = _picked(candidates, [target])[target].entry.data
        return [key for key, each in candidates.items() if key != target and each.repeats(data.days, data.values)]

    def copies_of(self, study: Study) -> list[str]:
        """List the series that only repeat a target of this study."""
        sources = Sources()
        candidates = self.candidates()
        copies = []
        for name in study.all_target_sources:
            with suppress(InputError):
                rows = sources.series(name, study.series[name]).rows
                copies += [
                    key for key, each in candidates.items() if each.repeats(days(rows.date), rows.value.to_numpy())
                ]
        return copies

    def make_study(self, target: str, drivers: Sequence[str], title: str | None, timezone: str | None) -> Path:
        """Write a study in a folder of its own, with the data files that it uses.

        One that the draft made before and that has not run is changed instead or, for another target, replaced.
        """
        picked = _picked(self.candidates(), [target, *drivers])
        _refuse_copies(picked, self.copies(target))
        earlier = self.made if self.made and not study_status(self.workspace, self.made).has_run else None
        if earlier and self.state.target == target:
            self._choose_for(earlier, picked)
            return earlier
        called = title or series_names([picked[target].entry])[picked[target].entry]
        name = plain_name(called.replace("/", " ").replace("\\", " ").replace(".", " "))
        path = unused(self.workspace.root, name) / f"{name}.toml"
        timing = propose_timing([each.entry for each in picked.values()])
        state = DraftState(reading=self.state.reading, study=self.workspace.key(path), target=target)
        with self._placed(picked, path.parent, (), timing, state) as series:
            given = {"title": title, "target": state.names[target], "timezone": timezone, **timing.study}
            keys: dict[str, Any] = {key: value for key, value in given.items() if value}
            keys["series"] = series
            # Any other fault is mended in the next step, which has its field.
            for fault in review_study(path, make_study(keys, path.parent, path.name)).faults:
                if ("target",) in fault.fields:
                    raise fault
            write_files(path.parent, {path.name: as_toml(keys).encode()})
        if earlier:
            delete_study(self.workspace, earlier)
        return path

    def add_to(self, path: Path, drivers: Sequence[str]) -> None:
        """Make these the draft's series in a study, and copy their files beside it."""
        picked = _picked(self.candidates(), drivers)
        _refuse_copies(picked, self.copies_of(self.workspace.load(path)))
        self._choose_for(path, picked)

    def adopt_study(self) -> Path | None:
        """Move the uploads into a new folder, side by side, if a study file is among them."""
        if not (found := next(filter(is_study, self.files.values()), None)):
            return None
        path = unused(self.workspace.root, plain_name(found.stem)) / found.name
        (self.folder / _STATE).unlink()
        self.folder.rename(path.parent)
        try:
            self.workspace.preferences.forget(self.workspace.key(path))
            if self.workspace.load(path).remotes:
                self.workspace.check_may_add_sources()
            if results_folder(path).exists():
                raise InputError("output.exists", file=results_folder(path).name)
        except InputError as error:
            shutil.rmtree(path.parent)
            # It is mended in its file, whose keys the user then needs.
            with use_app_wording(False):
                raise InputError("web.unopened", why=str(error)) from None
        return path

    def _choose_for(self, path: Path, picked: Mapping[str, SurveyedSeries]) -> None:
        """Give a study these series, in place of any that it has from this draft. Those that stay keep their keys."""
        study = self.workspace.load(path)
        state = self.state
        if state.study != (key := self.workspace.key(path)):
            state = DraftState(reading=state.reading, into=key, study=key)
        present = {key: name for key, name in state.names.items() if name in study.series}
        unpicked = dict.fromkeys(name for key, name in present.items() if key not in picked)
        state.names = {key: name for key, name in present.items() if key in picked}
        with self._placed(picked, path.parent, study.series, Timing(), state) as series:
            edit_study(self.workspace, path, {"series": {**unpicked, **series}})

    @contextmanager
    def _placed(
        self, picked: Mapping[str, SurveyedSeries], home: Path, taken: Iterable[str], timing: Timing, state: DraftState
    ) -> Iterator[dict[str, dict[str, Any]]]:
        """Copy the series' files to a study's folder, and give their tables. If the block fails, the copies go."""
        data = self.workspace.inside(home / "data")
        data.mkdir(parents=True, exist_ok=True)
        names = series_names([each.entry for each in picked.values()])
        used = set(taken)
        copies = []
        series = {}
        for key, each in picked.items():
            if (file := each.entry.parsed.file) not in state.places:
                copies.append(shutil.copyfile(self.folder / file, unused(data, file)))
                state.places[file] = copies[-1].name
            name = names[each.entry]
            while name in used:
                name = f"{Path(state.places[file]).stem} {name}"
            used.add(state.names.setdefault(key, name))
            keys = {"file": f"data/{state.places[file]}", **each.keys, **timing.series.get(each.entry, {})}
            series[state.names[key]] = keys
        try:
            yield series
        except InputError:
            for copy in copies:
                copy.unlink()
            with suppress(OSError):  # A folder that holds anything else stays.
                data.rmdir()
                home.rmdir()
            raise
        self._save(state)

    def _save(self, state: DraftState) -> None:
        """Write the draft's state."""
        write_files(self.folder, {_STATE: state.model_dump_json().encode()})


def _picked(candidates: Mapping[str, SurveyedSeries], keys: Sequence[str]) -> dict[str, SurveyedSeries]:
    """Look up the chosen series, and refuse any that cannot be used."""
    if not keys or set(keys) - set(candidates):
        raise InputError("web.pick_series")
    for refusal in filter(None, (candidates[key].refusal for key in keys)):
        raise InputError(refusal.message.key, **refusal.message.values)
    return {key: candidates[key] for key in keys}


def _refuse_copies(picked: Mapping[str, SurveyedSeries], copies: Iterable[str]) -> None:
    """Refuse a driver that only repeats the target."""
    if names := [picked[key].entry.name for key in copies if key in picked]:
        raise InputError("web.in_field", name=names[0], why=Message("web.copy_of_target"))
