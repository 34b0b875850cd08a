"""Numbers and dates as readers see them, and text where no browser lays it out. A missing value is a dash."""

import re
from collections.abc import Iterable
from datetime import date
from functools import cache
from unicodedata import east_asian_width

import numpy as np
import pandas as pd

from orecast.panel.ticks import decimals, round_to_tick

DASH = "–"


def number(value: float, places: int | None = None, signed: bool = False) -> str:
    """Write a number to so many places, or else to three digits, never dropping one before the point."""
    if pd.isna(value):
        return DASH
    if places is None:
        places = int(np.clip(2 - np.floor(np.log10(abs(value))), 0, 8)) if value else 0
    value = round(float(value), places) + 0.0
    return f"{value:{'+' if signed and value else ''},.{places}f}".replace("-", "−")


def exact(value: float) -> str:
    """Write a value from the user's own data, with the digits that it came with."""
    return DASH if pd.isna(value) else number(value, min(decimals(float(f"{value:.7g}")), 6))


def price(value: float, tick: float, signed: bool = False) -> str:
    """Write a price as the market quotes it."""
    return DASH if pd.isna(value) else number(round_to_tick(value, tick), decimals(tick), signed)


def percent(share: float, places: int = 0, signed: bool = False) -> str:
    """Write a share as a percentage."""
    return DASH if pd.isna(share) else f"{number(100 * share, places, signed)}%"


def p_value(value: float) -> str:
    """Write a p-value to three places."""
    return "<0.001" if value < 0.001 else number(value, 3)


def day(value: date | np.datetime64) -> str:
    """Write a date as YYYY-MM-DD."""
    return DASH if pd.isna(value) else f"{pd.Timestamp(value):%Y-%m-%d}"


def arrow(move: float) -> str:
    """Give the symbol of a rise, a fall or no change."""
    return "▲" if move > 0 else "▼" if move < 0 else "="


def way(move: float) -> str:
    """Name a move's direction, which is also the name of the style that colours it."""
    return "rise" if move > 0 else "fall" if move < 0 else "flat"


# A picture takes the first of these that is installed, for all of its text.
CHINESE_FONTS = "PingFang SC, Microsoft YaHei, Noto Sans CJK SC, WenQuanYi Micro Hei, SimHei, sans-serif"


def width_of(text: str) -> int:
    """Measure a text in Latin letters, of which a Chinese character takes two."""
    return sum(1 + (east_asian_width(letter) in "WF") for letter in text)


def has_chinese(text: str) -> bool:
    """Tell whether a text has any wide character."""
    return width_of(text) > len(text)


def wrapped(text: str, width: int) -> list[str]:
    """Break a text into lines, at spaces or between Chinese characters, and never before a closing mark."""
    lines = [""]
    for piece in re.findall(rf" ?(?:[!-~]{{1,{width}}}|\S)[，。：；、）”]*", " ".join(text.split())):
        if lines[-1] and width_of(lines[-1] + piece) > width:
            lines.append("")
        lines[-1] = (lines[-1] + piece).lstrip()
    return lines


def short_names(names: Iterable[str], width: int = 28) -> dict[str, str]:
    """Shorten the names that are wider than this, by leaving out the parts in which all that are much alike agree."""
    parts = {name: re.findall(r"[:：,，/|_(（]*[^:：,，/|_(（]+", name) or [name] for name in names}
    short = {}
    for name, own in parts.items():
        family = [set(other) for other in parts.values() if 2 * len(set(other) & set(own)) >= len(set(own))]
        agreed = set.intersection(*family) if family[1:] else set()
        short[name] = name
        # The first part mostly says what the goods are, so it goes last.
        for dropped in (agreed - {own[0]}, agreed):
            if width_of(short[name]) > width and set(own) - dropped:
                kept = "".join("\0" if part in dropped else part for part in own)
                short[name] = re.sub("\0+[:：,，/|_ ]*", "…", kept)
    return short if len(set(short.values())) == len(short) else {name: name for name in short}


def shortened(text: str, width: int) -> str:
    """Cut a text to a width in its middle, since vendors' names differ at their ends."""
    if width_of(text) <= width:
        return text
    cuts = (f"{text[:kept]}…{text[len(text) - kept :]}" for kept in range(width // 2, -1, -1))
    return next(cut for cut in cuts if width_of(cut) <= width)


@cache
def can_draw_chinese() -> bool:
    """Tell whether a Chinese font is installed. Without one, two characters come out as the same box."""
    import vl_convert

    sample = (
        '<svg xmlns="http://www.w3.org/2000/svg" width="16" height="16"><text y="13" font-family="{}">{}</text></svg>'
    )
    return len({vl_convert.svg_to_png(sample.format(CHINESE_FONTS, letter)) for letter in "价格"}) > 1
