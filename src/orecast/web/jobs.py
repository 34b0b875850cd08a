"""Long tasks, which wait in a line for one worker process. It stays warm, and is replaced if it is lost."""

import logging
import multiprocessing
import os
import secrets
import shutil
import signal
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from multiprocessing.process import BaseProcess
from pathlib import Path
from threading import Lock
from typing import Any, Literal

import pandas as pd

from orecast.api import daily, forecasting
from orecast.backtest.walk import Progress
from orecast.demos import write_demo
from orecast.io.fetch.registry import only_agreed
from orecast.messages import InputError, Language, Message, language, or_raise, use_language
from orecast.report.what_if import advice, figures
from orecast.runner.places import results_folder
from orecast.store.journal import Words, in_each_language
from orecast.web.workspace import Missing, Workspace, unused


@dataclass(frozen=True)
class Answer:
    """To a what-if."""

    words: Words
    # `date`, `forecast`, `what_if`, `change`.
    forecast: pd.DataFrame
    # Its chart and tables, as HTML.
    figures: Words


@dataclass(frozen=True)
class Update:
    """The first one is the study's first run."""

    study: Path
    files: Sequence[Path] = ()
    quotes: Mapping[str, str] = field(default_factory=dict)
    on: str | None = None
    # By plan, and then by target.
    stocks: Mapping[str, Mapping[str, str]] = field(default_factory=dict)
    removals: Sequence[tuple[str, str]] = ()
    accept: Sequence[str] = ()
    # Prices by horizon.
    views: Mapping[str, str] = field(default_factory=dict)
    reason: str | None = None
    # The one of the study's `targets` from whose page it comes. All of them are updated.
    target: str | None = None

    def run(self, workspace: Workspace, progress: Progress) -> None:
        """Update the study, and write its reports."""
        study = workspace.load(self.study)
        folder = results_folder(self.study)
        given: dict[str, Any] = {
            "files": self.files,
            "quote": self.quotes or None,
            "on": self.on,
            "remove": self.removals,
            "accept": self.accept,
            "stock": self.stocks.get("buying"),
            "sale_stock": self.stocks.get("selling"),
        }
        views: dict[str, Any] = {"view": self.views, "reason": self.reason}
        if not study.targets:
            daily.update(self.study, out=folder, progress=progress, **given, **views)
            return
        if self.views:
            # Only an update of one target takes views. They go in with their data, so that one undo takes back both.
            daily.update(self.study, target=self.target, progress=progress, **given, **views)
            given = {}
        raise_first(daily.update_all(self.study, out=folder, progress=progress, **given))


def raise_first(outcomes: Mapping[str, object]) -> None:
    """Fail a task if any target was refused. What the others took in stays."""
    for outcome in outcomes.values():
        or_raise(outcome)


@dataclass(frozen=True)
class Undo:
    """Takes back the data of the study's last update."""

    study: Path
    target: str | None = None

    def run(self, workspace: Workspace, progress: Progress) -> None:
        """Undo the last update's data, and write the reports."""
        workspace.load(self.study)
        raise_first(daily.undo_all(self.study, out=results_folder(self.study), progress=progress))


@dataclass(frozen=True)
class WhatIf:
    """It issues nothing, and leaves the report as it is."""

    study: Path
    changes: Mapping[str, float | str]
    target: str | None = None

    def run(self, workspace: Workspace, progress: Progress) -> Answer:
        """Run the study with the changes, and word the answer in both languages."""
        workspace.load(self.study)
        result = forecasting.run(self.study, target=self.target, what_if=self.changes, progress=progress)
        if not (scenario := result.decisions.what_if):
            why = result.decisions.skipped[-1]
            raise InputError(why.key, **why.values)
        return Answer(
            in_each_language(lambda: "\n".join(advice(result, scenario))),
            scenario.forecast,
            in_each_language(lambda: figures(result, scenario)),
        )


Task = Update | Undo | WhatIf


def new_demo(workspace: Workspace, name: str) -> Path:
    """Write an example study in a new folder of the workspace."""
    return write_demo(name, unused(workspace.root, f"{name}-demo"))


