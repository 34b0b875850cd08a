"""Scores of the long table. Each stands beside no-change's on the same origins."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from orecast.backtest.calibration import PUBLISHED
from orecast.backtest.distribution import CHANCES, QUANTILES
from orecast.stats import metrics
from orecast.stats.significance import direction_p_value, outcomes_needed, verdict

SCORES = ["rmse", "mae", "mape", "accuracy", "skill", "pinball", "coverage", "direction"]
CHANCE_BINS = 10


def score_table(backtest: pd.DataFrame) -> pd.DataFrame:
    """Score each model at each horizon."""
    groups = backtest.dropna(subset="actual").groupby(["model", "horizon"], sort=False)
    rows = [{"model": model, "horizon": horizon, **_scores(group)} for (model, horizon), group in groups]
    return pd.DataFrame(rows, columns=["model", "horizon", "count", *SCORES])


def _scores(rows: pd.DataFrame) -> dict[str, float]:
    """Compute every score of one model at one horizon."""
    mape = metrics.percentage_errors(rows).mean()
    return {
        "count": len(rows),
        "rmse": metrics.rmse(rows),
        "mae": metrics.mae(rows),
        "mape": mape,
        "accuracy": 1 - mape,
        "skill": metrics.skill(rows),
        "pinball": metrics.pinball_loss(
            rows.actual.to_numpy(), np.column_stack(metrics.columns(rows, *QUANTILES)), PUBLISHED
        ),
        "coverage": metrics.coverage(rows),
        "direction": metrics.direction_precision(rows),
    }


def _ensemble(backtest: pd.DataFrame, horizons: Sequence[int]) -> Iterator[tuple[int, pd.DataFrame]]:
    """Yield the ensemble's rows with a known outcome, for each horizon."""
    known = np.flatnonzero((backtest["model"] == "ensemble").to_numpy() & backtest["actual"].notna().to_numpy())
    ahead = backtest["horizon"].to_numpy()[known]
    return ((horizon, backtest.take(known[ahead == horizon])) for horizon in horizons)


def verdict_table(backtest: pd.DataFrame, horizons: Sequence[int]) -> pd.DataFrame:
    """Judge the ensemble against no-change and against base rates, at each horizon."""
    return pd.DataFrame([_judge(rows, horizon) for horizon, rows in _ensemble(backtest, horizons)])


def _judge(rows: pd.DataFrame, horizon: int) -> dict[str, object]:
    """Compute one horizon's verdict, skill, coverage and direction scores."""
    forecast, actual = metrics.moves(rows)
    word, p_value = verdict(forecast, actual, rows.unit.to_numpy(), horizon)
    # 0, 1 and 2 for a fall, no change and a rise, as in the chances.
    came = np.sign(actual).astype(int) + 1
    counts = np.bincount(came, minlength=3)
    return {
        "horizon": horizon,
        "verdict": word,
        "count": len(rows),
        "skill": metrics.skill(rows) if len(rows) else np.nan,
        "p_value": p_value,
        "coverage": metrics.coverage(rows),
        "direction": metrics.direction_precision(rows),
        "direction_base_rate": _largest_share(counts[[0, 2]]),
        "direction_p_value": direction_p_value(forecast, actual, horizon),
        "three_way": metrics.mean(came == np.argmax(metrics.columns(rows, *CHANCES), axis=0)),
        "three_way_base_rate": _largest_share(counts),
        "needed": outcomes_needed(horizon),
    }


def _largest_share(counts: np.ndarray) -> float:
    """Give the share of the commonest outcome; NaN if there was none."""
    return counts.max() / counts.sum() if counts.any() else np.nan


def yearly_table(backtest: pd.DataFrame, horizons: Sequence[int]) -> pd.DataFrame:
    """Compute the ensemble's skill by horizon and year of origin."""
    rows = [
        (horizon, year, len(group), metrics.skill(group))
        for horizon, known in _ensemble(backtest, horizons)
        for year, group in known.groupby(known.origin.dt.year)
    ]
    return pd.DataFrame(rows, columns=["horizon", "year", "count", "skill"])


def reliability_table(backtest: pd.DataFrame, horizons: Sequence[int]) -> pd.DataFrame:
    """Count how often things came to pass, beside the chance that the ensemble gave them.

    `kind` is "quantile", or one of the three chances, which are grouped in tenths.
    """
    rows = [
        (horizon, *row)
        for horizon, known in _ensemble(backtest, horizons)
        if len(known)
        for row in (*_quantile_reliability(known), *_chance_reliability(known))
    ]
    return pd.DataFrame(rows, columns=["horizon", "kind", "stated", "observed", "count"])


def _quantile_reliability(rows: pd.DataFrame) -> Iterator[tuple[str, float, float, int]]:
    """Count how often outcomes fell below each quantile."""
    actual, *quantiles = metrics.columns(rows, "actual", *QUANTILES)
    for level, quantile in zip(PUBLISHED, quantiles, strict=True):
        # A sticky price often lands on a quantile, which is right if its level lies between the two counts.
        below = (actual < quantile).mean()
        at_or_below = (actual <= quantile).mean()
        yield "quantile", level, float(np.clip(level, below, at_or_below)), len(rows)


def _chance_reliability(rows: pd.DataFrame) -> Iterator[tuple[str, float, float, int]]:
    """Count how often each way of moving came, within each tenth of its stated chance."""
    came = np.sign(metrics.moves(rows)[1])
    for sign, column in enumerate(CHANCES, -1):
        stated = rows[column].to_numpy()
        bins = (stated * CHANCE_BINS).astype(int).clip(max=CHANCE_BINS - 1)
        for group in np.unique(bins)[:, None] == bins:
            yield column, stated[group].mean(), (came[group] == sign).mean(), int(group.sum())
