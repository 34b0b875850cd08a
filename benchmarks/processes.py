"""Timing whole processes, with their peak memory. It needs Linux or macOS."""

import os
import shutil
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

import tomlkit

from orecast.config.study import load_study


@dataclass(frozen=True)
class Cost:
    seconds: float
    processor_seconds: float
    megabytes: float
    output: str

    def __str__(self):
        return f"{self.seconds:6.1f} s {self.processor_seconds / self.seconds:4.1f} cores {self.megabytes:6.0f} MB"


def python(*arguments, compiled=None):
    """`compiled` is the folder for compiled networks: an empty one makes a cold run."""
    environment = os.environ | ({"JAX_COMPILATION_CACHE_DIR": str(compiled)} if compiled else {})
    began = time.perf_counter()
    with subprocess.Popen([sys.executable, *map(str, arguments)], stdout=subprocess.PIPE, env=environment) as process:
        output = process.stdout.read().decode()
        _, status, usage = os.wait4(process.pid, 0)
    assert not status, arguments
    megabytes = usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)
    return Cost(time.perf_counter() - began, usage.ru_utime + usage.ru_stime, megabytes, output)


def command(*arguments, compiled=None):
    return python("-m", "orecast", *arguments, compiled=compiled)


def copied(study: Path, folder: Path, **backtest) -> Path:
    """The study and its files in `folder`, so that no store is left beside the original."""
    folder.mkdir(parents=True, exist_ok=True)
    keys = tomlkit.parse(study.read_text(encoding="utf-8"))
    for name, spec in load_study(study).series.items():
        if spec.file:
            keys["series"][name]["file"] = Path(shutil.copyfile(spec.file, folder / spec.file.name)).name
    keys.setdefault("backtest", {}).update(backtest)
    (folder / study.name).write_text(tomlkit.dumps(keys), encoding="utf-8")
    return folder / study.name
