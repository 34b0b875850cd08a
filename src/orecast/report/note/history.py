"""Each series' own rows as they were known at a forecast's cutoff, with their changes and their five-year range."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import time
from functools import cached_property

import numpy as np
import pandas as pd

from orecast.backtest.result import Result
from orecast.io.frequencies import FREQUENCIES, SPECS, Frequency
from orecast.io.series import Series
from orecast.io.timestamps import zone_named
from orecast.panel.build import prepare_all, prepare_target
from orecast.panel.periods import days
from orecast.panel.point_in_time import round_significant
from orecast.panel.prepare import Prepared
from orecast.panel.releases import instants

# Each span over which a change is measured, with the fewest rows a year that can show it.
SPANS = {
    "week": (pd.DateOffset(weeks=1), 52),
    "month": (pd.DateOffset(months=1), 12),
    "year": (pd.DateOffset(years=1), 1),
}
WEEK = pd.Timedelta(weeks=1)
RANGE_YEARS = 5
DAYS_A_YEAR = 365.25


@dataclass(frozen=True)
class Change:
    """A series' move over one span."""

    move: float
    # As a share of the value at the span's start, compounded over any rolls. NaN if that was not positive.
    share: float
    # A roll or a declared break lies within the span, and its gap is not in `move`.
    spliced: bool


@dataclass(frozen=True)
class Rank:
    """The latest value's place among those of the last five years, or of all that there are."""

    # The share of the other values that are lower. An equal one counts half.
    percentile: float
    low: float
    high: float
    # Less than `RANGE_YEARS` for a short series.
    years: float


@dataclass(frozen=True)
class History:
    """One series' released rows, by date, all in the unit of the latest."""

    name: str
    unit: str
    frequency: Frequency
    quoted: pd.Series
    # Every roll gap and declared break so far. The differences of `quoted` less this are real moves.
    gaps: pd.Series
    rolled: bool = False
    stale: bool = False
    # If it has any, its values are positions in them.
    categories: tuple[str, ...] = ()

    @property
    def date(self) -> pd.Timestamp:
        """Give the date of the latest row."""
        return self.quoted.index[-1]

    @property
    def latest(self) -> float:
        """Give the latest value."""
        return float(self.quoted.iloc[-1])

    @property
    def is_current(self) -> bool:
        """Tell whether this is a series of numbers that is still coming out."""
        return not (self.stale or self.categories)

    def change(self, span: str) -> Change | None:
        """Measure the move over a week, a month or a year. None if the series has no row for the span's start."""
        offset, fewest_rows = SPANS[span]
        spec = SPECS[self.frequency]
        if not self.is_current or spec.per_year < fewest_rows:
            return None
        # A daily price stands through a holiday. A survey comes a day early or late, and is still that period's.
        method, leeway = ("pad", spec.gap) if self.frequency == "daily" else ("nearest", 182 // spec.per_year)
        row = self.quoted.index.get_indexer([self.date - offset], method, tolerance=pd.Timedelta(days=leeway))[0]
        if row < 0:
            return None
        quoted = self.quoted.to_numpy()[row:]
        gaps = np.diff(self.gaps.to_numpy()[row:])
        # Each contract's run ends where the next would have stood without its gap.
        rolls = np.flatnonzero(gaps)
        starts = quoted[np.append(0, rolls + 1)]
        ends = np.append(quoted[rolls + 1] - gaps[rolls], quoted[-1])
        share = np.prod(ends / starts) - 1 if (starts > 0).all() else np.nan
        return Change(float(np.sum(ends - starts)), float(share), bool(len(rolls)))

    @cached_property
    def recent(self) -> pd.Series:
        """Select the last five years' values. Those before a declared break measured something else."""
        kept = self.quoted.index >= self.date - pd.DateOffset(years=RANGE_YEARS)
        if not self.rolled:
            kept &= (self.gaps == self.gaps.iloc[-1]).to_numpy()
        return self.quoted[kept]

    @cached_property
    def rank(self) -> Rank | None:
        """Place the latest value in its range. None with less than a year of values."""
        recent = self.recent
        years = (self.date - recent.index[0]).days / DAYS_A_YEAR
        if not self.is_current or years < 1:
            return None
        others = recent.iloc[:-1]
        percentile = ((others < self.latest).mean() + (others <= self.latest).mean()) / 2
        # Five years' first row may come a holiday or a period after their first day.
        whole = years + SPECS[self.frequency].gap / DAYS_A_YEAR >= RANGE_YEARS
        return Rank(float(percentile), recent.min(), recent.max(), RANGE_YEARS if whole else years)

    def this_week(self) -> pd.Series:
        """Select the latest calendar week's quotes, or none if they are not all of one contract."""
        week = self.quoted.index >= self.date - pd.Timedelta(days=self.date.day_of_week)
        return self.quoted[week & (self.gaps[week].nunique() == 1)]

    def minus(self, other: "History") -> "History | None":
        """Subtract another series on the dates that both have. None if they have none."""
        dates = self.quoted.index.intersection(other.quoted.index)
        if dates.empty:
            return None
        frequency = max(self.frequency, other.frequency, key=FREQUENCIES.index)
        behind = (max(self.date, other.date) - dates[-1]).days
        return History(
            name=f"{self.name} − {other.name}",
            unit=max(self.unit, other.unit, key=len),
            frequency=frequency,
            quoted=(self.quoted[dates] - other.quoted[dates]).round(10),
            gaps=self.gaps[dates] - other.gaps[dates],
            rolled=self.rolled or other.rolled,
            stale=self.stale or other.stale or behind > SPECS[frequency].stale,
        )


def every_history(result: Result, series: Mapping[str, Series]) -> dict[str, History]:
    """Read the history of each of a result's series that has a released value, the target first."""
    found = (_history(result, prepared) for prepared in prepare_all(result.study, series))
    return {history.name: history for history in found if history}


def target_history(result: Result, series: Mapping[str, Series]) -> History:
    """Read the history of a result's target alone."""
    history = _history(result, prepare_target(result.study, series))
    assert history  # A result has an origin.
    return history


def _history(result: Result, prepared: Prepared) -> History | None:
    """Cut a series to the rows and revisions that the latest forecast could see."""
    panel = result.timeline.panel
    column = panel.names.index(prepared.column.name)
    known = prepared.point_in_time
    moment = _last_moment(result) if column else panel.cutoffs[-1]
    # The panel's own date says how far the leak audit lets this series be read.
    rows = np.flatnonzero((known.released <= moment) & (known.dates <= panel.dated[-1, column]))
    if not len(rows):
        return None
    factor = known.factors[rows[-1]]
    dates = pd.DatetimeIndex(known.dates[rows])
    return History(
        name=prepared.column.name,
        unit=prepared.column.unit or "",
        frequency=FREQUENCIES[known.frequencies[rows[-1]]],
        quoted=pd.Series(round_significant(known.values.known(rows, np.full(len(rows), moment)) * factor), dates),
        gaps=pd.Series(known.offset[rows] * factor, dates),
        rolled=prepared.column.rolled,
        stale=bool(panel.stale[-1, column]),
        categories=known.categories,
    )


def _last_moment(result: Result) -> np.datetime64:
    """Find the last instant whose releases may be shown. A morning's cutoff can lie days after the date asked for."""
    cutoff = result.timeline.panel.cutoffs[-1]
    if result.as_of is None:
        return cutoff
    return min(cutoff, instants(days([result.as_of]), time(23, 59, 59), zone_named(result.study.timezone))[0])
