"""Read and run a stage's reference solution, with the solutions of the students' modules."""

import ast
import io
import os
import sys
from contextlib import redirect_stderr, redirect_stdout, suppress
from importlib.machinery import PathFinder
from pathlib import Path, PurePosixPath
from types import ModuleType

from guesskit._util import parsing
from guesskit.course import source
from guesskit.course.data_files import (
    reference_modules,
    solved_module,
    starter_files,
    working_in,
    write,
)
from guesskit.course.given import given_modules
from guesskit.course.lessons.cells import notebook_cells
from guesskit.course.locate import name_of
from guesskit.course.model import Course, Kind, Stage
from guesskit.course.source import FUNCTIONS, bound_by, is_stub


def reference_text(course: Course, stage: Stage) -> str:
    """Return the source of a stage's reference solution, converting a notebook to plain Python.

    The text may be empty, because a stage that is marked by hand needs no reference.
    """
    path = course.reference_file(stage)
    if path.suffix == ".py":
        return source.read_text(path) if path.exists() else ""
    texts = []
    for cell in notebook_cells(path):
        with suppress(SyntaxError):
            texts += [ast.unparse(parsing.parse(cell.text))] if cell.is_code else []
    return "\n".join(texts)


def reference_tree(course: Course, stage: Stage) -> ast.Module:
    path = course.reference_file(stage)
    is_file = path.suffix == ".py" and path.exists()
    return source.parse(path) if is_file else parsing.parse(reference_text(course, stage))


def imports_of(course: Course, stage: Stage) -> str:
    body = reference_tree(course, stage).body
    return "\n".join(ast.unparse(n) for n in body if isinstance(n, ast.Import | ast.ImportFrom))


def kinds_in(tree: ast.Module) -> dict[str, Kind]:
    found: dict[str, Kind] = {}
    for node in tree.body:
        is_lambda = isinstance(getattr(node, "value", None), ast.Lambda)
        is_function = is_lambda or isinstance(node, FUNCTIONS)
        for name in bound_by(node):
            if is_function or isinstance(node, ast.ClassDef):
                found[name] = "function" if is_function else "class"
            else:
                found.setdefault(name, "variable")
    return found


def written_parts(course: Course, stage: Stage) -> list[str]:
    """Return the exercises' functions, classes and public methods that the reference fills in.

    A student's blank one of these is an untouched starter. Any other may be blank on purpose.
    """
    names: list[str] = []
    for node in reference_tree(course, stage).body:
        if isinstance(node, (*FUNCTIONS, ast.ClassDef)) and node.name in stage.exercise_names:
            methods = [n for n in node.body if isinstance(n, FUNCTIONS) and n.name[0] != "_"]
            names += [] if is_stub(node) else [node.name]
            if isinstance(node, ast.ClassDef):
                names += [f"{node.name}.{method.name}" for method in methods if not is_stub(method)]
    return names


def load_reference(course: Course, stage: Stage, folder: Path) -> ModuleType:
    """Run a stage's reference solution and return it as a module, for a lesson's template.

    The code runs in `folder` with the stage's files. Its input is empty and its output is hidden.
    """
    write(reference_modules(course, stage), folder)
    module, tree = ModuleType(f"reference_solution.{stage.name}"), reference_tree(course, stage)
    if stage.of_kind("program", "cell"):  # what is no definition may ask, exit or need a shell
        tree.body = [node for node in tree.body if _only_defines(node)]
    os.environ.setdefault("MPLBACKEND", "agg")
    stdin, sys.stdin, unseen = sys.stdin, io.StringIO(), io.StringIO()
    sys.modules[module.__name__] = module  # a dataclass looks for it there
    try:
        with (
            given_modules(course),
            working_in(folder),
            redirect_stdout(unseen),
            redirect_stderr(unseen),
        ):
            return source.run_into(module, course.reference_file(stage), tree)
    finally:
        sys.stdin = stdin
        del sys.modules[module.__name__]


def _only_defines(node: ast.stmt) -> bool:
    if isinstance(node, ast.Assign):
        with suppress(ValueError):
            ast.literal_eval(node.value)
            return True
    return isinstance(node, (*FUNCTIONS, ast.ClassDef, ast.Import, ast.ImportFrom))


def modules_of(course: Course, stage: Stage, cells: list[str], started: list[str]) -> list[str]:
    """Return the declared modules, and each module from which the lesson imports an exercise.

    An exercise that has a cell of its own, as those in `started` have, is written in that cell.
    """
    statements = [statement for cell in cells for statement in _statements(cell)]
    unwritten = set(stage.exercise_names).difference(started, *map(bound_by, statements))
    parts = [PurePosixPath(other.file).name for other in course.settings.stages]
    found = list(stage.modules)
    for module, names in _imported_names(statements).items():
        file = _file_of(module)
        if "*" in names and (given := starter_files(course, stage).get(file)):
            names = set().union(*map(bound_by, _statements(source.read_text(given))))
        is_used = names & unwritten or ("*" in names and unwritten)
        if is_used and file not in (*found, *parts) and not _is_a_library(course, module):
            found.append(file)
    return found


def whole_reference(course: Course, stage: Stage) -> str:
    """Return the reference as one text: the solved modules stand in place of imports from them."""
    paths = {name: solved_module(course, stage, name) for name in stage.modules}
    solved = {name: path for name, path in paths.items() if name.endswith(".py") and path.is_file()}
    if not solved or stage.of_kind("cell"):
        return reference_text(course, stage)
    texts = [(source.read_text(path), source.parse(path)) for path in solved.values()]
    lines = []
    for text, tree in [*texts, (reference_text(course, stage), reference_tree(course, stage))]:
        own = text.split("\n")
        for node in reversed(tree.body):
            if isinstance(node, ast.ImportFrom) and _file_of(node.module or "") in solved:
                aliases = [f"{a.asname} = {a.name}" for a in node.names if a.asname]
                own[node.lineno - 1 : node.end_lineno] = aliases
        lines += own
    return "\n".join(lines)


def _imported_names(statements: list[ast.stmt]) -> dict[str, set[str]]:
    """Return the names that the code takes from each module, by `from` or after a dot."""
    nodes = [node for statement in statements for node in ast.walk(statement)]
    taken: dict[str, set[str]] = {}
    for node in nodes:
        if isinstance(node, ast.ImportFrom) and node.module:
            taken.setdefault(node.module, set()).update(alias.name for alias in node.names)
        for alias in node.names if isinstance(node, ast.Import) else []:
            uses = (use for use in nodes if isinstance(use, ast.Attribute))
            names = {u.attr for u in uses if ast.unparse(u.value) == (alias.asname or alias.name)}
            taken.setdefault(alias.name, set()).update(names)
    return taken


def _file_of(module: str) -> str:
    return module.replace(".", "/") + ".py"


def _statements(cell: str) -> list[ast.stmt]:
    """Parse a cell of a lesson's source, without its magics and its template's lines."""
    lines = [line for line in cell.split("\n") if not line.startswith(("%", "!", "{{", "{%"))]
    with suppress(SyntaxError):
        return parsing.parse("\n".join(lines)).body
    return []


def _is_a_library(course: Course, module: str) -> bool:
    name = module.partition(".")[0]
    if name in (*sys.stdlib_module_names, "guesskit", *map(name_of, course.settings.packages)):
        return True
    installed = [folder for folder in sys.path if folder.endswith("-packages")]
    return PathFinder.find_spec(name, installed) is not None
