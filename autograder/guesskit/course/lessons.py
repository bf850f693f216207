"""Turn a lesson (Markdown with Jinja) into a notebook, blank or solved."""

import ast
import base64
import contextlib
import io
import json
import random
from collections.abc import Sequence
from pathlib import Path
from types import ModuleType
from typing import Any

import jinja2

from guesskit.course import source
from guesskit.course.given import given_modules, load_given, load_reference
from guesskit.course.model import Course, Stage, unknown
from guesskit.course.yaml_file import YamlFile
from guesskit.errors import GuesskitError, error_at

NOTEBOOK_FORMAT = 1
STARTER_BODY = "    ...  # Replace the three dots with your code."


def notebook_json(course: Course, stage: Stage, solved: bool = False) -> str:
    """The stage's notebook file. With `solved`, the reference stands in place of each starter."""
    import jupytext

    cells: list[dict[str, Any]] = []
    text = lesson_text(course, stage, solved)
    for number, cell in enumerate(jupytext.reads(text, fmt="md").cells, start=1):
        made = {"cell_type": cell.cell_type, "id": f"cell-{number}", "metadata": {}}
        if cell.cell_type == "code":
            made |= {"execution_count": None, "outputs": []}
        if "tags" in cell.metadata:
            made["metadata"] = {"tags": cell.metadata["tags"]}
        cells.append({**made, "source": cell.source.splitlines(keepends=True)})
    metadata = {
        "guesskit": {"format": NOTEBOOK_FORMAT, "stage": stage.name},
        "kernelspec": {"display_name": "Python 3", "language": "python", "name": "python3"},
        "language_info": {"name": "python"},
    }
    notebook = {"cells": cells, "metadata": metadata, "nbformat": 4, "nbformat_minor": 5}
    return json.dumps(notebook, indent=1, ensure_ascii=False, sort_keys=True) + "\n"


def lesson_text(course: Course, stage: Stage, solved: bool = False) -> str:
    path = course.stage_file(stage, "lesson.md")
    started = []

    def starter(name: str) -> str:
        if name not in stage.exercise_names:
            raise ValueError(unknown("exercise", name, stage.exercise_names))
        started.append(name)
        return solution(course, stage, name) if solved else starter_code(course, stage, name)

    with given_modules(course):
        context = {**_context(course, stage), "starter": starter}
        text = _render(source.read_text(path), path, context)
    for name in stage.exercise_names:
        if name not in started:
            fix = f'Add a python cell that holds {{{{ starter("{name}") }}}}.'
            raise error_at(path, None, f"the exercise `{name}` has no cell. {fix}")
    return text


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
            raise file.error([name], unknown("exercise", str(name), stage.exercise_names))
        if not isinstance(steps, list) or not all(isinstance(step, str) for step in steps):
            raise file.error([name], "expected a list of hints. Put one with a colon in quotes.")
        hints[name] = [_render(step, path, rules).strip() for step in steps]
    return hints


def starter_code(course: Course, stage: Stage, name: str) -> str:
    """The reference's `def` line and docstring, with a body to replace."""
    path = course.reference_file(stage)
    function = source.functions(source.parse(path))[name]
    first = function.body[0]
    end = first.end_lineno if ast.get_docstring(function) else first.lineno - 1
    head = source.read_text(path).split("\n")[function.lineno - 1 : end]
    head = [line for line in head if not line.lstrip().startswith("#")]
    return "\n".join([*(head or [f"def {name}({ast.unparse(function.args)}):"]), STARTER_BODY])


def solution(course: Course, stage: Stage, name: str) -> str:
    """The reference's function, after the definitions since the exercise before it."""
    path = course.reference_file(stage)
    lines = source.read_text(path).split("\n")
    pieces: list[str] = []
    for node in source.parse(path).body:
        if isinstance(node, ast.FunctionDef | ast.ClassDef | ast.Assign):
            pieces.append("\n".join(lines[source.first_line(node) - 1 : node.end_lineno]))
            if getattr(node, "name", None) == name:
                break
            if getattr(node, "name", None) in stage.exercise_names:
                pieces = []
    return "\n\n\n".join(pieces)


def _context(course: Course, stage: Stage) -> dict[str, Any]:
    context: dict[str, Any] = {"stage": stage, "course": course.settings, "picture": _picture}
    context |= _public(load_given(course, stage))
    context["points"] = lambda name: f"{course.exercise(name)[1].points:g}"
    reference = load_reference(course, stage) if stage.exercises else None
    if reference:
        context["reference"] = reference
        context["sample_game"] = lambda *args, **kwargs: _sample_game(reference, *args, **kwargs)
    figures = course.stage_file(stage, "figures.py")
    if figures.exists():
        context |= _public(source.run_into(ModuleType("figures"), figures))
    return context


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
