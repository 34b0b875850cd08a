"""A yard's keys as numbers for each coming step, always as a buyer sees them.

A seller is a buyer of empty space: arrivals use it up, a sale buys it back at minus the price, and keeping it saves the
holding cost. So a seller's stocks, prices and holding costs all have their signs turned, and one optimiser serves both.
"""

from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from orecast.config.decisions import Delivery, InventoryConfig, SharedBuying, SharedSelling
from orecast.panel.calendars import Calendar, next_dates
from orecast.panel.panel import Timeline

Settings = InventoryConfig | SharedBuying | SharedSelling


@dataclass(frozen=True)
class Limits:
    """[origins, steps] each. In a step, an order comes in and the use goes out; what is left must be within limits."""

    use: np.ndarray
    intake: np.ndarray
    least: np.ndarray
    most: np.ndarray
    holding: np.ndarray
    lot: float | None = None

    def __getitem__(self, index: Any) -> "Limits":
        """Select some origins or steps of every array."""
        arrays = {name: getattr(self, name)[index] for name in ("use", "intake", "least", "most", "holding")}
        return replace(self, **arrays)

    @cached_property
    def corridor(self) -> tuple[np.ndarray, np.ndarray]:
        """The least and the most stock after each step from which every later limit can still be met."""
        low = self.least.copy()
        high = self.most.copy()
        for step in range(low.shape[1] - 1, 0, -1):
            needed = low[:, step] + self.use[:, step] - self.intake[:, step]
            low[:, step - 1] = needed.clip(low[:, step - 1], high[:, step - 1])
            high[:, step - 1] = (high[:, step] + self.use[:, step]).clip(low[:, step - 1], high[:, step - 1])
        return low, high


@dataclass(frozen=True)
class SharedLimits:
    """Limits on the sum over grades, [origins, steps] each and infinite where there is none."""

    least: np.ndarray
    most: np.ndarray
    # These two bind the step in which orders are placed.
    intake: np.ndarray
    spend: np.ndarray
    # The metal that is needed from any mix of the grades. NaN if each has a use of its own.
    use: np.ndarray

    def __getitem__(self, index: Any) -> "SharedLimits":
        """Select some origins or steps of every array."""
        return SharedLimits(**{name: values[index] for name, values in vars(self).items()})


def check_pace(yard: InventoryConfig, timeline: Timeline) -> None:
    """Refuse a flow by calendar day that the orders of the market's open days cannot keep up with."""
    if yard.per_day:
        yard.check_flow(round(yard.flow * days_in_step(timeline), 2))


def days_in_step(timeline: Timeline) -> float:
    """Find how many calendar days a step has lately had on average."""
    recent = timeline.panel.origins[-750:]
    return (recent[-1] - recent[0]).astype(int) / (len(recent) - 1) if len(recent) > 1 else 1.0


def coming_dates(timeline: Timeline, first: int, steps: int) -> np.ndarray:
    """List each origin's date and those of the steps after it, as [origins from `first`, 1 + steps].

    The next row's date is taken as announced. Later ones come from the calendar, so a gap in a file is not foreseen.
    """
    panel = timeline.panel
    ahead = timeline.ahead["date"].to_numpy("datetime64[D]")
    rows = np.append(panel.origins, ahead[0])
    calendar = Calendar(timeline.calendar)
    if panel.step == "daily":
        days = np.arange(rows[first], rows[-1] + 7 * steps + 40)
        days = days[calendar.is_open(days)]
        later = days[days.searchsorted(rows[first + 1 :], "right")[:, None] + np.arange(steps - 1)]
    else:
        later = np.array(
            [next_dates(rows[: row + 1], panel.step, calendar, steps - 1) for row in range(first + 1, len(rows))]
        )
    dates = np.column_stack([rows[first:-1], rows[first + 1 :], later])
    dates[-1, 1 : len(ahead) + 1] = ahead[:steps]
    return dates


def make_limits(yard: InventoryConfig, dates: np.ndarray) -> Limits:
    """Turn the yard's settings and exceptions into numbers for each origin and step."""
    # A step's intake is what may be ordered `delay` steps before it. Nothing ordered now arrives in the first steps.
    ordered = (np.arange(dates.shape[1] - 1) - yard.steps_to_delivery).clip(0)
    intake = _by_step(yard, yard.order_key, dates)[:, ordered]
    least, most = (yard.sign * _by_step(yard, key, dates) for key in ("min_stock", "max_stock")[:: yard.sign])
    return Limits(
        use=_by_step(yard, yard.flow_key, dates, yard.per_day),
        intake=whole_lots(intake, yard.lot),
        least=least,
        most=most,
        holding=yard.sign * _by_step(yard, "holding_cost", dates, yard.per_day),
        lot=yard.lot,
    )


def make_shared_limits(shared: SharedBuying | SharedSelling | None, dates: np.ndarray) -> SharedLimits:
    """Turn the limits on the sum over grades into numbers for each origin and step."""
    endless = np.broadcast_to(np.inf, dates[:, 1:].shape)
    free = SharedLimits(-endless, endless, endless, endless, np.broadcast_to(np.nan, endless.shape))
    if isinstance(shared, SharedSelling):
        return replace(free, least=-_by_step(shared, "max_stock", dates), intake=_by_step(shared, "max_sale", dates))
    if shared is None:
        return free
    most, intake, spend = (_by_step(shared, key, dates) for key in ("max_stock", "max_purchase", "max_spend"))
    use = _by_step(shared, "use", dates, shared.per_day) if shared.use else free.use
    return SharedLimits(free.least, most, intake, spend, use)


def _by_step(table: Settings, key: str, dates: np.ndarray, per_day: bool = False) -> np.ndarray:
    """Give a setting's value in each step: on the step's date or, with `per_day`, summed over its days."""
    days = np.arange(dates.min(), dates.max() + 1)
    places = (dates - days[0]).astype(int)
    values = by_day(table, key, days)
    return np.diff(values.cumsum()[places]) if per_day else values[places[:, 1:]]


def by_day(table: Settings, key: str, days: np.ndarray) -> np.ndarray:
    """Give a setting's value on each day, with its exceptions. A limit that is not set is infinite."""
    usual = getattr(table, key)
    values = np.full(len(days), np.inf if usual is None else float(usual))
    for override in table.exceptions:
        if (value := getattr(override, key, None)) is not None:
            values[(days >= np.datetime64(override.start)) & (days <= np.datetime64(override.end))] = value
    return values


def whole_lots(amounts: np.ndarray, lot: float | None) -> np.ndarray:
    """Round amounts down to whole lots."""
    return np.floor(amounts / lot + 1e-9) * lot if lot else amounts


def whole_shared_lots(amounts: np.ndarray, lots: Collection[float | None]) -> np.ndarray:
    """Round amounts down to whole lots, if all grades have the same lot."""
    return whole_lots(amounts, next(iter(lots)) if len(set(lots)) == 1 else None)


def due(deliveries: tuple[Delivery, ...], dates: np.ndarray) -> np.ndarray:
    """Add up what arrives in each step after dates[0]. A delivery dated up to then is already in the stock."""
    steps = dates.searchsorted(np.array([delivery.date for delivery in deliveries], "datetime64[D]"))
    return np.bincount(steps, [delivery.quantity for delivery in deliveries], len(dates))[1 : len(dates)]


def after_deliveries(limits: Limits, arriving: np.ndarray) -> Limits:
    """Take the orders in transit off the use that is left to meet, and off the free intake."""
    free = whole_lots((limits.intake - arriving).clip(0), limits.lot)
    return replace(limits, use=limits.use - arriving, intake=free)
