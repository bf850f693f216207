"""Read an nbgrader course: its settings, its notebooks and the files beside them.

Its nbgrader_config.py is read, and never run. Each source notebook becomes a lesson, a reference,
exercises and checks. The other files are sorted into given files and students' modules.
"""

import ast
import re
import sqlite3
from collections.abc import Callable, Collection, Mapping
from contextlib import closing, suppress
from dataclasses import dataclass, field, replace
from fnmatch import fnmatch
from pathlib import Path
from typing import Any

from guesskit._util.errors import GuesskitError, error_at
from guesskit.course import source
from guesskit.course.data_files import MOST_BYTES
from guesskit.course.lessons.cells import LessonCell, lesson_cell
from guesskit.course.source import FUNCTIONS, bound_by, is_stub
from guesskit.program.cells import Cell
from guesskit.program.program import read_program
from guesskit.program.statements import written_modules
from guesskit.program.syntax import parse_cell

CONFIG_FILE = "nbgrader_config.py"
DEFAULTS: dict[str, Any] = {
    "ClearSolutions.begin_solution_delimeter": "BEGIN SOLUTION",
    "ClearSolutions.end_solution_delimeter": "END SOLUTION",
    "ClearSolutions.code_stub": {"python": "# YOUR CODE HERE\nraise NotImplementedError()"},
    "ClearSolutions.text_stub": "YOUR ANSWER HERE",
    "ClearHiddenTests.begin_test_delimeter": "BEGIN HIDDEN TESTS",
    "ClearHiddenTests.end_test_delimeter": "END HIDDEN TESTS",
    "ClearMarkScheme.begin_mark_scheme_delimeter": "BEGIN MARK SCHEME",
    "ClearMarkScheme.end_mark_scheme_delimeter": "END MARK SCHEME",
    "InstantiateTests.autotest_delimiter": "AUTOTEST",
    "IncludeHeaderFooter.header": "",
    "IncludeHeaderFooter.footer": "",
    "CourseDirectory.course_id": "",
    "CourseDirectory.source_directory": "source",
    "CourseDirectory.ignore": [".ipynb_checkpoints", "*.pyc", "__pycache__", "feedback"],
    "Autograde.exclude_overwriting": {},
    "Execute.timeout": 30,
}
_SAME_AS = {"ExecutePreprocessor.timeout": "Execute.timeout"}

_EXPAND = "Run `nbgrader generate_assignment --source_with_tests NAME`, and import again."

_UNFINISHED = re.compile(r"NotImplementedError|YOUR CODE|TODO")


def read_config(root: Path, left: list[str]) -> dict[str, Any]:
    """Each setting that is not carried over goes into `left`."""
    settings, path = dict(DEFAULTS), root / CONFIG_FILE
    for node in source.parse(path).body if path.is_file() else []:
        if not isinstance(node, ast.Assign) or not isinstance(node.targets[0], ast.Attribute):
            continue
        key = ast.unparse(node.targets[0]).partition(".")[2]
        key, value = _SAME_AS.get(key, key), None
        with suppress(ValueError):
            value = ast.literal_eval(node.value)
        value = {"python": value} if key.endswith("code_stub") and isinstance(value, str) else value
        if key in settings and isinstance(value, type(settings[key])):
            settings[key] = value
        else:
            left.append(f"{CONFIG_FILE}, line {node.lineno}: the setting `{key}`.")
    return settings


def deadlines(root: Path, left: list[str]) -> dict[str, str]:
    """Return each assignment's deadline from gradebook.db, which keeps them in UTC."""
    if not (path := root / "gradebook.db").is_file():
        return {}
    left.append("gradebook.db: its students, extensions, grades and comments.")
    try:
        with closing(sqlite3.connect(f"{path.resolve().as_uri()}?mode=ro", uri=True)) as book:
            rows = book.execute("SELECT name, duedate FROM assignment WHERE duedate NOT NULL")
            return {name: f"{due[:19]}+00:00" for name, due in rows}
    except sqlite3.Error as error:
        left.append(f"gradebook.db: its deadlines, because it cannot be read ({error}).")
        return {}


