"""Write the course, and say what could not be carried over."""

import keyword
import re
import sys
import tempfile
from dataclasses import dataclass, field
from functools import partial
from importlib.metadata import packages_distributions
from pathlib import Path
from typing import Any

import yaml

from guesskit._util.errors import GuesskitError
from guesskit.authoring.audit.trials import grade_untouched
from guesskit.authoring.build import BuiltFiles
from guesskit.authoring.hidden import read_only_by_hidden_checks
from guesskit.authoring.init import new_course, refuse_unless_empty
from guesskit.checking.grade import Grader, with_grader
from guesskit.course.data_files import FILES, HIDDEN_FILES, write
from guesskit.course.lessons.cells import notebook_text
from guesskit.course.load import load_course
from guesskit.course.locate import COURSE_FILE
from guesskit.course.model import COURSE_FORMAT, Course
from guesskit.integrations.nbgrader.importing.notebooks import (
    CONFIG_FILE,
    Converted,
    SortedFiles,
    convert,
    deadlines,
    read_cells,
    read_config,
    sort_files,
)
from guesskit.program.statements import read_cell, written_modules

REPORT_FILE = "import.txt"
_COMES_WITH_JUPYTER = {"IPython", "guesskit", "google", "__future__"}


@dataclass
class Imported:
    unfit: dict[str, str]  # the test cells that cannot run here, each with why
    starters: set[Path]  # the students' modules that a run has shown to be unsolved
    stages: list[dict[str, Any]] = field(default_factory=list)
    assignments: list[dict[str, Any]] = field(default_factory=list)
    tests_of: dict[Path, set[str]] = field(default_factory=dict)  # of each presumed solution
    files: BuiltFiles = field(default_factory=dict)
    names: set[tuple[str, str]] = field(default_factory=set)  # those taken, each with its kind
    imports: set[str] = field(default_factory=set)
    left: list[str] = field(default_factory=list)  # what is not carried over
    to_mend: list[str] = field(default_factory=list)  # grading stops at these
    to_know: list[str] = field(default_factory=list)

    def report(self) -> list[str]:
        sections = {
            "Not carried over": self.left,
            "Mend before you grade": self.to_mend,
            "Worth a look": self.to_know,
        }
        lines = []
        for title, items in sections.items():
            lines += ["", f"{title}:", *(f"  - {item}" for item in items)] if items else []
        return lines


def import_course(origin: Path, folder: Path) -> Imported:
    """Write a guesskit course into `folder`, made from the nbgrader course at `origin`.

    A test cell that the reference solution fails is marked by hand, so that the rest can run.
    """
    refuse_unless_empty(folder)
    unfit, starters = dict[str, str](), set[Path]()
    while True:
        found = _converted(origin, Imported(unfit, starters))
        with tempfile.TemporaryDirectory() as name:
            write(found.files, draft := Path(name), link=True)
            failing = _try_it(course := load_course(draft), found)
            tried = found.tests_of.items()
            if unsolved := {path for path, tests in tried if tests and tests <= failing.keys()}:
                starters |= unsolved
            elif failing.keys() - unfit.keys():
                unfit |= failing
            else:
                _hide_data(course, found)
                break
    if lines := found.report():
        found.files[REPORT_FILE] = "\n".join(lines).lstrip() + "\n"
    new_course(folder, found.files, build=not found.to_mend)
    return found


def _converted(origin: Path, found: Imported) -> Imported:
    above = (origin, *origin.resolve().parents[:2])
    root = next((path for path in above if (path / CONFIG_FILE).is_file()), None)
    root = root or (origin.resolve().parent if origin.resolve().name == "source" else origin)
    settings = read_config(root, found.left)
    dues = deadlines(root, found.left)
    for assignment in _assignments(origin, root, settings, found.left):
        _add_assignment(found, assignment, root, settings, dues.get(assignment.name))
    if not found.stages:
        raise GuesskitError(" ".join([f"No notebook in {origin} can be imported.", *found.left]))
    title = settings["CourseDirectory.course_id"] or root.resolve().name
    found.files[COURSE_FILE] = _course_yaml(title, found, settings)
    return found


