"""Every version of every value that a study has been given."""

import json
from dataclasses import asdict, dataclass, replace
from datetime import date

import pandas as pd

from orecast.reading.series import Frequency, Series, identity
from orecast.store.database import LATEST, Database, append, insert, select


@dataclass(frozen=True)
class Description:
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


@dataclass(frozen=True)
class Vintages:
    """`versions` has the series' fields, `via` and `seen`, oldest first. Those past `saved` are not yet stored."""

    description: Description
    versions: pd.DataFrame
    saved: int = 0

    @property
    def identity(self) -> list[str]:
        return identity(self.versions)

    @property
    def standing(self) -> pd.DataFrame:
        """The latest version of each value, by date."""
        return self.versions.drop_duplicates(self.identity, keep="last").sort_values(self.identity)

    @property
    def unsaved(self) -> pd.DataFrame:
        return self.versions.iloc[self.saved :]

    @property
    def read_until(self) -> date | None:
        """The latest date that the study's own files have given."""
        dates = self.versions.date[self.versions.via == "file"]
        return dates.max().date() if len(dates) else None

    def without_unsaved_revisions(self) -> "Vintages":
        return replace(self, versions=self.versions.drop(self.unsaved.dropna(subset="seen").index))

    def as_known(self) -> Series:
        """With each revision as a later release."""
        rows = self.versions
        if rows.seen.notna().any():
            released = rows[["release_date", "seen"]].max(axis=1) if "release_date" in rows else rows.seen
            rows = rows.assign(release_date=released)
        else:
            rows = self.standing
        return self._series(rows.sort_values("date", kind="stable"))

    def as_corrected(self) -> Series:
        """As if each value had been right from the first."""
        return self._series(self.standing)

    def _series(self, rows: pd.DataFrame) -> Series:
        about = self.description
        rows = rows.drop(columns=["via", "seen"]).reset_index(drop=True)
        return Series(rows, about.file, about.column, about.frequency, about.unit)


def descriptions(database: Database, until: int = LATEST) -> dict[int, Description]:
    """By id, as they stood after that update. The most recently changed come last."""
    latest = "SELECT max(rowid) FROM descriptions WHERE update_id <= ? GROUP BY series"
    rows = database.execute(
        f"SELECT series, description FROM descriptions WHERE rowid IN ({latest}) ORDER BY rowid", [until]
    )
    return {series: Description(**json.loads(text)) for series, text in rows}


def load(database: Database, description: Description, until: int = LATEST) -> Vintages:
    columns = ", ".join([*description.fields, "via", "seen"])
    query = f"SELECT {columns} FROM versions WHERE series = ? AND update_id <= ? ORDER BY rowid"
    versions = select(database, query, description.id, until)
    if "open_interest" in versions:
        versions = versions.astype({"open_interest": float})
    return Vintages(description, versions, len(versions))


def save(database: Database, update: int, series: list[Vintages]) -> None:
    known = descriptions(database)
    for each in series:
        about = each.description
        if known.get(about.id) != about:
            text = json.dumps(asdict(about), ensure_ascii=False)
            insert(database, "descriptions", ["series", "update_id", "description"], [(about.id, update, text)])
        append(database, "versions", each.unsaved.assign(series=about.id, update_id=update))
