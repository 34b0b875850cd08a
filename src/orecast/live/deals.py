"""One target's record of deals with today's entries merged in, and the gate that they pass. Nothing here writes."""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import date, timedelta
from functools import cached_property

import numpy as np

from orecast.config.deals import PLAN_OF, Deal, DealEntries, DealSheet, Side
from orecast.config.study import Study
from orecast.io.frequencies import SPECS
from orecast.live.gate import local_now
from orecast.messages import InputError, Message
from orecast.messages.units import Units
from orecast.panel.periods import period_end
from orecast.panel.prepare import Prepared
from orecast.store import deals as store
from orecast.store.database import Database
from orecast.store.deals import Doubt, Status, StoredDeal

# These are set to catch a slip of one digit, and are not tuned. A price is doubted this far from the market's, as a
# share of it; a quantity at so many times the median deal or, while there are few deals, the plan's largest order.
PRICE_GAP = 0.25
TIMES_USUAL = 8
TIMES_LARGEST_ORDER = 3
FEWEST_DEALS = 3
# A deal this far from the latest price (or further, for a slow one) more likely has the wrong month or year.
OLD_DAYS = 25
# Futures for more than so many times the quantity to be hedged are a slip.
TIMES_EXPOSURE = 4
# Deals of one kind of change that are each named.
MOST_NAMED = 3


@dataclass(frozen=True)
class MarketPrices:
    """The target's quotes, as a deal would pay them: with the plan's premium and tax."""

    study: Study
    target: Prepared

    @property
    def units(self) -> Units:
        """The units of the deals' prices and quantities."""
        return Units(self.target.column.unit or "")

    @property
    def dates(self) -> np.ndarray:
        """The date of each quote."""
        return self.target.point_in_time.dates

    @cached_property
    def quotes(self) -> np.ndarray:
        """Each quote, as it now stands."""
        never = np.full(len(self.dates), np.datetime64("9999-01-01T00:00:00"))
        return self.target.point_in_time.quoted(np.arange(len(self.dates)), never)

    @cached_property
    def _ends(self) -> np.ndarray:
        """The last day of each quote's period."""
        return period_end(self.dates, self.target.column.frequency)

    def paid(self, side: Side) -> np.ndarray:
        """Put every quote on the terms of one side's plan, if the study has it."""
        plan = getattr(self.study, PLAN_OF[side])
        return plan.paid(self.quotes) if plan else self.quotes

    def rows(self, deals: Sequence[Deal]) -> np.ndarray:
        """Find the quote of each deal's day or period, or else the last before it; -1 before the first."""
        days = np.array([deal.date for deal in deals], "datetime64[D]")
        return self._ends.searchsorted(period_end(days, self.target.column.frequency), "right") - 1

    def covers(self, deal: Deal) -> bool:
        """Tell whether the quotes had begun by a deal's day, and have reached it."""
        return bool(self.dates[0] <= np.datetime64(deal.date) <= self._ends[-1])


@dataclass(frozen=True)
class DealRecord:
    """Today's best knowledge of one target's deals and hedges, and how it changed."""

    market: MarketPrices
    # By number, whether they count or not; and those of them that this update added or changed.
    stored: dict[int, StoredDeal]
    changed: list[StoredDeal]
    # By future: the lots held, and those of them that this update was given.
    lots: dict[str, int]
    new_lots: dict[str, int]
    # The files that were read today and changed nothing.
    unchanged: list[str]
    # By day, what the plan then in force advised using, where the plan chooses a mix.
    advised_use: dict[date, float]

    def deals(self, side: Side) -> list[Deal]:
        """List the deals of one side that count, by date."""
        return sorted(each.deal for each in self.stored.values() if each.counts and each.deal.side == side)

    @property
    def held(self) -> list[Message]:
        """Say which deals wait for the user's word, and why."""
        return _named([each for each in self.stored.values() if each.status == "held"], self.market)

    @property
    def edits(self) -> list[Message]:
        """Say what this update recorded, accepted and removed."""
        said = [Message("deals.nothing_new", file=file, name=self.market.study.target) for file in self.unchanged]
        for status in ("taken", "accepted", "removed", "dropped"):
            said += _named([each for each in self.changed if each.status == status], self.market)
        return [*said, *(Message("deals.now_held", position=position(*pair)) for pair in self.new_lots.items())]


