"""A query on any database that SQLAlchemy speaks to. Nothing is ever committed."""

import re
import sqlite3
from pathlib import Path

import pandas as pd
import sqlalchemy as sa

from orecast.io.fetch.request import EARLIEST, PassingError, Request
from orecast.io.grid import check_size

ROWS_AT_A_TIME = 2000
# What makes a session read-only, and what has the server end a query at the deadline.
_SESSION = {
    "postgresql": ("SET TRANSACTION READ ONLY", "SET LOCAL statement_timeout = {milliseconds}"),
    "mysql": ("START TRANSACTION READ ONLY",),
    "mariadb": ("START TRANSACTION READ ONLY",),
    "oracle": ("SET TRANSACTION READ ONLY",),
}


def fetch(request: Request) -> pd.DataFrame:
    """Run the query, with `:since` as the first date that is wanted."""
    query = sa.text(request.remote.query.strip().removesuffix(";"))
    if "since" in query.compile().params:
        query = query.bindparams(sa.bindparam("since", request.since or EARLIEST, sa.Date))
    try:
        with _connect(request, _engine(request)) as connection:
            for statement in _SESSION.get(connection.dialect.name, ()):
                connection.exec_driver_sql(statement.format(milliseconds=int(1000 * request.seconds_left) + 1))
            return _table(request, connection.execute(query, execution_options={"stream_results": True}))
    except sa.exc.StatementError as error:
        if not request.seconds_left:
            raise request.timed_out() from None
        raise request.error("sources.refused", why=_first_line(error)) from None


def _engine(request: Request) -> sa.Engine:
    """Make an engine that keeps no connection open."""
    try:
        url = sa.make_url(re.sub(r"^postgres(ql)?://", "postgresql+psycopg://", request.address()))
        if url.get_backend_name() == "sqlite":
            path = (request.remote.folder or Path.cwd()) / Path(url.database or "").expanduser()
            return sa.create_engine("sqlite://", creator=lambda: _open_sqlite(request, path), poolclass=sa.NullPool)
        return sa.create_engine(url, poolclass=sa.NullPool)
    except ImportError as error:
        raise request.error("sources.no_driver", name=error.name) from None
    except (sa.exc.ArgumentError, ValueError):
        raise request.error("sources.bad_address") from None


def _open_sqlite(request: Request, path: Path) -> sqlite3.Connection:
    """Open an SQLite file so that it can be neither made nor changed, and a query ends at the deadline."""
    connection = sqlite3.connect(f"{path.absolute().as_uri()}?mode=ro", uri=True, timeout=request.seconds_left)
    connection.set_progress_handler(lambda: not request.seconds_left, 100_000)
    return connection


def _connect(request: Request, engine: sa.Engine) -> sa.Connection:
    """Connect, and try again if the server cannot be reached."""
    tries = 0
    while True:
        tries += 1
        try:
            return engine.connect()
        except sa.exc.OperationalError as error:
            failure = request.error("sources.unreachable", PassingError, why=_first_line(error))
        request.pause_or_raise(failure, tries)


def _table(request: Request, result: sa.CursorResult) -> pd.DataFrame:
    """Read a result's rows, and stop as soon as they are too many."""
    columns = list(result.keys())
    rows: list[tuple] = []
    with result:
        for part in result.partitions(ROWS_AT_A_TIME):
            rows += map(tuple, part)
            check_size(len(rows) * len(columns), request.remote.label, len(columns))
            request.count(sum(len(cell) for row in part for cell in row if isinstance(cell, str | bytes)))
    return pd.DataFrame(rows, columns=columns)


def _first_line(error: sa.exc.StatementError) -> str:
    """Give the driver's own reason, without the statement."""
    return str(error.orig).strip().partition("\n")[0]
