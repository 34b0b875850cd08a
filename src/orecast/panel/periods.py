"""Arithmetic on dates. Dates are datetime64[D] and instants UTC datetime64[s]."""

import numpy as np

from orecast.io.frequencies import SPECS, Dating, Frequency

DAY = np.timedelta64(1, "D")


def days(dates: object) -> np.ndarray:
    """Convert dates of any kind to datetime64[D]."""
    return np.asarray(dates, dtype="datetime64[D]")


def month_number(dates: np.ndarray) -> np.ndarray:
    """Count the months from January 1970 to each date."""
    return dates.astype("datetime64[M]").astype(np.int64)


def month_start(months: np.ndarray) -> np.ndarray:
    """Find the first day of each numbered month."""
    return days(months.astype("datetime64[M]"))


def weekday(dates: np.ndarray) -> np.ndarray:
    """Number each date's weekday, from Monday as 0."""
    return (dates.astype(np.int64) + 3) % 7


def period_end(dates: np.ndarray, frequency: Frequency) -> np.ndarray:
    """Find the last day of the period that holds each date. Weeks end on Sunday.

    Fortnights and halves of a week or month start on no agreed day, so such a row stands for its own week or day.
    """
    if frequency in ("daily", "twice-weekly", "twice-monthly"):
        return dates
    if frequency in ("weekly", "fortnightly"):
        return dates + (6 - weekday(dates)) * DAY
    if frequency == "ten-day":
        first = month_start(month_number(dates))
        third = (dates - first) // (10 * DAY)
        return np.where(third < 2, first + (10 * third + 9) * DAY, period_end(dates, "monthly"))
    months = SPECS[frequency].months
    return month_start((month_number(dates) // months + 1) * months) - DAY


def counted_from(dates: np.ndarray, frequency: Frequency, dating: Dating | None = None) -> np.ndarray:
    """Find the day from which each row's lag counts. Unless `dating` says otherwise, only months are labels."""
    labels = dating == "period" if dating else SPECS[frequency].months
    return period_end(dates, frequency) if labels else dates


def changes(values: np.ndarray) -> np.ndarray:
    """Mark each value that differs from the one before; never the first."""
    changed = np.zeros(len(values), bool)
    changed[1:] = values[1:] != values[:-1]
    return changed


def run_ends(values: np.ndarray) -> np.ndarray:
    """Mark each value that differs from the one after; always the last."""
    return np.append(changes(values)[1:], True)[: len(values)]
