"""Futures bars in a file: which columns stand beside a close, and the open of the session after each row."""

import re
from functools import lru_cache

import numpy as np
import pandas as pd

from orecast.config.series import BAR_PARTS
from orecast.config.text import normalised
from orecast.io import vocabulary
from orecast.io.futures import INTEREST_JUMP
from orecast.io.parsed_file import SeriesCandidate, holds_numbers

_PART = re.compile(
    r"今?(?:(?P<open>open(?![._]?int)|开盘|abertura)|(?P<high>high|最高|m[aá]xima)|(?P<low>low|最低|m[ií]nima)"
    r"|(?P<settle>settle(?:ment)?|结算)|(?P<close>clos(?:e|ing)|last|latest|收盘|最新|[uú]ltimo|^price$))"
    r"(?:[._]?price|价)?"
)


@lru_cache(maxsize=4096)
def _part(header: str) -> tuple[str, str] | None:
    """Split a header into the part of a bar that it names, and the rest, which says whose bar it is."""
    unit = vocabulary.unit_within(header)
    text = re.sub(r"\(\)|\[\]", "", normalised(header.replace(unit, "") if unit else header))
    found = list(_PART.finditer(text))
    return (str(found[-1].lastgroup), text[: found[-1].start()] + "#" + text[found[-1].end() :]) if found else None


def _same_bar(candidate: SeriesCandidate) -> dict[str, str]:
    """Name, by part, the columns whose headers differ from this one's only in the part of a bar that they name.

    A high and a low with neither an open nor a settlement are the range of a spot quote, and no bar.
    """
    if not (own := _part(candidate.column.name)):
        return {}
    headers: dict[str, str] = {}
    for column in candidate.table.columns:
        if (part := _part(column.name)) and part[1] == own[1] and holds_numbers(column):
            if part[0] in headers:
                return {}
            headers[part[0]] = column.name
    return headers if "close" in headers and headers.keys() & {"open", "settle"} else {}


def bar_beside(candidate: SeriesCandidate) -> dict[str, str]:
    """Write the `bar` key of a close: the headers of the rest of its bar. It is empty for any other column."""
    headers = _same_bar(candidate)
    is_close = headers.get("close") == candidate.column.name
    return {part: headers[part] for part in BAR_PARTS if is_close and part in headers}


def close_beside(candidate: SeriesCandidate) -> str | None:
    """Name the close of whose bar this column is the open, high, low or settlement."""
    close = _same_bar(candidate).get("close")
    return None if close == candidate.column.name else close


def next_opens(rows: pd.DataFrame) -> np.ndarray:
    """Look up each row's open on the next weekday, in the same contract. It is NaN before a holiday and a roll.

    Args:
        rows: With `date` and `open`, and `contract` or `open_interest` where those mark the rolls. In any order.
    """
    keys = [name for name in ("date", "contract") if name in rows]
    following = np.busday_offset(rows["date"].to_numpy("datetime64[D]"), 1, roll="backward")
    wanted = rows[keys].assign(date=following.astype(rows["date"].dtype))
    later = wanted.merge(rows.drop_duplicates(keys), "left", on=keys)
    opens = later["open"].to_numpy(float)
    if "contract" in rows or "open_interest" not in rows:
        return opens
    rolled = later["open_interest"].to_numpy(float) > INTEREST_JUMP * rows["open_interest"].to_numpy(float)
    return np.where(rolled, np.nan, opens)
