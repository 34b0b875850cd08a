"""The driver graph: its TOML file, and how closely and in which direction it says each series moves the target."""

import re
import tomllib
import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path
from typing import Annotated, Literal, Self

import numpy as np
import pandas as pd
from pydantic import Field, model_validator

from orecast.config.base import Config, validate
from orecast.config.series import SeriesSpec
from orecast.config.text import decoded, nearest, normalised, read_bytes
from orecast.features.signals import Features
from orecast.messages import InputError
from orecast.stats.significance import newey_west_t

SHIPPED = {name: Path(__file__).with_name("graphs") / f"{name}.toml" for name in ("ferrous", "soybean")}
MAX_GRAPH_MB = 1

EdgeKind = Literal["input to", "substitute for", "demand for", "stock of", "same good elsewhere"]
Days = Annotated[int, Field(ge=0, le=730)]
Word = Annotated[str, Field(min_length=1)]


class Node(Config):
    """A series matches if it has the node's name, or else if it mentions one of `goods` and one of any `measures`."""

    goods: tuple[Word, ...] = ()
    measures: tuple[Word, ...] = ()

    def similarity(self, text: str) -> tuple[int, int]:
        """Score how well a text matches: where it last mentions a measure, and its longest good. Zeros if it does not.

        In both languages the last word of a name says what is measured: "rebar futures volume" is a volume.
        """
        good = max((len(word) for word in self.goods if _pattern(word) in text), default=0)
        measure = max((text.rfind(_pattern(word)) + 1 for word in self.measures), default=0)
        return (measure, good) if good and (measure or not self.measures) else (0, 0)


class Edge(Config):
    """An expected link from one node to another."""

    source: str
    kind: EdgeKind
    target: str
    sign: Literal["+", "-"]
    # Calendar days from a move in the source to the target's response: the fewest, and the most.
    lag_days: tuple[Days, Days] = (0, 7)

    @property
    def mutual(self) -> bool:
        """Whether the link holds in both directions."""
        return self.kind in ("substitute for", "same good elsewhere")

    @model_validator(mode="after")
    def _lags_in_order(self) -> Self:
        """Refuse a lag range that ends before it starts."""
        if self.lag_days[0] > self.lag_days[1]:
            raise InputError("graph.lag_order", source=self.source, target=self.target, found=list(self.lag_days))
        return self


class GraphFile(Config):
    """The keys of a driver graph's TOML file."""

    # Whether a series that matches no node is still a candidate driver.
    unlisted: Literal["keep", "drop"] = "drop"
    # In the order of the supply chain. Without this table, the nodes are the series that the edges name.
    nodes: dict[str, Node] = Field(default_factory=dict)
    edges: tuple[Edge, ...] = Field(min_length=1, max_length=5000)

    @property
    def ends(self) -> list[str]:
        """The names at either end of any edge."""
        return list(dict.fromkeys(name for edge in self.edges for name in (edge.source, edge.target)))

    @property
    def chain(self) -> list[str]:
        """The nodes' names, in the order of the supply chain."""
        return list(self.nodes) or self.ends

    def match(self, name: str, described: str) -> str | None:
        """Find the node of the series that has this name, and these further words about it."""
        if named := [node for node in self.chain if normalised(node) == normalised(name)]:
            return named[0]
        text = _words(f"{name} {described}")
        similarity = {node: keys.similarity(text) for node, keys in self.nodes.items()}
        return max((node for node in similarity if any(similarity[node])), key=similarity.__getitem__, default=None)


def read_graph(path: Path) -> GraphFile:
    """Read and validate a driver graph's file."""
    return _parsed(read_bytes(path, MAX_GRAPH_MB), path.name)


# Each target of a study reads the graph.
@lru_cache(maxsize=8)
def _parsed(content: bytes, file: str) -> GraphFile:
    """Parse and validate a graph file's content."""
    try:
        keys = tomllib.loads(decoded(content, file))
    except tomllib.TOMLDecodeError as error:
        raise InputError("graph.syntax", file=file, cause=str(error)) from None
    return validate(GraphFile, keys, file)


def check_names(graph: GraphFile, file: str, series: list[str]) -> None:
    """Refuse an edge whose end is neither a node nor a series, since that would silently cut the graph."""
    known = list(graph.nodes) or series
    spellings = {name if graph.nodes else normalised(name) for name in known}
    for name in graph.ends:
        if (name if graph.nodes else normalised(name)) not in spellings:
            raise InputError("graph.unknown_node", file=file, name=name, nearest=nearest(name, known))


def _words(text: str) -> str:
    """Lower a text's case and put spaces around each run of letters or digits, so that "ore" is not in "store"."""
    runs = re.findall(r"[a-z]+|[0-9]+|[^\W_a-z0-9]+", unicodedata.normalize("NFKC", text).casefold())
    return f" {' '.join(runs)} "


@lru_cache(maxsize=1024)
def _pattern(word: str) -> str:
    """Give a word in the form in which it is sought within `_words`."""
    # Chinese has no spaces between words.
    return _words(word) if word.isascii() else _words(word).strip()


