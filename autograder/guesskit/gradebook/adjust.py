"""Record what an instructor decides by hand. It is kept apart, so that a regrade leaves it be."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeVar

from guesskit.course.model import Course, Stage
from guesskit.errors import GuesskitError
from guesskit.gradebook.entries import UNREAD, WHOLE, Changes
from guesskit.gradebook.lms import Lms
from guesskit.gradebook.scores import Scored, Scorer
from guesskit.gradebook.store import Gradebook
from guesskit.gradebook.students import Student

Value = TypeVar("Value")


@dataclass(frozen=True)
class Adjustment:
    stage: str | None = None
    exercise: str | None = None
    score: float | None = None
    comment: str | None = None
    late_days: int | None = None
    accept: bool = False  # the work has been looked at, and its score stands
    undo: bool = False


def apply(
    course: Course,
    book: Gradebook,
    systems: Sequence[Lms],
    student: Student,
    adjustment: Adjustment,
) -> None:
    def scores() -> list[Scored]:
        return Scorer(course, book, systems).everyone(only=student.key)

    def settle(stage: str, accept: bool) -> None:
        """Tie the decisions to the work as it is now, so that new work goes before a person."""
        now = next(scored for scored in scores() if scored.result.stage == stage)
        _update(book, student, stage, basis=now.basis, accepted=now.reasons if accept else [])

    _refuse_nonsense(adjustment)
    own = scores()
    unread = [scored for scored in own if scored.result.stage is None]
    only_accepts = adjustment == Adjustment(accept=True)
    if adjustment == Adjustment(undo=True):
        for key, stage_name in book.changes():
            if key == student.key:
                book.put_changes(key, stage_name, Changes())
    elif unread == own != [] and adjustment == Adjustment(comment=adjustment.comment):
        _update(book, student, UNREAD, comments=_set({}, WHOLE, adjustment.comment or None))
    elif only_accepts and unread != own:
        for name in (scored.result.stage for scored in own):
            if name:
                settle(name, accept=True)
        _set_aside(book, student, unread)
    else:
        stage = _stage(course, book, student, own, adjustment)
        has_work = any(scored.code and scored.result.stage == stage.name for scored in own)
        _change(course, book, student, stage, adjustment, has_work, settle)
        if len(unread) == 1 and (
            adjustment.accept or (adjustment.score is not None and not adjustment.exercise)
        ):
            _set_aside(book, student, unread)


def _refuse_nonsense(adjustment: Adjustment) -> None:
    decisions = replace(adjustment, stage=None, exercise=None)
    if decisions == Adjustment():
        raise GuesskitError("Give --score, --comment, --late-days, --accept or --undo.")
    if adjustment.undo and decisions != Adjustment(undo=True):
        raise GuesskitError("--undo goes with --stage or --exercise only.")


def _stage(
    course: Course, book: Gradebook, student: Student, own: list[Scored], adjustment: Adjustment
) -> Stage:
    if adjustment.exercise:
        stage, _ = course.exercise(adjustment.exercise)
        if adjustment.stage not in (None, stage.name):
            raise GuesskitError(
                f"`{adjustment.exercise}` belongs to `{stage.name}`, not `{adjustment.stage}`."
            )
        return stage
    stages = [scored.result.stage for scored in own]
    if adjustment.accept and adjustment.score is None and not any(stages):
        raise GuesskitError(f"{student.label} has no score to accept. Give a --score.")
    if adjustment.stage:
        return course.stage(adjustment.stage)
    for choices in (stages, list({entry.stage for entry in book.entries()} - {None})):
        if len(choices) == 1 and choices[0]:
            return course.stage(choices[0])
    names = ", ".join(stage.name for stage in course.graded_stages)
    raise GuesskitError(f"Say which stage of {student.label} this is about: --stage, of {names}.")


def _change(
    course: Course,
    book: Gradebook,
    student: Student,
    stage: Stage,
    adjustment: Adjustment,
    has_work: bool,
    settle: Callable[[str, bool], None],
) -> None:
    changes = book.changes().get((student.key, stage.name), Changes())
    target = adjustment.exercise or WHOLE
    scores, comments = changes.scores, changes.comments
    if adjustment.undo:
        scores, comments = _set(scores, target, None), _set(comments, target, None)
        changes = replace(changes, scores=scores, comments=comments)
        book.put_changes(student.key, stage.name, changes if adjustment.exercise else Changes())
        return
    if adjustment.score is not None:
        most = sum(e.points for e in stage.exercises if target in (e.name, WHOLE))
        if not (math.isfinite(adjustment.score) and 0 <= adjustment.score <= most):
            raise GuesskitError(f"A score for `{target or stage.name}` is from 0 to {most:g}.")
        if target and WHOLE in scores:
            raise GuesskitError(f"All of `{stage.name}` has a manual score. Change it, or --undo.")
        scores = _set(scores, target, round(adjustment.score, 2))
    if not has_work and (adjustment.exercise or WHOLE not in scores):
        raise GuesskitError(
            f"{student.label} has no graded work for `{stage.name}`. Give the stage a --score."
        )
    if adjustment.comment is not None:
        comments = _set(comments, target, adjustment.comment or None)
    days = changes.late_days if adjustment.late_days is None else adjustment.late_days
    _update(book, student, stage.name, scores=scores, comments=comments, late_days=days)
    if adjustment.accept or adjustment.score is not None or adjustment.late_days is not None:
        whole = adjustment.score is not None and not target
        if adjustment.accept or whole or not changes.basis:
            settle(stage.name, adjustment.accept or whole)


def _set_aside(book: Gradebook, student: Student, unread: list[Scored]) -> None:
    before = book.changes().get((student.key, UNREAD), Changes()).accepted
    reasons = [reason for scored in unread for reason in scored.reasons]
    _update(book, student, UNREAD, accepted=before + reasons)


def _update(book: Gradebook, student: Student, stage: str, **fields: Any) -> None:
    changes = book.changes().get((student.key, stage), Changes())
    book.put_changes(student.key, stage, replace(changes, **fields))


def _set(values: dict[str, Value], key: str, value: Value | None) -> dict[str, Value]:
    others = {name: other for name, other in values.items() if name != key}
    return others if value is None else others | {key: value}
