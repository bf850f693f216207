"""What the pages are made from, and what a submission's score may be said to be."""

from collections.abc import Sequence
from dataclasses import dataclass

from guesskit.course.model import Stage
from guesskit.reports.leaderboard import Leaderboard
from guesskit.results.doubts import sentences
from guesskit.results.records import ManualChange, SubmissionResult
from guesskit.similarity.records import SimilarPair


@dataclass(frozen=True)
class ClassReport:
    title: str  # the course's
    stages: Sequence[Stage]
    results: Sequence[SubmissionResult]
    missing: Sequence[str] = ()  # a line for each student on the roster who handed nothing in
    unmatched: Sequence[str] = ()  # a line for each file that belongs to nobody on the roster
    missing_guards: Sequence[str] = ()  # a line for each guard that this machine lacks
    similar: Sequence[SimilarPair] | None = None  # from `find_similar`; None: not looked for
    made_up: bool = False  # a sample class, which every page then says
    notes: Sequence[str] = ()  # anything else about the run as a whole
    leaderboards: Sequence[Leaderboard] = ()

    def stage_title(self, name: str | None) -> str:
        titles = (stage.title for stage in self.stages if stage.name == name)
        return next(titles, name or "Unknown stage")


def display_name(result: SubmissionResult) -> str:
    return result.name or result.student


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
