"""A whole study."""

from collections import Counter
from collections.abc import Mapping
from datetime import date
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from orecast.messages import InputError
from orecast.study.alerts import Alerts
from orecast.study.decisions import Buying, Call, Hedge, Selling, Trading, WhatIf, check_names
from orecast.study.keys import Keys
from orecast.study.series import ClockTime, SeriesSpec
from orecast.study.validation import as_input_error, validate

LONGEST_HORIZON = 260


class Backtest(Keys):
    start: date | None = None
    end: date | None = None
    refit_every: int | None = Field(default=None, ge=0)


class Study(Keys):
    """A study file's keys, validated. `Study(**keys)` takes the same keys, and raises `InputError` for a bad one."""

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

    def __init__(self, **keys: Any) -> None:
        with as_input_error(type(self), keys):
            super().__init__(**keys)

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


def with_tables(study: Study, **tables: Mapping[str, Any]) -> Study:
    """The study with these keys laid over its decision tables, checked as a study file's are."""
    keys = {name: getattr(study, name) for name in study.model_fields_set}
    for name, table in tables.items():
        keys[name] = {**(keys[name].model_dump(exclude_unset=True) if keys.get(name) else {}), **table}
    return validate(type(study), keys, "study")


def with_today(
    study: Study,
    stock: float | None = None,
    sale_stock: float | None = None,
    changes: Mapping[str, float | str] | None = None,
) -> Study:
    """`stock` is the buying plan's, or the selling plan's in a study that only sells."""
    tables: dict[str, Any] = {plan: {"stock_today": count} for plan, count in by_plan(study, stock, sale_stock).items()}
    tables |= {"what_if": {"changes": changes}} if changes else {}
    return with_tables(study, **tables) if tables else study


def by_plan(study: Study, stock: float | None, sale_stock: float | None) -> dict[str, float]:
    """Name the plan that each given stock is for."""
    given = {"buying" if study.buying or not study.selling else "selling": stock}
    given |= {} if sale_stock is None else {"selling": sale_stock}
    counts = {plan: count for plan, count in given.items() if count is not None}
    if absent := [plan for plan in counts if not getattr(study, plan)]:
        raise InputError("plans.no_table", table=absent[0])
    return counts
