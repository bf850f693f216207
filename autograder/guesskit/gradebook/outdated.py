"""Find the course that a folder was graded with, and refuse scores that no longer fit it."""

import sqlite3
from collections.abc import Collection, Iterable
from contextlib import suppress
from datetime import datetime
from functools import cache
from pathlib import Path

from guesskit._util.digests import digest
from guesskit._util.errors import GuesskitError
from guesskit.course.locate import COURSE_FILE, DEFAULT_COURSE, bundled_folder, nearest_course
from guesskit.course.model import Course
from guesskit.gradebook.fingerprint import matches_course
from guesskit.gradebook.scoring.reported import ScoreChange, compare_scores
from guesskit.gradebook.scoring.scores import Scorer, StudentScores
from guesskit.gradebook.storage.database import as_json
from guesskit.gradebook.storage.records import downloaded_stages, rows_of
from guesskit.gradebook.storage.store import Gradebook

_CHECKS_CHANGED = "The checks, rules or points of `{}` have changed since it was graded."
_NOT_GRADED_YET = (
    "A hand-in for `{}` has not been graded yet. If the course server has just received it, try "
    "again in a moment."
)
_POLICY_CHANGED = (
    "The deadlines, the late policy, the rule for attempts or guesskit itself has changed since "
    "the last run, and that moves a final score."
)


def recorded_course(book: Gradebook) -> Path | None:
    """Return the folder of the course that was last used here, unless it is gone."""
    if not (recorded := book.meta("course")):
        return None
    if (Path(recorded) / COURSE_FILE).is_file():
        return Path(recorded)
    return bundled_folder() if Path(recorded).name == DEFAULT_COURSE else None


def course_to_grade_with(book: Gradebook) -> Path | None:
    """Return the recorded course or else the nearest, and refuse to choose if they differ.

    Running `grade` from another directory must not regrade a class by other rules.
    """
    path, recorded, nearest = book.meta("course"), recorded_course(book), nearest_course()
    if recorded and nearest and recorded.resolve() != nearest.resolve():
        raise GuesskitError(
            f"{book.folder} was graded with the course in {recorded}, but the nearest one is in "
            f"{nearest}. Say which to use with --course."
        )
    if path and not recorded and not nearest:
        raise GuesskitError(f"The course is no longer in {path}. Give --course.")
    return recorded or nearest


def deadlines_digest(course: Course) -> str:
    """Return a digest of the settings that decide late penalties and which attempt counts."""
    settings = course.settings
    dues = [(course.handed_in_with(stage.name), stage.due) for stage in settings.stages]
    best = [one.name for one in course.assignments if course.attempts_for(one).counts == "best"]
    return digest(as_json([dues, settings.timezone, settings.late, settings.extensions, *best]))


def penalties_are_outdated(course: Course, book: Gradebook) -> bool:
    """Return whether the deadlines, as they apply now, would move a score that was final.

    If they would not, store their digest, so that the next call need not score the class.
    """
    current = deadlines_digest(course)
    if book.meta("deadlines") in (None, current):
        return False
    people = book.people()
    scorer = Scorer(course, book.records(), people, book.blobs)
    if _moved_scores(book, list(map(scorer.score, people))):
        return True
    with suppress(sqlite3.OperationalError):  # This only saves time, so read-only is fine.
        book.set_meta("deadlines", current)
    return False


def _moved_scores(book: Gradebook, students: Collection[StudentScores]) -> list[ScoreChange]:
    """Return the changes to final scores, except those that a newer hand-in explains."""

    def follows_hand_in(change: ScoreChange) -> bool:
        sent = book.receipts.of(change.person.rows) if change.old.at else []
        since = [
            r for r in sent if datetime.fromisoformat(r.at) >= datetime.fromisoformat(change.old.at)
        ]
        entries = book.entries([receipt.manifest for receipt in since]).values()
        return any(entry.stage == change.old.stage for own in entries for entry in own)

    _, changes = compare_scores(book, students, rows_of(one.person for one in students))
    return [change for change in changes if not follows_hand_in(change)]


