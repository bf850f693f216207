"""Save what a marker decides about the whole class, or about who is who."""

from flask import Blueprint, request

from guesskit._util.errors import GuesskitError
from guesskit._util.words import count_of
from guesskit.gradebook.adjustments import Adjuster, Adjustment
from guesskit.gradebook.people.questions import question_about
from guesskit.gradebook.storage.records import Decision, Person
from guesskit.instructor.closing import NOT_TAKEN_BACK, close, reopen
from guesskit.web.marking import forms
from guesskit.web.marking.context import context
from guesskit.web.marking.forms import Reply, StalePageError
from guesskit.web.marking.snapshot import anonymous_id

routes = Blueprint("class_actions", __name__)


@routes.post("/nobody-late")
def say_nobody_is_late() -> Reply:
    name = request.form["assignment"]
    if context.snapshot.untimed.get(name) != forms.whole_number(request.form["count"]):
        raise StalePageError("The work that has no time has changed since you opened this page.")
    saved = forms.recorder().say_nobody_is_late([name])
    context.refresh()
    return forms.saved_reply(saved, f"Saved. {' '.join(saved.totals)}")


@routes.post("/teams")
def settle_teams() -> Reply:
    """Save whether work that one member of a group sent counts for the whole group."""
    stage, are_teams = request.form["stage"], request.form["teams"] == "yes"
    students = context.snapshot.guessed_teammates(stage)
    if len(students) != forms.whole_number(request.form["count"]):
        raise StalePageError("The students who wait for this answer have changed.")

    def decisions(adjuster: Adjuster) -> list[Decision]:
        if not are_teams:
            return adjuster.decisions(Adjustment(stage, withdraw=True), [])
        graded = adjuster.scores.graded(stage)
        reasons = [key for key in graded.reasons if key.startswith("team_guess ")] if graded else []
        return [adjuster.about(stage, "accept", {"reasons": reasons, "files": []})]

    saved = forms.recorder().decide([student.person for student in students], decisions)
    context.refresh()
    verb = "counts" if are_teams else "does not count"
    said = f"Saved: a teammate’s work {verb} for {count_of(len(students), 'student')}."
    return forms.saved_reply(saved, said) | {"go": "/"}


@routes.post("/identify")
def identify() -> Reply:
    """Answer whether two records are of one person."""
    student, people = next(iter(forms.students_in_form()), None), context.snapshot.people
    if not (student and (question := question_about(student.person, people))):
        raise StalePageError("That question was answered while you had this page open.")
    same_as = _chosen_person(question.candidates)
    saved = forms.recorder().identify(student.person, same_as)
    context.refresh()
    said = "Saved for the term: " + ("they are one person." if same_as else "a different person.")
    return forms.saved_reply(saved, said) | {"go": "/"}


def _chosen_person(candidates: list[Person]) -> Person | None:
    """Return the person whom the marker typed or chose, or None for "a different person"."""
    if "name" in request.form:
        person, *teammates = forms.people_named(forms.typed_text("name"))
        if teammates:
            raise GuesskitError("That is a team. Type the name or id of one student.")
        return person
    choices = {anonymous_id(one.key): one for one in candidates} | {"": None}
    if request.form["same_as"] not in choices:
        raise StalePageError("That student is no longer one of the possible answers.")
    return choices[request.form["same_as"]]


@routes.post("/close")
def close_or_reopen() -> Reply:
    """Let an assignment's feedback show the cases of hidden checks, or withhold them again.

    On a course server, this releases its grades, or undoes that.
    """
    closes = request.form["close"] == "yes"
    saved = (close if closes else reopen)(forms.recorder(), [request.form["assignment"]])
    context.refresh()
    if context.book.is_served:
        said = "The grades are released." if closes else f"The release is undone. {NOT_TAKEN_BACK}"
        return forms.saved_reply(saved, said) | {"go": "/live" if "live" in request.form else None}
    said = f"The assignment is {'closed' if closes else 'reopened'}."
    return forms.saved_reply(saved, f"{said} Feedback that students already have does not change.")


@routes.post("/regrade")
def start_regrade() -> Reply:
    context.site.start_regrade()
    return {"say": ["The regrade has begun. You can go on with other work."]}
