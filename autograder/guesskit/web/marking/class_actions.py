"""Save what a marker decides about the whole class."""

from flask import Blueprint, request

from guesskit.web.marking import forms
from guesskit.web.marking.context import context
from guesskit.web.marking.forms import Reply, StalePageError

routes = Blueprint("class_actions", __name__)


@routes.post("/nobody-late")
def say_nobody_is_late() -> Reply:
    name = request.form["assignment"]
    if context.snapshot.untimed.get(name) != forms.whole_number(request.form["count"]):
        raise StalePageError("The work that has no time has changed since you opened this page.")
    saved = forms.recorder().say_nobody_is_late([name])
    context.refresh()
    return forms.saved_reply(saved, f"Saved. {' '.join(saved.totals)}")
