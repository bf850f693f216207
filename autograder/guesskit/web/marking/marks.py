"""Turn a marker's form into decisions. Each of them sees the gradebook as it stands.

The first part decides about one student. The second changes a question's rubric and a stage's bank
of comments, and keeps them for next term.
"""

import math
import secrets
from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

from guesskit._util.errors import GuesskitError
from guesskit.course.model import BY_HAND, Course, Exercise, Stage
from guesskit.course.rubric import (
    RUBRIC_FILE,
    SavedItem,
    SavedRubric,
    load_rubric,
    save_rubric,
)
from guesskit.gradebook.adjustments import Adjuster, Adjustment, undo_decisions
from guesskit.gradebook.scoring.decisions import RubricItem, Rubrics, full_marks, rubric_decision
from guesskit.gradebook.storage.blobs import BlobStore
from guesskit.gradebook.storage.records import Decision, Person
from guesskit.gradebook.storage.store import Gradebook
from guesskit.instructor.adjust import DecisionRecorder
from guesskit.reports.student_work import list_cell, with_modules
from guesskit.web.marking.issues import (
    Reading,
    Step,
    answer_of,
    graded_of,
    readings_of,
    steps_of,
    work_id,
)
from guesskit.web.marking.snapshot import ClassSnapshot

_BANKED = 40


class Outdated(GuesskitError):
    """The page no longer shows what is there."""


@dataclass(frozen=True)
class Form:
    fields: Mapping[str, str]
    marker: str
    stage: str
    first: Person  # whose work the page shows
    receivers: list[Person]
    contents: BlobStore
    chosen: list[str] = field(default_factory=list)  # the content of the first one's attempt

    @property
    def exercise(self) -> str | None:
        return self.fields.get("exercise") or None

    @property
    def scope(self) -> str | None:
        """Return the stage, or its assignment if the marker chose all of its parts."""
        return (not self.attempt and self.fields.get("assignment")) or self.stage or None

    @property
    def attempt(self) -> int | None:
        return whole(self.fields["attempt"]) if self.fields.get("attempt") else None


def decisions(adjuster: Adjuster, form: Form) -> list[Decision]:
    if "answer" in form.fields:
        answer = answer_of(graded_of(adjuster.scores, form.stage), form.exercise or "")
        is_as_seen = answer and answer.kind == form.fields["answer"]
    else:
        is_first = adjuster.scores.person.key == form.first.key
        is_as_seen = not is_first or work_id(adjuster.scores, form.stage) == form.fields["work"]
    if not is_as_seen:
        raise Outdated("This work has changed since you opened it. Here it is as it is now.")
    return ACTIONS[form.fields["action"]](adjuster, form)


def number(text: str) -> float:
    try:
        value = float(text.strip().replace(",", ".").replace("−", "-"))
    except ValueError:
        value = math.nan
    if not math.isfinite(value):
        raise GuesskitError(f"`{text}` is not a number.")
    return value


def whole(text: str) -> int:
    if (value := number(text)) < 0 or value != int(value):
        raise GuesskitError(f"`{text}` is not a whole number, from 0.")
    return int(value)


def plain_text(text: str) -> str:
    return text.replace("\r\n", "\n").strip()


def _reading(adjuster: Adjuster, form: Form) -> list[Decision]:
    card, stage = adjuster.scores, form.stage
    step = next((s for s in steps_of(card, stage) if s.id == form.fields["step"]), None)
    if not step and card.person.key != form.first.key:
        return []
    if not step:
        raise Outdated("That was settled while you had it open. Here it is as it is now.")
    reading = readings_of(step, card, stage)[whole(form.fields["reading"])]
    if reading.owner:
        return adjuster.decisions(Adjustment(form.scope, give_to=("",)), form.receivers)
    if reading.attempt is not None:
        return adjuster.decisions(Adjustment(stage, attempt=reading.attempt), [])
    if reading.late_days is not None:
        return adjuster.decisions(Adjustment(stage, late_days=reading.late_days), [])
    if step.exercise and reading.exercise_score is not None:
        return adjuster.decisions(Adjustment(stage, step.exercise.name, reading.exercise_score), [])
    return [_acceptance(adjuster, stage, step, reading)]


