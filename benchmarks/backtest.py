"""A whole TCN backtest, ours as one cold command beside neuralforecast's refits alone. Needs the `bench` extra.

    python benchmarks/backtest.py STUDY.toml

Ours reads the files, compiles, trains every start at every refit, warm-up included, and writes its report. It is
short enough to be noisy, so it is the middle one of three cold runs.
neuralforecast is handed the changes, and trains one start of a network of our size, for its default 1,000 steps, at
each refit inside the backtest.
"""

import logging
import sys
import tempfile
import warnings
from pathlib import Path

import torch
from processes import command, copied
from tcn import SERIES, best_threads, neuralforecast

import orecast

REFIT_EVERY, PEER_STEPS = 60, 1000


def main(original, folder):
    warnings.simplefilter("ignore")
    logging.disable(logging.WARNING)
    study = copied(original, folder, refit_every=REFIT_EVERY)
    arguments = "run", study, "--models", "tcn", "--out", folder / "out"
    _, ours, _ = sorted((command(*arguments, compiled=folder / f"cold-{n}") for n in range(3)), key=lambda c: c.seconds)
    evaluation = orecast.run(study, models="no-change").evaluation
    changes, scored = evaluation.dataset.features.changes[:, :SERIES], evaluation.schedule.scored
    refits = range(scored.start, scored.stop - REFIT_EVERY + 1, REFIT_EVERY)
    torch.set_num_threads(best_threads(neuralforecast, changes[: scored.start]))
    theirs = sum(neuralforecast(changes[:refit], PEER_STEPS) for refit in refits)
    print(f"orecast        {ours}, {len(evaluation.schedule.splits)} refits")
    print(f"neuralforecast {theirs:6.1f} s, {len(refits)} refits: {theirs / ours.seconds:.1f} times as long")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(sys.argv[1]), Path(scratch))
