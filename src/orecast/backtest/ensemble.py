"""From a timeline and its members to every model's forecasts, the ensemble's among them.

The members' weights, learned only from errors already observed.

For each step, the outcomes are regressed on the members' past forecasts, with weights that are not negative and add up
to 1 at most. What they leave goes to no-change. Shares among near-equal forecasts are hard to learn, so they are held
close to a prior; their total is easy to learn, and its prior rises from next to nothing as the members prove useful.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import expit

from orecast.backtest.distribution import PredictiveDistribution, predictive_distribution, target_ticks, this_period
from orecast.backtest.splits import Schedule
from orecast.backtest.walk import Cache, Dataset, Fold, Progress, stack_folds, walk
from orecast.features.signals import CLIP, Features
from orecast.forecasters.base import Fitted, Model
from orecast.messages import Message
from orecast.panel.panel import Timeline
from orecast.stats import online_regression
from orecast.stats.online_regression import ewma, safe_divide


@dataclass(frozen=True)
class Evaluation:
    """Every model's walk over the panel, with the ensemble that they make."""

    timeline: Timeline
    dataset: Dataset
    schedule: Schedule
    # By member.
    folds: dict[str, list[Fold]]
    weights: dict[str, np.ndarray]
    # [n, steps]: the ensemble's forecasts, in `Features.sigma`.
    blend: np.ndarray
    # By member, and for no-change and the ensemble. The ensemble's has every step up to the longest horizon.
    distributions: dict[str, PredictiveDistribution]

    @property
    def ensemble(self) -> PredictiveDistribution:
        """The ensemble's predictive distribution, from which every figure, warning and plan is read."""
        return self.distributions["ensemble"]

    @property
    def fits(self) -> dict[str, Fitted]:
        """The fits behind the latest forecast."""
        return {name: fitted for name, folds in self.folds.items() if (fitted := folds[-1].fitted)}

    @property
    def failures(self) -> tuple[Message, ...]:
        """A sentence for each member that failed at some origins."""
        origins = self.timeline.panel.origins
        found = []
        for name, folds in self.folds.items():
            if why := next((fold.failure for fold in folds if fold.failure), None):
                lost = np.isnan(stack_folds(folds)[:, 0])
                found.append(Message("evaluation.failed", name=name, count=lost.sum(), first=origins[lost][0], why=why))
        return tuple(found)

    def respond(self, features: Features, row: int = -1) -> np.ndarray:
        """Forecast the price change from the last row of `features`, with the fits and weights in force at `row`."""
        moves = np.zeros(self.dataset.steps)
        for name, fitted in self._weighed(row).items():
            moves += self.weights[name][row] * fitted.predict(features, len(features) - 1)[0]
        return moves * features.quoted_sigma(self.dataset.steps)[-1]

    def drivers(self, row: int = -1) -> list[int]:
        """List the drivers that the ensemble reads at panel `row`."""
        return sorted({driver for fitted in self._weighed(row).values() for driver in fitted.drivers})

    def _weighed(self, row: int) -> dict[str, Fitted]:
        """Select the fits that have any weight at panel `row`."""
        row %= len(self.dataset.features)
        fits = {name: next(f.fitted for f in folds if row < f.split.stop) for name, folds in self.folds.items()}
        return {name: fitted for name, fitted in fits.items() if fitted and self.weights[name][row].any()}

    def backtest(self) -> pd.DataFrame:
        """Build the long table over the scored origins, without one that lies inside an open period."""
        scored = self.schedule.scored
        count = len(self.dataset.features) - bool(self.timeline.open_period)
        table = self._table(self.timeline.horizons)
        return table[(table.index >= scored.start) & (table.index < min(scored.stop, count))].reset_index(drop=True)

    def latest(self) -> pd.DataFrame:
        """Build the long table at the latest origin."""
        row = len(self.dataset.features) - 1
        period = self.timeline.open_period
        tables = [self._table(self.timeline.horizons).loc[[row]]]
        if period:
            tick = self.ensemble.tick[-1]
            tables.insert(0, this_period(self._table([1]).loc[[row]].reset_index(drop=True), period, tick))
        place = {name: index for index, name in enumerate(self.distributions)}
        return pd.concat(tables).sort_values(
            "model", key=lambda name: name.map(place), kind="stable", ignore_index=True
        )

    def _table(self, horizons: Sequence[int]) -> pd.DataFrame:
        """Build the long table of every model at these horizons."""
        return pd.concat([distribution.table(name, horizons) for name, distribution in self.distributions.items()])


