"""A yard's keys as numbers for each coming step, always as a buyer sees them.

A seller is a buyer of empty space: arrivals use it up, a sale buys it back at minus the price, and keeping it saves the
holding cost. So a seller's stocks, prices and holding costs all have their signs turned, and one optimiser serves both.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from orecast.config.decisions import BuyingConfig, Delivery, InventoryConfig
from orecast.panel.calendars import Calendar, next_dates
from orecast.panel.panel import Timeline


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


def check_pace(yard: InventoryConfig, timeline: Timeline) -> None:
    """Refuse a flow by calendar day that the orders of the market's open days cannot keep up with."""
    recent = timeline.panel.origins[-750:]
    if yard.per_day and len(recent) > 1:
        yard.check_flow(round(yard.flow * (recent[-1] - recent[0]).astype(int) / (len(recent) - 1), 2))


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
    days = np.arange(dates.min(), dates.max() + 1)
    places = (dates - days[0]).astype(int)

    def on_the_day(key: str) -> np.ndarray:
        return _by_day(yard, key, days)[places[:, 1:]]

    def over_the_step(key: str) -> np.ndarray:
        return np.diff(_by_day(yard, key, days).cumsum()[places]) if yard.per_day else on_the_day(key)

    # A step's intake is what may be ordered `delay` steps before it. Nothing ordered now arrives in the first steps.
    delay = yard.delay if isinstance(yard, BuyingConfig) else 0
    ordered = (np.arange(dates.shape[1] - 1) - delay).clip(0)
    intake = on_the_day(yard.order_key)[:, ordered]
    least, most = (yard.sign * on_the_day(key) for key in ("min_stock", "max_stock")[:: yard.sign])
    return Limits(
        use=over_the_step(yard.flow_key),
        intake=np.floor(intake / yard.lot + 1e-9) * yard.lot if yard.lot else intake,
        least=least,
        most=most,
        holding=yard.sign * over_the_step("holding_cost"),
        lot=yard.lot,
    )


def _by_day(yard: InventoryConfig, key: str, days: np.ndarray) -> np.ndarray:
    """Give a setting's value on each day, with its exceptions."""
    values = np.full(len(days), float(getattr(yard, key)))
    for override in yard.exceptions:
        if (value := getattr(override, key, None)) is not None:
            values[(days >= np.datetime64(override.start)) & (days <= np.datetime64(override.end))] = value
    return values


def due(deliveries: tuple[Delivery, ...], dates: np.ndarray) -> np.ndarray:
    """Add up what arrives in each step after dates[0]. A delivery dated up to then is already in the stock."""
    steps = dates.searchsorted(np.array([delivery.date for delivery in deliveries], "datetime64[D]"))
    return np.bincount(steps, [delivery.quantity for delivery in deliveries], len(dates))[1 : len(dates)]


def after_deliveries(limits: Limits, arriving: np.ndarray) -> Limits:
    """Take the orders in transit off the use that is left to meet, and off the free intake."""
    free = (limits.intake - arriving).clip(0)
    intake = np.floor(free / limits.lot + 1e-9) * limits.lot if limits.lot else free
    return replace(limits, use=limits.use - arriving, intake=intake)
