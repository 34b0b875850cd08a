"""A whole study."""

from collections import Counter
from datetime import date
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from orecast.messages import InputError
from orecast.study.alerts import Alerts
from orecast.study.decisions import Buying, Call, Hedge, Selling, Trading, WhatIf, check_names
from orecast.study.keys import Keys
from orecast.study.series import ClockTime, SeriesSpec

LONGEST_HORIZON = 260


class Backtest(Keys):
    start: date | None = None
    end: date | None = None
    refit_every: int | None = Field(default=None, ge=0)


class Study(Keys):
    target: str
    series: dict[str, SeriesSpec]
    targets: tuple[str, ...] = ()
    title: str | None = None
    horizons: tuple[Annotated[int, Field(ge=1, le=LONGEST_HORIZON)], ...] | None = Field(default=None, min_length=1)
    average: Literal["week", "month"] | None = None
    timezone: str = "UTC"
    cutoff: ClockTime | None = None
    calendar: str | None = None
    backtest: Backtest = Backtest()
    warnings: Alerts = Alerts()
    seed: int = Field(default=0, ge=0, lt=2**31)
    simulated: bool = False
    members: tuple[str, ...] | None = None
    tune: bool = False
    # Each model validates its own settings.
    models: dict[str, dict[str, Any]] = Field(default_factory=dict)
    # "ferrous", "soybean" or a file of the user's.
    graph: Literal["ferrous", "soybean"] | Path | None = Field(default=None, union_mode="left_to_right")
    buying: Buying | None = None
    selling: Selling | None = None
    call: Call | None = None
    hedge: Hedge | None = None
    trading: Trading | None = None
    what_if: WhatIf | None = None

    def with_parts(self, *names: str) -> dict[str, SeriesSpec]:
        """Those series, each followed by all that it is derived from. A name that is no series is passed over."""
        found, waiting = {}, list(reversed(names))
        while waiting:
            if (name := waiting.pop()) not in found and name in self.series:
                found[name] = self.series[name]
                waiting += reversed(found[name].parts)
        return found

    @property
    def target_sources(self) -> list[str]:
        """The target, or the series read that it is derived from. The one that gives its dates is first."""
        return [name for name, spec in self.with_parts(self.target).items() if not spec.derived]

    @property
    def sources(self) -> list[str]:
        """Every series that is read, the target's first."""
        read = [name for name, spec in self.series.items() if not spec.derived]
        return list(dict.fromkeys([*self.target_sources, *read]))

    @model_validator(mode="before")
    @classmethod
    def _first_of_targets(cls, keys: Any) -> Any:
        many = isinstance(keys, dict) and isinstance(keys.get("targets"), list | tuple) and keys["targets"]
        return {"target": many[0], **keys} if many else keys

    @model_validator(mode="after")
    def _targets_are_distinct_series(self) -> Self:
        check_names("targets", self.targets, self.series)
        if self.targets and self.target not in self.targets:
            raise InputError("desk.target_and_targets", name=self.target)
        # Each gets a folder, and Windows ignores case.
        if twice := [name for name, count in Counter(map(str.lower, self.targets)).items() if count > 1]:
            raise InputError("desk.same_target", name=twice[0])
        return self

    @model_validator(mode="after")
    def _decisions_name_its_series(self) -> Self:
        check_names("hedge.futures", self.hedge.futures if self.hedge else (), self.series)
        check_names("what_if", self.what_if.changes if self.what_if else (), self.series)
        return self
