"""Serve the pages about the whole class: what is left, every score, and what to teach again.

The last of them says what is still unmarked, and offers the grades and the feedback to download.
"""

import io
import re
import tempfile
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path

from flask import Blueprint, Response, abort, request, send_file
from werkzeug.utils import secure_filename

from guesskit._util.errors import GuesskitError
from guesskit.course.model import Exercise
from guesskit.gradebook.people.roster import read_roster
from guesskit.instructor.export_feedback import export_feedback
from guesskit.instructor.export_grades import export_grades
from guesskit.instructor.reporting import rewrite_reports
from guesskit.integrations.systems import LMSS
from guesskit.reports.exports.score_files import GRADES_FILE
from guesskit.reports.terminal.summaries import export_lines
from guesskit.results.records import ExerciseResult
from guesskit.web.marking.context import RequestContext, visit
from guesskit.web.marking.saving import Reply, reply
from guesskit.web.marking.snapshot import StudentView, question_address, work_address

routes = Blueprint("class", __name__)
_SYSTEMS = [lms.name for lms in LMSS if lms.upload]


@dataclass(frozen=True)
class Left:
    """What is left of one topic, or one question."""

    title: str
    is_question: bool
    students: int
    shares: Counter[str]  # how many pages each marker has left
    first: dict[str, str]  # the address of each one's first


def what_is_left(here: RequestContext) -> dict[str, list[Left]]:
    room, team = here.room, here.site.team
    found: dict[str, list[Left]] = {stage: [] for stage in room.stages}
    topics = defaultdict(list)
    for task in room.tasks(team):
        topics[task.stage, task.topic].append(task)
    for (stage, topic), own in topics.items():
        first = {task.owner: work_address(task.seat, stage) for task in own[::-1]}
        shares = Counter(task.owner for task in own)
        found.setdefault(stage, []).append(Left(topic, False, len(own), shares, first))
    for stage in room.stages:
        for name in (exercise.name for exercise in room.by_hand(stage)):
            groups = [g for g in room.groups(team, stage, name) if not g.answer.is_marked]
            first = {g.owner: question_address(name, g.seats[0]) for g in groups[::-1]}
            students, shares = sum(len(g.seats) for g in groups), Counter(g.owner for g in groups)
            found[stage] += [Left(name, True, students, shares, first)] if groups else []
    return found


@routes.get("/")
def overview() -> str:
    here = visit()
    found, me = what_is_left(here), here.marker.name
    mine = [one.first[me] for own in found.values() for one in own if me in one.first]
    exercises = {stage: here.room.exercises(stage) for stage in found}
    return here.page("overview.html", found=found, mine=mine, exercises=exercises)


@routes.get("/students")
def students() -> str:
    here, wanted = visit(), request.args.get("find", "").casefold().split()
    stage = request.args.get("stage") or next(filter(None, here.room.stages[::-1]), "")
    seats = [
        seat
        for seat in here.room.seats.values()
        if all(w in f"{seat.person.label} {seat.person.ids} {seat.id}".casefold() for w in wanted)
    ]
    seats.sort(key=lambda seat: here.name(seat).casefold())
    return here.page("students.html", stage=stage, seats=seats, find=request.args.get("find", ""))


@routes.get("/labels")
def labels() -> list[str]:
    return [person.label for person in visit().room.people]


@dataclass(frozen=True)
class Trouble:
    exercise: str
    kind: str  # mistake or rule
    name: str
    example: ExerciseResult
    seats: list[StudentView]

    @property
    def words(self) -> str:
        return re.sub("[-_]", " ", self.name) if self.kind == "mistake" else self.name


def _troubles(here: RequestContext, stage: str, exercise: Exercise) -> list[Trouble]:
    found: dict[tuple[str, str], Trouble] = {}
    for seat in here.room.seats.values():
        graded = seat.graded(stage)
        for result in graded.result.exercises if graded else ():
            if result.name != exercise.name or result.status in ("passed", "missing"):
                continue
            keys = [("mistake", result.mistake)] if result.mistake else []
            keys += [("rule", rule.title) for rule in result.rules if rule.status != "passed"]
            for key in dict.fromkeys(keys):
                found.setdefault(key, Trouble(exercise.name, *key, result, [])).seats.append(seat)
    return list(found.values())


@routes.get("/teach")
def teach() -> str:
    here, found = visit(), {}
    for stage in filter(None, here.room.stages):
        own = (t for e in here.room.exercises(stage) for t in _troubles(here, stage, e))
        found[stage] = sorted(own, key=lambda trouble: -len(trouble.seats))
    return here.page("teach.html", found=found)


@routes.get("/teach/<name>")
def trouble(name: str) -> str:
    here = visit()
    stage, exercise = here.room.course.exercise(name)
    own = _troubles(here, stage.name, exercise)
    found = next((t for t in own if request.args.get(t.kind) == t.name), None) or abort(404)
    return here.page("trouble.html", found.seats[:1], trouble=found)


@routes.get("/finish")
def finish() -> str:
    here = visit()
    return here.page("finish.html", found=what_is_left(here), systems=_SYSTEMS)


@routes.post("/finish/upload")
def grade_upload() -> Reply:
    here, fields, sent = visit(), request.form, request.files["gradebook"]
    with tempfile.TemporaryDirectory() as folder:
        sent.save(given := Path(folder) / (secure_filename(sent.filename or "") or "gradebook.csv"))
        try:
            path, filled = export_grades(
                system := _system(given),
                here.site.folder,
                given,
                column=fields["column"].strip() or None,
                stages=[fields["stage"]] if fields["stage"] else None,
                scale={"scale": True, "raw": False}.get(fields["scale"]),
                total=not fields["stage"],
                course_folder=here.site.course_folder,
            )
        except GuesskitError as error:
            raise GuesskitError(str(error).replace(str(given), given.name)) from None
    return _offer(here, path, export_lines(filled, Path(path.name), system))


def _system(gradebook: Path) -> str:
    known = read_roster(gradebook, LMSS).system
    if (name := request.form["system"] or (known and known.name)) not in _SYSTEMS:
        raise GuesskitError("The file does not show which system it is from. Choose one.")
    return str(name)


@routes.post("/finish/feedback")
def feedback() -> Reply:
    here = visit()
    [returned] = export_feedback(here.site.folder, [request.form["stage"]], here.site.course_folder)
    here.site.downloads |= {(here.marker.name, n): page for n, page in returned.pages.items()}
    links = [(f"Download {name}, to send", f"/finish/files/{name}") for name in returned.pages]
    lines = replace(returned, path=Path(returned.path.name)).lines()
    return _offer(here, returned.path, lines) | {"links": links}


@routes.post("/finish/grades")
def grades() -> Reply:
    here = visit()
    rewrite_reports(here.site.folder, here.site.course_folder)
    return _offer(here, here.site.folder / GRADES_FILE, ["It has a row for each hand-in."])


def _offer(here: RequestContext, path: Path, lines: Iterable[str]) -> Reply:
    here.site.downloads[here.marker.name, path.name] = path.read_bytes()
    return reply(here, [line for line in lines if line], download=f"/finish/files/{path.name}")


@routes.get("/finish/files/<name>")
def download(name: str) -> Response:
    here = visit()
    data = here.site.downloads.get((here.marker.name, name)) or abort(404)
    return send_file(io.BytesIO(data), "application/octet-stream", True, name)
