"""Say which final scores a run has changed or removed. They may already be in the LMS."""

from guesskit.gradebook.entries import Grade
from guesskit.gradebook.students import Student
from guesskit.reports.wording import number


def changed_scores(
    before: list[Grade], after: list[Grade], students: dict[str, Student]
) -> list[str]:
    now = {(grade.student, grade.stage): grade for grade in after}
    lines = []
    for old in before:
        if old.waiting or old.score is None:
            continue
        new = now.get((old.student, old.stage))
        if new is None:
            change = "is removed, because the work is no longer there"
        elif new.waiting or new.score is None:
            change = "now waits for a person"
        elif new.score != old.score:
            change = f"becomes {number(new.score)}"
        else:
            continue
        lines.append(f"{students[old.student].label}, {old.stage}: {number(old.score)} {change}")
    return lines
