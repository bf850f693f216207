"""Search for the smallest change to a draft that passes the rules.

1. Try single small edits, the likeliest first.
2. Align the nearest right solutions with the draft, and try a few of their differences at a time.
3. If that is not enough, take a whole solution, and undo every difference that is not needed.
4. Edit the drafts that come closest again, to beat what has been found.

A repair that also answers the extra calls rightly beats a smaller one that does not.
"""

import heapq
import math
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations

from guesskit.feedback.repair.block_edits import DraftEditor
from guesskit.feedback.repair.borrowing import BorrowedLines, align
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
from guesskit.feedback.repair.probes import Call, Probe, Replay
from guesskit.feedback.repair.rewrites import RewriteJudge, lines_run
from guesskit.feedback.repair.trials import Trials, Verdict
from guesskit.feedback.repair.variables import function_around, vocabulary_of

_BATCH_WORK = 0.04  # As many drafts are screened at a time as take about this long.
_MOST_PERFECT, _MOST_CLOSER = 60, 8  # So many of a batch go on to all the probes.
_SLOW_WORK = 0.012  # One run of slow code on all the probes takes longer than this.
_MOST_SHRUNK = 3
_MOST_UNSURE_LINES = 12  # Where only the rules can judge, no larger difference is cut down.
_MOST_LINES = 5  # Small edits are not combined beyond this.
_SMALL = 3  # A repair of this many lines is good enough to end the search early.


@dataclass
class Candidate:
    """This is an edited draft. `size` counts its changed lines, and `cost` is its edits' total."""

    draft: Draft
    size: int
    cost: float
    verdict: Verdict
    is_rewrite: bool = False
    is_judged: bool = False  # `is_rewrite` has been worked out.

    @property
    def rank(self) -> tuple[bool, bool, int, float]:
        """Return a key that sorts the best repair first."""
        return self.is_rewrite, self.verdict.differs > 0, self.size, self.cost + self.verdict.doubt


def find_repairs(
    trials: Trials,
    solutions: Sequence[Draft] = (),
    extra: Sequence[Call] = (),
) -> list[Candidate]:
    """Return edited drafts that pass the rules, the best first.

    `solutions` are in the student's names, with the course's own last. Without any, only small
    edits are tried.
    """
    right = solutions and align(trials.own, trials.fixed, solutions[-1], trials.is_program)
    if not trials.start(extra, right or None):
        return []
    return _Search(trials, solutions).run()


