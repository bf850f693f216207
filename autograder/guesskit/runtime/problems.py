"""Describe an exception of student code's as a `Problem`, with the student's own frames only."""

import builtins
import traceback
from itertools import islice
from types import FrameType

from guesskit.runtime.protocol import Problem
from guesskit.runtime.scope import StudentScope, safe_repr

_MAX_FRAMES, _MAX_VALUES = 20, 40


def problem_from(error: BaseException, scope: StudentScope) -> Problem:
    """Describe an exception without running any student code."""
    walk = traceback.walk_tb(error.__traceback__)
    frames = [(frame, line) for frame, line in walk if scope.owns(frame.f_globals)]
    frames = frames[::-1][:_MAX_FRAMES]
    stack = [(f.f_code.co_filename, line or 0, f.f_code.co_name) for f, line in frames]
    kind = "memory" if isinstance(error, MemoryError) else "error"
    problem = Problem(kind, stack, type=type(error).__name__, message=_message(error))
    if isinstance(error, ModuleNotFoundError):
        problem.lacks = f"the package `{error.name}`"
    elif isinstance(error, FileNotFoundError):
        problem.lacks = describe_file(error.filename, scope)
    elif isinstance(error, OSError | MemoryError) or "start new thread" in problem.message:
        problem.guard = True
    if frames:
        _add_variables(problem, error, frames[0][0], scope)
    return problem


def _add_variables(
    problem: Problem, error: BaseException, frame: FrameType, scope: StudentScope
) -> None:
    code, visible = frame.f_code, {**frame.f_globals, **frame.f_locals}
    used = (*code.co_varnames, *code.co_names)
    variables = (name for name in used if name in visible and not callable(visible[name]))
    problem.values = {n: safe_repr(visible[n], scope) for n in islice(variables, _MAX_VALUES)}
    problem.overwritten = [
        name
        for name in (*code.co_names, *code.co_varnames)
        if callable(vars(builtins).get(name)) and not callable(visible.get(name, len))
    ]
    if isinstance(error, NameError) and type(name := getattr(error, "name", None)) is str:
        known = [*code.co_varnames, *frame.f_globals, *vars(builtins)]
        problem.name, problem.known = name, [one for one in known if not one.startswith("_")]


def describe_file(path: object, scope: StudentScope) -> str:
    """Name a missing file for a message, without the path of the sandbox's folder."""
    return f"the file `{str(path).removeprefix(scope.folder + '/')[:100]}`"


def error_key(error: BaseException, scope: StudentScope) -> object:
    """Return a cheap key that is equal for errors with the same type, message and lines."""
    places, step = [], error.__traceback__
    while step:
        if scope.owns(step.tb_frame.f_globals):
            places.append((step.tb_frame.f_code.co_filename, step.tb_lineno))
        step = step.tb_next
    return type(error).__name__, _message(error), *places


def _message(error: BaseException) -> str:
    # Only a built-in error can be asked for its text without running more student code.
    if type(error).__str__.__class__.__name__ != "wrapper_descriptor":
        return ""
    if not all(type(argument) in (str, int, float, tuple) for argument in error.args):
        return ""
    try:
        return str(error)[:300]
    except ValueError:  # It holds an integer with too many digits to print.
        return ""
