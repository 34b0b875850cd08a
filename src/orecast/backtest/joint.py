"""A pool's targets taken together: forecasts that keep their order, and paths that move together."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from orecast.backtest.distribution import MASS, PredictiveDistribution, normal_shocks
from orecast.backtest.splits import FEWEST_VALUES
from orecast.features.signals import CLIP
from orecast.panel.panel import Panel, Timeline

# Two prices keep their order if it has been broken on no more than this share of their dates, which allows for slips.
MOST_BROKEN = 0.01
# Unrelated prices also keep their order while they are far apart. So two bound a third only if they lie closer together
# than this share of all that it has ranged over. Chosen on the World Bank's prices up to 2014.
WIDEST_BOUNDS = 1 / 3
# Errors are correlated over this many steps, since sticky quotes take the same news on different days.
CORRELATED_STEPS = 5
# A correlation starts from zero, as if from this many origins with none.
CORRELATION_PRIOR = 10


@dataclass(frozen=True)
class JointDistribution:
    """The targets' distributions at their latest origins, and how they depend on each other."""

    # By name, each with that one origin.
    targets: dict[str, PredictiveDistribution]
    # [targets, targets]: of their errors, with a unit diagonal and no negative eigenvalue.
    correlation: np.ndarray
    # For each target that lies between two others, their names.
    bounds: dict[str, tuple[str, str]]

    def paths(self, count: int = 2000, seed: int = 0) -> dict[str, np.ndarray]:
        """Simulate each target's [count, steps] price paths. The same row of each is the same scenario.

        It is a Gaussian copula: the targets' shocks of one date are correlated, and each keeps its own quantiles.
        """
        dates = np.unique(np.concatenate([own.dates[-1] for own in self.targets.values()]))
        independent = normal_shocks(count, len(dates) * len(self.targets), seed).reshape(count, len(dates), -1)
        values, vectors = np.linalg.eigh(self.correlation)
        shocks = independent @ (vectors * np.sqrt(values.clip(0)) @ vectors.T)
        paths = {
            name: own.paths_from(shocks[:, dates.searchsorted(own.dates[-1]), place])
            for place, (name, own) in enumerate(self.targets.items())
        }
        return paths | {
            name: _median(paths[low], paths[name], paths[high]) for name, (low, high) in self.bounds.items()
        }


def reconcile(
    timelines: Sequence[Timeline], distributions: Sequence[PredictiveDistribution]
) -> tuple[list[PredictiveDistribution], JointDistribution]:
    """Hold each target that lies between two others between their forecasts, and join the latest distributions."""
    panels = [timeline.panel for timeline in timelines]
    names = [panel.names[0] for panel in panels]
    reconciled = []
    bounds = {}
    for target, own in enumerate(distributions):
        rows, prices = _same_origins(target, panels, distributions)
        below, above = _neighbours(panels[target].quoted[:, 0], prices, rows >= 0)
        reconciled.append(_held_between(own, distributions, *(each[own.first :] for each in (rows, below, above))))
        if below[-1] >= 0 and all(rows[-1, i] == len(distributions[i].last) - 1 for i in (below[-1], above[-1])):
            bounds[names[target]] = (names[below[-1]], names[above[-1]])
    latest = {name: _latest(own) for name, own in zip(names, reconciled, strict=True)}
    return reconciled, JointDistribution(latest, _correlation(reconciled), bounds)


def _same_origins(
    target: int, panels: Sequence[Panel], distributions: Sequence[PredictiveDistribution]
) -> tuple[np.ndarray, np.ndarray]:
    """Match a target's origins with each other target's of the same date, if that was forecast no later.

    Returns:
        [n, targets] each: the row in the other's distribution, negative if there is none; and its price, or NaN.
    """
    own = panels[target]
    rows = np.full((len(own.origins), len(panels)), -1)
    prices = np.full(rows.shape, np.nan)
    for place, other in enumerate(panels):
        found = other.origins.searchsorted(own.origins).clip(max=len(other.origins) - 1)
        known = (other.origins[found] == own.origins) & (other.cutoffs[found] <= own.cutoffs) & (place != target)
        rows[known, place] = found[known] - distributions[place].first
        prices[known, place] = other.quoted[found[known], 0]
    return rows, prices


