"""Long tasks, which wait in a line for one worker process. It stays warm, and is replaced if it is lost."""

import logging
import multiprocessing
import os
import secrets
import shutil
import signal
import time
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field
from importlib import import_module
from multiprocessing.process import BaseProcess
from pathlib import Path
from pkgutil import iter_modules
from threading import Event, RLock
from typing import Any, Literal

from pydantic import TypeAdapter, ValidationError

from orecast.io.fetch.registry import only_agreed
from orecast.io.output import write_files
from orecast.messages import InputError, Language, language, translate, use_app_wording, use_language
from orecast.report import renderer
from orecast.runner.places import results_folder, showing_first
from orecast.store import journal
from orecast.store.database import opened
from orecast.web.forms import Failure
from orecast.web.note import WriteNote
from orecast.web.tasks import Answer, Task, WhatIf
from orecast.web.workspace import Missing, Workspace, store_files

State = Literal["waiting", "running", "done", "failed", "cancelled"]
# Finished jobs that are remembered, and the file in the workspace that keeps them over a restart.
KEPT = 100
RECORDS = ".orecast-jobs.json"
# The worker gives way to the pages, and to the user's other programs.
NICENESS = 5
# The packages whose modules an update imports only as it needs them, and the libraries that it does likewise.
_PRELOADED_PACKAGES = ("orecast.runner", "orecast.live", "orecast.report")
_PRELOADED_LIBRARIES = ("charset_normalizer", "holidays.countries", "scipy.optimize", "xlsxwriter")

log = logging.getLogger(__name__)


@dataclass
class JobRecord:
    """What is still known of a job after a restart."""

    study: Path
    target: str | None
    # Those of a what-if.
    changes: Mapping[str, float | str] | None
    key: str = field(default_factory=lambda: secrets.token_hex(6))
    state: State = "waiting"
    failure: Failure | None = None
    queued_at: float = field(default_factory=time.time)
    ended_at: float = 0.0
    # How many updates the study's stores held when it began.
    updates_before: int | None = None
    writes_note: bool = False

    @property
    def is_update(self) -> bool:
        """Whether the job changes the study's data."""
        return not (self.changes or self.writes_note)


@dataclass
class Job(JobRecord):
    """One task, with its progress and outcome."""

    task: Task | None = None
    language: Language | None = None
    # A folder that is removed when the job ends.
    uploads: Path | None = None
    done: int = 0
    total: int = 0
    answer: Answer | None = None
    # How often it has written its first screens: once with the forecast, and again if its report had more to tell.
    showings: int = 0
    # Set when there is a forecast to show, or when the job has ended.
    ready: Event = field(default_factory=Event)
    ended: Event = field(default_factory=Event)

    @property
    def active(self) -> bool:
        """Whether the job is waiting or running."""
        return self.state in ("waiting", "running")

    @property
    def text(self) -> str:
        """How far it has come, why it failed, or what it found."""
        if self.failure or self.answer:
            return self.answer.words[language()] if self.answer else str(self.failure)
        if self.state != "running":
            return translate(f"web.job_{self.state}")
        if self.showings:
            return translate("web.job_reporting")
        stage = "reading" if not self.total else "fitting" if self.done < self.total else "writing"
        return translate(f"web.job_{stage}", done=self.done, total=self.total)


_RECORDS = TypeAdapter(list[JobRecord])


