"""Series known ahead, such as a stoppage or a weather forecast: their values over the steps around each origin."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from orecast.io.frequencies import SPECS
from orecast.io.series import Finding
from orecast.messages import Message
from orecast.panel.calendars import next_dates
from orecast.panel.origins import Origins
from orecast.panel.panel import Panel
from orecast.panel.periods import DAY, days, month_number, month_start, period_end
from orecast.panel.timings import Timings

# The steps up to and including each origin that are kept, so that a response may lag.
PAST_STEPS = 4
_ALWAYS_KNOWN = np.datetime64("0001-01-01T00:00:00")


def known_ahead_values(timings: Timings, names: tuple[str, ...], dates: np.ndarray, origins: Origins) -> np.ndarray:
    """Read the series that are known ahead as `Panel.known_ahead` holds them. `dates` are the origins' own."""
    ahead = [name for name in names if timings.study.series[name].known_ahead]
    values = np.full((len(dates), len(ahead), PAST_STEPS + max(origins.horizons)), np.nan)
    edges = _step_edges(dates, origins, timings) if ahead else dates
    for index, name in enumerate(ahead):
        if name in timings.series:
            values[:, index] = _as_known(_releases(timings, name), edges, origins.cutoffs)
    return values


def _step_edges(dates: np.ndarray, origins: Origins, timings: Timings) -> np.ndarray:
    """List the [n, 1 + PAST_STEPS + steps] days that bound each origin's steps. Coming ones are the calendar's."""
    steps = max(origins.horizons)
    past = dates[(np.arange(len(dates))[:, None] + np.arange(-PAST_STEPS, 1)).clip(0)]
    coming = [next_dates(dates[: row + 1], origins.step, origins.calendar, steps) for row in range(len(dates))]
    edges = np.hstack([past, coming])
    labels = SPECS[origins.step].months and timings.schedule(timings.study.target_sources[0]).dates != "day"
    return period_end(edges.ravel(), origins.step).reshape(edges.shape) if labels or origins.each_row else edges


def _releases(timings: Timings, name: str) -> pd.DataFrame:
    """List the releases in order: the `first` and `last` day that each holds for, its `value` and instant `at`."""
    spec = timings.study.series[name]
    series = timings.series[name]
    rows = series.rows[~np.isin(days(series.rows["date"]), days(spec.drop))]
    first = days(rows["date"])
    last = period_end(first, series.frequency)
    if (months := SPECS[series.frequency].months) and spec.dates != "day":
        first = month_start(month_number(last) + 1 - months)
    at = np.full(len(rows), _ALWAYS_KNOWN)
    if "release_date" in rows:
        stated = days(rows["release_date"])
        has = ~np.isnat(stated)
        if spec.release_date:
            # A row whose release was left blank is known only on its own date.
            at = timings.schedule(name).on(np.where(has, stated, days(rows["date"])))
        elif has.any():
            # These are the store's: each is the origin at which a revision was seen.
            at[has] = timings.origin_releases(stated[has])
    table = pd.DataFrame({"first": first, "last": last, "value": rows["value"].to_numpy(float), "at": at})
    return table.sort_values("at", kind="stable")


def _as_known(releases: pd.DataFrame, edges: np.ndarray, cutoffs: np.ndarray) -> np.ndarray:
    """Give each step its value as known at the origin's cutoff: the mean of its rows, or else the row before them.

    A step that begins after the last row known has none.
    """
    starts, positions = np.unique(days(releases["first"]), return_inverse=True)
    ends = np.empty_like(starts)
    ends[positions] = days(releases["last"])
    released = releases["value"].to_numpy()
    latest = np.full(len(starts), np.nan)
    values = np.full((len(edges), edges.shape[1] - 1), np.nan)
    # Origins between which nothing came out are read together.
    counts, firsts = np.unique(releases["at"].to_numpy().searchsorted(cutoffs, "right"), return_index=True)
    for done, count, first, stop in zip([0, *counts], counts, firsts, [*firsts[1:], len(edges)], strict=False):
        # Of several releases of one row, NumPy assigns the last.
        latest[positions[done:count]] = released[done:count]
        if (known := np.isfinite(latest)).any():
            values[first:stop] = _step_values(starts[known], latest[known], ends[known][-1], edges[first:stop])
    return values


def _step_values(starts: np.ndarray, values: np.ndarray, end: np.datetime64, edges: np.ndarray) -> np.ndarray:
    """Average the rows that start within each step. One with no row keeps the value before, up to the `end`."""
    passed = starts.searchsorted(edges, "right")
    counts = np.diff(passed)
    means = np.diff(np.r_[0, values.cumsum()][passed]) / np.maximum(counts, 1)
    found = np.where(counts > 1, means, np.r_[np.nan, values][passed[:, 1:]])
    return np.where(edges[:, :-1] + DAY > end, np.nan, found)


def known_ahead_findings(timings: Timings, panel: Panel, origins: Origins) -> Iterator[Finding]:
    """Yield a finding for each series known ahead that never changes, or does not reach the last step forecast."""
    for index, values in zip(panel.known_ahead_series, panel.known_ahead[-1], strict=True):
        name = panel.names[index]
        if name not in timings.series:
            continue
        if timings.series[name].rows["value"].nunique() == 1:
            message = Message("timeline.never_changes", name=name)
            yield Finding(name, "never_changes", timings.series[name].file, None, None, message)
        elif np.isnan(values[-1]):
            needed = origins.ahead["date"].iloc[-1].date()
            steps = int(np.isfinite(values[PAST_STEPS:]).sum())
            message = Message("timeline.ends_too_soon", name=name, steps=steps, date=needed)
            yield Finding(name, "ends_too_soon", timings.series[name].file, None, None, message)
