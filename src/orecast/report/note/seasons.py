"""Seasonal charts: this year laid over the four before it, aligned on the Spring Festival for a Chinese market."""

from collections.abc import Sequence
from datetime import date
from functools import cache

import pandas as pd

from orecast.backtest.result import Result
from orecast.io.frequencies import SPECS
from orecast.messages import translate
from orecast.report import drawing
from orecast.report.note.document import Block, Figure, Gallery, Paragraph, section
from orecast.report.note.history import RANGE_YEARS, History
from orecast.report.note.wording import Shown

MOST_CHARTS = 6
# From this year back. Neither red nor green, which mean a rise or a fall.
COLOURS = (drawing.INK, drawing.AMBER, "#4f8fd0", "#9a7fc0", "#aab4bf")
_CHINESE_ZONES = ("Asia/Shanghai", "Asia/Chongqing", "Asia/Urumqi", "PRC")


def is_chinese_market(result: Result) -> bool:
    """Tell whether the target trades in China: by its calendar, its time zone or its currency."""
    study = result.study
    zone = study.series[study.target].timezone or study.timezone
    in_yuan = result.units.of_money == translate("units.cny")
    return result.timeline.calendar.startswith("china") or zone in _CHINESE_ZONES or in_yuan


@cache
def spring_festival(year: int) -> date:
    """Find the first day of a year's Spring Festival."""
    import holidays

    kept = holidays.country_holidays("CN", years=year, language="en_US", observed=False)
    return min(kept.get_named("Chinese New Year (Spring Festival)", lookup="exact"))


def seasonal_rows(history: History, lunar: bool) -> pd.DataFrame:
    """Give each value of the last five calendar years its `year`, and its `position` within the year.

    That is the weeks since the year's Spring Festival if `lunar`, and otherwise the month, with January from 1 to 2.
    """
    values = history.quoted[history.quoted.index.year > history.date.year - RANGE_YEARS]
    dates = values.index
    if lunar:
        position = (dates - pd.DatetimeIndex([spring_festival(year) for year in dates.year])).days / 7
    elif SPECS[history.frequency].months:
        position = dates.month
    else:
        position = dates.month + (dates.day - 1) / dates.days_in_month
    return pd.DataFrame({"year": dates.year, "position": position, "value": values.to_numpy()})


def seasons_section(result: Result, candidates: Sequence[Shown]) -> list[Block]:
    """Chart the first few series that are current, and have an earlier year to lay this one over."""
    chinese = is_chinese_market(result)
    usable = [each for each in candidates if each.history.rank and SPECS[each.history.frequency].per_year > 1]
    charted = usable[:MOST_CHARTS]
    # A month's figure cannot be moved by some days.
    lunar = [chinese and not SPECS[each.history.frequency].months for each in charted]
    blocks: list[Block] = [Gallery(list(map(_figure, charted, lunar)))] if charted else []
    notes = {"note.festival_note": any(lunar), "note.quoted_note": any(each.history.rolled for each in charted)}
    blocks += [Paragraph(translate(key), "small") for key, applies in notes.items() if applies]
    return section(translate("note.seasons"), blocks)


def _figure(shown: Shown, lunar: bool) -> Figure:
    """Draw and caption one series' chart."""
    longest_gap = SPECS[shown.history.frequency].gap / (7 if lunar else 30)
    chart = _chart(seasonal_rows(shown.history, lunar), lunar, longest_gap)
    name = translate("note.aside", text=shown.label, aside=shown.unit) if shown.unit else shown.label
    caption = translate("note.by_festival" if lunar else "note.by_month", name=name)
    return Figure(caption, drawing.svg(drawing.themed(chart)))


def _chart(rows: pd.DataFrame, lunar: bool, longest_gap: float) -> drawing.Chart:
    """Draw a line for each year, broken where the series has a gap, with a dot on the latest value."""
    latest = int(rows.year.max())
    years = sorted(rows.year.unique().tolist())
    rows = rows.assign(run=(rows.position.diff().abs() > longest_gap).cumsum(), position=rows.position.round(2))
    ticks = list(range(0, 49, 8) if lunar else range(1, 13))
    x = drawing.amounts(
        "position",
        scale={"domain": [-8, 50] if lunar else [1, 13], "nice": False},
        axis={"values": ticks, "format": "d", "tickCount": len(ticks)},
    )
    axes = {"x": x, "y": drawing.prices("value")}
    colour = drawing.categories(
        "year",
        scale={"domain": years, "range": [COLOURS[latest - year] for year in years]},
        legend={"symbolType": "stroke", "symbolStrokeWidth": 3, "columnPadding": 8},
    )
    lines = axes | {"color": colour, "detail": drawing.categories("run")}
    festival = drawing.marks(pd.DataFrame({"position": [0]}), "rule", {"x": x}, color=drawing.MUTED, strokeDash=[3, 3])
    return drawing.layered(
        *[festival] * lunar,
        drawing.marks(rows[rows.year < latest], "line", lines, strokeWidth=1.1),
        drawing.marks(rows[rows.year == latest], "line", lines, strokeWidth=2.2),
        drawing.marks(rows.tail(1), "circle", axes, color=COLOURS[0], opacity=1, size=40),
    )
