"""Every model by name. A preset is the same code with other settings."""

import reprlib
from difflib import get_close_matches
from importlib.metadata import entry_points

from orecast.messages import InputError
from orecast.models.arima import Arima
from orecast.models.base import Model
from orecast.models.chronos import Chronos
from orecast.models.mla import DA_RNN, SEQ2SEQ, Mla
from orecast.models.neural import published
from orecast.models.no_change import NoChange
from orecast.models.pca_bp import PcaBp
from orecast.models.recurrent import Recurrent
from orecast.models.regressor import Regressor
from orecast.models.ridge import Ridge
from orecast.models.sticky import Sticky
from orecast.models.tcn import Tcn
from orecast.models.tcn_attention import TcnAttention
from orecast.models.trees import Trees

# The group under which a package offers a model for study files.
ENTRY_POINTS = "orecast.models"
MODELS: dict[str, Model] = {
    "no-change": NoChange(),
    "ridge": Ridge(),
    "trees": Trees(),
    "sticky": Sticky(),
    "pca-bp": PcaBp(),
    "pca-bp-published": PcaBp(form="levels", hidden=tuple(range(2, 11)), decay=0, epochs=1000, min_gradient=1e-7),
    "arima": Arima(),
    "arima-published": Arima(form="levels"),
    "tcn": Tcn(),
    "tcn-published": published(Tcn(), starts=4),
    "tcn-attention": TcnAttention(),
    "tcn-attention-published": published(TcnAttention(), starts=4),
    "lstm": Recurrent(),
    "lstm-published": published(Recurrent(), window=33, starts=1),
    "gru": Recurrent(cell="gru"),
    "gru-published": published(Recurrent(cell="gru"), window=33, starts=1),
    "mla": Mla(),
    "mla-published": published(Mla(), starts=1, epochs=30, learning_rate=0.005),
    "seq2seq": SEQ2SEQ,
    "seq2seq-published": published(SEQ2SEQ, starts=1, epochs=30, learning_rate=0.005),
    "da-rnn": DA_RNN,
    "da-rnn-published": published(DA_RNN, starts=1, epochs=30, learning_rate=0.005),
    "chronos": Chronos(),
}


def plugin_names() -> list[str]:
    """List the models that other packages have added. None can replace one of ours."""
    return sorted({point.name.lower() for point in entry_points(group=ENTRY_POINTS)} - set(MODELS))


def model_named(name: str) -> Model:
    """Find a built-in model, or load one that a package has added."""
    if name in MODELS:
        return MODELS[name]
    for point in entry_points(group=ENTRY_POINTS):
        if point.name.lower() == name:
            try:
                found = point.load()
                return as_model(name, found() if isinstance(found, type) else found)
            except Exception as error:  # Another package's fault must be named as that.
                raise InputError("evaluation.bad_plugin", name=name, source=point.value, why=error) from error
    known = [*MODELS, *plugin_names()]
    nearest = get_close_matches(name, known, n=1, cutoff=0)[0]
    raise InputError("evaluation.unknown_model", name=name, nearest=nearest, known=known)


def as_model(name: str, given: object) -> Model:
    """Take a `Model` as it is, and wrap a scikit-learn regressor."""
    if isinstance(given, Model):
        return given
    if isinstance(given, type) or not all(hasattr(given, method) for method in ("fit", "predict", "get_params")):
        raise InputError("evaluation.not_a_model", name=name, found=reprlib.repr(given))
    return Regressor(estimator=given)
