"""Read and run a stage's reference solution, with the solutions of the students' modules."""

import ast
import io
import os
import sys
from contextlib import redirect_stderr, redirect_stdout, suppress
from pathlib import Path
from types import ModuleType

from guesskit._util import parsing
from guesskit.course import source
from guesskit.course.data_files import reference_modules, solved_module, working_in, write
from guesskit.course.given import given_modules
from guesskit.course.lessons.cells import notebook_cells
from guesskit.course.model import Course, Stage


def reference_text(course: Course, stage: Stage) -> str:
    """Return the source of a stage's reference solution, converting a notebook to plain Python.

    The text may be empty, because a stage that is marked by hand needs no reference.
    """
    path = course.reference_file(stage)
    if path.suffix == ".py":
        return source.read_text(path) if path.exists() else ""
    texts = []
    for code in (cell.text for cell in notebook_cells(path) if cell.is_code):
        with suppress(SyntaxError):
            texts.append(ast.unparse(parsing.parse(code)))
    return "\n".join(texts)


def reference_tree(course: Course, stage: Stage) -> ast.Module:
    path = course.reference_file(stage)
    is_file = path.suffix == ".py" and path.exists()
    return source.parse(path) if is_file else parsing.parse(reference_text(course, stage))


def reference_imports(course: Course, stage: Stage) -> str:
    body = reference_tree(course, stage).body
    return "\n".join(ast.unparse(n) for n in body if isinstance(n, ast.Import | ast.ImportFrom))


def whole_reference(course: Course, stage: Stage) -> str:
    """Return the reference as one text, with the solved modules in place of imports from them."""
    paths = {name: solved_module(course, stage, name) for name in stage.modules}
    solved = {name: path for name, path in paths.items() if name.endswith(".py") and path.is_file()}
    if not solved or stage.of_kind("cell"):
        return reference_text(course, stage)
    texts = [(source.read_text(path), source.parse(path)) for path in solved.values()]
    lines = []
    for text, tree in [*texts, (reference_text(course, stage), reference_tree(course, stage))]:
        own = text.split("\n")
        for node in reversed(tree.body):
            if isinstance(node, ast.ImportFrom) and module_file(node.module or "") in solved:
                aliases = [f"{a.asname} = {a.name}" for a in node.names if a.asname]
                own[node.lineno - 1 : node.end_lineno] = aliases
        lines += own
    return "\n".join(lines)


def module_file(module: str) -> str:
    return module.replace(".", "/") + ".py"


def load_reference(course: Course, stage: Stage, folder: Path) -> ModuleType:
    """Run a stage's reference solution and return it as a module, for a lesson's template.

    The code runs in `folder` with the stage's files. Its input is empty and its output is hidden.
    """
    write(reference_modules(course, stage), folder)
    module, tree = ModuleType(f"reference_solution.{stage.name}"), reference_tree(course, stage)
    if stage.of_kind("program", "cell"):  # Other statements may ask for input, or exit.
        tree.body = [node for node in tree.body if _only_defines(node)]
    os.environ.setdefault("MPLBACKEND", "agg")
    stdin, sys.stdin, sink = sys.stdin, io.StringIO(), io.StringIO()
    sys.modules[module.__name__] = module  # A dataclass looks its own module up there.
    try:
        with (
            given_modules(course),
            working_in(folder),
            redirect_stdout(sink),
            redirect_stderr(sink),
        ):
            return source.run_into(module, course.reference_file(stage), tree)
    finally:
        sys.stdin = stdin
        del sys.modules[module.__name__]


def _only_defines(node: ast.stmt) -> bool:
    """Tell whether a statement is a definition, an import or the assignment of a literal."""
    if isinstance(node, ast.Assign):
        with suppress(ValueError):
            ast.literal_eval(node.value)
            return True
    return isinstance(node, (*source.DEFINITIONS, ast.Import, ast.ImportFrom))
