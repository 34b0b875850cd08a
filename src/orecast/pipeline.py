"""The one path from a study and its series to a result, for backtests and daily forecasts alike."""

import functools
import hashlib
import os
import platform
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from datetime import date
from importlib.metadata import version

import numpy as np
import pandas as pd

from orecast.backtest.ensemble import Evaluation, TargetPlan, evaluate
from orecast.backtest.periods import average_periods
from orecast.backtest.result import Provenance, Result
from orecast.backtest.splits import default_start, first_scored_cutoff, make_schedule
from orecast.backtest.tuning import tune
from orecast.backtest.walk import Cache, Dataset, Progress
from orecast.config.study import Study, for_target, without_average
from orecast.decisions.inventory.plans import check_yard, share_plans, sharing_sides
from orecast.decisions.registry import Decisions, check_decisions
from orecast.features.graph import load_graph
from orecast.features.signals import make_features
from orecast.forecasters.base import JointModel, Model
from orecast.forecasters.registry import choose_members
from orecast.io.frequencies import SPECS
from orecast.io.series import Series
from orecast.io.sources import Sources
from orecast.messages import InputError, or_raise
from orecast.panel.build import PreparedSeries, build_timeline
from orecast.panel.origins import AVERAGES
from orecast.panel.panel import Timeline

LIBRARIES = ("orecast", "numpy", "pandas", "scipy", "jax", "lightgbm", "statsmodels")


@functools.cache
def _library_versions() -> dict[str, str]:
    """Look up the installed versions of the libraries that a forecast depends on."""
    return {name: version(name) for name in LIBRARIES}


def read_series(study: Study, sources: Sources) -> dict[str, Series]:
    """Read each series of the study that is not derived."""
    return {name: sources.series(name, spec) for name, spec in study.series.items() if not spec.derived}


def make_dataset(study: Study, timeline: Timeline) -> Dataset:
    """Compute the features and outcomes that the walk is cut from."""
    graph = load_graph(study.graph, study.series, study.target)
    return Dataset(make_features(timeline.panel), timeline.panel.outcome, max(timeline.horizons), graph)


def forecast_study(
    study: Study,
    series: Mapping[str, Series],
    as_of: date | None = None,
    cache: Cache | None = None,
    progress: Progress | None = None,
    usual_start: date | None = None,
    own_models: Mapping[str, Model] | None = None,
) -> Result:
    """Backtest a study's `target`, fitted together with its other `targets`, and forecast from the latest origin.

    The arguments are those of `forecast_targets`, for one target.
    """
    starts = {study.target: usual_start} if usual_start else {}
    return or_raise(forecast_targets([study], series, as_of, cache, progress, starts, own_models)[study.target])


def forecast_targets(
    studies: Sequence[Study],
    series: Mapping[str, Series],
    as_of: date | None = None,
    cache: Cache | None = None,
    progress: Progress | None = None,
    usual_starts: Mapping[str, date] | None = None,
    own_models: Mapping[str, Model] | None = None,
) -> dict[str, Result | InputError]:
    """Backtest and forecast some of a study's targets. A bad one stops no other.

    The targets of one frequency in each of its `pools` are fitted together, whichever of them are asked for.

    Args:
        studies: The study, turned to each target that is asked for. They may differ in their decisions.
        series: Its series that are not derived.
        as_of: Use only what was known on this date.
        cache: Where finished fits are kept.
        progress: Called with the fits done and their total.
        usual_starts: By target, what stands in for the default start of the backtest, which moves with the data.
        own_models: The user's own members, in place of those that the study names.

    Returns:
        For each target asked for, its result or why it has none.
    """
    study = studies[0]
    wanted = {each.target: each.with_neighbours() for each in studies}
    # A target that shares limits is planned with all the others, asked for or not.
    sharing = study.targets if sharing_sides(study) else ()
    needed = {name: for_target(study, name).with_neighbours() for name in sharing} | wanted
    found: dict[str, Result | InputError] = {}
    versions = {"python": platform.python_version(), **_library_versions()}

    def plan_pools(planned: Study, starts: Mapping[str, date]) -> list[dict[str, TargetPlan]]:
        pools = []
        for names in (pool for pool in study.pools if not needed.keys().isdisjoint(pool)):
            planned_pools, refused = _plan_pools(planned, names, series, as_of, starts, own_models)
            pools += planned_pools
            found.update(refused)
        return pools

    def walk_pools(pools: list[dict[str, TargetPlan]]) -> dict[str, Evaluation]:
        evaluations: dict[str, Evaluation] = {}
        for pool in pools:
            if pool.keys() & needed - found.keys():
                plans = list(pool.values())
                plans = _tuned(plans, study.seed, cache, progress) if study.tune else plans
                evaluations.update(zip(pool, evaluate(plans, study.seed, cache, progress), strict=True))
        return evaluations

    pools = plan_pools(_each_row(study, series) if study.averages_rows else study, usual_starts or {})
    timelines, refused = _checked_timelines(pools, needed, series, as_of)
    found.update(refused)
    try:
        check_yard(study, timelines)
    except InputError as error:
        return dict.fromkeys(wanted, error)
    walked = walk_pools(pools)
    # Weekly averages have models of their own, and weeks do not add up to months.
    needs_rows = study.average == "week" and any(each.outlook for each in studies)
    each_row = walk_pools(plan_pools(_each_row(study, series), {})) if needs_rows else {}
    evaluations = {
        name: replace(walked[name], each_row=each_row.get(name))
        for name in timelines
        if name in walked and name not in found
    }
    hashes = {name: _data_hash(evaluation.timeline) for name, evaluation in evaluations.items()}
    for name in evaluations if study.averages_rows else ():
        dataset = make_dataset(needed[name], timelines[name])
        evaluations[name] = average_periods(evaluations[name], timelines[name], dataset, needed[name].is_margin)
    shared = share_plans(study, evaluations, cache)
    for name in evaluations.keys() & wanted:
        decisions = Decisions(wanted[name], evaluations[name], shared)
        found[name] = Result(
            wanted[name], evaluations[name], Provenance(study.seed, hashes[name], versions), decisions, as_of
        )
    return {name: found[name] for name in wanted}


