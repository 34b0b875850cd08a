"""The series that a study names, from its files or from pandas objects."""

from collections.abc import Hashable, Mapping
from pathlib import Path
from typing import TypeAlias

import pandas as pd

from orecast.messages import InputError
from orecast.reading.book import Book
from orecast.reading.exports import is_pattern, piled
from orecast.reading.extraction import extract
from orecast.reading.grid import Grid
from orecast.reading.offers import Offer
from orecast.reading.opening import FRAME, file_grids, frame_grid
from orecast.reading.series import Series
from orecast.reading.times import Zones
from orecast.study.source import Source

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
        self._books: dict[Hashable, Book] = {}

    def series(self, name: str, source: Source, already_read: str | None = None) -> Series:
        """Read one series. Where `file` is a pattern, `already_read` is the fingerprint of exports to pass over."""
        if source.file and is_pattern(source.file) and not self.gives(name, source):
            return piled(
                name,
                source.file,
                lambda path: self.series(name, source.model_copy(update={"file": path})),
                already_read,
            )
        return extract(name, self._find(name, source), source)

    def gives(self, name: str, source: Source) -> bool:
        """Whether a pandas object stands in for this series' file."""
        if self._shared and self._held(name, source):
            return True
        return name in self._objects or (source.file is not None and source.file.name in self._objects)

    def _held(self, name: str, source: Source) -> str | None:
        return next((one for one in (_header(source), name) if one and self._book(FRAME, source).matches(one)), None)

    def _find(self, name: str, source: Source) -> Offer:
        header = _header(source)
        if self._shared and ((held := self._held(name, source)) or source.file is None):
            return self._book(FRAME, source).find(held or header or name)
        if name in self._objects:
            header = None if isinstance(self._objects[name], pd.Series) else header
            book = self._book(name, source)
        elif source.file is None:
            raise InputError("reading.no_source", name=name)
        else:
            book = self._book(source.file.name if source.file.name in self._objects else source.file, source)
        return book.find(header or name, or_only=header is None)

    def _book(self, origin: str | Path, source: Source) -> Book:
        opened = (origin, source.encoding)
        if opened not in self._grids:
            self._grids[opened] = (
                file_grids(origin, source.encoding)
                if isinstance(origin, Path)
                else [frame_grid(self._objects[origin], origin)]
            )
        key = (*opened, source.sheet, source.date_column, source.date_format, source.kind, Zones.of(source))
        if key not in self._books:
            self._books[key] = Book.of(origin.name if isinstance(origin, Path) else origin, self._grids[opened], source)
        return self._books[key]


def _header(source: Source) -> str | None:
    return next(iter(source.delivery_months.values())) if source.delivery_months else source.column
