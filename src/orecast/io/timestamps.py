"""The clock times and zones of timestamps, and the day in the market's zone on which each falls."""

import math
import re
from dataclasses import dataclass
from datetime import datetime, time
from functools import cache
from typing import Any
from zoneinfo import ZoneInfo, available_timezones

import numpy as np
import pandas as pd

from orecast.config.series import Source
from orecast.config.text import nearest
from orecast.io.date_cells import EPOCH, UNIX_TIME, with_colons
from orecast.io.date_order import weekend_share
from orecast.io.grid import plain, text
from orecast.io.series import AmbiguityError
from orecast.messages import InputError, Message

DAY_SECONDS = 86_400
# One zone for each offset at which a market of note lies. Where two fit, the first is named.
_MARKET_ZONES = (
    *("Asia/Shanghai", "Asia/Tokyo", "Asia/Kolkata", "Asia/Bangkok", "Asia/Dhaka", "Asia/Karachi", "Asia/Dubai"),
    *("Europe/Moscow", "Europe/Athens", "Africa/Johannesburg", "Europe/Berlin", "Europe/London"),
    *("Australia/Brisbane", "Australia/Sydney", "Pacific/Auckland"),
    *("America/Sao_Paulo", "America/New_York", "America/Chicago", "America/Denver", "America/Los_Angeles"),
)
_TIME = re.compile(
    r"(?<![\d:+-])(?P<afternoon>下午 ?)?(?P<hour>\d\d?):(?P<minute>\d\d)(?::(?P<second>\d\d(?:\.\d+)?))? ?"
    r"(?P<half>[ap])?(?:\.?m\.?)? ?(?P<name>[a-z]{1,4})? ?(?:(?P<sign>[+-])(?P<hours>\d\d?):?(?P<minutes>\d\d)?)?$"
)
_NO_TIME = (math.nan, math.nan)


@cache
def zone_named(name: str) -> ZoneInfo:
    """Find a time zone, or refuse its name with the nearest ones."""
    try:
        return ZoneInfo(name)
    except (KeyError, ValueError, OSError):
        known = sorted(available_timezones())
        raise InputError("timeline.no_zone", name=name, nearest=nearest(name, known, 3)) from None


@dataclass(frozen=True)
class Zones:
    """The time zones that a study states: the series' own, and that of the study as a whole."""

    series: str | None = None
    study: str | None = None

    @classmethod
    def of(cls, source: Source) -> "Zones":
        """Take the zones that a series and its study state."""
        return cls(source.timezone, source.study_timezone)


def time_of(cell: Any) -> tuple[float, float]:
    """Give a cell's seconds since midnight and its seconds ahead of UTC, each NaN if the cell does not say."""
    if isinstance(cell, datetime | time):
        offset = cell.utcoffset()
        seconds = 3600 * cell.hour + 60 * cell.minute + cell.second + cell.microsecond / 1e6
        return seconds, math.nan if offset is None else offset.total_seconds()
    written = with_colons(plain(text(cell)[:60]))
    if unix := re.fullmatch(UNIX_TIME, written):
        return int(unix[1]) % DAY_SECONDS, 0
    if serial := re.fullmatch(r"\d{5}(\.\d+)", written):
        return round(float(serial[1]) * DAY_SECONDS), math.nan
    if not (match := _TIME.search(written)):
        return _NO_TIME
    hour = int(match["hour"])
    if match["half"] or match["afternoon"]:
        hour = hour % 12 + 12 * (match["half"] != "a")
    seconds = 3600 * hour + 60 * int(match["minute"]) + float(match["second"] or 0)
    if match["sign"]:
        ahead = 3600 * int(match["hours"]) + 60 * int(match["minutes"] or 0)
        return seconds, -ahead if match["sign"] == "-" else ahead
    return seconds, 0 if match["name"] in ("z", "utc", "gmt") else math.nan


