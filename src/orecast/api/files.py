"""Looking into data files."""

from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

from orecast.messages import InputError

if TYPE_CHECKING:
    import pandas as pd


def inspect(source: "str | PathLike[str] | pd.DataFrame | pd.Series", **reading: str) -> "pd.DataFrame":
    """List the series in a file or a pandas object, one row for each.

    `reading` holds the study file's reading keys, such as `encoding`, `date_format` and `decimal`.
    """
    from orecast.api.studies import reading_keys
    from orecast.reading.listing import list_series

    return list_series(Path(source) if isinstance(source, str | PathLike) else source, reading_keys(reading))


def init(
    *files: str | PathLike[str], target: str | None = None, out: str | PathLike[str] = "study.toml", **reading: str
) -> Path:
    """Write a commented study of these files that runs as it is. An existing study is never overwritten."""
    from orecast.api.studies import reading_keys
    from orecast.reading.draft import draft_study
    from orecast.report.folder import write_files

    path = Path(out)
    if path.exists():
        raise InputError("output.exists", file=path)
    text = draft_study([Path(file).resolve() for file in files], target, path.resolve().parent, reading_keys(reading))
    write_files(path.parent, {path.name: text.encode()})
    return path
