"""Grade hand-ins in parallel. Each worker process opens one grader, and uses it for many jobs."""

import gc
import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import BrokenExecutor, Executor, Future, ProcessPoolExecutor, as_completed
from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass, field
from functools import cached_property
from importlib import import_module
from itertools import islice
from multiprocessing import resource_tracker
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from guesskit._util.errors import GuesskitError
from guesskit._util.text import detect_encoding
from guesskit.course.model import Course, Stage
from guesskit.program.cells import Cell, Files
from guesskit.results.records import ExerciseResult
from guesskit.sandbox.kills import count_kills

if TYPE_CHECKING:
    from guesskit.checking.grade import Grader

J = TypeVar("J")
R = TypeVar("R")
Learnt = dict[Any, Any]  # as in `Harness.learnt`
_Task = tuple[Callable[["Grader", Any], Any], Sequence[Stage]]  # a function, and the pool's stages


@dataclass(frozen=True)
class Job:
    """One hand-in to be graded for one stage."""

    key: str
    stage: str
    cells: list[Cell]
    files: Files = field(default_factory=dict)


def grade_jobs(
    course: Course, jobs: Iterable[Job], pool: "WorkerPool"
) -> Iterator[tuple[Job, list[ExerciseResult]]]:
    """Yield each job with its results as it finishes. If the grader fails, the scores are held."""

    def hold_all(job: Job, cause: str) -> list[ExerciseResult]:
        note = f"The grader itself failed on this file ({cause}), so this is not an earned score."
        return [
            ExerciseResult(
                e.name, "error", 0, e.points, notes=[note], needs_review=True, extra=e.extra
            )
            for e in course.stage(job.stage).exercises
            if not e.dropped
        ]

    return pool.run(_grade_job, jobs, hold_all)


def _grade_job(grader: "Grader", job: Job) -> list[ExerciseResult]:
    return grader.grade(grader.course.stage(job.stage), job.cells, files=job.files)


def count_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def run_in_parallel(
    course: Course,
    task: Callable[["Grader", J], R],
    jobs: Iterable[J],
    workers: int | None,
    on_crash: Callable[[J, str], R],
    private: Sequence[Path] = (),
    stages: Sequence[Stage] = (),
) -> Iterator[tuple[J, R]]:
    """Run the jobs as `WorkerPool.run` does, in workers that end with the last job."""
    with closing(WorkerPool(course, workers, private, stages)) as pool:
        yield from pool.run(task, jobs, on_crash)


class WorkerPool:
    """Starts up to `size` workers as jobs need them, and keeps them for later tasks until `close`.

    Each worker first verifies the checks of `stages`, which may be set until the first job. Student
    code cannot read `private`. A worker has an executor to itself, so that if it is killed, only
    its own job is lost.
    """

    def __init__(
        self,
        course: Course,
        size: int | None,
        private: Sequence[Path] = (),
        stages: Sequence[Stage] = (),
    ) -> None:
        self.size, self.stages = size or count_cores(), stages
        self._course, self._private = course, private
        self._context = multiprocessing.get_context("spawn")
        self._lifeline, self._our_end = self._context.Pipe(duplex=False)
        self._idle: list[Executor] = []
        self._unsent: dict[Executor, Learnt] = {}  # what the others have learnt

    def start(self) -> None:
        """Start every worker now, so that it loads the grader while the caller prepares jobs."""
        while len(self._unsent) < self.size:
            self._idle.append(executor := self._start_worker())
            executor.submit(_import_grader)

    def run(
        self, task: Callable[["Grader", J], R], jobs: Iterable[J], on_crash: Callable[[J, str], R]
    ) -> Iterator[tuple[J, R]]:
        """Call `task` for each job, and yield the results as they come.

        The task is a module-level function, or a `partial` of one. It is sent to each worker only
        once, so it may carry data that all jobs need. If it raises an error or its worker is
        killed, the job's result comes from `on_crash`. A pool that is left midway must be closed.
        """
        busy: dict[Future[tuple[Any, str, Learnt]], tuple[Executor, J]] = {}
        have_task: set[Executor] = set()

        def submit(job: J) -> None:
            executor = self._idle.pop() if self._idle else self._start_worker()
            news, self._unsent[executor] = self._unsent[executor], {}
            new_task = None if executor in have_task else (task, self.stages)
            have_task.add(executor)
            try:
                busy[executor.submit(_run_job, new_task, job, news)] = executor, job
            except BrokenExecutor:  # The worker was killed while it was idle.
                submit(job)

        def collect() -> tuple[J, Any]:
            future = next(as_completed(busy))
            executor, job = busy.pop(future)
            try:
                result, crash, learnt = future.result()
            except BrokenExecutor:
                return job, on_crash(job, "its process was killed")
            self._idle.append(executor)
            for other in self._unsent.keys() - {executor}:
                self._unsent[other] |= learnt
            return job, on_crash(job, crash) if crash else result

        for job in jobs:
            finished = collect() if len(busy) == self.size else None
            submit(job)
            if finished:
                yield finished
        while busy:
            yield collect()

    def close(self) -> None:
        """End every worker, even one that is busy."""
        self._our_end.close()
        for executor in self._unsent:
            executor.shutdown()

    def _start_worker(self) -> Executor:
        core = None
        if sys.platform == "linux" and self.size == count_cores():
            # A worker and its sandboxes take turns, which is quickest if they share one core.
            core = sorted(os.sched_getaffinity(0))[len(self._unsent) % self.size]
        _start_resource_tracker()
        arguments = self._course, self._private, core, self._lifeline
        executor = ProcessPoolExecutor(1, self._context, _Worker, arguments)
        self._unsent[executor] = {}
        return executor


