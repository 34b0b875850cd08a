"""The files of a run, as bytes, put together from the report's parts."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from dataclasses import asdict
from functools import partial
from typing import Any

from orecast.backtest.result import Result
from orecast.io.output import csv_bytes, json_bytes, records
from orecast.messages import translate
from orecast.report import charts, chat, words
from orecast.report.backtest import backtest_part
from orecast.report.decisions import decisions_part
from orecast.report.drawing import themed
from orecast.report.drivers import drivers_part
from orecast.report.first_screen import forecast_part
from orecast.report.members import members_part
from orecast.report.parts import TOPICS, Part, render
from orecast.report.picture import picture_bytes
from orecast.report.provenance import provenance_part
from orecast.report.text import exact
from orecast.report.words import all_forecasts, first_screen_forecasts, quoted
from orecast.report.workbook import workbook_bytes


def summary(result: Result) -> dict[str, Any]:
    """Gather the contents of summary.json."""
    return {
        "title": result.title,
        "target": result.study.target,
        "unit": result.unit,
        "contract": result.contract,
        "tick": result.tick,
        "simulated": result.study.simulated,
        "origin": str(result.timeline.panel.origins[-1]),
        "horizons": records(result.verdicts),
        "forecast": records(result.ensemble_forecast.drop(columns=["model", "actual"])),
        "scores": records(result.scores),
        "weights": records(result.weights),
        "drivers": records(result.drivers),
        "explanation": records(result.explanation),
        "failures": [str(failure) for failure in result.failures],
        **asdict(result.provenance),
    }


def run_files(result: Result, extra: Sequence[Part] = ()) -> dict[str, bytes | None]:
    """Build every file of a run, by name. None stands for one that this run does not have."""
    parts = report_parts(result, extra)
    sheets = {title: table for part in parts for title, table in part.sheets.items()}
    book = partial(workbook_bytes, sheets, words.workbook_opening(result), words.simulated(result), result.units)
    # The workbook is written while this thread waits for the charts.
    with ThreadPoolExecutor(1) as thread:
        workbook = thread.submit(copy_context().run, book)
        picture = picture_bytes(result)
        page = render_html(result, parts)
    return {
        "backtest.csv": csv_bytes(result.backtest),
        "forecast.csv": csv_bytes(result.forecast),
        "quality.csv": csv_bytes(result.quality),
        "rolls.csv": csv_bytes(result.rolls) if len(result.rolls) else None,
        "summary.json": json_bytes(summary(result)),
        "report.html": page.encode(),
        "report.xlsx": workbook.result(),
        "summary.txt": chat.text_file(chat.target_lines(chat.digest(result))),
        "forecast.png": picture,
        **{name: content for part in parts for name, content in part.files.items()},
    }


def report_parts(result: Result, extra: Sequence[Part] = ()) -> list[Part]:
    """List a report's parts in order. `extra` holds what a result alone cannot tell, such as the live record."""
    return [
        forecast_part(result),
        decisions_part(result),
        *extra,
        backtest_part(result),
        drivers_part(result),
        members_part(result),
        provenance_part(result),
    ]


def render_html(result: Result, parts: Sequence[Part], links: bool = True) -> str:
    """Render report.html. `links` to the sections work only in a page that has an address of its own."""
    return render(
        "report.html",
        result=result,
        last=words.last_price(result),
        notices=[*words.simulated(result), *words.left_out(result)],
        lead=words.lead(result),
        calls=first_screen_forecasts(result),
        quoted=lambda price, signed=False: quoted(result, price, signed),
        fan=themed(charts.fan(result)),
        notes=words.joined(_notes(result)),
        cards=_cards(parts),
        sections=[section for part in parts for section in part.sections if section.body],
        links=links,
    )


def _notes(result: Result) -> list[str]:
    """Word the notes under the forecast: on its range, averages and provisional dates."""
    notes = [translate("report.range_note", tick=exact(result.tick))]
    if result.study.average:
        notes.append(translate("report.average_note"))
    if period := result.timeline.open_period:
        days = period.days_known + period.days_left
        mean = quoted(result, period.mean)
        notes.append(translate("report.open_note", known=period.days_known, days=days, mean=mean))
        notes.append(translate("report.same_lead_note" if result.study.averages_rows else "report.midweek_note"))
    if any(call.provisional for call in all_forecasts(result)):
        notes.append(translate("report.provisional_note"))
    return notes


def _cards(parts: Sequence[Part]) -> dict[str, list[str]]:
    """Join the parts' cards by topic, in the first screen's order."""
    answers = {}
    for topic in TOPICS:
        cards = [card for part in parts for card in part.cards if card.topic == topic and card.lines]
        if chosen := [card for card in cards if not card.stand_in] or cards:
            answers[str(topic)] = [line for card in chosen for line in card.lines]
    return answers
