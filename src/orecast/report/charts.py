"""A result's charts, without a theme, so that users can layer and restyle them."""

import altair as alt
import numpy as np
import pandas as pd

from orecast.evaluation.outlook import CHANCES
from orecast.messages import say
from orecast.pipeline.result import Result
from orecast.report.calls import shown_horizons, when
from orecast.report.drawing import (
    AMBER,
    BLUE,
    INK,
    MUTED,
    PALE,
    Chart,
    date_axis,
    thinned,
    told_apart,
    unchecked,
    way_colours,
)

RECENT_CHANGES = 60
# A frequency among fewer forecasts is mostly noise.
SMALLEST_GROUP = 10
BANDS = {"q10": 0.1, "q25": 0.25, "q75": 0.75, "q90": 0.9}


def _prices(field: str) -> alt.Y:
    return alt.Y(f"{field}:Q", title=None, scale=alt.Scale(zero=False, padding=6, nice=False))


def _ahead(result: Result) -> pd.DataFrame:
    """Every step, from the last price at the origin."""
    outlook, latest = result.evaluation.ensemble, result.forecast[result.forecast.model == "ensemble"]
    bands = dict(zip(BANDS, outlook.quantiles_at(list(BANDS.values()))[-1].T, strict=True))
    steps = pd.DataFrame({"date": outlook.dates[-1], "forecast": outlook.forecast[-1], **bands})
    start = pd.DataFrame({"date": outlook.origins[-1:], **dict.fromkeys(["forecast", *BANDS], outlook.last[-1])})
    rows = pd.concat([start, latest.loc[latest.horizon == 0, steps.columns], steps], ignore_index=True)
    return rows.assign(marked=rows.date.isin(latest.date))


@unchecked
def fan(result: Result) -> Chart:
    panel, ahead = result.timeline.panel, _ahead(result)
    past = pd.DataFrame({"date": panel.origins, "price": panel.restated[:, 0]}).tail(max(24, 3 * len(ahead)))
    x = date_axis(past, ahead)
    future = alt.Chart(ahead).encode(x)
    return alt.layer(
        future.mark_area(color=PALE, opacity=0.45).encode(_prices("q10"), alt.Y2("q90:Q")),
        future.mark_area(color=PALE).encode(_prices("q25"), alt.Y2("q75:Q")),
        alt.Chart(thinned(past)).mark_line(color=INK).encode(x, _prices("price")),
        future.mark_line(color=BLUE, strokeDash=[4, 2]).encode(_prices("forecast")),
        alt.Chart(ahead[ahead.marked]).mark_circle(color=BLUE, opacity=1, size=32).encode(x, _prices("forecast")),
    )


def _resolved(result: Result, horizon: int) -> pd.DataFrame:
    rows = result.backtest
    return rows.loc[
        (rows.model == "ensemble") & (rows.horizon == horizon), ["date", "last", "forecast", "actual"]
    ].dropna()


def _pair(rows: pd.DataFrame) -> tuple[pd.DataFrame, list[str]]:
    names = {column: say(f"columns.{column}") for column in ("actual", "forecast")}
    return rows.rename(columns=names).melt("date", list(names.values()), "line", "price"), list(names.values())


@unchecked
def levels(result: Result, horizon: int) -> Chart:
    rows, names = _pair(thinned(_resolved(result, horizon)))
    lines = alt.Chart(rows).mark_line(strokeWidth=1.1)
    return lines.encode(date_axis(rows), _prices("price"), **told_apart("line", names, (INK, AMBER)))


@unchecked
def changes(result: Result, horizon: int) -> Chart:
    known = _resolved(result, horizon).tail(RECENT_CHANGES)
    rows, names = _pair(known.assign(forecast=known.forecast - known["last"], actual=known.actual - known["last"]))
    colour = alt.Color("line:N", title=None, scale=alt.Scale(domain=names, range=[PALE, AMBER]))
    encoding = (date_axis(rows), alt.Y("price:Q", title=None, stack=None), colour)
    return alt.layer(
        alt.Chart(rows[rows.line == names[0]]).mark_bar(width=3).encode(*encoding),
        alt.Chart(rows[rows.line == names[1]]).mark_line().encode(*encoding),
    )


