"""Opening a user's file."""

from pathlib import Path

from orecast.messages import InputError

# A detector left to choose freely takes a table of numbers under a few Chinese headers for Big5.
_ENCODINGS = ["utf_8", "utf_16", "gb18030", "cp1252"]


def read_bytes(path: Path, limit_mb: int) -> bytes:
    try:
        if path.stat().st_size > limit_mb * 1_000_000:
            raise InputError("study.file_too_big", file=str(path), limit=limit_mb)
        return path.read_bytes()
    except FileNotFoundError:
        raise InputError("study.no_file", file=str(path)) from None
    except (OSError, ValueError) as error:
        raise InputError("study.cannot_open", file=str(path), cause=getattr(error, "strerror", error)) from None


def decoded(content: bytes, file: str, encoding: str | None = None) -> str:
    from charset_normalizer import from_bytes

    matches = from_bytes(content, cp_isolation=[encoding] if encoding else _ENCODINGS, threshold=10)
    if not matches:
        raise InputError("study.not_text", file=file)
    # They come best first, but a column of dashes looks like noise, and valid UTF-8 is hardly ever an accident.
    return str(max(matches, key=lambda match: "utf_8" in match.could_be_from_charset))
