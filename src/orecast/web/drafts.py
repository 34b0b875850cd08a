"""Uploaded files on their way to becoming a study: what series they offer, and moving the chosen ones into place."""

import json
import shutil
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import time
from functools import lru_cache
from pathlib import Path
from typing import Any, BinaryIO
from zoneinfo import ZoneInfo

import numpy as np

from orecast.config.series import SeriesSpec, Source
from orecast.config.study import make_study
from orecast.io.draft import Timing, as_toml, roll_note
from orecast.io.extraction import extract, frequency_in, unit_in
from orecast.io.listing import ListedSeries, find_listed_series, series_keys, series_names, sheet_notes, why_left_out
from orecast.io.output import write_files
from orecast.io.series import AmbiguityError, Series
from orecast.messages import InputError, Message
from orecast.panel.markets import propose_timing
from orecast.panel.prepare import prepare
from orecast.panel.quality import QualityReview, digest
from orecast.panel.releases import ReleaseSchedule
from orecast.runner.places import results_folder
from orecast.runner.studies import reading_keys
from orecast.web.editing import edit_study
from orecast.web.workspace import Missing, Workspace, is_study, plain_name, unused

# Of one file. A long table may hold thousands of codes.
MOST_SERIES = 300
SKETCH_STEPS = 60


@dataclass(frozen=True, eq=False)
class SurveyedSeries:
    """A series on offer, with what is wrong with it."""

    entry: ListedSeries
    frequency: str
    unit: str | None
    problems: list[Message]
    # Why it cannot be used as it stands.
    refusal: InputError | None

    @property
    def keys(self) -> dict[str, Any]:
        """Its table in a study, but for `file`."""
        return series_keys(self.entry)

    @property
    def rolls(self) -> Message | None:
        """Say how its rolls will be marked, or that they cannot be, if it is a future."""
        return roll_note(self.entry, self.entry.name)

    @property
    def sketch(self) -> np.ndarray:
        """[points, 2] within the unit square. Each stretch gives its least and its greatest, so that a slip shows."""
        days = self.entry.data.days.astype(float)
        values = self.entry.data.values
        stretches = np.array_split(np.arange(len(days)), min(SKETCH_STEPS, len(days)))
        kept = np.unique(
            [0, len(days) - 1, *(s[pick(values[s])] for s in stretches for pick in (np.argmin, np.argmax))]
        )
        points = np.column_stack([days[kept], values[kept]])
        span = np.ptp(points, axis=0)
        return np.where(span, (points - points.min(axis=0)) / np.where(span, span, 1), 0.5)


@dataclass(frozen=True)
class Survey:
    """The series that one file offers, or why it offers none."""

    candidates: list[SurveyedSeries]
    # Series past the limit.
    more: int = 0
    refusal: InputError | None = None

    @property
    def notes(self) -> list[Message]:
        """Name the sheets that gave no series."""
        return sheet_notes(self.candidates[0].entry.parsed) if self.candidates else []

    @property
    def troubled(self) -> bool:
        """Whether the file needs the user's attention."""
        return bool(self.refusal or self.question)

    @property
    def question(self) -> AmbiguityError | None:
        """Find the first thing about the file that only its owner can settle."""
        refusals = [self.refusal, *(candidate.refusal for candidate in self.candidates)]
        return next((refusal for refusal in refusals if isinstance(refusal, AmbiguityError)), None)


def survey(path: Path, options: Source) -> Survey:
    """List a file's series with their problems, and remember them until the file changes."""
    status = path.stat()
    return _survey(path, (status.st_mtime_ns, status.st_size), options.model_dump_json(exclude_defaults=True))


@lru_cache(maxsize=24)
def _survey(path: Path, _version: tuple[int, int], options: str) -> Survey:
    """Read a file, and examine each of its series."""
    try:
        entries = find_listed_series(path, Source.model_validate_json(options), {})
    except InputError as error:
        return Survey([], refusal=error)
    return Survey([_candidate(entry) for entry in entries[:MOST_SERIES]], max(len(entries) - MOST_SERIES, 0))


def _candidate(entry: ListedSeries) -> SurveyedSeries:
    """Examine one series."""
    candidate = entry.data.candidate
    spec = SeriesSpec.model_validate(series_keys(entry))
    about = (entry, frequency_in(candidate, entry.data.days), unit_in(candidate, candidate.chosen))
    try:
        return SurveyedSeries(*about, _problems(entry.name, spec, extract(entry.name, candidate, spec)), None)
    except InputError as error:
        return SurveyedSeries(*about, [], error)


def _problems(name: str, spec: SeriesSpec, series: Series) -> list[Message]:
    """List the findings that a run would have, had every row been released."""
    schedule = ReleaseSchedule(series.frequency, time(0), ZoneInfo("UTC"), 0)
    prepared = prepare(name, spec, series, schedule, schedule.on)
    last = np.datetime64(series.rows.date.iloc[-1].date())
    review = QualityReview(prepared, series.file, last, np.datetime64("2262-01-01T00:00:00"), None)
    read = [
        Message("web.in_row", row=each.row, text=each.message) if each.row else each.message
        for each in digest([*series.findings])
        # `SurveyedSeries.rolls` says this.
        if each.kind != "unmarked_rolls"
    ]
    return [each.message for each in digest([*review.findings()])] + read


Upload = tuple[str, BinaryIO]
# No upload's name starts with a dot.
_READING = ".reading.json"


