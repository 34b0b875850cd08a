"""Which stored series each of the study's is, however the study was edited, and each quote or file given by hand."""

import json
from collections import Counter
from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import replace
from datetime import date
from pathlib import Path

import numpy as np
import pandas as pd

from orecast.config.series import Bar, Source
from orecast.config.study import Study
from orecast.io.grid import amount
from orecast.io.listing import find_listed_series, series_keys
from orecast.io.series import BAR_FIELDS, Series
from orecast.io.sources import Sources, fits
from orecast.live.corrections import as_versions
from orecast.live.gate import is_another_series
from orecast.messages import InputError
from orecast.store import ledger, vintages
from orecast.store.database import Database
from orecast.store.vintages import Description, StoredSeries

# The keys that decide which columns a series' rows have.
_SHAPING = ("contract", "open_interest", "release_date", "delivery_months", "kind")
# Not tuned: a column under another header is a stored series if it equals so many, and this share, of the common rows.
LEAST_REPEATED_ROWS = 3
REPEATED_SHARE = 0.8


class SeriesCatalogue:
    """The study's series as stored, by name, with what has been taken in since. Nothing is written."""

    def __init__(self, database: Database, study: Study, undone: Collection[int]) -> None:
        self.study = study
        self._database = database
        self._undone = undone
        self._known = vintages.descriptions(database)
        named = {about.name: about for about in self._known.values()}
        loaded = {name: self._load(named[name], name) for name in study.sources if name in named}
        self._earlier = {name: each for name, each in loaded.items() if self._reshaped(each) or each.standing.empty}
        self.series = {name: each for name, each in loaded.items() if name not in self._earlier}

    @property
    def subject(self) -> str:
        """Identify what is forecast. Forecasts of different subjects never supersede or score one another."""
        return json.dumps([self.study.average, self._formula(self.study.target)])

    @property
    def updates_of_other_targets(self) -> set[int]:
        """The updates that were made while the study had another target. None, while this one has no values."""
        has_values = self.series.keys() >= set(self.study.target_sources)
        return ledger.updates_of_other_targets(self._database, self.subject) if has_values else set()

    def source(self, name: str) -> dict[str, object]:
        """Give the study's keys that say where a series' rows are, without the folder, which may be moved."""
        spec = self.study.series[name]
        keys = spec.model_dump(mode="json", include=set(Source.model_fields) - {"timeout"}, exclude_defaults=True)
        return {**keys, "file": spec.file and spec.file.name}

    def home_for(self, name: str, offered: Series) -> StoredSeries:
        """Find the stored series that an export for this name belongs to, or begin a new one."""
        stored = self.series.get(name) or self._renamed(name, offered)
        # A driver that the study now takes from elsewhere is meant to be another series.
        moved = stored and name not in self.study.target_sources and stored.description.source != self.source(name)
        if not stored or (moved and is_another_series(stored, offered.rows)):
            return self._new(name, offered)
        return replace(stored, description=replace(stored.description, name=name))

    def catch_up(self, name: str, kept: StoredSeries) -> None:
        """Take over what another store knows of a series, which has passed the gate there."""
        if not (stored := self.series.get(name)):
            begun = self._new(name, kept.as_corrected()).description
            about = replace(kept.description, id=begun.id, lineage=begun.lineage)
            self.series[name] = StoredSeries(about, kept.versions)
        elif stored.description.source == kept.description.source:
            keys = [*stored.description.fields, "status"]
            found = kept.latest[keys].merge(stored.latest[keys], how="left", indicator="found").found
            self.series[name] = stored.with_versions(kept.latest[(found == "left_only").to_numpy()])

    def described_by(self, stored: StoredSeries, offered: Series) -> StoredSeries:
        """Note where a series was last read, with the unit and frequency that the export shows."""
        about = stored.description
        # A few recent rows say little about their frequency.
        frequency = offered.frequency if 2 * len(offered.rows) > len(stored.standing) else about.frequency
        about = replace(about, frequency=frequency, unit=offered.unit or about.unit, source=self.source(about.name))
        return replace(stored, description=replace(about, file=offered.file, column=offered.column))

    def _load(self, about: Description, name: str) -> StoredSeries:
        """Load a series with the parts of a bar that the study now names, so that naming others loses no history."""
        bar = self.study.series[name].bar or Bar()
        fields = [field for field in about.fields if field not in BAR_FIELDS]
        fields += [*bar.columns, "next_open"] if bar.opens else bar.columns
        return vintages.load(self._database, replace(about, fields=fields), self._undone)

    def _reshaped(self, stored: StoredSeries) -> bool:
        """Tell whether the study now asks for other columns than the stored rows have."""
        sources = stored.description.source, self.source(stored.description.name)
        return any((key in sources[0]) != (key in sources[1]) for key in _SHAPING)

    def _renamed(self, name: str, offered: Series) -> StoredSeries | None:
        """Find the stored series that this one was called before the study renamed it."""
        taken = {stored.description.id for stored in self.series.values()}
        for about in reversed(self._known.values()):
            if about.name not in self.study.series and about.id not in taken and about.source == self.source(name):
                stored = self._load(about, name)
                if not is_another_series(stored, offered.rows):
                    return stored
        return None

    def _new(self, name: str, offered: Series) -> StoredSeries:
        """Begin an empty stored series for an export."""
        number = 1 + max([0, *self._known, *(stored.description.id for stored in self.series.values())])
        lineage = self._earlier[name].description.lineage if name in self._earlier else number
        about = Description(number, lineage, name, {}, list(offered.rows), "", "", offered.frequency, None)
        return StoredSeries(about, as_versions(offered.rows.iloc[:0], "file", ""))

    def _formula(self, name: str) -> object:
        """Describe a series by the stored ones that it is made of, whatever they are now called."""
        spec = self.study.series[name]
        if not spec.derived:
            return self.series[name].description.lineage
        weights = list(spec.sum.values()) if spec.sum else "ratio" if spec.ratio else "product"
        return [weights, spec.scale, [self._formula(part) for part in spec.parts]]


