"""The targets of many studies as jobs, and sharing them among processes."""

import warnings
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextvars import ContextVar
from dataclasses import dataclass
from functools import partial
from itertools import chain, compress
from operator import not_
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from orecast.messages import InputError, Language, language, or_raise, use_language
from orecast.runner.places import is_toml

if TYPE_CHECKING:
    from orecast.backtest.result import Result
    from orecast.report.overview import OverviewRow
    from orecast.runner.studies import Run

    Finished = tuple["TargetJob", OverviewRow, dict[str, bytes | None]]

# A process takes about as long to start as three targets do to run, and holds most of a gigabyte.
FEWEST_PER_PROCESS = 3
MOST_PROCESSES = 4

T = TypeVar("T")

on_cluster = ContextVar("on_cluster", default=False)


@dataclass(frozen=True)
class TargetJob:
    """One target of one study file."""

    study: Path
    # Where the study has `targets`, one of them.
    target: str | None
    # Its folder within the call's own.
    place: Path

    @property
    def label(self) -> str:
        """The study's file and the target, for messages."""
        return " · ".join(filter(None, (str(self.study), self.target)))


def jobs(studies: Sequence[str | PathLike[str]]) -> list[TargetJob]:
    """List a job for each target of each study."""
    from orecast.config.study import file_name

    paths = list({Path(study).resolve(): Path(study) for study in studies}.values())
    found = []
    for path, place in zip(paths, _places(paths), strict=True):
        found += [TargetJob(path, one, place / file_name(one)) for one in _targets(path)] or [
            TargetJob(path, None, place)
        ]
    return found


def _places(paths: list[Path]) -> list[Path]:
    """Find the shortest folder names that tell the studies apart, on a system that ignores case."""
    if len(paths) == 1:
        return [Path()]
    choices = [(p.stem, f"{p.resolve().parent.name}-{p.stem}", f"{p.stem}-{n}") for n, p in enumerate(paths, 1)]
    uses = Counter(name.lower() for names in choices for name in names)
    return [Path(next((name for name in names if uses[name.lower()] == 1), names[-1])) for names in choices]


def _targets(path: Path) -> tuple[str, ...]:
    """List a study file's `targets`, if it has them and can be read."""
    from orecast.config.study import load_study

    try:
        return load_study(path).targets if is_toml(path) else ()
    except InputError:
        # Its job meets the same error and reports it, without stopping the others.
        return ()


def by_study(todo: Sequence[TargetJob]) -> dict[Path, list[TargetJob]]:
    """Group the jobs by their study, whose targets are fitted together."""
    groups: dict[Path, list[TargetJob]] = {}
    for job in todo:
        groups.setdefault(job.study, []).append(job)
    return groups


@dataclass(frozen=True)
class Work:
    """Targets that are forecast together, and the run that does it."""

    jobs: list[TargetJob]
    # Reads their data, and gives the run.
    prepare: "Callable[[], Run]"
    with_reports: bool
    # It is one of several pieces of about its size, so that each may go whole to a process.
    is_piece: bool


def finish_all(work: Sequence[Work]) -> "Iterator[Finished]":
    """Make each run, and build its targets' files.

    A study of one target goes whole to a process, as does each pool of a large desk. Any other is fitted here, in
    threads, and its reports are shared out. On a cluster, the workers get the fits and then the results.
    """
    goes_whole = [each.is_piece and not on_cluster.get() for each in work]
    pieces = list(compress(work, goes_whole))
    # The first pieces are being fitted while the later ones are read.
    tasks = (partial(_run_whole, each.jobs, _prepared(each), each.with_reports, language()) for each in pieces)
    yield from chain.from_iterable(shared_out(tasks, [len(each.jobs) for each in pieces]))
    for each in compress(work, map(not_, goes_whole)):
        results = zip(each.jobs, _results(_prepared(each), len(each.jobs)), strict=True)
        finishes = [partial(_finish, job, result, each.with_reports, language()) for job, result in results]
        yield from shared_out(finishes, [each.with_reports] * len(finishes))


def shared_out(tasks: Iterable[Callable[[], T]], sizes: Sequence[int]) -> Iterator[T]:
    """Do the tasks: in processes if they hold enough targets' work, most of which needs the interpreter's lock.

    `sizes` has the number of targets in each task.
    """
    from multiprocessing import current_process

    targets = sum(sizes)
    # The app's worker is a daemon, which may start no pool of processes.
    if not on_cluster.get() and (targets < 2 * FEWEST_PER_PROCESS or current_process().daemon):
        return (task() for task in tasks)
    from joblib import Parallel, cpu_count, delayed

    jobs = (delayed(task)() for task in tasks)
    # With "all", the tasks are made in this thread, and not in one of joblib's.
    parallel = partial(Parallel, return_as="generator_unordered", batch_size=1, pre_dispatch="all")
    if on_cluster.get() and sizes:
        return parallel(-1)(jobs)
    workers = min(cpu_count(), len(sizes), targets // FEWEST_PER_PROCESS, MOST_PROCESSES)
    if workers < 2:
        return (task() for task in tasks)
    # Loky replaces a worker whose memory has grown, between two tasks. Nothing is lost.
    warnings.filterwarnings("ignore", "A worker stopped while some jobs were given")
    return parallel(workers, "loky")(jobs)


def _prepared(work: Work) -> "Run | InputError":
    """Read the data for a run, or say why it cannot be read."""
    try:
        return work.prepare()
    except InputError as error:
        return error


def _results(run: "Run | InputError", count: int) -> "list[Result | InputError]":
    """Make a run of so many targets. What stops the whole study is each one's error."""
    try:
        return list(or_raise(run)(progress=None).values())
    except InputError as error:
        return [error] * count


def _run_whole(todo: list[TargetJob], run: "Run | InputError", with_reports: bool, lang: Language) -> "list[Finished]":
    """Make a run, and finish its targets."""
    with use_language(lang):
        results = zip(todo, _results(run, len(todo)), strict=True)
        return [_finish(job, result, with_reports, lang) for job, result in results]


def _finish(job: TargetJob, result: "Result | InputError", with_report: bool, lang: Language) -> "Finished":
    """Reduce a target's result to its files and its row of the overview."""
    from orecast.report import overview

    with use_language(lang):
        try:
            result = or_raise(result)
            row = overview.overview_row(job.label, job.place, result, with_report)
            if not with_report:
                return job, row, {}
            from orecast.report.files import run_files

            return job, row, run_files(result)
        except InputError as error:
            return job, overview.refused_row(job.label, error), {}
