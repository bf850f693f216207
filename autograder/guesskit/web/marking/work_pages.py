"""Serve the pages on which a marker reads work.

Marks are given on one hand-in, or on one question across the class. Similar work is shown side by
side, and what a marker makes of that changes no grade.
"""

import io
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import PurePosixPath

from flask import Blueprint, Response, abort, redirect, request, send_file
from flask.typing import ResponseReturnValue

from guesskit.gradebook.adjustments import Adjuster
from guesskit.gradebook.scoring.which_copy_counts import Attempt
from guesskit.gradebook.storage.records import Decision
from guesskit.instructor.history import gather_history
from guesskit.instructor.reporting import stored_pairs
from guesskit.instructor.store_download import attempt_files
from guesskit.reports.student_work import picture_type, saved_cells
from guesskit.reports.terminal.history import (
    SIMILARITY_VERDICTS,
    History,
    attempt_line,
    event_lines,
)
from guesskit.reports.totals import assignment_grades
from guesskit.results.records import ExerciseResult
from guesskit.similarity.records import SimilarPair
from guesskit.web.marking.access import INERT
from guesskit.web.marking.context import RequestContext, visit
from guesskit.web.marking.issues import Step, readings_of, work_id
from guesskit.web.marking.marks import comment_bank, counts_down, items_of, plain_text
from guesskit.web.marking.saving import Reply, others_changes, reply
from guesskit.web.marking.snapshot import (
    StudentView,
    next_in_share,
    previous_in_share,
    question_address,
    seat_id,
    stage_from,
    work_address,
)
from guesskit.web.marking.work_view import WorkView, view_of

routes = Blueprint("marking", __name__)
_MOST_LISTED = 30  # of a group's members


@dataclass(frozen=True)
class Tried:
    """One of a student's attempts."""

    attempt: Attempt
    words: str
    counts: bool
    is_kept: bool  # it was not withdrawn, or given away


@routes.get("/work/<seat_id>/<part>")
def work(seat_id: str, part: str) -> str:
    here, stage = visit(), stage_from(part)
    room, seat = here.room, here.seat(seat_id)
    stages = {s.name: s for s in room.course.graded_stages}
    if stage and stage not in stages:
        abort(404)
    story, graded = _history(here, seat, stage), seat.graded(stage)
    steps, tried = seat.steps.get(stage, []), _tried(story, seat, stage)
    step = steps[0] if steps else None
    places = [doubt.place for doubt in step.doubts] if step else []
    places += _places(step.exercise) if step and step.exercise else []
    task = room.task_of(here.site.team, seat, stage)
    waiting = room.tasks(here.site.team)
    labels = {row: here.name(here.seat(room.by_row[row])) for row in story.labels}
    team = [seat] if "alone" in request.args else room.with_teammates(seat, stage)
    return here.page(
        "work.html",
        [*room.with_teammates(seat, stage), *map(room.seat, seat.person.may_be)],
        seat=seat,
        team=team,
        stage=stage,
        graded=graded,
        whole=assignment_grades(room.course, seat.card).get(stage),
        steps=steps,
        readings=readings_of(step, seat.card, stage) if step else [],
        work_id=work_id(seat.card, stage),
        tried=tried,
        views=[(t, view(here, seat, stage, t, places)) for t in _to_show(tried, seat, stage, step)],
        places=places,
        events=event_lines(replace(story, labels=labels), stage),
        task=task,
        waiting=waiting,
        following=next_in_share(task, waiting),
        previous=previous_in_share(task, waiting),
        bank=comment_bank(room, stages[stage]) if stage else [],
    )


@routes.get("/question/<name>")
def first_group(name: str) -> ResponseReturnValue:
    here = visit()
    stage, _ = here.room.course.exercise(name)
    groups = here.room.groups(here.site.team, stage.name, name) or abort(404)
    whose = request.args.get("share", here.marker.name)
    first = min(groups, key=lambda group: (group.answer.is_marked, group.owner != whose))
    return redirect(question_address(name, first.seats[0]))