def remember_scores_under_marks(course: Course, book: Gradebook) -> None:
    """Store what the checks give for the work that has manual scores, before it is graded again.

    A mark is held if a later run makes the checks give more than both this and the mark.
    """
    rows = {decision.row for decision in book.decisions().values() if decision.kind == "score"}
    people = book.people() if rows else []
    if marked := [person for person in people if not rows.isdisjoint(person.all_rows)]:
        with book.writing():
            scorer = Scorer(course, book.records(rows_of(marked)), people, book.blobs)
            scores = (score for person in marked for score in scorer.score(person).stages)
            found = {key: points for score in scores for key, points in score.under_marks.items()}
            book.set_meta("under_marks", found | scorer.records.under_marks)


def changed_stages(
    course: Course, students: Iterable[StudentScores], stages: Collection[str]
) -> list[str]:
    """Return those of the stages that have a score from an earlier state of the course."""
    used = {(s.stage, p) for one in students for s in one.stages for p in s.fingerprints if p}
    return [
        stage.name
        for stage in course.graded_stages
        if stage.name in stages
        and not all(matches_course(p, course, stage) for name, p in used if name == stage.name)
    ]


def refuse_outdated(
    course: Course, book: Gradebook, students: Collection[StudentScores], stages: Collection[str]
) -> None:
    """Raise an error if a `regrade` is needed before the students' scores can be used.

    Only their scores for `stages` are checked against the course. Renamed stages and changed late
    penalties are looked for in the whole gradebook.
    """
    again = f"Run `guesskit regrade {book.folder}`."
    refuse_renamed(course, book)
    for stage in changed_stages(course, students, stages):
        raise GuesskitError(f"{_CHECKS_CHANGED.format(stage)} {again}")
    for score in (score for one in students for score in one.stages if score.stage in stages):
        if score.awaits_run:
            if score.is_from_server:
                raise GuesskitError(f"{_NOT_GRADED_YET.format(score.stage)} {again}")
            raise GuesskitError(f"The grading of `{score.stage}` did not finish. {again}")
    if penalties_are_outdated(course, book):
        raise GuesskitError(f"{_POLICY_CHANGED} {again}")


def find_outdated(
    course: Course, book: Gradebook, students: Collection[StudentScores], stages: Collection[str]
) -> dict[str, str]:
    """Return why these stages need a `regrade`, by the key of each student whom that affects.

    The course server holds those students' grades, and leaves the others' grades final.
    """
    found, is_current = {}, cache(lambda name, old: matches_course(old, course, course.stage(name)))
    if book.meta("deadlines") not in (None, deadlines_digest(course)):
        changes = _moved_scores(book, students)
        found = {
            change.person.key: _POLICY_CHANGED for change in changes if change.new.stage in stages
        }
    for student in students:
        for score in (score for score in student.stages if score.stage in stages):
            if not all(is_current(score.stage, old) for old in score.fingerprints if old):
                found[student.person.key] = _CHECKS_CHANGED.format(score.stage)
    return {key: f"{why} Run `guesskit regrade {book.folder}`." for key, why in found.items()}


def refuse_renamed(course: Course, book: Gradebook) -> None:
    """Raise an error if a graded stage was renamed, which would orphan its work and decisions."""
    downloaded = downloaded_stages(book.downloads().values())
    for old in sorted(downloaded - {stage.name for stage in course.settings.stages}):
        for new in (stage for stage in course.graded_stages if stage.name not in downloaded):
            if book.blobs.exercises_of(old).intersection(new.exercise_names):
                raise GuesskitError(
                    f"{book.folder} knows the stage `{new.name}` as `{old}`. Put that name back, "
                    "and change its `title` instead; or grade into a new folder."
                )


def refuse_unfinished(book: Gradebook) -> None:
    """Raise an error if a run is still storing a download, or was stopped while it did.

    Some students' work would then be missing from any export.
    """
    for path in book.meta("unfinished", []):
        advice = f"Grade {path} again" if path else f"Run `guesskit regrade {book.folder}`"
        raise GuesskitError(f"A run in {book.folder} did not finish, or is still going. {advice}.")
