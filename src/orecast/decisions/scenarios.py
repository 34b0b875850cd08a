"""The forecast and the plans, had the latest value of some series been different. It is the models' response only."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from orecast.backtest.ensemble import Evaluation
from orecast.config.decisions import WhatIfConfig
from orecast.config.study import Study
from orecast.decisions.drift import expected_drift
from orecast.decisions.inventory.plans import Orders, Planner
from orecast.features.signals import CLIP, make_features
from orecast.messages import InputError
from orecast.panel.derived import formula, parts_first
from orecast.panel.panel import Panel


@dataclass(frozen=True)
class Scenario:
    """The forecast and plans after a change to some latest values."""

    # By `series`, derived ones that follow among them: its latest `value`, the `change`, and whether that makes a move
    # `beyond` what the models have seen or can tell apart.
    changes: pd.DataFrame
    # By `horizon`: `date`, the `forecast` as it stands, the forecast `what_if`, and the `change`.
    forecast: pd.DataFrame
    buying: Orders | None
    selling: Orders | None


def make_scenario(study: Study, evaluation: Evaluation, keys: WhatIfConfig) -> Scenario:
    """Change the latest values, and forecast and plan again with the same fits."""
    panel = evaluation.timeline.panel
    distribution = evaluation.ensemble
    change = _changes(study, panel, keys.changes)
    features = make_features(
        replace(
            panel, quoted=_last_moved(panel.quoted, change), level=_last_moved(panel.level, change / panel.factor[-1])
        )
    )
    response = evaluation.respond(features) - evaluation.respond(evaluation.dataset.features)
    shift = change[0] + response
    drift = expected_drift(evaluation, response)
    moved = replace(
        distribution,
        last=_last_moved(distribution.last, change[0]),
        forecast=_last_moved(distribution.forecast, shift),
        quantiles=_last_moved(distribution.quantiles, shift[:, None]),
    )
    buying, selling = (
        Planner(evaluation, yard, moved, drift).today() if yard else None for yard in (study.buying, study.selling)
    )
    beyond = _unseen(panel, change) | (np.abs(features.changes[-1]) >= CLIP)
    changes = pd.DataFrame({"series": panel.names, "value": panel.quoted[-1], "change": change, "beyond": beyond})
    prices = {"forecast": distribution.forecast[-1], "what_if": moved.forecast[-1], "change": shift}
    forecast = pd.DataFrame({"horizon": distribution.horizons, "date": distribution.dates[-1], **prices})
    return Scenario(
        changes[(change != 0) | changes["series"].isin(keys.changes)].reset_index(drop=True),
        forecast[forecast["horizon"].isin(evaluation.timeline.horizons)].reset_index(drop=True),
        buying,
        selling,
    )


def _last_moved(values: np.ndarray, change: np.ndarray) -> np.ndarray:
    """Copy an array with a change added to its last row."""
    return np.concatenate([values[:-1], values[-1:] + change])


def _changes(study: Study, panel: Panel, stated: Mapping[str, float | str]) -> np.ndarray:
    """Work out each series' change. A derived series follows its parts, unless its own change is stated."""
    latest = dict(zip(panel.names, panel.quoted[-1], strict=True))
    change = dict.fromkeys(panel.names, 0.0)
    for name in parts_first(study):
        spec = study.series[name]
        amount = stated.get(name)
        if amount is not None:
            if np.isnan(latest[name]) or spec.kind == "category":
                raise InputError("what_if.no_value", name=name)
            change[name] = abs(latest[name]) * float(amount[:-1]) / 100 if isinstance(amount, str) else amount
        elif spec.derived:
            before, after = formula(spec, *(latest[part] + np.array([0, change[part]]) for part in spec.parts))
            change[name] = np.nan_to_num(after - before)
    return np.array(list(change.values()))


def _unseen(panel: Panel, change: np.ndarray) -> np.ndarray:
    """Mark the changes that make a move larger than any in the series' history."""
    moves = np.nan_to_num(np.diff(panel.level, axis=0)) * panel.factor[-1]
    return np.abs(moves[-1] + change) > np.abs(moves).max(axis=0)
