"""What a file offers to someone who is choosing a target and drivers: each series, its shape and its problems."""

from dataclasses import dataclass
from datetime import time
from functools import lru_cache
from pathlib import Path
from typing import Any
from zoneinfo import ZoneInfo

import numpy as np

from orecast.messages import InputError, Message
from orecast.reading.draft import roll_note
from orecast.reading.entries import Entry, find_entries, series_keys
from orecast.reading.errors import AmbiguityError
from orecast.reading.extraction import extract, frequency_in, unit_in
from orecast.reading.listing import sheet_notes
from orecast.reading.series import Series
from orecast.study.series import SeriesSpec
from orecast.study.source import Source
from orecast.timeline.clock import Clock
from orecast.timeline.prepare import prepare
from orecast.timeline.quality import Review, digest

# Of one file. A long table may hold thousands of codes.
MOST_SERIES = 300
SKETCH_STEPS = 60


@dataclass(frozen=True, eq=False)
class Candidate:
    entry: Entry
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
        days, values = self.entry.data.days.astype(float), self.entry.data.values
        stretches = np.array_split(np.arange(len(days)), min(SKETCH_STEPS, len(days)))
        kept = np.unique(
            [0, len(days) - 1, *(s[pick(values[s])] for s in stretches for pick in (np.argmin, np.argmax))]
        )
        points = np.column_stack([days[kept], values[kept]])
        span = np.ptp(points, axis=0)
        return np.where(span, (points - points.min(axis=0)) / np.where(span, span, 1), 0.5)


@dataclass(frozen=True)
class Survey:
    candidates: list[Candidate]
    # Series past the limit.
    more: int = 0
    refusal: InputError | None = None

    @property
    def notes(self) -> list[Message]:
        """Name the sheets that gave no series."""
        return sheet_notes(self.candidates[0].entry.book) if self.candidates else []

    @property
    def troubled(self) -> bool:
        return bool(self.refusal or self.question)

    @property
    def question(self) -> AmbiguityError | None:
        """Find the first thing about the file that only its owner can settle."""
        refusals = [self.refusal, *(candidate.refusal for candidate in self.candidates)]
        return next((refusal for refusal in refusals if isinstance(refusal, AmbiguityError)), None)


def survey(path: Path, options: Source) -> Survey:
    status = path.stat()
    return _survey(path, (status.st_mtime_ns, status.st_size), options.model_dump_json(exclude_defaults=True))


@lru_cache(maxsize=24)
def _survey(path: Path, _version: tuple[int, int], options: str) -> Survey:
    try:
        entries = find_entries(path, Source.model_validate_json(options), {})
    except InputError as error:
        return Survey([], refusal=error)
    return Survey([_candidate(entry) for entry in entries[:MOST_SERIES]], max(len(entries) - MOST_SERIES, 0))


def _candidate(entry: Entry) -> Candidate:
    offer, spec = entry.data.offer, SeriesSpec.model_validate(series_keys(entry))
    about = (entry, frequency_in(offer, entry.data.days), unit_in(offer, offer.chosen))
    try:
        return Candidate(*about, _problems(entry.name, spec, extract(entry.name, offer, spec)), None)
    except InputError as error:
        return Candidate(*about, [], error)


def _problems(name: str, spec: SeriesSpec, series: Series) -> list[Message]:
    """What a run would list, had every row been released."""
    clock = Clock(series.frequency, time(0), ZoneInfo("UTC"), 0)
    prepared, last = prepare(name, spec, series, clock, clock.on), np.datetime64(series.rows.date.iloc[-1].date())
    review = Review(prepared, series.file, last, np.datetime64("2262-01-01T00:00:00"), None)
    read = [
        Message("web.in_row", row=each.row, text=each.message) if each.row else each.message
        for each in digest([*series.findings])
        # `Candidate.rolls` says this.
        if each.kind != "unmarked_rolls"
    ]
    return [each.message for each in digest([*review.findings()])] + read
