"""What every table of a study file has in common, and putting what is wrong with one into plain words."""

import reprlib
import typing
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from datetime import date, time
from typing import Any, TypeVar

from pydantic import BaseModel, ConfigDict, ValidationError

from orecast.config.text import nearest
from orecast.messages import FieldPath, InputError, Message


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
_BOUNDS = ("gt", "ge", "lt", "le")
# The keys that hold a share of 1, which people think of, and the app's forms show, as a percentage.
SHARES = ("yield", "min_share", "max_share", "tax", "margin", "confidence", "chance")
# The least quantity that counts as more than none.
SMALLEST = 1e-6


def validate(cls: type[K], keys: Mapping[str, Any], where: str) -> K:
    """Check `keys` as a `cls`. `where` opens any message: the file, and the table if that is not the whole file."""
    try:
        with as_input_error(cls, keys):
            return cls.model_validate(keys)
    except InputError as error:
        table = _refusing_table(cls, keys, error)
        place = f"{where} [{_dotted(table)}]" if table else where
        raise InputError("study.at", where=place, problem=error.message).within(*table, *error.at) from None


@contextmanager
def as_input_error(cls: type[Config], keys: Mapping[str, Any]) -> Iterator[None]:
    """Turn pydantic's refusal of these keys into an `InputError` in plain words."""
    try:
        yield
    except ValidationError as error:
        # A misspelt key is also a missing one, and the spelling is the cause.
        first = min(error.errors(), key=lambda found: found["type"] != "extra_forbidden")
        path = first["loc"] if first["type"] == "missing" else _written_part(keys, first["loc"])
        problem = _problem(cls, keys, first, path)
        raise InputError(problem.key, **problem.values).within(*path) from None


def _dotted(path: FieldPath) -> str:
    """Write a place as a study file does, which numbers no item of a list."""
    return ".".join(key for key in path if isinstance(key, str))


def _problem(cls: type[Config], keys: Mapping[str, Any], error: Any, path: FieldPath) -> Message:
    """Word one of pydantic's errors."""
    key = _dotted(path)
    if error["type"] == "extra_forbidden":
        owner = next((c for at, c, _ in _tables(cls, keys) if at == path[:-1]), cls)
        if path[-1] in cls.model_fields:
            return Message("study.misplaced_key", key=key, name=path[-1])
        return Message("study.unknown_key", key=key, nearest=nearest(str(path[-1]), owner.written_keys(), 1))
    if error["type"] == "missing":
        return Message("study.missing_key", key=".".join(map(str, path)))
    found = error["input"]
    shown = str(found) if isinstance(found, date | time) else reprlib.repr(found)
    return Message("study.wrong_value", key=key, found=shown, wanted=wanted_value(error, key.rpartition(".")[2]))


def wanted_value(error: Any, key: str) -> Message:
    """Say what kind of value a key needs."""
    context = error.get("ctx", {})
    if error["type"] in ("literal_error", "enum"):
        return Message("study.want_one_of", choices=context["expected"].replace(" or ", ", ").replace("'", '"'))
    if name := next((name for name in _BOUNDS if name in context), None):
        bound = float(context[name])
        if key in SHARES:
            return Message("study.want_share", sign=Message(f"study.sign_{name}"), bound=bound)
        if bound == SMALLEST:
            return Message("study.want_bound", sign=Message("study.sign_gt"), bound=0)
        return Message("study.want_bound", sign=Message(f"study.sign_{name}"), bound=f"{bound:,.15g}")
    known = next((key for start, key in _WANTED.items() if error["type"].startswith(start)), None)
    return Message(known) if known else Message("study.want_other", detail=error["msg"])


def _written_part(keys: Any, location: FieldPath) -> FieldPath:
    """Keep the steps of pydantic's location that the user wrote, without its labels for a union's members."""
    path: list[str | int] = []
    for step in location:
        if isinstance(keys, Mapping) and step in keys:
            keys = keys[step]
            path.append(str(step))
        elif isinstance(keys, list | tuple) and isinstance(step, int) and step < len(keys):
            keys = keys[step]
            path.append(step)
    return tuple(path)


def _tables(kind: Any, value: Any, at: FieldPath = ()) -> Iterator[tuple[FieldPath, type[Config], Any]]:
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
    elif origin in (tuple, list) and isinstance(value, list | tuple):
        for place, item in enumerate(value):
            yield from _tables(arguments[0], item, (*at, place))
    elif origin is not dict:
        for argument in arguments:
            yield from _tables(argument, value, at)


def _refusing_table(cls: type[Config], keys: Mapping[str, Any], error: InputError) -> FieldPath:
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
