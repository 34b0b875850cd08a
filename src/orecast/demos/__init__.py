"""Example studies with their data: `NAME.toml` here is the study, and a function makes its files."""

from collections.abc import Callable
from pathlib import Path

import pandas as pd

from orecast.demos import markets
from orecast.io.output import csv_bytes, write_files
from orecast.messages import InputError, translate

DEMOS: dict[str, Callable[[], dict[str, pd.DataFrame]]] = {
    "scrap": markets.scrap,
    "ore": markets.ore,
    "soybean": markets.soybean,
    "yard": markets.yard,
    "wti": markets.wti,
}


def write_demo(name: str, folder: Path) -> Path:
    """Write the study and its data, and give the study's path. Files that a user has edited are left alone."""
    if name not in DEMOS:
        raise InputError("cli.unknown_demo", name=name, known=list(DEMOS))
    study = (
        Path(__file__)
        .with_name(f"{name}.toml")
        .read_text(encoding="utf-8")
        .replace("TITLE", translate(f"demos.{name}"))
    )
    files = {file: csv_bytes(table.rename_axis("date").reset_index()) for file, table in DEMOS[name]().items()}
    path = folder / f"{name}-demo.toml"
    files[path.name] = study.encode()
    write_files(folder, {file: content for file, content in files.items() if not (folder / file).exists()})
    return path
