"""What a plan needs to know of one target's forecasts and prices, on the dates of the yard."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from orecast.backtest.distribution import PredictiveDistribution
from orecast.backtest.ensemble import Evaluation
from orecast.decisions.drift import Drift

# Cash is set aside for a next quote this high in its range, since the order is decided before the quote is known.
CASH_LEVEL = 0.95


@dataclass(frozen=True)
class Market:
    """One target at each of r origins, in its quoted price."""

    # [r]: the origin of the target's own latest forecast, which is earlier on a day when it had no quote.
    origins: np.ndarray
    # [r]: the last quote; the next one as forecast, and at `CASH_LEVEL`; and the size of a typical move.
    last: np.ndarray
    expected: np.ndarray
    high: np.ndarray
    sigma: np.ndarray
    # As in `Drift`, and each step's standard deviation, [r, steps].
    moves: np.ndarray
    news: np.ndarray
    risk: np.ndarray
    # [r]: the next quote as it came, and free of the rolls that no timing could earn. NaN until it is known.
    actual: np.ndarray
    continuous: np.ndarray
    # [steps] and [paths, steps], from the latest origin.
    forecast: np.ndarray
    paths: np.ndarray


def make_market(
    evaluation: Evaluation, distribution: PredictiveDistribution, drift: Drift, origins: np.ndarray
) -> Market:
    """Read a target's forecasts at the yard's origins. A forecast that is out of date expects no move."""
    panel = evaluation.timeline.panel
    rows = distribution.origins.searchsorted(origins, "right") - 1
    fresh = distribution.origins[rows] == origins
    # The row that is followed by the quote in force at the yard's next origin.
    paying = np.r_[rows[1:] - 1, -1]
    continuous = np.r_[panel.factor[-1, 0] * panel.outcome[distribution.first + 1 :], np.nan]
    unmoved = np.r_[rows[1:] == 0, False]
    return Market(
        origins=distribution.origins[rows],
        last=distribution.last[rows],
        expected=distribution.forecast[rows, 0],
        high=distribution.quantiles_at([CASH_LEVEL])[rows, 0, 0],
        sigma=distribution.sigma[rows, 0],
        moves=drift.moves[rows] * fresh[:, None],
        news=drift.news[rows],
        risk=distribution.standard_deviations(slice(None))[rows],
        actual=np.where(unmoved, distribution.last[0], distribution.actual[paying, 0]),
        continuous=np.where(unmoved, panel.factor[-1, 0] * panel.outcome[distribution.first], continuous[paying]),
        forecast=distribution.forecast[-1],
        paths=distribution.paths(),
    )


def carried_along(markets: Mapping[str, Market], origins: np.ndarray) -> dict[str, Market]:
    """Move each price that is out of date as those that were quoted have moved since, on average.

    Otherwise a grade with no quote would look cheap after every rise, and get the whole order.
    """
    fresh = np.array([market.origins == origins for market in markets.values()])
    last = np.array([market.last for market in markets.values()])
    both = fresh[:, 1:] & fresh[:, :-1]
    index = np.r_[0, np.cumsum(np.sum(np.diff(last) * both, axis=0) / both.sum(axis=0).clip(1))]
    moved = {}
    for (name, market), quoted in zip(markets.items(), fresh, strict=True):
        shift = index - index[np.maximum.accumulate(np.arange(len(origins)) * quoted)]
        by_origin = {key: getattr(market, key) + shift for key in ("last", "expected", "high")}
        latest = {key: getattr(market, key) + shift[-1] for key in ("forecast", "paths")}
        moved[name] = replace(market, **by_origin, **latest)
    return moved
