"""The stock that each plan starts from: the last count, rolled forward by the deals and the use since.

A count is the stock at the close of the day whose price it was entered with, and includes any later deals that were on
record as delivered when it was entered. The roll is a function of the count and of the deals that now stand.
"""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import date

import numpy as np

from orecast.backtest.result import StockNote
from orecast.config.deals import PLAN_OF, Deal, Side
from orecast.config.decisions import Delivery, InventoryConfig
from orecast.config.study import Study, for_target
from orecast.decisions.inventory.limits import coming_dates, make_limits
from orecast.io.frequencies import Dating
from orecast.live.counts import last_known
from orecast.live.ingest import Intake
from orecast.messages import Message
from orecast.messages.units import Measure, Units
from orecast.panel.build import build_timeline
from orecast.panel.calendars import Calendar
from orecast.panel.panel import Timeline
from orecast.panel.periods import DAY, counted_from, period_end
from orecast.store.journal import StockCount

# A deal that is dated further past the latest price is taken to be made in the last of these steps.
STEPS_AHEAD = 60


@dataclass(frozen=True)
class OpeningStock:
    """What today's plan starts from."""

    # Keys of the plan, in place of the study's own: `stock_today` and `in_transit`, where they are known.
    keys: dict[str, object]
    # How they were found, unless the stock was counted with today's price.
    note: StockNote


def opening_stocks(study: Study, intakes: Mapping[str, Intake]) -> dict[str, dict[str, OpeningStock]]:
    """Find each plan's stock, by plan and target. Stocks roll once any target has a deal of that plan's side."""
    found = {}
    for side, name in PLAN_OF.items():
        if not (table := getattr(study, name)):
            continue
        if not any(intake.record.deals(side) for intake in intakes.values()):
            found[name] = {target: _as_counted(intake, name) for target, intake in intakes.items()}
            continue
        # Targets that share limits are all planned from the latest date that any of them has.
        lead = _timeline(max(intakes.values(), key=lambda intake: intake.origin)) if table.together else None
        found[name] = {
            target: _rolled(for_target(study, target), intake, side, lead or _timeline(intake))
            for target, intake in intakes.items()
        }
    return {
        name: {target: _with_held(stock, intakes[target], name) for target, stock in stocks.items()}
        for name, stocks in found.items()
    }


def _with_held(stock: OpeningStock, intake: Intake, name: str) -> OpeningStock:
    """Add to a stock's note that a later count is held back, if one is."""
    if not (held := intake.held_stocks.get(name)):
        return stock
    counted = intake.record.market.units.counted
    known = last_known(getattr(intake.study, name), intake.stocks.get(name))
    why = Message("deals.count_held", stock=counted(held.stock), known=counted(known))
    return replace(stock, note=replace(stock.note, held=why))


def _timeline(intake: Intake) -> Timeline:
    """Lay out the dates of a target's steps, for which its drivers are not needed."""
    alone = intake.study.model_copy(update={"series": intake.study.with_parts(intake.study.target)})
    return build_timeline(alone, {name: intake.series[name] for name in alone.target_sources})


def _as_counted(intake: Intake, name: str) -> OpeningStock:
    """Start a plan from the stock last entered, or else from its own."""
    plan = getattr(intake.study, name)
    units = intake.record.market.units
    if not (count := intake.stocks.get(name)):
        note = Message("daily.stock_uncounted", stock=units.counted(plan.stock))
        return OpeningStock({}, StockNote([note] * (plan.stock_today is None)))
    note = Message("daily.stock_assumed", stock=units.counted(count.stock), date=count.origin)
    return OpeningStock({"stock_today": count.stock}, StockNote([note] * (count.origin < intake.origin)))


def _rolled(study: Study, intake: Intake, side: Side, timeline: Timeline) -> OpeningStock:
    """Roll the last count up to the latest origin, and hand the plan what is still to come."""
    name = PLAN_OF[side]
    plan = getattr(study, name)
    units = intake.record.market.units
    count = intake.stocks.get(name)
    moves = deliveries(plan, intake.record.deals(side), timeline, study.series[study.target].dates)
    today = max(timeline.panel.origins[-1].item(), count.origin if count else date.min)
    mixed = getattr(plan.together, "use", None)
    # Taken out of the count, these come in on their own day like any other deal.
    included = _in_count(intake, side, count, timeline) if count else 0.0
    count = count and replace(count, stock=count.stock - plan.sign * included)
    stock = last_known(plan, count)
    note = StockNote()
    if not count:
        note = StockNote(
            [Message("deals.needs_count", stock=units.counted(stock))], needs_count=plan.stock_today is None
        )
    elif count.origin < today:
        dates = step_dates(timeline, count.origin)
        flows = _advised(intake.record.advised_use, dates) if mixed else make_limits(plan, dates[None]).use[0]
        if np.isnan(flows).any():
            note = StockNote(
                [Message("deals.needs_new_count", stock=units.counted(stock), date=count.origin)], needs_count=True
            )
        else:
            stock, note = _roll(count, plan.sign, moves, dates, flows, "mix" if mixed else side, units)

    if included:
        note.lines.insert(0, Message(f"deals.count_includes_{side}", quantity=_shown(included, units)))
    coming = tuple(move for move in moves if move.date > today)
    if later := sum(move.quantity for move in coming):
        note.lines.append(Message(f"deals.{side}_since", quantity=_shown(later, units)))
    if side == "sold":
        return OpeningStock({"stock_today": max(stock - later, 0.0)}, note)
    return OpeningStock({"stock_today": stock, "in_transit": coming}, note)


