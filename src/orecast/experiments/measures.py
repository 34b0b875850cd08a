"""The published studies' measures of a long table, and paired comparisons of its models."""

from collections.abc import Callable, Iterable, Sequence
from typing import Literal

import numpy as np
import pandas as pd

from orecast.evaluation.metrics import called_right, direction_recall, mae, percentage_errors, relative_rmse, rmse
from orecast.evaluation.significance import SIGNIFICANCE, enough, mean_above_zero

Measure = Literal["rmse", "direction"]
COMPARISON = ["model", "against", "measure", "value", "other", "p_value", "seeds_won", "outcome"]


def measured(table: pd.DataFrame, keys: Sequence[str], measures: Callable[[pd.DataFrame], dict]) -> pd.DataFrame:
    groups = table.groupby(list(keys), sort=False)
    return pd.DataFrame([{**dict(zip(keys, key, strict=True)), **measures(rows)} for key, rows in groups])


def errors(rows: pd.DataFrame) -> dict[str, float]:
    """Compute the errors that the published studies report."""
    return {"mae": mae(rows), "rmse": rmse(rows), "mape": percentage_errors(rows).mean(), "ratio": relative_rmse(rows)}


def over_seeds(table: pd.DataFrame) -> pd.DataFrame:
    """Each model's RMSE over no-change's, at all steps together: the mean over the seeds, the best and the worst."""
    ratios = measured(table, ["model", "seed"], lambda rows: {"ratio": relative_rmse(rows)})
    return ratios.groupby("model", sort=False).ratio.agg(ratio="mean", best="min", worst="max").reset_index()


def comparisons(table: pd.DataFrame, pairs: Iterable[tuple[str, str]], measure: Measure = "rmse") -> pd.DataFrame:
    """Is the first model of each pair better than the second, on the forecasts that both made?"""
    rows = []
    for pair in pairs:
        ours, theirs = (table[table.model == name].set_index(["seed", "origin", "horizon"]) for name in pair)
        ours, theirs = ours.align(theirs, join="inner", axis=0)
        if len(ours):
            rows.append((*pair, measure, *(_by_error if measure == "rmse" else _by_direction)(ours, theirs)))
    return pd.DataFrame(rows, columns=COMPARISON)


def _by_error(ours: pd.DataFrame, theirs: pd.DataFrame) -> tuple[float, float, float, float, str]:
    gain = (theirs.forecast - theirs.actual) ** 2 - (ours.forecast - ours.actual) ** 2
    return rmse(ours), rmse(theirs), *_judged(gain, ours.unit**2)


def _by_direction(ours: pd.DataFrame, theirs: pd.DataFrame) -> tuple[float, float, float, float, str]:
    return direction_recall(ours), direction_recall(theirs), *_judged(called_right(ours) - called_right(theirs), 1.0)


def _judged(gain: pd.Series, variance: pd.Series | float) -> tuple[float, float, str]:
    """Diebold and Mariano's two-sided test of the gain over its volatility, so that one wild month decides nothing.

    The test takes the fits as given, so a difference counts only if the plain gain has the same sign for every seed.
    Gives the p-value, the share of seeds with a gain, and the outcome.
    """
    by_origin, by_seed = (gain / variance).groupby("origin").mean().to_numpy(), gain.groupby("seed").mean()
    horizon, won = gain.index.get_level_values("horizon").max(), (by_seed > 0).mean()
    if not enough(len(by_origin), horizon):
        return np.nan, won, "too few"
    sign = np.sign(by_origin.mean())
    p_value = min(2 * mean_above_zero(sign * by_origin, horizon), 1.0)
    if p_value >= SIGNIFICANCE or (sign * by_seed <= 0).any():
        return p_value, won, "tie"
    return p_value, won, "better" if sign > 0 else "worse"
