"""One `[series.NAME]` table: its source, its timing and what is done to it."""

from datetime import time

from orecast.study.source import Source


class SeriesSpec(Source):
    released: time = time(23, 59)
    timezone: str | None = None
    lag_days: int | None = None
    market: str | None = None
    unit: str | None = None
