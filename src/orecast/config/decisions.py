"""The tables that turn a forecast into advice: the plans, the call, the hedge, the tests and the warnings."""

import math
import re
import unicodedata
from collections.abc import Collection, Iterator, Mapping
from datetime import date, timedelta
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import BeforeValidator, ConfigDict, Field, model_validator

from orecast.config.base import SMALLEST, Config, as_input_error
from orecast.config.text import nearest
from orecast.messages import InputError, Message

LARGEST = 1e12
Amount = Annotated[float, Field(ge=0, le=LARGEST)]
Size = Annotated[float, Field(ge=SMALLEST, le=LARGEST)]


class DateSpan(Config):
    """Days, both ends included, on which other limits hold. Where overrides overlap, the one written later wins."""

    start: date
    end: date

    @model_validator(mode="after")
    def _in_order(self) -> Self:
        """Refuse days that end before they start."""
        if self.end < self.start:
            raise InputError("plans.end_before_start", start=self.start, end=self.end)
        return self


class DateOverride(DateSpan):
    """What the `exceptions` of buying and selling share."""

    min_stock: Amount | None = None
    max_stock: Amount | None = None


class BuyingOverride(DateOverride):
    """One of a buying plan's `exceptions`."""

    use: Amount | None = None
    max_purchase: Amount | None = None


class SellingOverride(DateOverride):
    """One of a selling plan's `exceptions`."""

    arrivals: Amount | None = None
    max_sale: Amount | None = None


class Delivery(Config):
    """An order in transit."""

    date: date
    quantity: Amount
    # With a price, it also takes its part of the shared limits on the step in which it was ordered.
    price: float | None = Field(default=None, ge=-LARGEST, le=LARGEST)


class InventoryConfig(Config):
    """What buying and selling share. Stock flows one way by itself, and the plan's orders move it the other way."""

    # The keys for that flow and for the largest order, and what an order does to the stock.
    flow_key: ClassVar[str]
    order_key: ClassVar[str]
    sign: ClassVar[int]

    stock: Amount
    # For today's plan only, so that a new count changes no past order.
    stock_today: Amount | None = None
    min_stock: Amount
    max_stock: Amount
    holding_cost: Amount = 0.0
    per_day: bool = False
    lot: Size | None = None
    premium: float = Field(0.0, ge=-LARGEST, le=LARGEST)
    tax: float = Field(0.0, gt=-1, lt=1)
    risk_aversion: float = Field(0.0, ge=0, le=1)
    # Today's plan goes by the user's own views, where there are any.
    follow_views: bool = False
    exceptions: tuple[DateOverride, ...] = ()

    @property
    def steps_to_delivery(self) -> int:
        """The steps from an order to its effect on the stock."""
        return 0

    @property
    def deliveries(self) -> tuple[Delivery, ...]:
        """The orders in transit."""
        return ()

    @property
    def flow(self) -> float:
        """What is used, or arrives, in each step."""
        return getattr(self, self.flow_key)

    @property
    def largest_order(self) -> float:
        """The most that can be ordered in a step, in whole lots."""
        most = getattr(self, self.order_key)
        return math.floor(most / self.lot + 1e-9) * self.lot if self.lot else most

    def paid(self, prices: Any) -> Any:
        """Add the premium and the tax to quoted prices."""
        return (prices + self.premium) * (1 + self.tax)

    def check_flow(self, flow: float) -> None:
        """Refuse an average step's flow that the largest order cannot keep up with."""
        if flow > self.largest_order * (1 + 1e-9):
            keys = {"flow_key": self.flow_key, "order_key": self.order_key}
            note = Message("plans.in_whole_lots", lot=self.lot) if self.lot else ""
            raise InputError("plans.flow_above_orders", flow=flow, most=self.largest_order, lots=note, **keys)

    @model_validator(mode="after")
    def _can_be_met(self) -> Self:
        """Refuse limits that contradict each other on any day."""
        if not self.largest_order:
            most = getattr(self, self.order_key)
            raise InputError("plans.lot_above_order", lot=self.lot, order_key=self.order_key, most=most)
        self.check_flow(self.flow)
        for when, least, most in self._stock_limits():
            if least > most:
                raise InputError("plans.safety_above_space", when=when, least=least, most=most)
            if self.lot and self.lot > most - least:
                raise InputError("plans.lot_above_room", when=when, lot=self.lot, room=most - least)
        return self

    def _stock_limits(self) -> Iterator[tuple[Message | str, float, float]]:
        """Yield the least and most stock from each day on which they change."""
        yield "", self.min_stock, self.max_stock
        after = {override.end + timedelta(1) for override in self.exceptions if override.end < date.max}
        for day in sorted(after | {override.start for override in self.exceptions}):
            yield Message("plans.from_day", date=day), self._on(day, "min_stock"), self._on(day, "max_stock")

    def _on(self, day: date, key: str) -> float:
        """Give a setting's value on one day, with its exceptions."""
        tables = [self, *(override for override in self.exceptions if override.start <= day <= override.end)]
        return [value for table in tables if (value := getattr(table, key)) is not None][-1]


