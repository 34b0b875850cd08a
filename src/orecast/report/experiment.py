"""An experiment's report: one page that needs no network, with its figures, and each of its tables as CSV."""

from collections.abc import Callable
from dataclasses import dataclass

import pandas as pd
from markupsafe import Markup

from orecast.experiments.trial import Experiment
from orecast.io.output import csv_bytes
from orecast.messages import translate
from orecast.report.drawing import (
    AMBER,
    BLUE,
    INK,
    MUTED,
    PALE,
    Channel,
    Chart,
    amounts,
    categories,
    date_axis,
    layered,
    line_styles,
    marks,
    prices,
    themed,
)
from orecast.report.parts import heading, render, table
from orecast.report.text import number, percent


def column(name: str) -> str:
    """Give a column's heading: the experiments' own, or else the one that every report uses."""
    try:
        return translate(f"experiment.column_{name}")
    except KeyError:
        return heading(name)


def word(value: object) -> str:
    """Put one of an experiment's fixed values into the reader's language."""
    return translate(f"experiment.word_{str(value).lower().replace(' ', '_')}")


# The published method and its default form in each experiment. The baselines' forecasts are in the CSV file.
DRAWN = ("tcn", "pca-bp", "mla")


@dataclass(frozen=True)
class Figure:
    """A chart with its title."""

    title: str
    chart: Chart


def _lines(rows: pd.DataFrame, x: Channel, y: Channel, field: str = "model") -> Chart:
    """Draw a line for each value of `field`."""
    # A legend in one row would not fit.
    return marks(rows, "line", {"x": x, "y": y, **line_styles(field, rows[field].unique(), columns=2)})


def _count_axis(field: str) -> Channel:
    """Make an x axis of whole numbers."""
    return amounts(field, column(field), scale={"zero": False, "nice": False}, axis={"tickMinStep": 1, "format": "d"})


def _ordered(field: str, **keys: object) -> Channel:
    """Make an axis of ordered names or numbers."""
    return {"field": field, "type": "ordinal", "title": column(field), **keys}


def _error_axis() -> Channel:
    """Make a logarithmic y axis for a loss."""
    return amounts("loss", column("loss"), scale={"type": "log"}, axis={"format": "~g"})


def loss(rows: pd.DataFrame) -> list[Figure]:
    """Draw each model's training loss by epoch."""
    return [Figure(column("loss"), themed(_lines(rows[rows.loss > 0], _count_axis("epoch"), _error_axis()), 240))]


def record(rows: pd.DataFrame) -> list[Figure]:
    """Draw the training and validation loss, and mark the epoch that was kept."""
    sets = rows.rename(columns={"loss": word("training"), "validation": word("validation")})
    long = sets.melt("epoch", [word("training"), word("validation")], "set", "loss").query("loss > 0")
    kept = marks(rows[rows.kept], "rule", {"x": _count_axis("epoch")}, color=MUTED, strokeDash=[3, 3])
    return [Figure(column("loss"), themed(layered(_lines(long, _count_axis("epoch"), _error_axis(), "set"), kept)))]


def forecasts(rows: pd.DataFrame) -> list[Figure]:
    """Draw each main model's prices and moves against the actual ones."""
    drawn = rows[(rows.horizon == 1) & rows.model.str.startswith(DRAWN)].groupby("model", sort=False)
    return [
        Figure(f"{name} · {word(title)}", themed(draw(each)))
        for name, each in drawn
        for title, draw in (("prices", _prices), ("moves", _moves))
    ]


def _prices(rows: pd.DataFrame) -> Chart:
    """Draw forecast and actual prices over time."""
    names = {name: word(name) for name in ("actual", "forecast")}
    long = rows.rename(columns=names).melt("date", list(names.values()), "line", "price")
    apart = line_styles("line", list(names.values()), (INK, AMBER))
    return marks(long, "line", {"x": date_axis(long), "y": prices("price"), **apart})


def _moves(rows: pd.DataFrame) -> Chart:
    """Draw forecast moves against actual ones, as points."""
    moves = pd.DataFrame({"called": rows.forecast - rows["last"], "came": rows.actual - rows["last"]})
    axes = {"x": amounts("called", column("called")), "y": amounts("came", column("came"))}
    return marks(moves, "circle", axes, size=14, opacity=0.4)


def variance(rows: pd.DataFrame) -> list[Figure]:
    """Draw each component's share of the variance, and their running total."""
    x = _ordered("component", axis={"labelAngle": 0})
    kept = categories("kept", legend=None, scale={"domain": [True, False], "range": [BLUE, PALE]})
    bars = marks(rows, "bar", {"x": x, "y": amounts("explained", axis={"format": "%"}), "color": kept})
    line = marks(rows, "line", {"x": x, "y": amounts("cumulative")}, color=AMBER)
    return [Figure(f"{column('explained')} · {column('cumulative')}", themed(layered(bars, line)))]


