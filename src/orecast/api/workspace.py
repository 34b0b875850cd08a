"""A folder of studies, outside which nothing is read or written, whatever a name, a study or a link says."""

import hashlib
import os
import re
import unicodedata
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from tempfile import mkdtemp

from orecast.api.places import is_toml, results_folder
from orecast.messages import InputError
from orecast.reading.exports import fits
from orecast.store.database import lock_path, store_path
from orecast.study.files import read_bytes
from orecast.study.load import MAX_STUDY_MB, load_study
from orecast.study.names import DEVICE
from orecast.study.study import Study

# Studies are sought in the folder and so many levels below it.
DEPTH = 2
_STUDY_KEY = re.compile(rb"(?m)^[^\w\n]*targets?\s*=")


class Missing(InputError):
    """What was asked for is not there, or no longer."""


@dataclass(frozen=True)
class Workspace:
    root: Path

    @classmethod
    def at(cls, folder: Path) -> "Workspace":
        workspace = cls(folder.expanduser().resolve())
        try:
            workspace.scratch.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise InputError("output.unwritable", folder=folder, why=error.strerror) from error
        return workspace

    @property
    def scratch(self) -> Path:
        """For uploads that belong to no study yet."""
        return self.inside(self.root / ".uploads")

    def new_scratch(self) -> Path:
        self.scratch.mkdir(exist_ok=True)
        return Path(mkdtemp(prefix="", dir=self.scratch))

    def holds(self, path: Path) -> bool:
        # As written first: on Windows, merely resolving \\host\share would call on that host.
        written = Path(os.path.normpath(path))
        return written.is_relative_to(self.root) and Path(os.path.realpath(path)).is_relative_to(self.root)

    def inside(self, path: Path) -> Path:
        if not self.holds(path):
            raise InputError("web.outside", path=path, folder=self.root)
        return path

    def study_files(self) -> dict[str, Path]:
        """By a key that stands for the path, so that no request ever holds a path."""
        return {self.key(path): path for path in self._tomls(self.root, DEPTH)}

    def key(self, path: Path) -> str:
        return hashlib.sha256(os.fsencode(path.relative_to(self.root).as_posix())).hexdigest()[:12]

    def find(self, key: str) -> Path:
        if not (path := self.study_files().get(key)):
            raise Missing("web.no_study")
        return path

    def load(self, path: Path) -> Study:
        """The study, once it is known that running it touches nothing outside."""
        return self.checked(path, load_study(self.inside(path)))

    def checked(self, path: Path, study: Study) -> Study:
        if study.targets:
            raise InputError("web.many_targets", file=path.name)
        store = store_path(path)
        beside = [store.with_name(store.name + ending) for ending in ("", "-journal", "-wal", "-shm")]
        graph = [study.graph] if isinstance(study.graph, Path) else []
        for each in (*beside, lock_path(store), results_folder(path), *graph):
            self.inside(each)
        for file in {spec.file for spec in study.series.values() if spec.file}:
            self._check_pattern(file)
        self._check_pretrained(study)
        return study

    def _check_pattern(self, pattern: Path) -> None:
        """Step by step, so that no folder outside is so much as listed. A plain path matches only itself."""
        places = [self.root]
        if not self.inside(pattern).is_relative_to(self.root):
            raise InputError("web.outside", path=pattern, folder=self.root)
        for part in pattern.relative_to(self.root).parts:
            if re.search(r"[*?]", part):
                places = [each for place in places for each in _children(place) if fits(each.name, part)]
            else:
                places = [place / part for place in places]
            places = list({Path(os.path.realpath(self.inside(place))) for place in places})

    def _check_pretrained(self, study: Study) -> None:
        """A source that is no folder here would be fetched from the network."""
        named = {name.strip().lower() for name in study.members or ()}
        if "chronos" in named:
            source = Path(str(study.models.get("chronos", {}).get("source", "")))
            if not (self.holds(source) and source.is_dir()):
                raise InputError("web.model_source", folder=self.root)
            for file in source.rglob("*"):
                self.inside(file)

    def _tomls(self, folder: Path, depth: int) -> Iterator[Path]:
        for path in _children(folder):
            if path.name.startswith(".") or (path.is_symlink() and not self.holds(path)):
                continue
            if is_toml(path) and path.is_file():
                yield path
            elif depth and path.is_dir() and self.holds(path):
                yield from self._tomls(path, depth - 1)


def _children(folder: Path) -> list[Path]:
    try:
        return sorted(folder.iterdir())
    except OSError:
        return []


def is_study(path: Path) -> bool:
    """Even a broken one, but not a driver graph or another program's settings."""
    return is_toml(path) and bool(_STUDY_KEY.search(read_bytes(path, MAX_STUDY_MB).replace(b"\0", b"")))


def plain_name(name: str) -> str:
    """One file's name that any system accepts, that is no pattern, and that cannot pass for a study's store."""
    last = unicodedata.normalize("NFC", name).replace("\\", "/").rpartition("/")[2]
    printable = "".join(char if char.isprintable() else " " for char in last)
    plain = re.sub(r'(?i)[<>:"|?*]|\.(?=orecast\.)', "_", printable).lstrip(". ~").rstrip(". ")
    stem, suffix = Path(plain).stem[:60].rstrip(". ") or "data", Path(plain).suffix[:10].rstrip()
    return "_" * bool(DEVICE.fullmatch(stem)) + stem + suffix


def unused(folder: Path, name: str, promised: Iterable[Path] = ()) -> Path:
    """Nothing is ever overwritten, not even on a system that ignores case."""
    taken = {path.name.casefold() for path in (*_children(folder), *promised)}
    stem, suffix = Path(name).stem, Path(name).suffix
    tried = (name if number == 1 else f"{stem} ({number}){suffix}" for number in count(1))
    return folder / next(each for each in tried if each.casefold() not in taken)
