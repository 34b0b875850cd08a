"""How fast are workbooks read, and does the cost grow in step with the rows?

Usage: python benchmarks/reading.py FOLDER

For each workbook in FOLDER, `list_series` finds and converts every series on every sheet, while `pandas.read_excel`,
with its default engine, only loads the same sheets. Times are the least of several runs, in processor time.
"""

import sys
import tempfile
import time
import tracemalloc
import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from orecast.io.listing import list_series


def seconds(job: Callable[[], object], repeats: int = 5) -> float:
    times = []
    for _ in range(repeats):
        start = time.process_time()
        job()
        times.append(time.process_time() - start)
    return min(times)


def peak_bytes(job: Callable[[], object]) -> int:
    tracemalloc.start()
    job()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


def against_pandas(folder: Path) -> list[float]:
    ratios = []
    for path in sorted(folder.glob("*.xls*")):
        ours = seconds(partial(list_series, path))
        try:
            theirs = seconds(partial(pd.read_excel, path, sheet_name=None), 3)
        except Exception as error:
            print(f"{path.name:34} {ours * 1000:7.1f} ms; pandas fails with {type(error).__name__}")
            continue
        ratios.append(theirs / ours)
        print(f"{path.name:34} {ours * 1000:7.1f} ms, pandas {theirs * 1000:7.1f} ms: {ratios[-1]:4.1f} times as fast")
    return ratios


def simulated(rows: int, path: Path) -> Path:
    prices = np.random.default_rng(0).uniform(100, 5000, (rows, 4)).round(2)
    frame = pd.DataFrame(prices, pd.date_range("1900-03-01", periods=rows, name="date"), list("abcd"))
    (frame.to_csv if path.suffix == ".csv" else frame.to_excel)(path)
    return path


def growth(suffix: str) -> list[float]:
    with tempfile.TemporaryDirectory() as folder:
        small, large = (partial(list_series, simulated(n, Path(folder, f"{n}{suffix}"))) for n in (4000, 40_000))
        ratios = [seconds(large, 3) / seconds(small), peak_bytes(large) / peak_bytes(small)]
    print(f"{suffix}, ten times the rows: {ratios[0]:.1f} times the time, {ratios[1]:.1f} times Python's memory")
    return ratios


if __name__ == "__main__":
    warnings.simplefilter("ignore")  # pandas warns of its engines on every call.
    speeds, costs = against_pandas(Path(sys.argv[1])), growth(".csv") + growth(".xlsx")
    sys.exit(min(speeds) < 2 or max(costs) > 12)
