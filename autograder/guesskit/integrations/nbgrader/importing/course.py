"""Assemble the imported course, try it out, and report what could not be imported."""

import keyword
import re
import sys
import tempfile
from functools import partial
from importlib.metadata import packages_distributions
from pathlib import Path
from typing import Any

import yaml

from guesskit._util.errors import GuesskitError
from guesskit.authoring.audit.trials import grade_untouched
from guesskit.authoring.build import BuiltFiles
from guesskit.authoring.hidden import read_only_by_hidden_checks
from guesskit.authoring.init import create_course, refuse_unless_empty
from guesskit.checking.grade import open_grader
from guesskit.course.data_files import FILES, HIDDEN_FILES, write
from guesskit.course.lessons.cells import notebook_text
from guesskit.course.load import load_course
from guesskit.course.locate import COURSE_FILE
from guesskit.course.model import COURSE_FORMAT, Course
from guesskit.integrations.nbgrader import CONFIG_FILE
from guesskit.integrations.nbgrader.importing import config
from guesskit.integrations.nbgrader.importing.assignment_files import AssignmentFiles
from guesskit.integrations.nbgrader.importing.notebooks import ConvertedNotebook, read_cells
from guesskit.program.statements import read_cell, written_modules

REPORT_FILE = "import.txt"
_NEED_NO_INSTALL = {"IPython", "guesskit", "google", "__future__", "", *sys.stdlib_module_names}


def import_course(origin: Path, folder: Path) -> "ImportedCourse":
    """Write a guesskit course into `folder`, made from the nbgrader course at `origin`.

    The conversion is repeated until the instructor's solution passes. A module that fails all its
    tests is taken for a starter, and any other failing test is left for a person to mark.
    """
    refuse_unless_empty(folder)
    failing, unsolved = dict[str, str](), set[Path]()
    while True:
        imported = ImportedCourse(origin, failing, unsolved)
        with tempfile.TemporaryDirectory() as draft:
            write(imported.files, Path(draft), link=True)
            failed = imported.try_out(course := load_course(Path(draft)))
            tested = imported.tests_of_module.items()
            if starters := {path for path, tests in tested if tests and tests <= failed.keys()}:
                unsolved |= starters
            elif failed.keys() - failing.keys():
                failing |= failed
            else:
                imported.hide_data(course)
                break
    if lines := imported.report():
        imported.files[REPORT_FILE] = "\n".join(lines).lstrip() + "\n"
    create_course(folder, imported.files, build=not imported.errors)
    return imported


