"""Find the notebook that a kernel is running, and compare its saved file with what has run.

Colab has no public way to get the open notebook. This is the one module that uses its private one.
"""

import json
import os
import sys
from collections.abc import Callable, Collection
from contextlib import suppress
from importlib import import_module
from pathlib import Path
from typing import Any

from guesskit._util.errors import GuesskitError
from guesskit._util.text import decode
from guesskit._util.words import join_names
from guesskit.checking.backends.kernel import Saved, history
from guesskit.checking.reference.recording import recorded_facts
from guesskit.course.lessons.cells import cell_digest
from guesskit.course.lessons.summary import load_summary, needs_layout
from guesskit.course.model import NAMED, Course, Stage
from guesskit.intake.companion_files import choose_companions, list_neighbours
from guesskit.intake.files import Unreadable, file_on_disk
from guesskit.intake.misplaced_answers import unwrap_writefile
from guesskit.intake.readers import Work, read_notebook
from guesskit.intake.stages import choose_stages_by_grading, read_clues, stages_in
from guesskit.program.cells import Cell
from guesskit.program.colab_setup import without_setup
from guesskit.program.program import Program, ValueOrigins, read_program
from guesskit.program.selection import student_statements
from guesskit.reports.notebook import Output, warning_output
from guesskit.reports.wording import with_colabs_menus
from guesskit.results.records import ExerciseResult

Namespace = dict[str, Any]
Grade = Callable[[Stage], list[ExerciseResult]]

_CHANGED = (
    "The saved {} not what ran. Save the notebook. If you changed a cell after you last ran it, "
    "or ran cells out of order, choose Kernel → Restart Kernel and Run All Cells."
)
_ABSENT = (
    "{} only in the kernel's memory, not in the file. Save the notebook. If you deleted a cell "
    "that your answers need, put it back with Edit → Undo Cell Operation, or write it again."
)
# A closed tab, or an editor on a Colab runtime, never answers. Only the first wait is long.
_SECONDS, _SECONDS_AFTER_SILENCE = 15, 2
_was_silent = False


def in_colab() -> bool:
    return "google.colab" in sys.modules  # Colab's kernel is a class of that package.


def page_in_colab() -> tuple[str, list[Cell]] | None:
    """Return the notebook that is open in Colab, as JSON and as cells, or None without a reply."""
    global _was_silent
    seconds = _SECONDS_AFTER_SILENCE if _was_silent else _SECONDS
    with suppress(Exception):  # A private interface may change in any way.
        message = import_module("google.colab._message")
        reply = message.blocking_request("get_ipynb", request="", timeout_sec=seconds)
        _was_silent = reply is None
        return (text := json.dumps(reply["ipynb"])), read_notebook(text).cells
    return None


def _cells_on_the_page() -> list[Cell] | None:
    return page[1] if (page := page_in_colab()) else None


def unsaved_warning(stage: Stage, namespace: Namespace) -> Output | None:
    """Return a warning if the saved notebook differs from the kernel in what answers depend on.

    If the notebook's file cannot be found, there is no warning.
    """
    if str(namespace.get("__file__", "")).endswith(".py"):  # An editor is running a script's cells.
        return None
    try:
        if in_colab():
            cells = _cells_on_the_page()
            candidates = [(Path("notebook"), read_program(cells))] if cells else []
        else:
            candidates = this_notebook(stage, namespace)
    except (ValueError, RecursionError):  # The code is too odd to compare.
        return None
    advice = " Run `check()` again before you hand it in."
    found = [
        difference_warning(path.name, saved, stage.exercise_names, namespace, advice)
        for path, saved in candidates
    ]
    return found[0] if found and all(found) else None


def difference_warning(
    file: str,
    saved: Program,
    names: list[str],
    namespace: Namespace,
    advice: str = "",
    lesson: Collection[str] = (),
) -> Output | None:
    """Return a warning if a saved file differs from the kernel in what these names depend on.

    Cells and statements whose digests are in `lesson` are not compared.
    """
    with suppress(ValueError, RecursionError):  # The code is too odd to compare.
        ran = history(namespace)
        if lesson:
            saved, ran = (one.only(student_statements(one, lesson)) for one in (saved, ran))
        if lines := _differences(saved, ran, names, namespace):
            lines.append(f"Only the saved file is graded.{advice}")
            if in_colab():  # Its page is read whether or not it is saved.
                lines = [with_colabs_menus(one).replace(" Save the notebook.", "") for one in lines]
            return warning_output(f"The saved {file} differs from what ran", lines)
    return None


