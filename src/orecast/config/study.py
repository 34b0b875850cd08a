"""A whole study: its keys, reading it from a file, and narrowing it to one of its targets."""

import hashlib
import os
import re
import tomllib
from collections import Counter
from collections.abc import Collection, Mapping
from datetime import date
from itertools import pairwise
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from orecast.config.base import Config, as_input_error, validate
from orecast.config.decisions import (
    BuyingConfig,
    CallConfig,
    Change,
    HedgeConfig,
    OutlookConfig,
    SellingConfig,
    TradingConfig,
    View,
    WarningsConfig,
    WhatIfConfig,
    check_names,
)
from orecast.config.remote import Remote
from orecast.config.series import ClockTime, SeriesSpec
from orecast.config.text import DEVICE, decoded, nearest, read_bytes, resolve_name
from orecast.config.yard import PLANS, check_mix_keys, seen_from, spell_out
from orecast.messages import InputError, Message

LONGEST_HORIZON = 260
# How many of the other `targets` a target reads. The limit keeps time and memory in proportion to their count.
MOST_NEIGHBOURS = 16
# A longer list of `targets` is fitted in pools of so many, and its last pool takes up to half as many more. More
# would teach the pooled model next to nothing, and a pool must fit in memory.
POOL_SIZE = 50
# As many lines as a chart can tell apart beside the forecast's.
MOST_SCENARIOS = 5


class BacktestConfig(Config):
    """The `[backtest]` table."""

    start: date | None = None
    end: date | None = None
    refit_every: int | None = Field(default=None, ge=0)


