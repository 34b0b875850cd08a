"""A plan to buy or sell: today's order, those that should follow, and how the same rule did in the backtest."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from orecast.backtest.distribution import PredictiveDistribution
from orecast.backtest.ensemble import Evaluation
from orecast.config.decisions import BuyingConfig, DateOverride, InventoryConfig
from orecast.decisions.drift import Drift
from orecast.decisions.inventory.limits import Limits, after_deliveries, coming_dates, due, make_limits
from orecast.decisions.inventory.optimiser import cheapest_orders, order_for, target_stocks
from orecast.decisions.inventory.savings import InventoryBacktest, Savings, count_savings
from orecast.io.frequencies import SPECS

# Steps over which an order is weighed, however short the forecast; and further steps whose limits it prepares for.
FEWEST_STEPS = 20
NOTICE = 60
# About how many layers the yard is cut into.
LAYERS = 64
# The news that may come in a layer's worth, over the usual size of one step's drift. A drift lasts for some steps.
NEWS = 1.5


@dataclass(frozen=True)
class Orders:
    """Today's plan. Only the first order is meant to be placed: the others are decided again when their day comes."""

    # One row for each step: `date`, `price` (expected, with premium and tax), `order`, `stock`, `days` of stock.
    steps: pd.DataFrame
    stock: float
    days: float
    # Stock is already past the limit that orders guard: under a buyer's safety stock, or over a seller's yard space.
    urgent: bool
    # The first date on which no plan can keep the stock within limits.
    breach: pd.Timestamp | None
    # The mean price of these orders, at 10%, 50% and 90% of the price paths. NaN if there are none.
    price_range: tuple[float, ...]

    @property
    def now(self) -> float:
        """The order to place today."""
        return float(self.steps["order"].iloc[0])

    @property
    def weeks(self) -> pd.DataFrame:
        """By `week`, named by its Monday: the total `order`, and the closing `stock` and `days`."""
        monday = self.steps["date"].dt.to_period("W").dt.start_time.rename("week")
        return self.steps.groupby(monday).agg({"order": "sum", "stock": "last", "days": "last"}).reset_index()


@dataclass(frozen=True)
class Plan:
    """Today's orders, and the backtest of the rule that gave them."""

    yard: InventoryConfig
    today: Orders
    # `origin`, `date`, `price`, `bought` or `sold`, `stock`.
    backtest: pd.DataFrame
    # None until some order of the backtest has been paid for.
    savings: Savings | None
    # Steps of the backtest that ended outside the limits, not counting those before stock first came within them.
    breaches: int


def make_plan(evaluation: Evaluation, yard: InventoryConfig, drift: Drift) -> Plan:
    """Plan today's orders, and backtest the same rule against a buyer with no forecast."""
    planner = Planner(evaluation, yard, evaluation.ensemble, drift)
    distribution = planner.distribution
    last = len(planner.distribution.origins) - bool(evaluation.timeline.open_period)
    rows = slice(min(len(evaluation.schedule.scored), last))
    record = InventoryBacktest(planner.limits[rows], yard.sign * yard.stock, planner.delay)
    orders = record.orders(planner.targets(record.limits, rows)) if rows.stop else np.empty(0)
    stocks = record.stocks(orders)
    backtest = {
        "origin": distribution.origins[rows],
        "date": distribution.dates[rows, 0],
        "price": planner.paid(distribution.actual[rows, 0]),
        "bought" if yard.sign > 0 else "sold": orders,
        "stock": yard.sign * stocks + 0.0,
    }
    outside = _outside(stocks, record.limits[:, 0])
    breaches = int(np.sum(outside & np.logical_or.accumulate(~outside)))
    return Plan(yard, planner.today(), pd.DataFrame(backtest), _savings(planner, record, orders), breaches)


def _savings(planner: "Planner", record: InventoryBacktest, orders: np.ndarray) -> Savings | None:
    """Count what the backtest's orders saved, as far as their prices are known."""
    panel = planner.evaluation.timeline.panel
    prices = panel.factor[-1, 0] * panel.outcome[planner.distribution.first + 1 :][: len(orders)]
    known = slice(np.isfinite(prices).sum())
    sign = planner.yard.sign
    if not known.stop:
        return None
    record = replace(record, limits=record.limits[known])
    return count_savings(record, orders[known], sign * planner.paid(prices[known]), planner.dates[known, 1], sign)


def _outside(stocks: np.ndarray, limits: Limits) -> np.ndarray:
    """Mark the stocks that break their limits."""
    slack = 1e-7 * np.maximum(np.abs(limits.least), np.abs(limits.most))
    return (stocks < limits.least - slack) | (stocks > limits.most + slack)


