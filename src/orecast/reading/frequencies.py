"""The frequencies that a series can have: how each is recognised, and every default that follows from it."""

from dataclasses import dataclass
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


@dataclass(frozen=True)
class FrequencySpec:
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
    numbers = pd.Series(distinct.astype(np.int64))
    least = numbers.diff().iloc[:5].cummin()
    one = numbers.diff().rolling(9, min_periods=5).median().fillna(least.where(least > 27)).to_numpy()
    two = numbers.diff(2).rolling(8, min_periods=4).median().to_numpy()
    return np.where(np.isnan(one), FREQUENCIES.index(frequency), _classify(one, two))[positions]


def _classify(one: np.ndarray, two: np.ndarray) -> np.ndarray:
    """Find the position in FREQUENCIES from the usual days to the next row, and to the row after that.

    Two rows a week or a month are unevenly spaced, so only the second distance tells them from their neighbours.
    """
    found = np.searchsorted([spec.spacing for spec in SPECS.values()], one)
    found = np.where((two == 7) & (one < 7), FREQUENCIES.index("twice-weekly"), found)
    twice_monthly = (found == FREQUENCIES.index("fortnightly")) & (two > 29)
    return np.where(twice_monthly, FREQUENCIES.index("twice-monthly"), found)
