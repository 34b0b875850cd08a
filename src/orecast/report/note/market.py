"""The note's sections on the market: prices, basis and spreads; and supply, demand and stocks, with their balance."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import pandas as pd

from orecast.backtest.result import Result
from orecast.messages import translate
from orecast.panel.ticks import decimals
from orecast.report.note.document import Block, Cell, Paragraph, Table, section
from orecast.report.note.groups import Group, Market
from orecast.report.note.history import SPANS
from orecast.report.note.wording import Kind, Shown, is_rate, label_of
from orecast.report.text import day, number, way
from orecast.report.words import ShownForecast, joined
from orecast.stats.significance import LEAST_GAIN

BALANCE: tuple[Group, ...] = ("supply", "demand", "stocks")
FUNDAMENTALS: tuple[Group, ...] = (*BALANCE, "margin", "trading", "weather", "other")
# A driver must be worth as much as a whole forecast must to be called skilful. That bar is in squared errors.
LEAST_WORTH = LEAST_GAIN / 2
# As a share of the largest part of the move.
SMALLEST_PUSH = 0.05
# A group's sentences tell of so many of its series. The table has them all.
MOST_TOLD = 2


def proven_pushes(result: Result, call: ShownForecast) -> dict[str, float]:
    """Give each driver's share of a forecast's move, for those drivers that the backtest bears out.

    The forecast must beat no-change at that horizon, and must lose skill when the driver is hidden.
    """
    if call.verdict != "skill":
        return {}
    worth = result.worth[(result.worth.horizon == call.horizon) & (result.worth.worth >= LEAST_WORTH)]
    shares = result.explanation[result.explanation.horizon == call.horizon].set_index("series").share
    shares = shares[(shares.abs() >= SMALLEST_PUSH * shares.abs().max()) & (shares.round(_places(result)) != 0)]
    return {name: float(shares[name]) for name in worth.driver if name in shares}


def _places(result: Result) -> int:
    """Count the decimal places of a share of the move: one more than the price's, since several may make one tick."""
    return decimals(result.tick) + 1


