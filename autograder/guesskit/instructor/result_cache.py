"""Grade and measure each distinct program once, and keep its results in the gradebook.

A score that falls when a newer guesskit grades the same work again is held.
"""

import math
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from guesskit._util.errors import GuesskitError
from guesskit.checking.figures import draw_figures, may_draw
from guesskit.checking.leaderboard import LeaderboardSettings, measure
from guesskit.checking.workers import Job, WorkerPool, count_cores, grade_jobs
from guesskit.course.model import BY_HAND, Course, Stage, StageFacts
from guesskit.gradebook.fingerprint import fingerprint, matches_release
from guesskit.gradebook.scoring.scores import ProgramKey
from guesskit.gradebook.storage.blobs import BlobStore
from guesskit.gradebook.storage.store import Gradebook
from guesskit.results.reasons import open_doubts
from guesskit.results.records import Doubt, ExerciseResult
from guesskit.sandbox.guards import missing_guards, require_containment

Progress = Callable[[str, int, int], None]  # It takes a step's name, the count done, and the total.

_PROGRAMS_PER_WORKER = 6  # A worker takes about as long to start as this many take to grade.
# A busy machine may be the cause of these doubts, so the next run tries again.
_TEMPORARY_DOUBTS = {"undecided", "over_budget", "stalled", "killed"}
_FELL = "fell_on_upgrade"


@dataclass
class ResultCache:
    """Runs only the programs that have no result under their stage's current fingerprint.

    Its workers last from one step to the next, so it must be closed.
    """

    course: Course
    book: Gradebook
    downloads: Sequence[Path] = ()  # Student code must not be able to read these.
    workers: int | None = None
    progress: Progress = lambda *_: None
    force: bool = False  # If set, no stored result is reused.

    def __post_init__(self) -> None:
        self.fingerprints = {s.name: fingerprint(self.course, s) for s in self.course.graded_stages}
        self.new: set[ProgramKey] = set()  # the programs that this run has graded
        self._pool: WorkerPool | None = None

    def pool(self, programs: Collection[ProgramKey], per_worker: int = 1) -> WorkerPool:
        """Return workers for these programs: the last step's, if they know all of the stages.

        Unless the user chose their number, there is at most one for every `per_worker` programs.
        """
        stages = [s for s in self.course.graded_stages if s.name in {name for name, _ in programs}]
        if self._pool and self._pool.stages and any(s not in self._pool.stages for s in stages):
            self.close()
        pool = self._pool_for(len(programs), per_worker)
        pool.stages = pool.stages or stages
        return pool

    def expect(self, hand_ins: int) -> None:
        """Start the workers for many hand-ins early, so that they load while those are read."""
        if hand_ins > _PROGRAMS_PER_WORKER:
            self._pool_for(hand_ins, _PROGRAMS_PER_WORKER).start()

    def _pool_for(self, count: int, per_worker: int) -> WorkerPool:
        size = self.workers or min(count_cores(), math.ceil(count / per_worker))
        private = [*self.downloads, self.book.folder]
        self._pool = self._pool or WorkerPool(self.course, size, private)
        self._pool.size = max(self._pool.size, size)
        return self._pool

    def close(self) -> None:
        """End the workers. A later step starts new ones."""
        if self._pool:
            self._pool.close()
            self._pool = None

    def job(self, program: ProgramKey) -> Job:
        stage, key = program
        return Job(key, stage, *self.book.blobs.program(key))

    def facts(self, stage: Stage) -> StageFacts:
        """Return what the checks show on a stage's reference. That is slow, so it is stored."""
        name, current = f"facts of {stage.name}", self.fingerprints[stage.name]
        before, kept = self.book.meta(name, ["", {}])
        if before == current and not self.force:
            return StageFacts(**kept)
        from guesskit.checking.grade import open_grader

        try:
            with open_grader(self.course, stages=[stage]) as grader:
                facts = grader.facts(stage)
        except GuesskitError:  # A later week's unfinished checks must not stop this week's grading.
            return StageFacts()
        self.book.set_meta(name, [current, facts])
        return facts

    def grade(
        self, wanted: Iterable[ProgramKey], former: Mapping[ProgramKey, Iterable[str]] | None = None
    ) -> None:
        """Grade the wanted programs that have no results yet.

        Each result is committed as it arrives, so an interrupted run can resume. `former` lists
        other keys under which an earlier release may have graded the same work.
        """
        book, new = self.book, sorted({w for w in wanted if not self._is_known(w)})
        if not new:
            return
        require_containment()
        book.blobs.flush()
        if not self.new:
            book.set_meta("missing_guards", missing_guards())
        self.progress("Grading", 0, len(new))
        graded = grade_jobs(self.course, map(self.job, new), self.pool(new, _PROGRAMS_PER_WORKER))
        for done, (job, results) in enumerate(graded, start=1):
            keys = [job.key, *(former or {}).get((job.stage, job.key), ())]
            store_results(book.blobs, job.stage, keys, self.fingerprints[job.stage], results)
            self.progress("Grading", done, len(new))
        self.new.update(new)

    def draw(self, wanted: Iterable[ProgramKey]) -> None:
        """Draw the plots that a person marks, for the programs whose plots are not yet stored."""
        blobs, course = self.book.blobs, self.course
        new = [
            (stage, key)
            for stage, key in sorted(wanted)
            if course.stage(stage).of_kind(*BY_HAND)
            if self.force or blobs.figure_keys(stage, key)[0] != self.fingerprints[stage]
            if may_draw(course, self.job((stage, key)))
        ]
        if not new:
            return
        require_containment()
        self.progress("Drawing plots", 0, len(new))
        pool = self.pool(new, _PROGRAMS_PER_WORKER)
        drawn = pool.run(draw_figures, map(self.job, new), lambda *_: None)
        for done, (job, figures) in enumerate(drawn, start=1):
            # If the worker was lost, the next run tries again.
            current = "" if figures is None else self.fingerprints[job.stage]
            blobs.put_figures(job.stage, job.key, current, figures or {})
            blobs.flush()
            self.progress("Drawing plots", done, len(new))

    def measure(
        self, boards: Sequence[LeaderboardSettings], wanted: Collection[ProgramKey]
    ) -> None:
        """Measure the programs for these leaderboards, which the reports show from now on."""
        book = self.book
        book.set_meta("leaderboards", [[b.stage, b.title, b.lowest_wins] for b in boards])
        for board in boards:
            name, current = f"measured {board.stage}", self.fingerprints[board.stage]
            before, measured = book.meta(name, [current, {}])
            measured = measured if before == current else {}
            # A program that got no number is tried again, since the machine may have been busy.
            known = {key for key, value in measured.items() if isinstance(value, float)}
            new = sorted((s, key) for s, key in wanted if s == board.stage and key not in known)
            if not new:
                continue
            finished = self.pool(new).run(measure, map(self.job, new), _crashed)
            for done, (job, value) in enumerate(finished, start=1):
                measured[job.key] = value
                book.set_meta(name, [current, measured])
                self.progress("Leaderboard", done, len(new))

    def _is_known(self, wanted: ProgramKey) -> bool:
        is_current = self.book.blobs.grading_fingerprint(*wanted) == self.fingerprints[wanted[0]]
        return wanted in self.new or (is_current and not self.force)


