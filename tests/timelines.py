"""Small studies from pandas objects, for the timeline's tests."""

from pathlib import Path

import numpy as np
import pandas as pd

from orecast.config.study import make_study
from orecast.io.series import Series
from orecast.panel.build import build_timeline


def series(dates, values=None, frequency="daily", file=None, **columns):
    """Without values, it counts up from 100."""
    values = 100.0 + np.arange(len(dates)) if values is None else np.asarray(values)
    rows = pd.DataFrame({"date": pd.to_datetime(dates), "value": values, "row": np.arange(len(dates)) + 2, **columns})
    if values.dtype.kind == "i":
        rows["value"] = rows["value"].astype(float)
    if "release_date" in rows:
        rows["release_date"] = pd.to_datetime(rows["release_date"])
    return Series(rows.sort_values("date", kind="stable"), file or f"{frequency}.csv", "value", frequency)


def timeline(data, keys=None, as_of=None, **top):
    """The first series is the target unless `top` names one. `keys` holds each series' table."""
    tables = {name: {} for name in data} | (keys or {})
    study = make_study({"target": next(iter(tables)), "series": tables, **top}, Path(), "study.toml")
    return build_timeline(study, data, pd.Timestamp(as_of).date() if as_of else None)


def at(made, origin, name, field="quoted"):
    panel = made.panel
    names = [column.name for column in panel.columns if field != "recent" or column.frequency == "daily"]
    return getattr(panel, field)[text(panel.origins).index(origin), names.index(name)]


def text(dates):
    return np.asarray(dates, "datetime64[D]").astype(str).tolist()


def kinds(made):
    return [(finding.series, finding.kind, finding.row) for finding in made.findings]


def weekdays(start, count):
    return pd.bdate_range(start, periods=count)
