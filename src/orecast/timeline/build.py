"""From a study's series to its timeline."""

from collections.abc import Mapping
from datetime import date

import numpy as np
import pandas as pd

from orecast.messages import InputError, Message
from orecast.reading.frequencies import SPECS
from orecast.reading.series import Finding, Series
from orecast.reading.times import zone_named
from orecast.study.study import Study
from orecast.timeline.audit import audit, is_interpolated
from orecast.timeline.contracts import by_date_rule
from orecast.timeline.derived import derive, parts_first
from orecast.timeline.origins import Origins, make_origins
from orecast.timeline.panel import Column, Panel, Timeline
from orecast.timeline.prepare import prepare
from orecast.timeline.prepared import Prepared
from orecast.timeline.quality import Review, digest
from orecast.timeline.rolls import marks_rolls
from orecast.timeline.timings import Timings
from orecast.timeline.track import Track, picked


def build_timeline(
    study: Study, series: Mapping[str, Series], as_of: date | None = None, last_origin: date | None = None
) -> Timeline:
    """Make the panel, and the account of how it was made.

    Args:
        study: The study.
        series: Those that are not derived. A driver that is absent has no values.
        as_of: Stop at the cutoff of the last origin whose value was released by this date.
        last_origin: Stop at the cutoff of the origin that has this date, whenever that was released.
    """
    timings = Timings(study, series)
    prepared = _prepared(timings)
    target = prepared[0]
    until = timings.last_date(as_of) if as_of else last_origin
    origins = make_origins(study.model_copy(update={"cutoff": timings.cutoff}), target, as_of, until)
    if timings.is_assumed(study.target) and is_interpolated(target.track)[origins.positions[-1]]:
        raise InputError("timeline.interpolated_target", name=study.target)
    each_row = origins.each_row or origins
    audited = audit(timings, prepared, each_row.positions, each_row.cutoffs)
    kept = np.searchsorted(each_row.positions, origins.positions)
    panel = _panel(prepared, origins, [seen[kept] for seen in audited.seen.values()])
    if len(panel.origins) > 1 and np.ptp(panel.level[:, 0]) <= 1e-10 * np.abs(panel.quoted[:, 0]).max():
        raise InputError("timeline.constant", name=study.target, value=f"{panel.quoted[-1, 0]:.10g}")
    return Timeline(
        panel=panel,
        horizons=origins.horizons,
        ahead=origins.ahead,
        open_period=origins.open_period,
        calendar=origins.calendar.name,
        contracts=None if target.track.contracts is None else target.track.contracts[origins.positions],
        rolls=_rolls(prepared, origins.cutoffs[-1]),
        timings=timings.table(),
        assumptions=(
            *timings.assumptions(),
            *(leak.message for leak in audited.findings),
            *_assumed_rolls(study, prepared),
        ),
        findings=digest(
            [*audited.findings, *_findings(timings, prepared, panel.origins[-1], origins.cutoffs[-1], until)]
        ),
    )


def prepare_target(study: Study, sources: Mapping[str, Series]) -> Prepared:
    """Clean and time the target alone, from the series that it is made of."""
    alone = study.model_copy(update={"series": study.with_parts(study.target)})
    target = _prepared(Timings(alone, sources))[0]
    if not len(target.track.dates):
        raise InputError("timeline.no_values", name=study.target)
    return target


def _prepared(timings: Timings) -> list[Prepared]:
    """Every series, the target first and then in the study's order."""
    study, order = timings.study, parts_first(timings.study)
    zone_named(study.timezone)
    if study.series[study.target].kind == "category":
        raise InputError("timeline.category_target", name=study.target)
    if absent := [name for name in study.target_sources if name not in timings.series]:
        raise InputError("timeline.no_values", name=absent[0])
    done: dict[str, Prepared] = {}
    for name in order:
        spec = study.series[name]
        if spec.derived:
            done[name] = derive(name, spec, [done[part] for part in spec.parts])
        elif name in timings.series:
            done[name] = prepare(name, spec, timings.series[name], timings.clock(name), timings.origin_releases)
        else:
            done[name] = Prepared(
                Column(name, "daily", spec.unit, spec.market, marks_rolls(spec), spec.kind == "category"), Track.empty()
            )
    return [done[name] for name in dict.fromkeys([study.target, *study.series])]


def _panel(prepared: list[Prepared], origins: Origins, seen: list[np.ndarray]) -> Panel:
    """Read each series as of its instants in `seen`: the cutoffs, or earlier ones if the audit holds it back."""
    shape = (len(origins.cutoffs), len(prepared))
    back = np.arange(1, SPECS[origins.step].depth + 1)
    quoted, level, recent = np.empty(shape), np.empty(shape), np.empty((*shape, len(back)))
    dated, stale = np.empty(shape, "datetime64[D]"), np.empty(shape, bool)
    factor = np.empty(shape)
    for index, (each, cutoffs) in enumerate(zip(prepared, seen, strict=True)):
        track = each.track
        rows = track.latest(cutoffs)
        factor[:, index] = picked(track.factors, rows, 1.0)
        dated[:, index] = picked(track.dates, rows, "NaT")
        stale[:, index] = track.stale(rows, cutoffs) & (index > 0)
        rows = np.where(stale[:, index], -1, rows)
        quoted[:, index], level[:, index] = track.quoted(rows, cutoffs), track.level(rows, cutoffs)
        recent[:, index] = track.level(rows[:, None] - back, cutoffs[:, None])
    columns = tuple(each.column for each in prepared)
    return Panel(
        columns, origins.step, dated[:, 0].copy(), quoted, level, recent, dated, stale, origins.outcome, factor
    )


def _rolls(prepared: list[Prepared], cutoff: np.datetime64) -> pd.DataFrame:
    columns = ["series", "date", "from", "to", "gap"]
    tables = [p.rolls[p.rolls["at"] <= cutoff].assign(series=p.column.name) for p in prepared if p.rolls is not None]
    return pd.concat(tables, ignore_index=True)[columns] if tables else pd.DataFrame(columns=columns)


def _assumed_rolls(study: Study, prepared: list[Prepared]) -> list[Message]:
    specs = {each.column.name: study.series[each.column.name] for each in prepared if each.chosen}
    unstated = [n for n, s in specs.items() if by_date_rule(s) and s.roll_months_before is None and s.roll_day is None]
    by_jumps = [
        name for name, spec in study.series.items() if spec.open_interest and not (spec.contract or spec.roll_dates)
    ]
    said = {"timeline.assumed_roll": unstated, "timeline.rolls_by_interest": by_jumps}
    return [Message(key, names=names) for key, names in said.items() if names]


def _findings(
    timings: Timings, prepared: list[Prepared], origin: np.datetime64, cutoff: np.datetime64, last: date | None
) -> list[Finding]:
    found: list[Finding] = []
    own = (timings.study.target, *timings.study.target_sources)
    for each in prepared:
        name = each.column.name
        series = timings.series.get(name)
        until = np.datetime64(last or date.max) if name in own else None
        review = Review(each, series.file if series else "", origin, cutoff, until)
        found += review.findings()
        if series and series.findings:
            found += review.from_reading(series, timings.clock(name))
    return found
