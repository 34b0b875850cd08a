"""From a pool of targets and its members to every model's forecasts, the ensemble's among them.

The members' weights are shared by the targets, and learned only from errors already observed. For each step, all
targets' outcomes are regressed on the members' past forecasts, with weights that are not negative and add up to 1 at
most. What they leave goes to no-change. The weights are held close to a prior, in which a member that starts from
nothing has next to no weight until such members prove useful, and the pooled model has all the rest.
"""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np
import pandas as pd
from scipy.special import expit

from orecast.backtest.calibration import ScaledForecasts
from orecast.backtest.distribution import PredictiveDistribution, predictive_distributions, target_ticks, this_period
from orecast.backtest.joint import JointDistribution, reconcile
from orecast.backtest.splits import FEWEST_TRAINING_ROWS, FEWEST_VALUES, Schedule, joint_splits
from orecast.backtest.walk import Cache, Dataset, Fold, Progress, Refit, stack_folds, walk_targets
from orecast.features.signals import CLIP, Features
from orecast.forecasters.base import Fitted, JointModel, Model
from orecast.forecasters.pooled import REDUNDANCY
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
    distributions: Mapping[str, PredictiveDistribution]
    # Of the whole pool's ensembles, at their latest origins.
    joint: JointDistribution
    # For a study of averages, the evaluation of the target's own rows, where that is needed.
    each_row: "Evaluation | None" = None

    @property
    def modelled(self) -> "Evaluation":
        """The evaluation whose rows the models read: this one, unless it averages another's forecasts."""
        return self

    def from_modelled(self, moves: np.ndarray) -> np.ndarray:
        """Turn moves at the rows and steps of `modelled` into moves at this evaluation's."""
        return moves

    def at_same_lead(self, verdicts: pd.DataFrame) -> pd.DataFrame:
        """Give the verdicts that hold for the latest forecast, from those of the backtest's origins."""
        return verdicts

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
        fits = self._weighed(row).values()
        ahead = self.timeline.panel.known_ahead_series if any(fitted.known_ahead_effect for fitted in fits) else []
        return sorted({driver for fitted in fits for driver in fitted.drivers} | set(ahead))

    def _weighed(self, row: int) -> dict[str, Fitted]:
        """Select the fits that have any weight at panel `row`."""
        row %= len(self.dataset.features)
        fits = {name: next(f.fitted for f in folds if row < f.split.stop) for name, folds in self.folds.items()}
        return {name: fitted for name, fitted in fits.items() if fitted and self.weights[name][row].any()}

    def backtest(self, models: Collection[str]) -> pd.DataFrame:
        """Build these models' long table over the scored origins, without one that lies inside an open period."""
        scored = self.schedule.scored
        count = len(self.dataset.features) - bool(self.timeline.open_period)
        rows = range(scored.start, min(scored.stop, count))
        return self._table(models, self.timeline.horizons, rows).reset_index(drop=True)

    def latest(self, models: Collection[str]) -> pd.DataFrame:
        """Build these models' long table at the latest origin."""
        table = self._table(models, self.timeline.horizons)
        if not self.timeline.open_period:
            return table.reset_index(drop=True)
        place = {name: index for index, name in enumerate(models)}
        return pd.concat([self._this_period(models), table]).sort_values(
            "model", key=lambda name: name.map(place), kind="stable", ignore_index=True
        )

    def _this_period(self, models: Collection[str]) -> pd.DataFrame:
        """Build these models' long table of the period under way."""
        assert self.timeline.open_period
        ahead = self._table(models, [1]).reset_index(drop=True)
        return this_period(ahead, self.timeline.open_period, self.ensemble.tick[-1])

    def _table(self, models: Collection[str], horizons: Sequence[int], rows: range | None = None) -> pd.DataFrame:
        """Build these models' long table at these horizons and panel rows. The default is the latest row."""
        count = len(self.dataset.features)
        rows = range(count - 1, count) if rows is None else rows
        return pd.concat([self.distributions[name].table(name, horizons, rows) for name in models])


