"""Which models a run uses, with the settings that the study gives them."""

from collections.abc import Sequence
from difflib import get_close_matches

from orecast.messages import InputError
from orecast.models.base import Model
from orecast.models.registry import MODELS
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
    models = {**MODELS, **{_known(name): configured(name, study) for name in study.models}}
    named = default_members(panel) if study.members is None else _named(study.members)
    members = {name: model for name, model in models.items() if name in named and name not in ALWAYS}
    for model in members.values():
        model.check_installed()
    return members


def configured(name: str, study: Study) -> Model:
    preset = MODELS[_known(name)]
    return validate(type(preset), {**preset.model_dump(), **study.models.get(name, {})}, f"models.{name}")


def _named(names: Sequence[str]) -> list[str]:
    everything = [name for name, model in MODELS.items() if not model.pretrained]
    spelled = [name.strip().lower() for name in names]
    return [
        model for name in spelled if name not in ALWAYS for model in (everything if name == "all" else [_known(name)])
    ]


def _known(name: str) -> str:
    if name not in MODELS:
        nearest = get_close_matches(name, MODELS, n=1, cutoff=0)[0]
        raise InputError("evaluation.unknown_model", name=name, nearest=nearest, known=list(MODELS))
    return name
