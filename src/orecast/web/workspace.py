"""A folder of studies, outside which nothing is read or written."""

import hashlib
import os
import re
import unicodedata
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from tempfile import mkdtemp

from orecast.config.study import MAX_STUDY_MB, Study, file_name, load_study
from orecast.config.text import DEVICE, read_bytes
from orecast.io.sources import fits
from orecast.messages import InputError
from orecast.runner.places import is_toml, results_folder
from orecast.runner.studies import target_store
from orecast.store.database import lock_path, store_path
from orecast.web.preferences import PreferenceFile

# Studies are sought in the folder and so many levels below it.
DEPTH = 2
_STUDY_KEY = re.compile(rb"(?m)^[^\w\n]*targets?\s*=")


class Missing(InputError):
    """What was asked for is not there, or no longer."""


@dataclass(frozen=True)
class Workspace:
    """The folder that holds the app's studies."""

    root: Path
    # Others can reach the app, so it adds no source and watches no folder outside.
    shared: bool = False

    @classmethod
    def at(cls, folder: Path, shared: bool = False) -> "Workspace":
        """Open a folder as a workspace, and make it if need be."""
        workspace = cls(folder.expanduser().resolve(), shared)
        try:
            workspace.scratch.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise InputError("output.unwritable", folder=folder, why=error.strerror) from error
        return workspace

    @property
    def scratch(self) -> Path:
        """For uploads that belong to no study yet."""
        return self.inside(self.root / ".uploads")

    @property
    def trash(self) -> Path:
        """For studies that were deleted."""
        return self.inside(self.root / ".trash")

    @property
    def preferences(self) -> PreferenceFile:
        """The consents and schedules. No upload can have a name that begins with a dot."""
        return PreferenceFile(self.inside(self.root / ".orecast-app.json"))

    def unagreed(self, path: Path, study: Study) -> list[str]:
        """Name the series whose sources the user has not agreed to."""
        remotes = study.remotes
        agreed = self.preferences.of(self.key(path)).agreed if remotes else set()
        return [name for name, remote in remotes.items() if remote.fingerprint not in agreed]

    def check_may_add_sources(self) -> None:
        """Refuse a new source where others can reach the app: they could have it call any address."""
        if self.shared:
            raise InputError("sources.shared")

    def new_scratch(self) -> Path:
        """Make an empty folder for some uploads."""
        self.scratch.mkdir(exist_ok=True)
        return Path(mkdtemp(prefix="", dir=self.scratch))

    def holds(self, path: Path) -> bool:
        """Tell whether a path lies inside the workspace, as written and with its links followed."""
        # As written first: on Windows, merely resolving \\host\share would call on that host.
        written = Path(os.path.normpath(path))
        return written.is_relative_to(self.root) and Path(os.path.realpath(path)).is_relative_to(self.root)

    def inside(self, path: Path) -> Path:
        """Return a path, or refuse one that leads outside."""
        if not self.holds(path):
            raise InputError("web.outside", path=path, folder=self.root)
        return path

    def study_files(self) -> dict[str, Path]:
        """Find the TOML files, each by a key that stands for its path, so that no request holds a path."""
        return {self.key(path): path for path in self._tomls(self.root, DEPTH)}

    def key(self, path: Path, target: str | None = None) -> str:
        """Hash a study's path into its key. That of one of its `targets` goes on with a hyphen and a name."""
        key = hashlib.sha256(os.fsencode(path.relative_to(self.root).as_posix())).hexdigest()[:12]
        return f"{key}-{file_name(target)}" if target else key

    def find(self, key: str) -> Path:
        """Find a study's file by its key, or by that of one of its `targets`."""
        if not (path := self.study_files().get(key.partition("-")[0])):
            raise Missing("web.no_study")
        return path

    def find_target(self, path: Path, key: str) -> str | None:
        """Find the one of a study's `targets` that a key names. The whole study's key names none."""
        if key == self.key(path):
            return None
        for target in self.load(path).targets:
            if key == self.key(path, target):
                return target
        raise Missing("web.no_study")

    def load(self, path: Path) -> Study:
        """Load a study, once it is known that running it touches nothing outside."""
        return self.checked(path, load_study(self.inside(path)))

    def checked(self, path: Path, study: Study) -> Study:
        """Return a study, or refuse one whose files, store or results lie outside."""
        stores = [store_path(path), *(target_store(path, name) for name in study.targets or [study.target])]
        beside = [store.with_name(store.name + end) for store in stores for end in ("", "-journal", "-wal", "-shm")]
        folders = [target_folder(path, name) for name in (None, *study.targets)]
        graph = [study.graph] if isinstance(study.graph, Path) else []
        for each in (*beside, *map(lock_path, stores), *folders, *graph):
            self.inside(each)
        for file in {spec.file for spec in study.series.values() if spec.file}:
            self._check_pattern(file)
        self._check_pretrained(study)
        return study

    def _check_pattern(self, pattern: Path) -> None:
        """Refuse a path or pattern that leads outside, step by step so that no folder there is listed."""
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
        """Refuse a pretrained model that is no folder here, since it would be fetched."""
        named = {name.strip().lower() for name in study.members or ()}
        if "chronos" in named:
            source = Path(str(study.models.get("chronos", {}).get("source", "")))
            if not (self.holds(source) and source.is_dir()):
                raise InputError("web.model_source", folder=self.root)
            for file in source.rglob("*"):
                self.inside(file)

    def _tomls(self, folder: Path, depth: int) -> Iterator[Path]:
        """Yield the TOML files in a folder and so many levels below it."""
        for path in _children(folder):
            if path.name.startswith(".") or (path.is_symlink() and not self.holds(path)):
                continue
            if is_toml(path) and path.is_file():
                yield path
            elif depth and path.is_dir() and self.holds(path):
                yield from self._tomls(path, depth - 1)


