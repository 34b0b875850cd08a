"""How every form is refused: with a sentence, the fields that would mend it, and the page that has them.

An endpoint only raises `InputError`, within `at_field` if the message does not know its field. `static/forms.js` then
sets the sentence beside the first of those fields that the form has, and leaves all that was typed as it is.
"""

from dataclasses import dataclass
from datetime import date
from typing import Any

from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel

from orecast.config.base import wanted_value
from orecast.messages import FieldPath, InputError, field_label, language, translate
from orecast.messages.units import Units
from orecast.store.journal import Words, in_each_language

PLAN_PAGES = ("buying", "selling", "hedge", "call", "trading", "warnings")
_SETTINGS = ("series", "names", "targets", "horizons", "average", "backtest", "members", "timezone", "cutoff")
# The page of a study that has the fields under each of its keys.
_PAGES = {
    **{name: f"/plans/{name}" for name in PLAN_PAGES},
    **dict.fromkeys(_SETTINGS, "/settings"),
    "outlook": "/outlook",
    "scenarios": "/what-if",
}
_QUANTITIES = ("use", "arrivals", "max_purchase", "max_sale", "stock", "min_stock", "max_stock", "lot", "quantity")
_PRICES = ("holding_cost", "premium", "tick", "fee", "slippage", "budget", "above", "below", "move", "price")


def with_unit(label: str, key: str, units: Units | None) -> str:
    """Add to a field's label the unit in which its key is counted, where that is known."""
    unit = ""
    if units:
        by_key = dict.fromkeys(_QUANTITIES, units.of_quantity) | dict.fromkeys(_PRICES, units.of_price)
        unit = (by_key | {"max_spend": units.of_money}).get(key, "")
    return translate("web.with_unit", label=label, unit=unit) if unit else label


class Refusal(BaseModel):
    """Why a request was refused."""

    # The sentence as it stands alone, and as it stands beside its field.
    detail: str
    text: str
    # The fields that would mend it, the likeliest first, and the study's page that has the first.
    fields: list[FieldPath] = []
    page: str | None = None
    # Values to put in the form, by the names of their fields.
    fill: dict[str, str] = {}
    # It is mended by loading the page again.
    stale: bool = False


@dataclass(frozen=True)
class Failure:
    """An error in both languages, which can be shown later and in another process."""

    words: Words
    fields: list[FieldPath]

    @classmethod
    def of(cls, error: InputError) -> "Failure":
        """Put an error into words."""
        return cls(in_each_language(error.__str__), error.fields)

    @property
    def page(self) -> str | None:
        """The study's page on which it is mended."""
        return _PAGES.get(str(self.fields[0][0])) if self.fields else None

    def __str__(self) -> str:
        return self.words[language()]


class DayHasChanged(InputError):
    """A form still holds the date on which its page was opened, and that is no longer today."""

    def __init__(self, today: date) -> None:
        super().__init__("web.day_changed", today=today)
        self.at = ("on",)
        self.today = today


class StalePage(InputError):
    """A form shows settings that have since been changed elsewhere."""

    def __init__(self) -> None:
        super().__init__("web.stale_page")


def check_day(on: str | None, opened_on: str | None, today: date) -> None:
    """Refuse once a date that the user did not choose, and that has become an earlier day's."""
    if on and on == opened_on != today.isoformat():
        raise DayHasChanged(today)


def refusal_of(error: InputError) -> Refusal:
    """Word an error for the form that caused it."""
    failure = Failure.of(error)
    text = str(failure)
    detail = translate("web.in_field", name=field_label(error.at), why=text) if error.at else text
    fill = dict.fromkeys(("on", "opened_on"), error.today.isoformat()) if isinstance(error, DayHasChanged) else {}
    stale = isinstance(error, StalePage)
    return Refusal(detail=detail, text=text, fields=failure.fields, page=failure.page, fill=fill, stale=stale)


def as_input_error(error: RequestValidationError) -> InputError:
    """Turn FastAPI's refusal of a request's fields into one in plain words."""
    first: Any = error.errors()[0]
    path = first["loc"][1:]
    if first["type"] == "missing" or first.get("input") is None:
        return InputError("study.missing_key", key=path).within(*path)
    return InputError("study.wrong_value", key=path, found="", wanted=wanted_value(first, "")).within(*path)
