"""What an update adds to the report: the live record, what changed, and the warnings."""

from dataclasses import asdict
from typing import Any

import pandas as pd

from orecast.daily.job import Day
from orecast.daily.recall import Recalled
from orecast.evaluation.ticks import decimals
from orecast.messages import say
from orecast.report import daily_words
from orecast.report.calls import when
from orecast.report.files import run_files
from orecast.report.formats import csv_bytes, json_bytes, records
from orecast.report.numbers import exact, number
from orecast.report.pages import render
from orecast.report.parts import Card, Part, Section
from orecast.store.journal import Alert

# Warnings on the first screen. The section below has them all.
MOST_WARNINGS = 3
# On the page. The workbook has them all.
MOST_LEDGER_ROWS = 201


def day_files(today: Day) -> dict[str, bytes | None]:
    return run_files(today.result, [_day_part(today)])


def recalled_files(recalled: Recalled) -> dict[str, bytes | None]:
    briefing = recalled.briefing
    files = {
        "issued.csv": csv_bytes(briefing.forecast),
        "issued.json": json_bytes({"issued_at": briefing.entry.at, **_plain(asdict(briefing.issue))}),
        "data.csv": csv_bytes(recalled.data),
    }
    lines = [*recalled_lines(recalled), *map(str, briefing.warnings)]
    return run_files(recalled.result, [Part(cards=[Card("warnings", lines)], files=files)])


def recalled_lines(recalled: Recalled) -> list[str]:
    briefing = recalled.briefing
    key = "daily.reproduced" if recalled.reproduced else "daily.not_reproduced"
    version = briefing.issue.provenance["versions"]["orecast"]
    return [say("daily.issued", number=briefing.issue.id, at=briefing.entry.at, version=version), say(key)]


def _plain(issue: dict[str, Any]) -> dict[str, Any]:
    return {**issue, "origin": str(issue["origin"]), "start": issue["start"] and str(issue["start"])}


def _day_part(today: Day) -> Part:
    result, briefing, tables = today.result, today.briefing, _tables(today)
    last_call = daily_words.last_call(result, briefing)
    body = render("daily.html", places=decimals(result.tick), chance=result.study.warnings.chance, **tables)
    return Part(
        cards=[
            Card("warnings", [*map(str, today.edits), *daily_words.standstill(today), *_first_warnings(today)]),
            Card("changed", daily_words.changed(result, briefing)),
            *([Card("last_call", [*last_call, *daily_words.live_record(briefing)])] if last_call else []),
        ],
        sections=[Section("live", say("daily.section"), body)],
        sheets={
            say("daily.ledger_sheet"): briefing.ledger,
            say("daily.record_title"): briefing.record[briefing.record["count"] > 0],
            say("daily.changes_title"): tables["changes"],
            say("daily.warnings_title"): tables["warnings"],
        },
        files={"ledger.csv": csv_bytes(briefing.ledger), "update.json": json_bytes(_summary(today))},
    )


def _first_warnings(today: Day) -> list[str]:
    """List the newest warnings, less those that the page has already said as notices."""
    texts = [str(alert) for alert in sorted(today.briefing.warnings, key=lambda alert: -alert.update)]
    texts = [text for text in texts if text not in map(str, today.held)]
    more = len(texts) - MOST_WARNINGS
    return texts[:MOST_WARNINGS] + ([say("daily.more_warnings", count=more)] if more > 0 else [])


def _tables(today: Day) -> dict[str, pd.DataFrame]:
    """With words in place of codes."""
    briefing, tried = today.briefing, today.warning_record

    def whens(horizons: pd.Series) -> list[str]:
        return [when(today.result, horizon) for horizon in horizons]

    record = briefing.record[briefing.record["count"] > 0]
    changes = briefing.changes[briefing.changes.change.abs() >= 0.05 * 10.0 ** -decimals(today.result.tick)]
    verdicts = [say(f"report.{verdict.replace(' ', '_')}") for verdict in record.verdict]
    sizes = [number(row.size) if row.rule == "move" else exact(row.size) for row in tried.itertuples()]
    rules = [say(f"daily.rule_{rule}", size=size) for rule, size in zip(tried.rule, sizes, strict=True)]
    return {
        "record": record.assign(when=whens(record.horizon), verdict=verdicts),
        "changes": pd.DataFrame(
            {"when": whens(changes.horizon), "cause": daily_words.causes(changes), "move": changes.change}
        ),
        "warnings": pd.DataFrame([(a.origin, str(a)) for a in briefing.warnings], columns=["origin", "warning"]),
        "tried": tried.assign(rule=rules, when=whens(tried.within)),
        "issued": daily_words.ledger_rows(briefing.ledger.tail(MOST_LEDGER_ROWS), today.result.tick),
    }


def _summary(today: Day) -> dict[str, Any]:
    briefing = today.briefing
    return {
        "origin": str(briefing.issue.origin),
        "issued_at": briefing.forecast.issued_at.iloc[0],
        "new_value": today.fresh,
        "issued": today.issued,
        "fitted": today.fitted,
        "warnings": [_warning(alert) for alert in today.raised],
        "warnings_in_force": [_warning(alert) for alert in briefing.warnings],
        "warning_backtest": records(today.warning_record),
        "live_record": records(briefing.record),
        "changes": records(briefing.changes),
        "held": [str(message) for message in today.held],
        "notes": [str(note) for note in (*today.edits, *today.notes)],
    }


def _warning(alert: Alert) -> dict[str, str]:
    return {"kind": alert.kind, "about": alert.about, "origin": str(alert.origin), "text": str(alert)}
