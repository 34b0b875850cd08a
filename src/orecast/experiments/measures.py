"""The published studies' measures of a long table, and paired comparisons of its models."""

from collections.abc import Callable, Iterable, Sequence
from typing import Literal

import numpy as np
import pandas as pd
from scipy.special import stdtr

from orecast.evaluation import scores
from orecast.evaluation.significance import SIGNIFICANCE, enough, mean_above_zero, verdict

Measure = Literal["rmse", "direction"]
COMPARISON = ["model", "against", "measure", "value", "other", "p_value", "outcome"]


def measured(table: pd.DataFrame, keys: Sequence[str], measures: Callable[[pd.DataFrame], dict]) -> pd.DataFrame:
    groups = table.groupby(list(keys), sort=False)
    return pd.DataFrame([{**dict(zip(keys, key, strict=True)), **measures(rows)} for key, rows in groups])


def rmse(rows: pd.DataFrame) -> float:
    return float(np.sqrt(np.mean((rows.forecast - rows.actual) ** 2)))


def shares_of_price(rows: pd.DataFrame) -> pd.Series:
    """Each absolute error over the actual price. Percentages of a price that reaches zero mean nothing."""
    return (rows.forecast - rows.actual).abs() / (rows.actual if rows.actual.min() > 0 else np.nan)


def errors(rows: pd.DataFrame) -> dict[str, float]:
    return {"mae": (rows.forecast - rows.actual).abs().mean(), "rmse": rmse(rows), "mape": shares_of_price(rows).mean()}


def against_no_change(rows: pd.DataFrame) -> dict[str, object]:
    """For one model at one horizon. The verdict is the one that a run would give."""
    forecast, actual = ((rows[column] - rows["last"]).to_numpy() for column in ("forecast", "actual"))
    word = verdict(forecast, actual, rows.unit.to_numpy(), int(rows.horizon.iloc[0]))[0]
    return {"ratio": 1 - scores.skill(rows), "verdict": word if forecast.any() else None}


def over_seeds(table: pd.DataFrame) -> pd.DataFrame:
    """Each model's RMSE over no-change's, at all steps together: the mean over the seeds, the best and the worst."""
    ratios = measured(table, ["model", "seed"], lambda rows: {"ratio": 1 - scores.skill(rows)})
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


def _by_error(ours: pd.DataFrame, theirs: pd.DataFrame) -> tuple[float, float, float, str]:
    gain = (theirs.forecast - theirs.actual) ** 2 - (ours.forecast - ours.actual) ** 2
    return rmse(ours), rmse(theirs), *_judged(gain, ours.unit**2)


def _by_direction(ours: pd.DataFrame, theirs: pd.DataFrame) -> tuple[float, float, float, str]:
    right = [((rows.forecast - rows["last"]) * (rows.actual - rows["last"]) > 0) * 1.0 for rows in (ours, theirs)]
    return scores.direction(ours), scores.direction(theirs), *_judged(right[0] - right[1], 1.0)


def _judged(gain: pd.Series, variance: pd.Series | float) -> tuple[float, str]:
    """Diebold and Mariano's two-sided test of the gain over its volatility, so that one wild month decides nothing.

    The test takes the fits as given, so with several seeds the gain must also stand out from their spread.
    """
    by_origin, by_seed = (gain / variance).groupby("origin").mean().to_numpy(), gain.groupby("seed").mean()
    horizon = gain.index.get_level_values("horizon").max()
    if not enough(len(by_origin), horizon):
        return np.nan, "too few"
    sign = np.sign(by_seed.mean())
    one_sided = mean_above_zero(sign * by_origin, horizon)
    if by_seed.sem() > 0:
        one_sided = max(one_sided, stdtr(len(by_seed) - 1, -abs(by_seed.mean()) / by_seed.sem()))
    p_value = min(2 * one_sided, 1.0)
    return p_value, "tie" if p_value >= SIGNIFICANCE else "better" if sign > 0 else "worse"
