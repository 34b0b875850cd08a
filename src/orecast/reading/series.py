"""What reading hands on: a series' rows, and what was wrong with them."""

from dataclasses import dataclass
from datetime import date

import pandas as pd

from orecast.messages import Message
from orecast.reading.frequencies import Frequency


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
    (as a spreadsheet counts), and where the study names them `contract`, `open_interest`, `release_date` and
    `delivery_month`. A date repeats only with another contract, delivery month or release date.
    """

    rows: pd.DataFrame
    file: str
    column: str
    frequency: Frequency
    unit: str | None = None
    findings: tuple[Finding, ...] = ()
    # The dates of values that the user has confirmed, however unlikely they look.
    accepted: tuple[date, ...] = ()


def identity(rows: pd.DataFrame) -> list[str]:
    """The columns that tell one row of a series from another."""
    return [name for name in ("date", "contract", "delivery_month", "release_date") if name in rows]