def describe(stored: StoredDeal, market: MarketPrices) -> Message:
    """Put a deal into words."""
    deal = stored.deal
    terms = {
        "quantity": market.units.counted(deal.quantity),
        "price": market.units.quoted(deal.price),
        "date": deal.date,
    }
    return Message(f"deals.{deal.side}", number=stored.number, name=market.study.target, **terms)


def position(future: str, lots: int) -> Message:
    """Put a position into words."""
    return Message("deals.long" if lots > 0 else "deals.short" if lots else "deals.flat", name=future, lots=abs(lots))


def doubt_of(stored: StoredDeal, market: MarketPrices) -> Message:
    """Say why a deal is held back."""
    quote = market.paid(stored.deal.side)[max(market.rows([stored.deal])[0], 0)]
    price = market.units.quoted(float(f"{quote:.6g}"))
    return Message(f"deals.doubt_{stored.doubt}", market=price, latest=market.dates[-1].item())


def _named(deals: list[StoredDeal], market: MarketPrices) -> list[Message]:
    """Say what became of some deals of one status: each of the last few, and how many more there are."""
    said = [
        Message(
            f"deals.{each.status}",
            deal=describe(each, market),
            why=doubt_of(each, market) if each.status == "held" else "",
            file=each.file,
        )
        for each in deals[-MOST_NAMED:]
    ]
    more = len(deals) - MOST_NAMED
    return [*said, Message(f"deals.more_{deals[0].status}", count=more)] if more > 0 else said


def take_in_deals(
    database: Database, market: MarketPrices, entries: DealEntries, undone: Collection[int], accept: bool
) -> DealRecord:
    """Merge one target's entries with its stored record. With `accept`, the gate holds none of them back."""
    before = store.deals(database, undone)
    merger = _Merger(market, dict(before), store.last_number(database), accept)
    for number in entries.removed:
        merger.mark(number, "removed")
    for number in entries.accepted:
        merger.mark(number, "accepted")
    unchanged = [sheet.file for sheet in entries.sheets if not merger.read(sheet) and sheet.deals]
    merger.type_in(entries.typed)
    if not accept:
        _check_lots(market, entries.lots)
    lots = store.positions(database, undone)
    return DealRecord(
        market=market,
        stored=merger.stored,
        changed=[each for number, each in merger.stored.items() if each != before.get(number)],
        lots=lots | dict(entries.lots),
        new_lots={name: count for name, count in entries.lots.items() if count != lots.get(name)},
        unchanged=unchanged,
        advised_use=store.plan_figures(database, "used"),
    )


def undone_entries(database: Database, update: int, market: MarketPrices) -> list[Message]:
    """Say which deals and positions of an update are taken back."""
    deals = store.deals_entered(database, update)
    said = [
        Message(
            "deals.undone" if each.counts or each.status == "held" else "deals.undone_removal",
            deal=describe(each, market),
        )
        for each in deals[-MOST_NAMED:]
    ]
    said += [Message("deals.undone_more", count=len(deals) - MOST_NAMED)] * (len(deals) > MOST_NAMED)
    lots = store.positions_entered(database, update)
    return [*said, *(Message("deals.undone_position", position=position(*pair)) for pair in lots.items())]


def last_held(database: Database, undone: Collection[int]) -> tuple[int, list[int]]:
    """Find the latest update that held back deals which still wait, and their numbers; 0 if there is none."""
    held = [each for each in store.deals(database, undone).values() if each.status == "held"]
    update = max((each.update for each in held), default=0)
    return update, [each.number for each in held if each.update == update]


def _check_lots(market: MarketPrices, lots: Mapping[str, int]) -> None:
    """Refuse a position far larger than the exposure or, in a hedge of one future, one that adds to the risk."""
    if not (hedge := market.study.hedge):
        return
    for name, count in lots.items():
        if (abs(count) - 1) * hedge.futures[name].lot > TIMES_EXPOSURE * hedge.quantity:
            quantity = market.units.counted(hedge.quantity)
            raise InputError("deals.many_lots", position=position(name, count), quantity=quantity)
        if len(hedge.futures) == 1 and count * (1 if hedge.side == "buy" else -1) < 0:
            raise InputError("deals.wrong_way", position=position(name, count))


