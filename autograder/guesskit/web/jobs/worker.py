"""Run the processes that take jobs from the queue, and start again any that ends.

Jobs that a student waits for have processes of their own. The others run at a lower priority, so
they use the time that is left.
"""

import gc
import logging
import multiprocessing
import os
import signal
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from multiprocessing.process import BaseProcess
from pathlib import Path
from typing import Any

from guesskit._util.errors import GuesskitError
from guesskit.web.jobs.course_versions import CourseWatcher
from guesskit.web.jobs.messages import (
    COURSE_KINDS,
    HEARTBEAT_SECONDS,
    PACK_KINDS,
    PUBLIC,
    QueuedJob,
    Reply,
)
from guesskit.web.jobs.queue import JobQueue, QueueSettings
from guesskit.web.jobs.tasks import JobRunner

_POLL_SECONDS = 0.05
_LOW_PRIORITY = 10


@dataclass(frozen=True)
class WorkerSettings:
    queue: QueueSettings
    course_folder: Path
    cache: Path  # the folder for built releases
    private: Sequence[Path]  # Student code must not be able to read these.


@contextmanager
def running_workers(settings: WorkerSettings, size: int) -> Iterator[None]:
    """Keep enough processes running for `size` cores, until the block ends or this process dies.

    One more process runs only the public rules. Since a student has one such job at a time, the
    others then have a process even while that student's code loops.
    """
    context, stop = multiprocessing.get_context("spawn"), threading.Event()
    lifeline, our_end = context.Pipe(duplex=False)
    lanes = [(PUBLIC,), *[PACK_KINDS] * size, *[COURSE_KINDS] * size] if size else []
    processes: dict[int, BaseProcess] = {}

    def supervise() -> None:
        while not stop.is_set():
            for index, kinds in enumerate(lanes):
                if index not in processes or not processes[index].is_alive():
                    process = context.Process(target=_work, args=[settings, kinds, lifeline])
                    process.start()
                    processes[index] = process
            stop.wait(1)

    supervisor = threading.Thread(target=supervise, daemon=True)
    supervisor.start()
    try:
        yield
    finally:
        stop.set()
        supervisor.join()
        our_end.close()
        for process in processes.values():
            process.join()


def _work(settings: WorkerSettings, kinds: Sequence[str], lifeline: Any) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The main process decides when to stop.
    gc.set_threshold(50_000)
    if PUBLIC not in kinds:
        os.nice(_LOW_PRIORITY)
    try:
        worker = Worker(settings, kinds)
    except GuesskitError:  # The server shows what is wrong with the course.
        lifeline.poll(5)
        return
    threading.Thread(target=worker.report_until, args=[lifeline]).start()
    try:
        worker.work()
    except BaseException:
        logging.exception("A worker stopped, and will be started again.")
        os._exit(1)


class Worker:
    """This takes jobs of some kinds from the queue, and runs one at a time."""

    def __init__(self, settings: WorkerSettings, kinds: Sequence[str]) -> None:
        self._settings, self._kinds = settings, kinds
        self._queue, self._watcher = JobQueue(settings.queue), CourseWatcher(settings.course_folder)
        self._runner = JobRunner(self._watcher.version, settings.cache, settings.private)
        self._job: QueuedJob | None = None
        self._is_busy, self._stop = threading.Lock(), threading.Event()

    def work(self) -> None:
        while True:
            if not self.run_next():
                self._stop.wait(_POLL_SECONDS)

    def run_next(self) -> bool:
        """Run the next job and send its reply. Return False if the queue has none."""
        with self._is_busy:
            self._job = job = self._queue.take(self._kinds)
            if job:
                self._queue.reply(self._run(job))
                self._job = None
        return bool(job)

    def close(self) -> None:
        self._runner.close()

    def report_until(self, lifeline: Any) -> None:
        """Tell the server which job is running, and end this process when its parent has ended."""
        while not lifeline.poll(HEARTBEAT_SECONDS):
            if job := self._job:
                with suppress(Exception):  # If the queue is down, the server sends the job again.
                    self._queue.reply(Reply(job.id, "working"))
        with suppress(Exception):
            if self._is_busy.acquire(timeout=1):
                self.close()
        os._exit(0)

    def _run(self, job: QueuedJob) -> Reply:
        try:
            self._require_version(job)
            reply = self._runner.run(job)
            self._require_version(job)  # The instructor may have edited a check meanwhile.
            return reply
        except GuesskitError as error:
            return Reply(job.id, "refused", str(error))
        except Exception as error:
            self._runner.close()
            return Reply(job.id, "failed", f"{type(error).__name__}: {error}")

    def _require_version(self, job: QueuedJob) -> None:
        watcher, settings = self._watcher, self._settings
        watcher.refresh()
        if watcher.version.release_digest != self._runner.version.release_digest:
            self._runner.close()
            self._runner = JobRunner(watcher.version, settings.cache, settings.private)
        if watcher.error:
            raise GuesskitError(watcher.error)
        if job.version != watcher.version.digest:
            raise GuesskitError("A worker has another version of the course or of its packages.")
