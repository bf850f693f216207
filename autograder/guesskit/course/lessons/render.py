"""Render a lesson, which is Markdown or a notebook with Jinja fields, and read its hints."""

import ast
import base64
import io
import json
import random
import re
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, redirect_stdout, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from types import ModuleType
from typing import Any

import jinja2

from guesskit._util import parsing
from guesskit._util.errors import GuesskitError, error_at
from guesskit._util.imports import without_url_checker
from guesskit.course import source
from guesskit.course.data_files import TemporaryFolder, given_files, working_in
from guesskit.course.given import given_modules, load_given
from guesskit.course.lessons.cells import LessonCell, lesson_cell, notebook_cells, notebook_text
from guesskit.course.lessons.predictions import Prediction, prediction_field
from guesskit.course.lessons.starters import solution_code, starter_code
from guesskit.course.lessons.step_checks import step_counts
from guesskit.course.model import NAMED, Course, Exercise, Stage, unknown_name
from guesskit.course.reference import load_reference, whole_reference
from guesskit.course.yaml_file import YamlFile

NOTEBOOK_FORMAT = 1
# Only these fields are filled in in a notebook, where other braces are LaTeX's or Python's.
_FIELD = re.compile(
    r"\{\{\s*(?:(?:starter|points|picture|sample_game)\(|(?:reference|stage|course)\.).*?\}\}"
)
_STARTER = re.compile(r"\.\.\.  # Replace the three dots with your")
_CHECK_CALL = re.compile(r"""^check\(["'](\w+)["']\)""", re.MULTILINE)
_ANSWER = "**Your answer** (`{}`): *double-click here, and write it in place of these words.*"
_ANSWER_NAME = re.compile(re.escape(_ANSWER).replace(r"\{\}", r"(\w+)"))


def notebook_json(course: Course, stage: Stage, solved: bool = False) -> str:
    """Return the text of a stage's notebook. With `solved`, solutions replace the starters."""
    return stage_notebook(stage, lesson_cells(course, stage, solved))


def stage_notebook(stage: Stage, cells: list[LessonCell]) -> str:
    """Return the text of a notebook with these cells, whose metadata names the stage."""
    return notebook_text(cells, {"guesskit": {"format": NOTEBOOK_FORMAT, "stage": stage.name}})


def lesson_cells(
    course: Course,
    stage: Stage,
    solved: bool = False,
    predictions: dict[str, Prediction] | None = None,
) -> list[LessonCell]:
    """Render a stage's lesson as cells, and add the predictions that it asks to `predictions`.

    Refuse a lesson that has no place for an exercise, or that shows an exercise's solution.
    """
    path, started = course.lesson_file(stage), set[str]()
    if path.suffix == ".ipynb":
        cells = notebook_cells(path)
        if any(_FIELD.search(cell.text) for cell in cells):
            with _template_names(course, stage, solved, started) as names:
                cells = [_fill(cell, path, number, names) for number, cell in enumerate(cells, 1)]
    else:
        with without_url_checker():
            import jupytext  # It is slow to import, and most commands do without it.

        with _template_names(course, stage, solved, started, predictions) as names:
            text = _render(source.read_text(path), path, names)
        cells = list(map(lesson_cell, jupytext.reads(text, fmt="md").cells))
    cells = [part for cell in cells for part in _split_off_answers(cell)]
    for exercise in stage.exercises:
        if exercise.name not in started and not exercise.dropped:
            _require_own_starter(course, stage, exercise, cells)
    if stage.notebook:
        _refuse_slips(course, path, cells)
    return cells


def lesson_text(course: Course, stage: Stage, solved: bool = False) -> str:
    """Render a stage's lesson as Markdown."""
    path = course.lesson_file(stage)
    if path.suffix == ".md":
        with _template_names(course, stage, solved, set()) as names:
            return _render(source.read_text(path), path, names)
    cells = lesson_cells(course, stage, solved)
    return "\n\n".join(f"```python\n{c.text}\n```" if c.is_code else c.text for c in cells) + "\n"