def read_times(cells: np.ndarray) -> np.ndarray | None:
    """Give each cell's `time_of` as a row, or None if a sample shows nothing but days and midnights."""
    sample = [*cells[:3], *cells[:: len(cells) // 9 + 1], *cells[-3:]]
    if not any(time_of(cell)[0] > 0 for cell in sample):
        return None
    return np.array([time_of(cell) for cell in cells.tolist()], dtype=float)


def in_market_zone(days: np.ndarray, times: np.ndarray, zones: Zones, place: str) -> np.ndarray:
    """Convert timestamps to the market's wall clock, as seconds since the start of ordinal day 0.

    Args:
        days: The dates as written, as ordinals.
        times: Their `read_times`.
        zones: What the study states.
        place: What messages call the table.
    """
    seconds = np.nan_to_num(times[:, 0])
    offsets = times[:, 1]
    written = days * DAY_SECONDS + seconds
    zoned = np.isfinite(offsets)
    # Midnight as written only labels the day, in whatever zone.
    if _at_midnight(written):
        return written
    if not zoned.any():
        # A database often keeps UTC and drops the zone. Only Sundays in place of Fridays show that.
        zone = _midnight_zone(written, zones)
        weekdays = np.bincount((days - 1) % 7, minlength=7)
        lost = weekdays[[0, 1, 2, 3, 6]].min() > max(1, 5 * weekdays[4])
        return _local(written, zone) if zone and lost and zones.series in (None, zone) else written
    instants = written - np.nan_to_num(offsets)
    zone = _market_zone(instants[zoned], written[zoned], zones, place)
    return np.where(zoned, _local(instants, zone), written) if zone else written


def _market_zone(instants: np.ndarray, written: np.ndarray, zones: Zones, place: str) -> str | None:
    """Choose the zone in which to date zoned timestamps, or None to keep the dates as written."""
    # An offset other than UTC's is taken for the market's, unless the series itself names another zone.
    in_utc = bool((instants == written).all())
    stated = zones.series or (zones.study if in_utc else None)
    midnight = _midnight_zone(instants, zones)
    if midnight is None:
        return stated
    local = _local(instants, midnight)
    same_days = (local // DAY_SECONDS == written // DAY_SECONDS).all()
    if midnight == stated or same_days or _fits_better(local, written):
        return midnight
    if stated or not in_utc or _fits_better(written, local):
        return stated
    # 16:00 UTC may be Shanghai's midnight or London's close.
    one, other = (pd.Timestamp((moments[0] - EPOCH * DAY_SECONDS), unit="s") for moments in (written, local))
    answers = {zone: Message("reading.zone_answer", zone=zone) for zone in (midnight, "UTC")}
    values = {"file": place, "found": f"{one:%Y-%m-%d %H:%M}", "other": other.date(), "zone": midnight}
    raise AmbiguityError("reading.ambiguous_zone", "reading.ask_zone", "timezone", answers, **values)


def _local(instants: np.ndarray, zone: str) -> np.ndarray:
    """Convert UTC instants to a zone's wall-clock time."""
    utc = pd.DatetimeIndex((instants - EPOCH * DAY_SECONDS).astype("int64").astype("datetime64[s]"))
    wall = utc.tz_localize("UTC").tz_convert(zone_named(zone)).tz_localize(None)
    return instants + (wall - utc).total_seconds().to_numpy()


def _at_midnight(moments: np.ndarray) -> bool:
    """Tell whether nearly all are midnights. The newest row is often a live quote with its real time."""
    others = np.count_nonzero(moments % DAY_SECONDS)
    return bool(others <= max(len(moments) // 10, len(moments) > 2))


def _midnight_zone(instants: np.ndarray, zones: Zones) -> str | None:
    """Find a likely market's zone in which these instants all fall at midnight."""
    tried = filter(None, (zones.series, zones.study, *_MARKET_ZONES))
    sample = instants[:: len(instants) // 200 + 1]
    return next((zone for zone in tried if _at_midnight(_local(sample, zone))), None)


def _fits_better(moments: np.ndarray, others: np.ndarray) -> bool:
    """Tell whether these look more like a market's dates than the others: firsts of months, or fewer weekends."""
    days, other_days = ((one // DAY_SECONDS).astype("int64") for one in (moments, others))
    firsts, other_firsts = (pd.to_datetime(one - EPOCH, unit="D").is_month_start.all() for one in (days, other_days))
    if len(days) > 2 and (firsts or other_firsts):
        return bool(firsts)
    return 2 * weekend_share(days) < weekend_share(other_days)
