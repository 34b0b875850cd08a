"""Text as users save and type it: their files, and names in any spelling."""

import difflib
import re
import unicodedata
from collections.abc import Collection, Iterable
from pathlib import Path

from orecast.messages import InputError

# A detector left to choose freely takes a table of numbers under a few Chinese headers for Big5.
_ENCODINGS = ["utf_8", "utf_16", "gb18030", "cp1252"]
# Some GBK characters are also valid UTF-8, but come out as letters of no word: 煤炭 as "ú̿", 锌 as "п".
_NOT_UTF_8 = re.compile(r"\ufffd|(?<![a-zÀ-\u07ff])(?![Ѐ-ӿ]{3})[À-ÖØ-öø-\u036fЀ-\u07ff]++(?![a-z])")
# And the "çã" of Windows-1252's "Cotação" is also a GBK character, but one that stands inside a word.
_NOT_CHINESE = re.compile(r"\ufffd|[A-Za-z][一-鿿][a-z]")


def read_bytes(path: Path, limit_mb: int) -> bytes:
    """Read a user's file, and refuse one that is missing or too large."""
    try:
        if path.stat().st_size > limit_mb * 1_000_000:
            raise InputError("study.file_too_big", file=str(path), limit=limit_mb)
        return path.read_bytes()
    except FileNotFoundError:
        raise InputError("study.no_file", file=str(path)) from None
    except (OSError, ValueError) as error:
        raise InputError("study.cannot_open", file=str(path), cause=getattr(error, "strerror", error)) from None


def decoded(content: bytes, file: str, encoding: str | None = None) -> str:
    """Convert bytes to text, in the stated encoding or else the likeliest."""
    from charset_normalizer import from_bytes

    try:
        if encoding := encoding or ("gb18030" if _is_everyday_gbk(content) else None):
            return content.decode(encoding).removeprefix("\ufeff")
        matches = from_bytes(content, cp_isolation=_ENCODINGS, threshold=10)
        # They come best first, but a column of dashes looks like noise.
        return str(max(matches, key=lambda match: "utf_8" in match.could_be_from_charset))
    except ValueError:
        raise InputError("study.not_text", file=file) from None


def _is_everyday_gbk(content: bytes) -> bool:
    """Recognise common Chinese characters in GBK, of which a short header has too few for any detector."""
    start = content[: content.find(b"\n", 100_000) + 1 or None]
    return not _NOT_CHINESE.search(start.decode("gb2312", "replace")) and bool(
        _NOT_UTF_8.search(start.decode("utf-8", "replace"))
    )


_UNSEEN = re.compile(r"[\s\xad\u200b-\u200f\u202a-\u202e\u2060\ufeff]")
# Windows keeps these names for devices, whatever extension follows.
DEVICE = re.compile(r"(con|prn|aux|nul|(com|lpt)[\d¹²³]|conin\$|conout\$) *(\..*)?", re.IGNORECASE)


def normalised(name: str) -> str:
    """Strip a name of case, spaces, invisible marks and full-width forms."""
    return _UNSEEN.sub("", unicodedata.normalize("NFKC", name).casefold())


def resolve_name(typed: str, names: Collection[str]) -> str | None:
    """Find that very name, or else the only one that is the same once normalised."""
    alike = [typed] if typed in names else [name for name in names if normalised(name) == normalised(typed)]
    return alike[0] if len(alike) == 1 else None


def nearest(name: str, names: Iterable[str], count: int = 5) -> list[str]:
    """List the names most like `name`, those that contain it first."""
    typed = normalised(name)[:200]

    def similarity(other: str) -> tuple[bool, float]:
        other = normalised(other)[:200]
        return typed in other, difflib.SequenceMatcher(None, typed, other).ratio()

    return sorted(dict.fromkeys(names), key=similarity, reverse=True)[:count]


def has_parts(name: str, typed: str) -> bool:
    """Tell whether a name holds every word that was typed, in any order."""
    parts = [normalised(part) for part in typed.split()]
    return bool(parts) and all(part in normalised(name) for part in parts)
