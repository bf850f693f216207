"""Run a worker: the process that talks to the server, and gives each of its jobs to a lane.

The worker itself reads no hand-in, so nothing that a student sends can keep it from reporting.
`guesskit worker` runs one, and the server starts one of its own on its machine.
"""

import gc
import logging
import os
import secrets
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass, replace
from importlib import import_module
from multiprocessing.connection import wait
from pathlib import Path
from typing import TextIO

from guesskit._util.digests import digest
from guesskit._util.errors import GuesskitError, error_at
from guesskit.checking.workers import count_cores
from guesskit.course.load import load_course
from guesskit.gradebook.storage.database import as_json, from_json
from guesskit.sandbox.guards import insist_on_containment, require_containment
from guesskit.web.jobs.course_versions import (
    CourseWatcher,
    name_differences,
    start_module,
)
from guesskit.web.jobs.credentials import (
    ADDRESS,
    CREDENTIALS_FILE,
    KEY,
    QueueSettings,
    read_credentials,
)
from guesskit.web.jobs.lanes import Lane, purpose_of
from guesskit.web.jobs.messages import WITH_COURSE, WITH_PACK, QueuedJob, Reply, Status, Welcome
from guesskit.web.jobs.queue import JobQueue, QueueDown
from guesskit.web.jobs.releases import BackgroundBuilder, locate_release

_REPORT_SECONDS = 1
_BUSY_SECONDS, _IDLE_SECONDS = 0.02, 0.1  # how long to wait between two looks at the queue
_RECENT_SECONDS = 10  # A worker counts as busy for this long after a job.
_GRACE_SECONDS = 3  # The server and the worker may notice the same edit this far apart.
_MOST_UNREAD = 100  # If the queue has this many statuses, the server is not running.
_RESTART_SECONDS = 2


@dataclass(frozen=True)
class WorkerSettings:
    queue: QueueSettings
    course_folder: Path
    cache: Path  # the folder for built releases
    private: list[Path]  # Student code must not be able to read these.
    lanes: dict[str, int]  # how many jobs it may run at once
    name: str = "The server's own worker"
    id: str = ""  # It is random unless it is given.


def lanes_for(cores: int) -> dict[str, int]:
    """Return how many jobs may run at once. The extra lanes let quick jobs pass slow ones."""
    return {WITH_PACK: cores + 2, WITH_COURSE: cores + 1}


