"""The leak audit: wherever timing was assumed, does a driver hold the target's future?

Every verdict rests on rows that were out at the time, and applies from then on. So an update equals a fresh run, and
later data changes no earlier forecast. The one exception is that what is found before the first forecast can be made
applies from the first row, which keeps the leak out of the first fit.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import date

import numpy as np
import pandas as pd

from orecast.config.study import Study
from orecast.io.frequencies import SPECS
from orecast.io.series import Finding
from orecast.messages import Message
from orecast.panel.filling import REPEATS
from orecast.panel.panel import Column
from orecast.panel.periods import DAY, changes, period_end
from orecast.panel.point_in_time import PointInTimeSeries, take_or_fill
from orecast.panel.prepare import Prepared
from orecast.panel.timings import Timings
from orecast.stats.online_regression import ewma, safe_divide
from orecast.stats.windows import shifted

# No model is fitted on fewer origins than this.
FIRST_CHECK = 40
# Correlations are checked after each block of origins, over all blocks so far and over these numbers of recent ones.
_BLOCK = 10
_RECENT_BLOCKS = (10, 50)
# The furthest lead that is tested, in steps: a month of a daily target, and less of any other.
_DAILY_LEADS = 23
_SLOWER_LEADS = 6
_SPANS = (2, 5, 10, 20)
# In origins: of the recent size by which moves are scaled.
_SIZE_HALF_LIFE = 40

# A real lead needs a target that adjusts slowly. In real steel, scrap, ore, fuel and soybean prices, a driver's
# correlation with the next move is at most this much above the target's own inertia ...
_REAL_LEAD = 0.15
# ... or this much, if it lines up at least as well with the last move, as it does with a period's average.
_REAL_LEAD_IF_LAST = 0.4
_CEILING = 0.9
# Standard errors by which a correlation must pass its limit. Many leads are tested many times, so 2 is far too few.
_PROOF = 4.5
# Later moves of a quick daily target explain little of a real driver's, and nearly all of a smoothed line's.
_LATER_SHARE = 0.6
_LEAST_UNEXPLAINED = 0.1
# The log-likelihood by which one day of the period must explain a target better than the period's mean and end do.
_FIXING_PROOF = 5.0
# A period's average has an autocorrelation of 0.25 (Working, 1960), and a price fixed on one day has none.
_AVERAGED = 0.15

# A monthly driver repeats the target's own mean if their correlation is surely above this.
_FOLLOWS = 0.7

# A driver that is read as of this instant has no value.
_NEVER = np.datetime64("0001-01-01T00:00:00")


@dataclass(frozen=True)
class Delay:
    """One reason to delay a driver or leave it out."""

    # The series whose timing is in doubt.
    series: str
    # [n]: the instant as of which the driver is read at each origin.
    seen: np.ndarray
    message: Message


@dataclass(frozen=True)
class Audit:
    """What the leak audit decided, and why."""

    # For each series, [n]: the instant as of which it is read at each origin.
    seen: dict[str, np.ndarray]
    findings: tuple[Finding, ...]


def audit(timings: Timings, prepared: Sequence[Prepared], rows: np.ndarray, cutoffs: np.ndarray) -> Audit:
    """Test every driver whose timing was assumed.

    Args:
        timings: The study's timings.
        prepared: Every series, the target first.
        rows: The position in the target's track of each origin.
        cutoffs: The instant of each origin.
    """
    study = timings.study
    target = prepared[0]
    seen = {each.column.name: cutoffs for each in prepared}
    if len(cutoffs) < FIRST_CHECK or len(prepared) == 1:
        return Audit(seen, ())
    level = target.point_in_time.level(rows, cutoffs)
    assumed = [each for each in prepared[1:] if timings.is_assumed(each.column.name) and len(each.point_in_time.dates)]
    findings = []

    def apply(hold: Delay) -> None:
        held = [each.column.name for each in prepared[1:] if _reaches(hold, each, target, study)]
        seen.update({name: np.minimum(seen[name], hold.seen) for name in held})
        findings.append(_finding(timings, hold, target.point_in_time.dates[rows], cutoffs))

    if timings.assumes_period_end and (fixing := _early_fixing(prepared, level, cutoffs)):
        apply(fixing)
    for each in assumed:
        if not each.column.categorical and not study.series[each.column.name].derived:
            for hold in _filled_in(each, target.point_in_time.dates[rows], level, cutoffs):
                apply(hold)
    # Only what those delays leave of a leak is tested here.
    overlaps = {each.column.name: _overlap(study, each, target, rows, seen[each.column.name]) for each in assumed}
    for hold in _moving_first(target.column, level, assumed, seen, overlaps):
        apply(hold)
    return Audit(seen, tuple(findings))


def _reaches(hold: Delay, driver: Prepared, target: Prepared, study: Study) -> bool:
    """Tell whether a hold applies to a driver: its own, a part's, or the target's if the driver is faster."""
    if hold.series == study.target:
        return _is_faster(driver.column, target.column)
    return hold.series in study.with_parts(driver.column.name)


def _finding(timings: Timings, hold: Delay, origins: np.ndarray, cutoffs: np.ndarray) -> Finding:
    """Report a hold under the kind `leak`, or `past_leak` if it no longer applies."""
    name = hold.series
    held = origins[hold.seen < cutoffs].astype(date)
    file = timings.series[name].file if name in timings.series else ""
    if hold.seen[-1] < cutoffs[-1]:
        return Finding(name, "leak", file, None, held[0], hold.message)
    message = Message("timeline.past_leak", first=held[0], last=held[-1], cause=hold.message)
    return Finding(name, "past_leak", file, None, held[0], message)


def _is_faster(driver: Column, target: Column) -> bool:
    """Tell whether a driver has more rows a year than the target."""
    return SPECS[driver.frequency].per_year > SPECS[target.frequency].per_year


def _level(point_in_time: PointInTimeSeries, moments: np.ndarray) -> np.ndarray:
    """Look up a series' latest level at each instant; NaN while it is stale."""
    rows = point_in_time.latest(moments)
    return point_in_time.level(np.where(point_in_time.stale(rows, moments), -1, rows), moments)