def evaluate(
    timeline: Timeline,
    dataset: Dataset,
    schedule: Schedule,
    members: Mapping[str, Model],
    seed: int,
    cache: Cache | None = None,
    progress: Progress | None = None,
) -> Evaluation:
    """Walk the members over the schedule, blend them, and put a range around every forecast."""
    folds = walk(members, dataset, schedule.splits, seed, cache, progress)
    moves = np.array([stack_folds(folds[name]) for name in members]).reshape(-1, *dataset.moves.shape)
    weights = learn_weights(list(members.values()), moves, dataset)
    first = min(schedule.scored.start, len(dataset.features) - 1)
    blend = np.sum(weights * np.nan_to_num(moves), axis=0)
    shown = sorted({1, *timeline.horizons})
    ticks = target_ticks(timeline.panel)
    distributions = {
        "ensemble": predictive_distribution(timeline, dataset, blend, range(1, dataset.steps + 1), first, ticks)
    }
    for name, scaled in {"no-change": np.zeros_like(blend), **dict(zip(members, moves, strict=True))}.items():
        distributions[name] = predictive_distribution(timeline, dataset, scaled, shown, first, ticks)
    return Evaluation(
        timeline, dataset, schedule, folds, dict(zip(members, weights, strict=True)), blend, distributions
    )


HALF_LIFE_YEARS = 4
# How many separate outcomes of a typical size the prior is worth: for the shares, and for their total.
SHARE_PENALTY = 15.0
TOTAL_PENALTY = 6.0


def prior_shares(models: Sequence[Model], step: int) -> np.ndarray:
    """Divide the ensemble among its members by their votes."""
    votes = np.array([model.prior_votes(step) for model in models])
    return safe_divide(votes, votes.sum())


def learn_weights(models: Sequence[Model], forecasts: np.ndarray, dataset: Dataset) -> np.ndarray:
    """Learn the [members, n, steps] weights from forecasts of that shape, which are NaN where a member failed."""
    if not models:
        return forecasts
    relative_volatility = dataset.features.scale / dataset.features.size
    counts = safe_divide(relative_volatility, ewma(relative_volatility, 1000))
    steps = [_step_weights(models, forecasts[..., h - 1].T, dataset, counts, h) for h in range(1, dataset.steps + 1)]
    return np.stack(steps).T * np.isfinite(forecasts)


def _step_weights(
    models: Sequence[Model], forecasts: np.ndarray, dataset: Dataset, counts: np.ndarray, step: int
) -> np.ndarray:
    """Learn the members' weights for one step, by an online non-negative regression around their prior."""
    moves = dataset.moves[:, step - 1].clip(-CLIP, CLIP)
    shares = prior_shares(models, step)
    xtx, xty = online_regression.moments(
        np.nan_to_num(forecasts), moves, counts, step, HALF_LIFE_YEARS * dataset.features.per_year
    )
    t_statistic = safe_divide(xty @ shares, np.sqrt(np.maximum(xtx @ shares @ shares, 0)))
    prior = expit(1.5 * (t_statistic - 1))[:, None] * shares
    penalty = SHARE_PENALTY * np.eye(len(models)) - (SHARE_PENALTY - TOTAL_PENALTY) / len(models)
    found = online_regression.solve_non_negative(xtx, xty, prior, penalty)
    return online_regression.by_row(found / np.maximum(found.sum(axis=1, keepdims=True), 1), len(moves))