def save_uploads(folder: Path, uploads: Iterable[Upload]) -> list[Path]:
    """Save uploaded files in a folder, under safe names that overwrite nothing."""
    saved = []
    for name, stream in uploads:
        saved.append(unused(folder, plain_name(name)))
        with saved[-1].open("xb") as file:
            shutil.copyfileobj(stream, file)
    return saved


@dataclass(frozen=True)
class Draft:
    """A folder of uploads that belong to no study yet."""

    workspace: Workspace
    folder: Path

    @classmethod
    def find(cls, workspace: Workspace, key: str) -> "Draft":
        """Find a draft by its key."""
        for folder in workspace.scratch.glob("*"):
            if folder.name == key:
                return cls(workspace, workspace.inside(folder))
        raise Missing("web.no_draft")

    @property
    def files(self) -> dict[str, Path]:
        """The uploaded files, by name."""
        found = (path for path in sorted(self.folder.iterdir()) if not path.name.startswith("."))
        return {path.name: self.workspace.inside(path) for path in found}

    @property
    def reading(self) -> dict[str, dict[str, str]]:
        """The reading keys that were settled, by file."""
        path = self.workspace.inside(self.folder / _READING)
        return json.loads(path.read_bytes()) if path.exists() else {}

    def surveys(self) -> dict[str, Survey]:
        """Survey each file, as its reading has been settled."""
        reading = self.reading
        return {name: survey(path, reading_keys(reading.get(name, {}))) for name, path in self.files.items()}

    def candidates(self) -> dict[str, SurveyedSeries]:
        """List every series on offer, by "FILE/POSITION"."""
        return {
            f"{file}/{n}": each for file, found in self.surveys().items() for n, each in enumerate(found.candidates)
        }

    def settle(self, file: str, keys: Mapping[str, str | None]) -> None:
        """Record how an ambiguous file is to be read. None takes an answer back."""
        settled = {key: value for key, value in {**self.reading.get(file, {}), **keys}.items() if value}
        reading_keys(settled)
        write_files(self.folder, {_READING: json.dumps({**self.reading, file: settled}).encode()})

    def objections(self, target: str) -> dict[str, Message | None]:
        """Say for each other series why it would make a poor driver of this target; or None."""
        candidates = self.candidates()
        chosen = _picked(candidates, [target])[0]
        return {key: why_left_out(each.entry, chosen.entry) for key, each in candidates.items() if each is not chosen}

    def make_study(self, target: str, drivers: Sequence[str], title: str | None, timezone: str | None) -> Path:
        """Write a study in a folder of its own, with the data files that it uses."""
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
        """Add some of the draft's series to a study, and move their files beside it."""
        study = self.workspace.load(path)
        series, moves = self._tables(_picked(self.candidates(), drivers), path.parent, study.series, Timing())
        edit_study(self.workspace, path, {"series": series})
        self._hand_over(moves)
        self._discard()

    def adopt_study(self) -> Path | None:
        """Move the uploads into a new folder, side by side, if a study file is among them."""
        if not (found := next(filter(is_study, self.files.values()), None)):
            return None
        path = unused(self.workspace.root, plain_name(found.stem)) / found.name
        self.folder.rename(path.parent)
        try:
            self.workspace.preferences.forget(self.workspace.key(path))
            if self.workspace.load(path).remotes:
                self.workspace.check_may_add_sources()
            if results_folder(path).exists():
                raise InputError("output.exists", file=results_folder(path).name)
        except InputError:
            shutil.rmtree(path.parent)
            raise
        return path

    def _tables(
        self, picked: Sequence[SurveyedSeries], home: Path, taken: Iterable[str], timing: Timing
    ) -> tuple[dict[str, dict[str, Any]], dict[Path, Path]]:
        """Write the series' tables, and work out where each file has to go for them to be true."""
        data = self.workspace.inside(home / "data")
        names = series_names([each.entry for each in picked])
        places: dict[str, Path] = {}
        for file in dict.fromkeys(each.entry.parsed.file for each in picked):
            places[file] = unused(data, file, places.values())
        series = {}
        used = set(taken)
        for each in picked:
            name = names[each.entry]
            place = places[each.entry.parsed.file]
            while name in used:
                name = f"{place.stem} {name}"
            used.add(name)
            series[name] = {"file": f"data/{place.name}", **each.keys, **timing.series.get(each.entry, {})}
        return series, {self.folder / file: place for file, place in places.items()}

    def _discard(self) -> None:
        """Delete the draft's folder."""
        # Windows cannot delete a file that a virus scanner has open. What stays is cleared with the old drafts.
        shutil.rmtree(self.folder, ignore_errors=True)

    def _hand_over(self, moves: Mapping[Path, Path]) -> None:
        """Move the files to their places."""
        for file, place in moves.items():
            place.parent.mkdir(parents=True, exist_ok=True)
            file.rename(place)


def _picked(candidates: Mapping[str, SurveyedSeries], keys: Sequence[str]) -> list[SurveyedSeries]:
    """Look up the chosen series, and refuse any that cannot be used."""
    if not keys or set(keys) - set(candidates):
        raise InputError("web.pick_series")
    for refusal in filter(None, (candidates[key].refusal for key in keys)):
        raise InputError(refusal.message.key, **refusal.message.values)
    return [candidates[key] for key in dict.fromkeys(keys)]
