"""Tell whether a notebook's saved file holds the code that its kernel ran.

Source is compared as syntax trees, because bytecode also depends on layout and on the lines around.
Where the file or a function's source cannot be known, nothing is claimed.
"""

import ast
import builtins
import inspect
import linecache
import os
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from types import FunctionType
from typing import Any

from guesskit.course import source
from guesskit.course.model import Stage
from guesskit.intake.notebooks import read_notebook
from guesskit.intake.work import Unreadable
from guesskit.program.program import Program, read_program
from guesskit.program.statements import read_cell
from guesskit.program.syntax import parse_cell
from guesskit.text import decode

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
                "notebook. If you changed a cell after you last ran it, run it again."
            )
        if self.absent:
            lines.append(
                f"{_listed(self.absent)} {_is(self.absent)} only in the kernel's memory, not in "
                "the file. Save the notebook. If you deleted a cell that your answers need, put "
                "it back with Edit → Undo Cell Operation, or write it again."
            )
        return [*lines, "Only the saved file is graded. Run `check()` again before you hand it in."]


def unsaved(stage: Stage, namespace: Namespace) -> Unsaved | None:
    """How this notebook's file differs from the kernel, in what the stage's answers depend on."""
    if str(namespace.get("__file__", "")).endswith(".py"):  # an editor runs a script's cells
        return None
    try:
        candidates = _this_notebook(stage, namespace)
        found = [_compare(path.name, saved, stage, namespace) for path, saved in candidates]
    except (ValueError, RecursionError):  # code too odd to compare
        return None
    return found[0] if found and all(each.changed or each.absent for each in found) else None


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
    sources = (saved.cells[s.code.co_filename].source for s in saved.statements if s.binds)
    return bool(saved.functions & set(stage.exercise_names)) and any(
        text.strip() in ran for text in sources
    )


def _compare(file: str, saved: Program, stage: Stage, namespace: Namespace) -> Unsaved:
    found = Unsaved(file, [], [])
    unreadable = {name for _, part in saved.broken for name in part.names}
    varying = {name for statement in saved.statements for name in statement.changes}
    known = unreadable.union(varying, *(statement.binds for statement in saved.statements))
    for name, ran in _needed(stage, namespace):
        versions = _versions(saved, name)
        if name not in known:
            if ran or "*" not in known:
                found.absent.append(name)
        elif ran and not versions and name in unreadable:
            found.changed.append(name)
        elif ran and versions and isinstance(versions[-1], ast.FunctionDef | ast.ClassDef):
            if _meaning(ran) != _meaning(versions[-1]):
                found.changed.append(name)
        elif name not in varying and _is_other_constant(versions, namespace[name]):
            found.changed.append(name)
    return found


def _needed(stage: Stage, namespace: Namespace) -> Iterator[tuple[str, ast.stmt | None]]:
    """The exercises and the global names that they reach, each with the definition that ran."""
    waiting, seen = stage.exercise_names, set()
    shell = getattr(builtins, "get_ipython", lambda: None)()
    provided = getattr(shell, "user_ns_hidden", {})  # IPython's own, such as exit and open
    while waiting:
        name = waiting.pop(0)
        if name in seen or name not in namespace or name.startswith("__"):
            continue
        if name in provided and provided[name] is namespace[name]:
            continue
        seen.add(name)
        node = _definition(name, namespace)
        yield name, node
        for statement in read_cell(ast.unparse(node))[0] if node else ():
            waiting += sorted(statement.reads)


def _definition(name: str, namespace: Namespace) -> ast.stmt | None:
    """The `def` or `class` that gave a name its value, from the kernel's memory of its cells."""
    value = namespace[name]
    for part in vars(value).values() if isinstance(value, type) else [value]:
        function = inspect.unwrap(part) if callable(part) else None
        if isinstance(function, FunctionType) and function.__globals__ is namespace:
            code = function.__code__
            for node in parse_cell("".join(linecache.getlines(code.co_filename)))[0]:
                lines = range(source.first_line(node), (node.end_lineno or 0) + 1)
                if getattr(node, "name", None) == name and code.co_firstlineno in lines:
                    return node
    return None


def _versions(saved: Program, name: str) -> list[ast.stmt | None]:
    """The file's statements that give a name its value. None for one inside another."""
    versions = []
    for statement in saved.statements:
        if name in statement.binds:
            nodes = parse_cell(saved.cells[statement.code.co_filename].source)[0]
            here = [node for node in nodes if node.lineno == statement.line]
            versions.append(here[0] if len(here) == 1 else None)
    return versions


def _meaning(definition: ast.stmt) -> str:
    """The definition without its comments, docstrings and layout."""
    tree = ast.parse(ast.unparse(definition))  # a copy
    for node in ast.walk(tree):
        if isinstance(node, ast.FunctionDef | ast.ClassDef | ast.For | ast.While | ast.If):
            node.body = [line for line in node.body if not _does_nothing(line)]
    return ast.dump(tree)


def _does_nothing(node: ast.stmt) -> bool:
    is_constant = isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)
    return is_constant or isinstance(node, ast.Pass)


def _is_other_constant(versions: list[ast.stmt | None], value: object) -> bool:
    match versions:
        case [ast.Assign([ast.Name()], ast.Constant(saved))]:
            return type(saved) is not type(value) or saved != value
    return False


def _listed(names: list[str]) -> str:
    *others, last = [f"`{name}`" for name in names]
    return f"{', '.join(others)} and {last}" if others else last


def _is(names: list[str]) -> str:
    return "is" if len(names) == 1 else "are"
