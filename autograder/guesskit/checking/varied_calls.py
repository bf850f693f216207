"""Try solutions on calls that the rules do not make, and compare them with the reference.

The calls are variations of the author's. A variation may break a precondition that only the lesson
states, so it is trusted only if enough passing solutions agree with the reference on it.
variations.py defines *careful* and *bold* variations.
"""

import random
import re
from collections import Counter
from collections.abc import Callable, Collection, Hashable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, suppress
from dataclasses import dataclass, replace
from functools import cache, cached_property, lru_cache
from itertools import islice
from uuid import uuid4

from guesskit._util.digests import digest
from guesskit.checking.api.cases import Cases, named_in, size_of
from guesskit.checking.api.comparison import holds_objects, with_items
from guesskit.checking.api.link import Link
from guesskit.checking.api.remote import GlobalName
from guesskit.checking.api.rule_calls import Matcher, RuleCalls
from guesskit.checking.api.scenarios import ScenarioMatcher, steps_of
from guesskit.checking.api.values import clean
from guesskit.checking.api.variations import Arguments, Variations
from guesskit.checking.backends.connection import ProcessLost
from guesskit.checking.code_under_test import CodeUnderTest
from guesskit.checking.failure import Failure
from guesskit.checking.harness import Harness
from guesskit.course.model import Exercise, Stage
from guesskit.results.records import Evidence
from guesskit.runtime import encoding
from guesskit.runtime.protocol import Action, CallBatch, Outcome, Problem

Wrong = dict[int, Outcome]  # It has the wrong outcomes, by the position of their calls.

ENOUGH_SOLUTIONS = 5  # Fewer passing solutions than this say little about what is valid input.
NEARLY_ALL = 0.9
_MOST = 0.75  # A call that only ranks repairs needs less agreement than one that a student sees.
CHANGED = "changed"  # A call has this kind of problem if it changes an argument that it must keep.
_MOST_SOLUTIONS = 20
_AGREED_COUNT = 300
_MOST_KNOWN = 40  # A solution must first agree on this many of the author's own calls.
_LARGEST_KNOWN = 400
# A varied call is small, so it gets only this much processor time. The reference gets a third.
SHORT_SECONDS = 0.3
# `make_calls` gives up when the costs of the problems that end its batches add up to `_PATIENCE`. A
# kind of problem that is not in `_COSTS` costs 1.
_PATIENCE, _COSTS = 60, {"time": 20, "slow": 60, "memory": 20, "output": 20, "lost": 5}


@dataclass(frozen=True)
class CallSet:
    """This holds calls of a function that are compared in one way, with the right answers."""

    group: "CallGroup"  # The calls are this group's own, or are like them.
    cases: list[Arguments]
    answers: list[Outcome]  # Their values are decoded, and hold only data.

    @property
    def matcher(self) -> Matcher:
        return self.group.matcher

    def accepts(self, position: int, got: Outcome) -> bool:
        """Return whether a decoded outcome is a right one for the call at `position`."""
        right = self.answers[position]
        printed = got.printed, right.printed
        case = self.cases[position]
        return not got.problem and self.matcher.accepts(case, got.value, right.value, printed)

    @cached_property
    def batch(self) -> Cases:
        """Return the calls in a form that is packed only once."""
        return Cases(self.cases)

    @cached_property
    def key(self) -> str:
        """Return a text that is equal for the same set in another worker."""
        return _key_of([self.group.key, self.cases])

    def only(self, positions: Iterable[int]) -> "CallSet":
        kept = list(positions)
        cases, answers = [self.cases[n] for n in kept], [self.answers[n] for n in kept]
        return replace(self, cases=cases, answers=answers)


def author_calls(harness: Harness, stage: Stage, exercise: Exercise) -> list[CallSet]:
    """Return the calls that the rules make of an exercise, with a set for each way of comparing.

    A call is left out if its answer is random or holds objects. The result is cached.
    """
    return varied_calls(harness, stage, exercise).all_known


def agreed_calls(
    harness: Harness, stage: Stage, exercise: Exercise, solutions: Collection[str]
) -> list[CallSet]:
    """Return new calls on which the reference and most of a sample of `solutions` agree.

    If there are too few solutions, only careful variations are made. The smallest call of each set
    is first. The same arguments give the same calls, and the work is cached.
    """
    calls = varied_calls(harness, stage, exercise)
    bold = calls.has_enough_voters(solutions)
    return calls.agreed(calls.varied(_AGREED_COUNT, bold), solutions, _MOST)


