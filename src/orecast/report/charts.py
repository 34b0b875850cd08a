"""A result's charts, without a theme, so that users can layer and restyle them."""

import altair as alt
import numpy as np
import pandas as pd

from orecast.backtest.distribution import CHANCES
from orecast.backtest.result import Result
from orecast.messages import translate
from orecast.report.drawing import (
    AMBER,
    BLUE,
    INK,
    MUTED,
    PALE,
    Chart,
    date_axis,
    direction_colours,
    line_styles,
    thinned,
    without_validation,
)
from orecast.report.words import horizon_label, shown_horizons

RECENT_CHANGES = 60
# A frequency among fewer forecasts is mostly noise.
SMALLEST_GROUP = 10
BANDS = {"q10": 0.1, "q25": 0.25, "q75": 0.75, "q90": 0.9}


def _prices(field: str) -> alt.Y:
    """Make a y axis for prices, which need not start at zero."""
    return alt.Y(f"{field}:Q", title=None, scale=alt.Scale(zero=False, padding=6, nice=False))


def _ahead(result: Result) -> pd.DataFrame:
    """Gather the forecast and its bands at every step, from the last price at the origin."""
    distribution = result.evaluation.ensemble
    latest = result.ensemble_forecast
    bands = dict(zip(BANDS, distribution.quantiles_at(list(BANDS.values()))[-1].T, strict=True))
    steps = pd.DataFrame({"date": distribution.dates[-1], "forecast": distribution.forecast[-1], **bands})
    start = pd.DataFrame(
        {"date": distribution.origins[-1:], **dict.fromkeys(["forecast", *BANDS], distribution.last[-1])}
    )
    rows = pd.concat([start, latest.loc[latest.horizon == 0, steps.columns], steps], ignore_index=True)
    return rows.assign(marked=rows.date.isin(latest.date))


@without_validation
def fan(result: Result) -> Chart:
    """Draw the recent prices, and the forecast with its 50% and 80% ranges."""
    panel = result.timeline.panel
    ahead = _ahead(result)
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
    """Select the ensemble's backtest rows at one horizon whose outcome is known."""
    rows = result.backtest
    return rows.loc[
        (rows.model == "ensemble") & (rows.horizon == horizon), ["date", "last", "forecast", "actual"]
    ].dropna()


def _pair(rows: pd.DataFrame) -> tuple[pd.DataFrame, list[str]]:
    """Reshape actual and forecast into two named lines."""
    names = {column: translate(f"columns.{column}") for column in ("actual", "forecast")}
    return rows.rename(columns=names).melt("date", list(names.values()), "line", "price"), list(names.values())


@without_validation
def levels(result: Result, horizon: int) -> Chart:
    """Draw the backtest's forecasts against the actual prices."""
    rows, names = _pair(thinned(_resolved(result, horizon)))
    lines = alt.Chart(rows).mark_line(strokeWidth=1.1)
    return lines.encode(date_axis(rows), _prices("price"), **line_styles("line", names, (INK, AMBER)))


@without_validation
def changes(result: Result, horizon: int) -> Chart:
    """Draw the latest forecast moves against the actual ones."""
    known = _resolved(result, horizon).tail(RECENT_CHANGES)
    rows, names = _pair(known.assign(forecast=known.forecast - known["last"], actual=known.actual - known["last"]))
    colour = alt.Color("line:N", title=None, scale=alt.Scale(domain=names, range=[PALE, AMBER]))
    encoding = (date_axis(rows), alt.Y("price:Q", title=None, stack=None), colour)
    return alt.layer(
        alt.Chart(rows[rows.line == names[0]]).mark_bar(width=3).encode(*encoding),
        alt.Chart(rows[rows.line == names[1]]).mark_line().encode(*encoding),
    )


