"""Turn a lesson, which is Markdown with Jinja or a notebook, into what students get."""

import ast
import base64
import contextlib
import io
import json
import random
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from types import ModuleType
from typing import Any

import jinja2

from guesskit._util import parsing
from guesskit._util.errors import GuesskitError, error_at
from guesskit.course import source
from guesskit.course.data_files import TemporaryFolder, given_files, working_in
from guesskit.course.given import given_modules, load_given
from guesskit.course.lessons.cells import LessonCell, lesson_cell, notebook_cells, notebook_text
from guesskit.course.lessons.predictions import Prediction, prediction_field
from guesskit.course.lessons.starters import solution_code, starter_code
from guesskit.course.lessons.step_checks import step_counts
from guesskit.course.model import NAMED, Course, Exercise, Stage, unknown_name
from guesskit.course.reference import load_reference, whole_reference
from guesskit.course.source import bound_by, is_stub
from guesskit.course.yaml_file import YamlFile

NOTEBOOK_FORMAT = 1
# In a notebook, other braces are LaTeX's or Python's.
_FIELD = re.compile(
    r"\{\{\s*(?:(?:starter|points|picture|sample_game)\(|(?:reference|stage|course)\.).*?\}\}"
)
_STARTER = re.compile(r"\.\.\.  # Replace the three dots with your")
_ANSWER = "**Your answer** (`{}`): *double-click here, and write it in place of these words.*"
_ANSWER_NAME = re.compile(re.escape(_ANSWER).replace(r"\{\}", r"(\w+)"))


def notebook_json(course: Course, stage: Stage, solved: bool = False) -> str:
    """The stage's notebook file. With `solved`, the reference stands in place of each starter."""
    return notebook_of(stage, lesson_cells(course, stage, solved))


def notebook_of(stage: Stage, cells: list[LessonCell]) -> str:
    return notebook_text(cells, {"guesskit": {"format": NOTEBOOK_FORMAT, "stage": stage.name}})


def lesson_cells(
    course: Course,
    stage: Stage,
    solved: bool = False,
    predictions: dict[str, Prediction] | None = None,
) -> list[LessonCell]:
    """The lesson's predictions are added to `predictions`."""
    path, started = course.lesson_file(stage), set[str]()
    if path.suffix == ".ipynb":
        cells = notebook_cells(path)
        if any(_FIELD.search(cell.text) for cell in cells):
            with _template_names(course, stage, solved, started) as names:
                cells = [_filled(cell, path, number, names) for number, cell in enumerate(cells, 1)]
    else:
        import jupytext

        with _template_names(course, stage, solved, started, predictions) as names:
            text = _render(source.read_text(path), path, names)
        cells = list(map(lesson_cell, jupytext.reads(text, fmt="md").cells))
    cells = [part for cell in cells for part in _with_answers_apart(cell)]
    for exercise in stage.exercises:
        if exercise.name not in started and not exercise.dropped:
            _require_a_cell(course, stage, exercise, cells)
    if stage.notebook:
        _refuse_slips(course, path, cells)
    return cells


def lesson_text(course: Course, stage: Stage, solved: bool = False) -> str:
    """As Markdown."""
    path = course.lesson_file(stage)
    if path.suffix == ".md":
        with _template_names(course, stage, solved, set()) as names:
            return _render(source.read_text(path), path, names)
    cells = lesson_cells(course, stage, solved)
    return "\n\n".join(f"```python\n{c.text}\n```" if c.is_code else c.text for c in cells) + "\n"


@contextlib.contextmanager
def _template_names(
    course: Course,
    stage: Stage,
    solved: bool,
    started: set[str],
    predictions: dict[str, Prediction] | None = None,
) -> Iterator[dict[str, Any]]:
    def starter(name: str, docstring: bool = True) -> str:
        if name not in stage.exercise_names:
            raise ValueError(unknown_name("exercise", name, stage.exercise_names))
        started.add(name)
        if course.exercise(name)[1].kind == "written":
            return _ANSWER.format(name)
        if solved:
            return solution_code(course, stage, name)
        return starter_code(course, stage, name, docstring)

    runs_code = _uses_reference(course, stage) or course.stage_file(stage, "figures.py").exists()
    folder = TemporaryFolder(given_files(course, stage) if runs_code else {})  # data may be large
    with given_modules(course), contextlib.closing(folder), working_in(folder.path):
        asking = {"prediction": prediction_field({} if predictions is None else predictions)}
        yield {**asking, **_context(course, stage, folder.path), "starter": starter}


def _filled(cell: LessonCell, path: Path, number: int, names: dict[str, Any]) -> LessonCell:
    try:
        text = _FIELD.sub(lambda field: _render(field[0], path, names), cell.text)
        return replace(cell, text=text)
    except GuesskitError as error:
        cause = re.sub(rf"^{re.escape(str(path))}(, line \d+)?: ", "", str(error))
        raise GuesskitError(f"{path}, cell {number}: {cause}") from None


def _with_answers_apart(cell: LessonCell) -> Iterator[LessonCell]:
    """The place for a written answer is a text cell of its own."""
    parts = _ANSWER_NAME.split(cell.text)
    for index, part in enumerate(parts):
        if index % 2:
            yield LessonCell(False, _ANSWER.format(part), [f"answer:{part}"])
        elif part.strip() or len(parts) == 1:
            yield replace(cell, text=part.strip("\n")) if parts[1:] else cell


