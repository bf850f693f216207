"""Show a smaller failing case than the author's, if the class's passing solutions agree on it.

This runs after the grades are stored. It changes only the case that is shown first.
"""

from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache

from guesskit.checking.api.cases import named_in, size_of
from guesskit.checking.api.functions import StudentFunction
from guesskit.checking.api.link import Link
from guesskit.checking.api.programs import lines_of
from guesskit.checking.api.values import show
from guesskit.checking.api.variations import Arguments
from guesskit.checking.backends.connection import ProcessLost
from guesskit.checking.failure import Failure
from guesskit.checking.harness import Harness
from guesskit.checking.varied_calls import (
    ENOUGH_SOLUTIONS,
    CallGroup,
    CallSet,
    make_calls,
    varied_calls,
    wrong_answers,
)
from guesskit.course.model import Exercise, Stage
from guesskit.feedback.reruns import add_traces
from guesskit.program.cells import Cell, Files
from guesskit.results.records import Evidence, ExerciseResult
from guesskit.runtime.protocol import Outcome

_CANDIDATES = 120  # This many variations are made of each rule's cases.
# A rule with more cases than this probably tries every input, so it has the small ones already.
_MOST_CASES = 1000
_SMALL_ENOUGH = 4  # A call with no more items than this is left as it is.


def show_smaller_cases(
    harness: Harness,
    stage: Stage,
    cells: Sequence[Cell],
    files: Files,
    results: Sequence[ExerciseResult],
    solutions: Mapping[str, Collection[str]],
) -> list[ExerciseResult]:
    """Return the results, with a smaller case as the evidence of each exercise that has one.

    The case is a variation of its rule's own cases, and fails in the same way as the one that it
    replaces. The reference and nearly all of the exercise's passing `solutions` agree on it. If the
    result has a repair, the repair puts that case right too.
    """
    passed, changed = {result.name for result in results if result.is_done}, []
    for result in results:
        evidence, passing = None, solutions.get(result.name, ())
        if result.status in ("failed", "error") and len(passing) >= ENOUGH_SOLUTIONS:
            search = _search_for(harness, stage.name, result.name)
            with suppress(ProcessLost):
                evidence = search.find(cells, files, result, passed, passing)
        changed.append(_with_evidence(result, evidence) if evidence else result)
    return changed


def _with_evidence(result: ExerciseResult, evidence: Evidence) -> ExerciseResult:
    rules, index = list(result.rules), _shown_rule(result)
    rules[index] = replace(rules[index], evidence=replace(evidence, trace=None))
    return replace(result, evidence=evidence, rules=rules)


def _shown_rule(result: ExerciseResult) -> int:
    """Return the index of the rule whose case is shown first, or -1 if there is none."""
    places = (n for n, rule in enumerate(result.rules) if rule.evidence == result.evidence)
    return next(places, -1) if result.evidence else -1


@lru_cache(maxsize=64)
def _search_for(harness: Harness, stage: str, exercise: str) -> "_Search":
    return _Search(harness, harness.course.stage(stage), harness.course.exercise(exercise)[1])


