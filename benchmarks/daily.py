"""What does an ordinary day's update cost, and does a long ledger slow it?

Usage: python benchmarks/daily.py STUDY

The study and its files are copied to a temporary folder, where a first update gets all but the target's last row.
`orecast update` then takes in that row and writes its report: once on that store, and once on a copy whose ledger has
been filled with 1,000 earlier days. The app does the same, from the request to the page and chart of the new forecast.
The yardstick is a process that imports pandas. Times are elapsed, and the middle ones of several rounds.
"""

import json
import shutil
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path
from statistics import median

import pandas as pd
from processes import command, copied, python
from web import fetch, serving

import orecast
from orecast.config.study import load_study
from orecast.io.sources import Sources
from orecast.live.update import UpdateResult
from orecast.runner.places import results_folder
from orecast.store import journal, ledger
from orecast.store.database import opened, store_path, transaction

DAYS = 1000
ROUNDS = 7


def yesterday(study: Path) -> UpdateResult:
    spec = load_study(study)
    rows = Sources().series(spec.target, spec.series[spec.target]).rows
    return orecast.update(study, data={spec.target: rows.set_index("date").value[:-1]})


def fill_ledger(store: Path, first: UpdateResult) -> None:
    """With the walk's own forecasts for the days before, each scored, and the real forecast once more after them."""
    result, briefing = first.result, first.briefing
    table = result.evaluation.ensemble.table("ensemble", result.timeline.horizons)
    days = list(table.groupby("origin"))[-DAYS - 1 :]
    assert len(days) > DAYS, "The study's backtest must start over 1,000 origins before its last."
    changes = pd.DataFrame({"horizon": 1, "cause": ["driver"] * 20, "series": "any", "change": 1.0})
    with opened(store) as database, transaction(database):
        for number, (origin, rows) in enumerate(days, 2):
            journal.add_entry(database, replace(briefing.entry, id=number))
            ledger.add_issue(database, replace(briefing.issue, id=number, origin=origin.date()), rows, changes)
            ledger.add_outcomes(database, number, rows.dropna(subset="actual").assign(issue=number))


def one_day(study: Path, store: Path) -> float:
    shutil.copy(store, store_path(study))
    taken = command("update", study).seconds
    done = json.loads((results_folder(study) / "update.json").read_bytes())
    assert done["new_value"], "The day was no ordinary one."
    assert not done["fitted"], "The day was one with a refit."
    return taken


def in_app(address: str, study: Path, store: Path) -> float:
    shutil.copy(store, store_path(study))
    page = f"/studies/{json.loads(fetch(f'{address}/api/studies'))[0]['id']}"
    began = time.perf_counter()
    job = json.loads(fetch(f"{address}/api{page}/update", "POST"))["id"]
    while not json.loads(fetch(f"{address}/api/jobs/{job}?wait=5&until=shown"))["showings"]:
        pass
    fetch(f"{address}{page}")
    fetch(f"{address}{page}/chart.svg")
    taken = time.perf_counter() - began
    fetch(f"{address}{page}/report")
    return taken


def main(original: Path, folder: Path) -> None:
    study = copied(original, folder / "study")
    first = yesterday(study)
    short, long = (Path(shutil.copy(store_path(study), folder / name)) for name in ("short.db", "long.db"))
    fill_ledger(long, first)
    with serving(study.parent) as address:
        rounds = [
            (
                python("-c", "import pandas").seconds,
                one_day(study, short),
                one_day(study, long),
                in_app(address, study, short),
            )
            for _ in range(ROUNDS)
        ]
    yardstick, day, long_day, app = map(median, zip(*rounds, strict=True))
    sizes = [f"{store.stat().st_size / 1e6:.1f} MB" for store in (short, long)]
    print(f"import pandas      {yardstick:5.2f} s")
    print(f"an ordinary day    {day:5.2f} s, {day / yardstick:.1f} times that, with no fit; store {sizes[0]}")
    print(f"in the app         {app:5.2f} s, {app / yardstick:.1f} times that")
    print(f"after {DAYS:,} days   {long_day:5.2f} s, {long_day / day:.2f} times an ordinary day; store {sizes[1]}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(sys.argv[1]), Path(scratch))
