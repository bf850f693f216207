"""Grade each distinct program once, and keep its results in the gradebook."""

import math
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

from guesskit.checking.pool import Job, cores, grade_jobs
from guesskit.course.model import Course, Stage
from guesskit.course.played import main_exercise
from guesskit.gradebook.fingerprint import fingerprint
from guesskit.gradebook.store import Gradebook
from guesskit.intake.work import Work
from guesskit.results.doubts import doubts_of
from guesskit.sandbox.guards import missing_guards

Progress = Callable[[str, int, int], None]  # the step, how much of it is done, and of how much
Wanted = tuple[str, str]  # a stage's name, and a program's key

_WORTH_A_WORKER = 6  # programs: a worker takes about as long to start as these take to grade
# A busy machine may be the cause of these, so the next run tries again.
_PASSING_DOUBTS = {"undecided", "over_budget"}


class Gradings:
    def __init__(
        self,
        course: Course,
        book: Gradebook,
        downloads: Sequence[Path],
        workers: int | None,
        progress: Progress,
    ) -> None:
        self._course, self._book, self._downloads = course, book, downloads
        self._workers, self._progress = workers, progress
        self.prints = {stage.name: fingerprint(course, stage) for stage in course.graded_stages}
        self.new: set[Wanted] = set()  # graded in this run
        self.unplayed: list[Wanted] = []  # what `play` was asked, and could not yet say

    def play(self, work: Work, stages: Sequence[Stage]) -> list[float]:
        """The share of each stage's game that the work earns. Until it is graded, all of it."""
        key, shares = self._book.contents.put_program(work.cells, work.files), []
        for stage in stages:
            if self._is_known((stage.name, key)):
                _, results = self._book.contents.grading(stage.name, key) or (None, [])
                game = main_exercise(self._course, stage)
                shares += [r.share for r in results if r.name == game]
            else:
                self.unplayed.append((stage.name, key))
                shares.append(1)
        return shares

    def grade(self, wanted: Iterable[Wanted]) -> None:
        """Each result is committed as it comes, so a killed run goes on from there."""
        book, new = self._book, sorted({w for w in wanted if not self._is_known(w)})
        if not new:
            return
        book.contents.flush()
        if not self.new:
            book.set_fact("missing_guards", missing_guards())
        workers = self._workers or min(cores(), math.ceil(len(new) / _WORTH_A_WORKER))
        self._progress("Grading", 0, len(new))
        jobs = (Job(key, stage, *book.contents.program(key)) for stage, key in new)
        stages = [s for s in self._course.graded_stages if s.name in {name for name, _ in new}]
        graded = grade_jobs(self._course, jobs, workers, [*self._downloads, book.folder], stages)
        for done, (job, results) in enumerate(graded, start=1):
            may_pass = any(d.code in _PASSING_DOUBTS for r in results for d in doubts_of(r))
            book.contents.put_grading(
                job.stage, job.key, None if may_pass else self.prints[job.stage], results
            )
            book.contents.flush()
            self._progress("Grading", done, len(new))
        self.new.update(new)

    def _is_known(self, wanted: Wanted) -> bool:
        return (
            wanted in self.new
            or self._book.contents.graded_under(*wanted) == self.prints[wanted[0]]
        )
