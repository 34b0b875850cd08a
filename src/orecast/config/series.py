"""One `[series.NAME]` table: where its rows are, its timing, and what is done to it."""

import re
import unicodedata
from datetime import date, time
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, PrivateAttr, field_validator, model_validator
from pydantic_core import PydanticKnownError

from orecast.config.base import Config
from orecast.config.remote import KINDS, Remote, check_code, check_database, check_sql, check_url, implied_keys
from orecast.messages import InputError


def _as_text(value: Any) -> Any:
    """Take a whole number for text, since a header or code such as 2405 is often typed without quotes."""
    return str(value) if type(value) is int else value


Name = Annotated[str, BeforeValidator(_as_text)]


def _as_typed(value: Any) -> Any:
    """Read a clock time as people write it: 9:30, or with a Chinese keyboard's full-width colon."""
    # pydantic would read `released = 17` as seventeen seconds past midnight, and so let a value be seen early.
    if re.fullmatch(r"[\d.]+", str(value)):
        raise PydanticKnownError("time_type")
    return re.sub(r"^(?=\d:)", "0", unicodedata.normalize("NFKC", value).strip()) if isinstance(value, str) else value


def _without_offset(value: time) -> time:
    """Refuse a clock time that has a UTC offset."""
    if value.tzinfo:
        raise InputError("timeline.not_a_clock_time", found=value.isoformat("minutes"))
    return value


ClockTime = Annotated[time, BeforeValidator(_as_typed), AfterValidator(_without_offset)]


BAR_PARTS = ("open", "high", "low", "settle")


class Bar(Config):
    """The other columns of a futures bar, beside the series' own close, and when its sessions open."""

    open: Name | None = None
    high: Name | None = None
    low: Name | None = None
    settle: Name | None = None
    # In the series' zone. A time after `released` is that of a night session, on the evening before the bar's date.
    opens: ClockTime | None = None
    # The first date after which sessions opened at that time.
    opens_since: date | None = None

    @property
    def columns(self) -> dict[str, str]:
        """The headers that are named, by part."""
        return {part: header for part in BAR_PARTS if (header := getattr(self, part))}

    @model_validator(mode="after")
    def _keys_fit_together(self) -> Self:
        """Refuse a time of opening with no column of opens, and its first date with no time."""
        for key, needed in (("opens", "open"), ("opens_since", "opens")):
            if getattr(self, key) and not getattr(self, needed):
                raise InputError("timeline.key_needs", key=key, others=[needed])
        return self


class Source(Config):
    """The keys that say where a series' rows are, and how to read them."""

    file: Path | None = None
    # In place of `file`, one of these. `url` and `database` may name a variable that holds the address.
    url: str | None = None
    sql: str | None = None
    database: str | None = None
    fred: str | None = None
    eia: str | None = None
    akshare: str | None = None
    tushare: str | None = None
    # The first date that is fetched, the deadline in seconds, and whether FRED gives its revisions.
    since: date | None = None
    timeout: float | None = Field(default=None, gt=0, le=3600)
    vintages: bool = True

    column: Name | None = None
    sheet: Name | None = None
    encoding: str | None = None
    date_column: Name | None = None
    date_format: str | None = None
    decimal: Literal[".", ","] | None = None
    # Which row to keep, counting from the top of the file, when a date has several values.
    repeated: Literal["first", "last"] | None = None
    where: dict[str, Name] | None = None
    contract: Name | None = None
    open_interest: Name | None = None
    bar: Bar | None = None
    release_date: Name | None = None
    delivery_months: dict[Annotated[int, Field(ge=1, le=12)], Name] | None = None
    kind: Literal["number", "category"] = "number"
    timezone: str | None = None

    _study_timezone: str | None = PrivateAttr(default=None)
    _study_folder: Path | None = PrivateAttr(default=None)

    @property
    def remote(self) -> Remote | None:
        """Give the request that fetches this series, unless it is read from a file."""
        kind = next((kind for kind in KINDS if getattr(self, kind) is not None), None)
        if kind is None or self.file:
            return None
        query = getattr(self, kind)
        return Remote(kind, query, self.database, self.since, self.timeout, self.vintages, self._study_folder)

    def beside(self, folder: Path) -> Self:
        """Copy these keys for a study in this folder."""
        copy = self.model_copy()
        copy._study_folder = folder.absolute()
        return copy

    @property
    def study_timezone(self) -> str | None:
        """Give the zone that the whole study states, in which UTC timestamps are dated if the series has none."""
        return self._study_timezone

    def within(self, study_timezone: str | None) -> Self:
        """Copy these keys for a study that states this zone."""
        copy = self.model_copy()
        copy._study_timezone = study_timezone
        return copy

    @property
    def day_ends(self) -> time | None:
        """Give the time after which an intraday bar cannot be the day's value, if there is one."""
        return None

    @model_validator(mode="before")
    @classmethod
    def _with_implied_keys(cls, keys: Any) -> Any:
        """Fill in the columns and the clock of a data service, where they are not stated."""
        if not isinstance(keys, dict):
            return keys
        return {key: value for key, value in implied_keys(keys).items() if key in cls.model_fields} | keys

    @model_validator(mode="after")
    def _has_one_safe_source(self) -> Self:
        """Refuse two sources, half of one, and one that holds a secret or would write."""
        stated = [key for key in ("file", *KINDS) if getattr(self, key) is not None]
        if len(stated) > 1:
            raise InputError("timeline.keys_clash", key=stated[0], other=stated[1])
        self._needs(("sql",), ("database",))
        self._needs(("database",), ("sql",))
        self._needs(("since", "timeout"), KINDS)
        self._needs(("vintages",), ("fred",))
        if self.url is not None:
            check_url(self.url)
        elif self.sql is not None:
            check_database(self.database or "")
            check_sql(self.sql)
        elif self.remote:
            check_code(self.remote.kind, self.remote.query)
        return self

    @field_validator("encoding")
    @classmethod
    def _known_encoding(cls, name: str | None) -> str | None:
        """Refuse an encoding that Python does not know."""
        try:
            "".encode(name or "utf-8")
        except (LookupError, ValueError):
            raise InputError("study.unknown_encoding", name=name) from None
        return name

    @field_validator("date_format")
    @classmethod
    def _has_year(cls, form: str | None) -> str | None:
        """Refuse a date format with no year."""
        if form is not None and "%y" not in form.lower():
            raise InputError("study.bad_date_format", found=form)
        return form

    def _stated(self, keys: tuple[str, ...]) -> list[str]:
        """Select the keys whose values are not their defaults."""
        return [key for key in keys if getattr(self, key) != type(self).model_fields[key].default]

    def _needs(self, keys: tuple[str, ...], others: tuple[str, ...]) -> None:
        """Refuse any of `keys` without one of `others`."""
        if (stated := self._stated(keys)) and not self._stated(others):
            raise InputError("timeline.key_needs", key=stated[0], others=list(others))


