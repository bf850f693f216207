"""Serve the pages on which a marker adds students, and looks up, replaces or revokes links."""

import io
import tempfile
from pathlib import Path

from flask import Blueprint, Response, abort, request, send_file
from werkzeug.utils import secure_filename

from guesskit._util.errors import GuesskitError
from guesskit._util.words import count_of
from guesskit.instructor.store_download import add_roster
from guesskit.web.marking.class_pages import search_class
from guesskit.web.marking.context import context
from guesskit.web.marking.forms import Reply
from guesskit.web.marking.page_wording import without_flags
from guesskit.web.marking.snapshot import StudentView
from guesskit.web.server import links

routes = Blueprint("links", __name__)


@routes.get("/links")
def all_links() -> str:
    """List who has a link. The links themselves are left out, since others may see the screen."""
    find = request.args.get("find", "")
    tokens = links.issue_tokens(context.book, context.snapshot.people)
    students = [student for student in search_class(find) if student.person.rosters]
    return context.page("links.html", students=students, find=find, has_link=set(tokens))


@routes.post("/links")
def add_students() -> Reply:
    book, sent = context.book, request.files["roster"]
    before = links.issue_tokens(book, context.snapshot.people).values()
    with tempfile.TemporaryDirectory() as folder:
        sent.save(given := Path(folder) / (secure_filename(sent.filename or "") or "roster.csv"))
        try:
            notes = add_roster(book.folder, given, request.form["encoding"].strip() or None)
        except GuesskitError as error:
            raise GuesskitError(str(error).replace(str(given), given.name)) from None
    added = len(links.write_links(book)) - len(before)
    lines = [f"The roster is added, and {count_of(added, 'student')} got a link.", *notes]
    return {"say": context.messages([without_flags(line) for line in lines])}


@routes.get("/links/mail-merge.csv")
def mail_merge() -> Response:
    people = context.snapshot.people
    table = links.mail_merge_table(people, links.current_links(context.book, people))
    return send_file(io.BytesIO(table), "text/csv", True, links.MAIL_MERGE_FILE)


@routes.get("/links/<student_id>")
def one_link(student_id: str) -> str:
    student = _on_roster(student_id)
    link = links.current_links(context.book, [student.person]).get(student.person.key)
    return context.page("link.html", student=student, link=link)


@routes.post("/links/<student_id>")
def change_link(student_id: str) -> Reply:
    student, renews = _on_roster(student_id), request.form["renew"] == "yes"
    links.revoke(context.book, student.person, renews)
    links.write_links(context.book)
    said = "has a new link. Send it to them" if renews else "can no longer use their link"
    return {"say": context.messages([f"{context.name(student)} {said}."])}


def _on_roster(student_id: str) -> StudentView:
    student = context.student(student_id)
    return student if student.person.rosters else abort(404)
