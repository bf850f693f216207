"""Results as Gradescope's results.json."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from guesskit.course.model import Stage
from guesskit.reports import plain_text, wording
from guesskit.reports.class_report import Leaderboard
from guesskit.reports.markup import printable
from guesskit.reports.wording import is_final, reasons_to_look
from guesskit.results.records import ExerciseResult, RuleResult, SubmissionResult

REVIEW_TAG = "needs-review"
_NOT_FINAL = "NOT A FINAL SCORE. A person needs to look at this submission: tell your instructor."

Json = dict[str, Any]


def not_graded(reason: str) -> Json:
    """Gradescope insists on a number, so the words must say that it was not earned."""
    text = printable(f"NOT GRADED. The 0 is a placeholder, not an earned score.\n\n{reason}")
    test = {"name": "Not graded", "score": 0, "status": "failed", "output": text}
    return _page([{**test, "tags": [REVIEW_TAG], "visibility": "visible"}], text, final=False)


def results_json(stages: Sequence[Stage], results: Sequence[SubmissionResult], hidden: str) -> Json:
    """`hidden` is the visibility of the hidden checks."""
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
        tests += [test for exercise in exercises for test in _tests(exercise, hidden)]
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


def _tests(result: ExerciseResult, hidden: str) -> Iterator[Json]:
    """One test for the public rules and one for the hidden, which together score as the whole."""
    secret = [rule for rule in result.rules if rule.hidden]
    public = [rule for rule in result.rules if not rule.hidden]
    if hidden == "visible" or not secret:
        yield _test(result, result.name, "visible")
        return
    score = round(sum(rule.score for rule in public), 2)
    most = round(sum(rule.max_score for rule in public), 2)
    # Rules are rounded one by one. The hidden part takes the difference, within its own bounds.
    rest = round(result.max_score - most, 2)
    if all(rule.status == "passed" for rule in secret):
        score = round(result.score - rest, 2)
    elif not any(rule.score for rule in secret):
        score = result.score
    score = max(min(score, most, result.score), 0)
    if public:
        yield _test(_part(result, public, score, most), result.name, "visible")
    others = _part(result, secret, round(result.score - score, 2), rest)
    yield _test(others, f"{result.name}: hidden checks", hidden)


def _part(
    whole: ExerciseResult, rules: list[RuleResult], score: float, most: float
) -> ExerciseResult:
    """What these rules alone show. It gives away nothing of the others' cases."""
    first = next((rule for rule in rules if rule.status != "passed"), None)
    if first is None:
        return ExerciseResult(whole.name, "passed", score, most, rules=rules, extra=whole.extra)
    shown = replace(whole, status=first.status, evidence=first.evidence, rules=rules)
    return replace(shown, score=score, max_score=most)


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
    """The results with one student's numbers. Work that has none gets no entry, and is told why."""
    entries = [
        {"name": board.title, "value": value, "order": "asc" if board.lowest_wins else "desc"}
        for board in boards
        for _, _, value in board.places[:1]
    ]
    notes = [f"No place on the leaderboard: {why}" for b in boards for _, why in b.unranked]
    output = printable("\n".join([page["output"], *notes]))
    return {**page, "output": output, "leaderboard": entries}
