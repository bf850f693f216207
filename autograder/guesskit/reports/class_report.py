"""The pages are made from these records: the class's report, and its figures for each stage.

The figures are the spread of scores, the pass rates and the common mistakes.
"""

import statistics
from collections import Counter, defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import TypeVar

from guesskit.course.model import Stage
from guesskit.reports import wording
from guesskit.reports.totals import TermView
from guesskit.reports.wording import is_final
from guesskit.results.records import ExerciseResult, SubmissionResult
from guesskit.similarity.records import SimilarPair

_DECIMALS = 4  # students who show the same number share a place


@dataclass(frozen=True)
class Leaderboard:
    stage: str
    title: str
    lowest_wins: bool
    places: list[tuple[int, str, float]]  # the place, the student and the number, the best first
    unranked: list[tuple[str, str]]  # the student, and why

    def shown(self, value: float) -> str:
        return f"{value:,.{0 if value.is_integer() else _DECIMALS}f}"


def rank_students(
    stage: str, title: str, lowest_wins: bool, measured: Mapping[str, float | str]
) -> Leaderboard:
    """`measured` holds each student's number, or why there is none."""
    students = sorted(measured.items())
    numbers = [(s, round(n, _DECIMALS)) for s, n in students if not isinstance(n, str)]
    numbers.sort(key=lambda pair: pair[1], reverse=not lowest_wins)
    first_with: dict[float, int] = {}
    places = [(first_with.setdefault(n, at), s, n) for at, (s, n) in enumerate(numbers, start=1)]
    unranked = [(student, why) for student, why in students if isinstance(why, str)]
    return Leaderboard(stage, title, lowest_wins, places, unranked)


BANDS = 10
_MOST_KEPT = 2000  # results, by `once_for_each`
T = TypeVar("T")


@dataclass(frozen=True)
class ClassReport:
    title: str  # the course's
    stages: Sequence[Stage]
    results: Sequence[SubmissionResult]
    missing: Sequence[str] = ()  # a line for each student who has not handed in every stage
    unmatched: Sequence[str] = ()  # a line for each file that belongs to nobody on the roster
    missing_guards: Sequence[str] = ()  # a line for each guard that this machine lacks
    similar: Sequence[SimilarPair] | None = None  # from `find_similar`; None: not looked for
    made_up: bool = False  # a sample class, which every page then says
    notes: Sequence[str] = ()  # anything else about the run as a whole
    leaderboards: Sequence[Leaderboard] = ()
    moves: Sequence[str] = ()  # a line for each final score that the last grading changed
    term: TermView | None = None
    unsure_totals: Sequence[str] = ()  # a line for each that is held, though its scores are not

    def stage_title(self, name: str | None) -> str:
        titles = (stage.title for stage in self.stages if stage.name == name)
        return next(titles, name or "Unknown stage")


@dataclass(frozen=True)
class PassRate:
    name: str
    passed: int
    failed: int
    not_written: int
    hardest_rule: tuple[str, int] | None  # the rule that most fail, and how many do

    @property
    def total(self) -> int:
        return self.passed + self.failed + self.not_written


@dataclass(frozen=True)
class CommonMistake:
    example: ExerciseResult
    submission: SubmissionResult  # the example's
    students: list[str]

    @property
    def count(self) -> int:
        return len(self.students)


@dataclass(frozen=True)
class StageSummary:
    stage: Stage
    scores: list[float]  # the final ones
    waiting: int  # submissions without one
    bands: list[int]  # scores in each tenth of the points; full marks are in the last
    pass_rates: list[PassRate]
    mistakes: list[CommonMistake]  # the commonest first
    unnamed_failures: int  # failed exercises that match no known mistake

    @property
    def median(self) -> float:
        return statistics.median(self.scores)

    @property
    def mean(self) -> float:
        return statistics.fmean(self.scores)


def summarise(stage: Stage, results: Sequence[SubmissionResult]) -> StageSummary:
    """Work out the class's statistics for one stage, from final scores only."""
    own = [result for result in results if result.stage == stage.name]
    final = [result for result in own if is_final(result)]
    bands = Counter(_band(result) for result in final)
    by_exercise = defaultdict(list)
    by_mistake = defaultdict(list)
    unnamed_failures = 0
    for result in final:
        for exercise in result.exercises:
            by_exercise[exercise.name].append(exercise)
            if exercise.mistake:
                by_mistake[exercise.name, exercise.mistake].append((exercise, result))
            elif wording.tone(exercise) == "fail" and not exercise.by_hand:
                unnamed_failures += 1
    mistakes = []
    for cases in by_mistake.values():
        example, submission = min(cases, key=lambda case: case[0].evidence is None)
        mistakes.append(CommonMistake(example, submission, [r.student for _, r in cases]))
    counted = [exercise.name for exercise in stage.exercises if not exercise.dropped]
    return StageSummary(
        stage=stage,
        scores=[result.score for result in final],
        waiting=len(own) - len(final),
        bands=[bands[band] for band in range(BANDS)],
        pass_rates=[_pass_rate(name, by_exercise[name]) for name in counted],
        mistakes=sorted(mistakes, key=lambda mistake: -mistake.count),
        unnamed_failures=unnamed_failures,
    )


def _band(result: SubmissionResult) -> int:
    tenths = round(BANDS * result.score / result.max_score, 6) if result.max_score else 0
    return min(max(int(tenths), 0), BANDS - 1)


def _pass_rate(name: str, exercises: list[ExerciseResult]) -> PassRate:
    tones = Counter(wording.tone(exercise) for exercise in exercises)
    broken = Counter(
        rule.title
        for exercise in exercises
        if wording.tone(exercise) == "fail"
        for rule in exercise.rules
        if rule.status != "passed"
    )
    hardest = broken.most_common(1)[0] if broken else None
    return PassRate(name, tones["pass"], tones["fail"], tones["todo"], hardest)


def once_for_each(write: Callable[[ExerciseResult], T]) -> Callable[[ExerciseResult], T]:
    """Write once what many students share: the gradebook gives equal results as one object.

    A result cannot be hashed. It is kept with its text, so no other can get its `id`.
    """
    written: dict[int, tuple[ExerciseResult, T]] = {}

    def remembering(result: ExerciseResult) -> T:
        if not (found := written.get(id(result))):
            if len(written) >= _MOST_KEPT:
                written.clear()
            found = written[id(result)] = result, write(result)
        return found[1]

    return remembering
