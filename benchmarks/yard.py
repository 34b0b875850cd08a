"""Compare one plan for a yard with separate plans that split its limits evenly, and time it beside the forecasts.

    python benchmarks/yard.py STUDY [COUNT]

STUDY has `targets`, which are taken as grades. With COUNT, they are repeated with noise until there are so many.
"""

import sys
from dataclasses import replace
from pathlib import Path
from time import perf_counter

import numpy as np
import pandas as pd

import orecast
from orecast.config.study import load_study, with_tables
from orecast.decisions.inventory.planner import Planner
from orecast.decisions.inventory.plans import make_plans, share_plans, todays_orders
from orecast.io.sources import Sources
from orecast.pipeline import forecast_targets, read_series

GRADE = {"use": 1000, "max_purchase": 3000, "stock": 7000, "min_stock": 5000, "max_stock": 20000, "holding_cost": 0.6}
# For each grade, so that both bind.
SHARED = {"max_stock": 10000, "max_purchase": 1800}


def widened(study: orecast.Study, count: int) -> tuple[orecast.Study, Sources]:
    """Repeat the study's targets, each copy with simulated noise of its own."""
    series = read_series(study, Sources(None))
    table = pd.DataFrame({name: each.rows.set_index("date")["value"] for name, each in series.items()})
    rng = np.random.default_rng(0)
    targets = list(study.targets)
    for number in range(len(targets), count):
        noise = np.exp(rng.normal(0, 0.002, len(table)).cumsum())
        table[f"copy_{number}"] = (table[targets[number % len(study.targets)]] * noise).round(-1)
        targets.append(f"copy_{number}")
    keys = study.model_dump(exclude_unset=True) | {"targets": targets, "series": {name: {} for name in table}}
    return orecast.Study(**keys), Sources(table)


study = load_study(Path(sys.argv[1]))
study, sources = widened(study, int(sys.argv[2])) if len(sys.argv) > 2 else (study, Sources(None))
count = len(study.targets)
series = read_series(study, sources)

start = perf_counter()
results = forecast_targets([study.model_copy(update={"target": name}) for name in study.targets], series)
evaluations = {name: result.evaluation for name, result in results.items()}
ranges = [evaluation.ensemble for evaluation in evaluations.values()]
forecasting = perf_counter() - start

shared = with_tables(study, buying=GRADE | {"together": {key: count * most for key, most in SHARED.items()}})
start = perf_counter()
plans = share_plans(shared, evaluations)
planning = perf_counter() - start
start = perf_counter()
todays_orders(Planner(plans.yard, shared.buying))
today = perf_counter() - start

joint = plans.plans("buying", shared.buying)
alone = with_tables(study, buying=GRADE | SHARED).buying
apart = {
    name: make_plans(replace(plans.yard, markets={name: market}), alone)[name]
    for name, market in plans.yard.markets.items()
}


def cost(found: dict) -> float:
    """Average what was paid and held for each unit used, less the worth of the stock gained."""
    books = [plan.backtest.dropna() for plan in found.values()]
    gained = sum((rows.stock.iloc[-1] - GRADE["stock"]) * rows.price.iloc[-1] for rows in books)
    paid = sum(rows.bought @ rows.price + GRADE["holding_cost"] * rows.stock.sum() for rows in books)
    return (paid - gained) / (GRADE["use"] * sum(map(len, books)))


stocks, orders = (np.array([plan.backtest[name] for plan in joint.values()]) for name in ("stock", "bought"))
savings = next(iter(joint.values())).savings.total
full = np.mean(stocks.sum(axis=0) > count * SHARED["max_stock"] - 1)
print(f"{count} grades, {stocks.shape[1]} origins; the yard is full at {full:.0%} of them")
print(f"largest share of the space {stocks.sum(axis=0).max() / count / SHARED['max_stock']:.4f}", end=", ")
print(f"of the intake {orders.sum(axis=0).max() / count / SHARED['max_purchase']:.4f}", end=", ")
print(f"breaches {sum(plan.breaches for plan in joint.values())}")
print(f"cost of a unit: joint {cost(joint):.2f}, split evenly {cost(apart):.2f}")
print(f"saving {savings.saving:.2f} ({savings.low:.2f} to {savings.high:.2f}) of {savings.perfect:.2f}")
print(f"today's plan {today:.2f} s; plan and backtest {planning:.1f} s, forecasts {forecasting:.1f} s")
