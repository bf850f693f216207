"""The words for scores, results and menus. Every view uses them, so the views never disagree."""

import re
from collections.abc import Sequence
from datetime import datetime
from typing import Literal, NamedTuple

from guesskit._util.words import count_of, format_number, join_names
from guesskit.results.reasons import LATENESS, describe_doubt, describe_doubts, open_doubts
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

# The tone "done" means that an exercise is answered, but not yet scored.
Tone = Literal["pass", "fail", "todo", "review", "done"]
MARKS: dict[Tone, str] = {"pass": "✓", "fail": "✗", "todo": "○", "review": "?", "done": "•"}
WRONG_TURN = "← goes wrong here"

_TONES: dict[str, Tone] = {"passed": "pass", "missing": "todo", "answered": "done"}
_UNDECIDED = "The checks could not decide this one, so a person needs to look at it."
_TURNS_BEFORE, _LINES_BEFORE, _LINES_AFTER = 3, 9, 8

DOWNLOAD = "File → Download → Download .ipynb"
WITH_A_LINK = "If you were given a personal link, run `from guesskit import submit; submit()`."
_IN_COLAB = {
    "Kernel → Restart Kernel and Run All Cells": "Runtime → Restart session and run all",
    "Kernel → Restart Kernel": "Runtime → Restart session",
    "Kernel → Interrupt Kernel": "Runtime → Interrupt execution",
    "Run → Run All Above Selected Cell": "Runtime → Run before",
    "Run → Run All Cells": "Runtime → Run all",
    "Edit → Undo Cell Operation": "Edit → Undo",
    DOWNLOAD: DOWNLOAD,
    "File → Download": DOWNLOAD,
}
_MENU_ITEM = re.compile("|".join(r"\s+".join(map(re.escape, item.split())) for item in _IN_COLAB))


class RuleGroup(NamedTuple):
    """Some rules that are shown as one line, which a page can unfold."""

    tone: Tone
    title: str
    rules: list[RuleResult]


def signed(value: float) -> str:
    return f"{value:+g}".replace("-", "−") if value else "0"


def points(score: float, max_score: float) -> str:
    return f"{format_number(score)} of {count_of(max_score, 'point')}"


def readable_time(iso: str) -> str:
    try:
        return f"{datetime.fromisoformat(iso):%Y-%m-%d %H:%M %Z}".strip()
    except ValueError:
        return iso


def tone(result: ExerciseResult | RuleResult) -> Tone:
    """Return the category that decides a result's symbol and colour."""
    if isinstance(result, ExerciseResult) and result.needs_review:
        return "review"
    if isinstance(result, RuleResult) and result.excused_by:
        return "done"
    return _TONES.get(result.status, "fail")


def verdict(result: ExerciseResult) -> str:
    """Return the words beside an exercise's name, such as "2 of 4 points"."""
    earned = points(result.score, result.max_score)
    worth = f"worth {count_of(result.max_score, 'point')}"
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


def why_held(result: ExerciseResult) -> str:
    """Tell a student why an exercise's score is not final. Return "" if there is nothing to say."""
    if result.by_hand or not result.needs_review:
        return ""
    reasons = [describe_doubt(d, result.name) for d in open_doubts(result) if d.code != "undecided"]
    return " ".join([*reasons, "A person decides this score."]) if reasons else _UNDECIDED


def stage_verdict(results: Sequence[ExerciseResult]) -> str:
    """Return the words beside a stage's title, such as "12 of 25 points"."""
    score, max_score = sum(result.score for result in results), maximum(results)
    if later := maximum(result for result in results if tone(result) == "done"):
        now = f"{points(score, max_score - later)}, and " if max_score > later else ""
        return f"{now}{count_of(later, 'point')} to be marked after you hand in"
    if not any(result.needs_review for result in results):
        return points(score, max_score)
    if not score:
        return f"needs review, worth {count_of(max_score, 'point')}"
    return f"{points(score, max_score)} so far, and some of it needs review"


def what_is_left(results: Sequence[ExerciseResult]) -> str:
    """Tell a student how many exercises are left to do, and which one is next."""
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


def style_notes(result: ExerciseResult) -> list[str]:
    return [f"Style tip (no points lost): {remark}" for remark in result.style]


def rule_label(rule: RuleResult) -> str:
    if rule.excused_by:
        return f"{rule.title} (not tried, because a rule above failed; no points lost)"
    return f"{rule.title} (hidden check)" if rule.hidden else rule.title


def rule_points(rule: RuleResult) -> str:
    return f"{format_number(rule.score)} of {format_number(rule.max_score)}"


def hidden_cases(result: ExerciseResult) -> dict[int, Evidence]:
    """Return the failing case of each hidden rule, by the rule's index, without repeats."""
    cases: dict[int, Evidence] = {}
    for index, rule in enumerate(result.rules):
        already_shown = result.evidence, *cases.values()
        if rule.hidden and rule.evidence and rule.evidence not in already_shown:
            cases[index] = rule.evidence
    return cases


