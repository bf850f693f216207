"""Run the public checks on a student's saved files, for `guesskit check` and `status`."""

import time
from collections.abc import Iterator
from contextlib import nullcontext, suppress
from functools import partial
from pathlib import Path

from rich.console import Console

from guesskit._util.errors import GuesskitError, error_at
from guesskit.checking.grade import Grader, open_grader
from guesskit.course.model import REPAIRABLE, Course, Stage
from guesskit.intake.readers import Work
from guesskit.intake.stages import FoundStage, choose_stages_by_grading, read_clues
from guesskit.reports.markup import printable
from guesskit.reports.plain_text import trace_text
from guesskit.reports.terminal.console import StageProgress, print_progress, print_stage
from guesskit.results.records import ExerciseResult
from guesskit.student.folder import (
    LessonFile,
    code_files,
    lesson_files,
    load_student_course,
    no_lessons,
    read_file,
    say,
)
from guesskit.student.hints import HintState, load_state, pack_holder


def file_to_check(place: Path, chosen: Path | None) -> Path:
    """Return `place` if it is a file. For a folder, return the lesson that was last worked on."""
    if not place.exists():
        for stage in load_student_course(chosen, Path()).graded_stages:
            if place.name in stage.exercise_names:
                raise GuesskitError(
                    f"`{place.name}` is an exercise, and this command takes a file. Give "
                    f"{stage.hand_in}, or nothing to check the lesson that you saved last."
                )
        raise error_at(place, None, "cannot be read (No such file or directory).")
    if not place.is_dir():
        return place
    course = load_student_course(chosen, place)
    if not (files := lesson_files(course, place, partial(find_stages, course))):
        raise no_lessons(place)
    if begun := [file.path for file in files if file.written]:
        return max(begun, key=lambda path: path.stat().st_mtime)
    return min(files, key=lambda file: course.graded_stages.index(file.stage)).path


def check_file(file: Path, chosen: Path | None, steps: bool = False) -> bool:
    """Check one file, print the results, and return whether everything passes.

    `chosen` is the folder that `--course` names. With `steps`, print failing cases line by line.
    """
    course = load_student_course(chosen, file.parent)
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
    state = load_state(pack_holder(file.parent), HintState())
    for stage, results in zip(stages, graded, strict=True):
        if state.repairs:
            from guesskit.student.repairs import add_known_repair, file_digest

            results = [add_known_repair(file_digest(work), result, state) for result in results]
        print_stage(stage.title, results)
        repairable = {exercise.name for exercise in stage.of_kind(*REPAIRABLE)}
        failing = [r for r in results if r.rules and not r.is_done and r.name in repairable]
        if failing and not failing[0].repair:
            say(f"To look for the line that is wrong: guesskit hint {failing[0].name}")
        for case in (result.evidence for result in results if steps):
            if case and case.trace:
                say(f"\n{case.call}, step by step\n{trace_text(case.trace)}")
    return all(result.is_done for results in graded for result in results)


def stages_of(course: Course, work: Work) -> list[Stage]:
    """Return the stages that a file answers. Its code is run only if its names do not tell."""
    clues = read_clues(course, work)
    found = find_stages(course, work) if clues.needs_facts else clues.named
    return [one.stage for one in found]


def find_stages(course: Course, work: Work, grader: Grader | None = None) -> list[FoundStage]:
    """Decide which stages a file answers, as `guesskit grade` does, but by the public checks."""
    clues = read_clues(course, work)
    if not (clues.needs_facts or clues.is_starter):
        return clues.named
    with nullcontext(grader) if grader else open_grader(course, public_only=True) as grader:
        facts = {s.name: grader.facts(s) for s in course.graded_stages if clues.needs_facts}
        grade = partial(grader.grade, cells=work.cells, files=work.files)
        return choose_stages_by_grading(clues, facts, grade)


def check_work(course: Course, stages: list[Stage], work: Work) -> list[list[ExerciseResult]]:
    """Run the public checks of these stages on a file's contents, and return each one's results."""
    with open_grader(course, stages=stages, public_only=True) as grader:
        if not course.is_pack:
            grader.verify(*stages)
        return [grader.grade(stage, work.cells, files=work.files) for stage in stages]


def check_every_save(place: Path, chosen: Path | None) -> None:
    """Check a file, or any file in a folder, each time it is saved, until Ctrl-C."""
    with suppress(KeyboardInterrupt):
        for file in _saves(place, chosen):
            Console(force_jupyter=False).clear()
            say(f"{file}, at {time.strftime('%H:%M:%S')}\n")
            try:
                check_file(file, chosen)
            except GuesskitError as error:  # The next save may mend it.
                say(str(error))
            say("\nWatching. Save to check again; press Ctrl-C to stop.")
    say("\nStopped watching.")


def _saves(place: Path, chosen: Path | None) -> Iterator[Path]:
    """Yield the file to check first, and then each file as it is saved.

    Polling by name sees an editor that saves by renaming, and works on network drives.
    """
    checked = previous = _stamps(place)
    yield file_to_check(place, chosen)
    while True:
        time.sleep(0.15)
        now = _stamps(place)
        # A file that is still growing, or is empty or gone, is in the middle of being saved.
        saved = [p for p, stamp in now.items() if stamp == previous.get(p) != checked.get(p)]
        previous = now
        if saved:
            checked = checked | {path: now[path] for path in saved}
            yield max(saved, key=now.__getitem__)


def _stamps(place: Path) -> dict[Path, tuple[int, int, int]]:
    """Return the time, size and inode of each watched file that is not empty."""
    stamps = {}
    for path in code_files(place) if place.is_dir() else [place]:
        with suppress(OSError):
            if (status := path.stat()).st_size:
                stamps[path] = status.st_mtime_ns, status.st_size, status.st_ino
    return stamps


def show_status(folder: Path, chosen: Path | None) -> None:
    """Print how far the student has got in each stage, going by the saved files in a folder."""
    course = load_student_course(chosen, folder)
    stages = course.settings.stages
    with open_grader(course, public_only=True) as grader:
        files = lesson_files(course, folder, partial(find_stages, course, grader=grader))
        if not files and not any(_named_for(stage, folder) for stage in stages):
            raise no_lessons(folder)
        progress = [_progress(grader, stage, files, folder) for stage in stages]
    print_progress(course.settings.title, progress)


def _progress(grader: Grader, stage: Stage, files: list[LessonFile], folder: Path) -> StageProgress:
    """Grade each copy of a stage's lesson that has answers, and report the best."""
    copies = [file for file in files if file.stage is stage]
    if not copies:
        return _without_answers(grader.course, stage, folder)
    copies = [file for file in copies if file.written] or copies[:1]
    results = {f.path: grader.grade(stage, f.work.cells, files=f.work.files) for f in copies}
    best = max(copies, key=lambda f: round(sum(r.score for r in results[f.path]), 2))
    name = best.path.name
    notes = [f"{name}: {note}" for note in best.work.notes]
    if others := [file.path.name for file in copies if file is not best]:
        notes.append(f"{name} counts here. Answers are also in {', '.join(others)}.")
    return StageProgress(stage, name, results[best.path], notes)


def _without_answers(course: Course, stage: Stage, folder: Path) -> StageProgress:
    """Return the progress of a stage for which no file has any exercise, with a note on why."""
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
