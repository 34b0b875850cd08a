"""Commodity price forecasts from vendor workbooks. What is named here is the public API; all else is private."""

from orecast.api.experiments import experiment
from orecast.api.files import init, inspect
from orecast.api.forecasting import demo, models, run
from orecast.messages import InputError

__all__ = ["InputError", "demo", "experiment", "init", "inspect", "models", "run"]