class ImportedCourse:
    """One conversion of an nbgrader course: the new course's files, and the report on it."""

    def __init__(self, origin: Path, failing: dict[str, str], unsolved: set[Path]) -> None:
        """Convert `origin`, which is an nbgrader course, its source/ folder or one assignment.

        Earlier trials found the `failing` tests, and the `unsolved` modules that are only starters.
        """
        if not origin.is_dir():
            raise GuesskitError(f"{origin} is not a folder. Give the nbgrader course's folder.")
        self.files: BuiltFiles = {}
        self.left_out, self.errors, self.notes = list[str](), list[str](), list[str]()
        self.stages, self._assignments = list[dict[str, Any]](), list[dict[str, Any]]()
        self.tests_of_module: dict[Path, set[str]] = {}  # It has each presumed solution's tests.
        self._failing, self._unsolved = failing, unsolved
        self._names, self._imports = set[tuple[str, str]](), set[str]()
        above = origin.resolve().parents[:2]
        root = next((p for p in (origin, *above) if (p / CONFIG_FILE).is_file()), None)
        root = root or (above[0] if origin.resolve().name == "source" else origin)
        self._settings = settings = config.NbgraderConfig(root, self.left_out)
        deadlines = config.read_deadlines(root, self.left_out)
        frames = [settings["IncludeHeaderFooter.header"], settings["IncludeHeaderFooter.footer"]]
        self._header, self._footer = (read_cells(root / name) if name else [] for name in frames)
        for folder in self._find_assignments(origin, root, {(root / n).resolve() for n in frames}):
            self._add_assignment(folder, deadlines.get(folder.name))
        if not self.stages:
            problem = f"No notebook in {origin} can be imported."
            raise GuesskitError(" ".join([problem, *self.left_out]))
        title = settings["CourseDirectory.course_id"] or root.resolve().name
        self.files[COURSE_FILE] = self._course_yaml(title)

    def _find_assignments(self, origin: Path, root: Path, frames: set[Path]) -> list[Path]:
        """Return the assignments' folders. `frames` are the header's and the footer's files."""
        source = origin / self._settings["CourseDirectory.source_directory"]
        source = source if source.is_dir() else origin
        entries = sorted(source.glob("[!.]*"))
        if not (folders := [path for path in entries if any(path.glob("*.ipynb"))]):
            return [source.resolve()] if any(source.glob("*.ipynb")) else []
        for path in entries:
            if path not in folders and path.resolve() not in frames:
                self.left_out.append(f"{source.name}/{path.name}: it is not a folder of notebooks.")
        expanded = root / "source_with_tests"  # nbgrader expands AUTOTEST lines into this folder.
        return [expanded / p.name if (expanded / p.name).is_dir() else p for p in folders]

    def _new_name(self, kind: str, wanted: str, prefix: str = "") -> str:
        """Return a Python name for a stage or an exercise, unlike any other of its kind."""
        name = re.sub(r"\W+", "_", wanted, flags=re.ASCII).strip("_") or kind
        name = f"{kind}_{name}" if name[0].isdigit() or keyword.iskeyword(name) else name
        longer = f"{prefix}_{name}" if prefix else name
        choices = (name, longer, *(f"{longer}_{number}" for number in range(2, 1000)))
        name = next(choice for choice in choices if (kind, choice.lower()) not in self._names)
        self._names.add((kind, name.lower()))
        return name

    def _add_assignment(self, folder: Path, due: str | None) -> None:
        paths, name = sorted(folder.glob("[!.]*.ipynb")), self._new_name("stage", folder.name)
        has_parts, notebooks = len(paths) > 1, dict[str, tuple[Path, ConvertedNotebook]]()
        for path in paths:
            stage = self._new_name("stage", f"{folder.name}_{path.stem}") if has_parts else name
            label = f"{folder.name}/{path.name}"
            name_for = partial(self._new_name, "part", prefix=stage)
            try:
                notebook = ConvertedNotebook(path, self._settings, name_for, self._failing)
            except GuesskitError as error:
                self.left_out.append(f"{label}, all of it: {str(error).removeprefix(f'{path}: ')}")
            else:
                self.left_out += [f"{label}, {text}" for text in notebook.left_out]
                notebooks[stage] = path, notebook
        if not notebooks:
            return
        cells = {path.name: notebook.source for path, notebook in notebooks.values()}
        files = AssignmentFiles(folder, cells, self._settings, self._unsolved)
        self.left_out += [f"{folder.name}/{text}" for text in files.left_out]
        self.files |= {f"assignments/{name}/{FILES}/{n}": data for n, data in files.given.items()}
        entry: dict[str, Any] = {"name": name, "title": folder.name, "due": due}
        if has_parts:
            self._assignments.append(_without_blanks(entry | {"stages": list(notebooks)}))
        for stage, (path, notebook) in notebooks.items():
            part = {"name": stage, "title": f"{folder.name}: {path.stem}"}
            self._add_stage(part if has_parts else entry, path, notebook, files)

    def _add_stage(
        self, entry: dict[str, Any], path: Path, notebook: ConvertedNotebook, files: AssignmentFiles
    ) -> None:
        stage, modules = entry["name"], files.modules[path.name]
        place = "/".join(re.sub(r"^\W|[^\w .-]", "_", part) for part in path.parts[-2:])
        entry = _without_blanks(entry | {"notebook": place, "modules": modules})
        self.stages.append(entry | {"exercises": notebook.exercises})
        lesson = [*self._header, *notebook.lesson, *self._footer]
        self.files[f"assignments/{stage}/lesson.ipynb"] = notebook_text(lesson, {})
        if notebook.exercises:
            reference = [*self._header, *notebook.reference, *self._footer]
            self.files[f"reference_solution/{stage}.ipynb"] = notebook_text(reference, {})
        if notebook.tests:
            self.files[f"assignments/{stage}/checks.py"] = notebook.checks_file()
            self._imports |= _packages_used(notebook, [*files.given, *files.modules, *modules])
        for name in modules:
            solution = f"reference_solution/{stage}/{name}"
            note = f"Students write {path.parent.name}/{name}, and their own copy is graded."
            if name in files.solutions:
                self.files[solution] = files.solutions[name]
            else:
                note += f" Its tests have not been tried. Put your solution in {solution}."
            if name in files.presumed:
                note += " It has no solution regions, so they get only its signatures."
                tests = self.tests_of_module.setdefault(path.parent / name, set())
                for test, (text, _) in notebook.tests.items():
                    if {Path(name).stem, *files.presumed[name]} & set(re.findall(r"\w+", text)):
                        tests.add(test)
            self.notes.append(note)

    def _course_yaml(self, title: str) -> str:
        known = packages_distributions() if self._imports else {}
        packages = sorted({known.get(name, [name])[0] for name in self._imports})
        seconds = timeout if (timeout := self._settings["Execute.timeout"]) > 0 else 600
        limits = {"call_seconds": seconds, "rule_seconds": 4 * seconds, "memory_mb": 2048}
        lists = {"packages": packages, "assignments": self._assignments, "stages": self.stages}
        data = {"format": COURSE_FORMAT, "title": title, "limits": limits} | _without_blanks(lists)
        return yaml.safe_dump(
            data, sort_keys=False, allow_unicode=True, default_flow_style=None, width=120
        )

    def try_out(self, course: Course) -> dict[str, str]:
        """Grade each solution and each untouched notebook. Return the failed tests, with why."""
        failed: dict[str, str] = {}
        try:
            with open_grader(course) as grader:
                for stage in course.graded_stages:
                    for name, fault in grader.find_faults(stage):
                        lines = [line[:160] for line in str(fault).split("\n")[1:7]]
                        failed[name] = "\n  ".join(["Your own solution fails it here:", *lines])
                    self.notes += [
                        f"An untouched {stage.notebook} earns {result.score:g} for `{result.name}`."
                        for result in ([] if failed else grade_untouched(grader, stage))
                        if result.score
                    ]
        except GuesskitError as error:  # A package may be missing, for example.
            self.errors.append(str(error))
        return failed

    def hide_data(self, course: Course) -> None:
        """Move the files that only hidden tests read to hidden_files/."""
        for assignment in [] if self.errors else course.assignments:
            folder = f"assignments/{assignment.name}"
            for name in sorted(read_only_by_hidden_checks(course, course.parts_of(assignment))):
                hidden = f"{folder}/{HIDDEN_FILES}/{name}"
                self.files[hidden] = self.files.pop(f"{folder}/{FILES}/{name}")
                self.notes.append(f"Only hidden tests read {hidden}, so students do not get it.")

    def report(self) -> list[str]:
        lines, titles = [], ["Not imported", "Fix these before you grade", "Worth a look"]
        for title, items in zip(titles, [self.left_out, self.errors, self.notes], strict=True):
            if items:
                lines += ["", f"{title}:", *(f"  - {item}" for item in items)]
        return lines


def _without_blanks(entry: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in entry.items() if value}


def _packages_used(notebook: ConvertedNotebook, own_files: list[str]) -> set[str]:
    """Return the packages that a notebook imports outside any function and any `try`."""
    statements = [s for cell in notebook.source if cell.is_code for s in read_cell(cell.source)[0]]
    imports = (name for s in statements if s.kind == "import" for name in s.names.imports)
    files = [*own_files, *written_modules(statements)]
    own = {Path(part).stem for name in files for part in Path(name).parts}
    return {name.partition(".")[0] for name in imports} - own - _NEED_NO_INSTALL
