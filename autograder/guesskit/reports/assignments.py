"""A student's one grade for an assignment with several parts."""

from dataclasses import dataclass

from guesskit.course.model import Course
from guesskit.gradebook.scoring.scores import Card
from guesskit.gradebook.scoring.term_total import sum_rule, total
from guesskit.reports.term import grades_of
from guesskit.reports.wording import count, points


@dataclass(frozen=True)
class AssignmentGrade:
    name: str
    title: str
    verdict: str  # such as: 27 of 30 points
    remarks: list[str]  # sentences on how that came about

    def lines(self) -> list[str]:
        return [f"{self.title}: {self.verdict}", *self.remarks]


def assignment_grades(course: Course, card: Card) -> dict[str, AssignmentGrade]:
    """Return the grade of each multi-part assignment that the student has scored work for."""
    found: dict[str, AssignmentGrade] = {}
    for assignment in course.settings.assignments:
        parts = course.handed_in_with(assignment.stages[0])
        results = [one.result for one in card.scored if one.stage in parts]
        if not (results and parts[1:]):
            continue
        rule, remarks = sum_rule(course, parts), []
        rule.points.update({r.stage: r.max_score for r in results if r.stage})
        grade = total(grades_of([card])[card.person.key], rule)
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
