"""The Jinja environment of the pages. Whatever a template prints is made printable and escaped."""

import base64
import hashlib
from functools import cache

import jinja2
from markupsafe import Markup

from guesskit.reports import student_work, wording
from guesskit.reports.class_report import once_for_each
from guesskit.reports.html import fragments
from guesskit.reports.markup import inline, paragraphs, printable
from guesskit.reports.wording import readable_time
from guesskit.results.reasons import LATENESS
from guesskit.results.records import ExerciseResult, SubmissionResult


@cache
def environment() -> jinja2.Environment:
    jinja = jinja2.Environment(
        loader=jinja2.PackageLoader("guesskit.reports"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        finalize=lambda value: printable(value) if type(value) is str else value,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    jinja.filters |= {
        "asset": lambda name: Markup(fragments.asset(name)),
        "card": _card,
        "commas": "{:,}".format,
        "counted": wording.count,
        "digest": _digest,
        "evidence": lambda evidence: Markup(fragments.evidence_html(evidence)),
        "inline": lambda text: Markup(inline(text)),
        "number": wording.number,
        "paragraphs": lambda text: Markup(paragraphs(text)),
        "percent": _percent,
        "reasons_to_look": wording.reasons_to_look,
        "score_bar": lambda results: Markup(fragments.score_bar(results)),
        "time": readable_time,
        "whole_score_change": wording.whole_score_change,
    }
    jinja.tests["final"] = wording.is_final
    jinja.tests["about_lateness"] = lambda doubt: doubt.code in LATENESS
    jinja.globals |= {"wording": wording, "unplaced": student_work.orphaned_comments}
    return jinja


def _digest(script: str) -> str:
    """How a content security policy names the one script that it allows."""
    return "sha256-" + base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()


def _percent(part: float, whole: float = 1) -> str:
    """Rounded, but never to 0% or 100% unless it is so."""
    share = part / whole if whole else 0
    return f"{min(max(share, 0.01), 0.99) if 0 < share < 1 else share:.0%}"


def _card(exercise: ExerciseResult, submission: SubmissionResult) -> Markup:
    """An exercise's card, where nothing is left "to do", with what the instructor changed."""
    verdict, remarks = "", []
    earned = wording.points(exercise.score, exercise.max_score)
    if wording.tone(exercise) == "done":  # the whole stage has a manual score
        verdict = "counted in the total" if exercise.max_score else ""
    if wording.tone(exercise) == "todo":
        verdict = f"not written, {earned}" if wording.is_final(submission) else "not found"
    for change in submission.manual:
        if change.exercise == exercise.name and change.score is not None:
            verdict = f"{earned}, {'marked' if exercise.by_hand else 'set'} by your instructor"
            if change.automatic is not None and not exercise.by_hand:
                remarks.append(f"The checks gave {wording.count(change.automatic, 'point')}.")
            remarks += [wording.rubric_item(*item) for item in change.items]
        if change.exercise == exercise.name and change.comment:
            remarks.append(f"Your instructor writes: {change.comment}")
    if verdict or remarks:
        return Markup(fragments.card(exercise, verdict=verdict, remarks=remarks, graded=True))
    return _plain_card(exercise)


@once_for_each
def _plain_card(exercise: ExerciseResult) -> Markup:
    return Markup(fragments.card(exercise, graded=True))
