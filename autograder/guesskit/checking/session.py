"""Real pytest, started once: it collects the checks, and then runs any of them on request."""

import io
import os
import sys
from collections.abc import Callable, Sequence
from contextlib import redirect_stdout, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

import pytest

from guesskit._util.errors import GuesskitError, error_at
from guesskit.checking import hooks
from guesskit.checking.api import questions
from guesskit.checking.api.link import Link
from guesskit.checking.api.nbgrader_cells import Notebook
from guesskit.checking.failure import Failure
from guesskit.checking.hooks import RUNNING, ChecksFile, RuleTest, RunningExercise, as_test
from guesskit.course import source
from guesskit.course.given import given_modules
from guesskit.course.locate import require_packages
from guesskit.course.model import BY_HAND, QUESTIONS, Course, Exercise, Stage

T = TypeVar("T")

_UNUSED_PLUGINS = (
    "cacheprovider terminal faulthandler logging warnings unraisableexception threadexception"
    " stepwise doctest junitxml pastebin unittest legacypath setuponly setupplan terminalprogress"
    " tmpdir subtests"
)


@dataclass(frozen=True)
class Rule:
    """One test function, whatever its parameters. Or a rule that an exercise's kind brings."""

    name: str
    title: str
    weight: float
    hidden: bool
    tests: tuple[RuleTest, ...] = ()
    built_in: Callable[[Link], None] | None = None
    after: tuple[str, ...] = ()


class CheckSession:
    """A collected session, held open."""

    def __init__(self, course: Course, stages: Sequence[Stage]) -> None:
        self.tests: dict[str, list[RuleTest]] = {}  # by exercise
        self.skipped: set[str] = set()  # the keys of the tests that count for nobody
        self._course = course
        self._stages = {course.stage_file(stage, "checks.py").resolve(): stage for stage in stages}
        self._rules: dict[tuple[str, bool, int], list[Rule]] = {}
        self._open: pytest.Item | None = None  # its wider fixtures are still set up
        self._error: BaseException | None = None

    def rules(self, exercise: Exercise, public_only: bool) -> list[Rule]:
        if (key := (exercise.name, public_only, len(self.skipped))) not in self._rules:
            by_function: dict[str, list[RuleTest]] = {}
            for test in self.tests.get(exercise.name, []):
                if not (test.further or (test.hidden and public_only) or test.key in self.skipped):
                    by_function.setdefault(test.rule, []).append(test)
            self._rules[key] = [
                _rule(sorted(tests, key=lambda test: test.hidden)) for tests in by_function.values()
            ] or _built_in(exercise, public_only, f"{exercise.name} visible" in self.skipped)
        return self._rules[key]

    def further(self, exercise: Exercise) -> list[Rule]:
        tests = self.tests.get(exercise.name, [])
        return [_rule([test]) for test in tests if test.further and not test.hidden]

    def run(self, rule: Rule, link: Link) -> Failure | None:
        """Run a rule, and return its first failure if it has one."""
        if rule.built_in:
            link.begin(rule.name, rule.hidden)
            try:
                return rule.built_in(link)
            except Failure as failure:
                return failure
            finally:
                link.end()
        return next(filter(None, (self.run_test(test, link) for test in rule.tests)), None)

    def run_test(self, test: RuleTest, link: Link) -> Failure | None:
        item: Any = test.item
        if self._open and self._open.parent is not item.parent:
            self._tear_down(item)
        self._open = item
        item.config.stash[RUNNING] = running = RunningExercise(link)
        with redirect_stdout(io.StringIO()):
            item.ihook.pytest_runtest_protocol(item=item, nextitem=item.parent)
        if running.fault:
            raise running.fault
        return running.failure

    def finish(self) -> None:
        """No fixture outlasts the student's process that it was made with."""
        self._tear_down(None)

    def _tear_down(self, following: pytest.Item | None) -> None:
        item, self._open = self._open, None
        if item:
            with suppress(Exception, BaseExceptionGroup), redirect_stdout(io.StringIO()):
                item.ihook.pytest_runtest_teardown(item=item, nextitem=following)

    @pytest.hookimpl(tryfirst=True)
    def pytest_pycollect_makemodule(
        self, module_path: Path, parent: pytest.Collector
    ) -> ChecksFile:
        file = ChecksFile.from_parent(parent, path=module_path)
        stage = self._stages[module_path.resolve()]
        file.folder = hooks.data_folder(parent.config, self._course, stage, hidden=False)
        return file

    def pytest_exception_interact(self, node: Any, call: pytest.CallInfo[Any]) -> None:
        """A file that cannot be collected: the course is at fault."""
        if call.excinfo and isinstance(node, pytest.Collector):
            error = getattr(call.excinfo.value, "cause", call.excinfo.value)
            is_ours = isinstance(error, GuesskitError)
            path = getattr(call.excinfo.value, "path", None) or node.path
            self._error = self._error or (
                error if is_ours else source.failure_in(Path(path), error)
            )

    def collect(self, items: Sequence[pytest.Item]) -> None:
        if self._error:
            raise self._error
        for item in items:
            test = as_test(item, self._course, self._stages[item.path.resolve()])
            earlier = [other.rule for other in self.tests.get(test.exercise, [])]
            for name in set(test.after).difference(earlier):
                message = f"`after` names `{name}`, which is no earlier test of `{test.exercise}`."
                raise error_at(item.path, hooks.line_of(item), message)
            self.tests.setdefault(test.exercise, []).append(test)
            if item.get_closest_marker("skip") or item.get_closest_marker("xfail"):
                self.skipped.add(test.key)
        for path, stage in self._stages.items():
            for exercise in stage.exercises:
                tests = self.tests.get(exercise.name, [])
                needs_none = exercise.kind in (*BY_HAND, *QUESTIONS) or exercise.dropped
                needs_none |= exercise.kind == "cell" and bool(tests or self._course.is_pack)
                if not needs_none and all(test.hidden or test.further for test in tests):
                    fix = f'Add a test marked @exercise("{exercise.name}") that is not hidden.'
                    raise error_at(path, None, f"`{exercise.name}` has no public check. {fix}")