def _refuse_slips(course: Course, path: Path, cells: list[LessonCell]) -> None:
    names = [name for stage in course.settings.stages for name in stage.exercise_names]
    names += [name for stage in course.settings.stages for name in step_counts(course, stage)]
    has_starters = any(_STARTER.search(cell.text) for cell in cells if cell.is_code)
    for cell in cells:
        if not has_starters and _STARTER.search(cell.text):
            message = (
                "a starter must stand in a code cell, which in Markdown begins with ```python."
            )
            raise error_at(path, _line_with(path, "starter("), message)
        called = re.findall(r"""^check\(["'](\w+)["']\)""", cell.text * cell.is_code, re.MULTILINE)
        for name in (name for name in called if name not in names):
            raise error_at(
                path, _line_with(path, name + '"'), unknown_name("exercise", name, names)
            )


def _line_with(path: Path, text: str) -> int | None:
    before, found, _ = source.read_text(path).partition(text)
    return before.count("\n") + 1 if found and path.suffix == ".md" else None


def _require_a_cell(
    course: Course, stage: Stage, exercise: Exercise, cells: list[LessonCell]
) -> None:
    """A starter may be written by hand, but it must not be the solution."""
    name, path = exercise.name, course.lesson_file(stage)
    field = f'{{{{ starter("{name}") }}}}'
    if exercise.kind in ("written", "cell") and all(cell.role[1] != name for cell in cells):
        fix = f"Tag its cell `test:{name}`." if exercise.kind == "cell" else f"Add a line {field}."
        raise error_at(path, None, f"the exercise `{name}` has no cell. {fix}")
    if exercise.kind not in NAMED:
        return
    reference = parsing.parse(whole_reference(course, stage))
    solved = [node for node in reference.body if name in bound_by(node)]
    is_there = bool(stage.file or stage.modules)
    for number, cell in enumerate(cells, start=1):
        with contextlib.suppress(SyntaxError):
            for node in parsing.parse(cell.text if cell.is_code else "").body:
                is_there |= name in bound_by(node)
                if ast.dump(node) == ast.dump(solved[-1]) and not is_stub(node):
                    message = f"this is the solution of `{name}`. Write {field} in its place."
                    raise GuesskitError(f"{path}, cell {number}: {message}")
    if not is_there:
        fix = f"Add a python cell that holds {field}, or list its file under `modules`."
        raise error_at(path, None, f"the exercise `{name}` has no cell. {fix}")


def load_hints(course: Course, stage: Stage) -> dict[str, list[str]]:
    """The steps of each exercise's hints, from hints.yaml, with the rules filled in."""
    path = course.stage_file(stage, "hints.yaml")
    if not path.exists():
        return {}
    file = YamlFile(path)
    if not isinstance(file.data, dict):
        raise file.error((), "expected an exercise's name, then a list of its hints.")
    rules = _public(load_given(course, stage))
    hints = {}
    for name, steps in file.data.items():
        if name not in stage.exercise_names:
            raise file.error([name], unknown_name("exercise", str(name), stage.exercise_names))
        if not isinstance(steps, list) or not all(isinstance(step, str) for step in steps):
            raise file.error([name], "expected a list of hints. Put one with a colon in quotes.")
        hints[name] = [_render(step, path, rules).strip() for step in steps]
    return hints


def _context(course: Course, stage: Stage, folder: Path) -> dict[str, Any]:
    context: dict[str, Any] = {"stage": stage, "course": course.settings, "picture": _picture}
    context |= _public(load_given(course, stage))
    context["points"] = lambda name: f"{course.exercise(name)[1].points:g}"
    if _uses_reference(course, stage):
        reference = load_reference(course, stage, folder)
        context["reference"] = reference
        context["sample_game"] = lambda *args, **kwargs: _sample_game(reference, *args, **kwargs)
    figures = course.stage_file(stage, "figures.py")
    if figures.exists():
        context |= _public(source.run_into(ModuleType("figures"), figures))
    return context


def _uses_reference(course: Course, stage: Stage) -> bool:
    text = source.read_text(course.lesson_file(stage))
    return bool(stage.exercises and re.search("reference|sample_game", text))


def _public(module: ModuleType) -> dict[str, Any]:
    return {name: value for name, value in vars(module).items() if not name.startswith("_")}


def _render(template: str, path: Path, context: dict[str, Any]) -> str:
    # The result is Markdown and Python that the instructor wrote, so nothing is escaped.
    jinja = jinja2.Environment(
        undefined=jinja2.StrictUndefined, trim_blocks=True, keep_trailing_newline=True
    )
    jinja.filters["code"] = lambda value: json.dumps(value) if _is_json(value) else repr(value)
    jinja.filters["commas"] = "{:,}".format
    try:
        code = jinja.compile(template, filename=str(path))
        return jinja.template_class.from_code(jinja, code, jinja.globals).render(context)
    except jinja2.TemplateSyntaxError as error:
        raise error_at(path, error.lineno, f"{error.message}.") from None
    except GuesskitError:
        raise
    except Exception as error:
        raise source.failure_in(path, error) from None


def _is_json(value: object) -> bool:
    """Whether JSON's spelling, with its double quotes, is also Python's."""
    return all(map(_is_json, value)) if isinstance(value, list) else type(value) in (str, int)


def _picture(svg: str, description: str) -> str:
    """An image inside the Markdown itself, so that the notebook needs no file beside it."""
    data = base64.b64encode(svg.encode()).decode()
    return f"![{description}](data:image/svg+xml;base64,{data})"


def _sample_game(reference: ModuleType, name: str, entries: Sequence[object], seed: int) -> str:
    """What the screen shows when the reference's game gets these entries after `random.seed`."""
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
        with contextlib.redirect_stdout(screen):
            getattr(reference, name)()
    finally:
        del vars(reference)["input"]
        random.setstate(state)
    if waiting:
        raise ValueError(f"the sample game of {name} ended before the entry {waiting[0]!r}")
    return "\n".join(line.rstrip() for line in screen.getvalue().splitlines())
