"""The targets of many studies as jobs, and sharing them among processes."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextvars import ContextVar
from dataclasses import dataclass
from functools import partial
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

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


def finish_all(runs: "Sequence[tuple[list[TargetJob], Run]]", with_files: bool) -> "Iterator[Finished]":
    """Make each study's run, and build its targets' files.

    A study of one target goes whole to a process. One of many is fitted here, once, and its results are shared out.
    """
    lone = [partial(_run_alone, own[0], run, with_files, language()) for own, run in runs if len(own) == 1]
    yield from _shared_out(lone)
    for own, run in runs:
        if len(own) > 1:
            results = zip(own, _results(run, len(own)), strict=True)
            yield from _shared_out([partial(_finish, job, result, with_files, language()) for job, result in results])


def _shared_out(tasks: "Sequence[Callable[[], Finished]]") -> "Iterator[Finished]":
    """Do the tasks: in processes if there are enough, since scores and reports hold the interpreter's lock."""
    from joblib import Parallel, cpu_count, delayed

    workers = min(cpu_count(), len(tasks) // FEWEST_PER_PROCESS, MOST_PROCESSES)
    if on_cluster.get() or workers < 2:
        return (task() for task in tasks)
    return Parallel(workers, "loky", return_as="generator_unordered", batch_size=1)(delayed(task)() for task in tasks)


def _results(run: "Run", count: int) -> "list[Result | InputError]":
    """Make a run of so many targets. What stops the whole study is each one's error."""
    try:
        return list(run(progress=None).values())
    except InputError as error:
        return [error] * count


def _run_alone(job: TargetJob, run: "Run", with_files: bool, lang: Language) -> "Finished":
    """Run a study of one target, and finish it."""
    with use_language(lang):
        return _finish(job, _results(run, 1)[0], with_files, lang)


def _finish(job: TargetJob, result: "Result | InputError", with_files: bool, lang: Language) -> "Finished":
    """Reduce a target's result to its files and its row of the overview."""
    from orecast.report import overview
    from orecast.report.files import run_files

    with use_language(lang):
        try:
            result = or_raise(result)
            return job, overview.overview_row(job.label, job.place, result), run_files(result) if with_files else {}
        except InputError as error:
            return job, overview.refused_row(job.label, error), {}
