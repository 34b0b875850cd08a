"""How sure a mean gain is."""

import numpy as np
from scipy.special import stdtrit

LEVEL = 0.95
# A position is held for some steps, so a batch must be longer than that for batches to be nearly independent.
SHORTEST_BATCH, FEWEST_BATCHES, MOST_BATCHES = 12, 4, 20


def margin_of_error(gains: np.ndarray) -> float:
    """Half the width of the interval for the mean of serially correlated gains, by batch means. NaN for too few."""
    count = min(len(gains) // SHORTEST_BATCH, MOST_BATCHES)
    if count < FEWEST_BATCHES:
        return np.nan
    means = [batch.mean() for batch in np.array_split(gains, count)]
    return float(stdtrit(count - 1, (1 + LEVEL) / 2) * np.std(means, ddof=1) / np.sqrt(count))


def evidence(low: float, high: float) -> str:
    """The verdict on a gain whose interval this is."""
    return "too few" if np.isnan(low) else "skill" if low > 0 else "worse" if high < 0 else "no evidence"
