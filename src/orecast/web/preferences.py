"""What the user has told the app about each study: the sources that it may fetch, and when it is updated.

These are kept in the workspace and not in the study file, so that no upload can bring its own consent.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime, time
from pathlib import Path
from threading import RLock

from pydantic import BaseModel, TypeAdapter, ValidationError

from orecast.io.output import write_files
from orecast.messages import InputError, Language

_ONE_AT_A_TIME = RLock()


class Preferences(BaseModel):
    """One study's consents and schedule."""

    # The fingerprints of the sources that the user has agreed to.
    agreed: set[str] = set()
    # When it is updated, on the study's clock, and until when every such time has been dealt with.
    at: time | None = None
    done_until: datetime | None = None
    # The watched folder, and the size and time of each file there that has been dealt with.
    folder: Path | None = None
    seen: dict[str, tuple[int, int]] = {}
    # The latest files there that held none of the study's series.
    passed_over: list[str] = []
    # The language of unattended reports.
    language: Language | None = None


_BY_STUDY = TypeAdapter(dict[str, Preferences])


@dataclass(frozen=True)
class PreferenceFile:
    """The preferences of a workspace's studies, by study key."""

    path: Path

    def all(self) -> dict[str, Preferences]:
        """Read every study's preferences. A missing or damaged file agrees to nothing."""
        with _ONE_AT_A_TIME:
            try:
                return _BY_STUDY.validate_json(self.path.read_bytes())
            except (FileNotFoundError, ValidationError):
                return {}

    def of(self, key: str) -> Preferences:
        """Read one study's preferences."""
        return self.all().get(key, Preferences())

    @contextmanager
    def changed(self, key: str) -> Iterator[Preferences]:
        """Give one study's preferences to change within the block, and then save them."""
        with _ONE_AT_A_TIME:
            everything = self.all()
            yield everything.setdefault(key, Preferences())
            self._save(everything)

    def put(self, key: str, preferences: Preferences) -> None:
        """Set all of one study's preferences."""
        with _ONE_AT_A_TIME:
            self._save(self.all() | {key: preferences})

    def forget(self, key: str) -> None:
        """Clear what was set for an earlier study at the same path."""
        with _ONE_AT_A_TIME:
            everything = self.all()
            if everything.pop(key, None):
                self._save(everything)

    def _save(self, everything: dict[str, Preferences]) -> None:
        """Write the file."""
        if held := write_files(self.path.parent, {self.path.name: _BY_STUDY.dump_json(everything, indent=1)}):
            raise InputError(held[0].key, **held[0].values)
