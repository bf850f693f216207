"""What went wrong in student code, as plain data. It lists the student's own frames only."""

import builtins
import traceback
from itertools import islice
from typing import Any

from guesskit.runtime.scope import StudentScope, safe_repr

Problem = dict[str, Any]  # "kind", "stack" of [file, line, function] innermost first, and details


def problem_from(error: BaseException, scope: StudentScope) -> Problem:
    steps = [s for s in traceback.walk_tb(error.__traceback__) if scope.owns(s[0].f_globals)]
    steps = steps[:-21:-1]
    problem: Problem = {
        "kind": "memory" if isinstance(error, MemoryError) else "error",
        "type": type(error).__name__,
        "message": _message(error),
        "stack": [[f.f_code.co_filename, line or 0, f.f_code.co_name] for f, line in steps],
    }
    if isinstance(error, ModuleNotFoundError):
        problem["lacks"] = f"the package `{error.name}`"
    elif isinstance(error, FileNotFoundError):
        problem["lacks"] = lacking_file(error.filename, scope)
    elif isinstance(error, OSError | MemoryError) or "start new thread" in problem["message"]:
        problem["guard"] = True
    if steps:
        frame = steps[0][0]
        namespace = frame.f_globals
        visible = {**namespace, **frame.f_locals}
        names = [
            name for name in (*frame.f_code.co_varnames, *frame.f_code.co_names) if name in visible
        ]
        plain = (name for name in names if not callable(visible[name]))
        problem["values"] = {name: safe_repr(visible[name], scope) for name in islice(plain, 40)}
        problem["overwritten"] = [
            name
            for name in (*frame.f_code.co_names, *frame.f_code.co_varnames)
            if callable(vars(builtins).get(name)) and not callable(visible.get(name, len))
        ]
        if isinstance(error, NameError) and getattr(error, "name", None):
            known = [*frame.f_code.co_varnames, *namespace, *vars(builtins)]
            problem["name"] = error.name
            problem["known"] = [name for name in known if not name.startswith("_")]
    return problem


def lacking_file(path: object, scope: StudentScope) -> str:
    return f"the file `{str(path).removeprefix(scope.folder + '/')[:100]}`"


def sameness(error: BaseException, scope: StudentScope) -> object:
    """Return a cheap key for grouping errors by type, message and the student's lines involved."""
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
    except ValueError:  # an integer with too many digits to print
        return ""
