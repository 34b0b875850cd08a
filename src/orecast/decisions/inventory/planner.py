"""The rule that orders for a yard, at any origin. One target is a yard of one grade.

Grades that share no limit each order toward their own target stock. Grades that share one are ordered together by the
linear programme, in which each has the value of waiting that it would have with its part of the shared limits.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from importlib.metadata import version

import numpy as np

from orecast.backtest.walk import Cache, cache_key, prefix_digests
from orecast.config.decisions import DateOverride, InventoryConfig
from orecast.config.yard import Table
from orecast.decisions.inventory.limits import (
    Limits,
    SharedLimits,
    after_deliveries,
    coming_dates,
    days_in_step,
    due,
    make_limits,
    make_shared_limits,
)
from orecast.decisions.inventory.market import Market
from orecast.decisions.inventory.optimiser import order_for, simulate_orders, target_stocks, waiting_values
from orecast.decisions.inventory.programme import Flows, Prices, Programme, Recipe, Waiting
from orecast.decisions.inventory.sharing import SteadyYard, recipe_of
from orecast.panel.panel import Timeline

# Steps over which an order is weighed, however short the forecast; and further steps whose limits it prepares for.
FEWEST_STEPS = 20
NOTICE = 60
# About how many layers a grade's space is cut into: alone, and where each layer is an unknown of the programme.
LAYERS = 64
SHARED_LAYERS = 16
# The news that may come in a layer's worth, over the usual size of one step's drift. A drift lasts for some steps.
NEWS = 1.5
# Orders that share limits are found in whole lots this far ahead, so that the next lots of all grades will fit.
WHOLE_STEPS = 4
# The backtest of shared limits is cached in runs of so many origins, so that a new day solves only the last run.
CACHED_RUN = 20


@dataclass(frozen=True)
class Yard:
    """The markets that a yard deals in, by target, and the dates on which it orders."""

    markets: Mapping[str, Market]
    # The dates are those of the target that is most up to date, from this row of its panel.
    timeline: Timeline
    first: int
    # How many of the origins from there are those of the backtest.
    scored: int

    @property
    def to_date(self) -> "Yard":
        """The same yard, with a backtest that goes on to the last order whose price is known."""
        known = len(self.timeline.panel.origins) - self.first - 1 - bool(self.timeline.open_period)
        return self if self.scored >= known else replace(self, scored=known)


@dataclass(frozen=True)
class Planner:
    """A yard's limits facing its forecasts. Arrays are as a buyer sees them, with the grades first."""

    yard: Yard
    table: Table

    @cached_property
    def grades(self) -> list[InventoryConfig]:
        """Each target's own keys."""
        each = self.table.each if self.table.together else {}
        return [each.get(name, self.table) for name in self.yard.markets]

    @cached_property
    def markets(self) -> list[Market]:
        """Each target's forecasts and prices."""
        return list(self.yard.markets.values())

    @cached_property
    def delays(self) -> np.ndarray:
        """The steps from each grade's order to its delivery."""
        return np.array([grade.steps_to_delivery for grade in self.grades])

    @cached_property
    def recipe(self) -> Recipe | None:
        """The grades' yields and shares, if they stand in for each other."""
        return recipe_of(self.table, self.grades)

    @property
    def steps(self) -> int:
        """The steps over which an order is weighed."""
        return max(len(self.markets[0].forecast), FEWEST_STEPS)

    @cached_property
    def dates(self) -> np.ndarray:
        """Each origin's date, and those of the steps after it."""
        return coming_dates(self.yard.timeline, self.yard.first, self.delays.max() + self.steps + NOTICE)

    @cached_property
    def shared(self) -> SharedLimits:
        """The limits on the sum over grades, at each origin and step."""
        return make_shared_limits(self.table.together, self.dates)

    @cached_property
    def limits(self) -> list[Limits]:
        """Each grade's limits at each origin and step. In a mix, its use is that of the cheapest at the last prices."""
        limits = [make_limits(grade, self.dates) for grade in self.grades]
        if not self.recipe:
            return limits
        return [replace(own, use=part[:, None] * self.shared.use) for own, part in zip(limits, self.mix, strict=True)]

    @cached_property
    def mix(self) -> np.ndarray:
        """[grades, origins]: what a unit of metal takes of each grade, in the cheapest mix at the last prices."""
        steady = SteadyYard(self.table, self.grades, days_in_step(self.yard.timeline))
        use = steady.cheapest_use(self.paid("last"))
        assert use is not None, "limits that clash are refused before a plan is made"
        return use / steady.need

    @cached_property
    def write_downs(self) -> np.ndarray:
        """[grades, origins]: how far stock is worth less than its price, since cheaper metal would do in its place."""
        prices = self.paid("last")
        if not (recipe := self.recipe):
            return np.zeros(prices.shape)
        chosen = self.mix / self.mix.sum(axis=0) > recipe.min_shares[:, None] + 1e-6
        metal = prices / recipe.yields[:, None]
        dearest = np.where(chosen, metal, metal.min(axis=0)).max(axis=0)
        return (recipe.min_shares == 0)[:, None] * (prices - recipe.yields[:, None] * dearest).clip(0)

    def paid(self, name: str) -> np.ndarray:
        """Add the premiums and taxes to one of the markets' [origins] prices."""
        pairs = zip(self.grades, self.markets, strict=True)
        return np.array([grade.paid(getattr(market, name)) for grade, market in pairs])

    @cached_property
    def opening_stock(self) -> np.ndarray:
        """Each grade's stock at the start of the backtest."""
        return np.array([grade.sign * grade.stock for grade in self.grades])

    @cached_property
    def opening_transit(self) -> np.ndarray:
        """[grades, steps]. The backtest starts with each step's use on its way, as a steady buyer's would be."""
        use = np.array([limits.use[0] for limits in self.limits])
        return use * (np.arange(use.shape[1]) < self.delays[:, None])

    @cached_property
    def stock_today(self) -> np.ndarray:
        """Each grade's stock now."""
        return np.array(
            [each.sign * (each.stock if each.stock_today is None else each.stock_today) for each in self.grades]
        )

    def programme(
        self, grades: list[Limits], shared: SharedLimits, stock: np.ndarray, arriving: np.ndarray
    ) -> Programme:
        """Set up the linear programme of these limits."""
        return Programme(grades, shared, self.delays, self.recipe, stock, arriving)

    def today(self) -> Flows:
        """Find the rule's orders now, and after them the cheapest orders at the prices now expected."""
        arriving = np.array([due(grade.deliveries, self.dates[-1]) for grade in self.grades])
        net = [after_deliveries(own[-1:], coming) for own, coming in zip(self.limits, arriving, strict=True)]
        free = [replace(own[-1], intake=after.intake[0]) for own, after in zip(self.limits, net, strict=True)]
        latest = slice(-1, None)
        if not self.table.together:
            first = self._lone_order(net[0], self._lone_targets(net[0], latest)[0])
            return self._solve(-1, free, self.stock_today, arriving, first=np.array([first]))
        waiting = [each[0] for each in self._waiting(net, latest)]
        whole = max(len(self.markets[0].forecast), WHOLE_STEPS)
        return self._solve(-1, free, self.stock_today, arriving, waiting, whole=whole, shared=self._shared_left())

    def _shared_left(self) -> SharedLimits:
        """Take the deals that are already made off the shared quantity and cash of the steps that they were made in."""
        shared = self.shared[-1]
        intake = shared.intake.copy()
        spend = shared.spend.copy()
        for grade, delay in zip(self.grades, self.delays, strict=True):
            for deal in grade.deliveries:
                step = self.dates[-1].searchsorted(np.datetime64(deal.date)) - 1 - delay
                if deal.price is not None and 0 <= step < len(intake):
                    intake[step] -= deal.quantity
                    spend[step] -= deal.quantity * deal.price
        return replace(shared, intake=intake.clip(0), spend=spend.clip(0))

    def backtest(self, count: int, cache: Cache | None = None) -> Flows:
        """Follow the rule from the opening stock, over the first origins. What `cache` holds is not solved again."""
        rows = slice(count)
        if not count:
            return Flows(*np.empty((3, len(self.grades), 0)))
        if not self.table.together:
            return self.following(self._lone_targets(self.limits[0][rows], rows)[None])
        cache = {} if cache is None else cache
        stock = self.opening_stock
        arriving = self.opening_transit
        runs = []
        for stop, key in self._run_keys(count).items():
            first = (stop - 1) // CACHED_RUN * CACHED_RUN
            if not (entry := cache.get(key)):
                entry = cache[key] = self._follow(range(first, stop), stock, arriving), {}
            runs.append(entry[0]["flows"])
            stock = runs[-1][-1, :, -1]
            arriving = entry[0]["arriving"]
        return Flows(*np.concatenate(runs, axis=2))

    def _follow(self, rows: range, stock: np.ndarray, arriving: np.ndarray) -> dict[str, np.ndarray]:
        """Solve these origins in turn. Give their orders, uses and stocks as `flows`, and what is then `arriving`."""
        run = slice(rows.start, rows.stop)
        waiting = self._waiting([limits[run] for limits in self.limits], run)
        steps = []
        for row, values in zip(rows, zip(*waiting, strict=True), strict=True):
            limits = [own[row] for own in self.limits]
            flows = self._solve(row, limits, stock, arriving, list(values), whole=WHOLE_STEPS)
            stock = flows.stocks[:, 0]
            arriving = arriving.copy()
            arriving[np.arange(len(stock)), self.delays] += flows.orders[:, 0]
            arriving = np.pad(arriving[:, 1:], [(0, 0), (0, 1)])
            steps.append([flows.orders[:, 0], flows.used[:, 0], stock])
        return {"flows": np.transpose(steps, (1, 2, 0)), "arriving": arriving}

    def _run_keys(self, count: int) -> dict[int, str]:
        """Hash, by the end of each run of origins, all that the backtest up to there depends on."""
        settings = [grade.model_dump(exclude={"stock_today", "deliveries"}) for grade in self.grades]
        common = cache_key(version("orecast"), self.table.sign, self.table.together, settings)
        by_grade = (self._rises, self._expected, self._cash_margin, self.write_downs)
        by_origin = [
            *(each.swapaxes(0, 1) for each in by_grade),
            *(each for market in self.markets for each in (market.sigma, market.news)),
            *(each for own in self.limits for each in (own.use, own.intake, own.least, own.most, own.holding)),
            *vars(self.shared).values(),
        ]
        digests = prefix_digests(by_origin, [*range(CACHED_RUN, count, CACHED_RUN), count])
        return {stop: cache_key(common, digest) for stop, digest in digests.items()}

    def following(self, targets: np.ndarray) -> Flows:
        """Simulate one who orders each grade toward its [grades, origins] target stock, from the opening stock."""
        count = targets.shape[1]
        steps = []
        for grade, delay in enumerate(self.delays):
            limits = self.limits[grade][:count]
            stock = self.opening_stock[grade]
            transit = self.opening_transit[grade, :delay]
            orders = simulate_orders(targets[grade], limits, stock + transit.sum(), delay)
            used = limits.use[:, 0]
            steps.append([orders, used, stock + np.cumsum(np.r_[transit, orders][:count] - used)])
        return Flows(*np.transpose(steps, (1, 0, 2)))

    def _solve(
        self,
        row: int,
        limits: list[Limits],
        stock: np.ndarray,
        arriving: np.ndarray,
        waiting: list[Waiting] | None = None,
        first: np.ndarray | None = None,
        whole: int = 0,
        shared: SharedLimits | None = None,
    ) -> Flows:
        """Solve one origin's programme. It looks past the weighed steps only if some limit changes."""
        shared = shared or self.shared[row]
        values = [
            *vars(shared).values(),
            *(each for own in limits for each in (own.use, own.intake, own.least, own.most)),
        ]
        steady = self.table.together and np.allclose(values, np.array(values)[:, :1], equal_nan=True)
        steps = slice(self.delays.max() + self.steps + (0 if steady else NOTICE))
        # Among equally cheap plans, the one with least stock.
        tied = [
            replace(own[steps], holding=own.holding[steps] + self.table.sign * 1e-5 * market.sigma[row])
            for own, market in zip(limits, self.markets, strict=True)
        ]
        programme = self.programme(tied, shared[steps], stock, arriving[:, steps])
        return programme.solve(self._prices(row, steps.stop), waiting or (), first, whole)

    def _prices(self, row: int, steps: int) -> Prices:
        """Lay out the prices that one origin expects."""
        rises = np.pad(self._rises[:, row], [(0, 0), (0, steps - self.steps + 1)])
        paid = self._expected[:, row, None] + np.cumsum(rises, axis=1) - rises
        rises[:, -1] -= self.write_downs[:, row]
        # Later orders set aside as much above their price, or the plan would leave more to them than they can buy.
        return Prices(paid, paid + self._cash_margin[:, row, None], rises)

    @cached_property
    def _expected(self) -> np.ndarray:
        """[grades, origins]: what the next order is expected to cost."""
        return self.paid("expected")

    @cached_property
    def _cash_margin(self) -> np.ndarray:
        """[grades, origins]: the cash that is set aside for a unit, above its expected price."""
        return (self.paid("high") - self._expected).clip(0)

    @cached_property
    def _rises(self) -> np.ndarray:
        """[grades, origins, steps - 1]: how much worse each step's price counts than that of the step before."""
        return np.array([self._rises_of(*pair) for pair in zip(self.grades, self.markets, strict=True)])

    def _rises_of(self, grade: InventoryConfig, market: Market) -> np.ndarray:
        """Add a grade's tax and its aversion to risk to its market's expected moves."""
        rises = grade.sign * np.pad(market.moves, [(0, 0), (0, self.steps - 1 - market.moves.shape[1])])
        # Where nothing else tells, a buyer waits and a seller sells.
        rises -= grade.sign * 1e-9 * market.sigma[:, None]
        if grade.risk_aversion:
            risk = market.risk
            beyond = risk[:, -1:] * np.sqrt(np.arange(risk.shape[1] + 1, self.steps) / risk.shape[1])
            rises += grade.risk_aversion * np.diff(np.hstack([risk, beyond])[:, : self.steps - 1], prepend=0)
        return (1 + grade.tax) * rises

    def _outlook(self, grade: int, limits: Limits, rows: slice) -> tuple[Limits, np.ndarray, np.ndarray]:
        """Give the dynamic programme a grade's limits from the day of delivery, its rises and its news."""
        news = NEWS * (1 + self.grades[grade].tax) * self.markets[grade].news[rows]
        return limits[:, self.delays[grade] :], self._rises[grade, rows], news

    def _lone_targets(self, limits: Limits, rows: slice) -> np.ndarray:
        """Find the stock that a lone grade aims for on the day that each origin's order is delivered."""
        flow = self.table.flow
        thinnest = max(_space(self.table) / LAYERS, flow / 1e6)
        # A whole number of layers makes a step's flow where it can, so that targets fall on whole steps of cover.
        layer = flow / (flow // thinnest) if flow >= thinnest else thinnest
        return target_stocks(*self._outlook(0, limits, rows), layer)

    def _lone_order(self, limits: Limits, target: float) -> float:
        """Size a lone grade's order today."""
        delay = self.delays[0]
        low, high = (bound[0, delay] for bound in limits.corridor)
        left = self.stock_today[0] - limits.use[0, : delay + 1].sum()
        return order_for(target, left, low, high, limits.intake[0, delay], limits.lot)

    def _waiting(self, limits: list[Limits], rows: slice) -> list[list[Waiting]]:
        """Find the value of waiting by grade and origin."""
        free = (getattr(self.table.together, "max_stock", None) or np.inf) - sum(each.min_stock for each in self.grades)
        part = np.clip(free / (sum(map(_space, self.grades)) or 1), 0.05, 1)
        found = []
        for grade, own in enumerate(self._parts(limits, rows)):
            layer = max(part * _space(self.grades[grade]) / SHARED_LAYERS, self.grades[grade].largest_order / 1e6)
            coming, rises, news = self._outlook(grade, own, rows)
            pairs = zip(coming.corridor[0][:, 0], waiting_values(coming, rises, news, layer), strict=True)
            found.append([Waiting(floor, layer, values) for floor, values in pairs])
        return found

    def _parts(self, limits: list[Limits], rows: slice) -> list[Limits]:
        """Narrow each grade's limits to its part of the shared ones, in proportion to what it has to spare."""
        shared = self.shared[rows]
        use, intake, least, most = (
            np.array([getattr(own, name) for own in limits]) for name in ("use", "intake", "least", "most")
        )
        affordable = shared.spend / self._expected[:, rows].mean(axis=0).clip(1e-9)[:, None]
        intake = _narrowed(np.minimum(use.clip(0), intake), intake, np.minimum(shared.intake, affordable))
        least = -_narrowed(-most, -least, -shared.least)
        most = _narrowed(least, most, shared.most)
        return [replace(own, intake=intake[i], least=least[i], most=most[i]) for i, own in enumerate(limits)]


def _narrowed(low: np.ndarray, high: np.ndarray, total: np.ndarray) -> np.ndarray:
    """Draw every grade's `high` toward its `low` by the same factor, until their sum is within `total`."""
    spare = (high - low).sum(axis=0).clip(1e-12)
    return low + (high - low) * ((total - low.sum(axis=0)) / spare).clip(0, 1)


def _space(grade: InventoryConfig) -> float:
    """Measure the span from the least stock that a grade ever keeps to the most that it may."""
    tables: list[InventoryConfig | DateOverride] = [grade, *grade.exceptions]
    levels = [level for table in tables for level in (table.min_stock, table.max_stock) if level is not None]
    return max(levels) - min(levels)
