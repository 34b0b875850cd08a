"""What an update adds to the report: the live record, what changed, and the warnings."""

from dataclasses import asdict
from typing import Any

import pandas as pd

from orecast.io.output import csv_bytes, json_bytes, records
from orecast.live.replay import Replay
from orecast.live.update import UpdateResult
from orecast.messages import translate
from orecast.panel.ticks import decimals
from orecast.report import chat, update_words, views
from orecast.report.deals import savings_part
from orecast.report.files import run_files
from orecast.report.parts import Card, Part, Section, render
from orecast.report.text import exact, number
from orecast.report.words import horizon_label
from orecast.store.journal import Alert

# Warnings on the first screen. The section below has them all.
MOST_WARNINGS = 3
# On the page. The workbook has them all.
MOST_LEDGER_ROWS = 201


def update_files(today: UpdateResult) -> dict[str, bytes | None]:
    """Build the files of an update: a run's, with the live record and the ledger."""
    return run_files(today.result, [savings_part(today.savings), _day_part(today)])


def replay_files(replay: Replay) -> dict[str, bytes | None]:
    """Build the files of a forecast that is shown again, with the forecast and data as they were."""
    briefing = replay.briefing
    files = {
        "issued.csv": csv_bytes(briefing.forecast),
        "issued.json": json_bytes({"issued_at": briefing.entry.at, **_plain(asdict(briefing.issue))}),
        "data.csv": csv_bytes(replay.data),
    }
    lines = [*replay_lines(replay), *map(str, briefing.warnings)]
    return run_files(replay.result, [Part(cards=[Card("warnings", lines)], files=files)])


def replay_lines(replay: Replay) -> list[str]:
    """Say when a forecast was issued, and whether it still comes out the same."""
    briefing = replay.briefing
    key = "daily.reproduced" if replay.reproduced else "daily.not_reproduced"
    version = briefing.issue.provenance["versions"]["orecast"]
    return [translate("daily.issued", number=briefing.issue.id, at=briefing.entry.at, version=version), translate(key)]


def _plain(issue: dict[str, Any]) -> dict[str, Any]:
    """Write an issue's dates as text, for JSON."""
    return {**issue, "origin": str(issue["origin"]), "start": issue["start"] and str(issue["start"])}


def _day_part(today: UpdateResult) -> Part:
    """Build the cards, section, sheets and files that an update adds to the report."""
    result = today.result
    briefing = today.briefing
    tables = _tables(today)
    last_call = update_words.last_call(result, briefing)
    entered = map(str, (*today.held_deals, *today.edits))
    body = render("daily.html", places=decimals(result.tick), chance=result.study.warnings.chance, **tables)
    summary = chat.target_lines(update_words.day_digest(today, briefing.warnings))
    return Part(
        cards=[
            Card("warnings", [*entered, *update_words.no_new_value(today), *_first_warnings(today)]),
            Card("changed", update_words.changed(result, briefing)),
            *([Card("last_call", [*last_call, *update_words.live_record(briefing)])] if last_call else []),
        ],
        sections=[Section("live", translate("daily.section"), body)],
        sheets={
            translate("daily.ledger_sheet"): briefing.ledger,
            translate("daily.record_title"): briefing.record[briefing.record["count"] > 0],
            translate("daily.changes_title"): tables["changes"],
            translate("daily.warnings_title"): tables["warnings"],
        },
        files={
            "ledger.csv": csv_bytes(briefing.ledger),
            "update.json": json_bytes(_summary(today)),
            "summary.txt": chat.text_file(summary),
        },
    )


def _first_warnings(today: UpdateResult) -> list[str]:
    """List the newest warnings, less those that the page has already said as notices."""
    texts = [str(alert) for alert in sorted(today.briefing.warnings, key=lambda alert: -alert.update)]
    texts = [text for text in texts if text not in map(str, today.held)]
    more = len(texts) - MOST_WARNINGS
    return texts[:MOST_WARNINGS] + ([translate("daily.more_warnings", count=more)] if more > 0 else [])


def _tables(today: UpdateResult) -> dict[str, pd.DataFrame]:
    """Gather the update's tables, with words in place of codes."""
    briefing = today.briefing
    tried = today.warning_record

    def whens(horizons: pd.Series) -> list[str]:
        return [horizon_label(today.result, horizon) for horizon in horizons]

    record = briefing.record[briefing.record["count"] > 0]
    changes = briefing.changes[briefing.changes.change.abs() >= 0.05 * 10.0 ** -decimals(today.result.tick)]
    verdicts = [translate(f"report.{verdict.replace(' ', '_')}") for verdict in record.verdict]
    sizes = [number(row.size) if row.rule == "move" else exact(row.size) for row in tried.itertuples()]
    rules = [translate(f"daily.rule_{rule}", size=size) for rule, size in zip(tried.rule, sizes, strict=True)]
    return {
        "record": record.assign(when=whens(record.horizon), verdict=verdicts),
        **views.record_tables(briefing),
        "changes": pd.DataFrame(
            {"when": whens(changes.horizon), "cause": update_words.causes(changes), "move": changes.change}
        ),
        "warnings": pd.DataFrame([(a.origin, str(a)) for a in briefing.warnings], columns=["origin", "warning"]),
        "tried": tried.assign(rule=rules, when=whens(tried.within)),
        "issued": update_words.ledger_rows(briefing.ledger.tail(MOST_LEDGER_ROWS), today.result.tick),
    }


def _summary(today: UpdateResult) -> dict[str, Any]:
    """Gather the contents of update.json."""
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
        "view_record": records(briefing.view_record),
        "changes": records(briefing.changes),
        "held": [str(message) for message in today.held],
        "notes": [str(note) for note in (*today.edits, *today.notes)],
    }


def _warning(alert: Alert) -> dict[str, str]:
    """Describe a warning for update.json."""
    return {"kind": alert.kind, "about": alert.about, "origin": str(alert.origin), "text": str(alert)}
