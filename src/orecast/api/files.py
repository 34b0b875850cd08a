"""Looking into data files."""

from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

from orecast.api.arguments import public
from orecast.messages import InputError

if TYPE_CHECKING:
    import pandas as pd


@public
def inspect(source: "str | PathLike[str] | pd.DataFrame | pd.Series", **reading: str) -> "pd.DataFrame":
    """List the series in a file or a table, one row for each.

    The result's `attrs["notes"]` has a sentence for any sheets and rows that were left out.

    Args:
        source: A data file, or a pandas, polars or Arrow table.
        **reading: The study file's reading keys, such as `encoding`, `date_format` and `decimal`.

    Example:
        print(orecast.inspect("simulated-prices.csv"))
    """
    from orecast.api.studies import reading_keys
    from orecast.reading.frames import as_pandas
    from orecast.reading.listing import list_series

    table = Path(source) if isinstance(source, str | PathLike) else as_pandas(source)
    return list_series(table, reading_keys(reading))


@public
def init(
    *files: str | PathLike[str], target: str | None = None, out: str | PathLike[str] = "study.toml", **reading: str
) -> Path:
    """Write a commented study of these files that runs as it is, and return its path.

    Args:
        *files: The data files.
        target: The series to forecast, by its name or a part of it. It is needed if the files hold several.
        out: The study file. One that exists is never overwritten.
        **reading: The study file's reading keys, such as `encoding`, `date_format` and `decimal`.

    Example:
        orecast.init("simulated-prices.csv", target="heavy scrap", out="mine.toml")
    """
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
