"""Run a course's checks on one file, or on the reference, for `guesskit.pytest_plugin`.

The code runs in the sandbox, as it does in grading, but no helper is lent to it.
"""

from collections.abc import Iterable
from contextlib import ExitStack
from pathlib import Path

import pytest

from guesskit._util.errors import GuesskitError, error_at
from guesskit.checking import hooks
from guesskit.checking.failure import Failure
from guesskit.checking.grade import open_grader
from guesskit.checking.hooks import RUNNING, TEST, ChecksFile, RuleTest, RunningExercise
from guesskit.course.given import given_modules
from guesskit.course.load import load_course
from guesskit.course.locate import require_packages
from guesskit.course.model import Course, Stage
from guesskit.reports.plain_text import evidence_text
from guesskit.sandbox.guards import allow_uncontained, require_containment
from guesskit.student.check import stages_of
from guesskit.student.folder import read_file


class _CourseRun:
    """The code that pytest is checking. An exercise's tests share a process, as in grading."""

    def __init__(self, course: Course, submission: Path | None, uncontained: bool) -> None:
        require_packages(course)
        # Each stack holds what stays open for the whole run, for one stage, or for one exercise.
        self._for_run, self._for_stage, self._for_exercise = ExitStack(), ExitStack(), ExitStack()
        own = [course.folder.resolve() / name for name in ("assignments", "reference_solution")]
        if uncontained or not submission or any(map(submission.resolve().is_relative_to, own)):
            self._for_run.enter_context(allow_uncontained())
        require_containment()
        self.course, self.is_in_a_test = course, False
        self._work = read_file(course, submission) if submission else None
        self.stages = stages_of(course, self._work) if self._work else course.graded_stages
        if submission and not self.stages:
            raise error_at(submission, None, "it defines none of the course's exercises.")
        self._stage: Stage | None = None
        self._running: RunningExercise | None = None

    def start_exercise(self, name: str) -> RunningExercise:
        """Connect to an exercise's code, or return the connection that its last test left open."""
        if self._running is None:
            stage, exercise = self.course.exercise(name)
            if stage != self._stage:
                self._start_stage(stage)
            opening = self._grader.link(stage, self._code, exercise, self._readings.get(name))
            link = self._for_exercise.enter_context(opening)
            self._running = RunningExercise(link, self._code.unwritten_failure(link), _describe)
        return self._running

    def _start_stage(self, stage: Stage) -> None:
        """Load the code. A submission is first graded, to find out how each exercise is run."""
        self._for_stage.close()
        self._stage, work = stage, self._work
        opening = open_grader(self.course, stages=[stage] if work else [])
        self._grader = grader = self._for_stage.enter_context(opening)
        self._readings = grader.choose_readings(stage, work.cells, work.files) if work else {}
        if work:
            self._code = grader.prepare_hand_in(stage, work.cells, work.files, budget=False)
        else:
            self._code = grader.prepare_reference(stage, self.course)

    def end_exercise(self) -> None:
        self._running = None
        self._for_exercise.close()

    def close(self) -> None:
        with self._for_run, self._for_stage:
            self.end_exercise()


_RUNS, _RUN = pytest.StashKey[dict[Path, _CourseRun]](), pytest.StashKey[_CourseRun]()


class StageChecks(ChecksFile):
    """A stage's checks.py. It has no tests if the submission is for another stage."""

    def collect(self) -> Iterable[pytest.Item | pytest.Collector]:
        try:
            run = self._run(self.path.parents[2])
            stage = next((s for s in run.stages if s.name == self.path.parent.name), None)
            if stage is None:
                return []
            self.folder = hooks.data_folder(self.config, run.course, stage, hidden=False)
            with given_modules(run.course):
                items = [item for node in super().collect() for item in self.session.genitems(node)]
            for item in items:
                test, item.stash[_RUN] = hooks.read_test(item, run.course, stage), run
                item.extra_keyword_matches.add(test.exercise)
                item.user_properties += [("exercise", test.exercise), ("rule", test.title)]
            dropped = {exercise.name for exercise in stage.exercises if exercise.dropped}
            tests = (item.stash[TEST] for item in items)
            return [test.item for test in tests if not (test.exercise in dropped or test.further)]
        except GuesskitError as error:  # pytest shows this kind of error without a traceback.
            self.session.shouldstop = "guesskit cannot run the checks"
            raise self.CollectError(str(error)) from None

    def _run(self, folder: Path) -> _CourseRun:
        runs = self.config.stash.setdefault(_RUNS, {})
        if folder not in runs:
            options = self.config.option
            runs[folder] = _CourseRun(load_course(folder), options.submission, options.uncontained)
            self.config.add_cleanup(runs[folder].close)
        return runs[folder]


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_protocol(item: pytest.Item, nextitem: pytest.Item | None) -> bool | None:
    """Connect a test to its exercise, and then run it by calling this hook again."""
    if not (run := item.stash.get(_RUN, None)) or run.is_in_a_test:
        return None
    exercise = item.stash[TEST].exercise
    following = nextitem.stash.get(TEST, None) if nextitem else None
    is_last = not following or following.exercise != exercise
    run.is_in_a_test = True
    try:
        item.config.stash[RUNNING] = running = run.start_exercise(exercise)
        with given_modules(run.course):
            # With no next item, pytest ends every fixture: each may hold this exercise's objects.
            item.ihook.pytest_runtest_protocol(item=item, nextitem=None if is_last else nextitem)
        if running.fault:
            raise running.fault
    except GuesskitError as error:
        pytest.exit(str(error), returncode=2)
    run.is_in_a_test = False
    if is_last:
        run.end_exercise()
    return True


def _describe(test: RuleTest, failure: Failure) -> str:
    lines = [f"{test.exercise}: {test.title}", evidence_text(failure.evidence), failure.advice]
    return "\n".join(filter(None, lines))
