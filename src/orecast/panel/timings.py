"""Each series' clock, with the safe choice wherever the study leaves one open, and an account of those choices."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date, time
from functools import cached_property

import numpy as np
import pandas as pd

from orecast.config.study import Study
from orecast.io.frequencies import SPECS, Dating, dating_of, has_periods
from orecast.io.series import Series
from orecast.io.timestamps import zone_named
from orecast.messages import Message
from orecast.panel.periods import DAY, days
from orecast.panel.prepare import timed
from orecast.panel.releases import ReleaseSchedule, local_dates


@dataclass(frozen=True)
class Timings:
    """The release schedules of a study's series."""

    study: Study
    series: Mapping[str, Series]

    def schedule(self, name: str) -> ReleaseSchedule:
        """Build a series' release schedule, with the safe choice wherever the study leaves one open."""
        spec = self.study.series[name]
        frequency = self.series[name].frequency
        # For the target a late release is the unsafe guess: it would let in the drivers' later rows.
        beside_target = self._home(name) in {self._home(source) for source in self._dated_sources}
        zone = zone_named(spec.timezone or self.study.timezone)
        is_target = name in self._dated_sources
        steady = is_target or self.series[name].keeps_its_frequency
        follows_target = is_target or (beside_target and not spec.lag_days)
        dating = spec.dates or (self._target_dating if follows_target else None)
        lag_days = (spec.lag_days or 0) if spec.known_ahead else spec.lag_days
        return ReleaseSchedule(frequency, spec.released, zone, lag_days, steady, beside_target, dating)

    def is_assumed(self, name: str) -> bool:
        """Tell whether the user left it open when a series, or any that it is derived from, comes out."""
        parts = (spec for spec in self.study.with_parts(name).values() if not spec.derived)
        return not all(spec.known_ahead or spec.states("released", "lag_days", "release_date") for spec in parts)

    @property
    def assumes_period_end(self) -> bool:
        """Tell whether it is only a guess that the target's values come out at the end of their periods."""
        name = self._dated_sources[0]
        spec = self.study.series[name]
        schedule = self.schedule(name)
        stated = spec.states("dates", "release_date") or spec.lag_days
        return has_periods(schedule.frequency) and schedule.dates == "period" and not stated

    def last_date(self, as_of: date) -> date:
        """Find the latest date that a row of the target can have, if it was out by the end of `as_of` in its zone."""
        name = self._dated_sources[0]
        dates = np.unique(self._dates(name))
        out = local_dates(self.origin_releases(dates), self.schedule(name).zone) <= np.datetime64(as_of)
        waiting = dates[np.flatnonzero(out).max(initial=-1) + 1 :]
        return min(as_of, (waiting[0] - DAY).item()) if len(waiting) else as_of

    def origin_releases(self, dates: np.ndarray) -> np.ndarray:
        """Find when the target's value for each date came out."""
        return np.max([self._releases(name, dates) for name in self._dated_sources], axis=0)

    def table(self) -> pd.DataFrame:
        """List each series' frequency and timing."""
        rows = []
        for name in self._read:
            series = self.series[name]
            schedule = self.schedule(name)
            lag = None if self.study.series[name].release_date else self._lags[name][0]
            dating = schedule.dates or ("period" if SPECS[series.frequency].months else "day")
            released = schedule.released.isoformat("minutes")
            rows.append((name, series.file, series.column, series.frequency, released, schedule.zone.key, lag, dating))
        columns = ["series", "file", "column", "frequency", "released", "timezone", "lag_days", "dates"]
        table = dict(zip(columns, zip(*rows, strict=True), strict=True))
        return pd.DataFrame(table | {"lag_days": pd.array(table["lag_days"], "Int64")})

    def assumptions(self) -> list[Message]:
        """Say which timings were assumed."""
        said = [] if "timezone" in self.study.model_fields_set else [Message("timeline.assumed_zone")]
        if self.study.cutoff is None:
            said.append(Message("timeline.assumed_cutoff", name=self.study.target))
        elif self.cutoff is None:
            said.append(Message("timeline.assumed_same_day", name=self.study.target))
        specs = {name: self.study.series[name] for name in self._read}
        if untimed := [name for name, spec in specs.items() if "released" not in spec.model_fields_set]:
            said.append(Message("timeline.assumed_time", names=untimed))
        if always := [name for name, spec in specs.items() if spec.known_ahead and not spec.release_date]:
            said.append(Message("timeline.assumed_known_ahead", names=always))
        if proposed := [name for name, spec in specs.items() if spec.proposed]:
            said.append(Message("timeline.assumed_proposed", names=proposed))
        source = self._dated_sources[0]
        if (dating := self.schedule(source).dates) and not specs[source].states("dates", "release_date"):
            said.append(Message(f"timeline.assumed_{dating}", name=source))
        return said + self._assumed_lags()

    def _assumed_lags(self) -> list[Message]:
        """Say which lags were assumed."""
        latest: dict[int, list[str]] = {}
        earlier: dict[int, list[str]] = {}
        for name in self._read:
            spec = self.study.series[name]
            if spec.lag_days is None and not (spec.release_date or spec.known_ahead):
                lag, *others = self._lags[name]
                latest.setdefault(lag, []).append(name)
                if max(others, default=0) > lag:
                    earlier.setdefault(max(others), []).append(name)
        said = [
            Message("timeline.assumed_lag" if lag else "timeline.assumed_no_lag", names=names, days=lag)
            for lag, names in sorted(latest.items())
        ]
        return said + [Message("timeline.assumed_earlier_lag", names=n, days=lag) for lag, n in sorted(earlier.items())]

    @property
    def cutoff(self) -> time | None:
        """The study's cutoff, or None for the target's release.

        Against an assumed release at 23:59, an afternoon cutoff would fall on the next day, and see drivers that came
        out after the target's next value really did.
        """
        cutoff = self.study.cutoff
        specs = [self.study.series[name] for name in self._dated_sources]
        unstated = [spec.released for spec in specs if "released" not in spec.model_fields_set]
        return None if unstated and cutoff and time(12) <= cutoff < unstated[0] else cutoff

    @property
    def _read(self) -> list[str]:
        """The series that were read, the target first."""
        return [name for name in dict.fromkeys([self.study.target, *self.study.series]) if name in self.series]

    @cached_property
    def _dated_sources(self) -> list[str]:
        """The sources whose releases make the target's."""
        sources = self.study.target_sources
        return [name for name in sources if self.series[name].frequency == self.series[sources[0]].frequency]

    @cached_property
    def _target_dating(self) -> Dating | None:
        """Judge the target's dates, unless the study says what they are or counts a lag from them."""
        name = self._dated_sources[0]
        spec = self.study.series[name]
        frequency = self.series[name].frequency
        if spec.dates or spec.lag_days or not has_periods(frequency):
            return spec.dates
        return dating_of(self._dates(name), frequency)

    @cached_property
    def _lags(self) -> dict[str, list[int]]:
        """List the days from date to release that each series read so far has shown."""
        return {name: self.schedule(name).lags(self._dates(name)) for name in self._read}

    def _dates(self, name: str) -> np.ndarray:
        """Get the dates of a series' rows, as days."""
        return self.series[name].days

    def _home(self, name: str) -> tuple:
        """Identify a series' table: by the study's file, and not by the export that last gave a row."""
        spec = self.study.series[name]
        return spec.file or spec.remote or self.series[name].file, self.series[name].frequency

    def _releases(self, name: str, dates: np.ndarray) -> np.ndarray:
        """Find when a series' rows of these dates first came out."""
        spec = self.study.series[name]
        schedule = self.schedule(name)
        scheduled = schedule.scheduled(dates, schedule.frequencies(dates))
        if not spec.release_date:
            return scheduled
        first = timed(spec, self.series[name].rows, schedule, self.origin_releases).drop_duplicates("date")
        stated = pd.Series(first["at"].to_numpy(), days(first["date"])).reindex(dates).to_numpy()
        return np.where(np.isnat(stated), scheduled, stated)