class _Merger:
    """Offers each deal to the gate, unless the record already has it."""

    def __init__(self, market: MarketPrices, stored: dict[int, StoredDeal], last_number: int, accept: bool) -> None:
        self.stored = stored
        self._market = market
        self._last_number = last_number
        self._accept = accept

    def mark(self, number: int, status: Status) -> None:
        """Remove a deal, or have one count on the user's word."""
        if number not in self.stored:
            raise InputError("deals.unknown_number", number=number, name=self._market.study.target)
        if not (status == "accepted" and self.stored[number].counts):
            self.stored[number] = replace(self.stored[number], status=status)

    def type_in(self, deals: Sequence[Deal]) -> None:
        """Take in typed deals. One that is already held back is not held twice."""
        new, _ = self._match(deals, [each for each in self.stored.values() if each.status == "held"])
        self._add(new, [each for each in self.stored.values() if each.counts])

    def read(self, sheet: DealSheet) -> bool:
        """Take in a sheet's new rows, drop those that it has lost since it was last read, and tell if any changed.

        A row that the user has removed stays removed, and one that was typed in before is not added again.
        """
        before = dict(self.stored)
        books: dict[int, list[StoredDeal]] = {}
        for each in self.stored.values():
            if each.status != "dropped" and (each.book or each.status != "removed"):
                books.setdefault(each.book, []).append(each)
        typed = books.pop(0, [])
        earlier = {book: rows for book, own in books.items() if (rows := _replaced_by(sheet, own))}
        # Of two like deals, the one that counts is matched first.
        known = sorted((each for rows in earlier.values() for each in rows), key=lambda each: not each.counts)
        new, unmatched = self._match(sheet.deals, [*known, *typed])
        for each in unmatched:
            if each.book and each.status != "removed":
                self.stored[each.number] = replace(each, status="dropped")
        unrelated = [each for book, own in books.items() if book not in earlier for each in own]
        for each in _regraded(sheet, unrelated):
            self.stored[each.number] = replace(each, status="held", doubt="regraded")
        replaced = {each.number for each in known}
        others = [each for own in books.values() for each in own if each.counts and each.number not in replaced]
        others += [each for each in unmatched if not each.book and each.counts]
        book = min(earlier, default=self._last_number + 1)
        self._add(new, others, sheet.file, book)
        return self.stored != before

    def _match(self, deals: Sequence[Deal], known: Iterable[StoredDeal]) -> tuple[list[Deal], list[StoredDeal]]:
        """Pair deals one to one with known ones, and give what is left of each."""
        left = Counter(deals)
        unmatched = []
        for each in known:
            if not left[each.deal]:
                unmatched.append(each)
                continue
            left[each.deal] -= 1
            if self._accept and each.status == "held":
                self.mark(each.number, "accepted")
        return list(left.elements()), unmatched

    def _add(self, deals: list[Deal], others: list[StoredDeal], file: str = "", book: int = 0) -> None:
        """Number new deals, and hold back those in doubt. One like any of the `others` may be that deal again."""
        seen = {each.deal for each in others}
        alike = {mark for each in others if file and each.file in (file, "") for mark in _day_and_figure(each.deal)}
        gate = _Gate(self._market, [each for each in self.stored.values() if each.counts], deals, typed=not book)
        for deal, row in zip(deals, self._market.rows(deals), strict=True):
            again: Doubt = "repeated" if deal in seen else "mended" if _day_and_figure(deal) & alike else ""
            doubt = gate.doubt(deal, row) or again
            status: Status = "taken" if not doubt else "accepted" if self._accept else "held"
            self._last_number += 1
            self.stored[self._last_number] = StoredDeal(self._last_number, deal, status, doubt, file, book)


