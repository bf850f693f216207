"""Read a stage's known mistakes: runnable wrong solutions whose docstrings explain them."""

import ast
from dataclasses import dataclass

from guesskit._util.errors import error_at
from guesskit.course import source
from guesskit.course.given import load_given
from guesskit.course.model import Course, Stage, unknown_name
from guesskit.course.reference import reference_tree, whole_reference


@dataclass(frozen=True)
class Mistake:
    name: str
    exercise: str
    explanation: str
    exposed_by: str = ""  # This says what an example needs to catch the mistake, such as "a tie".
    source: str = ""  # This is a whole submission with this one mistake. A pack leaves it out.
    shared: int = 0  # All of a stage's mistakes have this many characters at the start in common.

    @property
    def parts(self) -> list[str]:
        """Return the source in two parts, so that the common one has to be compiled only once."""
        return [self.source[: self.shared], self.source[self.shared :]]


def load_mistakes(course: Course, stage: Stage) -> list[Mistake]:
    """Read mistakes.py, and make each `@mistake` a whole solution by adding it to the reference."""
    path = course.stage_file(stage, "mistakes.py")
    if not path.exists():
        return []
    body = source.parse(path).body
    definitions = (node for node in body if isinstance(node, ast.FunctionDef | ast.ClassDef))
    marks = {node: mark for node in definitions if (mark := source.decorator(node, "mistake"))}
    shared = [node for node in body if node not in marks and not _is_course_import(node)]
    preamble = f"{whole_reference(course, stage)}\n{ast.unparse(ast.Module(shared, []))}\n"
    rules = vars(load_given(course, stage))
    docstrings = {
        node.name: node.body[:1]
        for node in reference_tree(course, stage).body
        if isinstance(node, source.DEFINITIONS) and ast.get_docstring(node)
    }
    mistakes: dict[str, Mistake] = {}
    for node, mark in marks.items():
        name = node.name.replace("_", "-")
        try:
            exercise, exposed_by = _mark_arguments(mark)
            if exercise not in stage.exercise_names:
                raise ValueError(unknown_name("exercise", exercise, stage.exercise_names))
            explanation = " ".join((ast.get_docstring(node) or "").split()).format_map(rules)
            if not explanation:
                raise ValueError("this mistake needs a docstring: it is what the student reads.")
            if name in mistakes:
                raise ValueError(f"`{node.name}` is defined twice. Rename one.")
        except KeyError as error:
            message = f"the docstring's {{{error.args[0]}}} is no rule. Double a brace to show it."
            raise error_at(path, node.lineno, message) from None
        except (ValueError, IndexError) as error:
            raise error_at(path, node.lineno, str(error)) from None
        # A check may ask for a docstring, so the reference's takes the place of the explanation.
        node.body = [*docstrings.get(exercise, []), *node.body[1:]] or [ast.Pass()]
        node.name = exercise
        node.decorator_list.remove(mark)
        code = f"{preamble}{ast.unparse(node)}\n"
        mistakes[name] = Mistake(name, exercise, explanation, exposed_by, code, len(preamble))
    return list(mistakes.values())


def _mark_arguments(mark: ast.expr) -> tuple[str, str]:
    """Return the exercise and the `exposed_by` that a `@mistake(...)` decorator gives."""
    match mark:
        case ast.Call(_, [ast.Constant(str(name))], []):
            return name, ""
        case ast.Call(_, [ast.Constant(str(name))], [ast.keyword("exposed_by", ast.Constant(by))]):
            if isinstance(by, str):
                return name, by
    raise ValueError('write @mistake("exercise") or @mistake("exercise", exposed_by="...").')


def _is_course_import(node: ast.stmt) -> bool:
    """Tell whether a statement imports the mark or the reference, which no submission may do."""
    module = node.module or "" if isinstance(node, ast.ImportFrom) else ""
    return module == "guesskit.checks" or module.startswith("reference_solution")
