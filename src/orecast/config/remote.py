"""Where a fetched series comes from, and the checks that keep secrets and commands out of a study."""

import hashlib
import re
from dataclasses import dataclass, field
from datetime import date
from pathlib import Path
from typing import Any, Literal, get_args
from urllib.parse import parse_qsl, urlsplit

from orecast.messages import InputError

Kind = Literal["url", "sql", "fred", "eia", "akshare", "tushare"]
KINDS: tuple[Kind, ...] = get_args(Kind)

VARIABLE = re.compile(r"ORECAST_[A-Z0-9_]+")
# These belong to one service each, so no study may name them.
_RESERVED = re.compile(r"ORECAST_(TOKEN|WEBHOOK|(FRED|EIA|TUSHARE)_(KEY|URL))")
_SECRET_PARAMETER = re.compile(r"(?i).*(key|token|secret|password|passwd|pwd|signature|credential)|sign?|auth|pass")
# A driver's other options can hold a password, run a statement or load a library.
_DATABASE_OPTIONS = ("sslmode", "charset", "service_name")
_QUOTED_SQL = re.compile(r"""'[^']*'|"[^"]*"|`[^`]*`|--[^\n]*|/\*(?!!).*?\*/""", re.DOTALL)
_WRITING_SQL = re.compile(r"(?i);|\b(insert|update|delete|merge|into|create|alter|drop|truncate|grant|exec|commit)\b")

# How each service names a series, and an example.
_CODES = {
    "fred": (r"\w+", "DCOILWTICO"),
    "eia": (r"\w+(\.[\w-]+)+", "PET.RWTC.D"),
    "akshare": (r"[A-Z]{1,2}(\d{4})?|(SPOT|BASIS):[A-Z]{1,2}", "RB, RB2605, spot:RB, basis:RB"),
    "tushare": (r"[A-Z]{1,2}(\d{4})?\.(SHF|DCE|ZCE|INE|GFE|CFX)", "RB.SHF, I.DCE, RB2605.SHF"),
}


@dataclass(frozen=True)
class Remote:
    """One request, which several series may share."""

    kind: Kind
    # The address, the query or the service's code, as the study has it.
    query: str
    database: str | None = None
    # The first date that is wanted.
    since: date | None = None
    timeout: float | None = None
    vintages: bool = True
    # The study's folder, from which the path of an SQLite file counts.
    folder: Path | None = field(default=None, repr=False)

    @property
    def address(self) -> str:
        """The whole address as the study has it, or the service and its code."""
        if self.kind in ("url", "sql"):
            return self.database or self.query
        return f"{self.kind}:{self.query}"

    @property
    def label(self) -> str:
        """What messages and reports call it, in place of a file's name."""
        return self.address.partition("?")[0].rpartition("://")[2].rpartition("@")[2].strip("/")

    @property
    def fingerprint(self) -> str:
        """Identify whom the request goes to, and what it asks."""
        return hashlib.sha256(repr((self.kind, self.query, self.database)).encode()).hexdigest()


def check_url(url: str) -> None:
    """Refuse what is no web address or variable, or holds a secret."""
    if not _names_variable(url):
        scheme, host, _ = _public_parts(url, "url")
        if scheme not in ("http", "https") or not host:
            raise InputError("sources.bad_url")


def check_database(address: str) -> None:
    """Refuse what is no SQLAlchemy address or variable, or holds a secret or a driver's option."""
    if not _names_variable(address):
        options = _public_parts(address, "database")[2]
        if not re.match(r"[\w+]+://", address):
            raise InputError("sources.bad_database")
        if others := [name for name in options if name not in _DATABASE_OPTIONS]:
            raise InputError("sources.database_option", name=others[0])


def _names_variable(text: str) -> bool:
    """Tell whether this is the name of a variable, and refuse one that belongs to a service."""
    if _RESERVED.fullmatch(text):
        raise InputError("sources.reserved_variable", name=text)
    return bool(VARIABLE.fullmatch(text))


def _public_parts(address: str, key: str) -> tuple[str, str | None, list[str]]:
    """Split an address into its scheme, its host and its parameters' names. Refuse one with a password or a key."""
    try:
        parts = urlsplit(address)
    except ValueError:
        raise InputError(f"sources.bad_{key}") from None
    names = [name for name, _ in parse_qsl(parts.query)]
    # A database's password may hold a slash, and a web address's user name may be the token.
    login = parts.username if key == "url" else re.search(r"://[^:/]*:.*@", address)
    if login or any(map(_SECRET_PARAMETER.fullmatch, names)):
        raise InputError("sources.secret_in_study", key=key, example=f"ORECAST_MY_{key.upper()}")
    return parts.scheme, parts.hostname, names


def check_sql(query: str) -> None:
    """Refuse anything but one statement that reads. The connection is read-only too, where the database can be."""
    bare = _QUOTED_SQL.sub(" ", query).strip().removesuffix(";")
    if not re.match(r"(?i)[\s(]*(select|with)\b", bare) or _WRITING_SQL.search(bare):
        raise InputError("sources.not_a_query")


def check_code(kind: str, code: str) -> None:
    """Refuse a code that is not of the service's form."""
    form, example = _CODES[kind]
    if not re.fullmatch(form, code.upper(), re.ASCII):
        raise InputError("sources.bad_code", key=kind, found=code[:60], example=example)


def implied_keys(keys: dict[str, Any]) -> dict[str, Any]:
    """Give the keys that follow from a service's own table and clock."""
    # Read in an Asian study's zone, an American release would be seen half a day early.
    american = {"column": "value", "timezone": "America/New_York"}
    chinese = {"timezone": "Asia/Shanghai"}
    if keys.get("fred") and keys.get("vintages", True) in (True, "true"):
        return american | {"release_date": "release_date"}
    if keys.get("fred") or keys.get("eia"):
        return american
    code = str(keys.get("akshare") or keys.get("tushare") or "").lower()
    if code.startswith("spot:"):
        return chinese | {"column": "spot"}
    if code.startswith("basis:"):
        return chinese | {"column": "basis", "contract": "contract"}
    # The day session closes at 15:00, and settlement prices follow.
    futures = {"column": "close", "contract": "contract", "open_interest": "open_interest", "released": "15:30"}
    return chinese | futures if code else {}


def keys_for_address(text: str, with_query: bool) -> dict[str, str]:
    """Read what is typed in place of a file's name as a source's key. A file's name gives none."""
    service, _, code = text.partition(":")
    if with_query:
        return {"database": text}
    if service.lower() in _CODES and code:
        return {service.lower(): code}
    return {"url": text} if re.match(r"(?i)https?://", text) or VARIABLE.fullmatch(text) else {}
