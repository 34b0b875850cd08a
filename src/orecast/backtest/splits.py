"""Which origins are scored, and where the models are refitted."""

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
    splits: tuple[Split, ...]

    @property
    def begin(self) -> int:
        """The first row that the walk forecasts from."""
        return self.splits[0].first


def make_schedule(panel: Panel, backtest: BacktestConfig, steps: int, usual_start: date | None = None) -> Schedule:
    """Choose the scored origins and the refits for a panel."""
    pace = SPECS[panel.step]
    count = len(panel.origins)
    every = pace.refit_every if backtest.refit_every is None else backtest.refit_every
    earliest = FEWEST_TRAINING_ROWS + steps
    if count <= earliest:
        raise InputError("evaluation.too_short", name=panel.names[0], count=count, needed=earliest + 1, steps=steps)
    scored = _scored(panel, backtest, earliest, usual_start)
    refits = _refits(scored.start, count, every, pace, earliest)
    splits = [part for refit, stop in pairwise([*refits, count]) for part in _splits(panel, refit, stop)]
    return Schedule(scored, every, tuple(splits))


def _scored(panel: Panel, backtest: BacktestConfig, earliest: int, usual_start: date | None) -> range:
    """Find the range of scored origins, from the study's dates or by default."""
    origins = panel.origins
    pace = SPECS[panel.step]
    recent = max(len(origins) - pace.scored, len(origins) // 2)
    start = max(recent - recent % pace.refit_every, earliest)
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


def _splits(panel: Panel, refit: int, stop: int) -> list[Split]:
    """Split the rows between two refits wherever a driver goes stale, so that the fit after does without it."""
    known = np.isfinite(panel.level[refit:stop, 1:])
    usable = known & known[0]
    edges = [0, *(np.flatnonzero((usable[1:] != usable[:-1]).any(axis=1)) + 1).tolist(), stop - refit]
    return [
        Split(refit, refit + first, refit + last, tuple((np.flatnonzero(usable[first]) + 1).tolist()))
        for first, last in pairwise(edges)
    ]
