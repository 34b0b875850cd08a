"""The keys of `[series.NAME]` that say where its rows are."""

from datetime import time
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, PrivateAttr, field_validator

from orecast.messages import InputError
from orecast.study.keys import Keys


def _as_text(value: Any) -> Any:
    """A header or code such as 2405 is often typed without quotes."""
    return str(value) if type(value) is int else value


Name = Annotated[str, BeforeValidator(_as_text)]


class Source(Keys):
    file: Path | None = None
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
    release_date: Name | None = None
    delivery_months: dict[Annotated[int, Field(ge=1, le=12)], Name] | None = None
    kind: Literal["number", "category"] = "number"
    timezone: str | None = None

    _study_timezone: str | None = PrivateAttr(default=None)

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

    @field_validator("encoding")
    @classmethod
    def _known_encoding(cls, name: str | None) -> str | None:
        try:
            "".encode(name or "utf-8")
        except (LookupError, ValueError):
            raise InputError("study.unknown_encoding", name=name) from None
        return name

    @field_validator("date_format")
    @classmethod
    def _has_year(cls, form: str | None) -> str | None:
        if form is not None and "%y" not in form.lower():
            raise InputError("study.bad_date_format", found=form)
        return form
