"""What went wrong in student code, as plain data. It lists the student's own frames only."""

import builtins
import traceback
from typing import Any

Problem = dict[str, Any]  # "kind", "stack" of [file, line, function] innermost first, and details


def problem_from(error: BaseException, namespace: dict[str, Any]) -> Problem:
    steps = [s for s in traceback.walk_tb(error.__traceback__) if s[0].f_globals is namespace]
    steps = steps[:-21:-1]
    problem: Problem = {
        "kind": "memory" if isinstance(error, MemoryError) else "error",
        "type": type(error).__name__,
        "message": _message(error),
        "stack": [[f.f_code.co_filename, line or 0, f.f_code.co_name] for f, line in steps],
    }
    if steps:
        frame = steps[0][0]
        visible = {**namespace, **frame.f_locals}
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


def sameness(error: BaseException, namespace: dict[str, Any]) -> object:
    """Equal for errors that are one problem. It is far quicker to make than the problem is."""
    places, step = [], error.__traceback__
    while step:
        if step.tb_frame.f_globals is namespace:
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
