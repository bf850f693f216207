"""`guesskit init`: a copy of a course, for an instructor to edit."""

import json
import secrets
import shutil
import tempfile
from pathlib import Path

import yaml

from guesskit.authoring.build import student_files, write
from guesskit.course import source
from guesskit.course.load import json_schema, load_course
from guesskit.course.locate import COURSE_FILE, NOTEBOOKS
from guesskit.course.model import Course
from guesskit.errors import GuesskitError

SCHEMA_FILE = "course.schema.json"
_SCHEMA_COMMENT = "# yaml-language-server: $schema="
_SOURCE_FOLDERS = ("assignments", "reference_solution")
_LITTER = shutil.ignore_patterns("__pycache__", ".*")


def schema_text() -> str:
    """The JSON Schema of course.yaml, for editors."""
    draft = {"$schema": "https://json-schema.org/draft/2020-12/schema"}
    return json.dumps(draft | json_schema() | {"title": "A guesskit course"}, indent=1) + "\n"


def copy_course(course: Course, folder: Path) -> None:
    """Copy the source, give it a seed of its own, and build its notebooks."""
    try:
        if folder.exists() and any(not path.name.startswith(".") for path in folder.iterdir()):
            raise GuesskitError(f"{folder} is not empty. Name a new folder.")
        # A course that does not build leaves nothing half made.
        with tempfile.TemporaryDirectory() as draft:
            _draft(course, Path(draft))
            folder.mkdir(parents=True, exist_ok=True)
            for path in Path(draft).iterdir():
                shutil.move(path, folder)
    except OSError as error:
        message = f"Cannot write to {folder} ({error.strerror or error}). Name another folder."
        raise GuesskitError(message) from None


def _draft(course: Course, folder: Path) -> None:
    for name in _SOURCE_FOLDERS:
        if (course.folder / name).is_dir():
            # Contents only: the files of an installed package may be read-only.
            copy = shutil.copyfile
            shutil.copytree(course.folder / name, folder / name, ignore=_LITTER, copy_function=copy)
    text = with_seed(source.read_text(course.folder / COURSE_FILE), secrets.randbelow(10**15))
    if _SCHEMA_COMMENT not in text:
        text = f"{_SCHEMA_COMMENT}{SCHEMA_FILE}\n{text}"
    settings = {COURSE_FILE: text, SCHEMA_FILE: schema_text()}
    write(settings, folder, list(settings))
    built = student_files(course)  # the seed has no part in these
    write(built, folder / NOTEBOOKS, list(built))
    load_course(folder)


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