@dataclass(frozen=True)
class Planner:
    """A yard facing a forecast, at each of the distribution's origins."""

    evaluation: Evaluation
    yard: InventoryConfig
    distribution: PredictiveDistribution
    drift: Drift

    @property
    def delay(self) -> int:
        """The steps from an order to its delivery."""
        return self.yard.delay if isinstance(self.yard, BuyingConfig) else 0

    @property
    def steps(self) -> int:
        """The steps over which an order is weighed."""
        return max(len(self.distribution.horizons), FEWEST_STEPS)

    @cached_property
    def dates(self) -> np.ndarray:
        """Each origin's date, and those of the steps after it."""
        return coming_dates(self.evaluation.timeline, self.distribution.first, self.delay + self.steps + NOTICE)

    @cached_property
    def limits(self) -> Limits:
        """The yard's limits at each origin and step."""
        return make_limits(self.yard, self.dates)

    def paid(self, prices: np.ndarray) -> np.ndarray:
        """Add the premium and the tax to quoted prices."""
        return (prices + self.yard.premium) * (1 + self.yard.tax)

    def targets(self, limits: Limits, rows: slice) -> np.ndarray:
        """Find the stock to aim for on the day that each origin's order is delivered."""
        news = NEWS * (1 + self.yard.tax) * self.drift.news[rows]
        return target_stocks(limits[:, self.delay :], self._rises(rows), news, self._layer)

    def today(self) -> Orders:
        """Plan the orders from the latest origin, starting from today's stock."""
        yard = self.yard
        latest = slice(-1, None)
        stock = yard.stock if yard.stock_today is None else yard.stock_today
        arriving = due(yard.in_transit if isinstance(yard, BuyingConfig) else (), self.dates[-1])
        limits = after_deliveries(self.limits[latest], arriving)
        orders = self._orders(limits, yard.sign * stock)
        stocks = yard.sign * stock + np.cumsum(
            np.r_[np.zeros(self.delay), orders] - limits.use[0, : self.delay + len(orders)]
        )
        shown = len(self.distribution.horizons)
        # Orders in the coming steps are shown until the first of them has come in.
        count = max(shown, self.delay + 1)
        outside = _outside(stocks[:count], limits[0, :count])
        return Orders(
            steps=self._table(orders[:count], yard.sign * stocks[:count] + 0.0),
            stock=stock,
            days=stock / self._daily_flow,
            urgent=bool(yard.sign * stock < limits.least[0, 0]),
            breach=pd.Timestamp(self.dates[-1, 1 + outside.argmax()]) if outside.any() else None,
            price_range=self._price_range(orders[:shown]),
        )

    def _orders(self, limits: Limits, stock: float) -> np.ndarray:
        """Take the rule's order now, and after it the cheapest orders at the prices now expected."""
        coming = limits[0, self.delay :]
        target = self.targets(limits, slice(-1, None))[0]
        low, high = (bound[0, self.delay :] for bound in limits.corridor)
        stock -= limits.use[0, : self.delay].sum()
        left = stock
        steady = []
        for step, use in enumerate(coming.use):
            aim = low[step] if step else target
            steady.append(order_for(aim, left - use, low[step], high[step], coming.intake[step], limits.lot))
            left += steady[-1] - use
        prices = np.r_[0, self._rises(slice(-1, None))[0], np.zeros(NOTICE)].cumsum()
        # Among equally cheap plans, the one with least stock.
        tied = replace(coming, holding=coming.holding + self.yard.sign * 1e-5 * self.distribution.sigma[-1, 0])
        return cheapest_orders(prices, tied, stock, np.array(steady), fixed=1)

    def _rises(self, rows: slice) -> np.ndarray:
        """Compute how much worse each step's price counts than that of the step before, as [rows, steps - 1]."""
        yard = self.yard
        moves = self.drift.moves[rows]
        rises = yard.sign * np.pad(moves, [(0, 0), (0, self.steps - 1 - moves.shape[1])])
        # Where nothing else tells, a buyer waits and a seller sells.
        rises -= yard.sign * 1e-9 * self.distribution.sigma[rows, :1]
        if yard.risk_aversion:
            risk = self.distribution.standard_deviations(rows)
            beyond = risk[:, -1:] * np.sqrt(np.arange(risk.shape[1] + 1, self.steps) / risk.shape[1])
            rises += yard.risk_aversion * np.diff(np.hstack([risk, beyond])[:, : self.steps - 1], prepend=0)
        return (1 + yard.tax) * rises

    @property
    def _layer(self) -> float:
        """A whole number of layers makes a step's flow where it can, so that targets fall on whole steps of cover."""
        tables: list[InventoryConfig | DateOverride] = [self.yard, *self.yard.exceptions]
        levels = [level for table in tables for level in (table.min_stock, table.max_stock) if level is not None]
        thinnest = max((max(levels) - min(levels)) / LAYERS, self.yard.flow / 1e6)
        return self.yard.flow / (self.yard.flow // thinnest) if self.yard.flow >= thinnest else thinnest

    @property
    def _daily_flow(self) -> float:
        """The use or the arrivals of one day."""
        step = self.evaluation.timeline.panel.step
        return self.yard.flow / (1 if self.yard.per_day or step == "daily" else round(365 / SPECS[step].per_year))

    def _table(self, orders: np.ndarray, stocks: np.ndarray) -> pd.DataFrame:
        """Lay out the planned orders with their dates, prices and stocks."""
        prices = np.r_[self.distribution.forecast[-1], np.full(self.delay, np.nan)][: len(orders)]
        dates = self.dates[-1, 1 : len(orders) + 1]
        days = stocks / self._daily_flow
        return pd.DataFrame({"date": dates, "price": self.paid(prices), "order": orders, "stock": stocks, "days": days})

    def _price_range(self, orders: np.ndarray) -> tuple[float, ...]:
        """Find the 10%, 50% and 90% quantiles of these orders' mean price, over the price paths."""
        means = self.paid(self.distribution.paths()) @ orders / (orders.sum() or np.nan)
        return tuple(np.quantile(means, (0.1, 0.5, 0.9)).tolist())
