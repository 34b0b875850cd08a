"""What an export, a typed value or a removal changes in a stored series.

A changed price is a correction: it replaces the value as if that had never been. Only a slower statistic that its
publisher changes is a revision, which counts from the day when it was seen.
"""

from dataclasses import replace
from datetime import date

import numpy as np
import pandas as pd

from orecast.io.frequencies import SPECS
from orecast.io.series import COMPANION_FIELDS, Series, with_columns
from orecast.panel.outliers import flag_outliers
from orecast.panel.periods import days, period_end
from orecast.store.vintages import StoredSeries, Via

# Marks a revision until the update's origin is known.
PENDING = pd.Timestamp("2200-01-01")
# A file that lacks more of its own earlier rows than both of these is a partial export, and has deleted none.
MOST_DELETED_ROWS = 5
MOST_DELETED_SHARE = 0.1


def offered_rows(stored: StoredSeries, offered: Series) -> pd.DataFrame:
    """Give an export's rows in the stored series' columns. A month is the same row whichever of its days labels it."""
    rows = offered.rows.reindex(columns=stored.description.fields)
    frequency = stored.description.frequency
    if not SPECS[frequency].months or stored.standing.empty:
        return rows
    known = np.unique(days(stored.standing.date))
    labels = pd.Series(known, period_end(known, frequency))
    periods = period_end(days(rows.date), frequency)
    if not labels.index.is_unique or len(set(periods)) < rows.date.nunique():
        return rows
    found = days(labels.reindex(periods))
    return rows.assign(date=np.where(np.isnat(found), days(rows.date), found).astype("datetime64[ns]"))


def new_versions(stored: StoredSeries, rows: pd.DataFrame, via: Via, file: str, revisable: bool) -> pd.DataFrame:
    """Pick the rows that tell the store something new, as versions with the value that each replaces in `old`.

    Args:
        stored: The series as it stands.
        rows: What is offered.
        via: How it came.
        file: The name of its export.
        revisable: Whether the series is a statistic that keeps its vintages.
    """
    versions = as_versions(rows, via, file).assign(old=np.nan)
    if stored.versions.empty:
        return versions
    theirs = _matched(rows, stored.latest, stored.identity)
    stands = (theirs.status.notna() & (theirs.status != "removed")).to_numpy()
    same = stands & _same_values(rows, theirs)
    typed_before = (theirs.via == "typed").to_numpy()
    # An export that bears out a typed value is noted, so that it is known later to be only repeating itself.
    news = ~same | (typed_before & (via != "typed"))
    if not news.any():
        return versions.iloc[:0]
    news &= theirs.status.isna().to_numpy() | _may_change(stored, rows, via)

    if revisable and via != "typed":
        # A zero that meant "missing", a slip or a typed value was never published.
        published = _matched(rows, stored.standing[is_sound(stored.standing)], stored.identity).via.notna().to_numpy()
        versions.loc[published & ~same & ~typed_before, "seen"] = PENDING
    versions.loc[same & (theirs.status == "accepted").to_numpy(), "status"] = "accepted"
    return versions.assign(old=theirs.value.where(stands).to_numpy())[news]


def as_versions(rows: pd.DataFrame, via: Via, file: str) -> pd.DataFrame:
    """Turn rows into versions that are taken as they are."""
    return with_columns(rows, via=via, seen=np.full(len(rows), "NaT", "M8[ns]"), status="taken", file=file)


def deletions(stored: StoredSeries, rows: pd.DataFrame) -> pd.DataFrame:
    """Find the rows that the study's file gave before and has since lost, as versions that remove them."""
    if (found := _places(stored.standing, rows, stored.identity) >= 0).all():
        return stored.standing.iloc[:0]
    absent = stored.standing[~found]
    lost = absent[(absent.via == "file") & (absent.date >= rows.date.min())]
    inside = lost.date <= rows.date.max()
    few_inside = inside.sum() <= max(MOST_DELETED_ROWS, MOST_DELETED_SHARE * len(rows))
    few_after = lost.date[~inside].nunique() <= MOST_DELETED_ROWS
    return as_removed(lost[np.where(inside, few_inside, few_after)], "file")


def displaced(stored: StoredSeries, rows: pd.DataFrame, via: Via) -> pd.DataFrame:
    """Find the stored rows within the span of a series that replaces them, and that it lacks, as removals."""
    within = stored.standing[stored.standing.date.between(rows.date.min(), rows.date.max())]
    return as_removed(within[_places(within, rows, stored.identity) < 0], via)


