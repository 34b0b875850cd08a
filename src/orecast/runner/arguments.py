"""Checks of the public functions' arguments, so that a wrong one is an `InputError` that names it."""

import functools
import inspect
import reprlib
from collections.abc import Callable, Mapping, Sequence
from datetime import date
from numbers import Integral
from os import PathLike
from typing import ParamSpec, TypeVar

from orecast.config.text import nearest
from orecast.messages import InputError, Message

Place = str | PathLike[str]
Quote = float | str
Stocks = Quote | Mapping[str, Quote] | None
Removals = str | date | Mapping[str, str | date] | Sequence[str | date | tuple[str, str | date]]

P = ParamSpec("P")
R = TypeVar("R")


def _is_path(value: object) -> bool:
    """Tell whether this can name a file."""
    return isinstance(value, str | PathLike)


def _is_table(value: object) -> bool:
    """Tell whether this is a pandas object, or a table of another library that Arrow can read."""
    return hasattr(value, "iloc") or hasattr(value, "__arrow_c_stream__")


def _is_result(value: object) -> bool:
    """Tell whether this is what `run` returns."""
    from orecast.backtest.result import Result

    return isinstance(value, Result)


def _is_study(value: object) -> bool:
    """Tell whether this is a study in any of its forms."""
    from orecast.config.study import Study

    return _is_path(value) or _is_table(value) or isinstance(value, Mapping | Study)


def _all(test: Callable[[object], bool]) -> Callable[[object], bool]:
    """Extend a test of one value to a sequence of them."""
    return lambda value: test(value) or (isinstance(value, Sequence) and all(map(test, value)))


def _is(*kinds: type) -> Callable[[object], bool]:
    """Make a test for these types."""
    return lambda value: isinstance(value, kinds)


# By parameter name: its test, and the word for what it must be. A name means the same in every public function.
_RULES: dict[str, tuple[Callable[[object], bool], str]] = {
    "study": (_is_study, "study"),
    "result": (_is_result, "result"),
    "source": (lambda value: _is_path(value) or _is_table(value), "table"),
    "data": (lambda value: all(map(_is_table, value.values() if isinstance(value, Mapping) else [value])), "data"),
    "models": (lambda value: isinstance(value, Mapping) or _all(_is(str))(value), "models"),
    "lang": (lambda value: value in ("en", "zh"), "lang"),
    "progress": (callable, "function"),
    "which": (_is(str, date, Integral), "date"),
    "plans": (_is(bool), "bool"),
    "count": (_is(Integral), "whole"),
    "accept": (lambda value: isinstance(value, bool) or _all(_is(str))(value), "names"),
    "remove": (lambda value: isinstance(value, Mapping) or _all(_is(str, date, tuple))(value), "date"),
    "targets": (lambda value: isinstance(value, list | tuple) and all(map(_is(str), value)), "list"),
    **dict.fromkeys(("out", "logo"), (_is_path, "path")),
    **dict.fromkeys(("comment", "firm", "disclaimer"), (_is(str), "text")),
    "deals": (_all(lambda value: _is_path(value) or hasattr(value, "columns")), "table"),
    **dict.fromkeys(("files", "studies"), (_all(_is_path), "path")),
    **dict.fromkeys(("as_of", "on"), (_is(str, date), "date")),
    **dict.fromkeys(("name", "target", "series", "address"), (_is(str), "text")),
    **dict.fromkeys(("reading", "changes", "held"), (_is(Mapping), "mapping")),
}


def public(function: Callable[P, R]) -> Callable[P, R]:
    """Make a function check its arguments by their names. One whose default is None may be None."""
    signature = inspect.signature(function)

    @functools.wraps(function)
    def checked(*args: P.args, **kwargs: P.kwargs) -> R:
        try:
            given = signature.bind(*args, **kwargs).arguments
        except TypeError as error:
            from orecast.config.study import Study

            for name in set(kwargs) - set(signature.parameters):
                if "study" in signature.parameters and name in Study.model_fields:
                    raise InputError("api.study_key", function=function.__name__, name=name) from None
                like = nearest(name, signature.parameters, 1)
                raise InputError("api.unknown_argument", function=function.__name__, name=name, nearest=like) from None
            raise InputError("api.bad_call", function=function.__name__, why=error) from None
        for name, value in given.items():
            optional = value is None and (signature.parameters[name].default is None or name == "address")
            if name in _RULES and not optional and not _RULES[name][0](value):
                wanted = Message(f"api.want_{_RULES[name][1]}")
                found = reprlib.repr(value)
                raise InputError("api.bad_argument", function=function.__name__, name=name, found=found, wanted=wanted)
        return function(*args, **kwargs)

    return checked
