"""A series of the EIA's second API, by its series ID. See https://www.eia.gov/opendata/documentation.php."""

from datetime import date
from typing import Any

import pandas as pd

from orecast.io.fetch.request import Request, download_json, service_address

ADDRESS = "https://api.eia.gov/v2"
PAGE = 5000


def fetch(request: Request) -> pd.DataFrame:
    """Fetch every page. The EIA only warns when it cuts a reply short, so the rows are counted against its total."""
    code = request.remote.query.upper()
    url = f"{service_address('EIA', ADDRESS)}/seriesid/{code}"
    fixed = {"api_key": request.secret("ORECAST_EIA_KEY"), "sort[0][column]": "period", "sort[0][direction]": "asc"}
    if request.since:
        fixed["start"] = _period(request.since, code[-1])
    rows: list[dict[str, Any]] = []
    while True:
        reply = download_json(request, url, params=fixed | {"length": PAGE, "offset": len(rows)})["response"]
        rows += reply["data"]
        if len(rows) >= (total := int(reply["total"])) or not reply["data"]:
            break
    # Pages that overlap have also left rows out.
    if (count := len({str(row["period"]) for row in rows})) < total:
        raise request.error("sources.cut_short", count=count, total=total)
    if not rows:
        return pd.DataFrame()
    # Most data sets call their figure "value". The others name it, and give its unit under that name.
    field = next((name.removesuffix("-units") for name in rows[0] if name.endswith("-units")), "value")
    table = pd.DataFrame({"date": [str(row["period"]) for row in rows], "value": [row[field] for row in rows]})
    unit = rows[0].get(f"{field}-units") or rows[0].get("units")
    table["value"] = pd.to_numeric(table.value, errors="coerce")
    return table.assign(unit=unit) if unit else table


def _period(day: date, frequency: str) -> str:
    """Write the period that holds a day, for the frequency that ends a series ID."""
    periods = {"A": f"{day:%Y}", "Q": f"{day:%Y}-Q{(day.month + 2) // 3}", "M": f"{day:%Y-%m}"}
    return periods.get(frequency, str(day))
