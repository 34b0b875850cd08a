"""The panel as models see it. Every row is computed from that row and earlier ones only.

Moves are taken relative to a series' recent size rather than as logarithms, so that one formula serves prices,
spreads that cross zero and temperatures, and nothing has to be chosen from data. Half-lives are counted in origins.
"""

from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from orecast.features import composites
from orecast.io.frequencies import SPECS, Frequency
from orecast.panel.panel import Column, Panel, known_ahead_series
from orecast.stats.online_regression import ewma, safe_divide, zero_unless_finite


@dataclass(frozen=True)
class Features:
    """n origins by k series, the target first. `changes` and `signals` are near unit size, and 0 where unknown."""

    columns: tuple[Column, ...]
    # [n, k]: roll-free levels, NaN where unknown or stale. For a category, its number.
    level: np.ndarray
    # [n, k]: the change since the origin before, over the series' own volatility.
    changes: np.ndarray
    # [n, k, f]: summaries of each series' recent path, and of its gap to the target.
    signals: np.ndarray
    # [n, c]: facts about each origin's date, known in advance.
    calendar: np.ndarray
    # [n]: the target's volatility over one step, in its own unit.
    scale: np.ndarray
    # [n]: the target's recent size, against which its moves are relative ones.
    size: np.ndarray
    # [n, s]: how active and how wild the target has been.
    state: np.ndarray
    # [n]: what turns a move of the target's `level` into the unit in which it was quoted at that origin.
    factor: np.ndarray
    # [n, 3, k]: each series' weight in the composites.
    composite_weights: np.ndarray
    # [n, k, 2]: how far each series has run ahead of the target.
    gaps: np.ndarray
    # [n, k, 4]: `Panel.bar`, each move over its usual size.
    bars: np.ndarray
    # [n, t]: what kind of price the target is, and what state it is in.
    traits: np.ndarray
    # [n, 3]: the target's usual moves at this time of year.
    seasonal_moves: np.ndarray
    # [n, a, PAST_STEPS + steps]: `Panel.known_ahead`, in each series' own unit and NaN where unknown.
    known_ahead: np.ndarray
    # The distance between origins.
    step: Frequency

    def __len__(self) -> int:
        return len(self.scale)

    def __getitem__(self, rows: slice) -> "Features":
        """Select a slice of the origins."""
        arrays: dict[str, Any] = {name: array[rows] for name, array in self.arrays.items()}
        return Features(columns=self.columns, step=self.step, **arrays)

    @property
    def arrays(self) -> dict[str, np.ndarray]:
        """Every array that has a row for each origin, by name."""
        return {name: value for name, value in vars(self).items() if isinstance(value, np.ndarray)}

    @property
    def per_year(self) -> int:
        """How many origins make a year."""
        return SPECS[self.step].per_year

    def without(self, series: Collection[int]) -> "Features":
        """Hide these series, as if they had never been released."""
        gone = list(series)
        ahead = [place for place, each in enumerate(known_ahead_series(self.columns)) if each in gone]
        return replace(
            self,
            level=_hidden(self.level, gone, np.nan),
            changes=_hidden(self.changes, gone, 0),
            signals=_hidden(self.signals, gone, 0),
            gaps=_hidden(self.gaps, gone, 0),
            bars=_hidden(self.bars, gone, 0),
            known_ahead=_hidden(self.known_ahead, ahead, np.nan),
        )

    def sigma(self, steps: int) -> np.ndarray:
        """Compute [n, steps], the size of a typical move over 1 to `steps` steps. Models forecast multiples of it."""
        return self.scale[:, None] * np.sqrt(np.arange(1, steps + 1))

    def quoted_sigma(self, steps: int) -> np.ndarray:
        """Compute `sigma` in the unit in which the target was quoted at each origin."""
        return self.factor[:, None] * self.sigma(steps)


def _hidden(values: np.ndarray, series: list[int], fill: float) -> np.ndarray:
    """Copy [n, k, ...] values, with these series' replaced."""
    values = values.copy()
    values[:, series] = fill
    return values


