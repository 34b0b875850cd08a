"""Small simulated markets for tests."""

import numpy as np
import pandas as pd

from orecast.panel.build import build_timeline
from orecast.pipeline import make_dataset, read_series
from orecast.runner.studies import open_study


def days(count):
    return pd.bdate_range("2019-01-01", periods=count, name="date")


def random_walks(count, names, seed=0):
    returns = np.random.default_rng(seed).normal(0, 0.01, (count, len(names)))
    return pd.DataFrame(1000 * np.exp(returns.cumsum(axis=0)), days(count), list(names))


def led_market(count=600, seed=0):
    """The return of `price` is 0.8 of `leader`'s the day before, plus noise. `noise` tells nothing."""
    market = random_walks(count, ["price", "leader", "noise"], seed)
    market["price"] = 1000 * (market.leader.shift(1).bfill() / 1000) ** 0.8 * (market.price / 1000) ** 0.4
    return market


def study_of(market, **keys):
    """The timing is stated, since a planted lead would otherwise be taken for a leak."""
    series = {name: {"lag_days": 0} for name in market}
    return {"target": market.columns[0], "series": series, "horizons": [1, 3], **keys}


def dataset_of(market, **keys):
    study, sources = open_study(study_of(market, **keys), market)
    return make_dataset(study, build_timeline(study, read_series(study, sources)))