def _against_diagonal(marks: Chart) -> Chart:
    scale, axis = alt.Scale(domain=[0, 1]), alt.Axis(format="%")
    x = alt.X("stated:Q", title=say("columns.stated"), scale=scale, axis=axis)
    y = alt.Y("observed:Q", title=say("columns.observed"), scale=scale, axis=axis)
    diagonal = alt.Chart(pd.DataFrame({"stated": [0, 1], "observed": [0, 1]})).mark_line(color=MUTED, strokeWidth=0.6)
    return alt.layer(diagonal.encode(x, y), marks.encode(x, y))


@unchecked
def quantile_reliability(result: Result) -> Chart:
    names = {horizon: when(result, horizon) for horizon in shown_horizons(result)}
    rows = result.reliability[(result.reliability.kind == "quantile") & result.reliability.horizon.isin(names)]
    lines = told_apart("line", list(names.values()))
    lines["color"] = lines["color"].legend(orient="top-left", direction="vertical", title=None)
    return _against_diagonal(alt.Chart(rows.assign(line=rows.horizon.map(names))).mark_line().encode(**lines))


def chance_groups(result: Result, horizon: int) -> pd.DataFrame:
    rows = result.reliability
    return rows[rows.kind.isin(CHANCES) & (rows.horizon == horizon) & (rows["count"] >= SMALLEST_GROUP)]


@unchecked
def chance_reliability(result: Result, horizon: int) -> Chart:
    names = dict(zip(CHANCES, (say("report.fall"), say("report.flat"), say("report.rise")), strict=True))
    rows, domain = chance_groups(result, horizon), list(names.values())
    legend = alt.Legend(orient="top-left", direction="vertical", title=None)
    marks = alt.Chart(rows.assign(move=rows.kind.map(names))).mark_point(filled=True, opacity=0.8)
    return _against_diagonal(
        marks.encode(
            alt.Color("move:N", scale=alt.Scale(domain=domain, range=list(way_colours())), legend=legend),
            alt.Shape("move:N", scale=alt.Scale(domain=domain, range=["triangle-down", "circle", "triangle-up"])),
            alt.Size("count:Q", scale=alt.Scale(range=[25, 160]), legend=None),
        )
    )


def losses(result: Result) -> dict[str, np.ndarray]:
    """Of the members that train by epochs."""
    curves = {name: fit.arrays["loss"] for name, fit in result.evaluation.fits.items() if "loss" in fit.arrays}
    finite = {name: curve[np.isfinite(curve)] for name, curve in curves.items()}
    return {name: curve / curve[0] for name, curve in finite.items() if len(curve) > 1 and curve[0] > 0}


@unchecked
def loss(curve: np.ndarray) -> Chart:
    rows = thinned(pd.DataFrame({"epoch": np.arange(len(curve)) + 1, "loss": curve}))
    x = alt.X("epoch:Q", title=say("analysis.epoch"), axis=alt.Axis(format="d", tickMinStep=1))
    return alt.Chart(rows).mark_line(color=BLUE).encode(x, _prices("loss").axis(format="~%"))


def every_chart(result: Result) -> dict[str, Chart]:
    """By name. A chart of one horizon ends in its number."""
    charts = {"fan": fan(result)}
    for horizon in result.verdicts.horizon[result.verdicts["count"] > 0]:
        charts |= {
            f"{draw.__name__}_{horizon}": draw(result, horizon) for draw in (levels, changes, chance_reliability)
        }
    if len(result.reliability):
        charts["quantile_reliability"] = quantile_reliability(result)
    return charts | {f"loss_{name}": loss(curve) for name, curve in losses(result).items()}
