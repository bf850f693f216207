"""Give plain pytest's run of a course's checks the code to try, one exercise after another.

That code runs in the sandbox, as in grading, but no right helper is lent to it.
"""

from collections.abc import Iterable
from contextlib import ExitStack, closing
from functools import cached_property, partial
from pathlib import Path

import pytest

from guesskit._util.errors import GuesskitError, error_at
from guesskit.checking import hooks
from guesskit.checking.code_under_test import SubmittedCode
from guesskit.checking.failure import Failure
from guesskit.checking.grade import Grader, with_grader
from guesskit.checking.hooks import RUNNING, TEST, ChecksFile, RuleTest, RunningExercise, as_test
from guesskit.checking.reference.answers import reference_cells
from guesskit.checking.session import CheckSession
from guesskit.course.data_files import FILES, HIDDEN_FILES, reference_modules
from guesskit.course.given import given_modules
from guesskit.course.load import load_course
from guesskit.course.locate import require_packages
from guesskit.course.model import Course, Stage
from guesskit.intake.readers import Work
from guesskit.program.readings import Reading
from guesskit.reports.plain_text import evidence_text
from guesskit.sandbox.guards import allow_uncontained, require_containment
from guesskit.sandbox.launcher import Launcher
from guesskit.student.check import stages_of
from guesskit.student.folder import read_file


class _Run:
    """One course and one hand-in. An exercise's rules share a process, as they do in grading."""

    def __init__(self, course: Course, submission: Path | None, uncontained: bool) -> None:
        require_packages(course)
        self._processes, self._exercise = ExitStack(), ExitStack()
        own = [course.folder.resolve() / name for name in ("assignments", "reference_solution")]
        if uncontained or not submission or any(map(submission.resolve().is_relative_to, own)):
            self._processes.enter_context(allow_uncontained())
        require_containment()
        self.course, self.stages = course, course.graded_stages
        self._work = read_file(course, submission) if submission else None
        self._readings: dict[str, Reading] = {}  # by exercise
        self._subjects: dict[str, SubmittedCode] = {}  # by stage
        if submission and self._work:
            self.stages = stages_of(course, self._work)
            if not self.stages:
                raise error_at(submission, None, "it defines none of the course's exercises.")
        self._running: RunningExercise | None = None

    @cached_property
    def _grader(self) -> Grader:
        processes = self._processes.enter_context(closing(Launcher(None, [self.course.folder])))
        grader = Grader(self.course, CheckSession(self.course, []), processes, public_only=False)
        return self._processes.enter_context(closing(grader))

    def running(self, name: str) -> RunningExercise:
        if self._running is None:
            stage, exercise = self.course.exercise(name)
            linked = self._grader.linked(
                stage, self._subject(stage), exercise, self._readings.get(name)
            )
            self._running = RunningExercise(
                *self._exercise.enter_context(linked), describe=_described
            )
        return self._running

    def _subject(self, stage: Stage) -> SubmittedCode:
        if stage.name not in self._subjects:
            if work := self._work:
                with_grader(self.course, partial(self._learn, stage, work), stages=[stage])
                cells, files = work.cells, work.files
            else:
                cells = reference_cells(self.course, stage)
                files = reference_modules(self.course, stage)
            self._subjects[stage.name] = self._grader.subject(
                stage, cells, files, budget=False, has_lesson=bool(work)
            )
        return self._subjects[stage.name]

    def _learn(self, stage: Stage, work: Work, grader: Grader) -> None:
        """Copy the readings of the work, the stage's facts and the watch list from `grader`.

        `grader` must already have collected the checks.
        """
        self._readings |= grader.readings(stage, work.cells, work.files)
        self._grader.learnt[stage.name] = grader.facts(stage)
        self._grader.reference_answers(stage).watched = grader.reference_answers(stage).watched

    def finish_exercise(self) -> None:
        self._running = None
        self._exercise.close()

    def close(self) -> None:
        with self._processes:
            self.finish_exercise()


