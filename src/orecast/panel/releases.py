"""When a row becomes known."""

from dataclasses import dataclass
from datetime import time
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd

from orecast.io.frequencies import FREQUENCIES, SPECS, Dating, Frequency, frequencies_so_far
from orecast.panel.periods import DAY, counted_from, days


def instants(dates: np.ndarray, at: time, zone: ZoneInfo) -> np.ndarray:
    """Find the UTC instant of a clock time on each date. One that is skipped or repeated is the later one."""
    since_midnight = np.timedelta64(3600 * at.hour + 60 * at.minute + at.second, "s")
    local = pd.DatetimeIndex(dates + since_midnight)
    aware = local.tz_localize(zone, ambiguous=np.zeros(len(local), bool), nonexistent="shift_forward")
    return aware.tz_convert(None).to_numpy("datetime64[s]", copy=True)


def local_dates(moments: np.ndarray, zone: ZoneInfo) -> np.ndarray:
    """Find the date of each UTC instant in a zone."""
    return days(pd.DatetimeIndex(moments).tz_localize("UTC").tz_convert(zone).tz_localize(None))


@dataclass(frozen=True)
class ReleaseSchedule:
    """A series' schedule of releases."""

    frequency: Frequency
    released: time
    zone: ZoneInfo
    # None: the safe lag of each row's frequency.
    lag_days: int | None
    # The frequency holds for every row. Otherwise each row's is judged from the rows before it.
    steady: bool = False
    # Rows of this frequency are taken to come out with the target's, with no lag.
    beside_target: bool = False
    # None: weekly rows have real dates, and monthly and longer ones labels.
    dates: Dating | None = None

    def lag(self, frequency: Frequency) -> int:
        """Give the days from a row of this frequency to its release."""
        if self.lag_days is not None:
            return self.lag_days
        return 0 if self.beside_target and frequency == self.frequency else SPECS[frequency].assumed_lag

    def lags(self, dates: np.ndarray) -> list[int]:
        """List the lags that rows with these dates get, that of the latest row first."""
        if self.lag_days is not None or self.steady:
            return [self.lag(self.frequency)]
        frequencies = pd.unique(self.frequencies(dates)[::-1])
        return list(dict.fromkeys(self.lag(FREQUENCIES[pace]) for pace in frequencies)) or [self.lag(self.frequency)]

    def frequencies(self, dates: np.ndarray) -> np.ndarray:
        """Give each row's frequency, as a position in FREQUENCIES."""
        if self.steady:
            return np.full(len(dates), FREQUENCIES.index(self.frequency))
        return frequencies_so_far(dates, self.frequency)

    def on(self, dates: np.ndarray) -> np.ndarray:
        """Find the instant of the release time on each date."""
        return instants(dates, self.released, self.zone)

    def scheduled(self, dates: np.ndarray, frequencies: np.ndarray) -> np.ndarray:
        """Find when rows with these dates and frequencies are released."""
        due = dates.copy()
        for pace in np.unique(frequencies):
            frequency = FREQUENCIES[pace]
            rows = frequencies == pace
            due[rows] = counted_from(dates[rows], frequency, self.dates) + self.lag(frequency) * DAY
        return self.on(due)