def _differences(
    saved: Program, ran: Program, answers: list[str], namespace: Namespace
) -> list[str]:
    """Return a warning for the names that the kernel has and the saved file lacks or changes."""
    changed, absent = [], []
    in_file, in_kernel = ValueOrigins(saved), ValueOrigins(ran)
    unreadable = {name for _, part in saved.broken for name in part.names}
    involved = ran.graph.with_dependencies(answers)
    involved = involved & ran.graph.bound & namespace.keys()
    for name in [*answers, *sorted(involved - set(answers))]:
        if name not in involved or in_file.of(name) == in_kernel.of(name):
            continue
        if name in saved.graph.bound | unreadable:
            changed.append(name)
        elif not saved.graph.affecting({"*", name}):
            absent.append(name)
    return [
        advice.format(f"{join_names(names, code=True)} {'is' if len(names) == 1 else 'are'}")
        for advice, names in ((_CHANGED, changed), (_ABSENT, absent))
        if names
    ]


def saved_work(stage: Stage, namespace: Namespace) -> Saved | None:
    """Return the cells and companion files of this notebook, or else of the stage's lesson."""
    if in_colab():
        return _work_in_colab(stage)
    with suppress(OSError, Unreadable, RecursionError):
        cells = _read_saved(path := _saved_path(stage, namespace)).cells
        return cells, choose_companions(cells, list_neighbours(path))[0]
    return None


def saved_cells(stage: Stage, namespace: Namespace) -> list[Cell] | None:
    """Return the cells of this notebook, or else of the stage's lesson."""
    if in_colab():
        return _cells_on_the_page()
    with suppress(OSError, Unreadable, RecursionError):
        return _read_saved(_saved_path(stage, namespace)).cells
    return None


def _saved_path(stage: Stage, namespace: Namespace) -> Path:
    found = this_notebook(stage, namespace)
    return found[-1][0] if found else Path(Path(stage.notebook).name)


def _work_in_colab(stage: Stage) -> Saved | None:
    if cells := _cells_on_the_page():
        modules = {path.name: file_on_disk(path, path.name) for path in Path().glob("*.py")}
        return cells, choose_companions(cells, modules)[0]  # Subfolders may hold a whole Drive.
    if stage.of_kind("cell"):
        raise GuesskitError(
            "check() reads this notebook's cells, and Colab's page did not send them. "
            "Keep its tab open, and run this cell again."
        )
    return None


def notebook_stage(
    pack: Course, namespace: Namespace, has_cells: bool, grade: Grade, trusts_names: bool = False
) -> Stage:
    """Return the stage that a running notebook or script is about.

    If its lesson is known, that decides. Otherwise its code does, as in grading, which may call
    `grade` to try a stage. `has_cells` is false for a script. With `trusts_names`, a stage is tried
    only if the code has no exercise's name.
    """
    is_unclear = len(pack.graded_stages) > 1 or needs_layout(pack.graded_stages[0])
    if is_unclear and in_colab() and (page := _cells_on_the_page()):
        work = unwrap_writefile(pack, Work(page))
        if shown := stages_in(pack, work.cells, name=work.name):
            return shown[0].stage
    live = [
        name
        for name, value in namespace.items()
        if not (callable(value) and str(getattr(value, "__module__", "")).startswith("guesskit"))
    ]
    # Lessons share cells, such as an import, so one that ran counts for less than an answer.
    defined = {s.name: sum(e.name in live for e in s.of_kind(*NAMED)) for s in pack.graded_stages}
    own = _stage_by_lesson(pack, namespace) if has_cells else None
    if own and defined[own.name] == max(defined.values()):
        return own
    # The history outlasts `%reset`, so it may hold an earlier lesson whose definitions are gone.
    ran = history(namespace)
    definitions = (s for s in ran.statements if s.kind == "definition")
    gone = {ran.cell_of(s).number for s in definitions if namespace.keys().isdisjoint(s.binds)}
    clues = read_clues(pack, Work([c for c in ran.cells if c.number not in gone]), live=live)
    if trusts_names and clues.named:
        return clues.named[0].stage
    facts = {stage.name: recorded_facts(pack, stage) for stage in pack.graded_stages}
    if found := choose_stages_by_grading(clues, facts, grade):
        return found[0].stage
    for stage in pack.graded_stages if has_cells else ():  # Its answers may not have been run.
        files = this_notebook(stage, namespace)
        if any(saved.answered.intersection(stage.exercise_names) for _, saved in files):
            return stage
    raise GuesskitError("There is nothing to check yet. Run the cells above, then this one.")