def overridden(stored: StoredSeries, rows: pd.DataFrame) -> pd.DataFrame:
    """Find the file's rows that are passed over for a value typed or handed in, which is in `old`."""
    by_hand = stored.standing.via != "file"
    theirs = _matched(rows, stored.standing[by_hand], stored.identity)
    differs = ~_same_values(rows[["value"]], theirs)
    return rows.assign(old=theirs.value.to_numpy())[theirs.via.notna().to_numpy() & differs]


def as_removed(rows: pd.DataFrame, via: Via) -> pd.DataFrame:
    """Turn standing rows into the versions that remove them."""
    return rows.assign(via=via, seen=rows.seen.where(rows.seen.isna()), status="removed", old=rows.value)


def as_accepted(rows: pd.DataFrame) -> pd.DataFrame:
    """Turn rows into versions that stand on the user's word."""
    return rows.assign(seen=rows.seen.where(rows.seen.isna()), status="accepted")


def was_undone(stored: StoredSeries, versions: pd.DataFrame) -> bool:
    """Tell whether these versions only bring back what `undo` took away."""
    if versions.empty or stored.undone.empty:
        return False
    keys = [*stored.identity, "value", "via", "status"]
    return len(versions.merge(stored.undone[keys].drop_duplicates(), on=keys)) == len(versions)


def with_revisions_seen(stored: StoredSeries, origin: date) -> StoredSeries:
    """Date today's revisions: they count from this origin."""
    seen = stored.versions.seen
    if not (seen == PENDING).any():
        return stored
    return replace(stored, versions=stored.versions.assign(seen=seen.mask(seen == PENDING, pd.Timestamp(origin))))


def is_sound(standing: pd.DataFrame) -> np.ndarray:
    """Mark the standing rows that are no slip, spike or missing zero."""
    sound = np.ones(len(standing), bool)
    if standing.value.dtype.kind != "f":
        return sound
    legs = [name for name in ("contract", "delivery_month") if name in standing and standing.date.duplicated().any()]
    accepted = (standing.status == "accepted").to_numpy()
    for own in standing.groupby(legs).indices.values() if legs else [np.arange(len(standing))]:
        sound[own] = flag_outliers(standing.value.to_numpy()[own], accepted=accepted[own]).kind == ""
    return sound


def _places(rows: pd.DataFrame, others: pd.DataFrame, identity: list[str]) -> np.ndarray:
    """Find each row's position among the others, which are distinct; -1 where they lack it."""
    if len(identity) == 1:
        return pd.Index(others[identity[0]]).get_indexer(rows[identity[0]])
    numbered = others[identity].assign(place=np.arange(len(others)))
    return rows[identity].merge(numbered, "left", on=identity)["place"].fillna(-1).to_numpy(int)


def _matched(rows: pd.DataFrame, others: pd.DataFrame, identity: list[str]) -> pd.DataFrame:
    """Look up each row among the others. Where they lack it, all is missing."""
    return others.reset_index(drop=True).reindex(_places(rows, others, identity)).reset_index(drop=True)


def _same_values(rows: pd.DataFrame, theirs: pd.DataFrame) -> np.ndarray:
    """Mark the rows whose value, open interest and bar equal the others'."""
    same = np.ones(len(rows), bool)
    for name in {"value", *COMPANION_FIELDS} & set(rows):
        ours = rows[name].to_numpy()
        stored = theirs[name].to_numpy()
        same &= np.isclose(ours, stored.astype(float), 1e-12, 0, True) if ours.dtype.kind == "f" else ours == stored
    return same


def _may_change(stored: StoredSeries, rows: pd.DataFrame, via: Via) -> np.ndarray:
    """Mark the rows that may replace a stored value. A source that only repeats itself undoes no correction."""
    if via == "typed":
        return np.ones(len(rows), bool)
    versions = stored.versions
    own = versions[versions.via == via].drop_duplicates(stored.identity, keep="last")
    before = _matched(rows, own[own.status != "removed"], stored.identity)
    said = before.via.notna().to_numpy()
    given_until = stored.standing.date[stored.standing.via == "given"].max()
    out_of_date = via == "file" and rows.date.max() < given_until
    return ~(said & _same_values(rows, before)) & (said | (not out_of_date))
