"""Writing files: tables as CSV and JSON, put in place whole, and never over a file of the user's."""

import csv
import hashlib
import json
import os
import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from io import StringIO
from itertools import count
from math import isnan, nan
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any
from zipfile import ZIP_DEFLATED, ZipFile

import numpy as np
import pandas as pd
from pydantic import TypeAdapter, ValidationError

from orecast.messages import InputError, Message

# What makes a spreadsheet take a cell for a formula.
FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def csv_bytes(table: pd.DataFrame) -> bytes:
    """Write a table as CSV, with the byte-order mark without which Chinese Excel garbles UTF-8."""
    # Pandas' own writer takes several times as long over formatted numbers and dates.
    text = StringIO()
    writer = csv.writer(text, lineterminator=os.linesep)
    writer.writerow(table.columns)
    writer.writerows(zip(*(_cells(column) for _, column in table.items()), strict=True))
    return text.getvalue().encode("utf-8-sig")


def _cells(column: pd.Series) -> Iterable[object]:
    """Give a column's cells as they are written: numbers to twelve digits, dates as YYYY-MM-DD, and blanks."""
    if column.dtype.kind == "f":
        numbers = column.to_numpy(float, na_value=nan, copy=True)
        return ("" if isnan(number) else f"{number:.12g}" for number in numbers.data)
    if column.dtype.kind == "O" and not isinstance(column.dtype, pd.StringDtype):
        return map(_as_text, column.to_numpy(object, na_value=None))
    places, values = pd.factorize(column)
    words = values.strftime("%Y-%m-%d") if column.dtype.kind == "M" else map(_as_text, values.tolist())
    return np.array([*words, ""], object)[places]


def _as_text(cell: object) -> object:
    """Guard a cell that a spreadsheet would take for a formula."""
    return f"'{cell}" if isinstance(cell, str) and cell.startswith(FORMULA_STARTS) else cell


def records(table: pd.DataFrame) -> list[dict[str, Any]]:
    """Turn a table into rows as JSON holds them: dates as YYYY-MM-DD, and null where a value is missing."""
    dates = {name: table[name].dt.strftime("%Y-%m-%d") for name in table.select_dtypes("datetime")}
    return json.loads(table.assign(**dates).to_json(orient="records"))


def json_bytes(content: object) -> bytes:
    """Write indented JSON in UTF-8."""
    return json.dumps(content, ensure_ascii=False, indent=2).encode()


# By file name, the SHA-256 digests of what Orecast wrote in this folder.
MANIFEST = ".orecast-files.json"
# Files that were taken for Orecast's without a digest to prove it are copied here before they are replaced.
BACKUP = ".orecast-earlier.zip"
_DIGESTS = TypeAdapter(dict[str, list[str]])

_PAGE = rb'<!doctype html>\n<html lang="[\w-]+">\n<head>\n.*<link rel="icon" href="data:,">\n<title>'
# Version 0.1 kept no manifest. Each of its commands wrote one of these files, which their contents identify.
_SIGNATURES = {
    "summary.json": rb'\{\n  "title": .*\n  "simulated": .*\n  "versions": \{.*"orecast": ',
    "update.json": rb'\{\n  "origin": .*\n  "warnings_in_force": ',
    "issued.json": rb'\{\n  "issued_at": .*\n  "provenance": ',
    "index.html": _PAGE,
    "experiment.html": _PAGE,
}
# A command writes its files within milliseconds of each other. No person edits one so soon.
_SAME_WRITE_SECONDS = 0.5


