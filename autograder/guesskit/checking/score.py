"""Turn one run of an exercise's rules into a score, or hold an answer for a person to mark."""

import hashlib
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

from guesskit.checking.api.cases import Batch
from guesskit.checking.api.values import clean
from guesskit.checking.failure import Failure
from guesskit.checking.reference.answers import Behaviour
from guesskit.checking.session import Rule
from guesskit.course.lessons.cells import without_pictures
from guesskit.course.model import Exercise
from guesskit.program.alignment import LessonAlignment
from guesskit.program.readings import Reading
from guesskit.results.records import Doubt, ExerciseResult, RuleResult, Status

NOT_COMPARABLE = "?"
_LONGEST_ANSWER = 20_000
_PICTURE = re.compile(r"!\[|<img", re.IGNORECASE)


@dataclass(frozen=True)
class ExerciseRun:
    result: ExerciseResult
    reading: Reading
    behaviour: Behaviour = field(default_factory=dict)
    depends_on: frozenset[str] = frozenset()
    can_be_called: bool = True  # a function of its name is written, and needs no arguments
    by_wording: bool = False  # a rule failed for words that were not found
    failures: Sequence[Failure] = ()  # those that cost points
    batches: Sequence[Callable[[], Batch]] = ()
    is_inexact: bool = False  # a lent helper may not have behaved as the reference's does

    @property
    def share(self) -> float:
        return self.result.share

    @property
    def is_perfect(self) -> bool:
        return self.result.status == "passed" and not self.result.needs_review


def excused_rules(failures: list[tuple[Rule, Failure | None]]) -> dict[str, str]:
    """For each rule that met nothing but the fault of one that it builds on, that one's title.

    A crash or a hang excuses nothing, nor does anything if the exercise's first rule is lost.
    """
    faults = {
        rule.name: (failure.symptom, failure.evidence.reason)
        for rule, failure in failures
        if failure and failure.status == "failed"
    }
    titles = {rule.name: rule.title for rule, _ in failures}
    return {
        rule.name: titles[cause]
        for rule, _ in failures
        for cause in reversed(rule.after)
        if not failures[0][1] and rule.name in faults and faults[rule.name] == faults.get(cause)
    }


def score_rules(exercise: Exercise, failures: list[tuple[Rule, Failure | None]]) -> ExerciseResult:
    if not failures:  # the reference skips them all
        return ExerciseResult(exercise.name, "answered", 0, 0)
    weight = sum(rule.weight for rule, _ in failures)
    unit = exercise.points / weight if weight else 0
    rules, earned, excused = [], 0.0, excused_rules(failures)
    failures = [(rule, None if rule.name in excused else failure) for rule, failure in failures]
    for rule, failure in failures:
        most = unit * rule.weight
        score = most * failure.earned if failure else most
        status: Status = failure.status if failure else "passed"
        evidence = failure.evidence if failure else None
        hidden = rule.hidden or bool(failure and failure.is_hidden)
        points = round(score, 2), round(most, 2)
        rules.append(
            RuleResult(rule.title, status, *points, hidden, evidence, excused.get(rule.name, ""))
        )
        earned += score
    failed = [failure for _, failure in failures if failure]
    if not failed:
        status, score = ("passed", exercise.points) if weight else ("answered", 0)
        return ExerciseResult(exercise.name, status, score, exercise.points, rules=rules)
    first = next((failure for failure in failed if failure.status == "timeout"), failed[0])
    result = ExerciseResult(exercise.name, first.status, round(earned, 2), exercise.points)
    result = replace(result, evidence=first.evidence, rules=rules)
    return hold(result, list({f.doubt.code: f.doubt for f in failed if f.doubt}.values()))


def hold(result: ExerciseResult, doubts: list[Doubt]) -> ExerciseResult:
    if not (new := [doubt for doubt in doubts if doubt not in result.doubts]):
        return result
    return replace(result, needs_review=True, doubts=result.doubts + new)


def add_note(result: ExerciseResult, note: str) -> ExerciseResult:
    return replace(result, notes=[note, *result.notes])


def symptom_digest(failure: Failure | None) -> str:
    if failure is None:
        return ""
    if failure.symptom is None:
        return NOT_COMPARABLE
    return hashlib.sha256(failure.symptom.encode(errors="replace")).hexdigest()[:10]


def hold_for_marking(exercise: Exercise, places: LessonAlignment | None) -> ExerciseResult:
    """`has_more` says that equal words are not an equal answer: there is a picture, or output."""
    cells = places.answer(exercise.name) if places and exercise.kind == "written" else []
    answer = "\n\n".join(without_pictures(cell.source).strip() for cell in cells)
    is_there = (
        bool(cells) or exercise.kind == "manual" or bool(places and places.is_task(exercise.name))
    )
    where = f"cell {cells[0].number}" if cells and cells[0].number else ""
    is_more = len(answer) > _LONGEST_ANSWER or bool(_PICTURE.search(answer))
    facts = {"has_more": True} if is_more or any(cell.is_code for cell in cells) else {}
    return ExerciseResult(
        exercise.name,
        "answered" if is_there else "missing",
        0,
        exercise.points,
        needs_review=True,
        doubts=[Doubt("unmarked" if is_there else "no_answer", facts, where)],
        by_hand=True,
        answer=clean(answer)[:_LONGEST_ANSWER],
    )