@contextmanager
def _template_names(
    course: Course,
    stage: Stage,
    solved: bool,
    started: set[str],
    predictions: dict[str, Prediction] | None = None,
) -> Iterator[dict[str, Any]]:
    """Yield the names that a lesson's template may use. Its `starter` calls add to `started`."""

    def starter(name: str, docstring: bool = True) -> str:
        if name not in stage.exercise_names:
            raise ValueError(unknown_name("exercise", name, stage.exercise_names))
        started.add(name)
        if course.exercise(name)[1].kind == "written":
            return _ANSWER.format(name)
        if solved:
            return solution_code(course, stage, name)
        return starter_code(course, stage, name, docstring)

    text = source.read_text(course.lesson_file(stage))
    figures = course.stage_file(stage, "figures.py")
    uses_reference = stage.exercises and re.search("reference|sample_game", text)
    # The data may be large, so it is copied only if the template runs code that could read it.
    data = given_files(course, stage) if uses_reference or figures.exists() else {}
    with given_modules(course), closing(TemporaryFolder(data)) as folder, working_in(folder.path):
        names: dict[str, Any] = {"stage": stage, "course": course.settings, "picture": _picture}
        names["prediction"] = prediction_field({} if predictions is None else predictions)
        names |= _public_names(load_given(course, stage))
        names["points"] = lambda name: f"{course.exercise(name)[1].points:g}"
        if uses_reference:
            reference = load_reference(course, stage, folder.path)
            names |= {"reference": reference, "sample_game": partial(_sample_game, reference)}
        if figures.exists():
            names |= _public_names(source.run_into(ModuleType("figures"), figures))
        yield names | {"starter": starter}


def _public_names(module: ModuleType) -> dict[str, Any]:
    return {name: value for name, value in vars(module).items() if not name.startswith("_")}


def _picture(svg: str, description: str) -> str:
    """Return Markdown with the image inside it, so that the notebook needs no other file."""
    return f"![{description}](data:image/svg+xml;base64,{base64.b64encode(svg.encode()).decode()})"


def _sample_game(reference: ModuleType, name: str, entries: Sequence[object], seed: int) -> str:
    """Play the reference's game `name` with these entries, and return what the screen shows."""
    screen, waiting = io.StringIO(), [str(entry) for entry in entries]

    def type_entry(prompt: str = "") -> str:
        if not waiting:
            raise ValueError(f"the sample game of {name} needs more entries")
        screen.write(f"{prompt}{waiting[0]}\n")
        return waiting.pop(0)

    state = random.getstate()
    random.seed(seed)
    vars(reference)["input"] = type_entry
    try:
        with redirect_stdout(screen):
            getattr(reference, name)()
    finally:
        del vars(reference)["input"]
        random.setstate(state)
    if waiting:
        raise ValueError(f"the sample game of {name} ended before the entry {waiting[0]!r}")
    return "\n".join(line.rstrip() for line in screen.getvalue().splitlines())


def _render(template: str, path: Path, names: dict[str, Any]) -> str:
    # The result is Markdown and Python that the instructor wrote, so nothing is escaped.
    jinja = jinja2.Environment(
        undefined=jinja2.StrictUndefined, trim_blocks=True, keep_trailing_newline=True
    )
    jinja.filters["code"] = _as_python
    jinja.filters["commas"] = "{:,}".format
    try:
        code = jinja.compile(template, filename=str(path))
        return jinja.template_class.from_code(jinja, code, jinja.globals).render(names)
    except jinja2.TemplateSyntaxError as error:
        raise error_at(path, error.lineno, f"{error.message}.") from None
    except Exception as error:
        raise source.failure_in(path, error) from None


def _as_python(value: object) -> str:
    """Write a value as Python. Strings, and lists of strings and integers, get double quotes."""

    def is_simple(item: object) -> bool:
        return all(map(is_simple, item)) if isinstance(item, list) else type(item) in (str, int)

    return json.dumps(value) if is_simple(value) else repr(value)


def _fill(cell: LessonCell, path: Path, number: int, names: dict[str, Any]) -> LessonCell:
    """Fill in the Jinja fields of a notebook's cell. An error names the cell by its number."""
    try:
        return replace(cell, text=_FIELD.sub(lambda m: _render(m[0], path, names), cell.text))
    except GuesskitError as error:
        cause = re.sub(rf"^{re.escape(str(path))}(, line \d+)?: ", "", str(error))
        raise GuesskitError(f"{path}, cell {number}: {cause}") from None


