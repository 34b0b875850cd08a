"""The sections on the ensemble's members: their weights, settings and training, and where they looked."""

import json
from dataclasses import dataclass

import pandas as pd

from orecast.messages import say
from orecast.models.base import Fitted
from orecast.models.registry import MODELS
from orecast.pipeline.result import Result
from orecast.report import charts
from orecast.report.backtest import model_name
from orecast.report.calls import shown_horizons, when
from orecast.report.drawing import themed
from orecast.report.pages import render
from orecast.report.parts import Part, Section

MOST_ATTENDED = 20


@dataclass(frozen=True)
class Member:
    name: str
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
    if not result.evaluation.folds:
        return Part()
    models = render(
        "models.html",
        result=result,
        standings={when(result, horizon): _standings(result, horizon) for horizon in shown_horizons(result)},
        members=[_member(name, fitted) for name, fitted in result.evaluation.fits.items()],
        losses={name: themed(charts.loss(curve), 150) for name, curve in charts.losses(result).items()},
    )
    maps = [_map(result, name, *level) for name, levels in result.attention.items() for level in levels.items()]
    return Part(
        sections=[
            Section("models", say("analysis.models"), models),
            Section("attention", say("analysis.attention"), render("attention.html", maps=maps)),
        ],
        sheets={say("analysis.weights"): result.weights},
    )


def _standings(result: Result, horizon: int) -> pd.DataFrame:
    weights = result.weights[result.weights.horizon == horizon].set_index("model").weight
    weights = weights.sort_values(ascending=False)
    table = pd.DataFrame({"weight": {"ensemble": None, **weights, "no-change": 1 - weights.sum()}})
    table = table.join(result.scores[result.scores.horizon == horizon].set_index("model"))
    return table.assign(model=table.index.map(model_name), ours=table.index == "ensemble")


def _member(name: str, fitted: Fitted) -> Member:
    used = fitted.model.model_dump(mode="json")
    preset = MODELS[name] if type(MODELS.get(name)) is type(fitted.model) else type(fitted.model).model_construct()
    defaults = preset.model_dump(mode="json")
    settings = {key: f"{key} = {json.dumps(value, ensure_ascii=False)}" for key, value in used.items()}
    notes = [
        say(f"analysis.note_{key}", value=value)
        for key in ("hidden", "epoch", "dead_starts")
        if (value := fitted.notes.get(key, "0")) != "0"
    ]
    stop = [say(f"analysis.stop_{fitted.notes['stop']}")] if "stop" in fitted.notes else []
    changed = [text for key, text in settings.items() if used[key] != defaults.get(key)]
    return Member(name, list(settings.values()), changed, notes + stop)


def _map(result: Result, model: str, level: str, weights: pd.DataFrame) -> Map:
    title = say(f"analysis.attention_{level}", model=model)
    if level == "time":
        by_step = weights.T.rename(index=lambda step: say("analysis.step", step=step)).iloc[:MOST_ATTENDED, ::-1]
        return Map(title, by_step, by_step.max(axis=1), say("analysis.peak"))
    names = list(weights.mean(axis=1).nlargest(MOST_ATTENDED).index)
    if level == "variable" and (graph := result.evaluation.history.graph):
        names = graph.in_chain_order(names)
    shown = weights.loc[names].iloc[:, ::-1]
    return Map(title, shown, shown.mean(axis=1), say("analysis.mean"))