class _Search:
    def __init__(self, trials: Trials, solutions: Sequence[Draft]) -> None:
        self._trials, self._own, self._fixed = trials, trials.own, trials.fixed
        self._solutions, self._borrowed, work = solutions, BorrowedLines(solutions), trials.work
        self._start = Candidate(self._own, 0, 0, trials.screen([self._own], trials.probes)[0])
        each = max(trials.work - work, 1e-4)
        self._judge = RewriteJudge(trials, runs_code=each < _SLOW_WORK)
        self._seen, self._edited = {self._own}, set[tuple[int, ...]]()
        self._closest: list[Candidate] = []  # These fail some probes, and may be edited again.
        self._likely: list[Candidate] = []  # These pass the probes, and wait for the rules.
        self._found: list[Candidate] = []
        self._batch_size = min(max(int(_BATCH_WORK / each), 3), 30)

    def run(self) -> list[Candidate]:
        trials, budget = self._trials, self._trials.budget
        self._edit(self._start, until=budget * (0.6 if self._solutions else 0.8))
        self._try_differences(most=2)
        self._try_differences(most=_SMALL)
        if self._limit > _SMALL:
            self._shrink_solutions()
        while self._limit > 2 and not trials.is_over and (closest := self._next()):
            trials.budget = min(trials.budget, budget / 2 if self._limit <= _SMALL else budget)
            self._edit(closest, until=trials.budget)
        trials.budget = trials.work + budget / 4
        if self._found and not self._found[0].is_rewrite:
            self._narrow(self._found[0])
        return self._found

    @property
    def _limit(self) -> float:
        """Return the size that a new repair must be under, unless it costs less at that size."""
        best = self._found[0] if self._found else None
        return best.size if best and not (best.is_rewrite or best.verdict.differs) else math.inf

    def _has_work_left(self, until: float) -> bool:
        return self._trials.work < until and not self._trials.is_over

    def _next(self) -> Candidate | None:
        """Return the closest draft that has room for another edit, if none like it has had one."""
        room = min(self._limit - 1, _MOST_LINES)
        fresh = [
            c for c in self._closest if c.size < room and c.verdict.answers not in self._edited
        ]

        def distance(one: Candidate) -> float:
            verdict = one.verdict
            return (
                verdict.wrong
                + verdict.differs
                + 0.12 * one.size
                + 0.04 * (one.cost + verdict.doubt)
            )

        return min(fresh, key=distance, default=None)

    def _edit(self, parent: Candidate, until: float) -> None:
        """Try single edits of a draft, the cheapest first, until the work reaches `until`."""
        self._edited.add(parent.verdict.answers)
        editor = DraftEditor(parent.draft, self._fixed, self._suspects(parent), self._constants)
        edits = [*editor.edits(), *self._borrowed.edits(editor)]
        costs = [self._cost_of(edit, parent.draft) for edit in edits]
        waiting = sorted(range(len(edits)), key=costs.__getitem__, reverse=True)
        while waiting and self._has_work_left(until):
            best, batch = self._found[0] if self._limit < math.inf else None, []
            while waiting and len(batch) < self._batch_size:
                edit, cost = edits[waiting[-1]], parent.cost + costs[waiting.pop()]
                if not best or (parent.size + edit.size, cost) < best.rank[2:]:
                    batch.append((apply(parent.draft, [edit]), cost))
            self._screen(batch, parent)
            self._confirm(below=parent.cost + costs[waiting[-1]] + 0.7 if waiting else math.inf)
        self._confirm()

    def _cost_of(self, edit: Edit, draft: Draft) -> float:
        """Return an edit's cost. Lines that right solutions have are likely to stay or to come."""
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
        """Return the lines that failing cases run, each with a penalty if it seems innocent."""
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

    def _screen(self, drafts: Iterable[tuple[Draft, float]], parent: Candidate) -> None:
        """Try drafts on a few probes, and the best of them on all. Each comes with its cost."""
        costs = {draft: cost for draft, cost in reversed(list(drafts)) if draft not in self._seen}
        self._seen.update(costs)
        if not costs:
            return
        trials, few, work = self._trials, self._few_probes(parent), self._trials.work
        before, *verdicts = trials.screen([parent.draft, *costs], few)
        order = sorted(
            zip(verdicts, costs, strict=True),
            key=lambda pair: (pair[0].wrong + pair[0].differs, costs[pair[1]] + pair[0].doubt),
        )
        chosen = [draft for verdict, draft in order if not verdict.failed][:_MOST_PERFECT]
        alike, room = Counter[object]({before.answers: 2}), len(chosen) + _MOST_CLOSER
        for verdict, draft in order:
            is_closer = verdict.wrong + verdict.differs <= before.wrong + before.differs
            if verdict.failed and is_closer and alike[verdict.answers] < 2 and len(chosen) < room:
                alike[verdict.answers] += 1
                chosen.append(draft)
        for draft, verdict in zip(chosen, trials.screen(chosen, trials.probes), strict=True):
            candidate = Candidate(draft, size_of(self._own, draft), costs[draft], verdict)
            self._likely += [] if verdict.wrong else [candidate]
            self._closest += [candidate] if verdict.failed else []
        self._batch_size = min(max(int(_BATCH_WORK * len(costs) / (trials.work - work)), 4), 250)

    def _few_probes(self, parent: Candidate) -> list[Probe]:
        """Choose some probes that a draft fails, and a few calls that it passes."""
        failed = sorted(parent.verdict.failed, key=lambda probe: probe.is_extra)
        replays = [probe for probe in failed if isinstance(probe, Replay)]
        calls = [probe for probe in failed if isinstance(probe, Call)]
        passed = [p for p in self._trials.probes if isinstance(p, Call) and p not in failed]
        few = [*calls[:2], *calls[2 :: len(calls) // 4 + 1], *passed[:: len(passed) // 4 + 1]]
        return [*few, *replays[:1]] or self._trials.probes[:1]

    def _confirm(self, below: float = math.inf) -> None:
        """Run the rules on the likely drafts that cost less than `below`, the best first."""
        trials = self._trials
        while not trials.must_stop:
            self._likely = [one for one in self._likely if self._may_win(one)]
            ready = [one for one in self._likely if one.cost + one.verdict.doubt < below]
            if trials.is_over:  # A draft that the probes have no doubt about is still worth a run.
                is_last = self._found or trials.work > 1.5 * trials.budget
                ready = [] if is_last else [one for one in ready if one.verdict.doubt < 0.2]
            if not ready:
                return
            best = min(ready, key=lambda c: (c.rank[:2], c.size + c.verdict.doubt, c.rank))
            if not best.is_judged:
                best.is_rewrite, disabled = self._judge.judge(best.draft)
                # An edit that switches a branch off hides that the branch itself is wrong.
                best.cost, best.is_judged = best.cost + 2 * disabled, True
                continue
            self._likely.remove(best)
            if trials.passes(best.draft):
                self._found.insert(0, best)
                continue
            # The failure has changed the probes, which may now rule out other drafts too.
            self._screen_again(best)

    def _may_win(self, one: Candidate) -> bool:
        """Return whether a draft would be the best so far, and is likely enough to try."""
        if not self._found:
            return True
        best = self._found[0].rank
        return one.rank < best and (not one.verdict.doubt or one.rank[3] < best[3] + 1)

    def _screen_again(self, failed: Candidate) -> None:
        trials = self._trials
        failed.verdict = trials.screen([failed.draft], trials.probes)[0]
        if telling := [probe for probe in failed.verdict.failed if not probe.is_extra]:
            self._closest.append(failed)
            verdicts = trials.screen([one.draft for one in self._likely], telling[-1:])
            pairs = [pair for pair in zip(self._likely, verdicts, strict=True) if not pair[1].wrong]
            self._likely = [one for one, _ in pairs]
            for one, verdict in pairs:
                one.verdict = replace(one.verdict, doubt=max(one.verdict.doubt, verdict.doubt))

    @cached_property
    def _alignments(self) -> list[Draft]:
        """Return the solutions as edits of the student's draft, with the fewest changes first."""
        is_program = self._trials.is_program
        drafts = dict.fromkeys(
            align(self._own, self._fixed, s, is_program) for s in self._solutions
        )
        self._trials.work += 4e-6 * len(self._own) * sum(map(len, self._solutions))
        return sorted(drafts, key=lambda draft: size_of(self._own, draft))

    def _try_differences(self, most: int) -> None:
        """Try the sets of each solution's differences that change just `most` lines, or fewer."""
        drafts = []
        for aligned in self._alignments if most < self._limit else ():
            edits = edits_between(self._own, aligned, whole_blocks=True)
            edits = [edit for edit in edits if edit.size <= most]
            for count in range(1, most + 2):
                if math.comb(len(edits), count) <= 150:
                    for chosen in combinations(edits, count):
                        # A deleted line and an added one in its place count as one change.
                        if sum(edit.size for edit in chosen) <= most + 1:
                            draft = apply(self._own, chosen)
                            if draft not in self._seen and size_of(self._own, draft) <= most:
                                drafts.append((draft, self._cost_of_borrowing(chosen)))
        until = self._trials.work + self._trials.budget / 6
        while drafts and self._limit > most and self._has_work_left(until):
            batch, drafts = drafts[: self._batch_size], drafts[self._batch_size :]
            self._screen(batch, self._start)
            self._confirm()

    def _cost_of_borrowing(self, edits: Iterable[Edit]) -> float:
        def cost(edit: Edit) -> float:
            if edit.end - edit.start == len(edit.lines) == 1:
                return 4 - 2 * likeness(self._own[edit.start].text, edit.lines[0].text)
            return 1.5 + edit.size

        return sum(map(cost, edits))

    def _shrink_solutions(self) -> None:
        """Cut down the nearest solutions that pass the probes, and try the results."""
        trials, budget = self._trials, self._trials.budget
        trials.budget = max(budget, trials.work + budget / 3)
        most = math.inf if any(isinstance(p, Call) for p in trials.probes) else _MOST_UNSURE_LINES
        drafts = [draft for draft in self._alignments if size_of(self._own, draft) <= most]
        verdicts = trials.screen(drafts, trials.probes)
        pairs = [pair for pair in zip(drafts, verdicts, strict=True) if not pair[1].wrong]
        for draft, verdict in heapq.nsmallest(
            _MOST_SHRUNK, pairs, key=lambda pair: pair[1].differs > 0
        ):
            if shrunk := self._shrink(Candidate(draft, size_of(self._own, draft), 0, verdict)):
                shrunk.cost = self._cost_of_borrowing(edits_between(self._own, shrunk.draft))
                self._likely.append(shrunk)
                self._confirm()
        trials.budget = budget

    def _shrink(self, best: Candidate) -> Candidate | None:
        """Undo differences while the draft stays right. Return None if the work runs out first."""
        trials, own = self._trials, self._own
        while not trials.is_over:
            drafts = []
            for whole_blocks in (True, False):
                edits = edits_between(own, best.draft, whole_blocks)
                counts = (1, 2) if whole_blocks and len(edits) <= 10 else (1,)
                for left_out in (c for n in counts for c in combinations(range(len(edits)), n)):
                    drafts.append(apply(own, (e for n, e in enumerate(edits) if n not in left_out)))
            drafts = [draft for draft in dict.fromkeys(drafts) if draft != own]
            first = trials.screen(drafts, self._few_probes(self._start))
            drafts = [
                draft for draft, verdict in zip(drafts, first, strict=True) if not verdict.wrong
            ]
            options = [
                Candidate(draft, size_of(own, draft), 0, verdict)
                for draft, verdict in zip(drafts, trials.screen(drafts, trials.probes), strict=True)
                if not verdict.wrong and verdict.differs <= best.verdict.differs
            ]
            options.sort(key=lambda one: (one.verdict.doubt > best.verdict.doubt + 0.5, one.size))
            for option in options:
                if trials.is_over:
                    return None
                if not option.verdict.doubt or trials.passes(option.draft):
                    best = option
                    break
            else:
                return best
        return None

    def _narrow(self, best: Candidate) -> None:
        """Undo needless parts of a repair, and try small edits in place of its borrowed lines."""
        if best.size > 1 and (shrunk := self._shrink(best)) and shrunk is not best:
            self._likely = [replace(shrunk, cost=best.cost - 0.1)]
            self._confirm()
        for index in range(len(self._found[0].draft) if 1 < best.size <= _MOST_LINES else 0):
            best = self._found[0]
            line = best.draft[index]
            if line.origin != ADDED and line.text != (own := self._own[line.origin].text):
                words = vocabulary_of(
                    best.draft, function_around(best.draft, index), self._constants
                )
                edits = dict(edits_of_line(own, words))
                if line.text not in edits:
                    drafts = [
                        (
                            apply(best.draft, [Edit(index, index + 1, [line._replace(text=text)])]),
                            cost,
                        )
                        for text, cost in edits.items()
                    ]
                    self._screen(
                        ((d, best.cost - 1 + cost / 10) for d, cost in drafts), self._start
                    )
                    self._confirm()
