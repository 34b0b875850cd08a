"""A yard in its steady state: the cheapest mix of its grades, and whether all its limits can be met at once."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from orecast.config.decisions import BuyingGrade, InventoryConfig
from orecast.config.yard import Table
from orecast.decisions.inventory.limits import by_day, days_in_step, whole_shared_lots
from orecast.decisions.inventory.programme import Recipe
from orecast.messages import InputError, Message
from orecast.panel.panel import Timeline


def recipe_of(table: Table, grades: Sequence[InventoryConfig]) -> Recipe | None:
    """Collect the grades' yields and shares; None if they do not stand in for each other."""
    if not getattr(table.together, "use", None):
        return None
    rows = [(grade.yield_, grade.min_share, grade.max_share) for grade in grades if isinstance(grade, BuyingGrade)]
    return Recipe(*np.transpose(rows))


@dataclass(frozen=True)
class SteadyYard:
    """A yard that orders in each step just what it uses."""

    table: Table
    grades: Sequence[InventoryConfig]
    days_in_step: float

    @property
    def need(self) -> float:
        """The metal that an average step needs, where grades stand in for each other."""
        shared = self.table.together
        return (getattr(shared, "use", None) or 0) * (self.days_in_step if getattr(shared, "per_day", False) else 1)

    def cheapest_use(self, prices: np.ndarray, keys: Collection[str] | None = None) -> np.ndarray | None:
        """Find each grade's use at each column of [grades, n] prices; None if there is none within the limits.

        Args:
            prices: What a unit costs.
            keys: The only limits to keep, by their names in `limits`. The default is all but the cash, which the
                cheapest use keeps if any does.
        """
        from scipy import sparse
        from scipy.optimize import milp

        limits = self.limits(prices[:, -1])
        keys = limits.keys() - {"together.max_spend"} if keys is None else keys
        kept = [limit for key, limit in limits.items() if key in keys]
        if recipe := recipe_of(self.table, self.grades):
            weights = recipe.yields[None]
            wanted = np.array([self.need])
        else:
            weights = np.eye(len(self.grades))
            wanted = np.array([grade.flow * (self.days_in_step if grade.per_day else 1) for grade in self.grades])
        count = prices.shape[1]
        matrix = sparse.kron(np.vstack([weights, *(rows for rows, _ in kept)]), sparse.eye_array(count))
        high = np.concatenate([wanted, *(np.full(len(rows), most) for rows, most in kept)])
        low = np.r_[wanted, np.full(len(high) - len(wanted), -np.inf)]
        found = milp(prices.ravel(), constraints=(matrix, low.repeat(count), high.repeat(count))).x
        return None if found is None else found.reshape(prices.shape).clip(0)

    def limits(self, prices: np.ndarray) -> dict[str, tuple[np.ndarray, np.ndarray | float]]:
        """List the limits on one step's use, each by its key, as a matrix whose product with it has a ceiling."""
        order_key = self.table.order_key
        own = np.eye(len(self.grades))
        limits: dict[str, tuple[np.ndarray, np.ndarray | float]] = {}
        limits[order_key] = (own, np.array([grade.largest_order for grade in self.grades]))
        if recipe := recipe_of(self.table, self.grades):
            limits |= {key: (rows, 0) for key, rows in recipe.share_rows.items()}
        if most := getattr(self.table.together, order_key, None):
            ceiling = whole_shared_lots(np.array(most), [grade.lot for grade in self.grades])
            limits[f"together.{order_key}"] = (np.ones((1, len(own))), ceiling)
        if cash := getattr(self.table.together, "max_spend", None):
            limits["together.max_spend"] = (prices[None], cash)
        return limits


def check_shared(side: str, table: Table, quotes: Mapping[str, float], timeline: Timeline) -> None:
    """Refuse shared limits that cannot all be met at these last quotes, and name those that clash."""
    grades: list[InventoryConfig] = [table.each.get(name, table) for name in quotes]
    prices = np.array([[grade.paid(quote)] for grade, quote in zip(grades, quotes.values(), strict=True)])
    _check_space(side, table, grades)
    _check_lots(side, table, dict(zip(quotes, grades, strict=True)), prices[:, 0])
    yard = SteadyYard(table, grades, days_in_step(timeline))
    clash = list(yard.limits(prices[:, 0]))
    if yard.cheapest_use(prices, clash) is not None:
        return
    for key in list(clash):
        if yard.cheapest_use(prices, rest := [other for other in clash if other != key]) is None:
            clash = rest
    flow_key = "together.use" if yard.need else table.flow_key
    raise InputError("yard.clash", side=side, keys=[flow_key, *clash], why=_shortfall(yard, prices, clash))


def _shortfall(yard: SteadyYard, prices: np.ndarray, clash: list[str]) -> Message | str:
    """Say in figures how far one limit of a clash is from being met, the others being kept."""
    key = clash[-1]
    recipe = recipe_of(yard.table, yard.grades)
    if recipe and len(clash) == 1 and key.endswith("share"):
        shares = recipe.min_shares if key == "min_share" else recipe.max_shares
        return Message("yard.shares_sum", key=key, total=round(shares.sum(), 6))
    if not key.startswith("together."):
        return ""
    weights, most = yard.limits(prices[:, 0])[key]
    least = yard.cheapest_use(weights.T, clash[:-1])
    return (
        ""
        if least is None
        else Message("yard.needs", key=key, needed=round((weights @ least).item(), 2), most=float(most))
    )


def _check_space(side: str, table: Table, grades: Sequence[InventoryConfig]) -> None:
    """Refuse safety stocks that do not fit in the shared space on some day."""
    assert table.together
    spans = [span for each in (table.together, *grades) for span in each.exceptions]
    edges = {np.datetime64(day) + after for span in spans for day, after in ((span.start, 0), (span.end, 1))}
    days = np.array([np.datetime64("0001-01-01"), *sorted(edges)])
    least = np.sum([by_day(grade, "min_stock", days) for grade in grades], axis=0)
    most = by_day(table.together, "max_stock", days)
    if (over := least > most * (1 + 1e-9)).any():
        first = over.argmax()
        when = Message("plans.from_day", date=str(days[first])) if first else ""
        raise InputError("yard.no_space", side=side, when=when, least=float(least[first]), most=float(most[first]))


def _check_lots(side: str, table: Table, grades: Mapping[str, InventoryConfig], prices: np.ndarray) -> None:
    """Refuse a lot that is more than the whole yard may order, pay for or find room for."""
    free = (getattr(table.together, "max_stock", None) or np.inf) - sum(each.min_stock for each in grades.values())
    for (name, grade), price in zip(grades.items(), prices, strict=True):
        ceilings = {
            table.order_key: getattr(table.together, table.order_key) or np.inf,
            "max_spend": (getattr(table.together, "max_spend", None) or np.inf) / max(price, 1e-9),
            "max_stock": free,
        }
        for key, most in ceilings.items():
            if grade.lot and grade.lot > most * (1 + 1e-9):
                raise InputError("yard.lot", side=side, name=name, lot=grade.lot, key=key, most=round(most, 2))
