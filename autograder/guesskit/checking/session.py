"""Collect a course's checks with pytest once, and then run any of its rules on request."""

import io
import os
import sys
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import ExitStack, chdir, contextmanager, redirect_stdout, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import pytest

from guesskit._util.errors import GuesskitError, error_at
from guesskit.checking import hooks
from guesskit.checking.api import questions
from guesskit.checking.api.link import Link
from guesskit.checking.api.nbgrader_cells import Notebook
from guesskit.checking.failure import Failure
from guesskit.checking.hooks import RUNNING, ChecksFile, RuleTest, RunningExercise
from guesskit.checking.pytest_internals import locate_collection_error, open_session
from guesskit.checking.strategies.stored import StoredCases
from guesskit.course.given import given_modules
from guesskit.course.locate import require_packages
from guesskit.course.model import BY_HAND, QUESTIONS, Course, Exercise, Stage

_UNUSED_PLUGINS = (
    "cacheprovider terminal faulthandler logging warnings unraisableexception threadexception"
    " stepwise doctest junitxml pastebin unittest legacypath setuponly setupplan terminalprogress"
    " tmpdir subtests"
)
# With these, the settings and plugins on the user's machine cannot change a grade.
_ENVIRONMENT = {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1", "PYTEST_ADDOPTS": "", "PYTEST_PLUGINS": ""}


@dataclass(frozen=True)
class Rule:
    """A rule is the unit of scoring: it earns a share of its exercise's points, by `weight`.

    It is either one test function with all its parameters, in `tests`, or the `built_in` check of a
    question or a test cell.
    """

    name: str
    title: str
    weight: float
    hidden: bool
    tests: tuple[RuleTest, ...] = ()
    built_in: Callable[[Link], None] | None = None
    after: tuple[str, ...] = ()


class CheckSession:
    """A pytest session that stays open, so that its tests can run on one hand-in after another."""

    def __init__(self, course: Course) -> None:
        self.tests: dict[str, list[RuleTest]] = {}  # by exercise
        self.skipped: set[str] = set()  # the keys of the tests that count for nobody
        self.stored_cases: dict[str, StoredCases] = {}  # by stage, if its checks have strategies
        self._course = course
        self._stages: dict[Path, Stage] = {}  # by the path of its checks.py
        self._rules: dict[tuple[str, bool, int], list[Rule]] = {}
        self._last_item: pytest.Item | None = None  # Its wider fixtures are still set up.
        self._errors: list[BaseException] = []

    @contextmanager
    def open(self, stages: Sequence[Stage]) -> Iterator[Self]:
        """Collect the stages' checks, and raise an error if they are badly written."""
        require_packages(self._course)
        self._stages = {self._course.stage_file(s, "checks.py").resolve(): s for s in stages}
        with ExitStack() as stack:
            if files := [str(path) for path in self._stages if path.exists()]:
                stack.enter_context(chdir("."))  # Go back if a check changes the working folder.
                stack.callback(_forget_conftests, set(sys.modules))
                stack.enter_context(given_modules(self._course))
                self._add_tests(self._start_pytest(files, stack).items)
            self._require_public_checks()
            yield self

    def _start_pytest(self, files: list[str], stack: ExitStack) -> pytest.Session:
        folder = str(self._course.folder.resolve())
        arguments = [*files, "-c", os.devnull, "--rootdir", folder, "--confcutdir", folder]
        arguments += ["-o", "markers=exercise\nhidden", "-o", "python_files=", "--capture=no"]
        arguments += ["--import-mode=importlib", *(f"-pno:{n}" for n in _UNUSED_PLUGINS.split())]
        with pytest.MonkeyPatch.context() as patch:
            for name, value in _ENVIRONMENT.items():
                patch.setenv(name, value)
            try:
                return stack.enter_context(open_session(arguments, [self, hooks]))
            except GuesskitError:
                raise
            except Exception as error:
                message = f"pytest could not run the checks in {folder} ({error!r})."
                raise (self._errors[0] if self._errors else GuesskitError(message)) from None

    def _add_tests(self, items: Sequence[pytest.Item]) -> None:
        if self._errors:
            raise self._errors[0]
        for item in items:
            test = hooks.read_test(item, self._course, stage := self._stages[item.path.resolve()])
            if test.stored_cases:
                self.stored_cases[stage.name] = test.stored_cases
            earlier = self.tests.setdefault(test.exercise, [])
            for name in set(test.after).difference(other.rule for other in earlier):
                message = f"`after` names `{name}`, which is no earlier test of `{test.exercise}`."
                raise error_at(item.path, hooks.line_of(item), message)
            earlier.append(test)
            if item.get_closest_marker("skip") or item.get_closest_marker("xfail"):
                self.skipped.add(test.key)

    def _require_public_checks(self) -> None:
        for path, stage in self._stages.items():
            for exercise in stage.exercises:
                tests = self.tests.get(exercise.name, [])
                needs_none = exercise.kind in (*BY_HAND, *QUESTIONS) or exercise.dropped
                needs_none |= exercise.kind == "cell" and bool(tests or self._course.is_pack)
                if not needs_none and all(test.hidden or test.further for test in tests):
                    fix = f'Add a test marked @exercise("{exercise.name}") that is not hidden.'
                    raise error_at(path, None, f"`{exercise.name}` has no public check. {fix}")

    def rules(self, exercise: Exercise, public_only: bool) -> list[Rule]:
        """Return the rules that share an exercise's points."""
        if (key := (exercise.name, public_only, len(self.skipped))) not in self._rules:
            by_function: dict[str, list[RuleTest]] = {}
            for test in self.tests.get(exercise.name, []):
                if not (test.further or (test.hidden and public_only) or test.key in self.skipped):
                    by_function.setdefault(test.rule, []).append(test)
            written = [_rule_from(tests) for tests in by_function.values()]
            self._rules[key] = written or self._built_in_rules(exercise, public_only)
        return self._rules[key]

    def _built_in_rules(self, exercise: Exercise, public_only: bool) -> list[Rule]:
        """Return the rule of a question or a test cell. One with no weight gives no points."""
        if exercise.kind in QUESTIONS:
            hidden = exercise.points > 0
            if public_only and (hidden or exercise.dropped):
                title = questions.form_of(exercise)
                return [Rule("form", title, 0, False, built_in=questions.has_its_form)]
            return [Rule("right", "The answer is right.", 1, hidden, built_in=questions.is_right)]
        if exercise.kind != "cell" or not public_only:
            return []
        if f"{exercise.name} visible" in self.skipped:  # It needs the hidden cells above it.
            return [Rule("visible", "Its tests are hidden.", 0, False, built_in=lambda link: None)]
        title = "It passes the tests that you can see. Others are hidden."
        return [Rule("visible", title, 0, False, built_in=lambda link: Notebook(link, False).run())]

    def further(self, exercise: Exercise) -> list[Rule]:
        """Return the tests that give no points, and only tell known mistakes apart."""
        tests = self.tests.get(exercise.name, [])
        return [_rule_from([test]) for test in tests if test.further and not test.hidden]

    def run(self, rule: Rule, link: Link) -> Failure | None:
        """Run a rule on the linked code, and return its first failure if it has one."""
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
        """Run one test on the linked code, and return its failure. Raise any course error."""
        item = test.item
        if self._last_item and self._last_item.parent is not item.parent:
            self.end_fixtures(keep_for=item)
        self._last_item = item
        item.config.stash[RUNNING] = running = RunningExercise(link)
        with redirect_stdout(io.StringIO()):
            # With the parent as the next item, pytest keeps the fixtures of wider scopes.
            item.ihook.pytest_runtest_protocol(item=item, nextitem=item.parent)
        if running.fault:
            raise running.fault
        return running.failure

    def end_fixtures(self, keep_for: pytest.Item | None = None) -> None:
        """Tear down the fixtures, except those that the test `keep_for` also uses.

        A fixture must not outlast the student's process that it uses.
        """
        item, self._last_item = self._last_item, None
        if item:
            with suppress(Exception, BaseExceptionGroup), redirect_stdout(io.StringIO()):
                item.ihook.pytest_runtest_teardown(item=item, nextitem=keep_for)

    @pytest.hookimpl(tryfirst=True)
    def pytest_pycollect_makemodule(
        self, module_path: Path, parent: pytest.Collector
    ) -> ChecksFile:
        file = ChecksFile.from_parent(parent, path=module_path)
        stage = self._stages[module_path.resolve()]
        file.folder = hooks.data_folder(parent.config, self._course, stage, hidden=False)
        return file

    def pytest_exception_interact(self, node: Any, call: pytest.CallInfo[Any]) -> None:
        """Keep the error from a file that cannot be collected, to raise it afterwards."""
        if call.excinfo and isinstance(node, pytest.Collector):
            error = call.excinfo.value
            self._errors.append(
                error if isinstance(error, GuesskitError) else locate_collection_error(error, node)
            )

    # pytest 8 needs its terminal plugin to explain an `assert`. These two hooks do without it.
    def pytest_configure(self, config: pytest.Config) -> None:
        config.option.verbose = 0

    @pytest.hookimpl(wrapper=True)
    def pytest_assertrepr_compare(self) -> Generator[None, object, object]:
        with suppress(AttributeError, AssertionError):
            return (yield)
        return []


def _rule_from(tests: list[RuleTest]) -> Rule:
    """Join one function's tests into a rule. Its public tests run first."""
    first, *rest = sorted(tests, key=lambda test: test.hidden)
    return Rule(
        first.rule, first.title, first.weight, first.hidden, (first, *rest), None, first.after
    )


def _forget_conftests(modules_before: set[str]) -> None:
    """Forget each newly imported conftest.py and its packages: another course may use the names."""
    new = sys.modules.keys() - modules_before
    for conftest in [name for name in new if name.rpartition(".")[2] == "conftest"]:
        for name in new:
            if f"{conftest}.".startswith(f"{name}."):
                sys.modules.pop(name, None)
