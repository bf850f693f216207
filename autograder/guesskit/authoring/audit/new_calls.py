"""Try a class's passing programs on new calls. These functions run in the workers.

Every worker makes the same calls, and the other processes know a call only by its key.
"""

import ast
import inspect
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from typing import Any, NamedTuple

from guesskit.checking.api.cases import Size, named_in, size_of
from guesskit.checking.api.programs import lines_of
from guesskit.checking.api.rule_calls import Matcher
from guesskit.checking.api.scenarios import ScenarioMatcher, Scenarios, steps_of
from guesskit.checking.api.traits import LARGER, Trait
from guesskit.checking.api.values import literal, show
from guesskit.checking.api.variations import Arguments
from guesskit.checking.code_under_test import CodeUnderTest
from guesskit.checking.harness import Harness
from guesskit.checking.hooks import RuleTest, line_of
from guesskit.checking.varied_calls import CHANGED, SHORT_SECONDS, CallGroup, CallSet, VariedCalls
from guesskit.checking.workers import Job
from guesskit.course.model import Exercise, Stage
from guesskit.course.source import parse
from guesskit.runtime.protocol import Outcome

Key = tuple[int, str]  # the number of a way of comparing, and a call's text

_CAREFUL, _BOLD, _DRAWN, _SCENARIOS = 1200, 600, 500, 250  # An exercise gets this many of each.
_PROBLEMS = {"time": "did not finish", "slow": "did not finish", CHANGED: "changed its argument"}
_PROBLEMS |= {
    "memory": "ran out of memory",
    "output": "printed too much",
    "input": "asked for input",
}
_PROBLEMS |= {"object": "returned an object", "crash": "ended its process"}


@dataclass(frozen=True)
class NewCall:
    """This is a call that no rule makes, with all that a report says about it."""

    text: str
    size: Size
    departures: frozenset[Trait]  # None of the author's calls has these traits.
    expected: str
    code: str  # These statements add the call to a test.
    where: str  # that test
    points: float  # what its rule is worth
    kind: str  # "drawn" from a strategy, "varied", "guessed" if its comparison is, or "scenario"


@dataclass(frozen=True)
class CallList:
    """These are the new calls of one exercise. If there are none, `why_none` says why."""

    calls: dict[Key, NewCall] = field(default_factory=dict)
    why_none: str = ""


class Answer(NamedTuple):
    """This is a program's wrong answer to a call."""

    text: str  # such as: returned 3
    # The code may rightly take the call to be invalid: it refuses it, or finds it too large.
    is_excusable: bool = False


Answers = dict[Key, Answer]


@dataclass(frozen=True)
class ProgramJob(Job):
    """One program is to be tried on the new calls of the exercises that it passes."""

    passed: Sequence[str] = ()


def list_calls(grader: Harness, exercise: str) -> CallList:
    return _trial(grader, exercise).describe()


def try_program(
    wanted: Mapping[str, Sequence[Key] | None], grader: Harness, job: ProgramJob
) -> dict[str, Answers | None]:
    """Return a program's wrong answers by exercise, or None where it cannot be compared.

    `wanted` has the exercises to try, each with None for all of its calls. If it lists some calls
    instead, only those are made, and each gets the course's whole time limit.
    """
    stage, names = grader.course.stage(job.stage), [name for name in job.passed if name in wanted]
    grader.end_other_assignments(stage)
    code = grader.prepare_hand_in(stage, job.cells, job.files, forks=len(names) > 1, budget=False)
    return {name: _trial(grader, name).run(code, job.passed, wanted[name]) for name in names}


@lru_cache(maxsize=256)
def _trial(grader: Harness, exercise: str) -> "_Trial":
    return _Trial(grader, *grader.course.exercise(exercise))


