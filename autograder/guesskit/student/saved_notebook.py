"""Tell whether a notebook's saved file holds the code that its kernel ran.

Where the file cannot be known, nothing is claimed.
"""

import json
import os
import sys
from contextlib import suppress
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import Any

from guesskit._util.errors import GuesskitError
from guesskit._util.text import decode
from guesskit.checking.backends.kernel import Saved, history
from guesskit.course.lessons.cells import cell_digest
from guesskit.course.lessons.summary import load_summary
from guesskit.course.model import Course, Stage
from guesskit.intake.companion_files import choose_companions, list_neighbours
from guesskit.intake.files import Unreadable, file_on_disk
from guesskit.intake.misplaced_answers import unwrap_writefile
from guesskit.intake.readers import Work, read_notebook
from guesskit.intake.stages import stages_in
from guesskit.program.cells import Cell
from guesskit.program.colab_setup import without_setup
from guesskit.program.program import Program, ValueOrigins, read_program
from guesskit.reports.notebook.colab_menus import with_colabs_menus

# A closed tab, or an editor on a Colab runtime, never answers. Only the first wait is long.
_SECONDS, _SECONDS_AFTER_SILENCE = 15, 2
_was_silent = False


def in_colab() -> bool:
    return "google.colab" in sys.modules  # its kernel is a class of that package


def cells_on_the_page() -> list[Cell] | None:
    """As they are now, whether saved or not. None if Colab does not tell."""
    global _was_silent
    seconds = _SECONDS_AFTER_SILENCE if _was_silent else _SECONDS
    with suppress(Exception):  # a private interface may change in any way
        message = import_module("google.colab._message")
        reply = message.blocking_request("get_ipynb", request="", timeout_sec=seconds)
        _was_silent = reply is None
        return read_notebook(json.dumps(reply["ipynb"])).cells
    return None


Namespace = dict[str, Any]


@dataclass(frozen=True)
class Unsaved:
    file: str
    changed: list[str]  # the file has another version of these
    absent: list[str]  # only the kernel has these

    def advice(self) -> list[str]:
        lines = []
        if self.changed:
            lines.append(
                f"The saved {_listed(self.changed)} {_is(self.changed)} not what ran. Save the "
                "notebook. If you changed a cell after you last ran it, or ran cells out of order, "
                "choose Kernel → Restart Kernel and Run All Cells."
            )
        if self.absent:
            lines.append(
                f"{_listed(self.absent)} {_is(self.absent)} only in the kernel's memory, not in "
                "the file. Save the notebook. If you deleted a cell that your answers need, put "
                "it back with Edit → Undo Cell Operation, or write it again."
            )
        if in_colab():  # its page is read, whether saved or not
            lines = [with_colabs_menus(line).replace(" Save the notebook.", "") for line in lines]
        return [*lines, "Only the saved file is graded. Run `check()` again before you hand it in."]


def unsaved(stage: Stage, namespace: Namespace) -> Unsaved | None:
    """How this notebook's file differs from the kernel, in what the stage's answers depend on."""
    if str(namespace.get("__file__", "")).endswith(".py"):  # an editor runs a script's cells
        return None
    try:
        if in_colab():
            cells = cells_on_the_page()
            candidates = [(Path("notebook"), read_program(cells))] if cells else []
        else:
            candidates = _this_notebook(stage, namespace)
        found = [_compare(path.name, saved, stage, namespace) for path, saved in candidates]
    except (ValueError, RecursionError):  # code too odd to compare
        return None
    return found[0] if found and all(each.changed or each.absent for each in found) else None


def saved_work(stage: Stage, namespace: Namespace) -> Saved | None:
    """What this notebook's file holds, with its modules. Failing that, the lesson's own file."""
    if in_colab():
        return _on_the_page(stage)
    paths = [path for path, _ in _this_notebook(stage, namespace)[-1:]]
    for path in paths or [Path(Path(stage.notebook).name)]:
        with suppress(OSError, Unreadable, RecursionError):
            cells = read_notebook(decode(path.read_bytes())).cells
            return cells, choose_companions(cells, list_neighbours(path))[0]
    return None


