"""Serve the live page, on which markers follow the hand-ins and release the grades."""

from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import partial
from typing import Any

from flask import Blueprint, abort, current_app, request
from flask.blueprints import BlueprintSetupState

from guesskit._util.words import count_of, join_names
from guesskit.course.model import Assignment
from guesskit.gradebook.outdated import changed_stages, penalties_are_outdated
from guesskit.gradebook.scoring.deadlines import Deadlines
from guesskit.web.jobs.messages import GRADE, PUBLIC, READ
from guesskit.web.marking.anonymize import fold
from guesskit.web.marking.context import context
from guesskit.web.server.hand_ins.standing import opening_time
from guesskit.web.server.release_outcome import release_outcomes
from guesskit.web.server.site import site
from guesskit.web.server.staff.progress import GROUPS, AssignmentProgress, PublicSummaries

routes = Blueprint("live", __name__)
_SLOW_SECONDS = 120  # The page says so when a hand-in has waited this long.


@dataclass
class _Cache:
    """This keeps what would be too slow to work out for each refresh of the page."""

    summaries: PublicSummaries = field(default_factory=PublicSummaries)
    # This has the course and generation last checked, and whether late penalties were outdated.
    penalties: tuple[object, bool] = None, False


@routes.record_once
def _add_cache(state: BlueprintSetupState) -> None:
    state.app.extensions["live"] = _Cache()


@routes.get("/live")
def live() -> str:
    """Show the assignments that are under way, then the released ones, and then the others."""
    now = datetime.now(UTC)
    found = [_progress(assignment, now) for assignment in context.snapshot.course.assignments]
    begun = [one for one in found[::-1] if one.groups["handed-in"] or one.is_released]
    is_demo = context.book.meta("made_up")  # Its times of hand-in are made up too.
    return _page(
        "live.html",
        now,
        begun=sorted(begun, key=lambda one: one.is_released),
        not_begun=[one for one in found if one not in begun],
        why_regrade=_why_regrade(),
        slow_since=None if is_demo else _slow_since(now),
    )


@routes.get("/live/<name>")
def students(name: str) -> str:
    """List the class's progress in one assignment, or that of one of the `GROUPS`."""
    now, show = datetime.now(UTC), request.args.get("show", "")
    progress = _progress(_assignment(name), now)
    rows = progress.groups.get(show, progress.students)
    rows = sorted(rows, key=lambda one: fold(context.name(one.student)))
    return _page("live_students.html", now, progress=progress, rows=rows, show=show)


@routes.get("/live/<name>/release")
def before_release(name: str) -> str:
    """Say what releasing the grades would do, above the button that does it."""
    snapshot, now, assignment = context.snapshot, datetime.now(UTC), _assignment(name)
    progress = _progress(assignment, now)
    outcomes = release_outcomes(context.book, snapshot.course, assignment)
    held = [snapshot.student(p.key) for one in outcomes for p, reason in one.people if reason]
    due = snapshot.deadlines.due(None, progress.parts[-1])
    return _page(
        "release.html",
        now,
        shown=held,
        progress=progress,
        outcomes=outcomes,
        notices=Deadlines(snapshot.course, snapshot.people, is_served=True).notices,
        is_early=bool(due and due > now),
        why_regrade=_why_regrade(),
    )


def _page(template: str, now: datetime, **values: Any) -> str:
    return context.page(
        template,
        GROUPS=GROUPS,
        problem=site.grading_problem,
        dates=partial(_dates, now),
        time_since=lambda start: _duration((now - start).total_seconds()),
        **values,
    )


def _assignment(name: str) -> Assignment:
    return context.snapshot.course.find_assignment(name) or abort(404)


def _progress(assignment: Assignment, now: datetime) -> AssignmentProgress:
    summaries = current_app.extensions["live"].summaries
    summary_of = partial(summaries.get, context.snapshot.course, context.book.receipts)
    return AssignmentProgress(context.snapshot, assignment, summary_of, now)


def _dates(now: datetime, progress: AssignmentProgress) -> str:
    """Say when an assignment opens, if that is still to come, and when it is due."""
    sentences, deadlines = [], context.snapshot.deadlines
    if (opens := opening_time(context.snapshot.course, progress.assignment)) and opens > now:
        sentences.append(f"It opens {deadlines.in_words(opens)}.")
    if due := deadlines.due(None, progress.parts[-1]):
        sentences.append(f"It {'is' if due > now else 'was'} due {deadlines.in_words(due)}.")
    return " ".join(sentences)


def _duration(seconds: float) -> str:
    for unit, length in (("day", 86400), ("hour", 3600)):
        if seconds >= 2 * length:
            return count_of(int(seconds // length), unit)
    return count_of(max(1, int(seconds // 60)), "minute")


def _why_regrade() -> str:
    """Return how the course has changed since work was graded, or "" if no score is outdated."""
    snapshot, cache = context.snapshot, current_app.extensions["live"]
    scores = (student.scores for student in snapshot.students.values())
    if changed := changed_stages(snapshot.course, scores, snapshot.stages):
        titles = join_names(map(snapshot.title, changed))
        return f"The checks, rules or points of {titles} have changed since work was graded."
    if cache.penalties[0] != (state := (snapshot.course, snapshot.generation)):
        cache.penalties = state, penalties_are_outdated(snapshot.course, context.book)
    is_outdated = cache.penalties[1]
    return "A deadline or the late policy has changed, which moves a score." if is_outdated else ""


def _slow_since(now: datetime) -> datetime | None:
    """Return the time of the oldest hand-in that waits for a result, if it has waited too long."""
    receipts = context.snapshot.receipts.values()
    times = (one.at for one in receipts if {PUBLIC, READ, GRADE}.intersection(one.waiting))
    oldest = min(map(datetime.fromisoformat, times), default=now)
    return oldest if (now - oldest).total_seconds() >= _SLOW_SECONDS else None
