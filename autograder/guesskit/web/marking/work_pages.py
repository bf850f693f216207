"""Serve the pages on which a marker reads work: a hand-in, a question, or a similar pair."""

import io
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import PurePosixPath

from flask import Blueprint, Response, abort, redirect, request, send_file
from flask.typing import ResponseReturnValue

from guesskit.gradebook.adjustments import Adjuster
from guesskit.gradebook.scoring.which_copy_counts import Attempt
from guesskit.gradebook.storage.receipts import Receipt
from guesskit.gradebook.storage.records import NO_STAGE, Decision
from guesskit.instructor.history import gather_history
from guesskit.instructor.reporting import stored_pairs
from guesskit.instructor.store_download import attempt_files
from guesskit.reports.student_work import picture_type
from guesskit.reports.terminal import history
from guesskit.reports.totals import assignment_grades
from guesskit.results.records import ExerciseResult
from guesskit.similarity.records import SimilarPair
from guesskit.web.marking import forms, rubrics
from guesskit.web.marking.access import FILE_POLICY
from guesskit.web.marking.context import context
from guesskit.web.marking.issues import Issue, resolutions_of, work_version
from guesskit.web.marking.snapshot import NO_STAGE_IN_URL, StudentView, anonymous_id
from guesskit.web.marking.work_view import WorkView, saved_output, view_work

routes = Blueprint("work", __name__)
_MOST_LISTED = 30  # A question's page names only this many members of a group.


@dataclass(frozen=True)
class AttemptRow:
    attempt: Attempt
    description: str
    counts: bool
    is_kept: bool  # The attempt was neither withdrawn nor given to someone else.


@routes.url_value_preprocessor
def _decode_stage(_endpoint: str | None, values: dict[str, str] | None) -> None:
    """Change the stage "-" in a URL's `values` to NO_STAGE, in place, before the route sees it."""
    if values and values.get("stage") == NO_STAGE_IN_URL:
        values["stage"] = NO_STAGE


@routes.get("/work/<student_id>/<stage>")
def hand_in(student_id: str, stage: str) -> str:
    snapshot, student = context.snapshot, context.student(student_id)
    stages = {one.name: one for one in snapshot.course.graded_stages}
    if stage and stage not in stages:
        abort(404)
    story = _history(student, stage)
    attempts, issue = _attempt_rows(story, student, stage), student.issues.get(stage, [None])[0]
    places = [doubt.place for doubt in issue.doubts] + _places(issue.exercise) if issue else []
    shown = _attempts_to_show(attempts, student, stage, issue)
    team, graded = snapshot.with_teammates(student, stage), student.graded(stage)
    repaired = [e for e in graded.result.exercises if e.repair] if graded else []
    named = context.named_in(exercise.repair for exercise in repaired)
    return context.page(
        "work.html",
        [*team, *map(snapshot.student, student.person.may_be), *named],
        repaired=repaired,
        student=student,
        scope="alone" if "alone" in request.args else "team",
        team=[student] if "alone" in request.args else team,
        stage=stage,
        whole=assignment_grades(snapshot.course, student.scores).get(stage),
        resolutions=resolutions_of(issue, student.scores, stage) if issue else [],
        work_version=work_version(student.scores, stage),
        attempts=attempts,
        receipts=_receipt_rows(student, stage, attempts),
        requests=[one for one in student.requests if one.stage == stage],
        views=[(row, _view(student, stage, row, places)) for row in shown],
        places=places,
        models=snapshot.lesson(stage).model_answers,
        events=history.events(story, stage),
        comment=_whole_comment(student, stage),
        item=snapshot.hand_in(student, stage),
        bank=rubrics.comment_bank(stages[stage]) if stage else [],
    )


def _receipt_rows(
    student: StudentView, stage: str, attempts: list[AttemptRow]
) -> list[tuple[Receipt, AttemptRow | None]]:
    """Return a student's receipts for a stage's assignment, each with its attempt at the stage."""
    names = [one.name for one in context.snapshot.course.assignments if stage in one.stages]
    receipts = [receipt for receipt in student.receipts if receipt.assignment in names]
    entries = context.book.entries([receipt.manifest for receipt in receipts])

    def attempt_in(receipt: Receipt) -> AttemptRow | None:
        contents = {copy.content for entry in entries[receipt.manifest] for copy in entry.latest}
        return next((row for row in attempts if row.attempt.copy.content in contents), None)

    return [(receipt, attempt_in(receipt)) for receipt in receipts]


def _whole_comment(student: StudentView, stage: str) -> str:
    """Return the comment on a whole stage.

    If the work has no score, its comment is stored under `NO_STAGE`.
    """
    result = next((s.result for s in student.scores.stages if s.stage == stage), None)
    if result and not result.stage:
        result = student.scores.stages[-1].result
    comments = (
        change.comment for change in (result.manual if result else ()) if not change.exercise
    )
    return next(filter(None, comments), "")


