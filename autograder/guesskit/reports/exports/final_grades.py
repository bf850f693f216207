"""Choose the grades that may go to an LMS, and convert them to its maximum."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

from guesskit._util.errors import GuesskitError
from guesskit._util.words import count_of, format_number, join_names
from guesskit.gradebook.scoring.term_total import (
    Grades,
    TotalFormula,
    compute_total,
    find_unplaced_work,
)
from guesskit.gradebook.storage.records import Person
from guesskit.results.reasons import format_note


@dataclass(frozen=True)
class FinalGrade:
    """What an LMS is to get for one student. Only a grade that is "ready" has a score."""

    state: Literal["ready", "held", "no_work", "excused"]
    score: float = 0  # out of the formula's `out_of`
    reason: str = ""  # why it is held
    comment: tuple[str, ...] = ()  # the lines of the comment for the student
    remarks: str = ""  # why a grade that is ready is still worth a look
    missing: list[str] = field(default_factory=list)  # the stages that count 0 in it


def choose_grades(
    people: Sequence[Person],
    grades: Grades,
    formula: TotalFormula,
    placed: Collection[str],
    provisional: bool = False,
) -> dict[str, FinalGrade]:
    """Return each person's grade, by their key.

    `placed` has the keys of the people who are listed in the LMS.

    With `provisional`, a held score that is above 0 is ready too, but it has no comment. A score
    whose time of hand-in is not known stays held, since it may lack its late penalty.
    """
    unplaced = find_unplaced_work(people, grades, formula.points, placed)

    def choose(key: str) -> FinalGrade:
        own = [grade for grade in grades.get(key, ()) if grade.stage in (*formula.points, "")]
        if key in placed and key in unplaced:
            others = [other.label for other in unplaced[key]]
            return FinalGrade("held", reason=format_note("may_have_more", people=others))
        if all(grade.is_absent for grade in own):
            return FinalGrade("no_work")
        total = compute_total(own, formula)
        if total.score is None and not total.why_held:
            return FinalGrade("excused")
        if total.why_held and not (provisional and total.score and not total.is_untimed):
            return FinalGrade("held", reason=total.why_held)
        comment = () if total.why_held else own[0].feedback
        counted = (grade for grade in own if grade.is_due or not formula.is_term)
        remarks = " ".join(grade.remark or grade.why_held for grade in counted).strip()
        return FinalGrade("ready", total.score or 0, "", comment, remarks, total.missing)

    return {person.key: choose(person.key) for person in people}


def scale_factor(
    column: str, maximum: float | None, formula: TotalFormula, scale: bool | None
) -> float:
    """Return the factor that converts a score for a column of the LMS with this `maximum`.

    `scale` is from --scale or --no-scale. Without either, refuse a maximum that differs from ours.
    """
    points = formula.out_of
    # A term's total is a percentage, so it is converted without asking.
    if maximum and round(maximum - points, 2) and scale is None and formula.weights is None:
        raise GuesskitError(
            f"`{column}` is out of {maximum:g}, but the work is out of {points:g}. Add --scale to "
            "convert the scores, or --no-scale to write the points as they are. If the points "
            "should agree, grade again with the right --course."
        )
    return maximum / points if maximum and points and scale is not False else 1


def refuse_above_maximum(column: str, maximum: float, grades: Mapping[str, float]) -> None:
    """Raise an error if any of the `grades`, which are by student, is above the maximum."""
    if above := [f"{who} has {format_number(n)}" for who, n in grades.items() if n > maximum]:
        raise GuesskitError(
            f"`{column}` is out of {maximum:g}, and the LMS would drop "
            f"{count_of(len(above), 'grade')} above that: {join_names(above, limit=3)}. Add "
            f"--scale to convert the scores, or --cap to give those students {maximum:g}."
        )
