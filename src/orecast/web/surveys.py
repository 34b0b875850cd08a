"""What an uploaded file offers: its series, each with a sketch and its problems."""

from dataclasses import dataclass
from datetime import time
from functools import lru_cache
from pathlib import Path
from typing import Any
from zoneinfo import ZoneInfo

import numpy as np

from orecast.config.series import SeriesSpec, Source
from orecast.io.draft import roll_note
from orecast.io.extraction import extract, frequency_in, unit_in
from orecast.io.listing import ListedSeries, find_listed_series, series_keys, sheet_notes
from orecast.io.series import AmbiguityError, Series
from orecast.messages import InputError, Message
from orecast.panel.prepare import prepare
from orecast.panel.quality import QualityReview, digest
from orecast.panel.releases import ReleaseSchedule

# Of one file. A long table may hold thousands of codes.
MOST_SERIES = 300
SKETCH_STEPS = 60
# Not tuned: a series is a copy of another if they share so many dates, and are equal on this share of those.
FEWEST_SHARED_DATES = 12
COPIED_SHARE = 0.99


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

    def repeats(self, days: np.ndarray, values: np.ndarray) -> bool:
        """Tell whether it is a copy of the series with these dates and values."""
        _, own, theirs = np.intersect1d(self.entry.data.days, days, return_indices=True)
        same = self.entry.data.values[own] == values[theirs]
        return len(own) >= FEWEST_SHARED_DATES and bool(same.mean() >= COPIED_SHARE)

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
    # Whether a series is out of date shows only beside a target.
    found = [each for each in review.findings() if each.kind != "stale"]
    return [each.message for each in digest(found)] + read