@routes.get("/question/<name>/<seat_id>")
def question(name: str, seat_id: str) -> ResponseReturnValue:
    here = visit()
    room, seat = here.room, here.seat(seat_id)
    stage, exercise = room.course.exercise(name)
    if not (answer := seat.answer(stage.name, name)):
        return redirect(work_address(seat, stage.name))
    groups = room.groups(here.site.team, stage.name, name)
    twins = [group for group in groups if group.answer.kind == answer.kind]
    group = next(group for group in twins if group.answer.marks == answer.marks)
    others = [] if "alone" in request.args else [s for s in group.seats if s is not seat]
    unmarked = [group for group in groups if not group.answer.is_marked]
    places = _places(answer.result)
    tried = [t for t in _tried(_history(here, seat, stage.name), seat, stage.name) if t.counts]
    only = "" if answer.result.by_hand else name
    return here.page(
        "question.html",
        [seat, *others[:_MOST_LISTED], *room.with_teammates(seat, stage.name)],
        seat=seat,
        others=others,
        listed=others[:_MOST_LISTED],
        stage=stage.name,
        exercise=exercise,
        answer=answer,
        is_changed=any(step.topic == "changed" for step in seat.steps.get(stage.name, ())),
        asked=here.site.lesson(room.course, stage.name).questions.get(name),
        group=group,
        twins=[twin for twin in twins if twin is not group],
        groups=groups,
        unmarked=unmarked,
        following=next_in_share(group, unmarked),
        onward=next_in_share(group, groups),
        previous=previous_in_share(group, groups),
        items=items_of(room.rubrics, exercise),
        counts_down=counts_down(room.rubrics, exercise),
        views=[(t, view(here, seat, stage.name, t, places, only)) for t in tried],
        places=places,
        bank=comment_bank(room, stage),
    )


@routes.get("/work/<seat_id>/<part>/<int:attempt>/file/<int:place>")
def own_file(seat_id: str, part: str, attempt: int, place: int) -> Response:
    files = attempt_files(visit().book.blobs, _attempt(seat_id, part, attempt))
    path = dict(enumerate(files)).get(place) or abort(404)
    name = f"{seat_id}-{attempt}{PurePosixPath(path).suffix}"
    kind = picture_type(path) if "show" in request.args else None
    return _inert(files[path], kind or "application/octet-stream", None if kind else name)


@routes.get("/work/<seat_id>/<part>/<int:attempt>/cell/<int:cell>/<int:place>")
def picture(seat_id: str, part: str, attempt: int, cell: int, place: int) -> Response:
    found = _attempt(seat_id, part, attempt)
    data = attempt_files(visit().book.blobs, found).get(found.copy.file, b"")
    saved = saved_cells(data).get(cell) or abort(404)
    kind, data = dict(enumerate(saved.pictures)).get(place) or abort(404)
    return _inert(data, kind, None)


def _inert(data: bytes, kind: str, name: str | None) -> Response:
    name = name and "".join(filter(str.isprintable, name))
    response = send_file(io.BytesIO(data), kind, bool(name), name)
    response.headers["Content-Security-Policy"] = INERT
    return response


def view(
    here: RequestContext,
    seat: StudentView,
    stage: str,
    tried: Tried,
    places: Sequence[str] = (),
    only: str = "",
) -> WorkView:
    graded, lesson = seat.graded(stage), here.site.lesson(here.room.course, stage)
    comments = graded.result.lines if graded and tried.counts else []
    return view_of(here.book.blobs, tried.attempt, lesson.digests, comments, places, only)


def counting(here: RequestContext, seat: StudentView, stage: str) -> list[tuple[Tried, WorkView]]:
    tried = _tried(_history(here, seat, stage), seat, stage)
    return [(replace(t, counts=False), view(here, seat, stage, t)) for t in tried if t.counts]


def _history(here: RequestContext, seat: StudentView, stage: str) -> History:
    return gather_history(here.room.course, here.book, here.room.people, seat.person, [stage])


def _tried(story: History, seat: StudentView, stage: str) -> list[Tried]:
    graded, found = seat.graded(stage), []
    for attempt in story.attempts.get(stage, ()):
        counts = bool(graded and graded.content == attempt.copy.content)
        shown = graded.attempt if graded and graded.attempt and counts else attempt
        is_kept = (stage, attempt.copy.content) in story.kept
        found.append(Tried(shown, attempt_line(attempt), counts, is_kept))
    return found


