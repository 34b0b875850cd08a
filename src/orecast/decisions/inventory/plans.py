"""A plan to buy or sell: today's order, those that should follow, and how the same rule did in the backtest."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pandas as pd

from orecast.backtest.distribution import PredictiveDistribution
from orecast.backtest.ensemble import Evaluation
from orecast.backtest.walk import Cache
from orecast.config.decisions import InventoryConfig
from orecast.config.study import Study
from orecast.config.yard import PLANS, Table, seen_from
from orecast.decisions.drift import Drift, expected_drift
from orecast.decisions.inventory.limits import Limits, SharedLimits
from orecast.decisions.inventory.market import carried_along, make_market
from orecast.decisions.inventory.planner import Planner, Yard
from orecast.decisions.inventory.savings import Savings, count_savings
from orecast.decisions.inventory.sharing import check_shared
from orecast.io.frequencies import SPECS
from orecast.messages import InputError
from orecast.panel.panel import Timeline

# The most targets that may share limits. Each origin of their backtest solves one programme for them all.
MOST_GRADES = 100


@dataclass(frozen=True)
class Orders:
    """Today's plan. Only the first order is meant to be placed: the others are decided again when their day comes."""

    # One row for each step: `date`, `price` (expected, with premium and tax), `order`, `stock`, `days` of stock, and
    # in a mix what is `used`.
    steps: pd.DataFrame
    stock: float
    days: float
    # Stock is already past the limit that orders guard: under a buyer's safety stock, or over a seller's yard space.
    urgent: bool
    # The first date on which no plan can keep this stock within its limits, and the same for the yard's total.
    breach: pd.Timestamp | None
    overflow: pd.Timestamp | None
    # The mean price of these orders, at 10%, 50% and 90% of the price paths. NaN if there are none.
    price_range: tuple[float, ...]
    # The date of this target's last quote, if others in its yard have a later one.
    outdated: pd.Timestamp | None

    @property
    def now(self) -> float:
        """The order to place today."""
        return float(self.steps["order"].iloc[0])

    @property
    def weeks(self) -> pd.DataFrame:
        """By `week`, named by its Monday: the total `order` and any `used`, and the closing `stock` and `days`."""
        ways = {"order": "sum", "used": "sum", "stock": "last", "days": "last"}
        monday = self.steps["date"].dt.to_period("W").dt.start_time.rename("week")
        return (
            self.steps.groupby(monday)
            .agg({name: how for name, how in ways.items() if name in self.steps})
            .reset_index()
        )


@dataclass(frozen=True)
class Plan:
    """Today's orders, and the backtest of the rule that gave them."""

    yard: Table
    today: Orders
    # `origin`, `date`, `price`, `bought` or `sold`, `stock`, and in a mix `used`.
    backtest: pd.DataFrame
    # None until some order of the backtest has been paid for. Targets that share limits have the whole yard's.
    savings: Savings | None
    # Steps of the backtest that ended outside the limits, not counting those before stock first came within them.
    breaches: int
    # Steps of the backtest whose quotes came out so high that the yard's orders cost more than `max_spend`.
    overspent: int


@dataclass(frozen=True)
class SharedPlans:
    """The plans of targets that share limits. All the results of a run hold the same one, so each is made once."""

    # None if the study shares no limit, or if some of its targets are `missing` a forecast.
    yard: Yard | None = None
    missing: tuple[str, ...] = ()
    _made: list[tuple[object, dict[str, Plan]]] = field(default_factory=list, init=False)

    @cached_property
    def to_date(self) -> "SharedPlans":
        """The same plans, followed past the end of the backtest."""
        return SharedPlans(yard) if self.yard and (yard := self.yard.to_date) is not self.yard else self

    def plans(self, side: str, table: Table, cache: Cache | None = None) -> dict[str, Plan]:
        """Give each target's part of the yard's plan under these settings."""
        if not self.yard:
            raise InputError("yard.missing", names=list(self.missing))
        settings = (table.each, table.together)
        if not (plans := next((made for key, made in self._made if key == settings), None)):
            quotes = {name: market.last[-1] for name, market in self.yard.markets.items()}
            check_shared(side, table, quotes, self.yard.timeline)
            plans = make_plans(self.yard, table, cache)
            # The study's own plans, one for each side, stay. Of those that are tried after them, only the last does.
            self._made[len(PLANS) :] = [(settings, plans)]
        return plans


def sharing_sides(study: Study) -> dict[str, Table]:
    """Select the study's plans whose targets share limits."""
    return {side: table for side in PLANS if (table := getattr(study, side)) and table.together}


def check_yard(study: Study, timelines: Mapping[str, Timeline]) -> None:
    """Refuse, before any model runs, shared limits that these targets cannot meet."""
    for side, table in sharing_sides(study).items():
        if len(timelines) > MOST_GRADES:
            raise InputError("yard.too_many", side=side, count=len(timelines), limit=MOST_GRADES)
        steps = {each.panel.step: name for name, each in timelines.items()}
        units = {unit.casefold(): name for name, each in timelines.items() if (unit := each.panel.columns[0].unit)}
        if unlike := next((kinds for kinds in (steps, units) if len(kinds) > 1), None):
            raise InputError("yard.unlike", side=side, names=list(unlike.values()))
        if len(timelines) == max(len(study.targets), 1):
            quotes = {name: each.panel.quoted[-1, 0] for name, each in timelines.items()}
            check_shared(side, table, quotes, max(timelines.values(), key=lambda each: each.panel.origins[-1]))


