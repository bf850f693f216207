"""Add up a student's stages for display: the grade of an assignment, and the term's table."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import datetime

from guesskit._util.words import count_of, format_number
from guesskit.course.model import Course
from guesskit.gradebook.scoring import term_total
from guesskit.gradebook.scoring.due_stages import StageStanding
from guesskit.gradebook.scoring.scores import StudentScores
from guesskit.gradebook.scoring.term_total import (
    Grade,
    Grades,
    Total,
    TotalFormula,
    compute_total,
    sum_formula,
)
from guesskit.gradebook.storage.records import Person
from guesskit.reports.wording import is_final, known_score, points, readable_time, reasons_to_look
from guesskit.results.reasons import format_note


@dataclass(frozen=True)
class AssignmentGrade:
    """Holds a student's one grade for an assignment that has several parts."""

    name: str
    title: str
    verdict: str  # An example is "27 of 30 points".
    remarks: list[str]  # These sentences explain the verdict.

    def lines(self) -> list[str]:
        return [f"{self.title}: {self.verdict}", *self.remarks]


@dataclass(frozen=True)
class TermRow:
    """One person's grades for the term, with a cell for each assignment."""

    person: Person
    cells: dict[str, float | str]  # A final score, "held", "excused", "missing" or "not due".
    total: Total
    missing: list[str]  # The person is on the roster of these stages, but has no work for them.
    free_days: int  # The person has used this many free late days.
    not_due: dict[str, datetime]  # These assignments are not in the total until these times.

    @property
    def remark(self) -> str:
        """Return why the total is held, or else what it leaves out for now."""
        return self.total.why_held or " ".join(
            f"`{name}` is not in the total until {readable_time(due.isoformat())}."
            for name, due in self.not_due.items()
        )


@dataclass(frozen=True)
class TermView:
    """Holds the term as a table, with a row for each person and a column for each assignment."""

    formula: TotalFormula
    explanation: str
    titles: list[str]
    rows: list[TermRow]
    free_days: int  # Each student may use this many free late days.
    valid_until: datetime | None = None  # This is the next deadline, which changes some total.


def grades_of(students: Iterable[StudentScores]) -> Grades:
    """Convert students' scores into the grades that totals are added up from."""
    return {scores.person.key: list(_grades(scores)) for scores in students}


def _grades(scores: StudentScores) -> Iterator[Grade]:
    """Yield a grade for each stage that has work, and for each where missing work is not a 0."""
    lacking = dict(scores.standings) if scores.stages or scores.person.rosters else {}
    for grade in _grades_of_work(scores):
        standing = scores.standings.get(grade.stage, StageStanding())
        lacking.pop(grade.stage, None)
        if standing.is_due and not standing.is_fetched:  # The work came with another assignment.
            grade = replace(grade, why_term_held=standing.why_not_zero)
        yield replace(grade, is_due=standing.is_due, due_at=standing.due_at)
    for stage, standing in lacking.items():
        if standing.why_not_zero:
            absent = Grade(stage, None, why_held=standing.why_not_zero, is_absent=True)
            yield replace(absent, is_due=standing.is_due, due_at=standing.due_at)


def _grades_of_work(scores: StudentScores) -> Iterator[Grade]:
    yield from (Grade(stage, None, excused=True) for stage in scores.excused)
    for stage in scores.awaited:
        yield Grade(stage, None, why_held=format_note("awaited", stage=stage), awaited=True)
    for one in (one for one in scores.stages if one.stage not in scores.excused):
        result = one.result
        why_held = "" if is_final(result) else " ".join(reasons_to_look(result))
        remark = "" if why_held else " ".join(result.review)
        most = result.max_score if result.stage else None
        if result.untimed and not why_held:
            why_held = format_note("not_exported_untimed", stage=one.stage)
        grade = Grade(one.stage, known_score(result), most, why_held, remark, one.spent)
        in_lms = format_note("penalty_in_lms", stage=one.stage) if result.lms_deducts else ""
        yield replace(grade, is_untimed=result.untimed, why_term_held=in_lms)


