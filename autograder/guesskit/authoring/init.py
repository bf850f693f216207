"""`guesskit init`: a new course for an instructor to edit: a copy of one, or a small example."""

import json
import secrets
import shutil
import tempfile
from importlib import resources
from pathlib import Path

import yaml

from guesskit._util.errors import GuesskitError
from guesskit.authoring.build import BuiltFiles, student_files
from guesskit.course import source
from guesskit.course.data_files import source_paths, write
from guesskit.course.load import json_schema, load_course
from guesskit.course.locate import COURSE_FILE, NOTEBOOKS
from guesskit.course.model import Course

SCHEMA_FILE = "course.schema.json"
_SCHEMA_COMMENT = "# yaml-language-server: $schema="
_EMPTY = resources.files("guesskit.authoring") / "empty_course"
_EMPTY_FILES = (
    COURSE_FILE,
    "assignments/first/lesson.md",
    "assignments/first/checks.py",
    "reference_solution/first.py",
)


def schema_text() -> str:
    """The JSON Schema of course.yaml, for editors."""
    draft = {"$schema": "https://json-schema.org/draft/2020-12/schema"}
    return json.dumps(draft | json_schema() | {"title": "A guesskit course"}, indent=1) + "\n"


def copy_course(course: Course, folder: Path) -> None:
    settings = source.read_text(course.folder / COURSE_FILE)
    new_course(folder, {**source_paths(course), COURSE_FILE: settings})


def empty_course(folder: Path) -> None:
    """The least that a course needs, as one small example."""
    templates = {name: _EMPTY / f"{Path(name).name}.txt" for name in _EMPTY_FILES}
    new_course(folder, {name: file.read_text("utf-8") for name, file in templates.items()})


def new_course(folder: Path, files: BuiltFiles, build: bool = True) -> None:
    """Write a course's source, give it a seed of its own, and build its notebooks."""
    text = with_seed(str(files[COURSE_FILE]), secrets.randbelow(10**15))
    text = text if _SCHEMA_COMMENT in text else f"{_SCHEMA_COMMENT}{SCHEMA_FILE}\n{text}"
    files = files | {COURSE_FILE: text, SCHEMA_FILE: schema_text()}
    try:
        refuse_unless_empty(folder)
        # A course that does not build leaves nothing half made.
        with tempfile.TemporaryDirectory() as name:
            write(files, draft := Path(name))
            course = load_course(draft)
            write(student_files(course) if build else {}, draft / NOTEBOOKS)
            folder.mkdir(parents=True, exist_ok=True)
            for path in draft.iterdir():
                shutil.move(path, folder)
    except OSError as error:
        message = f"Cannot write to {folder} ({error.strerror or error}). Name another folder."
        raise GuesskitError(message) from None


def refuse_unless_empty(folder: Path) -> None:
    if any(not path.name.startswith(".") for path in folder.glob("*")):
        raise GuesskitError(f"{folder} is not empty. Name a new folder.")


def with_seed(text: str, seed: int) -> str:
    """A course.yaml with this seed, and with its comments and layout as they were."""
    root = yaml.compose(text, yaml.SafeLoader)
    assert isinstance(root, yaml.MappingNode), "the course has loaded"
    for key, value in root.value:
        if key.value == "seed":
            return f"{text[: value.start_mark.index]}{seed}{text[value.end_mark.index :]}"
    first = root.value[0][0].start_mark
    between = ", " if root.flow_style else "\n" + " " * first.column
    return f"{text[: first.index]}seed: {seed}{between}{text[first.index :]}"
