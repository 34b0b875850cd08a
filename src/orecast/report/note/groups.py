"""What each series is to the market: a price, supply, demand, stocks or a margin; and which prices make a spread.

A series' own words say what it measures. The driver graph says on which side of the target's market it stands: hot
metal is demand for ore, and supply of steel.
"""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import permutations
from pathlib import Path
from typing import Literal

from orecast.config.study import Study
from orecast.features.graph import SHIPPED, Edge, Graph, load_graph, read_graph
from orecast.messages.units import Units
from orecast.report.note.history import History
from orecast.report.note.wording import local_unit

Group = Literal["price", "spread", "supply", "demand", "stocks", "margin", "trading", "weather", "other"]

# By group: the English words, and the Chinese. In both languages the last word of a name says what is measured.
_MEASURES: dict[Group, tuple[str, str]] = {
    "price": ("prices?|spot|futures?|close|settle(ment)?", "价|期货|现货|主力"),
    "spread": ("basis|spreads?|premium", "基差|价差|升贴水"),
    "stocks": ("stocks?|inventory|inventories", "库存|仓单|库容"),
    "supply": ("supply|arrivals?|shipments?|imports?|harvest", "供应|供给|到货|到港|到厂|发运|发货|进口量"),
    "demand": ("demand|consumption|use|sales|offtake|outflow|exports?", "需求|表需|消费|消耗|日耗|销量|疏港|出口量"),
    "margin": ("margins?|profits?|costs?", "利润|毛利|盈利|成本"),
    "trading": ("volume|turnover|trading|open interest", "成交量|成交额|持仓"),
    "weather": ("weather|temperature|rain(fall)?|precipitation", "天气|气温|温度|降水|降雨"),
    # Output is supply or demand, by whose it is.
    "other": ("output|production|utili[sz]ation|operating|hot metal", "产量|开工|产能利用"),
}
_FUTURES = re.compile(r"(?<![a-z])futures?(?![a-z])|期货|主力|连续")
_SPOT = re.compile(r"(?<![a-z])(spot|cash|price|close)(?![a-z])|现货|价格|收盘价|[\W_]")
# Prices further apart than this factor are of unlike goods or in unlike units. Rebar is about 1.5 times scrap.
COMPARABLE = 2.0
MOST_SPREADS = 4


@dataclass(frozen=True)
class Spread:
    """One price less another. It is a basis if they are the spot price and the future of one good."""

    first: str
    second: str
    is_basis: bool
    history: History


