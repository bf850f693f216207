"""Work out the grades that students may see, and that may go to the LMS, after their release."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from typing import Literal

from guesskit._util.errors import GuesskitError
from guesskit.course.model import Assignment, Course
from guesskit.gradebook.outdated import find_outdated, refuse_renamed, refuse_unfinished
from guesskit.gradebook.scoring.scores import Scorer, StudentScores
from guesskit.gradebook.storage.records import THE_CLASS, Decision, Person, rows_of
from guesskit.gradebook.storage.store import Gradebook
from guesskit.instructor.export_grades import current_grades, formula_for
from guesskit.reports.exports.final_grades import FinalGrade, choose_grades
from guesskit.reports.wording import whole_score_change
from guesskit.web.server.hand_ins.standing import is_released
from guesskit.web.server.site import Visitor


@dataclass(frozen=True)
class ReleasedGrade:
    """This is one student's grade for one assignment, as `guesskit export` would write it."""

    state: Literal["final", "held", "no_work", "excused"]
    score: float | None  # It is None unless the grade is final.
    out_of: float
    comment: tuple[str, ...]  # the lines for the LMS, if the grade is final
    submitted: datetime | None  # when the work that counts was handed in, in UTC
    reason: str  # why it is held, which only the instructor may see
    scores: StudentScores  # They include the assignments that are not released.


def released_grades(
    book: Gradebook,
    course: Course,
    people: Sequence[Person],
    assignment: Assignment,
    only: Sequence[Person] | None = None,
    as_if_closed: bool = False,
) -> dict[str, ReleasedGrade]:
    """Return, by their keys, the grades of the people for whom an assignment is released.

    `people` is the whole class. With `only`, the grades of just those people are worked out.
    With `as_if_closed`, return what a release would give, which only a marker may see.
    """
    now, parts = datetime.now(UTC), course.graded_parts(assignment)
    wanted = people if only is None else only
    has_roster = any(person.rosters for person in people)
    placed = {p.key for p in people if (p.rosters if has_roster else not p.doubt)}
    # An unidentified sender may turn out to be a wanted person, and that holds the person's grade.
    # So those senders are scored too.
    keys = {key for p in wanted for key in (p.key, *p.may_be)}
    concerned = [p for p in people if p.key in keys or p.key not in placed or keys & {*p.may_be}]
    records = book.records(None if only is None else rows_of(concerned))
    if as_if_closed:
        closings = (Decision(THE_CLASS, part, "close") for part in parts)
        made = dict(enumerate(closings, start=max(records.decisions, default=0) + 1))
        records = replace(records, decisions=records.decisions | made)
    scorer = Scorer(course, records, people, book.blobs)
    if not (released := [p for p in wanted if is_released(scorer, p, assignment, now)]):
        return {}
    students = {person.key: scorer.score(person) for person in concerned}
    grades = current_grades(scorer, [*students.values()], parts)
    formula = formula_for(course, grades, parts)
    finals = choose_grades(people, grades, formula, placed)
    outdated = _why_outdated(course, book, [students[p.key] for p in released], parts)
    finals |= {key: FinalGrade("held", reason=why) for key, why in outdated.items()}

    def describe(key: str) -> ReleasedGrade:
        final, scores = finals[key], students[key]
        return ReleasedGrade(
            "final" if final.state == "ready" else final.state,
            final.score if final.state == "ready" else None,
            formula.out_of,
            final.comment,
            _time_of_hand_in(scorer, scores, parts),
            final.reason,
            scores,
        )

    return {person.key: describe(person.key) for person in released}


def _why_outdated(
    course: Course, book: Gradebook, students: list[StudentScores], parts: list[str]
) -> dict[str, str]:
    """Return, by person, what would make `guesskit export` refuse their score."""
    try:
        refuse_unfinished(book)
        refuse_renamed(course, book)
    except GuesskitError as error:
        return {one.person.key: str(error) for one in students}
    return find_outdated(course, book, students, parts)


def _time_of_hand_in(scorer: Scorer, scores: StudentScores, parts: list[str]) -> datetime | None:
    texts = (score.result.submitted for score in scores.stages if score.stage in parts)
    times = (scorer.deadlines.in_utc(datetime.fromisoformat(text)) for text in texts if text)
    return max(filter(None, times), default=None)


def free_days_left(visitor: Visitor) -> int | None:
    """Return how many free late days a student has left, or None if the course gives none.

    Until an assignment is released, its last attempt is taken to count, even if the best one does.
    So the number depends on no hidden result, and it may rise at the release.
    """
    course, person, scorer = visitor.course, visitor.person, visitor.new_scorer()
    deadlines, now = scorer.deadlines, datetime.now(UTC)
    if not (deadlines.policy.free_days and deadlines.lateness_costs):
        return None
    released = (one for one in course.assignments if is_released(scorer, person, one, now))
    shown = {part for assignment in released for part in assignment.stages}
    scorer.best_counts &= shown
    days: dict[object, int] = defaultdict(int)  # Work with one deadline uses the same free days.
    for score in scorer.score(person).stages:
        result, first_part = score.result, deadlines.handed_in_with(score.stage)[0]
        is_set_by_hand = score.stage in shown and whole_score_change(result)
        if not (result.excused or result.lms_deducts or is_set_by_hand):
            deadline = deadlines.due(None, score.stage) or first_part
            days[deadline] = max(days[deadline], result.late_days)
    return max(0, deadlines.policy.free_days - sum(days.values()))
