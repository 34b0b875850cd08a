"""Which files are studies, and where their results go."""

import warnings
from collections.abc import Mapping
from os import PathLike
from pathlib import Path


def is_toml(path: Path) -> bool:
    return path.suffix.lower() == ".toml"


def results_folder(study: Path) -> Path:
    return study.parent / f"{study.stem}-forecast"


def write_results(folder: str | PathLike[str], files: Mapping[str, bytes | None]) -> None:
    """A file that cannot be replaced, as when Excel has it open, is a warning."""
    from orecast.report.folder import write_files

    for held in write_files(Path(folder), files):
        warnings.warn(str(held), stacklevel=3)
