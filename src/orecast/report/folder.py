"""Writing a run's files so that a failure leaves the earlier ones whole."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from orecast.messages import InputError, Message


@contextmanager
def _staging(folder: Path) -> Iterator[Path]:
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(dir=folder, prefix=".writing-") as staging:
            yield Path(staging)
    except OSError as error:
        raise InputError("output.unwritable", folder=folder, why=error.strerror) from error


def check_writable(folder: Path) -> None:
    """Fail now rather than after the models have run."""
    with _staging(folder):
        pass


def write_files(folder: Path, files: Mapping[str, bytes | None]) -> list[Message]:
    """Write every file, and only then put them in place. None removes what an earlier run wrote under that name.

    Windows cannot replace a file that is open in Excel. Such a file is named in the messages, and stops no other.
    """
    held = []
    with _staging(folder) as staging:
        for name, content in files.items():
            if content is not None:
                (staging / name).write_bytes(content)
        for name, content in files.items():
            try:
                if content is None:
                    (folder / name).unlink(missing_ok=True)
                else:
                    (staging / name).replace(folder / name)
            except PermissionError:
                held.append(Message("output.held", file=folder / name))
    return held
