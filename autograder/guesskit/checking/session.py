"""Real pytest, started once: it collects the checks, and then runs any of them on request."""

import hashlib
import inspect
import os
import random
from collections.abc import Callable, Generator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from types import ModuleType
from typing import Any, TypeVar
from unittest.mock import patch

import pytest

from guesskit.checking.failure import Failure
from guesskit.checking.student import Link, Reference, StudentCode
from guesskit.course import source
from guesskit.course.given import given_modules
from guesskit.course.model import Course, Stage, unknown
from guesskit.errors import GuesskitError, error_at

T = TypeVar("T")

MARKERS = [
    "exercise(name, weight=1): the exercise that this rule belongs to, and its share of the points",
    "hidden: left out of the student pack",
]
_UNUSED_PLUGINS = (
    "cacheprovider terminal faulthandler logging warnings unraisableexception threadexception"
    " stepwise doctest junitxml pastebin unittest legacypath setuponly setupplan terminalprogress"
)


@dataclass(frozen=True)
class Rule:
    name: str
    title: str
    exercise: str
    weight: float
    hidden: bool
    item: pytest.Item

    @cached_property
    def plain_fixtures(self) -> list[str] | None:
        """Its fixtures, if it uses nothing else of pytest's: no other fixture, mark or class."""
        item: Any = self.item
        marks = {mark.name for mark in item.iter_markers()}
        fixtures = list(inspect.signature(item.function).parameters)
        is_plain = marks <= {"exercise", "hidden"} and item.cls is None
        is_plain &= set(item.fixturenames) == set(fixtures) <= {"student", "reference", "rng"}
        is_ours = not any(hasattr(item.module, name) for name in fixtures)
        return fixtures if is_plain and is_ours else None


class ChecksFile(pytest.Module):
    """A checks.py, run afresh: two courses may hold files of one name."""

    def _getobj(self) -> ModuleType:
        return source.run_into(ModuleType(f"{self.path.parent.name}_checks"), self.path)


def rule_of(item: pytest.Item, stage: Stage) -> Rule:
    function = getattr(item, "function", None)
    line = function.__code__.co_firstlineno if function else None
    mark = item.get_closest_marker("exercise")
    if mark is None or len(mark.args) != 1:
        raise error_at(item.path, line, f'mark `{item.name}` with @exercise("name").')
    if mark.args[0] not in stage.exercise_names:
        raise error_at(
            item.path, line, unknown("exercise", str(mark.args[0]), stage.exercise_names)
        )
    weight = mark.kwargs.get("weight", 1)
    if set(mark.kwargs) - {"weight"} or not isinstance(weight, int | float) or weight <= 0:
        raise error_at(item.path, line, "@exercise takes a name, and a `weight` above 0.")
    title = " ".join((inspect.getdoc(function) or "").split("\n\n")[0].split())
    if not title:
        raise error_at(
            item.path, line, f"`{item.name}` needs a docstring: the rule, in a sentence."
        )
    try:
        title = title.format_map(getattr(function, "__globals__", {}))
    except (LookupError, ValueError):
        raise error_at(item.path, line, "a {name} in this docstring is not defined.") from None
    hidden = item.get_closest_marker("hidden") is not None
    return Rule(item.name, title, mark.args[0], weight, hidden, item)


def seeded(course: Course, rule: Rule) -> random.Random:
    """The `rng` fixture. Only hidden checks use the instructor's seed, which students never get."""
    return random.Random(f"{course.settings.seed if rule.hidden else 'public'} {rule.name}")


def failure_of(raised: BaseException | None, link: Link) -> Failure | None:
    """What it means for the student that a check raised this."""
    if raised is None or isinstance(raised, Failure):
        return raised
    if isinstance(raised, GuesskitError | KeyboardInterrupt):
        raise raised
    reason = str(raised)
    if isinstance(raised, AssertionError | pytest.fail.Exception):
        return Failure(replace(link.last_call, reason=reason), _digest(link.last_call.rows))
    # Most likely the check tripped over an answer of an unexpected kind. Or it has a bug.
    reason = f"The check could not work with this answer ({type(raised).__name__}: {reason})."
    return Failure(replace(link.last_call, reason=reason), status="error", undecided=True)


