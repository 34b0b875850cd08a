"""The files of a run, as bytes."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

from orecast.pipeline.result import Result
from orecast.report import words
from orecast.report.contents import report_parts
from orecast.report.formats import csv_bytes, json_bytes, records
from orecast.report.html import render_html
from orecast.report.parts import Part
from orecast.report.picture import picture_bytes
from orecast.report.workbook import workbook_bytes


def summary(result: Result) -> dict[str, Any]:
    return {
        "title": result.title,
        "target": result.study.target,
        "unit": result.unit,
        "contract": result.contract,
        "tick": result.tick,
        "simulated": result.study.simulated,
        "origin": str(result.timeline.panel.origins[-1]),
        "horizons": records(result.verdicts),
        "forecast": records(result.forecast.query("model == 'ensemble'").drop(columns=["model", "actual"])),
        "scores": records(result.scores),
        "weights": records(result.weights),
        "drivers": records(result.drivers),
        "explanation": records(result.explanation),
        "failures": [str(failure) for failure in result.failures],
        **asdict(result.provenance),
    }


def run_files(result: Result, extra: Sequence[Part] = ()) -> dict[str, bytes | None]:
    parts = report_parts(result, extra)
    sheets = {title: table for part in parts for title, table in part.sheets.items()}
    return {
        "backtest.csv": csv_bytes(result.backtest),
        "forecast.csv": csv_bytes(result.forecast),
        "quality.csv": csv_bytes(result.quality),
        "rolls.csv": csv_bytes(result.rolls) if len(result.rolls) else None,
        "summary.json": json_bytes(summary(result)),
        "report.html": render_html(result, parts).encode(),
        "report.xlsx": workbook_bytes(sheets, words.chat_summary(result), words.simulated(result)),
        "summary.txt": "".join(f"{line}\n" for line in words.chat_summary(result)).encode(),
        "forecast.png": picture_bytes(result),
        **{name: content for part in parts for name, content in part.files.items()},
    }
