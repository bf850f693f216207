"""Serve the class's history, and undo a change in it. Undo and Redo use a marker's own changes."""

from flask import Blueprint, abort, request

from guesskit.gradebook.scoring.decisions import find_superseded
from guesskit.gradebook.storage.records import AppAction, Decision
from guesskit.web.marking import forms
from guesskit.web.marking.changes import Change
from guesskit.web.marking.context import context
from guesskit.web.marking.forms import Reply, StalePageError
from guesskit.web.marking.snapshot import ClassSnapshot

routes = Blueprint("undo", __name__)
_PAGE_SIZE = 100


@routes.get("/history")
def class_history() -> str:
    """List the newest changes, and as many older ones as the marker has asked for."""
    changes = [*reversed(context.snapshot.changes.values())]
    count = max(request.args.get("count", _PAGE_SIZE, type=int), 1)
    more = count + _PAGE_SIZE if changes[count:] else 0
    return context.page("history.html", changes=changes[:count], more=more)


@routes.post("/history/undo")
def undo_from_history() -> Reply:
    """Undo any one change in the history. The marker can take that back with Undo."""
    change = context.snapshot.changes.get(forms.whole_number(request.form["number"])) or abort(404)
    reply = _undo(change, "mark", f"Undid change {change.number}: {context.describe(change)}.")
    is_about_identity = context.snapshot.original(change.first).kind == "identity"
    return reply | {"go": "/history" if is_about_identity else None}


@routes.post("/<any(undo, redo):action>")
def undo_or_redo(action: AppAction) -> Reply:
    step = context.steps.get(action)
    if not step or step.target.number != forms.whole_number(request.form["number"]):
        raise StalePageError("You have done something else since, perhaps in another tab.")
    verb = "Undid" if action == "undo" else "Redid"
    said = f"{verb} your change {step.action.number}: {context.describe(step.action)}."
    return _undo(step.target, action, said) | {"go": _page_of(step.action)}


def _undo(change: Change, action: AppAction, said: str) -> Reply:
    before = context.snapshot
    saved = forms.recorder(action).undo(change.number)
    context.refresh()
    said += f" {forms.describe_score_changes(before)}"
    if newer := _newer_than_restored(before, context.snapshot):
        said += f" Change {newer.number} is newer, so it still counts. You can undo it in History."
    return forms.saved_reply(saved, said, before.students_of(change))


def _newer_than_restored(before: ClassSnapshot, after: ClassSnapshot) -> Decision | None:
    """Return a newer mark that still counts in place of one that Undo or Redo has restored."""
    restored = {key: d for key, d in after.in_force.items() if key not in before.in_force}
    first = min(restored, default=after.last_decision)
    standing = {key: d for key, d in after.in_force.items() if key > first and key not in restored}
    for key, decision in restored.items():
        later = [d for other, d in standing.items() if other > key and d.row == decision.row]
        if newer := find_superseded(decision, later):
            return newer
    return None


def _page_of(change: Change) -> str | None:
    """Return the URL of a page that shows what a change is about, or None to stay on this one."""
    decision, students = (
        context.snapshot.original(change.first),
        context.snapshot.students_of(change),
    )
    here, exercise = request.referrer or "", decision.details.get("exercise", "")
    if decision.kind == "item":
        return None if f"/question/{exercise}/" in here else f"/question/{exercise}"
    if decision.kind == "identity":  # The student whose page is open may no longer exist.
        return "/"
    if not students:
        return None
    if decision.kind == "similarity":
        other = students[1].id if students[1:] else "reference"
        return f"/similar/{decision.stage}/{students[0].id}/{other}"
    for student in students:
        is_on_question = f"/question/{exercise}/{student.id}" in here
        if is_on_question or student.work_url(decision.stage) in here:
            return None
        if decision.kind == "line" and "/question/" in here and student.id in here:
            return None
    answer = students[0].answer(decision.stage, exercise)
    if answer and (answer.result.by_hand or decision.kind == "rubric" or students[1:]):
        return students[0].question_url(exercise, "" if students[1:] else "alone")
    return students[0].work_url(decision.stage)
