"""The words that the text and HTML views share, so that they never disagree."""

from collections.abc import Sequence
from datetime import datetime
from typing import Literal

from guesskit.results.reasons import describe_doubt, describe_doubts, open_doubts
from guesskit.results.records import (
    Evidence,
    ExerciseResult,
    LineComment,
    ManualChange,
    RuleResult,
    SubmissionResult,
    TranscriptLine,
    maximum,
)

Tone = Literal["pass", "fail", "todo", "review", "done"]

MARKS: dict[Tone, str] = {"pass": "✓", "fail": "✗", "todo": "○", "review": "?", "done": "•"}
MARK_NAMES: dict[Tone, str] = {
    "pass": "passed",
    "fail": "failed",
    "todo": "to do",
    "review": "needs review",
    "done": "answered",
}
_TONES: dict[str, Tone] = {"passed": "pass", "missing": "todo", "answered": "done"}
WRONG_TURN = "goes wrong here"
_UNDECIDED = "The checks could not decide this one, so a person needs to look at it."

_OPENING_LINES, _LINES_BEFORE, _LINES_AFTER = 4, 20, 12


def tone(result: ExerciseResult | RuleResult) -> Tone:
    if isinstance(result, ExerciseResult) and result.needs_review:
        return "review"
    if isinstance(result, RuleResult) and result.excused_by:
        return "done"
    return _TONES.get(result.status, "fail")


def number(value: float) -> str:
    return f"{round(value, 2) + 0:g}"


def count(amount: float, noun: str) -> str:
    figure = f"{amount:,}" if isinstance(amount, int) else number(amount)
    return f"{figure} {noun}{'' if amount == 1 else 's'}"


def points(score: float, max_score: float) -> str:
    return f"{number(score)} of {count(max_score, 'point')}"


def verdict(result: ExerciseResult) -> str:
    """What stands beside an exercise's name."""
    earned = points(result.score, result.max_score)
    worth = f"worth {count(result.max_score, 'point')}"
    if result.extra:
        earned, worth = f"{earned} of extra credit", f"{worth} of extra credit"
    if not result.max_score:
        earned = worth = "not counted" if result.skipped and not result.rules else "practice"
    if result.needs_review and result.by_hand:
        return f"{'not marked yet' if result.is_done else 'no answer found'}, {worth}"
    if result.needs_review:
        return f"needs review, {f'{earned} so far' if result.score else worth}"
    if result.status == "answered":
        return f"marked after you hand in, {worth}" if result.max_score else worth
    if result.status == "missing":
        return f"not written yet, {worth}"
    cause = {"error": ", stopped by an error", "timeout": ", ran out of time"}
    return earned + cause.get(result.status, "")


def why_held(result: ExerciseResult) -> list[str]:
    if result.by_hand:
        return []
    found = [describe_doubt(d, result.name) for d in open_doubts(result) if d.code != "undecided"]
    return [*found, "A person decides this score."] if found else [_UNDECIDED]


def total(results: Sequence[ExerciseResult]) -> str:
    score, max_score = sum(r.score for r in results), maximum(results)
    if later := maximum(result for result in results if tone(result) == "done"):
        now = f"{points(score, max_score - later)}, and " if max_score > later else ""
        return f"{now}{count(later, 'point')} to be marked after you hand in"
    if not any(result.needs_review for result in results):
        return points(score, max_score)
    if not score:
        return f"needs review, worth {count(max_score, 'point')}"
    return f"{points(score, max_score)} so far, part needs review"


def outlook(results: Sequence[ExerciseResult]) -> str:
    """What is left to do and which exercise is next, with names in backticks."""
    tones = [tone(result) for result in results]
    left = [result for result in results if tone(result) in ("fail", "todo")]
    if not left:
        if "review" in tones or "done" in tones:
            return "Nothing else is left to do."
        return "Every check passes." if results else "There are no exercises here."
    jobs = [(tones.count("fail"), "fix"), (tones.count("todo"), "write")]
    summary = ", ".join(f"{amount} to {verb}" for amount, verb in jobs if amount)
    verb = "Fix" if tone(left[0]) == "fail" else "Write"
    return f"Left to do: {summary}. {verb} `{left[0].name}` next."