def share_plans(study: Study, evaluations: Mapping[str, Evaluation], cache: Cache | None = None) -> SharedPlans:
    """Make the plans in which the study's targets share limits."""
    missing = tuple(name for name in study.targets or (study.target,) if name not in evaluations)
    if missing or not sharing_sides(study):
        return SharedPlans(None, missing)
    shared = SharedPlans(
        make_yard({name: (each, each.ensemble, expected_drift(each)) for name, each in evaluations.items()})
    )
    # They are made now, since the results may each go to another process.
    for side, table in sharing_sides(study).items():
        shared.plans(side, table, cache)
    return shared


def make_yard(forecasts: Mapping[str, tuple[Evaluation, PredictiveDistribution, Drift]]) -> Yard:
    """Put these targets' forecasts on one set of dates, from the first origin at which all have one."""
    evaluation, lead, _ = max(forecasts.values(), key=lambda each: (each[1].origins[-1], len(each[1].origins)))
    start = int(lead.origins.searchsorted(max(distribution.origins[0] for _, distribution, _ in forecasts.values())))
    markets = {name: make_market(*forecast, lead.origins[start:]) for name, forecast in forecasts.items()}
    markets = carried_along(markets, lead.origins[start:])
    scored = min(len(evaluation.schedule.scored), len(lead.origins) - bool(evaluation.timeline.open_period))
    return Yard(markets, evaluation.timeline, lead.first + start, max(scored - start, 0))


def make_plans(yard: Yard, table: Table, cache: Cache | None = None) -> dict[str, Plan]:
    """Plan each target's orders for today, and backtest the same rule against a buyer with no forecast."""
    planner = Planner(yard, table)
    rows = slice(yard.scored)
    flows = planner.backtest(yard.scored, cache)
    savings = count_savings(planner, flows)
    shared = planner.shared[rows, 0]
    paid = planner.paid("actual")[:, rows]
    crowded = _outside(flows.stocks.sum(axis=0), shared)
    overspent = int(np.sum(np.sum(flows.orders * paid, axis=0) > shared.spend * (1 + 1e-7)))
    plans = {}
    for index, (name, today) in enumerate(todays_orders(planner).items()):
        backtest = {
            "origin": planner.dates[rows, 0],
            "date": planner.dates[rows, 1],
            "price": paid[index],
            "bought" if table.sign > 0 else "sold": flows.orders[index],
            "stock": table.sign * flows.stocks[index] + 0.0,
        } | ({"used": flows.used[index]} if planner.recipe else {})
        outside = crowded | _outside(flows.stocks[index], planner.limits[index][rows, 0])
        breaches = int(np.sum(outside & np.logical_or.accumulate(~outside)))
        own = seen_from(table, name) if table.together else table
        plans[name] = Plan(own, today, pd.DataFrame(backtest), savings, breaches, overspent)
    return plans


def todays_orders(planner: Planner) -> dict[str, Orders]:
    """Plan each target's orders from the latest origin, starting from today's stocks."""
    sign = planner.table.sign
    shown = len(planner.markets[0].forecast)
    # Orders in the coming steps are shown until the first of them has come in.
    count = max(shown, planner.delays.max() + 1)
    flows = planner.today().until(count)
    dates = planner.dates[-1, 1 : count + 1]
    crowded = _outside(flows.stocks.sum(axis=0), planner.shared[-1, :count])
    found = {}
    for index, (name, market) in enumerate(planner.yard.markets.items()):
        grade = planner.grades[index]
        limits = planner.limits[index][-1, :count]
        stock = planner.stock_today[index]
        orders = flows.orders[index]
        stocks = sign * flows.stocks[index] + 0.0
        daily = _daily_flow(planner, grade, flows.used[index])
        prices = grade.paid(np.r_[market.forecast, np.full(count - shown, np.nan)])
        steps = {"date": dates, "price": prices, "order": orders, "stock": stocks, "days": stocks / daily}
        outside = _outside(flows.stocks[index], limits)
        means = grade.paid(market.paths) @ orders[:shown] / (orders[:shown].sum() or np.nan)
        found[name] = Orders(
            steps=pd.DataFrame(steps | ({"used": flows.used[index]} if planner.recipe else {})),
            stock=float(sign * stock),
            days=float(sign * stock / daily),
            urgent=bool(stock < limits.least[0]),
            breach=pd.Timestamp(dates[outside.argmax()]) if outside.any() else None,
            overflow=pd.Timestamp(dates[crowded.argmax()]) if crowded.any() else None,
            price_range=tuple(np.quantile(means, (0.1, 0.5, 0.9)).tolist()),
            outdated=pd.Timestamp(market.origins[-1]) if market.origins[-1] < planner.dates[-1, 0] else None,
        )
    return found


def replanned(
    evaluation: Evaluation, table: Table | None, moved: PredictiveDistribution, drift: Drift
) -> Orders | None:
    """Plan today's orders on another forecast. None if they depend on other targets, which it does not cover."""
    if table is None or table.together:
        return None
    return todays_orders(Planner(make_yard({"": (evaluation, moved, drift)}), table))[""]


def _daily_flow(planner: Planner, grade: InventoryConfig, used: np.ndarray) -> float:
    """Find the use or the arrivals of one day; NaN for a grade that the mix leaves out."""
    step = planner.yard.timeline.panel.step
    days = 1 if step == "daily" else round(365 / SPECS[step].per_year)
    if planner.recipe:
        return used.mean() / days or np.nan
    return grade.flow / (1 if grade.per_day else days)


def _outside(stocks: np.ndarray, limits: Limits | SharedLimits) -> np.ndarray:
    """Mark the stocks that break their limits."""
    slack = 1e-7 * np.nan_to_num(np.abs([limits.least, limits.most]), posinf=0).max(axis=0)
    return (stocks < limits.least - slack) | (stocks > limits.most + slack)
