"""The frequencies that a series can have: how each is recognised, and every default that follows from it."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache
from typing import Literal

import numpy as np
import pandas as pd

Frequency = Literal[
    "daily",
    "twice-weekly",
    "weekly",
    "ten-day",
    "fortnightly",
    "twice-monthly",
    "monthly",
    "two-monthly",
    "quarterly",
    "half-yearly",
    "yearly",
]
# What a row's date is: the label of its period, or the day on which its value was set.
Dating = Literal["period", "day"]


@dataclass(frozen=True)
class FrequencySpec:
    """How one frequency is recognised, and the defaults that follow from it."""

    # Rows that are usually at most this many days apart have this frequency, or a faster one.
    spacing: float
    per_year: int
    # The period's length, if that is whole months, and otherwise 0.
    months: int
    assumed_lag: int
    # Days between two rows that are reported as a gap, and days after a release from which a value is stale. Both
    # outlast the Spring Festival, and the second also China's missing January.
    gap: int
    stale: int
    # The rest holds for a target of this frequency, and is counted in its rows.
    horizons: tuple[int, ...]
    # How many earlier rows of each series the panel keeps.
    depth: int
    refit_every: int
    scored: int
    # Refits before the first scored origin only gather errors for the weights and ranges, so they are further apart.
    warm_up_every: int


SPECS: dict[Frequency, FrequencySpec] = {
    "daily": FrequencySpec(4, 250, 0, 0, 14, 21, (1, 5, 20), 0, 125, 750, 250),
    "twice-weekly": FrequencySpec(4, 104, 0, 0, 14, 21, (1, 2, 8), 10, 52, 416, 104),
    "weekly": FrequencySpec(8, 52, 0, 7, 22, 35, (1, 2, 4), 10, 26, 260, 52),
    "ten-day": FrequencySpec(12, 36, 0, 15, 32, 45, (1, 2, 3), 10, 18, 180, 36),
    "fortnightly": FrequencySpec(20, 26, 0, 14, 35, 49, (1, 2, 4), 10, 13, 156, 39),
    "twice-monthly": FrequencySpec(20, 24, 0, 16, 35, 49, (1, 2, 4), 10, 12, 144, 36),
    "monthly": FrequencySpec(45, 12, 1, 31, 45, 80, (1, 2, 3), 25, 12, 120, 36),
    "two-monthly": FrequencySpec(75, 6, 2, 62, 90, 140, (1, 2, 3), 25, 6, 72, 18),
    "quarterly": FrequencySpec(135, 4, 3, 92, 135, 200, (1, 2), 25, 4, 60, 12),
    "half-yearly": FrequencySpec(270, 2, 6, 184, 275, 370, (1, 2), 25, 2, 40, 8),
    "yearly": FrequencySpec(np.inf, 1, 12, 366, 550, 550, (1,), 25, 2, 30, 6),
}
FREQUENCIES: tuple[Frequency, ...] = tuple(SPECS)

# Dating is judged on first rows only, so that new rows do not change it. No forecast is made from fewer than 40.
_DATING_ROWS = 36
# The first trading day of a month is its 1st in five months of seven, so labels must be more regular than that.
_LABELLED = 0.9
# The log-likelihood by which a driver's whole period must explain a series better than its value on the day does.
_PERIOD_PROOF = 4.0


def frequency_of(days: np.ndarray) -> Frequency:
    """Judge the frequency of a series from all its dates."""
    distinct = np.unique(days).astype(np.int64)
    one, two = (np.sort(distinct[rows:] - distinct[:-rows]) for rows in (1, 2))
    usual = [apart[(len(apart) - 1) // 2] if len(apart) else 1 for apart in (one, two)]
    return FREQUENCIES[_classify(*usual).item()]


def frequencies_so_far(dates: np.ndarray, frequency: Frequency) -> np.ndarray:
    """Judge each row's frequency, as a position in FREQUENCIES, from the ten dates up to its own.

    A series that was monthly before it became daily must not have its monthly rows released like daily ones. The first
    few rows go by `frequency`, unless they are all a month or more apart.
    """
    distinct, positions = np.unique(dates, return_inverse=True)
    return _frequencies_so_far(distinct.astype(np.int64).tobytes(), frequency)[positions]


# The series of one table have the same dates.
@lru_cache(maxsize=128)
def _frequencies_so_far(days: bytes, frequency: Frequency) -> np.ndarray:
    """Do the work of `frequencies_so_far`, for the bytes of distinct day numbers."""
    numbers = pd.Series(np.frombuffer(days, np.int64))
    least = numbers.diff().iloc[:5].cummin()
    one = numbers.diff().rolling(9, min_periods=5).median().fillna(least.where(least > 27)).to_numpy()
    two = numbers.diff(2).rolling(8, min_periods=4).median().to_numpy()
    return np.where(np.isnan(one), FREQUENCIES.index(frequency), _classify(one, two))


def _classify(one: np.ndarray | int, two: np.ndarray | int) -> np.ndarray:
    """Find the position in FREQUENCIES from the usual days to the next row, and to the row after that.

    Two rows a week or a month are unevenly spaced, so only the second distance tells them from their neighbours.
    """
    found = np.searchsorted([spec.spacing for spec in SPECS.values()], one)
    found = np.where((two == 7) & (one < 7), FREQUENCIES.index("twice-weekly"), found)
    twice_monthly = (found == FREQUENCIES.index("fortnightly")) & (two > 29)
    return np.where(twice_monthly, FREQUENCIES.index("twice-monthly"), found)


def has_periods(frequency: Frequency) -> bool:
    """Tell whether a row's date may be the label of a period that ends on another day."""
    return frequency == "weekly" or bool(SPECS[frequency].months)


def dating_of(days: np.ndarray, frequency: Frequency) -> Dating:
    """Judge from a target's dates alone whether they are labels: the first or last of a month, or a Sunday.

    Anything else is taken as a real date, which is the safe guess: it lets in no driver from later in the period.
    """
    first = pd.DatetimeIndex(np.unique(days)[:_DATING_ROWS])
    labels = first.is_month_start | first.is_month_end if SPECS[frequency].months else first.day_of_week == 6
    return "period" if np.sum(labels) >= _LABELLED * len(first) else "day"


def covers_period(target: pd.Series, frequency: Frequency, drivers: Iterable[pd.Series]) -> bool:
    """Tell whether a target moves with what a daily driver did after the row's date, in the rest of its period.

    A value cannot know that on its own date, so the date is then a label. All series are indexed by sorted dates.
    """
    unit = "W" if frequency == "weekly" else "M"
    months = max(SPECS[frequency].months, 1)

    def period(dates: pd.Index) -> np.ndarray:
        return pd.DatetimeIndex(dates).to_period(unit).astype("int64").to_numpy() // months

    for driver in drivers:
        periods = driver.groupby(period(driver.index)).agg(["mean", "last"]).reindex(period(target.index))
        levels = periods.set_axis(target.index).assign(day=driver.asof(target.index), target=target)
        moves = levels.diff().dropna().head(3 * _DATING_ROWS)
        unexplained = (1 - moves.corr()["target"] ** 2).clip(lower=1e-4)
        gain = len(moves) / 2 * np.log(unexplained["day"] / unexplained[["mean", "last"]].min())
        if len(moves) >= _DATING_ROWS and gain > _PERIOD_PROOF:
            return True
    return False
