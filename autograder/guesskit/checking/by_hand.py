"""The parts that a person marks: find each answer, and hold the score until it is marked."""

from guesskit.checking.values import clean
from guesskit.course.lesson_cells import without_pictures
from guesskit.course.model import Exercise
from guesskit.program.places import Places
from guesskit.results.records import Doubt, ExerciseResult

_LONGEST_ANSWER = 20_000


def to_be_marked(exercise: Exercise, places: Places | None) -> ExerciseResult:
    cells = places.answer(exercise.name) if places and exercise.kind == "written" else []
    answer = "\n\n".join(without_pictures(cell.source).strip() for cell in cells)
    is_there = (
        bool(cells) or exercise.kind == "manual" or bool(places and places.is_task(exercise.name))
    )
    where = f"cell {cells[0].number}" if cells and cells[0].number else ""
    return ExerciseResult(
        exercise.name,
        "answered" if is_there else "missing",
        0,
        exercise.points,
        needs_review=True,
        doubts=[Doubt("unmarked" if is_there else "no_answer", place=where)],
        by_hand=True,
        answer=clean(answer)[:_LONGEST_ANSWER],
    )