# A date further ahead than this is refused outright. A nearer one is only held back.
MOST_YEARS_AHEAD = 10


def typed_series(name: str, quote: float | str, day: date, series: StoredSeries) -> Series:
    """Turn a typed quote into one row of a stored series."""
    about = series.description
    stored = series.standing
    if "release_date" in stored or stored.date.duplicated().any() or "delivery_month" in stored:
        raise InputError("daily.not_typable", name=name)
    if day.year > max(date.today().year, stored.date.iloc[-1].year) + MOST_YEARS_AHEAD:
        raise InputError("daily.future_quote", date=day)
    if day < stored.date.iloc[0].date():
        raise InputError("daily.early_quote", date=day, first=stored.date.iloc[0])
    # The contract and its open interest are taken to be those of the row before. Its bar is not.
    row = stored[stored.date <= pd.Timestamp(day)].tail(1)
    earlier = stored.value[stored.date <= pd.Timestamp(day)].tail(5)
    value = _number(quote, earlier.median()) if earlier.dtype.kind == "f" else str(quote).strip()
    rows = row.assign(date=np.datetime64(day, "ns"), value=value, row=0)[about.fields]
    if row.date.iloc[0].date() != day:
        rows = rows.assign(**{field: np.nan for field in BAR_FIELDS if field in rows})
    return Series(rows, "", about.column, about.frequency)


def _number(quote: float | str, last: float) -> float:
    """Read a typed number. Whether "2,850" is thousands or a decimal shows from the values before it."""
    if not (readings := amount(quote)):
        raise InputError("daily.not_a_quote", found=str(quote)[:60])
    return min(filter(np.isfinite, readings), key=lambda value: abs(value - last))


