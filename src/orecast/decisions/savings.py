"""What a plan's timing was worth, against those who keep a steady stock and never look at a forecast."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from orecast.decisions.limits import Limits
from orecast.decisions.programme import cheapest_orders
from orecast.decisions.rule import follow
from orecast.evaluation.significance import evidence, margin_of_error


@dataclass(frozen=True)
class Saving:
    """In money for each unit used, or for a seller, each unit that arrived."""

    saving: float
    low: float
    high: float
    # What one who knew every price would have saved, within the same limits.
    perfect: float

    @property
    def captured(self) -> float:
        return self.saving / self.perfect if self.perfect > 1e-9 else np.nan

    @property
    def verdict(self) -> str:
        return evidence(self.low, self.high)


@dataclass(frozen=True)
class Savings:
    total: Saving
    # The steady keeper who did better: of the "safety" stock, or of the plan's own "average" stock.
    against: str
    # `year`, `saving`, `low`, `high`, `perfect`, `captured`.
    yearly: pd.DataFrame
    # `date`, `saved`: the running total, in money.
    running: pd.DataFrame


@dataclass(frozen=True)
class Record:
    """The backtest's origins, as a buyer sees them."""

    limits: Limits
    stock: float
    delay: int

    @property
    def in_transit(self) -> np.ndarray:
        """The backtest starts with each step's use on its way, as a steady buyer's would be."""
        return self.limits.use[:1, : self.delay].ravel()

    def orders(self, targets: np.ndarray) -> np.ndarray:
        return follow(targets, self.limits, self.stock + self.in_transit.sum(), self.delay)

    def stocks(self, orders: np.ndarray) -> np.ndarray:
        return self.stock + np.cumsum(np.r_[self.in_transit, orders][: len(orders)] - self.limits.use[:, 0])

    def gains(self, orders: np.ndarray, prices: np.ndarray) -> np.ndarray:
        """Each step's move in price on all ordered so far, less holding. Two plans' costs differ as these do."""
        return orders.cumsum() * np.diff(prices, append=prices[-1]) - self.limits.holding[:, 0] * self.stocks(orders)

    def foreseen(self, prices: np.ndarray, known: np.ndarray) -> np.ndarray:
        """The orders of one who knows every price. Those still in transit at the end are left as `known` has them."""
        real, arriving = self.limits[self.delay :, 0], len(prices) - self.delay
        if arriving < 2:
            return known
        real = replace(real, intake=self.limits.intake[:arriving, self.delay])
        stock = self.stocks(known)[self.delay - 1] if self.delay else self.stock
        return np.r_[cheapest_orders(prices[:arriving], real, stock, known[:arriving]), known[arriving:]]


def count_savings(record: Record, orders: np.ndarray, prices: np.ndarray, dates: np.ndarray, sign: int) -> Savings:
    """`prices` are free of rolls and breaks, which no timing could have earned."""
    levels = {"safety": -sign * np.inf, "average": record.stocks(orders).mean()}
    floor, ceiling = record.limits.least.min(), record.limits.most.max()
    steady = {
        name: record.orders(np.full(len(orders), np.clip(level, floor, ceiling))) for name, level in levels.items()
    }
    against = max(steady, key=lambda name: record.gains(steady[name], prices).sum())
    blind = record.gains(steady[against], prices)
    saved, perfect = (record.gains(each, prices) - blind for each in (orders, record.foreseen(prices, orders)))
    steps = pd.DataFrame({"saved": saved, "perfect": perfect, "used": record.limits.use[:, 0]})
    years = {year: _saving(rows) for year, rows in steps.groupby(pd.DatetimeIndex(dates).year)}
    yearly = pd.DataFrame([{"year": year, **vars(found), "captured": found.captured} for year, found in years.items()])
    return Savings(_saving(steps), against, yearly, pd.DataFrame({"date": dates, "saved": saved.cumsum()}))


def _saving(steps: pd.DataFrame) -> Saving:
    used = steps["used"].mean() or np.nan
    mean, margin = steps["saved"].mean() / used, margin_of_error(steps["saved"].to_numpy()) / used
    return Saving(mean, mean - margin, mean + margin, steps["perfect"].mean() / used)
