"""Text where no browser lays it out: its width, its lines, and whether this machine can draw it."""

import re
from functools import cache
from unicodedata import east_asian_width

# A picture takes the first of these that is installed, for all of its text.
CHINESE_FONTS = "PingFang SC, Microsoft YaHei, Noto Sans CJK SC, WenQuanYi Micro Hei, SimHei, sans-serif"


def width_of(text: str) -> int:
    """In Latin letters, of which a Chinese character takes two."""
    return sum(1 + (east_asian_width(letter) in "WF") for letter in text)


def has_chinese(text: str) -> bool:
    return width_of(text) > len(text)


def wrapped(text: str, width: int) -> list[str]:
    """Broken at spaces or between Chinese characters, and never before a closing mark."""
    lines = [""]
    for piece in re.findall(rf" ?(?:[!-~]{{1,{width}}}|\S)[，。：；、）”]*", " ".join(text.split())):
        if lines[-1] and width_of(lines[-1] + piece) > width:
            lines.append("")
        lines[-1] = (lines[-1] + piece).lstrip()
    return lines


def shortened(text: str, width: int) -> str:
    """Cut in the middle, since vendors' names differ at their ends."""
    if width_of(text) <= width:
        return text
    cuts = (f"{text[:kept]}…{text[len(text) - kept :]}" for kept in range(width // 2, -1, -1))
    return next(cut for cut in cuts if width_of(cut) <= width)


@cache
def can_draw_chinese() -> bool:
    """Without a font for them, two different characters come out as the same empty box."""
    import vl_convert

    sample = (
        '<svg xmlns="http://www.w3.org/2000/svg" width="16" height="16"><text y="13" font-family="{}">{}</text></svg>'
    )
    return len({vl_convert.svg_to_png(sample.format(CHINESE_FONTS, letter)) for letter in "价格"}) > 1
