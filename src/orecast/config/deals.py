"""Real purchases and sales, and hedges held, as the user enters them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date
from typing import Literal

Side = Literal["bought", "sold"]
# The plan that each side of deals belongs to.
PLAN_OF: dict[Side, str] = {"bought": "buying", "sold": "selling"}


@dataclass(frozen=True, order=True)
class Deal:
    """One purchase or sale, on the day when it was priced. The price is what was paid for a unit, with any tax."""

    date: date
    side: Side
    quantity: float
    price: float


@dataclass(frozen=True)
class DealSheet:
    """One target's rows of a spreadsheet."""

    file: str
    deals: Sequence[Deal]
    # The first and last date of all its rows, whichever target they are for.
    span: tuple[date, date]
    # Its deals for all targets, among which a row is still found once its grade has been mended.
    all_deals: Sequence[Deal]


@dataclass(frozen=True)
class DealEntries:
    """What an update is given for one target's record."""

    typed: Sequence[Deal] = ()
    sheets: Sequence[DealSheet] = ()
    # Deals by their numbers.
    removed: Sequence[int] = ()
    accepted: Sequence[int] = ()
    # The lots held of each future, negative if short.
    lots: Mapping[str, int] = field(default_factory=dict)

    @property
    def bring_data(self) -> bool:
        """Whether there is anything for the gate to judge."""
        return bool(self.typed or self.lots or any(sheet.deals for sheet in self.sheets))
