"""How much to order now, knowing that later orders will be decided on later forecasts.

A plan that is best for today's forecast overlooks that: it runs stock down to the limit for a tiny gain, and then
cannot wait when a fall is next foreseen. So the order comes from a dynamic programme over thin layers of stock. A
layer's worth after step j, over that step's price, is

    worth[j](s) = drift[j] - holding[j] + E median(0, worth[j+1](s - use + intake), worth[j+1](s - use))

since at the next step it spares an order at that step's price, unless intake is full or nothing is ordered. The
expectation is over normal news in the next worths. With no news this is exactly the linear programme. Layers are bought
while their worth is positive, which gives a target stock that does not depend on the stock in hand.
"""

import math

import numpy as np
from scipy import sparse
from scipy.optimize import linprog
from scipy.special import ndtr

from orecast.decisions.inventory.limits import Limits


def target_stocks(limits: Limits, drift: np.ndarray, news: np.ndarray, layer: float) -> np.ndarray:
    """Find each origin's stock to aim for after the first step. `drift`, [origins, steps], is shorter than `limits`."""
    (low, high) = limits.corridor
    steps = drift.shape[1]
    # Counted in layers above the corridor's floor.
    room = np.ceil((high - low) / layer - 1e-9).astype(int)
    intake = _in_layers(limits.intake[:, 1:], layer)
    need = np.minimum(_in_layers(limits.use[:, 1:] + np.diff(low), layer), intake)
    layers = np.arange(room.max() + 1)
    news = news[:, None] + 1e-12
    worth = _closing_worth(limits, layer * (layers + 0.5), layer * room[:, steps, None])
    for step in range(steps - 1, -1, -1):
        left = layers - need[:, step, None]
        top = room[:, step + 1, None]
        if_full = _at(worth, left + intake[:, step, None], top)
        if_none = _at(worth, left, top)
        worth = (drift[:, step] - limits.holding[:, step])[:, None] + _above(if_full, news) - _above(-if_none, news)
    return np.minimum(low[:, 0] + layer * np.sum((worth > 0) & (layers < room[:, :1]), axis=1), high[:, 0])


def _in_layers(amounts: np.ndarray, layer: float) -> np.ndarray:
    """Round amounts to whole layers, so that the errors do not add up over the steps."""
    return np.diff(np.round(amounts.cumsum(axis=1) / layer), prepend=0).astype(int)


def _closing_worth(limits: Limits, heights: np.ndarray, room: np.ndarray) -> np.ndarray:
    """Value each layer after the last forecast step: it costs its holding until stock is back at its cheapest."""
    use, intake, holding = (
        values.mean(axis=1, keepdims=True) for values in (limits.use, limits.intake, limits.holding)
    )
    wait = np.where(holding > 0, heights / use.clip(1e-9), (room - heights) / (intake - use).clip(1e-9))
    return -holding * wait


def _at(worth: np.ndarray, layers: np.ndarray, room: np.ndarray) -> np.ndarray:
    """Look up the worth of layers. One under the floor must be bought, and one over the ceiling cannot be."""
    inside = np.take_along_axis(worth, layers.clip(0, worth.shape[1] - 1), axis=1)
    return np.where(layers < 0, 1e30, np.where(layers >= room, -1e30, inside))


def _above(mean: np.ndarray, spread: np.ndarray) -> np.ndarray:
    """Compute E max(x, 0) for a normal x."""
    z = (mean / spread).clip(-30, 30)
    return mean * ndtr(z) + spread * np.exp(-z * z / 2) / math.sqrt(2 * math.pi)


def order_for(target: float, left: float, low: float, high: float, intake: float, lot: float | None) -> float:
    """Size the order that brings `left`, the stock after the step's use, nearest to `target` and not under `low`."""
    if not lot:
        return min(max(min(target, high) - left, low - left, 0.0), intake)
    fewest = math.ceil((low - left) / lot - 1e-9)
    most = math.floor((high - left) / lot + 1e-9)
    return min(lot * max(min(round((target - left) / lot), most), fewest, 0), intake)


def simulate_orders(targets: np.ndarray, limits: Limits, stock: float, delay: int) -> np.ndarray:
    """Simulate the orders of one who aims for each origin's target. `stock` includes what is in transit."""
    low, high = (bound[:, delay].tolist() for bound in limits.corridor)
    intake = limits.intake[:, delay].tolist()
    used = limits.use[:, 0].tolist()
    covered = limits.use[:, : delay + 1].sum(axis=1).tolist()
    orders = []
    for row, target in enumerate(targets.tolist()):
        orders.append(order_for(target, stock - covered[row], low[row], high[row], intake[row], limits.lot))
        stock += orders[-1] - used[row]
    return np.array(orders)


def cheapest_orders(prices: np.ndarray, limits: Limits, stock: float, known: np.ndarray, fixed: int = 0) -> np.ndarray:
    """Find the cheapest orders at known prices within [steps] limits, valuing closing stock at the last price.

    `known` is some plan, whose first `fixed` orders stand. The limits give way as far as that plan needs them to, so
    there is an answer even where stock starts outside them.

    The unknowns are the running totals of the orders, in lots. Bounds on those and on their differences make a network
    matrix, so the best plan is in whole lots with no branching.
    """
    count = len(prices)
    unit = limits.lot or max(limits.intake.max(), 1e-9)
    unordered = stock - limits.use.cumsum()
    totals = known.cumsum() / unit
    low = (limits.least - unordered) / unit
    high = (limits.most - unordered) / unit
    if limits.lot:
        low = np.ceil(low - 1e-9)
        high = np.floor(high + 1e-9)
        totals = totals.round()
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