class Jobs:
    """The queue of jobs, and the worker process that runs them."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._line = ThreadPoolExecutor(1)
        self._lock = RLock()
        self._jobs: dict[str, Job] = {}
        self._pipe: Any = None
        self._keeps_warm = False
        self.worker: BaseProcess | None = None
        with suppress(OSError, ValidationError):
            records = _RECORDS.validate_json(workspace.inside(workspace.root / RECORDS).read_bytes())
            self._jobs = {each.key: Job(**vars(each)) for each in records if workspace.holds(each.study)}
        for job in self._jobs.values():
            self._stop(job, InputError("web.interrupted"))

    def submit(self, task: Task, uploads: Path | None = None) -> Job:
        """Queue a task."""
        changes = task.changes if isinstance(task, WhatIf) else None
        job = Job(task.study, task.target, changes, task=task, language=language(), uploads=uploads)
        job.writes_note = isinstance(task, WriteNote)
        with self._lock:
            old = [key for key, each in self._jobs.items() if not each.active][:-KEPT]
            self._jobs = {key: each for key, each in self._jobs.items() if key not in old} | {job.key: job}
            self._record()
        self._line.submit(self._see_through, job)
        return job

    def find(self, key: str) -> Job:
        """Find a job by its key."""
        if key not in self._jobs:
            raise Missing("web.no_job")
        return self._jobs[key]

    def under_way(self, study: Path | None = None) -> list[Job]:
        """List the jobs that are running or waiting, of one study or of all, in their order."""
        return [job for job in self._jobs.values() if job.active and study in (None, job.study)]

    def to_tell(self, study: Path) -> list[Job]:
        """List the jobs that a study's pages tell of: those under way, and failures that no later update has met."""
        updates = [job for job in self._jobs.values() if job.study == study and job.is_update]
        latest = max((job.queued_at for job in updates if job.state != "cancelled"), default=0)
        return [*(job for job in updates if job.failure and job.ended_at >= latest), *self.under_way(study)]

    def wait_for_reports(self, study: Path) -> None:
        """Wait until the reports of the forecast that a study's pages show have been written."""
        for job in self.under_way(study):
            if job.showings:
                job.ended.wait()

    def forget(self, study: Path) -> None:
        """Forget the jobs of a study that is gone, so that none is told of another in its place."""
        with self._lock:
            self._jobs = {key: job for key, job in self._jobs.items() if job.study != study}
            self._record()

    def cancel(self, job: Job) -> None:
        """Cancel a job, unless it has stored its update: that one is left to write its results."""
        with self._lock:
            if not self._has_stored(job):
                self._stop(job, None)

    def keep_warm(self) -> None:
        """Start the worker now, and another whenever it is lost, so that no job waits for libraries to load."""
        with self._lock:
            self._keeps_warm = True
            self._ready_worker()

    def close(self) -> None:
        """End every job, and stop the worker."""
        with self._lock:
            self._keeps_warm = False
            for job in self._jobs.values():
                self._stop(job, InputError("web.interrupted"))
        self._line.shutdown()
        self._dismiss()

    def _stop(self, job: Job, why: InputError | None) -> None:
        """End a job before its time, and say what is true of it. With no reason it was cancelled."""
        with self._lock:
            if not job.active:
                return
            if job.state == "running" and self.worker:
                # An update is stored in one transaction, so this leaves none half done.
                self.worker.kill()
                self.worker.join()
            why = InputError("web.stopped_once_stored") if self._has_stored(job) else why
            self._end(job, "failed" if why else "cancelled", None, Failure.of(why) if why else None)

    def _end(self, job: Job, state: State, answer: Answer | None, failure: Failure | None) -> None:
        """Give a job its outcome, and wake those who wait for it."""
        job.answer = answer
        job.failure = failure
        job.ended_at = time.time()
        job.state = state
        job.ready.set()
        job.ended.set()
        self._record()

    def _has_stored(self, job: Job) -> bool:
        """Tell whether a running job has stored an update."""
        return job.state == "running" and job.is_update and self._count_updates(job.study) != job.updates_before

    def _count_updates(self, study: Path) -> int:
        """Count the updates in a study's stores."""
        count = 0
        for store in filter(self._workspace.holds, store_files(study)):
            with suppress(InputError), opened(store) as database:
                count += entry.id if (entry := journal.entry(database)) else 0
        return count

    def _record(self) -> None:
        """Write what is to be known after a restart. A job does not fail for want of that."""
        with suppress(InputError):
            write_files(self._workspace.root, {RECORDS: _RECORDS.dump_json(list(self._jobs.values()))})

    def _see_through(self, job: Job) -> None:
        """Run one job to its end, whatever becomes of the worker."""
        try:
            if self._begin(job):
                self._follow(job)
        except Exception as error:  # Whatever went wrong, the page must not wait for ever.
            with self._lock:
                if job.active:
                    log.error("The worker process was lost: %r", error)
                self._stop(job, InputError("web.worker_lost"))
        finally:
            if job.uploads:
                shutil.rmtree(job.uploads, ignore_errors=True)
            with self._lock:
                if self._keeps_warm:
                    self._ready_worker()

    def _begin(self, job: Job) -> bool:
        """Send a job to the worker, unless it has been cancelled."""
        with self._lock:
            if not job.active:
                return False
            self._ready_worker()
            job.updates_before = self._count_updates(job.study)
            job.state = "running"
            self._record()
        self._pipe.send((job.task, job.language))
        return True

    def _follow(self, job: Job) -> None:
        """Take in a job's progress from the worker, and then its outcome."""
        while (news := self._pipe.recv())[0] in ("progress", "shown"):
            if news[0] == "progress":
                job.done, job.total = news[1]
            else:
                job.showings += 1
                job.ready.set()
        with self._lock:
            self._end(job, news[0], *news[1])

    def _ready_worker(self) -> None:
        """Start the worker if none is alive."""
        if self.worker and self.worker.is_alive():
            return
        self._dismiss()
        # Windows can only spawn, and a fork of a process with threads is unsafe anywhere.
        context = multiprocessing.get_context("spawn")
        self._pipe, theirs = context.Pipe()
        worker = context.Process(target=_work, args=(theirs, self._workspace, NICENESS), daemon=True)
        worker.start()
        self.worker = worker
        theirs.close()

    def _dismiss(self) -> None:
        """Kill the worker, and close its pipe."""
        if worker := self.worker:
            self.worker = None
            worker.kill()
            worker.join()
            self._pipe.close()


