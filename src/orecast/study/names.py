"""Names as people type them."""

import difflib
import re
import unicodedata
from collections.abc import Collection, Iterable

_UNSEEN = re.compile(r"[\s\xad\u200b-\u200f\u202a-\u202e\u2060\ufeff]")
# Windows keeps these names for devices, whatever extension follows.
DEVICE = re.compile(r"(con|prn|aux|nul|(com|lpt)[\d¹²³]|conin\$|conout\$) *(\..*)?", re.IGNORECASE)


def folded(name: str) -> str:
    """What is left of a name without case, spaces, invisible marks and full-width forms."""
    return _UNSEEN.sub("", unicodedata.normalize("NFKC", name).casefold())


def meant(typed: str, names: Collection[str]) -> str | None:
    """That very name, or else the only one that folds to the same."""
    alike = [typed] if typed in names else [name for name in names if folded(name) == folded(typed)]
    return alike[0] if len(alike) == 1 else None


def nearest(name: str, names: Iterable[str], count: int = 5) -> list[str]:
    """The names most like `name`, those that contain it first."""
    typed = folded(name)[:200]

    def likeness(other: str) -> tuple[bool, float]:
        other = folded(other)[:200]
        return typed in other, difflib.SequenceMatcher(None, typed, other).ratio()

    return sorted(dict.fromkeys(names), key=likeness, reverse=True)[:count]


def has_parts(name: str, typed: str) -> bool:
    """Tell whether a name holds every word that was typed, in any order."""
    parts = [folded(part) for part in typed.split()]
    return bool(parts) and all(part in folded(name) for part in parts)
