"""Keep the hidden checks, and the data that only they read, out of a release.

Students get a stage's public tests, and only the code that those need. The given files that only
hidden checks read are found by running the reference without them.
"""

import ast
import re
import tempfile
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import replace
from functools import cache, partial
from pathlib import Path, PurePosixPath

from guesskit._util.errors import GuesskitError, error_at
from guesskit.checking.grade import open_grader
from guesskit.checking.hooks import RuleTest, line_of
from guesskit.checking.session import CheckSession
from guesskit.course import data_files, source
from guesskit.course.data_files import FILES, HIDDEN_FILES, Content, given_files, reference_modules
from guesskit.course.lessons.cells import notebook_cells
from guesskit.course.model import Course, Stage
from guesskit.course.source import FUNCTIONS
from guesskit.program.names import names_of

_PLUGIN = "guesskit.pytest_plugin"
_CROWDED = 32  # A subfolder with more files than this is tried, and released, as a whole.
_JUNK = b"\xff\xfe\x00"  # No reader of text, tables or arrays accepts this.
_STUDENTS_READ = ("lesson.md", "lesson.ipynb", "given.py", "steps.py", "hints.yaml")


def public_files(course: Course, stage: Stage, checks: CheckSession) -> dict[str, str]:
    """Return the stage's checks.py and one conftest.py, without comments or hidden tests."""
    if not (path := course.stage_file(stage, "checks.py")).exists():
        return {}
    tests = [test for name in stage.exercise_names for test in checks.tests.get(name, [])]
    folders = course.folder, path.parents[1], path.parent
    conftests = [source.parse(f / "conftest.py") for f in folders if (f / "conftest.py").is_file()]
    shared = [n for tree in conftests for n in tree.body if getattr(n, "module", "") != _PLUGIN]
    public = {_function_of(test) for test in tests if not test.hidden}
    hidden = {_function_of(test) for test in tests} - public
    own = _WithoutHidden(hidden).visit(source.parse(path)).body
    shared = _WithoutHidden(set()).visit(ast.Module(shared, [])).body
    rules = {test.rule.partition(":")[0] for test in tests if not test.hidden}
    needed = _needed([*own, *shared], rules)
    texts = {
        name: ast.unparse(ast.Module([node for node in body if node in needed], []))
        for name, body in {"checks.py": own, "conftest.py": shared}.items()
    }
    return {name: f"{text}\n" for name, text in texts.items() if text or name == "checks.py"}


def refuse_leaks(course: Course, pack: Course) -> None:
    """Collect the checks of a built pack, and refuse it unless they are just the public ones."""
    if not course.graded_stages:
        return
    try:
        released = {test.key: test.hidden for test in _collect(pack, pack.graded_stages)}
    except GuesskitError as error:
        cause = str(error).replace(str(pack.folder), "course_pack")
        fix = "Put code that only hidden checks use into statements of its own."
        message = f"The public checks fail without the hidden ones: {cause} {fix}"
        raise GuesskitError(message) from None
    if not any(is_hidden or "[" in key for key, is_hidden in released.items()):
        return  # Only a parametrized test can mix hidden cases with public ones.
    for test in _collect(course, course.graded_stages):
        if (test.key in released) == test.hidden or released.get(test.key):
            fault = f"the hidden cases of `{test.rule}` cannot be told from the public ones."
            fix = "Write `pytest.param(..., marks=hidden)` last in its list, or add a rule for it."
            raise error_at(test.item.path, line_of(test.item), f"{fault} {fix}")


def _collect(course: Course, stages: list[Stage]) -> list[RuleTest]:
    with CheckSession(course).open(stages) as checks:
        return [test for tests in checks.tests.values() for test in tests]


def _function_of(test: RuleTest) -> tuple[str, int | None]:
    return test.rule.rpartition(":")[2], line_of(test.item)


