"""The data-quality table: what was left out, and what looks wrong but was kept."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import date
from typing import Any

import numpy as np

from orecast.io.frequencies import FREQUENCIES, SPECS
from orecast.io.series import Finding, Series
from orecast.messages import Message
from orecast.panel.periods import DAY, changes, days, month_number
from orecast.panel.prepare import Prepared
from orecast.panel.releases import ReleaseSchedule

# Of each kind in one series, only the latest few are listed one by one.
_LISTED = 5
# The kinds that bear on today's forecast come first.
_ORDER = ("held", "latest", "unit", "never_changes", "ends_too_soon", "leak", "stale", "slip", "spike", "zero")
_GAP_DAYS = np.array([pace.gap for pace in SPECS.values()])


@dataclass(frozen=True)
class QualityReview:
    """One series, as far as it was out at `cutoff`."""

    prepared: Prepared
    file: str
    origin: np.datetime64
    cutoff: np.datetime64
    # For the target and its parts: their rows left out after the origin are reported too, up to this date.
    until: np.datetime64 | None

    def findings(self) -> Iterator[Finding]:
        """Yield everything that was noticed in the series."""
        yield from self._left_out()
        seen = np.arange(self.prepared.point_in_time.latest(np.array([self.cutoff]))[0] + 1)
        # A row known ahead holds until the next, however long that is.
        if len(seen) and not self.prepared.column.known_ahead:
            yield from self._stale(seen[-1:])
            yield from self._gaps(seen)
            yield from self._unit_changes(seen)
            yield from self._faulty_bars(seen)

    def from_reading(self, series: Series, schedule: ReleaseSchedule) -> Iterator[Finding]:
        """Yield the reader's findings about rows that were out by the cutoff."""
        dates = days([finding.date or self.origin for finding in series.findings])
        out = schedule.scheduled(dates, np.full(len(dates), FREQUENCIES.index(series.frequency))) <= self.cutoff
        for finding, day, seen in zip(series.findings, dates, out, strict=True):
            # The date of a misdated row says nothing about when it came.
            undated = finding.date is None or finding.kind in ("held", "out_of_order")
            if finding.newest and self.until is not None and days(series.rows["date"])[-1] <= self.until:
                message = Message("timeline.latest", cause=finding.message, origin=str(self.origin))
                finding = replace(finding, kind="latest", message=message)
            if undated or seen or (self.until is not None and day <= self.until):
                yield finding

    def _left_out(self) -> Iterator[Finding]:
        """Yield a finding for each row that was left out."""
        if (rows := self.prepared.left_out) is None:
            return
        dates = days(rows["date"])
        shown = rows["at"].to_numpy() <= self.cutoff if self.until is None else dates <= self.until
        if "confirmed" in rows:
            shown &= ~(rows["confirmed"].to_numpy() <= self.cutoff)
        point_in_time = self.prepared.point_in_time
        latest = point_in_time.latest(np.array([self.cutoff]))
        listed = (rows[name].to_numpy(object)[shown] for name in ("fault", "row", "value"))
        for fault, row, value, day in zip(*listed, dates[shown], strict=True):
            finding = self._finding(fault, row, day, value=_shown(value))
            if self.until is not None and day > self.origin:
                message = Message("timeline.latest", cause=finding.message, origin=str(self.origin))
                finding = replace(finding, kind="latest", message=message)
            if fault == "slip" and day > point_in_time.dates[latest[0]]:
                finding = self._held(finding, value, latest)
            yield finding

    def _held(self, slip: Finding, value: float, latest: np.ndarray) -> Finding:
        """Word a value that nothing has confirmed or taken back yet, beside the one that stands."""
        point_in_time = self.prepared.point_in_time
        before = {
            "old": point_in_time.quoted(latest, np.array([self.cutoff]))[0],
            "old_date": point_in_time.dates[latest[0]].item(),
        }
        message = Message("timeline.held", name=slip.series, date=slip.date, new=value, **before)
        return replace(slip, kind="held", message=message)

    def _stale(self, last: np.ndarray) -> Iterator[Finding]:
        """Yield a finding if the series' last row is too old to use."""
        point_in_time = self.prepared.point_in_time
        day = point_in_time.dates[last[0]]
        if day < self.origin and point_in_time.stale(last, np.array([self.cutoff]))[0]:
            yield self._finding("stale", point_in_time.rows[last[0]], day, days=int((self.origin - day) / DAY))

    def _gaps(self, seen: np.ndarray) -> Iterator[Finding]:
        """Yield a finding for each long gap between rows."""
        point_in_time = self.prepared.point_in_time
        dates = point_in_time.dates[seen]
        long = np.diff(dates) / DAY > _GAP_DAYS[point_in_time.frequencies[seen[1:]]]
        rows = np.flatnonzero(long) + 1
        months = month_number(dates[rows])
        only_january = (months - month_number(dates[rows - 1]) == 2) & (months % 12 == 1)
        for row in rows[~(only_january & (self.prepared.column.frequency == "monthly"))]:
            apart = int((dates[row] - dates[row - 1]) / DAY)
            yield self._finding("gap", point_in_time.rows[row], dates[row], since=str(dates[row - 1]), days=apart)

    def _unit_changes(self, seen: np.ndarray) -> Iterator[Finding]:
        """Yield a finding for each change of unit that the study does not declare."""
        point_in_time = self.prepared.point_in_time
        for row in np.flatnonzero(changes(point_in_time.factors[seen])):
            if row not in point_in_time.dates.searchsorted(self.prepared.breaks):
                before, value = map(_shown, point_in_time.quoted(np.array([row - 1, row]), np.full(2, self.cutoff)))
                yield self._finding(
                    "unit", point_in_time.rows[row], point_in_time.dates[row], value=value, before=before
                )

    def _faulty_bars(self, seen: np.ndarray) -> Iterator[Finding]:
        """Yield a finding for each bar of which only the close is used."""
        if not (bars := self.prepared.bars):
            return
        point_in_time = self.prepared.point_in_time
        rows = seen[bars.faulty[seen]]
        for row, close in zip(rows, point_in_time.quoted(rows, np.full(len(rows), self.cutoff)), strict=True):
            yield self._finding("bar", point_in_time.rows[row], point_in_time.dates[row], value=_shown(close))

    def _finding(self, kind: str, row: int, day: np.datetime64, **values: Any) -> Finding:
        """Word a finding about one row."""
        name = self.prepared.column.name
        message = Message(f"timeline.{kind}", name=name, date=str(day), **values)
        return Finding(name, kind, self.file, int(row) or None, day.astype(date), message)


def _shown(value: object) -> str:
    """Write a value for a finding."""
    return f"{value:.10g}" if isinstance(value, float) else str(value)


def digest(findings: list[Finding]) -> tuple[Finding, ...]:
    """Sort the findings by weight, and count the older ones of a long run in one line."""
    groups: dict[tuple[str, str], list[Finding]] = {}
    for finding in findings:
        groups.setdefault((finding.series, finding.kind), []).append(finding)
    kept = [finding for group in groups.values() for finding in _shortened(group)]
    return tuple(sorted(kept, key=lambda f: _ORDER.index(f.kind) if f.kind in _ORDER else len(_ORDER)))


def _shortened(group: list[Finding]) -> list[Finding]:
    """Keep the latest few findings of one kind, and one that counts the rest."""
    group = sorted(group, key=lambda finding: finding.date or date.max, reverse=True)
    if len(group) <= _LISTED + 1:
        return group
    older = group[_LISTED:]
    rows = [str(finding.row or finding.date) for finding in older[:20]] + ["…"] * (len(older) > 20)
    more = Message("timeline.more", name=older[0].series, count=len(older), rows=rows)
    return [*group[:_LISTED], replace(older[0], message=more)]
