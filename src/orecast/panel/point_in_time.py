"""One series, cleaned and timed, which can say what it showed at any instant."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from orecast.io.frequencies import SPECS
from orecast.panel.periods import changes

_STALE_AFTER = np.array([pace.stale for pace in SPECS.values()], "timedelta64[D]")


@dataclass(frozen=True)
class Vintages:
    """Every release of every row's value, sorted by row and then by instant."""

    position: np.ndarray
    at: np.ndarray
    value: np.ndarray

    @classmethod
    def of(cls, position: np.ndarray, at: np.ndarray, value: np.ndarray) -> "Vintages":
        """Sort releases by row and instant."""
        order = np.argsort(_keys(position, at), kind="stable")
        return cls(position[order], at[order], value[order])

    def known(self, positions: np.ndarray, moments: np.ndarray) -> np.ndarray:
        """Look up each row's value as it stood at an instant. NaN for a negative position."""
        if not len(self.value):
            return np.full(positions.shape, np.nan)
        revised = len(self.value) > self.position[-1] + 1
        found = positions
        if revised:
            found = np.searchsorted(_keys(self.position, self.at), _keys(positions, moments), "right") - 1
        return np.where(positions < 0, np.nan, self.value[np.maximum(found, 0)])

    def revisions(self, positions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """List each revision of a row among the sorted `positions`: where that row is in them, and the instant."""
        later = np.flatnonzero(~changes(self.position))[1:]
        first, stop = (np.searchsorted(positions, self.position[later], side) for side in _SIDES)
        counts = stop - first
        within = np.arange(counts.sum()) - np.repeat(counts.cumsum() - counts, counts)
        return np.repeat(first, counts) + within, np.repeat(self.at[later], counts)


_SIDES: tuple = ("left", "right")


def _keys(positions: np.ndarray, moments: np.ndarray) -> np.ndarray:
    """Pack a row and an instant into one sortable integer: 39 bits hold every second of the years 1 to 9999."""
    return (positions.astype(np.int64) << 39) + moments.astype("datetime64[s]").astype(np.int64) + (1 << 37)


@dataclass(frozen=True)
class PointInTimeSeries:
    """Arrays with one entry for each date. Dates rise, and first releases never fall."""

    dates: np.ndarray
    released: np.ndarray
    # Positions in FREQUENCIES.
    frequencies: np.ndarray
    # As a spreadsheet counts; 0 for a derived series.
    rows: np.ndarray
    # Every roll gap and declared break so far.
    offset: np.ndarray
    # In the series' first unit, as is `offset`. A value as quoted is this times its row's factor.
    values: Vintages
    factors: np.ndarray
    contracts: np.ndarray | None = None
    categories: tuple[str, ...] = ()

    @classmethod
    def empty(cls) -> "PointInTimeSeries":
        """Make a series with no rows."""
        whole = np.zeros(0, int)
        moments = np.zeros(0, "datetime64[s]")
        none = np.zeros(0)
        return cls(np.zeros(0, "datetime64[D]"), moments, whole, whole, none, Vintages(whole, moments, none), none)

    def latest(self, moments: np.ndarray) -> np.ndarray:
        """Find the position of the latest row out at each instant; -1 before the first."""
        return np.searchsorted(self.released, moments, "right") - 1

    def quoted(self, positions: np.ndarray, moments: np.ndarray) -> np.ndarray:
        """Return the value of each row as it was quoted at an instant."""
        factors = take_or_fill(self.factors, positions, 1.0)
        values = self.values.known(positions, moments)
        return values if (factors == 1).all() else np.where(factors == 1, values, round_significant(values * factors))

    def level(self, positions: np.ndarray, moments: np.ndarray) -> np.ndarray:
        """Look up each row's value at an instant, less its roll gaps and breaks."""
        return self.values.known(positions, moments) - take_or_fill(self.offset, positions, np.nan)

    def stale(self, positions: np.ndarray, moments: np.ndarray) -> np.ndarray:
        """Mark the rows that are too old to use at these instants."""
        return moments > take_or_fill(self._fresh_until, positions, np.datetime64("NaT", "s"))

    @cached_property
    def _fresh_until(self) -> np.ndarray:
        """The last instant at which each row may be used."""
        return self.released + _STALE_AFTER[self.frequencies]


def round_significant(prices: np.ndarray) -> np.ndarray:
    """Round to twelve significant digits, which takes off the noise that scaling there and back leaves."""
    digits = 10.0 ** (11 - np.floor(np.log10(np.fmax(np.abs(prices), 1e-3))))
    return np.round(prices * digits) / digits


def take_or_fill(values: np.ndarray, positions: np.ndarray, missing: object) -> np.ndarray:
    """Take `values[positions]`, with `missing` for a negative position."""
    return np.concatenate([values, np.array([missing], values.dtype)])[np.maximum(positions, -1)]


def combined(
    parts: Sequence[tuple[Vintages, np.ndarray]], released: np.ndarray, formula: Callable[..., np.ndarray]
) -> Vintages:
    """Make rows from rows of other series, first at `released` and again whenever one of those is revised.

    Each part comes with the position that each new row takes from it. `formula` gets the new rows' positions, and then
    each part's values.
    """
    revisions = [values.revisions(positions) for values, positions in parts]
    rows = np.concatenate([np.arange(len(released)), *(row[at > released[row]] for row, at in revisions)])
    moments = np.concatenate([released, *(at[at > released[row]] for row, at in revisions)])
    result = formula(rows, *(values.known(positions[rows], moments) for values, positions in parts))
    sound = np.isfinite(result)
    return Vintages.of(rows[sound], moments[sound], result[sound])
