"""Record each score that the instructor is shown, so that a later run can list what changed."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace

from guesskit.gradebook.scoring.scores import StudentScores
from guesskit.gradebook.storage.records import Person, ReportedScore, ReportedState
from guesskit.gradebook.storage.store import Gradebook, Rows, now


@dataclass(frozen=True)
class ScoreChange:
    """A change to a score that was final, and so may already be in the LMS."""

    person: Person
    old: ReportedScore
    new: ReportedScore


def reported_scores(
    person: Person, reported: Mapping[int, list[tuple[int, ReportedScore]]]
) -> list[ReportedScore]:
    """Return the scores that were reported for any of a person's rows, oldest first."""
    found = dict(pair for row in person.rows for pair in reported.get(row, ()))
    return [found[number] for number in sorted(found)]


def record_scores(
    book: Gradebook, students: Iterable[StudentScores], rows: Rows = None
) -> list[ScoreChange]:
    """Store the scores that are new or have changed. Return the changes to final ones.

    If `rows` is given, only those rows' earlier scores are read, so it must cover the students.
    """
    new_scores, changes = compare_scores(book, students, rows)
    book.put_reported(new_scores)
    return changes


def compare_scores(
    book: Gradebook, students: Iterable[StudentScores], rows: Rows = None
) -> tuple[list[ReportedScore], list[ScoreChange]]:
    """Return the scores that differ from those last reported, and the changes to final ones."""
    reported, at, new_scores, changes = book.reported(rows), now(), [], []
    for student in students:
        person = student.person
        last = {score.stage: score for score in reported_scores(person, reported)}
        gone = {s: ReportedScore(0, s, "gone", None, old.max_score) for s, old in last.items()}
        for stage, new in (gone | _as_reported(student)).items():
            old = last.get(stage)
            if not old or replace(old, row=0, at="") != new:
                new_scores.append(replace(new, row=student.rows.get(stage, person.rows[0]), at=at))
                if old and old.final_points not in (None, new.final_points):
                    changes.append(ScoreChange(person, old, new))
    return new_scores, changes


def _as_reported(student: StudentScores) -> dict[str, ReportedScore]:
    """Return a score for each stage. An unreadable file holds any score below full marks."""
    found = {}
    for result, stage in ((score.result, score.stage) for score in student.stages):
        if result.stage:
            state: ReportedState = "untimed" if result.untimed else "final"
            state = "held" if result.provisional else state
            found[stage] = ReportedScore(0, stage, state, result.score, result.max_score)
        elif stage not in found:
            found[stage] = ReportedScore(0, stage, "held", None, 0)
        elif (found[stage].score or 0) < found[stage].max_score:
            found[stage] = replace(found[stage], state="held")
    return found | {stage: ReportedScore(0, stage, "excused", None, 0) for stage in student.excused}
