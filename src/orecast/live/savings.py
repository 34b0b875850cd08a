"""What the real deals saved in each month: against the market, and against the plan had it been followed."""

from datetime import date

import numpy as np
import pandas as pd

from orecast.backtest.result import Result
from orecast.config.deals import PLAN_OF, Side
from orecast.decisions.inventory.plans import make_plans, make_yard
from orecast.live.deals import DealRecord, doubt_of
from orecast.messages.units import Units
from orecast.store import deals as store
from orecast.store import journal
from orecast.store.database import Database

PlanFigures = dict[store.FigureKind, dict[date, float | None]]

DEAL_COLUMNS = ["number", "date", "side", "quantity", "price", "market", "status", "doubt", "file", "entered_at"]
SAVING_COLUMNS = [
    *("month", "side", "deals", "quantity", "price"),
    *("market", "saved_on_market", "month_average", "saved_on_month", "plan_price", "saved_on_plan"),
    "unit",
]


def deal_table(database: Database, record: DealRecord) -> pd.DataFrame:
    """List every deal, the newest first, with the market's price on its day and why any is held back."""
    market = record.market
    times = journal.update_times(database)
    stored = sorted(record.stored.values(), key=lambda each: (each.deal.date, each.number), reverse=True)
    paid = {side: market.paid(side) for side in PLAN_OF}
    rows = []
    for each, row in zip(stored, market.rows([each.deal for each in stored]), strict=True):
        deal = each.deal
        quote = paid[deal.side][row] if market.covers(deal) else np.nan
        doubt = str(doubt_of(each, market)) if each.status == "held" else ""
        terms = (pd.Timestamp(deal.date), deal.side, deal.quantity, deal.price, quote)
        rows.append((each.number, *terms, each.status, doubt, each.file, times.get(each.update, "")))
    return pd.DataFrame(rows, columns=DEAL_COLUMNS)


def monthly_savings(database: Database, record: DealRecord) -> pd.DataFrame:
    """Compare each month's mean price with three others, for the same quantity. A saving is positive for either side.

    `market` weighs the quotes of the deals' own days by their quantities. `month_average` is the mean of all the
    month's quotes. A deal whose day has no quote yet waits for it.
    """
    market = record.market
    quote_months = market.dates.astype("datetime64[M]")
    rows = []
    for side in PLAN_OF:
        deals = [deal for deal in record.deals(side) if market.covers(deal)]
        months = np.array([deal.date for deal in deals], "datetime64[M]")
        quantities = np.array([deal.quantity for deal in deals])
        prices = np.array([deal.price for deal in deals])
        paid = market.paid(side)
        quotes = paid[market.rows(deals)]
        planned = store.plan_figures(database, side)
        for month in np.unique(months):
            own = months == month
            quantity = quantities[own].sum()
            price = quantities[own] @ prices[own] / quantity
            same_days = quantities[own] @ quotes[own] / quantity
            row = [str(month), side, int(own.sum()), quantity, price]
            for other in (same_days, pd.Series(paid[quote_months == month]).mean(), planned.get(month.item(), np.nan)):
                row += [other, round((other - price) * quantity * (1 if side == "bought" else -1), 6) + 0.0]
            rows.append([*row, market.units.stated])
    return pd.DataFrame(rows, columns=SAVING_COLUMNS)


def yard_savings(savings: pd.DataFrame) -> pd.DataFrame:
    """Add up several targets' months. There is no total of one target alone, or of prices in different units.

    A price is the mean for the whole quantity. A comparison that any target lacks in a month has no total.
    """
    if savings["target"].nunique() < 2 or len({Units(unit).of_price for unit in savings["unit"]}) > 1:
        return pd.DataFrame(columns=SAVING_COLUMNS)
    prices = ["price", "market", "month_average", "plan_price"]
    summed = [name for name in SAVING_COLUMNS if name not in ("month", "side", "unit")]
    spent = savings.assign(**{name: savings[name] * savings["quantity"] for name in prices})
    totals = spent.groupby(["side", "month"])[summed].agg(lambda column: column.sum(skipna=False)).reset_index()
    means = {name: totals[name] / totals["quantity"] for name in prices}
    return totals.assign(**means, unit=savings["unit"].iloc[0])[SAVING_COLUMNS]


def plan_figures(result: Result, record: DealRecord) -> PlanFigures:
    """Gather what the record needs of today's plans: the use that a mix advises, and each month's price."""
    figures: PlanFigures = {}
    if (plan := result.decisions.buying) and "used" in (steps := plan.today.steps):
        figures["used"] = dict(zip(steps["date"].dt.date, steps["used"], strict=True))
    for side in PLAN_OF:
        if months := {deal.date.replace(day=1) for deal in record.deals(side)}:
            prices = followed_prices(result, side)
            figures[side] = {month: prices.get(month) for month in sorted(months)}
    return figures


def followed_prices(result: Result, side: Side) -> dict[date, float]:
    """Find each month's mean price of the plan's orders, had it been followed from the backtest's start until now.

    Each order is decided at the origin before its day, from that origin's forecast and the stock that the earlier
    orders left. So it owes nothing to later prices, or to what was really bought.
    """
    name = PLAN_OF[side]
    decisions = result.decisions
    if not (plan := getattr(decisions, name)):
        return {}
    table = getattr(result.study, name)
    target = result.study.target
    if table.together:
        plan = decisions.shared.to_date.plans(name, table)[target]
    else:
        yard = make_yard({target: (result.evaluation, result.evaluation.ensemble, decisions.drift)})
        plan = plan if yard.to_date is yard else make_plans(yard.to_date, table)[target]
    orders = plan.backtest[plan.backtest[side] > 0].dropna(subset="price")
    totals = orders.assign(money=orders[side] * orders["price"]).groupby(orders["date"].dt.to_period("M"))
    sums = totals[[side, "money"]].sum()
    return dict(zip(sums.index.start_time.date, sums["money"] / sums[side], strict=True))
