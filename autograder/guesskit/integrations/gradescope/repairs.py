"""Seek a graded submission's repairs, in the time that Gradescope leaves."""

import signal
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import NoReturn

from guesskit.checking.grade import Grader
from guesskit.checking.repair_jobs import GradedJob, seek_repairs
from guesskit.checking.workers import run_in_parallel
from guesskit.course.model import Course
from guesskit.feedback.repair.find import may_repair
from guesskit.gradebook.scoring.scores import Scorer
from guesskit.instructor.folder import open_folder
from guesskit.results.records import ExerciseResult, Repair
from guesskit.results.repairs import without_fix


@dataclass(frozen=True)
class Repaired:
    """Holds what the search found, by exercise. No repair here has its fix."""

    results: dict[str, ExerciseResult] = field(default_factory=dict)
    # These were sought by the public rules alone, so they tell nothing of the hidden ones.
    public: dict[str, Repair | None] = field(default_factory=dict)


def find_repairs(course: Course, out: Path, with_public: bool, seconds: float) -> Repaired:
    """Seek repairs for the work graded in `out`. An error or a time-out only prints a warning."""
    found = Repaired()
    try:
        with _time_limit(seconds):
            jobs, task = list(_jobs(course, out)), partial(_seek, with_public)
            stages = [s for s in course.graded_stages if any(job.stage == s.name for job in jobs)]
            for _, own in run_in_parallel(course, task, jobs, 1, _warn, [out.parent], stages):
                found = Repaired(found.results | own.results, found.public | own.public)
    except Exception as error:
        _warn(None, str(error))
    return found


def _jobs(course: Course, out: Path) -> Iterator[GradedJob]:
    with open_folder(out) as book:
        scorer = Scorer(course, book.records(), people := book.people(), book.blobs)
        for score in (score for person in people for score in scorer.score(person).stages):
            results = score.result.exercises
            if score.program and any(may_repair(course.exercise(r.name)[1], r) for r in results):
                cells, files = book.blobs.program(score.program)
                yield GradedJob(score.program, score.stage, cells, files, results)


def _seek(with_public: bool, grader: Grader, job: GradedJob) -> Repaired:
    found = Repaired({r.name: without_fix(r) for r in seek_repairs({}, grader, job)})
    if with_public and (names := [r.name for r in job.results if _needs_public_repair(r)]):
        public, stage = grader.public(), grader.course.stage(job.stage)
        job = replace(job, results=public.grade(stage, job.cells, files=job.files))
        repairs = {r.name: without_fix(r).repair for r in seek_repairs({}, public, job)}
        found.public.update((name, repairs[name]) for name in names)
    return found


def _needs_public_repair(result: ExerciseResult) -> bool:
    fails_in_public = any(not rule.hidden and rule.status != "passed" for rule in result.rules)
    return fails_in_public and any(rule.hidden for rule in result.rules)


def _warn(_job: GradedJob | None, cause: str) -> Repaired:
    print(f"Warning: The search for repairs failed. No score depends on it. {cause}")
    return Repaired()


@contextmanager
def _time_limit(seconds: float) -> Iterator[None]:
    def stop(*_: object) -> NoReturn:
        raise TimeoutError("It ran out of time.")

    signal.signal(signal.SIGALRM, stop)
    signal.setitimer(signal.ITIMER_REAL, max(seconds, 0.001))
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
