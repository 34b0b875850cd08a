"""The members' weights, learned only from errors already observed."""

import numpy as np


def weights(forecasts: np.ndarray, moves: np.ndarray, begin: int) -> np.ndarray:
    """[members, n, steps]. What the weights leave of 1 goes to no-change."""
    blend = np.nan_to_num(forecasts).mean(axis=0)
    slope = np.zeros_like(blend)
    for step in range(moves.shape[1]):
        h = step + 1
        agree = np.cumsum(np.nan_to_num(blend[:, step] * moves[:, step].clip(-4, 4)))
        size = np.cumsum(blend[:, step] ** 2)
        slope[h:, step] = (agree / (size + 5 * h))[:-h]
    return np.isfinite(forecasts) * slope.clip(0, 1) / len(forecasts)