class _Trial:
    """This makes the new calls of one exercise, and tries programs on them."""

    def __init__(self, grader: Harness, stage: Stage, exercise: Exercise) -> None:
        self._grader, self._stage, self._exercise = grader, stage, exercise
        self._calls = calls = VariedCalls(grader, stage, exercise)
        self._rules = grader.rules(exercise)
        self._tests = {test.key: test for rule in self._rules for test in rule.tests}
        self._made: list[tuple[CallGroup, list[Arguments]]] = []
        share = min(len(calls.groups), 6)
        for group in calls.groups:
            if group.strategies:
                drawn = [case for draw in group.strategies for case in draw(_DRAWN // share)]
                self._made.append((group, sorted(drawn, key=size_of)))
            else:
                self._made.append((group, group.variations.make(_CAREFUL // share)))
                self._made.append((group, group.variations.make(_BOLD // share, bold=True)))
        actions = grader.reference_answers(stage).actions.get(exercise.name, {})
        scenarios = Scenarios({test: actions[test] for test in self._tests if test in actions})
        if scenarios.own:
            calls.groups = [*calls.groups, CallGroup(scenarios.matcher, scenarios.own)]
            self._made.append((calls.groups[-1], scenarios.make(_SCENARIOS)))

    @cached_property
    def _sets(self) -> list[CallSet]:
        return self._calls.ask_reference(self._made)

    def _key(self, calls: CallSet, position: int) -> Key:
        group, case = calls.group, calls.cases[position]
        number = next(n for n, one in enumerate(self._calls.groups) if one is group)
        if isinstance(group.matcher, ScenarioMatcher):
            return number, "\n".join(map(str, steps_of(case))).replace("student.", "")
        return number, f"{self._exercise.name}({_arguments(case)})"

    @cached_property
    def _keys(self) -> list[list[Key]]:
        return [[self._key(calls, n) for n in range(len(calls.cases))] for calls in self._sets]

    def run(
        self, code: CodeUnderTest, passed: Sequence[str], only: Sequence[Key] | None
    ) -> Answers | None:
        """Return the answers that are wrong both with the code's own helpers and with lent ones."""
        sets, keys, seconds = self._sets, self._keys, SHORT_SECONDS
        if only is not None:
            places = [[n for n, key in enumerate(own) if key in only] for own in keys]
            sets = [calls.only(own) for calls, own in zip(sets, places, strict=True) if own]
            keys = [[self._key(calls, n) for n in range(len(calls.cases))] for calls in sets]
            seconds = self._grader.course.limits_for(self._exercise).call_seconds
        best = self._calls.wrong_answers(code, sets, (), seconds)
        if (best is None or any(best)) and (lent := self._calls.helpers_to_lend(code, passed)):
            other = self._calls.wrong_answers(code, sets, lent, seconds)
            if best and other:
                other = [{n: b[n] for n in b if n in a} for a, b in zip(best, other, strict=True)]
            best = other or best
        if best is None:
            return None
        return {
            own[n]: _answer(code, calls, n, got)
            for calls, own, wrong in zip(sets, keys, best, strict=True)
            for n, got in wrong.items()
        }

    def describe(self) -> CallList:
        """Return the new calls for the report, or the reason why there are none."""
        if not self._sets:
            return CallList(why_none=self._why_none())
        found: dict[Key, NewCall] = {}
        for calls, keys in zip(self._sets, self._keys, strict=True):
            test, matcher = self._test_for(calls.group), calls.matcher
            rule = next(rule for rule in self._rules if test in rule.tests)
            share = rule.weight / sum(one.weight for one in self._rules)
            file = test.item.path.relative_to(self._grader.course.folder.resolve()).as_posix()
            where = f"{file}, line {line_of(test.item)}, at the end of {test.rule.split('::')[-1]}"
            if not _takes_student(test):
                where += ", which then needs the `student` fixture"
            kind = (
                "drawn" if calls.group.strategies else "guessed" if matcher.is_guess else "varied"
            )
            options = _options(matcher, test)
            for case, right, key in zip(calls.cases, calls.answers, keys, strict=True):
                if isinstance(matcher, ScenarioMatcher):
                    kind, code = "scenario", "\n".join(matcher.as_test(case, right.value))
                    expected = matcher.summary(case, right.value)
                else:
                    code = f"student.{self._exercise.name}.agrees([{_as_case(case)}]{options})"
                    if "=..." in options:  # The test has its own way to call `agrees`.
                        code = f"# Add {_as_case(case)} to this test's cases."
                    expected = _shown(right, matcher)
                points = round(self._exercise.points * share, 2)
                traits = _departures(calls.group, case)
                found[key] = NewCall(
                    key[1], size_of(case), traits, expected, code, where, points, kind
                )
        return CallList(found)

    def _test_for(self, group: CallGroup) -> RuleTest:
        """Return the test to which a call should be added: the broadest one of the group's."""
        tests = [self._tests[key] for key in group.tests]
        return next(filter(_takes_student, tests), tests[0])

    def _why_none(self) -> str:
        if self._exercise.name == self._grader.facts(self._stage).game:
            return "it is played as a game"
        if not self._made:
            return "no check calls it with only data as arguments, and without files or input"
        if not any(case or named_in(case) for group, _ in self._made for case in group.cases):
            return "it takes no arguments"
        if not any(cases for _, cases in self._made):
            return "no new call could be made that is like those in its checks"
        return "on new calls, the reference fails, is slow, or gives random answers or objects"


def _departures(group: CallGroup, case: Arguments) -> frozenset[Trait]:
    is_varied = not (group.strategies or isinstance(group.matcher, ScenarioMatcher))
    return group.variations.departures(case) if is_varied else frozenset()


def _answer(code: CodeUnderTest, calls: CallSet, position: int, got: Outcome) -> Answer:
    case, matcher = calls.cases[position], calls.matcher
    if not (problem := got.problem):
        if isinstance(matcher, ScenarioMatcher):
            return Answer(matcher.difference(case, got.value, calls.answers[position].value))
        return Answer(f"{'' if matcher.printed else 'returned '}{_shown(got, matcher)}")
    facts = {trait.fact for trait in _departures(calls.group, case)}
    line = code.reading.program.place(*problem.stack[0][:2])[1] if problem.stack else ""
    is_refusal = problem.kind == "error" and line.split(" ")[0] in ("raise", "assert")
    is_too_large = problem.kind in ("time", "memory") or problem.type == "RecursionError"
    text = f"raised {problem.type[:60]}" if problem.kind == "error" else _PROBLEMS.get(problem.kind)
    return Answer(
        text or "failed", bool(is_refusal and facts) or (is_too_large and LARGER in facts)
    )


def _shown(outcome: Outcome, matcher: Matcher) -> str:
    if matcher.printed:
        return f"printed {show(outcome.printed)} and returned {show(outcome.value)}"
    return show(outcome.value)


def _arguments(case: Arguments) -> str:
    named = (f"{name}={literal(value)}" for name, value in named_in(case).items())
    return ", ".join([*map(literal, case), *named])


def _as_case(case: Arguments) -> str:
    return f"call({_arguments(case)})" if named_in(case) else literal(tuple(case))


def _takes_student(test: RuleTest) -> bool:
    function = getattr(test.item, "function", None)
    return function is None or "student" in inspect.signature(function).parameters


def _options(matcher: Matcher, test: RuleTest) -> str:
    """Write the keyword arguments with which `agrees` compares answers as the matcher does."""
    options = {
        name: "True" if function is lines_of else _source_of(function, name, test)
        for name, function in (("on", matcher.on), ("by", matcher.by), ("printed", matcher.printed))
        if function
    }
    options |= {name: "True" for name in ("unchanged", "any_sequence") if getattr(matcher, name)}
    return "".join(f", {name}={text}" for name, text in options.items())


def _source_of(function: Any, option: str, test: RuleTest) -> str:
    """Return the expression with which a test passes a function as an option, or else "..."."""
    name = getattr(function, "__qualname__", "<")
    if "<" not in name:
        return name
    start = line_of(test.item) or 0
    line = function.__code__.co_firstlineno if hasattr(function, "__code__") else start
    tests = [n for n in ast.walk(parse(test.item.path)) if isinstance(n, ast.FunctionDef)]
    own = min((n for n in tests if n.lineno >= start), key=lambda n: n.lineno, default=None)
    nodes = ast.walk(own) if own else ()
    values = [node.value for node in nodes if isinstance(node, ast.keyword) and node.arg == option]
    return ast.unparse(min(values, key=lambda v: abs(v.lineno - line))) if values else "..."
