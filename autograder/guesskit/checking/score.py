"""Compute an exercise's points from the outcomes of its rules.

`score_rules` shares the points among the rules by weight. Late penalties and manual changes come
later, in the gradebook.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from guesskit._util.digests import digest
from guesskit.checking.api.values import clean
from guesskit.checking.failure import Failure
from guesskit.checking.reference.answers import Behaviour
from guesskit.checking.session import Rule
from guesskit.course.lessons.cells import without_pictures
from guesskit.course.model import Exercise
from guesskit.program.alignment import LessonAlignment
from guesskit.program.readings import Reading
from guesskit.results.records import Doubt, ExerciseResult, RuleResult, Status

Outcomes = list[tuple[Rule, Failure | None]]  # A rule without a failure has passed.

NOT_COMPARABLE = "?"
_LONGEST_ANSWER = 20_000
_PICTURE = re.compile(r"!\[|<img", re.IGNORECASE)


@dataclass
class ExerciseRun:
    """One run of an exercise's rules, on one reading of a hand-in."""

    result: ExerciseResult
    reading: Reading
    behaviour: Behaviour = field(default_factory=dict)
    depends_on: frozenset[str] = frozenset()  # the global names that may have caused a failure
    can_be_called: bool = True  # The function is written, and needs no arguments.
    failures: Sequence[Failure] = ()  # those that cost points
    is_inexact: bool = False  # A lent helper may not have behaved as the reference's does.

    @property
    def share(self) -> float:
        return self.result.share

    @property
    def is_perfect(self) -> bool:
        return self.result.status == "passed" and not self.result.needs_review

    @property
    def by_wording(self) -> bool:
        """Return whether a rule failed because a game did not print the expected words."""
        return any(failure.by_wording for failure in self.failures)


def score_rules(exercise: Exercise, outcomes: Outcomes) -> ExerciseResult:
    """Share the exercise's points among its rules by weight, and add up what each has earned."""
    if not outcomes:  # The reference skips every rule.
        return ExerciseResult(exercise.name, "answered", 0, 0)
    total_weight = sum(rule.weight for rule, _ in outcomes)
    points_per_weight = exercise.points / total_weight if total_weight else 0
    repeated = repeated_failures(outcomes)
    rules, failures, earned = [], [], 0.0
    for rule, failure in outcomes:
        score = most = points_per_weight * rule.weight
        status: Status = "passed"
        hidden, evidence, cause = rule.hidden, None, repeated.get(rule.name, "")
        if failure and not cause:
            score, status, evidence = most * failure.earned, failure.status, failure.evidence
            hidden = hidden or bool(failure.is_hidden)
            failures.append(failure)
        earned += score
        points = round(score, 2), round(most, 2)
        rules.append(RuleResult(rule.title, status, *points, hidden, evidence, cause))
    if not failures:
        status, score = ("passed", exercise.points) if total_weight else ("answered", 0)
        return ExerciseResult(exercise.name, status, score, exercise.points, rules=rules)
    shown = next((failure for failure in failures if failure.status == "timeout"), failures[0])
    result = ExerciseResult(exercise.name, shown.status, round(earned, 2), exercise.points)
    result = replace(result, evidence=shown.evidence, rules=rules)
    return hold(result, list({f.doubt.code: f.doubt for f in failures if f.doubt}.values()))


def repeated_failures(outcomes: Outcomes) -> dict[str, str]:
    """Find the rules that keep their points because they only repeat an earlier rule's failure.

    Map each one's name to the earlier rule's title. A rule names its earlier rules in `after`. A
    crash or a hang never counts, and nothing is found if the exercise's first rule fails.
    """
    faults = {
        rule.name: (failure.symptom, first.evidence.reason)
        for rule, failure in outcomes
        if failure and (first := failure.first or failure).status == "failed"
    }
    titles = {rule.name: rule.title for rule, _ in outcomes}
    return {
        rule.name: titles[cause]
        for rule, _ in outcomes
        for cause in reversed(rule.after)
        if not outcomes[0][1] and rule.name in faults and faults[rule.name] == faults.get(cause)
    }


def hold(result: ExerciseResult, doubts: list[Doubt]) -> ExerciseResult:
    """Add any new doubts to a result. A score with a doubt is held until a person settles it."""
    new = [doubt for doubt in doubts if doubt not in result.doubts]
    return replace(result, needs_review=True, doubts=result.doubts + new) if new else result


def add_note(result: ExerciseResult, note: str) -> ExerciseResult:
    return replace(result, notes=[note, *result.notes])


def symptom_digest(failure: Failure | None) -> str:
    """Return a digest of how a rule failed, to compare with known mistakes. A pass has none."""
    if failure is None:
        return ""
    if failure.symptom is None:
        return NOT_COMPARABLE
    return digest(failure.symptom.encode(errors="replace"), 10)


def hold_for_marking(exercise: Exercise, alignment: LessonAlignment | None) -> ExerciseResult:
    """Return the held result of an exercise that a person marks, with any written answer."""
    cells = alignment.answer(exercise.name) if alignment and exercise.kind == "written" else []
    answer = "\n\n".join(without_pictures(cell.source).strip() for cell in cells)
    is_task = alignment and alignment.is_task(exercise.name)
    is_there = cells or exercise.kind == "manual" or is_task
    place = f"cell {cells[0].number}" if cells and cells[0].number else ""
    facts = {}
    if len(answer) > _LONGEST_ANSWER or _PICTURE.search(answer) or any(c.is_code for c in cells):
        facts["has_more"] = True  # Two such answers may differ even if their text is the same.
    return ExerciseResult(
        exercise.name,
        "answered" if is_there else "missing",
        0,
        exercise.points,
        needs_review=True,
        doubts=[Doubt("unmarked" if is_there else "no_answer", facts, place)],
        by_hand=True,
        answer=clean(answer)[:_LONGEST_ANSWER],
    )
