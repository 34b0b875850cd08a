"""The forecast, its range and the plans, if some series moved otherwise.

A change to a latest value goes through the fitted models. A path, which is a change reached over some steps, goes
through the pass-through that the data shows. Neither is a proven cause.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from orecast.backtest.distribution import QUANTILES, PredictiveDistribution
from orecast.backtest.ensemble import Evaluation
from orecast.config.decisions import split_change
from orecast.config.study import Study
from orecast.decisions.drift import Drift, expected_drift
from orecast.decisions.inventory.plans import Orders, replanned
from orecast.decisions.outlook import Outlook, Spend
from orecast.decisions.pass_through import MOST_LAGS, PassThrough
from orecast.features.signals import CLIP, make_features
from orecast.messages import InputError, figure
from orecast.panel.derived import formula, parts_first
from orecast.panel.panel import Panel

Changes = Mapping[str, float | str]
RECORD_COLUMNS = ["horizon", "count", "error", "error_given", "removed"]


@dataclass(frozen=True)
class Scenario:
    """The forecast and plans after some changes."""

    # By `series`, derived ones that follow a latest value among them: its latest `value`, the `change`, the `steps` of
    # its path or 0, and whether that is a move `beyond` what the models have seen or can tell apart.
    changes: pd.DataFrame
    # By `horizon`: `date`, the `forecast` as it stands, the forecast `what_if`, the `change`, and `q05` to `q95`.
    forecast: pd.DataFrame
    buying: Orders | None
    selling: Orders | None
    # By `horizon`, the backtest given the real paths of the series that have one here: the `count` of outcomes, the
    # forecast's `error`, the `error_given` the paths, and the share `removed`. Empty with no paths or too few outcomes.
    record: pd.DataFrame
    # By `date`, from the origin through every step: the `forecast` as it stands, and `what_if`.
    path: pd.DataFrame
    # Over the months of the study's `[outlook]`, if it has one.
    spend: Spend | None


@dataclass(frozen=True)
class PathEffect:
    """What a scenario's paths do to the latest forecast, at each step."""

    # It goes on past the longest horizon, until the paths have been passed through.
    shift: np.ndarray
    # The width of the range, over that of the forecast as it stands.
    width: np.ndarray
    record: pd.DataFrame


class ScenarioMaker:
    """Makes the scenarios of one run. Those with paths for the same drivers share one pass-through."""

    def __init__(self, study: Study, evaluation: Evaluation, outlook: Outlook | None) -> None:
        self.study = study
        self.evaluation = evaluation
        self.outlook = outlook
        self._fitted: dict[tuple[str, ...], tuple[PassThrough, pd.DataFrame]] = {}

    def make(self, stated: Changes) -> Scenario:
        """Apply the changes, and forecast and plan again with the same fits."""
        study = self.study
        evaluation = self.evaluation
        changes = _change_table(study, evaluation.timeline.panel, stated)
        at_once = np.where(changes["steps"] == 0, changes["change"], 0.0)
        response, clipped = _model_response(evaluation, at_once)
        effect = self._path_effect(changes[changes["steps"] > 0], response)
        shift = at_once[0] + _held(response, len(effect.shift)) + effect.shift
        steps = len(response)
        moved = moved_distribution(evaluation.ensemble, at_once[0], shift[:steps], effect.width)
        drift = with_path(expected_drift(evaluation, response), effect.shift[:steps])
        buying, selling = (replanned(evaluation, table, moved, drift) for table in (study.buying, study.selling))
        changes["beyond"] |= clipped & (changes["steps"] == 0)
        horizons = evaluation.timeline.horizons
        return Scenario(
            changes=changes[(changes["change"] != 0) | changes["series"].isin(stated)].reset_index(drop=True),
            forecast=_forecast_table(evaluation.ensemble, moved, horizons),
            buying=buying,
            selling=selling,
            record=effect.record[effect.record["horizon"].isin(horizons)].reset_index(drop=True),
            path=_path_table(evaluation.ensemble, moved),
            spend=self.outlook.spend_if(shift) if self.outlook else None,
        )

    def _path_effect(self, paths: pd.DataFrame, response: np.ndarray) -> PathEffect:
        """Work out how the rows of `changes` that have paths move the forecast and narrow its range."""
        distribution = self.evaluation.ensemble
        steps = np.arange(1, len(distribution.horizons) + 1)
        no_record = pd.DataFrame(columns=RECORD_COLUMNS)
        if paths.empty:
            return PathEffect(np.zeros(len(steps)), np.ones(len(steps)), no_record)
        until_settled = np.arange(1, max(len(steps), paths["steps"].max() + MOST_LAGS) + 1)
        reached = np.minimum(until_settled[:, None] / paths["steps"].to_numpy(), 1) * paths["change"].to_numpy()
        names = tuple(paths["series"])
        # The target's own path leaves nothing to forecast.
        if names[0] == self.study.target:
            expected = distribution.forecast[-1] - distribution.last[-1] + response
            return PathEffect(reached[:, 0] - _held(expected, len(reached)), np.zeros(len(steps)), no_record)
        if names not in self._fitted:
            fitted = PassThrough(self.evaluation, names)
            self._fitted[names] = (fitted, fitted.backtest())
        fitted, record = self._fitted[names]
        left = np.interp(steps, record["horizon"], 1 - record["removed"]) if len(record) else 1.0
        spread = distribution.standard_deviations(-1).clip(distribution.tick[-1])
        doubt = fitted.standard_error(reached[: len(steps)]) / spread
        return PathEffect(fitted.response(reached), np.hypot(left, doubt), record)


