"""A result's charts, without a theme, so that users can layer and restyle them."""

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
    Channel,
    Chart,
    amounts,
    bands,
    categories,
    date_axis,
    direction_colours,
    layered,
    line_styles,
    marks,
    prices,
    thinned,
)
from orecast.report.words import horizon_label, shown_horizons

RECENT_CHANGES = 60
# A frequency among fewer forecasts is mostly noise.
SMALLEST_GROUP = 10
INSET_LEGEND = {"orient": "top-left", "direction": "vertical"}
BANDS = {"q10": 0.1, "q25": 0.25, "q75": 0.75, "q90": 0.9}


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


def fan(result: Result) -> Chart:
    """Draw the recent prices, and the forecast with its 50% and 80% ranges."""
    panel = result.timeline.panel
    ahead = _ahead(result)
    past = pd.DataFrame({"date": panel.origins, "price": panel.restated[:, 0]}).tail(max(24, 3 * len(ahead)))
    x = date_axis(past, ahead)
    forecast = {"x": x, "y": prices("forecast")}
    return layered(
        *bands(ahead, x),
        marks(thinned(past), "line", {"x": x, "y": prices("price")}, color=INK),
        marks(ahead, "line", forecast, color=BLUE, strokeDash=[4, 2]),
        marks(ahead[ahead.marked], "circle", forecast, color=BLUE, opacity=1, size=32),
    )


def _resolved(result: Result, horizon: int) -> pd.DataFrame:
    """Select the ensemble's backtest rows at one horizon whose outcome is known."""
    rows = result.ensemble_backtest
    return rows.loc[rows.horizon == horizon, ["date", "last", "forecast", "actual"]].dropna()


def _pair(rows: pd.DataFrame) -> tuple[pd.DataFrame, list[str]]:
    """Reshape actual and forecast into two named lines."""
    names = {column: translate(f"columns.{column}") for column in ("actual", "forecast")}
    return rows.rename(columns=names).melt("date", list(names.values()), "line", "price"), list(names.values())


def levels(result: Result, horizon: int) -> Chart:
    """Draw the backtest's forecasts against the actual prices."""
    rows, names = _pair(thinned(_resolved(result, horizon)))
    encoding = {"x": date_axis(rows), "y": prices("price"), **line_styles("line", names, (INK, AMBER))}
    return marks(rows, "line", encoding, strokeWidth=1.1)


def changes(result: Result, horizon: int) -> Chart:
    """Draw the latest forecast moves against the actual ones."""
    known = _resolved(result, horizon).tail(RECENT_CHANGES)
    rows, names = _pair(known.assign(forecast=known.forecast - known["last"], actual=known.actual - known["last"]))
    colour = categories("line", scale={"domain": names, "range": [PALE, AMBER]})
    encoding = {"x": date_axis(rows), "y": amounts("price", stack=None), "color": colour}
    return layered(
        marks(rows[rows.line == names[0]], "bar", encoding, width=3),
        marks(rows[rows.line == names[1]], "line", encoding),
    )


def _against_diagonal(rows: pd.DataFrame, kind: str, encoding: dict[str, Channel], **style: object) -> Chart:
    """Put marks on axes of stated against observed frequency, with the diagonal."""
    axes = {
        axis: amounts(field, translate(f"columns.{field}"), scale={"domain": [0, 1]}, axis={"format": "%"})
        for axis, field in (("x", "stated"), ("y", "observed"))
    }
    diagonal = marks(pd.DataFrame({"stated": [0, 1], "observed": [0, 1]}), "line", axes, color=MUTED, strokeWidth=0.6)
    return layered(diagonal, marks(rows, kind, axes | encoding, **style))


def quantile_reliability(result: Result) -> Chart:
    """Draw how often outcomes fell below each quantile."""
    names = {horizon: horizon_label(result, horizon) for horizon in shown_horizons(result)}
    rows = result.reliability[(result.reliability.kind == "quantile") & result.reliability.horizon.isin(names)]
    lines = line_styles("line", list(names.values()), **INSET_LEGEND)
    return _against_diagonal(rows.assign(line=rows.horizon.map(names)), "line", lines)


def chance_groups(result: Result, horizon: int) -> pd.DataFrame:
    """Select the groups of stated chances that are large enough to judge."""
    rows = result.reliability
    return rows[rows.kind.isin(CHANCES) & (rows.horizon == horizon) & (rows["count"] >= SMALLEST_GROUP)]


def chance_reliability(result: Result, horizon: int) -> Chart:
    """Draw how often each way of moving came, against its stated chance."""
    names = dict(
        zip(CHANCES, (translate("report.fall"), translate("report.flat"), translate("report.rise")), strict=True)
    )
    rows = chance_groups(result, horizon)
    domain = list(names.values())
    encoding = {
        "color": categories("move", scale={"domain": domain, "range": [*direction_colours()]}, legend=INSET_LEGEND),
        "shape": categories("move", scale={"domain": domain, "range": ["triangle-down", "circle", "triangle-up"]}),
        "size": amounts("count", scale={"range": [25, 160]}, legend=None),
    }
    return _against_diagonal(rows.assign(move=rows.kind.map(names)), "point", encoding, filled=True, opacity=0.8)


def losses(result: Result) -> dict[str, np.ndarray]:
    """Gather the training curves of the members that have one, relative to their first loss."""
    curves = {name: fit.arrays["loss"] for name, fit in result.evaluation.fits.items() if "loss" in fit.arrays}
    finite = {name: curve[np.isfinite(curve)] for name, curve in curves.items()}
    return {name: curve / curve[0] for name, curve in finite.items() if len(curve) > 1 and curve[0] > 0}


def loss(curve: np.ndarray) -> Chart:
    """Draw a training curve."""
    rows = thinned(pd.DataFrame({"epoch": np.arange(len(curve)) + 1, "loss": curve}))
    x = amounts("epoch", translate("analysis.epoch"), axis={"format": "d", "tickMinStep": 1})
    return marks(rows, "line", {"x": x, "y": prices("loss", axis={"format": "~%"})}, color=BLUE)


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
