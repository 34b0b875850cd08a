"""An experiment's report: one page that needs no network, with its figures, and each of its tables as CSV."""

from collections.abc import Callable
from dataclasses import dataclass

import altair as alt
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
    Chart,
    date_axis,
    line_styles,
    themed,
    without_validation,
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


def _lines(rows: pd.DataFrame, x: alt.X, y: alt.Y, field: str = "model") -> Chart:
    """Draw a line for each value of `field`."""
    # A legend in one row would not fit.
    apart = {k: v.legend(columns=2) for k, v in line_styles(field, rows[field].unique()).items()}
    return alt.Chart(rows).mark_line().encode(x, y, **apart)


def _count_axis(field: str) -> alt.X:
    """Make an x axis of whole numbers."""
    return alt.X(f"{field}:Q", title=column(field)).scale(zero=False, nice=False).axis(tickMinStep=1, format="d")


def _error_axis() -> alt.Y:
    """Make a logarithmic y axis for a loss."""
    return alt.Y("loss:Q", title=column("loss")).scale(type="log").axis(format="~g")


@without_validation
def loss(rows: pd.DataFrame) -> list[Figure]:
    """Draw each model's training loss by epoch."""
    return [Figure(column("loss"), themed(_lines(rows[rows.loss > 0], _count_axis("epoch"), _error_axis()), 240))]


@without_validation
def record(rows: pd.DataFrame) -> list[Figure]:
    """Draw the training and validation loss, and mark the epoch that was kept."""
    sets = rows.rename(columns={"loss": word("training"), "validation": word("validation")})
    long = sets.melt("epoch", [word("training"), word("validation")], "set", "loss").query("loss > 0")
    kept = alt.Chart(rows[rows.kept]).mark_rule(color=MUTED, strokeDash=[3, 3]).encode(_count_axis("epoch"))
    return [Figure(column("loss"), themed(_lines(long, _count_axis("epoch"), _error_axis(), "set") + kept))]


@without_validation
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
    y = alt.Y("price:Q", title=None).scale(zero=False)
    apart = line_styles("line", list(names.values()), (INK, AMBER))
    return alt.Chart(long).mark_line().encode(date_axis(long), y, **apart)


def _moves(rows: pd.DataFrame) -> Chart:
    """Draw forecast moves against actual ones, as points."""
    moves = pd.DataFrame({"called": rows.forecast - rows["last"], "came": rows.actual - rows["last"]})
    x = alt.X("called:Q", title=column("called"))
    y = alt.Y("came:Q", title=column("came"))
    return alt.Chart(moves).mark_circle(size=14, opacity=0.4).encode(x, y)


@without_validation
def variance(rows: pd.DataFrame) -> list[Figure]:
    """Draw each component's share of the variance, and their running total."""
    base = alt.Chart(rows).encode(alt.X("component:O", title=column("component")).axis(labelAngle=0))
    kept = alt.Color("kept:N", legend=None).scale(domain=[True, False], range=[BLUE, PALE])
    bars = base.mark_bar().encode(alt.Y("explained:Q", title=None).axis(format="%"), kept)
    line = base.mark_line(color=AMBER).encode(alt.Y("cumulative:Q", title=None))
    return [Figure(f"{column('explained')} · {column('cumulative')}", themed(bars + line))]


@without_validation
def loadings(rows: pd.DataFrame) -> list[Figure]:
    """Draw the series' loadings on the components, as a heat map."""
    scale = alt.Scale(range=[AMBER, "white", BLUE], domain=[-1, 0, 1], interpolate="rgb")
    return [Figure(column("loading"), _map(rows, "component", "series", "loading", scale))]


@without_validation
def steps(rows: pd.DataFrame) -> list[Figure]:
    """Draw each model's RMSE by step ahead, for both forms."""
    published = rows.model.str.endswith("-published")
    forms = {"published": rows[published | (rows.model == "no-change")], "default": rows[~published]}
    x = _count_axis("horizon")
    y = alt.Y("rmse:Q", title=column("rmse"))
    return [Figure(word(form), themed(_lines(each, x, y), 270)) for form, each in forms.items()]


@without_validation
def attention(rows: pd.DataFrame) -> list[Figure]:
    """Draw each model's attention by lag, as a heat map."""
    choice = next(name for name in ("variable", "market", "step") if name in rows)
    scale = alt.Scale(range=["white", BLUE], domainMin=0, interpolate="rgb")
    return [
        Figure(name, _map(each, "lag", choice, "weight", scale)) for name, each in rows.groupby("model", sort=False)
    ]


def _map(rows: pd.DataFrame, across: str, down: str, value: str, scale: alt.Scale) -> Chart:
    """Draw a heat map."""
    x = alt.X(f"{across}:O", title=column(across)).axis(labelAngle=0)
    y = alt.Y(f"{down}:O", title=column(down), sort=None).axis(labelLimit=110)
    colour = alt.Color(f"{value}:Q", scale=scale).legend(gradientThickness=8, gradientLength=140)
    return themed(alt.Chart(rows).mark_rect().encode(x, y, colour), 100 + 18 * max(rows[down].nunique(), 4))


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