def _acceptance(adjuster: Adjuster, stage: str, step: Step, reading: Reading) -> Decision:
    """Of this step alone: what else holds the score is still to be asked."""
    graded, name = graded_of(adjuster.scores, stage), step.exercise.name if step.exercise else ""
    starts = tuple(f"{code} {name} " for code in reading.about)
    reasons = [key for key in graded.reasons if key.startswith(starts)] if graded else []
    unread = (s for s in adjuster.scores.stages if s.stage == stage and not s.result.stage)
    files = [scored.content for scored in unread if step.topic == "unread"]
    return adjuster.about(stage, "accept", {"reasons": reasons, "files": files})


def _score(adjuster: Adjuster, form: Form) -> list[Decision]:
    stage = form.stage or form.fields["for_stage"]
    return adjuster.decisions(Adjustment(stage, form.exercise, number(form.fields["score"])), [])


def _comment(adjuster: Adjuster, form: Form) -> list[Decision]:
    """One that another marker has written meanwhile stays, above this one."""
    text = plain_text(form.fields["text"])
    comments = [
        (key, d)
        for key, d in adjuster.earlier.items()
        if (d.kind, d.stage, d.facts.get("exercise")) == ("comment", form.stage, form.exercise)
    ]
    for key, last in comments[-1:]:
        is_unseen = key > whole(form.fields["seen"]) and last.by != form.marker
        if is_unseen and last.facts["text"] not in text:
            text = f"{last.facts['text']}\n\n{text}".strip()
    return adjuster.decisions(Adjustment(form.stage or None, form.exercise, comment=text), [])


def _line(adjuster: Adjuster, form: Form) -> list[Decision]:
    graded, place = graded_of(adjuster.scores, form.stage), form.fields["place"]
    cells = with_modules(*form.contents.program(graded.code)) if graded and graded.code else []
    lines = (line for cell in cells if cell.is_code for line in list_cell(cell, ()).lines)
    if not (line := next((line for line in lines if line.place == place), None)):
        raise GuesskitError("Choose a line of the work that counts.")
    if not (text := plain_text(form.fields["text"])):
        raise GuesskitError("The comment is empty.")
    facts = {"place": place, "code": line.text.strip(), "text": text}
    is_there = any(d.kind == "line" and d.facts == facts for d in adjuster.earlier.values())
    return [] if is_there else [adjuster.about(form.stage, "line", facts)]


def _unline(adjuster: Adjuster, form: Form) -> list[Decision]:
    wanted = "line", form.stage, form.fields["place"], plain_text(form.fields["text"])
    comments = {
        key: d
        for key, d in adjuster.earlier.items()
        if (d.kind, d.stage, d.facts.get("place"), d.facts.get("text")) == wanted
    }
    return undo_decisions(comments)


def _rubric(adjuster: Adjuster, form: Form) -> list[Decision]:
    name, _, state = form.fields["item"].rpartition(" ")
    if not (item := adjuster.rubrics.get(name)) or item.exercise != form.exercise:
        raise Outdated("That item was taken out of the rubric while you had this open.")
    facts = {"item": name, "exercise": item.exercise, "text": item.text, "on": state == "on"}
    return [adjuster.about(form.stage, "rubric", facts)]


def _attempt(adjuster: Adjuster, form: Form) -> list[Decision]:
    """Count it, or withdraw it. A teammate may know it by another number."""
    numbers = {attempt.copy.content: attempt.number for attempt in adjuster.attempts(form.stage)}
    if form.attempt is not None and adjuster.scores.person.key == form.first.key:
        form.chosen.extend(c for c, number in numbers.items() if number == form.attempt)
        number: int | None = form.attempt
    elif not (number := numbers.get("".join(form.chosen))) and form.attempt is not None:
        return []
    withdraws = form.fields["action"] == "withdraw"
    return adjuster.decisions(Adjustment(form.scope, attempt=number, withdraw=withdraws), [])


