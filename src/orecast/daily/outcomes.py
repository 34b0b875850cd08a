"""What came of the issued forecasts, by the target's values as they now stand."""

import numpy as np
import pandas as pd

from orecast.reading.frequencies import SPECS
from orecast.timeline.calendars import Calendar
from orecast.timeline.panel import Timeline
from orecast.timeline.periods import DAY, days, period_end
from orecast.timeline.prepared import Prepared
from orecast.timeline.track import picked, tidy

# Open days with no price are named for this long.
MISSING_FOR = 30 * DAY
_END_OF_TIME = np.datetime64("9999-01-01T00:00:00")


def changed_marks(forecasts: pd.DataFrame, target: Prepared) -> pd.DataFrame:
    """Find the issues whose starting price has been corrected, withdrawn or restored, with their new `mark`."""
    issues = forecasts.drop_duplicates("issue")
    origins = days(issues.origin)
    unchanged = np.isclose(_quoted(target, _positions(target.track.dates, origins)), issues["last"], 1e-10, 0)
    gone = ~np.isin(origins, target.open_days) | (origins > target.track.dates[-1]) | (issues.mark == "withdrawn")
    marks = np.select([unchanged, gone], ["", "withdrawn"], "corrected")
    return issues.assign(mark=marks)[marks != issues.mark]


def changed_outcomes(forecasts: pd.DataFrame, target: Prepared, timeline: Timeline) -> pd.DataFrame:
    """Find the forecasts whose outcome is new or has changed, with that `actual`.

    A forecast is scored only against the date for which it was issued, or for a slower series that date's row.
    """
    track = target.track
    dates = days(forecasts.issued_for)
    panel = timeline.panel
    if panel.step != target.column.frequency:
        due = _positions(period_end(panel.origins, panel.step), period_end(dates, panel.step))
        level = picked(panel.outcome, due, np.nan)
    else:
        # A weekly row comes a day early before a holiday, and is still that week's.
        leeway = 0 if panel.step == "daily" else int(182 / SPECS[panel.step].per_year)
        level = track.level(_positions(track.dates, dates, leeway), np.full(len(dates), _END_OF_TIME))

    # Roll gaps up to the origin put the outcome in the terms of the contract that was held then.
    start = np.searchsorted(track.dates, days(forecasts.origin), "right") - 1
    actual = tidy((level + picked(track.offset, start, np.nan)) * picked(track.factors, start, 1.0))
    # A price that held is no move, however many decimals it has.
    issued = forecasts["last"].to_numpy(float)
    actual = np.where(np.isclose(actual, issued, 1e-11, 0), issued, actual)
    actual[forecasts.mark == "withdrawn"] = np.nan
    same = np.isclose(actual, forecasts.actual, 1e-10, 0, equal_nan=True) & (dates == days(forecasts.date))
    return forecasts.assign(actual=actual, date=dates)[~same]


def missing_days(target: Prepared, timeline: Timeline, since: np.datetime64) -> np.ndarray:
    """List the recent days after `since` on which the market was open, and for which a daily target has no row."""
    latest = target.track.dates[-1]
    span = np.arange(max(since, latest - MISSING_FOR) + DAY, latest)
    if target.column.frequency != "daily" or not len(span):
        return span[:0]
    return span[Calendar(timeline.calendar).is_open(span) & ~np.isin(span, target.open_days)]


def _positions(dates: np.ndarray, wanted: np.ndarray, leeway: int = 0) -> np.ndarray:
    """Find the position of each wanted date, or of the nearest within so many days; -1 if there is none."""
    return pd.Index(dates.astype(int)).get_indexer(wanted.astype(int), "nearest", tolerance=leeway)


def _quoted(target: Prepared, positions: np.ndarray) -> np.ndarray:
    """Give the target's values as first released, which is how a forecast from that origin saw them."""
    return target.track.quoted(positions, picked(target.track.released, positions, _END_OF_TIME))
