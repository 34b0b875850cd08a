"""A series of FRED, with each of ALFRED's vintages as a release. See https://fred.stlouisfed.org/docs/api/fred/."""

from datetime import date, timedelta
from typing import Any

import pandas as pd

from orecast.io.fetch.request import Request, download_json, service_address

ADDRESS = "https://api.stlouisfed.org/fred"
# FRED's own limits, and its names for the ends of time. It refuses a period that holds over 2,000 vintages.
VINTAGES_AT_A_TIME = 1990
PAGE = {"vintagedates": 10_000, "observations": 100_000}
FIRST_DAY = "1776-07-04"
LAST_DAY = "9999-12-31"
MISSING = "."


def fetch(request: Request) -> pd.DataFrame:
    """Fetch each value as it was first published, and again whenever it was revised."""
    wanted = request.remote.since
    if not request.remote.vintages:
        rows = _observations(request, observation_start=str(request.since or FIRST_DAY))
        return rows.dropna()[["date", "value"]]

    # A later fetch asks for recent vintages and not for recent dates, since a revision may reach far back.
    known_until = str(request.since - timedelta(days=1)) if request.since and request.since != wanted else FIRST_DAY
    vintages = _pages(request, "vintagedates", "vintage_dates", realtime_start=known_until, realtime_end=LAST_DAY)
    starts = [known_until, *vintages[VINTAGES_AT_A_TIME::VINTAGES_AT_A_TIME]]
    ends = [*(str(date.fromisoformat(start) - timedelta(days=1)) for start in starts[1:]), LAST_DAY]
    rows = pd.concat(
        _observations(request, realtime_start=start, realtime_end=end, observation_start=str(wanted or FIRST_DAY))
        for start, end in zip(starts, ends, strict=True)
    ).sort_values(["date", "release_date"], ignore_index=True)
    # FRED dates a value that is older than the period asked for at that period's start. It is no new release.
    repeats = rows.value == rows.groupby("date").value.shift()
    return rows[~repeats & (rows.release_date > known_until)].dropna().reset_index(drop=True)


def _observations(request: Request, **parameters: str) -> pd.DataFrame:
    """Fetch the observations of one real-time period."""
    found = _pages(request, "observations", "observations", **parameters)
    rows = pd.DataFrame(found, columns=["date", "realtime_start", "value"])
    values = rows.value.mask(rows.value == MISSING).astype(float)
    return rows.assign(value=values).rename(columns={"realtime_start": "release_date"})


def _pages(request: Request, route: str, field: str, **parameters: str) -> list[Any]:
    """Fetch every page of one of a series' lists."""
    url = f"{service_address('FRED', ADDRESS)}/series/{route}"
    fixed = {"series_id": request.remote.query, "api_key": request.secret("ORECAST_FRED_KEY"), "file_type": "json"}
    items: list[Any] = []
    while True:
        reply = download_json(request, url, params=fixed | parameters | {"limit": PAGE[route], "offset": len(items)})
        items += reply[field]
        if len(items) >= reply["count"]:
            return items
        if not reply[field]:
            raise request.error("sources.cut_short", count=len(items), total=reply["count"])
