"""What the JSON endpoints take and give."""

from typing import Any, Literal

from pydantic import BaseModel, Field

from orecast.study.keys import Keys
from orecast.web.jobs import State


class Made(BaseModel):
    """The study, draft or job that a request made or changed, and the page that shows it."""

    id: str
    page: str


class StudySummary(BaseModel):
    id: str
    title: str
    file: str
    # The call in words, and its rows. Both are empty before the first update.
    lines: list[str]
    forecast: list[dict[str, Any]]
    warnings: list[str]
    trouble: str | None


class SeriesSummary(BaseModel):
    id: str
    name: str
    frequency: str
    unit: str | None
    problems: list[str]


class FileSummary(BaseModel):
    name: str
    series: list[SeriesSummary]
    trouble: str | None


class JobSummary(BaseModel):
    id: str
    state: State
    done: int
    total: int
    # Progress, or why it failed, or a what-if's answer, in words.
    text: str
    what_if: list[dict[str, Any]] | None


class Reading(Keys):
    """How one file is read. A key that is left out stays as it was, and null takes it back."""

    file: str
    date_format: str | None = None
    decimal: Literal[".", ","] | None = None
    repeated: Literal["first", "last"] | None = None
    encoding: str | None = None
    timezone: str | None = None


class Drivers(Keys):
    drivers: list[str] | None = None


class Choice(Drivers):
    """Series by their `id` in the draft."""

    target: str
    title: str | None = Field(None, max_length=200)
    timezone: str | None = None


class Scenario(Keys):
    # By series, such as -100 or "+5%". Null is no change.
    changes: dict[str, float | str | None]


class StoredValue(Keys):
    """One value of one series. An empty name is the target."""

    series: str = ""
    date: str
