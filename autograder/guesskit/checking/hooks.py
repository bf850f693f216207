"""The pytest hooks and fixtures that connect a test to student code.

Grading, `check()` and plain `pytest` all run a rule through this one plugin.
"""

import inspect
import os
import random
import sys
from collections.abc import Callable, Generator, Iterator
from contextlib import closing, nullcontext
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from types import ModuleType
from typing import Any

import pytest

from guesskit._util.errors import GuesskitError, error_at
from guesskit.checking.api.link import Link, SharedTmpDir
from guesskit.checking.api.nbgrader_cells import Notebook
from guesskit.checking.api.source_rules import Source
from guesskit.checking.api.student_code import Reference, StudentCode
from guesskit.checking.assertions import FailedComparison, explain_exception
from guesskit.checking.failure import Failure
from guesskit.checking.pytest_internals import SelfLoadingModule, compile_with_asserts
from guesskit.checking.strategies.identity import with_marked_sources
from guesskit.checking.strategies.loading import add_stand_in, imports_hypothesis
from guesskit.checking.strategies.stored import StoredCases
from guesskit.course import source as course_source
from guesskit.course.data_files import TemporaryFolder, given_files, hidden_files, working_in, write
from guesskit.course.model import BY_HAND, QUESTIONS, Course, Stage, unknown_name


@dataclass(frozen=True)
class RuleTest:
    """One pytest item: a rule's test function, with one set of its parameters."""

    item: pytest.Item
    exercise: str
    rule: str  # the function's name, with its class if it is a method
    title: str
    weight: float
    hidden: bool
    seed: str  # Only a hidden test uses the instructor's seed, which students never get.
    folder: Path | None  # The test runs here, among the stage's data files.
    after: tuple[str, ...]  # the rules that must pass before this one can be tried
    further: bool  # The test gives no points, and only tells known mistakes apart.
    stored_cases: StoredCases | None  # These are the cases of its file's strategies.

    @cached_property
    def name(self) -> str:
        _, bracket, parameters = self.item.name.partition("[")
        return f"{self.rule}{bracket}{parameters}"

    @cached_property
    def key(self) -> str:
        return f"{self.exercise} {self.name}"


@dataclass
class RunningExercise:
    """The exercise whose tests are being run, and what has happened in them."""

    link: Link
    unwritten: Failure | None = None  # Every test fails with this, if the exercise is not written.
    describe: Callable[[RuleTest, Failure], str] | None = None  # It words pytest's own report.
    failure: Failure | None = None
    fault: GuesskitError | None = None  # an error in the course, as opposed to the student's code
    compared: FailedComparison | None = None
    seed: str = ""  # the random seed of the running test


_FOLDERS = pytest.StashKey[dict[tuple[Path, bool], Path | None]]()
TEST, RUNNING = pytest.StashKey[RuleTest](), pytest.StashKey[RunningExercise]()


class ChecksFile(SelfLoadingModule):
    """A checks.py. It is run afresh, not imported, because two courses may use the same names."""

    folder: Path | None = None  # It is run here, among the stage's data files.
    stored_cases: StoredCases | None = None  # It has these if it imports Hypothesis.

    def load(self) -> ModuleType:
        module = ModuleType(f"{self.path.parent.name}_checks")
        course_source.parse(self.path)  # This reports a syntax error in plain words.
        edit = None
        if imports_hypothesis(self.path):
            self.stored_cases, edit = add_stand_in(module, self.path), with_marked_sources
        code = compile_with_asserts(course_source.read_text(self.path), str(self.path), edit)
        sys.modules[module.__name__] = module  # A dataclass looks for its module there.
        try:
            with working_in(self.folder) if self.folder else nullcontext():
                return course_source.run_into(module, self.path, code)
        finally:
            del sys.modules[module.__name__]


def data_folder(config: pytest.Config, course: Course, stage: Stage, hidden: bool) -> Path | None:
    """Return a folder with the stage's data. Hidden files replace given ones only if `hidden`."""
    folders = config.stash.setdefault(_FOLDERS, {})
    if (key := (course.stage_file(stage, ""), hidden)) not in folders:
        given, secret = given_files(course, stage), hidden_files(course, stage)
        folders[key] = None
        if files := given | secret if hidden else secret | given:
            config.add_cleanup((made := TemporaryFolder({})).close)
            write(files, made.path, link=True)
            folders[key] = made.path
    return folders[key]


def read_test(item: pytest.Item, course: Course, stage: Stage) -> RuleTest:
    """Read and validate an item's marks and docstring, and store the result with the item."""
    function = getattr(item, "function", None)
    name, line = getattr(item, "originalname", item.name), line_of(item)
    mark = item.get_closest_marker("exercise")
    if mark is None or len(mark.args) != 1:
        raise error_at(item.path, line, f'mark `{name}` with @exercise("name").')
    exercise = str(mark.args[0])
    if exercise not in stage.exercise_names:
        raise error_at(item.path, line, unknown_name("exercise", exercise, stage.exercise_names))
    if course.exercise(exercise)[1].kind in (*BY_HAND, *QUESTIONS):
        fix = "Remove this test, or the exercise's `kind`, `choices` or `tolerance`."
        raise error_at(item.path, line, f"`{exercise}` takes no checks. {fix}")
    weight, after = mark.kwargs.get("weight", 1), tuple(mark.kwargs.get("after", ()))
    has_weight = isinstance(weight, int | float) and weight > 0
    if not has_weight or set(mark.kwargs) - {"weight", "after", "further"}:
        raise error_at(item.path, line, "@exercise takes a name, and a `weight` above 0.")
    title = " ".join((inspect.getdoc(function) or "").split("\n\n")[0].split())
    if not title:
        raise error_at(item.path, line, f"`{name}` needs a docstring: the rule, in a sentence.")
    try:
        title = title.format_map(getattr(inspect.unwrap(function), "__globals__", {}))  # type: ignore[arg-type]
    except (LookupError, ValueError):
        message = "a {name} in this docstring is not defined. Double a brace to show it."
        raise error_at(item.path, line, message) from None
    classes = [node.name for node in item.listchain() if isinstance(node, pytest.Class)]
    hidden = item.get_closest_marker("hidden") is not None
    seed = f"{course.settings.seed if hidden else 'public'} {item.name}"
    folder = data_folder(item.config, course, stage, hidden)
    rule, further = "::".join([*classes, name]), bool(mark.kwargs.get("further"))
    cases = getattr(item.getparent(ChecksFile), "stored_cases", None)
    test = RuleTest(
        item, exercise, rule, title, weight, hidden, seed, folder, after, further, cases
    )
    item.stash[TEST] = test
    return test


