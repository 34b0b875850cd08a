"""On which days a market is open, and the dates of a target's next rows."""

from dataclasses import dataclass
from functools import cache
from typing import Literal

import numpy as np

from orecast.config.text import nearest, normalised
from orecast.io.frequencies import SPECS, Frequency
from orecast.messages import InputError
from orecast.panel.periods import DAY, days, month_number, month_start, period_end, weekday

# Our names for the calendars of the `holidays` package. Any other of its exchange and country codes may be set.
_CODES = {"china-exchange": "XSHG", "china-workdays": "CN", "us-exchange": "XNYS", "us-workdays": "US"}
_WEEK = ("Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun")
# Any other week without holidays is named by its open days, such as "Mon Wed Fri".
_PLAIN = {"weekdays": _WEEK[:5], "six-day": _WEEK[:6], "every-day": _WEEK}
_COMMODITY_EXCHANGES = dict.fromkeys(["shfe", "dce", "czce", "zce", "ine", "gfex", "cffex"], "china-exchange")
_COMMODITY_EXCHANGES |= dict.fromkeys(["cme", "cbot", "nymex", "comex", "ice-us"], "us-exchange")
_COMMODITY_EXCHANGES |= {"lme": "XLON", "ice": "IFEU"}
_INFERRED = (*_PLAIN, *_CODES, "XLON", "BVMF", "XJPX", "XSES", "XETR", "XBOM", "XKLS", "XASX", "XKRX", "XTAI")
# What a short history that fits several calendars is taken to follow.
_OF_ZONE = {
    "Asia/Shanghai": "china-exchange",
    "America/Chicago": "us-exchange",
    "America/New_York": "us-exchange",
    "Europe/London": "XLON",
    "America/Sao_Paulo": "BVMF",
    "Asia/Tokyo": "XJPX",
}
_EVIDENCE_DAYS = 730
# A calendar that is wrong about more of the recent days than this is only a guess.
_TOLERANCE = 0.015


@dataclass(frozen=True)
class Calendar:
    """The days on which a market is open."""

    name: str
    # The target's own dates bear it out, or the study sets it.
    sure: bool = True

    def is_open(self, dates: np.ndarray) -> np.ndarray:
        """Mark the dates on which the market is open."""
        if open_days := _PLAIN.get(self.name) or _weekdays_in(self.name):
            return np.is_busday(dates, weekmask=" ".join(open_days))
        years = np.unique(dates.astype("datetime64[Y]").astype(int)) + 1970
        return np.isin(dates, np.concatenate([_open_days(self._code, int(year)) for year in years]))

    def provisional(self, dates: np.ndarray) -> np.ndarray:
        """Mark the dates that the calendar cannot vouch for. China announces holidays a year at a time."""
        if self._code in ("CN", "XSHG", "XSHE", "SSE", "SZSE"):
            return (dates >= _china_unknown_from()) | (not self.sure)
        return np.full(len(dates), not self.sure)

    @property
    def kind_of_day(self) -> Literal["trading", "working", "quoting", "every"]:
        """What its open days are called: an exchange's, a country's with its make-up Sundays, or those of a quote."""
        if open_days := _PLAIN.get(self.name) or _weekdays_in(self.name):
            return "every" if open_days == _WEEK else "trading" if open_days == _WEEK[:5] else "quoting"
        # A country's code has two letters, and an exchange's more.
        return "working" if len(self._code) == 2 else "trading"

    @property
    def _code(self) -> str:
        """The calendar's code in the `holidays` package."""
        return _CODES.get(self.name, self.name)


def _weekdays_in(name: str) -> tuple[str, ...]:
    """List the days of a name such as "Mon Wed Fri". Any other name has none."""
    words = set(name.replace(",", " ").title().split())
    return tuple(day for day in _WEEK if day in words) if words <= set(_WEEK) else ()


@cache
def _open_days(code: str, year: int) -> np.ndarray:
    """List a market's or a country's open days in one year."""
    import holidays

    # The package has each market and country under its code.
    known = getattr(holidays, code)(years=year)
    dates = np.arange(np.datetime64(f"{year:04}-01-01"), np.datetime64(f"{year + 1:04}-01-01"))
    usual = ~np.isin(weekday(dates), list(known.weekend)) & ~np.isin(dates, days(list(known)))
    # Exchanges stay shut on make-up workdays.
    made_up = [] if getattr(known, "market", None) else list(known.weekend_workdays)
    return dates[usual | np.isin(dates, days(made_up))]


@cache
def _china_unknown_from() -> np.datetime64:
    """Find the first day for which China's holidays are not yet known."""
    import holidays

    return np.datetime64(f"{max(holidays.country_holidays('CN').special_public_holidays) + 1}-01-01")


