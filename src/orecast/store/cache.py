"""The walk's cache of fits and folds, kept in the store."""

import hashlib
import json
import sqlite3
from contextlib import suppress

from safetensors import SafetensorError
from safetensors.numpy import load, save

from orecast.backtest.walk import CacheEntry, is_fit
from orecast.messages import Message
from orecast.store.database import Database


class StoredCache:
    """Each entry is committed as it is finished, so that an interrupted walk resumes."""

    def __init__(self, database: Database, keeps: bool = True) -> None:
        self._database = database
        # Whether new entries are written. Only an update changes the store.
        self._keeps = keeps
        # Whether each entry that served this walk is a fit.
        self._used: dict[str, bool] = {}
        self._damaged: set[str] = set()
        self.fitted = 0

    @property
    def notes(self) -> list[Message]:
        """A sentence on any entries that were found damaged."""
        return [Message("store.damaged_model", count=len(self._damaged))] if self._damaged else []

    def get(self, key: str, /) -> CacheEntry | None:
        """Read an entry. A damaged one counts as absent."""
        query = "SELECT sha256, CAST(notes AS BLOB), CAST(arrays AS BLOB) FROM cache WHERE key = ?"
        if not (found := self._database.execute(query, [key]).fetchone()):
            return None
        if entry := _decoded(*found):
            self._used[key] = is_fit(entry)
        else:
            self._damaged.add(key)
        return entry

    def __setitem__(self, key: str, entry: CacheEntry, /) -> None:
        """Write an entry, unless it is there already."""
        if key in self._used or not self._keeps:
            return
        self._used[key] = is_fit(entry)
        self.fitted += is_fit(entry)
        notes = json.dumps(entry[1])
        arrays = save({name: array.copy(order="C") for name, array in entry[0].items()})
        # With a full disk, the update fails later, at its own transaction.
        with suppress(sqlite3.OperationalError):
            self._database.execute(
                "INSERT INTO cache (key, sha256, notes, arrays) VALUES (?, ?, ?, ?) ON CONFLICT (key) "
                "DO UPDATE SET sha256 = excluded.sha256, notes = excluded.notes, arrays = excluded.arrays",
                [key, _digest(notes.encode(), arrays), notes, arrays],
            )

    def prune(self) -> None:
        """Keep what this walk used, and every fit behind an issued forecast: its folds take only a prediction."""
        fits = [(key,) for key, fit in self._used.items() if fit]
        self._database.executemany("UPDATE cache SET issued = 1 WHERE key = ? AND NOT issued", fits)
        loose = self._database.execute("SELECT key FROM cache WHERE NOT issued").fetchall()
        self._database.executemany(
            "DELETE FROM cache WHERE key = ?", [row for row in loose if row[0] not in self._used]
        )


def _digest(notes: bytes, arrays: bytes) -> str:
    """Hash an entry, to find damage later."""
    return hashlib.sha256(notes + arrays).hexdigest()


def _decoded(digest: str, notes: bytes, arrays: bytes) -> CacheEntry | None:
    """Decode an entry; None if it is damaged or in an unknown format."""
    try:
        return (load(arrays), json.loads(notes)) if _digest(notes, arrays) == digest else None
    except SafetensorError:
        return None
