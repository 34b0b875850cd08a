"""What drives the forecast: the screen's view, each series' share of today's move, and each driver's worth."""

from collections.abc import Callable, Collection, Sequence

import numpy as np
import pandas as pd

from orecast.backtest.ensemble import Evaluation
from orecast.forecasters.base import LOOKBACK

# Worth costs a forecast of the whole backtest for each driver, so it is found for the strongest only.
MOST_VALUED = 15


def driver_table(evaluation: Evaluation) -> pd.DataFrame:
    """List each driver's result in the latest screen, with its latest value."""
    panel = evaluation.timeline.panel
    split = evaluation.schedule.splits[-1]
    screen = evaluation.dataset.window(split.refit, split.usable).screen
    rows = [
        (panel.names[r.driver], r.p_value, r.reason, panel.quoted[-1, r.driver], panel.dated[-1, r.driver])
        for r in screen.results
    ]
    table = pd.DataFrame(rows, columns=["driver", "p_value", "reason", "value", "date"])
    return table.astype({"date": "datetime64[s]"})


def shares(value: Callable[[Sequence[int]], np.ndarray], parts: Sequence[int]) -> np.ndarray:
    """Attribute `value` to its parts, as [parts, ...]. `value` is told the parts that are absent.

    Parts are added one at a time, in order and in reverse. The mean of the two adds up exactly, and is the Shapley
    value wherever parts act alone or in pairs.
    """
    forward = np.diff([value(parts[count:]) for count in range(len(parts) + 1)], axis=0)
    backward = np.diff([value(parts[:count]) for count in range(len(parts) + 1)], axis=0)
    return (forward - backward) / 2


def share_table(evaluation: Evaluation) -> pd.DataFrame:
    """Split the latest forecast's move among the series.

    The target's own row is what the ensemble expects with no driver: its recent path, and the calendar.
    """
    features = evaluation.modelled.dataset.features[-LOOKBACK:]
    horizons = evaluation.timeline.horizons
    drivers = evaluation.drivers()
    parts = shares(lambda absent: evaluation.respond(features.without(absent)), drivers)
    distribution = evaluation.ensemble
    own = distribution.forecast[-1] - distribution.last[-1] - parts.sum(axis=0)
    rows = [
        (features.columns[series].name, horizon, part[horizon - 1])
        for series, part in zip([0, *drivers], [own, *parts], strict=True)
        for horizon in horizons
    ]
    return pd.DataFrame(rows, columns=["series", "horizon", "share"])


def worth_table(evaluation: Evaluation, among: Collection[str] | None = None) -> pd.DataFrame:
    """Measure the skill that the backtest loses when each driver (`among` some) is hidden from the same fits."""
    distribution = evaluation.ensemble
    scored = evaluation.schedule.scored
    errors = (distribution.forecast - distribution.actual)[: len(scored)]
    naive = _rms((distribution.last[:, None] - distribution.actual)[: len(scored)])
    rows = []
    for driver in _valued(evaluation):
        name = evaluation.timeline.panel.names[driver]
        if among is not None and name not in among:
            continue
        change = evaluation.from_modelled(_change_without(evaluation.modelled, driver))
        lost = _rms(errors + change[scored.start : scored.stop]) - _rms(errors)
        rows += [(name, h, lost[h - 1] / naive[h - 1]) for h in evaluation.timeline.horizons if naive[h - 1] > 0]
    return pd.DataFrame(rows, columns=["driver", "horizon", "worth"])


def _rms(errors: np.ndarray) -> np.ndarray:
    """Compute each column's root mean square, passing over NaN."""
    return np.sqrt(np.nansum(errors**2, axis=0) / np.maximum(np.isfinite(errors).sum(axis=0), 1))


def _valued(evaluation: Evaluation) -> list[int]:
    """List the drivers that most fits read. Models list theirs strongest first, which settles ties."""
    fits = [fold.fitted for folds in evaluation.folds.values() for fold in folds if fold.fitted]
    uses = pd.Series([driver for fitted in fits for driver in fitted.drivers], dtype=int)
    return uses.value_counts().index[:MOST_VALUED].tolist()


def _change_without(evaluation: Evaluation, driver: int) -> np.ndarray:
    """Compute how the ensemble's [n, steps] forecasts change at the scored origins when a driver is hidden."""
    scored = evaluation.schedule.scored
    change = np.zeros_like(evaluation.dataset.moves)
    for name, folds in evaluation.folds.items():
        for fold in folds:
            rows = slice(fold.split.first, fold.split.stop)
            weights = evaluation.weights[name][rows]
            counts = rows.stop > scored.start and rows.start < scored.stop and weights.any()
            if counts and fold.fitted and driver in fold.fitted.drivers and not fold.fitted.model.pretrained:
                features = evaluation.dataset.features[max(rows.start - fold.fitted.model.lookback, 0) : rows.stop]
                hidden = fold.fitted.predict(features.without([driver]), len(features) - len(weights))
                change[rows] += weights * np.nan_to_num(hidden - fold.moves)
    return change * evaluation.dataset.features.quoted_sigma(evaluation.dataset.steps)
