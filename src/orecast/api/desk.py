"""Many targets and many studies in one call, here or on a cluster."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import date
from importlib.util import find_spec
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

from orecast.api.places import is_toml, write_results
from orecast.messages import InputError, Language, speaking

if TYPE_CHECKING:
    import pandas as pd

    from orecast.api.studies import Data
    from orecast.evaluation.walk import Progress

SECONDS_TO_CONNECT = 10


@dataclass(frozen=True)
class Job:
    study: Path
    # Where the study has `targets`, one of them.
    target: str | None
    # Its folder within the call's own.
    place: Path

    @property
    def label(self) -> str:
        return " · ".join(filter(None, (str(self.study), self.target)))


def jobs(studies: Sequence[str | PathLike[str]]) -> list[Job]:
    """One for each target of each study."""
    from orecast.study.targets import file_name

    paths = list({Path(study).resolve(): Path(study) for study in studies}.values())
    found = []
    for path, place in zip(paths, _places(paths), strict=True):
        found += [Job(path, one, place / file_name(one)) for one in _targets(path)] or [Job(path, None, place)]
    return found


def _places(paths: list[Path]) -> list[Path]:
    """The shortest names that tell the studies apart, on a system that ignores case."""
    if len(paths) == 1:
        return [Path()]
    choices = [(p.stem, f"{p.resolve().parent.name}-{p.stem}", f"{p.stem}-{n}") for n, p in enumerate(paths, 1)]
    uses = Counter(name.lower() for names in choices for name in names)
    return [Path(next((name for name in names if uses[name.lower()] == 1), names[-1])) for names in choices]


def _targets(path: Path) -> tuple[str, ...]:
    from orecast.study.load import load_study

    try:
        return load_study(path).targets if is_toml(path) else ()
    except InputError:
        # Its job meets the same error and reports it, without stopping the others.
        return ()


def run_all(
    *studies: str | PathLike[str],
    data: "Data | None" = None,
    models: str | Sequence[str] | None = None,
    tune: bool = False,
    as_of: str | date | None = None,
    out: str | PathLike[str] | None = None,
    lang: Language | None = None,
    progress: "Progress | None" = None,
) -> "pd.DataFrame":
    """Run every target of every study file, reading each data file once. The options are those of `run`.

    Gives the ensemble's forecast and verdict by target and horizon. A target with bad input stops no other: it has
    one row, with its `error`. Each target's files go to a folder of its own in `out`, beside `index.html`.
    """
    import pandas as pd

    from orecast.api.forecasting import run_opened
    from orecast.api.studies import as_date, existing_store, open_study
    from orecast.reading.sources import Sources
    from orecast.report import overview
    from orecast.report.folder import check_writable

    with speaking(lang):
        sources, day, entries, todo = Sources(data), as_date(as_of), [], jobs(studies)
        if out is not None:
            check_writable(Path(out))
        for done, job in enumerate(todo, 1):
            try:
                spec, _ = open_study(job.study, None, job.target, models, tune)
                folder = None if out is None else Path(out) / job.place
                result = run_opened(spec, sources, existing_store(job.study, spec), day, folder, None)
                entries.append(overview.entry(job.label, job.place, result))
            except InputError as error:
                entries.append(overview.failure(job.label, error))
            if progress:
                progress(done, len(todo))
        if out is not None:
            write_results(out, overview.overview_files(entries))
    return pd.concat([entry.rows for entry in entries], ignore_index=True).reindex(columns=overview.COLUMNS)


@contextmanager
def cluster(address: str | None) -> Iterator[None]:
    """Within this block, models are fitted by the Dask scheduler at `address`. None changes nothing.

    Workers are sent arrays, never files, and need the same version of Orecast.
    """
    if address is None:
        yield
        return
    if not find_spec("distributed"):
        raise InputError("desk.needs_extra")
    from distributed import Client
    from joblib import parallel_config

    try:
        client = Client(address, timeout=SECONDS_TO_CONNECT)
    except (OSError, ValueError) as error:
        raise InputError("desk.no_cluster", address=address, why=error) from None
    with client, parallel_config(backend="dask"):
        yield
