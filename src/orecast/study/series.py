"""One `[series.NAME]` table: its source, its timing and what is done to it."""

import re
import unicodedata
from datetime import date, time
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator
from pydantic_core import PydanticKnownError

from orecast.messages import InputError
from orecast.study.source import Source

_FORMULAS = ("sum", "ratio", "convert")
_FLOWS = ("per_day", "year_to_date")
_ROLL_RULE = ("roll_months_before", "roll_day")
_FUTURES = ("contract", "open_interest", "delivery_months", "roll_dates", *_ROLL_RULE)
# All that a derived series may say besides its formula: the rest belongs to its parts.
_OF_DERIVED = ("rate", "scale", "market", "unit", "breaks", "drop")


def _as_typed(value: Any) -> Any:
    """People write 9:30, and on a Chinese keyboard with a full-width colon."""
    # pydantic would read `released = 17` as seventeen seconds past midnight, and so let a value be seen early.
    if re.fullmatch(r"[\d.]+", str(value)):
        raise PydanticKnownError("time_type")
    return re.sub(r"^(?=\d:)", "0", unicodedata.normalize("NFKC", value).strip()) if isinstance(value, str) else value


def _without_offset(value: time) -> time:
    if value.tzinfo:
        raise InputError("timeline.not_a_clock_time", found=value.isoformat("minutes"))
    return value


ClockTime = Annotated[time, BeforeValidator(_as_typed), AfterValidator(_without_offset)]


class SeriesSpec(Source):
    released: ClockTime = time(23, 59)
    lag_days: int | None = Field(None, ge=0, le=3660)
    # What the date of a weekly or slower row is: the label of its period, or the day on which the value was set.
    dates: Literal["period", "day"] | None = None
    # The timing keys of this table that `init` guessed. They apply, but are tested for a leak as if they were unset.
    proposed: tuple[Literal["released", "timezone", "lag_days", "dates"], ...] = ()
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
        self._needs(("convert",), ("rate",))
        self._needs(("rate",), ("convert",))
        self._needs(("scale",), _FORMULAS)
        self._needs(_ROLL_RULE, ("contract", "delivery_months"))
        self._excludes(("roll_dates",), ("contract", "delivery_months"))
        self._excludes(_FLOWS, _FUTURES)
        self._excludes(("kind",), (*_FUTURES, *_FLOWS, "breaks"))
        for formula in _FORMULAS:
            self._excludes((formula,), tuple(k for k in type(self).model_fields if k not in (formula, *_OF_DERIVED)))
        if self.delivery_months and self.roll_months_before == 0:
            raise InputError("timeline.roll_in_delivery_month")
        return self

    def _stated(self, keys: tuple[str, ...]) -> list[str]:
        return [key for key in keys if getattr(self, key) != type(self).model_fields[key].default]

    def _needs(self, keys: tuple[str, ...], others: tuple[str, ...]) -> None:
        if (stated := self._stated(keys)) and not self._stated(others):
            raise InputError("timeline.key_needs", key=stated[0], others=list(others))

    def _excludes(self, keys: tuple[str, ...], others: tuple[str, ...]) -> None:
        if (stated := self._stated(keys)) and (clashing := self._stated(others)):
            raise InputError("timeline.keys_clash", key=stated[0], other=clashing[0])
