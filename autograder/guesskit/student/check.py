"""`guesskit check`: the public checks on one file, as check() runs them in a notebook."""

from functools import partial
from pathlib import Path

from guesskit._util.errors import GuesskitError, error_at
from guesskit.checking.grade import Grader, with_grader
from guesskit.checking.verification import verify
from guesskit.course.locate import PACK_FILE, PACK_FOLDER, pack_folder
from guesskit.course.model import Course, Stage
from guesskit.course.pack import load_pack
from guesskit.intake.stages import FoundStage, read_clues, settle
from guesskit.intake.work import Work
from guesskit.reports.markup import printable
from guesskit.reports.plain_text import trace_text
from guesskit.reports.terminal.console import print_stage
from guesskit.results.records import ExerciseResult
from guesskit.student.folder import lesson_files, no_lessons, read_file
from guesskit.student.output import say


def students_course(chosen: Path | None, near: Path) -> Course:
    """The chosen course or pack, else the pack that is nearest to a student's folder."""
    if chosen is None:
        return load_pack(pack_folder(near, Path.cwd()))
    if (chosen / PACK_FILE).is_file():
        return load_pack(chosen)
    if (chosen / PACK_FOLDER / PACK_FILE).is_file():
        return load_pack(chosen / PACK_FOLDER)
    from guesskit.course.load import load_course

    return load_course(chosen)


def file_to_check(place: Path, chosen: Path | None) -> Path:
    """A file itself. Of a folder, the lesson with answers that was saved last, else the first."""
    if not place.exists():
        for stage in students_course(chosen, Path()).graded_stages:
            if place.name in stage.exercise_names:
                raise GuesskitError(
                    f"`{place.name}` is an exercise, and this command takes a file. Give "
                    f"{stage.hand_in}, or nothing to check the lesson that you saved last."
                )
        raise error_at(place, None, "cannot be read (No such file or directory).")
    if not place.is_dir():
        return place
    course = students_course(chosen, place)
    if not (files := lesson_files(course, place, partial(find_stages, course))):
        raise no_lessons(place)
    if begun := [file.path for file in files if file.written]:
        return max(begun, key=lambda path: path.stat().st_mtime)
    return min(files, key=lambda file: course.graded_stages.index(file.stage)).path


def check_file(file: Path, chosen: Path | None, steps: bool = False) -> bool:
    """Print the results. Returns whether everything passes."""
    course = students_course(chosen, file.parent)
    work = read_file(course, file)
    for note in work.notes:
        print(f"Note: {printable(note)}")
    stages = stages_of(course, work)
    if not stages:
        for stage in course.settings.stages:
            if Path(stage.hand_in).stem == file.stem and not stage.exercises:
                print(f"{stage.title} has no graded exercises, so there is nothing to check.")
                return True
        example = course.graded_stages[0].exercises[0].name
        message = f"it defines none of the course's exercises, such as `{example}`."
        raise error_at(file, None, message)
    graded = check_work(course, stages, work)
    for stage, results in zip(stages, graded, strict=True):
        print_stage(stage.title, results)
        for case in (result.evidence for result in results if steps):
            if case and case.trace:
                say(f"\n{case.call}, step by step\n{trace_text(case.trace)}")
    return all(result.is_done for results in graded for result in results)


def stages_of(course: Course, work: Work) -> list[Stage]:
    clues = read_clues(course, work)
    found = find_stages(course, work) if clues.needs_facts else clues.named
    return [one.stage for one in found]


def find_stages(course: Course, work: Work, grader: Grader | None = None) -> list[FoundStage]:
    """Decide a file's stages as `guesskit grade` does, but by the public checks."""
    clues = read_clues(course, work)

    def run(grader: Grader) -> list[FoundStage]:
        facts = {s.name: grader.facts(s) for s in course.graded_stages if clues.needs_facts}
        return settle(clues, facts, lambda stage: grader.grade(stage, work.cells, files=work.files))

    if not (clues.needs_facts or clues.is_starter):
        return clues.named
    return run(grader) if grader else with_grader(course, run, public_only=True)


def check_work(course: Course, stages: list[Stage], work: Work) -> list[list[ExerciseResult]]:
    def check(grader: Grader) -> list[list[ExerciseResult]]:
        if not course.is_pack:
            verify(grader, *stages)
        return [grader.grade(stage, work.cells, files=work.files) for stage in stages]

    return with_grader(course, check, stages=stages, public_only=True)
