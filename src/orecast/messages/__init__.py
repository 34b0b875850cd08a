"""Every sentence that users read, in English and Chinese.

A key such as ``reading.no_table`` names the table ``[no_table]`` of ``reading.toml`` in this folder, whose ``en`` and
``zh`` entries are `str.format` templates. A message is put into words only when it is shown, so one result can be
reported in either language.

A sentence that names a key of the study file or a command-line option has a second wording in ``app.toml``, for those
who use the app. There ``{key!k}`` gives the label of that key's field, and ``at`` lists the fields that would mend it.
"""

import locale
import os
import string
import tomllib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from pathlib import Path
from typing import Any, Literal, Self, TypeVar

Language = Literal["en", "zh"]

_chosen: ContextVar[Language | None] = ContextVar("language", default=None)
_in_app: ContextVar[bool] = ContextVar("in_app", default=False)

# The keys that lead to one value of a study or of a form, such as ("hedge", "futures", "rebar", "lot").
FieldPath = tuple[str | int, ...]
# The tables whose keys are the user's own names.
_NAMED = {"series", "names", "each", "futures", "legs", "changes", "scenarios", "quote", "stock_of", "lots", "view"}


def language() -> Language:
    """Give the language in use: the one chosen with `use_language`, or else the system's."""
    if chosen := _chosen.get():
        return chosen
    # The variables name a locale even where it is not installed; Windows says "Chinese (Simplified)_China".
    names = [os.environ.get(name) for name in ("LANGUAGE", "LC_ALL", "LC_MESSAGES", "LANG")]
    system = next(filter(None, names), None) or locale.setlocale(locale.LC_CTYPE)
    return "zh" if system.lower().startswith(("zh", "chinese")) else "en"


@contextmanager
def use_language(chosen: Language | None) -> Iterator[None]:
    """Put messages into this language within the block. None changes nothing."""
    token = _chosen.set(chosen or _chosen.get())
    try:
        yield
    finally:
        _chosen.reset(token)


@contextmanager
def use_app_wording(wanted: bool = True) -> Iterator[None]:
    """Word messages for the app within the block: by its fields' labels, and not by keys and options."""
    token = _in_app.set(wanted)
    try:
        yield
    finally:
        _in_app.reset(token)


@cache
def _area(name: str) -> dict[str, dict[str, Any]]:
    """Load one file of sentences."""
    return tomllib.loads(Path(__file__).with_name(f"{name}.toml").read_text(encoding="utf-8"))


def translate(key: str, /, **values: Any) -> str:
    """Put the sentence for `key` into the language in use. A list among the values is joined as that language does."""
    if _in_app.get() and key in _area("app"):
        return _AppFormatter().format(_area("app")[key][language()], **values)
    area, _, name = key.partition(".")
    return _area(area)[name][language()].format(**{field: _joined(value) for field, value in values.items()})


def _joined(value: Any) -> Any:
    """Join a list as the language in use does. Any other value stays as it is."""
    return ("、" if language() == "zh" else ", ").join(map(str, value)) if isinstance(value, list) else value


class _AppFormatter(string.Formatter):
    """Fills the app's wording of a sentence."""

    def convert_field(self, value: Any, conversion: str | None) -> Any:
        """Join a list, and for `!k` turn dotted keys into their labels."""
        if conversion == "k":
            value = [field_label(key.split(".")) for key in (value if isinstance(value, list) else [value])]
        return _joined(value)


def field_label(path: Sequence[str | int]) -> str:
    """Name a field as the app's forms do, after the sections that it is in."""
    labels = _area("web")
    parts = []
    is_name = False
    for key in (key for key in path if isinstance(key, str)):
        known = next((labels[name] for name in (f"key_{key}", f"plan_{key}") if name in labels), None)
        if is_name or key not in _NAMED:
            parts.append(known[language()] if known and not is_name else key)
        is_name = key in _NAMED and not is_name
    return " · ".join(parts)


def figure(value: object) -> str:
    """Write a value from the user's data for a sentence: a number with its thousands marked, anything else as it is."""
    return f"{value:,.10g}" if isinstance(value, float) else str(value)


class Message:
    """A sentence not yet put into a language. Its values may be other messages."""

    def __init__(self, key: str, /, **values: Any) -> None:
        self.key = key
        self.values = values

    def __str__(self) -> str:
        return translate(self.key, **self.values)

    @property
    def fields(self) -> list[FieldPath]:
        """The fields that would mend what this says, or else what a message within it says. The likeliest is first."""
        paths = _area("app").get(self.key, {}).get("at", ())
        own: list[FieldPath] = [tuple(part.format(**self.values) for part in path.split("/")) for path in paths]
        return own or [path for value in self.values.values() if isinstance(value, Message) for path in value.fields]

    def __repr__(self) -> str:
        return f"Message({self.key!r}, **{self.values!r})"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Message) and (self.key, self.values) == (other.key, other.values)


class InputError(Exception):
    """Something that the user can mend. The message names the place, what was found and the fix."""

    def __init__(self, key: str, /, **values: Any) -> None:
        super().__init__(key)
        self.message = Message(key, **values)
        # The field that it is about, or the table within which the message's own fields lie.
        self.at: FieldPath = ()

    def within(self, *at: str | int) -> Self:
        """Place the error at this field, or in this table."""
        self.at = (*at, *self.at)
        return self

    @property
    def fields(self) -> list[FieldPath]:
        """The fields that would mend it, the likeliest first."""
        return [*((*self.at, *path) for path in self.message.fields), *([self.at] if self.at else [])]

    def __str__(self) -> str:
        return str(self.message)


@contextmanager
def at_field(*at: str | int) -> Iterator[None]:
    """Place any refusal within the block at this field of a form."""
    try:
        yield
    except InputError as error:
        error.at = at
        raise


T = TypeVar("T")


def or_raise(outcome: T | InputError) -> T:
    """Give one target's outcome, or raise the error that stands in its place."""
    if isinstance(outcome, InputError):
        raise outcome
    return outcome