def assignment_grades(course: Course, scores: StudentScores) -> dict[str, AssignmentGrade]:
    """Return the grade of each multi-part assignment that a student has work for, by part."""
    by_part: dict[str, AssignmentGrade] = {}
    for assignment in course.settings.assignments:
        parts = course.handed_in_with(assignment.stages[0])
        results = [one.result for one in scores.stages if one.stage in parts]
        if not results or len(parts) == 1:
            continue
        formula, remarks = sum_formula(course, parts), []
        formula.points.update({r.stage: r.max_score for r in results if r.stage})
        grade = compute_total(list(_grades(scores)), formula)
        counted = [result for result in results if not result.excused]
        if days := max((result.late_days for result in counted), default=0):
            cost = count_of(round(sum(result.late_penalty for result in counted), 2), "point")
            remarks.append(f"It is {count_of(days, 'day')} late, which costs {cost}.")
        if free_days := max((result.free_days for result in counted), default=0):
            remarks.append(f"It uses {count_of(free_days, 'free late day')}.")
        for part in map(course.stage, parts):
            if part.name in grade.missing:
                remarks.append(f"Nothing was handed in for {part.title}, which counts 0.")
            elif part.name in scores.excused and grade.score is not None:
                remarks.append(f"{part.title} is excused, so the other parts count for it.")
        if grade.score is None:
            verdict = "Excused"
        else:
            verdict = "No score yet" if grade.why_held else points(grade.score, formula.out_of)
        whole = AssignmentGrade(assignment.name, assignment.title, verdict, remarks)
        by_part |= dict.fromkeys(parts, whole)
    return by_part


def term_view(
    course: Course,
    stages: Sequence[str],
    people: Sequence[Person],
    grades: Grades,
    missing: dict[str, list[str]],
) -> TermView:
    """Build the term's table. A total is held if someone else's work may be that student's.

    `missing` has, by person, the stages that they should have handed in.
    """
    formula = term_total.term_formula(course, sum_formula(course, stages))
    has_roster = any(person.rosters for person in people)
    placed = {p.key for p in people if (p.rosters if has_roster else not p.doubt)}
    unplaced, rows = term_total.find_unplaced_work(people, grades, stages, placed), []
    for person in people:
        own, lacking = grades.get(person.key, ()), missing.get(person.key, [])
        if not lacking and all(grade.is_absent for grade in own):
            continue
        overall = compute_total(own, formula)
        others = [other.label for other in unplaced.get(person.key, ())]
        if others and not overall.why_held:
            overall = replace(overall, why_held=format_note("may_have_more", people=others))
        cells = {name: _cell(own, parts) for name, parts in formula.assignments.items()}
        waiting = (g for g in own if g.stage in stages and not g.excused)
        not_due = {formula.part_of[g.stage]: g.due_at for g in waiting if g.due_at}
        rows.append(
            TermRow(person, cells, overall, lacking, sum(g.free_days for g in own), not_due)
        )
    free = course.settings.late.free_days if course.settings.late else 0
    titles = {assignment.name: assignment.title for assignment in course.assignments}
    headings = [titles[name] for name in formula.assignments]
    explanation = explain_formula(course, formula)
    until = min((g.due_at for own in grades.values() for g in own if g.due_at), default=None)
    if until:
        explanation += f" The next deadline is {readable_time(until.isoformat())}."
        explanation += " After it, run `guesskit report` to bring this table up to date."
    return TermView(formula, explanation, headings, rows, free, until)


def _cell(grades: Sequence[Grade], formula: TotalFormula) -> float | str:
    grade = compute_total(grades, formula)
    if grade.score is None:
        return "excused"
    own = [one for one in grades if one.stage in formula.points and not one.excused]
    if any(one.is_absent and not one.is_due for one in own):
        return "not due"
    if grade.why_held:
        return "held"
    return grade.score if own else "missing"


def explain_formula(course: Course, formula: TotalFormula) -> str:
    """Explain to the instructor how the term's total is worked out."""
    weights = formula.weights or formula.points
    parts = ", ".join(f"`{stage}` ({format_number(weight)})" for stage, weight in weights.items())
    line = f"The total is the weighted mean of {parts}. A missing stage counts 0."
    if formula.is_term:
        line += " A stage counts for a student once it is due for them."
    if (dropped := min(formula.drop, len(weights) - 1)) > 0:
        lowest = f"{dropped} grades are" if dropped > 1 else "grade is"
        line += f" Each student's lowest {lowest} dropped."
    if others := [f"`{s.name}`" for s in course.assignments if s.name not in weights]:
        line += f" The total does not include {', '.join(others)}."
    return line
