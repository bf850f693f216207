"""Grading, `check()` and plain `pytest` all run a rule through this one pytest plugin.

Whatever a check raises is turned into a failure in a beginner's words.
"""

import ast
import hashlib
import inspect
import os
import random
import re
import sys
import traceback
from collections.abc import Callable, Generator, Iterator
from contextlib import closing, nullcontext, suppress
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path
from types import ModuleType
from typing import Any

import pytest

from guesskit._util.errors import GuesskitError, error_at
from guesskit.checking.api.handles import is_handle
from guesskit.checking.api.link import NOTHING, Link, SharedTmpDir, TestState
from guesskit.checking.api.nbgrader_cells import Notebook
from guesskit.checking.api.remote import failure_behind
from guesskit.checking.api.source import Source
from guesskit.checking.api.student import Reference, StudentCode
from guesskit.checking.api.values import clean, differences, same, show
from guesskit.checking.failure import Failure
from guesskit.checking.pytest_internals import rewritten
from guesskit.course import source as course_source
from guesskit.course.data_files import TemporaryFolder, given_files, hidden_files, working_in, write
from guesskit.course.model import BY_HAND, QUESTIONS, Course, Stage, unknown_name
from guesskit.feedback import explain
from guesskit.results.records import Evidence

NAME = "guesskit_checks"
Comparison = tuple[str, Any, Any]  # the last one that pytest explained: its sign, and both sides

_SHOULD = {"==": "", "is": "", "!=": "anything but ", "is not": "anything but ", "<": "less than "}
_SHOULD |= {"<=": "at most ", ">": "more than ", ">=": "at least ", "in": "one of "}
_SHOULD["not in"] = "none of "
_TURNED = {"==": "==", "is": "is", "!=": "!=", "<": ">", ">": "<", "<=": ">=", ">=": "<="}
# The reference passes the same check, so these come of an answer of another kind than it needs.
_OF_A_WRONG_KIND = (TypeError, AttributeError, LookupError, ValueError, StopIteration)


@dataclass(frozen=True)
class RuleTest:
    """One of pytest's items: a rule, or one of a rule's sets of parameters."""

    item: pytest.Item
    exercise: str
    rule: str  # the function's name, after its class's
    title: str
    weight: float
    hidden: bool
    seed: str  # only a hidden test's has the instructor's seed, which students never get
    folder: Path | None  # it runs among the stage's data files
    after: tuple[str, ...] = ()  # the rules without which it cannot be tried
    further: bool = False  # it only tells known mistakes apart

    @cached_property
    def key(self) -> str:
        _, bracket, parameters = self.item.name.partition("[")
        return f"{self.exercise} {self.rule}{bracket}{parameters}"


@dataclass
class RunningExercise:
    """The exercise whose tests are being run, and what has come of the latest."""

    link: Link
    unwritten: Failure | None = None
    describe: Callable[[RuleTest, Failure], str] | None = None  # for pytest's own report
    failure: Failure | None = None
    fault: GuesskitError | None = None  # of the course's
    compared: Comparison | None = None


_FOLDERS = pytest.StashKey[dict[tuple[Path, bool], Path | None]]()
TEST, RUNNING = pytest.StashKey[RuleTest](), pytest.StashKey[RunningExercise]()


class ChecksFile(pytest.Module):
    """A checks.py, run afresh: two courses may hold files of one name."""

    folder: Path | None = None  # with the stage's data files

    def _getobj(self) -> ModuleType:
        module = ModuleType(f"{self.path.parent.name}_checks")
        course_source.parse(self.path)
        code = rewritten(course_source.read_text(self.path), str(self.path))
        sys.modules[module.__name__] = module  # a dataclass looks for it there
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


def as_test(item: pytest.Item, course: Course, stage: Stage) -> RuleTest:
    """Read an item's marks, and keep them with it."""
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
    weight = mark.kwargs.get("weight", 1)
    after = mark.kwargs.get("after", ())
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
    test = RuleTest(
        item, exercise, rule, title, weight, hidden, seed, folder, tuple(after), further
    )
    item.stash[TEST] = test
    return test


def line_of(item: pytest.Item) -> int | None:
    return None if (line := item.location[1]) is None else line + 1


def pytest_runtest_setup(item: pytest.Item) -> None:
    if test := item.stash.get(TEST, None):
        running = item.config.stash[RUNNING]
        running.link.begin(test.key, test.hidden)
        if test.folder:
            running.link.test.undo.append(partial(os.chdir, Path.cwd()))
            os.chdir(test.folder)
        running.link.test.fatal = running.unwritten