def _stage_by_lesson(pack: Course, namespace: Namespace) -> Stage | None:
    """Return the stage whose file name or lesson's cells best fit what the kernel has run.

    A stage made only of functions is never returned, since their names identify it better.
    """
    cells = namespace.get("_ih", ())
    ran = {cell_digest(without_setup(cell)) for cell in cells}
    name = Path(str(namespace.get("__vsc_ipynb_file__") or os.environ.get("JPY_SESSION_NAME"))).name
    stages = [s for s in pack.graded_stages if s.file or s.of_kind("function") != s.exercises]

    def evidence(stage: Stage) -> tuple[bool, int]:
        is_here = Path(stage.hand_in).parent.name in ("", Path.cwd().name)
        is_named = is_here and Path(stage.notebook).name == name
        writes = stage.file and any(f"'writefile', '{stage.module}'" in cell for cell in cells)
        return is_named or bool(writes), len(ran & {*load_summary(pack, stage).cells})

    if not stages:
        return None
    found = [evidence(stage) for stage in pack.graded_stages]
    best = pack.graded_stages[found.index(most := max(found))]
    return best if best in stages and most > (False, 0) and found.count(most) == 1 else None


def this_notebook(stage: Stage | None, namespace: Namespace) -> list[tuple[Path, Program]]:
    """Return this notebook's file, followed by any newer copy of it.

    The copies count because, after Save As, the kernel still has the notebook's old name.
    """
    names = namespace.get("__vsc_ipynb_file__"), os.environ.get("JPY_SESSION_NAME")
    with suppress(OSError, ValueError):
        alike = [
            (path, saved)
            for path in sorted(Path.cwd().glob("*.ipynb"))
            if stage
            and _mentions(path, stage)
            and (saved := saved_program(path))
            and _ran_here(saved, stage, namespace)
        ]
        for name in filter(None, names):
            # Some servers give the path from their own root; the kernel starts beside the file.
            for path in (Path(str(name)), Path(Path(str(name)).name)):
                if path.suffix == ".ipynb" and (saved := saved_program(path)):
                    time = path.stat().st_mtime
                    return [(path, saved), *(a for a in alike if a[0].stat().st_mtime > time)]
        return alike if len(alike) == 1 else []
    return []


def _mentions(path: Path, stage: Stage) -> bool:
    """Tell whether a file may name one of a stage's exercises. This is quicker than parsing it."""
    with suppress(OSError):
        text = decode(path.read_bytes(), "utf-8-sig")
        return any(name in text or not name.isascii() for name in stage.exercise_names)
    return False


def _read_saved(path: Path) -> Work:
    return read_notebook(decode(path.read_bytes(), "utf-8-sig"))


def saved_program(path: Path) -> Program | None:
    with suppress(OSError, Unreadable, RecursionError):
        if path.is_file() and not (work := _read_saved(path)).damaged:
            return read_program(work.cells)
    return None


def _ran_here(saved: Program, stage: Stage, namespace: Namespace) -> bool:
    """Tell whether a notebook is this stage's, and the kernel ran one of its definitions."""
    ran = {cell.strip() for cell in namespace.get("_ih", ())}  # `_ih` is IPython's history.
    sources = (saved.cell_of(s).source for s in saved.statements if s.binds)
    is_of_stage = not saved.graph.bound.isdisjoint(stage.exercise_names)
    return is_of_stage and any(text.strip() in ran for text in sources)
