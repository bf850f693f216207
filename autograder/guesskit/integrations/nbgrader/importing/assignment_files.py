"""Sort the files beside an nbgrader assignment's notebooks into data and students' modules.

Students write a module if `exclude_overwriting` lists it, if it has solution regions, or if a
notebook imports it and names its file but the folder does not have it.
"""

import ast
import re
from collections.abc import Collection
from fnmatch import fnmatch
from pathlib import Path

from guesskit._util.errors import error_at
from guesskit.course.data_files import MOST_BYTES
from guesskit.course.source import FUNCTIONS, bound_by, is_stub, read_text
from guesskit.integrations.nbgrader.importing.config import SOLUTION, NbgraderConfig
from guesskit.program.cells import Cell
from guesskit.program.program import read_program
from guesskit.program.statements import written_modules
from guesskit.program.syntax import parse_cell

_UNFINISHED = re.compile(r"NotImplementedError|YOUR CODE|TODO")


class AssignmentFiles:
    def __init__(
        self,
        folder: Path,
        notebooks: dict[str, list[Cell]],
        settings: NbgraderConfig,
        unsolved: Collection[Path],
    ) -> None:
        """Sort a folder's files. A trial run has shown that the `unsolved` modules are starters."""
        self._folder, self._settings, self.left_out = folder, settings, list[str]()
        self.given: dict[str, str | Path] = {}  # These are the data, and the modules' starters.
        self.solutions: dict[str, Path] = {}
        # A module without regions is presumed to be a solution. These are the names it defines.
        self.presumed: dict[str, set[str]] = {}
        paths, begin = self._list_files(), settings[SOLUTION.format("begin")]
        code = {n: p for n, p in paths.items() if p.suffix in (".py", ".ipynb")}
        self._marked = {name for name, path in code.items() if begin in read_text(path)}
        self.modules = self._find_modules(notebooks, paths)
        for name, path in paths.items():
            if any(name in names for names in self.modules.values()):
                self._add_module(name, path, is_starter=path in unsolved)
            elif name in self._marked:
                self.left_out.append(f"{name}: it holds solutions, and no notebook uses it.")
            else:
                self.given[name] = path

    def _list_files(self) -> dict[str, Path]:
        """Return the files to import, by name. If they are too large, the smallest are kept."""
        found, room = {}, MOST_BYTES
        ignored = ["__pycache__", ".DS_Store", "autotests.yml"]
        ignored += self._settings["CourseDirectory.ignore"]
        paths = [path for path in self._folder.rglob("*") if path.is_file()]
        for path in sorted(paths, key=lambda path: (path.stat().st_size, path)):
            parts = path.relative_to(self._folder).parts
            name, is_notebook = "/".join(parts), len(parts) == 1 and path.suffix == ".ipynb"
            if is_notebook or any(fnmatch(part, pattern) for part in parts for pattern in ignored):
                continue
            if any(part.startswith(".") for part in parts):
                self.left_out.append(f"{name}: its name begins with a dot.")
            elif (room := room - path.stat().st_size) < 0:
                self.left_out.append(f"{name}: the files would exceed {MOST_BYTES >> 20} MB.")
            else:
                found[name] = path
        return found

    def _find_modules(
        self, notebooks: dict[str, list[Cell]], paths: dict[str, Path]
    ) -> dict[str, list[str]]:
        """Return the students' modules for each notebook. Drop from `paths` what a cell writes."""
        patterns = self._settings["Autograde.exclude_overwriting"].get(self._folder.name, [])
        code = {name: path.read_bytes() for name, path in paths.items() if name.endswith(".py")}
        listed = {n for n in paths if any(fnmatch(paths[n].name, p) or n == p for p in patterns)}
        modules, unused = {}, set(listed)
        for notebook, cells in notebooks.items():
            text = "\n".join(cell.source for cell in cells)
            named = set(re.findall(r"\w+\.py\b", " ".join([text, *patterns])))
            absent = dict.fromkeys(named - {path.name for path in paths.values()}, b"")
            program = read_program(cells, code | absent)
            written = written_modules(program.statements)
            for name in written:  # A `%%writefile` cell left this file behind, with its solution.
                paths.pop(name, None)
            used = program.modules.keys() - written.keys()
            used |= {name for name, path in paths.items() if path.name in text}
            modules[notebook] = sorted(used & {*self._marked, *listed, *absent})
            unused -= used
        modules[min(notebooks)] += sorted(unused & paths.keys())
        return modules

    def _add_module(self, name: str, path: Path, is_starter: bool) -> None:
        if path.suffix != ".py":
            self.solutions[name] = path
            if name not in self._marked:
                self.given[name] = path
            return
        nodes, broken = parse_cell(text := read_text(path))
        functions = [node for top in nodes for node in ast.walk(top) if isinstance(node, FUNCTIONS)]
        if name in self._marked:
            self.solutions[name] = path
            try:
                self.given[name] = self._settings.strip(SOLUTION, text, self._settings.code_stub)
            except ValueError as error:
                raise error_at(path, None, str(error)) from None
        elif is_starter or broken or _UNFINISHED.search(text) or any(map(is_stub, functions)):
            self.given[name] = path
        else:
            self.solutions[name], self.presumed[name] = path, set().union(*map(bound_by, nodes))
            self.given[name] = ast.unparse(ast.Module(_without_bodies(nodes), [])) + "\n"


def _without_bodies(nodes: list[ast.stmt]) -> list[ast.stmt]:
    """Reduce a solved module to a starter: its imports, signatures and docstrings."""
    kept: list[ast.stmt] = []
    for node in nodes:
        if isinstance(node, (*FUNCTIONS, ast.ClassDef)):
            docstring = node.body[:1] if ast.get_docstring(node) else []
            body = _without_bodies(node.body) if isinstance(node, ast.ClassDef) else docstring
            node.body = [*body, ast.Expr(ast.Constant(...))]
            kept.append(node)
        elif isinstance(node, ast.Import | ast.ImportFrom) or is_stub(node):
            kept.append(node)
    return kept
