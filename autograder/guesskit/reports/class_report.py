"""The record of a graded class that every report is made from, and the statistics of a stage."""

import statistics
from collections import Counter, defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import TypeVar

from guesskit.course.model import Stage
from guesskit.reports.totals import TermView
from guesskit.reports.wording import is_final, tone
from guesskit.results.records import ExerciseResult, SubmissionResult
from guesskit.similarity.records import SimilarPair

_BANDS = 10  # The histogram of scores has this many bars.
_DECIMALS = 4  # A leaderboard shows this many, and students who look equal share a place.
_CACHE_SIZE = 2000
T = TypeVar("T")


@dataclass(frozen=True)
class Leaderboard:
    stage: str
    title: str
    lowest_wins: bool
    places: list[tuple[int, str, float]]  # Each has a place, a student and a number, best first.
    unranked: list[tuple[str, str]]  # Each has a student, and the reason they have no number.

    def shown(self, value: float) -> str:
        return f"{value:,.{0 if value.is_integer() else _DECIMALS}f}"


def rank_students(
    stage: str, title: str, lowest_wins: bool, measured: Mapping[str, float | str]
) -> Leaderboard:
    """Build a leaderboard from each student's number, or the reason why they have none."""
    students = sorted(measured.items())
    numbers = [(s, round(n, _DECIMALS)) for s, n in students if not isinstance(n, str)]
    numbers.sort(key=lambda pair: pair[1], reverse=not lowest_wins)
    first_with: dict[float, int] = {}
    places = [(first_with.setdefault(n, at), s, n) for at, (s, n) in enumerate(numbers, start=1)]
    unranked = [(student, why) for student, why in students if isinstance(why, str)]
    return Leaderboard(stage, title, lowest_wins, places, unranked)


@dataclass(frozen=True)
class ClassReport:
    """Holds all that the reports show about a class. Each list of strings has lines to print."""

    title: str
    stages: Sequence[Stage]
    results: Sequence[SubmissionResult]
    missing: Sequence[str] = ()  # These students have not handed in every stage.
    unmatched: Sequence[str] = ()  # These files belong to nobody on the roster.
    missing_guards: Sequence[str] = ()  # The grading machine lacks these sandbox guards.
    similar: Sequence[SimilarPair] | None = None  # This is None if no search was made.
    made_up: bool = False  # Every page of a sample class says that it is one.
    notes: Sequence[str] = ()
    leaderboards: Sequence[Leaderboard] = ()
    moves: Sequence[str] = ()  # The last grading changed these final scores.
    term: TermView | None = None
    unsure_totals: Sequence[str] = ()  # These totals are held, although their scores are final.

    def stage_title(self, name: str | None) -> str:
        return next((s.title for s in self.stages if s.name == name), name or "Unknown stage")


@dataclass(frozen=True)
class PassRate:
    name: str
    passed: int
    failed: int
    not_written: int
    hardest_rule: tuple[str, int] | None  # This has the most often failed rule, and its count.

    @property
    def total(self) -> int:
        return self.passed + self.failed + self.not_written


@dataclass(frozen=True)
class CommonMistake:
    example: ExerciseResult
    submission: SubmissionResult  # The example comes from this submission.
    students: list[str]


@dataclass(frozen=True)
class StageSummary:
    """Holds a stage's statistics. A submission whose score is not final counts as `waiting`."""

    stage: Stage
    scores: list[float]
    waiting: int
    bands: list[int]  # This counts the scores in each tenth of the points. The last has full marks.
    pass_rates: list[PassRate]
    mistakes: list[CommonMistake]  # The commonest comes first.
    unnamed_failures: int  # This many failed exercises match no known mistake.

    @property
    def median(self) -> float:
        return statistics.median(self.scores)


def summarise(stage: Stage, results: Sequence[SubmissionResult]) -> StageSummary:
    """Work out the class's statistics for one stage, from final scores only."""
    own = [result for result in results if result.stage == stage.name]
    final = [result for result in own if is_final(result)]
    by_exercise, by_mistake, unnamed_failures = defaultdict(list), defaultdict(list), 0
    for result in final:
        for exercise in result.exercises:
            by_exercise[exercise.name].append(exercise)
            if exercise.mistake:
                by_mistake[exercise.name, exercise.mistake].append((exercise, result))
            elif tone(exercise) == "fail" and not exercise.by_hand:
                unnamed_failures += 1
    mistakes = []
    for cases in sorted(by_mistake.values(), key=len, reverse=True):
        example, submission = min(cases, key=lambda case: case[0].evidence is None)
        mistakes.append(CommonMistake(example, submission, [r.student for _, r in cases]))
    rates = [_pass_rate(e.name, by_exercise[e.name]) for e in stage.exercises if not e.dropped]
    in_band = Counter(map(_band, final))
    scores, bands = [r.score for r in final], [in_band[band] for band in range(_BANDS)]
    waiting = len(own) - len(final)
    return StageSummary(stage, scores, waiting, bands, rates, mistakes, unnamed_failures)


def _band(result: SubmissionResult) -> int:
    tenths = round(_BANDS * result.score / result.max_score, 6) if result.max_score else 0
    return min(max(int(tenths), 0), _BANDS - 1)


def _pass_rate(name: str, exercises: list[ExerciseResult]) -> PassRate:
    tones = Counter(map(tone, exercises))
    rules = (rule for exercise in exercises if tone(exercise) == "fail" for rule in exercise.rules)
    broken = Counter(rule.title for rule in rules if rule.status != "passed")
    hardest = broken.most_common(1)[0] if broken else None
    return PassRate(name, tones["pass"], tones["fail"], tones["todo"], hardest)


def cache_by_identity(render: Callable[[ExerciseResult], T]) -> Callable[[ExerciseResult], T]:
    """Cache a function of a result. The gradebook gives students with equal results one object.

    A result cannot be hashed, so its `id` is the key. The cache keeps the result alive, so that no
    other object can get that `id`.
    """
    cache: dict[int, tuple[ExerciseResult, T]] = {}

    def cached(result: ExerciseResult) -> T:
        if not (entry := cache.get(id(result))):
            if len(cache) >= _CACHE_SIZE:
                cache.clear()
            entry = cache[id(result)] = result, render(result)
        return entry[1]

    return cached