_RUNS, _RUN = pytest.StashKey[dict[Path, _Run]](), pytest.StashKey[_Run]()
_HAS_BEGUN = pytest.StashKey[bool]()


class StageChecks(ChecksFile):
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
                test, item.stash[_RUN] = as_test(item, run.course, stage), run
                item.extra_keyword_matches.add(test.exercise)
                item.user_properties += [("exercise", test.exercise), ("rule", test.title)]
            dropped = {exercise.name for exercise in stage.exercises if exercise.dropped}
            tests = (item.stash[TEST] for item in items)
            return [test.item for test in tests if not (test.exercise in dropped or test.further)]
        except GuesskitError as error:  # pytest shows this kind of error without a traceback
            self.session.shouldstop = "guesskit cannot run the checks"
            raise self.CollectError(str(error)) from None

    def _run(self, folder: Path) -> _Run:
        runs = self.config.stash.setdefault(_RUNS, {})
        if folder not in runs:
            options = self.config.option
            runs[folder] = _Run(load_course(folder), options.submission, options.uncontained)
            self.config.add_cleanup(runs[folder].close)
        return runs[folder]


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("guesskit")
    about = "Run the checks on this notebook or .py file. Default: the reference."
    group.addoption("--submission", type=Path, metavar="FILE", help=about)
    about = "Run the submission even if the sandbox does not work on this machine."
    group.addoption("--uncontained", action="store_true", help=about)


def pytest_configure(config: pytest.Config) -> None:
    for marker in (
        "exercise(name, weight=1): the exercise of a rule, and its share of the points",
        "hidden: left out of the student pack",
    ):
        config.addinivalue_line("markers", marker)


def pytest_ignore_collect(collection_path: Path) -> bool | None:
    """Stop pytest from collecting a stage's data folders, even if they hold test-like names."""
    is_data = collection_path.name in (FILES, HIDDEN_FILES)
    return (is_data and _is_in_a_stage(collection_path)) or None


def pytest_collect_file(file_path: Path, parent: pytest.Collector) -> pytest.Module | None:
    if parent.session.isinitpath(file_path):  # pytest itself collects a file that it is given
        return None
    return pytest_pycollect_makemodule(file_path, parent)


def pytest_pycollect_makemodule(
    module_path: Path, parent: pytest.Collector
) -> pytest.Module | None:
    if module_path.name != "checks.py" or not _is_in_a_stage(module_path):
        return None
    if not parent.config.pluginmanager.has_plugin(hooks.NAME):
        parent.config.pluginmanager.register(hooks, hooks.NAME)
    return StageChecks.from_parent(parent, path=module_path)


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_protocol(item: pytest.Item, nextitem: pytest.Item | None) -> bool | None:
    if _RUN not in item.stash or item.stash.get(_HAS_BEGUN, False):
        return None
    run, exercise = item.stash[_RUN], item.stash[TEST].exercise
    following = nextitem.stash.get(TEST, None) if nextitem else None
    is_last = not following or following.exercise != exercise
    item.stash[_HAS_BEGUN] = True
    try:
        with given_modules(run.course):
            item.config.stash[RUNNING] = running = run.running(exercise)
            # With no next item, pytest ends every fixture: each may hold this exercise's objects.
            item.ihook.pytest_runtest_protocol(item=item, nextitem=None if is_last else nextitem)
        if running.fault:
            raise running.fault
    except GuesskitError as error:
        pytest.exit(str(error), returncode=2)
    if is_last:
        run.finish_exercise()
    item.stash[_HAS_BEGUN] = False
    return True


def _is_in_a_stage(path: Path) -> bool:
    assignments = path.parent.parent
    return assignments.name == "assignments" and assignments.with_name("course.yaml").is_file()


def _described(test: RuleTest, failure: Failure) -> str:
    lines = [f"{test.exercise}: {test.title}", evidence_text(failure.evidence), failure.advice]
    return "\n".join(filter(None, lines))
