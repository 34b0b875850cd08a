"""Many targets: Orecast against mlforecast's pooled LightGBM, on the same origins and refits.

Usage: python benchmarks/desks.py STUDY...

Each study has `targets`, all in one tidy CSV file, and a `[backtest]` start and end. The peer is one LightGBM model
with its defaults over all targets' changes, with ten lags and two rolling means, and no drivers. Its
`cross_validation` forecasts every step up to the longest horizon from each origin. Both sides run in this process with
their imports done, and the peer has the faster of one thread and two. Times are the least of several runs. The whole
command also writes every report.
"""

import sys
import tempfile
import time
import warnings
from functools import partial
from pathlib import Path

import pandas as pd
from lightgbm import LGBMRegressor
from mlforecast import MLForecast
from mlforecast.lag_transforms import RollingMean
from mlforecast.target_transforms import Differences
from processes import command

import orecast
from orecast.config.study import load_study

REPEATS = 2


def seconds(work, repeats=REPEATS):
    times = []
    for _ in range(repeats):
        began = time.perf_counter()
        work()
        times.append(time.perf_counter() - began)
    return min(times)


def peer(path: Path):
    """The peer's cross-validation of a study, from reading its file."""
    study = load_study(path)
    evaluation = orecast.run(path, target=study.target).evaluation
    scored = evaluation.schedule.scored
    steps = evaluation.dataset.steps

    def cross_validate(threads):
        wide = pd.read_csv(study.series[study.target].file)[list(study.targets)].ffill()
        long = wide.iloc[: scored.stop + steps].rename_axis("ds").reset_index().melt("ds", None, "unique_id", "y")
        model = MLForecast(
            LGBMRegressor(verbose=-1, n_jobs=threads),
            freq=1,
            lags=range(1, 11),
            lag_transforms={1: [RollingMean(5), RollingMean(20)]},
            target_transforms=[Differences([1])],
        )
        refit = evaluation.schedule.refit_every
        return model.cross_validation(long.dropna(), n_windows=len(scored), h=steps, step_size=1, refit=refit)

    return cross_validate


def main(path: Path, folder: Path) -> None:
    cross_validate = peer(path)
    theirs = min(seconds(partial(cross_validate, threads), 1) for threads in (1, 2))
    ours = seconds(lambda: orecast.run_all(path))
    whole = min(command("run", path, "--out", folder).seconds for _ in range(REPEATS))
    print(f"{path.stem}: mlforecast {theirs:.1f} s")
    print(f"  from Python, no files  {ours:5.1f} s, {theirs / ours:.2f} times the peer's speed")
    print(f"  the whole command      {whole:5.1f} s, {theirs / whole:.2f} times")


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    for name in sys.argv[1:]:
        with tempfile.TemporaryDirectory() as scratch:
            main(Path(name), Path(scratch))
