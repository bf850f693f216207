"""Plain `pytest assignments/`: each rule is a test of the reference, or of `--submission=FILE`.

A course's assignments/conftest.py imports all of this. The code under test runs in the sandbox, as
in grading, but no right helper is lent to it.
"""

import random
from collections.abc import Generator, Iterable, Iterator
from contextlib import ExitStack, closing, contextmanager
from functools import cached_property
from pathlib import Path

import pytest

from guesskit.checking.failure import Failure
from guesskit.checking.grader import Grader, with_grader
from guesskit.checking.session import MARKERS, Checks, ChecksFile, Rule, failure_of, rule_of, seeded
from guesskit.checking.student import Link, Reference, StudentCode
from guesskit.course import source
from guesskit.course.given import given_modules
from guesskit.course.load import load_course
from guesskit.course.model import Course, Stage
from guesskit.errors import GuesskitError, error_at
from guesskit.intake.work import Work
from guesskit.learning.check import stages_of
from guesskit.learning.folder import read_file
from guesskit.program.cells import Cell
from guesskit.program.readings import Reading
from guesskit.reports.plain import evidence_text
from guesskit.sandbox.processes import Processes

__all__ = [
    "pytest_addoption",
    "pytest_collect_file",
    "pytest_configure",
    "pytest_pycollect_makemodule",
    "pytest_pyfunc_call",
    "reference",
    "rng",
    "student",
]

_CHECKS_FILE = "checks.py"


class _Run:
    """One course and one submission. An exercise's rules share a process, as they do in grading."""

    def __init__(self, course: Course, submission: Path | None) -> None:
        self.course, self.stages = course, course.graded_stages
        self._work = read_file(course, submission) if submission else None
        self._readings: dict[str, Reading] = {}  # by exercise
        if submission and self._work:
            self.stages = stages_of(course, self._work)
            if not self.stages:
                raise error_at(submission, None, "it defines none of the course's exercises.")
        self._processes, self._exercise = ExitStack(), ExitStack()
        self._links: dict[str, tuple[Link, Failure | None]] = {}  # at most one

    @cached_property
    def _grader(self) -> Grader:
        processes = self._processes.enter_context(closing(Processes(None, [self.course.folder])))
        return Grader(self.course, Checks(self.course, []), processes, public_only=False)

    def link(self, stage: Stage, exercise: str) -> tuple[Link, Failure | None]:
        if exercise not in self._links:
            self._exercise.close()
            self._links = {}
            work = self._work or Work(
                [Cell(0, source.read_text(self.course.reference_file(stage)))]
            )
            if self._work and exercise not in self._readings:
                self._readings |= with_grader(
                    self.course, lambda g: g.readings(stage, work.cells, work.files), stages=[stage]
                )
            reading = self._readings.get(exercise)
            linked = self._grader.linked(stage, exercise, work.cells, work.files, reading)
            self._links = {exercise: self._exercise.enter_context(linked)}
        return self._links[exercise]

    def close(self) -> None:
        with self._processes:
            self._exercise.close()


_RUNS = pytest.StashKey[dict[Path, _Run]]()
_RULE = pytest.StashKey[tuple[_Run, Stage, Rule]]()


class StageChecks(ChecksFile):
    def collect(self) -> Iterable[pytest.Item | pytest.Collector]:
        with _stopping_on_bad_input():
            run = self._run(self.path.parents[2])
            stage = next((s for s in run.stages if s.name == self.path.parent.name), None)
            if stage is None:
                return []
            with given_modules(run.course):
                items = [item for node in super().collect() for item in self.session.genitems(node)]
            for item in items:
                rule = rule_of(item, stage)
                item.stash[_RULE] = run, stage, rule
                item.extra_keyword_matches.add(rule.exercise)
                item.user_properties += [("exercise", rule.exercise), ("rule", rule.title)]
            return items

    def _run(self, folder: Path) -> _Run:
        runs = self.config.stash.setdefault(_RUNS, {})
        if folder not in runs:
            runs[folder] = _Run(load_course(folder), self.config.getoption("submission", None))
            self.config.add_cleanup(runs[folder].close)
        return runs[folder]


def pytest_addoption(parser: pytest.Parser) -> None:
    about = "Run the checks on this notebook or .py file. Default: the reference."
    parser.getgroup("guesskit").addoption("--submission", type=Path, metavar="FILE", help=about)


def pytest_configure(config: pytest.Config) -> None:
    for marker in MARKERS:
        config.addinivalue_line("markers", marker)


def pytest_collect_file(file_path: Path, parent: pytest.Collector) -> StageChecks | None:
    # pytest itself collects a file that is named on its command line.
    is_named = parent.session.isinitpath(file_path)
    return None if is_named else pytest_pycollect_makemodule(file_path, parent)


def pytest_pycollect_makemodule(module_path: Path, parent: pytest.Collector) -> StageChecks | None:
    if module_path.name != _CHECKS_FILE:
        return None
    return StageChecks.from_parent(parent, path=module_path)


@pytest.hookimpl(wrapper=True)
def pytest_pyfunc_call(pyfuncitem: pytest.Function) -> Generator[None, object, object]:
    if _RULE not in pyfuncitem.stash:
        return (yield)
    run, stage, rule = pyfuncitem.stash[_RULE]
    with _stopping_on_bad_input(), given_modules(run.course):
        link, failure = run.link(stage, rule.exercise)
        try:
            if failure is None:
                return (yield)
        except (AssertionError, pytest.fail.Exception) as error:  # any other keeps its traceback
            failure = failure_of(error, link)
    assert failure
    pytest.fail(f"{rule.exercise}: {rule.title}\n{evidence_text(failure.evidence)}", pytrace=False)


@pytest.fixture
def student(request: pytest.FixtureRequest) -> StudentCode:
    return StudentCode(_link_for(request))


@pytest.fixture
def reference(request: pytest.FixtureRequest) -> Reference:
    return Reference(_link_for(request).oracle)


@pytest.fixture
def rng(request: pytest.FixtureRequest) -> random.Random:
    run, _, rule = request.node.stash[_RULE]
    return seeded(run.course, rule)


def _link_for(request: pytest.FixtureRequest) -> Link:
    item: pytest.Item = request.node
    run, stage, rule = item.stash[_RULE]
    with _stopping_on_bad_input():
        return run.link(stage, rule.exercise)[0]


@contextmanager
def _stopping_on_bad_input() -> Iterator[None]:
    try:
        yield
    except GuesskitError as error:
        pytest.exit(str(error), returncode=2)
