"""A file's series as `inspect` and `init` list them: their names, their keys, and which make no driver."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from orecast.config.series import Source
from orecast.config.text import normalised
from orecast.io import bars, futures, vocabulary
from orecast.io.date_columns import read_dates
from orecast.io.extraction import extract, first_few, frequency_in, screen, unit_in
from orecast.io.opening import FRAME, file_grids, frame_grid
from orecast.io.parsed_file import (
    ParsedFile,
    SeriesCandidate,
    code_columns,
    holds_numbers,
    quoted,
    rows_where,
    series_candidates,
)
from orecast.io.table import TableColumn
from orecast.messages import InputError, Message

COLUMNS = ["name", "sheet", "frequency", "unit", "count", "first_date", "first_value", "last_date", "last_value"]
NO_OPTIONS = Source()


@dataclass(frozen=True, eq=False)
class SeriesValues:
    """An offer's values in order of date, one for each date."""

    candidate: SeriesCandidate
    days: np.ndarray
    values: np.ndarray


def list_series(source: Path | pd.DataFrame | pd.Series | ParsedFile, options: Source = NO_OPTIONS) -> pd.DataFrame:
    """List a file's series, a row for each. Its `name`, with its `sheet` if need be, is a study's `column`."""
    parsed = parse_file(source, options)
    rows = []
    for one in read_values(_candidates(parsed, options), options):
        candidate = one.candidate
        days = one.days
        values = one.values
        about = (
            candidate.name,
            candidate.table.grid.sheet,
            frequency_in(candidate, days),
            unit_in(candidate, candidate.chosen),
        )
        rows.append((*about, len(days), str(days[0]), float(values[0]), str(days[-1]), float(values[-1])))
    # As objects, so that an absent sheet or unit stays None, which JSON can hold.
    columns = zip(COLUMNS, zip(*rows, strict=True) if rows else [()] * len(COLUMNS), strict=True)
    listing = pd.DataFrame(
        {name: pd.Series(cells, dtype=object) if name in ("sheet", "unit") else list(cells) for name, cells in columns}
    )
    listing.attrs["notes"] = [str(note) for note in reading_notes(parsed, options)]
    return listing


def reading_notes(parsed: ParsedFile, options: Source) -> Iterator[Message]:
    """Say what of a file the listed series leave out: sheets, undated and misdated rows, and a day's earlier bars."""
    yield from sheet_notes(parsed)
    for table in parsed.tables:
        columns = [candidate.column for candidate in series_candidates(table, split=False)]
        if not columns:
            continue
        known = np.any([np.isfinite(table.numbers(column, options.decimal).values) for column in columns], axis=0)
        screening = screen(table, table.every_row, np.where(known, 0, np.nan), options)
        misdated = np.array(screening.order.misdated, dtype=int)
        left_out = {"undated": np.flatnonzero(known & np.isnat(table.days)), "misdated": misdated}
        for why, indices in left_out.items():
            if len(indices):
                yield Message(f"reading.rows_{why}", file=table.grid.place, rows=first_few(table.rows[indices]))
        if screening.earlier_bars:
            yield Message("reading.intraday", name=table.grid.place)


def sheet_notes(parsed: ParsedFile) -> list[Message]:
    """Name the sheets that have numbers and gave no series."""
    return [Message("reading.unread_sheets", sheets=quoted(parsed.unread))] if parsed.unread else []


def parse_file(source: Path | pd.DataFrame | pd.Series | ParsedFile, options: Source = NO_OPTIONS) -> ParsedFile:
    """Parse a file or a pandas object into its tables."""
    if isinstance(source, ParsedFile):
        return source
    if isinstance(source, Path):
        return ParsedFile.of(source.name, file_grids(source, options.encoding), options)
    return ParsedFile.of(FRAME, [frame_grid(source, FRAME)], options)


def read_values(found: Iterable[SeriesCandidate], options: Source) -> Iterator[SeriesValues]:
    """Read each series' dates and values, sorted, with one value for each date."""
    for candidate in found:
        values = candidate.table.numbers(candidate.column, options.decimal).values
        rows = screen(candidate.table, candidate.chosen, values, options).kept
        days = candidate.table.days[rows]
        values = values[rows]
        known = ~(np.isnat(days) | np.isnan(values))
        order = np.argsort(days[known].view(np.int64), kind="stable")
        days = days[known][order]
        values = values[known][order]
        if len(days):
            new = days[1:] != days[:-1]
            kept = np.append(new, True) if options.repeated == "last" else np.append(True, new)
            yield SeriesValues(candidate, days[kept], values[kept])


def _candidates(parsed: ParsedFile, options: Source) -> list[SeriesCandidate]:
    """List the series on offer, narrowed to the rows that `where` asks for."""
    if not options.where:
        return parsed.listed
    whole = (candidate for table in parsed.tables for candidate in series_candidates(table, split=False))
    return [replace(candidate, chosen=rows_where(candidate, options.where)) for candidate in whole]