def _new_name(taken: set[tuple[str, str]], kind: str, wanted: str, prefix: str = "") -> str:
    """Return a Python name for a stage or an exercise, unlike any other of its kind."""
    name = re.sub(r"\W+", "_", wanted, flags=re.ASCII).strip("_") or kind
    name = f"{kind}_{name}" if name[0].isdigit() or keyword.iskeyword(name) else name
    longer = f"{prefix}_{name}" if prefix else name
    choices = (name, longer, *(f"{longer}_{number}" for number in range(2, 1000)))
    name = next(choice for choice in choices if (kind, choice.lower()) not in taken)
    taken.add((kind, name.lower()))
    return name


def _assignments(origin: Path, root: Path, settings: dict[str, Any], left: list[str]) -> list[Path]:
    """`origin` is a course, its source/, or one assignment."""
    if not origin.is_dir():
        raise GuesskitError(f"{origin} is no folder. Give the nbgrader course, or its source/.")
    below = origin / settings["CourseDirectory.source_directory"]
    folder = below if below.is_dir() else origin
    inner = sorted(
        p for p in folder.iterdir() if p.is_dir() and p.name[0] != "." and any(p.glob("*.ipynb"))
    )
    if not inner:
        return [folder.resolve()] if any(folder.glob("*.ipynb")) else []
    frames = {
        (root / settings[f"IncludeHeaderFooter.{end}"]).resolve() for end in ("header", "footer")
    }
    for path in sorted(folder.iterdir()):
        if path not in inner and path.name[0] != "." and path.resolve() not in frames:
            left.append(f"{folder.name}/{path.name}: it is no assignment's folder with a notebook.")
    expanded = root / "source_with_tests"
    return [expanded / p.name if (expanded / p.name).is_dir() else p for p in inner]


def _add_assignment(
    found: Imported, folder: Path, root: Path, settings: dict[str, Any], due: str | None
) -> None:
    paths = sorted(path for path in folder.glob("*.ipynb") if path.name[0] != ".")
    ends = [settings[f"IncludeHeaderFooter.{end}"] for end in ("header", "footer")]
    header, footer = (read_cells(root / end) if end else [] for end in ends)
    new_name = partial(_new_name, found.names)
    assignment, parts = new_name("stage", folder.name), dict[str, tuple[str, Converted]]()
    for path in paths:
        label = f"{folder.name}/{path.name}"
        stage = new_name("stage", f"{folder.name}_{path.stem}") if paths[1:] else assignment
        try:
            name_for = partial(new_name, "part", prefix=stage)
            made = convert(read_cells(path), settings, name_for, found.unfit)
        except GuesskitError as error:
            found.left.append(f"{label}, all of it: {str(error).removeprefix(f'{path}: ')}")
            continue
        found.left += [f"{label}, {text}" for text in made.left]
        made.lesson = [*header, *made.lesson, *footer]
        made.reference = [*header, *made.reference, *footer]
        parts[path.name] = stage, made
    if not parts:
        return
    cells = {name: made.whole for name, (_, made) in parts.items()}
    files = sort_files(folder, cells, settings, found.starters, found.left)
    found.files |= {f"assignments/{assignment}/{FILES}/{n}": d for n, d in files.given.items()}
    about: dict[str, Any] = {"name": assignment, "title": folder.name}
    about |= {"due": due} if due else {}
    if paths[1:]:
        found.assignments.append(about | {"stages": [stage for stage, _ in parts.values()]})
    for notebook, (stage, made) in parts.items():
        own = {"name": stage, "title": f"{folder.name}: {Path(notebook).stem}"}
        _add_stage(found, own if paths[1:] else about, folder / notebook, made, files)


