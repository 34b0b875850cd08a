"""The keys of `[series.NAME]` that say where its rows are."""

from pathlib import Path
from typing import Literal

from orecast.study.keys import Keys


class Source(Keys):
    file: Path | None = None
    column: str | None = None
    sheet: str | None = None
    encoding: str | None = None
    date_format: str | None = None
    decimal: Literal[".", ","] | None = None
    where: dict[str, str] | None = None
    contract: str | None = None
    open_interest: str | None = None
    release_date: str | None = None
    delivery_months: dict[int, str] | None = None
    kind: Literal["number", "category"] = "number"
