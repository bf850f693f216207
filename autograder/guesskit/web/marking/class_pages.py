"""Serve the pages about the whole class: what is left, scores, common failures, and downloads."""

import io
import os
import shlex
import tempfile
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import groupby
from pathlib import Path

from flask import Blueprint, Response, abort, redirect, request, send_file
from flask.typing import ResponseReturnValue
from werkzeug.utils import secure_filename

from guesskit._util.errors import GuesskitError
from guesskit.course.model import BY_HAND
from guesskit.gradebook.people.roster import read_roster
from guesskit.gradebook.scoring.scores import Scorer
from guesskit.instructor.closing import closings
from guesskit.instructor.export_feedback import export_feedback
from guesskit.instructor.export_grades import export_grades
from guesskit.instructor.reporting import rewrite_reports
from guesskit.integrations.systems import LMSS
from guesskit.reports.class_report import CommonRepair, common_failures, common_repairs
from guesskit.reports.exports.score_files import GRADES_FILE
from guesskit.reports.terminal.summaries import export_lines
from guesskit.results.records import SubmissionResult
from guesskit.results.repairs import repair_key
from guesskit.web.marking import forms
from guesskit.web.marking.anonymize import fold
from guesskit.web.marking.context import context
from guesskit.web.marking.forms import Reply
from guesskit.web.marking.gap_pages import read_audit
from guesskit.web.marking.page_wording import without_flags
from guesskit.web.marking.snapshot import QueueItem, StudentView

routes = Blueprint("class", __name__)
_SYSTEMS = [lms.name for lms in LMSS if lms.upload]
_FEWEST_REPAIRS, _MOST_REPAIRS = 5, 20  # Beyond the fewest, only shared repairs are listed.


class Backlog:
    """Holds what is left to mark of one topic of the queue, or of one question."""

    def __init__(self, title: str, is_question: bool, items: Sequence[QueueItem]) -> None:
        self.title, self.is_question, self.first_url = title, is_question, items[0].url
        self.students = sum(len(item.students) for item in items)
        self.urls: dict[str, list[str]] = {}  # These are the pages in each marker's share.
        for item in items:
            self.urls.setdefault(item.owner, []).append(item.url)


def _backlogs() -> dict[str, list[Backlog]]:
    snapshot = context.snapshot
    by_stage: dict[str, list[Backlog]] = {stage: [] for stage in snapshot.stages}
    for (stage, topic), items in groupby(snapshot.queue, lambda item: (item.stage, item.topic)):
        by_stage[stage].append(Backlog(topic, False, list(items)))
    for stage, backlogs in by_stage.items():
        for name in (e.name for e in snapshot.exercises(stage) if e.kind in BY_HAND):
            if groups := [g for g in snapshot.groups(stage, name) if not g.answer.is_marked]:
                backlogs.append(Backlog(name, True, groups))
    return by_stage


@routes.get("/")
def overview() -> ResponseReturnValue:
    if "token" in request.args and context.has_page("/live"):  # A marker has opened their link.
        return redirect("/live")
    backlogs, me = _backlogs(), context.marker.name
    mine = [url for own in backlogs.values() for one in own for url in one.urls.get(me, ())]
    return context.page("overview.html", backlogs=backlogs, mine=mine, audit=read_audit())


@routes.get("/students")
def students() -> str:
    find = request.args.get("find", "")
    stage = request.args.get("stage") or next(filter(None, context.snapshot.stages[::-1]), "")
    return context.page("students.html", stage=stage, students=search_class(find), find=find)


def search_class(find: str) -> list[StudentView]:
    """Return the students whose names or ids have all the words that a marker typed, by name."""
    words = [_searchable(word) for word in find.split()]

    def matches(student: StudentView) -> bool:
        text = " ".join([student.person.label, *student.person.ids.values(), student.id])
        return all(word in _searchable(text) for word in words)

    found = filter(matches, context.snapshot.students.values())
    return sorted(found, key=lambda student: fold(context.name(student)))


def _searchable(text: str) -> str:
    """Return a text without case, accents or punctuation, so that "obrien" finds O’Brien."""
    return "".join(letter for letter in fold(text) if letter.isalnum() or letter == " ")


@routes.get("/labels")
def labels() -> list[str]:
    """Return every student's name and id, which the "Give to" form suggests."""
    return [person.label for person in context.snapshot.people]


def _results(stage: str) -> list[SubmissionResult]:
    graded = (student.graded(stage) for student in context.snapshot.students.values())
    return [one.result for one in graded if one]


@routes.get("/teach")
def teach() -> str:
    results = {stage: _results(stage) for stage in context.snapshot.stages if stage}
    failures = {stage: common_failures(own) for stage, own in results.items()}
    repairs = {stage: common_repairs(own) for stage, own in results.items()}
    counts = {stage: _count_listed(own) for stage, own in repairs.items()}
    listed = [one for stage, own in repairs.items() for one in own[: counts[stage]]]
    shown = [context.snapshot.student(one.students[0]) for one in listed]
    shown += context.named_in(one.example for one in listed)
    return context.page("teach.html", shown, by_stage=failures, repairs=repairs, counts=counts)


