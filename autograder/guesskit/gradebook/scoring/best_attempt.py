"""Choose the best of a person's attempts at an assignment, where `attempts.counts` asks for that.

Each hand-in on the course server gives one *whole attempt*: the person's latest work for every part
at that moment. So a part that the hand-in lacks is taken from the hand-ins before it. The work in
downloads is one more whole attempt.

Only the checks and the late penalty choose the best. Marks never do, because a marker's deduction
would then make an unmarked attempt count instead. If another attempt might beat the best one once
it is marked, it is called a *rival*, and the score is held.
"""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace

from guesskit.gradebook.scoring.decisions import Rubrics, StageDecisions
from guesskit.gradebook.scoring.holds import PendingScore
from guesskit.gradebook.scoring.submissions import Submission
from guesskit.gradebook.scoring.which_copy_counts import Candidates
from guesskit.gradebook.storage.records import WHOLE
from guesskit.results.reasons import format_note
from guesskit.results.records import Doubt, ExerciseResult

WholeAttempt = dict[str, Candidates]  # by part

# With one of these doubts, a file may deserve any score.
_MAY_EARN_MORE = {"damaged", "other_rules", "unclear_import", "too_many_copies", "later_attempt"}


def list_whole_attempts(
    submissions: list[Submission], choose: Callable[[list[Submission]], Candidates | None]
) -> list[WholeAttempt]:
    """Return the whole attempts in one assignment's submissions. The downloads' comes first.

    `choose` is given some submissions for one part, and returns the latest of them.
    """
    parts = dict.fromkeys(one.stage for one in submissions)
    downloaded = [one for one in submissions if not one.is_server]
    on_server = [one for one in submissions if one.is_server]

    def attempt(own: list[Submission], others: list[Submission]) -> WholeAttempt:
        """Return each part's latest work in `own`, or in `others` if `own` has none for it."""
        present = {one.stage for one in own if one.is_work_for_stage}
        pool = own + [one for one in others if one.stage not in present]
        pool.sort(key=lambda one: one.number)
        found = {part: choose([one for one in pool if one.stage == part]) for part in parts}
        return {part: candidates for part, candidates in found.items() if candidates}

    has_download = any(one.is_work_for_stage for one in downloaded)
    attempts = [attempt(downloaded, on_server)] if has_download else []
    for number in dict.fromkeys(one.number for one in on_server if one.entry.is_real_work):
        attempts.append(attempt([one for one in on_server if one.number <= number], downloaded))
    return attempts


def with_chosen_part(
    attempts: list[WholeAttempt], part: str, chosen: Candidates
) -> list[WholeAttempt]:
    """Return the attempts that have the work which the instructor chose for one part.

    None has it if the instructor chose parts from different attempts. In that case, return all the
    attempts, with the chosen work in place of their own.
    """
    content, found = chosen.attempts[0].copy.content, []
    for whole in (whole for whole in attempts if part in whole):
        if same := [one for one in whole[part].attempts if one.copy.content == content]:
            found.append(whole | {part: replace(whole[part], attempts=same)})
    return found or [whole | {part: chosen} for whole in attempts]


@dataclass(frozen=True)
class ScoredAttempt:
    """This is an attempt at a whole assignment, with the score of each part before lateness."""

    parts: dict[str, PendingScore]

    @property
    def counted(self) -> list[PendingScore]:
        return [part for part in self.parts.values() if not part.decided.excused]

    @property
    def late_days(self) -> int:
        """Return its late days before any free days are spent, or 0 if the LMS charges for them."""
        if any(part.timing.lms_deducts for part in self.parts.values()):
            return 0
        return max(map(_late_days, self.counted), default=0)


def _late_days(part: PendingScore) -> int:
    """Return a part's late days. Days set by hand for another attempt can only lower them."""
    by_hand = part.decided.late_days
    is_its_own = by_hand and by_hand.work_digest == part.work_digest
    return part.late_days if is_its_own else min(part.late_days, part.timing.days)


