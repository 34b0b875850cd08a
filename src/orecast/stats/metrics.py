"""Measures of forecasts. Each takes rows of the long table, with `last`, `forecast` and `actual`."""

from collections.abc import Sequence

import numpy as np
import pandas as pd


def rmse(rows: pd.DataFrame) -> float:
    """Compute the root mean squared error."""
    return float(np.sqrt(np.mean((rows.forecast - rows.actual) ** 2)))


def mae(rows: pd.DataFrame) -> float:
    """Compute the mean absolute error."""
    return float((rows.forecast - rows.actual).abs().mean())


def percentage_errors(rows: pd.DataFrame) -> pd.Series:
    """Divide each absolute error by the actual price. All are NaN for a price that reaches zero."""
    positive = rows[["actual", "last"]].min(axis=None) > 0
    return (rows.forecast - rows.actual).abs() / (rows.actual if positive else np.nan)


def relative_rmse(rows: pd.DataFrame) -> float:
    """Compute the RMSE over no-change's, which is 1 if the price never moved."""
    naive = rmse(rows.assign(forecast=rows["last"]))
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
    return float(rows.actual.between(rows.q10, rows.q90).mean())


def called_right(rows: pd.DataFrame) -> pd.Series:
    """Mark with 1 the rows whose forecast and outcome moved the same way, and the others with 0."""
    return ((rows.forecast - rows["last"]) * (rows.actual - rows["last"]) > 0).astype(float)


def direction_recall(rows: pd.DataFrame) -> float:
    """Compute the share of the price's moves that were called right. Calling no change counts as a miss."""
    return float(called_right(rows)[rows.actual != rows["last"]].mean())


def direction_precision(rows: pd.DataFrame) -> float:
    """Compute the share of right directions, where the price moved and a direction was called."""
    return direction_recall(rows[rows.forecast != rows["last"]])
