"""A futures curve as it stood at each origin."""

import numpy as np
import pandas as pd

from orecast.io.futures import delivery
from orecast.panel.futures import contract_numbers
from orecast.panel.panel import Timeline
from orecast.panel.periods import DAY, days, month_start

# A contract stands for the middle of its delivery month.
_INTO_THE_MONTH = 14 * DAY


def curve_prices(timeline: Timeline, name: str, tenors: np.ndarray) -> np.ndarray:
    """Read [n, tenors] prices for delivery so many days after each origin; NaN where the series shows no curve.

    Prices between two contracts lie on a straight line, and those past the last contract equal its price.
    """
    panel = timeline.panel
    column = panel.names.index(name)
    table = timeline.contract_prices[name]
    # The panel has a day's prices once the first is out. One that came later, or had to be confirmed, was not known.
    table = table[~table["waited"] & (table["at"] == table.groupby("date")["at"].transform("min"))]
    dates = days(table["date"])
    delivered = _delivery_days(table)
    order = np.lexsort((delivered, dates))
    order = order[~np.isnat(delivered[order])]
    values = table["value"].to_numpy(float)
    # The panel's own dates say which day's prices were out at each origin, after any delay by the leak audit.
    starts = np.searchsorted(dates[order], panel.dated[:, column], "left")
    stops = np.searchsorted(dates[order], panel.dated[:, column], "right")
    prices = np.full((len(panel.origins), len(tenors)), np.nan)
    for row in np.flatnonzero((stops - starts > 1) & np.isfinite(panel.quoted[:, column])):
        own = order[starts[row] : stops[row]]
        prices[row] = np.interp(tenors, (delivered[own] - panel.origins[row]) / DAY, values[own])
    return prices


def _delivery_days(table: pd.DataFrame) -> np.ndarray:
    """Date each row's delivery; NaT for a code that names no month."""
    _, first, which = np.unique(contract_numbers(table), return_index=True, return_inverse=True)
    listings = zip(table["contract"].to_numpy(str)[first], days(table["date"])[first], strict=True)
    months = np.array([delivery(code, listed) for code, listed in listings], "datetime64[M]")
    return (month_start(months) + _INTO_THE_MONTH)[which]