def varied_calls(harness: Harness, stage: Stage, exercise: Exercise) -> "VariedCalls":
    """Return the one `VariedCalls` that this grader has for the exercise."""
    return _varied_calls(harness, stage.name, exercise.name)


@lru_cache(maxsize=64)
def _varied_calls(harness: Harness, stage: str, exercise: str) -> "VariedCalls":
    return VariedCalls(harness, harness.course.stage(stage), harness.course.exercise(exercise)[1])


@dataclass
class CallGroup:
    """The rules make these calls of a function, and compare all their answers in one way."""

    matcher: Matcher
    recorded: list[RuleCalls]
    others: Sequence[Arguments] = ()  # The function's other calls are compared in other ways.

    @cached_property
    def cases(self) -> list[Arguments]:
        return [case for calls in self.recorded for case in calls.cases]

    @cached_property
    def tests(self) -> tuple[str, ...]:
        """Return the keys of the tests that make the calls. The one with the most is first."""
        counts = Counter(calls.test for calls in self.recorded for _ in calls.cases)
        return tuple(test for test, _ in counts.most_common())

    @cached_property
    def key(self) -> str:
        """Return a text that is equal for the same group in another worker."""
        return _key_of([self.tests, self.cases, list(self.others)])

    @cached_property
    def variations(self) -> Variations:
        return Variations(self.cases, self.others)

    @property
    def strategies(self) -> list[Callable[[int], list[Arguments]]]:
        """Return a function that draws new cases for each strategy that the cases came from."""
        return list(dict.fromkeys(calls.draw_more for calls in self.recorded if calls.draw_more))