@dataclass(frozen=True)
class _OnDemand(Mapping[str, PredictiveDistribution]):
    """One target's distributions. Only scores read the members', so each is calibrated when it is first asked for."""

    names: tuple[str, ...]
    target: int
    # From a model's name to its distribution for each of the pool's targets.
    of_pool: Callable[[str], list[PredictiveDistribution]]

    def __getitem__(self, name: str) -> PredictiveDistribution:
        if name not in self.names:
            raise KeyError(name)
        return self.of_pool(name)[self.target]

    def __iter__(self) -> Iterator[str]:
        return iter(self.names)

    def __len__(self) -> int:
        return len(self.names)

    def __reduce__(self) -> tuple[type, tuple[dict[str, PredictiveDistribution]]]:
        """Go to another process as a plain dictionary, without the rest of the pool."""
        return dict, (dict(self),)


@dataclass(frozen=True)
class TargetPlan:
    """One target, ready to be walked."""

    timeline: Timeline
    dataset: Dataset
    schedule: Schedule
    # The same names for every target. Tuning may give each its own settings, except in a joint model.
    members: Mapping[str, Model]


def evaluate(
    plans: Sequence[TargetPlan], seed: int, cache: Cache | None = None, progress: Progress | None = None
) -> list[Evaluation]:
    """Walk and blend the members, and put a range around every forecast.

    The targets have the same frequency and horizons. One target is the smallest pool.
    """
    folds = walk_targets(_refits(plans), [plan.dataset for plan in plans], seed, cache, progress)
    moves = [_member_moves(plan, own) for plan, own in zip(plans, folds, strict=True)]
    weights = learn_weights(plans, moves)
    return _blended(plans, folds, moves, weights)


def _refits(plans: Sequence[TargetPlan]) -> list[Refit]:
    """List every member's fits. One with no prior is fitted only on the targets that have the rows for it."""
    joint = {name: model for name, model in plans[0].members.items() if isinstance(model, JointModel)}
    panels = [plan.timeline.panel for plan in plans]
    fewest = FEWEST_TRAINING_ROWS + plans[0].dataset.steps
    refits = []
    for name, model in joint.items():
        for splits in joint_splits(panels, [plan.schedule for plan in plans], 0 if model.has_prior else fewest):
            ready = {target: split for target, split in enumerate(splits) if model.has_prior or split.refit >= fewest}
            refits.append(Refit(name, model, ready))
    for target, plan in enumerate(plans):
        if len(plan.dataset.features) > fewest:
            own = {name: model for name, model in plan.members.items() if name not in joint}
            refits += [Refit(name, own[name], {target: split}) for split in plan.schedule.splits for name in own]
    return [refit for refit in refits if refit.served]


def _member_moves(plan: TargetPlan, folds: Mapping[str, list[Fold]]) -> np.ndarray:
    """Stack the [members, n, steps] forecasts. A member that has too few rows to begin says no change."""
    shape = plan.dataset.moves.shape
    moves = [stack_folds(folds[name]) if name in folds else np.zeros(shape) for name in plan.members]
    return np.array(moves).reshape(-1, *shape)


def _blended(
    plans: Sequence[TargetPlan],
    folds: Sequence[Mapping[str, list[Fold]]],
    moves: Sequence[np.ndarray],
    weights: Sequence[np.ndarray],
) -> list[Evaluation]:
    """Blend each target's members, and give the blend and each member its predictive distribution."""
    timelines = [plan.timeline for plan in plans]
    ticks = [target_ticks(timeline.panel) for timeline in timelines]

    def distributions(forecasts: Sequence[np.ndarray], horizons: Sequence[int]) -> list[PredictiveDistribution]:
        pool = [
            ScaledForecasts(
                own, plan.dataset, plan.timeline.panel.cutoffs, min(plan.schedule.scored.start, len(own) - 1)
            )
            for own, plan in zip(forecasts, plans, strict=True)
        ]
        return predictive_distributions(timelines, pool, horizons, ticks)

    blends = [np.sum(shares * np.nan_to_num(own), axis=0) for shares, own in zip(weights, moves, strict=True)]
    shown = sorted({1, *timelines[0].horizons})
    ensembles, joint = reconcile(timelines, distributions(blends, range(1, plans[0].dataset.steps + 1)))

    @cache
    def of_pool(name: str) -> list[PredictiveDistribution]:
        if name == "ensemble":
            return ensembles
        if name == "no-change":
            return distributions([np.zeros_like(blend) for blend in blends], shown)
        return distributions([own[list(plans[0].members).index(name)] for own in moves], shown)

    evaluations = []
    for target, plan in enumerate(plans):
        walked = {name: place for place, name in enumerate(plan.members) if name in folds[target]}
        evaluations.append(
            Evaluation(
                timeline=plan.timeline,
                dataset=plan.dataset,
                schedule=plan.schedule,
                folds={name: folds[target][name] for name in walked},
                weights={name: weights[target][place] for name, place in walked.items()},
                blend=blends[target],
                distributions=_OnDemand(("ensemble", "no-change", *walked), target, of_pool),
                joint=joint,
            )
        )
    return evaluations