@dataclass(frozen=True)
class BestChooser:
    """This chooses among one person's attempts at one assignment, which are oldest first."""

    attempts: list[ScoredAttempt]
    penalty: Callable[[float, int], float] | None  # It is None if lateness costs nothing.
    free_days: int  # how many free late days the earlier assignments have left

    def choose(
        self, marks_for: Callable[[PendingScore], StageDecisions], rubrics: Rubrics
    ) -> dict[str, PendingScore]:
        """Return the parts of the attempt that counts, with any doubts about that choice.

        `marks_for` returns the marks that were made while a part's work was the one that counted.
        """
        every = [part for attempt in self.attempts for part in attempt.parts.values()]
        is_graded = all(part.automatic for part in every)
        index = self.best_index()
        best = self.attempts[index].parts
        for part in best.values():
            own = (other for other in every if other.stage == part.stage)
            part.fingerprints = tuple({one: None for other in own for one in other.fingerprints})
            if len(self.attempts) > 1 and not part.decided.attempt:
                part.notes.insert(0, format_note("best"))
        others = [*self._rivals(index, marks_for, rubrics)] if is_graded else self.attempts
        if not is_graded:
            for part in (part for part in best.values() if part.automatic):
                part.doubts.append(Doubt("not_run"))
        elif others:
            _flag_rivals(best, others)
        if any(other.late_days != self.attempts[index].late_days for other in others):
            for part in best.values():
                part.lateness_may_change = True
        return best

    def best_index(self) -> int:
        """Return the index of the attempt that the checks and the late penalty make the best.

        In a tie, the one with more written answers wins, then the one that is less late, and then
        the later one.
        """

        def rank(index: int) -> tuple[float, int, int, int]:
            attempt = self.attempts[index]
            results = [result for part in attempt.counted for result in part.automatic]
            score = self._after_penalty(sum(result.score for result in results), attempt)
            answers = sum(result.by_hand and result.is_done for result in results)
            return score, answers, -attempt.late_days if self.penalty else 0, index

        return max(range(len(self.attempts)), key=rank)

    def _after_penalty(self, points: float, attempt: ScoredAttempt) -> float:
        points, days = round(points, 2), max(0, attempt.late_days - self.free_days)
        return round(points - self.penalty(points, days), 2) if self.penalty else points

    def _rivals(
        self, index: int, marks_for: Callable[[PendingScore], StageDecisions], rubrics: Rubrics
    ) -> Iterator[ScoredAttempt]:
        """Yield the attempts that might beat the one at `index` if a marker looked at them."""
        best = self.attempts[index]
        earned = sum(
            result.score for part in _parts_not_set_by_hand(best) for result in part.exercises
        )
        for other in self.attempts:
            most = 0.0
            for part in _parts_not_set_by_hand(other):
                marks, chosen = marks_for(part), best.parts.get(part.stage)
                marked = {result.name: marks.apply(result, rubrics) for result in part.automatic}
                most += sum(_most_points(part, marked, chosen))
            if self._after_penalty(most, other) > self._after_penalty(earned, best):
                yield other


def _parts_not_set_by_hand(attempt: ScoredAttempt) -> list[PendingScore]:
    """Return the parts whose whole score was not set by hand, and so depends on the attempt."""
    return [part for part in attempt.counted if WHOLE not in part.decided.scores]


def _most_points(
    part: PendingScore,
    marked: Mapping[str, ExerciseResult],
    chosen: PendingScore | None,
) -> Iterator[float]:
    """Yield the most that each exercise could earn in one part of an attempt that is not chosen.

    `marked` has that part's results with its own marks applied, and `chosen` is the same part of
    the best attempt. A mark on the best attempt carries over only to the same program or the same
    written answer.
    """
    given = {result.name: result.score for result in chosen.exercises} if chosen else {}
    theirs = {result.name: result for result in chosen.automatic} if chosen else {}
    is_in_doubt = any(doubt.code in _MAY_EARN_MORE for doubt in part.doubts)
    for result in part.automatic:
        other = theirs.get(result.name)
        if chosen and _program(chosen) == _program(part):
            yield given[result.name]
        elif marked[result.name] is not result:
            yield marked[result.name].score
        elif is_in_doubt or (result.needs_review and not result.by_hand):
            yield result.max_score
        elif not result.by_hand:
            is_alike = other and other.score == result.score and not other.needs_review
            yield max(given[result.name], result.score) if is_alike else result.score
        elif not result.is_done:
            yield 0
        elif other and other.is_done and _is_same_answer(result, other):
            yield given[result.name]
        else:
            yield result.max_score


def _program(part: PendingScore) -> str:
    """Return the key of a part's program, which includes the other parts that it imports."""
    return part.attempt.copy.program if part.attempt else ""


def _is_same_answer(one: ExerciseResult, other: ExerciseResult) -> bool:
    has_more = any(doubt.facts.get("has_more") for doubt in one.doubts)
    return bool(one.answer) and one.answer == other.answer and not has_more


def _flag_rivals(best: dict[str, PendingScore], rivals: list[ScoredAttempt]) -> None:
    """Hold each part for which a rival has other work. If a rival has an extra part, hold all."""
    numbers = {}
    for stage, part in best.items():
        theirs = (rival.parts[stage] for rival in rivals if stage in rival.parts)
        others = (one.attempt for one in theirs if one.work_digest != part.work_digest)
        numbers[stage] = sorted({attempt.number for attempt in others if attempt})
    lacking = sorted({stage for rival in rivals for stage in rival.parts} - best.keys())
    for stage, part in best.items():
        if numbers[stage]:
            part.doubts.append(Doubt("may_be_better", {"attempts": numbers[stage]}))
        if lacking:
            part.doubts.append(Doubt("part_may_be_better", {"stages": lacking}))