@dataclass(frozen=True)
class MarketView:
    """A market's series as the note shows them."""

    market: Market
    # The names of the note's targets that have a forecast, in the study's order.
    targets: Sequence[str]
    # The result of the target from which the market is seen, and the forecast whose drivers are marked.
    result: Result
    call: ShownForecast

    @cached_property
    def today(self) -> pd.Timestamp:
        """Give the note's date: that of the newest price of any target."""
        return max(self.market.histories[name].date for name in self.targets)

    @cached_property
    def pushes(self) -> dict[str, float]:
        """Find the proven shares of the move, for the target from which the market is seen."""
        return proven_pushes(self.result, self.call)

    @cached_property
    def shown(self) -> Mapping[str, Shown]:
        """Label each series, and choose how its changes are put."""
        market = self.market
        labels = {name: label_of(name, market.headers.get(name, "")) for name in market.histories}
        found = {}
        for name, history in market.histories.items():
            group = market.groups[name]
            # Series that are picked from one column share its header.
            label = labels[name] if list(labels.values()).count(labels[name]) == 1 else name
            # On another target's row, a mark would be read as a call on that price itself.
            push = 0 if name in self.targets else self.pushes.get(name, 0)
            found[name] = Shown(history, label, _kind(group, history.unit, market.headers.get(name, "")), _sign(push))
        return found

    def group(self, group: Group) -> list[Shown]:
        """List a group's drivers along the supply chain, the stale ones last."""
        drivers = [name for name in self.market.chain if name not in self.targets]
        members = [self.shown[name] for name in drivers if self.market.groups[name] == group]
        return sorted(members, key=lambda each: each.history.stale)

    @cached_property
    def spreads(self) -> list[Shown]:
        """List the spreads: each basis and spread that was found, and then the study's own."""
        found = []
        for spread in self.market.spreads:
            legs = {"first": self.shown[spread.first].label, "second": self.shown[spread.second].label}
            label = translate("note.basis_of" if spread.is_basis else "note.spread_of", **legs)
            found.append(Shown(spread.history, label, "level"))
        return [*found, *self.group("spread")]

    @property
    def charted(self) -> list[Shown]:
        """Order the series for the seasonal charts: the target, one of each kind, and then the rest."""
        kinds = [self.group(group) for group in ("stocks", "supply", "demand", "margin")]
        kinds = [[each for each in kind if each.history.is_current] for kind in kinds]
        first, *others = (self.shown[name] for name in self.targets)
        leading = [each for kind in (*kinds, self.spreads) for each in kind[:1]]
        return [first, *leading, *others, *(each for kind in kinds for each in kind[1:])]

    def prices_section(self) -> list[Block]:
        """Build the section on the targets, the related prices, the basis and the spreads."""
        targets = [self.shown[name] for name in self.targets]
        groups = {"": targets, "price": self.group("price"), "spread": self.spreads}
        sentences = [*self._week(targets[0]), targets[0].range_sentence()] if len(targets) == 1 else []
        paragraphs = [sentences, *([line] for line in self._basis_lines())]
        blocks: list[Block] = [Paragraph(joined(lines)) for each in paragraphs if (lines := list(filter(None, each)))]
        return section(translate("note.prices"), [*blocks, _table(groups, self.today), *self._footnotes(groups)])

    def fundamentals_section(self) -> list[Block]:
        """Build the section on supply, demand, stocks and the other drivers."""
        groups: dict[str, list[Shown]] = {group: members for group in FUNDAMENTALS if (members := self.group(group))}
        if not groups:
            return []
        blocks: list[Block] = []
        for group in (*BALANCE, "margin"):
            current = [each for each in groups.get(group, ()) if each.history.is_current]
            told = sorted(current, key=lambda each: not each.push)[:MOST_TOLD]
            if told:
                text = joined([each.brief(self.today) for each in told])
                blocks.append(Paragraph(translate("note.as_for", group=translate(f"note.group_{group}"), text=text)))
        title = translate("note.fundamentals" if groups.keys() & set(BALANCE) else "note.drivers")
        return section(title, [*blocks, _table(groups, self.today), *self._footnotes(groups)])

    def balance(self) -> list[str]:
        """Judge supply and demand by those of their series that the backtest bears out; nothing if it has none."""
        members = [each for group in BALANCE for each in self.group(group)]
        if not members:
            return []
        if not any(each.history.is_current for each in members):
            return [translate("note.balance_stale")]
        pushes = {each.history.name: self.pushes[each.history.name] for each in members if each.push}
        if not pushes:
            return [translate("note.balance_unproven", target=self._target)]
        net = round(sum(pushes.values()), _places(self.result))
        return [translate(f"note.balance_{way(net)}", **self._push_fields(pushes))]

    def other_pushes(self) -> list[str]:
        """Say which proven drivers besides supply, demand and stocks move the forecast."""
        pushes = {name: share for name, share in self.pushes.items() if self.market.groups.get(name) not in BALANCE}
        pushes = {name: share for name, share in pushes.items() if name in self.shown}
        return [translate("note.other_pushes", **self._push_fields(pushes))] if pushes else []

    @property
    def _target(self) -> str:
        """Name the target from which the market is seen. A note's only one needs no name."""
        label = self.shown[self.result.study.target].label
        return label if len(self.targets) > 1 else translate("note.the_price")

    def _push_fields(self, pushes: Mapping[str, float]) -> dict[str, object]:
        """Word some shares of the move, the largest first, with the forecast that they are part of."""
        result = self.result
        target = self.shown[result.study.target]
        parts = [
            translate(
                "note.aside",
                text=self.shown[name].label,
                aside=target.with_unit(number(pushes[name], _places(result), signed=True)),
            )
            for name in sorted(pushes, key=lambda name: -abs(pushes[name]))
        ]
        return {"parts": parts, "target": self._target, "date": day(self.call.date)}

    def _week(self, shown: Shown) -> list[str]:
        """Say the mean and the extremes of the latest week's quotes, if it has several."""
        quotes = shown.history.this_week()
        if len(quotes) < 2:
            return []
        ends = {"low": shown.figure(quotes.min()), "high": shown.figure(quotes.max())}
        return [translate("note.this_week", count=len(quotes), mean=shown.amount(quotes.mean()), **ends)]

    def _basis_lines(self) -> list[str]:
        """Say whether each spot price stands above its future or below it."""
        return [
            translate(
                f"note.basis_{way(spread.history.latest)}",
                spot=self.shown[spread.first].label,
                future=self.shown[spread.second].label,
                size=shown.amount(abs(spread.history.latest)),
            )
            for spread, shown in zip(self.market.spreads, self.spreads, strict=False)
            if spread.is_basis
        ]

    def _footnotes(self, groups: Mapping[str, Sequence[Shown]]) -> list[Block]:
        """Explain those of a table's marks that it has."""
        rows = [each for members in groups.values() for each in members]
        market = self.market
        unmarked = [
            each.label
            for each in rows
            if each.history.name in market.histories
            and market.is_future(each.history.name)
            and not (each.history.rolled or each.history.stale)
        ]
        lines = [
            *[translate("note.spliced_note")] * any(c and c.spliced for each in rows for c in each.changes.values()),
            *[translate("note.unmarked_note", names=unmarked)] * bool(unmarked),
            *[translate("note.push_note", target=self._target)] * any(each.push for each in rows),
            *[translate("note.stale_note")] * any(each.history.stale for each in rows),
        ]
        return [Paragraph(joined(lines), "small")] if lines else []


def _sign(value: float) -> int:
    """Give 1, -1 or 0."""
    return (value > 0) - (value < 0)


def _kind(group: Group, unit: str, header: str) -> Kind:
    """Choose how a series' changes are put."""
    if is_rate(unit, header):
        return "rate"
    if group == "price":
        return "price"
    return "level" if group in ("spread", "margin", "weather") else "quantity"


def _table(groups: Mapping[str, Sequence[Shown]], today: pd.Timestamp) -> Table:
    """Lay out some groups of series, each under its name if it has one."""
    rows: list[list[Cell]] = []
    for group, members in groups.items():
        rows += [[Cell(translate(f"note.group_{group}"))]] if group and members else []
        rows += [each.row(today) for each in members]
    return Table([translate(f"note.column_{name}") for name in ("series", "latest", *SPANS, "rank")], rows)