# These were tuned on steel quotes of 2016 to 2021, US gasoline, and monthly prices outside the scored ones.
HALF_LIFE_YEARS = 4
# How many separate outcomes of a typical size the prior weights are worth.
PENALTY = 15.0


def learn_weights(plans: Sequence[TargetPlan], forecasts: Sequence[np.ndarray]) -> list[np.ndarray]:
    """Learn each target's [members, n, steps] weights from forecasts of that shape, which are NaN after a failure."""
    models = list(plans[0].members.values())
    if not models:
        return list(forecasts)
    cutoffs = [plan.timeline.panel.cutoffs for plan in plans]
    renewals = np.unique(np.concatenate([each[:: online_regression.STRIDE] for each in cutoffs]))
    xtx, xty = _pooled_moments(plans, forecasts, renewals)
    found = _solve(models, xtx.reshape(-1, *xtx.shape[2:]), xty.reshape(-1, len(models)))
    shared = np.moveaxis(found.reshape(xty.shape), 2, 0)
    return [
        shared[:, renewals.searchsorted(own, "right") - 1] * np.isfinite(moves)
        for moves, own in zip(forecasts, cutoffs, strict=True)
    ]


def _pooled_moments(
    plans: Sequence[TargetPlan], forecasts: Sequence[np.ndarray], renewals: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Sum X'WX and X'Wy over the targets, as [renewals, steps, ...], each as it stood at each instant in `renewals`."""
    members, _, steps = forecasts[0].shape
    xtx = np.zeros((len(renewals), steps, members, members))
    xty = np.zeros((len(renewals), steps, members))
    begun = np.zeros(len(renewals))
    for moves, plan in zip(forecasts, plans, strict=True):
        features = plan.dataset.features
        relative_volatility = features.scale / features.size
        weights = safe_divide(relative_volatility, ewma(relative_volatility, 1000))
        outcomes = plan.dataset.moves.clip(-CLIP, CLIP)
        latest = plan.timeline.panel.cutoffs[:: online_regression.STRIDE].searchsorted(renewals, "right") - 1
        known = latest * online_regression.STRIDE >= FEWEST_VALUES - 1
        for step in range(steps):
            own_xtx, own_xty = online_regression.moments(
                moves[..., step].T, outcomes[:, step], weights, step + 1, HALF_LIFE_YEARS * features.per_year
            )
            xtx[known, step] += own_xtx[latest[known]]
            xty[known, step] += own_xty[latest[known]]
        begun += known
    redundancy = begun.clip(1)[:, None, None] ** REDUNDANCY
    return xtx / redundancy[..., None], xty / redundancy


def _solve(models: Sequence[Model], xtx: np.ndarray, xty: np.ndarray) -> np.ndarray:
    """Find the [renewals, members] weights, by a non-negative regression around their prior."""
    prior = _prior_weights(models, xtx, xty)
    found = online_regression.solve_non_negative(xtx, xty, prior, PENALTY * np.eye(len(models)))
    return found / np.maximum(found.sum(axis=1, keepdims=True), 1)


def _prior_weights(models: Sequence[Model], xtx: np.ndarray, xty: np.ndarray) -> np.ndarray:
    """Give the members that start from nothing their votes' share as they prove useful, and the others the rest."""
    votes = np.array([model.prior_votes() for model in models])
    informed = votes * [model.has_prior for model in models]
    shares = safe_divide(votes - informed, votes.sum())
    t_statistic = safe_divide(xty @ shares, np.sqrt(np.maximum(xtx @ shares @ shares, 0)))
    has_record = np.diagonal(xtx, axis1=1, axis2=2) > 0
    earned = expit(1.5 * (t_statistic - 1))[:, None] * shares * has_record
    return earned + safe_divide(informed, informed.sum()) * (1 - earned.sum(axis=1, keepdims=True))
