"""Which models a run uses, with the settings that the study gives them."""

from collections.abc import Mapping, Sequence

from orecast.messages import InputError
from orecast.models.base import Model
from orecast.models.registry import MODELS, as_model, model_named
from orecast.study.study import Study
from orecast.study.validation import validate
from orecast.timeline.panel import Panel

# Written by every run, so naming them adds no member.
ALWAYS = ("ensemble", "no-change")


def default_members(panel: Panel) -> list[str]:
    markets = {column.market for column in panel.columns} - {None}
    return ["ridge", "trees", "sticky", "tcn"] + ["pca-bp"] * (panel.step != "daily") + ["mla"] * (len(markets) > 1)


def choose_members(study: Study, panel: Panel) -> dict[str, Model]:
    """In the table's order, so that the order in which they were named changes nothing."""
    stated = {name: configured(name, study) for name in study.models}
    named = default_members(panel) if study.members is None else _named(study.members)
    order = [*(name for name in MODELS if name in named), *sorted(set(named) - set(MODELS))]
    members = {name: stated.get(name) or model_named(name) for name in order if name not in ALWAYS}
    for model in members.values():
        model.check_installed()
    return members


def configured(name: str, study: Study) -> Model:
    preset = model_named(name)
    return validate(type(preset), {**preset.model_dump(), **study.models.get(name, {})}, f"models.{name}")


def _named(names: Sequence[str]) -> list[str]:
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
