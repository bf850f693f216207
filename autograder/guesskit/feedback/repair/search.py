"""Search for the smallest change to a draft that passes the rules.

1. Try single small edits, the likeliest first.
2. Align the nearest right solutions with the draft, and try a few of their differences at a time.
3. If that is not enough, take a whole solution, and undo every difference that is not needed.
4. Edit the drafts that come closest again, to beat what has been found.

A repair that also answers the extra calls rightly beats a smaller one that does not.
"""

import math
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import combinations

from guesskit.feedback.repair.block_edits import DraftEditor
from guesskit.feedback.repair.borrowing import BorrowedLines, align
from guesskit.feedback.repair.candidates import Candidate, Candidates
from guesskit.feedback.repair.draft import (
    ADDED,
    Draft,
    Edit,
    apply,
    edits_between,
    likeness,
    size_of,
)
from guesskit.feedback.repair.line_edits import edits_of_line
from guesskit.feedback.repair.probes import Call, Replay
from guesskit.feedback.repair.rewrites import lines_run
from guesskit.feedback.repair.trials import Trials
from guesskit.feedback.repair.variables import function_around, vocabulary_of

_SMALL = 3  # A repair of this many lines is good enough to end the search early.
_MOST_LINES = 5  # Small edits are not combined beyond this.
_MOST_SETS = 150  # Sets of n differences are tried only if a solution has at most this many.
_MOST_SHRUNK = 3  # At most this many whole solutions are cut down.
_MOST_UNSURE_LINES = 12  # Without calls as probes, no solution that differs more is cut down.


def find_repairs(
    trials: Trials, solutions: Sequence[Draft] = (), extra: Sequence[Call] = ()
) -> list[Candidate]:
    """Return edited drafts that pass the rules, the best first.

    `solutions` are in the student's names, with the course's own last. Without any, only small
    edits are tried.
    """
    right = solutions and align(trials.own, trials.fixed, solutions[-1], trials.is_program)
    return _Search(trials, solutions).run() if trials.start(extra, right or None) else []


