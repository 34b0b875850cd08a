"""Every model by name, and which of them a run uses. A preset is the same code with other settings."""

import reprlib
from collections.abc import Mapping, Sequence
from difflib import get_close_matches
from importlib.metadata import entry_points

from orecast.config.base import validate
from orecast.config.study import Study
from orecast.forecasters.arima import Arima
from orecast.forecasters.base import Model, NoChange
from orecast.forecasters.chronos import Chronos
from orecast.forecasters.mla import DA_RNN, SEQ2SEQ, Mla
from orecast.forecasters.neural import published
from orecast.forecasters.pca_bp import PcaBp
from orecast.forecasters.pooled import Pooled
from orecast.forecasters.recurrent import Recurrent
from orecast.forecasters.regressor import Regressor
from orecast.forecasters.ridge import Ridge
from orecast.forecasters.sticky import Sticky
from orecast.forecasters.tcn import Tcn, TcnAttention
from orecast.forecasters.trees import Trees
from orecast.messages import InputError

# The group under which a package offers a model for study files.
ENTRY_POINTS = "orecast.models"
MODELS: dict[str, Model] = {
    "no-change": NoChange(),
    "pooled": Pooled(),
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


# Written by every run, so naming them adds no member.
ALWAYS = ("ensemble", "no-change")
# The pooled model knows how prices usually behave. Ridge finds what is peculiar to one target and its own drivers.
DEFAULT_MEMBERS = ("pooled", "ridge")


def default_members(study: Study) -> list[str]:
    """Name the members of a study that names none. Of these, only `trees` reads a series of categories."""
    has_categories = any(spec.kind == "category" for spec in study.series.values())
    return [*DEFAULT_MEMBERS, "trees"] if has_categories else [*DEFAULT_MEMBERS]


def choose_members(study: Study) -> dict[str, Model]:
    """Build the study's members, in the table's order, so that the order of their naming changes nothing."""
    stated = {name: configured(name, study) for name in study.models}
    named = default_members(study) if study.members is None else _named(study.members)
    order = [*(name for name in MODELS if name in named), *sorted(set(named) - set(MODELS))]
    members = {name: stated.get(name) or model_named(name) for name in order if name not in ALWAYS}
    for model in members.values():
        model.check_installed()
    return members


def configured(name: str, study: Study) -> Model:
    """Build a model with the settings that the study gives it."""
    preset = model_named(name)
    return validate(type(preset), {**preset.model_dump(), **study.models.get(name, {})}, f"models.{name}")


def _named(names: Sequence[str]) -> list[str]:
    """Normalise the names that the user typed, and expand "all"."""
    everything = [name for name, model in MODELS.items() if not model.pretrained]
    spelled = [name.strip().lower() for name in names]
    return [model for name in spelled if name not in ALWAYS for model in (everything if name == "all" else [name])]


def own_members(given: Mapping[str, object], study: Study) -> dict[str, Model]:
    """Turn the user's own models, regressors and names of built-in models into members, in the order of their names."""
    if not given or not all(isinstance(name, str) and name.strip() and name not in ALWAYS for name in given):
        raise InputError("evaluation.member_names", reserved=list(ALWAYS))
    members = {
        name: configured(each.strip().lower(), study) if isinstance(each, str) else as_model(name, each)
        for name, each in sorted(given.items())
    }
    for model in members.values():
        model.check_installed()
    return members
