"""What each frequency implies, and arithmetic on dates. Dates are datetime64[D] and instants UTC datetime64[s]."""

from dataclasses import dataclass
from typing import get_args

import numpy as np
import pandas as pd

from orecast.reading.series import Frequency

DAY = np.timedelta64(1, "D")
FREQUENCIES: tuple[Frequency, ...] = get_args(Frequency)


@dataclass(frozen=True)
class Pace:
    # Rows that are usually at most this many days apart have this frequency, or a faster one.
    spacing: float
    assumed_lag: int
    # Days between two rows that are reported as a gap, and days after a release from which a value is stale. Both
    # outlast the Spring Festival, and the second also China's missing January.
    gap: int
    stale: int
    horizons: tuple[int, ...]
    # How many earlier rows of each series the panel keeps, when this is its step.
    depth: int
    # The period's length, if that is whole months.
    months: int = 0


PACES: dict[Frequency, Pace] = {
    "daily": Pace(4, 0, 14, 21, (1, 5, 20), 0),
    "weekly": Pace(8, 7, 22, 35, (1, 2, 4), 10),
    "ten-day": Pace(12, 15, 32, 45, (1, 2, 3), 10),
    "monthly": Pace(50, 31, 45, 80, (1, 2, 3), 25, months=1),
    "quarterly": Pace(200, 92, 135, 200, (1, 2), 25, months=3),
    "yearly": Pace(np.inf, 366, 550, 550, (1,), 25, months=12),
}


def days(dates: object) -> np.ndarray:
    return np.asarray(dates, dtype="datetime64[D]")


def month_number(dates: np.ndarray) -> np.ndarray:
    """Months since January 1970."""
    return dates.astype("datetime64[M]").astype(np.int64)


def month_start(months: np.ndarray) -> np.ndarray:
    return days(months.astype("datetime64[M]"))


def weekday(dates: np.ndarray) -> np.ndarray:
    """Monday is 0."""
    return (dates.astype(np.int64) + 3) % 7


def period_end(dates: np.ndarray, frequency: Frequency) -> np.ndarray:
    """The last day of the period that holds each date. Weeks end on Sunday."""
    if frequency == "daily":
        return dates
    if frequency == "weekly":
        return dates + (6 - weekday(dates)) * DAY
    if frequency == "ten-day":
        first = month_start(month_number(dates))
        third = (dates - first) // (10 * DAY)
        return np.where(third < 2, first + (10 * third + 9) * DAY, period_end(dates, "monthly"))
    months = PACES[frequency].months
    return month_start((month_number(dates) // months + 1) * months) - DAY


def counted_from(dates: np.ndarray, frequency: Frequency) -> np.ndarray:
    """The day from which a row's lag counts."""
    return period_end(dates, frequency) if PACES[frequency].months else dates


def paces_so_far(dates: np.ndarray, frequency: Frequency) -> np.ndarray:
    """Each row's frequency, as a position in FREQUENCIES, by the spacing of the ten dates up to its own.

    A series that was monthly before it became daily must not have its monthly rows released like daily ones. The first
    few rows go by `frequency`, unless they are all a month or more apart.
    """
    distinct, positions = np.unique(dates, return_inverse=True)
    apart = pd.Series(distinct.astype(np.int64)).diff()
    least = apart.iloc[:5].cummin()
    spacing = apart.rolling(9, min_periods=5).median().fillna(least.where(least > 27)).to_numpy()
    judged = np.searchsorted([pace.spacing for pace in PACES.values()], spacing)
    # Fortnightly rows are released like weekly ones.
    judged[(spacing > 12) & (spacing <= 20)] = FREQUENCIES.index("weekly")
    return np.where(np.isnan(spacing), FREQUENCIES.index(frequency), judged)[positions]


def changes(values: np.ndarray) -> np.ndarray:
    """Where a value differs from the one before; never the first."""
    changed = np.zeros(len(values), bool)
    changed[1:] = values[1:] != values[:-1]
    return changed


def run_ends(values: np.ndarray) -> np.ndarray:
    """Where a value differs from the one after; always the last."""
    return np.append(changes(values)[1:], True)[: len(values)]
