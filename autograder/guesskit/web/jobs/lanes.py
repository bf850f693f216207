"""Run jobs in a *lane*: a process that forks from a worker, and runs one job at a time.

A lane keeps its grader from job to job. It ends after any job that fails or is stopped, so that
nothing which it cached in that job can affect another. Its sandboxes end with it.
"""

import gc
import os
import signal
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.connection import Connection, Pipe
from pathlib import Path
from typing import TYPE_CHECKING, NoReturn

from guesskit._util.errors import GuesskitError
from guesskit.sandbox.kills import count_kills
from guesskit.sandbox.linux.privileges import die_with_parent
from guesskit.web.jobs.messages import WITH_COURSE, WITH_PACK, QueuedJob, Reply, lane_for

if TYPE_CHECKING:
    from guesskit.web.jobs.tasks import JobRunner

# The server's requests have the highest priority. Next are the jobs with the pack, for which a
# student is waiting.
_NICENESS, _SLOW_NICENESS = {WITH_PACK: 3, WITH_COURSE: 8}, 13
_CLOSING_SECONDS = 2
_KILLED = "one of its processes was killed"


def purpose_of(job: QueuedJob) -> tuple[object, ...]:
    """Return a key that is equal for the jobs that may share a lane."""
    return job.assignment, lane_for(job.kind), job.is_slow


class Lane:
    """This is the worker's handle on a lane. `job` is the id of its job, if it has one."""

    def __init__(self, first: QueuedJob, runner: "JobRunner") -> None:
        """Fork a lane for jobs like `first`. It has its own copy of the `runner`."""
        self.purpose, self.job, self.has_ended = purpose_of(first), "", False
        self._long_from: float | None = None
        self.connection, theirs = Pipe()
        parent, self.pid = os.getpid(), os.fork()
        if not self.pid:
            _run_lane(theirs, runner, parent)
        theirs.close()

    @property
    def is_long(self) -> bool:
        """Return whether the job has taken longer than ordinary work does."""
        return self._long_from is not None and time.monotonic() > self._long_from

    def start(self, job: QueuedJob) -> None:
        self.job, self._long_from = job.id, None
        with suppress(OSError):  # If the lane has been killed, `take_reply` says so.
            self.connection.send(job)

    def take_reply(self) -> Reply | None:
        """Return the job's reply if there is one yet. End the lane if it has died or failed."""
        reply = None
        try:
            while not reply and self.connection.poll():
                if isinstance(message := self.connection.recv(), Reply):
                    reply = message
                else:
                    self._long_from = time.monotonic() + message
        except (EOFError, OSError):
            reply = Reply(self.job, "failed", _KILLED)
        if reply:
            self.job = ""
            if reply.state != "done":
                self.end()
        return reply if reply and reply.id else None

    def end(self) -> None:
        """End the process. If it has no job, first let it remove its temporary files."""
        if not self.has_ended:
            self.has_ended = True
            with suppress(OSError):
                if not self.job:
                    self.connection.send(None)
                    self.connection.poll(_CLOSING_SECONDS)
            self.connection.close()
            os.kill(self.pid, signal.SIGKILL)
            os.waitpid(self.pid, 0)
            self.job = ""


def _run_lane(connection: Connection, runner: "JobRunner", parent: int) -> NoReturn:
    """Run jobs in the new process, and never return to the worker's code."""
    try:
        _detach_from_worker(connection, parent)
        try:
            _serve(connection, runner)
        finally:
            runner.close()
    finally:
        os._exit(0)


def _detach_from_worker(connection: Connection, parent: int) -> None:
    gc.freeze()  # The worker's objects are then never scanned, so their memory stays shared.
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The worker decides when to stop.
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    if sys.platform == "linux":
        die_with_parent()
        with suppress(OSError):  # If memory runs out, the kernel kills a lane before the server.
            Path("/proc/self/oom_score_adj").write_bytes(b"500")
    if os.getppid() != parent:
        os._exit(0)
    # A lane must not keep the queue's connection open, or the pipes of other processes.
    inherited = {int(path.name) for path in Path("/dev/fd").iterdir()}
    nowhere = os.open(os.devnull, os.O_RDWR)
    for descriptor in inherited - {1, 2, connection.fileno(), nowhere}:
        os.dup2(nowhere, descriptor, inheritable=not descriptor)


def _serve(connection: Connection, runner: "JobRunner") -> None:
    """Run each job. First send how long it should take at most, and then send its reply."""
    usual_seconds, kills = 0.0, count_kills()

    def run(job: QueuedJob, report: Callable[[float], None]) -> Reply:
        nonlocal usual_seconds
        try:
            if not usual_seconds:
                os.nice(_SLOW_NICENESS if job.is_slow else _NICENESS[lane_for(job.kind)])
                usual_seconds = runner.open(job)
                gc.freeze()  # pytest and the checks' cases last as long as the lane.
            report(usual_seconds)
            return runner.run(job)
        except BaseException as error:
            cause = str(error) if isinstance(error, GuesskitError) else repr(error)
            # An error before the grader is open cannot be the hand-in's fault.
            return Reply(job.id, "failed" if usual_seconds else "refused", cause)

    while job := connection.recv():
        reply = run(job, connection.send)
        connection.send(reply if count_kills() == kills else Reply(job.id, "failed", _KILLED))