def _start_resource_tracker() -> None:
    """Start the process in which Python frees the executors' semaphores if this one is killed.

    That process would also warn that they have leaked, so it is started with the warning off.
    """
    if sys.platform != "win32":
        usual = {name: value for name, value in os.environ.items() if name == "PYTHONWARNINGS"}
        os.environ["PYTHONWARNINGS"] = "ignore:resource_tracker"
        try:
            resource_tracker.ensure_running()
        finally:
            del os.environ["PYTHONWARNINGS"]
            os.environ.update(usual)


class _Worker:
    """The state of a worker process. The executor makes one there, as its initializer."""

    current: "_Worker"
    task: Callable[["Grader", Any], Any]
    stages: Sequence[Stage]

    def __init__(
        self, course: Course, private: Sequence[Path], core: int | None, lifeline: Any
    ) -> None:
        _Worker.current = self
        self._course, self._private = course, private
        self._resources, self.job_lock = ExitStack(), threading.Lock()
        signal.signal(signal.SIGINT, signal.SIG_IGN)  # The main process decides when to stop.
        gc.disable()  # Imports leave no garbage to collect. `grader` enables the collector again.
        gc.set_threshold(50_000)
        if sys.platform == "linux" and core is not None:
            with suppress(OSError):
                os.sched_setaffinity(0, {core})
                # A process that sends a message then keeps the core until it waits for the answer.
                os.sched_setscheduler(0, os.SCHED_BATCH, os.sched_param(0))
        threading.Thread(target=self._exit_when_done, args=[lifeline]).start()

    @cached_property
    def grader(self) -> "Grader":
        from guesskit.checking.grade import open_grader

        stages = self.stages or None
        opening = open_grader(self._course, stages=stages, private=self._private, lazy=True)
        try:
            grader = self._resources.enter_context(opening)
        finally:
            gc.freeze()  # pytest and the checks last as long as the worker, so never scan them.
            gc.enable()
        grader.verify(*self.stages)
        gc.freeze()  # The checks' cases last as long as the worker too.
        return grader

    def close_grader(self) -> None:
        """Close the grader, so that the next job opens a new one."""
        self._resources.close()
        vars(self).pop("grader", None)

    def _exit_when_done(self, lifeline: Any) -> None:
        """End this process when the main process closes its end of the `lifeline` pipe, or dies."""
        with suppress(OSError):
            while threading.main_thread().is_alive() and not lifeline.poll(0.1):
                pass
        with suppress(Exception):
            if self.job_lock.acquire(timeout=1):
                self._resources.close()
        os._exit(0)


def _import_grader() -> None:
    """Load the slow libraries that a grader needs: pytest, Jinja, and chardet with its tables."""
    import_module("guesskit.checking.grade")
    import_module("guesskit.course.lessons.render")
    detect_encoding(b"text")


def _run_job(new_task: _Task | None, job: object, news: Learnt) -> tuple[Any, str, Learnt]:
    """Run one job in a worker, with `new_task` or else the last task that the worker was sent.

    Return its result, or the text of the error that stopped it. The third value is what the job
    has added to `Harness.learnt`, for the other workers.
    """
    worker = _Worker.current
    if new_task:
        worker.task, worker.stages = new_task
    with worker.job_lock:
        kills = count_kills()
        try:
            grader = worker.grader
            grader.learnt |= news
            known = len(grader.learnt)
            result = worker.task(grader, job)
            learnt = dict(islice(grader.learnt.items(), known, None))
            return result, "", learnt if count_kills() == kills else {}
        except GuesskitError:
            raise
        except BaseException as error:  # One odd file must not cost the others their grades.
            return None, f"{type(error).__name__}: {error}", {}
        finally:
            # After a kill, the cached answers of the reference may be wrong.
            if count_kills() > kills:
                worker.close_grader()