def _work(pipe: Any, workspace: Workspace, niceness: int) -> None:
    """Run tasks in the worker process until the server's end of the pipe closes."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    if hasattr(os, "nice"):
        os.nice(niceness)
    _warm_up()
    try:
        while True:
            task, chosen = pipe.recv()
            with use_language(chosen), use_app_wording():
                pipe.send(_outcome(task, workspace, pipe.send))
    except (EOFError, OSError):
        return


def _warm_up() -> None:
    """Load what an update needs, while the worker waits for its first job."""
    renderer.start()
    for package in _PRELOADED_PACKAGES:
        for module in iter_modules(import_module(package).__path__, f"{package}."):
            import_module(module.name)
    for library in _PRELOADED_LIBRARIES:
        import_module(library)


def _outcome(
    task: Task, workspace: Workspace, send: Callable[[Any], None]
) -> tuple[State, tuple[Answer | None, Failure | None]]:
    """Run a task, send its progress, and return how it ended."""
    # A page offers the files that are there, so the first update is shown only once it has written them.
    has_files = results_folder(task.study).is_dir()
    try:
        began = time.time()
        with (
            only_agreed(workspace.preferences.of(workspace.key(task.study)).agreed),
            showing_first(lambda _: send(("shown", ())) if has_files else None),
        ):
            answer = task.run(workspace, lambda *counts: send(("progress", counts)))
        # Settings that were saved meanwhile are not in these results, so they must count as newer.
        if task.study.stat().st_mtime > began:
            os.utime(task.study, (time.time(),) * 2)
        return "done", (answer, None)
    except InputError as error:
        return "failed", (None, Failure.of(error))
    except Exception as error:
        log.exception("A run of %s failed", task.study)
        return "failed", (None, Failure.of(InputError("web.crashed", why=repr(error)[:300])))
