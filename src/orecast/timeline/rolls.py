"""Roll gaps and declared breaks: the jumps in a series that are no price move.

A row's `leg` goes up at each roll. It is counted before any row is left out, so that a roll on the day of a missing
price still shows.
"""

import numpy as np
import pandas as pd

from orecast.reading.futures import INTEREST_JUMP
from orecast.study.series import SeriesSpec
from orecast.timeline.periods import changes, days


def marks_rolls(spec: SeriesSpec) -> bool:
    return bool(spec.contract or spec.open_interest or spec.delivery_months or spec.roll_dates)


def passed(declared: tuple, dates: np.ndarray) -> np.ndarray:
    """How many of the declared dates have come by each date."""
    return np.searchsorted(np.sort(days(declared)), dates, "right")


def legs(spec: SeriesSpec, rows: pd.DataFrame) -> np.ndarray:
    if "contract" in rows:
        return np.cumsum(changes(pd.factorize(rows["contract"].ffill().bfill())[0]))
    counted = passed(spec.roll_dates, days(rows["date"]))
    if "open_interest" in rows:
        interest = rows["open_interest"].where(rows["open_interest"] > 0).ffill()
        return counted + np.cumsum((interest > INTEREST_JUMP * interest.shift()).to_numpy())
    return counted


def roll_gaps(rows: pd.DataFrame, table: pd.DataFrame | None) -> np.ndarray:
    """The gap at each row, 0 where there is no roll. `table` holds the other contracts' prices, if they are known."""
    rolls = np.flatnonzero(changes(rows["leg"].to_numpy()))
    gaps = np.zeros(len(rows))
    if not len(rolls):
        return gaps
    old, new = rows.iloc[rolls - 1], rows.iloc[rolls]
    was, now = old["value"].to_numpy(), new["value"].to_numpy()
    gaps[rolls] = now - was
    if table is not None:
        prices = table.set_index(["date", "contract"])["value"]
        # The new contract's own move is best; failing that, the old one's.
        for gap in (now - _price(prices, new, old), _price(prices, old, new) - was):
            gaps[rolls] = np.where(np.isnan(gap), gaps[rolls], gap)
    return gaps


def _price(prices: pd.Series, dated: pd.DataFrame, named: pd.DataFrame) -> np.ndarray:
    return prices.reindex(pd.MultiIndex.from_arrays([dated["date"].array, named["contract"].array])).to_numpy()