class _WithoutHidden(ast.NodeTransformer):
    """Removes hidden parameters, and the test functions that are given by name and line."""

    def __init__(self, hidden: set[tuple[str, int | None]]) -> None:
        self._hidden = hidden

    def visit_FunctionDef(self, node: ast.FunctionDef) -> ast.AST | None:
        is_hidden = (node.name, source.first_line(node)) in self._hidden
        return None if is_hidden else self.generic_visit(node)

    def visit_ClassDef(self, node: ast.ClassDef) -> ast.AST:
        """Remove a test class's hidden tests, and whatever in it only they need."""
        self.generic_visit(node)
        if node.name.startswith("Test"):
            methods = (inner.name for inner in node.body if isinstance(inner, FUNCTIONS))
            needed = _needed(node.body, [name for name in methods if name.startswith("test")])
            node.body = [inner for inner in node.body if inner in needed]
        node.body = node.body or [ast.Pass()]
        return node

    def visit_List(self, node: ast.List | ast.Tuple) -> ast.AST:
        node.elts = [item for item in node.elts if not _is_a_hidden_param(item)]
        return self.generic_visit(node)

    visit_Tuple = visit_List


def _is_a_hidden_param(node: ast.expr) -> bool:
    marks = [word.value for word in getattr(node, "keywords", []) if word.arg == "marks"]
    return any(re.search(r"\bhidden\b", ast.unparse(mark)) for mark in marks)


def _needed(body: list[ast.stmt], tests: Iterable[str]) -> set[ast.stmt]:
    """Return the statements of a checks file that the named tests need in order to run."""
    names = {*tests, "*", "pytestmark"}
    sets = {node: _set_by(node) for node in body}
    kept: set[ast.stmt] = set()
    while more := [n for n in body if n not in kept and (sets[n] & names or _is_automatic(n))]:
        kept.update(more)
        names.update(*map(_used_by, more))
    return kept


def _set_by(node: ast.stmt) -> set[str]:
    """Return the names that a statement defines or may change, a fixture's alias among them."""
    if isinstance(node, (*FUNCTIONS, ast.ClassDef)):
        marks = [word for d in node.decorator_list for word in getattr(d, "keywords", [])]
        aliases = [word.value for word in marks if word.arg == "name"]
        return {node.name, *(ast.literal_eval(a) for a in aliases if isinstance(a, ast.Constant))}
    names = names_of(node)
    return (names.binds | names.changes) or {name for _, name in names.passes}


def _is_automatic(node: ast.stmt) -> bool:
    """Tell whether a statement takes effect without any test naming it, as a hook does."""
    if isinstance(node, FUNCTIONS):
        is_autouse = any("autouse" in ast.unparse(mark) for mark in node.decorator_list)
        return is_autouse or bool(re.match(r"pytest_|setup_|teardown_", node.name))
    return getattr(node, "module", "") == "__future__"


def _used_by(node: ast.stmt) -> set[str]:
    """Return the names that a statement may use, counting its parameters and those in strings."""
    used: set[str] = set()
    for inner in ast.walk(node):
        match inner:
            case ast.Constant(str(text)):
                used.update([text], re.findall(r"\{(\w+)", text))
            case ast.arg(name) | ast.Attribute(ast.Name("self" | "cls"), name):
                used.add(name)
    names = names_of(node)
    return used.union(names.reads, *(function.names.reads for function in names.functions))


def read_only_by_hidden_checks(course: Course, parts: list[Stage]) -> set[str]:
    """Return the names of an assignment's data files that only its hidden checks read.

    A file counts if nothing that students see names it, and if removing or spoiling it makes the
    reference fail a hidden check, but no public one.
    """
    given = {name: path for stage in parts for name, path in given_files(course, stage).items()}
    graded = [stage for stage in parts if stage.exercises]
    if not (given and graded):
        return set()
    with CheckSession(course).open(graded) as checks:
        if not any(test.hidden for tests in checks.tests.values() for test in tests):
            return set()
        public = {
            f"assignments/{stage.name}/{name}": text
            for stage in graded
            if checks.tests.keys() & stage.exercise_names
            for name, text in public_files(course, stage, checks).items()
        }
    groups = _groups(given)

    @cache
    def outcome(is_public: bool, change: str = "", *chosen: str) -> object:
        """Return what the reference fails after a `change` like "remove" to `chosen` files."""
        names = {name for group in chosen for name in groups[group]}
        paths = {p for s in parts for name, p in given_files(course, s).items() if name in names}
        files = _changed_source(course, paths, change)
        return _failures(course, graded, files | public if is_public else files)

    def is_read(is_public: bool, chosen: list[str]) -> bool:
        outcomes = (outcome(is_public, change, *chosen) for change in ("remove", "spoil"))
        return any(changed != outcome(is_public) for changed in outcomes)

    def is_needed_by_students(chosen: list[str]) -> bool:
        # A notebook's own cells may read it for a result that only a hidden test looks at.
        has_cells = any(stage.of_kind("cell") for stage in graded)
        is_early = has_cells and outcome(False, "hide", *chosen) != outcome(False)
        return is_early or is_read(True, chosen)

    texts = [*public.values(), *(text for stage in parts for text in _visible_texts(course, stage))]
    read = _bisect(partial(is_read, False), _unnamed(list(groups), texts, given))
    needed = _bisect(is_needed_by_students, read)
    return {name for group in read if group not in needed for name in groups[group]}


