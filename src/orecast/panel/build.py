"""From a study's series to its timeline."""

from collections.abc import Mapping
from datetime import date

import numpy as np
import pandas as pd

from orecast.config.study import Study
from orecast.io.frequencies import SPECS
from orecast.io.series import Finding, Series
from orecast.io.timestamps import zone_named
from orecast.messages import InputError, Message
from orecast.panel.audit import audit
from orecast.panel.bars import BAR_MOVES
from orecast.panel.derived import derive, parts_first
from orecast.panel.futures import by_date_rule, marks_rolls
from orecast.panel.known_ahead import known_ahead_findings, known_ahead_values
from orecast.panel.origins import Origins, make_origins
from orecast.panel.panel import Column, Panel, Timeline
from orecast.panel.point_in_time import PointInTimeSeries, take_or_fill
from orecast.panel.prepare import Prepared, prepare
from orecast.panel.quality import QualityReview, digest
from orecast.panel.releases import ReleaseSchedule
from orecast.panel.timings import Timings

# By name and schedule, and by the target too where revisions are timed by its origins.
PreparedSeries = dict[tuple[str, ReleaseSchedule, str | None], Prepared]


def build_timeline(
    study: Study,
    series: Mapping[str, Series],
    as_of: date | None = None,
    last_origin: date | None = None,
    shared: PreparedSeries | None = None,
) -> Timeline:
    """Make the panel, and the account of how it was made.

    Args:
        study: The study.
        series: Those that are not derived. A driver that is absent has no values.
        as_of: Stop at the cutoff of the last origin whose value was released by this date.
        last_origin: Stop at the cutoff of the origin that has this date, whenever that was released.
        shared: What other targets of the study have prepared from the same `series`. It is added to.
    """
    timings = Timings(study, series)
    prepared = _prepared(timings, {} if shared is None else shared)
    target = prepared[0]
    until = timings.last_date(as_of) if as_of else last_origin
    origins = make_origins(study.model_copy(update={"cutoff": timings.cutoff}), target, as_of, until)
    if timings.is_assumed(study.target) and target.filling.straight[origins.positions[-1]]:
        raise InputError("timeline.interpolated_target", name=study.target)
    each_row = origins.each_row or origins
    audited = audit(timings, prepared, each_row.positions, each_row.cutoffs)
    kept = np.searchsorted(each_row.positions, origins.positions)
    panel = _panel(timings, prepared, origins, [seen[kept] for seen in audited.seen.values()])
    if len(panel.origins) > 1 and np.ptp(panel.level[:, 0]) <= 1e-10 * np.abs(panel.quoted[:, 0]).max():
        raise InputError("timeline.constant", name=study.target, value=f"{panel.quoted[-1, 0]:.10g}")
    return Timeline(
        panel=panel,
        horizons=origins.horizons,
        ahead=origins.ahead,
        open_period=origins.open_period,
        calendar=origins.calendar.name,
        contracts=None if target.point_in_time.contracts is None else target.point_in_time.contracts[origins.positions],
        rolls=_rolls(prepared, origins.cutoffs[-1]),
        contract_prices=_contract_prices(prepared),
        timings=timings.table(),
        assumptions=(
            *timings.assumptions(),
            *(leak.message for leak in audited.findings),
            *_assumed_rolls(study, prepared),
        ),
        findings=digest(
            [
                *audited.findings,
                *known_ahead_findings(timings, panel, origins),
                *_findings(timings, prepared, panel.origins[-1], origins.cutoffs[-1], until),
            ]
        ),
    )


def prepare_target(study: Study, sources: Mapping[str, Series]) -> Prepared:
    """Clean and time the target alone, from the series that it is made of."""
    alone = study.model_copy(update={"series": study.with_parts(study.target)})
    target = _prepared(Timings(alone, sources), {})[0]
    if not len(target.point_in_time.dates):
        raise InputError("timeline.no_values", name=study.target)
    return target


def prepare_all(study: Study, sources: Mapping[str, Series]) -> list[Prepared]:
    """Clean and time every series of a study, the target first."""
    return _prepared(Timings(study, sources), {})


