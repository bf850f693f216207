"""A question's rubric and a stage's bank of comments: change them, and keep them for next term."""

import secrets
from collections import defaultdict
from collections.abc import Mapping

from guesskit.course.model import BY_HAND, Course, Exercise, Stage
from guesskit.course.rubric_file import (
    RUBRIC_FILE,
    SavedItem,
    SavedRubric,
    load_rubric,
    save_rubric,
)
from guesskit.errors import GuesskitError
from guesskit.gradebook.records import Decision
from guesskit.gradebook.rubrics import Item, Rubrics, full_marks, setting
from guesskit.gradebook.store import Gradebook
from guesskit.grading.deciding import Decider
from guesskit.review.classroom import Classroom
from guesskit.review.marks import Outdated, number

_BANKED = 40


def items_of(rubrics: Rubrics, exercise: Exercise) -> list[Item]:
    start = full_marks(exercise.name, exercise.points).item
    return [i for i in rubrics.values() if i.exercise == exercise.name and i.item != start]


def counts_down(rubrics: Rubrics, exercise: Exercise) -> bool:
    return full_marks(exercise.name, exercise.points).item in rubrics


def changed(
    rubrics: Rubrics, stage: str, exercise: Exercise, fields: Mapping[str, str]
) -> list[Decision]:
    """An answer's first item, if it takes points off, has the rubric count from full marks."""
    start = full_marks(exercise.name, exercise.points)
    if "from_full" in fields:
        return [setting(stage, start, removed=fields["from_full"] != "yes")]
    if (name := fields.get("item")) and name not in rubrics:
        raise Outdated("That item was taken out of the rubric while you had this open.")
    if name and "remove" in fields:
        return [setting(stage, rubrics[name], removed=True)]
    text, points = " ".join(fields["text"].split()), round(number(fields["points"]), 2)
    if not text:
        raise GuesskitError("Say what the item is for.")
    if abs(points) > exercise.points:
        raise GuesskitError(f"An item is worth from -{exercise.points:g} to {exercise.points:g}.")
    others = items_of(rubrics, exercise)
    if any(item.text == text and item.item != name for item in others):
        raise GuesskitError("The rubric has that item already.")
    made = [setting(stage, Item(name or secrets.token_hex(6), exercise.name, text, points))]
    is_first_off = not others and points < 0 and exercise.kind in BY_HAND
    return [setting(stage, start), *made] if is_first_off else made


def begin_with_saved(course: Course, book: Gradebook) -> None:
    """A question that has ever had a rubric in this gradebook keeps its own."""
    begun = {d.facts["exercise"] for d in book.decisions([]).values() if d.kind == "item"}
    made = []
    for stage in course.graded_stages:
        saved = load_rubric(course, stage)
        for exercise in (e for e in stage.exercises if e.name not in begun):
            name = exercise.name
            items = [full_marks(name, exercise.points)] * (name in saved.from_full)
            for place, item in enumerate(saved.items.get(name, ())):
                items.append(Item(f"{name}-{place}", name, item.text, item.points))
            made += [setting(stage.name, item) for item in items]
    if made:
        Decider(course, book, [], RUBRIC_FILE).decide_for_the_class(lambda _: made)


def bank(room: Classroom, stage: Stage, least: int = 1) -> list[str]:
    """Those written at least so often, the commonest first; then the saved ones."""
    uses = defaultdict(set)
    for decision in reversed(room.in_force.values()):
        if decision.kind in ("comment", "line") and decision.stage == stage.name:
            uses[decision.facts["text"]].add(decision.number)
    used = sorted(filter(None, uses), key=lambda text: -len(uses[text]))
    used = [text for text in used if len(uses[text]) >= least][:_BANKED]
    return list(dict.fromkeys([*used, *load_rubric(room.course, stage).comments]))


def save(room: Classroom, stage: Stage) -> None:
    """A comment that was written once is for one student, and may name them: it is left out."""
    items = {e.name: items_of(room.rubrics, e) for e in stage.exercises}
    rubric = SavedRubric(
        {name: [SavedItem(i.text, i.points) for i in own] for name, own in items.items() if own},
        [e.name for e in stage.of_kind(*BY_HAND) if counts_down(room.rubrics, e)],
        bank(room, stage, least=2),
    )
    save_rubric(room.course, stage, rubric)
