"""Example studies with their data: `NAME.toml` here is the study, and a function makes its files."""

import re
import tomllib
from collections.abc import Callable
from pathlib import Path
from typing import get_args

import pandas as pd
from pandas.api.types import is_string_dtype

from orecast.demos import markets
from orecast.io.output import csv_bytes, write_files
from orecast.messages import InputError, Language, language, translate, use_language

DEMOS: dict[str, Callable[[], dict[str, pd.DataFrame]]] = {
    "scrap": markets.scrap,
    "ore": markets.ore,
    "soybean": markets.soybean,
    "yard": markets.yard,
    "wti": markets.wti,
}


# In a demo's study: a comment, or else a text, a key after a dot, or the name of an inline table.
_WORDING = re.compile(
    r'^# (?P<comment>.*)|"(?P<text>[^"]*)"|(?<=[a-z]\.)(?P<key>\w+)\b(?!\.)|^(?P<name>\w+)(?= = \{)', re.M
)


def write_demo(name: str, folder: Path) -> Path:
    """Write the study and its data in the language in use, and give the study's path. Edited files are left alone."""
    if name not in DEMOS:
        raise InputError("cli.unknown_demo", name=name, known=list(DEMOS))
    path = folder / f"{name}-demo.toml"
    studies = {each: _study(name, each) for each in get_args(Language)}
    words = _glossary(language())["words"]
    files = {}
    for file, table in DEMOS[name]().items():
        rows = table.rename_axis("date").reset_index().rename(columns=words)
        labels = {column: rows[column].replace(words) for column in rows if is_string_dtype(rows[column])}
        files[words.get(file, file)] = csv_bytes(rows.assign(**labels))
    files = {file: content for file, content in files.items() if not (folder / file).exists()}
    if not path.is_file() or path.read_bytes() in studies.values():
        files[path.name] = studies[language()]
    write_files(folder, files)
    return path


def _study(name: str, chosen: Language) -> bytes:
    """Put a demo's study file into a language."""
    glossary = _glossary(chosen)

    def worded(found: re.Match[str]) -> str:
        if comment := found["comment"]:
            return f"# {glossary['comments'].get(comment, comment)}"
        word = glossary["words"].get(found[0].strip('"'))
        return f'"{word}"' if word else found[0]

    text = Path(__file__).with_name(f"{name}.toml").read_text(encoding="utf-8")
    with use_language(chosen):
        return _WORDING.sub(worded, text).replace("TITLE", translate(f"demos.{name}")).encode()


def _glossary(chosen: Language) -> dict[str, dict[str, str]]:
    """Load the `words` and `comments` of a language, by their English."""
    if chosen == "en":
        return {"words": {}, "comments": {}}
    return tomllib.loads(Path(__file__).with_name("chinese.toml").read_text(encoding="utf-8"))
