"""The SQLite file: where it lies, its format, its lock, and its faults in plain words."""

import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

import pandas as pd
from filelock import FileLock, Timeout

from orecast.messages import InputError

FORMAT = 1
APPLICATION = int.from_bytes(b"OREC")
# How long an update waits for another, and a reader for a write.
UPDATE_WAIT_SECONDS, WRITE_WAIT_SECONDS = 900, 60

# Later than any update.
LATEST = 2**62

_DATES = ("date", "origin", "release_date", "seen")

Database = sqlite3.Connection


def store_path(study: Path) -> Path:
    return study.with_suffix(".orecast.db")


def lock_path(store: Path) -> Path:
    return store.with_suffix(".lock")


@contextmanager
def locked(path: Path) -> Iterator[None]:
    """One update at a time. The system frees the lock of a process that is killed."""
    lock = FileLock(lock_path(path), timeout=UPDATE_WAIT_SECONDS)
    try:
        lock.acquire()
    except Timeout:
        raise InputError("store.busy", file=path) from None
    except OSError as error:
        raise InputError("store.unwritable", file=path, why=error.strerror) from error
    try:
        yield
    finally:
        lock.release()


@contextmanager
def opened(path: Path, create: bool = False) -> Iterator[Database]:
    """The store. Unless it is to be created, one that is absent reads as empty."""
    try:
        place = path if create or (path.exists() and path.stat().st_size) else ":memory:"
        # SQLite's default journal, unlike its write-ahead log, works on a network drive and leaves one file to copy.
        with closing(sqlite3.connect(place, timeout=WRITE_WAIT_SECONDS, isolation_level=None)) as database:
            _check_format(database, path)
            yield database
    except sqlite3.DatabaseError as error:
        code = getattr(error, "sqlite_errorname", "")
        if code.startswith(("SQLITE_CORRUPT", "SQLITE_NOTADB")):
            raise InputError("store.damaged", file=path) from error
        if isinstance(error, sqlite3.OperationalError):
            raise InputError("store.unwritable", file=path, why=str(error)) from error
        raise


def _check_format(database: Database, path: Path) -> None:
    query = "SELECT *, (SELECT count(*) FROM sqlite_master) FROM pragma_application_id, pragma_user_version"
    application, found, tables = database.execute(query).fetchone()
    if not tables:
        schema = Path(__file__).with_name("schema.sql").read_text(encoding="utf-8")
        marks = f"PRAGMA application_id = {APPLICATION}; PRAGMA user_version = {FORMAT};"
        database.executescript(f"BEGIN IMMEDIATE; {marks}\n{schema}\nCOMMIT;")
    elif application != APPLICATION:
        raise InputError("store.damaged", file=path)
    elif found > FORMAT:
        raise InputError("store.later_format", file=path, found=found, known=FORMAT)


@contextmanager
def transaction(database: Database) -> Iterator[None]:
    """All of the block's writes, or none."""
    database.execute("BEGIN IMMEDIATE")
    with database:
        yield


def select(database: Database, query: str, *values: Any) -> pd.DataFrame:
    cursor = database.execute(query, values)
    table = pd.DataFrame(cursor.fetchall(), columns=[column[0] for column in cursor.description])
    dates = {name: pd.to_datetime(table[name], format="%Y-%m-%d") for name in _DATES if name in table}
    return table.assign(**dates).astype(dict.fromkeys(dates, "datetime64[ns]"))


def append(database: Database, name: str, table: pd.DataFrame) -> None:
    dates = {column: table[column].dt.strftime("%Y-%m-%d") for column in table.select_dtypes("datetime")}
    cells = table.assign(**dates).astype(object).where(table.notna(), None)
    insert(database, name, list(table), cells.to_numpy().tolist())


def insert(database: Database, name: str, columns: Sequence[str], rows: Sequence[Sequence[Any]]) -> None:
    database.executemany(f"INSERT INTO {name} ({', '.join(columns)}) VALUES ({', '.join('?' * len(columns))})", rows)
