"""Decisions in plain sentences. How the backtest went changes the words, and never an order."""

import numpy as np
import pandas as pd

from orecast.decisions.call import MorningCall
from orecast.decisions.hedge import HedgePlan
from orecast.decisions.plans import Plan
from orecast.decisions.trading import TradingTest
from orecast.decisions.what_if import Scenario
from orecast.evaluation.ticks import decimals
from orecast.messages import say
from orecast.pipeline.result import Result
from orecast.report.calls import quotable, quoted
from orecast.report.numbers import day, exact, number, percent, price
from orecast.report.words import joined


def actions(result: Result) -> list[str]:
    """What to do, in a line for each piece."""
    found = result.decisions
    lines = [
        call_lines(result, found.call) if found.call else [],
        *(
            [*order_lines(plan), *_stock_note(result, plan), *_caveat(plan)]
            for plan in (found.buying, found.selling)
            if plan
        ),
        hedge_lines(found.hedge) if found.hedge else [],
        what_if_lines(result, found.what_if) if found.what_if else [],
    ]
    return [joined(sentences) for sentences in lines if sentences]


def amount(value: float) -> str:
    """A quantity or a sum of money: whole, unless it is small."""
    return number(value, 0 if abs(value) >= 100 or abs(value - round(value)) < 1e-6 else None)


def side(plan: Plan) -> str:
    return "buying" if plan.yard.sign > 0 else "selling"


def places_for(size: float) -> int:
    """Enough to show this size to three digits."""
    return len(number(size).partition(".")[2])


def _per_unit(result: Result, money: float, places: int | None = None) -> str:
    text = number(money, places)
    return f"{text} {result.unit}" if result.unit else say("plans.a_unit", money=text)


def order_lines(plan: Plan) -> list[str]:
    today = plan.today
    kind = "wait" if not today.now else "urgent" if today.urgent else "now"
    values = {"order": amount(today.now), "stock": amount(today.stock), "days": number(today.days, 1)}
    lines = [say(f"plans.{side(plan)}_{kind}", date=day(today.steps["date"].iloc[0]), **values)]
    if today.breach:
        lines.append(say("plans.breach", date=day(today.breach)))
    return lines


def _stock_note(result: Result, plan: Plan) -> list[str]:
    return [str(note)] if (note := result.stock_notes.get(side(plan))) else []


def _caveat(plan: Plan) -> list[str]:
    """Limits force an urgent order, whatever the timing is worth."""
    verdict = plan.savings.total.verdict if plan.savings else "too few"
    if verdict == "skill" or plan.today.urgent:
        return []
    return [say("plans.caveat_worse" if verdict == "worse" else "plans.caveat")]


def plan_verdict(result: Result, plan: Plan) -> str:
    if max(result.timeline.horizons) < 2:
        return say("plans.one_step")
    if not plan.savings or (total := plan.savings.total).verdict == "too few":
        return say("plans.too_few")
    key = f"{side(plan)}_skill" if total.verdict == "skill" else total.verdict.replace(" ", "_")
    places = places_for(total.high - total.low)
    low, high = (number(bound, places) for bound in (total.low, total.high))
    return say(f"plans.{key}", saving=_per_unit(result, total.saving, places), low=low, high=high)


def order_notes(result: Result, plan: Plan) -> list[str]:
    lines = [say("plans.first_only")]
    if np.isfinite(plan.today.price_range[0]):
        low, middle, high = (price(value, result.tick) for value in plan.today.price_range)
        lines.append(say("plans.price_range", low=low, middle=middle, high=high))
    if delay := getattr(plan.yard, "delay", 0):
        lines.append(say("plans.delayed", delay=delay))
    return lines


def saving_notes(result: Result, plan: Plan) -> list[str]:
    lines = [say("plans.breaches", count=plan.breaches)] * bool(plan.breaches)
    if plan.savings:
        total = plan.savings.total
        lines.append(say(f"plans.against_{plan.savings.against}"))
        if total.captured > 0:
            lines.append(say("plans.perfect", perfect=_per_unit(result, total.perfect), share=percent(total.captured)))
    return lines


def call_lines(result: Result, call: MorningCall) -> list[str]:
    fall, hold, rise = (percent(chance) for chance in call.chances.values())
    sizes = {"size": price(abs(call.size), call.tick), "price": exact(call.last + call.size), "last": exact(call.last)}
    verdict = result.verdicts.set_index("horizon").verdict.get(1)
    line = say(f"plans.call_{call.call}", date=day(call.date), fall=fall, hold=hold, rise=rise, **sizes)
    return [line, *[say("plans.call_unproven")] * (verdict != "skill")]


def hedge_lines(hedge: HedgePlan) -> list[str]:
    legs = [
        say("hedge.long" if lots > 0 else "hedge.short", lots=f"{abs(lots):,}", name=f"{series} {code}".strip())
        for series, code, lots in hedge.legs[["series", "contract", "lots"]].fillna("").itertuples(index=False)
        if lots
    ]
    what = {"quantity": amount(hedge.keys.quantity), "date": day(hedge.date), "legs": legs or say("hedge.no_lots")}
    share = hedge.effectiveness
    quality = "untested" if np.isnan(share) else "useless" if share < 0.005 else "poor" if hedge.poor else "good"
    expiry = [say("hedge.expiring", names=hedge.expiring)] if hedge.expiring else []
    return [say(f"hedge.to_{hedge.keys.side}", **what), *expiry, say(f"hedge.{quality}", share=percent(share))]


def hedge_notes(result: Result, hedge: HedgePlan) -> list[str]:
    cash = {"initial": amount(hedge.initial_margin), "calls": amount(hedge.margin_calls)}
    return [
        say("hedge.basis", spread=_per_unit(result, hedge.risk["spread"].iloc[-1] / hedge.keys.quantity)),
        say("hedge.margin", confidence=percent(hedge.keys.confidence), **cash),
    ]


def trading_lines(test: TradingTest) -> list[str]:
    position = say(f"trading.{('short', 'no_position', 'long')[test.position + 1]}")
    return [say(f"trading.{test.verdict.replace(' ', '_')}"), say("trading.position", position=position)]


def what_if_table(result: Result, scenario: Scenario) -> pd.DataFrame:
    """Round both forecasts as the first screen does, and take the change between the rounded ones."""
    last = result.evaluation.outlooks["ensemble"].last[-1]
    before = [quotable(result, value, last) for value in scenario.forecast["forecast"]]
    after = [quotable(result, value, last) for value in scenario.forecast["what_if"]]
    change = np.subtract(after, before).round(decimals(result.tick))
    return scenario.forecast.assign(forecast=before, what_if=after, change=change)


def what_if_lines(result: Result, scenario: Scenario) -> list[str]:
    changes = [f"{row.series} {'+' * (row.change > 0)}{amount(row.change)}" for row in scenario.changes.itertuples()]
    # The horizon that responds most, and of equals the nearest.
    row = what_if_table(result, scenario).iloc[scenario.forecast["change"].abs().round(9).argmax()]
    moved = {"price": quoted(result, row.what_if), "change": quoted(result, row.change, signed=True)}
    lines = [say("what_if.response", changes=changes, date=day(row.date), **moved)]
    for orders, plan in ((scenario.buying, result.decisions.buying), (scenario.selling, result.decisions.selling)):
        if orders and plan:
            lines.append(say(f"what_if.{side(plan)}", order=amount(orders.now), before=amount(plan.today.now)))
    beyond = scenario.changes["series"][scenario.changes["beyond"]].tolist()
    return [*lines, *[say("what_if.beyond", names=beyond)] * bool(beyond), say("what_if.no_cause")]
