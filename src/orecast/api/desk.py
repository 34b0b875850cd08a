"""Many targets and many studies in one call, here or on a cluster."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from datetime import date
from functools import partial
from importlib.util import find_spec
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

from orecast.api.places import is_toml, write_results
from orecast.messages import InputError, Language, language, speaking

if TYPE_CHECKING:
    import pandas as pd

    from orecast.api.studies import Data
    from orecast.evaluation.walk import Progress
    from orecast.pipeline.result import Result
    from orecast.report.overview import Entry

    Finished = tuple["Job", Entry, dict[str, bytes | None]]

SECONDS_TO_CONNECT = 10
# A process takes about as long to start as three targets do to run, and holds most of a gigabyte.
FEWEST_PER_PROCESS, MOST_PROCESSES = 3, 4

_on_cluster = ContextVar("on_cluster", default=False)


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
    accept: bool = False,
    out: str | PathLike[str] | None = None,
    lang: Language | None = None,
    progress: "Progress | None" = None,
) -> "pd.DataFrame":
    """Run every target of every study file, reading each data file once. The options are those of `run`.

    Gives the ensemble's forecast and verdict by target and horizon. A target with bad input stops no other: it has
    one row, with its `error`. Each target's files go to a folder of its own in `out`, beside `index.html`.
    """
    import pandas as pd

    from orecast.api.studies import as_date, existing_store, open_study, prepared_run
    from orecast.reading.sources import Sources
    from orecast.report import overview
    from orecast.report.folder import check_writable

    with speaking(lang):
        sources, day, todo = Sources(data), as_date(as_of), jobs(studies)
        if out is not None:
            check_writable(Path(out))
        entries, runs, stored = {}, {}, False
        for job in todo:
            try:
                spec, _ = open_study(job.study, None, job.target, models, tune)
                store = existing_store(job.study, spec)
                runs[job], stored = prepared_run(spec, sources, store, day, accept), stored or bool(store)
            except InputError as error:
                entries[job] = overview.failure(job.label, error)
        for job, entry, files in _finish_all(runs, out is not None, here=stored or _on_cluster.get()):
            try:
                if out is not None and files:
                    write_results(Path(out) / job.place, files)
                entries[job] = entry
            except InputError as error:
                entries[job] = overview.failure(job.label, error)
            if progress:
                progress(len(entries), len(todo))
        if out is not None:
            write_results(out, overview.overview_files([entries[job] for job in todo]))
    return pd.concat([entries[job].rows for job in todo], ignore_index=True).reindex(columns=overview.COLUMNS)


def _finish_all(runs: "dict[Job, Callable[..., Result]]", with_files: bool, here: bool) -> "Iterator[Finished]":
    """Scores and reports hold the interpreter's lock, so many targets go to processes, unless they must stay `here`."""
    from joblib import Parallel, cpu_count, delayed

    tasks = [partial(_finish, job, run, with_files, language()) for job, run in runs.items()]
    workers = min(cpu_count(), len(tasks) // FEWEST_PER_PROCESS, MOST_PROCESSES)
    if here or workers < 2:
        return (task() for task in tasks)
    return Parallel(workers, "loky", return_as="generator_unordered", batch_size=1)(delayed(task)() for task in tasks)


def _finish(job: Job, run: "Callable[..., Result]", with_files: bool, lang: Language) -> "Finished":
    from orecast.report import overview
    from orecast.report.files import run_files

    with speaking(lang):
        try:
            result = run(progress=None)
            return job, overview.entry(job.label, job.place, result), run_files(result) if with_files else {}
        except InputError as error:
            return job, overview.failure(job.label, error), {}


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
    token = _on_cluster.set(True)
    try:
        with client, parallel_config(backend="dask"):
            yield
    finally:
        _on_cluster.reset(token)