class VariedCalls:
    """This invents new arguments for an exercise, and compares solutions with the reference."""

    def __init__(self, harness: Harness, stage: Stage, exercise: Exercise) -> None:
        self._harness, self._stage, self.exercise = harness, stage, exercise
        self.varied = cache(self._varied)

    @cached_property
    def groups(self) -> list[CallGroup]:
        return self.groups_of([t.key for r in self._harness.rules(self.exercise) for t in r.tests])

    def groups_of(self, tests: Collection[str]) -> list[CallGroup]:
        """Group the calls of these tests by the way in which their answers are compared."""
        self._harness.facts(self._stage)  # The run on the reference records the calls.
        found: dict[Hashable, list[RuleCalls]] = {}
        for calls in self._harness.reference_answers(self._stage).calls.get(self.exercise.name, []):
            if calls.test in tests:
                found.setdefault(calls.matcher.key, []).append(calls)
        groups = []
        unchanged = any(calls.matcher.unchanged for same in found.values() for calls in same)
        for recorded in found.values():
            any_sequence = any(calls.matcher.any_sequence for calls in recorded)
            matcher = replace(recorded[0].matcher, unchanged=unchanged, any_sequence=any_sequence)
            groups.append(CallGroup(matcher, recorded))
        groups = [group for group in groups if not group.matcher.is_guess] or groups
        for group in groups:
            group.others = [case for other in groups if other is not group for case in other.cases]
        return groups

    @cached_property
    def all_known(self) -> list[CallSet]:
        return self.ask_reference([(g, g.cases) for g in self.groups], seconds=None)

    @cached_property
    def known(self) -> list[CallSet]:
        """Return some of the author's own calls. A solution that fails them cannot be compared."""
        return self.ask_reference([(group, _small_sample(group.cases)) for group in self.groups])

    def _varied(self, count: int, bold: bool) -> list[CallSet]:
        """Return about `count` careful variations, and with `bold` as many bold ones."""
        each = max(count // max(len(self.groups), 1), count // 4)
        tiers = [False, True] if bold else [False]
        made = [(g, self.vary(g, each, bold=tier)) for tier in tiers for g in self.groups]
        return self.ask_reference(made)

    def vary(self, group: CallGroup, count: int, *, bold: bool = False) -> list[Arguments]:
        """Return up to `count` variations of a group's calls. The workers share them."""
        learnt, key = self._harness.learnt, ("variations", group.key, count, bold)
        if (made := learnt.get(key)) is None:
            made = group.variations.make(count, bold=bold)
            if encoding.is_plain(made):
                learnt[key] = made
        return list(made)

    def ask_reference(
        self,
        batches: Sequence[tuple[CallGroup, list[Arguments]]],
        seconds: float | None = SHORT_SECONDS / 3,
    ) -> list[CallSet]:
        """Run each batch of calls on the reference, and return the calls with its answers.

        A call is kept only if it returns data. If any answer changes with the seed or with the
        order of the calls, no calls are returned, because the other answers may have stayed the
        same by chance.
        """
        harness, stage, found = self._harness, self._stage, list[CallSet]()
        if harness.course.is_pack or not any(cases for _, cases in batches):
            return found
        code = harness.prepare_reference(stage, harness.course)
        with harness.link(stage, code, self.exercise) as link:
            for group, cases in batches:
                outcomes = make_calls(link, cases, group.matcher, seconds, patience=3 * _PATIENCE)
                calls = CallSet(group, cases, outcomes)
                calls = calls.only(n for n, one in enumerate(outcomes) if calls.accepts(n, one))
                again = make_calls(link, calls.cases[::-1], group.matcher, seconds, len(cases))
                places = zip(reversed(range(len(calls.cases))), again, strict=False)
                ended = {n: one for n, one in places if not one.problem}
                if not all(calls.accepts(n, one) for n, one in ended.items()):
                    return []
                found += [calls.only(sorted(ended))] if ended else []
        return found

    def wrong_answers(
        self,
        code: CodeUnderTest,
        sets: Sequence[CallSet],
        lent: Sequence[Exercise] = (),
        seconds: float = SHORT_SECONDS,
    ) -> list[Wrong] | None:
        """Return the wrong answers of some code to each set of calls, with the `lent` helpers.

        Return None if the code differs from the reference even on the author's calls. Such code may
        still pass, under a rule that accepts more than one answer.
        """
        with suppress(ProcessLost), self.link(code, lent) as link:
            is_written = link.describe().state == "written"
            if is_written and not any(wrong_answers(link, calls, seconds) for calls in self.known):
                return [wrong_answers(link, calls, seconds) for calls in sets]
        return None

    def link(
        self, code: CodeUnderTest, lent: Sequence[Exercise] = ()
    ) -> AbstractContextManager[Link]:
        helpers = self._harness.lend(self._stage, self.exercise, lent) if lent else None
        return self._harness.link(self._stage, code, self.exercise, lent=helpers)

    def helpers_to_lend(self, code: CodeUnderTest, passed: Collection[str]) -> list[Exercise]:
        """Return the helpers that grading would lend, if only the `passed` exercises are right."""
        involved = code.reading.involved(self.exercise.name)
        helpers = self._harness.course.helpers_of(self.exercise)
        return [one for one in helpers if one.name in involved and one.name not in passed]

    def has_enough_voters(self, solutions: Collection[str]) -> bool:
        """Return whether enough solutions in the sample can be compared with the reference."""
        votes = filter(None, self._votes(self.known, solutions))
        return len(list(islice(votes, ENOUGH_SOLUTIONS))) == ENOUGH_SOLUTIONS

    def are_all_comparable(self, solutions: Collection[str]) -> bool:
        """Return whether each solution in the sample agrees on the author's own calls."""
        return bool(self.known) and all(self._votes(self.known, solutions))

    def agreed(
        self, sets: Sequence[CallSet], solutions: Collection[str], share: float = NEARLY_ALL
    ) -> list[CallSet]:
        """Keep the calls on which a `share` of a sample of solutions agree with the reference."""
        votes, kept = list(filter(None, self._votes(sets, solutions))), []
        allowed = len(votes) - share * len(votes) + 1e-9
        for number, calls in enumerate(sets):
            against = Counter(position for vote in votes for position in vote[number])
            kept.append(calls.only(n for n in range(len(calls.cases)) if against[n] <= allowed))
        return [calls for calls in kept if calls.cases]

    def _votes(
        self, sets: Sequence[CallSet], solutions: Collection[str]
    ) -> Iterator[list[list[int]]]:
        """Yield the positions in each set at which each solution of the sample is wrong.

        A solution that cannot be compared gets an empty list. The results are cached for all the
        workers.
        """
        learnt, texts = self._harness.learnt, sorted(set(filter(None, solutions)), key=digest)
        for text in texts[:_MOST_SOLUTIONS] if sets else ():
            key = "vote", self.exercise.name, digest(text), *(calls.key for calls in sets)
            if key not in learnt:
                code = self._harness.prepare_solution(self._stage, text)
                learnt[key] = [list(wrong) for wrong in self.wrong_answers(code, sets) or ()]
            yield learnt[key]


def _key_of(value: object) -> str:
    """Return a digest of plain data. Any other value gets a new key, and so is never shared."""
    data = encoding.is_plain(value) and encoding.marshalled(value)
    return digest(data) if data else uuid4().hex


def _small_sample(cases: list[Arguments]) -> list[Arguments]:
    chosen = random.Random(0).sample(cases, min(len(cases), 2 * _MOST_KNOWN))
    small = (case for case in chosen if size_of(case)[0] <= _LARGEST_KNOWN)
    return list(islice(small, _MOST_KNOWN)) or [min(chosen, key=size_of)]


def wrong_answers(link: Link, calls: CallSet, seconds: float | None = SHORT_SECONDS) -> Wrong:
    """Make the calls through a link, and return the outcomes that are not right."""
    outcomes = make_calls(link, calls.batch, calls.matcher, seconds)
    return {n: outcome for n, outcome in enumerate(outcomes) if not calls.accepts(n, outcome)}


def make_calls(
    link: Link,
    every: Cases | list[Arguments],
    matcher: Matcher,
    seconds: float | None,
    seed: int = 0,
    patience: int = _PATIENCE,
) -> list[Outcome]:
    """Call the linked exercise on each case, and go on after a call that hangs or crashes.

    Each call has `seconds` of processor time, but never more than the course's limit, which also
    applies if `seconds` is None. After a few calls have hung or crashed, the rest are not made, so
    there may be fewer outcomes than cases.
    """
    cases = list(every)
    outcomes, size = list[Outcome](), len(cases)
    link.set_time_limit(seconds)
    while len(outcomes) < len(cases) and patience > 0:
        batch = cases[len(outcomes) : len(outcomes) + size]
        link.begin("varied calls", False)
        try:
            if isinstance(matcher, ScenarioMatcher):
                outcomes.append(_run_scenario(link, (batch := batch[:1])[0], seed + len(outcomes)))
            else:
                sent = Cases.of(every if len(batch) == len(cases) else batch)
                outcomes += _call_batch(link, sent, matcher, seed + len(outcomes))
            last = outcomes[-1].problem
            patience -= _COSTS.get(last.kind, 1) if last else 0
        # The process has died. Smaller batches are tried, to find the call that killed it.
        except Failure:
            size, patience = len(batch) // 2 or len(cases), patience - _COSTS["lost"]
            outcomes += [Outcome(problem=Problem("crash"))] * (len(batch) == 1)
        finally:
            link.end()
    return outcomes


def _call_batch(link: Link, cases: Cases, matcher: Matcher, seed: int) -> list[Outcome]:
    """Return the decoded outcomes of the calls, up to the first one that had to be stopped."""
    request = CallBatch(link.exercise.name, b"", len(cases.items[0]), seed=seed)
    request.watch, request.printed = matcher.unchanged, bool(matcher.printed)
    if cases.is_plain:
        request.cases = cases.packed
    else:
        encoded = [list(map(link.remote.encode, [*c, *named_in(c).values()])) for c in cases]
        request.cases = encoding.marshalled(encoded) or b""
        request.keywords = [list(named_in(case)) for case in cases]
    reply = link.remote.send(request, Evidence())
    with link.reading_reply(Evidence()):
        distinct = [_decode(link, outcome) for outcome in reply.outcomes]
        outcomes = [distinct[position] for position in reply.index[: len(cases.items)]]
        for number in map(int, reply.changed):
            outcomes[number] = replace(outcomes[number], problem=Problem(CHANGED))
        if not outcomes:
            raise ValueError("answers are missing")
    return outcomes


def _run_scenario(link: Link, case: Arguments, seed: int) -> Outcome:
    steps = [[step.variable, step.expression] for step in steps_of(case)]
    used = re.findall(r"(?m)^student\.(\w+)", "\n".join(expression for _, expression in steps))
    arguments = [link.remote.encode({name: GlobalName(name) for name in used}), steps]
    reply = link.remote.send(Action("scenario", arguments, seed=seed), Evidence())
    with link.reading_reply(Evidence()):
        return _decode(link, reply)


def _decode(link: Link, outcome: Outcome) -> Outcome:
    """Return an outcome that stays usable after the student's process has ended.

    Its value is plain data. If the value holds objects, the outcome has a problem instead.
    """
    value, problem = link.remote.decode(outcome.value), outcome.problem
    if link.remote.handles and not problem:
        try:
            value = with_items(value)
        except Exception as error:  # A generator has raised it, or has no end.
            value, problem = None, Problem("error", type=type(error).__name__)
        if holds_objects(value):
            value, problem = None, Problem("object")
    return Outcome(value, clean(outcome.printed), problem)
