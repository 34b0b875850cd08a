"""The table of sources, and fetching from many side by side, each within its deadline.

A source is a module of this package with one function, `fetch(request)`. It returns a file's bytes or a table.
"""

from collections.abc import Collection, Iterator, Mapping
from concurrent.futures import Future
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from datetime import date
from importlib import import_module
from threading import Semaphore, Thread

import pandas as pd

from orecast.config.remote import Kind, Remote
from orecast.io.fetch.request import THREAD_NAME, EmptyReplyError, FetchError, Request
from orecast.messages import InputError

# Below what a database lets one user open, and what FRED takes in a burst.
MOST_AT_ONCE = 16
USUAL_SECONDS = 60.0


@dataclass(frozen=True)
class SourceSpec:
    """How one kind of source is asked."""

    # How many stored dates are asked for again, to see corrections: a month of prices, or two years of monthly rows.
    overlap: int = 24
    # The deadline for a whole history, where the study sets none.
    first_seconds: float = USUAL_SECONDS
    # A reply is all that the source has for its dates, so a row that it lacks has been deleted.
    complete: bool = False


SOURCES: dict[Kind, SourceSpec] = {
    "sql": SourceSpec(complete=True),
    "url": SourceSpec(complete=True),
    "fred": SourceSpec(),
    "eia": SourceSpec(),
    "akshare": SourceSpec(overlap=5, first_seconds=600),
    "tushare": SourceSpec(first_seconds=600),
}

_agreed: ContextVar[Collection[str] | None] = ContextVar("agreed", default=None)


@contextmanager
def only_agreed(fingerprints: Collection[str]) -> Iterator[None]:
    """Fetch from no other sources than these within the block."""
    token = _agreed.set(fingerprints)
    try:
        yield
    finally:
        _agreed.reset(token)


@dataclass(frozen=True)
class Reply:
    """What a request came to."""

    request: Request
    content: bytes | pd.DataFrame | InputError

    def covers(self, since: date | None) -> bool:
        """Tell whether this request went back as far as that date."""
        asked = self.request.since
        return asked == self.request.remote.since or bool(asked and since and asked <= since)


def fetch_all(wanted: Mapping[Remote, date | None]) -> dict[Remote, Reply]:
    """Fetch each source from its date, or from the start. One that fails stops no other."""
    agreed = _agreed.get()
    slots = Semaphore(MOST_AT_ONCE)
    replies: dict[Remote, Reply] = {}

    def fetch_one(remote: Remote, since: date | None) -> None:
        with slots:
            seconds = remote.timeout or (USUAL_SECONDS if since else SOURCES[remote.kind].first_seconds)
            request = Request(remote, max(filter(None, (since, remote.since)), default=None), seconds)
            allowed = agreed is None or remote.fingerprint in agreed
            replies[remote] = Reply(request, _by_deadline(request) if allowed else request.error("sources.not_agreed"))

    threads = [Thread(target=fetch_one, args=each, daemon=True) for each in wanted.items()]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    return replies


def _by_deadline(request: Request) -> bytes | pd.DataFrame | InputError:
    """Fetch in a thread that is left behind if its library hangs, and that cannot keep the program from ending."""
    outcome: Future[bytes | pd.DataFrame | InputError] = Future()
    Thread(target=lambda: outcome.set_result(_content(request)), name=THREAD_NAME, daemon=True).start()
    try:
        return outcome.result(request.seconds_left)
    except TimeoutError:
        return request.timed_out()


def _content(request: Request) -> bytes | pd.DataFrame | InputError:
    """Call a source. Its failure is returned without its traceback, whose frames hold secrets."""
    try:
        content = import_module(f"orecast.io.fetch.{request.remote.kind}").fetch(request)
    except InputError as error:
        return FetchError(error.message.key, **error.message.values)
    except Exception as error:  # A reply of another shape, or a driver's own fault.
        return request.error("sources.failed", why=request.redacted(f"{type(error).__name__}: {error}")[:300])
    return content if len(content) else request.error("sources.empty", EmptyReplyError)