class Checks:
    """The pytest plugin that holds a collected session open."""

    def __init__(self, course: Course, stages: Sequence[Stage]) -> None:
        self.rules: dict[str, list[Rule]] = {}  # by exercise
        self._course = course
        self._stages = {course.stage_file(stage, "checks.py").resolve(): stage for stage in stages}
        self._raised: BaseException | None = None

    def run(self, rule: Rule, link: Link) -> Failure | None:
        self._rule, self._link, self._raised = rule, link, None
        if rule.plain_fixtures is None:
            rule.item.config.hook.pytest_runtest_protocol(item=rule.item, nextitem=None)
        else:
            self._call(rule.item, rule.plain_fixtures)
        return failure_of(self._raised, link)

    def _call(self, item: Any, fixtures: Sequence[str]) -> None:
        """All that pytest would do for a plain check, without its hooks."""
        try:
            item.function(**{name: self._fixture(name) for name in fixtures})
        except BaseException as error:
            self._raised = error

    def _fixture(self, name: str) -> Any:
        if name == "rng":
            return seeded(self._course, self._rule)
        return StudentCode(self._link) if name == "student" else Reference(self._link.oracle)

    @pytest.fixture
    def student(self) -> Any:
        return self._fixture("student")

    @pytest.fixture
    def reference(self) -> Any:
        return self._fixture("reference")

    @pytest.fixture
    def rng(self) -> Any:
        return self._fixture("rng")

    def pytest_configure(self, config: pytest.Config) -> None:
        for marker in MARKERS:
            config.addinivalue_line("markers", marker)

    def pytest_pycollect_makemodule(
        self, module_path: Path, parent: pytest.Collector
    ) -> ChecksFile:
        return ChecksFile.from_parent(parent, path=module_path)

    def pytest_exception_interact(self, node: Any, call: pytest.CallInfo[Any]) -> None:
        """A file that cannot be collected, or a fixture that fails: the course is at fault."""
        error = call.excinfo.value if call.excinfo else None
        if isinstance(error, pytest.FixtureLookupError):
            error = error_at(
                node.path, None, f"`{node.name}` asks for an unknown `{error.argname}`."
            )
        elif error is not None and not isinstance(error, GuesskitError):
            error = source.failure_in(node.path, error)
        self._raised = self._raised or error

    @pytest.hookimpl(wrapper=True)
    def pytest_pyfunc_call(self) -> Generator[None, object, object]:
        # Keeping the exception from pytest saves the time that it would take to format it.
        try:
            return (yield)
        except BaseException as error:
            self._raised = error
            return True

    def serve(self, session: pytest.Session, work: Callable[["Checks"], T]) -> T:
        if self._raised:
            raise self._raised
        for item in session.items:
            rule = rule_of(item, self._stages[item.path.resolve()])
            self.rules.setdefault(rule.exercise, []).append(rule)
        return work(self)


def with_checks(course: Course, stages: Sequence[Stage], work: Callable[[Checks], T]) -> T:
    """Collect the stages' checks, and do `work` while pytest is running."""
    checks = Checks(course, stages)
    results: list[T] = []
    errors: list[BaseException] = []

    class Loop:
        def pytest_runtestloop(self, session: pytest.Session) -> bool:
            try:
                results.append(checks.serve(session, work))
            except BaseException as error:  # pytest would print it and go on
                errors.append(error)
            return True

    folder = str(course.folder.resolve())
    arguments = [str(course.stage_file(stage, "checks.py").resolve()) for stage in stages]
    arguments += ["-c", os.devnull, "--rootdir", folder, "--confcutdir", folder, "--noconftest"]
    arguments += ["--assert=plain", "--capture=no"]
    arguments += [f"-pno:{plugin}" for plugin in _UNUSED_PLUGINS.split()]
    alone = {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1", "PYTEST_ADDOPTS": "", "PYTEST_PLUGINS": ""}
    with patch.dict(os.environ, alone), given_modules(course):
        status = pytest.main(arguments, plugins=[checks, Loop()])
    if errors:
        raise errors[0]
    if not results:
        raise GuesskitError(f"pytest could not run the checks in {folder} ({status!r}).")
    return results[0]


def _digest(value: object) -> str:
    return hashlib.sha256(repr(value).encode()).hexdigest()[:12]
