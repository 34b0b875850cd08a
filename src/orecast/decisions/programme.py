"""The cheapest orders at known prices: a linear programme, solved by HiGHS."""

import numpy as np
from scipy import sparse
from scipy.optimize import linprog

from orecast.decisions.limits import Limits


def cheapest_orders(prices: np.ndarray, limits: Limits, stock: float, known: np.ndarray, fixed: int = 0) -> np.ndarray:
    """[steps], for `limits` of that shape, with closing stock valued at the last price.

    `known` is some plan, whose first `fixed` orders stand. The limits give way as far as that plan needs them to, so
    there is an answer even where stock starts outside them.

    The unknowns are the running totals of the orders, in lots. Bounds on those and on their differences make a network
    matrix, so the best plan is in whole lots with no branching.
    """
    count, unit = len(prices), limits.lot or max(limits.intake.max(), 1e-9)
    unordered, totals = stock - limits.use.cumsum(), known.cumsum() / unit
    low, high = (limits.least - unordered) / unit, (limits.most - unordered) / unit
    if limits.lot:
        low, high, totals = np.ceil(low - 1e-9), np.floor(high + 1e-9), totals.round()
    bounds = np.column_stack([np.minimum(low, totals), np.maximum(high, totals)])
    bounds[:fixed] = totals[:fixed, None]
    orders = sparse.eye_array(count) - sparse.eye_array(count, k=-1)
    costs = limits.holding - np.diff(prices, append=prices[-1])
    found = linprog(
        costs / (np.abs(costs).max() or 1),
        A_ub=sparse.vstack([orders, -orders]),
        b_ub=np.r_[np.maximum(limits.intake, known) / unit, np.zeros(count)],
        bounds=bounds,
        method="highs-ds",
    )
    steps = np.diff(found.x, prepend=0)
    return (unit * (steps.round() if limits.lot else steps)).round(8).clip(0) + 0.0
