"""Gather what a student's feedback shows: their results, their code, and their saved output."""

from functools import cache, partial

from guesskit.course.lessons.summary import layout_of, lesson_digests
from guesskit.course.model import Course
from guesskit.gradebook.scoring.scores import StageScore, StudentScores
from guesskit.gradebook.scoring.which_copy_counts import Attempt
from guesskit.gradebook.storage.blobs import BlobStore
from guesskit.instructor.storing import kept_uploads
from guesskit.intake import files
from guesskit.program.alignment import LessonAlignment
from guesskit.reports.html.pages import StageFeedback
from guesskit.reports.student_work import (
    CodeListing,
    SavedCell,
    own_listings,
    saved_cells,
    with_modules,
)
from guesskit.reports.totals import assignment_grades


def files_of(contents: BlobStore, attempt: Attempt) -> dict[str, bytes]:
    """Return the files that came with an attempt, by path, with zips opened."""
    uploads = kept_uploads(contents, contents.work(attempt.submission.work) or {"files": []})
    found = (pair for upload in uploads for pair in files.contents(upload.file))
    return {file.path: data for file, data in found if isinstance(data, bytes)}


def uploaded_file(contents: BlobStore, attempt: Attempt) -> tuple[str, bytes] | None:
    """Its path in the download, and its bytes: a zip, if it was in one. None if it was not kept."""
    for file in (contents.work(attempt.submission.work) or {"files": []})["files"]:
        if "digest" in file and f"{attempt.copy.file}/".startswith(f"{file['path']}/"):
            return file["path"], contents.original(file["digest"])
    return None


class StudentViews:
    def __init__(self, course: Course, contents: BlobStore) -> None:
        self._course, self._contents = course, contents
        self._stages = {stage.name: stage for stage in course.graded_stages}
        self._lesson = cache(lambda name: lesson_digests(course, self._stages[name]))

    def of(self, card: StudentScores) -> list[StageFeedback]:
        """Return a view of each of the card's scores, in their order."""
        grades = assignment_grades(self._course, card)
        return [
            StageFeedback(
                scored.for_student(),
                grades.get(scored.stage),
                f"{scored.code} {scored.graded_under} {scored.work}",
                partial(self._code_of, scored),
                partial(self._saved_answers, scored),
            )
            for scored in card.stages
        ]

    def _code_of(self, scored: StageScore) -> list[CodeListing]:
        if not scored.code:
            return []
        cells = with_modules(*self._contents.program(scored.code))
        lesson = self._lesson(scored.stage) if scored.stage in self._stages else ()
        return list(own_listings(cells, lesson, scored.result.lines))

    def _saved_answers(self, scored: StageScore) -> dict[str, list[SavedCell]]:
        """Return what was saved in the cells of each answer that a person marks, and no others."""
        stage = self._stages.get(scored.stage)
        if not (stage and stage.of_kind("written") and scored.code and scored.attempt):
            return {}
        data = files_of(self._contents, scored.attempt).get(scored.attempt.copy.file, b"")
        saved = {n: cell for n, cell in saved_cells(data).items() if cell.output or cell.pictures}
        if not saved:
            return {}
        places = LessonAlignment(layout_of(self._course, stage), self._contents.cells(scored.code))
        return {
            exercise.name: [
                saved[c.number] for c in places.answer(exercise.name) if c.number in saved
            ]
            for exercise in stage.of_kind("written")
        }
