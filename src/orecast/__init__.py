"""Commodity price forecasts from vendor workbooks. What is named here is the public API; all else is private."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from orecast.api.daily import latest, ledger, show, undo, update, values
from orecast.api.decisions import buying, hedge, morning_call, price_paths, selling, trading_test, what_if
from orecast.api.desk import cluster, run_all
from orecast.api.experiments import experiment
from orecast.api.files import init, inspect
from orecast.api.forecasting import check_model, demo, models, run
from orecast.messages import InputError

if TYPE_CHECKING:
    from orecast.features.inputs import Inputs
    from orecast.features.window import Window
    from orecast.models.arima import Arima
    from orecast.models.base import Fitted, Model
    from orecast.models.chronos import Chronos
    from orecast.models.mla import Mla
    from orecast.models.no_change import NoChange
    from orecast.models.pca_bp import PcaBp
    from orecast.models.recurrent import Recurrent
    from orecast.models.regressor import Regressor
    from orecast.models.ridge import Ridge
    from orecast.models.sticky import Sticky
    from orecast.models.tcn import Tcn
    from orecast.models.tcn_attention import TcnAttention
    from orecast.models.trees import Trees
    from orecast.pipeline.result import Result
    from orecast.study.study import Study

# The classes need NumPy and pandas, so they are imported when first asked for. That keeps `orecast --help` instant.
_CLASSES = {
    "Arima": "orecast.models.arima",
    "Chronos": "orecast.models.chronos",
    "Fitted": "orecast.models.base",
    "Inputs": "orecast.features.inputs",
    "Mla": "orecast.models.mla",
    "Model": "orecast.models.base",
    "NoChange": "orecast.models.no_change",
    "PcaBp": "orecast.models.pca_bp",
    "Recurrent": "orecast.models.recurrent",
    "Regressor": "orecast.models.regressor",
    "Result": "orecast.pipeline.result",
    "Ridge": "orecast.models.ridge",
    "Sticky": "orecast.models.sticky",
    "Study": "orecast.study.study",
    "Tcn": "orecast.models.tcn",
    "TcnAttention": "orecast.models.tcn_attention",
    "Trees": "orecast.models.trees",
    "Window": "orecast.features.window",
}

__all__ = [
    "Arima",
    "Chronos",
    "Fitted",
    "InputError",
    "Inputs",
    "Mla",
    "Model",
    "NoChange",
    "PcaBp",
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


def __getattr__(name: str) -> Any:
    if name not in _CLASSES:
        raise AttributeError(f"module 'orecast' has no attribute {name!r}")
    return getattr(import_module(_CLASSES[name]), name)


def __dir__() -> list[str]:
    return __all__
