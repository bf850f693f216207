"""Serve a student's pages: their assignments, the file drop, receipts, grades and their link.

Every page works without JavaScript. static/student.js adds dropping files, results that appear by
themselves, and copying the link.
"""

import io
from datetime import UTC, datetime
from functools import cache
from pathlib import PurePosixPath
from typing import IO, Any

import jinja2
from flask import (
    Blueprint,
    Flask,
    Response,
    current_app,
    g,
    make_response,
    redirect,
    request,
    send_file,
)
from flask.typing import ResponseReturnValue
from markupsafe import Markup

from guesskit._util.words import join_names
from guesskit.course.model import Assignment
from guesskit.gradebook.scoring.deadlines import Deadlines
from guesskit.reports import wording
from guesskit.reports.class_report import ClassReport
from guesskit.reports.html import fragments
from guesskit.reports.html.templating import environment
from guesskit.results.records import ExerciseResult
from guesskit.web.marking.access import (
    ANYONE,
    FILE_POLICY,
    PAGE_POLICY,
    Gate,
    register_behind,
    remember_token,
)
from guesskit.web.server.hand_ins.attempts import (
    own_receipt,
    receipt_file,
    state_of,
    view_attempt,
)
from guesskit.web.server.hand_ins.hand_in import accept
from guesskit.web.server.hand_ins.standing import is_open
from guesskit.web.server.links import link_for
from guesskit.web.server.refusals import (
    BAD_LINK,
    MOST_BYTES,
    MOST_FILES,
    TOO_LARGE,
    Refusal,
    as_refusal,
)
from guesskit.web.server.released import free_days_left
from guesskit.web.server.site import CourseSite, sign_in, site, student_cookie, visitor
from guesskit.web.server.students import regrades
from guesskit.web.server.students.assignment_view import AssignmentView
from guesskit.web.server.students.lesson_files import LessonFiles, colab_path

routes = Blueprint("student", __name__, url_prefix="/student")
# These routes need no link, since somebody without a valid one must be told what to do.
open_routes = Blueprint("student_open", __name__, static_folder="static", url_prefix="/student")

# Feedback carries its plots in `data:` addresses. An image runs no script, even if it is an SVG.
_FEEDBACK_POLICY = PAGE_POLICY.replace("img-src 'self'", "img-src 'self' data:")
_BUILD_REFRESH_SECONDS = 3
_MOST_FORM_BYTES = 100_000  # in a form without files, whose text is slow to decode


def add_student_pages(app: Flask, course_site: CourseSite) -> None:
    app.config["LESSON_FILES"] = LessonFiles(course_site.releases)
    register_behind(app, routes, Gate(_admit))
    register_behind(app, open_routes, ANYONE)


def _admit() -> ResponseReturnValue | None:
    """Admit the owner of the link in the address, or else of the one in the cookie."""
    g.is_new_link = request.endpoint == "student.home" and "token" in request.args
    g.token = request.args["token"] if g.is_new_link else request.cookies.get(student_cookie(), "")
    if not sign_in(g.token):
        return _signed_out(BAD_LINK if g.token or g.is_new_link else ""), 401
    if request.method == "POST":
        _check_form()
    return None


def _check_form() -> None:
    if (request.endpoint, request.mimetype) != ("student.hand_in", "multipart/form-data"):
        request.max_content_length = _MOST_FORM_BYTES
    if "student" not in request.form:
        raise Refusal("The form did not arrive whole. Open the page again, and send it once more.")
    # On a shared computer, an old tab's form must not act for whoever has signed in since.
    if request.form["student"] != visitor.person.key:
        raise Refusal("This page was opened for another student. Open your own link again.", 409)


@routes.get("", strict_slashes=False)
def home() -> Response:
    course, scorer, now = visitor.course, visitor.new_scorer(), datetime.now(UTC)
    opened = [one for one in course.assignments if is_open(course, one, now)]
    views = [AssignmentView(visitor, scorer, one, now) for one in opened]
    response = _page("home.html", views=views, free_days=free_days_left(visitor))
    if g.is_new_link:
        remember_token(response, student_cookie(), g.token)
    return response


@routes.get("/assignments/<name>")
def assignment_page(name: str) -> Response:
    return _assignment_page(_view(name))


