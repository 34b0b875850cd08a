"""Today's data when it is not where the study says: a typed quote, or a file under any name."""

from collections import Counter
from datetime import date
from pathlib import Path

import numpy as np
import pandas as pd

from orecast.daily.gate import is_another_series
from orecast.daily.stored_series import SeriesCatalogue
from orecast.messages import InputError
from orecast.reading.exports import fits
from orecast.reading.numbers import amount
from orecast.reading.series import Series
from orecast.reading.sources import Sources
from orecast.store.vintages import StoredSeries
from orecast.study.study import Study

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
    # The contract and its open interest are taken to be those of the row before.
    row = stored[stored.date <= pd.Timestamp(day)].tail(1)
    earlier = stored.value[stored.date <= pd.Timestamp(day)].tail(5)
    value = _number(quote, earlier.median()) if earlier.dtype.kind == "f" else str(quote).strip()
    rows = row.assign(date=np.datetime64(day, "ns"), value=value, row=0)[about.fields]
    return Series(rows, "", about.column, about.frequency)


def _number(quote: float | str, last: float) -> float:
    """Read a typed number. Whether "2,850" is thousands or a decimal shows from the values before it."""
    if not (readings := amount(quote)):
        raise InputError("daily.not_a_quote", found=str(quote)[:60])
    return min(filter(np.isfinite, readings), key=lambda value: abs(value - last))


def series_in_file(path: Path, catalogue: SeriesCatalogue) -> dict[str, Series]:
    """Read the study's series that a file holds, going by its columns.

    Of several series that could be one column, those whose stored rows it agrees with come first.
    """
    study = catalogue.study
    sources = Sources()
    found = {}
    errors = []
    for name in study.sources:
        try:
            found[name] = sources.series(name, study.series[name].model_copy(update={"file": path}))
        except InputError as error:
            errors.append(error)
    if not found:
        raise InputError("daily.unknown_file", file=path.name, why=errors[0].message)

    stored = catalogue.series
    alike = [n for n, series in found.items() if n not in stored or not is_another_series(stored[n], series.rows)]
    claimed = {found[name].column for name in alike}
    return _settled(
        {n: series for n, series in found.items() if n in alike or series.column not in claimed}, path, study
    )


def _settled(found: dict[str, Series], path: Path, study: Study) -> dict[str, Series]:
    """Many exports have a column called "Close". Where several series could be that column, the file's name decides."""
    columns = {
        name: (series.column, str(study.series[name].where), study.series[name].sheet) for name, series in found.items()
    }
    claims = Counter(columns.values())
    named = {name for name in found if (file := study.series[name].file) and fits(path.name, file.name)}
    if open_ := [n for n in found if claims[columns[n]] > 1 and columns[n] not in {columns[other] for other in named}]:
        raise InputError("daily.whose_file", file=path.name, names=open_)
    return {name: series for name, series in found.items() if claims[columns[name]] == 1 or name in named}