def _add_stage(
    found: Imported, entry: dict[str, Any], path: Path, made: Converted, files: SortedFiles
) -> None:
    stage, modules = entry["name"], files.modules[path.name]
    place = (re.sub(r"^\W|[^\w .-]", "_", part) for part in (path.parent.name, path.name))
    entry = entry | {"notebook": "/".join(place)} | ({"modules": modules} if modules else {})
    found.stages.append(entry | {"exercises": made.exercises})
    found.files[f"assignments/{stage}/lesson.ipynb"] = notebook_text(made.lesson, {})
    if made.exercises:
        found.files[f"reference_solution/{stage}.ipynb"] = notebook_text(made.reference, {})
    if made.tests:
        found.files[f"assignments/{stage}/checks.py"] = made.checks
        found.imports |= _imports(made, [*files.given, *files.modules, *modules])
    for name in modules:
        solution = f"reference_solution/{stage}/{name}"
        note = f"Students write {path.parent.name}/{name}, and their own copy is graded."
        if name in files.solved:
            found.files[solution] = files.solved[name]
        else:
            note += f" Nothing has tried its tests: put your solution in {solution}."
        if name in files.presumed:
            note += " It marks no solution regions, so they get only its headings."
            words = {Path(name).stem, *files.presumed[name]}
            tests = found.tests_of.setdefault(path.parent / name, set())
            tests.update(test for test, used in made.test_words.items() if used & words)
        found.to_know.append(note)


def _imports(made: Converted, beside: list[str]) -> set[str]:
    """Return the packages that the notebook imports outside any function and any `try`."""
    statements = [s for cell in made.whole if cell.is_code for s in read_cell(cell.source)[0]]
    dotted = (name for s in statements if s.kind == "import" for name in s.names.imports)
    files = [*beside, *dict(written_modules(statements))]
    own = {Path(part).stem for name in files for part in Path(name).parts}
    tops = {name.partition(".")[0] for name in dotted}
    return tops - own - sys.stdlib_module_names - _COMES_WITH_JUPYTER - {""}


def _course_yaml(title: str, found: Imported, settings: dict[str, Any]) -> str:
    known = packages_distributions() if found.imports else {}
    packages = sorted({known.get(name, [name])[0] for name in found.imports})
    seconds = settings["Execute.timeout"] if settings["Execute.timeout"] > 0 else 600
    limits = {"call_seconds": seconds, "rule_seconds": 4 * seconds, "memory_mb": 2048}
    data = {"format": COURSE_FORMAT, "title": title, "limits": limits}
    lists = {"packages": packages, "assignments": found.assignments, "stages": found.stages}
    data |= {key: value for key, value in lists.items() if value}
    return yaml.safe_dump(
        data, sort_keys=False, allow_unicode=True, default_flow_style=None, width=120
    )


def _hide_data(course: Course, found: Imported) -> None:
    """Move the files that only hidden tests read to hidden_files/."""
    for assignment in [] if found.to_mend else course.assignments:
        folder = f"assignments/{assignment.name}"
        for name in sorted(read_only_by_hidden_checks(course, course.parts_of(assignment))):
            hidden = f"{folder}/{HIDDEN_FILES}/{name}"
            found.files[hidden] = found.files.pop(f"{folder}/{FILES}/{name}")
            found.to_know.append(f"Only hidden tests read {hidden}, so students do not get it.")


def _try_it(course: Course, found: Imported) -> dict[str, str]:
    """Grade each reference and each untouched notebook. Returns what a reference fails, and why."""
    failing: dict[str, str] = {}

    def try_stages(grader: Grader) -> None:
        for stage in course.graded_stages:
            for name, fault in grader.find_faults(stage):
                failing[name] = "Your own solution fails it here:" + "".join(
                    f"\n  {line[:160]}" for line in str(fault).split("\n")[1:7]
                )
            found.to_know += [
                f"An untouched {stage.notebook} earns {result.score:g} for `{result.name}`."
                for result in ([] if failing else grade_untouched(grader, stage))
                if result.score
            ]

    try:
        with_grader(course, try_stages)
    except GuesskitError as error:  # such as a missing package
        found.to_mend.append(str(error))
    return failing
