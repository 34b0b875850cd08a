"""report.html: one file that needs no network."""

from collections.abc import Sequence

from orecast.pipeline.result import Result
from orecast.report.pages import render
from orecast.report.parts import TOPICS, Part
from orecast.report.words import headline


def render_html(result: Result, parts: Sequence[Part]) -> str:
    cards = {card.topic: card for part in parts for card in part.cards if card.lines}
    return render(
        "report.html",
        result=result,
        lines=headline(result),
        cards=[cards[topic] for topic in TOPICS if topic in cards],
        sections=[section for part in parts for section in part.sections if section.body],
    )
