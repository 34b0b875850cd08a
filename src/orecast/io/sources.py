"""The series that a study names: from a file, a pile of exports that match a pattern, a table or a fetch."""

import glob
import hashlib
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from datetime import date
from fnmatch import fnmatch
from pathlib import Path
from typing import TypeAlias

import pandas as pd

from orecast.config.remote import Remote
from orecast.config.series import Source
from orecast.io import vocabulary
from orecast.io.extraction import extract
from orecast.io.fetch.registry import Reply, fetch_all
from orecast.io.fetch.request import FetchError
from orecast.io.frequencies import frequency_of
from orecast.io.grid import Grid
from orecast.io.opening import FRAME, content_grids, file_grids, frame_grid
from orecast.io.parsed_file import ParsedFile, SeriesCandidate
from orecast.io.series import Finding, NoValuesError, Series, identity
from orecast.io.timestamps import Zones
from orecast.messages import InputError

Data: TypeAlias = Mapping[str, pd.Series | pd.DataFrame] | pd.DataFrame


class Sources:
    """Opens each file once, however many series use it.

    An object in `data` stands in for a file: under the series' name, under the file's name, or as one frame whose
    columns are the series.
    """

    def __init__(self, data: Data | None = None) -> None:
        self._shared = isinstance(data, pd.DataFrame)
        self._objects = {FRAME: data} if isinstance(data, pd.DataFrame) else dict(data or {})
        self._grids: dict[Hashable, list[Grid]] = {}
        self._parsed_files: dict[Hashable, ParsedFile] = {}
        self._replies: dict[Remote, Reply] = {}

    def fetch(self, wanted: Iterable[tuple[Remote, date | None]]) -> None:
        """Fetch these sources side by side, each once, from the earliest of its dates. None is the start.

        Nothing else calls out: a series that was not fetched here cannot be read.
        """
        earliest: dict[Remote, date | None] = {}
        for remote, since in sorted(wanted, key=lambda each: each[1] or date.min):
            if not (remote in self._replies and self._replies[remote].covers(since)):
                earliest.setdefault(remote, since)
        self._replies |= fetch_all(earliest)

    def fetched(self, source: Source) -> ParsedFile:
        """Parse what was fetched for a source, or raise why nothing was."""
        assert source.remote
        label = source.remote.label
        if not (reply := self._replies.get(source.remote)):
            raise FetchError("sources.not_fetched", source=label)
        if isinstance(content := reply.content, InputError):
            raise content
        opened = (source.remote, reply.request.since, source.encoding, source.date_column)
        with self._without_secrets(source):
            if opened not in self._grids:
                self._grids[opened] = _fetched_grids(content, label, source)
            return self._parsed(opened, label, source)

    @contextmanager
    def _without_secrets(self, source: Source) -> Iterator[None]:
        """Strike a source's secrets from a refusal, which may quote a reply that repeats them."""
        try:
            yield
        except InputError as error:
            if source.remote and (reply := self._replies.get(source.remote)):
                error.message = reply.request.redacted(error.message)
            raise

    def series(self, name: str, source: Source, already_read: str | None = None) -> Series:
        """Read one series. Where `file` is a pattern, `already_read` is the fingerprint of exports to pass over."""
        if source.file and is_pattern(source.file) and not self.gives(name, source):
            return merge_exports(
                name,
                source.file,
                lambda path: self.series(name, source.model_copy(update={"file": path})),
                already_read,
            )
        with self._without_secrets(source):
            return extract(name, self._find(name, source), source)

    def gives(self, name: str, source: Source) -> bool:
        """Tell whether a pandas object stands in for this series' file."""
        if self._shared and self._held(name, source):
            return True
        return name in self._objects or (source.file is not None and source.file.name in self._objects)

    def _held(self, name: str, source: Source) -> str | None:
        """Find the header under which the shared frame has this series, if it does."""
        return next(
            (one for one in (_header(source), name) if one and self._parsed_file(FRAME, source).matches(one)), None
        )

    def _find(self, name: str, source: Source) -> SeriesCandidate:
        """Find a series in the object or file that holds it."""
        header = _header(source)
        if self._shared and ((held := self._held(name, source)) or not (source.file or source.remote)):
            return self._parsed_file(FRAME, source).find(held or header or name)
        if name in self._objects:
            header = None if isinstance(self._objects[name], pd.Series) else header
            parsed = self._parsed_file(name, source)
        elif source.remote:
            parsed = self.fetched(source)
        elif source.file is None:
            raise InputError("reading.no_source", name=name)
        else:
            parsed = self._parsed_file(source.file.name if source.file.name in self._objects else source.file, source)
        return parsed.find(header or name, or_only=header is None)

    def _parsed_file(self, origin: str | Path, source: Source) -> ParsedFile:
        """Parse a file or object, once for each way of reading it."""
        opened = (origin, source.encoding)
        if opened not in self._grids:
            self._grids[opened] = (
                file_grids(origin, source.encoding)
                if isinstance(origin, Path)
                else [frame_grid(self._objects[origin], origin)]
            )
        return self._parsed(opened, origin.name if isinstance(origin, Path) else origin, source)

    def _parsed(self, opened: tuple, file: str, source: Source) -> ParsedFile:
        """Find the tables in grids that have been opened, once for each way of reading them."""
        key = (*opened, source.sheet, source.date_column, source.date_format, source.kind, Zones.of(source))
        if key not in self._parsed_files:
            self._parsed_files[key] = ParsedFile.of(file, self._grids[opened], source)
        return self._parsed_files[key]


