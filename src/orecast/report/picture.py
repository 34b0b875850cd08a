"""forecast.png: the first screen's forecast as one picture, for a chat."""

import re
from collections.abc import Iterable

import vl_convert

from orecast.backtest.result import Result
from orecast.messages import translate, use_language
from orecast.report import charts, drawing, words
from orecast.report.parts import render
from orecast.report.text import CHINESE_FONTS, can_draw_chinese, has_chinese, wrapped
from orecast.report.words import first_screen_forecasts, quoted

SCALE = 3
# XML has no way to write these.
CONTROLS = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


def picture_bytes(result: Result) -> bytes:
    """Draw forecast.png. With no Chinese font it is in English, and leaves out names that it cannot draw."""
    # Its readers still take red for a rise.
    colours = drawing.direction_colours()
    with use_language(None if can_draw_chinese() else "en"):
        return vl_convert.svg_to_png(picture_svg(result, colours), scale=SCALE)


def picture_svg(result: Result, colours: tuple[str, str, str]) -> str:
    """Lay out the picture as SVG."""
    calls = first_screen_forecasts(result)
    title = _drawable(result.title) or _drawable(result.study.target) or translate("report.kicker")
    notes = [
        translate("report.fan_note"),
        *[translate("report.provisional_note")] * any(call.provisional for call in calls),
    ]
    notices = map(_drawable, [*words.simulated(result), *words.left_out(result)])
    last = words.last_price(result, _drawable(result.units.of_price))
    picture = render(
        "picture.svg",
        title=wrapped(title, 36)[:3],
        last=wrapped(last if can_draw_chinese() else "".join(c for c in last if not has_chinese(c)), 54),
        notices=_lines(notices, 58),
        cautions=_lines(map(_drawable, words.cautions(result)), 70),
        calls=calls,
        quoted=lambda price, signed=False: quoted(result, price, signed),
        fan=drawing.svg(drawing.themed(charts.fan(result))),
        notes=_lines(notes, 70),
        colours=dict(zip(("fall", "flat", "rise"), colours, strict=True)),
        drawing=drawing,
    )
    text = CONTROLS.sub("", picture)
    return text.replace(drawing.FONT, CHINESE_FONTS) if has_chinese(text) else text


def _lines(texts: Iterable[str], width: int) -> list[str]:
    """Break texts into lines of this width."""
    return [line for text in texts if text for line in wrapped(text, width)]


def _drawable(text: str) -> str:
    """Return a text if this machine has a font for it, and otherwise nothing."""
    return text if can_draw_chinese() or not has_chinese(text) else ""