def series_in_file(
    path: Path, study: Study, stored: Mapping[str, StoredSeries], asked: Collection[str]
) -> dict[str, Series]:
    """Read the study's series that a file holds, going by its columns.

    Of several series that could be one column, those whose stored rows it agrees with come first. Among a study's
    `targets`, the one `asked` for settles what is left.
    """
    sources = Sources()
    found = {}
    errors = []
    for name in study.sources:
        try:
            found[name] = sources.series(name, study.series[name].model_copy(update={"file": path}))
        except InputError as error:
            errors.append(error)
    # The header that a database or a script gives is seldom that of the vendor's export.
    if fileless := {n: each for n, each in stored.items() if n not in found and not study.series[n].file}:
        with suppress(InputError):
            found |= _by_stored_values(path, study, fileless, {series.column for series in found.values()})
    if not found:
        raise InputError("daily.unknown_file", file=path.name, why=errors[0].message)

    alike = [n for n, series in found.items() if n not in stored or not is_another_series(stored[n], series.rows)]
    claimed = {found[name].column for name in alike}
    return _settled(
        {n: series for n, series in found.items() if n in alike or series.column not in claimed}, path, study, asked
    )


def _by_stored_values(
    path: Path, study: Study, stored: Mapping[str, StoredSeries], taken: Collection[str]
) -> dict[str, Series]:
    """Read each series from the column that repeats most of its stored values. A tie of unlike ones leaves it open."""
    columns = [entry for entry in find_listed_series(path, Source(), {}) if entry.name not in taken]
    # The keys that read the series' own source say nothing of this file.
    cleared = {key: field.default for key, field in Source.model_fields.items() if key != "timezone"}
    found = {}
    for name, each in stored.items():
        counts = [_repeated_rows(each, entry.data.days, entry.data.values) for entry in columns]
        same = [entry for entry, count in zip(columns, counts, strict=True) if count and count == max(counts)]
        # Before the stored rows begin, nothing shows that the column is this series.
        first = each.standing.date.min()
        spans = [entry.data.values[entry.data.days >= first.to_datetime64()] for entry in same]
        if same and all(np.array_equal(span, spans[0]) for span in spans):
            keys = {key: value for key, value in series_keys(same[0]).items() if key in ("column", "sheet")}
            series = Sources().series(name, study.series[name].model_copy(update=cleared | keys | {"file": path}))
            if set(series.rows) == set(each.description.fields):
                found[name] = replace(series, rows=series.rows[series.rows.date >= first].reset_index(drop=True))
    return found


def _repeated_rows(stored: StoredSeries, dates: np.ndarray, values: np.ndarray) -> int:
    """Count the stored values that a column repeats, or give 0 if they are too few. Zeros are no evidence."""
    rows = pd.DataFrame({"date": dates.astype("datetime64[ns]"), "offered": values})
    both = stored.standing.merge(rows, on="date").query("value != 0 or offered != 0")
    equal = int((both.value == both.offered).sum())
    return equal if equal >= max(LEAST_REPEATED_ROWS, REPEATED_SHARE * len(both)) else 0


def _settled(found: dict[str, Series], path: Path, study: Study, asked: Collection[str]) -> dict[str, Series]:
    """Decide by the file's name or the target named, among series that could be the same column, such as "Close"."""
    columns = {
        name: (series.column, str(study.series[name].where), study.series[name].sheet) for name, series in found.items()
    }
    claims = Counter(columns.values())
    named = {name for name in found if (file := study.series[name].file) and fits(path.name, file.name)}
    for target in set(asked) & set(found) if len(asked) == 1 else ():
        rivals = {name for name in found if columns[name] == columns[target]}
        if rivals <= set(study.targets) and not rivals & named:
            named.add(target)
    if open_ := [n for n in found if claims[columns[n]] > 1 and columns[n] not in {columns[other] for other in named}]:
        raise InputError("daily.whose_file", file=path.name, names=open_)
    return {name: series for name, series in found.items() if claims[columns[name]] == 1 or name in named}