def make_features(panel: Panel) -> Features:
    """Compute the models' features from the panel."""
    paths = SeriesPaths.of(panel)
    per_year = SPECS[panel.step].per_year
    changes = scaled_changes(paths)
    signals = compute_signals(paths, panel)
    weights = composites.composite_weights(paths.level, changes, signals)
    volatility = paths.volatility[:, 0] / paths.size[:, 0]
    return Features(
        columns=panel.columns,
        level=panel.level,
        changes=changes,
        signals=signals,
        calendar=calendar_features(panel),
        scale=paths.volatility[:, 0],
        size=paths.size[:, 0],
        state=activity_state(paths),
        factor=panel.factor[:, 0],
        composite_weights=weights,
        gaps=compute_gaps(paths),
        bars=bar_signals(panel),
        traits=composites.traits(paths.level, changes, signals, weights, volatility, panel.origins, per_year),
        seasonal_moves=composites.seasonal_moves(changes, panel.origins, per_year),
        known_ahead=panel.known_ahead,
        step=panel.step,
    )


# The half-lives and limits below were tuned for RMSE on the years before the five studies' backtests, and on other
# prices: gasoline, heating oil, soybean meal and Brazilian soybeans.
# Of a series' size, and of its recent and its usual volatility.
SIZE_HALF_LIFE = 60
RECENT_HALF_LIFE = 40
USUAL_HALF_LIFE = 500
# Of the running means by which signals are standardised, and by which one jump is capped.
STANDARD_HALF_LIFE = 250
# Of the usual size of the moves within a futures bar, tuned on coil quotes.
BAR_HALF_LIFE = 120
# Of the deviations in the error-correction term, and of the regression that gives its slope.
DEVIATION_HALF_LIFE = 60
SLOPE_HALF_LIFE = 500
# Of the share of origins on which the target moved.
ACTIVITY_HALF_LIVES = (3, 20)
# The days in a step, and the last so many days whose moves are read: for a month or longer, and for a week.
MONTH_DAYS = (21, (3, 6, 12))
WEEK_DAYS = (5, (1, 2, 4))
# Not tuned: a random walk's variance about its mean of half-life h is this times h, in steps' variance.
WALK_DEVIATION = 0.72
MOMENTUM_HALF_LIVES = (1, 4, 16)
GAP_HALF_LIVES = (20, 250)
# Of the gaps that composites read.
SHORT_GAP_HALF_LIFE = 5
LONG_GAP_HALF_LIFE = 40
# In units of volatility. Beyond this a value is as likely a slip as news.
CLIP = 4.0
# Prices follow a move past this size less than in proportion.
KNEE = 1.5
LARGEST_SIGNAL = 3.3
# The expected variance of the effects of the first signals; the others have 1. Slow signals are the less sure.
SIGNAL_PRIORS = (3.0, 3.0, 1.0, 0.3, 1.0, 0.3)