@routes.post("/assignments/<name>")
def hand_in(name: str) -> ResponseReturnValue:
    sent = [(file.filename or "", file.read()) for file in request.files.getlist("files")]
    view = _view(name)
    earlier = [receipt.number for receipt in view.standing.receipts]
    try:
        # The deadline may have passed since the page was opened, so the form may lack the warning.
        if view.late_warning and "late" not in request.form:
            raise Refusal("Read the warning about lateness, and tick its box to go on.", 409)
        receipt = accept(visitor, view.assignment.name, sent)
    except Refusal as refusal:
        return _refused(_assignment_page(view, hand_in_error=str(refusal)), refusal)
    query = "?same" if receipt.number in earlier else ""
    return redirect(f"/student/receipts/{receipt.number}{query}", 303)


@routes.post("/assignments/<name>/regrades")
def ask_for_regrade(name: str) -> ResponseReturnValue:
    view = _view(name)
    stage, _, exercise = request.form.get("exercise", "").partition("/")
    try:
        if stage not in view.assignment.stages:
            raise Refusal("Choose the exercise that your request is about.")
        regrades.ask(visitor, stage, exercise, request.form.get("text", ""))
    except Refusal as refusal:
        return _refused(_assignment_page(view, regrade_error=str(refusal)), refusal)
    return redirect(f"/student/assignments/{view.assignment.name}#regrades", 303)


@routes.get("/assignments/<name>/lessons.zip")
def lessons(name: str) -> ResponseReturnValue:
    assignment = _open_assignment(name)
    if path := _lesson_files().bundle(site.watcher.version, assignment):
        return _attachment(path.open("rb"), f"{assignment.name}.zip")
    return _preparing(assignment)


@routes.get("/assignments/<name>/colab/<stage>")
def colab_lesson(name: str, stage: str) -> ResponseReturnValue:
    view = _view(name)
    if not (lesson := next((one for one in view.lessons if one.name == stage), None)):
        raise Refusal("This assignment has no such lesson.", 404)
    if data := _lesson_files().colab(site.watcher.version, view.assignment, lesson):
        return _attachment(io.BytesIO(data), colab_path(lesson).name)
    return _preparing(view.assignment)


@routes.get("/receipts/<int:number>")
def receipt_page(number: int) -> Response:
    attempt = view_attempt(visitor, own_receipt(visitor, number))
    titles = {stage.name: stage.title for stage in visitor.course.graded_stages}
    return _page("receipt.html", attempt=attempt, titles=titles, is_same="same" in request.args)


@routes.get("/receipts/<int:number>/state")
def receipt_state(number: int) -> dict[str, str]:
    """Tell the receipt's page how far its checks are. This is cheap, since pages ask it often."""
    return {"state": state_of(own_receipt(visitor, number))}


@routes.get("/receipts/<int:number>/files/<int:index>")
def handed_in_file(number: int, index: int) -> Response:
    path, data = receipt_file(visitor, own_receipt(visitor, number), index)
    return _attachment(io.BytesIO(data), PurePosixPath(path).name)


@routes.post("/link")
def own_link() -> Response:
    """Show the student's link. It is on no other page, so a saved page does not give it away."""
    return _page("link.html", link=link_for(visitor.book, g.token))


@open_routes.post("/sign-out")
def sign_out() -> Response:
    response = _signed_out(has_signed_out=True)
    response.delete_cookie(student_cookie())
    return response


@open_routes.after_app_request
def _replace_markers_refusal(response: Response) -> Response:
    """Show students how to sign in at `/`, or at a wrong address under /student.

    Those addresses belong to no student's route, so the markers' guard has refused the request.
    """
    is_wrong = request.path.startswith("/student/") and not request.url_rule
    is_refused = request.method == "GET" and response.status_code == 401
    if not (is_refused and (is_wrong or request.path == "/")):
        return response
    if student_cookie() in request.cookies and "token" not in request.args:
        return make_response(redirect("/student"))
    return make_response(_signed_out(BAD_LINK if "token" in request.args else ""), 401)


@routes.errorhandler(Exception)
def _error_page(error: Exception) -> Response:
    refusal = as_refusal(error)
    # The gradebook may be what has failed, so this page reads nothing from it.
    return _refused(_render("message.html", message=str(refusal)), refusal)


