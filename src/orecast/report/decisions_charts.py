"""The charts of plans and of the trading test."""

import altair as alt
import numpy as np
import pandas as pd

from orecast.decisions.plans import Orders
from orecast.messages import say
from orecast.report.drawing import BLUE, MUTED, PALE, Chart, date_axis, themed, thinned, told_apart, unchecked


@unchecked
def planned_stock(today: Orders, origin: np.datetime64) -> Chart:
    now = pd.DataFrame({"date": [origin], "order": 0.0, "stock": today.stock})
    rows = pd.concat([now, today.steps[list(now)]])
    base = alt.Chart(rows).encode(x=date_axis(rows))
    orders = base.mark_bar(color=PALE, size=min(6, 200 / len(rows))).encode(y=alt.Y("order:Q", title=None))
    return themed(orders + base.mark_line(point=len(rows) < 6).encode(y=alt.Y("stock:Q", title=None)), 190)


@unchecked
def running_totals(totals: pd.DataFrame) -> Chart:
    """A line for each column but `date`."""
    rows = thinned(totals).melt("date", var_name="name")
    names = list(rows["name"].unique())
    apart = told_apart("name", names, (BLUE, MUTED)) if len(names) > 1 else {}
    y = alt.Y("value:Q", title=None)
    return themed(alt.Chart(rows).mark_line().encode(x=date_axis(rows), y=y, **apart), 190)


def running_profit(backtest: pd.DataFrame) -> Chart:
    totals = {say("trading.forecast"): backtest["profit"].cumsum(), say("trading.hold"): backtest["held"].cumsum()}
    return running_totals(pd.DataFrame({"date": backtest["date"], **totals}))