def _adjusting(make: Callable[[Form], Adjustment]) -> Callable[[Adjuster, Form], list[Decision]]:
    return lambda adjuster, form: adjuster.decisions(make(form), form.receivers)


ACTIONS: dict[str, Callable[[Adjuster, Form], list[Decision]]] = {
    "reading": _reading,
    "score": _score,
    "comment": _comment,
    "line": _line,
    "unline": _unline,
    "rubric": _rubric,
    "clear": _adjusting(lambda f: Adjustment(f.stage, f.fields["exercise"], undo=True)),
    "late": _adjusting(lambda f: Adjustment(f.stage, late_days=whole(f.fields["days"]))),
    "attempt": _attempt,
    "give": _adjusting(lambda f: Adjustment(f.scope, attempt=f.attempt, give_to=("",))),
    "withdraw": _attempt,
    "excuse": _adjusting(lambda f: Adjustment(f.scope, excuse=True)),
}
FOR_ONE_STUDENT = {"give", "excuse"}  # and not for their team


def items_of(rubrics: Rubrics, exercise: Exercise) -> list[RubricItem]:
    start = full_marks(exercise.name, exercise.points).item
    return [i for i in rubrics.values() if i.exercise == exercise.name and i.item != start]


def counts_down(rubrics: Rubrics, exercise: Exercise) -> bool:
    return full_marks(exercise.name, exercise.points).item in rubrics


def rubric_changes(
    rubrics: Rubrics, stage: str, exercise: Exercise, fields: Mapping[str, str]
) -> list[Decision]:
    """An answer's first item, if it takes points off, has the rubric count from full marks."""
    start = full_marks(exercise.name, exercise.points)
    if "from_full" in fields:
        return [rubric_decision(stage, start, removed=fields["from_full"] != "yes")]
    if (name := fields.get("item")) and name not in rubrics:
        raise Outdated("That item was taken out of the rubric while you had this open.")
    if name and "remove" in fields:
        return [rubric_decision(stage, rubrics[name], removed=True)]
    text, points = " ".join(fields["text"].split()), round(number(fields["points"]), 2)
    if not text:
        raise GuesskitError("Say what the item is for.")
    if abs(points) > exercise.points:
        raise GuesskitError(f"An item is worth from -{exercise.points:g} to {exercise.points:g}.")
    others = items_of(rubrics, exercise)
    if any(item.text == text and item.item != name for item in others):
        raise GuesskitError("The rubric has that item already.")
    made = [
        rubric_decision(
            stage, RubricItem(name or secrets.token_hex(6), exercise.name, text, points)
        )
    ]
    is_first_off = not others and points < 0 and exercise.kind in BY_HAND
    return [rubric_decision(stage, start), *made] if is_first_off else made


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
                items.append(RubricItem(f"{name}-{place}", name, item.text, item.points))
            made += [rubric_decision(stage.name, item) for item in items]
    if made:
        DecisionRecorder(course, book, [], RUBRIC_FILE).decide_for_the_class(lambda _: made)


def comment_bank(room: ClassSnapshot, stage: Stage, least: int = 1) -> list[str]:
    """Those written at least so often, the commonest first; then the saved ones."""
    uses = defaultdict(set)
    for decision in reversed(room.in_force.values()):
        if decision.kind in ("comment", "line") and decision.stage == stage.name:
            uses[decision.facts["text"]].add(decision.number)
    used = sorted(filter(None, uses), key=lambda text: -len(uses[text]))
    used = [text for text in used if len(uses[text]) >= least][:_BANKED]
    return list(dict.fromkeys([*used, *load_rubric(room.course, stage).comments]))


def save_for_next_term(room: ClassSnapshot, stage: Stage) -> None:
    """A comment that was written once is for one student, and may name them: it is left out."""
    items = {e.name: items_of(room.rubrics, e) for e in stage.exercises}
    rubric = SavedRubric(
        {name: [SavedItem(i.text, i.points) for i in own] for name, own in items.items() if own},
        [e.name for e in stage.of_kind(*BY_HAND) if counts_down(room.rubrics, e)],
        comment_bank(room, stage, least=2),
    )
    save_rubric(room.course, stage, rubric)
