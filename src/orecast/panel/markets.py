"""The time zone and the usual release time of the market whose holidays a series keeps."""

from collections.abc import Sequence
from dataclasses import dataclass

import pandas as pd

from orecast.io.draft import Timing
from orecast.io.extraction import frequency_in
from orecast.io.frequencies import Dating, covers_period, dating_of, has_periods
from orecast.io.listing import ListedSeries
from orecast.panel.calendars import inferred_calendar
from orecast.panel.periods import DAY

# Fewer days than this hold too few holidays to tell one market from another.
_FEWEST_DAYS = 300


@dataclass(frozen=True)
class MarketHours:
    """A market's time zone, and when its prices usually come out."""

    timezone: str
    released: str
    # When every market's row of the same date is out, and no market's row of the next date.
    cutoff: str


# By calendar. An exchange's time is its close; that of working days is when spot quotes are usually out.
_HOURS = {
    "china-exchange": MarketHours("Asia/Shanghai", "15:00", "08:00"),
    "china-workdays": MarketHours("Asia/Shanghai", "17:00", "08:00"),
    "us-exchange": MarketHours("America/New_York", "17:00", "23:59"),
    "us-workdays": MarketHours("America/New_York", "17:00", "23:59"),
    "XLON": MarketHours("Europe/London", "19:30", "23:59"),
    "XETR": MarketHours("Europe/Berlin", "18:30", "23:59"),
    "BVMF": MarketHours("America/Sao_Paulo", "18:30", "23:59"),
    "XJPX": MarketHours("Asia/Tokyo", "15:45", "08:00"),
    "XKRX": MarketHours("Asia/Seoul", "15:45", "08:00"),
    "XTAI": MarketHours("Asia/Taipei", "16:15", "08:00"),
    "XSES": MarketHours("Asia/Singapore", "20:00", "08:00"),
    "XKLS": MarketHours("Asia/Kuala_Lumpur", "18:00", "08:00"),
    "XBOM": MarketHours("Asia/Kolkata", "23:55", "07:00"),
    "XASX": MarketHours("Australia/Sydney", "16:30", "09:00"),
}


def propose_timing(entries: Sequence[ListedSeries]) -> Timing:
    """Propose zones and release times for a study's series, or what a slow target's dates are. The target is first.

    Unless the target's market is known, no driver's is proposed: its true hours, set against a target assumed to come
    out at 23:59 in the wrong zone, could let the next day's row be seen.
    """
    if dating := _dating(entries):
        return Timing(series={entries[0]: {"dates": dating, "proposed": ["dates"]}})
    if not (home := _market_hours(entries[0])):
        return Timing()
    series = {
        entry: {"timezone": hours.timezone, "released": hours.released, "proposed": ["timezone", "released"]}
        for entry in entries
        if (hours := _market_hours(entry))
    }
    return Timing({"timezone": home.timezone, "cutoff": home.cutoff}, series)


def _dating(entries: Sequence[ListedSeries]) -> Dating | None:
    """Decide whether the dates of a weekly, monthly or slower target are labels or real days."""
    frequency, *others = (frequency_in(entry.data.candidate, entry.data.days) for entry in entries)
    if not has_periods(frequency):
        return None
    target, *drivers = (pd.Series(entry.data.values, pd.DatetimeIndex(entry.data.days)) for entry in entries)
    daily = (driver for driver, own in zip(drivers, others, strict=True) if own == "daily")
    return "period" if covers_period(target, frequency, daily) else dating_of(entries[0].data.days, frequency)


def _market_hours(entry: ListedSeries) -> MarketHours | None:
    """Look up the hours of the market that a daily series' dates show, or return None if they show none for sure."""
    dates = entry.data.days
    if dates[-1] - dates[0] < _FEWEST_DAYS * DAY or frequency_in(entry.data.candidate, dates) != "daily":
        return None
    calendar = inferred_calendar(dates, "UTC")
    return _HOURS.get(calendar.name) if calendar.sure else None
