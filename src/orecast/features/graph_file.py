"""A driver graph as its TOML file has it, and the matching of a study's series to its nodes."""

import re
import tomllib
import unicodedata
from functools import lru_cache
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from orecast.messages import InputError
from orecast.study.files import decoded, read_bytes
from orecast.study.keys import Keys
from orecast.study.names import folded, nearest
from orecast.study.validation import validate

SHIPPED = {name: Path(__file__).with_name("graphs") / f"{name}.toml" for name in ("ferrous", "soybean")}
MAX_GRAPH_MB = 1

Kind = Literal["input to", "substitute for", "demand for", "stock of", "same good elsewhere"]
Days = Annotated[int, Field(ge=0, le=730)]
Word = Annotated[str, Field(min_length=1)]


class Node(Keys):
    """A series matches if it has the node's name, or else if it mentions one of `goods` and one of any `measures`."""

    goods: tuple[Word, ...] = ()
    measures: tuple[Word, ...] = ()

    def likeness(self, text: str) -> tuple[int, int]:
        """Where the text last mentions a measure, and its longest good; zeros if it does not match.

        In both languages the last word of a name says what is measured: "rebar futures volume" is a volume.
        """
        good = max((len(word) for word in self.goods if _pattern(word) in text), default=0)
        measure = max((text.rfind(_pattern(word)) + 1 for word in self.measures), default=0)
        return (measure, good) if good and (measure or not self.measures) else (0, 0)


class Edge(Keys):
    source: str
    kind: Kind
    target: str
    sign: Literal["+", "-"]
    # Calendar days from a move in the source to the target's response: the fewest, and the most.
    lag_days: tuple[Days, Days] = (0, 7)

    @property
    def mutual(self) -> bool:
        return self.kind in ("substitute for", "same good elsewhere")

    @model_validator(mode="after")
    def _lags_in_order(self) -> Self:
        if self.lag_days[0] > self.lag_days[1]:
            raise InputError("graph.lag_order", source=self.source, target=self.target, found=list(self.lag_days))
        return self


class GraphFile(Keys):
    # Whether a series that matches no node is still a candidate driver.
    unlisted: Literal["keep", "drop"] = "drop"
    # In the order of the supply chain. Without this table, the nodes are the series that the edges name.
    nodes: dict[str, Node] = Field(default_factory=dict)
    edges: tuple[Edge, ...] = Field(min_length=1, max_length=5000)

    @property
    def ends(self) -> list[str]:
        return list(dict.fromkeys(name for edge in self.edges for name in (edge.source, edge.target)))

    @property
    def chain(self) -> list[str]:
        return list(self.nodes) or self.ends

    def match(self, name: str, described: str) -> str | None:
        """The node of the series with this name, and these further words about it."""
        if named := [node for node in self.chain if folded(node) == folded(name)]:
            return named[0]
        text = _words(f"{name} {described}")
        likeness = {node: keys.likeness(text) for node, keys in self.nodes.items()}
        return max((node for node in likeness if any(likeness[node])), key=likeness.__getitem__, default=None)


def read_graph(path: Path) -> GraphFile:
    try:
        keys = tomllib.loads(decoded(read_bytes(path, MAX_GRAPH_MB), path.name))
    except tomllib.TOMLDecodeError as error:
        raise InputError("graph.syntax", file=path.name, cause=str(error)) from None
    return validate(GraphFile, keys, path.name)


def check_names(graph: GraphFile, file: str, series: list[str]) -> None:
    """An end of an edge that is neither a node nor a series is a slip, and would silently cut the graph."""
    known = list(graph.nodes) or series
    spellings = {name if graph.nodes else folded(name) for name in known}
    for name in graph.ends:
        if (name if graph.nodes else folded(name)) not in spellings:
            raise InputError("graph.unknown_node", file=file, name=name, nearest=nearest(name, known))


def _words(text: str) -> str:
    """Lower case, with one space around each run of Latin letters and of digits, so that "ore" is not in "store"."""
    runs = re.findall(r"[a-z]+|[0-9]+|[^\W_a-z0-9]+", unicodedata.normalize("NFKC", text).casefold())
    return f" {' '.join(runs)} "


@lru_cache(maxsize=1024)
def _pattern(word: str) -> str:
    # Chinese has no spaces between words.
    return _words(word) if word.isascii() else _words(word).strip()