# Headers and file names that do not say which commodity they hold.
_ANY_PRICE = re.compile(r"(adj)?(clos(e|ing)|last)(price)?|latest|price|value|收盘价?|最新价|价格|单价|数值|último")
_ANY_BAR = re.compile(r"(open|high|low|settle(ment)?)(price)?|%?change%?|(开盘|最高|最低|结算)价?|涨跌幅?")
_ANY_FILE = re.compile(r"([a-z]|data|prices?|export|download|book|sheet|table|数据|价格|导出|工作[簿表])?\d*")


@dataclass(frozen=True, eq=False)
class ListedSeries:
    """A series of a file, with the keys that a study would read it by."""

    parsed: ParsedFile
    data: SeriesValues
    # The keys that say where its file is, and how to read it.
    keys: dict[str, Any]
    # Where it is rolled through a column for each delivery month, those columns by month.
    months: dict[int, SeriesCandidate] = field(default_factory=dict)

    @property
    def name(self) -> str:
        """Its header, without the month where it is rolled through delivery months."""
        return futures.without_month(self.data.candidate.name) if self.months else self.data.candidate.name


def find_listed_series(
    source: Path | pd.DataFrame | ParsedFile, options: Source, keys: dict[str, Any]
) -> list[ListedSeries]:
    """List a file's series as a study would have them, joining columns of delivery months into one."""
    parsed = parse_file(source, options)
    keys = keys | options.model_dump(exclude={"file"}, exclude_defaults=True)
    found = {one.candidate: one for one in read_values(_study_candidates(parsed), options)}
    entries = {candidate: ListedSeries(parsed, one, keys) for candidate, one in found.items()}
    for months in futures.delivery_columns(list(found)):
        first, *others = months.values()
        entries[first] = ListedSeries(
            parsed, _held_prices({n: found[candidate] for n, candidate in months.items()}), keys, months
        )
        for candidate in others:
            del entries[candidate]
    return list(entries.values())


def _held_prices(months: dict[int, SeriesValues]) -> SeriesValues:
    """Join columns of delivery months as the default roll does: the nearest that is at least two months away."""
    days = np.concatenate([one.days for one in months.values()])
    values = np.concatenate([one.values for one in months.values()])
    deliveries = np.repeat(list(months), [len(one.days) for one in months.values()])
    waits = (deliveries - pd.DatetimeIndex(days).month.to_numpy() - 2) % 12
    order = np.lexsort((waits, days))
    held_days, first = np.unique(days[order], return_index=True)
    return SeriesValues(next(iter(months.values())).candidate, held_days, values[order][first])


def _study_candidates(parsed: ParsedFile) -> Iterator[SeriesCandidate]:
    """Yield a file's series. A long table of futures gives one for each column, not one for each contract."""
    for table in parsed.tables:
        keys = code_columns(table)
        yield from series_candidates(table, split=not (len(keys) == 1 and futures.holds_contracts(table, keys[0])))


def series_names(entries: list[ListedSeries]) -> dict[ListedSeries, str]:
    """Call each series by its header, or by its file or sheet where that is taken or says as little as "close"."""
    taken: dict[str, ListedSeries] = {}
    for number, entry in enumerate(entries):
        stem = Path(entry.parsed.file).stem
        places = (stem, f"{stem} {entry.data.candidate.table.grid.sheet or number}", str(number))
        tried = (_own_name(entry), *(f"{place} {entry.name}" for place in places))
        taken[next(name for name in (" ".join(one.split()) for one in tried) if name not in taken)] = entry
    return {entry: name for name, entry in taken.items()}


def _own_name(entry: ListedSeries) -> str:
    """Choose what a series would best be called, were no name taken."""
    sheet = entry.data.candidate.table.grid.sheet
    several = len({table.grid.sheet for table in entry.parsed.tables}) > 1
    place = str(sheet) if several and not vocabulary.is_header_word(_ANY_FILE, sheet) else Path(entry.parsed.file).stem
    if vocabulary.is_header_word(_ANY_FILE, place):
        return entry.name or place
    if not entry.name or vocabulary.is_header_word(_ANY_PRICE, entry.name):
        return place
    generic = any(
        vocabulary.is_header_word(word, entry.name) for word in (_ANY_BAR, vocabulary.VOLUME, vocabulary.OPEN_INTEREST)
    )
    return f"{place} {entry.name}" if generic else entry.name


def series_keys(entry: ListedSeries) -> dict[str, Any]:
    """Write the keys of a series' table: its column, sheet and companions."""
    candidate = entry.data.candidate
    months = {str(month): one.name for month, one in sorted(entry.months.items())}
    keys = entry.keys | ({"delivery_months": months} if months else {"column": candidate.name})
    if len({table.grid.sheet for table in entry.parsed.tables}) > 1:
        keys["sheet"] = candidate.table.grid.sheet
    if months:
        return keys
    bar = bars.bar_beside(candidate)
    return keys | companions(candidate) | ({"bar": bar} if bar else {}) | entry.keys


