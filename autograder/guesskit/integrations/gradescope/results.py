"""Turn guesskit's results into the results.json that Gradescope reads."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from guesskit.course.model import Stage
from guesskit.reports import plain_text, wording
from guesskit.reports.class_report import Leaderboard
from guesskit.reports.markup import printable
from guesskit.reports.wording import is_final, reasons_to_look
from guesskit.results.hidden_cases import without_hidden_cases
from guesskit.results.records import ExerciseResult, Repair, RuleResult, SubmissionResult

REVIEW_TAG = "needs-review"
_NOT_FINAL = "NOT A FINAL SCORE. A person needs to look at this submission: tell your instructor."

Json = dict[str, Any]


def not_graded(reason: str) -> Json:
    """Return results for ungraded work. Gradescope needs a score, so the text explains the 0."""
    text = printable(f"NOT GRADED. The 0 is a placeholder, not an earned score.\n\n{reason}")
    test = {"name": "Not graded", "score": 0, "status": "failed", "output": text}
    return _page([{**test, "tags": [REVIEW_TAG], "visibility": "visible"}], text, final=False)


def results_json(
    stages: Sequence[Stage],
    results: Sequence[SubmissionResult],
    hidden: str,
    public_repairs: Mapping[str, Repair | None] | None = None,
) -> Json:
    """Return the results for these stages. `hidden` is the visibility of the hidden checks.

    A result's own repair tells something of the hidden checks, so it is shown only with them.
    `public_repairs` has, by exercise, repairs that were sought with the public checks alone.
    """
    unread = [f"{r.file}: {' '.join(r.notes)}" for r in results if r.stage is None]
    best = {r.stage: r for r in sorted(results, key=lambda r: r.score) if r.stage}
    if not any(stage.name in best for stage in stages):
        wanted = ", ".join(stage.hand_in for stage in stages)
        return not_graded("\n".join([*unread, f"Hand in your work on {wanted}."]))
    tests: list[Json] = []
    lines, doubts = [], []
    for stage in stages:
        result = best.get(stage.name)
        if result is None:
            lines.append(f"{stage.title}: nothing was handed in.")
            doubts += unread
            exercises = [
                ExerciseResult(e.name, "missing", 0, e.points, extra=e.extra)
                for e in stage.exercises
                if not e.dropped
            ]
        else:
            lines += [f"{stage.title}: graded {result.file}.", *result.notes]
            doubts += [] if is_final(result) else reasons_to_look(result)
            exercises = result.exercises
        for exercise in exercises:
            tests += _tests(exercise, hidden, (public_repairs or {}).get(exercise.name))
    opening = [_NOT_FINAL, *doubts, ""] if doubts else []
    text = "\n".join([*opening, *lines, *(line for line in unread if line not in doubts)])
    if doubts:
        flag = {"name": "Needs review", "score": 0, "status": "failed", "visibility": "visible"}
        tests.insert(0, {**flag, "output": printable("\n".join(opening)), "tags": [REVIEW_TAG]})
    return _page(tests, printable(text), final=not doubts)


def _page(tests: list[Json], output: str, final: bool) -> Json:
    return {
        "score": round(sum(test["score"] for test in tests), 2),
        "output": output,
        "output_format": "text",
        "test_output_format": "text",
        "test_name_format": "text",
        "stdout_visibility": "hidden",
        "extra_data": {"format": 1, "final": final},
        "tests": tests,
    }


def _tests(result: ExerciseResult, hidden: str, public_repair: Repair | None) -> Iterator[Json]:
    """Yield one test for the public rules and one for the hidden, whose scores add up exactly."""
    hidden_rules = [rule for rule in result.rules if rule.hidden]
    safe = result if hidden == "visible" else without_hidden_cases(result, note="")
    public = [rule for rule in safe.rules if not rule.hidden]
    if hidden == "visible" or not hidden_rules:
        yield _test(safe, result.name, "visible")
        return
    score = round(sum(rule.score for rule in public), 2)
    maximum = round(sum(rule.max_score for rule in public), 2)
    # Each rule's score is rounded. The hidden test absorbs the error, unless it is all or nothing.
    rest = round(result.max_score - maximum, 2)
    if all(rule.status == "passed" for rule in hidden_rules):
        score = round(result.score - rest, 2)
    elif not any(rule.score for rule in hidden_rules):
        score = result.score
    score = max(min(score, maximum, result.score), 0)
    if public:
        shown = _partial_result(replace(safe, repair=public_repair), public, score, maximum)
        yield _test(shown, result.name, "visible")
    others = _partial_result(result, hidden_rules, round(result.score - score, 2), rest)
    yield _test(others, f"{result.name}: hidden checks", hidden)


def _partial_result(
    whole: ExerciseResult, rules: list[RuleResult], score: float, maximum: float
) -> ExerciseResult:
    """Return the result for these rules alone, revealing nothing about the other rules' cases."""
    first = next((rule for rule in rules if rule.status != "passed"), None)
    if first is None:
        return ExerciseResult(whole.name, "passed", score, maximum, rules=rules, extra=whole.extra)
    shown = replace(whole, status=first.status, evidence=first.evidence, rules=rules)
    return replace(shown, score=score, max_score=maximum)


def _test(result: ExerciseResult, name: str, visibility: str) -> Json:
    undecided = wording.tone(result) == "review"
    return {
        "name": f"{name} (needs review, not final)" if undecided else name,
        "score": result.score,
        "max_score": 0 if result.extra else result.max_score,
        "status": "passed" if result.is_done else "failed",
        "output": plain_text.exercise_text(result),
        "tags": [REVIEW_TAG] if undecided else [],
        "visibility": visibility,
    }


def leaderboard_json(page: Json, boards: Sequence[Leaderboard]) -> Json:
    """Add the student's leaderboard entries to the results, or say why there are none."""
    entries = [
        {"name": board.title, "value": value, "order": "asc" if board.lowest_wins else "desc"}
        for board in boards
        for _, _, value in board.places[:1]
    ]
    notes = [f"No place on the leaderboard: {why}" for b in boards for _, why in b.unranked]
    output = printable("\n".join([page["output"], *notes]))
    return {**page, "output": output, "leaderboard": entries}