@pytest.hookimpl(wrapper=True)
def pytest_pyfunc_call(pyfuncitem: pytest.Function) -> Generator[None, object, object]:
    """A missing name, a starter, a limit or an exit fails the rule, though the check catches it."""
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
    if not (test := item.stash.get(TEST, None)):
        return None
    running, text = item.config.stash[RUNNING], None
    if call.excinfo:
        failure = _failure(call.excinfo.value, test, running)
        running.failure = running.failure or failure
        is_ours = isinstance(call.excinfo.value, Failure)
        if running.describe and (failure.is_skip or failure.doubt) and not is_ours:
            return None  # pytest's own report, with its traceback
        text = running.describe(test, failure) if running.describe else "failed"
    if call.when == "teardown":
        running.link.end()
    outcome: Any = "failed" if text else "passed"
    about: Any = {"when": call.when, "duration": call.duration}
    about["user_properties"] = item.user_properties
    return pytest.TestReport(item.nodeid, item.location, {}, outcome, text, **about)


def _failure(raised: BaseException, test: RuleTest, running: RunningExercise) -> Failure:
    if isinstance(raised, pytest.FixtureLookupError):
        fix = "Define that fixture in checks.py or conftest.py, or correct its spelling."
        message = f"`{test.rule}` asks for an unknown `{raised.argname}`. {fix}"
        raised = error_at(test.item.path, line_of(test.item), message)
    elif isinstance(raised, GuesskitError) and ", line " not in str(raised):
        raised = error_at(test.item.path, line_of(test.item), f"in `{test.rule}`: {raised}")
    if isinstance(raised, GuesskitError):
        running.fault = raised
    failure = running.link.test.fatal or failure_of(raised, running.link.test, running.compared)
    failure.is_hidden, running.compared = test.hidden, None
    return failure


def pytest_configure(config: pytest.Config) -> None:
    """Add the commonest fixtures without `request`, which pytest is slow to make for each test.

    They last as long as one exercise of one hand-in, so that a fixture of any scope can use them.
    """

    @pytest.fixture(scope="session")
    def student() -> StudentCode:
        return StudentCode(config.stash[RUNNING].link)

    @pytest.fixture(scope="session")
    def reference() -> Reference:
        return Reference(config.stash[RUNNING].link)

    fixtures = ModuleType("guesskit_fixtures")
    vars(fixtures).update(student=student, reference=reference)
    config.pluginmanager.register(fixtures)


@pytest.fixture
def source(request: pytest.FixtureRequest) -> Callable[[str], Source]:
    return partial(Source, request.config.stash[RUNNING].link)


@pytest.fixture
def notebook(request: pytest.FixtureRequest) -> Notebook:
    return Notebook(request.config.stash[RUNNING].link)


@pytest.fixture
def rng(request: pytest.FixtureRequest) -> random.Random:
    return random.Random(request.node.stash[TEST].seed)


@pytest.fixture
def tmp_path(request: pytest.FixtureRequest) -> Iterator[Path]:
    with closing(SharedTmpDir()) as mirror:
        if TEST in request.node.stash:
            request.config.stash[RUNNING].link.test.tmp_dir = mirror
        yield mirror.path


def failure_of(raised: BaseException, turn: TestState, compared: Comparison | None) -> Failure:
    if isinstance(raised, Failure):
        return raised
    if failure := failure_behind(raised):
        return failure
    shown, text = turn.last_call, str(raised)
    if isinstance(raised, pytest.skip.Exception | pytest.xfail.Exception):
        failure = Failure(replace(shown, reason=f"The check could not be made. {text}".strip()))
        failure.is_skip = True
        return failure
    if isinstance(raised, pytest.fail.Exception):
        if found := re.match(r"DID NOT RAISE\W*(?:<class '(?:\w+\.)*)?(\w+)'?>?$", text):
            text = f"It should raise `{found[1]}` here, but it does not."
        shown = replace(shown, reason=text.replace("DID NOT RAISE", "It should raise"))
    elif isinstance(raised, AssertionError):
        shown = _about_assert(raised, turn, compared)
    elif isinstance(raised, FileNotFoundError) and (name := _in_tmp_path(raised, turn)):
        shown = replace(shown, reason=f"It should write the file `{name}`, but there is none.")
    elif isinstance(raised, _OF_A_WRONG_KIND) and turn.last_value is not NOTHING:
        shown = replace(shown, reason=_about_kind(raised, turn))
    else:  # the check may have a bug that the reference does not meet
        reason = f"The check could not work with this answer ({type(raised).__name__}: {text})."
        failure = Failure(replace(shown, reason=reason), status="error", undecided=True)
        for frame in traceback.extract_tb(raised.__traceback__)[-1:]:
            failure.advice = f"That is at line {frame.lineno} of {Path(frame.filename).name}."
        return failure
    if turn.tmp_dir:
        shown = replace(shown, rows=[*_written(turn.tmp_dir), *shown.rows])
    return Failure(shown, hashlib.sha256(repr(turn.last_call.rows).encode()).hexdigest()[:12])


def _written(mirror: SharedTmpDir) -> list[tuple[str, str]]:
    texts = {name: data[:300].decode(errors="replace") for name, data in mirror.written.items()}
    return [(f"wrote {n}", show(text)) for n, text in texts.items() if "\0" not in text][:2]