def _neighbours(price: np.ndarray, others: np.ndarray, forecast: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Find at each origin the nearest targets that have kept below and above a price; -1 unless there are both.

    Args:
        price: [n], the target's.
        others: [n, targets] prices on the same dates, NaN where there is none.
        forecast: [n, targets], whether each has a forecast from that origin.
    """
    gaps = others - price[:, None]
    shared = np.isfinite(gaps).cumsum(axis=0)
    distances = []
    for beyond in (-gaps, gaps):
        kept = ((beyond < 0).cumsum(axis=0) <= MOST_BROKEN * shared) & (shared >= FEWEST_VALUES)
        distances.append(np.where(kept & (beyond >= 0) & forecast, beyond, np.inf))
    below, above = (each.argmin(axis=1) for each in distances)
    width = sum(each.min(axis=1) for each in distances)
    span = np.maximum.accumulate(price) - np.minimum.accumulate(price)
    bound = (width < WIDEST_BOUNDS * span) & (below != above)
    return np.where(bound, below, -1), np.where(bound, above, -1)


def _held_between(
    own: PredictiveDistribution,
    distributions: Sequence[PredictiveDistribution],
    rows: np.ndarray,
    below: np.ndarray,
    above: np.ndarray,
) -> PredictiveDistribution:
    """Move a target's forecasts and quantiles just far enough to lie between its neighbours' at each origin."""
    if not (pairs := set(zip(below.tolist(), above.tolist(), strict=True)) - {(-1, -1)}):
        return own
    forecast = own.forecast.copy()
    quantiles = own.quantiles.copy()
    for low, high in pairs:
        at = (below == low) & (above == high)
        lower = distributions[low]
        upper = distributions[high]
        forecast[at] = _median(lower.forecast[rows[at, low]], forecast[at], upper.forecast[rows[at, high]])
        quantiles[at] = _median(lower.quantiles[rows[at, low]], quantiles[at], upper.quantiles[rows[at, high]])
    sides = np.sign(quantiles - own.last[:, None, None])
    crossed = (sides != np.sign(own.quantiles - own.last[:, None, None])).any(axis=2)
    chances = own.chances.copy()
    chances[crossed] = np.column_stack([(sides[crossed] == side) @ MASS for side in (-1, 0, 1)])
    return replace(own, forecast=forecast, quantiles=quantiles, chances=chances)


def _median(one: np.ndarray, middle: np.ndarray, other: np.ndarray) -> np.ndarray:
    """Clip values to lie between two others, whichever of those is the larger."""
    return middle.clip(np.minimum(one, other), np.maximum(one, other))


def _correlation(distributions: Sequence[PredictiveDistribution]) -> np.ndarray:
    """Correlate the targets' scaled errors on shared dates, shrink that toward none, and make it a valid matrix."""
    step = min(CORRELATED_STEPS, len(distributions[0].horizons)) - 1
    scaled = [
        pd.Series((own.actual - own.forecast)[:, step] / own.sigma[:, step], own.origins) for own in distributions
    ]
    errors = pd.concat(scaled, axis=1, sort=True).clip(-CLIP, CLIP)
    known = errors.notna().to_numpy(float)
    shared = known.T @ known
    correlation = np.nan_to_num(errors.corr().to_numpy()) * shared / (shared + CORRELATION_PRIOR)
    np.fill_diagonal(correlation, 1)
    # Each pair has its own dates, so together they may contradict each other.
    values, vectors = np.linalg.eigh(correlation)
    valid = vectors * values.clip(0) @ vectors.T
    return valid / np.sqrt(np.outer(valid.diagonal(), valid.diagonal()))


def _latest(distribution: PredictiveDistribution) -> PredictiveDistribution:
    """Keep only a distribution's latest origin."""
    arrays: dict[str, Any] = {
        name: value[-1:].copy() for name, value in vars(distribution).items() if isinstance(value, np.ndarray)
    }
    return replace(distribution, first=distribution.first + len(distribution.last) - 1, **arrays)
