"""Print the next hint for an exercise in a student's saved file, for `guesskit hint`."""

import re
from pathlib import Path

from guesskit._util.errors import GuesskitError
from guesskit.course.lessons.step_checks import stage_with_steps
from guesskit.course.model import Course, Stage
from guesskit.intake.readers import Work
from guesskit.reports import wording
from guesskit.reports.terminal.console import say
from guesskit.student.folder import lesson_files, load_student_course, read_file, working_folder
from guesskit.student.hints import HintState, load_state, next_hint, pack_holder, save_state


def print_next_hint(name: str, file: Path | None, chosen: Path | None) -> None:
    """Print an exercise's hints so far and one more. `chosen` is the folder of `--course`."""
    name, folder = name.strip().removesuffix("()"), file.parent if file else working_folder(None)
    course, top = load_student_course(chosen, folder), pack_holder(folder) or pack_holder(Path())
    stage = stage_with_steps(course, name) or course.exercise(name)[0]
    if not top:
        raise GuesskitError("Run this in your lessons' folder. `guesskit start` makes one.")
    state, known, note = load_state(top, HintState()), None, ""
    if work := read_file(course, file) if file else _last_saved(course, stage, name, folder):
        from guesskit.student.repairs import seek_in_file

        known, note = seek_in_file(course, stage, name, work, state)
    if note:
        say([_as_command(note), ""])
    output, advice = next_hint(course, name, state, known)
    save_state(top, state)
    text = _as_command(output.text).replace(f'`check("{name}")`', "`guesskit check`")
    if advice:
        text += f"\n\n{advice}\nThose lines are Python: run them in your lesson."
    say(text.expandtabs(4).split("\n"))


def _last_saved(course: Course, stage: Stage, name: str, folder: Path) -> Work | None:
    """Return the last saved file in which the student has begun an exercise, or its stage."""
    files = [file for file in lesson_files(course, folder) if file.stage.name == stage.name]
    files = [f for f in files if name in f.written] or [
        f for f in files if (f.written and name not in stage.exercise_names) or f.work.parts
    ]
    return max(files, key=lambda file: file.path.stat().st_mtime).work if files else None


def _as_command(text: str) -> str:
    """Replace each call of `hint` that a text suggests with the command that does the same."""
    before, _, after = map(re.escape, wording.hint_call("NAME").partition("NAME"))
    return re.sub(rf"(?<=`){before}(\w+){after}(?=`)", r"guesskit hint \1", text)
