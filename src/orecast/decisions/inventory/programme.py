"""The linear programme of a yard: the cheapest orders and mix of any number of grades, at given prices.

For grade g and step t, with x delivered and u used,

    stock[g, t] = stock[g, t-1] + arriving[g, t] + x[g, t] - u[g, t]

What is paid for x, less the worth of the closing stock, is the same as the price of all that is used, less the rise in
price of all that is held. The objective is written in that second form, in which the small rises are not lost in the
rounding of large prices. Limits on stock give way at a prohibitive cost, so that there is a plan from any start.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from orecast.decisions.inventory.limits import Limits, SharedLimits, whole_lots, whole_shared_lots

# Branching on whole lots ends at this gap or count of nodes. A limit on time would make the plan differ between runs.
_BRANCHING = {"mip_rel_gap": 1e-3, "node_limit": 100}


@dataclass(frozen=True)
class Recipe:
    """How grades stand in for each other. Each is [grades]."""

    yields: np.ndarray
    min_shares: np.ndarray
    max_shares: np.ndarray

    @cached_property
    def share_rows(self) -> dict[str, np.ndarray]:
        """By key, a matrix whose product with the amounts used is nowhere above zero, if they keep to those shares."""
        own = np.eye(len(self.yields))
        return {
            "min_share": (self.min_shares[:, None] - own)[self.min_shares > 0],
            "max_share": (own - self.max_shares[:, None])[self.max_shares < 1],
        }


@dataclass(frozen=True)
class Prices:
    """What a buyer pays for an order placed in each step."""

    # [grades, steps]: what the mix is chosen by, and what an order takes of the cash.
    paid: np.ndarray
    cash: np.ndarray
    # [grades, steps]: how much worse the next step's price counts. The last is the write-down of the closing stock.
    rises: np.ndarray


@dataclass(frozen=True)
class Waiting:
    """The value of waiting for one grade: what each layer of stock adds on the day that today's order arrives."""

    floor: float
    layer: float
    values: np.ndarray


@dataclass(frozen=True)
class Flows:
    """[grades, steps]: what is ordered and what is used in each step, and the stock at its end."""

    orders: np.ndarray
    used: np.ndarray
    stocks: np.ndarray

    def until(self, steps: int) -> "Flows":
        """Keep the first steps."""
        return Flows(self.orders[:, :steps], self.used[:, :steps], self.stocks[:, :steps])