class BuyingGrade(InventoryConfig):
    """One target's keys for buying."""

    model_config = ConfigDict(validate_by_name=True, serialize_by_alias=True)
    flow_key = "use"
    order_key = "max_purchase"
    sign = 1

    use: Size
    max_purchase: Size
    # Steps from paying for an order to its delivery.
    delay: int = Field(0, ge=0, le=260)
    in_transit: tuple[Delivery, ...] = ()
    exceptions: tuple[BuyingOverride, ...] = Field((), max_length=500)
    # Where grades stand in for each other: the metal in a unit, and its least and largest share of the weight used.
    yield_: float = Field(1.0, alias="yield", ge=0.01, le=1)
    min_share: float = Field(0.0, ge=0, le=1)
    max_share: float = Field(1.0, ge=0, le=1)

    @property
    def steps_to_delivery(self) -> int:
        """The steps from an order to its effect on the stock."""
        return self.delay

    @property
    def deliveries(self) -> tuple[Delivery, ...]:
        """The orders in transit."""
        return self.in_transit

    @model_validator(mode="after")
    def _shares_in_order(self) -> Self:
        """Refuse a least share above the largest."""
        if self.min_share > self.max_share:
            raise InputError("yard.share_order", least=self.min_share, most=self.max_share)
        return self


class SellingGrade(InventoryConfig):
    """One target's keys for selling."""

    flow_key = "arrivals"
    order_key = "max_sale"
    sign = -1

    arrivals: Size
    max_sale: Size
    exceptions: tuple[SellingOverride, ...] = Field((), max_length=500)


class SharedBuyingOverride(DateSpan):
    """One of the `exceptions` of `[buying.together]`."""

    max_stock: Amount | None = None
    max_purchase: Amount | None = None
    max_spend: Amount | None = None
    use: Amount | None = None


class SharedSellingOverride(DateSpan):
    """One of the `exceptions` of `[selling.together]`."""

    max_stock: Amount | None = None
    max_sale: Amount | None = None


class SharedBuying(Config):
    """The `[buying.together]` table: limits on the sum over all targets, for each step."""

    max_stock: Size | None = None
    max_purchase: Size | None = None
    max_spend: Size | None = None
    # The metal that is needed, from any mix of the grades.
    use: Size | None = None
    per_day: bool = False
    exceptions: tuple[SharedBuyingOverride, ...] = Field((), max_length=500)


class SharedSelling(Config):
    """The `[selling.together]` table: limits on the sum over all targets, for each step."""

    max_stock: Size | None = None
    max_sale: Size | None = None
    exceptions: tuple[SharedSellingOverride, ...] = Field((), max_length=500)


class BuyingConfig(BuyingGrade):
    """The `[buying]` table. With `each` or `together`, its own keys are those of the study's `target`."""

    each: dict[str, BuyingGrade] = Field(default_factory=dict)
    together: SharedBuying | None = None


class SellingConfig(SellingGrade):
    """The `[selling]` table. With `each` or `together`, its own keys are those of the study's `target`."""

    each: dict[str, SellingGrade] = Field(default_factory=dict)
    together: SharedSelling | None = None


class CallConfig(Config):
    """The `[call]` table."""

    tick: Size | None = None


class FutureConfig(Config):
    """One future's size of lot, and its margin as a share of a lot's value."""

    lot: Size
    margin: float = Field(0.1, ge=0, le=1)
    # The lots that are held now, negative if short.
    held: int | None = None


class HedgeConfig(Config):
    """The `[hedge]` table."""

    # What will be done with `quantity` of the target, at the price that it has `horizon` steps from now.
    side: Literal["buy", "sell"]
    quantity: Size
    futures: dict[str, FutureConfig] = Field(min_length=1)
    horizon: int | None = Field(None, ge=1)
    confidence: float = Field(0.95, ge=0.8, le=0.99)

    def holding(self, lots: Mapping[str, int]) -> Self:
        """Give the futures these lots held."""
        futures = {
            name: each.model_copy(update={"held": lots.get(name, each.held)}) for name, each in self.futures.items()
        }
        return self.model_copy(update={"futures": futures})


class LegConfig(Config):
    """The costs of one leg of a spread, where they differ from those of `[trading]`."""

    fee: Amount | None = None
    slippage: Amount | None = None


class OutlookConfig(Config):
    """The `[outlook]` table."""

    months: int = Field(12, ge=1, le=24)
    # A price, in the target's unit, and what is bought in each month.
    budget: float | None = Field(None, ge=-LARGEST, le=LARGEST)
    quantity: Size | None = None
    # The series whose futures curve is shown. By default, the first that has one.
    curve: str | None = None


