"""A model's predictive distribution at each origin, in the quoted price. Every figure is read from it."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
import pandas as pd

from orecast.backtest.calibration import HELD, LEVELS, PUBLISHED, ScaledForecasts, scaled_quantiles
from orecast.panel.panel import OpenPeriod, Panel, Timeline
from orecast.panel.point_in_time import round_significant
from orecast.panel.ticks import price_steps
from orecast.stats.windows import delay_matrix

QUANTILES = [f"q{round(100 * level):02d}" for level in PUBLISHED]
CHANCES = ["p_fall", "p_flat", "p_rise"]
# The chance that each of the `LEVELS` stands for.
MASS = np.diff(np.r_[0, (LEVELS[1:] + LEVELS[:-1]) / 2, 1])
MOST_PATHS = 100_000
COLUMNS = ["model", "origin", "horizon", "date", "last", "forecast", *QUANTILES, "actual"]


@dataclass(frozen=True)
class PredictiveDistribution:
    """r origins, from panel row `first` to the latest, by s horizons."""

    first: int
    horizons: tuple[int, ...]
    # [r]
    origins: np.ndarray
    last: np.ndarray
    tick: np.ndarray
    # [r, s]. `sigma` is the size of a typical move; `actual` is NaN until it is known.
    dates: np.ndarray
    sigma: np.ndarray
    forecast: np.ndarray
    actual: np.ndarray
    # [r, s, len(LEVELS)]
    quantiles: np.ndarray
    # [r, s, 3]: of a fall, no change and a rise.
    chances: np.ndarray

    def quantiles_at(self, levels: Sequence[float]) -> np.ndarray:
        """Select [r, s, levels] quantiles, for rising levels that are among `LEVELS`."""
        return self.quantiles[..., np.isin(LEVELS, levels)]

    def chance_below(self, moves: Sequence[float], row: int, step: int) -> np.ndarray:
        """Give the chance that the move from an origin over so many steps is below each of these."""
        return np.interp(moves, self.quantiles[row, step - 1] - self.last[row], LEVELS, 0, 1)

    def standard_deviations(self, rows: slice | int) -> np.ndarray:
        """Compute the standard deviation of each step's price, [..., s], at these origins."""
        quantiles = self.quantiles[rows]
        return np.sqrt((quantiles - np.average(quantiles, -1, MASS, keepdims=True)) ** 2 @ MASS)

    def impulse_responses(self, row: int) -> np.ndarray:
        """Infer how far one step's typical shock has moved the price after 0, 1, 2, ... further steps.

        With responses r, the variance at step h is r[0]² + ... + r[h-1]² (Wold's form), so they can be read off the
        growth of the variances.
        """
        return np.sqrt(np.diff(np.maximum.accumulate(self.standard_deviations(row) ** 2), prepend=0))

    def paths(self, row: int = -1, count: int = 2000, seed: int = 0) -> np.ndarray:
        """Simulate [count, s] equally likely price paths from an origin, whose every step has its quantiles.

        Normal shocks with the impulse responses give each path its rank at each step, and its price is the quantile of
        that rank. The distribution must hold every step.
        """
        return self.paths_from(normal_shocks(count, len(self.horizons), seed), row)

    def paths_from(self, shocks: np.ndarray, row: int = -1) -> np.ndarray:
        """Turn [count, s] standard normal shocks, independent over the steps, into price paths from an origin."""
        quantiles = self.quantiles[row]
        normal = shocks @ delay_matrix(self.impulse_responses(row))
        levels = (normal.argsort(axis=0).argsort(axis=0) + 0.5) / len(shocks)
        return np.column_stack([np.interp(u, LEVELS, q) for u, q in zip(levels.T, quantiles, strict=True)])

    def table(self, model: str, horizons: Sequence[int], rows: range | None = None) -> pd.DataFrame:
        """Build the long table for these horizons, with the chances and `unit`, indexed by panel row.

        `rows` are the panel's, and the default is all that there are.
        """
        panel_rows = self.first + np.arange(len(self.origins)) if rows is None else np.array(rows, int)
        origin = np.repeat(panel_rows - self.first, len(horizons))
        step = np.tile([self.horizons.index(horizon) for horizon in horizons], len(panel_rows))
        made = ~np.isnan(self.forecast[origin, step])
        origin = origin[made]
        step = step[made]
        published = self.quantiles[origin[:, None], step[:, None], np.flatnonzero(np.isin(LEVELS, PUBLISHED))]
        published = on_ticks(published, self.last[origin, None], self.tick[origin, None])
        columns = {
            "model": model,
            "origin": self.origins[origin],
            "horizon": np.array(self.horizons)[step],
            "date": self.dates[origin, step],
            "last": self.last[origin],
            "forecast": self.forecast[origin, step],
            **dict(zip(QUANTILES, published.T, strict=True)),
            "actual": self.actual[origin, step],
            **dict(zip(CHANCES, self.chances[origin, step].T, strict=True)),
            "unit": self.sigma[origin, step],
        }
        return pd.DataFrame(columns, self.first + origin)