def _from_the_start(verdicts: np.ndarray) -> np.ndarray:
    """Give the origins before the first forecast the verdict that stands at the last of them."""
    return verdicts[np.maximum(np.arange(len(verdicts)), FIRST_CHECK - 1)]


def _earlier(moments: np.ndarray, steps: np.ndarray) -> np.ndarray:
    """Go back from each origin by its number of steps, which may be infinite."""
    return take_or_fill(moments, (np.arange(len(moments)) - steps).clip(-1).astype(int), _NEVER)


# Drivers that were filled in from slower data.


def _filled_in(driver: Prepared, origins: np.ndarray, target: np.ndarray, cutoffs: np.ndarray) -> Iterator[Delay]:
    """Delay a value that is repeated through its period until that is over, and leave out an interpolated one."""
    point_in_time = driver.point_in_time
    name = driver.column.name
    filling = driver.filling
    latest = point_in_time.latest(cutoffs)

    def at_origins(verdicts: np.ndarray) -> np.ndarray:
        return _from_the_start(take_or_fill(verdicts, latest, False))

    for period, repeated in filling.repeated.items():
        days, _ = REPEATS[period]
        held = at_origins(repeated)
        # In monthly rows, prices that really are set once a quarter or a year are common, so more proof is needed.
        if held.any() and SPECS[driver.column.frequency].months:
            held &= _follows_means(
                np.where(held, _level(point_in_time, cutoffs), np.nan), target, period_end(origins, period)
            )
        if held.any():
            message = Message("timeline.leak_repeated", name=name, period=Message(f"frequency.{period}"), days=days)
            yield Delay(name, cutoffs - held * days * DAY, message)
    if (held := at_origins(filling.straight | filling.curved)).any():
        yield Delay(name, np.where(held, _NEVER, cutoffs), Message("timeline.leak_interpolated", name=name))


def _follows_means(driver: np.ndarray, target: np.ndarray, periods: np.ndarray) -> np.ndarray:
    """Tell at each origin whether, in earlier periods, the driver's first value has moved with the target's mean."""
    starts = np.append(0, np.flatnonzero(changes(periods)))
    lengths = np.diff(starts, append=len(target))
    means = np.add.reduceat(target, starts) / lengths
    # Where the target stands still too, its mean is no news.
    levels = np.column_stack([driver[starts], np.where(np.isclose(means, target[starts]), np.nan, means)])
    moves = _standardised_moves(levels)
    both = moves.all(axis=1)
    if both.sum() < _BLOCK:
        return np.zeros(len(target), bool)
    x, y = moves.T * both
    count = both.cumsum()

    def covariance(one: np.ndarray, other: np.ndarray) -> np.ndarray:
        return (one * other).cumsum() - one.cumsum() * other.cumsum() / count.clip(1)

    correlation = safe_divide(covariance(x, y), np.sqrt((covariance(x, x) * covariance(y, y)).clip(0)))
    proven = _exceeds(correlation[None].clip(-0.9999, 0.9999), np.array(_FOLLOWS), count[None])
    return _from_the_start(np.repeat(shifted(proven, 1), lengths))


