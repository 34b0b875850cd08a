"""Zeros that mean "missing", decimal slips and spikes, each judged from the values before it."""

import numpy as np
import pandas as pd

# How many earlier moves say what is usual for a series.
_MEMORY = 20
# A zero is within reach of a value that is at most this many of the largest recent move.
_REACH = 3
# In a calm series no value is this many times its neighbour; a slip is within this factor of a power of ten.
_CALM = 1.25


def faults(values: np.ndarray, expected: np.ndarray) -> np.ndarray:
    """For each value "zero", "slip" or "". A jump is no slip where it is `expected`."""
    found = np.full(len(values), "", "U7")
    zero = values == 0
    found[np.flatnonzero(~zero)[_slips(values[~zero], expected[~zero])]] = "slip"
    if zero.any():
        found[_missing_zeros(values, ~zero & (found == ""))] = "zero"
    return found


def _missing_zeros(values: np.ndarray, sound: np.ndarray) -> np.ndarray:
    past = pd.Series(values[sound])
    largest = past.diff().abs().rolling(_MEMORY, min_periods=1).max()
    # A switch that has only ever been 1 may well be 0.
    reachable = (past.cummin() < 0) | (past <= _REACH * largest) | (past == 1).cummin()
    zero = values == 0
    real = zero & np.append(False, reachable.to_numpy(bool))[np.cumsum(sound)]
    return zero & ~np.logical_or.accumulate(real)


def _slips(values: np.ndarray, expected: np.ndarray) -> np.ndarray:
    """A value ten, a hundred or more times its calm, positive predecessors, or as many times smaller."""
    held = np.zeros(len(values), bool)
    size = np.log10(np.abs(values))
    step = np.abs(np.diff(size, prepend=size[:1]))
    decimal = _decimal(step) & (values > 0) & ~expected
    if not decimal.any():
        return held
    rough = np.cumsum(((step > np.log10(_CALM)) & ~decimal & ~expected) | (values < 0))
    accepted = 0
    for row in np.flatnonzero(decimal).tolist():
        accepted = accepted if held[row - 1] else row - 1
        calm = row >= 3 and rough[row] == (rough[row - _MEMORY] if row >= _MEMORY else 0)
        held[row] = calm and _decimal(abs(size[row] - size[accepted]))
    return held


def _decimal(step: np.ndarray) -> np.ndarray:
    return (step > 0.5) & (np.abs(step - np.round(step)) < np.log10(_CALM))


def spikes(level: np.ndarray, quoted: np.ndarray) -> np.ndarray:
    """Positions of values that leap far beyond the recent moves, and that the next value takes back."""
    move = pd.Series(level).diff()
    size, back = move.abs(), move.shift(-1)
    past = size.shift().rolling(3 * _MEMORY, min_periods=_MEMORY)
    # Against the mean alone, every tick of a sticky price would be a spike.
    far = (size > 6 * past.mean()) & (size > 2 * past.max()) & (size > 0.03 * np.abs(quoted))
    # Rain and volume leap by nature.
    calm = past.mean() < 0.1 * pd.Series(np.abs(quoted)).shift()
    return np.flatnonzero(calm & far & ((move + back).abs() < size / 3))
