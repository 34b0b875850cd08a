"""One page for many targets: each one's forecast and verdict, with a link to its report."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import pandas as pd

from orecast.evaluation.outlook import CHANCES
from orecast.messages import InputError
from orecast.pipeline.result import Result
from orecast.report import words
from orecast.report.calls import Call, quoted_figures, shown_calls
from orecast.report.formats import csv_bytes
from orecast.report.pages import render

_FORECAST = ["origin", "horizon", "date", "last", "forecast", "q10", "q90", *CHANCES]
COLUMNS = ["study", "target", "unit", *_FORECAST, "verdict", "skill", "error"]


@dataclass(frozen=True)
class Entry:
    """All that the overview keeps of a result, so that hundreds of them take little memory."""

    title: str
    rows: pd.DataFrame
    link: str | None = None
    last: str = ""
    # Each with its price, move, low and high as the market quotes them.
    calls: list[tuple[Call, list[str]]] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def entry(label: str, place: Path, result: Result) -> Entry:
    rows = result.forecast.query("model == 'ensemble'")[_FORECAST]
    rows = rows.merge(result.verdicts[["horizon", "verdict", "skill"]], how="left")
    return Entry(
        title=result.title,
        rows=rows.assign(study=label, target=result.study.target, unit=result.unit),
        link=(place / "report.html").as_posix(),
        last=words.last_price(result, result.unit),
        calls=[(call, quoted_figures(result, call)) for call in shown_calls(result)],
        notes=[*words.simulated(result), *words.left_out(result), *words.cautions(result)],
    )


def failure(label: str, error: InputError) -> Entry:
    return Entry(label, pd.DataFrame({"study": [label], "error": [str(error)]}), notes=[str(error)])


def overview_files(entries: Sequence[Entry]) -> dict[str, bytes | None]:
    table = pd.concat([entry.rows for entry in entries]).reindex(columns=COLUMNS).astype({"horizon": "Int64"})
    return {"index.html": render("overview.html", entries=entries).encode(), "overview.csv": csv_bytes(table)}