def _fetched_grids(content: bytes | pd.DataFrame, label: str, source: Source) -> list[Grid]:
    """Lay out a fetched file or table.

    A database keeps its rows in no order, and often moves a corrected one to the end, where a file's would be taken for
    misdated. So a table is sorted by its dates.
    """
    if isinstance(content, bytes):
        return content_grids(content, label, source.encoding)
    for _, column in sorted(content.items(), key=lambda item: _date_rank(str(item[0]), source)):
        # A date has at least six characters, unlike most row numbers and prices.
        texts = column.astype(str).str[:10].where(lambda each: each.str.len() >= 6)
        dates = pd.to_datetime(texts, format="ISO8601", errors="coerce", utc=True)
        if column.dtype.kind != "f" and dates.notna().mean() > 0.5:
            content = content.loc[dates.sort_values(kind="stable").index].reset_index(drop=True)
            break
    return [frame_grid(content, label)]


def _date_rank(header: str, source: Source) -> tuple[bool, bool]:
    """Rank a column as a table's dates: the one that the study names first, and dates of release last."""
    other = any(vocabulary.is_header_word(word, header) for word in (vocabulary.RELEASE, vocabulary.OTHER_DATE))
    return header != source.date_column, other


def try_source(source: Source) -> ParsedFile:
    """Fetch one source's whole history, and parse it."""
    assert source.remote
    sources = Sources()
    sources.fetch([(source.remote, None)])
    return sources.fetched(source)


def _header(source: Source) -> str | None:
    """Give the header that a series is found by."""
    return next(iter(source.delivery_months.values())) if source.delivery_months else source.column


def is_pattern(path: Path) -> bool:
    """Tell whether a path has wildcards, and is no real file's name."""
    return any(mark in str(path) for mark in "*?") and not path.exists()


def fits(name: str, pattern: str) -> bool:
    """Tell whether a file's name matches a pattern."""
    return fnmatch(name, _escaped(pattern))


def _escaped(pattern: str) -> str:
    """Make a pattern's brackets stand for themselves, since they are common in names."""
    return pattern.replace("[", "[[]")


def exports(pattern: Path) -> list[Path]:
    """List the files that match a pattern, the one saved last first."""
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
    """Hash the files' names, sizes and times, after their count."""
    stamps = [(path.name, path.stat().st_size, path.stat().st_mtime_ns) for path in files]
    return f"{len(files)} {hashlib.sha256(repr(stamps).encode()).hexdigest()[:16]}"


def _unread(files: list[Path], already_read: str | None) -> list[Path]:
    """Leave out the older exports if they are just those that were read before. The newest is always read."""
    count = int(already_read.split()[0]) if already_read else 0
    if count and _fingerprint(files[-count:]) == already_read:
        return files[:-count] or files[:1]
    return files


def merge_exports(name: str, pattern: Path, read: Callable[[Path], Series], already_read: str | None) -> Series:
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
    """Add to a newer export the rows that only an older one has."""
    rows = pd.concat([newer.rows, older.rows]).drop_duplicates(identity(newer.rows))
    # A few rows say little about their frequency.
    longer = max(newer, older, key=lambda series: len(series.rows))
    rows = rows.sort_values(identity(newer.rows), ignore_index=True)
    frequency = longer.frequency if len(longer.rows) > 2 else frequency_of(rows.date.to_numpy("datetime64[D]"))
    return replace(newer, rows=rows, frequency=frequency, unit=newer.unit or older.unit)
