"""A simulated training window of any size, for the networks' benchmarks."""

import numpy as np
import pandas as pd

from orecast.api.studies import open_study
from orecast.pipeline.forecast import make_history, read_series
from orecast.timeline.build import build_timeline


def simulated_window(rows, markets, variables, steps):
    """Random walks, of which the first follows the second by one row."""
    names = [f"x{i}" for i in range(markets * variables)]
    returns = np.random.default_rng(0).normal(0, 0.01, (rows, len(names)))
    returns[1:, 0] = 0.6 * returns[1:, 0] + 0.8 * returns[:-1, 1]
    prices = pd.DataFrame(1000 * np.exp(returns.cumsum(axis=0)), pd.bdate_range("2010-01-01", periods=rows), names)
    series = {name: {"market": f"m{i // variables}"} for i, name in enumerate(names)}
    study, sources = open_study({"target": "x0", "series": series, "horizons": [steps]}, prices)
    history = make_history(study, build_timeline(study, read_series(study, sources)))
    return history.window(rows - 1, tuple(range(1, len(names))))