# Drivers that move before the target does.


def _overlap(study: Study, driver: Prepared, target: Prepared, rows: np.ndarray, seen: np.ndarray) -> np.ndarray:
    """Measure at each origin the share of a daily target's next step that the driver's market has already traded.

    Chicago closes half a day after Dalian, so its move of the same date really does hold half of Dalian's next one.
    """
    specs = [spec for each in (target, driver) for spec in study.with_parts(each.column.name).values()]
    timed = all("released" in spec.model_fields_set for spec in specs if not spec.derived)
    if not timed or {target.column.frequency, driver.column.frequency} != {"daily"}:
        return np.zeros(len(rows))
    released = take_or_fill(driver.point_in_time.released, driver.point_in_time.latest(seen), _NEVER)
    return ((released - target.point_in_time.released[rows]) / DAY).clip(0, 1)


def _moving_first(
    target: Column,
    level: np.ndarray,
    drivers: list[Prepared],
    seen: dict[str, np.ndarray],
    overlaps: dict[str, np.ndarray],
) -> list[Delay]:
    """Delay each driver by as many of the target's next moves as it holds, or leave it out if those have no end."""
    if not drivers:
        return []
    levels = np.column_stack([level, *(_level(each.point_in_time, seen[each.column.name]) for each in drivers)])
    moves = _standardised_moves(levels)
    faster = np.array([_is_faster(each.column, target) for each in drivers])
    leads = _DAILY_LEADS if target.frequency == "daily" else _SLOWER_LEADS
    overlap = np.column_stack([overlaps[each.column.name] for each in drivers])
    leaked = _leaked_steps(moves[:, :1], moves[:, 1:], faster, overlap, leads)
    holds = []
    for name, steps in zip((each.column.name for each in drivers), leaked.T, strict=True):
        if np.isinf(steps[-1]):
            message = Message("timeline.leak_unbounded", name=name, target=target.name)
        elif steps[-1]:
            message = Message("timeline.leak_ahead", name=name, target=target.name, steps=int(steps[-1]))
        else:
            continue
        holds.append(Delay(name, np.where(steps > 0, _earlier(seen[name], steps), seen[target.name]), message))
    return holds


def _standardised_moves(levels: np.ndarray) -> np.ndarray:
    """Scale each column's changes by their recent size, and clip them. No change, or an unknown one, is 0."""
    moves = np.diff(levels, axis=0, prepend=np.nan)
    return safe_divide(moves, ewma(np.where(moves == 0, np.nan, np.abs(moves)), _SIZE_HALF_LIFE)).clip(-3, 3)


def _totals(values: np.ndarray) -> np.ndarray:
    """Sum [n, k] up to the end of each block, over each look-back: [look-backs, blocks, k]."""
    blocks = len(values) // _BLOCK
    totals = np.empty((1 + len(_RECENT_BLOCKS), blocks, values.shape[1]))
    (np.ones(_BLOCK) @ values[: blocks * _BLOCK].reshape(blocks, _BLOCK, -1)).cumsum(axis=0, out=totals[0])
    totals[1:] = totals[0]
    for own, recent in zip(totals[1:], _RECENT_BLOCKS, strict=True):
        own[recent:] -= totals[0, :-recent]
    return totals


