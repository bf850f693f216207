"""Send the gradebook's waiting jobs to workers, store their replies, and repeat the lost ones.

A job goes only to a worker that has the server's version and a free lane. The queue may lose it
and the worker may be killed, so a job that its worker no longer reports on is sent again.

These rules keep slow work from delaying the rest:

- A student or team runs at most one job with the pack and one with the course at a time. Their
  next job waits behind those of the other students.
- A job is *long* once it has run for longer than ordinary work does. If long jobs fill every lane
  while another job waits, the newest of them is stopped, and is run again later.
- A job is *slow* if it is expected to be long: it was stopped, or its student's last two jobs were
  long. Slow jobs are sent last, run at the lowest priority, and always leave one lane free.
"""

import logging
import secrets
import sqlite3
import time
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from itertools import count

from guesskit._util.errors import GuesskitError
from guesskit.gradebook.storage.receipts import Receipt
from guesskit.web.jobs.course_versions import CourseVersion
from guesskit.web.jobs.known_workers import SILENT_SECONDS, KnownWorker, KnownWorkers
from guesskit.web.jobs.messages import (
    EXTRAS,
    GRADE,
    KINDS,
    LINE,
    PUBLIC,
    READ,
    WITH_COURSE,
    QueuedJob,
    Reply,
    Status,
    Welcome,
    lane_for,
)
from guesskit.web.jobs.queue import JobQueue
from guesskit.web.jobs.receipt_jobs import ReceiptJobs

_PAUSES = (0, 0, 2, 10)  # A job that fails waits this long before each of its further tries.
_LONGEST_SECONDS = 1800  # A job that runs for longer than this has failed.
_REMAKE_SECONDS = 5  # If a job cannot be made from the current course, it is tried after this long.

Owner = tuple[frozenset[int], str]  # a student's or team's rows, and a kind of lane


@dataclass
class _Task:
    """This is one job that a receipt waits for, with what has come of it so far."""

    receipt: Receipt
    kind: str
    since: int  # its position in the order in which tasks began to wait
    failures: int = 0
    failed_on: set[str] = field(default_factory=set)  # the ids of workers
    not_before: float = 0
    is_slow: bool = False
    # It is run again, since a busy machine may have affected its first result.
    is_repeat: bool = False
    problem: str = ""

    @property
    def lane(self) -> str:
        return lane_for(self.kind)

    @property
    def owner(self) -> Owner:
        return frozenset(self.receipt.rows), self.lane


@dataclass
class _SentJob:
    """This is a job that has been sent to a worker, and has had no reply yet."""

    task: _Task
    job: QueuedJob
    worker: KnownWorker
    at: float
    last_heard: float
    is_long: bool = False


