"""What every table of a study file has in common, and putting what is wrong with one into plain words."""

import reprlib
import typing
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from datetime import date, time
from typing import Any, TypeVar

from pydantic import BaseModel, ConfigDict, ValidationError

from orecast.config.text import nearest
from orecast.messages import InputError, Message


class Config(BaseModel):
    """A frozen table of keys, in which an unknown key is an error."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    @classmethod
    def written_keys(cls) -> list[str]:
        """List the table's keys as a study file spells them."""
        return [field.alias or name for name, field in cls.model_fields.items()]


K = TypeVar("K", bound=Config)

# The start of pydantic's error type, and what to ask for in its place.
_WANTED = {
    "int_": "study.want_whole",
    "float_": "study.want_number",
    "finite_": "study.want_number",
    "bool_": "study.want_bool",
    "string_type": "study.want_text",
    "path_": "study.want_text",
    "date_": "study.want_date",
    "datetime_": "study.want_date",
    "time_": "study.want_time",
    "tuple_": "study.want_list",
    "list_": "study.want_list",
    "dict_": "study.want_table",
    "model_": "study.want_table",
    "too_short": "study.want_more",
    "string_too_short": "study.want_more",
    "too_long": "study.want_fewer",
}
_BOUNDS = {"gt": ">", "ge": "≥", "lt": "<", "le": "≤"}


def validate(cls: type[K], keys: Mapping[str, Any], where: str) -> K:
    """Check `keys` as a `cls`. `where` opens any message: the file, and the table if that is not the whole file."""
    try:
        with as_input_error(cls, keys):
            return cls.model_validate(keys)
    except InputError as error:
        table = _refusing_table(cls, keys, error)
        place = f"{where} [{'.'.join(table)}]" if table else where
        raise InputError("study.at", where=place, problem=error.message) from None


@contextmanager
def as_input_error(cls: type[Config], keys: Mapping[str, Any]) -> Iterator[None]:
    """Turn pydantic's refusal of these keys into an `InputError` in plain words."""
    try:
        yield
    except ValidationError as error:
        # A misspelt key is also a missing one, and the spelling is the cause.
        problem = _problem(cls, keys, min(error.errors(), key=lambda found: found["type"] != "extra_forbidden"))
        raise InputError(problem.key, **problem.values) from None


def _problem(cls: type[Config], keys: Mapping[str, Any], error: Any) -> Message:
    """Word one of pydantic's errors."""
    path = _written_part(keys, error["loc"])
    key = ".".join(path)
    if error["type"] == "extra_forbidden":
        owner = next((c for at, c, _ in _tables(cls, keys) if at == path[:-1]), cls)
        if path[-1] in cls.model_fields:
            return Message("study.misplaced_key", key=key, name=path[-1])
        return Message("study.unknown_key", key=key, nearest=nearest(path[-1], owner.written_keys(), 1))
    if error["type"] == "missing":
        return Message("study.missing_key", key=".".join(map(str, error["loc"])))
    found = error["input"]
    shown = str(found) if isinstance(found, date | time) else reprlib.repr(found)
    return Message("study.wrong_value", key=key, found=shown, wanted=_wanted(error))


def _wanted(error: Any) -> Message:
    """Say what kind of value a key needs."""
    context = error.get("ctx", {})
    if error["type"] in ("literal_error", "enum"):
        return Message("study.want_one_of", choices=context["expected"].replace(" or ", ", ").replace("'", '"'))
    for name, sign in _BOUNDS.items():
        if name in context:
            return Message("study.want_bound", sign=sign, bound=context[name])
    known = next((key for start, key in _WANTED.items() if error["type"].startswith(start)), None)
    return Message(known) if known else Message("study.want_other", detail=error["msg"])


def _written_part(keys: Any, location: tuple[int | str, ...]) -> tuple[str, ...]:
    """Keep the steps of pydantic's location that the user wrote, without its labels for a union's members."""
    path = []
    for step in location:
        if isinstance(keys, Mapping) and step in keys:
            keys = keys[step]
            path.append(str(step))
    return tuple(path)


def _tables(kind: Any, value: Any, at: tuple[str, ...] = ()) -> Iterator[tuple[tuple[str, ...], type[Config], Any]]:
    """Yield each table within `value` with its place and class, inner ones first."""
    origin = typing.get_origin(kind)
    arguments = typing.get_args(kind)
    if origin is None and isinstance(kind, type) and issubclass(kind, Config) and isinstance(value, Mapping):
        for name, field in kind.model_fields.items():
            yield from _tables(field.annotation, value.get(name), (*at, name))
        yield at, kind, value
    elif origin is dict and isinstance(value, Mapping):
        for name, inner in value.items():
            yield from _tables(arguments[1], inner, (*at, str(name)))
    elif origin is not dict:
        items = value if origin in (tuple, list) and isinstance(value, list | tuple) else [value]
        for argument in arguments:
            for item in items:
                yield from _tables(argument, item, at)


def _refusing_table(cls: type[Config], keys: Mapping[str, Any], error: InputError) -> tuple[str, ...]:
    """Find the table in which a validator's error arose, by trying each alone: pydantic gives no location."""
    for at, kind, value in _tables(cls, keys):
        try:
            kind.model_validate(value)
        except InputError as again:
            if again.message == error.message:
                return at
        except ValidationError:
            continue
    return ()
