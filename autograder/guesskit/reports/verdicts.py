"""What a submission's score may be said to be."""

from guesskit.results.doubts import sentences
from guesskit.results.records import ManualChange, SubmissionResult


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
    return sentences(*result.exercises) or result.notes or ["It has no final score."]


def known_score(result: SubmissionResult) -> float | None:
    """None where a number would pass "could not be graded" off as an earned zero."""
    return result.score if is_final(result) or (result.stage and result.score) else None


def label(result: SubmissionResult) -> str:
    who = f"{result.name} ({result.student})" if result.name else result.student
    return f"{who}, {stage}" if (stage := result.stage or result.meant_for) else who