class Dispatcher:
    """This decides which worker runs which job. The server calls `run_once` in a loop."""

    def __init__(self, queue: JobQueue, clock: Callable[[], float] = time.monotonic) -> None:
        self.workers, self._clock = KnownWorkers(queue, clock), clock
        self._sent: dict[str, _SentJob] = {}  # by the job's id, oldest first
        self._tasks: dict[int, list[_Task]] = {}  # by the receipt's number
        self._given_up: list[str] = []  # a message for each job that has been given up
        self._slow_runs = Counter[Owner]()  # how many of their last jobs in a row were long
        self._places, self._last_turn = count(), dict[Owner, int]()
        # These are the course's version, the receipts' version and the decision last seen.
        self._version: CourseVersion | None = None
        self._receipts: int | None = None
        self._decisions: int | None = None

    @property
    def is_idle(self) -> bool:
        return not self._tasks

    @property
    def problems(self) -> list[str]:
        """Return sentences that tell the instructor why work is not being graded."""
        own = (task.problem for tasks in self._tasks.values() for task in tasks if task.problem)
        problems = [*self.workers.problems(is_needed=not self.is_idle), *own, *self._given_up[-3:]]
        return list(dict.fromkeys(problems))

    def run_once(self, receipt_jobs: ReceiptJobs, expected: Sequence[str] = ()) -> None:
        """Store the replies that have come, and send the jobs that can be sent.

        The workers are asked to build the releases of the `expected` assignments.
        """
        self._notice_course(receipt_jobs.version, expected)
        has_status = False
        for worker, status, is_new in self.workers.take_statuses():
            has_status = True
            if is_new:  # Every worker is new after a restart or a change of the course.
                receipt_jobs.retry_given_up()
                self._given_up = []
            self._read_status(receipt_jobs, worker, status)
        self._notice_lost(receipt_jobs)
        self._decisions = receipt_jobs.grade_what_now_counts(self._decisions)
        # Workers report every second, so this also notices the end of a retry's delay.
        if self._read_waiting(receipt_jobs) or has_status:
            self._send_waiting(receipt_jobs)

    def _notice_course(self, version: CourseVersion, expected: Sequence[str]) -> None:
        welcome = self.workers.welcome
        if not self._version or version.identity != self._version.identity:
            self._sent, self._tasks, self._receipts = {}, {}, None
            welcome = Welcome(secrets.token_hex(16), version.description, [])
        if version is not self._version:  # A new deadline may change which attempt counts.
            self._version, self._decisions = version, None
        self.workers.expect(replace(welcome, assignments=[*expected]), version.identity)

    def _read_status(self, receipt_jobs: ReceiptJobs, worker: KnownWorker, status: Status) -> None:
        own = {key: sent for key, sent in self._sent.items() if sent.worker is worker}
        for key, sent in own.items():
            sent.last_heard = self._clock() if key in status.running else sent.last_heard
            sent.is_long |= key in status.long
        for reply in status.replies:
            if reply.id in own and reply.id in self._sent:  # Otherwise the job has been sent again.
                self._receive(receipt_jobs, self._sent.pop(reply.id), reply)
        if unwanted := [key for key in status.running if key not in own]:
            self.workers.send(worker, stop=unwanted)

    def _notice_lost(self, receipt_jobs: ReceiptJobs) -> None:
        now = self._clock()
        for key, sent in [*self._sent.items()]:
            if sent.worker.has_ended or now - sent.last_heard > SILENT_SECONDS:
                del self._sent[key]
            # The worker is told to stop it after its next status.
            elif now - sent.at > _LONGEST_SECONDS:
                self._fail(receipt_jobs, self._sent.pop(key).task, sent.worker, "it never ended")

    def _receive(self, receipt_jobs: ReceiptJobs, sent: _SentJob, reply: Reply) -> None:
        task, worker = sent.task, sent.worker
        if reply.state == "refused":
            worker.note_refusal(sent.job, reply.cause, self._clock())
        elif reply.state == "failed":
            self._fail(receipt_jobs, task, worker, reply.cause)
        elif reply.state == "done":
            worker.note_success(sent.job)
            if task.kind in (PUBLIC, GRADE):
                self._slow_runs[task.owner] = self._slow_runs[task.owner] + 1 if sent.is_long else 0
            try:
                if not receipt_jobs.store(
                    task.receipt, sent.job, reply, may_repeat=not task.is_repeat
                ):
                    task.is_repeat = task.is_slow = True
            except sqlite3.Error:
                raise
            except Exception as error:  # One odd hand-in must not stop the others' grading.
                logging.exception(
                    "The result for receipt %d cannot be stored.", task.receipt.number
                )
                self._fail(receipt_jobs, task, worker, repr(error))

    def _fail(
        self, receipt_jobs: ReceiptJobs, task: _Task, worker: KnownWorker | None, cause: str
    ) -> None:
        """Record a job's failure. A try is counted only once the job has failed on every worker."""
        if worker:
            worker.failures += 1
            task.failed_on.add(worker.id)
            if any(other.id not in task.failed_on for other in self._workers_for(task)):
                return
        task.failed_on.clear()
        task.failures += 1
        if task.failures <= len(_PAUSES):
            task.not_before = self._clock() + _PAUSES[task.failures - 1]
            task.is_slow |= task.failures > 1
            return
        receipt_jobs.give_up(task.receipt, task.kind)
        what = {PUBLIC: "checked", LINE: "searched for repairs", EXTRAS: "searched for repairs"}
        self._given_up.append(
            f"Receipt {task.receipt.number} could not be {what.get(task.kind, 'graded')}: "
            f"{cause.rstrip('.')}. It is tried again after a restart or a change to the course."
        )

    def _read_waiting(self, receipt_jobs: ReceiptJobs) -> bool:
        """Read the receipts that have changed, and return whether there are any."""
        receipts = receipt_jobs.book.receipts
        if (version := receipts.version()) == self._receipts:
            return False
        new = receipts.unfinished() if self._receipts is None else receipts.after(self._receipts)
        for receipt in new:
            known = {task.kind: task for task in self._tasks.pop(receipt.number, [])}
            place = next(self._places)
            if tasks := [known.get(k) or _Task(receipt, k, place) for k in receipt.waiting]:
                self._tasks[receipt.number] = tasks
        self._receipts = version
        return True

    def _send_waiting(self, receipt_jobs: ReceiptJobs) -> None:
        busy = {sent.task.owner for sent in self._sent.values()}
        full: set[object] = set()  # This has the kinds of task for which no lane is free.
        # While a public job waits for a lane, no job with the course is sent.
        is_student_waiting = False
        for task, is_slow in self._in_order():
            alike = task.receipt.assignment, task.kind, is_slow, task.is_repeat, *task.failed_on
            if alike in full or task.owner in busy or task.not_before > self._clock():
                continue
            if is_student_waiting and task.lane == WITH_COURSE:
                continue
            workers = self._workers_for(task)
            if not (place := self._find_lane(task, is_slow, workers)):
                full.add(alike)
                is_student_waiting |= bool(workers) and task.kind == PUBLIC and not is_slow
            elif job := self._make_job(receipt_jobs, task):
                self._send(task, replace(job, is_slow=is_slow), *place)
                busy.add(task.owner)

    def _in_order(self) -> list[tuple[_Task, bool]]:
        """Return the tasks, the most urgent first, each with whether it is expected to be slow."""
        found = []
        for task in (task for tasks in self._tasks.values() for task in tasks):
            # One long run is enough for a search, which runs the same code again. A new hand-in may
            # have fixed the slow code, so its jobs need two.
            enough = 1 if task.kind in (LINE, EXTRAS) else 2
            is_slow = task.is_slow or self._slow_runs[task.owner] >= enough
            urgency, turn = KINDS.index(task.kind), self._last_turn.get(task.owner, 0)
            rank = (max(task.since, turn), urgency) if is_slow else (urgency, max(task.since, turn))
            found.append(((is_slow, *rank, task.receipt.number), task))
        return [(task, key[0]) for key, task in sorted(found, key=lambda pair: pair[0])]

    def _workers_for(self, task: _Task) -> list[KnownWorker]:
        """Return the workers that can run a task. One on which it has failed is a last resort."""
        workers = self.workers.able_to_run(task.receipt.assignment, task.lane)
        return [worker for worker in workers if worker.id not in task.failed_on] or workers

    def _find_lane(
        self, task: _Task, is_slow: bool, workers: list[KnownWorker]
    ) -> tuple[KnownWorker, _SentJob | None] | None:
        """Return the worker that should run a task now, with any job that must stop for it."""
        running = [
            s for s in self._sent.values() if s.task.lane == task.lane and s.worker in workers
        ]
        all_but_one = max(1, sum(worker.lanes[task.lane] for worker in workers) - 1)
        if is_slow and sum(sent.job.is_slow for sent in running) >= all_but_one:
            return None
        if task.kind == LINE and sum(sent.task.kind == LINE for sent in running) >= all_but_one:
            return None
        if task.is_repeat and not all(sent.job.is_slow for sent in self._sent.values()):
            return None  # A repeat waits until only slow jobs are running.
        jobs = Counter(sent.worker for sent in running)
        if free := [worker for worker in workers if jobs[worker] < worker.lanes[task.lane]]:
            return min(free, key=lambda w: (w.failures, jobs[w] / w.lanes[task.lane])), None
        others = [sent for sent in running if not sent.job.is_slow]
        if not is_slow and others and all(sent.is_long for sent in others):
            return others[-1].worker, others[-1]
        return None

    def _make_job(self, receipt_jobs: ReceiptJobs, task: _Task) -> QueuedJob | None:
        """Return a task's job. Return None if it needs none, or if none can be made now."""
        try:
            job, task.problem = receipt_jobs.make_job(task.receipt, task.kind), ""
            if not job:
                receipt_jobs.finish(task.receipt, task.kind)
            return job
        except GuesskitError as error:  # The assignment may have been removed from the course.
            task.problem, task.not_before = str(error), self._clock() + _REMAKE_SECONDS
        except sqlite3.Error:
            raise
        except Exception as error:
            logging.exception("No job can be made for receipt %d.", task.receipt.number)
            self._fail(receipt_jobs, task, None, repr(error))
        return None

    def _send(
        self, task: _Task, job: QueuedJob, worker: KnownWorker, stopped: _SentJob | None
    ) -> None:
        self.workers.send(worker, job, [stopped.job.id] if stopped else [])
        if stopped:
            self._sent.pop(stopped.job.id).task.is_slow = True
            self._slow_runs[stopped.task.owner] += stopped.task.kind in (PUBLIC, READ, GRADE)
        now, self._last_turn[task.owner] = self._clock(), next(self._places)
        self._sent[job.id] = _SentJob(task, replace(job, originals=[]), worker, now, now)
