"""One page for many targets: each one's forecast and verdict, with a link to its report."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
import pandas as pd

from orecast.backtest.distribution import CHANCES
from orecast.backtest.result import Result
from orecast.io.output import csv_bytes
from orecast.live.savings import yard_savings
from orecast.live.update import UpdateResult
from orecast.messages import InputError
from orecast.report import chat, words
from orecast.report.deals import FILE as SAVINGS_FILE
from orecast.report.deals import savings_html
from orecast.report.morning_call import call_advice
from orecast.report.parts import render
from orecast.report.update_words import day_digest
from orecast.report.words import ShownForecast, first_screen_forecasts, quoted_figures
from orecast.report.yard import TargetOrders, YardOrders, target_orders, yard_files, yards_of

_FORECAST = ["origin", "horizon", "date", "last", "forecast", "q10", "q90", *CHANCES]
COLUMNS = ["study", "target", "unit", *_FORECAST, "verdict", "skill", "error"]


@dataclass(frozen=True)
class OverviewRow:
    """All that the overview keeps of a result, so that hundreds of them take little memory."""

    title: str
    rows: pd.DataFrame
    link: str | None = None
    last: str = ""
    # Each with its price, move, low and high as the market quotes them.
    calls: list[tuple[ShownForecast, list[str]]] = field(default_factory=list)
    morning_call: list[str] = field(default_factory=list)
    # What the forecast goes on without, which a study's targets often share, and all other remarks.
    notices: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    # The folder of its study, its name there, and its plans by side.
    yard: Path = Path()
    target: str = ""
    orders: dict[str, TargetOrders] = field(default_factory=dict)
    digest: chat.Digest | None = None
    # After an update, what its real deals saved.
    savings: pd.DataFrame | None = None


def overview_row(label: str, place: Path, result: Result, has_report: bool = True) -> OverviewRow:
    """Reduce a result to what the overview shows of it."""
    rows = {name: result.ensemble_forecast[name] for name in _FORECAST}
    judged = [result.verdict_by_horizon.get(horizon, {}) for horizon in rows["horizon"]]
    verdicts = {name: [each.get(name, np.nan) for each in judged] for name in ("verdict", "skill")}
    return OverviewRow(
        title=result.title,
        rows=pd.DataFrame({"study": label, "target": result.study.target, "unit": result.unit, **rows, **verdicts}),
        link=(place / "report.html").as_posix() if has_report else None,
        last=words.last_price(result),
        calls=[(call, quoted_figures(result, call)) for call in first_screen_forecasts(result)],
        morning_call=call_advice(result),
        notices=words.left_out(result),
        notes=[
            *words.simulated(result),
            *words.cautions(result),
            *map(str, result.decisions.skipped),
        ],
        yard=place.parent,
        target=result.study.target,
        orders=target_orders(result),
        digest=chat.digest(result),
    )


def updated_row(label: str, place: Path, today: UpdateResult) -> OverviewRow:
    """Reduce an update to what the overview shows of it, with its warnings and savings."""
    savings = today.savings.assign(target=today.result.study.target) if len(today.savings) else None
    row = overview_row(label, place, today.result)
    return replace(row, digest=day_digest(today, today.briefing.warnings), savings=savings)


def refused_row(label: str, error: InputError) -> OverviewRow:
    """Make the overview's row for a target that was refused."""
    return OverviewRow(label, pd.DataFrame({"study": [label], "error": [str(error)]}), notes=[str(error)])


def yards_by_folder(entries: Sequence[OverviewRow]) -> dict[Path, list[YardOrders]]:
    """Gather the orders of each study's targets."""
    studies: dict[Path, dict[str, dict[str, TargetOrders]]] = {Path(): {}}
    for entry in entries:
        studies.setdefault(entry.yard, {})[entry.target] = entry.orders
    return {folder: yards_of(targets) for folder, targets in studies.items()}


def overview_files(entries: Sequence[OverviewRow]) -> dict[Path, dict[str, bytes | None]]:
    """Build index.html, overview.csv and summary.txt, the total savings and each study's orders, by folder."""
    table = pd.concat([entry.rows for entry in entries]).reindex(columns=COLUMNS).astype({"horizon": "Int64"})
    yards = yards_by_folder(entries)
    files = {folder: yard_files(own) for folder, own in yards.items()}
    saved = [entry.savings for entry in entries if entry.savings is not None]
    total = yard_savings(pd.concat(saved, ignore_index=True)) if saved else pd.DataFrame()
    savings = savings_html(total) if len(total) else None
    files[Path()][SAVINGS_FILE] = csv_bytes(total) if len(total) else None
    counts = Counter((entry.yard, notice) for entry in entries for notice in entry.notices)
    shared = [told for told, count in counts.items() if count > 1]
    page = render("overview.html", entries=entries, shared=shared, yards=yards, savings=savings, joined=words.joined)
    files[Path()] |= {"index.html": page.encode(), "overview.csv": csv_bytes(table)}
    files[Path()]["summary.txt"] = chat.text_file(_message(entries, yards))
    return files


def _message(entries: Sequence[OverviewRow], yards: dict[Path, list[YardOrders]]) -> list[str]:
    """Word the overview for a chat. Where there are several studies, each target and order says whose it is."""
    digests = [row.digest for row in entries if row.digest]
    # Several studies may each call their target "price".
    if len({each.study for each in digests}) > 1 or len({each.name for each in digests}) < len(digests):
        digests = [replace(row.digest, name=row.title) for row in entries if row.digest]
    orders = [
        words.labelled(folder.name, line) if folder.name else line
        for folder, own in yards.items()
        for yard in own
        for line in yard.summary
    ]
    refusals = [words.labelled(row.title, words.joined(row.notes)) for row in entries if not row.digest]
    return chat.desk_lines(digests, orders, refusals)
