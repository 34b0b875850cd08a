"""Tables handed over in Python, from any library and in wide or long form, as pandas objects."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from orecast.messages import InputError

# Nixtla's long form: the series' name, the date and the value.
LONG_COLUMNS = ["unique_id", "ds", "y"]


def as_pandas(table: Any) -> pd.DataFrame | pd.Series:
    """Convert a pandas, polars or Arrow table to pandas, with a column for each series."""
    if not isinstance(table, pd.DataFrame | pd.Series):
        import pyarrow

        try:
            table = pyarrow.table(table).to_pandas()
        except (pyarrow.ArrowException, TypeError, ValueError) as error:
            raise InputError("api.not_a_table", found=type(table).__name__) from error
    return _widened(table) if isinstance(table, pd.DataFrame) and set(LONG_COLUMNS) <= set(table) else table


def data_as_pandas(data: Any) -> Any:
    """Convert the `data` of a call: None, one table, or tables by name."""
    if isinstance(data, Mapping):
        return {name: as_pandas(table) for name, table in data.items()}
    table = None if data is None else as_pandas(data)
    return table.to_frame() if isinstance(table, pd.Series) else table


def _widened(rows: pd.DataFrame) -> pd.DataFrame:
    """Give each `unique_id` a column. So does any further column: one if the series share it, or else one for each."""
    for row in rows[rows.duplicated(["unique_id", "ds"])].head(1).itertuples():
        raise InputError("api.repeated_long", name=row.unique_id, date=row.ds)
    wide = rows.assign(unique_id=rows.unique_id.astype(str)).pivot(index="ds", columns="unique_id")
    columns = dict(wide["y"].items())
    for name in rows.drop(columns=LONG_COLUMNS).select_dtypes("number"):
        by_series = wide[name]
        if (by_series.nunique(axis=1) <= 1).all():
            columns[name] = by_series.bfill(axis=1).iloc[:, 0]
        else:
            columns |= {f"{series} {name}": values for series, values in by_series.items()}
    return pd.DataFrame(columns).rename_axis("date")


def only_long_series(table: Any) -> str | None:
    """Name the one series of a table in long form, which is then plainly its target."""
    names = getattr(table, "column_names", None) or getattr(table, "columns", ())
    if not set(LONG_COLUMNS) <= set(names):
        return None
    ids = set(map(str, table["unique_id"].to_numpy()))
    return ids.pop() if len(ids) == 1 else None
