"""A stage's known mistakes: each is a runnable wrong solution, and its docstring explains it."""

import ast
import copy
from dataclasses import dataclass

from guesskit._util.errors import error_at
from guesskit.course import source
from guesskit.course.given import load_given
from guesskit.course.model import Course, Stage, unknown_name
from guesskit.course.reference import reference_tree, whole_reference
from guesskit.course.source import FUNCTIONS


@dataclass(frozen=True)
class Mistake:
    name: str
    exercise: str
    explanation: str
    exposed_by: str = ""  # what an example needs in order to catch it, such as "a tie"
    source: str = ""  # a whole submission with this one mistake; a student pack has none


def load_mistakes(course: Course, stage: Stage) -> list[Mistake]:
    path = course.stage_file(stage, "mistakes.py")
    if not path.exists():
        return []
    tree = source.parse(path)
    marks = {
        function: mark
        for function in tree.body
        if isinstance(function, ast.FunctionDef | ast.ClassDef)
        and (mark := source.decorator(function, "mistake"))
    }
    shared = [node for node in tree.body if node not in marks and not _is_course_import(node)]
    preamble = whole_reference(course, stage) + "\n"
    preamble += ast.unparse(ast.Module(shared, [])) + "\n"
    rules = vars(load_given(course, stage))

    docstrings = {
        node.name: node.body[:1]
        for node in reference_tree(course, stage).body
        if isinstance(node, (*FUNCTIONS, ast.ClassDef)) and ast.get_docstring(node)
    }
    mistakes: list[Mistake] = []
    for function, mark in marks.items():
        try:
            exercise, exposed_by = _arguments(mark)
            if exercise not in stage.exercise_names:
                raise ValueError(unknown_name("exercise", exercise, stage.exercise_names))
            explanation = " ".join((ast.get_docstring(function) or "").split()).format_map(rules)
            if not explanation:
                raise ValueError("this mistake needs a docstring: it is what the student reads.")
        except KeyError as error:
            message = f"the docstring's {{{error.args[0]}}} is no rule. Double a brace to show it."
            raise error_at(path, function.lineno, message) from None
        except (ValueError, IndexError) as error:
            raise error_at(path, function.lineno, str(error)) from None
        name = function.name.replace("_", "-")
        if any(name == other.name for other in mistakes):
            raise error_at(
                path, function.lineno, f"`{function.name}` is defined twice. Rename one."
            )
        wrong = copy.copy(function)
        # A rule may ask for a docstring. Its own is the explanation, so it gets the reference's.
        wrong.name = exercise
        wrong.body = [*docstrings.get(exercise, []), *function.body[1:]] or [ast.Pass()]
        wrong.decorator_list = [d for d in function.decorator_list if d is not mark]
        text = preamble + ast.unparse(wrong) + "\n"
        mistakes.append(Mistake(name, exercise, explanation, exposed_by, text))
    return mistakes


def _arguments(mark: ast.expr) -> tuple[str, str]:
    match mark:
        case ast.Call(args=[ast.Constant(str(exercise))], keywords=[]):
            return exercise, ""
        case ast.Call(
            args=[ast.Constant(str(exercise))],
            keywords=[ast.keyword("exposed_by", ast.Constant(str(exposed_by)))],
        ):
            return exercise, exposed_by
    raise ValueError('write @mistake("exercise") or @mistake("exercise", exposed_by="...").')


def _is_course_import(node: ast.stmt) -> bool:
    """Imports that only serve the file's reader: the reference's own text stands before it."""
    module = node.module or "" if isinstance(node, ast.ImportFrom) else ""
    return module == "guesskit.checks" or module.startswith("reference_solution")
