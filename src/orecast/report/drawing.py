"""How every chart looks, and how it becomes a picture that needs no script.

A chart is drawn as wide as a phone, so its text is legible there. Wider pages put charts side by side.
"""

import json
import math
import sys
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import altair as alt
import pandas as pd
import vl_convert
from altair.utils.schemapi import debug_mode
from markupsafe import Markup

from orecast.messages import language, translate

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
# In bytes. The renderer's JavaScript engine reserves 64 GiB (measured on Linux), and the models need some too.
RENDERER_ADDRESS_SPACE = 80 * 2**30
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
}

Chart = Any  # Any of Altair's charts: single, layered or joined.

# Wraps a function that builds a chart. Altair's check of each piece against its schema costs more than the drawing.
without_validation = debug_mode(False)


def direction_colours() -> tuple[str, str, str]:
    """Give the colours of a fall, no change and a rise. In China a rise is red."""
    return (GREEN, MUTED, RED) if language() == "zh" else (RED, MUTED, GREEN)


def line_styles(field: str, names: Sequence[str], colours: Sequence[str] = PALETTE) -> dict[str, Any]:
    """Make encodings that tell lines apart by dash as well as by colour."""
    count = len(names)
    return {
        "color": alt.Color(f"{field}:N", scale=alt.Scale(domain=list(names), range=list(colours[:count]))),
        "strokeDash": alt.StrokeDash(f"{field}:N", scale=alt.Scale(domain=list(names), range=list(DASHES[:count]))),
    }


def thinned(rows: pd.DataFrame) -> pd.DataFrame:
    """Keep evenly spaced rows, counted back from the latest, as many as a phone can show."""
    return rows[:: -max(1, math.ceil(len(rows) / MOST_POINTS))][::-1]


def date_axis(*frames: pd.DataFrame) -> alt.X:
    """Make an x axis for the frames' `date` columns, in figures that read the same in both languages."""
    dates = pd.concat([frame["date"] for frame in frames])
    days = (dates.max() - dates.min()).days
    form = "%Y" if days > 1500 else "%Y-%m" if days > 150 else "%m-%d"
    ticks: Any = {"interval": "year", "step": 1 + int(days // 2200)} if days > 1500 else 4 if days > 150 else 5
    return alt.X("date:T", title=None, axis=alt.Axis(format=form, tickCount=ticks))


def themed(chart: Chart, height: int = HEIGHT, width: int = WIDTH) -> Chart:
    """Give a chart the report's look and size. The size includes the axes and the legend."""
    size = {"type": "fit", "contains": "padding"}
    return chart.properties(width=width, height=height, autosize=size, padding=4).configure(**THEME)


@without_validation
def running_totals(totals: pd.DataFrame) -> Chart:
    """Draw a line for each column but `date`."""
    rows = thinned(totals).melt("date", var_name="name")
    names = list(rows["name"].unique())
    apart = line_styles("name", names, (BLUE, MUTED)) if len(names) > 1 else {}
    y = alt.Y("value:Q", title=None)
    return themed(alt.Chart(rows).mark_line().encode(x=date_axis(rows), y=y, **apart), 190)


def specification(chart: Chart) -> dict[str, Any]:
    """Turn a chart into its Vega-Lite specification, unvalidated."""
    with debug_mode(False), alt.data_transformers.enable("default", max_rows=None):
        return chart.to_dict(validate=False)


def svg(chart: Chart) -> Markup:
    """Render a chart as SVG.

    Vega escapes all text. Its label on each mark would double the size, so the figure's caption speaks for it.
    """
    if not _renderer_fits():
        return NO_CHART.format(width=WIDTH, height=HEIGHT, font=FONT, colour=MUTED, text=translate("output.no_chart"))
    drawn = specification(chart)
    drawn["config"] = {**drawn.get("config", {}), "aria": False}
    return _draw(json.dumps(drawn))


def _renderer_fits() -> bool:
    """Tell whether the renderer can reserve its address space. If it cannot, it aborts the whole process."""
    if sys.platform == "win32":
        return True
    import resource

    limit, _ = resource.getrlimit(resource.RLIMIT_AS)
    return limit == resource.RLIM_INFINITY or limit >= RENDERER_ADDRESS_SPACE


@lru_cache(maxsize=4)
def _draw(drawn: str) -> Markup:
    """Render a specification, once: the page and the picture share the fan chart."""
    return Markup(vl_convert.vegalite_to_svg(drawn, allowed_base_urls=[]))
