"""How far a sum stands from zero, when neighbouring terms share their noise."""

import numpy as np


def robust_t(terms: np.ndarray, overlap: int) -> float:
    """The t statistic of the terms' sum, with Newey and West's variance over twice the overlap.

    The variance is taken about zero, so a few large terms or a short sample can never look like evidence.
    """
    span = 2 * overlap - 1
    variance = np.sum(np.convolve(terms, np.ones(span)) ** 2) / span
    return float(terms.sum() / np.sqrt(variance)) if variance > 0 else 0.0
