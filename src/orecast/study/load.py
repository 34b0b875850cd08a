"""From a study file, or the same keys given in Python, to a `Study`."""

import os
import re
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from orecast.messages import InputError, Message
from orecast.study.files import decoded, read_bytes
from orecast.study.names import meant, nearest
from orecast.study.study import Study
from orecast.study.validation import validate

MAX_STUDY_MB = 1
MAX_SERIES = 500


def load_study(path: Path) -> Study:
    text = decoded(read_bytes(path, MAX_STUDY_MB), path.name)
    return make_study(_parsed(text, path.name), path.parent, path.name)


def make_study(keys: Mapping[str, Any], folder: Path, origin: str) -> Study:
    """A study whose paths are absolute. `origin` is what messages call it."""
    study = validate(Study, keys, origin)
    if len(study.series) > MAX_SERIES:
        raise InputError("study.too_many_series", file=origin, count=len(study.series), limit=MAX_SERIES)
    series = {
        name: spec.model_copy(update={"file": _absolute(spec.file, folder, origin)}) if spec.file else spec
        for name, spec in study.series.items()
    }
    if "timezone" in study.model_fields_set:
        series = {name: spec.within(study.timezone) for name, spec in series.items()}
    graph = _absolute(study.graph, folder, origin) if isinstance(study.graph, Path) else study.graph
    return study.model_copy(update={"series": series, "graph": graph, "target": _target(study, origin)})


def _target(study: Study, origin: str) -> str:
    if (name := meant(study.target, study.series)) is None:
        raise InputError("study.no_target", file=origin, name=study.target, nearest=nearest(study.target, study.series))
    return name


def _absolute(path: Path, folder: Path, origin: str) -> Path:
    # In double quotes, TOML reads the "\n" of "data\new.csv" as a line break.
    if not str(path).replace("\u3000", " ").replace("\xa0", " ").isprintable():
        raise InputError("study.escaped_path", file=origin, path=repr(str(path)))
    # A study written on Windows also runs elsewhere.
    typed = os.path.expanduser(str(path).replace("\\", "/"))  # noqa: PTH111 - Path.expanduser raises on "~name"
    return (folder / typed).absolute()


def _parsed(text: str, file: str) -> dict[str, Any]:
    lines = re.split(r"\r\n|\r|\n", text)
    try:
        return tomllib.loads("\n".join(lines))
    except (ValueError, RecursionError) as error:
        place = re.search(r"at line (\d+)", str(error))
        number = int(place[1]) if place else len(lines)
        line = lines[number - 1].strip()[:200]
        hint = Message(_syntax_hint(line, str(error)))
        raise InputError("study.syntax", file=file, line=number, text=line, hint=hint) from None


def _syntax_hint(line: str, error: str) -> str:
    unquoted = re.sub(r""""[^"]*"|'[^']*'|#.*""", "", line)
    if "overwrite" in error or "twice" in error:
        return "study.hint_twice"
    if "\\" in line:
        return "study.hint_backslash"
    if re.search("[“”‘’＝，［］【】：＃\u3000\xa0]", unquoted):
        return "study.hint_punctuation"
    if not unquoted.partition("=")[0].isascii():
        return "study.hint_quote_name"
    return "study.hint_form"