class Worker:
    """This carries out the server's orders. It calls `say` with each message for its operator."""

    def __init__(
        self,
        settings: WorkerSettings,
        say: Callable[[str], object] = lambda text: None,
        clock: Callable[[], float] = time.monotonic,
    ) -> None:
        self.id, self.lanes = settings.id or secrets.token_hex(16), list[Lane]()
        self._settings, self._say, self._clock = settings, say, clock
        self._queue, self._watcher = JobQueue(settings.queue), CourseWatcher(settings.course_folder)
        self._welcome: Welcome | None = None
        self._builder = BackgroundBuilder(settings.cache)
        self._orders_seen: set[str] = set()  # the ids of the orders so far
        self._replies: list[Reply] = []  # These have not been sent yet.
        self._long: set[str] = set()  # the ids of jobs that have taken long
        self._number, self._must_report, self._problem = 0, True, ""
        # These are the times of its last status, its last match with the server, and its last job.
        self._reported = self._matched = self._worked = clock()

    @property
    def is_idle(self) -> bool:
        return not (self._must_report or self._replies or any(lane.job for lane in self.lanes))

    def work(self, should_stop: Callable[[], bool]) -> None:
        """Run until `should_stop`. While the queue is down, keep trying it."""
        outage = ""
        with closing(self):
            while not should_stop():
                is_busy = self._clock() - self._worked < _RECENT_SECONDS
                try:
                    self.run_once(_BUSY_SECONDS if is_busy else _IDLE_SECONDS)
                except QueueDown as error:
                    if outage != (outage := str(error)):
                        self._say(f"{outage} Trying again every second.")
                    time.sleep(1)
                    continue
                if outage:
                    self._say("The queue works again.")
                outage = ""
                self.build_releases()

    def build_releases(self) -> None:
        """Start building any release that is missing. The status says if a build has failed."""
        if self._welcome and not self._problem:
            self._builder.keep_building(self._watcher, self._welcome.assignments)

    def run_once(self, timeout: float = 0) -> None:
        """Wait up to `timeout` seconds for a lane's reply, carry out any orders, and report."""
        if ready := wait([lane.connection for lane in self.lanes], timeout):
            self._collect([lane for lane in self.lanes if lane.connection in ready])
        while order := self._queue.take_order(self.id):
            if order.id not in self._orders_seen:
                self._orders_seen.add(order.id)
                if order.welcome:
                    self._join(order.welcome)
                self._end_lanes([lane for lane in self.lanes if lane.job in order.stop])
                if order.job:
                    self._start(order.job)
        long = {lane.job for lane in self.lanes if lane.job and lane.is_long}
        self._must_report |= not long <= self._long
        self._long |= long
        if self._must_report or self._replies:
            self._report()
        elif self._clock() - self._reported >= _REPORT_SECONDS:
            self._reported = self._clock()
            self._notice_edits()
            if self._queue.count_statuses() < _MOST_UNREAD:
                self._report()

    def close(self) -> None:
        """End the lanes, and tell the server, so that it sends their jobs elsewhere at once."""
        self._builder.close()
        self._end_lanes(self.lanes)
        self._settings = replace(self._settings, lanes={})
        with suppress(QueueDown):
            self._report()
            self._queue.forget(self.id)
        self._queue.close()

    def _join(self, welcome: Welcome) -> None:
        if not self._welcome or self._welcome.session != welcome.session:
            self._say("Connected to the server.")
        self._welcome, self._must_report, self._matched = welcome, True, self._clock()
        self._notice_edits()

    def _start(self, job: QueuedJob) -> None:
        from guesskit.web.jobs.tasks import JobRunner  # The server does not need this slow import.

        settings, version, self._worked = self._settings, self._watcher.version, self._clock()
        if self._watcher.error or job.version != version.identity:
            self._replies.append(Reply(job.id, "dropped"))  # The status says what is wrong.
            return
        idle = [lane for lane in self.lanes if not lane.job]  # The one used last comes last.
        if fitting := [lane for lane in idle if lane.purpose == purpose_of(job)]:
            self.lanes.remove(lane := fitting[-1])
        else:
            # As many lanes may be idle as may be busy, so that two assignments can take turns.
            self._end_lanes(idle[: max(0, len(idle) - sum(settings.lanes.values()))])
            try:
                lane = Lane(job, JobRunner(version, settings.cache, settings.private))
            except OSError as error:
                self._replies.append(Reply(job.id, "refused", f"No process can start: {error}."))
                return
        self.lanes.append(lane)
        lane.start(job)

    def _collect(self, lanes: Sequence[Lane]) -> None:
        replies = [reply for lane in lanes if (reply := lane.take_reply())]
        self.lanes = [lane for lane in self.lanes if not lane.has_ended]
        if replies and self._notice_edits():  # A job may have read a file while it was changed.
            replies = [Reply(reply.id, "dropped") for reply in replies]
        for reply in replies:
            if reply.cause:
                self._say(
                    f"A job {'failed' if reply.state == 'failed' else 'was refused'}: {reply.cause}"
                )
        self._replies += replies

    def _notice_edits(self) -> bool:
        """If the course has been edited, drop every job, end every lane, and return True."""
        if is_edited := self._watcher.refresh():
            self._replies += [Reply(lane.job, "dropped") for lane in self.lanes if lane.job]
            self._end_lanes(self.lanes)
            self._must_report = True
        return is_edited

    def _end_lanes(self, lanes: Sequence[Lane]) -> None:
        for lane in lanes:
            lane.end()
        self.lanes = [lane for lane in self.lanes if not lane.has_ended]

    def _report(self) -> None:
        settings, version, welcome = self._settings, self._watcher.version, self._welcome
        running = [lane.job for lane in self.lanes if lane.job]
        names = welcome.assignments if welcome else []
        self._number += 1
        status = Status(
            self.id,
            self._number,
            settings.name,
            welcome.session if welcome else "",
            "" if self._watcher.error else version.identity,
            settings.lanes,
            self._find_problem() or self._builder.problem,
            [name for name in names if locate_release(version, name, settings.cache).is_built],
            running,
            sorted(self._long),
            self._replies,
        )
        self._queue.report(status)
        self._long.intersection_update(running)
        self._replies, self._must_report, self._reported = [], False, self._clock()

    def _find_problem(self) -> str:
        """Return why this worker cannot grade for its server, and say so when that changes."""
        name, ours, problem = self._settings.name, self._watcher.version.description, ""
        if self._watcher.error:
            problem = f"{name} cannot load the course: {self._watcher.error}"
        elif self._welcome and ours != self._welcome.description:
            differences = name_differences(ours, self._welcome.description)
            problem = f"{name} refuses all jobs, since it differs from the server in {differences}."
        if not problem:
            self._matched = self._clock()
        elif not self._problem and self._clock() - self._matched < _GRACE_SECONDS:
            return ""
        if problem != self._problem:
            self._say(problem or "This worker now has the server's version.")
        self._problem = problem
        return problem


