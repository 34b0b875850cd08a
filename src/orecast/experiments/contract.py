"""What every model must do, tested on a simulated market in which one driver leads the price."""

from functools import cache

import numpy as np
import pandas as pd
from safetensors.numpy import load, save

from orecast.backtest.walk import Dataset, is_storable, pack, unpack
from orecast.config.study import Study
from orecast.forecasters.base import Fitted, Model
from orecast.io.sources import Sources
from orecast.panel.build import build_timeline
from orecast.pipeline import make_dataset, read_series

ROWS = 750
STEPS = 3
# The model is fitted up to the first row, and the data after the second is changed.
REFIT = 599
CUT = 650
# The largest RMSE, over no-change's, of a model that has learned the lead: in returns, and in levels. Without the
# leader, the best on levels is 0.71.
LEARNED_RETURNS = 0.8
LEARNED_LEVELS = 0.6


def check_contract(model: Model, reads_drivers: bool) -> None:
    """Raise `AssertionError`, naming the rule, if the model breaks one."""
    dataset = _dataset("returns")
    fitted = _fit(model, dataset)
    forecast = _forecast(fitted, dataset)
    shape = (ROWS - REFIT, STEPS)
    _require(forecast.shape == shape, f"The forecast must have the shape {shape}, and has {forecast.shape}.")
    _require(np.isfinite(forecast).all(), "The forecast must be finite.")
    _require(np.array_equal(_forecast(_fit(model, dataset), dataset), forecast), "The same seed gave another forecast.")

    if is_storable(fitted):
        arrays, notes = pack(fitted)
        loaded = unpack(model, (load(save(arrays)), notes))
        _require(np.array_equal(_forecast(loaded, dataset), forecast), "Storing the fit changed its forecast.")

    changed = _dataset("other future")
    known = slice(CUT + 1 - REFIT)
    difference = _forecast(_fit(model, changed), changed)[known] - forecast[known]
    _require(np.abs(difference).max() < 1e-5, "Data after an origin changed its forecast: the model looks ahead.")
    silent = fitted.predict(dataset.features.without([1]), REFIT)
    _require(np.isfinite(silent).all(), "The forecast must stay finite when a driver is unknown.")
    if reads_drivers:
        _require_learning(model, fitted)


def _require_learning(model: Model, fitted: Fitted) -> None:
    """Check that the planted lead is learned. A model that reads levels has it planted there."""
    on_levels = getattr(model, "form", None) == "levels"
    dataset = _dataset("levels" if on_levels else "returns")
    forecast = _forecast(_fit(model, dataset) if on_levels else fitted, dataset)[:-1, 0]
    actual = dataset.moves[REFIT:-1, 0]
    ratio = np.sqrt(np.mean((forecast - actual) ** 2) / np.mean(actual**2))
    bar = LEARNED_LEVELS if on_levels else LEARNED_RETURNS
    _require(ratio < bar, f"The planted lead was not learned: the RMSE is {ratio:.2f} of no-change's, not under {bar}.")


def _require(holds: object, fault: str) -> None:
    """Raise the fault unless the rule holds."""
    if not holds:
        raise AssertionError(fault)


def _fit(model: Model, dataset: Dataset) -> Fitted:
    """Fit the model on the market's first rows."""
    return model.fit(dataset.window(REFIT, (1, 2)), 0)


def _forecast(fitted: Fitted, dataset: Dataset) -> np.ndarray:
    """Forecast from every row after those."""
    return np.asarray(fitted.predict(dataset.features, REFIT))


@cache
def _dataset(variant: str) -> Dataset:
    """Simulate the market, with the lead in its "returns" or its "levels", or with an "other future" after `CUT`."""
    walks = 1000 * np.exp(np.random.default_rng(0).normal(0, 0.01, (ROWS, 3)).cumsum(axis=0))
    market = pd.DataFrame(walks, pd.bdate_range("2019-01-01", periods=ROWS), ["price", "leader", "noise"])
    market["price"] = 1000 * (market.leader.shift(1).bfill() / 1000) ** 0.8 * (market.price / 1000) ** 0.4
    if variant == "other future":
        market.iloc[CUT + 1 :] = market.iloc[:CUT:-1].to_numpy() * 1.5
    elif variant == "levels":
        own, leader = np.random.default_rng(0).normal(0, 10, (2, ROWS))
        market = market.assign(price=1000 + 0.95 * np.roll(leader, 1) + 0.3 * own, leader=1000 + leader)
    study = Study(target="price", horizons=[1, STEPS], series={name: {"lag_days": 0} for name in market})
    return make_dataset(study, build_timeline(study, read_series(study, Sources(market))))
