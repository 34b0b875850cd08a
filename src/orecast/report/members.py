"""The sections on the ensemble's members: their weights, settings and training, and where they looked."""

import json
from dataclasses import dataclass

import pandas as pd

from orecast.backtest.result import Result
from orecast.forecasters.base import Fitted
from orecast.forecasters.registry import MODELS
from orecast.messages import translate
from orecast.report import charts
from orecast.report.backtest import model_name
from orecast.report.drawing import themed
from orecast.report.parts import Part, Section, render
from orecast.report.words import horizon_label, shown_horizons

MOST_ATTENDED = 20


@dataclass(frozen=True)
class Member:
    """One member's settings, and how its latest fit went."""

    name: str
    description: str
    settings: list[str]
    # Those that differ from the model's defaults.
    changed: list[str]
    notes: list[str]


@dataclass(frozen=True)
class Map:
    """Attention weights: a row for each choice, and a column for each lag, the oldest first."""

    title: str
    weights: pd.DataFrame
    # One figure for each row, and its heading.
    figures: pd.Series
    heading: str


def members_part(result: Result) -> Part:
    """Build the sections on the members and on their attention."""
    if not result.evaluation.folds:
        return Part()
    models = render(
        "models.html",
        result=result,
        standings={horizon_label(result, horizon): _standings(result, horizon) for horizon in shown_horizons(result)},
        members=[_member(name, fitted) for name, fitted in result.evaluation.fits.items()],
        losses={name: themed(charts.loss(curve), 150) for name, curve in charts.losses(result).items()},
    )
    maps = [_map(result, name, *level) for name, levels in result.attention.items() for level in levels.items()]
    return Part(
        sections=[
            Section("models", translate("analysis.models"), models),
            Section("attention", translate("analysis.attention"), render("attention.html", maps=maps)),
        ],
        sheets={translate("analysis.weights"): result.weights},
    )


def _standings(result: Result, horizon: int) -> pd.DataFrame:
    """List each model's weight and scores at one horizon."""
    weights = result.weights[result.weights.horizon == horizon].set_index("model").weight
    weights = weights.sort_values(ascending=False)
    table = pd.DataFrame({"weight": {"ensemble": None, **weights, "no-change": 1 - weights.sum()}})
    table = table.join(result.scores[result.scores.horizon == horizon].set_index("model"))
    return table.assign(model=table.index.map(model_name), ours=table.index == "ensemble")


def _member(name: str, fitted: Fitted) -> Member:
    """Describe a member's settings and its latest fit."""
    used = fitted.model.model_dump(mode="json")
    preset = MODELS[name] if type(MODELS.get(name)) is type(fitted.model) else type(fitted.model).model_construct()
    defaults = preset.model_dump(mode="json")
    settings = {key: f"{key} = {json.dumps(value, ensure_ascii=False)}" for key, value in used.items()}
    notes = [
        translate(f"analysis.note_{key}", value=value)
        for key in ("hidden", "epoch", "dead_starts")
        if (value := fitted.notes.get(key, "0")) != "0"
    ]
    stop = [translate(f"analysis.stop_{fitted.notes['stop']}")] if "stop" in fitted.notes else []
    changed = [text for key, text in settings.items() if used[key] != defaults.get(key)]
    # A user's own model is described by its docstring's first line.
    known = preset is MODELS.get(name)
    description = translate(f"models.{name}") if known else (type(fitted.model).__doc__ or "").partition("\n")[0]
    return Member(name, description, list(settings.values()), changed, notes + stop)


def _map(result: Result, model: str, level: str, weights: pd.DataFrame) -> Map:
    """Choose and order the rows of one level's attention for the page."""
    title = translate(f"analysis.attention_{level}", model=model)
    if level == "time":
        by_step = weights.T.rename(index=lambda step: translate("analysis.step", step=step)).iloc[:MOST_ATTENDED, ::-1]
        return Map(title, by_step, by_step.max(axis=1), translate("analysis.peak"))
    names = list(weights.mean(axis=1).nlargest(MOST_ATTENDED).index)
    if level == "variable" and (graph := result.evaluation.dataset.graph):
        names = graph.in_chain_order(names)
    shown = weights.loc[names].iloc[:, ::-1]
    return Map(title, shown, shown.mean(axis=1), translate("analysis.mean"))