def _checked_timelines(
    pools: Sequence[Mapping[str, TargetPlan]],
    studies: Mapping[str, Study],
    series: Mapping[str, Series],
    as_of: date | None,
) -> tuple[dict[str, Timeline], dict[str, InputError]]:
    """Give the timeline on which each of these targets decides, or why its decisions cannot be made."""
    timelines = {}
    refused = {}
    for name, plan in ((name, plan) for pool in pools for name, plan in pool.items() if name in studies):
        study = studies[name]
        try:
            timeline = build_timeline(study, series, as_of) if study.averages_rows else plan.timeline
            check_decisions(study, timeline)
            timelines[name] = timeline
        except InputError as error:
            refused[name] = error
    return timelines, refused


def _each_row(study: Study, series: Mapping[str, Series]) -> Study:
    """Turn a study of averages into one of the target's own rows, which is refitted after as much time."""
    every = study.backtest.refit_every
    if every and study.average and (target := series.get(study.target_sources[0])):
        every = max(1, round(every * SPECS[target.frequency].per_year / SPECS[AVERAGES[study.average]].per_year))
    return without_average(study).model_copy(
        update={"backtest": study.backtest.model_copy(update={"refit_every": every})}
    )


def _plan_pools(
    study: Study,
    targets: Sequence[str],
    series: Mapping[str, Series],
    as_of: date | None,
    usual_starts: Mapping[str, date],
    own_models: Mapping[str, Model] | None,
) -> tuple[list[dict[str, TargetPlan]], dict[str, InputError]]:
    """Plan the walk of these targets, in one pool for each frequency, and say why any of them cannot be walked."""
    studies = {name: for_target(study, name).with_neighbours() for name in targets}
    shared: PreparedSeries = {}
    timelines = {}
    refused = {}
    # A pool's backtests start together, so that one date, kept with any of its forecasts, is enough to repeat it.
    starts: dict[str, date] = {}
    for name, own in studies.items():
        try:
            timeline = build_timeline(own, series, as_of, shared=shared)
            step = timeline.panel.step
            starts[step] = min(
                default_start(timeline.panel), usual_starts.get(name, date.max), starts.get(step, date.max)
            )
            timelines[name] = timeline
        except InputError as error:
            refused[name] = error
    # Unlike a timeline, the features are long array operations, which leave the interpreter's lock free.
    with ThreadPoolExecutor(os.cpu_count()) as threads:
        datasets = {name: threads.submit(make_dataset, studies[name], each) for name, each in timelines.items()}
    pools: dict[str, dict[str, TargetPlan]] = {step: {} for step in starts}
    for name, timeline in timelines.items():
        step = timeline.panel.step
        try:
            members = own_models or choose_members(study)
            schedule = make_schedule(timeline.panel, study.backtest, max(timeline.horizons), starts[step])
            pools[step][name] = TargetPlan(timeline, datasets[name].result(), schedule, members)
        except InputError as error:
            refused[name] = error
    return list(pools.values()), refused


def _tuned(plans: Sequence[TargetPlan], seed: int, cache: Cache | None, progress: Progress | None) -> list[TargetPlan]:
    """Tune the members on the rows before any of the pool's backtests. A joint model takes the longest such history."""
    panels = [plan.timeline.panel for plan in plans]
    cutoff = first_scored_cutoff(panels, [plan.schedule for plan in plans])
    rows = [int(panel.cutoffs.searchsorted(cutoff)) for panel in panels]
    longest = rows.index(max(rows))

    def tuned(model: Model, target: int) -> Model:
        return tune(model, plans[target].dataset, rows[target], seed, cache, progress).model

    members = plans[0].members
    joint = {name: tuned(model, longest) for name, model in members.items() if isinstance(model, JointModel)}
    return [
        replace(plan, members={name: joint.get(name) or tuned(model, target) for name, model in members.items()})
        for target, plan in enumerate(plans)
    ]


def _data_hash(timeline: Timeline) -> str:
    """Hash what the models could see, so that the same data in another file or layout has the same hash."""
    panel = timeline.panel
    rows = pd.util.hash_pandas_object(pd.DataFrame(panel.quoted, panel.origins.astype(str)))
    bars = panel.bar[np.isfinite(panel.bar)]
    return hashlib.sha256(rows.to_numpy().tobytes() + bars.tobytes()).hexdigest()
