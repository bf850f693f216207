"""The rules of a multiple choice or a numeric answer. The key is the reference's variable."""

import math
import re
from typing import Any

from guesskit.checking.failure import Failure
from guesskit.checking.student.link import Link
from guesskit.checking.student.names import StudentCode
from guesskit.checking.values import show
from guesskit.course.model import Exercise
from guesskit.results.records import Doubt, Evidence


def form_of(exercise: Exercise) -> str:
    if exercise.kind == "number":
        return "The answer is a number."
    return f"The answer is from: {', '.join(exercise.choices)}."


def has_its_form(link: Link) -> None:
    _answer(link)


def is_right(link: Link) -> None:
    exercise, answer = link.exercise, _answer(link)
    key = _answer(link.reference)
    if exercise.kind == "number":
        is_same = math.isclose(answer, key, rel_tol=1e-9, abs_tol=exercise.tolerance * (1 + 1e-9))
    else:
        is_same = answer == key
    if not is_same:
        shown = link.turn.last_call
        raise Failure(
            Evidence(shown.call, shown.rows, reason="That is not the answer."),
            sorted(answer) if isinstance(answer, set) else answer,
        )


def _answer(link: Link) -> Any:
    exercise = link.exercise
    value = getattr(StudentCode(link), exercise.name)
    found = _number(value) if exercise.kind == "number" else _chosen(value, exercise.choices)
    if found is None:
        rows = [("is", show(value))]
        doubt = (
            None
            if value is None or value == ""
            else Doubt("unclear_answer", {"what": f"`{show(value)}`"})
        )
        raise Failure(
            Evidence(
                exercise.name, rows, reason=form_of(exercise).replace(" is ", " should be ", 1)
            ),
            doubt=doubt,
        )
    return found


def _number(value: Any) -> float | None:
    try:
        return (
            float(value)
            if type(value).__name__ in ("int", "float", "str", "Fraction", "Decimal")
            else None
        )
    except (ValueError, OverflowError):
        return None


def _chosen(value: Any, choices: list[str]) -> set[str] | None:
    """One choice or several, in any letter case, and with any brackets or dots round a letter."""

    def bare(choice: object) -> str:
        return re.sub(r"^[(\[]?(\w)[)\].]*$", r"\1", str(choice).strip()).casefold()

    exact = {choice: choice for choice in choices}
    known = {bare(choice): choice for choice in choices}
    parts = value if type(value) in (list, tuple, set, frozenset) else [value]
    if not all(type(part) in (str, int, bool) for part in parts):
        return None
    found = {exact.get(str(part)) or known.get(bare(part), "") for part in parts}
    return None if "" in found else found
