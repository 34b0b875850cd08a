"""The tables that turn a forecast into a decision: `[buying]`, `[selling]`, `[call]`, `[hedge]` and `[trading]`."""

import math
import re
import unicodedata
from collections.abc import Collection, Iterator
from datetime import date, timedelta
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from orecast.messages import InputError, Message
from orecast.study.keys import Keys
from orecast.study.names import nearest

LARGEST = 1e12
Amount = Annotated[float, Field(ge=0, le=LARGEST)]
Size = Annotated[float, Field(ge=1e-6, le=LARGEST)]


class Spell(Keys):
    """Days, both ends included, on which other limits hold. Where spells overlap, the one written later wins."""

    start: date
    end: date
    min_stock: Amount | None = None
    max_stock: Amount | None = None

    @model_validator(mode="after")
    def _in_order(self) -> Self:
        if self.end < self.start:
            raise InputError("plans.end_before_start", start=self.start, end=self.end)
        return self


class BuyingSpell(Spell):
    use: Amount | None = None
    max_purchase: Amount | None = None


class SellingSpell(Spell):
    arrivals: Amount | None = None
    max_sale: Amount | None = None


class Delivery(Keys):
    date: date
    quantity: Amount


class Yard(Keys):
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
    exceptions: tuple[Spell, ...] = ()

    @property
    def flow(self) -> float:
        return getattr(self, self.flow_key)

    @property
    def largest_order(self) -> float:
        most = getattr(self, self.order_key)
        return math.floor(most / self.lot + 1e-9) * self.lot if self.lot else most

    def check_flow(self, flow: float) -> None:
        """`flow` is that of an average step."""
        if flow > self.largest_order * (1 + 1e-9):
            keys = {"flow_key": self.flow_key, "order_key": self.order_key}
            note = Message("plans.in_whole_lots", lot=self.lot) if self.lot else ""
            raise InputError("plans.flow_above_orders", flow=flow, most=self.largest_order, lots=note, **keys)

    @model_validator(mode="after")
    def _can_be_met(self) -> Self:
        self.check_flow(self.flow)
        for when, least, most in self._stock_limits():
            if least > most:
                raise InputError("plans.safety_above_space", when=when, least=least, most=most)
            if self.lot and self.lot > most - least:
                raise InputError("plans.lot_above_room", when=when, lot=self.lot, room=most - least)
        return self

    def _stock_limits(self) -> Iterator[tuple[Message | str, float, float]]:
        yield "", self.min_stock, self.max_stock
        after = {spell.end + timedelta(1) for spell in self.exceptions if spell.end < date.max}
        for day in sorted(after | {spell.start for spell in self.exceptions}):
            yield Message("plans.from_day", date=day), self._on(day, "min_stock"), self._on(day, "max_stock")

    def _on(self, day: date, key: str) -> float:
        tables = [self, *(spell for spell in self.exceptions if spell.start <= day <= spell.end)]
        return [value for table in tables if (value := getattr(table, key)) is not None][-1]


class Buying(Yard):
    flow_key, order_key, sign = "use", "max_purchase", 1

    use: Size
    max_purchase: Size
    # Steps from paying for an order to its delivery.
    delay: int = Field(0, ge=0, le=260)
    in_transit: tuple[Delivery, ...] = ()
    exceptions: tuple[BuyingSpell, ...] = Field((), max_length=500)


class Selling(Yard):
    flow_key, order_key, sign = "arrivals", "max_sale", -1

    arrivals: Size
    max_sale: Size
    exceptions: tuple[SellingSpell, ...] = Field((), max_length=500)


class Call(Keys):
    tick: Size | None = None


class Future(Keys):
    lot: Size
    margin: float = Field(0.1, ge=0, le=1)


class Hedge(Keys):
    # What will be done with `quantity` of the target, at the price that it has `horizon` steps from now.
    side: Literal["buy", "sell"]
    quantity: Size
    futures: dict[str, Future] = Field(min_length=1)
    horizon: int | None = Field(None, ge=1)
    confidence: float = Field(0.95, ge=0.8, le=0.99)


class Trading(Keys):
    # Each in money for a unit traded, one way.
    fee: Amount
    slippage: Amount


def _as_change(value: Any) -> Any:
    """A number, or a percentage kept as text, however the keyboard writes signs and thousands."""
    if not isinstance(value, str):
        return value
    text = "".join(unicodedata.normalize("NFKC", value).replace("−", "-").split())
    if not re.fullmatch(r"[+-]?(\d{1,12}|[1-9]\d{0,2}(,\d{3}){1,3})(\.\d+)?%?", text):
        raise InputError("what_if.not_a_change", found=value)
    return text.replace(",", "") if text.endswith("%") else float(text.replace(",", ""))


Change = Annotated[Annotated[float, Field(ge=-LARGEST, le=LARGEST)] | str, BeforeValidator(_as_change)]


class WhatIf(Keys):
    changes: dict[str, Change] = Field(min_length=1)


def check_names(key: str, names: Collection[str], known: Collection[str]) -> None:
    for name in names:
        if name not in known:
            raise InputError("plans.no_series", key=key, name=name, nearest=nearest(name, known, 3))
