"""Dates checked against the file's own order and pace. Days are ordinals here, in the order of the file's rows."""

from bisect import bisect_right
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import date

import numpy as np

from orecast.io.date_cells import EPOCH

# With more than this share of its rows out of place, a file has no order of its own.
_STRAY_SHARE = 0.1
# Spring Festival, the longest that a market is shut.
_LONGEST_BREAK = 11
# A gap is a jump if it is over both this many days and this many usual steps.
_JUMP_DAYS = 45
_JUMP_STEPS = 4
# More dates than this beyond a jump are a series that resumed, not slips.
_LONGEST_SLIP = 5
# Weekends are 29% of dates that fall at random, and under 3% of Chinese working days.
_RANDOM_WEEKENDS = 0.15
_RARE_WEEKENDS = 0.04
_FEWEST_DAYS = 30


@dataclass(frozen=True)
class Order:
    """The positions of the rows that break the order."""

    # Their dates are slips, so they are left out.
    misdated: tuple[int, ...] = ()
    # Their dates are plausible, as that of a forgotten day added at the bottom is.
    moved: tuple[int, ...] = ()
    # Where a file with no order of its own turns back.
    turns: tuple[int, ...] = ()


def oldest_first(days: np.ndarray) -> np.ndarray:
    """Give the positions from the file's old end to its new end."""
    steps = np.diff(days)
    positions = np.arange(len(days))
    return positions[::-1] if (steps < 0).sum() > (steps > 0).sum() else positions


def check_order(days: np.ndarray, lines: np.ndarray) -> Order:
    """Find the rows of one series whose dates do not follow from their neighbours'. `lines` are theirs in the file."""
    distinct = np.unique(days)
    if len(distinct) < 4:
        return Order()
    positions = oldest_first(days)
    days = days[positions]
    pace = float(np.median(np.diff(distinct)))
    run = _longest_run(days)
    if len(days) - len(run) > max(1, _STRAY_SHARE * len(days)):
        far = positions[days > distinct[-2] + _far(pace)]
        turns = positions[np.flatnonzero(np.diff(days) < 0) + 1]
        return Order(misdated=tuple(far.tolist()), turns=tuple(sorted(turns.tolist())))
    run = _without_slipped_ends(days, lines[positions], run, pace)
    strays = np.setdiff1d(np.arange(len(days)), run)
    beyond = np.maximum(days[run[0]] - days[strays], days[strays] - days[run[-1]])
    slips = np.array([_is_slip(days, row, run, pace) for row in strays.tolist()], dtype=bool)
    outside = beyond > 0
    if len(np.unique(days[strays[outside]])) > _LONGEST_SLIP and not slips[outside].all():
        # Another export, pasted at the wrong end.
        slips[outside] = beyond[outside] > _far(pace) + 2 * pace * outside.sum()
    else:
        slips |= beyond > _jump(pace) + pace * outside.sum()
    moved = ~slips & ~np.isin(days[strays], days[run])
    return Order(tuple(positions[strays[slips]].tolist()), tuple(positions[strays[moved]].tolist()))


def _jump(pace: float) -> float:
    """Give the days by which a date must leap, at this pace, to be doubted."""
    return max(_JUMP_DAYS, _JUMP_STEPS * pace)


def _far(pace: float) -> float:
    """Give the gap after which a newest row is a slip even if no correction of it fits."""
    return max(2 * 366, 12 * pace)


def _longest_run(days: np.ndarray) -> np.ndarray:
    """Find the longest non-decreasing subsequence, by patience sorting."""
    if (np.diff(days) >= 0).all():
        return np.arange(len(days))
    tails: list[int] = []
    tail_rows: list[int] = []
    previous = []
    for row, day in enumerate(days.tolist()):
        length = bisect_right(tails, day)
        previous.append(tail_rows[length - 1] if length else -1)
        tails[length : length + 1] = [day]
        tail_rows[length : length + 1] = [row]
    run = [tail_rows[-1]]
    while previous[run[-1]] >= 0:
        run.append(previous[run[-1]])
    return np.array(run[::-1])


