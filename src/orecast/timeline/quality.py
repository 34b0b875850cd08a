"""The data-quality table: what was left out, and what looks wrong but was kept."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import date
from typing import Any

import numpy as np

from orecast.messages import Message
from orecast.reading.frequencies import FREQUENCIES, SPECS
from orecast.reading.series import Finding, Series
from orecast.timeline.clock import Clock
from orecast.timeline.periods import DAY, changes, days, month_number
from orecast.timeline.prepared import Prepared

# Of each kind in one series, only the latest few are listed one by one.
_LISTED = 5
# The kinds that bear on today's forecast come first.
_ORDER = ("held", "latest", "unit", "leak", "stale", "slip", "spike", "zero")
_GAP_DAYS = np.array([pace.gap for pace in SPECS.values()])


@dataclass(frozen=True)
class Review:
    """One series, as far as it was out at `cutoff`."""

    prepared: Prepared
    file: str
    origin: np.datetime64
    cutoff: np.datetime64
    # For the target and its parts: their rows left out after the origin are reported too, up to this date.
    until: np.datetime64 | None

    def findings(self) -> Iterator[Finding]:
        yield from self._left_out()
        seen = np.arange(self.prepared.track.latest(np.array([self.cutoff]))[0] + 1)
        if len(seen):
            yield from self._stale(seen[-1:])
            yield from self._gaps(seen)
            yield from self._unit_changes(seen)

    def from_reading(self, series: Series, clock: Clock) -> Iterator[Finding]:
        dates = days([finding.date or self.origin for finding in series.findings])
        out = clock.scheduled(dates, np.full(len(dates), FREQUENCIES.index(series.frequency))) <= self.cutoff
        for finding, day, seen in zip(series.findings, dates, out, strict=True):
            # The date of a misdated row says nothing about when it came.
            undated = finding.date is None or finding.kind in ("held", "out_of_order")
            if finding.newest and self.until is not None and days(series.rows["date"])[-1] <= self.until:
                message = Message("timeline.latest", cause=finding.message, origin=str(self.origin))
                finding = replace(finding, kind="latest", message=message)
            if undated or seen or (self.until is not None and day <= self.until):
                yield finding

    def _left_out(self) -> Iterator[Finding]:
        if (rows := self.prepared.left_out) is None or rows.empty:
            return
        dates = days(rows["date"])
        shown = rows["at"].to_numpy() <= self.cutoff if self.until is None else dates <= self.until
        if "confirmed" in rows:
            shown &= ~(rows["confirmed"].to_numpy() <= self.cutoff)
        track = self.prepared.track
        latest = track.latest(np.array([self.cutoff]))
        for (fault, row, value), day in zip(
            rows.loc[shown, ["fault", "row", "value"]].values, dates[shown], strict=True
        ):
            finding = self._finding(fault, row, day, value=_shown(value))
            if self.until is not None and day > self.origin:
                message = Message("timeline.latest", cause=finding.message, origin=str(self.origin))
                finding = replace(finding, kind="latest", message=message)
            if fault == "slip" and day > track.dates[latest[0]]:
                finding = self._held(finding, value, latest)
            yield finding

    def _held(self, slip: Finding, value: float, latest: np.ndarray) -> Finding:
        """Word a value that nothing has confirmed or taken back yet, beside the one that stands."""
        track = self.prepared.track
        before = {"old": track.quoted(latest, np.array([self.cutoff]))[0], "old_date": track.dates[latest[0]].item()}
        message = Message("timeline.held", name=slip.series, date=slip.date, new=value, **before)
        return replace(slip, kind="held", message=message)

    def _stale(self, last: np.ndarray) -> Iterator[Finding]:
        track = self.prepared.track
        day = track.dates[last[0]]
        if day < self.origin and track.stale(last, np.array([self.cutoff]))[0]:
            yield self._finding("stale", track.rows[last[0]], day, days=int((self.origin - day) / DAY))

    def _gaps(self, seen: np.ndarray) -> Iterator[Finding]:
        track = self.prepared.track
        dates, months = track.dates[seen], month_number(track.dates[seen])
        long = np.diff(dates) / DAY > _GAP_DAYS[track.paces[seen[1:]]]
        only_january = (np.diff(months) == 2) & (months[1:] % 12 == 1) & (self.prepared.column.frequency == "monthly")
        for row in np.flatnonzero(long & ~only_january) + 1:
            apart = int((dates[row] - dates[row - 1]) / DAY)
            yield self._finding("gap", track.rows[row], dates[row], since=str(dates[row - 1]), days=apart)

    def _unit_changes(self, seen: np.ndarray) -> Iterator[Finding]:
        track = self.prepared.track
        for row in np.flatnonzero(changes(track.factors[seen])):
            if row not in track.dates.searchsorted(self.prepared.breaks):
                before, value = map(_shown, track.quoted(np.array([row - 1, row]), np.full(2, self.cutoff)))
                yield self._finding("unit", track.rows[row], track.dates[row], value=value, before=before)

    def _finding(self, kind: str, row: int, day: np.datetime64, **values: Any) -> Finding:
        name = self.prepared.column.name
        message = Message(f"timeline.{kind}", name=name, date=str(day), **values)
        return Finding(name, kind, self.file, int(row) or None, day.astype(date), message)


def _shown(value: object) -> str:
    return f"{value:.10g}" if isinstance(value, float) else str(value)


def digest(findings: list[Finding]) -> tuple[Finding, ...]:
    """The findings in order of weight, with the older ones of a long run counted in one line."""
    groups: dict[tuple[str, str], list[Finding]] = {}
    for finding in findings:
        groups.setdefault((finding.series, finding.kind), []).append(finding)
    kept = [finding for group in groups.values() for finding in _shortened(group)]
    return tuple(sorted(kept, key=lambda f: _ORDER.index(f.kind) if f.kind in _ORDER else len(_ORDER)))


def _shortened(group: list[Finding]) -> list[Finding]:
    group = sorted(group, key=lambda finding: finding.date or date.max, reverse=True)
    if len(group) <= _LISTED + 1:
        return group
    older = group[_LISTED:]
    rows = [str(finding.row or finding.date) for finding in older[:20]] + ["…"] * (len(older) > 20)
    more = Message("timeline.more", name=older[0].series, count=len(older), rows=rows)
    return [*group[:_LISTED], replace(older[0], message=more)]