def _prepared(timings: Timings, shared: PreparedSeries) -> list[Prepared]:
    """Prepare every series, the target first and then in the study's order."""
    study = timings.study
    order = parts_first(timings.study)
    zone_named(study.timezone)
    if study.series[study.target].kind == "category":
        raise InputError("timeline.category_target", name=study.target)
    if ahead := [name for name in study.target_sources if study.series[name].known_ahead]:
        raise InputError("timeline.known_ahead_target", name=ahead[0])
    if absent := [name for name in study.target_sources if name not in timings.series]:
        raise InputError("timeline.no_values", name=absent[0])
    done: dict[str, Prepared] = {}
    for name in order:
        spec = study.series[name]
        if spec.derived:
            done[name] = derive(name, spec, [done[part] for part in spec.parts])
        elif name in timings.series:
            series = timings.series[name]
            schedule = timings.schedule(name)
            key = name, schedule, study.target if "release_date" in series.rows else None
            if key not in shared:
                shared[key] = prepare(name, spec, series, schedule, timings.origin_releases)
            done[name] = shared[key]
        else:
            done[name] = Prepared(
                Column(
                    name, "daily", spec.unit, spec.market, marks_rolls(spec), spec.kind == "category", spec.known_ahead
                ),
                PointInTimeSeries.empty(),
            )
    return [done[name] for name in dict.fromkeys([study.target, *study.series])]


def _panel(timings: Timings, prepared: list[Prepared], origins: Origins, seen: list[np.ndarray]) -> Panel:
    """Read each series as of its instants in `seen`: the cutoffs, or earlier ones if the audit holds it back."""
    shape = (len(origins.cutoffs), len(prepared))
    back = np.arange(1, SPECS[origins.step].depth + 1)
    quoted = np.empty(shape)
    level = np.empty(shape)
    recent = []
    dated = np.empty(shape, "datetime64[D]")
    stale = np.empty(shape, bool)
    factor = np.empty(shape)
    bar = np.full((*shape, len(BAR_MOVES)), np.nan)
    for index, (each, cutoffs) in enumerate(zip(prepared, seen, strict=True)):
        point_in_time = each.point_in_time
        rows = point_in_time.latest(cutoffs)
        factor[:, index] = take_or_fill(point_in_time.factors, rows, 1.0)
        dated[:, index] = take_or_fill(point_in_time.dates, rows, "NaT")
        stale[:, index] = point_in_time.stale(rows, cutoffs) & (index > 0)
        rows = np.where(stale[:, index], -1, rows)
        quoted[:, index] = point_in_time.quoted(rows, cutoffs)
        level[:, index] = point_in_time.level(rows, cutoffs)
        if each.column.frequency == "daily":
            recent.append(point_in_time.level(rows[:, None] - back, cutoffs[:, None]))
        if each.bars:
            bar[:, index] = each.bars.known(rows, cutoffs)
    columns = tuple(each.column for each in prepared)
    return Panel(
        columns,
        origins.step,
        dated[:, 0].copy(),
        origins.cutoffs,
        quoted,
        level,
        np.stack(recent, axis=1) if recent else np.empty((shape[0], 0, len(back))),
        dated,
        stale,
        origins.outcome,
        factor,
        bar,
        known_ahead_values(timings, tuple(column.name for column in columns), dated[:, 0], origins),
    )


def _rolls(prepared: list[Prepared], cutoff: np.datetime64) -> pd.DataFrame:
    """List every series' rolls up to the cutoff."""
    columns = ["series", "date", "from", "to", "gap"]
    tables = [p.rolls[p.rolls["at"] <= cutoff].assign(series=p.column.name) for p in prepared if p.rolls is not None]
    return pd.concat(tables, ignore_index=True)[columns] if tables else pd.DataFrame(columns=columns)


def _contract_prices(prepared: list[Prepared]) -> dict[str, pd.DataFrame]:
    """Gather every contract's prices, for each series that has several on each day."""
    return {each.column.name: each.contract_prices for each in prepared if each.contract_prices is not None}


def _assumed_rolls(study: Study, prepared: list[Prepared]) -> list[Message]:
    """Say which series roll by the default date rule."""
    specs = {name: study.series[name] for name in _contract_prices(prepared)}
    unstated = [n for n, s in specs.items() if by_date_rule(s) and s.roll_months_before is None and s.roll_day is None]
    by_jumps = [
        name for name, spec in study.series.items() if spec.open_interest and not (spec.contract or spec.roll_dates)
    ]
    said = {"timeline.assumed_roll": unstated, "timeline.rolls_by_interest": by_jumps}
    return [Message(key, names=names) for key, names in said.items() if names]


def _findings(
    timings: Timings, prepared: list[Prepared], origin: np.datetime64, cutoff: np.datetime64, last: date | None
) -> list[Finding]:
    """Gather every series' findings, as far as they were known at the cutoff."""
    found: list[Finding] = []
    own = (timings.study.target, *timings.study.target_sources)
    for each in prepared:
        name = each.column.name
        series = timings.series.get(name)
        until = np.datetime64(last or date.max) if name in own else None
        review = QualityReview(each, series.file if series else "", origin, cutoff, until)
        found += review.findings()
        if series and series.findings:
            found += review.from_reading(series, timings.schedule(name))
    return found
