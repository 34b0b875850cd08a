"""Are 1,000 origins of buying decisions quicker than 1,000 plain linear programmes of that size?

Usage: python benchmarks/buying.py

The plan is timed whole, from a finished forecast of simulated prices: its backtest, today's orders, the steady buyers
and perfect foresight. The plain loop solves one 20-step programme at each origin. Times are processor time.
"""

import time

import numpy as np
from scipy.optimize import linprog

import orecast
from orecast.demos.markets import scrap

ORIGINS, STEPS = 1000, 20
YARD = {"use": 1000, "max_purchase": 3000, "stock": 10000, "min_stock": 5000, "max_stock": 20000, "holding_cost": 0.6}


def plain_loop(forecasts: np.ndarray) -> None:
    totals, used = np.tril(np.ones((STEPS, STEPS))), YARD["use"] * np.arange(1, STEPS + 1)
    rows, holding, stock = np.r_[totals, -totals], YARD["holding_cost"] * totals.sum(axis=0), YARD["stock"]
    for prices in forecasts:
        room = np.r_[YARD["max_stock"] - stock + used, stock - used - YARD["min_stock"]]
        orders = linprog(prices + holding - prices[-1], rows, room, bounds=(0, YARD["max_purchase"])).x
        stock += orders[0] - YARD["use"]


def main() -> None:
    prices = scrap()["simulated-prices.csv"]
    study = {
        "target": "heavy scrap",
        "series": {name: {} for name in prices},
        "horizons": [1, STEPS],
        "backtest": {"start": prices.index[-ORIGINS].date()},
    }
    result = orecast.run(study, data=prices, models="ridge")
    start = time.process_time()
    plan = orecast.buying(result, **YARD)
    middle = time.process_time()
    plain_loop(result.evaluation.ensemble.forecast)
    ours, plain = middle - start, time.process_time() - middle
    print(f"{len(plan.backtest):,} origins: {ours:.2f} s; plain linprog: {plain:.2f} s; ratio {ours / plain:.2f}")


if __name__ == "__main__":
    main()