def _held(moves: np.ndarray, steps: int) -> np.ndarray:
    """Lengthen moves to so many steps, with the last one holding."""
    return np.pad(moves, (0, steps - len(moves)), "edge")


def _model_response(evaluation: Evaluation, change: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Find the models' [steps] response to changed latest values, and mark the changes that they clip."""
    panel = evaluation.modelled.timeline.panel
    if not change.any():
        return np.zeros(evaluation.dataset.steps), np.zeros(len(change), bool)
    level = _last_moved(panel.level, change / panel.factor[-1])
    features = make_features(replace(panel, quoted=_last_moved(panel.quoted, change), level=level))
    response = evaluation.respond(features) - evaluation.respond(evaluation.modelled.dataset.features)
    return response, np.abs(features.changes[-1]) >= CLIP


def with_path(drift: Drift, shift: np.ndarray) -> Drift:
    """Add a path's moves to the latest drift. They are taken as given, and so are not faded as a forecast's are."""
    return replace(drift, moves=_last_moved(drift.moves, np.diff(shift)))


def moved_distribution(
    distribution: PredictiveDistribution, jump: float, shift: np.ndarray, width: np.ndarray
) -> PredictiveDistribution:
    """Move the last price by `jump` and the latest forecast by `shift`, and scale its range by `width`."""
    spread = distribution.quantiles[-1] - distribution.forecast[-1, :, None]
    return replace(
        distribution,
        last=_last_moved(distribution.last, np.array(jump)),
        forecast=_last_moved(distribution.forecast, shift),
        quantiles=_last_moved(distribution.quantiles, shift[:, None] + (width[:, None] - 1) * spread),
    )


def _forecast_table(
    before: PredictiveDistribution, after: PredictiveDistribution, horizons: tuple[int, ...]
) -> pd.DataFrame:
    """Set the latest forecast under a scenario, with its quantiles, beside the forecast as it stands."""
    rows = after.table("ensemble", horizons).tail(len(horizons)).reset_index(drop=True)
    forecast = before.forecast[-1, rows["horizon"] - 1]
    prices = {"forecast": forecast, "what_if": rows["forecast"], "change": rows["forecast"] - forecast}
    return rows[["horizon", "date"]].assign(**prices).join(rows[QUANTILES])


def _path_table(before: PredictiveDistribution, after: PredictiveDistribution) -> pd.DataFrame:
    """List both forecasts at every step, after the last price."""
    prices = {"forecast": before, "what_if": after}
    columns = {name: np.r_[each.last[-1], each.forecast[-1]] for name, each in prices.items()}
    return pd.DataFrame({"date": np.r_[before.origins[-1:], before.dates[-1]], **columns})


def _last_moved(values: np.ndarray, change: np.ndarray) -> np.ndarray:
    """Copy an array with a change added to its last row."""
    return np.concatenate([values[:-1], values[-1:] + change])


def _change_table(study: Study, panel: Panel, stated: Changes) -> pd.DataFrame:
    """Work out each series' change. A derived series follows its parts' latest values, unless its change is stated."""
    latest = dict(zip(panel.names, panel.quoted[-1], strict=True))
    change = dict.fromkeys(panel.names, 0.0)
    steps = dict.fromkeys(panel.names, 0)
    for name in parts_first(study):
        spec = study.series[name]
        if name in stated:
            if np.isnan(latest[name]) or spec.kind == "category":
                raise InputError("what_if.no_value", name=name)
            change[name], steps[name] = split_change(stated[name], latest[name])
            if latest[name] + change[name] < 0 < np.nanmin(panel.quoted[:, panel.names.index(name)]) and not spec.sum:
                raise InputError("what_if.below_zero", name=name, found=stated[name], latest=figure(latest[name]))
        elif spec.derived:
            parts = (latest[part] + np.array([0, 0 if steps[part] else change[part]]) for part in spec.parts)
            before, after = formula(spec, *parts)
            change[name] = np.nan_to_num(after - before)
    beyond = [_unseen(panel, index, change[name], steps[name]) for index, name in enumerate(panel.names)]
    columns = {"change": list(change.values()), "beyond": beyond, "steps": list(steps.values())}
    return pd.DataFrame({"series": panel.names, "value": panel.quoted[-1], **columns})


def _unseen(panel: Panel, series: int, change: float, steps: int) -> bool:
    """Tell whether a change makes a move larger than any that the series has made in as many steps."""
    level = pd.Series(panel.level[:, series] * panel.factor[-1, series])
    moves = level.diff(min(max(steps, 1), len(level) - 1)).fillna(0)
    return bool(abs(change + (0 if steps else moves.iloc[-1])) > moves.abs().max())