def hint_call(name: str) -> str:
    return f'hint("{name}")'


def after_hints(name: str, shown: int, total_steps: int) -> str:
    if not total_steps:
        return f"There are no hints for `{name}`."
    if shown < total_steps:
        return f"Still stuck? Run `{hint_call(name)}` again for hint {shown + 1}."
    return f'That was the last hint. `check("{name}")` shows how far you are.'


def style_notes(result: ExerciseResult) -> list[str]:
    return [f"Style, which costs nothing: {remark}" for remark in result.style]


def rule_label(rule: RuleResult) -> str:
    if rule.excused_by:
        return f"{rule.title} (not tried, because of a rule above; this costs nothing)"
    return f"{rule.title} (hidden check)" if rule.hidden else rule.title


def with_points(rule: RuleResult) -> str:
    return f"{rule.title} [{number(rule.score)} of {number(rule.max_score)}]"


def rubric_item(text: str, worth: float) -> str:
    return f"{signed(worth)}: {text}"


def line_comment(comment: LineComment) -> str:
    return f"On {comment.place} (`{comment.code}`): {comment.text}"


def signed(worth: float) -> str:
    return f"{worth:+g}".replace("-", "−") if worth else "0"


def hidden_cases(result: ExerciseResult) -> dict[int, Evidence]:
    """The first failing call of each hidden rule, by its place, unless it is shown already."""
    found: dict[int, Evidence] = {}
    for place, rule in enumerate(result.rules):
        shown = result.evidence, *found.values()
        if rule.hidden and rule.evidence and rule.evidence not in shown:
            found[place] = rule.evidence
    return found


def shortened(transcript: list[TranscriptLine]) -> list[TranscriptLine]:
    """A long transcript cut to its opening and the lines around the wrong turn."""
    wrong = next((i for i, line in enumerate(transcript) if line.wrong), len(transcript))
    before, after = transcript[:wrong], transcript[wrong:]
    if (cut := len(before) - _OPENING_LINES - _LINES_BEFORE) > 2:
        before = [*before[:_OPENING_LINES], _gap(cut), *before[-_LINES_BEFORE:]]
    if (cut := len(after) - 2 * _LINES_AFTER) > 2:
        after = [*after[:_LINES_AFTER], _gap(cut), *after[-_LINES_AFTER:]]
    return before + after


def _gap(lines: int) -> TranscriptLine:
    return TranscriptLine(f"[{count(lines, 'line')} left out]")


def whole_score_change(result: SubmissionResult) -> ManualChange | None:
    return next((c for c in result.manual if c.exercise is None and c.score is not None), None)


def is_final(result: SubmissionResult) -> bool:
    """Whether the score may be shown as earned, and counted in the class's figures."""
    if result.stage is None or result.provisional:
        return False
    decided = bool(result.exercises) and not any(e.needs_review for e in result.exercises)
    return decided or whole_score_change(result) is not None


def reasons_to_look(result: SubmissionResult) -> list[str]:
    """Why a person should look at a submission. Never empty if its score is not final."""
    if result.review or is_final(result):
        return result.review
    return describe_doubts(*result.exercises) or result.notes or ["It has no final score."]


def known_score(result: SubmissionResult) -> float | None:
    """None where a number would pass "could not be graded" off as an earned zero."""
    return result.score if is_final(result) or (result.stage and result.score) else None


def submission_label(result: SubmissionResult) -> str:
    who = f"{result.name} ({result.student})" if result.name else result.student
    return f"{who}, {stage}" if (stage := result.stage or result.meant_for) else who


def readable_time(iso: str) -> str:
    try:
        return f"{datetime.fromisoformat(iso):%Y-%m-%d %H:%M %Z}".strip()
    except ValueError:
        return iso
