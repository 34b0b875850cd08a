"""What a plan's timing was worth, against those who keep a steady stock and never look at a forecast."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from orecast.decisions.inventory.limits import Limits
from orecast.decisions.inventory.optimiser import cheapest_orders, simulate_orders
from orecast.stats.significance import evidence, margin_of_error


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
        """The saving, as a share of what perfect foresight would have saved."""
        return self.saving / self.perfect if self.perfect > 1e-9 else np.nan

    @property
    def verdict(self) -> str:
        """Whether the saving's interval shows a gain."""
        return evidence(self.low, self.high)


@dataclass(frozen=True)
class Savings:
    """What a plan saved in the backtest: in all, by year and day by day."""

    total: Saving
    # The steady keeper who did better: of the "safety" stock, or of the plan's own "average" stock.
    against: str
    # `year`, `saving`, `low`, `high`, `perfect`, `captured`.
    yearly: pd.DataFrame
    # `date`, `saved`: the running total, in money.
    running: pd.DataFrame


@dataclass(frozen=True)
class InventoryBacktest:
    """The backtest's origins, as a buyer sees them."""

    limits: Limits
    stock: float
    delay: int

    @property
    def in_transit(self) -> np.ndarray:
        """The backtest starts with each step's use on its way, as a steady buyer's would be."""
        return self.limits.use[:1, : self.delay].ravel()

    def orders(self, targets: np.ndarray) -> np.ndarray:
        """Simulate the orders that aim for these stocks."""
        return simulate_orders(targets, self.limits, self.stock + self.in_transit.sum(), self.delay)

    def stocks(self, orders: np.ndarray) -> np.ndarray:
        """Compute the stock after each step, under these orders."""
        return self.stock + np.cumsum(np.r_[self.in_transit, orders][: len(orders)] - self.limits.use[:, 0])

    def gains(self, orders: np.ndarray, prices: np.ndarray) -> np.ndarray:
        """Compute each step's move in price on all ordered so far, less holding. Plans' costs differ as these do."""
        return orders.cumsum() * np.diff(prices, append=prices[-1]) - self.limits.holding[:, 0] * self.stocks(orders)

    def foreseen(self, prices: np.ndarray, known: np.ndarray) -> np.ndarray:
        """Find the orders of one who knows every price. Those in transit at the end stay as `known` has them."""
        real = self.limits[self.delay :, 0]
        arriving = len(prices) - self.delay
        if arriving < 2:
            return known
        real = replace(real, intake=self.limits.intake[:arriving, self.delay])
        stock = self.stocks(known)[self.delay - 1] if self.delay else self.stock
        return np.r_[cheapest_orders(prices[:arriving], real, stock, known[:arriving]), known[arriving:]]


def count_savings(
    record: InventoryBacktest, orders: np.ndarray, prices: np.ndarray, dates: np.ndarray, sign: int
) -> Savings:
    """Compare orders with the better steady buyer's, at prices free of the rolls that no timing could earn."""
    levels = {"safety": -sign * np.inf, "average": record.stocks(orders).mean()}
    floor = record.limits.least.min()
    ceiling = record.limits.most.max()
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
    """Average the steps' savings for each unit used, with their interval."""
    used = steps["used"].mean() or np.nan
    mean = steps["saved"].mean() / used
    margin = margin_of_error(steps["saved"].to_numpy()) / used
    return Saving(mean, mean - margin, mean + margin, steps["perfect"].mean() / used)
