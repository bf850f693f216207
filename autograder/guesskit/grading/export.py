"""`guesskit export canvas|moodle|blackboard|d2l`: the reported grades, in the LMS's own file."""

from collections import Counter
from pathlib import Path

from guesskit.course.load import load_course
from guesskit.course.model import unknown
from guesskit.errors import GuesskitError
from guesskit.gradebook.entries import Grade
from guesskit.gradebook.recorded_course import recorded_course, refuse_changed_course
from guesskit.gradebook.roster import read_roster
from guesskit.gradebook.store import GRADEBOOK_FILE, open_gradebook
from guesskit.grading.publish import refuse_unfinished
from guesskit.integrations.systems import LMSS, lms_named
from guesskit.reports.files import GRADES_FILE, RESULTS_FILE, write_report
from guesskit.reports.lms import Filled, Wanted, fill


def export(
    system: str,
    results: Path,
    gradebook: Path,
    *,
    out: Path | None = None,
    column: str | None = None,
    stages: list[str] | None = None,
    scale: bool | None = None,
    provisional: bool = False,
) -> tuple[Path, Filled]:
    out = out or results / f"{system.lower()}-upload{gradebook.suffix or '.csv'}"
    inputs = [gradebook, *(results / name for name in (GRADEBOOK_FILE, RESULTS_FILE, GRADES_FILE))]
    if out.resolve() in [path.resolve() for path in inputs]:
        raise GuesskitError(f"{out} would be overwritten. Give --out another file.")
    with open_gradebook(results) as book:
        refuse_unfinished(book, "reported")
        if folder := recorded_course(book):
            refuse_changed_course(load_course(folder), book, stages)
        students, grades = book.students(), book.grades()
    lms = lms_named(system)
    assert lms, "there is a command only for each LMS that is listed"
    wanted = Wanted(lms, _points(grades, stages), column, scale, provisional)
    filled = fill(read_roster(gradebook, LMSS), wanted, students, grades)
    write_report(out, [filled.data])
    return out, filled


def _points(grades: list[Grade], stages: list[str] | None) -> dict[str, float]:
    points = {grade.stage: grade.max_score for grade in grades if grade.stage}
    if not points:
        raise GuesskitError("Nothing could be graded, so there is nothing to export.")
    if not stages and len(points) > 1:
        counts = Counter(grade.stage for grade in grades)
        listed = ", ".join(f"{name} ({counts[name]})" for name in points)
        raise GuesskitError(
            f"The results hold several stages: {listed}. Choose with --stage; "
            "repeat it to export their sum."
        )
    for name in stages or []:
        if name not in points:
            raise GuesskitError(unknown("graded stage", name, list(points)))
    return {name: points[name] for name in stages or points}
