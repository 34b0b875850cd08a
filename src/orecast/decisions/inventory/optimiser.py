"""How much to order now, knowing that later orders will be decided on later forecasts.

A plan that is best for today's forecast overlooks that: it runs stock down to the limit for a tiny gain, and then
cannot wait when a fall is next foreseen. So the order comes from a dynamic programme over thin layers of stock. A
layer's worth after step j, over that step's price, is

    worth[j](s) = drift[j] - holding[j] + E median(0, worth[j+1](s - use + intake), worth[j+1](s - use))

since at the next step it spares an order at that step's price, unless intake is full or nothing is ordered. The
expectation is over normal news in the next worths. With no news this is exactly the linear programme. Layers are bought
while their worth is positive, which gives a target stock that does not depend on the stock in hand.

Where grades share limits, their orders are chosen together by the linear programme of `programme.py`. What the news
adds to each layer's worth, the value of waiting, is then part of its objective.
"""

import math

import numpy as np
from scipy.special import ndtr

from orecast.decisions.inventory.limits import Limits


def target_stocks(limits: Limits, drift: np.ndarray, news: np.ndarray, layer: float) -> np.ndarray:
    """Find each origin's stock to aim for after the first step. `drift`, [origins, steps], is shorter than `limits`."""
    low, high = limits.corridor
    worth, room = _layer_worths(limits, drift, news, layer)
    return np.minimum(low[:, 0] + layer * _worth_buying(worth, room), high[:, 0])


def waiting_values(limits: Limits, drift: np.ndarray, news: np.ndarray, layer: float) -> np.ndarray:
    """Find what the prospect of news adds to the worth of each layer after the first step, as [origins, layers].

    A linear programme needs values that fall with the stock. They are made to, outward from the target stock, so that
    a grade which no shared limit binds still aims for that.
    """
    worth, room = _layer_worths(limits, drift, news, layer)
    certain, _ = _layer_worths(limits, drift, 0 * news, layer)
    layers = np.arange(worth.shape[1])
    added = np.take_along_axis(worth - certain, np.minimum(layers, (room - 1).clip(0)), axis=1)
    added = np.where(room > 0, added, 0)
    target = _worth_buying(worth, room)[:, None]
    above = np.minimum.accumulate(np.where(layers >= target, added, np.inf), axis=1)
    below = np.maximum.accumulate(np.where(layers <= target, added, -np.inf)[:, ::-1], axis=1)[:, ::-1]
    return np.where(layers >= target, above, below)


def _worth_buying(worth: np.ndarray, room: np.ndarray) -> np.ndarray:
    """Count the layers of positive worth that there is room for."""
    return np.sum((worth > 0) & (np.arange(worth.shape[1]) < room), axis=1)


def _layer_worths(limits: Limits, drift: np.ndarray, news: np.ndarray, layer: float) -> tuple[np.ndarray, np.ndarray]:
    """Value each layer after the first step, [origins, layers], and count those there is room for, [origins, 1]."""
    low, high = limits.corridor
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
    return worth, room[:, :1]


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
