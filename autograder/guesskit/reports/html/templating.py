"""The Jinja environment of every page. Whatever a template prints is made printable and escaped."""

import base64
import hashlib
from collections.abc import Callable
from functools import cache

import jinja2
from markupsafe import Markup

from guesskit._util.words import count_of, format_number
from guesskit.reports import student_work, wording
from guesskit.reports.class_report import cache_by_identity
from guesskit.reports.html import fragments
from guesskit.reports.html.diffs import diff_html
from guesskit.reports.markup import inline, paragraphs, printable
from guesskit.results.reasons import LATENESS
from guesskit.results.records import ExerciseResult, SubmissionResult

_plain_card = cache_by_identity(lambda exercise: fragments.card(exercise, graded=True))


@cache
def environment() -> jinja2.Environment:
    jinja = jinja2.Environment(
        loader=jinja2.PackageLoader("guesskit.reports.html"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        finalize=lambda value: printable(value) if type(value) is str else value,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    jinja.filters |= {
        "asset": _as_markup(fragments.asset),
        "card": _as_markup(_feedback_card),
        "diff": _as_markup(diff_html),
        "evidence": _as_markup(fragments.evidence_html),
        "inline": _as_markup(inline),
        "paragraphs": _as_markup(paragraphs),
        "score_bar": _as_markup(fragments.score_bar),
        "commas": "{:,}".format,
        "counted": count_of,
        "number": format_number,
        "percent": _percent,
        "script_hash": _script_hash,
        "time": wording.readable_time,
    }
    jinja.tests |= {"final": wording.is_final, "about_lateness": lambda d: d.code in LATENESS}
    jinja.globals |= {"wording": wording, "orphaned_comments": student_work.orphaned_comments}
    return jinja


def _as_markup(render: Callable[..., str]) -> Callable[..., Markup]:
    """Tell Jinja that a function returns HTML which is already escaped."""
    return lambda *arguments: Markup(render(*arguments))


def _script_hash(script: str) -> str:
    """Return the hash by which a content security policy allows an inline script."""
    return "sha256-" + base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()


def _percent(part: float, whole: float = 1) -> str:
    """Format a share as a whole percentage. Only an exact 0 or 1 is shown as 0% or 100%."""
    share = part / whole if whole else 0
    return f"{min(max(share, 0.01), 0.99) if 0 < share < 1 else share:.0%}"


def _feedback_card(exercise: ExerciseResult, submission: SubmissionResult) -> str:
    """Render an exercise as it stands after the deadline, with what the instructor changed."""
    change, verdict = wording.manual_change(submission, exercise.name), ""
    earned = wording.points(exercise.score, exercise.max_score)
    if change.score is not None:
        verdict = f"{earned}, {'marked' if exercise.by_hand else 'set'} by your instructor"
    elif wording.tone(exercise) == "todo":
        verdict = f"not written, {earned}" if wording.is_final(submission) else "not found"
    elif wording.tone(exercise) == "done" and exercise.max_score:
        verdict = "counted in the total"  # The whole stage has a manual score.
    if (remarks := wording.change_remarks(exercise, change)) or verdict:
        return fragments.card(exercise, verdict=verdict, remarks=remarks, graded=True)
    return _plain_card(exercise)
