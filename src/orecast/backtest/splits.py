"""Which origins are scored, and where the models are refitted."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from itertools import pairwise

import numpy as np

from orecast.config.study import BacktestConfig
from orecast.io.frequencies import SPECS, FrequencySpec
from orecast.messages import InputError
from orecast.panel.panel import Panel

# The fewest origins, each with all its outcomes known, that a model is fitted on.
FEWEST_TRAINING_ROWS = 40
WARM_UP_REFITS = 6
# The fewest values that a forecast is made from. Until a model can be fitted on them, it comes from the prior.
FEWEST_VALUES = 20


@dataclass(frozen=True)
class Split:
    """Rows `first` to `stop` are forecast by the fit on rows up to and including `refit`, with these drivers."""

    refit: int
    first: int
    stop: int
    usable: tuple[int, ...]


@dataclass(frozen=True)
class Schedule:
    """The origins that are scored, and the splits of the walk."""

    scored: range
    refit_every: int
    # For the models that are fitted on this target alone.
    splits: tuple[Split, ...]
    # Where the study states no start: the one that all the pool's targets were given.
    usual_start: date | None

    @property
    def begin(self) -> int:
        """The first row from which every model forecasts."""
        return self.splits[0].first


def make_schedule(panel: Panel, backtest: BacktestConfig, steps: int, usual_start: date | None = None) -> Schedule:
    """Choose the scored origins and the refits for a panel."""
    pace = SPECS[panel.step]
    count = len(panel.origins)
    every = pace.refit_every if backtest.refit_every is None else backtest.refit_every
    scored = _scored(panel, backtest, usual_start)
    refits = _refits(scored.start, count, every, pace, min(FEWEST_TRAINING_ROWS + steps, count - 1))
    shown = min(scored.start, count - 1)
    splits = [part for refit, stop in pairwise([*refits, count]) for part in _splits(panel, refit, stop, shown)]
    return Schedule(scored, every, tuple(splits), None if backtest.start else usual_start)


def default_start(panel: Panel) -> date:
    """Find the origin from which a backtest is scored by default. It moves as the history grows."""
    return panel.origins[_default_row(panel)].item()


def _default_row(panel: Panel) -> int:
    """Find the row of `default_start`, and refuse a history that is too short for any forecast."""
    pace = SPECS[panel.step]
    count = len(panel.origins)
    if count < FEWEST_VALUES:
        raise InputError("evaluation.too_short", name=panel.names[0], count=count, needed=FEWEST_VALUES)
    recent = max(count - pace.scored, count // 2)
    return max(recent - recent % pace.refit_every, FEWEST_VALUES - 1)


def joint_splits(panels: Sequence[Panel], schedules: Sequence[Schedule], earliest: int = 0) -> list[tuple[Split, ...]]:
    """Split the walk of a model that is fitted on all targets at once, as [refits][targets].

    Targets may start, pause and be released at different times, so a joint refit is an instant, not a row: it sees each
    target's rows whose cutoff is no later, and forecasts those whose cutoff is no earlier. A split may hold no rows.
    The first refit is no sooner than row `earliest` of the eldest target.
    """
    instants = _refit_instants(panels, schedules, earliest)
    by_target = []
    for panel in panels:
        seen = panel.cutoffs.searchsorted(instants, "right")
        # A target joins the pool with the value that first gives it a forecast of its own.
        refits = np.where(seen < FEWEST_VALUES, -1, seen - 1).tolist()
        firsts = panel.cutoffs.searchsorted(instants).tolist()
        edges = pairwise([firsts[0] if earliest else 0, *firsts[1:], len(panel.cutoffs)])
        by_target.append(
            [Split(row, *rows, known_drivers(panel.level, row)) for row, rows in zip(refits, edges, strict=True)]
        )
    return list(zip(*by_target, strict=True))


def known_drivers(level: np.ndarray, row: int) -> tuple[int, ...]:
    """List the drivers that have a level at this row. Before the first row there are none."""
    return tuple((np.flatnonzero(np.isfinite(level[row, 1:])) + 1).tolist()) if row >= 0 else ()


def first_scored_cutoff(panels: Sequence[Panel], schedules: Sequence[Schedule]) -> np.datetime64:
    """Find the instant at which the earliest of the targets' backtests begins."""
    return min(
        panel.cutoffs[min(schedule.scored.start, len(panel.cutoffs) - 1)]
        for panel, schedule in zip(panels, schedules, strict=True)
    )