@dataclass(frozen=True)
class Market:
    """A study's series, seen from its `target`."""

    study: Study
    histories: Mapping[str, History]
    # The header that each series has in its file. A derived series has none.
    headers: Mapping[str, str]

    @cached_property
    def groups(self) -> dict[str, Group]:
        """Assign each series to its group."""
        return {name: self._group(name) for name in self.histories}

    @property
    def chain(self) -> list[str]:
        """List the series along the supply chain."""
        return self._graph.in_chain_order(list(self.histories)) if self._graph else list(self.histories)

    def is_future(self, name: str) -> bool:
        """Tell whether a series is a future's price, by its marked rolls or by its words."""
        named = _FUTURES.search(self._words(name))
        return self.groups[name] == "price" and (self.histories[name].rolled or bool(named))

    @cached_property
    def spreads(self) -> list[Spread]:
        """Find each basis, and the target's spreads to related spot prices, that the study does not derive itself."""
        derived = [set(spec.parts) for spec in self.study.series.values()]
        found: list[Spread] = []
        for first, second, is_basis in self._pairs():
            one, other = (self.histories[name] for name in (first, second))
            if {first, second} not in derived and _comparable(one, other) and (history := one.minus(other)):
                found += [] if history.stale else [Spread(first, second, is_basis, history)]
            if len(found) == MOST_SPREADS:
                break
        return found

    def _pairs(self) -> Iterator[tuple[str, str, bool]]:
        """Yield the pairs of prices that could make a basis, and then those that could make a spread."""
        study = self.study
        prices = [name for name, group in self.groups.items() if group == "price"]
        spots = [name for name in prices if not self.is_future(name)]
        futures = [name for name in prices if name not in spots]
        yield from ((spot, future, True) for spot in spots for future in futures if self._same_good(spot, future))
        for name in (name for name in spots if study.target in spots and name != study.target):
            # A desk's targets may have nothing in common, unless a graph says so.
            if self._linked(name, study.target) or not (self._edges or name in study.targets):
                # The dearer first, as the trade quotes it. Medians keep the order from week to week.
                high, low = sorted((study.target, name), key=lambda each: -self.histories[each].recent.median())
                yield high, low, False

    def _same_good(self, one: str, other: str) -> bool:
        """Tell whether two prices are of one good, by the graph or by their names."""
        bare = {_SPOT.sub("", _FUTURES.sub("", name.lower())) for name in (one, other)}
        return len(bare) == 1 or self._linked(one, other, "same good elsewhere")

    def _linked(self, one: str, other: str, kind: str | None = None) -> bool:
        """Tell whether two series share a node of the graph, or an edge joins theirs."""
        nodes = [self._node(one), self._node(other)]
        ends = {(edge.source, edge.target) for edge in self._edges if kind in (None, edge.kind)}
        return all(nodes) and (nodes[0] == nodes[1] or any(pair in ends for pair in permutations(nodes)))

    def _group(self, name: str) -> Group:
        """Decide one series' group: by its formula, its words, the graph and its unit, in that order."""
        spec = self.study.series[name]
        history = self.histories[name]
        measure = _measure(self._words(name))
        if spec.ratio or any(weight < 0 for weight in (spec.sum or {}).values()):
            prices = all(self._group(part) == "price" for part in spec.parts if part in self.histories)
            return "margin" if measure == "margin" else "spread" if prices else self._side(name) or "other"
        if history.categories:
            return "weather" if measure == "weather" else "other"
        if measure and measure != "other":
            return measure
        if not measure and (history.rolled or Units(history.unit).of_money):
            return "price"
        is_target = name in (self.study.target, *self.study.targets)
        return self._side(name) or ("supply" if measure else "price" if is_target else "other")

    def _side(self, name: str) -> Group | None:
        """Read from the graph how a series bears on the target, through at most one node between them."""
        target = self._node(self.study.target)
        into_target = {edge.source: edge for edge in self._edges if edge.target == target}
        own = [edge for edge in self._edges if edge.source == self._node(name)]
        if direct := next((edge for edge in own if edge.target == target), None):
            return _group_of(direct)
        for edge in (edge for edge in own if edge.target in into_target):
            # Demand for what the target is made from is the target's own production.
            makes_it = edge.kind == "demand for" and into_target[edge.target].kind == "input to"
            return "supply" if makes_it else _group_of(edge)
        return None

    def _node(self, name: str) -> str | None:
        """Look up a series' node in the graph."""
        return self._graph.place(name).node if self._graph else None

    def _words(self, name: str) -> str:
        """Gather all that describes a series. The user's own name outranks the vendor's, and that the node's."""
        return f"{self._node(name) or ''} {self.headers.get(name, '')} {name}".lower().replace("_", " ")

    @cached_property
    def _graph(self) -> Graph | None:
        """Place every series in the graph. A forecast's own graph lacks the furthest of many targets."""
        return load_graph(self.study.graph, self.study.series, self.study.target)

    @cached_property
    def _edges(self) -> tuple[Edge, ...]:
        """Read all the graph's edges, also those to nodes that the study has no series for."""
        own = self.study.graph
        return read_graph(own if isinstance(own, Path) else SHIPPED[self._graph.name]).edges if self._graph else ()


def _measure(words: str) -> Group | None:
    """Find the group of the last word of a text that says what is measured."""
    found = [
        (match.end(), len(match[0]), group)
        for group, (english, chinese) in _MEASURES.items()
        for match in re.finditer(rf"(?<![a-z])({english})(?![a-z])|{chinese}", words)
    ]
    return max(found)[2] if found else None


def _group_of(edge: Edge) -> Group:
    """Name the group of an edge's source. An input whose rise lowers the price is a quantity, and any other a cost."""
    if edge.mutual:
        return "price"
    if edge.kind == "input to":
        return "supply" if edge.sign == "-" else "margin"
    return "stocks" if edge.kind == "stock of" else "demand"


def _comparable(one: History, other: History) -> bool:
    """Tell whether two prices can be subtracted. Vendors often give no unit, or a future's currency alone."""
    shorter, longer = sorted((local_unit(each.unit) for each in (one, other)), key=len)
    low, high = sorted((one.latest, other.latest))
    return shorter in ("", longer, longer.partition("/")[0]) and 0 < high <= COMPARABLE * low
