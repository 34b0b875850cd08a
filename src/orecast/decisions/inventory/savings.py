"""What a plan's timing was worth, against those who keep a steady stock and never look at a forecast."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from orecast.decisions.inventory.planner import Planner
from orecast.decisions.inventory.programme import Flows, Prices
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
    # The part of `total.saving` that came from what was used. None unless grades stand in for each other.
    mix: float | None

    @property
    def timing(self) -> float:
        """The part of the saving that came from when it was bought."""
        return self.total.saving - (self.mix or 0)


@dataclass(frozen=True)
class Books:
    """The backtest's steps whose prices are known, as a buyer sees them."""

    planner: Planner
    # [grades, steps]: what was paid, and how that then moved, free of the rolls that no timing could earn.
    paid: np.ndarray
    rises: np.ndarray

    def timing(self, flows: Flows) -> np.ndarray:
        """Compute each step's move in price on all that is owned, less holding."""
        holding = np.array([own.holding[: self.paid.shape[1], 0] for own in self.planner.limits])
        return np.sum(self._owned(flows) * self.rises - holding * flows.stocks, axis=0)

    def mix(self, flows: Flows) -> np.ndarray:
        """Compute minus the price of all that each step used. The last step bears the write-down of what is left."""
        if not self.planner.recipe:
            return np.zeros(self.paid.shape[1])
        gains = -np.sum(flows.used * self.paid, axis=0)
        gains[-1] -= self._owned(flows)[:, -1] @ self.planner.write_downs[:, len(gains) - 1]
        return gains

    def gains(self, flows: Flows) -> np.ndarray:
        """Compute each step's gain. Plans' costs differ as the sums of these do."""
        return self.timing(flows) + self.mix(flows)

    def foreseen(self) -> Flows:
        """Find the flows of one who knows every price. Steps are added for the last orders to arrive in."""
        planner = self.planner
        count = self.paid.shape[1]
        extra = planner.delays.max()
        steps = np.arange(count + extra)

        def as_it_came(delay: int = 0) -> tuple[np.ndarray, np.ndarray]:
            origins = (steps - delay).clip(0, count - 1)
            return origins, steps - origins

        grades = []
        for own, delay in zip(planner.limits, planner.delays, strict=True):
            real = own[as_it_came()]
            grades.append(replace(real, intake=own.intake[as_it_came(delay)], holding=real.holding * (steps < count)))
        arriving = np.pad(planner.opening_transit[:, :extra], [(0, 0), (0, count)])
        paid = np.pad(self.paid, [(0, 0), (0, extra)], "edge")
        rises = np.pad(self.rises, [(0, 0), (0, extra)])
        rises[:, -1] -= planner.write_downs[:, count - 1]
        programme = planner.programme(grades, planner.shared[as_it_came()], planner.opening_stock, arriving)
        return programme.solve(Prices(paid, paid, rises)).until(count)

    def _owned(self, flows: Flows) -> np.ndarray:
        """Add up what is in stock or in transit after each step, less what was at the start."""
        return np.cumsum(flows.orders - flows.used, axis=1)


def count_savings(planner: Planner, flows: Flows) -> Savings | None:
    """Compare the backtest's flows with the better steady buyer's; None until some order's price is known.

    Where grades stand in for each other, the steady buyer uses the cheapest mix at each step's last prices.
    """
    sign = planner.table.sign
    prices = sign * planner.paid("continuous")[:, : flows.orders.shape[1]]
    if not (count := int(np.isfinite(prices).all(axis=0).sum())):
        return None
    flows = flows.until(count)
    prices = prices[:, :count]
    books = Books(planner, sign * planner.paid("actual")[:, :count], np.diff(prices, append=prices[:, -1:]))
    floors = [own.least[:count].min() for own in planner.limits]
    ceilings = [own.most[:count].max() for own in planner.limits]
    levels = {"safety": np.full(len(floors), -sign * np.inf), "average": flows.stocks.mean(axis=1)}
    steady = {
        name: planner.following(np.clip(level, floors, ceilings)[:, None].repeat(count, axis=1))
        for name, level in levels.items()
    }
    against = max(steady, key=lambda name: books.gains(steady[name]).sum())
    blind = steady[against]
    saved, perfect = (books.gains(each) - books.gains(blind) for each in (flows, books.foreseen()))
    used = flows.used.sum(axis=0)
    steps = pd.DataFrame({"saved": saved, "perfect": perfect, "used": used})
    dates = planner.dates[:count, 1]
    years = {year: _saving(rows) for year, rows in steps.groupby(pd.DatetimeIndex(dates).year)}
    yearly = pd.DataFrame([{"year": year, **vars(found), "captured": found.captured} for year, found in years.items()])
    mix = float(np.sum(books.mix(flows) - books.mix(blind)) / (used.sum() or np.nan)) if planner.recipe else None
    return Savings(_saving(steps), against, yearly, pd.DataFrame({"date": dates, "saved": saved.cumsum()}), mix)


def _saving(steps: pd.DataFrame) -> Saving:
    """Average the steps' savings for each unit used, with their interval."""
    used = steps["used"].mean() or np.nan
    mean = steps["saved"].mean() / used
    margin = margin_of_error(steps["saved"].to_numpy()) / used
    return Saving(mean, mean - margin, mean + margin, steps["perfect"].mean() / used)
