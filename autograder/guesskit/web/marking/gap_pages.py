"""Serve the page that shows the holes in the checks, and run the audit that finds them."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field

from flask import Blueprint

from guesskit._util.errors import GuesskitError
from guesskit.authoring.audit.gaps_file import Gap, read_gaps
from guesskit.web.marking.context import context
from guesskit.web.marking.forms import Reply
from guesskit.web.marking.snapshot import StudentView, anonymous_id

routes = Blueprint("gaps", __name__)
_AUDITS = ThreadPoolExecutor(max_workers=1)


@dataclass(frozen=True)
class GapView:
    gap: Gap
    students: list[StudentView]  # Anyone who is no longer in the class is left out.


@dataclass(frozen=True)
class Audit:
    """Holds what the last audit found, in the stages that the app shows."""

    is_made: bool = False
    error: str = ""  # This says why its file cannot be read.
    gaps: list[GapView] = field(default_factory=list)
    disputes: list[GapView] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    outdated: list[str] = field(default_factory=list)  # the titles of stages that have changed
    unaudited: list[str] = field(default_factory=list)  # the titles of stages that it left out


def read_audit() -> Audit:
    """Read gaps.json again, since an audit may have run while the app was open."""
    try:
        report = read_gaps(context.site.folder)
    except GuesskitError as error:
        return Audit(error=str(error))
    if not report:
        return Audit()
    snapshot = context.snapshot
    stages = [stage for stage in snapshot.stages if stage]
    names = {exercise.name for stage in stages for exercise in snapshot.exercises(stage)}

    def views(gaps: list[Gap]) -> list[GapView]:
        return [GapView(gap, _students(gap)) for gap in gaps if gap.exercise in names]

    changed = report.outdated_stages(student.scores for student in snapshot.students.values())
    return Audit(
        is_made=True,
        gaps=views(report.gaps),
        disputes=views(report.disputes),
        notes=report.notes,
        outdated=[snapshot.title(stage) for stage in stages if stage in changed],
        unaudited=[snapshot.title(s) for s in stages if report.stages and s not in report.stages],
    )


def _students(gap: Gap) -> list[StudentView]:
    known = context.snapshot.students
    return [known[one] for one in map(anonymous_id, gap.students) if one in known]


@routes.get("/holes")
def holes() -> str:
    audit = read_audit()
    shown = {one.id: one for view in audit.gaps + audit.disputes for one in view.students}
    return context.page("holes.html", list(shown.values()), audit=audit, run=context.site.audit)


@routes.post("/holes")
def start_audit() -> Reply:
    """Begin an audit of the class. It may take minutes, so marking goes on meanwhile."""
    site = context.site
    if not site.audit or site.audit.done():
        site.audit = _AUDITS.submit(site.run_command, "audit", "--class")
    return {"say": ["The audit has begun. You can go on marking."]}
