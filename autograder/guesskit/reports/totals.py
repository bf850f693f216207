"""The term as a table: a row for each person, and a column for each assignment."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from guesskit.course.model import Course
from guesskit.gradebook.scoring.scores import StudentScores
from guesskit.gradebook.scoring.term_total import (
    Grade,
    Grades,
    Total,
    TotalFormula,
    compute_total,
    find_unplaced_work,
    sum_formula,
    term_formula,
)
from guesskit.gradebook.storage.records import Person
from guesskit.reports.wording import count, is_final, known_score, number, points, reasons_to_look
from guesskit.results.reasons import format_note


@dataclass(frozen=True)
class TermRow:
    person: Person
    cells: dict[str, float | str]  # a final score, or `held`, `excused`, `missing` or nothing
    total: Total
    missing: list[str]  # the stages whose roster has this person, and no work
    free_days: int  # that are used


@dataclass(frozen=True)
class TermView:
    rule: TotalFormula
    explanation: str
    titles: list[str]  # of the assignments
    rows: list[TermRow]
    free_days: int  # that each student has


def grades_of(cards: Iterable[StudentScores]) -> Grades:
    return {card.person.key: _grades(card) for card in cards}


def _grades(card: StudentScores) -> list[Grade]:
    found = [Grade(stage, None, excused=True) for stage in card.excused]
    for stage in card.awaited:
        found.append(Grade(stage, None, waiting=format_note("awaited", stage=stage), awaited=True))
    for scored in (scored for scored in card.stages if scored.stage not in card.excused):
        result = scored.result
        waiting = "" if is_final(result) else " ".join(reasons_to_look(result))
        remark = "" if waiting else " ".join(result.review)
        most = result.max_score if result.stage else None
        found.append(Grade(scored.stage, known_score(result), most, waiting, remark, scored.spent))
    return found


def term_view(
    course: Course,
    stages: Sequence[str],
    people: Sequence[Person],
    grades: Grades,
    missing: dict[str, list[str]],
) -> TermView:
    rule = term_formula(course, sum_formula(course, stages))
    has_roster = any(person.rosters for person in people)
    placed = {p.key for p in people if (p.rosters if has_roster else not p.doubt)}
    rivals, rows = find_unplaced_work(people, grades, stages, placed), []
    labels = {person.key: person.label for person in people}
    for person in people:
        own, lacking = grades.get(person.key, ()), missing.get(person.key, [])
        found = compute_total(own, rule)
        others = [other.label for other in rivals.get(person.key, ())]
        others += [labels[key] for key in person.may_be]
        if others and not found.waiting:
            found = replace(found, waiting=format_note("may_have_more", people=others))
        if own or lacking:
            cells = {name: _cell(own, parts) for name, parts in rule.assignments.items()}
            used = sum(grade.free_days for grade in own)
            rows.append(TermRow(person, cells, found, lacking, used))
    free = course.settings.late.free_days if course.settings.late else 0
    titles = {assignment.name: assignment.title for assignment in course.assignments}
    headings = [titles[name] for name in rule.assignments]
    return TermView(rule, rule_line(course, rule), headings, rows, free)


def _cell(grades: Sequence[Grade], rule: TotalFormula) -> float | str:
    found = compute_total(grades, rule)
    if found.score is None:
        return "excused"
    has_work = any(grade.stage in rule.points and not grade.excused for grade in grades)
    return "held" if found.waiting else found.score if has_work else "missing"


def rule_line(course: Course, rule: TotalFormula) -> str:
    weights = rule.weights or rule.points
    parts = ", ".join(f"`{stage}` ({number(weight)})" for stage, weight in weights.items())
    line = f"The total is the weighted mean of {parts}. A missing stage counts 0."
    if rule.drop and len(weights) > 1:
        dropped = min(rule.drop, len(weights) - 1)
        lowest = f"{dropped} grades" if dropped > 1 else "grade"
        line += f" Left out for each student: the lowest {lowest}."
    if others := [f"`{s.name}`" for s in course.assignments if s.name not in weights]:
        line += f" Not in it: {', '.join(others)}."
    return line


@dataclass(frozen=True)
class AssignmentGrade:
    name: str
    title: str
    verdict: str  # such as: 27 of 30 points
    remarks: list[str]  # sentences on how that came about

    def lines(self) -> list[str]:
        return [f"{self.title}: {self.verdict}", *self.remarks]


def assignment_grades(course: Course, card: StudentScores) -> dict[str, AssignmentGrade]:
    """Return the grade of each multi-part assignment that the student has scored work for."""
    found: dict[str, AssignmentGrade] = {}
    for assignment in course.settings.assignments:
        parts = course.handed_in_with(assignment.stages[0])
        results = [one.result for one in card.stages if one.stage in parts]
        if not (results and parts[1:]):
            continue
        rule, remarks = sum_formula(course, parts), []
        rule.points.update({r.stage: r.max_score for r in results if r.stage})
        grade = compute_total(grades_of([card])[card.person.key], rule)
        counted = [result for result in results if not result.excused]
        if days := max((result.late_days for result in counted), default=0):
            cost = count(round(sum(result.late_penalty for result in counted), 2), "point")
            remarks.append(f"It is {count(days, 'day')} late, which costs {cost}.")
        if free_days := max((result.free_days for result in counted), default=0):
            remarks.append(f"It uses {count(free_days, 'free late day')}.")
        for part in map(course.stage, parts):
            if part.name in grade.missing:
                remarks.append(f"Nothing was handed in for {part.title}, which counts 0.")
            elif part.name in card.excused and grade.score is not None:
                remarks.append(f"{part.title} is excused, so the other parts count for it.")
        if grade.score is None:
            verdict = "Excused"
        else:
            verdict = "No score yet" if grade.waiting else points(grade.score, rule.out_of)
        whole = AssignmentGrade(assignment.name, assignment.title, verdict, remarks)
        found |= dict.fromkeys(parts, whole)
    return found
