"""Each series' clock, with the safe choice wherever the study leaves one open, and an account of those choices."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import time
from functools import cached_property

import numpy as np
import pandas as pd

from orecast.messages import Message
from orecast.reading.series import Series
from orecast.reading.times import zone_named
from orecast.study.study import Study
from orecast.timeline.clock import Clock
from orecast.timeline.periods import days
from orecast.timeline.prepare import timed


@dataclass(frozen=True)
class Timings:
    study: Study
    series: Mapping[str, Series]

    def clock(self, name: str) -> Clock:
        spec, frequency = self.study.series[name], self.series[name].frequency
        # For the target a late release is the unsafe guess: it would let in the drivers' later rows.
        beside_target = self._home(name) in {self._home(source) for source in self._dated_sources}
        zone = zone_named(spec.timezone or self.study.timezone)
        return Clock(frequency, spec.released, zone, spec.lag_days, name in self._dated_sources, beside_target)

    def origin_releases(self, dates: np.ndarray) -> np.ndarray:
        """When the target's value for each date came out: by that origin's cutoff, and after the one before."""
        return np.max([self._releases(name, dates) for name in self._dated_sources], axis=0)

    def table(self) -> pd.DataFrame:
        rows = []
        for name in self._read:
            series, clock = self.series[name], self.clock(name)
            lag = None if self.study.series[name].release_date else clock.usual_lag
            released = clock.released.isoformat("minutes")
            rows.append((name, series.file, series.column, series.frequency, released, clock.zone.key, lag))
        columns = ["series", "file", "column", "frequency", "released", "timezone", "lag_days"]
        return pd.DataFrame(rows, columns=columns).astype({"lag_days": "Int64"})

    def assumptions(self) -> list[Message]:
        said = [] if "timezone" in self.study.model_fields_set else [Message("timeline.assumed_zone")]
        if self.study.cutoff is None:
            said.append(Message("timeline.assumed_cutoff", name=self.study.target))
        elif self.cutoff is None:
            said.append(Message("timeline.assumed_same_day", name=self.study.target))
        specs = {name: self.study.series[name] for name in self._read}
        if untimed := [name for name, spec in specs.items() if "released" not in spec.model_fields_set]:
            said.append(Message("timeline.assumed_time", names=untimed))
        by_lag: dict[int, list[str]] = {}
        for name, spec in specs.items():
            if spec.lag_days is None and not spec.release_date:
                by_lag.setdefault(self.clock(name).usual_lag, []).append(name)
        for lag, names in sorted(by_lag.items()):
            said.append(Message("timeline.assumed_lag" if lag else "timeline.assumed_no_lag", names=names, days=lag))
        return said

    @property
    def cutoff(self) -> time | None:
        """The study's cutoff, or None for the target's release.

        Against an assumed release at 23:59, an afternoon cutoff would fall on the next day, and see drivers that came
        out after the target's next value really did.
        """
        cutoff, specs = self.study.cutoff, [self.study.series[name] for name in self._dated_sources]
        unstated = [spec.released for spec in specs if "released" not in spec.model_fields_set]
        return None if unstated and cutoff and time(12) <= cutoff < unstated[0] else cutoff

    @property
    def _read(self) -> list[str]:
        return [name for name in dict.fromkeys([self.study.target, *self.study.series]) if name in self.series]

    @cached_property
    def _dated_sources(self) -> list[str]:
        """The sources whose releases make the target's."""
        sources = self.study.target_sources
        return [name for name in sources if self.series[name].frequency == self.series[sources[0]].frequency]

    def _home(self, name: str) -> tuple:
        """The study's file counts, and not the export that last gave a row: that changes from day to day."""
        return self.study.series[name].file or self.series[name].file, self.series[name].frequency

    def _releases(self, name: str, dates: np.ndarray) -> np.ndarray:
        spec, clock = self.study.series[name], self.clock(name)
        scheduled = clock.scheduled(dates, clock.paces(dates))
        if not spec.release_date:
            return scheduled
        first = timed(spec, self.series[name].rows, clock, self.origin_releases).drop_duplicates("date")
        stated = pd.Series(first["at"].to_numpy(), days(first["date"])).reindex(dates).to_numpy()
        return np.where(np.isnat(stated), scheduled, stated)
