"""Tables as CSV and JSON."""

import json
from typing import Any

import pandas as pd

# What makes a spreadsheet take a cell for a formula.
FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def csv_bytes(table: pd.DataFrame) -> bytes:
    """With a byte-order mark, without which Chinese Excel garbles UTF-8."""
    texts = {name: table[name].map(_as_text) for name in table if table[name].dtype.kind == "O"}
    text = table.assign(**texts).to_csv(index=False, date_format="%Y-%m-%d", float_format="%.12g")
    return text.encode("utf-8-sig")


def _as_text(cell: object) -> object:
    return f"'{cell}" if isinstance(cell, str) and cell.startswith(FORMULA_STARTS) else cell


def records(table: pd.DataFrame) -> list[dict[str, Any]]:
    """Rows as JSON holds them: dates as YYYY-MM-DD, and null where a value is missing."""
    dates = {name: table[name].dt.strftime("%Y-%m-%d") for name in table.select_dtypes("datetime")}
    return json.loads(table.assign(**dates).to_json(orient="records"))


def json_bytes(content: object) -> bytes:
    return json.dumps(content, ensure_ascii=False, indent=2).encode()
