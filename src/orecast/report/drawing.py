"""How every chart looks, and how it becomes a picture that needs no script.

A chart is a Vega-Lite specification: plain dictionaries, with a DataFrame for its data. It is drawn as wide as a
phone, so its text is legible there. Wider pages put charts side by side.
"""

import json
import math
from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import Any

import pandas as pd
from markupsafe import Markup

from orecast.messages import language, translate
from orecast.report import renderer

INK = "#1b2733"
MUTED = "#5d6b7a"
RULE = "#e3e8ee"
BLUE = "#1f5fa8"
PALE = "#a9c6e8"
AMBER = "#b96a00"
RED = "#c62f2f"
GREEN = "#157a4a"
PALETTE = (BLUE, AMBER, "#7a4fa3", "#0f8b8d", MUTED, "#b8447c")
DASHES = ([1, 0], [5, 3], [2, 2], [8, 3, 2, 3], [10, 4], [1, 3])
FONT = "Helvetica Neue, Arial, Liberation Sans, PingFang SC, Microsoft YaHei, Noto Sans CJK SC, sans-serif"
WIDTH = 340
HEIGHT = 210
# A phone has no more pixels than this across a chart.
MOST_POINTS = 400
NO_CHART = Markup(
    '<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" viewBox="0 0 {width} {height}">'
    '<text x="4" y="20" font-size="10" font-family="{font}" fill="{colour}">{text}</text></svg>'
)

THEME = {
    "font": FONT,
    "view": {"stroke": None},
    "axis": {"labelColor": MUTED, "titleColor": MUTED, "titleFontWeight": 400, "gridColor": RULE, "tickCount": 5},
    "axisX": {"grid": False, "domainColor": MUTED, "tickColor": MUTED, "labelOverlap": True, "labelSeparation": 8},
    "axisY": {"domain": False, "ticks": False, "labelPadding": 6},
    # Vega would write large sums as 2e+7.
    "axisYQuantitative": {"format": ",~f"},
    "legend": {"orient": "top", "title": None, "labelColor": INK, "columnPadding": 14, "offset": 8},
    "style": {"guide-label": {"fontSize": 11}, "guide-title": {"fontSize": 11}},
    "range": {"category": PALETTE},
    "line": {"strokeWidth": 1.5, "strokeJoin": "round"},
    "mark": {"color": BLUE},
    # A label on each mark would double the size, so the figure's caption speaks for the chart.
    "aria": False,
}

Chart = dict[str, Any]
Channel = dict[str, Any]


def marks(rows: pd.DataFrame, kind: str, encoding: Mapping[str, Channel], **style: Any) -> Chart:
    """Make a chart of one kind of mark, such as "line", with a channel for each of `encoding`'s names."""
    return {"data": rows, "mark": {"type": kind, **style}, "encoding": dict(encoding)}


def layered(*charts: Chart) -> Chart:
    """Lay charts over each other, the first at the bottom."""
    return {"layer": list(charts)}


def amounts(field: str, title: str | None = None, **keys: Any) -> Channel:
    """Make a channel of numbers."""
    return {"field": field, "type": "quantitative", "title": title, **keys}


def categories(field: str, **keys: Any) -> Channel:
    """Make a channel of names."""
    return {"field": field, "type": "nominal", "title": None, **keys}


def prices(field: str, **keys: Any) -> Channel:
    """Make an axis for prices, which need not start at zero."""
    return amounts(field, scale={"zero": False, "padding": 6, "nice": False}, **keys)


def bands(rows: pd.DataFrame, x: Channel) -> list[Chart]:
    """Draw the 80% range, and the 50% range over it, from the rows' quantiles."""
    return [
        marks(rows, "area", {"x": x, "y": prices(low), "y2": {"field": high}}, color=PALE, opacity=opacity)
        for low, high, opacity in (("q10", "q90", 0.45), ("q25", "q75", 1))
    ]


def direction_colours() -> tuple[str, str, str]:
    """Give the colours of a fall, no change and a rise. In China a rise is red."""
    return (GREEN, MUTED, RED) if language() == "zh" else (RED, MUTED, GREEN)


def line_styles(
    field: str, names: Sequence[str], colours: Sequence[str] = PALETTE, **legend: Any
) -> dict[str, Channel]:
    """Make channels that tell lines apart by dash as well as by colour."""
    return {
        channel: categories(field, scale={"domain": list(names), "range": list(styles[: len(names)])}, legend=legend)
        for channel, styles in (("color", colours), ("strokeDash", DASHES))
    }


def thinned(rows: pd.DataFrame) -> pd.DataFrame:
    """Keep evenly spaced rows, counted back from the latest, as many as a phone can show."""
    return rows[:: -max(1, math.ceil(len(rows) / MOST_POINTS))][::-1]


def date_axis(*frames: pd.DataFrame) -> Channel:
    """Make an x axis for the frames' `date` columns, in figures that read the same in both languages."""
    dates = pd.concat([frame["date"] for frame in frames])
    days = (dates.max() - dates.min()).days
    form = "%Y" if days > 1500 else "%Y-%m" if days > 150 else "%m-%d"
    ticks: Any = {"interval": "year", "step": 1 + int(days // 2200)} if days > 1500 else 4 if days > 150 else 5
    return {"field": "date", "type": "temporal", "title": None, "axis": {"format": form, "tickCount": ticks}}


def themed(chart: Chart, height: int = HEIGHT, width: int = WIDTH) -> Chart:
    """Give a chart the report's look and size. The size includes the axes and the legend."""
    size = {"type": "fit", "contains": "padding"}
    return chart | {"width": width, "height": height, "autosize": size, "padding": 4, "config": THEME}


def running_totals(totals: pd.DataFrame) -> Chart:
    """Draw a line for each column but `date`."""
    rows = thinned(totals).melt("date", var_name="name")
    names = list(rows["name"].unique())
    apart = line_styles("name", names, (BLUE, MUTED)) if len(names) > 1 else {}
    return themed(marks(rows, "line", {"x": date_axis(rows), "y": amounts("value"), **apart}), 190)


def as_altair(chart: Chart) -> Any:
    """Turn a chart without a theme into an Altair object, which users can layer and restyle."""
    import altair as alt

    if "layer" in chart:
        return alt.layer(*map(as_altair, chart["layer"]))
    return alt.Chart(chart["data"], mark=alt.MarkDef(**chart["mark"])).encode(**chart["encoding"])


def svg(chart: Chart) -> Markup:
    """Render a chart as SVG. Vega escapes all text."""
    if drawn := _draw(json.dumps(chart, default=_inline)):
        return Markup(drawn)
    _draw.cache_clear()
    return NO_CHART.format(width=WIDTH, height=HEIGHT, font=FONT, colour=MUTED, text=translate("output.no_chart"))


def _inline(rows: pd.DataFrame) -> dict[str, Any]:
    """Write a table as Vega-Lite's inline data. Dates get a time and no zone, which Vega reads as local."""
    return {"values": json.loads(rows.to_json(orient="records", date_format="iso", date_unit="s", double_precision=15))}


# The page, the picture and the app share the fan chart.
_draw = lru_cache(maxsize=4)(renderer.to_svg)
