"""The routes that change something. Each answers with what to say, and where to go next."""

from collections.abc import Sequence
from typing import Any

from flask import Blueprint, abort, request

from guesskit._util.errors import GuesskitError
from guesskit._util.words import count_of
from guesskit.course.rubric import RUBRIC_FILE
from guesskit.gradebook.adjustments import SavedChange
from guesskit.gradebook.people.names import find_people
from guesskit.gradebook.storage.records import THE_CLASS, Decision, Person
from guesskit.reports.markup import inline
from guesskit.reports.wording import is_final, points
from guesskit.results.reasons import some
from guesskit.web.marking import marks
from guesskit.web.marking.context import RequestContext, visit
from guesskit.web.marking.issues import readings_of
from guesskit.web.marking.snapshot import (
    ClassSnapshot,
    StudentView,
    next_in_share,
    question_address,
    work_address,
)

routes = Blueprint("saving", __name__)
Reply = dict[str, Any]
_MOST_TOLD = 5


def reply(
    here: RequestContext, lines: Sequence[str], seats: Sequence[StudentView] = (), **more: object
) -> Reply:
    return {"say": [here.hidden(inline(line), seats[:_MOST_TOLD]) for line in lines], **more}


@routes.post("/mark")
def mark() -> Reply:
    here, fields = visit(), request.form
    stage, action = fields["stage"], fields["action"]
    seats = [here.seat(one) for one in fields["seats"].split()]
    if action not in marks.ACTIONS or not seats:
        abort(400)
    first, receivers = seats[0], _receivers(here, seats[0], stage)
    if action in ("line", "unline"):
        seats = here.room.with_teammates(first, stage)
    seats = seats[:1] if action in marks.FOR_ONE_STUDENT or receivers else seats
    task = here.room.task_of(here.site.team, first, stage)
    form = marks.Form(fields, here.marker.name, stage, first.person, receivers, here.book.blobs)
    stored = here.decider().decide(
        [seat.person for seat in seats], lambda one: marks.decisions(one, form), receivers
    )
    here.refresh()
    lines = [_saved(here, stored, [here.seat(seat.id) for seat in seats], stage)]
    go = None
    if "work" in fields and task.topic and stage not in here.seat(first.id).steps:
        following = next_in_share(task, here.room.tasks(here.site.team))
        go = work_address(following.seat, following.stage) if following else "/"
    elif action in ("attempt", "give", "withdraw"):
        go = work_address(first, stage)
    return reply(here, lines, seats, go=go, warn=others_changes(here, seats, stage))


def _receivers(here: RequestContext, seat: StudentView, stage: str) -> list[Person]:
    fields = request.form
    if fields["action"] == "give":
        names = filter(str.strip, fields["to"].split(";"))
        found = [p for name in names for p in _called(here, name.strip(), stage)]
        if not found:
            raise GuesskitError("Say whose work it is.")
        return found
    steps = (step for step in seat.steps.get(stage, ()) if step.id == fields.get("step"))
    for step in steps if fields["action"] == "reading" else ():
        readings = dict(enumerate(readings_of(step, seat.card, stage)))
        if owner := (readings.get(marks.whole(fields["reading"])) or abort(400)).owner:
            return [here.room.seat(owner).person]
    return []


def _called(here: RequestContext, text: str, stage: str) -> list[Person]:
    people = here.room.people
    parts = here.room.course.handed_in_with(stage) if stage else []
    return [p for p in people if p.label == text] or find_people(text, people, parts)


def _saved(here: RequestContext, stored: SavedChange, seats: list[StudentView], stage: str) -> str:
    if stored.number is None:
        return "That was so already."
    who = count_of(len(seats), "student") if seats[1:] else here.name(seats[0])
    return f"Saved for {who}: {some([*dict.fromkeys(_standing(s, stage) for s in seats)], '; ')}."


def _standing(seat: StudentView, stage: str) -> str:
    exercise, graded = request.form.get("exercise", ""), seat.graded(stage)
    if "answer" in request.form and (answer := seat.answer(stage, exercise)):
        result = answer.result
        return "not marked" if result.needs_review else points(result.score, result.max_score)
    if graded and not graded.result.excused:
        now = points(graded.result.score, graded.result.max_score)
        return now if is_final(graded.result) else f"{now} so far"
    return "excused" if stage in seat.card.excused else "no score"