def calendar_named(name: str) -> Calendar:
    """Find a calendar by any of its names."""
    from holidays.registry import COUNTRIES, FINANCIAL

    if open_days := _weekdays_in(name):
        return Calendar(" ".join(open_days))
    names = {own: own for own in (*_PLAIN, *_CODES)} | _COMMODITY_EXCHANGES
    codes = {normalised(code): entry[1] for entry in (*COUNTRIES.values(), *FINANCIAL.values()) for code in entry[1:]}
    if found := (codes | names).get(normalised(name)):
        return Calendar(found)
    raise InputError("timeline.no_calendar", name=name, nearest=nearest(name, names, 4))


def inferred_calendar(dates: np.ndarray, zone: str) -> Calendar:
    """Find the calendar that is wrong about the fewest of the last two years' days."""
    span = np.arange(max(dates[0], dates[-1] - _EVIDENCE_DAYS * DAY), dates[-1] + DAY)
    was_open = np.isin(span, dates)
    errors: dict[str, float] = {}
    rows, weeks = (np.bincount(weekday(each), minlength=7) for each in (span[was_open], span))
    usual_week = " ".join(np.array(_WEEK)[2 * rows > weeks]) or "weekdays"
    for name in (_OF_ZONE.get(zone, "weekdays"), *_INFERRED, usual_week):
        is_open = Calendar(name).is_open(span)
        # Files often lack a day, and seldom have a row for a closed one.
        errors[name] = np.mean(is_open & ~was_open) + 2 * np.mean(was_open & ~is_open)
        if not errors[name]:
            break
    best = min(errors, key=errors.__getitem__)
    # Until a holiday has passed, nothing says which holidays are kept.
    tested = len(span) > 300 or not np.array_equal(was_open, weekday(span) < 5)
    return Calendar(best, sure=bool(tested and errors[best] <= _TOLERANCE))


def next_dates(dates: np.ndarray, frequency: Frequency, calendar: Calendar, count: int) -> np.ndarray:
    """Date the next `count` rows, labelled as the recent ones are."""
    last = dates[-1:]
    recent = dates[-12:]
    steps = np.arange(1, count + 1)
    if frequency == "daily":
        span = last + np.arange(1, 7 * count + 40) * DAY
        return span[calendar.is_open(span)][:count]
    if frequency == "twice-weekly":
        span = last + np.arange(1, 7 * count + 1) * DAY
        usual_days = np.argsort(np.bincount(weekday(recent), minlength=7))[-2:]
        return span[np.isin(weekday(span), usual_days)][:count]
    if frequency in ("weekly", "fortnightly"):
        usual = np.bincount(weekday(recent)).argmax()
        weeks = max(1, round(np.median(np.diff(recent) / DAY) / 7)) if len(recent) > 1 else 1
        return last + ((usual - weekday(last) + 3) % 7 - 3 + 7 * weeks * steps) * DAY
    if frequency == "twice-monthly":
        return _next_half_months(recent, count)
    if frequency == "ten-day":
        return _next_ten_days(recent, count)
    return _usual_day(recent, month_number(last) + steps * SPECS[frequency].months)


def _day_of_month(dates: np.ndarray) -> np.ndarray:
    """Count the days since the first of the month."""
    return (dates - month_start(month_number(dates))) // DAY


def _usual_day(recent: np.ndarray, months: np.ndarray) -> np.ndarray:
    """Date each month on the day that recent rows have: the same number, or the last, and a weekday if they all are."""
    day = int(np.median(_day_of_month(recent)))
    # In twelve months, every day of the month falls on a weekend at least once.
    on_weekdays = len(recent) >= 12 and np.is_busday(recent).all()
    if day >= 26:
        ends = month_start(months + 1) - DAY
        return np.busday_offset(ends, 0, "backward") if on_weekdays else ends
    if on_weekdays:
        return np.busday_offset(month_start(months) + np.bincount(_day_of_month(recent)).argmax() * DAY, 0, "forward")
    return month_start(months) + day * DAY


def _next_half_months(recent: np.ndarray, count: int) -> np.ndarray:
    """Continue the earlier and the later row of each month, each on its usual day."""
    day = _day_of_month(recent)
    middle = (day.min() + day.max()) / 2
    months = month_number(recent[-1:]) + np.arange(count + 2)
    dates = np.union1d(_usual_day(recent[day <= middle], months), _usual_day(recent[day >= middle], months))
    # The last row may have come a few days before its usual day.
    return dates[dates > recent[-1] + 6 * DAY][:count]


def _next_ten_days(recent: np.ndarray, count: int) -> np.ndarray:
    """Date the next rows of a ten-day series, by their periods' first or last days."""
    ends = np.unique(period_end(recent[-1] + np.arange(11 * (count + 1)) * DAY, "ten-day"))
    by_start = np.mean(period_end(recent - DAY, "ten-day") == recent - DAY) > 0.5
    return ends[:count] + DAY if by_start else ends[1 : count + 1]
