"""Which files are studies, and where their results go."""

import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from orecast.live.update import UpdateResult
    from orecast.report.overview import OverviewRow

FirstScreens = Callable[[Mapping[str, "UpdateResult"]], object]
on_first_screens: ContextVar[FirstScreens] = ContextVar("on_first_screens", default=lambda _: None)


@contextmanager
def showing_first(show: FirstScreens) -> Iterator[None]:
    """Within this block, hand each update to `show`, by target, once it is stored and before its reports are drawn.

    It is called again if sending or writing adds a note, and not at all if any target was refused.
    """
    token = on_first_screens.set(show)
    try:
        yield
    finally:
        on_first_screens.reset(token)


def is_toml(path: Path) -> bool:
    """Tell whether a file is named as a study file is."""
    return path.suffix.lower() == ".toml"


def results_folder(study: Path) -> Path:
    """Name the default folder for a study's results."""
    return study.parent / f"{study.stem}-forecast"


def result_file(folder: Path, name: str = "report.html") -> Path:
    """Find a result that was written to this folder. It has another name if a file of the user's had its own."""
    from orecast.io.output import result_path

    return result_path(folder, name)


def start_renderer_for(folder: str | PathLike[str] | None) -> None:
    """Start the charts' renderer if there will be a report, so that it is ready when the forecast is."""
    from orecast.report import renderer

    if folder is not None:
        with suppress(OSError):
            renderer.start()


def write_results(folder: str | PathLike[str], files: Mapping[str, bytes | None]) -> None:
    """Write results to a folder. A file that cannot be replaced, as when Excel has it open, is a warning."""
    from orecast.io.output import replace_results

    for note in replace_results(Path(folder), files):
        warnings.warn(str(note), stacklevel=3)


def write_overview(folder: Path, entries: "Sequence[OverviewRow]") -> None:
    """Write the page of many targets, and their studies' orders."""
    from orecast.report.overview import overview_files

    for place, files in overview_files(entries).items():
        write_results(folder / place, files)


def demo_folder(name: str) -> Path:
    """Name the folder that a demo is written to by default."""
    return Path(f"orecast-demo-{name}")
