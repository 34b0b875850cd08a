"""The series that a table offers: each column of numbers, and in a long table each column for each code."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from weakref import WeakKeyDictionary

import numpy as np
import pandas as pd

from orecast.reading import words
from orecast.reading.numbers import amount, amounts, is_word
from orecast.reading.stamps import stamp
from orecast.reading.table import Column, Table

# How many times further a price steps between two products than within one, before a column is taken to name them.
# One price gives 0.7 at most, and a column of changes about 2.5 under its own signs.
_APART = 3
# Each series of a wide table asks about all the other columns.
_HOLDS_NUMBERS: WeakKeyDictionary[Column, bool] = WeakKeyDictionary()
_CODE_COLUMNS: WeakKeyDictionary[Table, list[Column]] = WeakKeyDictionary()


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
    columns = [column for column in table.columns if column not in (*keys, table.clock) and holds_numbers(column)]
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


def holds_numbers(column: Column) -> bool:
    """Tell whether a column is mostly numbers, and not codes or parts of a date."""
    if column not in _HOLDS_NUMBERS:
        _HOLDS_NUMBERS[column] = _mostly_numbers(column)
    return _HOLDS_NUMBERS[column]


def _mostly_numbers(column: Column) -> bool:
    if any(words.says(word, column.name) for word in (words.CODE, words.YEAR, words.MONTH, words.DAY)):
        return False
    filled = column.cells[column.cells != ""]
    sample = filled[:: len(filled) // 12 + 1].tolist()
    numbers = [cell for cell in sample if amount(cell)]
    if words.says(words.OTHER_DATE, column.name) and numbers and all(map(stamp, numbers)):
        return False
    if others := sum(map(is_word, sample)):
        return len(numbers) >= others
    return bool(numbers) or any(map(amount, set(column.cells.tolist())))


def code_columns(table: Table) -> list[Column]:
    """Find the fewest columns of codes that tell a table's series apart."""
    if table not in _CODE_COLUMNS:
        # A remark, such as "revised", is on few rows; a code is on all.
        texts = [column for column in table.columns if column is not table.clock and not holds_numbers(column)]
        texts = [column for column in texts if (column.cells != "").mean() > 0.9]
        _CODE_COLUMNS[table] = _within_dates(table, texts) or [key for key in texts if _interleaves(table, key)][:1]
    return _CODE_COLUMNS[table]


def _interleaves(table: Table, key: Column) -> bool:
    """Tell whether the column names products that are quoted in turn, on different dates."""
    if _is_release(key) or any(words.says(word, key.name) for word in (words.CONTRACT, words.DATE, words.OTHER_DATE)):
        return False
    rows = np.flatnonzero(table.dates.dated)
    if (table.dates.days[rows, 0] == table.dates.days[rows, 1]).all():
        rows = rows[np.argsort(table.dates.days[rows, 0], kind="stable")]
    codes, names = pd.factorize(key.texts[rows])
    switches = np.flatnonzero(np.diff(codes))
    if not 1 < len(names) <= len(rows) / 3 or len(switches) < 3 * len(names):
        return False
    if words.says(words.PRODUCT, key.name):
        return True
    # Under any other header the prices must show it, in most columns: a direction or the weather explains only a few.
    rejoins = np.flatnonzero(pd.Series(np.arange(len(rows))).groupby(codes).diff() > 1)
    apart = []
    for column in filter(holds_numbers, table.columns):
        values = pd.Series(np.fmin(*amounts(column.cells[rows]).T) / (2 * len(rows)))
        within = values.groupby(codes).diff().abs().iloc[rejoins].mean()
        apart.append(values.diff().abs().iloc[switches + 1].mean() / _APART > within)
    return 2 * sum(apart) > len(apart)


def _within_dates(table: Table, texts: list[Column]) -> list[Column]:
    """Choose the fewest of these columns that tell apart the rows of one date, or of one bar."""
    groups = table.dates.days.max(axis=1)
    dated = groups > 0
    if texts and table.times is not None and _several_times(groups, table.times[:, 0], texts):
        groups = pd.factorize(groups * 1e5 + np.nan_to_num(table.times[:, 0]))[0]
    repeats = first = int(dated.sum()) - len(np.unique(groups[dated]))
    if not repeats:
        return []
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


def _several_times(days: np.ndarray, seconds: np.ndarray, texts: list[Column]) -> bool:
    """Tell whether rows are intraday bars, and not one row a day for each code, stamped as it was saved."""
    coded = pd.DataFrame(dict(enumerate([days, *(column.texts for column in texts)])))
    return bool(coded.duplicated().sum() > coded.assign(seconds=seconds).duplicated().sum())


def _is_release(column: Column) -> bool:
    """Rows that differ only in this are revisions of one series."""
    return words.says(words.RELEASE, column.name)
