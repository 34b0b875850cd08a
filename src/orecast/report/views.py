"""The report's words and sections for the user's own views: those still ahead, and how the earlier ones did."""

import pandas as pd

from orecast.backtest.result import Result
from orecast.decisions.views import OpenViews
from orecast.live.briefing import Briefing
from orecast.messages import translate
from orecast.panel.ticks import decimals
from orecast.report.decisions import decision_section
from orecast.report.parts import Part
from orecast.report.text import day, exact, number
from orecast.report.words import quotable, quoted
from orecast.stats.significance import FEWEST_ORIGINS

# On the first screen. The section has them all.
MOST_VIEWS = 2


def advice(result: Result, views: OpenViews) -> list[str]:
    """Set the newest views beside the forecast, and say what they do to the next orders."""
    newest = _shown(result, views).sort_values("origin", kind="stable").tail(MOST_VIEWS)
    lines = [
        translate(
            "views.beside",
            date=day(row.date),
            view=result.units.price(exact(row.view)),
            forecast=quoted(result, row.forecast),
        )
        for row in newest.itertuples()
    ]
    lines += [translate("views.far", view=exact(price)) for price in views.rows["view"][views.rows["far"]]]
    quantity = result.units.quantity
    for plan, orders in views.orders.items():
        key = "followed" if getattr(result.study, plan).follow_views else "not_followed"
        nows = {"on_view": quantity(orders.now), "on_forecast": quantity(views.ensemble_orders[plan].now)}
        lines.append(translate(f"views.{plan}_{key}", **nows))
    return lines


def part(result: Result, views: OpenViews) -> Part:
    """Build the section and sheet of the views that are still ahead."""
    title = translate("views.title")
    values = {
        "rows": _shown(result, views),
        "places": decimals(result.tick),
        "plans": views.orders,
        "units": result.units,
    }
    return Part(
        sections=[decision_section("views", title, "views", advice(result, views), **values)],
        sheets={title: views.rows.drop(columns=["step", "far"])},
    )


def _shown(result: Result, views: OpenViews) -> pd.DataFrame:
    """Round the forecasts as the first screen does."""
    last = result.evaluation.ensemble.last[-1]
    return views.rows.assign(forecast=[quotable(result, value, last) for value in views.rows["forecast"]])


def record_lines(briefing: Briefing) -> list[str]:
    """Say whose forecasts were better, at the horizon with the most views that have come due."""
    record = briefing.view_record
    if record.empty:
        return []
    row = record.loc[record["count"].idxmax()]
    counts = {"horizon": row["horizon"], "count": row["count"], "closer": row["closer"]}
    errors = {"yours": number(row["view_mae"]), "ours": number(row["forecast_mae"])}
    return [translate("views.record", better=_better(row["better"]), **counts, **errors)]


def record_tables(briefing: Briefing) -> dict[str, pd.DataFrame]:
    """Word the views' record by horizon, and list each view, the newest first, with the running lead over ours."""
    record = briefing.view_record
    rows = briefing.history.dropna(subset="view").sort_values(["date", "origin"])
    gains = (rows.error.abs() - rows.view_error.abs()).mask(rows.corrected)
    closer = [None if pd.isna(gain) else translate(f"views.{_closer(gain)}") for gain in gains]
    return {
        "view_record": record.assign(better=[_better(name) for name in record["better"]]),
        "view_rows": rows.assign(whose=closer, view_lead=gains.cumsum())[::-1],
    }


def _closer(gain: float) -> str:
    """Name whose forecast was closer."""
    return "yours" if gain > 0 else "ours" if gain < 0 else "tie"


def _better(name: str) -> str:
    """Word the verdict on whose forecasts were better."""
    return translate(f"views.better_{name.replace(' ', '_')}", needed=FEWEST_ORIGINS)
