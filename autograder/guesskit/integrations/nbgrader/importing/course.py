"""Write the course, and say what could not be carried over."""

import keyword
import re
import sys
import tempfile
from dataclasses import dataclass, field
from fnmatch import fnmatch
from functools import partial
from importlib.metadata import packages_distributions
from pathlib import Path
from typing import Any

import yaml

from guesskit.authoring.build import Files
from guesskit.authoring.init import new_course, refuse_unless_empty
from guesskit.checking.grader import Grader, with_grader
from guesskit.checking.verification import faults
from guesskit.course.data_files import FILES, MOST_BYTES
from guesskit.course.handout import layout_of
from guesskit.course.lesson_cells import notebook_text
from guesskit.course.load import load_course
from guesskit.course.locate import COURSE_FILE
from guesskit.course.model import COURSE_FORMAT, Course
from guesskit.errors import GuesskitError
from guesskit.integrations.nbgrader.importing.cells import Converted, convert, read_cells
from guesskit.integrations.nbgrader.importing.config import CONFIG_FILE, deadlines, read_config
from guesskit.program.cells import Cell
from guesskit.program.statements import read_cell

REPORT_FILE = "import.txt"
_COMES_WITH_JUPYTER = {"IPython", "guesskit", "google", "__future__"}


@dataclass
class Imported:
    unfit: dict[str, str]  # the test cells that cannot run here, each with why
    stages: list[dict[str, Any]] = field(default_factory=list)
    files: Files = field(default_factory=dict)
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
    """A test cell that the reference fails here is left to a person, so that the rest can run."""
    refuse_unless_empty(folder)
    unfit: dict[str, str] = {}
    while True:
        found = _converted(origin, unfit)
        with tempfile.TemporaryDirectory() as name:
            new_course(draft := Path(name), found.files, build=False)
            failing = _try_it(load_course(draft), found)
        if failing.keys() <= unfit.keys():
            break
        unfit |= failing
    report: Files = (
        {REPORT_FILE: "\n".join(found.report()).lstrip() + "\n"} if found.report() else {}
    )
    new_course(folder, found.files | report, build=not found.to_mend)
    return found


def _converted(origin: Path, unfit: dict[str, str]) -> Imported:
    above = (origin, *origin.resolve().parents[:2])
    root = next((path for path in above if (path / CONFIG_FILE).is_file()), None)
    root = root or (origin.resolve().parent if origin.resolve().name == "source" else origin)
    found = Imported(unfit)
    settings = read_config(root, found.left)
    dues, names = deadlines(root, found.left), _Names()
    for assignment in _assignments(origin, root, settings, found.left):
        _add_assignment(found, assignment, root, settings, names, dues.get(assignment.name))
    if not found.stages:
        raise GuesskitError(" ".join([f"No notebook in {origin} can be imported.", *found.left]))
    title = settings["CourseDirectory.course_id"] or root.resolve().name
    found.files[COURSE_FILE] = _course_yaml(title, found, settings)
    return found


class _Names:
    """Stages and exercises need Python names, each unlike any other of its kind."""

    def __init__(self) -> None:
        self._taken: set[tuple[str, str]] = set()

    def new(self, kind: str, wanted: str, prefix: str = "") -> str:
        name = re.sub(r"\W+", "_", wanted, flags=re.ASCII).strip("_") or kind
        name = f"{kind}_{name}" if name[0].isdigit() or keyword.iskeyword(name) else name
        longer = f"{prefix}_{name}" if prefix else name
        choices = (name, longer, *(f"{longer}_{number}" for number in range(2, 1000)))
        name = next(choice for choice in choices if (kind, choice.lower()) not in self._taken)
        self._taken.add((kind, name.lower()))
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
    found: Imported,
    folder: Path,
    root: Path,
    settings: dict[str, Any],
    names: _Names,
    due: str | None,
) -> None:
    notebooks = sorted(path for path in folder.glob("*.ipynb") if path.name[0] != ".")
    data = _data(folder, notebooks, settings, found.left)
    ends = [settings[f"IncludeHeaderFooter.{end}"] for end in ("header", "footer")]
    header, footer = (read_cells(root / end) if end else [] for end in ends)
    for path in notebooks:
        label = f"{folder.name}/{path.name}"
        stage = names.new("stage", f"{folder.name}_{path.stem}" if notebooks[1:] else folder.name)
        try:
            name_for = partial(names.new, "part", prefix=stage)
            made = convert(read_cells(path), settings, name_for, found.unfit)
        except GuesskitError as error:
            found.left.append(f"{label}, all of it: {str(error).removeprefix(f'{path}: ')}")
            continue
        found.left += [f"{label}, {text}" for text in made.left]
        file = "/".join(re.sub(r"^\W|[^\w .-]", "_", part) for part in (folder.name, path.name))
        title = f"{folder.name}: {path.stem}" if notebooks[1:] else folder.name
        entry = {"name": stage, "title": title, "notebook": file} | ({"due": due} if due else {})
        found.stages.append(entry | {"exercises": made.exercises})
        found.files |= {f"assignments/{stage}/{FILES}/{name}": d for name, d in data.items()}
        found.files[f"assignments/{stage}/lesson.ipynb"] = notebook_text(
            [*header, *made.lesson, *footer], {}
        )
        if made.exercises:
            reference = notebook_text([*header, *made.reference, *footer], {})
            found.files[f"reference_solution/{stage}.ipynb"] = reference
        if made.tests:
            found.files[f"assignments/{stage}/checks.py"] = made.checks
            code = "\n".join(cell.text for cell in made.reference)
            written = re.findall(r"^%%(?:writefile|file) .*?([\w/]+\.py)", code, re.MULTILINE)
            own = {Path(name).parts[0].removesuffix(".py") for name in (*data, *written)}
            found.imports |= _imports(made) - own


