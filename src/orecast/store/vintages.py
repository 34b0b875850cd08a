"""Every version of every value that a study has been given."""

import json
from collections.abc import Collection
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from typing import Literal

import numpy as np
import pandas as pd

from orecast.io.frequencies import Frequency
from orecast.io.series import COMPANION_FIELDS, Series, identity
from orecast.store.database import LATEST, Database, append, insert, select

# From the study's own file; from a pandas object or a file handed in; or typed.
Via = Literal["file", "given", "typed"]
# What the store knows of a version, besides the series' own fields.
BOOKKEEPING = ["via", "seen", "status", "file"]


@dataclass(frozen=True)
class Description:
    """What a stored series is, and where it was last read."""

    id: int
    # The id of the first series that stood for the same thing. It outlasts a change of name or of `fields`.
    lineage: int
    name: str
    # The study's keys that said where its rows are.
    source: dict[str, object]
    # The columns of its rows.
    fields: list[str]
    file: str
    column: str
    frequency: Frequency
    unit: str | None
    # Where its file is a pattern, the fingerprint of the exports that have been read.
    exports_read: str | None = None


@dataclass(frozen=True)
class StoredSeries:
    """One series with all its versions, oldest first. Those past `saved` are not yet in the store."""

    description: Description
    # The series' fields and `BOOKKEEPING`.
    versions: pd.DataFrame
    saved: int = 0
    # The versions that `undo` has taken back. They are not among `versions`.
    undone: pd.DataFrame = field(default_factory=pd.DataFrame)

    @property
    def identity(self) -> list[str]:
        """The columns that tell one value from another."""
        return identity(self.versions)

    @cached_property
    def latest(self) -> pd.DataFrame:
        """The latest version of each value, by date, even where that is its removal."""
        dates = self.versions["date"].to_numpy()
        if (dates[1:] > dates[:-1]).all():
            return self.versions
        return self.versions.drop_duplicates(self.identity, keep="last").sort_values(self.identity)

    @cached_property
    def standing(self) -> pd.DataFrame:
        """The values as they are now known, by date."""
        removed = self.latest["status"] == "removed"
        return self.latest[~removed] if removed.any() else self.latest

    @property
    def unsaved(self) -> pd.DataFrame:
        """The versions that this update adds."""
        return self.versions.iloc[self.saved :]

    @cached_property
    def unsaved_changes(self) -> pd.DataFrame:
        """The unsaved versions that give a stored value another number, which is in `old`."""
        rows = self._unsaved_values
        return rows[rows.old.notna() & (rows.old != rows.value)]

    @property
    def unsaved_history(self) -> pd.DataFrame:
        """The unsaved versions that fill in dates before the newest stored one."""
        rows = self._unsaved_values
        return rows[rows.old.isna() & (rows.date < self._saved_standing.date.max())]

    @cached_property
    def _saved_standing(self) -> pd.DataFrame:
        """The values as they stood before this update."""
        return replace(self, versions=self.versions.iloc[: self.saved]).standing

    @cached_property
    def _unsaved_values(self) -> pd.DataFrame:
        """The unsaved versions that bring a value."""
        old = self.unsaved[self.identity].merge(self._saved_standing, "left", on=self.identity).value.to_numpy()
        return self.unsaved.assign(old=old)[self.unsaved.status != "removed"]

    @property
    def unsaved_removals(self) -> pd.DataFrame:
        """The unsaved versions that withdraw a value."""
        return self.unsaved[self.unsaved.status == "removed"]

    def with_versions(self, added: pd.DataFrame) -> "StoredSeries":
        """Append versions, which then stand."""
        if added.empty:
            return self
        earlier = [self.versions] if len(self.versions) else []
        return replace(self, versions=pd.concat([*earlier, added[list(self.versions)]], ignore_index=True))

    @property
    def unsaved_revisions(self) -> pd.DataFrame:
        """The unsaved versions that count from today, unlike corrections, which count from the first."""
        return self.unsaved.dropna(subset="seen")

    def without_unsaved_revisions(self) -> "StoredSeries":
        """Leave out what this update revises, and keep what it adds or corrects."""
        return replace(self, versions=self.versions.drop(self.unsaved_revisions.index))

    def as_corrected(self) -> Series:
        """Give the series as if each value had been right from the first."""
        return self._series(self.standing)

    def as_published(self) -> Series:
        """Give the series with each revision as a later release. What was corrected leaves no trace."""
        rows = self.versions
        if rows.seen.isna().all():
            return self.as_corrected()
        position = pd.Series(np.arange(len(rows)), rows.index)
        groups = [rows[name] for name in self.identity]
        corrected_at = position.where(rows.seen.isna(), 0).groupby(groups, dropna=False).transform("max")
        rows = rows[(position >= corrected_at) & (rows.status != "removed")]
        released = rows[["release_date", "seen"]].max(axis=1) if "release_date" in rows else rows.seen
        return self._series(rows.assign(release_date=released).sort_values("date", kind="stable"))

    def _series(self, rows: pd.DataFrame) -> Series:
        """Wrap rows as a series, without the store's bookkeeping."""
        about = self.description
        vouched = (self.standing["status"] == "accepted").to_numpy()
        accepted = tuple(self.standing["date"].to_numpy("datetime64[D]")[vouched].tolist())
        rows = rows.drop(columns=BOOKKEEPING).reset_index(drop=True)
        return Series(rows, about.file, about.column, about.frequency, about.unit, accepted=accepted)


def descriptions(database: Database, until: int = LATEST) -> dict[int, Description]:
    """Read the series' descriptions by id, as they stood after that update. The most recently changed come last."""
    latest = "SELECT max(rowid) FROM descriptions WHERE update_id <= ? GROUP BY series"
    rows = database.execute(
        f"SELECT series, description FROM descriptions WHERE rowid IN ({latest}) ORDER BY rowid", [until]
    )
    return {series: Description(**json.loads(text)) for series, text in rows}


def history(database: Database, description: Description, until: int = LATEST) -> pd.DataFrame:
    """Read every version of a series up to that update, oldest first, each with its `update_id`."""
    columns = ", ".join([*description.fields, *BOOKKEEPING, "update_id"])
    query = f"SELECT {columns} FROM versions WHERE series = ? AND update_id <= ? ORDER BY rowid"
    versions = select(database, query, description.id, until)
    numbers = {name: versions[name].astype(float) for name in COMPANION_FIELDS if name in versions}
    return versions.assign(**numbers)


def last_update(database: Database, description: Description) -> int:
    """Find the update that last added a version to a series."""
    return database.execute("SELECT max(update_id) FROM versions WHERE series = ?", [description.id]).fetchone()[0]


def load(database: Database, description: Description, undone: Collection[int], until: int = LATEST) -> StoredSeries:
    """Read a series as it stood after that update, without what the `undone` updates had added."""
    rows = history(database, description, until)
    taken_back = rows.pop("update_id").isin(list(undone))
    if not taken_back.any():
        return StoredSeries(description, rows, len(rows))
    versions = rows[~taken_back].reset_index(drop=True)
    return StoredSeries(description, versions, len(versions), rows[taken_back])


def save(database: Database, update: int, series: Collection[StoredSeries]) -> None:
    """Write each series' unsaved versions, and its description if that has changed."""
    known = descriptions(database)
    for each in series:
        about = each.description
        if known.get(about.id) != about:
            text = json.dumps(asdict(about), ensure_ascii=False)
            insert(database, "descriptions", ["series", "update_id", "description"], [(about.id, update, text)])
        if len(each.unsaved):
            append(database, "versions", each.unsaved.assign(series=about.id, update_id=update))