def _replaced_by(sheet: DealSheet, book: list[StoredDeal]) -> list[StoredDeal]:
    """Select the deals of an earlier spreadsheet that this one gives anew: none, unless it is a later version.

    It is one if it has most of that one's deals of the days that it covers. They may now stand under another grade,
    if the name is the same or some have kept theirs. Under the same name half will do, and a sheet that starts as
    early covers all later days too.
    """
    same_name = any(each.file == sheet.file for each in book)
    first, last = sheet.span
    sound = [each for each in book if each.status != "held"]
    if same_name and all(first <= each.deal.date for each in sound):
        last = date.max
    covered = [each for each in sound if first <= each.deal.date <= last]
    offered = set(sheet.deals)
    rows = sheet.all_deals if same_name or any(each.deal in offered for each in covered) else sheet.deals
    found = (Counter(each.deal for each in covered) & Counter(rows)).total()
    is_version = found > 0 and 2 * found + same_name > len(covered)
    # What was held back is judged afresh, since mending it may have changed every figure.
    held = [
        each
        for each in book
        if each.status == "held" and (is_version or each.deal in offered or (same_name and offered))
    ]
    return [*covered, *held] if is_version else held


def _regraded(sheet: DealSheet, others: list[StoredDeal]) -> list[StoredDeal]:
    """Select the deals of other spreadsheets that this one has under another grade, unless the user has kept them.

    Nothing shows whether their grade was mended or a like deal was made, so the user is asked.
    """
    elsewhere = set(sheet.all_deals) - set(sheet.deals)
    return [each for each in others if each.counts and each.doubt != "regraded" and each.deal in elsewhere]


def _day_and_figure(deal: Deal) -> set[tuple[object, ...]]:
    """Give the two marks by which a deal is still known once its quantity or its price has been mended."""
    return {(deal.date, deal.side, deal.quantity, None), (deal.date, deal.side, None, deal.price)}


@dataclass(frozen=True)
class _Gate:
    """Judges new deals by the market, the plan and the user's other deals."""

    market: MarketPrices
    standing: list[StoredDeal]
    offered: list[Deal]
    typed: bool

    def doubt(self, deal: Deal, row: int) -> Doubt:
        """Say why a deal is held back, or "" if it passes. `row` is that of its quote."""
        study = self.market.study
        latest = self.market.dates[-1].item()
        leeway = timedelta(max(SPECS[self.market.target.column.frequency].stale, OLD_DAYS))
        if deal.date > local_now(study, study.target).date() and not study.simulated:
            return "future"
        if deal.date > latest + leeway:
            return "late"
        if row < 0 or (self.typed and deal.date < latest - leeway):
            return "old"
        if not self._is_price(deal.price, deal.side, row):
            return "swapped" if self._is_price(deal.quantity, deal.side, row) else "price"
        return "quantity" if deal.quantity >= self._too_much[deal.side] else ""

    def _is_price(self, value: float, side: Side, row: int) -> bool:
        """Tell whether a figure is near the market's price, or as far from it as the last that the user vouched for."""
        quote = self._paid[side][row]
        # A spread may be near zero, so the gap is also measured against its usual size.
        size = max(abs(quote), np.nanmedian(np.abs(self._paid[side][max(row - 20, 0) : row + 1])))
        return any(abs(value - quote - gap) <= PRICE_GAP * size for gap in (0, *self._vouched_gaps[side]))

    @cached_property
    def _paid(self) -> dict[Side, np.ndarray]:
        """The market's prices for each side."""
        return {side: self.market.paid(side) for side in PLAN_OF}

    @cached_property
    def _vouched_gaps(self) -> dict[Side, list[float]]:
        """By side, how far from the market the last deal was whose price the user accepted."""
        vouched = {each.deal.side: each.deal for each in self.standing if each.doubt in ("price", "swapped")}
        gaps = {side: [deal.price - self._paid[side][self.market.rows([deal])[0]]] for side, deal in vouched.items()}
        return {side: gaps.get(side, []) for side in PLAN_OF}

    @cached_property
    def _too_much(self) -> dict[Side, float]:
        """By side, the least quantity that is doubted. One like a deal that already counts never is."""
        limits = {}
        for side, name in PLAN_OF.items():
            known = [each.deal.quantity for each in self.standing if each.deal.side == side]
            sizes = known + [deal.quantity for deal in self.offered if deal.side == side]
            plan = getattr(self.market.study, name)
            by_plan = TIMES_LARGEST_ORDER * plan.largest_order if plan else np.inf
            by_habit = TIMES_USUAL * float(np.median(sizes)) if len(sizes) >= FEWEST_DEALS else np.inf
            limits[side] = max(min(by_plan, by_habit), 2 * max(known, default=0))
        return limits