@dataclass
class Converted:
    unfit: Mapping[str, str]
    lesson: list[LessonCell] = field(default_factory=list)
    reference: list[LessonCell] = field(default_factory=list)
    whole: list[Cell] = field(default_factory=list)  # with solutions and hidden tests
    exercises: list[dict[str, Any]] = field(default_factory=list)
    tests: list[str] = field(default_factory=list)
    test_words: dict[str, set[str]] = field(default_factory=dict)  # by exercise
    left: list[str] = field(default_factory=list)  # what is not carried over
    autotests: list[str] = field(default_factory=list)  # the numbers of those cells

    @property
    def checks(self) -> str:
        has_hidden = any(test.startswith("@hidden") for test in self.tests)
        names = "exercise, hidden" if has_hidden else "exercise"
        return "\n\n\n".join([f"from guesskit.checks import {names}", *self.tests]) + "\n"


def read_cells(path: Path) -> list[LessonCell]:
    """Return the cells of a Python notebook in any version of the format."""
    import nbformat

    try:
        notebook = nbformat.convert(nbformat.reader.reads(source.read_text(path)), 4)  # type: ignore[no-untyped-call]
        cells = list(map(lesson_cell, notebook.cells))
    except GuesskitError:
        raise
    except Exception:  # nbformat has no one error for a file that is no notebook
        raise error_at(path, None, "this is not a whole notebook.") from None
    language = notebook.metadata.get("kernelspec", {}).get("language", "python")
    if not language.lower().startswith("python"):
        raise error_at(path, None, f"it is written in {language}, and guesskit grades Python.")
    return cells


def convert(
    cells: list[LessonCell],
    settings: dict[str, Any],
    name_for: Callable[[str], str],
    unfit: Mapping[str, str],
) -> Converted:
    """`name_for` gives a cell's `grade_id` its name in the course.

    `unfit` has the test cells that cannot run here, each with why.
    """
    made = Converted(unfit)
    for number, cell in enumerate(cells, start=1):
        try:
            _add(made, cell, f"cell {number}", settings, name_for)
        except ValueError as error:
            raise GuesskitError(f"cell {number}: {error}") from None
    if made.autotests:
        cell_numbers = f"cell{'s' if made.autotests[1:] else ''} {', '.join(made.autotests)}"
        made.left.append(f"{cell_numbers}: AUTOTEST lines, so a person marks these. {_EXPAND}")
    return made


def _add(
    made: Converted,
    cell: LessonCell,
    place: str,
    settings: dict[str, Any],
    name_for: Callable[[str], str],
) -> None:
    meta = cell.stored.get("metadata", {}).get("nbgrader") or {}
    is_graded, is_task = bool(meta.get("grade")), bool(meta.get("task"))
    hidden = _delimiters(settings, "ClearHiddenTests.{}_test_delimeter")
    solved = _replaced(cell.text, hidden, None)
    blank = without_solutions(solved, settings, cell.is_code)
    blank = _stub(settings, cell.is_code) if meta.get("solution") and blank == solved else blank
    scheme = _delimiters(settings, "ClearMarkScheme.{}_mark_scheme_delimeter")
    blank, tags = _replaced(blank, scheme, None), list(cell.tags)
    if is_graded or is_task:
        name = name_for(str(meta.get("grade_id") or place))
        exercise = {"name": name, "points": _points(meta.get("points")), "kind": "written"}
        made.exercises.append(exercise)
        if meta.get("solution") or is_task or not cell.is_code:
            tags.append(f"{'answer' if meta.get('solution') else 'task'}:{name}")
        elif _asks_for_autotests(cell.text, settings):
            exercise["kind"] = "manual"
            blank = solved = "# This part is marked by hand."
            made.autotests.append(place.removeprefix("cell "))
        elif why := _needs_a_shell(cell.text) or made.unfit.get(name):
            exercise["kind"] = "manual"
            tags.append("locked")
            made.left.append(f"{place}: its tests, so a person marks `{name}`. {why}")
        else:
            exercise["kind"] = "cell"
            tags.append(f"test:{name}")
            whole = None if solved == cell.text else cell.text
            made.tests.append(_test(name, str(meta.get("grade_id") or name), blank, whole))
            made.test_words[name] = set(re.findall(r"\w+", cell.text))
    elif solved != cell.text:
        made.left.append(
            f"{place}: its hidden tests, because it is no test cell and has no points."
        )
    elif meta.get("locked") and cell.is_code and not meta.get("solution"):
        tags.append("locked")
    made.lesson.append(replace(cell, text=blank, tags=tags))
    made.reference.append(replace(cell, text=solved))
    made.whole.append(Cell(len(made.lesson), cell.text, cell.is_code))


