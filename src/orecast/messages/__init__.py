"""Every sentence that users read, in English and Chinese.

A key such as ``reading.no_table`` names the table ``[no_table]`` of ``reading.toml`` in this folder, whose ``en`` and
``zh`` entries are `str.format` templates. A message is put into words only when it is shown, so one result can be
reported in either language.
"""

import locale
import os
import tomllib
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from pathlib import Path
from typing import Any, Literal, TypeVar

Language = Literal["en", "zh"]

_chosen: ContextVar[Language | None] = ContextVar("language", default=None)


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


@cache
def _area(name: str) -> dict[str, dict[str, str]]:
    """Load one file of sentences."""
    return tomllib.loads(Path(__file__).with_name(f"{name}.toml").read_text(encoding="utf-8"))


def translate(key: str, /, **values: Any) -> str:
    """Put the sentence for `key` into the language in use. A list among the values is joined as that language does."""
    area, _, name = key.partition(".")
    comma = "、" if language() == "zh" else ", "
    words = {field: comma.join(map(str, v)) if isinstance(v, list) else v for field, v in values.items()}
    return _area(area)[name][language()].format(**words)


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

    def __repr__(self) -> str:
        return f"Message({self.key!r}, **{self.values!r})"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Message) and (self.key, self.values) == (other.key, other.values)


class InputError(Exception):
    """Something that the user can mend. The message names the place, what was found and the fix."""

    def __init__(self, key: str, /, **values: Any) -> None:
        super().__init__(key)
        self.message = Message(key, **values)

    def __str__(self) -> str:
        return str(self.message)


T = TypeVar("T")


def or_raise(outcome: T | InputError) -> T:
    """Give one target's outcome, or raise the error that stands in its place."""
    if isinstance(outcome, InputError):
        raise outcome
    return outcome