def store_results(
    blobs: BlobStore, stage: str, keys: Sequence[str], current: str, results: list[ExerciseResult]
) -> None:
    """Store a program's results under the first of its `keys`, with the `current` fingerprint.

    The other keys are the program's earlier ones. If a busy machine may have affected the results,
    they get no fingerprint, so that the program is graded again.
    """
    if old := next(filter(None, (blobs.grading(stage, key) for key in keys)), None):
        results = hold_lowered_scores(results, *old)
    try_again = any(d.code in _TEMPORARY_DOUBTS for r in results for d in open_doubts(r))
    blobs.put_grading(stage, keys[0], "" if try_again else current, results)
    if try_again:
        blobs.put_last_try(stage, keys[0], current)
    blobs.flush()


def _crashed(job: Job, cause: str) -> float | str:
    return f"The measuring itself failed ({cause})."


def hold_lowered_scores(
    results: list[ExerciseResult], old_fingerprint: str | None, old_results: list[ExerciseResult]
) -> list[ExerciseResult]:
    """Add a doubt to each result that is below what an earlier release gave.

    The doubt keeps the old score. It is passed on unchanged by every later regrade, until the work
    earns that score again. So a person has to settle it only once.
    """
    # A result that is to be tried again has "" for a fingerprint, or None if an earlier release
    # stored it. Only the second is a result from before an upgrade.
    is_upgrade = old_fingerprint != "" and not matches_release(old_fingerprint or "")
    by_name = {result.name: result for result in old_results}

    def hold(new: ExerciseResult) -> ExerciseResult:
        old = by_name.get(new.name, new)
        doubt = next((doubt for doubt in old.doubts if doubt.code == _FELL), None)
        if is_upgrade and new.score < old.score and new.share < old.share:
            was = doubt.facts["was"] if doubt else old.score
            doubt = Doubt(_FELL, {"was": was, "now": new.score})
        if not doubt or new.score >= min(doubt.facts["was"], new.max_score):
            return new
        return replace(new, needs_review=True, doubts=[*open_doubts(new), doubt])

    return [hold(result) for result in results]
