"""A stage's reference solution: its text, what it is made of, and running it."""

import ast
import io
import os
import re
import sys
from contextlib import closing, redirect_stderr, redirect_stdout, suppress
from dataclasses import dataclass, field
from pathlib import Path
from types import ModuleType

from guesskit.course import source
from guesskit.course.data_files import TemporaryFolder, data_files, working_in
from guesskit.course.given import given_modules
from guesskit.course.lesson_cells import notebook_cells
from guesskit.course.model import Course, Kind, Stage
from guesskit.course.played import checks_text, game_of

FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)
_IMPORTED = re.compile(r"^\s*(?:import|from)\s+(numpy|pandas|matplotlib|fractions|decimal)\b", re.M)
_DATA_BASES = {"NamedTuple", "TypedDict", "IntEnum", "StrEnum", "list", "dict", "tuple", "str"}


@dataclass(frozen=True)
class Outline:
    """What the reference says of how answers reach a check. It gives no solution away."""

    libraries: list[str] = field(default_factory=list)  # whose values come back as themselves
    classes: list[str] = field(default_factory=list)  # whose objects come back as handles
    generators: list[str] = field(default_factory=list)  # whose items are taken one by one
    written: list[str] = field(default_factory=list)  # a blank one of these is a starter
    own_seeds: bool = False  # it has no game, so nothing overrules `random.seed`
    values: list[str] = field(default_factory=list)  # its classes and variables
    open_sets: bool = False  # a returned set stays one: the checks do not look for a `frozenset`

    @property
    def is_plain(self) -> bool:
        """Whether all that its functions take and give is built-in data."""
        return not (self.libraries or self.classes or self.generators)


def reference_text(course: Course, stage: Stage) -> str:
    """Of a notebook, the cells that are plain Python. A stage that people mark may have none."""
    path = course.reference_file(stage)
    if path.suffix == ".py":
        return source.read_text(path) if path.exists() else ""
    texts = []
    for cell in notebook_cells(path):
        with suppress(SyntaxError):
            texts += [ast.unparse(ast.parse(cell.text))] if cell.is_code else []
    return "\n".join(texts)


def reference_tree(course: Course, stage: Stage) -> ast.Module:
    path = course.reference_file(stage)
    is_file = path.suffix == ".py" and path.exists()
    return source.parse(path) if is_file else ast.parse(reference_text(course, stage))


def bound_by(node: ast.stmt) -> set[str]:
    """The global names that a statement defines or assigns."""
    if isinstance(node, (*FUNCTIONS, ast.ClassDef)):
        return {node.name}
    names = (inner for inner in ast.walk(node) if isinstance(inner, ast.Name))
    own = {
        n.id
        for c in ast.walk(node)
        if isinstance(c, ast.comprehension)
        for n in ast.walk(c.target)
        if isinstance(n, ast.Name)
    }
    return {name.id for name in names if isinstance(name.ctx, ast.Store)} - own


def kinds_in(tree: ast.Module) -> dict[str, Kind]:
    found: dict[str, Kind] = {}
    for node in tree.body:
        for name in bound_by(node):
            is_function = isinstance(node, FUNCTIONS) or isinstance(
                getattr(node, "value", 0), ast.Lambda
            )
            if is_function or isinstance(node, ast.ClassDef):
                found[name] = "function" if is_function else "class"
            else:
                found.setdefault(name, "variable")
    return found


def outline_from_source(course: Course, stage: Stage) -> Outline:
    own, given = reference_tree(course, stage).body, course.stage_file(stage, "given.py")
    nodes = own + (source.parse(given).body if given.exists() else [])
    text = "\n".join([reference_text(course, stage), checks_text(course, stage)])
    text += "\n" + source.read_text(given) if given.exists() else ""
    libraries = set(_IMPORTED.findall(text)) | set(re.findall(r"\bdeque\b", text))
    libraries |= {"numpy"} if libraries & {"pandas", "matplotlib"} else set()
    classes = [
        node
        for node in nodes
        if isinstance(node, ast.ClassDef)
        and (node.name in stage.exercise_names or _DATA_BASES.isdisjoint(_bases(node)))
    ]
    functions = {n.name: n for n in own if isinstance(n, FUNCTIONS)}
    exercises = [node for node in classes if node.name in stage.exercise_names]
    methods = {
        f"{owner.name}.{node.name}": node
        for owner in exercises
        for node in owner.body
        if isinstance(node, FUNCTIONS) and not node.name.startswith("_")
    }
    parts = {n: f for n, f in functions.items() if n in stage.exercise_names} | methods
    written = [n for n, f in parts.items() if not is_stub(f)]
    return Outline(
        sorted(libraries),
        [node.name for node in classes],
        [name for name, f in parts.items() if _is_generator(f)],
        written + [node.name for node in exercises if not is_stub(node)],
        game_of(course, stage) is None,
        [n for n, kind in kinds_in(ast.Module(own, [])).items() if kind != "function"],
        "frozenset" not in checks_text(course, stage),
    )


def is_stub(node: ast.stmt) -> bool:
    """Whether it holds only docstrings, `...`, `pass` or `raise NotImplementedError`."""
    match node:
        case ast.FunctionDef() | ast.AsyncFunctionDef() | ast.ClassDef():
            return all(map(is_stub, node.body))
        case ast.Raise(ast.Name("NotImplementedError") | ast.Call(ast.Name("NotImplementedError"))):
            return True
        case ast.Pass() | ast.Expr(ast.Constant()) | ast.Return(None | ast.Constant(None)):
            return True
    return False


def load_reference(course: Course, stage: Stage, folder: Path | None = None) -> ModuleType:
    """Run it among the stage's files, in `folder` if they are there. Nobody sees it, or types."""
    if folder is None:
        with closing(TemporaryFolder(data_files(course, stage))) as copy:
            return load_reference(course, stage, copy.path)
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


def _bases(node: ast.ClassDef) -> list[str]:
    return [ast.unparse(base).rpartition(".")[2] for base in node.bases]


def _is_generator(function: ast.FunctionDef | ast.AsyncFunctionDef) -> bool:
    waiting: list[ast.AST] = [*function.body]
    while waiting:
        match node := waiting.pop():
            case ast.Yield() | ast.YieldFrom() | ast.Return(ast.GeneratorExp()):
                return True
            case ast.FunctionDef() | ast.Lambda():
                continue
        waiting += ast.iter_child_nodes(node)
    return False
