"""Convert an nbgrader source notebook into a lesson, a reference solution, exercises and checks."""

import ast
import re
from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from guesskit._util.errors import GuesskitError, error_at
from guesskit._util.imports import without_url_checker
from guesskit.course import source
from guesskit.course.lessons.cells import LessonCell, lesson_cell
from guesskit.integrations.nbgrader.importing import config
from guesskit.integrations.nbgrader.importing.names import nbgrader_metadata, readable_names
from guesskit.program.cells import Cell
from guesskit.program.syntax import parse_cell

# Grading skips shell commands and most cell magics, so a test that uses one would always pass.
_NOT_RUN = r"get_ipython\(\)\.(system|getoutput|run_cell_magic\('(?!writefile|file))|\bos\.system\("


def read_cells(path: Path) -> list[LessonCell]:
    """Return the cells of a Python notebook in any version of the format."""
    with without_url_checker():
        import nbformat
    text = source.read_text(path)
    try:
        notebook = nbformat.convert(nbformat.reader.reads(text), 4)  # type: ignore[no-untyped-call]
        cells = list(map(lesson_cell, notebook.cells))
    except Exception:  # nbformat raises many kinds of error for a file that is not a notebook.
        raise error_at(path, None, "this is not a whole notebook.") from None
    language = notebook.metadata.get("kernelspec", {}).get("language", "python")
    if not language.lower().startswith("python"):
        raise error_at(path, None, f"it is written in {language}, and guesskit grades Python.")
    return cells


class ConvertedNotebook:
    def __init__(
        self,
        path: Path,
        settings: config.NbgraderConfig,
        name_for: Callable[[str], str],
        failing: Mapping[str, str],
    ) -> None:
        """Convert a notebook. `name_for` makes a cell's name a Python name that is not yet taken.

        `failing` maps each test that the instructor's own solution fails to the reason.
        """
        self._settings, self._name_for, self._failing = settings, name_for, failing
        self.lesson, self.reference = list[LessonCell](), list[LessonCell]()
        self.exercises: list[dict[str, Any]] = []
        self.tests: dict[str, tuple[str, str]] = {}  # An exercise has a cell's text and a check.
        self.left_out, self._autotests = list[str](), list[str]()
        cells = read_cells(path)
        self.source = [Cell(n, cell.text, cell.is_code) for n, cell in enumerate(cells, start=1)]
        self._names = readable_names(cells)
        for number, cell in enumerate(cells, start=1):
            try:
                self._add(cell, number)
            except ValueError as error:
                raise GuesskitError(f"cell {number}: {error}") from None
        if self._autotests:
            self.left_out.append(
                f"{'cells' if len(self._autotests) > 1 else 'cell'} {', '.join(self._autotests)}:"
                " AUTOTEST lines, so a person marks these. Run"
                " `nbgrader generate_assignment --source_with_tests NAME`, and import again."
            )

    def checks_file(self) -> str:
        checks = [check for _, check in self.tests.values()]
        names = "exercise, hidden" if any(c.startswith("@hidden") for c in checks) else "exercise"
        return "\n\n\n".join([f"from guesskit.checks import {names}", *checks]) + "\n"

    def _add(self, cell: LessonCell, number: int) -> None:
        settings, meta = self._settings, nbgrader_metadata(cell)
        stub = settings.code_stub if cell.is_code else settings["ClearSolutions.text_stub"]
        solved = settings.strip(config.HIDDEN_TESTS, cell.text)
        blank = settings.strip(config.SOLUTION, solved, stub)
        if meta.get("solution") and blank == solved:  # Without a region, all of it is the solution.
            blank = stub
        blank, tags = settings.strip(config.MARK_SCHEME, blank), list(cell.tags)
        if meta.get("grade") or meta.get("task"):
            name, kind = self._name_for(self._names[number - 1]), "manual"
            autotest = re.escape(settings["InstantiateTests.autotest_delimiter"])
            if meta.get("solution") or meta.get("task") or not cell.is_code:
                kind = "written"
                tags.append(f"answer:{name}" if meta.get("solution") else f"task:{name}")
            elif re.search(rf"(?m)^\s*#.*\b{autotest}\b", cell.text):
                blank = solved = "# This part is marked by hand."
                self._autotests.append(str(number))
            elif why := self._why_not_testable(name, cell.text):
                tags.append("locked")
                self.left_out.append(f"cell {number}: its tests, so a person marks `{name}`. {why}")
            else:
                kind, whole = "cell", None if solved == cell.text else cell.text
                tags.append(f"test:{name}")
                self.tests[name] = cell.text, _check(name, blank, whole)
            self.exercises.append({"name": name, "points": _points(meta), "kind": kind})
            if (grade_id := str(meta.get("grade_id") or name)) != name:
                self.exercises[-1]["nbgrader_id"] = grade_id
        elif solved != cell.text:
            why = "because it is not a test cell and has no points."
            self.left_out.append(f"cell {number}: its hidden tests, {why}")
        elif meta.get("locked") and cell.is_code and not meta.get("solution"):
            tags.append("locked")
        self.lesson.append(replace(cell, text=blank, tags=tags))
        self.reference.append(replace(cell, text=solved, tags=tags))

    def _why_not_testable(self, name: str, text: str) -> str | None:
        if re.search(_NOT_RUN, "\n".join(map(ast.unparse, parse_cell(text)[0]))):
            return "It runs a command, or a magic, that grading does not run."
        return self._failing.get(name)


def _points(meta: dict[str, Any]) -> float:
    """Return a cell's points. The oldest metadata has them as text, which may be empty."""
    try:
        points = max(float(str(meta.get("points") or 0)), 0)
    except ValueError:
        raise ValueError(f"its points, {meta['points']!r}, are not a number.") from None
    return int(points) if points == int(points) else points


def _check(name: str, visible: str, whole: str | None) -> str:
    """Return the source of the check that runs a test cell. Give `whole` if it has hidden tests."""
    title = ast.get_docstring(ast.Module(parse_cell(visible)[0], []))
    title = title or f"It passes the test cell `{name}`."
    title = " ".join(title.split()).replace("{", "{{").replace("}", "}}")
    docstring = f'"""{title}"""' if not set(title) & set('"\\') else repr(title)
    head = f'@exercise("{name}")\ndef test_{name}(notebook):\n    {docstring}\n'
    if whole is None:
        return f"{head}    notebook.run()  # This runs the lesson's cell with the tag test:{name}."
    quotes = next((marks for marks in ("'''", '"""') if marks not in whole), None)
    code = f"r{quotes}\n{whole}\n{quotes}" if quotes else repr(whole)
    return f"@hidden\n{head}    notebook.run({code})"
