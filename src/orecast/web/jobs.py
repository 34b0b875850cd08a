"""Tasks wait in a line for one worker process, which stays warm between them and is replaced when it is lost."""

import logging
import multiprocessing
import os
import secrets
import shutil
import signal
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from multiprocessing.process import BaseProcess
from pathlib import Path
from threading import Lock
from typing import Any, Literal

from orecast.api.tasks import Answer, Task, Undo, Update
from orecast.api.workspace import Missing, Workspace
from orecast.messages import InputError, Language, Message, language, speaking

State = Literal["waiting", "running", "done", "failed", "cancelled"]
# Finished jobs that are remembered.
KEPT = 100
# The worker gives way to the pages, and to the user's other programs.
NICENESS = 5

log = logging.getLogger(__name__)


@dataclass
class Job:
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
        return self.state in ("waiting", "running")


class Jobs:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace, self._line, self._lock = workspace, ThreadPoolExecutor(1), Lock()
        self._jobs: dict[str, Job] = {}
        self._pipe: Any = None
        self.worker: BaseProcess | None = None

    def submit(self, task: Task, uploads: Path | None = None) -> Job:
        job = Job(task, language(), uploads)
        with self._lock:
            old = [key for key, each in self._jobs.items() if not each.active][:-KEPT]
            self._jobs = {key: each for key, each in self._jobs.items() if key not in old} | {job.key: job}
        self._line.submit(self._see_through, job)
        return job

    def find(self, key: str) -> Job:
        if key not in self._jobs:
            raise Missing("web.no_job")
        return self._jobs[key]

    def last_update(self, study: Path) -> Job | None:
        updates = (job for job in reversed(self._jobs.values()) if isinstance(job.task, Update | Undo))
        return next((job for job in updates if job.task.study == study), None)

    def cancel(self, job: Job) -> None:
        """An update stores its data and forecast in one transaction, so ending its process leaves none half done."""
        with self._lock:
            if job.state == "running" and self.worker:
                self.worker.kill()
            if job.active:
                job.state = "cancelled"

    def close(self) -> None:
        for job in self._jobs.values():
            self.cancel(job)
        self._line.shutdown()
        self._dismiss()

    def _see_through(self, job: Job) -> None:
        try:
            if self._begin(job):
                self._follow(job)
        except Exception as error:  # Whatever went wrong, the page must not wait for ever.
            if job.active:
                log.error("The worker process was lost: %r", error)
                job.failure, job.state = Message("web.worker_lost"), "failed"
            self._dismiss()
        finally:
            if job.uploads:
                shutil.rmtree(job.uploads, ignore_errors=True)

    def _begin(self, job: Job) -> bool:
        with self._lock:
            if not job.active:
                return False
            self.ready_worker()
            job.state = "running"
        self._pipe.send((job.task, job.language))
        return True

    def _follow(self, job: Job) -> None:
        while (news := self._pipe.recv())[0] == "progress":
            job.done, job.total = news[1]
        with self._lock:
            if job.state == "cancelled":
                self._dismiss()
            job.answer, job.failure = news[1]
            job.state = news[0]

    def ready_worker(self) -> None:
        """Called ahead of the first job, it lets the worker load its libraries while the user reads a page."""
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
        if worker := self.worker:
            self.worker = None
            worker.kill()
            worker.join()
            self._pipe.close()


def _work(pipe: Any, workspace: Workspace, niceness: int) -> None:
    """The worker's life. It ends with the server, whose end of the pipe then closes."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    if hasattr(os, "nice"):
        os.nice(niceness)
    try:
        while True:
            task, chosen = pipe.recv()
            with speaking(chosen):
                pipe.send(_outcome(task, workspace, pipe))
    except (EOFError, OSError):
        return


def _outcome(task: Task, workspace: Workspace, pipe: Any) -> tuple[State, tuple[Answer | None, Message | None]]:
    try:
        return "done", (task.run(workspace, lambda *counts: pipe.send(("progress", counts))), None)
    except InputError as error:
        return "failed", (None, error.message)
    except Exception as error:
        log.exception("A run of %s failed", task.study)
        return "failed", (None, Message("web.crashed", why=repr(error)[:300]))
