"""Describe an exception of student code's as a `Problem`, with the student's own frames only."""

import builtins
from collections.abc import Iterator
from itertools import islice
from types import FrameType, TracebackType

from guesskit.runtime.protocol import Problem
from guesskit.runtime.scope import StudentScope, safe_repr

_MAX_FRAMES, _MAX_VALUES = 20, 40


def problem_from(error: BaseException, scope: StudentScope) -> Problem:
    """Describe an exception without running any student code."""
    steps = list(_student_steps(error, scope))[::-1][:_MAX_FRAMES]
    stack = [stack_entry(step.tb_frame, step.tb_lasti) for step in steps]
    kind = "memory" if isinstance(error, MemoryError) else "error"
    problem = Problem(kind, stack, type=type(error).__name__, message=_message(error))
    if isinstance(error, ModuleNotFoundError):
        problem.lacks = f"the package `{error.name}`"
    elif isinstance(error, FileNotFoundError):
        problem.lacks = describe_file(error.filename, scope)
    elif isinstance(error, OSError | MemoryError) or "start new thread" in problem.message:
        problem.guard = True
    if steps:
        _add_variables(problem, error, steps[0].tb_frame, scope)
    return problem


def _student_steps(error: BaseException, scope: StudentScope) -> Iterator[TracebackType]:
    step = error.__traceback__
    while step:
        if scope.owns(step.tb_frame.f_globals):
            yield step
        step = step.tb_next


def stack_entry(frame: FrameType, offset: int) -> tuple[str, int, str]:
    """Return the file, the line and the function of the instruction at an offset in a frame.

    Python gives some instructions no line, such as the jump back to the top of a loop, where a
    time limit often stops the code. Such an instruction gets the line of the one before it.
    """
    code = frame.f_code
    before = [line for start, _, line in code.co_lines() if line and start <= offset]
    return code.co_filename, before[-1] if before else code.co_firstlineno, code.co_name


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
    places = [(s.tb_frame.f_code.co_filename, s.tb_lineno) for s in _student_steps(error, scope)]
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
