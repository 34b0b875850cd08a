"""Quantiles and chances around a forecast, from errors already observed."""

import numpy as np

from orecast.evaluation.walk import History

# The levels that are published, and a finer grid that holds them, for price paths.
PUBLISHED = (0.05, 0.1, 0.25, 0.5, 0.75, 0.9, 0.95)
LEVELS = np.round(np.r_[0.005, 0.01, np.arange(1, 40) / 40, 0.99, 0.995], 3)


def distribution(forecast: np.ndarray, history: History, horizon: int, first: int) -> tuple[np.ndarray, np.ndarray]:
    """For each row from `first`: [rows, levels] quantiles of the move, and [rows, 3] chances of fall, flat, rise."""
    errors = history.moves[:, horizon - 1] - forecast
    quantiles, chances = [], []
    for row in range(first, len(forecast)):
        past = errors[: row - horizon + 1][-750:]
        draws = forecast[row] + past[np.isfinite(past)]
        quantiles.append(np.quantile(draws, LEVELS))
        chances.append([np.mean(draws < 0), np.mean(draws == 0), np.mean(draws > 0)])
    return np.array(quantiles), np.array(chances)