class _Search:
    """This is one search. Its fractions and weights are heuristics that share out the budget."""

    def __init__(self, trials: Trials, solutions: Sequence[Draft]) -> None:
        self._trials, self._own, self._pool = trials, trials.own, Candidates(trials)
        self._solutions, self._borrowed = solutions, BorrowedLines(solutions)
        self._has_calls = any(isinstance(probe, Call) for probe in trials.probes)
        is_game = any(isinstance(probe, Replay) and probe.is_game for probe in trials.probes)
        self._borrows_well = self._has_calls or not is_game  # Right games differ in their words.
        self._edited: set[tuple[int, ...]] = set()  # Drafts with these answers have been edited.

    def run(self) -> list[Candidate]:
        trials, pool, budget = self._trials, self._pool, self._trials.budget
        share = 0.6 if self._solutions and self._borrows_well else 0.8
        self._edit(pool.own, until=budget * share)
        for most in range(2, _SMALL + 1):
            self._try_differences(most, until=trials.work + budget / 6)
        if pool.size_to_beat > _SMALL:
            trials.budget = max(budget, trials.work + budget / 3) if self._borrows_well else budget
            self._shrink_solutions()
        while pool.is_worth_editing_again and (closest := self._closest()):
            trials.budget = budget / 2 if pool.size_to_beat <= _SMALL else budget
            if trials.is_over:
                break
            self._edit(closest, until=trials.budget)
        if pool.found and pool.found[0].size > 1 and not pool.found[0].is_rewrite:
            trials.budget = trials.work + budget / 5
            self._narrow(pool.found[0])
        return pool.found

    def _has_work_left(self, until: float) -> bool:
        return self._trials.work < until and not self._trials.is_over

    def _closest(self) -> Candidate | None:
        """Return the best failing draft to edit again, or None.

        It must be small enough to win after one more edit, and must answer the probes differently
        from every draft that has been edited.
        """
        room = min(self._pool.size_to_beat - 1, _MOST_LINES)
        fresh = [c for c in self._pool.closest if c.verdict.answers not in self._edited]
        return min(
            (one for one in fresh if one.size < room),
            key=lambda one: one.verdict.distance + 0.12 * one.size + 0.04 * one.unlikeliness,
            default=None,
        )

    def _edit(self, parent: Candidate, until: float) -> None:
        """Try single edits of a draft, the cheapest first, until the work reaches `until`."""
        pool, fixed = self._pool, self._trials.fixed
        self._edited.add(parent.verdict.answers)
        editor = DraftEditor(parent.draft, fixed, self._suspects(parent), self._constants)
        edits = [*editor.edits(), *self._borrowed.edits(editor)]
        waiting = [(parent.cost + self._cost_of(edit, parent.draft), edit) for edit in edits]
        waiting.sort(key=lambda pair: -pair[0])
        while waiting and self._has_work_left(until):
            best = pool.found[0].rank if pool.found else (1,)
            batch: list[tuple[Draft, float]] = []
            while waiting and len(batch) < pool.batch_size:
                cost, edit = waiting.pop()
                if (0, parent.size + edit.size, cost) < best:
                    batch.append((apply(parent.draft, [edit]), cost))
            pool.screen(batch, parent)
            pool.confirm(below=waiting[-1][0] + 0.7 if waiting else math.inf)
        pool.confirm()

    def _cost_of(self, edit: Edit, draft: Draft) -> float:
        """Return an edit's cost, which favours writing and keeping lines of right solutions."""
        cost = edit.cost + 0.4 * (edit.size - 1)
        if len(edit.lines) == 1 and self._solutions:
            cost -= 0.6 * self._borrowed.has(edit.lines[0].text)
            cost += 0.4 * (edit.end > edit.start and self._borrowed.has(draft[edit.start].text))
        return cost

    @cached_property
    def _constants(self) -> list[str]:
        """Return the numbers and texts that right answers and right solutions hold most often."""
        answers = [p.expected.value for p in self._trials.probes if isinstance(p, Call)]
        texts = Counter(repr(one) for one in answers if type(one) is str and len(one) < 30)
        common = [text for text, times in texts.most_common(4) if times > 1]
        return common + [text for text, _ in Counter(self._borrowed.constants).most_common(6)]

    def _suspects(self, parent: Candidate) -> dict[int, float]:
        """Return the index of each line that failing cases run, with an extra cost for editing it.

        The cost is higher if few failing cases run the line, or if many passing cases do.
        """
        trials, draft, failed = self._trials, parent.draft, parent.verdict.failed
        passed = [probe for probe in trials.probes if probe not in failed]
        measures = trials.coverage(draft, failed[:8])
        failing = [lines_run(draft, measure.lines) for measure in measures]
        if not failing:
            return dict.fromkeys(range(len(draft)), 0)
        passing = [lines_run(draft, one.lines) for one in trials.coverage(draft, passed[:8])]
        # A failing game is cut off at its first wrong reply, so what it printed earlier is right.
        last_turn = lines_run(draft, {index for one in measures for index in one.last_lines})
        return {
            index: 0.8 * sum(index not in lines for lines in failing) / len(failing)
            + 0.4 * sum(index in lines for lines in passing) / max(len(passing), 1)
            + (0 if index in last_turn else 2 if draft[index].text.startswith("print(") else 0.3)
            for index in sorted(set[int]().union(*failing))
        }

    @cached_property
    def _alignments(self) -> list[Draft]:
        """Return the solutions as edits of the student's draft, with the fewest changes first."""
        trials, own = self._trials, self._own
        drafts = [align(own, trials.fixed, one, trials.is_program) for one in self._solutions]
        trials.work += 4e-6 * (len(own) - len(trials.fixed)) * sum(map(len, self._solutions))
        return sorted(dict.fromkeys(drafts), key=lambda draft: size_of(own, draft))

    def _try_differences(self, most: int, until: float) -> None:
        """Try the sets of each solution's differences that change at most `most` lines."""
        pool = self._pool
        if pool.size_to_beat <= most or not self._has_work_left(until):
            return
        drafts = [one for aligned in self._alignments for one in self._parts_of(aligned, most)]
        while drafts and pool.size_to_beat > most and self._has_work_left(until):
            batch, drafts = drafts[: pool.batch_size], drafts[pool.batch_size :]
            pool.screen(batch, pool.own)
            pool.confirm()

    def _parts_of(self, aligned: Draft, most: int) -> Iterator[tuple[Draft, float]]:
        """Yield each draft that takes at most `most` lines from a solution, with its cost."""
        edits = edits_between(self._own, aligned, whole_blocks=True)
        edits = [edit for edit in edits if edit.size <= most]
        counts = [n for n in range(1, most + 2) if math.comb(len(edits), n) <= _MOST_SETS]
        for chosen in (one for count in counts for one in combinations(edits, count)):
            # A deleted line and an added one in its place count as one change.
            if sum(edit.size for edit in chosen) <= most + 1:
                draft = apply(self._own, chosen)
                if draft not in self._pool.seen and size_of(self._own, draft) <= most:
                    yield draft, self._cost_of_borrowing(chosen)

    def _cost_of_borrowing(self, edits: Iterable[Edit]) -> float:
        """Return the cost of borrowed edits. A line costs less the more it is like the old one."""
        return sum(
            4 - 2 * likeness(self._own[edit.start].text, edit.lines[0].text)
            if edit.end - edit.start == len(edit.lines) == 1
            else 1.5 + edit.size
            for edit in edits
        )

    def _shrink_solutions(self) -> None:
        """Cut down the nearest solutions that pass the probes, and try the results."""
        trials, pool = self._trials, self._pool
        most = math.inf if self._has_calls else _MOST_UNSURE_LINES
        drafts = [draft for draft in self._alignments if size_of(self._own, draft) <= most]
        for _ in range(_MOST_SHRUNK):  # Each round may add probes, which rule more drafts out.
            pairs = zip(drafts, trials.screen(drafts, trials.probes), strict=True)
            wholes = [Candidate(d, size_of(self._own, d), 0, v) for d, v in pairs if not v.wrong]
            if not wholes:
                return
            whole, probes = min(wholes, key=lambda one: one.rank), len(trials.probes)
            if not (shrunk := self._shrink(whole)):
                return
            shrunk.cost = self._cost_of_borrowing(edits_between(self._own, shrunk.draft))
            pool.likely.append(shrunk)
            pool.confirm()
            is_done = len(trials.probes) == probes
            drafts = [one.draft for one in wholes if not (one is whole and is_done)]

    def _shrink(self, best: Candidate) -> Candidate | None:
        """Undo differences while the draft stays right. Return None if the work runs out first."""
        trials = self._trials
        while not trials.is_over:
            for option in self._with_less(best):
                if option.verdict.doubt and trials.is_over:
                    return None
                if not option.verdict.doubt or trials.passes(option.draft):
                    best = option
                    break
            else:
                return best
        return None

    def _with_less(self, best: Candidate) -> list[Candidate]:
        """Return drafts that lack one or two of the edits in `best`, and still pass the probes."""
        trials, own, drafts = self._trials, self._own, list[Draft]()
        for whole_blocks in (True, False):
            edits = edits_between(own, best.draft, whole_blocks)
            counts = (1, 2) if whole_blocks and len(edits) <= 10 else (1,)
            for left_out in (c for n in counts for c in combinations(range(len(edits)), n)):
                drafts.append(apply(own, (e for n, e in enumerate(edits) if n not in left_out)))
        drafts = [draft for draft in dict.fromkeys(drafts) if draft != own]
        first = trials.screen(drafts, self._pool.few_probes(self._pool.own))
        drafts = [draft for draft, verdict in zip(drafts, first, strict=True) if not verdict.wrong]
        options = [
            Candidate(draft, size_of(own, draft), 0, verdict)
            for draft, verdict in zip(drafts, trials.screen(drafts, trials.probes), strict=True)
            if not verdict.wrong and verdict.differs <= best.verdict.differs
        ]
        return sorted(options, key=lambda c: (c.verdict.doubt > best.verdict.doubt + 0.5, c.size))

    def _narrow(self, best: Candidate) -> None:
        """Undo needless parts of a repair, and try small edits in place of its borrowed lines."""
        pool = self._pool
        if (shrunk := self._shrink(best)) and shrunk is not best:
            pool.likely = [replace(shrunk, cost=best.cost - 0.1)]
            pool.confirm()
        draft = pool.found[0].draft
        for index, line in enumerate(draft if pool.found[0].size <= _MOST_LINES else ()):
            own, best = self._own[line.origin].text, pool.found[0]
            is_changed = line.origin != ADDED and line.text != own
            if not is_changed or self._trials.is_over or len(best.draft) != len(draft):
                continue
            words = vocabulary_of(draft, function_around(draft, index), self._constants)
            if line.text not in (texts := dict(edits_of_line(own, words))):
                edits = [Edit(index, index + 1, [line._replace(text=t)], texts[t]) for t in texts]
                drafts = [(apply(best.draft, [e]), best.cost - 1 + e.cost / 10) for e in edits]
                pool.screen(drafts, pool.own)
                pool.confirm()
