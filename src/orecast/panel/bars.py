"""Futures bars: where each close stands in its day's trading, and where the next session opened.

Spot quotes are fixed before the futures close, so a late move, or one overnight, is news that they have yet to take in.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from orecast.config.series import BAR_PARTS, SeriesSpec
from orecast.io.bars import next_opens
from orecast.panel.futures import count_passed
from orecast.panel.periods import changes, days
from orecast.panel.releases import ReleaseSchedule, instants

# What the panel holds of a bar, each as a share of the close.
BAR_MOVES = ("since_settlement", "since_open", "since_middle", "overnight")
# A price is taken for a slip if it lies this many mean moves beyond both the close and the close before. On Chinese
# steel and ore futures that leaves out under one bar in a hundred. The mean is over so many earlier rows.
FURTHEST_MOVES = 5
MOVE_ROWS = 60
FEWEST_MOVE_ROWS = 10
# The first and last evening on which China's exchanges held no night session, during the epidemic.
_NIGHTS_SUSPENDED = {"Asia/Shanghai": (np.datetime64("2020-01-23"), np.datetime64("2020-05-05"))}


@dataclass(frozen=True)
class Bars:
    """One entry for each row of a point-in-time series."""

    # [rows, BAR_MOVES]: NaN where a price is missing or cannot be right.
    moves: np.ndarray
    # When the next session opened; NaT where that is not known.
    next_opened: np.ndarray
    # The bar's prices contradict each other, or one is far from the close.
    faulty: np.ndarray

    def known(self, positions: np.ndarray, moments: np.ndarray) -> np.ndarray:
        """Look up the [instants, BAR_MOVES] of the latest row at each rising instant. A bar is news only once."""
        moves = np.full((len(positions), len(BAR_MOVES)), np.nan)
        fresh = np.flatnonzero((positions >= 0) & changes(np.append(-1, positions))[1:])
        moves[fresh] = self.moves[positions[fresh]]
        moves[fresh[~(self.next_opened[positions[fresh]] <= moments[fresh])], -1] = np.nan
        return moves


def with_next_opens(rows: pd.DataFrame) -> pd.DataFrame:
    """Complete `next_open` from the rows themselves, for those that came in separate exports."""
    if "next_open" not in rows:
        return rows
    found = next_opens(rows)
    return rows.assign(next_open=np.where(np.isnan(found), rows["next_open"], found))


def make_bars(spec: SeriesSpec, rows: pd.DataFrame, schedule: ReleaseSchedule) -> Bars:
    """Measure and check the bars of a series' sound rows, which have one date each."""
    close = rows["value"].to_numpy(float)
    # Vendors write 0 for a price that they lack.
    prices = rows.reindex(columns=list(BAR_PARTS)).astype(float).replace(0, np.nan)
    closes = pd.Series(close / rows["factor"].to_numpy())
    mean_move = closes.diff().abs().rolling(MOVE_ROWS, FEWEST_MOVE_ROWS).mean().shift()
    reach = FURTHEST_MOVES * mean_move.to_numpy() * rows["factor"].to_numpy()
    before = closes.shift().to_numpy() * rows["factor"].to_numpy()

    highest = np.fmax(prices.max(axis=1).to_numpy(), close)
    lowest = np.fmin(prices.min(axis=1).to_numpy(), close)
    disordered = (prices["high"].to_numpy() < highest) | (prices["low"].to_numpy() > lowest)
    far = (highest > np.maximum(close, before) + reach) | (lowest < np.minimum(close, before) - reach)
    faulty = disordered | far

    earlier = np.column_stack([prices["settle"], prices["open"], (prices["high"] + prices["low"]) / 2])
    within_day = np.where((faulty | np.isnan(reach))[:, None], np.nan, close[:, None] - earlier)
    overnight = rows.reindex(columns=["next_open"])["next_open"].to_numpy(float) - close
    moves = np.column_stack([within_day, np.where(np.abs(overnight) <= reach, overnight, np.nan)])
    size = np.where(close == 0, np.nan, np.abs(close))
    return Bars(moves / size[:, None], _next_opened(spec, days(rows["date"]), schedule), faulty)


def _next_opened(spec: SeriesSpec, dates: np.ndarray, schedule: ReleaseSchedule) -> np.ndarray:
    """Find when the session after each date opened: that evening if that is after the close, else the next weekday."""
    never = np.datetime64("NaT", "s")
    if not (spec.bar and spec.bar.opens):
        return np.full(len(dates), never)
    following = np.busday_offset(dates, 1, roll="backward")
    at_night = spec.bar.opens > spec.released
    unknown = count_passed(spec.roll_dates, following) > count_passed(spec.roll_dates, dates)
    unknown |= np.isin(following, days(spec.drop))
    if spec.bar.opens_since:
        unknown |= dates < np.datetime64(spec.bar.opens_since)
    if at_night and (suspended := _NIGHTS_SUSPENDED.get(schedule.zone.key)):
        unknown |= (dates >= suspended[0]) & (dates <= suspended[1])
    return np.where(unknown, never, instants(dates if at_night else following, spec.bar.opens, schedule.zone))