class _Search:
    """This looks for smaller cases of one exercise, and keeps what all students' searches share."""

    def __init__(self, harness: Harness, stage: Stage, exercise: Exercise) -> None:
        self._harness, self._stage, self._exercise = harness, stage, exercise
        self._calls = varied_calls(harness, stage, exercise)
        self._authors = lru_cache(maxsize=None)(self._index_cases)
        self._candidates: dict[int, list[CallSet]] = {}  # by the `id` of a rule's group

    def find(
        self,
        cells: Sequence[Cell],
        files: Files,
        result: ExerciseResult,
        passed: Collection[str],
        solutions: Collection[str],
    ) -> Evidence | None:
        """Return the evidence of a smaller case for a failing result, if there is one."""
        if (rule := _shown_rule(result)) < 0 or not result.evidence:
            return None
        authors = self._authors(rule, result.rules[rule].hidden)
        group, shown = authors.get(result.evidence.call, (None, ()))
        if not group or (size := size_of(shown)[0]) <= _SMALL_ENOUGH:
            return None
        candidates = self._candidates_like(group)
        if not any(size_of(calls.cases[0])[0] < size for calls in candidates):
            return None
        code = self._harness.prepare_hand_in(self._stage, cells, files)
        lent = self._calls.helpers_to_lend(code, passed)
        with self._calls.link(code, lent) as link:
            if not _failure_on(link, group, shown):
                # The case does not fail here, so grading must have run the file in another way.
                return None
            [first] = make_calls(link, [shown], group.matcher, seconds=None)
            smaller = _smaller(candidates[0], size)
            outcomes = wrong_answers(link, smaller).items()
            wrong = smaller.only(n for n, got in outcomes if _manner(got) == _manner(first))
            if not wrong.cases or not self._calls.has_enough_voters(solutions):
                return None
            if group.matcher.is_guess and not self._calls.are_all_comparable(solutions):
                return None  # The rule accepts other answers than the reference's.
            agreed = {id(c) for one in self._calls.agreed(candidates, solutions) for c in one.cases}
            wrong = wrong.only(n for n, case in enumerate(wrong.cases) if id(case) in agreed)
            if wrong.cases and result.repair and result.repair.source:
                wrong = self._put_right_by(result.repair.source, cells, files, lent, wrong)
            if wrong.cases and (failure := _failure_on(link, group, wrong.cases[0])):
                alone = replace(result, evidence=failure.evidence, rules=[])
                return add_traces(alone, link).evidence
        return None

    def _index_cases(self, rule: int, hidden: bool) -> dict[str, tuple[CallGroup, Arguments]]:
        """Return a rule's cases by the text with which they are shown, each with its group.

        A strategy's cases are left out, since they are small already. So are hidden cases, unless
        the case to be replaced is `hidden` too.
        """
        own = self._harness.rules(self._exercise)[rule].tests
        tests = [test.key for test in own if hidden or not test.hidden]
        return {
            _call_text(self._exercise.name, case): (group, case)
            for group in self._calls.groups_of(tests)
            if not group.strategies and len(group.cases) <= _MOST_CASES
            for case in group.cases
        }

    def _candidates_like(self, group: CallGroup) -> list[CallSet]:
        """Return variations of a group's calls that have only traits that the originals have.

        The list has one set of calls with the reference's answers, or is empty.
        """
        if id(group) not in self._candidates:
            made = self._calls.vary(group, _CANDIDATES)
            alike = [case for case in made if not group.variations.departures(case)]
            self._candidates[id(group)] = self._calls.ask_reference([(group, alike)])
        return self._candidates[id(group)]

    def _put_right_by(
        self, source: str, cells: Sequence[Cell], files: Files, lent: list[Exercise], calls: CallSet
    ) -> CallSet:
        """Keep the calls that the hand-in answers rightly once `source` has run after it."""
        last = Cell(max(cell.number for cell in cells) + 1, source)
        code = self._harness.prepare_hand_in(self._stage, [*cells, last], files)
        with self._calls.link(code, lent) as link:
            wrong = wrong_answers(link, calls)
        return calls.only(n for n in range(len(calls.cases)) if n not in wrong)


def _call_text(name: str, case: Arguments) -> str:
    named = (f"{key}={show(value)}" for key, value in named_in(case).items())
    return f"{name}({', '.join([*map(show, case), *named])})"


def _smaller(calls: CallSet, size: int) -> CallSet:
    return calls.only(n for n, case in enumerate(calls.cases) if size_of(case)[0] < size)


def _failure_on(link: Link, group: CallGroup, case: Arguments) -> Failure | None:
    """Try one case as its rule would, and return the failure if there is one."""
    matcher = group.matcher
    link.begin(group.tests[0], False)
    try:
        StudentFunction(link, link.exercise.name).agrees(
            [case],
            on=matcher.on,
            by=matcher.by,
            unchanged=matcher.unchanged,
            note=matcher.note,
            printed=True if matcher.printed is lines_of else matcher.printed or False,
            any_sequence=matcher.any_sequence,
        )
    except Failure as failure:
        return failure
    finally:
        link.end()
    return None


def _manner(got: Outcome) -> object:
    """Return a key for how a call failed.

    All wrong values have the same key, and so do errors of one type at one line.
    """
    return got.problem and (got.problem.kind, got.problem.type, got.problem.stack[:1])