def _rule(tests: list[RuleTest]) -> Rule:
    first = tests[0]
    return Rule(
        first.rule, first.title, first.weight, first.hidden, tuple(tests), after=first.after
    )


def _built_in(exercise: Exercise, public_only: bool, needs_hidden: bool) -> list[Rule]:
    """A rule without weight says only whether an answer has the right form."""
    if exercise.kind in QUESTIONS:
        form = Rule("form", questions.form_of(exercise), 0, False, built_in=questions.has_its_form)
        right = Rule(
            "right", "The answer is right.", 1, exercise.points > 0, built_in=questions.is_right
        )
        is_secret = public_only and (right.hidden or exercise.dropped)
        return [form if is_secret else right]
    if exercise.kind == "cell" and public_only:
        if needs_hidden:  # its visible part fails on the reference without the hidden cells above
            return [Rule("visible", "Its tests are hidden.", 0, False, built_in=lambda link: None)]
        title = "It passes the tests that you can see. Others are hidden."
        return [Rule("visible", title, 0, False, built_in=lambda link: Notebook(link, False).run())]
    return []


def with_checks(course: Course, stages: Sequence[Stage], work: Callable[[CheckSession], T]) -> T:
    """Collect the stages' checks, and do `work` while pytest is running."""
    require_packages(course)
    checks = CheckSession(course, stages)
    paths = [course.stage_file(stage, "checks.py").resolve() for stage in stages]
    if not (arguments := [str(path) for path in paths if path.exists()]):
        checks.collect([])
        return work(checks)
    results: list[T] = []
    errors: list[BaseException] = []

    class Loop:
        def pytest_runtestloop(self, session: pytest.Session) -> bool:
            try:
                checks.collect(session.items)
                results.append(work(checks))
            except BaseException as error:  # pytest would print it and go on
                errors.append(error)
            return True

        # pytest 8 expects the terminal's plugin when it explains an `assert`. We use our own words.
        def pytest_configure(self, config: pytest.Config) -> None:
            config.option.verbose = 0

        @pytest.hookimpl(wrapper=True)
        def pytest_assertrepr_compare(self) -> Any:
            with suppress(AttributeError, AssertionError):
                return (yield)
            return []

        @pytest.hookimpl(wrapper=True)
        def pytest_load_initial_conftests(self, early_config: pytest.Config) -> Any:
            early_config.pluginmanager.register(hooks, hooks.NAME)
            try:
                return (yield)
            except Exception as error:
                cause = getattr(error, "cause", error)
                raise source.failure_in(Path(getattr(error, "path", paths[0])), cause) from None

    folder = str(course.folder.resolve())
    arguments += ["-c", os.devnull, "--rootdir", folder, "--confcutdir", folder, "--capture=no"]
    arguments += ["-o", "markers=exercise\nhidden", "-o", "python_files="]
    arguments += ["--import-mode=importlib", *(f"-pno:{name}" for name in _UNUSED_PLUGINS.split())]
    alone = {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1", "PYTEST_ADDOPTS": "", "PYTEST_PLUGINS": ""}
    before = set(sys.modules)
    try:
        with pytest.MonkeyPatch.context() as patch, given_modules(course):
            for name, value in alone.items():
                patch.setenv(name, value)
            status = pytest.main(arguments, plugins=[checks, Loop()])
    finally:
        _forget_conftests(sys.modules.keys() - before)
    if errors:
        raise errors[0]
    if not results:
        raise GuesskitError(f"pytest could not run the checks in {folder} ({status!r}).")
    return results[0]


def _forget_conftests(new: set[str]) -> None:
    """Forget each conftest.py and its packages. Another course may have the same names."""
    for name in [name for name in new if name.rpartition(".")[2] == "conftest"]:
        for other in new:
            if f"{name}.".startswith(f"{other}."):
                sys.modules.pop(other, None)