State = Literal["waiting", "running", "done", "failed", "cancelled"]
# Finished jobs that are remembered.
KEPT = 100
# The worker gives way to the pages, and to the user's other programs.
NICENESS = 5

log = logging.getLogger(__name__)


@dataclass
class Job:
    """One task, with its progress and outcome."""

    task: Task
    language: Language
    # A folder that is removed when the job ends.
    uploads: Path | None
    key: str = field(default_factory=lambda: secrets.token_hex(6))
    state: State = "waiting"
    done: int = 0
    total: int = 0
    answer: Answer | None = None
    failure: Message | None = None

    @property
    def active(self) -> bool:
        """Whether the job is waiting or running."""
        return self.state in ("waiting", "running")


class Jobs:
    """The queue of jobs, and the worker process that runs them."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._line = ThreadPoolExecutor(1)
        self._lock = Lock()
        self._jobs: dict[str, Job] = {}
        self._pipe: Any = None
        self.worker: BaseProcess | None = None

    def submit(self, task: Task, uploads: Path | None = None) -> Job:
        """Queue a task."""
        job = Job(task, language(), uploads)
        with self._lock:
            old = [key for key, each in self._jobs.items() if not each.active][:-KEPT]
            self._jobs = {key: each for key, each in self._jobs.items() if key not in old} | {job.key: job}
        self._line.submit(self._see_through, job)
        return job

    def find(self, key: str) -> Job:
        """Find a job by its key."""
        if key not in self._jobs:
            raise Missing("web.no_job")
        return self._jobs[key]

    def last_update(self, study: Path) -> Job | None:
        """Find a study's latest job that changes its data."""
        updates = (job for job in reversed(self._jobs.values()) if isinstance(job.task, Update | Undo))
        return next((job for job in updates if job.task.study == study), None)

    def cancel(self, job: Job) -> None:
        """Cancel a job. An update is stored in one transaction, so killing its process leaves none half done."""
        with self._lock:
            if job.state == "running" and self.worker:
                self.worker.kill()
            if job.active:
                job.state = "cancelled"

    def close(self) -> None:
        """Cancel every job, and stop the worker."""
        for job in self._jobs.values():
            self.cancel(job)
        self._line.shutdown()
        self._dismiss()

    def _see_through(self, job: Job) -> None:
        """Run one job to its end, whatever becomes of the worker."""
        try:
            if self._begin(job):
                self._follow(job)
        except Exception as error:  # Whatever went wrong, the page must not wait for ever.
            if job.active:
                log.error("The worker process was lost: %r", error)
                job.failure = Message("web.worker_lost")
                job.state = "failed"
            self._dismiss()
        finally:
            if job.uploads:
                shutil.rmtree(job.uploads, ignore_errors=True)

    def _begin(self, job: Job) -> bool:
        """Send a job to the worker, unless it has been cancelled."""
        with self._lock:
            if not job.active:
                return False
            self.ready_worker()
            job.state = "running"
        self._pipe.send((job.task, job.language))
        return True

    def _follow(self, job: Job) -> None:
        """Take in a job's progress from the worker, and then its outcome."""
        while (news := self._pipe.recv())[0] == "progress":
            job.done, job.total = news[1]
        with self._lock:
            if job.state == "cancelled":
                self._dismiss()
            job.answer, job.failure = news[1]
            job.state = news[0]

    def ready_worker(self) -> None:
        """Start the worker if none is alive. Called early, it loads its libraries while the user reads a page."""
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
    try:
        while True:
            task, chosen = pipe.recv()
            with use_language(chosen):
                pipe.send(_outcome(task, workspace, pipe))
    except (EOFError, OSError):
        return


def _outcome(task: Task, workspace: Workspace, pipe: Any) -> tuple[State, tuple[Answer | None, Message | None]]:
    """Run a task, and return how it ended."""
    try:
        with only_agreed(workspace.preferences.of(workspace.key(task.study)).agreed):
            return "done", (task.run(workspace, lambda *counts: pipe.send(("progress", counts))), None)
    except InputError as error:
        return "failed", (None, error.message)
    except Exception as error:
        log.exception("A run of %s failed", task.study)
        return "failed", (None, Message("web.crashed", why=repr(error)[:300]))