# A series more edges than this from the target is no candidate driver.
REACH = 2
# An edge is flagged when the t statistic against its sign passes this.
CONTRADICTION = 2.5


@dataclass(frozen=True)
class Place:
    """One series' place in the driver graph."""

    series: str
    node: str | None
    # 1 for the target's node, 1/2 for its neighbours, 1/3 for theirs, and 0 for the rest.
    closeness: float
    candidate: bool


@dataclass(frozen=True)
class Graph:
    """A driver graph, with the study's series in place of its nodes."""

    name: str
    target: str
    # Every series, along the supply chain. Those that match no node come last.
    places: tuple[Place, ...]
    # The file's edges between nodes that the study has, each from and to the first series of its node.
    edges: tuple[Edge, ...]

    def place(self, series: str) -> Place:
        """Look up a series' place."""
        return next(place for place in self.places if place.series == series)

    def in_chain_order(self, names: Sequence[str]) -> list[str]:
        """Sort these series along the supply chain."""
        return [place.series for place in self.places if place.series in names]

    def shuffled(self, seed: int) -> "Graph":
        """Deal the drivers to the graph's places at random, as a control."""
        drivers = [place.series for place in self.places if place.series != self.target]
        dealt = dict(zip(drivers, np.random.default_rng(seed).permutation(drivers).tolist(), strict=True))
        places = tuple(replace(place, series=dealt.get(place.series, place.series)) for place in self.places)
        return replace(self, places=places, edges=())


def load_graph(
    choice: Literal["ferrous", "soybean"] | Path | None, series: Mapping[str, SeriesSpec], target: str
) -> Graph | None:
    """Read a driver graph and match the study's series to its nodes. The default is the first shipped one that fits."""
    paths = list(SHIPPED.values()) if choice is None else [choice if isinstance(choice, Path) else SHIPPED[choice]]
    for path in paths:
        file = read_graph(path)
        check_names(file, path.name, list(series))
        good = choice if isinstance(choice, str) else ""
        if node := _node(file, target, series[target], good):
            nodes = {name: _node(file, name, series[name], good) for name in dict.fromkeys([target, *series])}
            return Graph(path.stem, target, _places(file, nodes, node), _edges(file, nodes))
        if choice is not None:
            raise InputError("graph.no_target", file=path.name, target=target, nodes=file.chain[:20])
    return None


def _node(file: GraphFile, name: str, spec: SeriesSpec, good: str) -> str | None:
    """Find the node that a series matches, by its name, market and column.

    A market's series are often named for the exchange alone: their good is that of the graph which was asked for.
    """
    described = f"{spec.market or ''} {spec.column or ''}"
    return file.match(name, described) or (file.match(name, f"{good} {described}") if spec.market else None)


def _places(file: GraphFile, nodes: dict[str, str | None], target: str) -> tuple[Place, ...]:
    """Place each series, with its closeness to the target's node."""
    arrows = [(edge.source, edge.target) for edge in file.edges]
    arrows += [(edge.target, edge.source) for edge in file.edges if edge.mutual]
    closeness: dict[str | None, float] = {target: 1.0}
    for edges in range(1, REACH + 1):
        closeness = {source: 1 / (1 + edges) for source, end in arrows if end in closeness} | closeness
    return tuple(
        Place(name, node, closeness.get(node, 0.0), node in closeness or (node is None and file.unlisted == "keep"))
        for node in (*file.chain, None)
        for name in nodes
        if nodes[name] == node
    )


def _edges(file: GraphFile, nodes: dict[str, str | None]) -> tuple[Edge, ...]:
    """Keep the edges whose ends the study has, and name them by series."""
    first = {node: name for name, node in reversed(nodes.items())}
    return tuple(
        edge.model_copy(update={"source": first[edge.source], "target": first[edge.target]})
        for edge in file.edges
        if edge.source in first and edge.target in first
    )


def edge_table(graph: Graph | None, features: Features, origins: np.ndarray) -> pd.DataFrame:
    """Test each edge against the data: does its target move with its source's moves over the edge's lags?"""
    changes = {column.name: features.changes[:, place] for place, column in enumerate(features.columns)}
    rows = []
    for edge in (edge for edge in (graph.edges if graph else ()) if {edge.source, edge.target} <= changes.keys()):
        fewest, most = (np.timedelta64(days, "D") for days in edge.lag_days)
        # A row's move ends at its origin, so the rows are those whose moves overlap the lags.
        first = origins.searchsorted(origins - most)
        last = origins.searchsorted(origins - fewest)
        path = np.append(0, np.cumsum(changes[edge.source] - changes[edge.source].mean()))
        t = newey_west_t((path[last + 1] - path[first]) * changes[edge.target], int(np.median(last - first)) + 1)
        rows.append(
            (edge.source, edge.kind, edge.target, edge.sign, t, (-t if edge.sign == "+" else t) > CONTRADICTION)
        )
    return pd.DataFrame(rows, columns=["source", "kind", "target", "sign", "t", "contradicted"])
