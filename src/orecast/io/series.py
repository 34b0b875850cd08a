"""What reading hands on: a series' rows, what was wrong with them, and the refusals that callers handle."""

from dataclasses import dataclass
from datetime import date
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from orecast.config.series import BAR_PARTS
from orecast.io.frequencies import FREQUENCIES, Frequency, frequencies_so_far
from orecast.messages import InputError, Message


@dataclass(frozen=True)
class Finding:
    """One row of the data-quality table."""

    series: str
    kind: str
    file: str
    row: int | None
    date: date | None
    message: Message
    # Whether the row was left out although it stands after the newest one that was kept.
    newest: bool = False


@dataclass(frozen=True)
class Series:
    """One series as its file gives it.

    `rows` is sorted by date and has no missing value. Its columns are `date`, `value` (text for a category) and `row`
    (as a spreadsheet counts), and where the study names them `contract`, `open_interest`, `release_date`,
    `delivery_month` and a bar's `open`, `high`, `low`, `settle` and `next_open`. A date repeats only with another
    contract, delivery month or release date.
    """

    rows: pd.DataFrame
    file: str
    column: str
    frequency: Frequency
    unit: str | None = None
    findings: tuple[Finding, ...] = ()
    # The dates of values that the user has confirmed, however unlikely they look.
    accepted: tuple[date, ...] = ()

    @cached_property
    def days(self) -> np.ndarray:
        """The rows' dates, as datetime64[D]."""
        return self.rows["date"].to_numpy("datetime64[D]")

    @cached_property
    def keeps_its_frequency(self) -> bool:
        """Whether every row has the series' frequency, judged from the rows up to it."""
        return bool((frequencies_so_far(self.days, self.frequency) == FREQUENCIES.index(self.frequency)).all())


# The columns that a bar adds to a series' rows.
BAR_FIELDS = (*BAR_PARTS, "next_open")
# The numbers that a row may hold beside its value. Any of them may be missing.
COMPANION_FIELDS = ("open_interest", *BAR_FIELDS)


def identity(rows: pd.DataFrame) -> list[str]:
    """List the columns that tell one row of a series from another."""
    return [name for name in ("date", "contract", "delivery_month", "release_date") if name in rows]


def with_columns(rows: pd.DataFrame, **columns: object) -> pd.DataFrame:
    """Add or replace columns, as `assign` does, but all at once, which takes a fraction of the time."""
    return pd.DataFrame(dict(rows.items()) | columns, rows.index, copy=False)


class NoValuesError(InputError):
    """A column is there but blank, as a slow series often is in an export of recent rows."""


class AmbiguityError(InputError):
    """A file can be read in several ways, and its owner must say which.

    Args:
        key: The message for someone who edits a study.
        question: The key of the same as a question, for someone who chooses among `answers`.
        setting: The reading key that settles it.
        answers: What each of the key's values means.
    """

    def __init__(self, key: str, question: str, setting: str, answers: dict[str, Message], /, **values: Any) -> None:
        super().__init__(key, **values)
        self.question = Message(question, **values)
        self.setting = setting
        self.answers = answers
