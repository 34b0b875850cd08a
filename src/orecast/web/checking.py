"""Checking a whole study against its data when it is saved, so that no update fails for what a form could have said."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from orecast.backtest.splits import make_schedule
from orecast.config.series import Source
from orecast.config.study import Study, for_target, without_average
from orecast.decisions.inventory.plans import check_yard
from orecast.decisions.registry import DECISIONS
from orecast.features.graph import load_graph
from orecast.forecasters.registry import choose_members
from orecast.io.fetch.request import FetchError
from orecast.io.series import Series
from orecast.io.sources import Sources
from orecast.io.timestamps import zone_named
from orecast.live.alerts import check_warnings
from orecast.live.desk import take_in_all
from orecast.live.ingest import Arrivals
from orecast.messages import FieldPath, InputError, at_field
from orecast.panel.build import PreparedSeries, build_timeline
from orecast.panel.derived import parts_first
from orecast.panel.panel import Timeline
from orecast.runner.studies import existing_store, former_stores


@dataclass
class Review:
    """What an update of a study would meet before any model is fitted."""

    # What would stop it.
    faults: list[InputError] = field(default_factory=list)
    # Why each driver that it would go on without cannot be read.
    unread: dict[str, InputError] = field(default_factory=dict)
    # By target, of those whose data is at hand.
    timelines: dict[str, Timeline] = field(default_factory=dict)

    @contextmanager
    def noting(self) -> Iterator[None]:
        """Note a refusal within the block, and go on."""
        try:
            yield
        except InputError as error:
            self.faults.append(error)


def review_study(path: Path, study: Study) -> Review:
    """Read a study's data as an update would, and make its checks. Nothing is fetched, fitted or stored."""
    review = Review()
    with review.noting():
        _check_keys(study)
    if review.faults:
        return review
    studies = {name: for_target(study, name) for name in study.targets or (study.target,)}
    stores = {name: existing_store(path, own) for name, own in studies.items()}
    desk = take_in_all(study, stores, Arrivals(Sources(), former_stores=former_stores(path, study)), list(studies))
    for name, error in desk.refused.items():
        # A source is only asked by an update.
        if not isinstance(error, FetchError):
            review.faults.append(error if error.fields else error.within("series", studies[name].target_sources[0]))
    errors = {name: error for intake in desk.intakes.values() for name, error in intake.errors.items()}
    review.unread = {name: error for name, error in errors.items() if not isinstance(error, FetchError)}
    shared: PreparedSeries = {}
    for name in desk.intakes:
        with review.noting():
            review.timelines[name] = _timeline(studies[name].with_neighbours(), desk.series, shared)
    for name, timeline in review.timelines.items():
        _review_decisions(review, studies[name], timeline)
    with review.noting():
        check_yard(study, review.timelines)
    return review


def latest_values(path: Path, study: Study, target: str) -> dict[str, float]:
    """Give each series' value as a target's next forecast would see it. A stale one's is NaN."""
    if not (timeline := review_study(path, study).timelines.get(target)):
        return {}
    return dict(zip(timeline.panel.names, timeline.panel.quoted[-1].tolist(), strict=True))


def _check_keys(study: Study) -> None:
    """Refuse what is wrong whatever the data."""
    parts_first(study)
    with at_field("timezone"):
        zone_named(study.timezone)
    for name, spec in study.series.items():
        with at_field("series", name, "timezone"):
            zone_named(spec.timezone or study.timezone)
    with at_field("members"):
        choose_members(study)
    backtest = study.backtest
    if backtest.start and backtest.end and backtest.end < backtest.start:
        raise InputError("evaluation.end_before_start", start=backtest.start, end=backtest.end)


def _timeline(study: Study, series: Mapping[str, Series], shared: PreparedSeries) -> Timeline:
    """Build a target's timeline, and refuse one that cannot be backtested."""
    load_graph(study.graph, study.series, study.target)
    timeline = build_timeline(study, series, shared=shared)
    walked = build_timeline(without_average(study), series, shared=shared) if study.averages_rows else timeline
    make_schedule(walked.panel, study.backtest, max(walked.horizons))
    return timeline


def _review_decisions(review: Review, study: Study, timeline: Timeline) -> None:
    """Note each of a target's decisions and warnings that its timeline rules out."""
    with review.noting():
        check_warnings(study.warnings, max(timeline.horizons))
    for row in DECISIONS.values():
        try:
            if (settings := getattr(study, row.name)) is not None:
                row.check(settings, study, timeline)
        except InputError as error:
            is_placed = any(path[0] == row.name for path in error.fields)
            review.faults.append(error if is_placed else error.within(row.name))


def check_change(path: Path, before: Study, after: Study, changes: Mapping[str, Any]) -> None:
    """Refuse a change after which an update would fail, or would lose a driver.

    A study that was at fault already is refused only for the fields that were sent, so that it can be mended one page
    at a time.
    """
    if changes.get("cutoff"):
        for name in after.all_target_sources:
            if "released" not in after.series[name].model_fields_set:
                raise InputError("web.release_needed", name=name).within("series", name, "released")
    review = review_study(path, after)
    if not (review.faults or review.unread):
        return
    earlier = review_study(path, before)
    for fault in review.faults:
        if not earlier.faults or any(_is_sent(place, changes) for place in fault.fields):
            raise _at_changed_key(fault, before, after)
    for name, error in review.unread.items():
        if name not in earlier.unread and after.series[name] != before.series.get(name):
            raise _at_changed_key(error.within("series", name), before, after)


def _at_changed_key(error: InputError, before: Study, after: Study) -> InputError:
    """Place an error in reading a series at the key of its reading that was changed, if one was."""
    for name in before.series.keys() & after.series.keys():
        if error.at == ("series", name):
            old, new = (study.series[name] for study in (before, after))
            changed = [key for key in Source.model_fields if getattr(old, key) != getattr(new, key)]
            error.at = (*error.at, *changed[:1])
    return error


def _is_sent(path: FieldPath, changes: Any) -> bool:
    """Tell whether a form has sent the very field at this place."""
    for key in path:
        if not isinstance(changes, Mapping) or key not in changes:
            return False
        changes = changes[key]
    return not isinstance(changes, Mapping)
