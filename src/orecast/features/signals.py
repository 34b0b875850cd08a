"""Causal summaries of each series' path.

Moves are taken relative to a series' recent size rather than as logarithms, so that one formula serves prices,
spreads that cross zero and temperatures, and nothing has to be chosen from data.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from orecast.timeline.panel import Panel

HALF_LIVES = (2, 8, 30)
CLIP = 4.0


def smooth(values: np.ndarray, half_life: float) -> np.ndarray:
    """The exponentially weighted mean of each column so far, passing over NaN."""
    return pd.DataFrame(values).ewm(halflife=half_life, ignore_na=True).mean().to_numpy().reshape(values.shape)


def ratio(top: np.ndarray, bottom: np.ndarray) -> np.ndarray:
    """top / bottom, and 0 where either is unknown or the bottom is 0."""
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.nan_to_num(top / bottom, nan=0.0, posinf=0.0, neginf=0.0)


@dataclass(frozen=True)
class Paths:
    """[n, k] each, in the series' own units."""

    level: np.ndarray
    size: np.ndarray
    moves: np.ndarray
    volatility: np.ndarray

    @classmethod
    def of(cls, panel: Panel) -> "Paths":
        numeric = np.array([not column.categories for column in panel.columns])
        level = np.where(numeric, panel.level, np.nan)
        size = np.maximum(np.abs(panel.quoted), smooth(np.abs(panel.quoted), 60) / 2)
        size = np.where(size == 0, 1.0, size)
        moves = np.diff(level, axis=0, prepend=np.nan)
        squares = (moves / size) ** 2
        variance = 0.7 * smooth(squares, 20) + 0.3 * smooth(squares, 250)
        return cls(level, size, moves, size * np.sqrt(np.fmax(variance, 1e-10)))


def changes(paths: Paths) -> np.ndarray:
    return ratio(paths.moves, paths.volatility).clip(-CLIP, CLIP)


def summaries(paths: Paths) -> np.ndarray:
    parts = [changes(paths)]
    for half_life in HALF_LIVES:
        parts.append(ratio(paths.level - smooth(paths.level, half_life), paths.volatility * np.sqrt(half_life)))
    stretch = (paths.level - smooth(paths.level, 60)) / paths.size
    gap = stretch - stretch[:, :1]
    parts.append(ratio(gap, np.sqrt(smooth(gap**2, 250))))
    return np.stack(parts, axis=-1).clip(-CLIP, CLIP)


def calendar(origins: np.ndarray) -> np.ndarray:
    dates = pd.DatetimeIndex(origins)
    year = 2 * np.pi * dates.dayofyear.to_numpy() / 365.25
    return np.column_stack([np.sin(year), np.cos(year), dates.dayofweek == 0, dates.dayofweek >= 4])
