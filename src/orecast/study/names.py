"""Names as people type them."""

import difflib
import unicodedata
from collections.abc import Iterable


def folded(name: str) -> str:
    """What is left of a name without case, spaces, invisible marks and full-width forms."""
    plain = unicodedata.normalize("NFKC", name).casefold()
    return "".join(char for char in plain if not char.isspace() and unicodedata.category(char) != "Cf")


def nearest(name: str, names: Iterable[str], count: int = 5) -> list[str]:
    """The names most like `name`, those that contain it first."""
    typed = folded(name)[:200]

    def likeness(other: str) -> tuple[bool, float]:
        other = folded(other)[:200]
        return typed in other, difflib.SequenceMatcher(None, typed, other).ratio()

    return sorted(dict.fromkeys(names), key=likeness, reverse=True)[:count]