def _attempt(seat_id: str, part: str, number: int) -> Attempt:
    here, stage = visit(), stage_from(part)
    seat = here.seat(seat_id)
    found = (t.attempt for t in _tried(_history(here, seat, stage), seat, stage))
    return next((attempt for attempt in found if attempt.number == number), None) or abort(404)


def _to_show(tried: list[Tried], seat: StudentView, stage: str, step: Step | None) -> list[Tried]:
    """The copies that are weighed; or files that could not be graded, and the work that counts."""
    wanted = [request.args.get("attempt", type=int)]
    if not wanted[0] and step:
        wanted = [copy[0] for doubt in step.doubts for copy in doubt.facts.get("copies", ())]
    unread = {s.content for s in seat.card.stages if s.stage == stage and not s.result.stage}
    return [t for t in tried if t.attempt.number in wanted] or [
        *(t for t in tried if t.attempt.copy.content in unread),
        *(t for t in tried if t.counts),
    ]


def _places(result: ExerciseResult) -> list[str]:
    places = [doubt.place for doubt in result.doubts]
    return [*places, result.evidence.place] if result.evidence else places


@dataclass(frozen=True)
class Pair:
    found: SimilarPair
    seats: list[StudentView]  # one, if it is like the reference solution
    verdict: Decision | None

    @property
    def address(self) -> str:
        other = self.seats[1].id if self.seats[1:] else "reference"
        return f"/similar/{self.found.stage}/{self.seats[0].id}/{other}"


def pairs(here: RequestContext) -> list[Pair]:
    room, found = here.room, []
    verdicts = {
        (d.stage, room.by_row.get(d.row), room.by_row.get(d.facts["other"])): d
        for d in room.in_force.values()
        if d.kind == "likeness"
    }
    for stage in room.stages:
        for pair in stored_pairs(here.book, stage):
            ids = [seat_id(key) for key in (pair.student, pair.other) if key is not None]
            if all(one in room.seats for one in ids):
                verdict = verdicts.get((stage, ids[0], (*ids, None)[1]))
                found.append(Pair(pair, [room.seats[one] for one in ids], verdict))
    return found


@routes.get("/similar")
def similar() -> str:
    here = visit()
    return here.page("pairs.html", pairs=pairs(here), verdicts=SIMILARITY_VERDICTS)


@routes.get("/similar/<stage>/<one>/<other>")
def side_by_side(stage: str, **_: str) -> str:
    here = visit()
    found, place = _this_pair(here)
    return here.page(
        "pair.html",
        found[place].seats,
        pair=found[place],
        stage=stage,
        sides=[(seat, counting(here, seat, stage)) for seat in found[place].seats],
        following=next(iter(found[place + 1 :]), None),
        previous=found[place - 1] if place else None,
        verdicts=SIMILARITY_VERDICTS,
    )


@routes.post("/similar/<stage>/<one>/<other>")
def decide(stage: str, **_: str) -> Reply:
    here, verdict = visit(), request.form["verdict"]
    found, place = _this_pair(here)
    people = [seat.person for seat in found[place].seats]
    if verdict not in SIMILARITY_VERDICTS:
        abort(400)

    def about(adjuster: Adjuster) -> list[Decision]:
        others = (person.rows[0] for person in people if person.key != adjuster.scores.person.key)
        facts = {"other": next(others, None), "verdict": verdict}
        return [adjuster.about(stage, "likeness", facts)]

    here.decider(plain_text(request.form.get("why", ""))).decide(people, about)
    here.refresh()
    warn = others_changes(here, found[place].seats, stage)
    return reply(here, [f"Saved: {SIMILARITY_VERDICTS[verdict].lower()}."], warn=warn)


def _this_pair(here: RequestContext) -> tuple[list[Pair], int]:
    found = pairs(here)
    places = {pair.address: place for place, pair in enumerate(found)}
    return found, places[request.path] if request.path in places else abort(404)
