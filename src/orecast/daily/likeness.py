"""Is an export the series that the store holds, or plainly another series or unit?"""

import numpy as np
import pandas as pd

from orecast.messages import Message
from orecast.reading.series import Series
from orecast.store.vintages import Vintages

# With this many rows in common, a few revisions cannot move the median difference.
ENOUGH_ROWS = 5
# Limits in typical moves: for the median difference of many rows and of few, and for a jump where none is in common.
MANY, FEW, JUMP = 0.5, 5.0, 20.0
# Shares of the level below which a difference is rounding, and a jump is believed.
ROUNDING, BELIEVED = 0.002, 0.3


def unlikeness(held: Vintages, offered: Series) -> Message | None:
    """How the export differs, if it plainly does."""
    stored = held.standing
    # The newest value is the one most often wrong, and must be open to any correction.
    stored = stored[stored.date < stored.date.max()]
    if stored.empty or stored.value.dtype.kind != "f":
        return None
    both = stored.merge(offered.rows, on=held.identity, suffixes=("_stored", ""))
    both = both[(both.value_stored != 0) & (both.value != 0)]
    path = stored.groupby("date").value.median()
    return _in_common(both, path) if len(both) else _jump(path, offered.rows.groupby("date").value.median())


def _typical_move(path: pd.Series) -> float:
    moves = path.diff().abs().tail(250)
    # Neither a slip nor a sticky price's quiet days say how far the series moves.
    return float(np.nan_to_num(moves[moves > 0].median(), nan=BELIEVED * abs(path.iloc[-1])))


def _in_common(both: pd.DataFrame, path: pd.Series) -> Message | None:
    apart = (both.value - both.value_stored).abs()
    limit = (MANY if len(both) >= ENOUGH_ROWS else FEW) * _typical_move(path[: both.date.max()])
    if apart.median() <= max(limit, ROUNDING * both.value_stored.abs().median()):
        return None
    row = both[apart >= apart.median()].iloc[-1]
    counts = {"differ": int((apart > 0).sum()), "count": len(both)}
    return Message("daily.differs", date=row.date, found=row.value, stored=row.value_stored, **counts)


def _jump(path: pd.Series, offered: pd.Series) -> Message | None:
    later = offered[(offered.index > path.index[-1]) & (offered != 0)]
    if later.empty or len(path) < 2:
        return None
    before, after = path.tail(3).median(), later.head(3).median()
    steps = (later.index[0] - path.index[-1]) / path.index.to_series().diff().median()
    if abs(after - before) <= max(JUMP * _typical_move(path) * np.sqrt(steps), BELIEVED * abs(before)):
        return None
    return Message("daily.jumps", date=later.index[0], found=after, stored=before)
