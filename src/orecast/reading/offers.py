"""The series that a table offers: each column of numbers, and in a long table each column for each code."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from orecast.reading import words
from orecast.reading.numbers import amount, is_word
from orecast.reading.stamps import stamp
from orecast.reading.table import Column, Table


@dataclass(frozen=True, eq=False)
class Offer:
    """`chosen` are the indices of the table's rows that `codes` pick."""

    table: Table
    column: Column
    chosen: np.ndarray
    codes: Mapping[str, str] = field(default_factory=dict)

    @property
    def name(self) -> str:
        picked = ", ".join(f"{column}={code}" for column, code in self.codes.items())
        return f"{self.column.name} [{picked}]" if picked else self.column.name


def offers(table: Table, *, split: bool = True) -> Iterator[Offer]:
    keys = code_columns(table)
    columns = [column for column in table.columns if column not in keys and holds_numbers(column)]
    # Beside columns with headers, one without is somebody's scratch work.
    columns = [column for column in columns if column.heading.titled] or columns
    groups = _groups(keys) if keys and split else [({}, table.every_row)]
    for codes, chosen in groups:
        for column in columns:
            yield Offer(table, column, chosen, codes)


def _groups(keys: list[Column]) -> list[tuple[dict[str, str], np.ndarray]]:
    groups: dict[tuple[str, ...], list[int]] = {}
    for index, codes in enumerate(zip(*(key.texts for key in keys), strict=True)):
        groups.setdefault(codes, []).append(index)
    names = [key.name for key in keys]
    return [(dict(zip(names, codes, strict=True)), np.array(rows)) for codes, rows in groups.items()]


def _sample(column: Column) -> list[object]:
    filled = column.cells[column.cells != ""]
    return filled[:: len(filled) // 12 + 1].tolist()


def holds_numbers(column: Column) -> bool:
    if any(words.says(word, column.name) for word in (words.CODE, words.YEAR, words.MONTH, words.DAY)):
        return False
    sample = _sample(column)
    numbers = [cell for cell in sample if amount(cell)]
    if words.says(words.OTHER_DATE, column.name) and numbers and all(map(stamp, numbers)):
        return False
    if others := sum(map(is_word, sample)):
        return len(numbers) >= others
    return bool(numbers) or any(map(amount, set(column.cells.tolist())))


def code_columns(table: Table) -> list[Column]:
    """The fewest columns of codes that tell apart the rows of one date."""
    groups = table.dates.days.max(axis=1)
    dated = groups > 0
    repeats = first = int(dated.sum()) - table.dates.distinct
    if not repeats:
        return []
    # A remark, such as "revised", is on few rows; a code is on all.
    texts = [column for column in table.columns if not holds_numbers(column) and (column.cells != "").mean() > 0.9]
    candidates = {column: pd.factorize(column.texts[dated])[0] for column in texts}
    groups, keys = groups[dated], []
    while repeats > first // 100 and candidates:
        split = {column: pd.factorize(groups * len(groups) + codes)[0] for column, codes in candidates.items()}
        best = max(split, key=lambda one: (split[one].max(), _is_release(one), -candidates[one].max()))
        left = len(groups) - int(split[best].max()) - 1
        if left >= repeats or (candidates.pop(best).max() + 1 == len(groups) and not _is_release(best)):
            break
        groups, repeats = split[best], left
        keys.append(best)
    return [key for key in keys if not _is_release(key)]


def _is_release(column: Column) -> bool:
    """Rows that differ only in this are revisions of one series."""
    return words.says(words.RELEASE, column.name)