def _count_listed(repairs: list[CommonRepair]) -> int:
    shared = sum(len(one.students) > 1 for one in repairs)
    return min(max(shared, _FEWEST_REPAIRS), _MOST_REPAIRS)


@routes.get("/teach/<exercise>/<student_id>")
def common_repair(exercise: str, student_id: str) -> str:
    """Show everyone who needs the same repair as one student. Its key would put code in the URL."""
    snapshot, student = context.snapshot, context.student(student_id)
    stage, key = snapshot.course.exercise(exercise)[0].name, student.person.key
    own = (one for one in common_repairs(_results(stage)) if one.exercise == exercise)
    common = next((one for one in own if key in one.students), None) or abort(404)
    students = list(map(snapshot.student, common.students))
    groups = [
        group
        for group in snapshot.groups(stage, exercise)
        if group.answer.is_grouped_by_repair
        and repair_key(group.answer.result) == common.example.key
    ]
    shown = [students[0], *context.named_in([common.example])]
    return context.page("repair.html", shown, common=common, students=students, groups=groups)


@routes.get("/teach/<exercise>")
def common_failure(exercise: str) -> str:
    stage, _ = context.snapshot.course.exercise(exercise)
    wanted = {(exercise, kind, name) for kind, name in request.args.items()}
    failures = common_failures(_results(stage.name))
    found = (f for f in failures if (f.example.name, f.kind, f.name) in wanted)
    failure = next(found, None) or abort(404)
    students = [context.snapshot.student(key) for key in failure.students]
    return context.page("failure.html", students[:1], failure=failure, students=students)


@routes.get("/finish")
def finish() -> str:
    snapshot, book = context.snapshot, context.book
    return context.page(
        "finish.html",
        backlogs=_backlogs(),
        systems=_SYSTEMS,
        closings=closings(Scorer(snapshot.course, book.records(), snapshot.people, book.blobs)),
        lms=book.meta("lms"),
        push_command=shlex.join(["guesskit", "push", str(context.site.folder.absolute())]),
    )


@routes.post("/finish/upload")
def grade_upload() -> Reply:
    """Fill in the grades in the LMS's file that the marker sent, and offer it for download."""
    fields, sent = request.form, request.files["gradebook"]
    with tempfile.TemporaryDirectory() as folder:
        sent.save(given := Path(folder) / (secure_filename(sent.filename or "") or "gradebook.csv"))
        if saved := fields.get("gradebook_saved"):  # It shows whether the file was used before.
            os.utime(given, (forms.number(saved),) * 2)
        try:
            encoding = fields["encoding"].strip() or None
            detected = read_roster(given, LMSS, encoding=encoding).system
            if (system := fields["system"] or (detected.name if detected else "")) not in _SYSTEMS:
                raise GuesskitError("The file does not show which LMS it is from. Choose one.")
            path, filled = export_grades(
                system,
                context.site.folder,
                given,
                column=fields["column"].strip() or None,
                stages=[fields["stage"]] if fields["stage"] else None,
                scale={"scale": True, "raw": False, "cap": False}.get(fields["scale"]),
                cap=fields["scale"] == "cap",
                not_uploaded="not_uploaded" in fields,
                provisional="provisional" in fields,
                total=not fields["stage"],
                encoding=encoding,
                course_folder=context.site.course_folder,
            )
        except GuesskitError as error:
            raise GuesskitError(str(error).replace(str(given), given.name)) from None
    return _offer_download(path, export_lines(filled, Path(path.name), system))


@routes.post("/finish/feedback")
def feedback_zip() -> Reply:
    site = context.site
    [made] = export_feedback(site.folder, [request.form["stage"]], site.course_folder)
    site.downloads |= {(context.marker.name, name): page for name, page in made.pages.items()}
    links = [(f"Download {name}, to send by hand", f"/finish/files/{name}") for name in made.pages]
    lines = replace(made, path=Path(made.path.name)).lines()
    return _offer_download(made.path, lines) | {"links": links}


@routes.post("/finish/grades")
def grades_csv() -> Reply:
    rewrite_reports(context.site.folder, context.site.course_folder)
    return _offer_download(context.site.folder / GRADES_FILE, ["It has a row for each hand-in."])


def _offer_download(path: Path, lines: Iterable[str]) -> Reply:
    context.site.downloads[context.marker.name, path.name] = path.read_bytes()
    said = context.messages([without_flags(line) for line in lines if line])
    return {"say": said, "download": f"/finish/files/{path.name}"}


@routes.get("/finish/files/<name>")
def download(name: str) -> Response:
    data = context.site.downloads.get((context.marker.name, name)) or abort(404)
    return send_file(io.BytesIO(data), "application/octet-stream", True, name)
