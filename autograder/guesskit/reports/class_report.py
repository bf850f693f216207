"""The record of a graded class that every report is made from, and the statistics of a stage."""

import re
import statistics
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import TypeVar

from guesskit.course.model import Stage
from guesskit.reports.totals import TermView
from guesskit.reports.wording import is_final, tone
from guesskit.results.records import ExerciseResult, Repair, SubmissionResult
from guesskit.results.repairs import repair_key
from guesskit.similarity.records import SimilarPair

_BANDS = 10  # The histogram of scores has this many bars.
_DECIMALS = 4  # A leaderboard shows this many, and students who look equal share a place.
_CACHE_SIZE = 2000
T = TypeVar("T")


@dataclass(frozen=True)
class Leaderboard:
    """The students of one stage, ranked by a number that was measured of their code."""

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
    withheld: Sequence[str] = ()  # In these assignments, feedback leaves out hidden cases.
    leaderboards: Sequence[Leaderboard] = ()
    score_changes: Sequence[str] = ()  # The last grading changed these final scores.
    term: TermView | None = None
    unsure_totals: Sequence[str] = ()  # These totals are held, although their scores are final.
    questions: Sequence[str] = ()  # These ask whether two students are one person.

    def stage_title(self, name: str | None) -> str:
        return next((s.title for s in self.stages if s.name == name), name or "Unknown stage")


@dataclass
class CommonFailure:
    """Holds the students who made one mistake, or failed one rule, in an exercise."""

    kind: str  # This is "mistake" or "rule".
    name: str
    example: ExerciseResult
    students: list[str]  # The example is the first student's, and has a failing case if any has.

    @property
    def title(self) -> str:
        return mistake_title(self.name) if self.kind == "mistake" else self.name


def mistake_title(name: str) -> str:
    return re.sub("[-_]", " ", name.removeprefix("seen-"))


def common_failures(results: Iterable[SubmissionResult]) -> list[CommonFailure]:
    """Return the mistakes and the failed rules in these submissions, the commonest first."""
    found: dict[tuple[str, str, str], CommonFailure] = {}
    pairs = [(result.student, exercise) for result in results for exercise in result.exercises]
    for student, exercise in sorted(pairs, key=lambda pair: pair[1].evidence is None):
        if exercise.status not in ("passed", "missing"):
            keys = [("mistake", exercise.mistake)] if exercise.mistake else []
            keys += [("rule", rule.title) for rule in exercise.rules if rule.status != "passed"]
            for key in dict.fromkeys(keys):
                new = CommonFailure(*key, exercise, [])
                found.setdefault((exercise.name, *key), new).students.append(student)
    return sorted(found.values(), key=lambda failure: -len(failure.students))


@dataclass(frozen=True)
class CommonRepair:
    """Holds the students whose code for an exercise needs the same repair."""

    exercise: str
    example: Repair  # This is the first student's. The others' may name their variables otherwise.
    students: list[str]


def common_repairs(results: Iterable[SubmissionResult]) -> list[CommonRepair]:
    """Return the repairs of these submissions, the commonest first. Rewrites are left out."""
    found: dict[tuple[str, str], CommonRepair] = {}
    repaired = [
        (result.student, exercise.name, exercise.repair)
        for result in results
        for exercise in result.exercises
        if exercise.repair and repair_key(exercise)
    ]
    for student, name, repair in sorted(repaired, key=lambda one: one[:2]):
        found.setdefault((name, repair.key), CommonRepair(name, repair, [])).students.append(
            student
        )
    return sorted(found.values(), key=lambda one: (-len(one.students), len(one.example.summary)))


class StageSummary:
    """Works out a stage's statistics for the class page, from final scores only."""

    def __init__(self, stage: Stage, results: Sequence[SubmissionResult]) -> None:
        own = [result for result in results if result.stage == stage.name]
        final = [result for result in own if is_final(result)]
        self.stage, self.scores = stage, [result.score for result in final]
        self.held = len(own) - len(final)
        self.median = statistics.median(self.scores or [0])
        self.mean = statistics.fmean(self.scores or [0])
        in_band = Counter(map(_band, final))
        self.bands = [in_band[band] for band in range(_BANDS)]

        exercises = [exercise for result in final for exercise in result.exercises]
        self.tones = {  # This counts how many passed, failed or did not write each exercise.
            name: Counter(tone(e) for e in exercises if e.name == name)
            for name in (exercise.name for exercise in stage.exercises if not exercise.dropped)
        }
        failures = common_failures(final)
        self.mistakes = [failure for failure in failures if failure.kind == "mistake"]
        self.repairs = common_repairs(final)
        self.rewrites = sum(
            bool(e.repair and e.repair.is_rewrite) for e in exercises if e.status != "missing"
        )
        self.hardest_rules = {f.example.name: f for f in reversed(failures) if f.kind == "rule"}
        failed = (exercise for exercise in exercises if tone(exercise) == "fail")
        self.unnamed_failures = sum(not (e.mistake or e.by_hand) for e in failed)


def _band(result: SubmissionResult) -> int:
    """Return which tenth of the points a score is in, from 0 to 9. Full marks are in the last."""
    tenths = round(_BANDS * result.score / result.max_score, 6) if result.max_score else 0
    return min(max(int(tenths), 0), _BANDS - 1)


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
