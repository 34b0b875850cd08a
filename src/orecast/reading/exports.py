"""A `file` that is a pattern: a pile of exports of one series, of which the newest wins."""

import glob
import hashlib
from collections.abc import Callable
from dataclasses import replace
from fnmatch import fnmatch
from pathlib import Path

import pandas as pd

from orecast.messages import InputError
from orecast.reading.errors import NoValuesError
from orecast.reading.frequencies import frequency_of
from orecast.reading.series import Finding, Series, identity


def is_pattern(path: Path) -> bool:
    return any(mark in str(path) for mark in "*?") and not path.exists()


def fits(name: str, pattern: str) -> bool:
    return fnmatch(name, _escaped(pattern))


def _escaped(pattern: str) -> str:
    """Brackets are common in names, so they stand for themselves."""
    return pattern.replace("[", "[[]")


def exports(pattern: Path) -> list[Path]:
    """The matching files, the one saved last first."""
    found = map(Path, glob.glob(_escaped(str(pattern))))  # noqa: PTH207 - Path.glob refuses absolute patterns
    # Excel keeps "~$name" beside an open workbook, and a browser renames a download when it is whole.
    files = [p for p in found if p.is_file() and p.name[:2] != "~$" and p.suffix not in (".crdownload", ".part")]
    if not files:
        raise InputError("daily.no_export", pattern=pattern)
    return sorted(files, key=lambda path: (path.stat().st_mtime, path.name), reverse=True)


def fingerprint(pattern: Path) -> str:
    """Identify the exports that now match, so that a later reading can pass over them."""
    return _fingerprint(exports(pattern))


def _fingerprint(files: list[Path]) -> str:
    stamps = [(path.name, path.stat().st_size, path.stat().st_mtime_ns) for path in files]
    return f"{len(files)} {hashlib.sha256(repr(stamps).encode()).hexdigest()[:16]}"


def _unread(files: list[Path], already_read: str | None) -> list[Path]:
    """Leave out the older exports if they are just those that were read before. The newest is always read."""
    count = int(already_read.split()[0]) if already_read else 0
    if count and _fingerprint(files[-count:]) == already_read:
        return files[:-count] or files[:1]
    return files


def piled(name: str, pattern: Path, read: Callable[[Path], Series], already_read: str | None) -> Series:
    """Merge the exports that match a pattern: older ones give the rows that newer ones lack.

    `already_read` is the `fingerprint` of the exports whose rows the caller has.
    """
    series: Series | None = None
    errors: list[tuple[Path, InputError]] = []
    for path in _unread(exports(pattern), already_read):
        try:
            series = _filled(series, read(path)) if series else read(path)
        except InputError as error:
            # The newest must be readable, but a slow series is often blank in an export of recent rows.
            if not errors and not series and not isinstance(error, NoValuesError):
                raise
            errors.append((path, error))
    if not series:
        raise errors[0][1]
    skipped = (Finding(name, "skipped", path.name, None, None, error.message) for path, error in errors)
    return replace(series, findings=(*series.findings, *skipped))


def _filled(newer: Series, older: Series) -> Series:
    rows = pd.concat([newer.rows, older.rows]).drop_duplicates(identity(newer.rows))
    # A few rows say little about their frequency.
    longer = max(newer, older, key=lambda series: len(series.rows))
    rows = rows.sort_values(identity(newer.rows), ignore_index=True)
    frequency = longer.frequency if len(longer.rows) > 2 else frequency_of(rows.date.to_numpy("datetime64[D]"))
    return replace(newer, rows=rows, frequency=frequency, unit=newer.unit or older.unit)
