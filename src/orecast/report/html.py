"""report.html: one file that needs no network."""

from collections.abc import Sequence

from orecast.messages import say
from orecast.pipeline.result import Result
from orecast.report import charts, words
from orecast.report.calls import all_calls, quoted, shown_calls
from orecast.report.drawing import themed
from orecast.report.numbers import exact
from orecast.report.pages import render
from orecast.report.parts import TOPICS, Part


def render_html(result: Result, parts: Sequence[Part], links: bool = True) -> str:
    """`links` to the sections work only in a page that has an address of its own."""
    return render(
        "report.html",
        result=result,
        last=words.last_price(result, result.unit),
        notices=[*words.simulated(result), *words.left_out(result)],
        lead=words.lead(result),
        calls=shown_calls(result),
        quoted=lambda price, signed=False: quoted(result, price, signed),
        fan=themed(charts.fan(result)),
        notes=words.joined(_notes(result)),
        cards=_cards(parts),
        sections=[section for part in parts for section in part.sections if section.body],
        links=links,
    )


def _notes(result: Result) -> list[str]:
    notes = [say("report.range_note", tick=exact(result.tick))]
    if result.study.average:
        notes.append(say("report.average_note"))
    if period := result.timeline.open_period:
        days, mean = period.days_known + period.days_left, quoted(result, period.mean)
        notes.append(say("report.open_note", known=period.days_known, days=days, mean=mean))
    if any(call.provisional for call in all_calls(result)):
        notes.append(say("report.provisional_note"))
    return notes


def _cards(parts: Sequence[Part]) -> dict[str, list[str]]:
    """The lines of each topic that has any."""
    answers = {}
    for topic in TOPICS:
        cards = [card for part in parts for card in part.cards if card.topic == topic and card.lines]
        if chosen := [card for card in cards if not card.stand_in] or cards:
            answers[str(topic)] = [line for card in chosen for line in card.lines]
    return answers
