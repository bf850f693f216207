"""Write once what many students share: the gradebook gives equal results as one object."""

from collections.abc import Callable
from typing import TypeVar

from guesskit.results.records import ExerciseResult

T = TypeVar("T")
_MOST_KEPT = 2000


def once_for_each(write: Callable[[ExerciseResult], T]) -> Callable[[ExerciseResult], T]:
    """A result cannot be hashed. It is kept with its text, so no other can get its `id`."""
    written: dict[int, tuple[ExerciseResult, T]] = {}

    def remembering(result: ExerciseResult) -> T:
        if not (found := written.get(id(result))):
            if len(written) >= _MOST_KEPT:
                written.clear()
            found = written[id(result)] = result, write(result)
        return found[1]

    return remembering
