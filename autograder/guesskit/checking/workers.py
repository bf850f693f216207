"""Graders in parallel: each worker process starts pytest and its zygote once."""

import gc
import multiprocessing
import os
import signal
import sys
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import cycle, islice, repeat
from multiprocessing.connection import wait
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from guesskit._util.errors import GuesskitError
from guesskit.course.model import Course, Stage
from guesskit.program.cells import Cell, Files
from guesskit.results.records import ExerciseResult

if TYPE_CHECKING:
    from guesskit.checking.grade import Grader

J = TypeVar("J")
R = TypeVar("R")


@dataclass(frozen=True)
class Job:
    key: str
    stage: str
    cells: list[Cell]
    files: Files = field(default_factory=dict)


def grade_jobs(
    course: Course,
    jobs: Iterable[Job],
    workers: int | None = None,
    private: Sequence[Path] = (),
    stages: Sequence[Stage] = (),
) -> Iterator[tuple[Job, list[ExerciseResult]]]:
    """Each job with its results, as they finish. Student code can never read `private`.

    The jobs are of `stages`, whose checks are first run on their references.
    """

    def for_a_person(job: Job, cause: str) -> list[ExerciseResult]:
        note = f"The grader itself failed on this file ({cause}), so this is not an earned score."
        return [
            ExerciseResult(
                e.name, "error", 0, e.points, notes=[note], needs_review=True, extra=e.extra
            )
            for e in course.stage(job.stage).exercises
            if not e.dropped
        ]

    return run_in_parallel(course, _grade, jobs, workers, for_a_person, private, stages)


def _grade(grader: "Grader", job: Job) -> list[ExerciseResult]:
    return grader.grade(grader.course.stage(job.stage), job.cells, files=job.files)


def count_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _places(workers: int) -> Iterator[int | None]:
    """A worker and its children take turns, which is quickest on one core. So if every core gets a
    worker, each keeps to its own."""
    if sys.platform == "linux" and hasattr(os, "sched_setaffinity") and workers == count_cores():
        return cycle(sorted(os.sched_getaffinity(0)))
    return repeat(None)


def run_in_parallel(
    course: Course,
    task: Callable[["Grader", J], R],
    jobs: Iterable[J],
    workers: int | None,
    on_crash: Callable[[J, str], R],
    private: Sequence[Path] = (),
    stages: Sequence[Stage] = (),
) -> Iterator[tuple[J, R]]:
    """Do `task`, a module-level function, for each job. Jobs are taken only as workers get free."""
    context = multiprocessing.get_context("spawn")
    processes: dict[Any, multiprocessing.process.BaseProcess] = {}
    busy: dict[Any, J] = {}
    idle: list[Any] = []
    news: dict[Any, dict[Any, str]] = defaultdict(dict)  # what others have learnt of mistakes

    def start() -> Any:
        ours, theirs = context.Pipe()
        arguments = (course, task, theirs, private, stages, next(places))
        processes[ours] = context.Process(target=_work, args=arguments, daemon=True)
        processes[ours].start()
        theirs.close()
        return ours

    def finished() -> tuple[J, R]:
        pipe: Any = wait(list(busy))[0]
        job = busy.pop(pipe)
        try:
            reply = pipe.recv()
        except (EOFError, OSError):
            return job, on_crash(job, "its process was killed")
        if isinstance(reply, GuesskitError):
            raise reply
        idle.append(pipe)
        succeeded, result, learnt = reply
        for other in processes.keys() - {pipe}:
            news[other] |= learnt
        return job, result if succeeded else on_crash(job, result)

    most = min(workers or count_cores(), 60)  # Windows cannot wait on more
    places = _places(most)
    try:
        for job in jobs:
            done = finished() if len(busy) == most else None
            pipe = idle.pop() if idle else start()
            busy[pipe] = job
            with suppress(OSError):  # a dead worker shows when its answer is awaited
                pipe.send((job, news.pop(pipe, {})))
            if done:
                yield done
        while busy:
            yield finished()
    finally:
        for pipe, process in processes.items():
            pipe.close()
            if pipe in busy:
                process.terminate()
        for process in processes.values():
            process.join()


def _work(
    course: Course,
    task: Callable[["Grader", J], R],
    pipe: Any,
    private: Sequence[Path],
    stages: Sequence[Stage],
    core: int | None,
) -> None:
    if sys.platform == "linux" and core is not None:
        with suppress(OSError):
            os.sched_setaffinity(0, {core})
    gc.set_threshold(20_000)  # by default it would go through pytest's objects again and again
    from guesskit.checking.grade import with_grader
    from guesskit.checking.verification import verify

    def serve(grader: "Grader") -> None:
        verify(grader, *stages)
        while True:
            job, news = pipe.recv()
            grader.mistake_digests |= news
            known = len(grader.mistake_digests)
            try:
                reply: tuple[bool, object] = True, task(grader, job)
            except GuesskitError:
                raise
            except Exception as error:  # one odd file must not cost the others their grades
                reply = False, f"{type(error).__name__}: {error}"
            pipe.send((*reply, dict(islice(grader.mistake_digests.items(), known, None))))

    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the main process decides when to stop
    with suppress(EOFError, ConnectionError):
        try:
            with_grader(course, serve, stages=stages, private=private)
        except GuesskitError as error:
            pipe.send(error)
            while True:  # or the error might be lost behind a job that it never read
                pipe.recv()
    gc.freeze()  # or Python would go through every object as it ends