def _without_slipped_ends(days: np.ndarray, lines: np.ndarray, run: np.ndarray, pace: float) -> np.ndarray:
    """Drop the few first or last rows that are in order only because a slip threw them far out."""
    gaps = np.diff(days[run])
    # A gap that the file spans with rows that have no value is no leap.
    spans = np.abs(np.diff(lines[run])).clip(1)
    leaps = (gaps / (spans / np.median(spans)).clip(1) > _jump(pace)) | (gaps > _far(pace))
    first = 0
    last = len(run)
    for cut in (np.flatnonzero(leaps) + 1).tolist():
        before = run[:cut]
        after = run[cut:]
        if len(after) <= min(_LONGEST_SLIP, len(before) // 3):
            if gaps[cut - 1] > _far(pace) or all(_is_slip(days, row, before, pace) for row in after):
                last = min(last, cut)
        elif len(before) <= min(_LONGEST_SLIP, len(after) // 3) and all(
            _is_slip(days, row, after, pace) for row in before
        ):
            first = cut
    return run[first:last]


def _is_slip(days: np.ndarray, row: int, run: np.ndarray, pace: float) -> bool:
    """Tell whether one correction of the row's date would put it in its place among the rows of `run`."""
    place = int(np.searchsorted(run, row))
    inside = 0 < place < len(run)
    neighbour = run[max(place - 1, 0)]
    if inside:
        low = days[neighbour]
        high = days[run[place]]
    elif pace > 200:
        return False  # Any year would fit at the end of a yearly series.
    else:
        reach = _LONGEST_BREAK + 2 * pace * abs(row - neighbour)
        low, high = sorted((days[neighbour], days[neighbour] + (reach if place else -reach)))
    near = [date.fromordinal(int(day)) for day in (low, high)]
    return any(low < day < high for day in _corrections(date.fromordinal(int(days[row])), near, months=inside))


def _corrections(typed: date, near: list[date], *, months: bool) -> Iterator[int]:
    """Yield the date with day and month exchanged, with a neighbour's year, and if asked with a neighbour's month."""
    parts = [(typed.year, typed.day, typed.month), *((day.year, typed.month, typed.day) for day in near)]
    if months:
        parts += [(typed.year, day.month, typed.day) for day in near]
    for year, month, day in parts:
        with suppress(ValueError):
            if (corrected := date(year, month, day)) != typed:
                yield corrected.toordinal()


def weekend_share(days: np.ndarray) -> float:
    """Give the share of the days that are a Saturday or a Sunday."""
    return float(((days - 1) % 7 >= 5).mean())


def first_exchanged(days: np.ndarray) -> int | None:
    """Find a row that shows that days and months were exchanged throughout, as Excel does to a foreign order."""
    if len(days) < 3:
        return None
    calendar_days = (days - EPOCH).astype("datetime64[D]")
    months = calendar_days.astype("datetime64[M]")
    day = (calendar_days - months).astype(int)
    month = months.astype(int) % 12
    other = (months + (day - month)).astype("datetime64[D]").astype(int) + month + EPOCH
    other = np.where(day < 12, other, days)
    changed = other != days
    if not changed.any():
        return None
    # Months dated on the 1st become the first twelve days of each January.
    years = len(np.unique(months))
    januaries = (day < 12).all() and not month.any() and 1 < years <= len(np.unique(days)) / 3
    if januaries or _mends_weekdays(days, other, day >= 12):
        return int(np.argmax(changed))
    return _mended_turn(days, other)


def _mends_weekdays(days: np.ndarray, other: np.ndarray, late: np.ndarray) -> bool:
    """Tell whether only the dates that can be exchanged fall on weekends. This survives a sorting of the rows."""
    changed = other != days
    if min(len(np.unique(days[changed])), len(np.unique(days[late]))) < _FEWEST_DAYS:
        return False
    rare = max(weekend_share(days[late]), weekend_share(other[changed])) < _RARE_WEEKENDS
    return rare and weekend_share(days[changed]) > _RANDOM_WEEKENDS


def _mended_turn(days: np.ndarray, other: np.ndarray) -> int | None:
    """Find the first row at which the dates turn back, if exchanging mends most such turns."""
    positions = oldest_first(days)
    days = days[positions]
    other = other[positions]
    turns = np.flatnonzero(np.diff(days) < 0)
    if not len(turns):
        return None
    longest = max(_LONGEST_BREAK, 2 * np.median(np.abs(np.diff(other))))
    steps = np.array([after[turns + 1] - before[turns] for before in (days, other) for after in (days, other)])
    mended = turns[((steps > 0) & (steps <= min(longest, 31))).any(axis=0)]
    all_steps = np.diff(other)
    whole = ((all_steps >= 0).all() or (all_steps <= 0).all()) and np.ptp(other) < np.ptp(days)
    if not whole and len(mended) < max(3, 0.6 * len(turns)):
        return None
    turn = mended[0] if len(mended) else turns[0]
    return int(positions[turn if other[turn] != days[turn] else turn + 1])