class TradingConfig(Config):
    """The `[trading]` table."""

    # Each in money for a unit traded, one way. A spread pays them on each of its legs.
    fee: Amount
    slippage: Amount
    legs: dict[str, LegConfig] = Field(default_factory=dict)

    def cost(self, leg: str) -> float:
        """Add up what it costs to trade one unit of a leg, one way."""
        own = self.legs.get(leg, LegConfig())
        return (self.fee if own.fee is None else own.fee) + (self.slippage if own.slippage is None else own.slippage)


# Two years of a daily price.
LONGEST_PATH = 520
_NUMBER = r"[+-]?(\d{1,12}|[1-9]\d{0,2}(,\d{3}){1,3})(\.\d+)?"


def _plain(typed: str) -> str:
    """Write typed figures without spaces or full-width signs."""
    return "".join(unicodedata.normalize("NFKC", typed).replace("−", "-").split())


def _as_change(value: Any) -> Any:
    """Read a change, however the keyboard writes signs and thousands. A percentage or a path stays text."""
    if not isinstance(value, str):
        return value
    text = _plain(value)
    found = re.fullmatch(_NUMBER + "%?(@(?P<steps>.*))?", text)
    if not found:
        raise InputError("what_if.not_a_change", found=value)
    steps = found["steps"]
    if steps is not None and not (re.fullmatch("[0-9]{1,3}", steps) and 1 <= int(steps) <= LONGEST_PATH):
        raise InputError("what_if.bad_steps", found=value, most=LONGEST_PATH)
    text = text.replace(",", "")
    return text if steps or text.endswith("%") else float(text)


def split_change(change: float | str, latest: float) -> tuple[float, int]:
    """Turn a validated change into an amount, and the steps over which it is reached: 0 for the latest value itself."""
    if not isinstance(change, str):
        return change, 0
    size, _, steps = change.partition("@")
    return abs(latest) * float(size[:-1]) / 100 if size.endswith("%") else float(size), int(steps or 0)


Change = Annotated[Annotated[float, Field(ge=-LARGEST, le=LARGEST)] | str, BeforeValidator(_as_change)]


class WhatIfConfig(Config):
    """The `[what_if]` table."""

    changes: dict[str, Change] = Field(min_length=1)


def typed_number(value: Any, refusal: str) -> Any:
    """Read a typed number, however the keyboard writes signs and thousands."""
    if not isinstance(value, str):
        return value
    if not re.fullmatch(_NUMBER, _plain(value)):
        raise InputError(refusal, found=value)
    return float(_plain(value).replace(",", ""))


LONGEST_REASON = 500


class View(Config):
    """The user's own forecast of the price `horizon` steps after `origin`."""

    origin: date
    horizon: int = Field(ge=1)
    price: Annotated[
        float, Field(ge=-LARGEST, le=LARGEST), BeforeValidator(lambda value: typed_number(value, "views.not_a_price"))
    ]
    reason: str = Field("", max_length=LONGEST_REASON)


def as_views(prices: Mapping[Any, float | str] | None, reason: str | None) -> list[View]:
    """Check typed prices by horizon as views, whose origin is still to be set."""
    reason = " ".join((reason or "").split())
    if reason and not prices:
        raise InputError("views.reason_alone")
    if len(reason) > LONGEST_REASON:
        raise InputError("views.long_reason", most=LONGEST_REASON)
    views = []
    for horizon, price in (prices or {}).items():
        if not re.fullmatch("[1-9][0-9]{0,3}", steps := _plain(str(horizon))):
            raise InputError("views.bad_option", text=f"{horizon}={price}".removeprefix("="))
        keys = {"origin": date.min, "horizon": int(steps), "price": price, "reason": reason}
        with as_input_error(View, keys):
            views.append(View.model_validate(keys))
    return views


def check_names(key: str, names: Collection[str], known: Collection[str]) -> None:
    """Refuse a name under `key` that is no series of the study."""
    for name in names:
        if name not in known:
            raise InputError("plans.no_series", key=key, name=name, nearest=nearest(name, known, 3))


WarningKind = Literal["level", "move", "volatility", "outside", "stale", "suspect", "unreadable", "model"]


def _listed(value: Any) -> Any:
    """Take a single value for a list of one."""
    return value if isinstance(value, list | tuple) else [value]


Levels = Annotated[tuple[float, ...], BeforeValidator(_listed), Field(max_length=20)]


class WarningsConfig(Config):
    """The `[warnings]` table."""

    # Prices, in the target's unit.
    above: Levels = ()
    below: Levels = ()
    # The size of a large move, in the target's unit.
    move: float | None = Field(default=None, gt=0)
    # Steps ahead. By default the longest horizon for a level, and the shortest for a move.
    within: int | None = Field(default=None, ge=1)
    chance: float = Field(default=0.3, gt=0, lt=1)
    off: Annotated[tuple[WarningKind, ...], BeforeValidator(_listed)] = ()