def others_changes(here: RequestContext, seats: Sequence[StudentView], stage: str) -> list[str]:
    """What other markers have done to these, or to this rubric, since the page was made."""
    rows, exercise = {row for s in seats for row in s.person.all_rows}, request.form.get("exercise")

    def is_about_this(decision: Decision) -> bool:
        if decision.row == THE_CLASS:
            return decision.facts.get("exercise") == exercise
        return decision.stage == stage and not rows.isdisjoint((decision.row, decision.to))

    since = here.room.since(marks.whole(request.form["seen"]))
    theirs = [d for d in since if d.by != here.marker.name and is_about_this(d)][::-1]
    told = dict.fromkeys(f"{d.by} meanwhile: {here.said(d)} (change {d.number})." for d in theirs)
    lines: list[str] = reply(here, [*told][-_MOST_TOLD:], seats)["say"]
    return lines


@routes.post("/here")
def still_here() -> Reply:
    here, fields = visit(), request.form
    ids, stage = fields["seats"].split(), fields["stage"]
    subjects = [f"{one} {stage}" for one in ids]
    others = here.site.presence.enter(here.marker.name, fields["tab"], subjects)
    seats = [here.room.seats[one] for one in ids if one in here.room.seats]
    return {"others": others, "warn": others_changes(here, seats, stage) if seats else []}


@routes.post("/rubric")
def change_rubric() -> Reply:
    here, fields = visit(), request.form
    stage, exercise = here.room.course.exercise(fields["exercise"])
    if "save" in fields:
        marks.save_for_next_term(here.room, stage)
        return reply(here, [f"Saved in {here.room.course.stage_file(stage, RUBRIC_FILE)}."])
    before = here.room
    decider = here.decider()
    decider.decide_for_the_class(lambda r: marks.rubric_changes(r, stage.name, exercise, fields))
    here.refresh()
    lines = [f"The rubric is saved. {_moved(before, here.room, stage.name)}"]
    return reply(here, lines, warn=others_changes(here, [], stage.name))


def _moved(before: ClassSnapshot, after: ClassSnapshot, stage: str) -> str:
    def score(room: ClassSnapshot, seat_id: str) -> float | None:
        graded = room.seats[seat_id].graded(stage) if seat_id in room.seats else None
        return graded.result.score if graded else None

    others = (one for one, seat in after.seats.items() if seat is not before.seats.get(one))
    moved = sum(score(before, one) != score(after, one) for one in others)
    return f"That changed {count_of(moved, 'score')}."


@routes.post("/undo")
def undo() -> Reply:
    here, number = visit(), marks.whole(request.form["number"])
    decisions = list(here.book.decisions(numbers=[number]).values())
    before = here.room
    _keep_others_marks(here, decisions)
    here.decider().undo(number)
    here.refresh()
    rows = dict.fromkeys(d.row for d in decisions if d.row in here.room.by_row)
    seats = [here.seat(here.room.by_row[row]) for row in rows]
    main = next((d for d in reversed(decisions) if d.kind != "undo"), None)
    said = f"Undid change {number}: {here.said(main)}." if main else "That is back again."
    said += f" {_moved(before, here.room, decisions[-1].stage)}"
    return reply(here, [said], seats, go=_page_of(here, decisions[-1], seats))


def _keep_others_marks(here: RequestContext, decisions: list[Decision]) -> None:
    """An item that has been applied is taken out only on purpose."""
    made = [d for d in here.room.in_force.values() if d.kind in ("item", "rubric")]
    for new in (decision for decision in decisions if decision.kind == "item"):
        same_item = (d for d in made if d.facts["item"] == new.facts["item"])
        others = [d for d in same_item if d.number != new.number]
        if others and all(other.kind == "rubric" for other in others):
            raise GuesskitError(
                f"{others[0].by} has applied “{new.facts['text']}”. To take it out, edit the item."
            )


def _page_of(here: RequestContext, decision: Decision, seats: list[StudentView]) -> str | None:
    if not seats or decision.kind in ("likeness", "line"):
        return None
    exercise = decision.facts.get("exercise")
    answer = exercise and seats[0].answer(decision.stage, exercise)
    if answer and (answer.result.by_hand or decision.kind == "rubric" or seats[1:]):
        return question_address(answer.result.name, seats[0])
    return work_address(seats[0], decision.stage)
