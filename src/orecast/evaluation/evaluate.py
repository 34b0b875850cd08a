"""From a timeline and its members to every model's forecasts, the ensemble's among them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from orecast.evaluation import ensemble
from orecast.evaluation.cache import Cache
from orecast.evaluation.outlook import Outlook, make_outlook, target_ticks, this_period
from orecast.evaluation.schedule import Schedule
from orecast.evaluation.walk import Fold, History, Progress, joined, walk
from orecast.features.inputs import Inputs
from orecast.messages import Message
from orecast.models.base import Fitted, Model
from orecast.timeline.panel import Timeline


@dataclass(frozen=True)
class Evaluation:
    timeline: Timeline
    history: History
    schedule: Schedule
    # By member.
    folds: dict[str, list[Fold]]
    weights: dict[str, np.ndarray]
    # [n, steps]: the ensemble's forecasts, in `Inputs.units`.
    blend: np.ndarray
    # By member, and for no-change and the ensemble. The ensemble's has every step up to the longest horizon.
    outlooks: dict[str, Outlook]

    @property
    def ensemble(self) -> Outlook:
        """The ensemble's predictive distribution, from which every figure, warning and plan is read."""
        return self.outlooks["ensemble"]

    @property
    def fits(self) -> dict[str, Fitted]:
        """The fits behind the latest forecast."""
        return {name: fitted for name, folds in self.folds.items() if (fitted := folds[-1].fitted)}

    @property
    def failures(self) -> tuple[Message, ...]:
        origins, found = self.timeline.panel.origins, []
        for name, folds in self.folds.items():
            if why := next((fold.failure for fold in folds if fold.failure), None):
                lost = np.isnan(joined(folds)[:, 0])
                found.append(Message("evaluation.failed", name=name, count=lost.sum(), first=origins[lost][0], why=why))
        return tuple(found)

    def respond(self, inputs: Inputs, row: int = -1) -> np.ndarray:
        """[steps]: the move in price that the ensemble of panel `row` expects from the end of `inputs`."""
        moves = np.zeros(self.history.steps)
        for name, fitted in self._weighed(row).items():
            moves += self.weights[name][row] * fitted.predict(inputs, len(inputs) - 1)[0]
        return moves * inputs.quoted_units(self.history.steps)[-1]

    def drivers(self, row: int = -1) -> list[int]:
        """Those that the ensemble of panel `row` reads."""
        return sorted({driver for fitted in self._weighed(row).values() for driver in fitted.drivers})

    def _weighed(self, row: int) -> dict[str, Fitted]:
        row %= len(self.history.inputs)
        fits = {name: next(f.fitted for f in folds if row < f.segment.stop) for name, folds in self.folds.items()}
        return {name: fitted for name, fitted in fits.items() if fitted and self.weights[name][row].any()}

    def backtest(self) -> pd.DataFrame:
        """The long table over the scored origins. An origin inside an open period is no like of the others."""
        scored, count = self.schedule.scored, len(self.history.inputs) - bool(self.timeline.open_period)
        table = self._table(self.timeline.horizons)
        return table[(table.index >= scored.start) & (table.index < min(scored.stop, count))].reset_index(drop=True)

    def latest(self) -> pd.DataFrame:
        """The long table at the latest origin."""
        row, period = len(self.history.inputs) - 1, self.timeline.open_period
        tables = [self._table(self.timeline.horizons).loc[[row]]]
        if period:
            tick = self.ensemble.tick[-1]
            tables.insert(0, this_period(self._table([1]).loc[[row]].reset_index(drop=True), period, tick))
        place = {name: index for index, name in enumerate(self.outlooks)}
        return pd.concat(tables).sort_values(
            "model", key=lambda name: name.map(place), kind="stable", ignore_index=True
        )

    def _table(self, horizons: Sequence[int]) -> pd.DataFrame:
        return pd.concat([outlook.table(name, horizons) for name, outlook in self.outlooks.items()])


def evaluate(
    timeline: Timeline,
    history: History,
    schedule: Schedule,
    members: Mapping[str, Model],
    seed: int,
    cache: Cache | None = None,
    progress: Progress | None = None,
) -> Evaluation:
    folds = walk(members, history, schedule.segments, seed, cache, progress)
    moves = np.array([joined(folds[name]) for name in members]).reshape(-1, *history.moves.shape)
    weights = ensemble.weights(list(members.values()), moves, history)
    first = min(schedule.scored.start, len(history.inputs) - 1)
    blend = np.sum(weights * np.nan_to_num(moves), axis=0)
    shown = sorted({1, *timeline.horizons})
    ticks = target_ticks(timeline.panel)
    outlooks = {"ensemble": make_outlook(timeline, history, blend, range(1, history.steps + 1), first, ticks)}
    for name, scaled in {"no-change": np.zeros_like(blend), **dict(zip(members, moves, strict=True))}.items():
        outlooks[name] = make_outlook(timeline, history, scaled, shown, first, ticks)
    return Evaluation(timeline, history, schedule, folds, dict(zip(members, weights, strict=True)), blend, outlooks)