def companions(candidate: SeriesCandidate) -> dict[str, str]:
    """Find the columns without which rolls would pass for moves, or revisions for what was known."""
    keys = {}
    long = not candidate.codes and bool(code_columns(candidate.table))
    price = not (
        vocabulary.is_header_word(vocabulary.OPEN_INTEREST, candidate.name)
        or vocabulary.is_header_word(vocabulary.VOLUME, candidate.name)
    )
    for column in candidate.table.columns:
        own = column.name.lower().endswith(("contract", "合约")) and candidate.name.startswith(column.name)
        coded = column.name not in candidate.codes and (own or futures.holds_contracts(candidate.table, column))
        if coded and (price or long) and column is not candidate.column:
            keys["contract"] = column.name
        elif long and vocabulary.is_header_word(vocabulary.OPEN_INTEREST, column.name):
            keys["open_interest"] = column.name
        elif (
            vocabulary.is_header_word(vocabulary.RELEASE, column.name)
            and not holds_numbers(column)
            and _holds_dates(column)
        ):
            keys["release_date"] = column.name
    if "contract" not in keys and (interest := futures.roll_interest(candidate)):
        keys["open_interest"] = interest.name
    return keys


def _holds_dates(column: TableColumn) -> bool:
    """Tell whether most of a column's cells are dates."""
    return bool(read_dates(column.cells).dated.mean() > 0.5)


def why_left_out(entry: ListedSeries, target: ListedSeries) -> Message | None:
    """Say why a series would make a poor driver of the target; None if it would not."""
    if key := objection(entry.data, target.data):
        return Message(key)
    if close := bars.close_beside(entry.data.candidate):
        return Message("reading.draft_in_bar", close=close)
    try:
        extract(entry.name, entry.data.candidate, Source.model_validate(series_keys(entry)))
    except InputError as error:
        return error.message
    return None


_FEWEST = 12
# Copies are sought among the first rows only, so that new rows do not change the choice.
_ROWS = 250
_LEADS = 30
_COPY = 0.995

_COUNTER = re.compile(r"index|no|n|row|序号|编号|dte|weekday|dayofweek|星期|lat(itude)?|lon(gitude)?|[经纬]度")
_LATER = re.compile(
    r"\b(target|label|next|future|fwd|ahead|tomorrow)\b|\blead ?\d|\bt ?\+ ?\d|未来|次日|明日|下[期周月]|目标|标签"
)


def objection(column: SeriesValues, target: SeriesValues) -> str | None:
    """Give the key of the message that says why a column is left out, or None if it makes a sensible driver."""
    name = column.candidate.column.name
    if any(vocabulary.is_header_word(word, name) for word in (vocabulary.DATE, vocabulary.DAY_OF_YEAR, _COUNTER)):
        return "reading.draft_counter"
    if np.count_nonzero((column.days >= target.days[0]) & (column.days <= target.days[-1])) < _FEWEST:
        return "reading.draft_short"
    steps = np.diff(column.values)
    if not steps.any() or (steps == 1).all() or (steps == -1).all():
        return "reading.draft_counter"
    if _LATER.search(" ".join(map(normalised, re.split(r"[_\s]|(?<=[a-z])(?=[A-Z])", name)))) or _copies_later_rows(
        column, target
    ):
        return "reading.draft_future"
    return "reading.draft_ends_early" if _ends_early(column, target) else None


def _copies_later_rows(column: SeriesValues, target: SeriesValues) -> bool:
    """Tell whether the column is the target's later value, or its change from now to then."""
    _, own, theirs = np.intersect1d(column.days, target.days[:_ROWS], return_indices=True)
    if len(own) < _LEADS + _FEWEST:
        return False
    values = pd.Series(column.values[own])
    prices = pd.Series(target.values[theirs])
    later = pd.concat([prices.shift(-lead) for lead in range(1, _LEADS + 1)], axis=1, ignore_index=True)
    moves = later.sub(prices, axis=0)
    pairs = [(later.diff(), values.diff()), (moves, values), (moves.div(prices, axis=0), values), (moves > 0, values)]
    return any((_correlations(copies.to_numpy(float), series.to_numpy()) > _COPY).any() for copies, series in pairs)


def _correlations(columns: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Compute each column's absolute correlation with the values."""
    # The first row has no change, and the last ones no later value.
    both = np.column_stack([values, columns])[1:-_LEADS]
    with np.errstate(all="ignore"):
        return np.abs(np.corrcoef(both, rowvar=False)[0, 1:])


def _ends_early(column: SeriesValues, target: SeriesValues) -> bool:
    """Tell whether a column is blank in its table's last rows and only there, as one computed from later rows is."""
    if column.candidate.table is not target.candidate.table:
        return False
    filled = np.flatnonzero(np.isin(target.days, column.days))
    return len(filled) > 1 and len(target.days) - filled[-1] > np.diff(filled).max()
