"""Measures of forecasts. Each takes rows of the long table, with `last`, `forecast` and `actual`."""

from collections.abc import Sequence

import numpy as np
import pandas as pd


def columns(rows: pd.DataFrame, *names: str) -> list[np.ndarray]:
    """Take columns as arrays, on which arithmetic costs far less."""
    return [rows[name].to_numpy() for name in names]


def mean(values: np.ndarray) -> float:
    """Average the values that are known. It is NaN if there are none."""
    known = values[~np.isnan(values)]
    return float(known.mean()) if len(known) else np.nan


def rmse(rows: pd.DataFrame, forecast: str = "forecast") -> float:
    """Compute the root mean squared error of the column `forecast`."""
    return mean(np.subtract(*columns(rows, forecast, "actual")) ** 2) ** 0.5


def mae(rows: pd.DataFrame) -> float:
    """Compute the mean absolute error."""
    return mean(np.abs(np.subtract(*columns(rows, "forecast", "actual"))))


def percentage_errors(rows: pd.DataFrame) -> pd.Series:
    """Divide each absolute error by the actual price. All are NaN for a price that reaches zero."""
    last, forecast, actual = columns(rows, "last", "forecast", "actual")
    positive = not ((actual <= 0) | (last <= 0)).any()
    return pd.Series(np.abs(forecast - actual) / (actual if positive else np.nan), rows.index)


def relative_rmse(rows: pd.DataFrame) -> float:
    """Compute the RMSE over no-change's, which is 1 if the price never moved."""
    naive = rmse(rows, "last")
    return rmse(rows) / naive if naive else 1.0


def skill(rows: pd.DataFrame) -> float:
    """Compute one minus the RMSE over no-change's."""
    return 1 - relative_rmse(rows)


def pinball_loss(actual: np.ndarray, quantiles: np.ndarray, levels: Sequence[float]) -> float:
    """Compute the mean pinball loss of [n, levels] quantiles."""
    misses = actual[:, None] - quantiles
    return float(np.maximum(np.multiply(levels, misses), np.subtract(levels, 1) * misses).mean())


def coverage(rows: pd.DataFrame) -> float:
    """Compute the share of outcomes inside the 80% range, its ends included."""
    low, actual, high = columns(rows, "q10", "actual", "q90")
    return mean((low <= actual) & (actual <= high))


def moves(rows: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
    """Give each row's forecast move and its real one."""
    last, forecast, actual = columns(rows, "last", "forecast", "actual")
    return forecast - last, actual - last


def called_right(rows: pd.DataFrame) -> pd.Series:
    """Mark with 1 the rows whose forecast and outcome moved the same way, and the others with 0."""
    return pd.Series(np.multiply(*moves(rows)) > 0, rows.index, float)


def direction_recall(rows: pd.DataFrame) -> float:
    """Compute the share of the price's moves that were called right. Calling no change counts as a miss."""
    forecast, actual = moves(rows)
    return mean((forecast * actual > 0)[actual != 0])


def direction_precision(rows: pd.DataFrame) -> float:
    """Compute the share of right directions, where the price moved and a direction was called."""
    agreement = np.multiply(*moves(rows))
    return mean(agreement[agreement != 0] > 0)