def loadings(rows: pd.DataFrame) -> list[Figure]:
    """Draw the series' loadings on the components, as a heat map."""
    scale = {"range": [AMBER, "white", BLUE], "domain": [-1, 0, 1]}
    return [Figure(column("loading"), _map(rows, "component", "series", "loading", scale))]


def steps(rows: pd.DataFrame) -> list[Figure]:
    """Draw each model's RMSE by step ahead, for both forms."""
    published = rows.model.str.endswith("-published")
    forms = {"published": rows[published | (rows.model == "no-change")], "default": rows[~published]}
    x = _count_axis("horizon")
    y = amounts("rmse", column("rmse"))
    return [Figure(word(form), themed(_lines(each, x, y), 270)) for form, each in forms.items()]


def attention(rows: pd.DataFrame) -> list[Figure]:
    """Draw each model's attention by lag, as a heat map."""
    choice = next(name for name in ("variable", "market", "step") if name in rows)
    scale = {"range": ["white", BLUE], "domainMin": 0}
    return [
        Figure(name, _map(each, "lag", choice, "weight", scale)) for name, each in rows.groupby("model", sort=False)
    ]


def _map(rows: pd.DataFrame, across: str, down: str, value: str, scale: dict[str, object]) -> Chart:
    """Draw a heat map."""
    legend = {"gradientThickness": 8, "gradientLength": 140}
    encoding = {
        "x": _ordered(across, axis={"labelAngle": 0}),
        "y": _ordered(down, sort=None, axis={"labelLimit": 110}),
        "color": amounts(value, scale=scale | {"interpolate": "rgb"}, legend=legend),
    }
    return themed(marks(rows, "rect", encoding), 100 + 18 * max(rows[down].nunique(), 4))


CHARTS: dict[str, Callable[[pd.DataFrame], list[Figure]]] = {
    **{draw.__name__: draw for draw in (loss, record, forecasts, variance, loadings, steps)},
    **dict.fromkeys(("attention_variable", "attention_market", "attention_time"), attention),
}


# Not report.html, which a run may have written to the same folder.
PAGE = "experiment.html"

# Tables too long to read. They are drawn, and left to their CSV files.
DRAWN_ONLY = ("loss", "forecasts", "loadings", "record", "attention_variable", "attention_market", "attention_time")
# Columns of fixed words, which are put into the reader's language.
WORDS = {
    **dict.fromkeys(("set", "measure", "outcome", "kept"), word),
    "reason": lambda reason: translate(f"analysis.reason_{reason}"),
    "stop": lambda reason: translate(f"experiment.stop_{reason}"),
}
DIRECTIONS = ("direction", "direction_exact", "direction_not_wrong", "direction_from_mean")
FORMATS: dict[str, str | tuple] = {
    **dict.fromkeys(("model", "against", "series", "settings", *WORDS), "text"),
    **dict.fromkeys(("horizon", "component", "fits"), ("number", 0)),
    **dict.fromkeys(("ratio", "best", "worst"), ("number", 3)),
    **dict.fromkeys((*DIRECTIONS, "over_1_percent", "explained", "cumulative"), ("percent", 1)),
    "seeds_won": "percent",
    "mape": ("percent", 2),
    "p_value": "p_value",
}


@dataclass(frozen=True)
class TableSection:
    """One table of an experiment, with its figures."""

    name: str
    figures: list[Figure]
    table: Markup


def experiment_files(result: Experiment) -> dict[str, bytes | None]:
    """Build an experiment's page, and a CSV file of each table."""
    sections = [
        TableSection(
            name, CHARTS[name](rows) if name in CHARTS else [], Markup() if name in DRAWN_ONLY else _table(rows)
        )
        for name, rows in result.tables.items()
    ]
    page = render("experiment.html", result=result, findings=findings(result), sections=sections)
    return {PAGE: page.encode(), **{f"{name}.csv": csv_bytes(rows) for name, rows in result.tables.items()}}


def findings(result: Experiment) -> list[str]:
    """Word the outcome of each of the study's claims."""
    sentences = []
    for row in result.tables.get("claims", pd.DataFrame()).itertuples():
        shown = percent if row.measure == "direction" else number
        figures = translate(f"experiment.by_{row.measure}", value=shown(row.value), other=shown(row.other))
        key = f"experiment.found_{row.outcome.replace(' ', '_')}"
        sentences.append(translate(key, model=row.model, against=row.against, figures=figures))
    return sentences


def _table(rows: pd.DataFrame) -> Markup:
    """Render one of an experiment's tables in the reader's language."""
    if "chosen" in rows:
        rows = rows[rows.chosen].drop(columns="chosen")
    rows = rows.assign(**{name: rows[name].map(WORDS[name], na_action="ignore") for name in rows if name in WORDS})
    return table(rows.rename(columns=column), {column(name): FORMATS.get(name, "number") for name in rows})
