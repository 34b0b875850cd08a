"""Writing a run's files so that a failure leaves the earlier ones whole."""

from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path
from tempfile import TemporaryFile

from orecast.messages import InputError, Message


@contextmanager
def _writing(folder: Path) -> Iterator[None]:
    try:
        folder.mkdir(parents=True, exist_ok=True)
        yield
    except OSError as error:
        raise InputError("output.unwritable", folder=folder, why=error.strerror) from error


def check_writable(folder: Path) -> None:
    """Fail now rather than after the models have run."""
    with _writing(folder), TemporaryFile(dir=folder):
        pass


def write_files(folder: Path, files: Mapping[str, bytes | None]) -> list[Message]:
    """Write every file, and only then put them in place. None removes what an earlier run wrote under that name.

    Windows cannot replace a file that is open in Excel. Such a file is named in the messages, and stops no other.
    """
    held = []
    with _writing(folder), ExitStack() as cleanup:
        # Under fixed names, so that the next run takes up what a killed one left.
        staged = {name: folder / f".{name}.part" for name in files}
        for name, content in files.items():
            cleanup.callback(staged[name].unlink, missing_ok=True)
            if content is not None:
                staged[name].write_bytes(content)
        for name, content in files.items():
            try:
                if content is None:
                    (folder / name).unlink(missing_ok=True)
                else:
                    staged[name].replace(folder / name)
            except PermissionError:
                held.append(Message("output.held", file=folder / name))
    return held
