"""Checks of a series' rows before they are believed: which of them count, and what to say of the others."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import time

import numpy as np
import pandas as pd

from orecast.messages import InputError, Message
from orecast.reading import words
from orecast.reading.grid import text
from orecast.reading.offers import code_columns
from orecast.reading.order import Order, check_order, oldest_first
from orecast.reading.stamps import EPOCH, stamp
from orecast.reading.table import Column, Table
from orecast.reading.times import DAY_SECONDS, time_of
from orecast.study.source import Source

# Fewer values than this say little about a table's shape.
_FEWEST_UNDATED, _FEWEST_ALTERNATING = 10, 50
# A random walk's step is 0.7 of its step over two rows, and pure noise's is 1. Interleaved prices step further.
_ALTERNATING = 2.5


@dataclass(frozen=True)
class Screening:
    """Indices of a table's rows, after the checks that need only their dates and times."""

    kept: np.ndarray
    order: Order
    # How many rows gave way to a later one of the same day.
    earlier_bars: int


def screen(table: Table, chosen: np.ndarray, values: np.ndarray, source: Source) -> Screening:
    """Leave out misdated rows, and all but each day's last bar. `values` are those of every row of the table."""
    key = chosen.tobytes()
    if key not in table.orders:
        table.orders[key] = _order(table, chosen)
    order = table.orders[key]
    kept = np.setdiff1d(chosen, order.misdated, assume_unique=True) if order.misdated else chosen
    if table.moments is None or source.repeated:
        return Screening(kept, order, 0)
    known = kept[~pd.isna(values[kept]) & ~np.isnat(table.days[kept])]
    earlier = [index for rows in _by_code(table, known) for index in _earlier_bars(table, rows, source.day_ends)]
    return Screening(np.setdiff1d(kept, earlier, assume_unique=True), order, len(earlier))


def _by_code(table: Table, chosen: np.ndarray) -> list[np.ndarray]:
    """Split the rows of a long table, such as one of all contracts, into its series."""
    if not (keys := code_columns(table)) or not len(chosen):
        return [chosen]
    groups = pd.Series(chosen).groupby([key.texts[chosen] for key in keys], sort=False)
    return [chosen[positions] for positions in groups.indices.values()]


def _ordinals(table: Table, rows: np.ndarray) -> np.ndarray:
    return table.days[rows].astype("int64") + EPOCH


def _order(table: Table, chosen: np.ndarray) -> Order:
    dated = chosen[~np.isnat(table.days[chosen])]
    released = any(words.says(words.RELEASE, column.name) for column in table.columns)
    if released and len(np.unique(table.days[dated])) < len(dated):
        return Order()  # Revisions follow their release dates.
    orders = [(rows, check_order(_ordinals(table, rows))) for rows in _by_code(table, dated)]
    return Order(
        misdated=tuple(int(rows[at]) for rows, order in orders for at in order.misdated),
        moved=tuple(int(rows[at]) for rows, order in orders for at in order.moved),
        turns=tuple(int(rows[at]) for rows, order in orders for at in order.turns),
    )


def _earlier_bars(table: Table, rows: np.ndarray, day_ends: time | None) -> list[int]:
    """List the rows that are not their day's last. A bar after `day_ends` came too late to be the last."""
    assert table.moments is not None
    days = _ordinals(table, rows)
    if len(np.unique(days)) == len(days):
        return []
    positions = oldest_first(days)
    rows, days = rows[positions], days[positions]
    seconds = table.moments[rows] % DAY_SECONDS
    # A night session is often dated with the next day and listed before its morning, so the file's order is best.
    steps = np.diff(seconds)[np.diff(days) == 0]
    in_sequence = (np.diff(days) >= 0).all() and (steps > 0).mean() > 0.5
    bars = pd.DataFrame({"day": days, "seconds": seconds, "rank": np.arange(len(rows)) if in_sequence else seconds})
    # Where only the odd day has two rows, their times say when they were saved, not when they were known.
    intraday = len(np.unique(table.moments[rows])) > 1.5 * len(np.unique(days))
    limit = time_of(day_ends)[0] if day_ends and intraday else DAY_SECONDS
    last = bars[bars["seconds"] <= limit].sort_values("rank", kind="stable").groupby("day")["seconds"].last()
    # Rows of the very same moment all stay, to be merged or refused as repeats.
    return rows[seconds != last.reindex(days).to_numpy()].tolist()


def order_notes(table: Table, order: Order, column: Column) -> Iterator[tuple[str, int | None, Message]]:
    """Yield the kind, the row's index and the message of each finding about the order of rows."""
    for kind, indices in (("out_of_order", order.misdated), ("moved", order.moved)):
        for index in indices:
            if column.cells[index] != "":
                about = {"date": str(table.days[index]), "value": text(column.cells[index])[:60]}
                yield kind, index, Message(f"reading.{kind}", **about)
    if order.turns:
        yield "unordered", None, Message("reading.unordered", rows=first_few(column.rows[list(order.turns)]))


def first_few(rows: np.ndarray) -> list[str]:
    """Shorten a list of row numbers for a message."""
    numbers = [str(row) for row in np.unique(rows)]
    return numbers[:10] + ["…"] * (len(numbers) > 10)


def refuse_mostly_undated(table: Table, chosen: np.ndarray, column: Column, values: np.ndarray) -> None:
    """Refuse a series that would leave out most of its column's values. Subtotals of other periods do not count."""
    known = chosen[~pd.isna(values[chosen])]
    undated = known[np.isnat(table.days[known])]
    dated = len(known) - len(undated)
    if len(undated) <= max(dated, _FEWEST_UNDATED):
        return
    lost = [index for index in undated if not stamp(table.dates.cells[index], numbers=True)]
    if len(lost) > max(dated, _FEWEST_UNDATED):
        place = {"file": table.grid.place, "row": int(column.rows[lost[0]]), "column": column.name}
        found = text(table.dates.cells[lost[0]])[:60]
        raise InputError("reading.mostly_undated", count=len(lost), total=len(known), found=found, **place)


def refuse_mixed_series(table: Table, chosen: np.ndarray, column: Column, rows: pd.DataFrame) -> None:
    """Refuse one series made of several products on different dates, whose zigzag would pass for a pattern."""
    for key in code_columns(table):
        if key is not column and len(codes := dict.fromkeys(key.texts[chosen])) > 1:
            place = {"file": table.grid.place, "column": column.name}
            raise InputError("reading.mixed_codes", key=key.name, code=next(iter(codes)), count=len(codes), **place)
    values = rows["value"].to_numpy()
    if len(rows) < _FEWEST_ALTERNATING or rows["date"].diff().median() > pd.Timedelta(days=7):
        return
    one_step, two_steps = (np.median(np.abs(values[lag:] / 2 - values[:-lag] / 2)) for lag in (1, 2))
    if one_step / _ALTERNATING > two_steps and len(np.unique(values)) > 2:
        place = {"file": table.grid.place, "column": column.name}
        raise InputError("reading.alternating", values=[text(value) for value in values[-4:]], **place)
