"""Carry out `submit()`: find the notebook or script that called it, and check that it is saved."""

import textwrap
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

from guesskit._util.errors import GuesskitError
from guesskit._util.text import decode_python
from guesskit.course.lessons.summary import lesson_digests
from guesskit.course.model import Course, Stage
from guesskit.course.pack import nearest_pack
from guesskit.intake.files import File
from guesskit.program.cells import Cell
from guesskit.program.program import Program, read_program
from guesskit.program.selection import student_statements
from guesskit.reports.markup import printable
from guesskit.reports.notebook import Output, warning_output
from guesskit.student import saved_notebook
from guesskit.student.notebook import has_cells, run_checks, show
from guesskit.student.saved_notebook import Namespace, in_colab, saved_program
from guesskit.student.submit.files import Selection, other_copies_warning, select
from guesskit.student.submit.links import looks_like_link
from guesskit.student.submit.steps import NOTHING_SENT, Unconfirmed, hand_in
from guesskit.student.unrun_cells import failed_cell, unrun_warning


def submit_from(namespace: Namespace, names: Sequence[str], assignment: str) -> None:
    """Hand in the work that has these global variables, with the files that `names` lists.

    A failure is shown and not raised, so that it does not stop Run All.
    """

    def display(output: Output) -> None:
        # The text is indented, or grading would take a saved line that begins with ✓ for the output
        # of check().
        show(textwrap.indent(output.text, " ") if has_cells() else f"{output.text}\n", output.html)

    try:
        if any(map(looks_like_link, [*names, assignment])):
            raise GuesskitError(
                "Never write your link in your work: whoever reads it there could act as you. "
                "Delete it, save, and run `submit()`, which asks for it."
            )
        paths = [Path(name) for name in names]
        hand_in(partial(_choose, nearest_pack(), namespace, paths, assignment), display)
    except GuesskitError as error:
        title = "There is no receipt" if isinstance(error, Unconfirmed) else NOTHING_SENT
        display(warning_output(title, [printable(str(error))]))


def _choose(pack: Course, namespace: Namespace, named: list[Path], assignment: str) -> Selection:
    """Return the running notebook or script, together with the files that the student named.

    A named notebook replaces the running one. If the running file has no code but calls of
    guesskit, the lessons beside it are chosen instead.
    """
    script = Path(str(namespace.get("__file__")))
    is_other = any(path.suffix == ".ipynb" for path in named)
    if script.suffix == ".py" and not is_other:
        if _has_own_code(read_program([Cell(0, decode_python(script.read_bytes()))])):
            return select(pack, [script, *named], assignment)
        return select(pack, named or [script.parent], assignment, only_lessons=not named)
    stage = _running_stage(pack, namespace)
    if in_colab() and not is_other:
        return _choose_in_colab(pack, stage, namespace, named, assignment)
    files = saved_notebook.this_notebook(stage, namespace)
    if is_other:
        files = [pair for pair in files if pair[0].resolve() in map(Path.resolve, named)]
    elif stage and not stage.notebook and Path(stage.module).is_file():
        return select(pack, [Path(stage.module), *named], assignment)
    elif not files and stage and (saved := saved_program(lesson := Path(stage.hand_in_name))):
        files = [(lesson, saved)]
    files = [(path, saved) for path, saved in files if stage or _has_own_code(saved)]
    if not files:
        name = assignment or (stage.name if stage and not named else "")
        return select(pack, named or [Path()], name, only_lessons=not named)
    # After Save As, the kernel still has the old name, and the copy is what ran.
    found = {
        path: _stale_warnings(pack, path.name, saved, stage, namespace) for path, saved in files
    }
    path = min(found, key=lambda path: bool(found[path]))
    warnings = found.pop(path)
    if found:
        warnings.append(other_copies_warning(path.name, [other.name for other in found]))
    return _with_warnings(select(pack, [path, *named], assignment), warnings)


def _choose_in_colab(
    pack: Course, stage: Stage | None, namespace: Namespace, named: list[Path], assignment: str
) -> Selection:
    if not (page := saved_notebook.page_in_colab()):
        raise GuesskitError(
            "Colab's page did not send this notebook. Keep its tab open, and run this cell again. "
            "Or download the notebook, open your link, and drop the file there."
        )
    data, saved = page[0].encode(), read_program(page[1])
    name = Path(stage.hand_in if stage else "notebook").with_suffix(".ipynb").name
    selection = select(pack, named, assignment, File(name, partial(bytes, data), len(data)))
    return _with_warnings(selection, _stale_warnings(pack, "notebook", saved, stage, namespace))


def _running_stage(pack: Course, namespace: Namespace) -> Stage | None:
    with suppress(GuesskitError):
        grade = partial(run_checks, pack, namespace=namespace)
        # Running the student's code may take a minute, and the deadline may be nearer than that.
        return saved_notebook.notebook_stage(pack, namespace, True, grade, trusts_names=True)
    return None


def _has_own_code(program: Program) -> bool:
    return bool(program.broken or student_statements(program, ()))


def _stale_warnings(
    pack: Course, name: str, saved: Program, stage: Stage | None, namespace: Namespace
) -> list[Output]:
    """Return a warning for each way in which the saved file is not what the kernel has run."""
    names, lesson = stage.exercise_names if stage else [], frozenset[str]()
    # The course does not list the answers' names, so every name is compared.
    if not stage or stage.of_kind("cell"):
        names = sorted(saved.functions.union(*(s.reads for s in saved.statements)))
        # A test cell may delete or replace an answer for a moment, and may not have been run.
        lesson = lesson_digests(pack, stage) if stage else lesson
    found = [saved_notebook.difference_warning(name, saved, names, namespace, lesson=lesson)]
    if stage:
        names = [exercise.name for exercise in stage.exercises if not exercise.dropped]
        found.append(unrun_warning(stage, names, namespace))
        failed = {cell.count: cell for n in names if (cell := failed_cell(n, namespace, stage))}
        found += [cell.output(cell.name) for cell in failed.values()]
    return [warning for warning in found if warning]


def _with_warnings(selection: Selection, warnings: list[Output]) -> Selection:
    return replace(selection, warnings=(*warnings, *selection.warnings))