@lru_cache(maxsize=4)
def normal_shocks(count: int, steps: int, seed: int) -> np.ndarray:
    """Draw antithetic normal shocks, the same at every origin, so that a changed answer comes from the forecast."""
    half = np.random.default_rng(seed).standard_normal(((count + 1) // 2, steps))
    return np.concatenate([half, -half])[:count]


def on_ticks(prices: np.ndarray, last: np.ndarray, tick: np.ndarray | float) -> np.ndarray:
    """Round prices to whole ticks from the last price. Ranges are shown, stored and scored in this rounding."""
    ticks = np.round((prices - last) / tick)
    return np.where(ticks == 0, last, round_significant(last + ticks * tick))


def target_ticks(panel: Panel) -> np.ndarray:
    """Find the target's tick at each origin, in the unit in which it was then quoted."""
    factor = panel.factor[:, 0]
    ticks = np.empty(len(factor))
    for own in np.unique(factor):
        ticks[factor == own] = price_steps(panel.quoted[:, 0] * (own / factor))[factor == own]
    return ticks


def predictive_distributions(
    timelines: Sequence[Timeline], pool: Sequence[ScaledForecasts], horizons: Sequence[int], ticks: Sequence[np.ndarray]
) -> list[PredictiveDistribution]:
    """Turn one model's scaled moves into prices with their ranges, for each target of a pool."""
    by_target = scaled_quantiles(pool, horizons, timelines[0].horizons)
    return [_in_prices(*parts, horizons) for parts in zip(timelines, pool, by_target, ticks, strict=True)]


def _in_prices(
    timeline: Timeline,
    target: ScaledForecasts,
    spreads: tuple[np.ndarray, np.ndarray],
    ticks: np.ndarray,
    horizons: Sequence[int],
) -> PredictiveDistribution:
    """Turn one target's scaled moves, and each horizon's quantiles and chances, into its quoted prices."""
    panel = timeline.panel
    dataset = target.dataset
    moves = target.moves
    first = target.first
    steps = np.array(horizons) - 1
    last = panel.quoted[first:, :1]
    sigma = dataset.features.quoted_sigma(dataset.steps)[first:, steps]
    scaled, chances = spreads
    if timeline.open_period:
        centre = moves[-1, steps, None]
        scaled[-1] = centre + (scaled[-1] - centre) * _widening(timeline.open_period, steps)[:, None]
    # A price that has always been positive is not expected to turn negative.
    floor = np.where(np.minimum.accumulate(panel.quoted[:, :1])[first:] > 0, 0, -np.inf)
    # The quantiles are by far the largest array, so they become prices where they lie.
    scaled *= sigma[..., None]
    scaled += last[..., None]
    came = dataset.moves[first:, steps]
    return PredictiveDistribution(
        first=first,
        horizons=tuple(horizons),
        origins=panel.origins[first:],
        last=last[:, 0],
        tick=ticks[first:],
        dates=_dates(timeline)[np.arange(first, len(moves))[:, None] + horizons],
        sigma=sigma,
        forecast=np.maximum(last + sigma * moves[first:, steps], floor),
        # A price that held keeps all its digits, or it would be scored as a move.
        actual=np.where(np.abs(came) < HELD, last, round_significant(last + sigma * came)),
        quantiles=np.maximum(scaled, floor[..., None], out=scaled),
        chances=chances,
    )


def this_period(latest: pd.DataFrame, period: OpenPeriod, tick: float) -> pd.DataFrame:
    """Derive horizon 0, the mean of the period under way, from horizon 1: only its days left are uncertain."""
    days = period.days_known + period.days_left
    left = np.arange(1, period.days_left + 1) / days
    whole = np.arange(1, days + 1) / days
    last = latest["last"]
    ahead = latest.forecast
    centre = (period.days_known * period.mean + period.days_left * last) / days
    centre += (ahead - last) * left.sum() / whole.sum()
    narrowing = np.sqrt(np.sum(left**2) / (period.days_left + np.sum(whole**2)))
    quantiles = latest[QUANTILES].sub(ahead, axis=0).mul(narrowing).add(centre, axis=0)
    fall = np.array([np.interp(price, row, PUBLISHED) for price, row in zip(last, quantiles.to_numpy(), strict=True)])
    quantiles[:] = on_ticks(quantiles.to_numpy(), last.to_numpy()[:, None], tick)
    return latest.assign(
        horizon=0, date=pd.Timestamp(period.end), forecast=centre, **quantiles, p_fall=fall, p_flat=0.0, p_rise=1 - fall
    )


def _widening(period: OpenPeriod, steps: np.ndarray) -> np.ndarray:
    """Compute how much wider a range is in mid-period, where the days left add their variance as in a random walk."""
    days = period.days_known + period.days_left
    variance = steps * days + np.sum((np.arange(1, days + 1) / days) ** 2)
    return np.sqrt(1 + period.days_left / variance)


def _dates(timeline: Timeline) -> np.ndarray:
    """List the date of each panel row, and of each step after the last."""
    dates = np.concatenate([timeline.panel.origins, timeline.ahead["date"].to_numpy("datetime64[D]")])
    if timeline.open_period:
        dates[len(timeline.panel.origins) - 1] = timeline.open_period.end
    return dates
