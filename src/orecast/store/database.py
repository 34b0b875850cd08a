"""The SQLite file: where it lies, its format, its lock, and its faults in plain words."""

import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from functools import cache
from pathlib import Path
from typing import Any

import pandas as pd
from filelock import FileLock, Timeout

from orecast.messages import InputError

FORMAT = 2
APPLICATION = int.from_bytes(b"OREC")
# How long an update waits for another, and a reader for a write.
UPDATE_WAIT_SECONDS = 900
WRITE_WAIT_SECONDS = 60

# Later than any update.
LATEST = 2**62

_DATES = ("date", "issued_for", "origin", "release_date", "seen")

Database = sqlite3.Connection


def store_path(study: Path) -> Path:
    """Name the store that lies beside a study file."""
    return study.with_suffix(".orecast.db")


def lock_path(store: Path) -> Path:
    """Name a store's lock file."""
    return store.with_suffix(".lock")


@contextmanager
def locked(path: Path) -> Iterator[None]:
    """Hold the store's lock, so that one update runs at a time. The system frees a killed process's lock."""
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
def opened(path: Path, write: bool = False) -> Iterator[Database]:
    """Open the store. Only to `write` is its file made or migrated: otherwise that is done to a copy in memory."""
    try:
        place = path if write or (path.exists() and path.stat().st_size) else ":memory:"
        with ExitStack() as stack:
            # SQLite's default journal, unlike its write-ahead log, leaves one file to copy.
            database = stack.enter_context(_connection(place))
            if (found := _format(database, path)) < FORMAT and not write:
                original = database
                database = stack.enter_context(_connection(":memory:"))
                original.backup(database)
            _migrate(database, found)
            yield database
    except sqlite3.DatabaseError as error:
        code = getattr(error, "sqlite_errorname", "")
        if code.startswith(("SQLITE_CORRUPT", "SQLITE_NOTADB")):
            raise InputError("store.damaged", file=path) from error
        if isinstance(error, sqlite3.OperationalError):
            raise InputError("store.unwritable", file=path, why=str(error)) from error
        raise


@contextmanager
def empty_store() -> Iterator[Database]:
    """Make a store in memory, for a study that has none."""
    with _connection(":memory:") as database:
        database.deserialize(_empty_image())
        yield database


@cache
def _empty_image() -> bytes:
    """Give the bytes of an empty store, which load far sooner than its tables are made."""
    with _connection(":memory:") as database:
        _migrate(database, 0)
        return database.serialize()


def move_store(former: Path, path: Path) -> None:
    """Give a store the name of its renamed study. Opening it first finishes any write that was cut short."""
    with locked(former), opened(former):
        pass
    try:
        former.rename(path)
        lock_path(former).unlink(missing_ok=True)
    except OSError as error:
        raise InputError("store.unwritable", file=former, why=error.strerror) from error


def _connection(place: Path | str) -> closing[Database]:
    """Connect to a database, in which transactions are begun by hand."""
    return closing(sqlite3.connect(place, timeout=WRITE_WAIT_SECONDS, isolation_level=None))


def _format(database: Database, path: Path) -> int:
    """Read the store's format, which is 0 for an empty file. Refuse one that is no store, or of a later format."""
    query = "SELECT *, (SELECT count(*) FROM sqlite_master) FROM pragma_application_id, pragma_user_version"
    application, found, tables = database.execute(query).fetchone()
    if tables and application != APPLICATION:
        raise InputError("store.damaged", file=path)
    if found > FORMAT:
        raise InputError("store.later_format", file=path, found=found, known=FORMAT)
    return found if tables else 0


def _migrate(database: Database, found: int) -> None:
    """Bring the store from that format to the present one, in one transaction."""
    files = [Path(__file__).with_name("formats") / f"{number}.sql" for number in range(found + 1, FORMAT + 1)]
    if scripts := "\n".join(file.read_text(encoding="utf-8") for file in files):
        marks = f"PRAGMA application_id = {APPLICATION}; PRAGMA user_version = {FORMAT};"
        database.executescript(f"BEGIN IMMEDIATE; {marks}\n{scripts}\nCOMMIT;")


@contextmanager
def transaction(database: Database) -> Iterator[None]:
    """Commit all of the block's writes, or none."""
    database.execute("BEGIN IMMEDIATE")
    with database:
        yield


def select(database: Database, query: str, *values: Any) -> pd.DataFrame:
    """Run a query, and return its rows with the dates parsed."""
    cursor = database.execute(query, values)
    table = pd.DataFrame(cursor.fetchall(), columns=[column[0] for column in cursor.description])
    dates = {name: table[name].to_numpy(object, na_value=None) for name in _DATES if name in table}
    return table.assign(**{name: days.astype("datetime64[ns]") for name, days in dates.items()})


def append(database: Database, name: str, table: pd.DataFrame) -> None:
    """Add a table's rows to the table of this name."""
    dates = {column: table[column].dt.strftime("%Y-%m-%d") for column in table.select_dtypes("datetime")}
    cells = table.assign(**dates).astype(object).where(table.notna(), None)
    insert(database, name, list(table), cells.to_numpy().tolist())


def insert(database: Database, name: str, columns: Sequence[str], rows: Sequence[Sequence[Any]]) -> None:
    """Add rows of values to the table of this name."""
    database.executemany(f"INSERT INTO {name} ({', '.join(columns)}) VALUES ({', '.join('?' * len(columns))})", rows)