def _refit_instants(panels: Sequence[Panel], schedules: Sequence[Schedule], earliest: int) -> np.ndarray:
    """Place the refits as for one target that has a row on every day on which any target in the pool has.

    With an `earliest` of 0 the first is at the very first row, where a fit is its prior, so every row has a forecast.
    """
    eldest = min(panels, key=lambda panel: panel.cutoffs[FEWEST_VALUES - 1])
    cutoffs = np.sort(np.concatenate([eldest.cutoffs, *(panel.cutoffs[FEWEST_VALUES - 1 :] for panel in panels)]))
    instants = cutoffs[np.unique(cutoffs.astype("datetime64[D]"), return_index=True)[1]]
    start = int(instants.searchsorted(first_scored_cutoff(panels, schedules), "right")) - 1
    rows = _refits(start, len(instants), schedules[0].refit_every, SPECS[eldest.step], min(earliest, len(instants) - 1))
    return instants[rows] if earliest else instants[sorted({0, *rows})]


def _scored(panel: Panel, backtest: BacktestConfig, usual_start: date | None) -> range:
    """Find the range of scored origins, from the study's dates or by default."""
    origins = panel.origins
    pace = SPECS[panel.step]
    earliest = FEWEST_VALUES - 1
    start = _default_row(panel)
    if usual_start:
        # It stays on the grid of refits when rows are added or removed before it, and moves back with a longer history.
        usual = round(int(origins.searchsorted(np.datetime64(usual_start))) / pace.refit_every) * pace.refit_every
        start = min(start, max(usual, earliest))
    if backtest.start:
        start = int(origins.searchsorted(np.datetime64(backtest.start)))
    if start < earliest:
        raise InputError("evaluation.start_too_early", start=backtest.start, earliest=origins[earliest])
    stop = int(origins.searchsorted(np.datetime64(backtest.end), "right")) if backtest.end else len(origins)
    if stop <= start and start < len(origins):
        raise InputError("evaluation.end_before_start", start=origins[start], end=backtest.end)
    # A start that the data has not reached scores nothing yet, and still gives a forecast.
    return range(start, max(start, stop))


def _refits(start: int, count: int, every: int, pace: FrequencySpec, earliest: int) -> list[int]:
    """List the rows at which models are refitted, with the warm-up before the backtest."""
    start = min(start, count - 1)
    if not every:
        return [max(start - pace.warm_up_every, earliest)]
    first = start - start % every
    apart = max(pace.warm_up_every, every)
    warm_up = range(0, first, apart)[-WARM_UP_REFITS:]
    return sorted({max(row, earliest) for row in (*warm_up, *range(first, count, every))})


def _splits(panel: Panel, refit: int, stop: int, shown: int) -> list[Split]:
    """Split the rows between two refits wherever a driver goes stale, so that the fit after does without it.

    Forecasts before row `shown` only warm up the weights and ranges, which is not worth another fit.
    """
    known = np.isfinite(panel.level[refit:stop, 1:])
    warming_up = np.arange(refit, stop)[:, None] < shown
    usable = (known | warming_up) & known[0]
    edges = [0, *(np.flatnonzero((usable[1:] != usable[:-1]).any(axis=1)) + 1).tolist(), stop - refit]
    return [
        Split(refit, refit + first, refit + last, tuple((np.flatnonzero(usable[first]) + 1).tolist()))
        for first, last in pairwise(edges)
    ]
