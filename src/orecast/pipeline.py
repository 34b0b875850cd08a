"""The one path from a study and its series to a result, for backtests and daily forecasts alike."""

import hashlib
import platform
from collections.abc import Mapping
from datetime import date
from importlib.metadata import version

import pandas as pd

from orecast.backtest.ensemble import evaluate
from orecast.backtest.result import Provenance, Result
from orecast.backtest.splits import make_schedule
from orecast.backtest.tuning import tune
from orecast.backtest.walk import Cache, Dataset, Progress
from orecast.config.study import Study
from orecast.decisions.registry import Decisions, check_decisions
from orecast.features.graph import load_graph
from orecast.features.signals import make_features
from orecast.forecasters.base import Model
from orecast.forecasters.registry import choose_members
from orecast.io.series import Series
from orecast.io.sources import Sources
from orecast.panel.build import build_timeline
from orecast.panel.panel import Timeline

LIBRARIES = ("orecast", "numpy", "pandas", "scipy", "jax", "lightgbm", "statsmodels")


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
    """Backtest a study on these series, and forecast from the latest origin.

    `usual_start` stands in for the default start of the backtest, which moves with the data. `own_models` are the
    user's own members, in place of those that the study names.
    """
    timeline = build_timeline(study, series, as_of)
    check_decisions(study, timeline)
    members = dict(own_models) if own_models else choose_members(study, timeline.panel)
    schedule = make_schedule(timeline.panel, study.backtest, max(timeline.horizons), usual_start)
    dataset = make_dataset(study, timeline)
    if study.tune:
        before = schedule.scored.start
        members = {name: tune(m, dataset, before, study.seed, cache, progress).model for name, m in members.items()}
    evaluation = evaluate(timeline, dataset, schedule, members, study.seed, cache, progress)
    versions = {"python": platform.python_version(), **{name: version(name) for name in LIBRARIES}}
    provenance = Provenance(study.seed, _data_hash(timeline), versions)
    return Result(study, evaluation, provenance, Decisions(study, evaluation), as_of)


def _data_hash(timeline: Timeline) -> str:
    """Hash what the models could see, so that the same data in another file or layout has the same hash."""
    panel = timeline.panel
    rows = pd.util.hash_pandas_object(pd.DataFrame(panel.quoted, panel.origins.astype(str)))
    return hashlib.sha256(rows.to_numpy().tobytes()).hexdigest()