def target_folder(path: Path, target: str | None) -> Path:
    """Name the folder of a study's results, or within it that of one of its `targets`."""
    return results_folder(path) / file_name(target) if target else results_folder(path)


def store_files(path: Path, with_companions: bool = False) -> list[Path]:
    """List the stores beside a study file that are its own, even if it is broken, and if asked their locks too."""
    beside = _children(path.parent)
    # A target's store is STUDY.TARGET.orecast.db, and so is that of a study file which is named STUDY.TARGET.toml.
    others = tuple(f"{each.stem}." for each in beside if is_toml(each) and each.stem.startswith(f"{path.stem}."))
    ending = r"\.orecast\.(db.*|lock)$" if with_companions else r"\.orecast\.db$"
    own = [each for each in beside if each.name.startswith(f"{path.stem}.") and not each.name.startswith(others)]
    return [each for each in own if re.search(ending, each.name)]


def _children(folder: Path) -> list[Path]:
    """List a folder, or nothing if it cannot be read."""
    try:
        return sorted(folder.iterdir())
    except OSError:
        return []


def is_study(path: Path) -> bool:
    """Tell whether a file is a study, even a broken one, and not a driver graph or another program's settings."""
    return is_toml(path) and bool(_STUDY_KEY.search(read_bytes(path, MAX_STUDY_MB).replace(b"\0", b"")))


def plain_name(name: str) -> str:
    """Make a file name that any system accepts, that is no pattern, and that cannot pass for a study's store."""
    last = unicodedata.normalize("NFC", name).replace("\\", "/").rpartition("/")[2]
    printable = "".join(char if char.isprintable() else " " for char in last)
    plain = re.sub(r'(?i)[<>:"|?*]|\.(?=orecast\.)', "_", printable).lstrip(". ~").rstrip(". ")
    stem = Path(plain).stem[:60].rstrip(". ") or "data"
    suffix = Path(plain).suffix[:10].rstrip()
    return "_" * bool(DEVICE.fullmatch(stem)) + stem + suffix


def unused(folder: Path, name: str, promised: Iterable[Path] = ()) -> Path:
    """Find a name in a folder that overwrites nothing, even on a system that ignores case."""
    taken = {path.name.casefold() for path in (*_children(folder), *promised)}
    stem = Path(name).stem
    suffix = Path(name).suffix
    tried = (name if number == 1 else f"{stem} ({number}){suffix}" for number in count(1))
    return folder / next(each for each in tried if each.casefold() not in taken)


def revision(path: Path) -> str:
    """Identify what a study file now says. One that cannot be read has no revision."""
    try:
        return hashlib.sha256(path.read_bytes()).hexdigest()
    except OSError:
        return ""
