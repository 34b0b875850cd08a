"""A thousand targets, and 260 horizons, on simulated prices.

Usage: python benchmarks/scale.py

Each is one whole `orecast run`. Memory is the most that the command and all its processes held at once.
"""

import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import psutil
from simulated import simulated_study

TARGETS = 1000


def run(study: Path) -> tuple[float, float]:
    """Seconds, and gigabytes."""
    began = time.perf_counter()
    command = [sys.executable, "-m", "orecast", "run", study, "--out", study.parent / "out"]
    most = 0
    with psutil.Popen(command, stdout=subprocess.DEVNULL) as process:
        while process.poll() is None:
            with suppress(psutil.NoSuchProcess):
                most = max(most, sum(each.memory_info().rss for each in (process, *process.children(recursive=True))))
            time.sleep(0.2)
    assert not process.returncode
    return time.perf_counter() - began, most / 1e9


def main(folder: Path) -> None:
    seconds, gigabytes = run(simulated_study(folder / "many", rows=1000, drivers=3, steps=20, targets=TARGETS))
    print(f"{TARGETS:,} targets of 1,000 rows  {seconds:5.1f} s, {seconds / TARGETS:.3f} s each, {gigabytes:.1f} GB")
    study = simulated_study(folder / "far", rows=3000, drivers=5, steps=260)
    study.write_text(study.read_text(encoding="utf-8").replace("[1, 260]", str([*range(1, 261)])), encoding="utf-8")
    print("260 listed horizons          {:5.1f} s, {:.1f} GB".format(*run(study)))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