@dataclass(frozen=True)
class SeriesPaths:
    """[n, k] each, in the series' own units. A series of categories is NaN."""

    level: np.ndarray
    size: np.ndarray
    moves: np.ndarray
    volatility: np.ndarray
    usual_volatility: np.ndarray

    @classmethod
    def of(cls, panel: Panel) -> "SeriesPaths":
        """Compute each series' size, moves and volatility from the panel."""
        level = np.where([not column.categorical for column in panel.columns], panel.level, np.nan)
        size = np.abs(panel.quoted / panel.factor)
        size = np.maximum(size, ewma(size, SIZE_HALF_LIFE) / 2)
        size = np.where(size == 0, 1.0, size)
        moves = np.diff(level, axis=0, prepend=np.nan)
        squares = (moves / size) ** 2
        # One jump, such as a change of tax, must not pass for a wild year.
        squares = np.minimum(squares, CLIP**2 * ewma(squares, STANDARD_HALF_LIFE))
        recent, usual = (np.fmax(ewma(squares, half_life), 1e-10) for half_life in (RECENT_HALF_LIFE, USUAL_HALF_LIFE))
        return cls(level, size, moves, size * np.sqrt((recent + usual) / 2), size * np.sqrt(usual))

    def deviation_from_ewma(self, half_life: float) -> np.ndarray:
        """Measure how far each series stands from its own exponentially weighted mean."""
        return self._since_first - ewma(self._since_first, half_life)

    @cached_property
    def _since_first(self) -> np.ndarray:
        """The level less its first value, so that a series which has not yet moved deviates by exactly nothing."""
        first = np.isfinite(self.level).argmax(axis=0, keepdims=True)
        return self.level - np.take_along_axis(self.level, first, axis=0)

    @property
    def moved(self) -> np.ndarray:
        """[n]: the target changed at this origin."""
        return np.abs(self.moves[:, 0]) > 1e-9 * self.size[:, 0]

    @property
    def held_for(self) -> np.ndarray:
        """[n]: origins since the target last changed."""
        rows = np.arange(len(self.level))
        return rows - np.maximum.accumulate(np.where(self.moved, rows, 0))


def scaled_changes(paths: SeriesPaths) -> np.ndarray:
    """Scale each series' last move by its volatility, clipped."""
    return safe_divide(paths.moves, paths.volatility).clip(-CLIP, CLIP)


def compute_signals(paths: SeriesPaths, panel: Panel) -> np.ndarray:
    """Compute the [n, k, f] signals: last change, momentum, error-correction gaps and asymmetry."""
    momentum = [
        safe_divide(paths.deviation_from_ewma(h), paths.volatility * np.sqrt(WALK_DEVIATION * h))
        for h in MOMENTUM_HALF_LIVES
    ]
    # A gap is owed in the price's unit, so it is worth fewer of the target's moves while those are large.
    relative_volatility = _standardised(paths.volatility[:, :1] / paths.size[:, :1])
    gaps = [
        safe_divide(gap, relative_volatility)
        for gap in (*(_relative_gap(paths, h) for h in GAP_HALF_LIVES), _error_correction_term(paths))
    ]
    parts = [scaled_changes(paths), *momentum, *gaps, _since_target_moved(paths)]
    parts += [_excess_move_size(momentum[0], paths), *_last_days(paths, panel)]
    return np.stack([_soft_clip(part) for part in parts], axis=-1)


def compute_gaps(paths: SeriesPaths) -> np.ndarray:
    """Measure how far each series has run ahead of the target, over a short and a long span, as [n, k, 2]."""
    short = paths.deviation_from_ewma(SHORT_GAP_HALF_LIFE) / paths.size
    long = paths.deviation_from_ewma(LONG_GAP_HALF_LIFE) / paths.size
    usual_long = paths.volatility[:, :1] / paths.size[:, :1] * np.sqrt(WALK_DEVIATION * LONG_GAP_HALF_LIFE)
    gaps = [_standardised(short - short[:, :1]), safe_divide(long - long[:, :1], usual_long)]
    return _soft_clip(np.stack(gaps, axis=-1))


def _soft_clip(values: np.ndarray) -> np.ndarray:
    """Compress large signals, and clip them."""
    # The inverse hyperbolic sine, written out because NumPy has vector instructions only for its parts.
    size = np.minimum(np.abs(values / KNEE), np.sinh(LARGEST_SIGNAL / KNEE)).astype(np.float32)
    return np.copysign(KNEE * np.log(size + np.sqrt(size * size + 1)), values, dtype=np.float32)


def _standardised(values: np.ndarray) -> np.ndarray:
    """Divide values by their running root mean square."""
    return safe_divide(values, np.sqrt(ewma(values**2, STANDARD_HALF_LIFE)))


def _relative_gap(paths: SeriesPaths, half_life: float) -> np.ndarray:
    """Compute each driver's ratio to the target against that ratio's average. For the target, its own deviation."""
    deviation = paths.deviation_from_ewma(half_life) / paths.size
    return _standardised(np.column_stack([deviation[:, 0], deviation[:, 1:] - deviation[:, :1]]))