def _against_diagonal(marks: Chart) -> Chart:
    """Put marks on axes of stated against observed frequency, with the diagonal."""
    scale = alt.Scale(domain=[0, 1])
    axis = alt.Axis(format="%")
    x = alt.X("stated:Q", title=translate("columns.stated"), scale=scale, axis=axis)
    y = alt.Y("observed:Q", title=translate("columns.observed"), scale=scale, axis=axis)
    diagonal = alt.Chart(pd.DataFrame({"stated": [0, 1], "observed": [0, 1]})).mark_line(color=MUTED, strokeWidth=0.6)
    return alt.layer(diagonal.encode(x, y), marks.encode(x, y))


@without_validation
def quantile_reliability(result: Result) -> Chart:
    """Draw how often outcomes fell below each quantile."""
    names = {horizon: horizon_label(result, horizon) for horizon in shown_horizons(result)}
    rows = result.reliability[(result.reliability.kind == "quantile") & result.reliability.horizon.isin(names)]
    lines = line_styles("line", list(names.values()))
    lines["color"] = lines["color"].legend(orient="top-left", direction="vertical", title=None)
    return _against_diagonal(alt.Chart(rows.assign(line=rows.horizon.map(names))).mark_line().encode(**lines))


def chance_groups(result: Result, horizon: int) -> pd.DataFrame:
    """Select the groups of stated chances that are large enough to judge."""
    rows = result.reliability
    return rows[rows.kind.isin(CHANCES) & (rows.horizon == horizon) & (rows["count"] >= SMALLEST_GROUP)]


@without_validation
def chance_reliability(result: Result, horizon: int) -> Chart:
    """Draw how often each way of moving came, against its stated chance."""
    names = dict(
        zip(CHANCES, (translate("report.fall"), translate("report.flat"), translate("report.rise")), strict=True)
    )
    rows = chance_groups(result, horizon)
    domain = list(names.values())
    legend = alt.Legend(orient="top-left", direction="vertical", title=None)
    marks = alt.Chart(rows.assign(move=rows.kind.map(names))).mark_point(filled=True, opacity=0.8)
    return _against_diagonal(
        marks.encode(
            alt.Color("move:N", scale=alt.Scale(domain=domain, range=list(direction_colours())), legend=legend),
            alt.Shape("move:N", scale=alt.Scale(domain=domain, range=["triangle-down", "circle", "triangle-up"])),
            alt.Size("count:Q", scale=alt.Scale(range=[25, 160]), legend=None),
        )
    )


def losses(result: Result) -> dict[str, np.ndarray]:
    """Gather the training curves of the members that have one, relative to their first loss."""
    curves = {name: fit.arrays["loss"] for name, fit in result.evaluation.fits.items() if "loss" in fit.arrays}
    finite = {name: curve[np.isfinite(curve)] for name, curve in curves.items()}
    return {name: curve / curve[0] for name, curve in finite.items() if len(curve) > 1 and curve[0] > 0}


@without_validation
def loss(curve: np.ndarray) -> Chart:
    """Draw a training curve."""
    rows = thinned(pd.DataFrame({"epoch": np.arange(len(curve)) + 1, "loss": curve}))
    x = alt.X("epoch:Q", title=translate("analysis.epoch"), axis=alt.Axis(format="d", tickMinStep=1))
    return alt.Chart(rows).mark_line(color=BLUE).encode(x, _prices("loss").axis(format="~%"))


def every_chart(result: Result) -> dict[str, Chart]:
    """Draw all of a result's charts, by name. A chart of one horizon ends in its number."""
    charts = {"fan": fan(result)}
    for horizon in result.verdicts.horizon[result.verdicts["count"] > 0]:
        charts |= {
            f"{draw.__name__}_{horizon}": draw(result, horizon) for draw in (levels, changes, chance_reliability)
        }
    if len(result.reliability):
        charts["quantile_reliability"] = quantile_reliability(result)
    return charts | {f"loss_{name}": loss(curve) for name, curve in losses(result).items()}