def _groups(names: Collection[str]) -> dict[str, list[str]]:
    """Put the files of each crowded subfolder in one group, and every other file in its own."""
    folders = {name: name.rpartition("/")[0] for name in names}
    sizes, groups = Counter(folders.values()), dict[str, list[str]]()
    for name, folder in folders.items():
        groups.setdefault(folder if folder and sizes[folder] > _CROWDED else name, []).append(name)
    return groups


def _visible_texts(course: Course, stage: Stage) -> list[str]:
    """Return the text of a stage's lesson, hints, given code, step checks and solutions."""
    texts = [data.decode(errors="replace") for data in reference_modules(course, stage).values()]
    paths = [course.reference_file(stage), *(course.stage_file(stage, n) for n in _STUDENTS_READ)]
    for path in filter(Path.is_file, paths):
        if path.suffix == ".ipynb":
            texts += [cell.text for cell in notebook_cells(path)]
        else:
            texts.append(source.read_text(path))
    return texts


def _unnamed(groups: list[str], texts: list[str], given: Mapping[str, Path]) -> list[str]:
    """Return the groups of files that `texts` never mention, directly or through a given module."""
    while named := [group for group in groups if any(_mentions(text, group) for text in texts)]:
        groups = [group for group in groups if group not in named]
        texts = [source.read_text(given[group]) for group in named if group.endswith(".py")]
    return groups


def _mentions(text: str, group: str) -> bool:
    """Tell whether a text has a data file's name, or has its stem in quotes or in an import."""
    name, stem = re.escape(PurePosixPath(group).name), re.escape(PurePosixPath(group).stem)
    imported = rf"|\b(?:import|from) .*\b{stem}\b" if group.endswith(".py") else ""
    return bool(re.search(rf"""(?<![\w-]){name}(?!\w)|["']{stem}["']{imported}""", text))


def _bisect(matters: Callable[[list[str]], bool], groups: list[str]) -> list[str]:
    """Return the groups for which `matters([group])` is true, found by a binary search."""
    if not groups or not matters(groups):
        return []
    if half := len(groups) // 2:
        return _bisect(matters, groups[:half]) + _bisect(matters, groups[half:])
    return groups


def _changed_source(course: Course, paths: set[Path], change: str) -> dict[str, Content]:
    """Return the course's source, with the data files at `paths` removed, spoilt or hidden."""
    files: dict[str, Content] = {**data_files.source_paths(course)}
    for path in paths:
        del files[name := path.relative_to(course.folder).as_posix()]
        if change == "spoil":
            files[name] = _JUNK
        elif change == "hide":
            files[re.sub(rf"^(\w+/\w+/){FILES}", rf"\1{HIDDEN_FILES}", name)] = path
    return files


def _failures(course: Course, stages: list[Stage], files: dict[str, Content]) -> object:
    """Write a course from these files, and return the checks that its reference fails or skips."""
    with tempfile.TemporaryDirectory() as name:
        data_files.write(files, folder := Path(name).resolve(), link=True)
        try:
            with open_grader(replace(course, folder=folder), stages=stages) as grader:
                failed = [name for stage in stages for name, _ in grader.find_faults(stage)]
                return failed, sorted(grader.checks.skipped)
        except GuesskitError:  # The checks cannot be collected, or the reference cannot be loaded.
            return None