def run_worker(
    course: Path | None, credentials: Path | None, cores: int | None, cache: Path | None
) -> None:
    """Do what `guesskit worker` does: grade for a server on another machine, until Ctrl+C."""
    queue = read_credentials(credentials)
    if not (queue.url and queue.key):
        raise GuesskitError(
            f"The queue's address and key are needed. Give --credentials a copy of the server's "
            f"{CREDENTIALS_FILE}, or set {ADDRESS} and {KEY}."
        )
    folder = load_course(course).folder
    caches = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    cache = (cache or caches / "guesskit" / digest(str(folder), 12)).resolve()
    try:
        cache.mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError as error:
        raise error_at(cache, None, f"cannot be made ({error.strerror}). Give --cache.") from None
    private = [credentials.resolve()] if credentials else []
    insist_on_containment(tuple(map(str, [folder, cache, *private])))
    name, lanes = f"The worker on {socket.gethostname()}", lanes_for(cores or count_cores())
    settings = WorkerSettings(queue, folder, cache, private, lanes, name)
    worker = Worker(settings, lambda text: print(text, flush=True))
    _work(
        worker, f"Waiting for the server's jobs in its {queue.service} queue. Press Ctrl+C to stop."
    )


class OwnWorker:
    """This is the server's handle on its own worker, which ends when its input is closed."""

    def __init__(self, settings: WorkerSettings) -> None:
        self._settings, self._id, self._not_before = settings, "", 0.0
        self._process: subprocess.Popen[bytes] | None = None

    def keep_running(self) -> str | None:
        """Start the worker unless it is running. If the last one has ended, return its id."""
        if self._process and self._process.poll() is not None:
            logging.warning("%s has ended, and is started again.", self._settings.name)
            self.close()
            return self._id
        if not self._process and time.monotonic() >= self._not_before:
            self._id, self._not_before = secrets.token_hex(16), time.monotonic() + _RESTART_SECONDS
            # Linux may divide the processor between sessions. In a session of its own, the worker
            # cannot take the share that the server needs for requests.
            self._process = start_module(
                __name__, bufsize=0, stdin=subprocess.PIPE, start_new_session=True
            )
            settings = replace(self._settings, id=self._id)
            paths = {"course_folder": str(settings.course_folder), "cache": str(settings.cache)}
            text = as_json(vars(settings) | paths | {"private": list(map(str, settings.private))})
            # Other users can read a command line, so the credentials go through a pipe.
            with suppress(OSError):
                assert self._process.stdin
                self._process.stdin.write(f"{text}\n".encode())
        return None

    def close(self) -> None:
        process, self._process = self._process, None
        if process:
            with process:
                try:
                    process.communicate(timeout=5)
                except subprocess.TimeoutExpired:  # It may be waiting for a queue that is down.
                    process.kill()


def _work(worker: Worker, greeting: str = "", parent_pipe: TextIO | None = None) -> None:
    """Run a worker until a signal stops it, or until the `parent_pipe` is closed."""
    # Lanes then inherit this import and the sandbox's probe.
    import_module("guesskit.web.jobs.tasks")
    require_containment()
    signals: list[int] = []
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda received, _: signals.append(received))
    if greeting:
        print(greeting, flush=True)
    worker.work(lambda: bool(signals or (parent_pipe and wait([parent_pipe.fileno()], 0))))


if __name__ == "__main__":
    gc.set_threshold(50_000)
    if line := sys.stdin.readline():
        try:
            _work(Worker(from_json(WorkerSettings, line)), parent_pipe=sys.stdin)
        except GuesskitError as error:
            sys.exit(f"The server's own worker cannot start: {error}")
