"""Grade the exercises whose answer is data: a choice, a number, or a list of examples.

A choice or a number is compared with the reference solution's variable of the same name. Examples
must be right, and they earn points for the known mistakes that they catch.
"""

import math
import re
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any, NoReturn

from guesskit._util.errors import GuesskitError
from guesskit.checking.api.cases import Cases, CaseSource
from guesskit.checking.api.functions import StudentFunction
from guesskit.checking.api.link import Link
from guesskit.checking.api.student_code import StudentCode
from guesskit.checking.api.values import as_list, same, show, show_call, value_key
from guesskit.checking.failure import Failure
from guesskit.course.model import Exercise
from guesskit.results.records import Doubt, Evidence

_MAX_EXAMPLES = 20


def form_of(exercise: Exercise) -> str:
    """Return the sentence that tells a student what kind of answer is expected."""
    if exercise.kind == "number":
        return "The answer is a number."
    return f"The answer is from: {', '.join(exercise.choices)}."


def has_its_form(link: Link) -> None:
    """Fail unless the student's answer is a number, or is among the choices."""
    _answer(link)


def is_right(link: Link) -> None:
    """Fail unless the student's answer is the reference solution's."""
    exercise, answer, key = link.exercise, _answer(link), _answer(link.reference)
    if exercise.kind == "number":
        is_same = math.isclose(answer, key, rel_tol=1e-9, abs_tol=exercise.tolerance * (1 + 1e-9))
    else:
        is_same = answer == key
    if not is_same:
        shown, symptom = link.test.last_call, sorted(answer) if isinstance(answer, set) else answer
        raise _failure(shown.call, shown.rows, "That is not the answer.", symptom=symptom)


def _failure(name: str, rows: list[tuple[str, str]], reason: str, **options: Any) -> Failure:
    """Return a failure that shows only the student's own answer, so it need not be hidden."""
    return Failure(Evidence(name, rows, reason=reason, is_hidden=False), **options)


def _answer(link: Link) -> Any:
    exercise = link.exercise
    value = getattr(StudentCode(link), exercise.name)
    found = _number(value) if exercise.kind == "number" else _chosen(value, exercise.choices)
    if found is None:
        is_blank = value is None or value == ""
        doubt = None if is_blank else Doubt("unclear_answer", {"what": f"`{show(value)}`"})
        reason = form_of(exercise).replace(" is ", " should be ", 1)
        raise _failure(exercise.name, [("is", show(value))], reason, doubt=doubt)
    return found


def _number(value: Any) -> float | None:
    if type(value).__name__ in ("int", "float", "str", "Fraction", "Decimal"):
        with suppress(ValueError, OverflowError):
            return float(value)
    return None


def _chosen(value: Any, choices: list[str]) -> set[str] | None:
    """Return the choices that a value names, or None. Case is ignored, and "(b)" means "b"."""

    def bare(choice: object) -> str:
        return re.sub(r"^[(\[]?(\w)[)\].]*$", r"\1", str(choice).strip()).casefold()

    exact = {choice: choice for choice in choices}
    known = {bare(choice): choice for choice in choices}
    parts = value if type(value) in (list, tuple, set, frozenset) else [value]
    if not all(type(part) in (str, int, bool) for part in parts):
        return None
    found = {exact.get(str(part)) or known.get(bare(part), "") for part in parts}
    return None if "" in found else found


def grade_examples(
    examples_of: StudentFunction,
    function: str,
    domain: Cases,
    *,
    allowed: str,
    simplify: Callable[..., tuple[Any, ...]] = lambda *arguments: arguments,
    tolerance: float = 1e-9,
) -> None:
    """Score a student's examples by how many known mistakes of `function` they catch.

    An example is a call's arguments followed by its answer. A pack has only recorded answers, so
    the arguments must be in `domain`, which `allowed` describes to the student. `simplify` maps
    arguments to their equivalent in the domain. Only mistakes that have an `exposed_by` count.
    """
    if isinstance(domain, CaseSource):
        raise GuesskitError(
            "the `domain` must list every allowed case, so it cannot be a strategy."
        )
    reference = examples_of.link.reference_answers
    right = reference.answers(function, domain)
    known = [m for m in reference.mistakes if m.exercise == function and m.exposed_by]
    wrong = {mistake: reference.answers(function, domain, mistake) for mistake in known}
    if not known:
        raise LookupError(f"no mistake of `{function}` has an `exposed_by`")

    examples, size = as_list(examples_of()), len(domain.items[0]) + 1
    if not isinstance(examples, list | tuple) or not 0 < len(examples) <= _MAX_EXAMPLES:
        examples_of.fail((), examples, f"It should return a list of 1 to {_MAX_EXAMPLES} examples.")
    positions = []
    for number, example in enumerate(examples, start=1):
        if not isinstance(example, list | tuple) or len(example) != size:
            shape = f"a list of {size} items: the {size - 1} arguments, then the answer"
            _refuse(number, example, f"Each example should be {shape}.")
        *arguments, answer = example
        try:
            position = domain.positions[value_key(simplify(*arguments))]
        except (LookupError, TypeError, ValueError, AttributeError):
            _refuse(number, example, f"This example cannot be used: {allowed}")
        if not same(answer, right[position], tolerance, any_sequence=True):
            rows = [("you wrote", show(answer)), ("it gives", show(right[position]))]
            reason = f"Example {number} is wrong, so it would fail a right `{function}`."
            raise Failure(Evidence(show_call(function, arguments), rows, reason=reason))
        positions.append(position)

    agree = partial(same, any_sequence=True)
    if missed := [m for m in known if all(agree(wrong[m][p], right[p]) for p in positions)]:
        caught = len(known) - len(missed)
        reason = (
            f"Your examples are right, and catch {caught} of {len(known)} known mistakes."
            f" To catch another, add one with {missed[0].exposed_by}."
        )
        raise Failure(Evidence(reason=reason), earned=caught / len(known))


def _refuse(number: int, example: Any, reason: str) -> NoReturn:
    raise Failure(Evidence(rows=[(f"example {number}", show(example))], reason=reason))
