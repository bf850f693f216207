"""Read what a form sends, and answer it.

Each route answers review.js with JSON: `say` has messages to show, `warn` has what others did
meanwhile, `go` is the next page, and `seen` is the newest decision that the marker now knows of.
"""

import math
from collections.abc import Collection, Iterable, Sequence
from itertools import takewhile

from flask import g, request

from guesskit._util.errors import GuesskitError
from guesskit._util.words import count_of
from guesskit.gradebook.adjustments import SavedChange
from guesskit.gradebook.people.names import find_people, find_students
from guesskit.gradebook.storage.records import (
    NO_STAGE,
    THE_CLASS,
    AppAction,
    Decision,
    Person,
    rows_of,
)
from guesskit.gradebook.unseen import UnseenChangeError
from guesskit.instructor.adjust import DecisionRecorder
from guesskit.web.marking.anonymize import fold
from guesskit.web.marking.changes import group_changes
from guesskit.web.marking.context import context
from guesskit.web.marking.page_wording import without_flags
from guesskit.web.marking.snapshot import ClassSnapshot, StudentView

Reply = dict[str, object]
_MOST_WARNINGS = 5


class StalePageError(GuesskitError):
    """The form is about work, an issue or a rubric item that is no longer there."""


def recorder(action: AppAction = "mark") -> DecisionRecorder:
    """Return a recorder that refuses to overwrite a change which the marker has not seen."""
    snapshot, why = context.snapshot, request.form.get("why", "").strip()
    by, seen = context.marker.name, whole_number(request.form["seen"])
    return DecisionRecorder(snapshot.course, context.book, snapshot.people, by, why, seen, action)


def saved_reply(saved: SavedChange, said: str, students: Sequence[StudentView] = ()) -> Reply:
    """Answer a form that was saved. Call `context.refresh` first."""
    change = context.snapshot.changes.get(saved.number or 0)
    warn = others_changes(students_in_form(), request.form.get("stage", ""))
    seen = change.last_key if change and not warn else whole_number(request.form["seen"])
    return {"say": context.messages([said], students), "warn": warn, "seen": seen}


def refusal_reply(error: GuesskitError) -> Reply | None:
    """Answer a form that failed, if that may be due to changes which its marker has not seen."""
    if request.method != "POST" or "context" not in g:
        return None
    context.refresh()
    form, students = request.form, students_in_form()
    reply: Reply = {"error": context.messages([without_flags(str(error))], students)[0]}
    if isinstance(error, UnseenChangeError):
        reply |= {"warn": _meanwhile(error.changes.items()), "seen": max(error.changes)}
    else:
        reply["warn"] = others_changes(students, form.get("stage", "")) if students else []
        if not (reply["warn"] or isinstance(error, StalePageError)):
            return None
    if "answer" in form:  # If the student who was shown has left the group, show the rest of it.
        answers = ((one, one.answer(form["stage"], form["exercise"])) for one in students)
        rest = [one for one, answer in answers if answer and answer.marks == form["marks"]]
        if rest and rest[0] is not students[0] and form["action"] not in ("line", "unline"):
            reply["go"] = rest[0].question_url(form["exercise"], form["scope"])
    return reply


def others_changes(students: Sequence[StudentView], stage: str) -> list[str]:
    """Describe what others did to this work, or to its rubric, since the page was made."""
    rows = rows_of(student.person for student in students)
    # This is None if the page shows a whole hand-in, and not one exercise.
    exercise = None if "work" in request.form else request.form.get("exercise")

    def is_news(decision: Decision) -> bool:
        if decision.action and decision.by == context.marker.name:
            return False
        about = context.snapshot.original(decision).details.get("exercise")
        if decision.row == THE_CLASS:
            return about == exercise if about else decision.stage == stage
        is_named = not rows.isdisjoint((decision.row, decision.to))
        is_theirs = is_named and decision.stage in (stage, NO_STAGE)
        return is_theirs and (about == exercise or not (about and exercise))

    decisions, seen = context.snapshot.decisions, whole_number(request.form["seen"])
    new = sorted(takewhile(lambda key: key > seen, reversed(decisions)))
    return _meanwhile((key, decisions[key]) for key in new if is_news(decisions[key]))


def _meanwhile(decisions: Iterable[tuple[int, Decision]]) -> list[str]:
    lines = []
    for change in [*group_changes(dict(decisions)).values()][-_MOST_WARNINGS:]:
        first = change.first
        why = f": {first.why}" if first.why else ""
        what = context.describe(change)
        line = f"{first.by or 'Somebody'} meanwhile: {what} (change {first.number}{why})."
        lines += context.messages([line], context.snapshot.students_of(change))
    return lines


def describe_score_changes(before: ClassSnapshot) -> str:
    """Return a sentence that says how many students' scores differ from those in `before`."""

    def scores(student: StudentView | None) -> list[tuple[str, float, bool]]:
        own = student.scores.stages if student else []
        return [(one.stage, one.result.score, one.result.excused) for one in own]

    pairs = ((before.students.get(s.id), s) for s in context.snapshot.students.values())
    changed = sum(old is not new and scores(old) != scores(new) for old, new in pairs)
    return f"That changed {count_of(changed, 'score')}."


def students_in_form() -> list[StudentView]:
    """Return the students whom the form is about, less any who are no longer in the class."""
    known = context.snapshot.students
    return [known[one] for one in request.form.get("students", "").split() if one in known]


def people_named(text: str, stages: Collection[str] = ()) -> list[Person]:
    """Return the student or the team that a marker typed. A name needs no accents."""
    people = context.snapshot.people
    exact = [person for person in people if person.label == text]
    alike = [person for person in people if text and fold(person.name) == fold(text)]
    if not exact and len(alike) == 1 and not find_students(text, people, stages):
        return alike
    return exact or find_people(text, people, stages)


def number(text: str) -> float:
    """Parse a number that a marker typed, with a point or a comma as its decimal mark."""
    try:
        value = float(text.strip().replace(",", ".").replace("−", "-"))
    except ValueError:
        value = math.nan
    if not math.isfinite(value):
        raise GuesskitError(f"`{text}` is not a number.")
    return value


def whole_number(text: str) -> int:
    if (value := number(text)) < 0 or value != int(value):
        raise GuesskitError(f"`{text}` is not a whole number of 0 or more.")
    return int(value)


def typed_text(field: str) -> str:
    """Return a field of the form, with plain newlines and no space around it."""
    return request.form[field].replace("\r\n", "\n").strip()
