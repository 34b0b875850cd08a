"""What an export adds to a stored series: first versions, and revisions."""

from dataclasses import replace
from typing import Literal

import numpy as np
import pandas as pd

from orecast.reading.frequencies import SPECS
from orecast.reading.series import Frequency, Series
from orecast.store.vintages import Vintages
from orecast.timeline.outliers import flag_outliers
from orecast.timeline.periods import days, period_end

# From the study's own file; from a pandas object or a file handed in; or typed.
Via = Literal["file", "given", "typed"]

# Marks a revision until the update's origin is known.
PENDING = pd.Timestamp("2200-01-01")


def merged(held: Vintages, offered: Series, via: Via) -> Vintages:
    rows = _relabelled(offered.rows, held, held.description.frequency)[held.description.fields]
    if held.versions.empty:
        return replace(held, versions=_versions(rows, via, np.zeros(len(rows), bool)))
    standing = held.standing
    known, same = _compared(rows, standing, held.identity)
    news = ~known | (~same & _may_revise(rows, held, via))
    if not news.any():
        return held
    # A zero that meant "missing", or a slip, was never a version of the value.
    revises = _compared(rows[news], standing[_sound(standing)], held.identity)[0]
    return replace(held, versions=pd.concat([held.versions, _versions(rows[news], via, revises)], ignore_index=True))


def seen_at(held: Vintages, origin: np.datetime64) -> Vintages:
    seen = held.versions.seen
    return replace(held, versions=held.versions.assign(seen=seen.mask(seen == PENDING, pd.Timestamp(origin))))


def _versions(rows: pd.DataFrame, via: Via, revises: np.ndarray) -> pd.DataFrame:
    seen = pd.Series(PENDING, rows.index, "datetime64[ns]").where(revises)
    return rows.assign(via=via, seen=seen).reset_index(drop=True)


def _compared(rows: pd.DataFrame, others: pd.DataFrame, identity: list[str]) -> tuple[np.ndarray, np.ndarray]:
    """For each row: do the others have it, and with the same value?"""
    theirs = rows[identity].merge(others, "left", on=identity)
    known = theirs["via"].notna().to_numpy()
    same = known.copy()
    for name in {"value", "open_interest"} & set(rows):
        ours, stored = rows[name].to_numpy(), theirs[name].to_numpy()
        same &= np.isclose(ours, stored, 1e-12, 0, equal_nan=True) if ours.dtype.kind == "f" else ours == stored
    return known, same


def _may_revise(rows: pd.DataFrame, held: Vintages, via: Via) -> np.ndarray:
    """A source that only repeats what it said before does not undo a correction that came from elsewhere."""
    if via == "typed":
        return np.ones(len(rows), bool)
    versions = held.versions
    own = versions[versions.via == via].drop_duplicates(held.identity, keep="last")
    said, repeated = _compared(rows, own, held.identity)
    out_of_date = via == "file" and rows.date.max() < versions.date[versions.via == "given"].max()
    return ~repeated & (said | (not out_of_date))


def _sound(standing: pd.DataFrame) -> np.ndarray:
    sound = np.ones(len(standing), bool)
    if standing.value.dtype.kind == "f":
        # Contracts of one day differ by far less than a slip does, so they need no sorting out.
        sound = flag_outliers(standing.value.to_numpy()).kind == ""
    return sound


def _relabelled(rows: pd.DataFrame, held: Vintages, frequency: Frequency) -> pd.DataFrame:
    """A month is the same row whichever of its days labels it."""
    if not SPECS[frequency].months or held.versions.empty:
        return rows
    stored, offered = np.unique(days(held.versions.date)), days(rows.date)
    labels, periods = pd.Series(stored, period_end(stored, frequency)), period_end(offered, frequency)
    if not labels.index.is_unique or len(set(periods)) < len(set(offered)):
        return rows
    found = days(labels.reindex(periods))
    return rows.assign(date=np.where(np.isnat(found), offered, found).astype("datetime64[ns]"))