def _correlation(x: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Correlate each column of moves `x` with `y` over the rows where it moved, and count those. See `_totals`."""
    moved = x != 0
    y = y * moved
    count = _totals(moved)
    covariance = _totals(x * y) - _totals(x) * _totals(y) / count.clip(1)
    # The scale is not centred: a quote that only ever falls by one tick has next to no variance.
    scale = np.sqrt((_totals(x * x) * _totals(y * y)).clip(1e-6))
    return (covariance / scale).clip(-0.9999, 0.9999), count


def _limit(inertia: np.ndarray, lead: np.ndarray | float) -> np.ndarray:
    """Give the largest real correlation with a later move. Only a very slow target passes the ceiling."""
    return np.minimum(inertia + lead, np.maximum(_CEILING, (1 + inertia) / 2))


def _exceeds(correlation: np.ndarray, limit: np.ndarray, count: np.ndarray) -> np.ndarray:
    """Test by Fisher's z whether a correlation is beyond its limit over any look-back: [blocks, k]."""
    size, limit, count = np.broadcast_arrays(np.abs(correlation), limit, count)
    beyond = (size > limit) & (count >= _BLOCK)
    excess = np.arctanh(size[beyond]) - np.arctanh(limit[beyond])
    beyond[beyond] = excess * np.sqrt(count[beyond] - 3) > _PROOF
    return np.logical_or.reduce(beyond)


def _leaked_steps(
    target: np.ndarray, drivers: np.ndarray, faster: np.ndarray, overlap: np.ndarray, leads: int
) -> np.ndarray:
    """Find how many steps of the target's future each driver holds.

    Args:
        target: [n, 1] standardised moves.
        drivers: [n, k] standardised moves.
        faster: [k] whether each driver has more rows than the target.
        overlap: [n, k] the share of the target's next step that has passed when each driver comes out.
        leads: The furthest lead to test.

    Returns:
        [n, k]: 0 while there is no proof of a leak, and infinity for one that has no clear end.
    """
    unchanged = _totals(target == 0) / _totals(np.ones_like(target))
    inertia = np.maximum(np.abs(_correlation(shifted(target, 1), target)[0]), unchanged)
    # A few calm months must not make a slow target look quick.
    inertia = np.maximum(inertia, inertia[0])
    # A faster driver also shows the end of the step, which a slow target has had the least time to follow.
    allowed = _limit(inertia, np.maximum(_REAL_LEAD, faster * inertia))
    # One random walk, read at two times of day, has this correlation with its own next step at the earlier time.
    shared = _totals(overlap * (drivers != 0)) / _totals(drivers != 0).clip(1)
    allowed_next = np.maximum(allowed, _limit(inertia, _REAL_LEAD + shared))
    last = _correlation(drivers, target)[0]
    sharp = np.zeros(last.shape[1:], bool)
    reach = np.zeros(sharp.shape)
    for lead in range(1, leads + 1):
        ahead, count = _correlation(shifted(drivers, lead), target)
        limit = allowed
        if lead == 1:
            limit = np.maximum(allowed_next, np.minimum(last * np.sign(ahead), _limit(inertia, _REAL_LEAD_IF_LAST)))
        # Once a driver is known to leak, it gets no benefit of the doubt.
        if (suspect := _exceeds(ahead, inertia, count)).any():
            sharp |= _exceeds(ahead, limit, count)
            reach[suspect] = lead

    # An average or a smoothed line shares a little with each of many moves, which shows in their sum.
    spread = np.zeros_like(sharp)
    moves_so_far = (drivers != 0).cumsum(axis=0)
    for span in (span for span in _SPANS if span <= leads):
        total = np.convolve(target[:, 0], np.ones(span))[: len(target), None]
        ahead = _correlation(shifted(drivers, span), total)[0]
        # Moves within one span share most of the sum that follows them, so together they count as one.
        nearby = moves_so_far - shifted(moves_so_far, span)
        count = _totals(shifted((drivers != 0) / nearby.clip(1), span))
        momentum = np.abs(_correlation(shifted(total, span), total)[0])
        spread |= _exceeds(ahead, np.maximum(allowed_next, _limit(momentum, _REAL_LEAD)), count)
    quick = inertia[0] < _AVERAGED
    if leads == _DAILY_LEADS and quick.any():
        spread |= quick & _needs_later_moves(target, drivers, shared[0] > _REAL_LEAD, leads)

    sharp, spread = (np.logical_or.accumulate(found) for found in (sharp, spread))
    steps = np.maximum.accumulate(np.where(sharp, reach, 0))
    steps[np.logical_or.accumulate(spread & ~sharp) | (steps == leads)] = np.inf
    checks = (np.arange(len(target)) + 1) // _BLOCK - 1
    return _from_the_start(steps[checks])


def _needs_later_moves(target: np.ndarray, drivers: np.ndarray, overlaps: np.ndarray, leads: int) -> np.ndarray:
    """Tell whether the target's later moves explain most of what its earlier ones leave of a driver's: [blocks, k].

    This is the two-sided regression of Sims (1972). It finds a smoothed copy of the target within months.
    Where a driver `overlaps` the target's next move, that one counts among the earlier ones.
    """
    blocks = len(target) // _BLOCK
    # The first `leads` columns come after the driver's move.
    design = np.hstack([shifted(target, lag) if lag else target for lag in range(2 * leads + 1)])
    moves = shifted(drivers, leads)
    x, y = (each[: blocks * _BLOCK].reshape(blocks, _BLOCK, -1) for each in (design, moves))
    xtx, xty = ((x.transpose(0, 2, 1) @ each).cumsum(axis=0) for each in (x, y))
    xtx += 1e-6 * np.eye(design.shape[1])
    total = _totals(moves**2)[0]
    count = _totals(moves != 0)[0]

    def residual_variance(first: int) -> np.ndarray:
        explained = (np.linalg.solve(xtx[:, first:, first:], xty[:, first:]) * xty[:, first:]).sum(axis=1)
        return (total - explained) / (count - design.shape[1] + first).clip(1)

    one_sided = residual_variance(leads)
    if overlaps.any():
        one_sided = np.where(overlaps, residual_variance(leads - 1), one_sided)
    # Of a copy of the target, nothing is left to explain but rounding.
    enough = (count >= 2 * design.shape[1]) & (one_sided * count > _LEAST_UNEXPLAINED * total)
    return enough & (residual_variance(0) < (1 - _LATER_SHARE) * one_sided)


# A target that is set earlier than its label says.


def _early_fixing(prepared: Sequence[Prepared], level: np.ndarray, cutoffs: np.ndarray) -> Delay | None:
    """Find whether a target that counts from its period's end lines up with one earlier day of a faster driver.

    Then every faster driver has been showing the days on the way to the next value, and goes back by one step.
    """
    target = prepared[0].column
    days = round(365 / SPECS[target.frequency].per_year)
    points = min(days, 30)
    back = np.round(np.arange(2 * points) * days / points).astype(int)
    move = pd.Series(level).diff()
    averaged = move.expanding().corr(move.shift()).to_numpy() > _AVERAGED
    proven = np.zeros(len(level), bool)
    witness = None
    for driver in (each for each in prepared[1:] if _shows_days(each, target)):
        # A weekly driver's rows of the period are out only some days after it, so its verdict waits for one step.
        lag = (driver.point_in_time.released[0] - driver.point_in_time.dates[0]) // DAY
        wait = 0 if driver.column.frequency == "daily" else np.clip(lag, 0, days // 2)
        on_day = _level(driver.point_in_time, cutoffs[:, None] + (wait - back) * DAY)
        means = np.lib.stride_tricks.sliding_window_view(on_day, points, axis=1).mean(axis=2)
        by_day, by_mean = np.hsplit(_log_likelihood(level, np.hstack([on_day[:, :points], means])), [points])
        # The period's last open day may be up to two days before its end.
        at_end = by_day[:, :3].max(axis=1)
        # A real follower of the driver is smooth, and lines up with an earlier mean.
        by_period = np.maximum(at_end, np.where(averaged, by_mean.max(axis=1), by_mean[:, 0]))
        found = by_day.max(axis=1) - by_period > _FIXING_PROOF
        found = shifted(found, 1) if wait else found
        if found.any() and not witness:
            witness = {"driver": driver.column.name, "days": int(back[by_day[-1].argmax()])}
        proven |= found
    if not witness:
        return None
    steps = _from_the_start(np.logical_or.accumulate(proven))
    return Delay(target.name, _earlier(cutoffs, steps), Message("timeline.leak_fixing", name=target.name, **witness))


def _shows_days(driver: Prepared, target: Column) -> bool:
    """Tell whether a driver has numbers for single days or weeks within each of the target's periods."""
    column = driver.column
    within = column.frequency == "daily" or (column.frequency == "weekly" and SPECS[target.frequency].months > 0)
    return within and not column.categorical and len(driver.point_in_time.dates) > 0


def _log_likelihood(level: np.ndarray, candidates: np.ndarray) -> np.ndarray:
    """Score how well each column's changes explain those of `level`, by a regression on the rows so far."""
    x = np.diff(candidates, axis=0, prepend=np.nan)
    y = np.diff(level, prepend=np.nan)[:, None]
    known = np.isfinite(x).all(axis=1, keepdims=True) & np.isfinite(y)
    x, y = (_by_recent_size(np.where(known, moves, np.nan)) for moves in (x, y))
    explained = (x * y).cumsum(axis=0) ** 2 / ((x * x).cumsum(axis=0) * (y * y).cumsum(axis=0)).clip(1e-12)
    count = known.cumsum(axis=0)
    return np.where(count >= 2 * _BLOCK, -count / 2 * np.log(1 - explained.clip(max=0.9999)), 0)


def _by_recent_size(moves: np.ndarray) -> np.ndarray:
    """Scale each row by the recent size of all columns' moves, so that a few wild rows do not decide."""
    return safe_divide(moves, ewma(np.abs(moves).mean(axis=1, keepdims=True), _SIZE_HALF_LIFE).clip(1e-12))