_FORMULAS = ("sum", "ratio", "convert")
_FLOWS = ("per_day", "year_to_date")
_ROLL_RULE = ("roll_months_before", "roll_day")
_FUTURES = ("contract", "open_interest", "bar", "delivery_months", "roll_dates", *_ROLL_RULE)
# All that a derived series may say besides its formula: the rest belongs to its parts.
_OF_DERIVED = ("rate", "constant", "scale", "market", "unit", "breaks", "drop")


class SeriesSpec(Source):
    """One `[series.NAME]` table."""

    released: ClockTime = time(23, 59)
    lag_days: int | None = Field(None, ge=0, le=3660)
    # What the date of a weekly or slower row is: the label of its period, or the day on which the value was set.
    dates: Literal["period", "day"] | None = None
    # The timing keys of this table that `init` guessed. They apply, but are tested for a leak as if they were unset.
    proposed: tuple[Literal["released", "timezone", "lag_days", "dates"], ...] = ()
    # Rows dated after an origin are plans or forecasts that were known then, or from their `release_date`.
    known_ahead: bool = False
    market: str | None = None
    unit: str | None = None

    roll_dates: tuple[date, ...] = ()
    roll_months_before: int | None = Field(None, ge=0, le=24)
    roll_day: int | None = Field(None, ge=1, le=28)
    breaks: tuple[date, ...] = ()
    drop: tuple[date, ...] = ()
    per_day: bool = False
    year_to_date: bool = False

    sum: dict[str, float] | None = Field(None, min_length=1)
    ratio: tuple[str, ...] | None = Field(None, min_length=2, max_length=2)
    convert: str | None = None
    rate: str | None = None
    scale: float = Field(1.0, gt=0)
    # Added to a `sum` after its `scale`, such as a conversion cost.
    constant: float = 0.0

    @property
    def parts(self) -> tuple[str, ...]:
        """The series that this one is derived from."""
        return tuple(self.sum or self.ratio or filter(None, (self.convert, self.rate)))

    @property
    def derived(self) -> bool:
        """It has no source to read."""
        return bool(self.parts)

    @property
    def day_ends(self) -> time | None:
        """Give the release time, unless the value is released only on a later day."""
        return self.released if "released" in self.model_fields_set and not self.lag_days else None

    def states(self, *keys: str) -> bool:
        """Tell whether the user set any of these keys, and not `init`."""
        return any(
            key in self.model_fields_set and getattr(self, key) is not None and key not in self.proposed for key in keys
        )

    @model_validator(mode="after")
    def _keys_fit_together(self) -> Self:
        """Refuse keys that clash, or that lack one that they need."""
        self._needs(("convert",), ("rate",))
        self._needs(("rate",), ("convert",))
        self._needs(("scale",), _FORMULAS)
        self._needs(("constant",), ("sum",))
        self._needs(_ROLL_RULE, ("contract", "delivery_months"))
        self._excludes(("roll_dates",), ("contract", "delivery_months"))
        self._excludes(("bar",), ("delivery_months",))
        self._excludes(("known_ahead",), ("kind", "breaks", *_FUTURES, *_FLOWS))
        self._excludes(_FLOWS, _FUTURES)
        self._excludes(("kind",), (*_FUTURES, *_FLOWS, "breaks"))
        for formula in _FORMULAS:
            self._excludes((formula,), tuple(k for k in type(self).model_fields if k not in (formula, *_OF_DERIVED)))
        if self.bar and self.bar.opens and "released" not in self.model_fields_set:
            raise InputError("timeline.key_needs", key="bar.opens", others=["released"])
        if self.delivery_months and self.roll_months_before == 0:
            raise InputError("timeline.roll_in_delivery_month")
        return self

    def _excludes(self, keys: tuple[str, ...], others: tuple[str, ...]) -> None:
        """Refuse any of `keys` beside one of `others`."""
        if (stated := self._stated(keys)) and (clashing := self._stated(others)):
            raise InputError("timeline.keys_clash", key=stated[0], other=clashing[0])