def _error_correction_term(paths: SeriesPaths) -> np.ndarray:
    """Compute the standardised residual beta * driver - target, on deviations from their EWMAs, with a running beta."""
    deviation = paths.deviation_from_ewma(DEVIATION_HALF_LIFE)
    slope = safe_divide(ewma(deviation * deviation[:, :1], SLOPE_HALF_LIFE), ewma(deviation**2, SLOPE_HALF_LIFE))
    residual = (slope * deviation - deviation[:, :1]) / paths.size[:, :1]
    return _standardised(np.where(np.abs(residual) < 1e-9, 0.0, residual))


def _since_target_moved(paths: SeriesPaths) -> np.ndarray:
    """Measure each driver's move since the target last changed. For the target, give that change's sign."""
    changed_at = np.arange(len(paths.level)) - paths.held_for
    since = safe_divide(paths.level - paths.level[(changed_at - 1).clip(0)], paths.volatility)
    since[:, 0] = np.sign(np.nan_to_num(paths.moves[changed_at, 0]))
    return since / np.sqrt(paths.held_for + 1)[:, None]


def _excess_move_size(momentum: np.ndarray, paths: SeriesPaths) -> np.ndarray:
    """Measure a move's size beyond the usual, which lets rises pass through faster or slower than falls."""
    sizes = np.where(np.isnan(paths.level), np.nan, np.abs(momentum).clip(max=LARGEST_SIGNAL))
    return zero_unless_finite(sizes - ewma(sizes, STANDARD_HALF_LIFE))


def _last_days(paths: SeriesPaths, panel: Panel) -> list[np.ndarray]:
    """Measure how daily series moved at the very end of a weekly or slower step."""
    if not SPECS[panel.step].depth:
        return []
    daily = np.array([column.frequency == "daily" for column in panel.columns])
    days_in_step, spans = MONTH_DAYS if SPECS[panel.step].months else WEEK_DAYS
    signals = np.zeros((len(spans), *paths.level.shape), np.float32)
    for signal, span in zip(signals, spans, strict=True):
        move = paths.level[:, daily] - panel.recent[..., :span].mean(axis=2)
        signal[:, daily] = safe_divide(move * np.sqrt(2 * days_in_step / span), paths.volatility[:, daily])
    return list(signals)


def bar_signals(panel: Panel) -> np.ndarray:
    """Scale the moves within each futures bar by their running root mean square."""
    signals = np.zeros(panel.bar.shape, np.float32)
    for series in np.flatnonzero(np.isfinite(panel.bar).any(axis=(0, 2))):
        moves = panel.bar[:, series]
        signals[:, series] = _soft_clip(safe_divide(moves, np.sqrt(ewma(moves**2, BAR_HALF_LIFE))))
    return signals


def activity_state(paths: SeriesPaths) -> np.ndarray:
    """Compute [n, 4]: how long the target has held, how often it has lately moved, and its relative volatility."""
    relative_volatility = np.nan_to_num(np.log(paths.volatility[:, 0] / paths.usual_volatility[:, 0]))
    moved = paths.moved.astype(float)
    return np.column_stack(
        [np.log1p(paths.held_for), *(ewma(moved, h) for h in ACTIVITY_HALF_LIVES), relative_volatility]
    )


# Where `calendar_features` puts the weekdays.
WEEKDAYS = slice(4, 9)


def calendar_features(panel: Panel) -> np.ndarray:
    """Compute [n, 9] calendar features: two harmonics of the year, and for a daily target its centred weekdays."""
    dates = pd.DatetimeIndex(panel.origins)
    angles = np.outer(dates.day_of_year, [1, 2]) * 2 * np.pi / 365.25
    weekdays = 2 * ((dates.day_of_week.to_numpy()[:, None] == np.arange(5)) - 0.2) * (panel.step == "daily")
    return np.column_stack([np.sin(angles), np.cos(angles), weekdays])
