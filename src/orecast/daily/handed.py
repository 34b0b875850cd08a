"""Today's data when it is not where the study says: a typed quote, or a file under any name."""

from collections import Counter
from datetime import date
from pathlib import Path

import numpy as np
import pandas as pd

from orecast.daily.holdings import Holdings
from orecast.daily.likeness import unlikeness
from orecast.messages import InputError
from orecast.reading.exports import fits
from orecast.reading.frequencies import SPECS
from orecast.reading.numbers import amount
from orecast.reading.series import Series
from orecast.reading.sources import Sources
from orecast.store.vintages import Vintages
from orecast.study.study import Study


def typed(name: str, quote: float | str, day: date, held: Vintages | None) -> Series:
    if not held:
        raise InputError("daily.nothing_to_add_to", name=name)
    about, stored = held.description, held.standing
    if "release_date" in stored or stored.date.duplicated().any() or "delivery_month" in stored:
        raise InputError("daily.not_typable", name=name)
    # A mistyped year would stand in the way of every real quote after it.
    if (day - max(date.today(), stored.date.iloc[-1].date())).days > min(SPECS[about.frequency].spacing, 366):
        raise InputError("daily.future_quote", date=day)
    if day < stored.date.iloc[0].date():
        raise InputError("daily.early_quote", date=day, first=stored.date.iloc[0])
    # The contract and its open interest are taken to be those of the row before.
    row = stored[stored.date <= pd.Timestamp(day)].tail(1)
    value = _number(quote, row.value.iloc[0]) if stored.value.dtype.kind == "f" else str(quote).strip()
    rows = row.assign(date=np.datetime64(day, "ns"), value=value, row=0)[about.fields]
    return Series(rows, about.file, about.column, about.frequency)


def _number(quote: float | str, last: float) -> float:
    """Whether "2,850" is thousands or a decimal shows from the value before it."""
    if not (readings := amount(quote)):
        raise InputError("daily.not_a_quote", found=str(quote)[:60])
    return min(filter(np.isfinite, readings), key=lambda value: abs(value - last))


def dropped(path: Path, holdings: Holdings) -> dict[str, Series]:
    """The study's series that this file holds: it has their columns, and agrees with their stored rows."""
    sources, found, unlike, unread = Sources(), {}, [], []
    for name in holdings.study.sources:
        try:
            series = sources.series(name, holdings.study.series[name].model_copy(update={"file": path}))
        except InputError as error:
            unread.append(InputError("daily.unknown_file", file=path.name, why=error.message))
            continue
        if name in holdings.series and (how := unlikeness(holdings.series[name], series)):
            unlike.append(InputError("daily.another_series", file=path.name, name=name, how=how))
        else:
            found[name] = series
    if not found:
        raise (unlike + unread)[0]
    return _settled(found, path, holdings.study)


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