def line_of(item: pytest.Item) -> int | None:
    return None if (line := item.location[1]) is None else line + 1


def pytest_runtest_setup(item: pytest.Item) -> None:
    if test := item.stash.get(TEST, None):
        running = item.config.stash[RUNNING]
        running.link.begin(test.key, test.hidden)
        running.seed = test.seed
        if test.stored_cases:
            test.stored_cases.test = running.link.test
        if test.folder:
            running.link.test.undo.append(partial(os.chdir, Path.cwd()))
            os.chdir(test.folder)
        running.link.test.fatal = running.unwritten


@pytest.hookimpl(wrapper=True)
def pytest_pyfunc_call(pyfuncitem: pytest.Function) -> Generator[None, object, object]:
    """Fail the test after a fatal problem, such as a timeout, even if the check caught it."""
    if TEST not in pyfuncitem.stash:
        return (yield)
    link = pyfuncitem.config.stash[RUNNING].link
    if link.test.fatal:
        raise link.test.fatal
    try:
        return (yield)
    finally:
        if link.test.fatal:
            raise link.test.fatal


@pytest.hookimpl(tryfirst=True)
def pytest_assertrepr_compare(config: pytest.Config, op: str, left: Any, right: Any) -> None:
    if running := config.stash.get(RUNNING, None):
        running.compared = op, left, right


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_makereport(item: pytest.Item, call: pytest.CallInfo[None]) -> Any:
    """Record a test's failure, and report it without pytest's slow traceback."""
    if not (test := item.stash.get(TEST, None)):
        return None
    running, text = item.config.stash[RUNNING], None
    if call.excinfo:
        failure = _failure(call.excinfo.value, test, running)
        running.failure = running.failure or failure
        is_deliberate = isinstance(call.excinfo.value, Failure)
        if running.describe and (failure.is_skip or failure.doubt) and not is_deliberate:
            return None  # Let pytest show the traceback, since the check may be at fault.
        text = running.describe(test, failure) if running.describe else "failed"
    if call.when == "teardown":
        running.link.end()
    outcome: Any = "failed" if text else "passed"
    about: Any = {"when": call.when, "duration": call.duration}
    about["user_properties"] = item.user_properties
    return pytest.TestReport(item.nodeid, item.location, {}, outcome, text, **about)


def _failure(raised: BaseException, test: RuleTest, running: RunningExercise) -> Failure:
    """Turn a test's exception into a failure. Also record it if it is an error in the course."""
    if isinstance(raised, pytest.FixtureLookupError):
        fix = "Define that fixture in checks.py or conftest.py, or correct its spelling."
        message = f"`{test.rule}` asks for an unknown `{raised.argname}`. {fix}"
        raised = error_at(test.item.path, line_of(test.item), message)
    elif isinstance(raised, GuesskitError) and ", line " not in str(raised):
        raised = error_at(test.item.path, line_of(test.item), f"in `{test.rule}`: {raised}")
    if isinstance(raised, GuesskitError):
        running.fault = raised
    state = running.link.test
    failure = state.fatal or explain_exception(raised, state, running.compared)
    if failure.is_hidden is None:  # Several tests may share one failure, through `Link.once`.
        failure.is_hidden = test.hidden
    running.compared = None
    return failure


def pytest_configure(config: pytest.Config) -> None:
    """Add the fixtures that most tests use. They avoid `request`, which is slow to make.

    `student` and `reference` last for one exercise of one hand-in. Their scope lets any other
    fixture use them.
    """

    @pytest.fixture(scope="session")
    def student() -> StudentCode:
        return StudentCode(config.stash[RUNNING].link)

    @pytest.fixture(scope="session")
    def reference() -> Reference:
        return Reference(config.stash[RUNNING].link)

    @pytest.fixture
    def rng() -> random.Random:
        return random.Random(config.stash[RUNNING].seed)

    fixtures = ModuleType("guesskit_fixtures")
    vars(fixtures).update(student=student, reference=reference, rng=rng)
    config.pluginmanager.register(fixtures)


@pytest.fixture
def source(request: pytest.FixtureRequest) -> Callable[[str], Source]:
    return partial(Source, request.config.stash[RUNNING].link)


@pytest.fixture
def notebook(request: pytest.FixtureRequest) -> Notebook:
    return Notebook(request.config.stash[RUNNING].link)


@pytest.fixture
def tmp_path(request: pytest.FixtureRequest) -> Iterator[Path]:
    with closing(SharedTmpDir()) as folder:
        if TEST in request.node.stash:
            request.config.stash[RUNNING].link.test.tmp_dir = folder
        yield folder.path
