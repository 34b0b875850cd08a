"""The section on drivers: their shares of today's move, their worth, the screen and the graph."""

from dataclasses import dataclass

import pandas as pd

from orecast.backtest.result import Result
from orecast.messages import translate
from orecast.panel.ticks import decimals
from orecast.report.first_screen import share_text, shares_at
from orecast.report.parts import Part, Section, render
from orecast.report.text import number, short_names, shortened
from orecast.report.words import horizon_label, shown_horizons

MOST_BARS = 8
LABEL_WIDTH = 26

Bars = list[tuple[str, float, str]]


@dataclass(frozen=True)
class Arc:
    """An edge of the graph, between two places in the list of its nodes."""

    source: int
    target: int
    opposite: bool
    contradicted: bool


def drivers_part(result: Result) -> Part:
    """Build the section and sheets on the drivers."""
    if result.drivers.empty:
        return Part()
    screen = result.drivers.assign(reason=[translate(f"analysis.reason_{reason}") for reason in result.drivers.reason])
    horizons = shown_horizons(result)
    links = _links(result.edges)
    nodes = _nodes(result)
    body = render(
        "drivers.html",
        unit=result.units.of_price,
        shares={horizon_label(result, h): bars for h in horizons if (bars := _shares(result, h))},
        worth={horizon_label(result, h): bars for h in horizons if (bars := _worth(result, h))},
        screen=screen.assign(kept=result.drivers.reason == "kept"),
        target=result.study.target,
        nodes={name: shortened(short, LABEL_WIDTH) for name, short in short_names(nodes, LABEL_WIDTH).items()},
        arcs=[
            Arc(nodes.index(edge.source), nodes.index(edge.target), edge.sign == "-", edge.contradicted)
            for edge in result.edges.itertuples()
        ],
        links=links,
    )
    sheets = {"drivers": screen, "shares": result.explanation, "worth": result.worth, "graph": links}
    return Part(
        sections=[Section("drivers", translate("analysis.drivers"), body)],
        sheets={translate(f"analysis.{name}"): table for name, table in sheets.items()},
    )


def _shares(result: Result, horizon: int) -> Bars:
    """Make a bar for each large share of one horizon's move, and for the rest and the total."""
    # Rounded first, so that the rows add up to the total as they are shown.
    places = decimals(result.tick) + 1
    largest = shares_at(result, horizon).head(MOST_BARS).round(places)
    total = round(result.explanation.share[result.explanation.horizon == horizon].sum(), places)
    rest = total - largest.sum()
    others = [(translate("analysis.others"), rest)] if share_text(result, rest) != share_text(result, 0) else []
    rows = [*largest.items(), *others, (translate("analysis.total"), total)]
    return [(name, share, share_text(result, share)) for name, share in rows] if len(largest) else []


def _worth(result: Result, horizon: int) -> Bars:
    """Make a bar for each driver that most changes the backtest's skill."""
    points = 100 * result.worth[result.worth.horizon == horizon].set_index("driver").worth.astype(float)
    largest = points[points.abs().nlargest(MOST_BARS).index].sort_values(ascending=False)
    return [(name, worth, number(worth, 2, signed=True)) for name, worth in largest.items() if round(worth, 2)]


def _nodes(result: Result) -> list[str]:
    """List the series that the graph links, along the supply chain."""
    graph = result.evaluation.dataset.graph
    return graph.in_chain_order([*result.edges.source, *result.edges.target]) if graph else []


def _links(edges: pd.DataFrame) -> pd.DataFrame:
    """Word each edge of the graph, with the evidence on it."""
    rows = [
        (
            translate(f"analysis.{edge.kind.replace(' ', '_')}", source=edge.source, target=edge.target),
            edge.sign.replace("-", "−"),
            edge.t,
            translate("analysis.contradicted" if edge.contradicted else "analysis.not_contradicted"),
        )
        for edge in edges.itertuples()
    ]
    return pd.DataFrame(rows, columns=["link", "expected_sign", "t_statistic", "evidence"])