def without_solutions(text: str, settings: dict[str, Any], is_code: bool = True) -> str:
    delimiters = _delimiters(settings, "ClearSolutions.{}_solution_delimeter")
    return _replaced(text, delimiters, _stub(settings, is_code))


def _stub(settings: dict[str, Any], is_code: bool) -> str:
    code = settings["ClearSolutions.code_stub"].get("python", "")
    return str(code if is_code else settings["ClearSolutions.text_stub"])


def _delimiters(settings: dict[str, Any], key: str) -> tuple[str, str]:
    return settings[key.format("begin")], settings[key.format("end")]


def _replaced(text: str, delimiters: tuple[str, str], stub: str | None) -> str:
    """Return the text with the stub in place of each region."""
    (begin, end), lines, is_inside = delimiters, list[str](), False
    for line in text.split("\n"):
        if begin in line:
            indent, is_inside = line.removesuffix(line.lstrip()), True
            lines += [] if stub is None else [indent + part for part in stub.split("\n")]
        elif end in line:
            is_inside = False
        elif not is_inside:
            lines.append(line)
    if is_inside:
        raise ValueError(f"it has `{begin}`, but no `{end}`. Add that line, and import again.")
    return "\n".join(lines)


def _points(written: object) -> float:
    """Read a cell's points. The oldest metadata has them as text, which may be empty."""
    try:
        points = max(float(str(written or 0)), 0)
    except ValueError:
        raise ValueError(f"its points, {written!r}, are no number.") from None
    return int(points) if points == int(points) else points


def _asks_for_autotests(text: str, settings: dict[str, Any]) -> bool:
    word = re.escape(settings["InstantiateTests.autotest_delimiter"])
    return bool(re.search(rf"^\s*#.*\b{word}\b", text, re.MULTILINE))


def _needs_a_shell(text: str) -> str:
    """Return a warning if a test runs a shell command or a cell magic, or else an empty string.

    Grading does not run such a line, so the line would always pass.
    """
    code = "\n".join(map(ast.unparse, parse_cell(text)[0]))
    found = re.search(
        r"get_ipython\(\)\.(?:system|getoutput|run_cell_magic\('(?!writefile|file))|\bos\.system\(",
        code,
    )
    return "It runs a command, or a magic, that grading does not run." if found else ""


def _test(name: str, grade_id: str, visible: str, whole: str | None) -> str:
    title = ast.get_docstring(ast.Module(parse_cell(visible)[0], []))
    title = title or f"It passes the test cell `{grade_id}`."
    title = " ".join(title.split()).replace("{", "{{").replace("}", "}}")
    docstring = f'"""{title}"""' if not set(title) & set('"\\') else repr(title)
    head = f'@exercise("{name}")\ndef test_{name}(notebook):\n    {docstring}\n'
    if whole is None:
        return f"{head}    notebook.run()  # the lesson's cell that is tagged test:{name}"
    quotes = next((marks for marks in ("'''", '"""') if marks not in whole), None)
    code = f"r{quotes}\n{whole}\n{quotes}" if quotes else repr(whole)
    return f"@hidden\n{head}    notebook.run({code})"


@dataclass
class SortedFiles:
    given: dict[str, str | Path] = field(default_factory=dict)  # with the modules' starters
    solved: dict[str, str | Path] = field(default_factory=dict)
    modules: dict[str, list[str]] = field(default_factory=dict)  # by the name of the notebook
    presumed: dict[str, set[str]] = field(default_factory=dict)  # unmarked solutions: their names


