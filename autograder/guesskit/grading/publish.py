"""Write every report from what the gradebook holds."""

from dataclasses import replace

from guesskit.course.model import Course
from guesskit.errors import GuesskitError
from guesskit.gradebook.entries import Grade
from guesskit.gradebook.fingerprint import fingerprint
from guesskit.gradebook.recorded_course import deadlines_digest
from guesskit.gradebook.scores import Scored, Scorer
from guesskit.gradebook.store import Gradebook
from guesskit.gradebook.students import Student
from guesskit.grading.leaderboard import leaderboards
from guesskit.integrations.systems import LMSS
from guesskit.reports.class_report import ClassReport, is_final, reasons_to_look
from guesskit.reports.files import known_score, write_files
from guesskit.reports.pages import write_pages
from guesskit.similarity.find import find_similar


def publish(course: Course, book: Gradebook) -> ClassReport:
    """A run's state goes from `read` to `graded` to `reported`."""
    scorer = Scorer(course, book, LMSS)
    everyone = scorer.everyone()
    book.set_fact("state", "graded")
    book.commit()
    code = {(s.result.student, s.result.stage): s.code for s in everyone}
    counted = {(student, stage): c for (student, stage), c in code.items() if stage and c}
    by_hand = {scored.result.student for scored in everyone if not scored.result.file}
    missing = [Student(key, name) for key, name in book.fact("missing", []) if key not in by_hand]
    report = ClassReport(
        course.settings.title,
        course.graded_stages,
        [scored.result for scored in everyone],
        missing=[student.label for student in missing],
        unmatched=book.fact("unmatched", []),
        missing_guards=book.fact("missing_guards", []),
        made_up=book.fact("made_up", False),
        notes=book.fact("notices", []) + scorer.notices + _out_of_date(course, book, counted),
        leaderboards=leaderboards(book, counted),
    )
    write_files(report, missing, book.folder)
    # Only now, so that nothing in the search for similar work can hold the grades back.
    similar = find_similar(course, counted, lambda *key: book.cells(counted[key]))
    report = replace(report, similar=similar)
    write_pages(report, book.folder)
    book.set_grades(map(_grade, everyone))
    book.set_fact("deadlines", deadlines_digest(course))
    book.set_fact("state", "reported")
    book.commit()
    return report


def refuse_unfinished(book: Gradebook, *states: str) -> None:
    if book.fact("state") not in states:
        raise GuesskitError(
            f"The last run in {book.folder} did not finish. Run `guesskit grade` again."
        )


def _out_of_date(course: Course, book: Gradebook, counted: dict[tuple[str, str], str]) -> list[str]:
    prints = {stage.name: fingerprint(course, stage) for stage in course.graded_stages}
    under = book.graded_under()
    old = {s for (_, s), code in counted.items() if under[s, code] not in (None, prints.get(s))}
    return [
        f"The course or guesskit has changed since `{stage}` was graded. Grade it again."
        for stage in sorted(old)
    ]


def _grade(scored: Scored) -> Grade:
    result = scored.result
    waiting = "" if is_final(result) else " ".join(reasons_to_look(result))
    remark = "" if waiting else " ".join(result.review)
    score, most = known_score(result), result.max_score
    return Grade(result.student, result.stage, score, most, waiting, scored.meant_for, remark)
