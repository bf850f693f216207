"""Read an nbgrader course's settings and deadlines. Its nbgrader_config.py is parsed, never run."""

import ast
import sqlite3
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

from guesskit.course import source
from guesskit.integrations.nbgrader import CONFIG_FILE, DATABASE_FILE

# Each kind of region has two settings. "{}" stands for "begin" or "end".
SOLUTION = "ClearSolutions.{}_solution_delimeter"
HIDDEN_TESTS = "ClearHiddenTests.{}_test_delimeter"
MARK_SCHEME = "ClearMarkScheme.{}_mark_scheme_delimeter"
_DEFAULTS: dict[str, Any] = {
    SOLUTION.format("begin"): "BEGIN SOLUTION",
    SOLUTION.format("end"): "END SOLUTION",
    HIDDEN_TESTS.format("begin"): "BEGIN HIDDEN TESTS",
    HIDDEN_TESTS.format("end"): "END HIDDEN TESTS",
    MARK_SCHEME.format("begin"): "BEGIN MARK SCHEME",
    MARK_SCHEME.format("end"): "END MARK SCHEME",
    "ClearSolutions.code_stub": {"python": "# YOUR CODE HERE\nraise NotImplementedError()"},
    "ClearSolutions.text_stub": "YOUR ANSWER HERE",
    "InstantiateTests.autotest_delimiter": "AUTOTEST",
    "IncludeHeaderFooter.header": "",
    "IncludeHeaderFooter.footer": "",
    "CourseDirectory.course_id": "",
    "CourseDirectory.source_directory": "source",
    "CourseDirectory.ignore": [".ipynb_checkpoints", "*.pyc", "__pycache__", "feedback"],
    "Autograde.exclude_overwriting": {},
    "Execute.timeout": 30,
}


class NbgraderConfig(dict[str, Any]):
    """This holds the settings that the import uses. Any other setting is listed in `left_out`."""

    def __init__(self, root: Path, left_out: list[str]) -> None:
        super().__init__(_DEFAULTS)
        path = root / CONFIG_FILE
        for node in source.parse(path).body if path.is_file() else []:
            if not isinstance(node, ast.Assign) or not isinstance(node.targets[0], ast.Attribute):
                continue
            key, value = ast.unparse(node.targets[0]).partition(".")[2], None
            key = "Execute.timeout" if key == "ExecutePreprocessor.timeout" else key
            with suppress(ValueError):
                value = ast.literal_eval(node.value)
            if key.endswith("code_stub") and isinstance(value, str):
                value = {"python": value}
            if key in self and isinstance(value, type(self[key])):
                self[key] = value
            else:
                left_out.append(f"{CONFIG_FILE}, line {node.lineno}: the setting `{key}`.")
        self.code_stub: str = str(self["ClearSolutions.code_stub"].get("python", ""))

    def strip(self, region: str, text: str, stub: str | None = None) -> str:
        """Remove each region of this kind from a text, or replace it with the stub."""
        begin, end = self[region.format("begin")], self[region.format("end")]
        lines, is_inside = list[str](), False
        for line in text.split("\n"):
            if begin in line and stub is not None:
                lines += [line.removesuffix(line.lstrip()) + part for part in stub.split("\n")]
            if begin in line or end in line:
                is_inside = begin in line
            elif not is_inside:
                lines.append(line)
        if is_inside:
            raise ValueError(f"it has `{begin}`, but no `{end}`. Add that line, and import again.")
        return "\n".join(lines)


def read_deadlines(root: Path, left_out: list[str]) -> dict[str, str]:
    """Return each assignment's deadline from gradebook.db, which keeps them in UTC."""
    if not (path := root / DATABASE_FILE).is_file():
        return {}
    left_out.append("gradebook.db: its students, extensions, grades and comments.")
    try:
        with closing(sqlite3.connect(f"{path.resolve().as_uri()}?mode=ro", uri=True)) as book:
            rows = book.execute("SELECT name, duedate FROM assignment WHERE duedate NOT NULL")
            return {name: f"{due[:19]}+00:00" for name, due in rows}
    except sqlite3.Error as error:
        left_out.append(f"gradebook.db: its deadlines, because it cannot be read ({error}).")
        return {}