def sort_files(
    folder: Path,
    notebooks: dict[str, list[Cell]],
    settings: dict[str, Any],
    starters: Collection[Path],
    left: list[str],
) -> SortedFiles:
    """Sort an assignment's files into given files and modules that students write.

    `starters` are the modules that a run has shown to be unsolved.

    A module is the students' if `exclude_overwriting` lists it, if it has solution regions, or if
    a notebook imports it and names its file while the folder does not hold it.
    """
    found, paths = SortedFiles(), _files(folder, settings, left)
    patterns = settings["Autograde.exclude_overwriting"].get(folder.name, [])
    code = {name: path.read_bytes() for name, path in paths.items() if name.endswith(".py")}
    marked = {name for name in paths if _has_regions(paths[name], settings)}
    excluded = {n for n in paths if any(fnmatch(paths[n].name, p) or n == p for p in patterns)}
    unused = set(excluded)
    for notebook, cells in notebooks.items():
        text = "\n".join(cell.source for cell in cells)
        named = set(re.findall(r"\w+\.py\b", " ".join([text, *patterns])))
        absent = dict.fromkeys(named - {path.name for path in paths.values()}, b"")
        program = read_program(cells, code | absent)
        written = dict(written_modules(program.statements))
        for name in written:  # a run of the notebook left this file behind, solved
            paths.pop(name, None)
        used = program.modules.keys() - written.keys()
        used |= {name for name, path in paths.items() if path.name in text}
        found.modules[notebook] = sorted(used & {*marked, *excluded, *absent})
        unused -= used
    found.modules[min(notebooks)] += sorted(unused & paths.keys())
    theirs = {name for names in found.modules.values() for name in names}
    for name, path in paths.items():
        if name in theirs:
            _add_module(found, name, path, settings, path in starters)
        elif name in marked:
            left.append(f"{folder.name}/{name}: it holds solutions, and no notebook uses it.")
        else:
            found.given[name] = path
    return found


def _files(folder: Path, settings: dict[str, Any], left: list[str]) -> dict[str, Path]:
    files, room = {}, MOST_BYTES
    ignored = [*settings["CourseDirectory.ignore"], "__pycache__", ".DS_Store", "autotests.yml"]
    for path in sorted(
        filter(Path.is_file, folder.rglob("*")), key=lambda p: (p.stat().st_size, p)
    ):
        parts = path.relative_to(folder).parts
        name, is_notebook = "/".join(parts), path.parent == folder and path.suffix == ".ipynb"
        if is_notebook or any(fnmatch(part, pattern) for part in parts for pattern in ignored):
            continue
        if any(part.startswith(".") for part in parts):
            left.append(f"{folder.name}/{name}: its name begins with a dot.")
        elif (room := room - path.stat().st_size) < 0:
            left.append(f"{folder.name}/{name}: the files may come to {MOST_BYTES >> 20} MB.")
        else:
            files[name] = path
    return files


def _has_regions(path: Path, settings: dict[str, Any]) -> bool:
    begin = settings["ClearSolutions.begin_solution_delimeter"]
    return path.suffix in (".py", ".ipynb") and begin in source.read_text(path)


def _add_module(
    found: SortedFiles, name: str, path: Path, settings: dict[str, Any], is_starter: bool
) -> None:
    if path.suffix != ".py":
        found.solved[name] = path
        found.given |= {} if _has_regions(path, settings) else {name: path}
        return
    text = source.read_text(path)
    nodes, broken = parse_cell(text)
    functions = [node for top in nodes for node in ast.walk(top) if isinstance(node, FUNCTIONS)]
    if _has_regions(path, settings):
        try:
            found.given[name], found.solved[name] = without_solutions(text, settings), path
        except ValueError as error:
            raise error_at(path, None, str(error)) from None
    elif is_starter or broken or _UNFINISHED.search(text) or any(map(is_stub, functions)):
        found.given[name] = path
    else:
        found.presumed[name] = set().union(*map(bound_by, nodes))
        found.given[name] = ast.unparse(ast.Module(_outline(nodes), [])) + "\n"
        found.solved[name] = path


def _outline(nodes: list[ast.stmt]) -> list[ast.stmt]:
    """Return the imports, the docstrings and the headings of a module that marks no solutions."""
    kept: list[ast.stmt] = []
    for node in nodes:
        if isinstance(node, (*FUNCTIONS, ast.ClassDef)):
            inner = node.body if isinstance(node, ast.ClassDef) else node.body[:1]
            docstring = inner[:1] if ast.get_docstring(node) else []
            kept.append(node)
            node.body = _outline(inner) if isinstance(node, ast.ClassDef) else docstring
            node.body.append(ast.Expr(ast.Constant(...)))
        elif isinstance(node, ast.Import | ast.ImportFrom) or is_stub(node):
            kept.append(node)
    return kept
