"""The figures of each table of an experiment."""

from collections.abc import Callable
from dataclasses import dataclass

import altair as alt
import pandas as pd

from orecast.report.drawing import AMBER, BLUE, INK, MUTED, PALE, Chart, date_axis, themed, told_apart, unchecked
from orecast.report.experiment_words import column, word

# The published method and its default form in each experiment. The baselines' forecasts are in the CSV file.
DRAWN = ("tcn", "pca-bp", "mla")


@dataclass(frozen=True)
class Figure:
    title: str
    chart: Chart


def _lines(rows: pd.DataFrame, x: alt.X, y: alt.Y, field: str = "model") -> Chart:
    # A legend in one row would not fit.
    apart = {k: v.legend(columns=2) for k, v in told_apart(field, rows[field].unique()).items()}
    return alt.Chart(rows).mark_line().encode(x, y, **apart)


def _count_axis(field: str) -> alt.X:
    return alt.X(f"{field}:Q", title=column(field)).scale(zero=False, nice=False).axis(tickMinStep=1, format="d")


def _error_axis() -> alt.Y:
    return alt.Y("loss:Q", title=column("loss")).scale(type="log").axis(format="~g")


@unchecked
def loss(rows: pd.DataFrame) -> list[Figure]:
    return [Figure(column("loss"), themed(_lines(rows[rows.loss > 0], _count_axis("epoch"), _error_axis()), 240))]


@unchecked
def record(rows: pd.DataFrame) -> list[Figure]:
    sets = rows.rename(columns={"loss": word("training"), "validation": word("validation")})
    long = sets.melt("epoch", [word("training"), word("validation")], "set", "loss").query("loss > 0")
    kept = alt.Chart(rows[rows.kept]).mark_rule(color=MUTED, strokeDash=[3, 3]).encode(_count_axis("epoch"))
    return [Figure(column("loss"), themed(_lines(long, _count_axis("epoch"), _error_axis(), "set") + kept))]


@unchecked
def forecasts(rows: pd.DataFrame) -> list[Figure]:
    drawn = rows[(rows.horizon == 1) & rows.model.str.startswith(DRAWN)].groupby("model", sort=False)
    return [
        Figure(f"{name} · {word(title)}", themed(draw(each)))
        for name, each in drawn
        for title, draw in (("prices", _prices), ("moves", _moves))
    ]


def _prices(rows: pd.DataFrame) -> Chart:
    names = {name: word(name) for name in ("actual", "forecast")}
    long = rows.rename(columns=names).melt("date", list(names.values()), "line", "price")
    y = alt.Y("price:Q", title=None).scale(zero=False)
    apart = told_apart("line", list(names.values()), (INK, AMBER))
    return alt.Chart(long).mark_line().encode(date_axis(long), y, **apart)


def _moves(rows: pd.DataFrame) -> Chart:
    moves = pd.DataFrame({"called": rows.forecast - rows["last"], "came": rows.actual - rows["last"]})
    x, y = alt.X("called:Q", title=column("called")), alt.Y("came:Q", title=column("came"))
    return alt.Chart(moves).mark_circle(size=14, opacity=0.4).encode(x, y)


@unchecked
def variance(rows: pd.DataFrame) -> list[Figure]:
    base = alt.Chart(rows).encode(alt.X("component:O", title=column("component")).axis(labelAngle=0))
    kept = alt.Color("kept:N", legend=None).scale(domain=[True, False], range=[BLUE, PALE])
    bars = base.mark_bar().encode(alt.Y("explained:Q", title=None).axis(format="%"), kept)
    line = base.mark_line(color=AMBER).encode(alt.Y("cumulative:Q", title=None))
    return [Figure(f"{column('explained')} · {column('cumulative')}", themed(bars + line))]


@unchecked
def loadings(rows: pd.DataFrame) -> list[Figure]:
    scale = alt.Scale(range=[AMBER, "white", BLUE], domain=[-1, 0, 1], interpolate="rgb")
    return [Figure(column("loading"), _map(rows, "component", "series", "loading", scale))]


@unchecked
def steps(rows: pd.DataFrame) -> list[Figure]:
    published = rows.model.str.endswith("-published")
    forms = {"published": rows[published | (rows.model == "no-change")], "default": rows[~published]}
    x, y = _count_axis("horizon"), alt.Y("rmse:Q", title=column("rmse"))
    return [Figure(word(form), themed(_lines(each, x, y), 270)) for form, each in forms.items()]


@unchecked
def attention(rows: pd.DataFrame) -> list[Figure]:
    choice = next(name for name in ("variable", "market", "step") if name in rows)
    scale = alt.Scale(range=["white", BLUE], domainMin=0, interpolate="rgb")
    return [
        Figure(name, _map(each, "lag", choice, "weight", scale)) for name, each in rows.groupby("model", sort=False)
    ]


def _map(rows: pd.DataFrame, across: str, down: str, value: str, scale: alt.Scale) -> Chart:
    x = alt.X(f"{across}:O", title=column(across)).axis(labelAngle=0)
    y = alt.Y(f"{down}:O", title=column(down), sort=None).axis(labelLimit=110)
    colour = alt.Color(f"{value}:Q", scale=scale).legend(gradientThickness=8, gradientLength=140)
    return themed(alt.Chart(rows).mark_rect().encode(x, y, colour), 100 + 18 * max(rows[down].nunique(), 4))


CHARTS: dict[str, Callable[[pd.DataFrame], list[Figure]]] = {
    **{draw.__name__: draw for draw in (loss, record, forecasts, variance, loadings, steps)},
    **dict.fromkeys(("attention_variable", "attention_market", "attention_time"), attention),
}
