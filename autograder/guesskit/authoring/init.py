"""Create a course for an instructor to edit, as a copy of another or from a small example."""

import json
import secrets
import shutil
import tempfile
from pathlib import Path

import yaml
from pydantic import TypeAdapter

from guesskit._util.errors import GuesskitError
from guesskit.authoring.build import BuiltFiles, student_files
from guesskit.authoring.draw_cases import draw_cases
from guesskit.course import source
from guesskit.course.data_files import files_in, source_paths, write
from guesskit.course.load import load_course
from guesskit.course.locate import COURSE_FILE, NOTEBOOKS
from guesskit.course.model import Course, Settings

SCHEMA_FILE = "course.schema.json"
_SCHEMA_COMMENT = "# yaml-language-server: $schema="


def schema_text() -> str:
    """Return the JSON Schema of course.yaml, with which editors complete and check that file."""
    draft = {"$schema": "https://json-schema.org/draft/2020-12/schema"}
    schema = draft | TypeAdapter(Settings).json_schema() | {"title": "A guesskit course"}
    return json.dumps(schema, indent=1) + "\n"


def copy_course(course: Course, folder: Path) -> None:
    """Copy a course's source to a new folder, with a new seed, and build it there."""
    settings = source.read_text(course.folder / COURSE_FILE)
    create_course(folder, {**source_paths(course), COURSE_FILE: settings})


def create_empty_course(folder: Path) -> None:
    """Create a course with one small example, and no more files than a course needs."""
    templates = files_in(Path(__file__).with_name("empty_course")).items()
    create_course(folder, {n.removesuffix(".txt"): source.read_text(path) for n, path in templates})


def create_course(folder: Path, files: BuiltFiles, build: bool = True) -> None:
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
            if build:
                draw_cases(course, again=lambda key: key.hidden)  # These follow the new seed.
            write(student_files(course) if build else {}, draft / NOTEBOOKS)
            folder.mkdir(parents=True, exist_ok=True)
            for path in draft.iterdir():
                shutil.move(path, folder)
    except OSError as error:
        message = f"Cannot write to {folder} ({error.strerror or error}). Name another folder."
        raise GuesskitError(message) from None


def refuse_unless_empty(folder: Path) -> None:
    if folder.is_file():
        raise GuesskitError(f"Cannot write to {folder} (it is a file). Name another folder.")
    if any(folder.glob("[!.]*")):
        raise GuesskitError(f"{folder} is not empty. Name a new folder.")


def with_seed(text: str, seed: int) -> str:
    """Return the text of a course.yaml with its seed set, keeping its comments and layout."""
    root = yaml.compose(text, yaml.SafeLoader)
    assert isinstance(root, yaml.MappingNode), "the course has loaded"
    for key, value in root.value:
        if key.value == "seed":
            return f"{text[: value.start_mark.index]}{seed}{text[value.end_mark.index :]}"
    first = root.value[0][0].start_mark
    between = ", " if root.flow_style else "\n" + " " * first.column
    return f"{text[: first.index]}seed: {seed}{between}{text[first.index :]}"
