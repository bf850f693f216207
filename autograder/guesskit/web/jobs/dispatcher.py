"""Send the gradebook's waiting jobs to the queue, store their replies, and repeat lost ones.

Huey forgets a job as soon as a worker takes it. So a worker reports on its job every second, and a
job that is neither in the queue nor reported on is sent again.

A student or team has at most one job with the pack and one with the course under way. However long
their code runs and however often they hand in, the other workers stay free.
"""

import time
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, replace

from guesskit._util.errors import GuesskitError
from guesskit.gradebook.storage.receipts import Receipt
from guesskit.web.jobs.messages import KINDS, PACK_KINDS, QueuedJob, Reply
from guesskit.web.jobs.queue import JobQueue
from guesskit.web.jobs.steps import Steps

_SILENT_SECONDS = 6  # A job is taken to be lost after this long without news.
_REFUSED_SECONDS = 5  # A job that a worker has refused waits this long.
_MOST_TRIES = 5  # A job that has failed or been lost this often may be what stops the workers.
_MOST_QUEUED = 50  # At most this many jobs of a kind are under way, since each carries its files.

Lane = tuple[frozenset[int], bool]  # a student's or team's rows, and whether jobs use the pack
Task = tuple[int, str]  # a receipt's number, and a kind of job


@dataclass
class _Sent:
    receipt: Receipt
    job: QueuedJob
    last_news: float

    @property
    def task(self) -> Task:
        return self.receipt.number, self.job.kind


class Dispatcher:
    """`problem` is the last reason why a job was refused or given up, for the instructor."""

    def __init__(self, queue: JobQueue, clock: Callable[[], float] = time.monotonic) -> None:
        self.problem = ""
        self._queue, self._clock = queue, clock
        self._sent: dict[str, _Sent] = {}  # by the job's id, oldest first
        self._waiting: dict[int, Receipt] = {}
        self._seen: int | None = None  # the version of the receipts that `_waiting` has
        self._tries = Counter[Task]()
        self._not_before: dict[Task, float] = {}
        self._course_version = ""

    @property
    def is_idle(self) -> bool:
        return not self._waiting

    def run_once(self, steps: Steps) -> None:
        """Store the replies that have come, and send the jobs that can be sent."""
        if steps.version.digest != self._course_version:  # This is so at the start too.
            self._queue.clear()
            self._sent.clear()
            self._not_before.clear()
            self._course_version, self.problem = steps.version.digest, ""
        self._notice_queued()
        while reply := self._queue.take_reply():
            self._receive(steps, reply)
        for sent in [*self._sent.values()]:
            if self._clock() - sent.last_news > _SILENT_SECONDS:
                self._receive(steps, Reply(sent.job.id, "failed", "its worker was stopped"))
        self._send_waiting(steps)

    def _notice_queued(self) -> None:
        """Count being in the queue as news. The queue has the jobs that were sent last."""
        for kind in KINDS:
            if own := [sent for sent in self._sent.values() if sent.job.kind == kind]:
                for sent in own[::-1][: self._queue.length(kind)]:
                    sent.last_news = self._clock()

    def _receive(self, steps: Steps, reply: Reply) -> None:
        if not (sent := self._sent.get(reply.id)):  # The job has been sent again since.
            return
        sent.last_news = self._clock()
        if reply.state == "working":
            return
        del self._sent[reply.id]
        if reply.state == "refused":
            self.problem = reply.cause
            self._not_before[sent.task] = self._clock() + _REFUSED_SECONDS
            return
        if reply.state == "done" and steps.store(sent.receipt, sent.job, reply):
            if self._not_before.pop(sent.task, None):
                self.problem = ""
            del self._tries[sent.task]
            return
        self._tries[sent.task] += 1
        if self._tries[sent.task] >= _MOST_TRIES:
            steps.give_up(sent.receipt, sent.job.kind)
            cause = reply.cause or "the machine was too busy"
            self.problem = f"Receipt {sent.receipt.number} could not be graded: {cause}."

    def _send_waiting(self, steps: Steps) -> None:
        self._read_waiting(steps)
        busy = {_lane(sent.receipt, sent.job.kind) for sent in self._sent.values()}
        counts = Counter(sent.job.kind for sent in self._sent.values())
        tasks = [(kind, receipt) for receipt in self._waiting.values() for kind in receipt.waiting]
        for kind, receipt in sorted(tasks, key=lambda t: (KINDS.index(t[0]), t[1].number)):
            is_paused = self._not_before.get((receipt.number, kind), 0) > self._clock()
            if is_paused or counts[kind] >= _MOST_QUEUED or _lane(receipt, kind) in busy:
                continue
            try:
                job = steps.make_job(receipt, kind)
            except GuesskitError as error:  # The course may have lost the assignment.
                self.problem = str(error)
                self._not_before[receipt.number, kind] = self._clock() + _REFUSED_SECONDS
                continue
            if not job:
                steps.finish(receipt, kind)
                continue
            self._queue.send(job)
            self._sent[job.id] = _Sent(receipt, replace(job, originals=[]), self._clock())
            busy.add(_lane(receipt, kind))
            counts[kind] += 1

    def _read_waiting(self, steps: Steps) -> None:
        receipts = steps.book.receipts
        if (version := receipts.version()) != self._seen:
            new = receipts.unfinished() if self._seen is None else receipts.after(self._seen)
            known = self._waiting | {receipt.number: receipt for receipt in new}
            self._waiting = {number: one for number, one in known.items() if one.waiting}
            self._seen = version


def _lane(receipt: Receipt, kind: str) -> Lane:
    return frozenset(receipt.rows), kind in PACK_KINDS
