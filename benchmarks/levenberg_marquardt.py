"""Levenberg-Marquardt: speed against torch-levenberg-marquardt, or accuracy on NIST's certified problems.

python benchmarks/levenberg_marquardt.py                  needs the `bench` extra
python benchmarks/levenberg_marquardt.py --nist FOLDER    the .dat files of NIST's nonlinear regression datasets
"""

import argparse
import io
import re
import time
from contextlib import redirect_stderr, redirect_stdout
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from orecast.forecasters.nn import levenberg_marquardt
from orecast.forecasters.nn.levenberg_marquardt import Rules, solve

ROWS, INPUTS, UNITS, EPOCHS, ROUNDS = 250, 6, 8, 50, 15


def wave(x, period, cosine, sine):
    return cosine * np.cos(2 * np.pi * x / period) + sine * np.sin(2 * np.pi * x / period)


NIST = {
    "Chwirut2": lambda b, x: np.exp(-b[0] * x) / (b[1] + b[2] * x),
    "ENSO": lambda b, x: b[0] + wave(x, 12, *b[1:3]) + wave(x, *b[3:6]) + wave(x, *b[6:9]),
    "MGH09": lambda b, x: b[0] * (x**2 + x * b[1]) / (x**2 + x * b[2] + b[3]),
    "Misra1a": lambda b, x: b[0] * (1 - np.exp(-b[1] * x)),
    "Rat43": lambda b, x: b[0] / (1 + np.exp(b[1] - b[2] * x)) ** (1 / b[3]),
    "Thurber": lambda b, x: np.polyval(b[3::-1], x) / (1 + x * np.polyval(b[:3:-1], x)),
}


def curve_problem(curve, x, y):
    """A step along the imaginary axis gives derivatives that are exact to rounding."""

    def problem(b):
        return curve(b, x) - y, lambda: np.array([curve(b + 1e-30j * e, x).imag for e in np.eye(len(b))]).T * 1e30

    return problem


def certified_digits(folder):
    for name, curve in NIST.items():
        text = (folder / f"{name}.dat").read_text(encoding="ascii")
        *starts, certified, _ = np.loadtxt(re.findall(r"^\s*b\d+ =(.*)", text, re.MULTILINE)).T
        y, x = np.loadtxt(text.rpartition("Data:")[2].splitlines()[1:]).T
        for number, start in enumerate(starts, 1):
            found = solve(curve_problem(curve, x, y), start, Rules(goal=0, min_gradient=0))
            digits = -np.log10(np.abs(found.weights / certified - 1).max())
            print(f"{name:9} start {number}: {digits:4.1f} digits, {found.best:3} epochs, stopped by {found.stop}")


def ours(inputs, targets, start):
    rules = Rules(goal=0, min_gradient=0, epochs=EPOCHS)
    with threadpool_limits(1):
        began = time.perf_counter()
        found = solve(levenberg_marquardt.least_squares(levenberg_marquardt.with_ones(inputs), targets), start, rules)
        seconds = time.perf_counter() - began
    assert found.best == EPOCHS
    return seconds, found.loss[-1]


def peer(inputs, targets, start, method, threads, loop):
    """The same network, start, precision and damping: through the peer's `fit`, or in a bare loop of its steps."""
    import torch
    from torch_levenberg_marquardt.training import LevenbergMarquardtModule
    from torch_levenberg_marquardt.utils import fit

    torch.set_num_threads(threads)
    network = torch.nn.Sequential(torch.nn.Linear(INPUTS, UNITS), torch.nn.Sigmoid(), torch.nn.Linear(UNITS, 1))
    hidden = start[: -UNITS - 1].reshape(UNITS, -1)
    weights = np.concatenate([hidden[:, :-1].ravel(), hidden[:, -1], start[-UNITS - 1 :]])
    torch.nn.utils.vector_to_parameters(torch.tensor(weights), network.double().parameters())
    module = LevenbergMarquardtModule(network, solve_method=method)
    x, y = torch.tensor(inputs), torch.tensor(targets[:, None])
    began = time.perf_counter()
    if loop == "fit":
        with redirect_stdout(io.StringIO()), redirect_stderr(io.StringIO()):
            fit(module, [(x, y)], EPOCHS)
    else:
        for _ in range(EPOCHS):
            module.training_step(x, y)
    return time.perf_counter() - began, (network(x) - y).square().mean().item()


def speed():
    random = np.random.default_rng(0)
    inputs = random.normal(size=(ROWS, INPUTS))
    targets = np.sin(inputs[:, 0]) * inputs[:, 1] + np.tanh(inputs[:, 2:].sum(axis=1)) + random.normal(0, 0.1, ROWS)
    task = inputs, targets, levenberg_marquardt.nguyen_widrow(levenberg_marquardt.with_ones(inputs), UNITS, random)
    runs = {"orecast": lambda: ours(*task)}
    for options in (("qr", 2, "fit"), ("qr", 2, "bare"), ("cholesky", 2, "bare"), ("cholesky", 1, "bare")):
        runs["peer, {}, {} threads, {}".format(*options)] = lambda options=options: peer(*task, *options)
    # Turns alternate, so that a busy spell of the machine falls on all alike.
    rounds = [{name: run() for name, run in runs.items()} for _ in range(ROUNDS)]
    best = {name: min(results[name] for results in rounds) for name in runs}
    print(f"Simulated data: {ROWS} rows, {INPUTS}-{UNITS}-1, {EPOCHS} epochs; the best of {ROUNDS} rounds")
    for name, (seconds, loss) in best.items():
        print(f"{name:32} {1000 * seconds:7.1f} ms  {seconds / best['orecast'][0]:5.1f} x  final MSE {loss:.6f}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--nist", type=Path, metavar="FOLDER")
    if folder := parser.parse_args().nist:
        certified_digits(folder)
    else:
        speed()
