"""Commodity price forecasts from vendor workbooks. What is named here is the public API; all else is private."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from orecast.api.daily import latest, ledger, show, undo, undo_all, update, update_all, values
from orecast.api.deals import deals, savings
from orecast.api.decisions import (
    buying,
    hedge,
    joint_paths,
    morning_call,
    outlook,
    price_paths,
    scenarios,
    selling,
    trading_test,
    what_if,
    yard_plan,
)
from orecast.api.forecasting import check_model, cluster, demo, experiment, init, inspect, models, run, run_all
from orecast.api.note import note
from orecast.messages import InputError

if TYPE_CHECKING:
    from orecast.backtest.result import Result
    from orecast.config.study import Study
    from orecast.features.signals import Features
    from orecast.features.window import Window
    from orecast.forecasters.arima import Arima
    from orecast.forecasters.base import Fitted, Model, NoChange
    from orecast.forecasters.chronos import Chronos
    from orecast.forecasters.mla import Mla
    from orecast.forecasters.pca_bp import PcaBp
    from orecast.forecasters.pooled import Pooled
    from orecast.forecasters.recurrent import Recurrent
    from orecast.forecasters.regressor import Regressor
    from orecast.forecasters.ridge import Ridge
    from orecast.forecasters.sticky import Sticky
    from orecast.forecasters.tcn import Tcn, TcnAttention
    from orecast.forecasters.trees import Trees

# The classes need NumPy and pandas, so they are imported when first asked for. That keeps `orecast --help` instant.
_CLASSES = {
    "Arima": "orecast.forecasters.arima",
    "Chronos": "orecast.forecasters.chronos",
    "Fitted": "orecast.forecasters.base",
    "Features": "orecast.features.signals",
    "Mla": "orecast.forecasters.mla",
    "Model": "orecast.forecasters.base",
    "NoChange": "orecast.forecasters.base",
    "PcaBp": "orecast.forecasters.pca_bp",
    "Pooled": "orecast.forecasters.pooled",
    "Recurrent": "orecast.forecasters.recurrent",
    "Regressor": "orecast.forecasters.regressor",
    "Result": "orecast.backtest.result",
    "Ridge": "orecast.forecasters.ridge",
    "Sticky": "orecast.forecasters.sticky",
    "Study": "orecast.config.study",
    "Tcn": "orecast.forecasters.tcn",
    "TcnAttention": "orecast.forecasters.tcn",
    "Trees": "orecast.forecasters.trees",
    "Window": "orecast.features.window",
}

__all__ = [
    "Arima",
    "Chronos",
    "Features",
    "Fitted",
    "InputError",
    "Mla",
    "Model",
    "NoChange",
    "PcaBp",
    "Pooled",
    "Recurrent",
    "Regressor",
    "Result",
    "Ridge",
    "Sticky",
    "Study",
    "Tcn",
    "TcnAttention",
    "Trees",
    "Window",
    "buying",
    "check_model",
    "cluster",
    "deals",
    "demo",
    "experiment",
    "hedge",
    "init",
    "inspect",
    "joint_paths",
    "latest",
    "ledger",
    "models",
    "morning_call",
    "note",
    "outlook",
    "price_paths",
    "run",
    "run_all",
    "savings",
    "scenarios",
    "selling",
    "show",
    "trading_test",
    "undo",
    "undo_all",
    "update",
    "update_all",
    "values",
    "what_if",
    "yard_plan",
]


def __getattr__(name: str) -> Any:
    if name not in _CLASSES:
        raise AttributeError(f"module 'orecast' has no attribute {name!r}")
    return getattr(import_module(_CLASSES[name]), name)


def __dir__() -> list[str]:
    return __all__