def _data(
    folder: Path, notebooks: list[Path], settings: dict[str, Any], left: list[str]
) -> dict[str, bytes]:
    files, room = {}, MOST_BYTES
    for path in sorted(folder.rglob("*"), key=lambda p: (p.is_file() and p.stat().st_size, p)):
        parts = path.relative_to(folder).parts
        ignored = any(
            fnmatch(p, pattern) for p in parts for pattern in settings["CourseDirectory.ignore"]
        )
        if not path.is_file() or path in notebooks or ignored or path.name == "autotests.yml":
            continue
        name = "/".join(parts)
        if any(part.startswith(".") for part in parts):
            left += (
                [] if path.name == ".DS_Store" else [f"{folder.name}/{name}: it is a hidden file."]
            )
        elif (size := path.stat().st_size) > room:
            left.append(f"{folder.name}/{name}: a stage's files may come to {MOST_BYTES >> 20} MB.")
        else:
            files[name], room = path.read_bytes(), room - size
    return files


def _imports(made: Converted) -> set[str]:
    """Those that the notebook cannot do without: not in a function, nor under a `try`."""
    statements = [s for cell in made.reference if cell.is_code for s in read_cell(cell.text)[0]]
    dotted = (name for s in statements if s.kind == "import" for name in s.names.imports)
    return (
        {name.partition(".")[0] for name in dotted}
        - sys.stdlib_module_names
        - _COMES_WITH_JUPYTER
        - {""}
    )


def _course_yaml(title: str, found: Imported, settings: dict[str, Any]) -> str:
    known = packages_distributions() if found.imports else {}
    packages = sorted({known.get(name, [name])[0] for name in found.imports})
    seconds = settings["Execute.timeout"] if settings["Execute.timeout"] > 0 else 600
    limits = {"call_seconds": seconds, "rule_seconds": 4 * seconds, "memory_mb": 2048}
    data = {"format": COURSE_FORMAT, "title": title, "limits": limits}
    data |= ({"packages": packages} if packages else {}) | {"stages": found.stages}
    return yaml.safe_dump(
        data, sort_keys=False, allow_unicode=True, default_flow_style=None, width=120
    )


def _try_it(course: Course, found: Imported) -> dict[str, str]:
    """Grade each reference and each untouched notebook. Returns what a reference fails, and why."""
    failing: dict[str, str] = {}

    def try_stages(grader: Grader) -> None:
        for stage in course.graded_stages:
            for name, fault in faults(grader, stage):
                failing[name] = "Your own solution fails it here:" + "".join(
                    f"\n  {line[:160]}" for line in str(fault).split("\n")[1:7]
                )
            blank = [Cell(n, c.text, c.is_code) for n, c in enumerate(layout_of(course, stage), 1)]
            found.to_know += [
                f"An untouched {stage.notebook} earns {result.score:g} for `{result.name}`."
                for result in ([] if failing else grader.grade(stage, blank))
                if result.score
            ]

    try:
        with_grader(course, try_stages)
    except GuesskitError as error:  # such as a missing package
        found.to_mend.append(str(error))
    return failing
