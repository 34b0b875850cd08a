"""The report's words, section and charts for a buying or selling plan. Its backtest changes no order, only words."""

import numpy as np
import pandas as pd

from orecast.backtest.result import Result, StockNote
from orecast.decisions.inventory.plans import Orders, Plan
from orecast.messages import translate
from orecast.report.decisions import decision_section, per_unit, places_for
from orecast.report.drawing import (
    PALE,
    Chart,
    amounts,
    date_axis,
    layered,
    marks,
    running_totals,
    themed,
)
from orecast.report.parts import Part
from orecast.report.text import day, number, percent, price
from orecast.stats.significance import HOLDING_STEPS, outcomes_needed


def advice(result: Result, plan: Plan) -> list[str]:
    """Say what to order today, on which stock, and whether the timing has proved itself."""
    return [*order_lines(result, plan), *_stock_note(result, plan), *_caveat(plan)]


def part(result: Result, plan: Plan) -> Part:
    """Build a plan's section and sheets."""
    name = side(plan)
    savings = plan.savings
    whole = [translate("yard.whole")] if plan.yard.together and len(plan.yard.each) > 1 else []
    section = decision_section(
        name,
        translate(f"plans.{name}"),
        "plan",
        [*order_lines(result, plan), *yard_verdict(result, plan), *whole],
        today=plan.today,
        savings=savings,
        money=("number", places_for(savings.total.perfect) if savings else 0),
        tick=result.tick,
        units=result.units,
        order_notes=order_notes(result, plan),
        saving_notes=saving_notes(result, plan),
        stock_chart=planned_stock(plan.today, result.timeline.panel.origins[-1]),
        saved_chart=running_totals(savings.running) if savings else None,
    )
    steps = plan.today.steps.rename(columns={"price": "forecast_price"})
    sheets = {translate(f"plans.{name}"): steps, translate(f"plans.{name}_backtest"): plan.backtest}
    return Part(
        sections=[section], sheets=sheets | ({translate(f"plans.{name}_yearly"): savings.yearly} if savings else {})
    )


def side(plan: Plan) -> str:
    """Name a plan's table: "buying" or "selling"."""
    return "buying" if plan.yard.sign > 0 else "selling"


def order_lines(result: Result, plan: Plan) -> list[str]:
    """Say today's order, and any day on which the limits cannot be kept."""
    today = plan.today
    quantity = result.units.quantity
    kind = "wait" if not today.now else "urgent" if today.urgent else "now"
    values = {"order": quantity(today.now), "stock": quantity(today.stock), "days": number(today.days, 1)}
    # A grade that the mix leaves out has no days of use.
    values["cover"] = translate("plans.days_of_use", days=values["days"]) if np.isfinite(today.days) else ""
    lines = [translate(f"plans.{side(plan)}_{kind}", date=day(today.steps["date"].iloc[0]), **values)]
    if "used" in today.steps:
        lines.append(translate("yard.uses", used=quantity(today.steps["used"].iloc[0].round(2))))
    if today.outdated:
        lines.append(translate("yard.outdated", date=day(today.outdated)))
    if today.breach:
        lines.append(translate("plans.breach", date=day(today.breach)))
    if today.overflow:
        lines.append(translate("yard.overflow", date=day(today.overflow)))
    return lines


def _stock_note(result: Result, plan: Plan) -> list[str]:
    """Say which stock the plan assumes, if that was not counted today, and any count that is held back."""
    note = result.stock_notes.get(side(plan), StockNote())
    return [str(line) for line in (note.held, *note.lines) if line]


def _caveat(plan: Plan) -> list[str]:
    """Warn that the timing is unproven, unless the limits force an urgent order anyway."""
    verdict = plan.savings.total.verdict if plan.savings else "too few"
    if verdict == "skill" or plan.today.urgent:
        return []
    return [translate("plans.caveat_worse" if verdict == "worse" else "plans.caveat")]


def plan_verdict(result: Result, plan: Plan) -> str:
    """Say what the plan saved in the backtest, with its interval."""
    if max(result.timeline.horizons) < 2:
        return translate("plans.one_step")
    if not plan.savings or (total := plan.savings.total).verdict == "too few":
        return translate("plans.too_few", needed=outcomes_needed(HOLDING_STEPS))
    key = f"{side(plan)}_skill" if total.verdict == "skill" else total.verdict.replace(" ", "_")
    places = places_for(total.high - total.low)
    low, high = (number(bound, places) for bound in (total.low, total.high))
    return translate(f"plans.{key}", saving=per_unit(result, total.saving, places), low=low, high=high)


def yard_verdict(result: Result, plan: Plan) -> list[str]:
    """Say what the plan saved and, where it chooses a mix, how much of that came from the mix."""
    savings = plan.savings
    if not savings or savings.mix is None or savings.total.verdict == "too few":
        return [plan_verdict(result, plan)]
    places = places_for(savings.total.high - savings.total.low)
    parts = {"timing": per_unit(result, savings.timing, places), "mix": per_unit(result, savings.mix, places)}
    return [plan_verdict(result, plan), translate("yard.apart", **parts)]


def order_notes(result: Result, plan: Plan) -> list[str]:
    """Word the notes under the coming orders: their likely price, and any delay."""
    lines = [translate("plans.first_only")]
    if np.isfinite(plan.today.price_range[0]):
        low, middle, high = (price(value, result.tick) for value in plan.today.price_range)
        lines.append(translate("plans.price_range", low=low, middle=result.units.price(middle), high=high))
    if delay := plan.yard.steps_to_delivery:
        lines.append(translate("plans.delayed", delay=delay))
    return lines


def saving_notes(result: Result, plan: Plan) -> list[str]:
    """Word the notes under the savings: what they are counted against, and the most that was possible."""
    lines = [translate("plans.breaches", count=plan.breaches)] * bool(plan.breaches)
    lines += [translate("yard.overspent", count=plan.overspent)] * bool(plan.overspent)
    if plan.savings:
        total = plan.savings.total
        lines.append(translate(f"plans.against_{plan.savings.against}"))
        if total.captured > 0:
            lines.append(
                translate("plans.perfect", perfect=per_unit(result, total.perfect), share=percent(total.captured))
            )
    return lines


def planned_stock(today: Orders, origin: np.datetime64) -> Chart:
    """Draw the planned orders as bars, and the stock as a line."""
    now = pd.DataFrame({"date": [origin], "order": 0.0, "stock": today.stock})
    rows = pd.concat([now, today.steps[list(now)]])
    x = date_axis(rows)
    orders = marks(rows, "bar", {"x": x, "y": amounts("order")}, color=PALE, size=min(6, 200 / len(rows)))
    return themed(layered(orders, marks(rows, "line", {"x": x, "y": amounts("stock")}, point=len(rows) < 6)), 190)
