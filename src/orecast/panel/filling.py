"""Signs that a series was filled in from slower data: by repeating values, by straight lines or by curves.

Each verdict at a row rests on that row and earlier ones only.
"""

from dataclasses import dataclass

import numpy as np

from orecast.io.frequencies import SPECS, Frequency
from orecast.panel.periods import DAY, changes, month_number, period_end
from orecast.panel.point_in_time import PointInTimeSeries, take_or_fill
from orecast.stats.windows import shifted, trailing_mean

# No verdict rests on fewer rows than this, which is a few less than any model is fitted on.
_FEWEST_ROWS = 35
# For each period: its days, and how many changes in a row must fall on a period's first row. A sticky quote does
# that by chance less than once in 10,000 periods.
REPEATS: dict[Frequency, tuple[int, int]] = {
    "weekly": (7, 6),
    "ten-day": (11, 5),
    "fortnightly": (14, 5),
    "twice-monthly": (16, 4),
    "monthly": (31, 4),
    "quarterly": (92, 4),
    "yearly": (366, 3),
}
# In daily rows, weeks start on any weekday, and pricing months on days such as the 26th.
_PERIOD_STARTS: dict[Frequency, int] = {"weekly": 7, "fortnightly": 14, "monthly": 28}
# A move continues a straight line if it differs from the last by less than this share, both of itself and of twice
# the usual difference. Up to a third of a real price's moves do, and four in five between weekly rows.
_STRAIGHT = 0.3
_STRAIGHT_ROWS = 60
_INTERPOLATED = 0.6
_NOT_INTERPOLATED = 0.35
# A smooth series that is rounded looks straight too, but has no kinks. The mean square of the differences over their
# squared mean is 1.6 for normal noise, and 4.7 for lines that bend at every third row.
_KINKED = 4.0
# The autocorrelation of the signs of second differences. It is -0.3 for a price, 0 for its moving average, and 0.5 or
# more for a simulated spline through weekly or monthly values.
_CURVED = 0.45
_NOT_CURVED = -0.15
_CURVE_ROWS = 4


@dataclass(frozen=True)
class Filling:
    """How a series looks at each of its rows."""

    # By period, for those that it ever fits: its values are repeated through that period.
    repeated: dict[Frequency, np.ndarray]
    straight: np.ndarray
    curved: np.ndarray

    @classmethod
    def of(cls, series: PointInTimeSeries, frequency: Frequency) -> "Filling":
        """Test a series of this frequency, with each value as it first came out."""
        level = series.level(np.arange(len(series.dates)), series.released)
        starts = _PERIOD_STARTS if frequency == "daily" else {}
        repeated = {
            period: _is_repeated(series.dates, level, period, starts.get(period, 1))
            for period in REPEATS
            if SPECS[period].per_year < SPECS[frequency].per_year
        }
        fitting = {period: rows for period, rows in repeated.items() if rows.any()}
        return cls(fitting, _is_straight(series.dates, level), _is_spline(series.dates, level))


def _is_repeated(dates: np.ndarray, level: np.ndarray, period: Frequency, starts: int) -> np.ndarray:
    """Tell at each row whether the series has been changing once a period, on the period's first row.

    The period may begin on its usual day, or on any later one of `starts` days.
    """
    days, needed = REPEATS[period]
    moved = np.flatnonzero(changes(level))
    since = moved[(np.arange(len(moved)) - needed + 1).clip(0)]
    periods = (dates[moved] - dates[since]) / (days * DAY)
    # Rounding may make two periods equal, and a holiday may take a whole week.
    each_period = (periods > needed - 2) & (periods <= needed + 0.5)
    steady = each_period & (moved - since >= 2.5 * (needed - 1))
    repeated = np.zeros(len(dates), bool)
    if not steady.any():
        return repeated
    shifts = np.arange(starts)[:, None] * DAY
    before, on = (_period_labels(dates[rows] - shifts, period) for rows in (moved - 1, moved))
    for on_first_row in before != on:
        share = np.convolve(on_first_row, np.ones(needed))[: len(moved)] / needed
        if (begins := (share == 1) & steady).any():
            repeated |= _latched(len(dates), moved, begins, share <= 0.5)
    return repeated


def _period_labels(dates: np.ndarray, period: Frequency) -> np.ndarray:
    """Give the dates of each period a value of their own. A month's second half starts on the 16th."""
    if period == "fortnightly":
        return dates.astype(np.int64) // 14
    if period == "twice-monthly":
        return month_number(dates) + month_number(dates - 15 * DAY)
    return period_end(dates, period)


def _is_straight(dates: np.ndarray, level: np.ndarray) -> np.ndarray:
    """Tell at each row whether the series has been running in straight lines, from row to row or through time."""
    move = np.diff(level, prepend=np.nan)
    slopes = np.column_stack([move, move / np.diff(dates.astype(np.int64), prepend=np.nan)])
    bends = np.nan_to_num(np.abs(np.diff(slopes, axis=0, prepend=np.nan)))
    usual = trailing_mean(bends, _STRAIGHT_ROWS).min(axis=1, keepdims=True)
    kinked = trailing_mean(bends**2, _STRAIGHT_ROWS).min(axis=1) > _KINKED * usual[:, 0] ** 2
    moved = np.flatnonzero(np.abs(move) > 0)
    straight = (bends < _STRAIGHT * np.minimum(np.abs(slopes), 2 * usual)).any(axis=1)
    share = trailing_mean(straight[moved], _STRAIGHT_ROWS)
    enough = np.arange(len(moved)) >= _FEWEST_ROWS
    return _latched(len(move), moved, enough & kinked[moved] & (share >= _INTERPOLATED), share < _NOT_INTERPOLATED)


def _is_spline(dates: np.ndarray, level: np.ndarray) -> np.ndarray:
    """Tell at each row whether the series has been running in smooth curves, from row to row or through time."""
    move = np.diff(level, prepend=np.nan)
    gaps = np.diff(dates.astype(np.int64), prepend=np.nan)
    by_row = np.diff(move, prepend=np.nan)
    by_time = np.diff(move / gaps, prepend=np.nan)
    # Rounding hides the bend of a slow curve from one row to the next, but not over several.
    slow = level
    for _ in range(3):
        slow = slow - shifted(slow, _CURVE_ROWS, np.nan)
    bends = np.column_stack([by_row, by_time, slow])
    signs = np.where(np.abs(bends) > 1e-12 * np.abs(level)[:, None], np.sign(bends), 0)
    before = np.hstack([shifted(signs[:, :2], 1), shifted(signs[:, 2:], _CURVE_ROWS)])
    persistence = trailing_mean(signs * before, _STRAIGHT_ROWS).max(axis=1)
    rows = np.arange(len(level))
    return _latched(len(level), rows, (rows >= _FEWEST_ROWS) & (persistence >= _CURVED), persistence < _NOT_CURVED)


def _latched(count: int, rows: np.ndarray, on: np.ndarray, off: np.ndarray) -> np.ndarray:
    """Mark each of `count` rows from one of `rows` that is `on` to the next that is `off`."""
    switches = on | off
    return take_or_fill(on[switches], np.searchsorted(rows[switches], np.arange(count), "right") - 1, False)
