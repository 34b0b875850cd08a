"""The forecast and the plans, had the latest value of some series been different. It is the models' response only."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from orecast.decisions.drift import expected_drift
from orecast.decisions.plans import Orders, Planner
from orecast.evaluation.evaluate import Evaluation
from orecast.features.inputs import make_inputs
from orecast.features.signals import CLIP
from orecast.messages import InputError
from orecast.study.decisions import WhatIf
from orecast.study.study import Study
from orecast.timeline.derived import formula, parts_first
from orecast.timeline.panel import Panel


@dataclass(frozen=True)
class Scenario:
    # By `series`, derived ones that follow among them: its latest `value`, the `change`, and whether that makes a move
    # `beyond` what the models have seen or can tell apart.
    changes: pd.DataFrame
    # By `horizon`: `date`, the `forecast` as it stands, the forecast `what_if`, and the `change`.
    forecast: pd.DataFrame
    buying: Orders | None
    selling: Orders | None


def make_scenario(study: Study, evaluation: Evaluation, keys: WhatIf) -> Scenario:
    panel, outlook = evaluation.timeline.panel, evaluation.ensemble
    change = _changes(study, panel, keys.changes)
    inputs = make_inputs(
        replace(
            panel, quoted=_last_moved(panel.quoted, change), level=_last_moved(panel.level, change / panel.factor[-1])
        )
    )
    response = evaluation.respond(inputs) - evaluation.respond(evaluation.history.inputs)
    shift, drift = change[0] + response, expected_drift(evaluation, response)
    moved = replace(
        outlook,
        last=_last_moved(outlook.last, change[0]),
        forecast=_last_moved(outlook.forecast, shift),
        quantiles=_last_moved(outlook.quantiles, shift[:, None]),
    )
    buying, selling = (
        Planner(evaluation, yard, moved, drift).today() if yard else None for yard in (study.buying, study.selling)
    )
    beyond = _unseen(panel, change) | (np.abs(inputs.changes[-1]) >= CLIP)
    changes = pd.DataFrame({"series": panel.names, "value": panel.quoted[-1], "change": change, "beyond": beyond})
    prices = {"forecast": outlook.forecast[-1], "what_if": moved.forecast[-1], "change": shift}
    forecast = pd.DataFrame({"horizon": outlook.horizons, "date": outlook.dates[-1], **prices})
    return Scenario(
        changes[(change != 0) | changes["series"].isin(keys.changes)].reset_index(drop=True),
        forecast[forecast["horizon"].isin(evaluation.timeline.horizons)].reset_index(drop=True),
        buying,
        selling,
    )


def _last_moved(values: np.ndarray, change: np.ndarray) -> np.ndarray:
    return np.concatenate([values[:-1], values[-1:] + change])


def _changes(study: Study, panel: Panel, stated: Mapping[str, float | str]) -> np.ndarray:
    """[series]. A derived series follows its parts, unless its own change is stated."""
    latest, change = dict(zip(panel.names, panel.quoted[-1], strict=True)), dict.fromkeys(panel.names, 0.0)
    for name in parts_first(study):
        spec, amount = study.series[name], stated.get(name)
        if amount is not None:
            if np.isnan(latest[name]) or spec.kind == "category":
                raise InputError("what_if.no_value", name=name)
            change[name] = abs(latest[name]) * float(amount[:-1]) / 100 if isinstance(amount, str) else amount
        elif spec.derived:
            before, after = formula(spec, *(latest[part] + np.array([0, change[part]]) for part in spec.parts))
            change[name] = np.nan_to_num(after - before)
    return np.array(list(change.values()))


def _unseen(panel: Panel, change: np.ndarray) -> np.ndarray:
    moves = np.nan_to_num(np.diff(panel.level, axis=0)) * panel.factor[-1]
    return np.abs(moves[-1] + change) > np.abs(moves).max(axis=0)
