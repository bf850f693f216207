"""`guesskit status`: progress through the course, from the saved files."""

from functools import partial
from pathlib import Path

from guesskit._util.errors import GuesskitError
from guesskit.checking.grade import Grader, with_grader
from guesskit.course.model import Course, Stage
from guesskit.gradebook.scoring.which_copy_counts import Graded, best
from guesskit.reports.terminal.console import StageProgress, print_progress
from guesskit.student.check import find_stages, students_course
from guesskit.student.folder import LessonFile, code_files, lesson_files, no_lessons, read_file


def show_status(folder: Path, chosen: Path | None) -> None:
    course = students_course(chosen, folder)

    def work(grader: Grader) -> list[StageProgress]:
        files = lesson_files(course, folder, partial(find_stages, course, grader=grader))
        if not files and not any(_named_for(stage, folder) for stage in course.settings.stages):
            raise no_lessons(folder)
        return [_progress(grader, stage, files, folder) for stage in course.settings.stages]

    print_progress(course.settings.title, with_grader(course, work, public_only=True))


def _progress(grader: Grader, stage: Stage, files: list[LessonFile], folder: Path) -> StageProgress:
    copies = [file for file in files if file.stage is stage]
    if not copies:
        return _without_answers(grader.course, stage, folder)
    rivals = [file for file in copies if file.written] or copies[:1]
    results = {f.path: grader.grade(stage, f.work.cells, files=f.work.files) for f in rivals}
    counts = best([Graded(f, tuple(r.score for r in results[f.path])) for f in rivals]).copy
    name = counts.path.name
    notes = [f"{name}: {note}" for note in counts.work.notes]
    if others := [file.path.name for file in rivals if file is not counts]:
        notes.append(f"{name} counts here. Answers are also in {', '.join(others)}.")
    return StageProgress(stage, name, results[counts.path], notes)


def _without_answers(course: Course, stage: Stage, folder: Path) -> StageProgress:
    for path in _named_for(stage, folder):
        try:
            read_file(course, path)
        except GuesskitError as error:
            return StageProgress(stage, path.name, notes=[str(error)])
        empty = f"{path.name} defines none of its exercises. `guesskit reset NAME FILE` adds one."
        return StageProgress(stage, path.name, notes=[empty] if stage.exercises else [])
    return StageProgress(stage, None)


def _named_for(stage: Stage, folder: Path) -> list[Path]:
    return [path for path in code_files(folder) if path.stem == Path(stage.hand_in).stem]