@routes.get("/question/<name>")
def first_group(name: str) -> ResponseReturnValue:
    """Go to a question's first unmarked group, from this marker's share if possible."""
    stage, _ = context.snapshot.course.exercise(name)
    groups = context.snapshot.groups(stage.name, name) or abort(404)
    owner = request.args.get("share", context.marker.name)
    return redirect(min(groups, key=lambda g: (g.answer.is_marked, g.owner != owner)).url)


@routes.get("/question/<name>/<student_id>")
def question(name: str, student_id: str) -> ResponseReturnValue:
    snapshot, student = context.snapshot, context.student(student_id)
    stage, exercise = snapshot.course.exercise(name)
    if not (answer := student.answer(stage.name, name)):
        return redirect(student.work_url(stage.name))
    groups = snapshot.groups(stage.name, name)
    alike = [group for group in groups if group.answer.kind == answer.kind]
    group = next(group for group in alike if group.answer.marks == answer.marks)
    team = snapshot.with_teammates(student, stage.name)
    scope = next((word for word in ("alone", "team") if word in request.args), "")
    within = {"alone": [], "team": team}.get(scope, group.students)
    others = [s for s in within if s is not student and (not scope or s in group.students)]
    places, only = _places(answer.result), "" if answer.result.by_hand else name
    members = [one.answer(stage.name, name) for one in (student, *others)]
    return context.page(
        "question.html",
        [*team, *others[:_MOST_LISTED], *context.named_in([answer.result.repair])],
        scores=sorted({one.result.score for one in members if one}),
        automatic=sorted({one.automatic for one in members if one}),
        student=student,
        others=others,
        scope=scope,
        listed=others[:_MOST_LISTED],
        stage=stage.name,
        exercise=exercise,
        answer=answer,
        is_changed=any(issue.topic == "changed" for issue in student.issues.get(stage.name, ())),
        asked=snapshot.lesson(stage.name).questions.get(name),
        model=snapshot.lesson(stage.name).model_answers.get(name),
        group=group,
        marked_otherwise=[other for other in alike if other is not group],
        groups=groups,
        unmarked=[group for group in groups if not group.answer.is_marked],
        items=rubrics.items_of(snapshot.rubrics, exercise),
        from_full=rubrics.starts_from_full(snapshot.rubrics, exercise),
        views=_counting_views(student, stage.name, places, only),
        places=places,
        bank=rubrics.comment_bank(stage),
    )


@routes.get("/work/<student_id>/<stage>/<int:number>/file/<int:index>")
def handed_in_file(student_id: str, stage: str, number: int, index: int) -> Response:
    files = attempt_files(context.book.blobs, _attempt(student_id, stage, number))
    path = dict(enumerate(files)).get(index) or abort(404)
    if "show" in request.args and (kind := picture_type(path)):
        return _send_inert(files[path], kind)
    suffix = "".join(filter(str.isprintable, PurePosixPath(path).suffix))
    return _send_inert(files[path], "application/octet-stream", f"{student_id}-{number}{suffix}")


@routes.get("/work/<student_id>/<stage>/<int:number>/cell/<int:cell>/<int:index>")
def saved_picture(student_id: str, stage: str, number: int, cell: int, index: int) -> Response:
    attempt = _attempt(student_id, stage, number)
    notebook = attempt_files(context.book.blobs, attempt).get(attempt.copy.file, b"")
    saved = saved_output(context.book.blobs, attempt, notebook).get(cell) or abort(404)
    kind, data = dict(enumerate(saved.pictures)).get(index) or abort(404)
    return _send_inert(data, kind)


def _send_inert(data: bytes, kind: str, download_name: str | None = None) -> Response:
    """Send a student's file in such a way that the browser runs nothing in it."""
    response = send_file(io.BytesIO(data), kind, bool(download_name), download_name)
    response.headers["Content-Security-Policy"] = FILE_POLICY
    return response


def _history(student: StudentView, stage: str) -> history.History:
    course, people = context.snapshot.course, context.snapshot.people
    story = gather_history(course, context.book, people, student.person, [stage])
    return replace(story, labels=context.names_by_row(story.labels))


def _attempt_rows(story: history.History, student: StudentView, stage: str) -> list[AttemptRow]:
    graded, rows = student.graded(stage), []
    for attempt in story.attempts.get(stage, ()):
        counts = bool(graded and graded.content == attempt.copy.content)
        shown = graded.attempt if graded and graded.attempt and counts else attempt
        is_kept = (stage, attempt.copy.content) in story.kept
        rows.append(AttemptRow(shown, history.attempt_line(attempt), counts, is_kept))
    return rows