def _on_the_page(stage: Stage) -> Saved | None:
    if cells := cells_on_the_page():
        modules = {path.name: file_on_disk(path, path.name) for path in Path().glob("*.py")}
        return cells, choose_companions(cells, modules)[0]  # not a whole mounted Drive
    if stage.of_kind("cell"):
        raise GuesskitError(
            "check() reads this notebook's cells, and Colab's page did not send them. "
            "Keep its tab open, and run this cell again."
        )
    return None


def stage_on_the_page(pack: Course) -> Stage | None:
    """In Colab, the lesson that is open, whichever others have run in its kernel."""
    if not (in_colab() and (cells := cells_on_the_page())):
        return None
    work = unwrap_writefile(pack, Work(cells))
    return next((found.stage for found in stages_in(pack, work.cells, name=work.name)), None)


def own_stage(pack: Course, namespace: Namespace) -> Stage | None:
    """For a stage that its names may not tell: the one whose lesson the kernel has run most of."""
    cells = namespace.get("_ih", ())
    ran = {cell_digest(without_setup(cell)) for cell in cells}
    name = Path(str(namespace.get("__vsc_ipynb_file__") or os.environ.get("JPY_SESSION_NAME"))).name
    stages = [
        s for s in pack.graded_stages if len(s.of_kind("function")) < len(s.exercises) or s.file
    ]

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


def _this_notebook(stage: Stage, namespace: Namespace) -> list[tuple[Path, Program]]:
    """Its file, then any newer copy: after Save As, the kernel still has the old name."""
    names = namespace.get("__vsc_ipynb_file__"), os.environ.get("JPY_SESSION_NAME")
    with suppress(OSError, ValueError):
        alike = [
            (path, saved)
            for path in sorted(Path.cwd().glob("*.ipynb"))
            if (saved := _read(path)) and _ran_here(saved, stage, namespace)
        ]
        for name in filter(None, names):
            # Some servers give the path from their own root; the kernel starts beside the file.
            for path in (Path(str(name)), Path(Path(str(name)).name)):
                if path.suffix == ".ipynb" and (saved := _read(path)):
                    time = path.stat().st_mtime
                    return [(path, saved), *(a for a in alike if a[0].stat().st_mtime > time)]
        if len(alike) == 1:
            return alike
    return []


def _read(path: Path) -> Program | None:
    with suppress(OSError, Unreadable, RecursionError):
        if path.is_file() and not (work := read_notebook(decode(path.read_bytes()))).damaged:
            return read_program(work.cells)
    return None


def _ran_here(saved: Program, stage: Stage, namespace: Namespace) -> bool:
    """Whether it is this stage's, and the kernel ran one of its cells other than a bare call."""
    ran = {cell.strip() for cell in namespace.get("_ih", ())}  # IPython's history
    sources = (saved.cell_of(s).source for s in saved.statements if s.binds)
    return bool(saved.graph.bound & set(stage.exercise_names)) and any(
        text.strip() in ran for text in sources
    )


def _compare(file: str, saved: Program, stage: Stage, namespace: Namespace) -> Unsaved:
    found, ran = Unsaved(file, [], []), history(namespace)
    in_file, in_kernel = ValueOrigins(saved), ValueOrigins(ran)
    unreadable = {name for _, part in saved.broken for name in part.names}
    involved = ran.graph.reached(stage.exercise_names) & ran.graph.bound & namespace.keys()
    for name in [*stage.exercise_names, *sorted(involved - set(stage.exercise_names))]:
        if name not in involved or in_file.of(name) == in_kernel.of(name):
            continue
        if name in saved.graph.bound | unreadable:
            found.changed.append(name)
        elif not saved.graph.affecting({"*", name}):
            found.absent.append(name)
    return found


def _listed(names: list[str]) -> str:
    *others, last = [f"`{name}`" for name in names]
    return f"{', '.join(others)} and {last}" if others else last


def _is(names: list[str]) -> str:
    return "is" if len(names) == 1 else "are"
