"""The parts that a person marks: find each answer, and hold the score until it is marked."""

import re

from guesskit.checking.values import clean
from guesskit.course.lesson_cells import without_pictures
from guesskit.course.model import Exercise
from guesskit.program.places import Places
from guesskit.results.records import Doubt, ExerciseResult

_LONGEST_ANSWER = 20_000
_PICTURE = re.compile(r"!\[|<img", re.IGNORECASE)


def to_be_marked(exercise: Exercise, places: Places | None) -> ExerciseResult:
    """`has_more` says that equal words are not an equal answer: there is a picture, or output."""
    cells = places.answer(exercise.name) if places and exercise.kind == "written" else []
    answer = "\n\n".join(without_pictures(cell.source).strip() for cell in cells)
    is_there = (
        bool(cells) or exercise.kind == "manual" or bool(places and places.is_task(exercise.name))
    )
    where = f"cell {cells[0].number}" if cells and cells[0].number else ""
    is_more = len(answer) > _LONGEST_ANSWER or bool(_PICTURE.search(answer))
    facts = {"has_more": True} if is_more or any(cell.is_code for cell in cells) else {}
    return ExerciseResult(
        exercise.name,
        "answered" if is_there else "missing",
        0,
        exercise.points,
        needs_review=True,
        doubts=[Doubt("unmarked" if is_there else "no_answer", facts, where)],
        by_hand=True,
        answer=clean(answer)[:_LONGEST_ANSWER],
    )