def _in_count(intake: Intake, side: Side, count: StockCount, timeline: Timeline) -> float:
    """Add up the deals past a count's own date that had moved the stock by the time that it was entered.

    The count was made no earlier than the last deal then on record. Of that day's deals, it includes those that were
    recorded before it, and not those that came with it.
    """
    record = intake.record
    plan = getattr(intake.study, PLAN_OF[side])
    entered = count.update or math.inf
    changed = {each.number for each in record.changed}
    updates = {number: math.inf if number in changed else each.update for number, each in record.stored.items()}
    known = [e for e in record.stored.values() if e.counts and e.deal.side == side and updates[e.number] <= entered]
    if all(each.deal.date <= count.origin for each in known):
        return 0.0
    dating = intake.study.series[intake.study.target].dates
    arrivals = _arrivals([each.deal for each in known], plan.steps_to_delivery, timeline, dating)
    day = _arrivals([max(each.deal for each in known)], 0, timeline, dating)[0]
    included = sum(
        each.deal.quantity
        for each, arrival in zip(known, arrivals, strict=True)
        if count.origin < arrival and (arrival < day or (arrival == day and updates[each.number] < entered))
    )
    # A count that is smaller than those purchases has plainly left them out.
    return included if plan.sign * included <= count.stock else 0.0


def _roll(
    count: StockCount,
    sign: int,
    moves: Sequence[Delivery],
    dates: np.ndarray,
    flows: np.ndarray,
    wording: str,
    units: Units,
) -> tuple[float, StockNote]:
    """Take a count through each step's deals and flow. A yard that runs empty stays at nothing."""
    dealt = np.zeros(len(flows))
    for move in moves:
        if 0 < (step := int(dates.searchsorted(np.datetime64(move.date)))) <= len(flows):
            dealt[step - 1] += move.quantity
    path = count.stock + sign * np.cumsum(dealt - flows)
    shortfall = -min(path.min(initial=0), 0)
    figures = {
        "count": _shown(count.stock, units),
        "dealt": _shown(dealt.sum(), units),
        "flow": _shown(flows.sum(), units),
    }
    notes = [Message(f"deals.rolled_{wording}", date=count.origin, **figures)]
    stock = round(float(count.stock + sign * (dealt.sum() - flows.sum()) + shortfall), 6) + 0.0
    ran_out = bool(shortfall > 1e-6)
    notes += [Message("deals.ran_out", quantity=_shown(shortfall, units))] * ran_out
    return stock, StockNote(notes, count.origin, needs_count=ran_out)


def step_dates(timeline: Timeline, since: date) -> np.ndarray:
    """List a date and the steps after it, to the latest origin. An open day whose price was not entered is a step."""
    start = np.datetime64(since)
    origins = timeline.panel.origins
    step = timeline.panel.step
    later = origins[period_end(origins, step) > period_end(np.array([start]), step)[0]]
    if step == "daily":
        span = np.arange(start, origins[-1]) + DAY
        later = np.union1d(later, span[Calendar(timeline.calendar).is_open(span)])
    return np.r_[start, later]


def deliveries(
    plan: InventoryConfig, deals: Sequence[Deal], timeline: Timeline, dating: Dating | None
) -> list[Delivery]:
    """Find the step in which each deal moves the stock, and add the study's `in_transit` that are not those deals."""
    recorded = [
        Delivery(date=day, quantity=deal.quantity, price=deal.price)
        for day, deal in zip(_arrivals(deals, plan.steps_to_delivery, timeline, dating), deals, strict=True)
    ]
    stated = Counter((each.date, each.quantity) for each in plan.deliveries)
    stated -= Counter((each.date, each.quantity) for each in recorded)
    others = [Delivery(date=day, quantity=quantity) for day, quantity in stated.elements()]
    return sorted([*recorded, *others], key=lambda each: (each.date, each.quantity))


def _arrivals(deals: Sequence[Deal], delay: int, timeline: Timeline, dating: Dating | None) -> list[date]:
    """Date the step that lies `delay` steps after each deal's own."""
    panel = timeline.panel
    days = np.array([deal.date for deal in deals], "datetime64[D]")
    first = max(days.min(initial=panel.origins[-1]), panel.origins[0])
    ahead = coming_dates(timeline, len(panel.origins) - 1, delay + STEPS_AHEAD)[-1]
    dates = np.unique(np.r_[panel.origins, step_dates(timeline, (first - DAY).item())[1:], ahead])
    # A month that is labelled by its first day still takes the deals of all its days.
    steps = counted_from(dates, panel.step, dating).searchsorted(days) + delay
    return dates[steps.clip(max=len(dates) - 1)].tolist()


def _advised(use: Mapping[date, float], dates: np.ndarray) -> np.ndarray:
    """Look up what the plan in force advised using in each step; NaN where no plan had reached that far."""
    return np.array([use.get(day, np.nan) for day in dates[1:].tolist()])


def _shown(quantity: float, units: Units) -> Measure:
    """Round a quantity for a sentence."""
    return units.counted(round(float(quantity), 0 if quantity >= 1000 else 2))
