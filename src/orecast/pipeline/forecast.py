"""Series in, result out."""

import hashlib
import platform
from collections.abc import Mapping
from datetime import date
from importlib.metadata import version

import pandas as pd

from orecast.decisions.decide import Decisions, check_decisions
from orecast.evaluation.cache import Cache
from orecast.evaluation.evaluate import evaluate
from orecast.evaluation.members import choose_members
from orecast.evaluation.schedule import make_schedule
from orecast.evaluation.tuning import tune
from orecast.evaluation.walk import History, Progress
from orecast.features.graph import load_graph
from orecast.features.inputs import make_inputs
from orecast.models.base import Model
from orecast.pipeline.result import Provenance, Result
from orecast.reading.series import Series
from orecast.reading.sources import Sources
from orecast.study.study import Study
from orecast.timeline.build import build_timeline
from orecast.timeline.panel import Timeline

LIBRARIES = ("orecast", "numpy", "pandas", "scipy", "jax", "lightgbm", "statsmodels")


def read_series(study: Study, sources: Sources) -> dict[str, Series]:
    return {name: sources.series(name, spec) for name, spec in study.series.items() if not spec.derived}


def make_history(study: Study, timeline: Timeline) -> History:
    graph = load_graph(study.graph, study.series, study.target)
    return History(make_inputs(timeline.panel), timeline.panel.outcome, max(timeline.horizons), graph)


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
    history = make_history(study, timeline)
    if study.tune:
        before = schedule.scored.start
        members = {name: tune(m, history, before, study.seed, cache, progress).model for name, m in members.items()}
    evaluation = evaluate(timeline, history, schedule, members, study.seed, cache, progress)
    versions = {"python": platform.python_version(), **{name: version(name) for name in LIBRARIES}}
    provenance = Provenance(study.seed, _data_hash(timeline), versions)
    return Result(study, evaluation, provenance, Decisions(study, evaluation), as_of)


def _data_hash(timeline: Timeline) -> str:
    """Of what the models could see, so that the same data in another file or layout has the same hash."""
    panel = timeline.panel
    rows = pd.util.hash_pandas_object(pd.DataFrame(panel.quoted, panel.origins.astype(str)))
    return hashlib.sha256(rows.to_numpy().tobytes()).hexdigest()
