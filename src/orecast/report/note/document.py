"""The note as a document with no format: plain text, tables and charts, under the sender's letterhead."""

import re
import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from io import BytesIO
from os import PathLike
from pathlib import Path
from typing import Literal

from orecast.config.text import decoded, read_bytes
from orecast.messages import InputError, Language, Message

PAGE = "note.html"
WORD_FILE = "note.docx"
LONGEST = {"firm": 100, "comment": 10_000, "disclaimer": 5_000}
LOGO_FORMATS = ("PNG", "JPEG", "GIF", "BMP", "WEBP")
MAX_COMMENT_MB = 1
MAX_LOGO_MB = 5
MAX_LOGO_MEGAPIXELS = 25
# A logo is shrunk to fit this many pixels, which is sharp in print and keeps the note small enough to send.
LOGO_BOX = (720, 180)
Style = Literal["body", "point", "notice", "small"]
# XML has no way to write these.
_UNWRITABLE = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


@dataclass(frozen=True)
class Logo:
    """A picture, as PNG."""

    png: bytes
    width: int
    height: int


@dataclass(frozen=True)
class Letterhead:
    """What the sender adds to a note. Every text is shown as it was typed."""

    firm: str = ""
    comment: str = ""
    disclaimer: str = ""
    logo: Logo | None = None

    def __post_init__(self) -> None:
        for field, most in LONGEST.items():
            if (count := len(getattr(self, field))) > most:
                sizes = {"count": f"{count:,}", "most": f"{most:,}"}
                raise InputError("note.too_long", field=Message(f"note.{field}"), **sizes).within(field)


def read_comment(path: Path) -> str:
    """Read a comment from a text file, in whichever encoding it was saved."""
    return decoded(read_bytes(path, MAX_COMMENT_MB), path.name)


def read_logo(path: str | PathLike[str]) -> Logo:
    """Read a logo from its file."""
    return decode_logo(read_bytes(Path(path), MAX_LOGO_MB), Path(path).name)


def decode_logo(content: bytes, file: str) -> Logo:
    """Decode a picture and shrink it. Only its pixels are kept, so nothing else in the file reaches a reader."""
    from PIL import Image, ImageOps

    too_big = InputError("note.logo_too_big", file=file, megabytes=MAX_LOGO_MB, megapixels=MAX_LOGO_MEGAPIXELS)
    if len(content) > MAX_LOGO_MB * 1_000_000:
        raise too_big
    try:
        with warnings.catch_warnings(action="ignore", category=Image.DecompressionBombWarning):
            opened = Image.open(BytesIO(content), formats=LOGO_FORMATS)
        if opened.width * opened.height > MAX_LOGO_MEGAPIXELS * 1_000_000:
            raise too_big
        picture = ImageOps.exif_transpose(opened).convert("RGBA")
    except Image.DecompressionBombError:
        raise too_big from None
    except (OSError, ValueError, SyntaxError):
        raise InputError("note.bad_logo", file=file) from None
    picture.thumbnail(LOGO_BOX)
    png = BytesIO()
    picture.save(png, "PNG", icc_profile=None)
    return Logo(png.getvalue(), *picture.size)


def writable(text: str) -> str:
    """Drop the characters that neither a page nor Word can hold."""
    return _UNWRITABLE.sub("", text)


@dataclass(frozen=True)
class Heading:
    """The title of a section."""

    text: str


@dataclass(frozen=True)
class Paragraph:
    """Some sentences. A `point` is one of a list, a `notice` is a warning, and `small` explains what is above it."""

    text: str
    style: Style = "body"


@dataclass(frozen=True)
class Cell:
    """A table's cell: its text, a smaller line below that, and a mark below both."""

    text: str
    below: str = ""
    # "rise" and "fall" colour the mark if there is one, and otherwise the text. "flat" greys it.
    tone: str = ""
    mark: str = ""


@dataclass(frozen=True)
class Table:
    """Rows under headings. The first column names the row, and a row of one cell names the group that follows."""

    headings: Sequence[str]
    rows: Sequence[Sequence[Cell]]


@dataclass(frozen=True)
class Figure:
    """A chart, as SVG that Orecast drew."""

    caption: str
    svg: str


@dataclass(frozen=True)
class Gallery:
    """Charts that stand side by side where there is room."""

    figures: Sequence[Figure]


Block = Heading | Paragraph | Table | Gallery


@dataclass(frozen=True)
class Document:
    """A whole note in one language."""

    language: Language
    title: str
    subtitle: str
    firm: str
    logo: Logo | None
    blocks: Sequence[Block]


def section(title: str, blocks: Sequence[Block]) -> list[Block]:
    """Put a heading over some blocks. A section with nothing in it is left out."""
    return [Heading(title), *blocks] if blocks else []
