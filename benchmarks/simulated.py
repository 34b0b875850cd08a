"""Simulated training windows and studies of any size."""

import numpy as np
import pandas as pd
import tomlkit

from orecast.panel.build import build_timeline
from orecast.pipeline import make_dataset, read_series
from orecast.runner.studies import open_study


def simulated_window(rows, markets, variables, steps):
    """Random walks, of which the first follows the second by one row."""
    names = [f"x{i}" for i in range(markets * variables)]
    returns = np.random.default_rng(0).normal(0, 0.01, (rows, len(names)))
    returns[1:, 0] = 0.6 * returns[1:, 0] + 0.8 * returns[:-1, 1]
    prices = pd.DataFrame(1000 * np.exp(returns.cumsum(axis=0)), pd.bdate_range("2010-01-01", periods=rows), names)
    series = {name: {"market": f"m{i // variables}"} for i, name in enumerate(names)}
    study, sources = open_study({"target": "x0", "series": series, "horizons": [steps]}, prices)
    history = make_dataset(study, build_timeline(study, read_series(study, sources)))
    return history.window(rows - 1, tuple(range(1, len(names))))


def simulated_study(folder, rows, drivers, steps, targets=1):
    """A study file and its CSV. Each target follows the first driver by a day; there is a row for every day."""
    names = [*(f"t{i}" for i in range(targets)), *(f"x{i}" for i in range(drivers))]
    returns = np.random.default_rng(rows + drivers).normal(0, 0.005, (rows, len(names)))
    returns[1:, :targets] += 0.5 * returns[:-1, [targets]]
    dates = pd.date_range(end="2025-06-30", periods=rows, name="date")
    folder.mkdir(parents=True)
    pd.DataFrame(1000 * np.exp(returns.cumsum(axis=0)), dates, names).round(2).to_csv(folder / "prices.csv")
    series = {name: {"file": "prices.csv"} for name in names}
    keys = {"targets": names[:targets]} if targets > 1 else {"target": "t0"}
    keys |= {"simulated": True, "horizons": sorted({1, steps}), "series": series}
    (folder / "study.toml").write_text(tomlkit.dumps(keys), encoding="utf-8")
    return folder / "study.toml"
