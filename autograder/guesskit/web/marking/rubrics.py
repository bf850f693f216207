"""Edit a question's rubric, offer comments again, and keep both in the course for next term."""

import secrets
from collections import defaultdict

from flask import Blueprint, request

from guesskit._util.errors import GuesskitError
from guesskit.course.model import BY_HAND, Course, Exercise, Stage
from guesskit.course.rubric import RUBRIC_FILE, SavedItem, SavedRubric, load_rubric, save_rubric
from guesskit.gradebook.scoring.decisions import RubricItem, Rubrics, full_marks, rubric_decision
from guesskit.gradebook.storage.records import Decision
from guesskit.gradebook.storage.store import Gradebook
from guesskit.instructor.adjust import DecisionRecorder
from guesskit.web.marking import forms, marks
from guesskit.web.marking.context import context

routes = Blueprint("rubrics", __name__)
_MOST_COMMENTS = 40


def items_of(rubrics: Rubrics, exercise: Exercise) -> list[RubricItem]:
    """Return the items that a marker can apply, without the hidden one that gives full marks."""
    hidden = full_marks(exercise.name, exercise.points).item
    return [i for i in rubrics.values() if i.exercise == exercise.name and i.item != hidden]


def starts_from_full(rubrics: Rubrics, exercise: Exercise) -> bool:
    return full_marks(exercise.name, exercise.points).item in rubrics


def comment_bank(stage: Stage, least_uses: int = 1) -> list[str]:
    """Return the comments written for a stage, the commonest first, and then the saved ones."""
    uses = defaultdict(set)
    for decision in reversed(context.snapshot.in_force.values()):
        if decision.kind in ("comment", "line") and decision.stage == stage.name:
            uses[decision.details["text"]].add(decision.number)
    used = [text for text in uses if text and len(uses[text]) >= least_uses]
    used.sort(key=lambda text: -len(uses[text]))
    saved = load_rubric(context.snapshot.course, stage).comments
    return list(dict.fromkeys([*used[:_MOST_COMMENTS], *saved]))


@routes.post("/rubric")
def edit_rubric() -> forms.Reply:
    before = context.snapshot
    stage, exercise = before.course.exercise(request.form["exercise"])
    saved = forms.recorder().decide_for_the_class(lambda now: _edits(now, stage.name, exercise))
    context.refresh()
    return forms.saved_reply(saved, f"The rubric is saved. {forms.describe_score_changes(before)}")


def _edits(rubrics: Rubrics, stage: str, exercise: Exercise) -> list[Decision]:
    """Turn the form into decisions that add, change or remove an item, or set the start."""
    form, start = request.form, full_marks(exercise.name, exercise.points)
    if "from_full" in form:
        return [rubric_decision(stage, start, removed=form["from_full"] != "yes")]
    if (name := form.get("item")) and name not in rubrics:
        raise forms.StalePageError(marks.ITEM_IS_GONE)
    if name and "remove" in form:
        return [rubric_decision(stage, rubrics[name], removed=True)]
    text, points = " ".join(form["text"].split()), round(forms.number(form["points"]), 2)
    others = items_of(rubrics, exercise)
    if not text:
        raise GuesskitError("Say what the item is for.")
    if abs(points) > exercise.points:
        raise GuesskitError(f"An item is worth from -{exercise.points:g} to {exercise.points:g}.")
    if any(item.text == text and item.item != name for item in others):
        raise GuesskitError("The rubric has that item already.")
    items = [RubricItem(name or secrets.token_hex(6), exercise.name, text, points)]
    if not others and points < 0 and exercise.kind in BY_HAND:
        items.insert(0, start)  # A rubric that begins by taking points off starts from full marks.
    return [rubric_decision(stage, item) for item in items]


@routes.post("/rubric/save")
def save_with_course() -> forms.Reply:
    """Write rubric.yaml. A comment that was used once may name its student, so it is left out."""
    course, rubrics = context.snapshot.course, context.snapshot.rubrics
    stage, _ = course.exercise(request.form["exercise"])
    items = {e.name: items_of(rubrics, e) for e in stage.exercises}
    rubric = SavedRubric(
        {name: [SavedItem(i.text, i.points) for i in own] for name, own in items.items() if own},
        [e.name for e in stage.of_kind(*BY_HAND) if starts_from_full(rubrics, e)],
        comment_bank(stage, least_uses=2),
    )
    save_rubric(course, stage, rubric)
    return {"say": context.messages([f"Saved in {course.stage_file(stage, RUBRIC_FILE)}."])}


def import_saved_rubrics(course: Course, book: Gradebook) -> None:
    """Give each question that has never had a rubric in this gradebook the one in rubric.yaml."""
    begun = {d.details["exercise"] for d in book.decisions([]).values() if d.kind == "item"}
    made = []
    for stage in course.graded_stages:
        saved = load_rubric(course, stage)
        for name, points in ((e.name, e.points) for e in stage.exercises if e.name not in begun):
            items = [full_marks(name, points)] if name in saved.from_full else []
            for index, item in enumerate(saved.items.get(name, ())):
                items.append(RubricItem(f"{name}-{index}", name, item.text, item.points))
            made += [rubric_decision(stage.name, item) for item in items]
    if made:
        DecisionRecorder(course, book, [], RUBRIC_FILE).decide_for_the_class(lambda _: made)
