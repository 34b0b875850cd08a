"""The driver graph, laid over one study: how closely, and in which direction, each series should move the target."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

import numpy as np
import pandas as pd

from orecast.evaluation.significance import robust_t
from orecast.features.graph_file import SHIPPED, Edge, GraphFile, check_names, read_graph
from orecast.features.inputs import Inputs
from orecast.messages import InputError
from orecast.study.series import SeriesSpec

# A series more edges than this from the target is no candidate driver.
REACH = 2
# An edge is flagged when the t statistic against its sign passes this.
CONTRADICTION = 2.5


@dataclass(frozen=True)
class Place:
    series: str
    node: str | None
    # 1 for the target's node, 1/2 for its neighbours, 1/3 for theirs, and 0 for the rest.
    closeness: float
    candidate: bool


@dataclass(frozen=True)
class Graph:
    name: str
    target: str
    # Every series, along the supply chain. Those that match no node come last.
    places: tuple[Place, ...]
    # The file's edges between nodes that the study has, each from and to the first series of its node.
    edges: tuple[Edge, ...]

    def place(self, series: str) -> Place:
        return next(place for place in self.places if place.series == series)

    def in_chain_order(self, names: Sequence[str]) -> list[str]:
        return [place.series for place in self.places if place.series in names]

    def shuffled(self, seed: int) -> "Graph":
        """The same graph with the drivers dealt to its places at random, as a control."""
        drivers = [place.series for place in self.places if place.series != self.target]
        dealt = dict(zip(drivers, np.random.default_rng(seed).permutation(drivers).tolist(), strict=True))
        places = tuple(replace(place, series=dealt.get(place.series, place.series)) for place in self.places)
        return replace(self, places=places, edges=())


def load_graph(
    choice: Literal["ferrous", "soybean"] | Path | None, series: Mapping[str, SeriesSpec], target: str
) -> Graph | None:
    """With no choice, the first shipped graph that has a node for the target, if there is one."""
    paths = list(SHIPPED.values()) if choice is None else [choice if isinstance(choice, Path) else SHIPPED[choice]]
    for path in paths:
        file = read_graph(path)
        check_names(file, path.name, list(series))
        good = choice if isinstance(choice, str) else ""
        nodes = {name: _node(file, name, series[name], good) for name in dict.fromkeys([target, *series])}
        if node := nodes[target]:
            return Graph(path.stem, target, _places(file, nodes, node), _edges(file, nodes))
        if choice is not None:
            raise InputError("graph.no_target", file=path.name, target=target, nodes=file.chain[:20])
    return None


def _node(file: GraphFile, name: str, spec: SeriesSpec, good: str) -> str | None:
    """A market's series are often named for the exchange alone: their good is that of the graph which was asked for."""
    described = f"{spec.market or ''} {spec.column or ''}"
    return file.match(name, described) or (file.match(name, f"{good} {described}") if spec.market else None)


def _places(file: GraphFile, nodes: dict[str, str | None], target: str) -> tuple[Place, ...]:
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
    first = {node: name for name, node in reversed(nodes.items())}
    return tuple(
        edge.model_copy(update={"source": first[edge.source], "target": first[edge.target]})
        for edge in file.edges
        if edge.source in first and edge.target in first
    )


def edge_table(graph: Graph | None, inputs: Inputs, origins: np.ndarray) -> pd.DataFrame:
    """Each edge beside the data: does its target move with its source's moves over the edge's lags?"""
    changes = {column.name: inputs.changes[:, place] for place, column in enumerate(inputs.columns)}
    rows = []
    for edge in (edge for edge in (graph.edges if graph else ()) if {edge.source, edge.target} <= changes.keys()):
        fewest, most = (np.timedelta64(days, "D") for days in edge.lag_days)
        # A row's move ends at its origin, so the rows are those whose moves overlap the lags.
        first, last = origins.searchsorted(origins - most), origins.searchsorted(origins - fewest)
        path = np.append(0, np.cumsum(changes[edge.source] - changes[edge.source].mean()))
        t = robust_t((path[last + 1] - path[first]) * changes[edge.target], int(np.median(last - first)) + 1)
        rows.append(
            (edge.source, edge.kind, edge.target, edge.sign, t, (-t if edge.sign == "+" else t) > CONTRADICTION)
        )
    return pd.DataFrame(rows, columns=["source", "kind", "target", "sign", "t", "contradicted"])