def _split_off_answers(cell: LessonCell) -> Iterator[LessonCell]:
    """Split a cell so that each place for a written answer is a text cell of its own."""
    parts = _ANSWER_NAME.split(cell.text)  # The exercises' names are at the odd indexes.
    for index, part in enumerate(parts):
        if len(parts) == 1:
            yield cell
        elif index % 2:
            yield LessonCell(False, _ANSWER.format(part), [f"answer:{part}"])
        elif part.strip():
            yield replace(cell, text=part.strip("\n"))


def _refuse_slips(course: Course, path: Path, cells: list[LessonCell]) -> None:
    """Refuse a lesson whose starters are all in text cells, or that checks an unknown name."""
    with_starters = [cell for cell in cells if _STARTER.search(cell.text)]
    if with_starters and not any(cell.is_code for cell in with_starters):
        message = "a starter must stand in a code cell, which in Markdown begins with ```python."
        raise error_at(path, _line_with(path, "starter("), message)
    stages = course.settings.stages
    names = [name for s in stages for name in (*s.exercise_names, *step_counts(course, s))]
    for name in _CHECK_CALL.findall("\n".join(cell.text for cell in cells if cell.is_code)):
        if name not in names:
            message = unknown_name("exercise", name, list(dict.fromkeys(names)))
            raise error_at(path, _line_with(path, name + '"'), message)


def _line_with(path: Path, text: str) -> int | None:
    before, found, _ = source.read_text(path).partition(text)
    return before.count("\n") + 1 if found and path.suffix == ".md" else None


def _require_own_starter(
    course: Course, stage: Stage, exercise: Exercise, cells: list[LessonCell]
) -> None:
    """For an exercise with no `starter` field, refuse cells that lack it or hold its solution."""
    name, path = exercise.name, course.lesson_file(stage)
    field = f'{{{{ starter("{name}") }}}}'
    if exercise.kind in ("written", "cell") and all(cell.role[1] != name for cell in cells):
        fix = f"Tag its cell `test:{name}`." if exercise.kind == "cell" else f"Add a line {field}."
        raise error_at(path, None, f"the exercise `{name}` has no cell. {fix}")
    if exercise.kind not in NAMED:
        return
    reference = parsing.parse(whole_reference(course, stage))
    solved = [node for node in reference.body if name in source.bound_by(node)]
    has_place = bool(stage.file or stage.modules)
    for number, cell in enumerate(cells, start=1):
        with suppress(SyntaxError):
            for node in parsing.parse(cell.text if cell.is_code else "").body:
                has_place |= name in source.bound_by(node)
                if ast.dump(node) == ast.dump(solved[-1]) and not source.is_stub(node):
                    message = f"this is the solution of `{name}`. Write {field} in its place."
                    raise GuesskitError(f"{path}, cell {number}: {message}")
    if not has_place:
        fix = f"Add a python cell that holds {field}, or list its file under `modules`."
        raise error_at(path, None, f"the exercise `{name}` has no cell. {fix}")


def load_hints(course: Course, stage: Stage) -> dict[str, list[str]]:
    """Return each exercise's hints from hints.yaml, with the stage's rules filled in."""
    path, rules = course.stage_file(stage, "hints.yaml"), _public_names(load_given(course, stage))
    expected = "a list of hints. Put one with a colon in quotes"
    return {
        name: [_render(hint, path, rules).strip() for hint in hints]
        for name, hints in _read_by_exercise(path, stage, list, expected).items()
    }


def load_notes(course: Course, stage: Stage) -> dict[str, str]:
    """Return the note in notes.yaml on why each exercise's solution is written as it is."""
    expected = "the text of a note. Start it with `>-`, on the line of the name"
    notes = _read_by_exercise(course.stage_file(stage, "notes.yaml"), stage, str, expected)
    return {name: note.strip() for name, note in notes.items()}


def _read_by_exercise(path: Path, stage: Stage, kind: type, expected: str) -> dict[str, Any]:
    """Read an optional YAML file that maps exercises to a text, or to a list of texts."""
    if not path.exists() or (file := YamlFile(path)).data is None:
        return {}
    if not isinstance(file.data, dict):
        raise file.error((), f"expected an exercise's name, then {expected}.")
    for name, value in file.data.items():
        if name not in stage.exercise_names:
            raise file.error([name], unknown_name("exercise", str(name), stage.exercise_names))
        texts = value if isinstance(value, list) else [value]
        if not isinstance(value, kind) or not all(isinstance(text, str) for text in texts):
            raise file.error([name], f"expected {expected}.")
    return file.data
