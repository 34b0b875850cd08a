"""What every source is given and may raise: the request with its deadline and secrets, and the calls over HTTP."""

import json
import logging
import os
import re
import threading
import time
from dataclasses import dataclass, field
from datetime import date
from functools import cache
from typing import TYPE_CHECKING, Any
from urllib.parse import quote, unquote

from orecast.config.remote import VARIABLE, Remote
from orecast.io.grid import MAX_MB
from orecast.messages import InputError, Message

if TYPE_CHECKING:
    import ssl

    import httpx

THREAD_NAME = "orecast-fetch"
# Stands for "from the start" in a query or an address.
EARLIEST = date(1900, 1, 1)
# The pause before each further try. Every request only reads, so it is safe to repeat.
PAUSES = (0.5, 2.0)
MOST_REDIRECTS = 5
# Shorter parts of a secret address are words such as "csv", which would be struck from every message.
SHORTEST_SECRET = 8
_PASSING_STATUSES = (408, 429, 500, 502, 503, 504)
_ONE_CONTEXT = threading.Lock()

# httpx logs each address that it calls, with any key in it.
logging.getLogger("httpx").addFilter(lambda record: record.threadName != THREAD_NAME)


class FetchError(InputError):
    """A source did not give its rows."""


class EmptyReplyError(FetchError):
    """A source answered with no rows, as one that gives only today's does on a closed day."""


class PassingError(FetchError):
    """A failure that another try may not meet."""


@dataclass
class Request:
    """One fetch under way."""

    remote: Remote
    # The first date that is asked for. None is the whole history.
    since: date | None
    seconds: float
    started: float = field(default_factory=time.monotonic)
    received: int = 0
    secrets: set[str] = field(default_factory=set, repr=False)

    @property
    def seconds_left(self) -> float:
        """The time until the deadline."""
        return max(self.started + self.seconds - time.monotonic(), 0)

    def error(self, key: str, kind: type[FetchError] = FetchError, /, **values: Any) -> FetchError:
        """Make an error that names the source, and holds none of its secrets."""
        return kind(key, source=self.remote.label, **self.redacted(values))

    def timed_out(self) -> FetchError:
        """Make the error of a missed deadline."""
        return self.error("sources.timed_out", seconds=f"{self.seconds:g}")

    def redacted(self, value: Any) -> Any:
        """Strike the secrets from a text, or from the values of a message."""
        if isinstance(value, Message):
            return Message(value.key, **self.redacted(value.values))
        if isinstance(value, dict):
            return {name: self.redacted(each) for name, each in value.items()}
        if isinstance(value, list):
            return [self.redacted(each) for each in value]
        for secret in sorted(self.secrets, key=len, reverse=True) if isinstance(value, str) else ():
            value = value.replace(secret, "***")
        return value

    def secret(self, variable: str) -> str:
        """Read a key or an address from the environment, and remember to keep it out of messages."""
        # `set NAME="value"` on Windows keeps the quotes.
        if not (value := os.environ.get(variable, "").strip().strip("\"'")):
            raise self.error("sources.no_variable", name=variable)
        parts = [part for part in re.split(r"[/?&=@:;]", value) if len(part) >= SHORTEST_SECRET]
        passwords = re.findall(r"://[^:/]*:(.+)@", value)
        self.secrets |= {form(each) for each in (value, *parts, *passwords) for form in (str, quote, unquote)}
        return value

    def address(self) -> str:
        """Give the address that the study states, or that its variable holds."""
        stated = self.remote.address
        return self.secret(stated) if VARIABLE.fullmatch(stated) else stated

    def count(self, size: int) -> None:
        """Count bytes as they arrive, and stop at the size limit or the deadline."""
        self.received += size
        if self.received > MAX_MB * 1_000_000:
            raise self.error("sources.too_big", limit=MAX_MB)
        if not self.seconds_left:
            raise self.timed_out()

    def pause_or_raise(self, error: FetchError, tries: int) -> None:
        """Wait before the next try, or raise the error if no try or no time is left."""
        if tries > len(PAUSES) or PAUSES[tries - 1] >= self.seconds_left:
            raise error
        time.sleep(PAUSES[tries - 1])


def service_address(service: str, usual: str) -> str:
    """Give a service's address. Only the environment can change it, so no study can send a key elsewhere."""
    return os.environ.get(f"ORECAST_{service}_URL", usual).rstrip("/")


def download(request: Request, url: str, *, redirects: int = 0, **options: Any) -> tuple[int, bytes]:
    """Call an address, again if the failure may pass, and return the status and the body.

    `options` are httpx's `params`, or its `json` for a POST.
    """
    tries = 0
    while True:
        tries += 1
        try:
            return _download_once(request, url, redirects, options)
        except PassingError as error:
            request.pause_or_raise(error, tries)


def download_json(request: Request, url: str, **options: Any) -> Any:
    """Call a service, and parse its reply. A refusal is raised with the reason that the service gives."""
    status, content = download(request, url, **options)
    try:
        reply = json.loads(content)
    except ValueError:
        check_status(request, status)
        raise request.error("sources.not_data") from None
    if reason := reply.get("error_message") or reply.get("error"):
        why = reason.get("message") if isinstance(reason, dict) else reason
        raise request.error("sources.refused", why=request.redacted(str(why))[:300])
    check_status(request, status)
    return reply


def check_status(request: Request, status: int) -> None:
    """Refuse a reply that is no success."""
    if status in (401, 403):
        raise request.error("sources.login")
    if not 200 <= status < 300:
        raise request.error("sources.status", status=status)


@cache
def _tls_context() -> "ssl.SSLContext":
    """Load the certificates once, since that takes longer than many a request."""
    import httpx

    return httpx.create_ssl_context()


def _download_once(request: Request, url: str, redirects: int, options: dict[str, Any]) -> tuple[int, bytes]:
    """Make one call. Redirects are followed here, since httpx would read their bodies with no limit."""
    import httpx

    with _ONE_CONTEXT:
        context = _tls_context()
    try:
        with httpx.Client(verify=context, timeout=request.seconds_left) as client:
            call = client.build_request("POST" if "json" in options else "GET", url, **options)
            response = client.send(call, stream=True)
            for _ in range(redirects):
                if response.next_request:
                    response.close()
                    response = client.send(response.next_request, stream=True)
            return response.status_code, _body(request, response)
    except httpx.TimeoutException:
        raise request.timed_out() from None
    except httpx.TransportError as error:
        raise request.error("sources.unreachable", PassingError, why=str(error) or type(error).__name__) from None


def _body(request: Request, response: "httpx.Response") -> bytes:
    """Read a reply's body, within the size limit and the deadline."""
    if response.status_code in _PASSING_STATUSES:
        raise request.error("sources.status", PassingError, status=response.status_code)
    chunks = []
    for chunk in response.iter_bytes():
        request.count(len(chunk))
        chunks.append(chunk)
    return b"".join(chunks)