@contextmanager
def _writing(folder: Path) -> Iterator[None]:
    """Make the folder, and turn any failure to write there into a plain error."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        yield
    except OSError as error:
        raise InputError("output.unwritable", folder=folder, why=error.strerror) from error


def check_writable(folder: Path) -> None:
    """Fail now rather than after the models have run."""
    with _writing(folder), TemporaryFile(dir=folder):
        pass


def write_files(folder: Path, files: Mapping[str, bytes | None]) -> list[Message]:
    """Write every file, and only then put them in place. None removes the file of that name.

    Windows cannot replace a file that is open in Excel. Such a file is named in the messages, and stops no other.
    """
    held = []
    with _writing(folder), ExitStack() as cleanup:
        # Under fixed names, so that the next run takes up what a killed one left.
        staged = {name: folder / f".{name}.part" for name in files}
        for name, content in files.items():
            cleanup.callback(staged[name].unlink, missing_ok=True)
            if content is not None:
                staged[name].write_bytes(content)
        for name, content in files.items():
            try:
                if content is None:
                    (folder / name).unlink(missing_ok=True)
                else:
                    staged[name].replace(folder / name)
            except PermissionError:
                held.append(Message("output.held", file=folder / name))
    return held


def replace_results(folder: Path, files: Mapping[str, bytes | None]) -> list[Message]:
    """Write results as `write_files` does, replacing and removing only files that are still as Orecast wrote them.

    Any other file stays as it is. The result of that name is written beside it, and the messages say so.
    """
    with _writing(folder):
        recorded = _read_manifest(folder)
        ours = _unchanged(folder, recorded) | _adopt(folder, [name for name in files if name not in recorded])
        placed: dict[str, bytes | None] = {}
        notes = []
        for name, content in files.items():
            place = next(one for one in _places(name) if one in ours or not _taken(folder / one))
            placed |= {earlier: None for earlier in ours if _first_choice(earlier) == name}
            if content is None:
                continue
            placed[place] = content
            if place != name:
                notes.append(Message("output.not_ours", file=folder / name, other=place))
        written = {name: [_digest(content)] for name, content in placed.items() if content is not None}
        # Both versions are recorded first, so that a run that is killed half way leaves no file unaccounted for.
        either = {name: ours.get(name, []) + written.get(name, []) for name in ours | written}
        write_files(folder, {MANIFEST: _DIGESTS.dump_json(either)})
        notes += write_files(folder, placed)
        write_files(folder, {MANIFEST: _DIGESTS.dump_json(_unchanged(folder, either))})
    return notes


def result_path(folder: Path, name: str) -> Path:
    """Find where the result of this name was last written, which differs if a file of the user's had the name."""
    return folder / next((place for place in _read_manifest(folder) if _first_choice(place) == name), name)


def _places(name: str) -> Iterator[str]:
    """Yield the names that a result may take: report.xlsx, report.orecast.xlsx, report.orecast2.xlsx and so on."""
    yield name
    for number in count(1):
        yield Path(name).with_suffix(f".orecast{number if number > 1 else ''}{Path(name).suffix}").name


def _first_choice(place: str) -> str:
    """Give the name that a result would have had, had no file of the user's taken it."""
    return re.sub(r"\.orecast\d*(?=\.\w+$)", "", place)


def _taken(path: Path) -> bool:
    """Tell whether anything has this name, even a broken link."""
    return path.exists() or path.is_symlink()


def _digest(content: bytes) -> str:
    """Hash a file's content."""
    return hashlib.sha256(content).hexdigest()


def _read_manifest(folder: Path) -> dict[str, list[str]]:
    """Read the digests of the files that Orecast wrote in a folder."""
    try:
        recorded = _DIGESTS.validate_json((folder / MANIFEST).read_bytes())
    except (FileNotFoundError, ValidationError):
        return {}
    return {name: digests for name, digests in recorded.items() if Path(name).name == name}


def _unchanged(folder: Path, recorded: Mapping[str, list[str]]) -> dict[str, list[str]]:
    """Select the recorded files that still hold what was written, each with its present digest."""
    unchanged = {}
    for name, digests in recorded.items():
        try:
            if (folder / name).is_file() and (digest := _digest((folder / name).read_bytes())) in digests:
                unchanged[name] = [digest]
        except PermissionError:
            # Another program has locked it, so it cannot be replaced either. It is judged once it can be read.
            unchanged[name] = digests
    return unchanged


def _adopt(folder: Path, names: Collection[str]) -> dict[str, list[str]]:
    """Recognise results that have no manifest: those written at the same moment as a file with Orecast's signature.

    Copying a folder can give an edited file that same time, so all that are recognised are backed up.
    """
    times = {name: (folder / name).stat().st_mtime for name in names if (folder / name).is_file()}
    signed = [
        times[name]
        for name, signature in _SIGNATURES.items()
        if name in times and re.match(signature, (folder / name).read_bytes(), re.DOTALL)
    ]
    adopted = [name for name in times if any(abs(times[name] - time) < _SAME_WRITE_SECONDS for time in signed)]
    if adopted:
        with ZipFile(folder / BACKUP, "a", ZIP_DEFLATED, strict_timestamps=False) as backup:
            earlier = len(backup.namelist())
            for name in adopted:
                backup.write(folder / name, f"{earlier}/{name}")
    return {name: [_digest((folder / name).read_bytes())] for name in adopted}
