"""Causal summaries of each series' path.

Moves are taken relative to a series' recent size rather than as logarithms, so that one formula serves prices,
spreads that cross zero and temperatures, and nothing has to be chosen from data. Half-lives are counted in origins.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from orecast.reading.frequencies import SPECS
from orecast.timeline.panel import Panel

MOMENTUM_HALF_LIVES = (1, 4, 16)
GAP_HALF_LIVES = (20, 250)
# Where `summaries` puts the momentum of half-life 4: how two series move together over a few steps.
SWING = 2
# In units of volatility. Beyond this a value is as likely a slip as news.
CLIP = 4.0
# Prices follow a move past this size less than in proportion.
KNEE = 1.5
LARGEST_SIGNAL = 3.3
# The expected variance of the effects of the first of `summaries`; the others have 1. Slow signals are the less sure.
SIGNAL_PRIORS = (3.0, 3.0, 1.0, 0.3, 1.0, 0.3)


def smooth(values: np.ndarray, half_life: float) -> np.ndarray:
    """The exponentially weighted mean of each column so far, passing over NaN."""
    return pd.DataFrame(values).ewm(halflife=half_life, ignore_na=True).mean().to_numpy().reshape(values.shape)


def ratio(top: np.ndarray, bottom: np.ndarray) -> np.ndarray:
    """top / bottom, and 0 where either is unknown or the bottom is 0."""
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.nan_to_num(top / bottom, nan=0.0, posinf=0.0, neginf=0.0)


@dataclass(frozen=True)
class Paths:
    """[n, k] each, in the series' own units. A series of categories is NaN."""

    level: np.ndarray
    size: np.ndarray
    moves: np.ndarray
    volatility: np.ndarray
    usual_volatility: np.ndarray

    @classmethod
    def of(cls, panel: Panel) -> "Paths":
        level = np.where([not column.categorical for column in panel.columns], panel.level, np.nan)
        size = np.abs(panel.quoted / panel.factor)
        size = np.maximum(size, smooth(size, 60) / 2)
        size = np.where(size == 0, 1.0, size)
        moves = np.diff(level, axis=0, prepend=np.nan)
        squares = (moves / size) ** 2
        # One jump, such as a change of tax, must not pass for a wild year.
        squares = np.minimum(squares, CLIP**2 * smooth(squares, 250))
        recent, usual = (np.fmax(smooth(squares, half_life), 1e-10) for half_life in (40, 500))
        return cls(level, size, moves, size * np.sqrt((recent + usual) / 2), size * np.sqrt(usual))

    def stretch(self, half_life: float) -> np.ndarray:
        """How far each series stands from its own average."""
        return self.level - smooth(self.level, half_life)

    @property
    def moved(self) -> np.ndarray:
        """[n]: the target changed at this origin."""
        return np.abs(self.moves[:, 0]) > 1e-9 * self.size[:, 0]

    @property
    def held_for(self) -> np.ndarray:
        """[n]: origins since the target last changed."""
        rows = np.arange(len(self.level))
        return rows - np.maximum.accumulate(np.where(self.moved, rows, 0))


def changes(paths: Paths) -> np.ndarray:
    return ratio(paths.moves, paths.volatility).clip(-CLIP, CLIP)


def summaries(paths: Paths, panel: Panel) -> np.ndarray:
    """[n, k, f]"""
    # A random walk stands about sqrt(0.72 h) steps' volatility from its average of half-life h.
    momentum = [ratio(paths.stretch(h), paths.volatility * np.sqrt(0.72 * h)) for h in MOMENTUM_HALF_LIVES]
    # A gap is owed in the price's unit, so it is worth fewer of the target's moves while those are large.
    wildness = _standardised(paths.volatility[:, :1] / paths.size[:, :1])
    gaps = [ratio(gap, wildness) for gap in (*(_gap(paths, h) for h in GAP_HALF_LIVES), _unpassed(paths))]
    parts = [changes(paths), *momentum, *gaps, _since_target_moved(paths)]
    parts += [_either_way(momentum[0], paths), *_last_days(paths, panel)]
    return np.stack([_softened(part) for part in parts], axis=-1)


def _softened(values: np.ndarray) -> np.ndarray:
    return (KNEE * np.arcsinh(values / KNEE)).clip(-LARGEST_SIGNAL, LARGEST_SIGNAL).astype(np.float32)


def _standardised(values: np.ndarray) -> np.ndarray:
    return ratio(values, np.sqrt(smooth(values**2, 250)))


def _gap(paths: Paths, half_life: float) -> np.ndarray:
    """Error correction: a driver's ratio to the target against that ratio's average. For the target, its stretch."""
    stretch = paths.stretch(half_life) / paths.size
    return _standardised(np.column_stack([stretch[:, 0], stretch[:, 1:] - stretch[:, :1]]))


def _unpassed(paths: Paths) -> np.ndarray:
    """The same for a driver that the target follows other than in proportion: what its usual slope still owes."""
    stretch = paths.stretch(60)
    slope = ratio(smooth(stretch * stretch[:, :1], 500), smooth(stretch**2, 500))
    owed = (slope * stretch - stretch[:, :1]) / paths.size[:, :1]
    return _standardised(np.where(np.abs(owed) < 1e-9, 0.0, owed))


def _since_target_moved(paths: Paths) -> np.ndarray:
    """News that a sticky quote has yet to take in. For the target, the direction of that last change."""
    changed_at = np.arange(len(paths.level)) - paths.held_for
    since = ratio(paths.level - paths.level[(changed_at - 1).clip(0)], paths.volatility)
    since[:, 0] = np.sign(np.nan_to_num(paths.moves[changed_at, 0]))
    return since / np.sqrt(paths.held_for + 1)[:, None]


def _either_way(momentum: np.ndarray, paths: Paths) -> np.ndarray:
    """The size of a move beyond the usual, which lets rises pass through faster or slower than falls."""
    sizes = np.where(np.isnan(paths.level), np.nan, np.abs(momentum).clip(max=LARGEST_SIGNAL))
    return np.nan_to_num(sizes - smooth(sizes, 250))


def _last_days(paths: Paths, panel: Panel) -> list[np.ndarray]:
    """Under a weekly or slower target, how daily series moved at the very end of the step."""
    if not panel.recent.shape[2]:
        return []
    daily = np.array([column.frequency == "daily" for column in panel.columns])
    days_in_step, spans = (21, (3, 6, 12)) if SPECS[panel.step].months else (5, (1, 2, 4))
    late = [(paths.level - panel.recent[..., :span].mean(axis=2)) * np.sqrt(2 * days_in_step / span) for span in spans]
    return [daily * ratio(move, paths.volatility) for move in late]


def state(paths: Paths) -> np.ndarray:
    """[n, 4]: how long the target has held, how often it has moved of late, and how wild it is against its usual."""
    wildness = np.nan_to_num(np.log(paths.volatility[:, 0] / paths.usual_volatility[:, 0]))
    moved = paths.moved.astype(float)
    return np.column_stack([np.log1p(paths.held_for), smooth(moved, 3), smooth(moved, 20), wildness])
