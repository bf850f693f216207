"""Send the gradebook's waiting jobs to workers, store their replies, and repeat the lost ones.

A job goes only to a worker that has the server's version and a free lane. The queue may lose it
and the worker may be killed, so a job that its worker no longer reports on is sent again.

These rules keep slow work from delaying the rest:

- A student or team has at most one job with the pack and one with the course under way, and
  then goes to the back of the line.
- If long jobs fill every lane while another job waits, the newest of them is stopped. It is then
  known to be slow, and so are the jobs of a student whose work was slow twice in a row.
- Slow jobs go last, run at the lowest priority, and always leave one lane free.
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
from guesskit.web.jobs.steps import Steps

_PAUSES = (0, 0, 2, 10)  # A job that fails waits this long before each of its further tries.
_LONGEST_SECONDS = 1800  # A job that runs for longer than this has failed.
_UNMADE_SECONDS = 5  # A job that cannot be made from the course as it is waits this long.

Owner = tuple[frozenset[int], str]  # a student's or team's rows, and a kind of lane


@dataclass
class _Task:
    """This is one job that a receipt waits for, with what has come of it so far."""

    receipt: Receipt
    kind: str
    since: int  # its place in the order of all that have begun to wait
    failures: int = 0
    failed_on: set[str] = field(default_factory=set)  # the ids of workers
    not_before: float = 0
    is_slow: bool = False
    is_repeat: bool = False  # Its first result may be due to a busy machine.
    problem: str = ""

    @property
    def lane(self) -> str:
        return lane_for(self.kind)

    @property
    def owner(self) -> Owner:
        return frozenset(self.receipt.rows), self.lane


@dataclass
class _Sent:
    task: _Task
    job: QueuedJob
    worker: KnownWorker
    at: float
    last_news: float
    is_long: bool = False


class Dispatcher:
    def __init__(self, queue: JobQueue, clock: Callable[[], float] = time.monotonic) -> None:
        self.workers, self._clock = KnownWorkers(queue, clock), clock
        self._sent: dict[str, _Sent] = {}  # by the job's id, oldest first
        self._tasks: dict[int, list[_Task]] = {}  # by the receipt's number
        self._given_up: list[str] = []  # a sentence for each such job
        self._slow_runs = Counter[Owner]()  # how many of their last jobs in a row were long
        self._places, self._last_turn = count(), dict[Owner, int]()
        # These say how far the course, the receipts and the decisions have been read.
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

    def run_once(self, steps: Steps, expected: Sequence[str] = ()) -> None:
        """Store the replies that have come, and send the jobs that can be sent.

        The workers are asked to build the releases of the `expected` assignments.
        """
        self._notice_course(steps.version, expected)
        has_news = False
        for worker, status, is_new in self.workers.take_statuses():
            has_news = True
            if is_new:  # So it is after a restart or a change of the course, too.
                steps.retry_given_up()
                self._given_up = []
            self._read_status(steps, worker, status)
        self._notice_lost(steps)
        self._decisions = steps.grade_what_now_counts(self._decisions)
        # Workers report every second, so a pause that ends is noticed too.
        if self._read_waiting(steps) or has_news:
            self._send_waiting(steps)

    def _notice_course(self, version: CourseVersion, expected: Sequence[str]) -> None:
        welcome = self.workers.welcome
        if not self._version or version.identity != self._version.identity:
            self._sent, self._tasks, self._receipts = {}, {}, None
            welcome = Welcome(secrets.token_hex(16), version.description, [])
        if version is not self._version:  # A new deadline may change which attempt counts.
            self._version, self._decisions = version, None
        self.workers.expect(replace(welcome, assignments=[*expected]), version.identity)

    def _read_status(self, steps: Steps, worker: KnownWorker, status: Status) -> None:
        own = {key: sent for key, sent in self._sent.items() if sent.worker is worker}
        for key, sent in own.items():
            sent.last_news = self._clock() if key in status.running else sent.last_news
            sent.is_long |= key in status.long
        for reply in status.replies:
            if reply.id in own and reply.id in self._sent:  # Else it has been sent again since.
                self._receive(steps, self._sent.pop(reply.id), reply)
        if unwanted := [key for key in status.running if key not in own]:
            self.workers.send(worker, stop=unwanted)

    def _notice_lost(self, steps: Steps) -> None:
        now = self._clock()
        for key, sent in [*self._sent.items()]:
            if sent.worker.has_ended or now - sent.last_news > SILENT_SECONDS:
                del self._sent[key]
            elif now - sent.at > _LONGEST_SECONDS:  # The next status has it stopped.
                self._fail(steps, self._sent.pop(key).task, sent.worker, "it never ended")

    def _receive(self, steps: Steps, sent: _Sent, reply: Reply) -> None:
        task, worker = sent.task, sent.worker
        if reply.state == "refused":
            worker.note_refusal(sent.job, reply.cause, self._clock())
        elif reply.state == "failed":
            self._fail(steps, task, worker, reply.cause)
        elif reply.state == "done":
            worker.note_success(sent.job)
            if task.kind in (PUBLIC, GRADE):
                self._slow_runs[task.owner] = self._slow_runs[task.owner] + 1 if sent.is_long else 0
            try:
                if not steps.store(task.receipt, sent.job, reply, may_repeat=not task.is_repeat):
                    task.is_repeat = task.is_slow = True
            except sqlite3.Error:
                raise
            except Exception as error:  # One odd hand-in must not stop the others' grading.
                logging.exception(
                    "The result for receipt %d cannot be stored.", task.receipt.number
                )
                self._fail(steps, task, worker, repr(error))

    def _fail(self, steps: Steps, task: _Task, worker: KnownWorker | None, cause: str) -> None:
        """Note that a job has failed. That counts against it only once no other worker is left."""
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
        steps.give_up(task.receipt, task.kind)
        what = {PUBLIC: "checked", LINE: "searched for repairs", EXTRAS: "searched for repairs"}
        self._given_up.append(
            f"Receipt {task.receipt.number} could not be {what.get(task.kind, 'graded')}: "
            f"{cause.rstrip('.')}. It is tried again after a restart or a change to the course."
        )

    def _read_waiting(self, steps: Steps) -> bool:
        """Read the receipts that have changed, and return whether there are any."""
        receipts = steps.book.receipts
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

    def _send_waiting(self, steps: Steps) -> None:
        busy = {sent.task.owner for sent in self._sent.values()}
        full: set[object] = set()  # There is no lane for tasks like these.
        is_pressed = False  # A student is waiting for a lane, so other work can wait too.
        for task, is_slow in self._in_order():
            alike = task.receipt.assignment, task.kind, is_slow, task.is_repeat, *task.failed_on
            if alike in full or task.owner in busy or task.not_before > self._clock():
                continue
            if is_pressed and task.lane == WITH_COURSE:
                continue
            workers = self._workers_for(task)
            if not (place := self._find_lane(task, is_slow, workers)):
                full.add(alike)
                is_pressed |= bool(workers) and task.kind == PUBLIC and not is_slow
            elif job := self._make_job(steps, task):
                self._send(task, replace(job, is_slow=is_slow), *place)
                busy.add(task.owner)

    def _in_order(self) -> list[tuple[_Task, bool]]:
        """Return the tasks, the most urgent first, each with whether it is expected to be slow."""
        found = []
        for task in (task for tasks in self._tasks.values() for task in tasks):
            # A new hand-in may have mended the last one's loop, but a search runs the same code.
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
    ) -> tuple[KnownWorker, _Sent | None] | None:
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
            return None  # It waits for a quiet moment.
        jobs = Counter(sent.worker for sent in running)
        if free := [worker for worker in workers if jobs[worker] < worker.lanes[task.lane]]:
            return min(free, key=lambda w: (w.failures, jobs[w] / w.lanes[task.lane])), None
        others = [sent for sent in running if not sent.job.is_slow]
        if not is_slow and others and all(sent.is_long for sent in others):
            return others[-1].worker, others[-1]
        return None

    def _make_job(self, steps: Steps, task: _Task) -> QueuedJob | None:
        """Return a task's job. Return None if it needs none, or if none can be made now."""
        try:
            job, task.problem = steps.make_job(task.receipt, task.kind), ""
            if not job:
                steps.finish(task.receipt, task.kind)
            return job
        except GuesskitError as error:  # The course may have lost the assignment.
            task.problem, task.not_before = str(error), self._clock() + _UNMADE_SECONDS
        except sqlite3.Error:
            raise
        except Exception as error:
            logging.exception("No job can be made for receipt %d.", task.receipt.number)
            self._fail(steps, task, None, repr(error))
        return None

    def _send(
        self, task: _Task, job: QueuedJob, worker: KnownWorker, stopped: _Sent | None
    ) -> None:
        self.workers.send(worker, job, [stopped.job.id] if stopped else [])
        if stopped:
            self._sent.pop(stopped.job.id).task.is_slow = True
            self._slow_runs[stopped.task.owner] += stopped.task.kind in (PUBLIC, READ, GRADE)
        now, self._last_turn[task.owner] = self._clock(), next(self._places)
        self._sent[job.id] = _Sent(task, replace(job, originals=[]), worker, now, now)