def _open_assignment(name: str) -> Assignment:
    """Return an assignment. One that is not open yet is refused like one that does not exist."""
    if (found := visitor.course.find_assignment(name)) and is_open(visitor.course, found):
        return found
    raise Refusal("There is no open assignment at this address.", 404)


def _view(name: str) -> AssignmentView:
    return AssignmentView(visitor, visitor.new_scorer(), _open_assignment(name), datetime.now(UTC))


def _lesson_files() -> LessonFiles:
    files: LessonFiles = current_app.config["LESSON_FILES"]
    return files


def _assignment_page(
    view: AssignmentView, hand_in_error: str = "", regrade_error: str = ""
) -> Response:
    course = visitor.course
    response = _page(
        "assignment.html",
        view=view,
        report=ClassReport(course.settings.title, course.graded_stages, []),
        free_days=free_days_left(visitor),
        hand_in_error=hand_in_error,
        regrade_error=regrade_error,
        typed=request.form,
    )
    if view.feedback:
        response.headers["Content-Security-Policy"] = _FEEDBACK_POLICY
    return response


def _preparing(assignment: Assignment) -> ResponseReturnValue:
    page = _page("preparing.html", assignment=assignment)
    return page, 202, {"Refresh": str(_BUILD_REFRESH_SECONDS)}


def _refused(page: Response, refusal: Refusal) -> Response:
    page.status_code = refusal.status
    if refusal.wait:
        page.headers["Retry-After"] = str(refusal.wait)
    return page


def _attachment(file: IO[bytes], name: str) -> Response:
    """Send a file as a download, with no date or ETag. Those could reveal an edit to a check."""
    size = file.seek(0, io.SEEK_END)
    file.seek(0)
    response = send_file(file, "application/octet-stream", True, name, conditional=False)
    response.content_length = size
    response.headers["Content-Security-Policy"] = FILE_POLICY
    return response


def _signed_out(problem: str = "", has_signed_out: bool = False) -> Response:
    return _render("signed_out.html", problem=problem, has_signed_out=has_signed_out)


def _page(template: str, **values: Any) -> Response:
    """Render a page for the student who is signed in."""
    made_up = visitor.book.meta("made_up", False)
    return _render(
        template, student=visitor.person, course=visitor.course, made_up=made_up, **values
    )


def _when(moment: datetime | str, seconds: bool = False) -> str:
    """Write a time in the course's zone. A download's time that names no zone stays as it is."""
    time = datetime.fromisoformat(moment) if isinstance(moment, str) else moment
    if time.tzinfo:
        time = Deadlines(visitor.course, []).in_zone(time)
    clock = f"{time:%H:%M:%S}" if seconds else f"{time:%H:%M}"
    return f"{time:%a} {time.day} {time:%b %Y}, {clock} {time:%Z}".strip()


def _render(template: str, **values: Any) -> Response:
    return make_response(_templates().get_template(f"student/{template}").render(**values))


def _public_card(result: ExerciseResult) -> Markup:
    return Markup(fragments.card(result, verdict=_handed_in(wording.verdict(result))))


def _handed_in(verdict: str) -> str:
    """Reword a verdict of `check()` for work that has been handed in."""
    return verdict.replace("after you hand in", "later")


@cache
def _templates() -> jinja2.Environment:
    reports = environment()
    own = jinja2.PackageLoader("guesskit.web.server")
    jinja = reports.overlay(loader=jinja2.ChoiceLoader([own, *filter(None, [reports.loader])]))
    jinja.globals = jinja.globals | {
        "when": _when,
        "MOST_BYTES": MOST_BYTES,
        "MOST_FILES": MOST_FILES,
        "TOO_LARGE": TOO_LARGE,
        "MOST_CHARACTERS": regrades.MOST_CHARACTERS,
    }
    jinja.filters = jinja.filters | {
        "handed_in": _handed_in,
        "time": _when,
        "joined": join_names,
        "public_card": _public_card,
        # The reports' bar has inline styles, which these pages' policy forbids.
        "score_bar": lambda results: Markup(fragments.score_bar_as_svg(results)),
    }
    return jinja