def _attempt(student_id: str, stage: str, number: int) -> Attempt:
    student = context.student(student_id)
    rows = _attempt_rows(_history(student, stage), student, stage)
    return next((row.attempt for row in rows if row.attempt.number == number), None) or abort(404)


def _attempts_to_show(
    rows: list[AttemptRow], student: StudentView, stage: str, issue: Issue | None
) -> list[AttemptRow]:
    """Return the attempt that the URL names, or else the copies that the issue is about.

    Failing those, return the files that could not be graded, and the attempt that counts.
    """
    wanted = [request.args.get("attempt", type=int)]
    if not wanted[0] and issue:
        wanted = [copy[0] for doubt in issue.doubts for copy in doubt.facts.get("copies", ())]
    unread = {file.content for file in student.scores.unread(stage)}
    usual = [r for r in rows if r.attempt.copy.content in unread] + [r for r in rows if r.counts]
    return [row for row in rows if row.attempt.number in wanted] or usual


def _view(
    student: StudentView, stage: str, row: AttemptRow, places: Sequence[str], only: str = ""
) -> WorkView:
    graded, lesson = student.graded(stage), context.snapshot.lesson(stage)
    comments = graded.result.lines if graded and row.counts else []
    return view_work(context.book.blobs, row.attempt, lesson, comments, places, only)


def _counting_views(
    student: StudentView, stage: str, places: Sequence[str] = (), only: str = ""
) -> list[WorkView]:
    rows = _attempt_rows(_history(student, stage), student, stage)
    return [_view(student, stage, row, places, only) for row in rows if row.counts]


def _places(result: ExerciseResult | None) -> list[str]:
    """Return the lines of code that a result's doubts, failing case and repair point to."""
    if not result:
        return []
    lines = result.repair.lines if result.repair and not result.repair.is_rewrite else []
    return [one.place for one in (*result.doubts, result.evidence, *lines) if one]


@dataclass(frozen=True)
class PairView:
    found: SimilarPair
    students: list[StudentView]  # There is only one if the work is like the reference solution.
    verdict: Decision | None

    @property
    def url(self) -> str:
        other = self.students[1].id if self.students[1:] else "reference"
        return f"/similar/{self.found.stage}/{self.students[0].id}/{other}"


def _pairs() -> list[PairView]:
    snapshot, pairs = context.snapshot, []
    verdicts = {
        (d.stage, snapshot.id_of_row.get(d.row), snapshot.id_of_row.get(d.details["other"])): d
        for d in snapshot.in_force.values()
        if d.kind == "similarity"
    }
    for pair in (pair for stage in snapshot.stages for pair in stored_pairs(context.book, stage)):
        ids = [anonymous_id(key) for key in (pair.student, pair.other) if key is not None]
        if all(one in snapshot.students for one in ids):
            verdict = verdicts.get((pair.stage, ids[0], ids[1] if ids[1:] else None))
            pairs.append(PairView(pair, [snapshot.students[one] for one in ids], verdict))
    return pairs


def _requested_pair(pairs: list[PairView]) -> PairView:
    return next((pair for pair in pairs if pair.url == request.path), None) or abort(404)


@routes.get("/similar")
def similar_pairs() -> str:
    return context.page("pairs.html", pairs=_pairs())


@routes.get("/similar/<stage>/<one>/<other>")
def similar_pair(stage: str, **_: str) -> str:
    pair = _requested_pair(pairs := _pairs())
    urls, index = ["/similar", *(one.url for one in pairs), "/similar"], pairs.index(pair)
    sides = [(student, _counting_views(student, stage)) for student in pair.students]
    values = {"pair": pair, "stage": stage, "previous": urls[index], "following": urls[index + 2]}
    return context.page("pair.html", pair.students, sides=sides, **values)


@routes.post("/similar/<stage>/<one>/<other>")
def judge_pair(stage: str, **_: str) -> forms.Reply:
    """Record a marker's verdict on a similar pair in both histories. It changes no grade."""
    students, verdict = _requested_pair(_pairs()).students, request.form["verdict"]
    words = history.SIMILARITY_VERDICTS.get(verdict) or abort(400)
    people = [student.person for student in students]

    def decisions(adjuster: Adjuster) -> list[Decision]:
        other = next((p.rows[0] for p in people if p.key != adjuster.scores.person.key), None)
        return [adjuster.about(stage, "similarity", {"other": other, "verdict": verdict})]

    saved = forms.recorder().decide(people, decisions)
    context.refresh()
    reason = ", with its reason" if forms.typed_text("why") else ""
    return forms.saved_reply(saved, f"Saved: {words.lower()}{reason}.")
