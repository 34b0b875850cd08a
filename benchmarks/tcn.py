"""TCN training beside neuralforecast and Darts, on one shape, batch size and number of steps. Needs the `bench` extra.

python benchmarks/tcn.py

Ours is timed through `Tcn.fit`, as a run calls it: all its starts, with their validation. Each peer trains one start,
with one thread or two, whichever is faster.
"""

import logging
import math
import time
import warnings

import jax
import numpy as np
import pandas as pd
import torch
from simulated import simulated_window

from orecast.forecasters.tcn import Tcn

WINDOWS, ROWS, SERIES, BATCH, EPOCHS = 653, 33, 4, 32, 60
STEPS = EPOCHS * math.ceil(WINDOWS / BATCH)
MODEL = Tcn(
    form="changes", screen=False, max_drivers=SERIES - 1, history=WINDOWS, epochs=EPOCHS, batch_size=BATCH, batches=0
)
QUIET = {"accelerator": "cpu", "enable_progress_bar": False, "enable_model_summary": False, "logger": False}


def seconds(work):
    began = time.perf_counter()
    work()
    return time.perf_counter() - began


def neuralforecast(changes, steps):
    from neuralforecast import NeuralForecast
    from neuralforecast.losses.pytorch import MSE
    from neuralforecast.models import TCN

    drivers = [f"x{i}" for i in range(1, SERIES)]
    table = pd.DataFrame(changes, columns=["y", *drivers]).assign(unique_id=0, ds=np.arange(len(changes)))
    model = TCN(
        h=1,
        input_size=ROWS,
        kernel_size=MODEL.kernel,
        dilations=list(MODEL.dilations),
        encoder_hidden_size=MODEL.filters,
        decoder_hidden_size=MODEL.filters,
        decoder_layers=1,
        hist_exog_list=drivers,
        loss=MSE(),
        max_steps=steps,
        windows_batch_size=BATCH,
        scaler_type="identity",
        enable_checkpointing=False,
        **QUIET,
    )
    return seconds(lambda: NeuralForecast([model], freq=1).fit(table))


def darts(changes, steps):
    from darts import TimeSeries
    from darts.models import TCNModel

    # Each of its four layers is two convolutions, so it too has eight, with dilations up to 8.
    model = TCNModel(
        ROWS,
        1,
        kernel_size=MODEL.kernel,
        num_filters=MODEL.filters,
        num_layers=4,
        dropout=MODEL.dropout,
        batch_size=BATCH,
        n_epochs=steps * EPOCHS // STEPS,
        pl_trainer_kwargs=QUIET,
    )
    target, drivers = (TimeSeries.from_values(part.astype(np.float32)) for part in (changes[:, :1], changes[:, 1:]))
    return seconds(lambda: model.fit(target, past_covariates=drivers))


def best_threads(peer, changes):
    """Tried on single epochs. The first of them also pays for the peer's imports, so it is run twice."""
    taken = {}
    for threads in (1, 2, 1):
        torch.set_num_threads(threads)
        taken[threads] = peer(changes, STEPS // EPOCHS)
    return min(taken, key=taken.get)


def main():
    warnings.simplefilter("ignore")
    logging.disable(logging.WARNING)
    jax.config.update("jax_enable_compilation_cache", False)
    window = simulated_window(WINDOWS + ROWS, 1, SERIES, 1)
    cold = seconds(lambda: MODEL.fit(window, 0))
    fits, peers = [], {}
    for peer in (neuralforecast, darts):
        torch.set_num_threads(best_threads(peer, window.features.changes))
        fits += [seconds(lambda seed=seed: MODEL.fit(window, seed)) for seed in range(5)]
        peers[peer.__name__] = peer(window.features.changes, STEPS)
    fit = float(np.median(fits))
    print(f"Simulated data: {WINDOWS} windows of {ROWS} x {SERIES}, batch {BATCH}, {STEPS} steps")
    print(f"orecast         {fit / MODEL.starts:7.3f} s a start: {fit:.3f} s for {MODEL.starts}, the median of 10 fits")
    print(f"                {cold - fit:7.3f} s to compile, once, with no cache")
    for name, taken in peers.items():
        print(f"{name:15} {taken:7.3f} s a start: {taken / fit * MODEL.starts:.0f} times as long")


if __name__ == "__main__":
    main()
