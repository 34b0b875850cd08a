"""`lstm`, `gru` and `mla` beside the same networks in PyTorch, both sides on two cores. Needs the `bench` extra.

python benchmarks/recurrent.py

Ours runs two fits side by side in threads, as a backtest does. PyTorch is timed both with two threads on one fit and
with two processes of one thread each, and the faster way counts. Every fit has one start.
"""

import time
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from multiprocessing import get_context

from simulated import simulated_window

from orecast.forecasters.mla import Mla
from orecast.forecasters.recurrent import Recurrent

ROUNDS = 3
PLAIN = {"form": "changes", "screen": False, "batches": 0, "starts": 1, "validation": 0}
SCRAP = {"window": 33, "max_drivers": 3, "history": 653, "epochs": 60, "batch_size": 32, **PLAIN}
# The model, its markets and their variables, and the steps ahead.
CASES = {
    "lstm": (Recurrent(**SCRAP), (1, 4), 1),
    "gru": (Recurrent(cell="gru", **SCRAP), (1, 4), 1),
    "mla": (Mla(units=32, history=2432, epochs=10, batch_size=128, **PLAIN), (4, 5), 5),
}


def ours(model, window, fits):
    """Seconds for each fit."""
    began = time.perf_counter()
    with ThreadPoolExecutor(2) as threads:
        list(threads.map(lambda seed: model.fit(window, seed), range(fits)))
    return (time.perf_counter() - began) / fits


def peer(*arguments):
    from torch_networks import train

    return train(*arguments)


def theirs(processes, task, fits, epochs):
    """Seconds for each fit, with the two cores shared among `fits` of them."""
    running = [processes.submit(peer, *task, 2 // fits, epochs) for _ in range(fits)]
    return max(fit.result() for fit in running) / fits


def main():
    import jax

    jax.config.update("jax_enable_compilation_cache", False)
    print(f"Simulated data; seconds for each fit, the best of {ROUNDS} rounds")
    print("       compile  orecast  torch, 2 threads  torch, 2 processes  ratio")
    with ProcessPoolExecutor(2, get_context("spawn")) as processes:
        for name, (model, shape, steps) in CASES.items():
            window = simulated_window(model.history + model.window, *shape, steps)
            task, compiling = (model, window, shape), ours(model, window, 1) - ours(model, window, 1)
            theirs(processes, task, 2, 1)
            rounds = [
                (ours(model, window, 4), *(theirs(processes, task, fits, model.epochs) for fits in (1, 2)))
                for _ in range(ROUNDS)
            ]
            fit, threads, apart = map(min, zip(*rounds, strict=True))
            print(
                f"{name:5} {compiling:8.1f} {fit:8.3f} {threads:17.3f} {apart:19.3f} {min(threads, apart) / fit:6.1f}"
            )


if __name__ == "__main__":
    main()