def split_transcript(
    transcript: list[TranscriptLine],
) -> tuple[list[TranscriptLine], list[TranscriptLine]]:
    """Split a long game into its earlier lines, to be folded, and the turns around the fault."""
    fault = wrong_line(transcript)
    wrong = next((i for i, line in enumerate(transcript) if line is fault), len(transcript))
    entries = [i for i, line in enumerate(transcript[:wrong]) if line.typed is not None]
    start = entries[-_TURNS_BEFORE] if len(entries) > _TURNS_BEFORE else 0
    start = max(start, wrong - _LINES_BEFORE)
    start = min([start, *entries[-1:]])  # The entry that led to the fault is always shown.
    start = start if start > 2 else 0
    shown = transcript[start:]
    if (left_out := len(transcript) - wrong - 2 * _LINES_AFTER) > 2:
        gap = TranscriptLine(f"[{left_out:,} lines left out]")
        shown = [*transcript[start : wrong + _LINES_AFTER], gap, *transcript[-_LINES_AFTER:]]
    return transcript[:start], shown


def earlier_lines(lines: list[TranscriptLine]) -> str:
    """Sum up the part of a game that is folded, with what was typed in it."""
    typed = [f"«{line.typed}»" for line in lines if line.typed is not None]
    count = count_of(len(lines), "earlier line")
    return f"{count}, with {join_names(typed, limit=12)} typed" if typed else count


def wrong_line(transcript: list[TranscriptLine]) -> TranscriptLine | None:
    """Return the first line of a game's wrong reply. A stored result may mark the entry too."""
    marked = [line for line in transcript if line.wrong]
    return min(marked, key=lambda line: line.typed is not None, default=None)


def fold_rules(result: ExerciseResult) -> tuple[list[RuleResult], list[RuleGroup]]:
    """Return the rules to list, with the failures first, and the groups of rules to fold.

    The rules that pass are folded, and so are those that only repeat the error that is shown.
    """
    failed = [rule for rule in result.rules if rule.status != "passed"]
    passed = [rule for rule in result.rules if rule.status == "passed"]
    groups, place = [], result.evidence and result.evidence.place
    stopped = [rule for rule in failed if rule.status in ("error", "timeout")]
    repeats = [r for r in stopped if place and r.evidence and r.evidence.place == place][1:]
    if len(repeats) > 2:
        failed = [rule for rule in failed if not any(rule is other for other in repeats)]
        groups.append(RuleGroup("fail", f"{len(repeats)} more rules stop at {place}", repeats))
    if not failed or len(passed) < 2:
        return failed + passed, groups
    untried = sum(bool(rule.excused_by) for rule in passed)
    count = len(passed) - untried
    title = f"{count_of(count, 'other rule')} {'passes' if count == 1 else 'pass'}"
    title += f", and {untried} more lost no points" if untried else ""
    return failed, [*groups, RuleGroup("pass", title, passed)]


def rubric_item(text: str, worth: float) -> str:
    return f"{signed(worth)}: {text}"


def line_comment(comment: LineComment) -> str:
    return f"On {comment.place} (`{comment.code}`): {comment.text}"


def manual_change(result: SubmissionResult, exercise: str | None) -> ManualChange:
    """Return what markers did to an exercise, or to the whole stage if `exercise` is None."""
    return next((c for c in result.manual if c.exercise == exercise), ManualChange(exercise))


def change_remarks(exercise: ExerciseResult, change: ManualChange) -> list[str]:
    """Tell a student what a marker did to an exercise: its score, rubric items and comment."""
    remarks = [rubric_item(*item) for item in change.items]
    if change.score is not None and change.automatic is not None and not exercise.by_hand:
        before = count_of(change.automatic, "point")
        remarks.insert(0, f"The checks gave {before}. Your instructor changed the score.")
    if change.comment:
        remarks.append(f"Your instructor writes: {change.comment}")
    return remarks


def whole_score_change(result: SubmissionResult) -> ManualChange | None:
    """Return the manual change that sets the whole stage's score, if there is one."""
    return next((c for c in result.manual if c.exercise is None and c.score is not None), None)


def is_final(result: SubmissionResult) -> bool:
    """Return whether a score may be shown as earned, and counted in the class's statistics."""
    if result.stage is None or result.provisional:
        return False
    decided = bool(result.exercises) and not any(e.needs_review for e in result.exercises)
    return decided or whole_score_change(result) is not None


def reasons_to_look(result: SubmissionResult) -> list[str]:
    """Return why a person should look at a submission. A score that is not final has a reason."""
    if result.review or is_final(result):
        return result.review
    return describe_doubts(*result.exercises) or result.notes or ["It has no final score."]


def waits_for_late_days(result: SubmissionResult) -> bool:
    """Return whether a score is held until a person says how many days late the work is."""
    return any(doubt.code in LATENESS for doubt in result.doubts)


def known_score(result: SubmissionResult) -> float | None:
    """Return the score, or None where a 0 would make ungraded work look like an earned zero."""
    return result.score if is_final(result) or (result.stage and result.score) else None


def standing(result: SubmissionResult) -> str:
    """Tell an instructor where a submission stands: its score, and whether that is final."""
    if result.excused:
        return "excused"
    score = points(result.score, result.max_score)
    return score if is_final(result) else f"{score} so far" if result.stage else "no score yet"


def submission_label(result: SubmissionResult) -> str:
    who = f"{result.name} ({result.student})" if result.name else result.student
    return f"{who}, {stage}" if (stage := result.stage or result.meant_for) else who


def with_colabs_menus(text: str) -> str:
    """Replace the JupyterLab menu items that a text mentions with their names in Colab."""
    return _MENU_ITEM.sub(lambda item: _IN_COLAB[" ".join(item[0].split())], text)
