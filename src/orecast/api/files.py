"""Looking into data files."""

from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

from orecast.messages import InputError

if TYPE_CHECKING:
    import pandas as pd


def inspect(source: "str | PathLike[str] | pd.DataFrame | pd.Series", **reading: str) -> "pd.DataFrame":
    """List the series in a file or a pandas object, one row for each.

    `reading` holds the study file's reading keys, such as `encoding`, `date_format` and `decimal`. The result's
    `attrs["notes"]` has a sentence for any sheets and rows that were left out.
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
    from orecast.timeline.markets import propose_timing

    path = Path(out)
    if path.exists() or path.is_symlink():
        raise InputError("output.exists", file=path)
    paths = [Path(file).resolve() for file in files]
    text = draft_study(paths, target, path.resolve().parent, reading_keys(reading), propose_timing)
    write_files(path.parent, {path.name: text.encode()})
    return path