class Study(Config):
    """A study file's keys, validated. `Study(**keys)` takes the same keys, and raises `InputError` for a bad one."""

    target: str
    series: dict[str, SeriesSpec]
    targets: tuple[str, ...] = ()
    title: str | None = None
    horizons: tuple[Annotated[int, Field(ge=1, le=LONGEST_HORIZON)], ...] | None = Field(default=None, min_length=1)
    average: Literal["week", "month", "quarter", "year"] | None = None
    timezone: str = "UTC"
    cutoff: ClockTime | None = None
    calendar: str | None = None
    backtest: BacktestConfig = BacktestConfig()
    warnings: WarningsConfig = WarningsConfig()
    seed: int = Field(default=0, ge=0, lt=2**31)
    simulated: bool = False
    members: tuple[str, ...] | None = None
    tune: bool = False
    # Each model validates its own settings.
    models: dict[str, dict[str, Any]] = Field(default_factory=dict)
    # "ferrous", "soybean" or a file of the user's.
    graph: Literal["ferrous", "soybean"] | Path | None = Field(default=None, union_mode="left_to_right")
    buying: BuyingConfig | None = None
    selling: SellingConfig | None = None
    call: CallConfig | None = None
    hedge: HedgeConfig | None = None
    outlook: OutlookConfig | None = None
    trading: TradingConfig | None = None
    what_if: WhatIfConfig | None = None
    # Each named scenario's changes, by series.
    scenarios: dict[str, dict[str, Change]] | None = Field(default=None, max_length=MOST_SCENARIOS)
    # The user's own forecasts, oldest first. An update adds those in the store.
    views: tuple[View, ...] | None = None

    def __init__(self, **keys: Any) -> None:
        with as_input_error(type(self), keys):
            super().__init__(**keys)

    def with_parts(self, *names: str) -> dict[str, SeriesSpec]:
        """Select these series, each followed by all that it is derived from. An unknown name is passed over."""
        found = {}
        waiting = list(reversed(names))
        while waiting:
            if (name := waiting.pop()) not in found and name in self.series:
                found[name] = self.series[name]
                waiting += reversed(found[name].parts)
        return found

    def with_targets(self, others: Collection[str]) -> Self:
        """Narrow the study to its target, these others of its `targets`, and the drivers that they all share."""
        kept = self.with_parts(self.target, *others, *self.decided, *(set(self.series) - set(self.targets)))
        series = {name: spec for name, spec in self.series.items() if name in kept}
        targets = tuple(name for name in self.targets if name == self.target or name in others)
        return self.model_copy(update={"series": series, "targets": targets}) if self.targets else self

    @property
    def pools(self) -> list[tuple[str, ...]]:
        """The targets in the groups that are fitted together, in the order listed."""
        targets = self.targets or (self.target,)
        starts = range(0, max(len(targets) - POOL_SIZE // 2, 1), POOL_SIZE)
        return [targets[start:stop] for start, stop in pairwise([*starts, len(targets)])]

    def pool_of(self, target: str) -> tuple[str, ...]:
        """List the targets that are fitted together with this one."""
        return next((pool for pool in self.pools if target in pool), (target,))

    @property
    def units_of_work(self) -> list[tuple[str, ...]]:
        """The targets in groups that need nothing of each other: the pools, unless they share a yard's limits."""
        shares_limits = any(table.together for side in PLANS if (table := getattr(self, side)))
        return [self.targets or (self.target,)] if shares_limits else self.pools

    def with_neighbours(self) -> Self:
        """Narrow the study to the series that its target reads: of its pool, those listed nearest to it."""
        places = {name: place for place, name in enumerate(self.pool_of(self.target))}
        nearest_first = sorted(places, key=lambda name: abs(places[name] - places[self.target]))
        return self.with_targets(nearest_first[: MOST_NEIGHBOURS + 1])

    @property
    def decided(self) -> list[str]:
        """The series that the hedge, the what-if, the scenarios and the outlook name."""
        curve = [self.outlook.curve] if self.outlook and self.outlook.curve else []
        changes = [self.what_if.changes if self.what_if else {}, *(self.scenarios or {}).values()]
        return [*(self.hedge.futures if self.hedge else ()), *(name for each in changes for name in each), *curve]

    @property
    def heading(self) -> str:
        """The title, with the target where there are many; or else the target alone."""
        if self.title and len(self.targets) > 1:
            return f"{self.title} · {self.target}"
        return self.title or self.target

    @property
    def target_sources(self) -> list[str]:
        """The target, or the series read that it is derived from. The one that gives its dates is first."""
        return [name for name, spec in self.with_parts(self.target).items() if not spec.derived]

    @property
    def averages_rows(self) -> bool:
        """Its averages are read from forecasts of the target's own rows. Only weeks are many enough to be modelled."""
        return self.average not in (None, "week")

    @property
    def is_margin(self) -> bool:
        """The target is one price less others."""
        return any(weight < 0 for weight in (self.series[self.target].sum or {}).values())

    @property
    def all_target_sources(self) -> list[str]:
        """The series read that are any of its targets, or that one is derived from."""
        return [name for name, spec in self.with_parts(*self.targets or [self.target]).items() if not spec.derived]

    @property
    def sources(self) -> list[str]:
        """Every series that is read, the target's first."""
        read = [name for name, spec in self.series.items() if not spec.derived]
        return list(dict.fromkeys([*self.target_sources, *read]))

    @property
    def remotes(self) -> dict[str, Remote]:
        """The request of each series that is fetched."""
        return {name: remote for name, spec in self.series.items() if (remote := spec.remote)}

    @model_validator(mode="before")
    @classmethod
    def _for_each_target(cls, keys: Any) -> Any:
        """Make the first of `targets` the `target`, unless one is stated, and give each target its plans' keys."""
        if not isinstance(keys, dict):
            return keys
        many = keys["targets"] if isinstance(keys.get("targets"), list | tuple) else ()
        keys = {"target": many[0], **keys} if many else keys
        targets: Any = many or [keys.get("target")]
        if not all(isinstance(name, str) for name in (keys.get("target"), *targets)):
            return keys
        return keys | {side: spell_out(side, keys[side], keys["target"], targets) for side in PLANS if side in keys}

    @model_validator(mode="after")
    def _plan_keys_have_effect(self) -> Self:
        """Refuse keys of the buying plan that it would not read."""
        if self.buying:
            check_mix_keys(self.buying)
        return self

    @model_validator(mode="after")
    def _targets_are_distinct_series(self) -> Self:
        """Refuse `targets` that are no series, or whose names differ only in case."""
        check_names("targets", self.targets, self.series)
        if self.targets and self.target not in self.targets:
            raise InputError("desk.target_and_targets", name=self.target)
        # Each gets a folder, and Windows ignores case.
        if twice := [name for name, count in Counter(map(str.lower, self.targets)).items() if count > 1]:
            raise InputError("desk.same_target", name=twice[0])
        return self

    @model_validator(mode="after")
    def _decisions_name_its_series(self) -> Self:
        """Refuse a decision that names an unknown series."""
        check_names("outlook.curve", [self.outlook.curve] if self.outlook and self.outlook.curve else (), self.series)
        check_names("hedge.futures", self.hedge.futures if self.hedge else (), self.series)
        check_names("what_if", self.what_if.changes if self.what_if else (), self.series)
        for name, changes in (self.scenarios or {}).items():
            check_names(f"scenarios.{name}", changes, self.series)
        return self


def without_average(study: Study) -> Study:
    """Turn a study of averages into one of the target's own rows, at their default horizons."""
    return study.model_copy(update={"average": None, "horizons": None})


def with_tables(study: Study, **tables: Mapping[str, Any]) -> Study:
    """Lay these keys over the study's decision tables, and check them as a study file's are."""
    keys = {name: getattr(study, name) for name in study.model_fields_set}
    for name, table in tables.items():
        keys[name] = {**(keys[name].model_dump(exclude_unset=True) if keys.get(name) else {}), **table}
        if name in PLANS and study.target in (each := keys[name].get("each") or {}):
            each[study.target] |= table
    return validate(type(study), keys, "study")


def with_today(
    study: Study,
    stock: float | None = None,
    sale_stock: float | None = None,
    changes: Mapping[str, float | str] | None = None,
) -> Study:
    """Give the study today's stocks and a what-if. `stock` is the selling plan's in a study that only sells."""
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


MAX_STUDY_MB = 1
MAX_SERIES = 500
MAX_TARGETS = 2000


def load_study(path: Path) -> Study:
    """Read and validate a study file."""
    text = decoded(read_bytes(path, MAX_STUDY_MB), path.name)
    return make_study(_parsed(text, path.name), path.parent, path.name)


def make_study(keys: Mapping[str, Any], folder: Path, origin: str) -> Study:
    """Validate a study's keys, and make its paths absolute. `origin` is what messages call it."""
    study = validate(Study, keys, origin)
    if len(study.targets) > MAX_TARGETS:
        raise InputError("study.too_many_targets", file=origin, count=len(study.targets), limit=MAX_TARGETS)
    if (count := len(study.series) - len(study.targets)) > MAX_SERIES:
        raise InputError("study.too_many_series", file=origin, count=count, limit=MAX_SERIES)
    series = {
        name: spec.model_copy(update={"file": _absolute(spec.file, folder, origin)}) if spec.file else spec
        for name, spec in study.series.items()
    }
    series = {name: spec.beside(folder) if spec.database else spec for name, spec in series.items()}
    if "timezone" in study.model_fields_set:
        series = {name: spec.within(study.timezone) for name, spec in series.items()}
    graph = _absolute(study.graph, folder, origin) if isinstance(study.graph, Path) else study.graph
    return study.model_copy(update={"series": series, "graph": graph, "target": _target(study, origin)})


def _target(study: Study, origin: str) -> str:
    """Find the series that the study's `target` means."""
    if (name := resolve_name(study.target, study.series)) is None:
        raise InputError("study.no_target", file=origin, name=study.target, nearest=nearest(study.target, study.series))
    return name


def _absolute(path: Path, folder: Path, origin: str) -> Path:
    """Resolve a path as the user typed it against the study's folder."""
    # In double quotes, TOML reads the "\n" of "data\new.csv" as a line break.
    if not str(path).replace("\u3000", " ").replace("\xa0", " ").isprintable():
        raise InputError("study.escaped_path", file=origin, path=repr(str(path)))
    # A study written on Windows also runs elsewhere.
    typed = os.path.expanduser(str(path).replace("\\", "/"))  # noqa: PTH111 - Path.expanduser raises on "~name"
    return (folder / typed).absolute()


def _parsed(text: str, file: str) -> dict[str, Any]:
    """Parse a study's TOML, and name the line and the likely cause of a syntax error."""
    lines = re.split(r"\r\n|\r|\n", text)
    try:
        return tomllib.loads("\n".join(lines))
    except (ValueError, RecursionError) as error:
        place = re.search(r"at line (\d+)", str(error))
        number = int(place[1]) if place else len(lines)
        line = lines[number - 1].strip()[:200]
        hint = Message(_syntax_hint(line, str(error)))
        raise InputError("study.syntax", file=file, line=number, text=line, hint=hint) from None


def _syntax_hint(line: str, error: str) -> str:
    """Choose the message key of the likeliest cause of a syntax error on this line."""
    unquoted = re.sub(r""""[^"]*"|'[^']*'|#.*""", "", line)
    if "overwrite" in error or "twice" in error:
        return "study.hint_twice"
    if "\\" in line:
        return "study.hint_backslash"
    if re.search("[“”‘’＝，［］【】：＃\u3000\xa0]", unquoted):
        return "study.hint_punctuation"
    if not unquoted.partition("=")[0].isascii():
        return "study.hint_quote_name"
    return "study.hint_form"


def for_target(study: Study, wanted: str) -> Study:
    """Turn a study to one target. Its other `targets` are fitted with it, and are among its drivers."""
    offered = study.targets or tuple(study.series)
    if (name := resolve_name(wanted, offered)) is None:
        raise InputError("desk.unknown_target", name=wanted, nearest=nearest(wanted, offered))
    if not study.targets:
        # The title was written for the study's own target.
        return study if name == study.target else study.model_copy(update={"target": name, "title": None})
    plans = {side: seen_from(table, name) for side in PLANS if (table := getattr(study, side))}
    return study.model_copy(update={"target": name, **plans})


def file_name(name: str) -> str:
    """Turn a name into one that any system takes for a file or folder, and that no other name shares."""
    plain = re.sub(r"[^\w-]+", "_", name)[:60]
    if plain == name and not DEVICE.fullmatch(name):
        return name
    return f"{plain}-{hashlib.sha256(name.encode()).hexdigest()[:6]}"