@dataclass(frozen=True)
class Programme:
    """A yard's coming steps, as a buyer sees them."""

    # Each grade's [steps] limits, and those on their sum.
    grades: Sequence[Limits]
    shared: SharedLimits
    delays: np.ndarray
    # None if each grade has a use of its own.
    recipe: Recipe | None
    # [grades], and [grades, steps] of what is in transit.
    stock: np.ndarray
    arriving: np.ndarray

    def solve(
        self, prices: Prices, waiting: Sequence[Waiting] = (), first: np.ndarray | None = None, whole: int = 0
    ) -> Flows:
        """Find the cheapest flows.

        Args:
            prices: The prices of each step.
            waiting: Each grade's value of waiting. Without it, the prices are taken as certain.
            first: The first step's orders, if they are already decided.
            whole: The steps whose orders must be whole lots. A grade that shares nothing has whole lots in any case.
        """
        model = _Model()
        count, steps = self.arriving.shape
        ordered = np.arange(steps) - self.delays[:, None]
        held, used = self._costs(prices, ordered.clip(0))
        scale = max(np.abs(held).max(), 1e-4 * np.abs(used).max()) or 1.0
        stakes = [np.abs(held).max(axis=0).sum(), np.abs(used).max(), *(np.abs(each.values).max() for each in waiting)]
        penalty = 10 * (1 + sum(stakes) / scale)

        lots = np.array([[grade.lot or self._unit] for grade in self.grades])
        low = np.zeros((count, steps))
        high = np.where(ordered >= 0, self._stacked("intake") / lots, 0)
        if first is not None:
            low[ordered == 0] = high[ordered == 0] = first / lots[:, 0]
        in_lots = np.array([[bool(grade.lot)] for grade in self.grades]) & (ordered < whole)
        x = model.variables(np.zeros((count, steps)), low, high, in_lots)
        own_use = self._stacked("use") / self._unit
        u = model.variables(used / scale, *((0, np.inf) if self.recipe else (own_use, own_use)))
        least, most = self._reachable_limits()
        within = model.variables(held / scale, least / self._unit, most / self._unit)
        # A grade's own safety stock comes before the shared space.
        over = model.variables(held / scale + 2 * penalty, 0, np.inf)
        under = model.variables(-held / scale + 2 * penalty, 0, np.inf)
        stock = [(within, 1.0), (over, 1.0), (under, -1.0)]

        inflow = self.arriving.astype(float)
        inflow[:, 0] += self.stock
        balance = model.rows(inflow / self._unit, inflow / self._unit)
        model.enter(balance, x, -lots / self._unit)
        model.enter(balance, u, 1.0)
        for part, sign in stock:
            model.enter(balance, part, sign)
            model.enter(balance[:, 1:], part[:, :-1], -sign)
        self._share_space(model, stock, penalty)
        self._share_orders(model, x, ordered, lots, prices.cash)
        self._share_use(model, u)
        for grade, each in enumerate(waiting):
            arrival = [(part[grade, self.delays[grade]], sign) for part, sign in stock]
            self._value_layers(model, arrival, each, scale)

        found = model.solve()
        delivered = (lots * np.where(in_lots, found[x].round(), found[x])).round(9).clip(0) + 0.0
        use = (found[u] * self._unit).round(9).clip(0) + 0.0 if self.recipe else self._stacked("use")
        orders = np.zeros((count, steps))
        orders[np.nonzero(ordered >= 0)[0], ordered[ordered >= 0]] = delivered[ordered >= 0]
        return Flows(orders, use, np.cumsum(inflow + delivered - use, axis=1).round(7))

    @cached_property
    def _unit(self) -> float:
        """The quantity that counts as one, which keeps the solver's tolerances apt for yards of any size."""
        return max(self._stacked("intake").max(), self._stacked("use").max(), 1e-9)

    def _stacked(self, name: str) -> np.ndarray:
        """Put one limit of all grades into [grades, steps]."""
        return np.array([getattr(grade, name) for grade in self.grades])

    def _costs(self, prices: Prices, ordered: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Find the cost of holding and of using a unit in each step, at the price of the order that then arrives."""
        rises = np.take_along_axis(prices.rises, ordered, axis=1)
        rises[:, -1] = prices.rises[:, -1]
        held = self._stacked("holding") - rises
        if not self.recipe:
            return held, np.zeros(held.shape)
        # The metal that is needed is fixed, so only a grade's cost over that of the cheapest metal counts.
        paid = np.take_along_axis(prices.paid, ordered, axis=1)
        yields = self.recipe.yields[:, None]
        return held, paid - yields * (paid / yields).min(axis=0)

    def _reachable_limits(self) -> tuple[np.ndarray, np.ndarray]:
        """Narrow the limits to the stocks that whole lots can give. A lone grade then needs no branching."""
        least = self._stacked("least")
        most = self._stacked("most")
        for index, grade in enumerate(() if self.recipe else self.grades):
            unordered = self.stock[index] + np.cumsum(self.arriving[index] - grade.use)
            least[index] = unordered - whole_lots(unordered - least[index], grade.lot)
            most[index] = unordered + whole_lots(most[index] - unordered, grade.lot)
        return least, np.maximum(least, most)

    def _share_space(self, model: "_Model", stock: list[tuple[np.ndarray, float]], penalty: float) -> None:
        """Bind the sum of the stocks."""
        shared = self.shared
        if np.isinf([shared.least, shared.most]).all():
            return
        space = model.rows(shared.least / self._unit, shared.most / self._unit)
        for part, sign in stock:
            model.enter(space, part, sign)
        for sign in (1.0, -1.0):
            model.enter(space, model.variables(np.full(len(space), penalty), 0, np.inf), sign)

    def _share_orders(
        self, model: "_Model", x: np.ndarray, ordered: np.ndarray, lots: np.ndarray, cash: np.ndarray
    ) -> None:
        """Bind the quantity and the cost of all that is ordered in a step."""
        intake = whole_shared_lots(self.shared.intake, [grade.lot for grade in self.grades])
        bills = lots * np.take_along_axis(cash, ordered.clip(0), axis=1)
        for limit, weights in ((intake, lots), (self.shared.spend, bills)):
            if np.isfinite(limit).any():
                size = np.abs(weights).max() or 1.0
                model.enter(model.rows(-np.inf, limit / size)[ordered.clip(0)], x, weights / size)

    def _share_use(self, model: "_Model", u: np.ndarray) -> None:
        """Have the grades' metal meet the need, each within its shares."""
        if not self.recipe:
            return
        need = self.shared.use / self._unit
        model.enter(model.rows(need, need), u, self.recipe.yields[:, None])
        for weights in np.vstack([*self.recipe.share_rows.values()]):
            model.enter(model.rows(-np.inf, np.zeros(len(need))), u, weights[:, None])

    def _value_layers(
        self, model: "_Model", stock: list[tuple[np.ndarray, float]], waiting: Waiting, scale: float
    ) -> None:
        """Credit a stock with its layers' values. The first layer reaches down, and the last one up, without end."""
        low = np.zeros(len(waiting.values))
        high = low + waiting.layer / self._unit
        low[0] = -np.inf
        high[-1] = np.inf
        row = model.rows(waiting.floor / self._unit, waiting.floor / self._unit)
        model.enter(row, model.variables(-waiting.values / scale, low, high), -1.0)
        for part, sign in stock:
            model.enter(row, part, sign)


Numbers = np.ndarray | float


class _Model:
    """A programme that is built from arrays of variables and rows, each known by its array of indices."""

    def __init__(self) -> None:
        self._variables: list[np.ndarray] = []
        self._rows: list[np.ndarray] = []
        self._entries: list[np.ndarray] = []

    def variables(self, costs: np.ndarray, low: Numbers, high: Numbers, whole: Numbers = 0) -> np.ndarray:
        """Add a variable for each cost."""
        return self._append(self._variables, costs, low, high, whole)

    def rows(self, low: Numbers, high: Numbers) -> np.ndarray:
        """Add a constraint for each pair of bounds."""
        return self._append(self._rows, low, high)

    def enter(self, rows: np.ndarray, variables: np.ndarray, weights: Numbers) -> None:
        """Put variables into rows, by NumPy's broadcasting."""
        self._entries.append(np.reshape(np.broadcast_arrays(rows, variables, weights), (3, -1)))

    def solve(self) -> np.ndarray:
        """Find the values of least cost."""
        from scipy import sparse
        from scipy.optimize import milp

        costs, low, high, whole = np.hstack(self._variables)
        bounds = np.hstack(self._rows)
        rows, columns, weights = np.hstack(self._entries)
        matrix = sparse.csc_array((weights, (rows.astype("i4"), columns.astype("i4"))), (bounds.shape[1], len(costs)))
        options = dict(_BRANCHING) if whole.any() else {}
        return milp(costs, integrality=whole, bounds=(low, high), constraints=(matrix, *bounds), options=options).x

    @staticmethod
    def _append(blocks: list[np.ndarray], *fields: Numbers) -> np.ndarray:
        """Add a block of these fields, and number its items."""
        arrays = np.broadcast_arrays(*fields)
        start = sum(block.shape[1] for block in blocks)
        blocks.append(np.reshape(arrays, (len(fields), -1)))
        return start + np.arange(arrays[0].size).reshape(arrays[0].shape)
