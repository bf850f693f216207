"""Track the server's workers: which are running, what each can run, and which are failing."""

import secrets
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field

from guesskit.web.jobs.messages import WITH_PACK, Order, QueuedJob, Status, Welcome, lane_for
from guesskit.web.jobs.queue import JobQueue

SILENT_SECONDS = 10  # A worker or a job is taken to be lost after this long without a status.
_STALE_SECONDS = 3  # A worker gets no new job after this long without a status.
# After a worker refuses a job, it gets none of that kind for a pause, which doubles each time.
_FIRST_PAUSE, _LONGEST_PAUSE = 5, 120


@dataclass
class _Refusal:
    cause: str
    pause: float
    at: float


@dataclass(eq=False)
class KnownWorker:
    status: Status  # the last status that it sent
    last_heard: float
    has_ended: bool = False
    failures: int = 0  # how many of its last jobs in a row it has failed or refused
    # The key is an assignment and a kind of lane.
    refusals: dict[tuple[str, str], _Refusal] = field(default_factory=dict)

    @property
    def id(self) -> str:
        return self.status.worker

    @property
    def lanes(self) -> dict[str, int]:
        return self.status.lanes

    def note_refusal(self, job: QueuedJob, cause: str, now: float) -> None:
        last = self.refusals.get(key := (job.assignment, lane_for(job.kind)))
        pause = min(2 * last.pause, _LONGEST_PAUSE) if last else _FIRST_PAUSE
        if not last or now - last.at >= last.pause:  # Jobs that were sent together count once.
            self.refusals[key] = _Refusal(cause, pause, now)
        self.failures += 1

    def note_success(self, job: QueuedJob) -> None:
        self.refusals.pop((job.assignment, lane_for(job.kind)), None)
        self.failures = 0

    def is_paused(self, assignment: str, lane: str, now: float) -> bool:
        refusal = self.refusals.get((assignment, lane))
        return refusal is not None and now - refusal.at < refusal.pause


class KnownWorkers:
    """This has the workers that have answered the `welcome`, and are still sending statuses."""

    def __init__(self, queue: JobQueue, clock: Callable[[], float]) -> None:
        self.welcome, self._version = Welcome("", {}, []), ""
        self._queue, self._clock = queue, clock
        self._workers: dict[str, KnownWorker] = {}
        # each worker's last status number, even after it has ended
        self._numbers: dict[str, int] = {}
        self._joined: set[str] = set()  # These have had the server's version in this session.
        self._needed_since: float | None = None  # when jobs began to wait without any worker

    def expect(self, welcome: Welcome, version: str) -> None:
        """Set the welcome and the version that workers must have.

        If the welcome begins a new session, each worker must answer it before it gets another job.
        """
        if welcome.session != self.welcome.session:
            self._workers, self._joined = {}, set()
        elif {*welcome.assignments} != {*self.welcome.assignments}:
            for worker in self._workers:
                self._queue.send(worker, Order(secrets.token_hex(16), welcome))
        self.welcome, self._version = welcome, version

    def take_statuses(self) -> Iterator[tuple[KnownWorker, Status, bool]]:
        """Yield each new status, with its worker and whether that worker has just joined."""
        to_welcome = set[str]()
        while status := self._queue.take_status():
            key, now = status.worker, self._clock()
            if status.number <= self._numbers.get(key, 0):  # It is a duplicate, or is out of date.
                continue
            self._numbers[key] = status.number
            if status.session != self.welcome.session:
                to_welcome = to_welcome | {key} if status.lanes else to_welcome - {key}
                continue
            worker = self._workers.setdefault(key, KnownWorker(status, now))
            worker.status, worker.last_heard = status, now
            if is_new := status.version == self._version and key not in self._joined:
                self._joined.add(key)
            yield worker, status, is_new
            if not status.lanes:
                self.remove(key)
        for key in to_welcome:
            self._queue.send(key, Order(secrets.token_hex(16), self.welcome))
        for key, worker in [*self._workers.items()]:
            if self._clock() - worker.last_heard > SILENT_SECONDS:
                self.remove(key)

    def remove(self, key: str) -> None:
        """Forget the worker with this id, which has ended."""
        if worker := self._workers.pop(key, None):
            worker.has_ended = True
        self._queue.forget(key)

    def send(
        self, worker: KnownWorker, job: QueuedJob | None = None, stop: Sequence[str] = ()
    ) -> None:
        self._queue.send(worker.id, Order(secrets.token_hex(16), None, job, [*stop]))

    def able_to_run(self, assignment: str, lane: str) -> list[KnownWorker]:
        """Return the workers that may get such a job now, whether or not they have a free lane."""
        now = self._clock()
        able = [
            worker
            for worker in self._workers.values()
            if worker.status.version == self._version and now - worker.last_heard <= _STALE_SECONDS
            if worker.lanes.get(lane) and not worker.is_paused(assignment, lane, now)
        ]
        built = [worker for worker in able if assignment in worker.status.built]
        # If a worker without failures has built the pack, skip those that would have to build it.
        return built if lane == WITH_PACK and any(not one.failures for one in built) else able

    def problems(self, is_needed: bool) -> list[str]:
        """Return the workers' problems, and say so if a worker `is_needed` but none is running."""
        found = []
        for worker in self._workers.values():
            found += [worker.status.problem] if worker.status.problem else []
            for (name, _), refusal in worker.refusals.items():
                found.append(f"{worker.status.name} cannot grade `{name}`: {refusal.cause}")
        if not is_needed or any(w.status.version == self._version for w in self._workers.values()):
            self._needed_since = None
        elif self._needed_since is None:
            self._needed_since = self._clock()
        elif self._clock() - self._needed_since > SILENT_SECONDS:
            found.append(
                "Hand-ins are waiting, since no worker with the server's version is running."
            )
        return found
