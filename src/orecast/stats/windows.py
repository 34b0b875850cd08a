"""Shifts and moving windows down the rows of an array. On a short series, pandas' own cost far more than the sums."""

import numpy as np


def shifted(values: np.ndarray, steps: int, fill: float = 0) -> np.ndarray:
    """Shift rows down by so many steps, at least one."""
    return np.concatenate([np.full_like(values[:steps], fill), values[:-steps]])


def trailing_sum(values: np.ndarray, rows: int) -> np.ndarray:
    """Sum each row with those before it, so many in all."""
    so_far = values.cumsum(axis=0)
    return so_far - shifted(so_far, rows)


def trailing_mean(values: np.ndarray, rows: int, fewest: int = 1) -> np.ndarray:
    """Average each row with those before it, passing over NaN. It is NaN where there are too few values."""
    known = ~np.isnan(values)
    count = trailing_sum(known, rows)
    return trailing_sum(np.where(known, values, 0), rows) / np.where(count < fewest, np.nan, count)


def trailing_max(values: np.ndarray, rows: int, fewest: int = 1) -> np.ndarray:
    """Find the largest of each row and those before it, passing over NaN. It is NaN where there are too few values."""
    largest = values
    covered = 1
    while covered < rows:
        step = min(covered, rows - covered)
        largest = np.fmax(largest, shifted(largest, step, np.nan))
        covered += step
    return np.where(trailing_sum(~np.isnan(values), rows) < fewest, np.nan, largest)


def delay_matrix(responses: np.ndarray) -> np.ndarray:
    """Lay out [steps, steps] how a shock at each step moves each later one, given its response at each delay."""
    steps = np.arange(len(responses))
    return np.triu(responses[steps - steps[:, None]])
