"""Commodity price forecasts from vendor workbooks. What is named here is the public API; all else is private."""

from orecast.api.daily import latest, ledger, show, undo, update, values
from orecast.api.decisions import buying, hedge, morning_call, price_paths, selling, trading_test, what_if
from orecast.api.desk import cluster, run_all
from orecast.api.experiments import experiment
from orecast.api.files import init, inspect
from orecast.api.forecasting import demo, models, run
from orecast.messages import InputError

__all__ = [
    "InputError",
    "buying",
    "cluster",
    "demo",
    "experiment",
    "hedge",
    "init",
    "inspect",
    "latest",
    "ledger",
    "models",
    "morning_call",
    "price_paths",
    "run",
    "run_all",
    "selling",
    "show",
    "trading_test",
    "undo",
    "update",
    "values",
    "what_if",
]
