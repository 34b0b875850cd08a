"""A whole study."""

from datetime import date
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from orecast.study.alerts import Alerts
from orecast.study.decisions import Buying, Call, Hedge, Selling, Trading, WhatIf, check_names
from orecast.study.keys import Keys
from orecast.study.series import ClockTime, SeriesSpec

LONGEST_HORIZON = 260


class Backtest(Keys):
    start: date | None = None
    end: date | None = None
    refit_every: int | None = Field(None, ge=0)


class Study(Keys):
    target: str
    series: dict[str, SeriesSpec]
    title: str | None = None
    horizons: tuple[Annotated[int, Field(ge=1, le=LONGEST_HORIZON)], ...] | None = Field(None, min_length=1)
    average: Literal["week", "month"] | None = None
    timezone: str = "UTC"
    cutoff: ClockTime | None = None
    calendar: str | None = None
    backtest: Backtest = Backtest()
    warnings: Alerts = Alerts()
    seed: int = Field(0, ge=0, lt=2**31)
    simulated: bool = False
    members: tuple[str, ...] | None = None
    tune: bool = False
    # Each model validates its own settings.
    models: dict[str, dict[str, Any]] = Field(default_factory=dict)
    # "ferrous", "soybean" or a file of the user's.
    graph: Literal["ferrous", "soybean"] | Path | None = Field(None, union_mode="left_to_right")
    buying: Buying | None = None
    selling: Selling | None = None
    call: Call | None = None
    hedge: Hedge | None = None
    trading: Trading | None = None
    what_if: WhatIf | None = None

    @model_validator(mode="after")
    def _decisions_name_its_series(self) -> Self:
        check_names("hedge.futures", self.hedge.futures if self.hedge else (), self.series)
        check_names("what_if", self.what_if.changes if self.what_if else (), self.series)
        return self
