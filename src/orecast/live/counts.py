"""The counts of stock that stand once today's have passed their gate. Nothing here writes."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from datetime import date

from orecast.config.decisions import InventoryConfig
from orecast.config.study import Study
from orecast.config.yard import PLANS
from orecast.store import journal
from orecast.store.database import Database
from orecast.store.journal import StockCount

# These are set to catch one digit too many, and are not tuned. A count is doubted at so many times the last known
# stock, if it has also grown by more than so many of the largest orders; or at so many times both that and the space.
TIMES_LAST = 5
LARGEST_ORDERS = 3
TIMES_SPACE = 2
# A second count within this share of one that is held back confirms it.
CONFIRMS_WITHIN = 0.25


@dataclass(frozen=True)
class Counts:
    """One target's counts, each by its plan."""

    standing: dict[str, StockCount]
    # Later counts that wait for the user's word.
    held: dict[str, StockCount]
    # Those of either kind that this update adds.
    new: dict[str, StockCount]


def take_in_counts(
    database: Database, study: Study, given: Mapping[str, float], origin: date, undone: Collection[int], accept: bool
) -> Counts:
    """Merge today's counts with the stored ones. `accept` takes those given or, with none, those just held back."""
    plans = {name: plan for name in PLANS if (plan := getattr(study, name))}

    def stored(held: bool) -> dict[str, StockCount]:
        counts = journal.stock_counts(database, undone, held).items()
        # Once the study's own `stock_today` is edited, that is the later word.
        return {name: count for name, count in counts if name in plans and count.stated == plans[name].stock_today}

    standing = stored(held=False)
    waiting = stored(held=True)
    new = {}
    if accept and not given and (last := journal.entry(database)):
        new = {name: replace(count, held=False, update=0) for name, count in waiting.items() if count.update == last.id}
    for name, stock in given.items():
        confirmed = name in waiting and abs(stock - waiting[name].stock) <= CONFIRMS_WITHIN * stock
        held = not (accept or confirmed) and _is_implausible(stock, plans[name], standing.get(name))
        count = StockCount(stock, origin, plans[name].stock_today, held=held)
        if count != standing.get(name) or name in waiting:
            new[name] = count
    return Counts(
        standing=standing | {name: count for name, count in new.items() if not count.held},
        held={name: count for name, count in (waiting | new).items() if count.held},
        new=new,
    )


def last_known(plan: InventoryConfig, count: StockCount | None) -> float:
    """Give the stock last counted, or else the study's own."""
    return count.stock if count else plan.stock if plan.stock_today is None else plan.stock_today


def _is_implausible(stock: float, plan: InventoryConfig, count: StockCount | None) -> bool:
    """Tell whether a count is more likely a slip than so much more stock."""
    known = max(last_known(plan, count), plan.min_stock)
    leaps = stock >= TIMES_LAST * known and stock - known > LARGEST_ORDERS * plan.largest_order
    return leaps or stock > TIMES_SPACE * max(plan.max_stock, known)
