"""The report's part on decisions, and what their own modules share. `DECISIONS` names each one's module."""

from collections.abc import Collection
from importlib import import_module
from types import ModuleType
from typing import Any

import pandas as pd

from orecast.backtest.result import Result
from orecast.decisions.registry import DECISIONS, Decision
from orecast.io.output import csv_bytes
from orecast.messages import translate
from orecast.report.parts import Card, Part, Section, render
from orecast.report.text import number
from orecast.report.words import joined


def actions(result: Result, names: Collection[str] = DECISIONS) -> list[str]:
    """Say what to do, in a line for each decision, or for each of those named."""
    advice = [_module(row).advice(result, made) for row, made in result.decisions if row.name in names]
    return [joined(lines) for lines in advice if lines]


def decisions_part(result: Result) -> Part:
    """Gather the decisions' advice for the first screen, and each one's section, sheets and file."""
    parts = [_module(row).part(result, made) for row, made in result.decisions]
    files: dict[str, bytes | None] = {row.file: None for row in DECISIONS.values() if row.file}
    files |= {name: None for row in DECISIONS.values() for name in row.own_files}
    files |= {name: content for part in parts for name, content in part.files.items()}
    return Part(
        cards=[Card("action", actions(result)), Card("trouble", [str(why) for why in result.decisions.skipped])],
        sections=[section for part in parts for section in part.sections],
        sheets={title: sheet for part in parts for title, sheet in part.sheets.items()},
        files=files | {row.file: csv_bytes(getattr(made, row.table)) for row, made in result.decisions if row.file},
    )


def _module(row: Decision) -> ModuleType:
    """Import a decision's report. One that the study lacks never costs the import of its charts."""
    return import_module(f"orecast.report.{row.report}")


def decision_section(anchor: str, title: str, template: str, lines: list[str], **values: Any) -> Section:
    """Render a decision's section from its template, below its leading sentences."""
    return Section(anchor, title, render(f"{template}.html", lead=joined(lines), joined=joined, **values))


def places_for(size: float) -> int:
    """Count the decimal places that show this size to three digits."""
    return len(number(size).partition(".")[2])


def per_unit(result: Result, money: float, places: int | None = None) -> str:
    """Write a sum of money for each unit of the target."""
    text = number(money, places)
    return result.units.price(text) if result.unit else translate("plans.a_unit", money=text)


def with_words(rows: pd.DataFrame, column: str, area: str) -> pd.DataFrame:
    """Put a column of codes into the reader's language."""
    return rows.assign(**{column: [translate(f"{area}.{name}") for name in rows[column]]})