def _shown(value: Any) -> str:
    """An object as its own `repr` has it, if it has one."""
    with suppress(Exception):
        if is_handle(value) and " at 0x" not in (text := clean(repr(value))):
            return text[:200]
    return show(value)


def _about_kind(raised: BaseException, turn: TestState) -> str:
    if turn.last_value is None and "NoneType" in str(raised):
        return explain.about_mismatch(None, "", dict(turn.last_call.rows).get("printed", ""))
    if isinstance(raised, KeyError):
        key = raised.args[0] if raised.args else ""
        return f"The answer has nothing under the key {show(key)}."
    if isinstance(raised, StopIteration | IndexError):
        return "The answer has too few items."
    return f"The answer is not of the kind that is asked for ({type(raised).__name__}: {raised})."


def _in_tmp_path(raised: FileNotFoundError, turn: TestState) -> str:
    path = Path(str(raised.filename))
    is_inside = turn.tmp_dir and path.is_relative_to(turn.tmp_dir.path)
    return path.relative_to(turn.tmp_dir.path).as_posix() if turn.tmp_dir and is_inside else ""


def _about_assert(raised: AssertionError, turn: TestState, compared: Comparison | None) -> Evidence:
    shown, text = turn.last_call, str(raised)
    if found := re.match(r"Regex pattern did not match.*?[Rr]egex: (.*?)\n", text, re.DOTALL):
        return replace(shown, reason=f"The error's message should match {found[1]}.")
    node = _assert_behind(raised)
    if node is None or node.msg:  # its author has given it words
        words = re.split(r"(?:^|\n)assert ", text)[0] if node else text
        return replace(shown, reason=words.replace("\n  ", "\n").strip()[:1000])
    test = node.test
    if compared and isinstance(test, ast.Compare):
        return _about_comparison(test, turn, *compared)
    if turn.hidden:
        return replace(shown, reason="That breaks this rule.")
    is_negated = isinstance(test, ast.UnaryOp) and isinstance(test.op, ast.Not)
    spelt = _spelt(test.operand if isinstance(test, ast.UnaryOp) and is_negated else test)
    where = re.findall(r"where (\w+) = ([^<\n]+)$", text, re.MULTILINE)[:1]
    values = "".join(f" Here, `{part}` is `{value}`." for value, part in where if part != spelt)
    return replace(
        shown, reason=f"`{spelt}` should be {'false' if is_negated else 'true'}.{values}"
    )


def _about_comparison(
    test: ast.Compare, turn: TestState, sign: str, left: Any, right: Any
) -> Evidence:
    shown, node = turn.last_call, test.left if len(test.ops) == 1 else None
    is_constant = node is not None and not any(isinstance(n, ast.Name) for n in ast.walk(node))
    is_turned = _is_answer(right, turn) and not _is_answer(left, turn)
    if sign in _TURNED and (is_turned or is_constant):
        sign, left, right = _TURNED[sign], right, left
        node = test.comparators[0] if node else None
    elif sign in ("in", "not in") and (is_turned or is_constant or isinstance(right, str)):
        rows = shown.rows if is_turned else [*shown.rows, ("looked in", show(right))]
        should = "should" if sign == "in" else "should not"
        return replace(shown, rows=rows, reason=f"It {should} contain {show(left)}.")
    wanted = getattr(right, "expected", right) if type(right).__name__[:6] == "Approx" else right
    expected = "about " * (wanted is not right) + _SHOULD[sign] + _shown(wanted)
    rows, is_answer = list(shown.rows), _is_answer(left, turn)
    if is_handle(left):
        rows = [("gave", _shown(left))]
    elif not is_answer:
        is_told = node is not None and not turn.hidden and len(_spelt(node)) <= 30
        rows = [row for row in rows if row != ("returned", "None")]
        rows.append((_spelt(node) if node and is_told else "found", show(left)))
    rows.append(("expected", expected))
    reason = ""
    if sign in ("==", "is"):
        printed = dict(shown.rows).get("printed", "")
        if left is not None or (is_answer and "returned" in dict(rows)):
            reason = explain.about_mismatch(left, wanted, printed)
        reason = reason or explain.about_parts(left, wanted) * (wanted is right)
        rows += differences(left, wanted)
    return replace(shown, rows=rows, reason=reason)


def _is_answer(value: Any, turn: TestState) -> bool:
    last = turn.last_value
    return value is last or (type(value) is type(last) in (int, float, str) and same(value, last))


def _assert_behind(raised: AssertionError) -> ast.Assert | None:
    frame = traceback.extract_tb(raised.__traceback__)[-1]
    line = frame.lineno or 0
    with suppress(Exception):
        for node in ast.walk(course_source.parse(Path(frame.filename))):
            if isinstance(node, ast.Assert) and node.lineno <= line <= (node.end_lineno or 0):
                return node
    return None


def _spelt(node: ast.AST) -> str:
    return re.sub(r"\bstudent\.", "", ast.unparse(node))
