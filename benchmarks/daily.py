"""What does an ordinary day's update cost, and does a long ledger slow it?

Usage: python benchmarks/daily.py STUDY

The study and its files are copied to a temporary folder, where a first update gets all but the target's last row.
`orecast update` then takes in that row and writes its report: once on that store, and once on a copy whose ledger has
been filled with 1,000 earlier days. The yardstick is a process that imports the core dependencies and loads the study's
files with pandas. Times are the least of several runs, in processor time (so this script needs Linux or macOS).
"""

import json
import shutil
import sys
import tempfile
from dataclasses import replace
from pathlib import Path

import pandas as pd
from processes import copied, python

import orecast
from orecast.config.study import load_study
from orecast.io.sources import Sources
from orecast.live.update import UpdateResult
from orecast.store import journal, ledger
from orecast.store.database import opened, store_path, transaction

DAYS, REPEATS = 1000, 3

YARDSTICK = """
import sys
import altair, arch, charset_normalizer, filelock, holidays, jax, jinja2, joblib, lightgbm, numpy, optax, pandas
import pydantic, python_calamine, rich, safetensors, scipy, sklearn, statsmodels, typer, vl_convert, xlsxwriter
for file in sys.argv[1:]:
    if file.endswith(".csv"):
        pandas.read_csv(file, encoding="latin-1", on_bad_lines="skip")
    else:
        pandas.read_excel(file, sheet_name=None, engine="calamine")
"""


def seconds(*arguments: object) -> float:
    return python(*arguments).processor_seconds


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
    taken = seconds("-m", "orecast", "update", study, "--out", study.parent / "out")
    done = json.loads((study.parent / "out" / "update.json").read_bytes())
    assert done["new_value"], "The day was no ordinary one."
    assert not done["fitted"], "The day was one with a refit."
    return taken


def main(original: Path, folder: Path) -> None:
    study = copied(original, folder)
    files, first = {spec.file for spec in load_study(study).series.values() if spec.file}, yesterday(study)
    short, long = (Path(shutil.copy(store_path(study), folder / name)) for name in ("short.db", "long.db"))
    fill_ledger(long, first)
    runs = [(seconds("-c", YARDSTICK, *files), one_day(study, short), one_day(study, long)) for _ in range(REPEATS)]
    yardstick, day, long_day = map(min, zip(*runs, strict=True))
    sizes = [f"{store.stat().st_size / 1e6:.1f} MB" for store in (short, long)]
    print(f"imports and files  {yardstick:5.1f} s")
    print(f"an ordinary day    {day:5.1f} s, {day / yardstick:.2f} times that, with no fit; store {sizes[0]}")
    print(f"after {DAYS:,} days   {long_day:5.1f} s, {long_day / day:.2f} times that; store {sizes[1]}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(sys.argv[1]), Path(scratch))
