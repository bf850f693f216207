"""Keep the edited drafts of one search, and run the rules on those that do best on the probes."""

import math
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, replace

from guesskit.feedback.repair.draft import Draft, size_of
from guesskit.feedback.repair.probes import Call, Probe, Replay
from guesskit.feedback.repair.rewrites import RewriteJudge
from guesskit.feedback.repair.trials import Trials, Verdict

_BATCH_WORK = 0.04  # As many drafts are screened at a time as take about this long.
# From each batch, this many drafts that pass the first few probes are tried on all the probes,
# and so are a few that fail but are no worse than the draft that they come from.
_MOST_PERFECT, _MOST_CLOSER = 60, 8
_SLOW_WORK = 0.012  # Code that takes longer on the probes is judged a rewrite by its text alone.
_BY_CHANCE = 0.1  # A draft that fails this share of the extra calls fits the rules only by chance.


@dataclass(eq=False)
class Candidate:
    """This is an edited draft. `size` counts its changed lines, and `cost` is its edits' total."""

    draft: Draft
    size: int
    cost: float
    verdict: Verdict
    is_rewrite: bool = False
    is_judged: bool = False  # It has been tried on all the extra calls, and `is_rewrite` is known.

    @property
    def quality(self) -> int:
        """Return a grade from 0, which is best, to 3.

        A draft gets 3 if it fails many extra calls, 2 if it is a rewrite, and 1 if it fails a few.
        """
        differs = self.verdict.differs
        return 3 if differs >= _BY_CHANCE else 2 if self.is_rewrite else 1 if differs else 0

    @property
    def unlikeliness(self) -> float:
        return self.cost + self.verdict.doubt

    @property
    def rank(self) -> tuple[int, int, float]:
        """Return a key that sorts the best repair first."""
        return self.quality, self.size, self.unlikeliness


class Candidates:
    """A draft is first tried on a few probes, then on all of them, and last on the rules."""

    def __init__(self, trials: Trials) -> None:
        self._trials, work = trials, trials.work
        self.own = Candidate(trials.own, 0, 0, trials.screen([trials.own], trials.probes)[0])
        self.seen = {trials.own}
        self.closest: list[Candidate] = []  # These fail some probes, and may be edited again.
        self.likely: list[Candidate] = []  # These pass the probes, and wait for the rules.
        self.found: list[Candidate] = []  # These pass the rules. The best is first.
        each = max(trials.work - work, 1e-4)
        self.batch_size = min(max(int(_BATCH_WORK / each), 3), 30)
        self._judge = RewriteJudge(trials, runs_code=each < _SLOW_WORK)

    @property
    def size_to_beat(self) -> float:
        """Return the size of the best repair if its quality is 0, and otherwise infinity."""
        return self.found[0].size if self.found and not self.found[0].quality else math.inf

    @property
    def is_worth_editing_again(self) -> bool:
        """Return whether a failing draft could still beat the best repair after a second edit."""
        return self.size_to_beat > 2

    def screen(self, drafts: Iterable[tuple[Draft, float]], parent: Candidate) -> None:
        """Try edits of `parent` on a few probes, and the best on all. Each comes with its cost."""
        costs = {draft: cost for draft, cost in reversed(list(drafts)) if draft not in self.seen}
        if not costs:
            return
        self.seen.update(costs)
        trials, work = self._trials, self._trials.work
        before, *verdicts = trials.screen([parent.draft, *costs], self.few_probes(parent))
        order = sorted(
            zip(verdicts, costs, strict=True),
            key=lambda pair: (pair[0].distance, costs[pair[1]] + pair[0].doubt),
        )
        chosen = [draft for verdict, draft in order if not verdict.failed][:_MOST_PERFECT]
        alike = Counter[object]({before.answers: 2})
        room = len(chosen) + (_MOST_CLOSER if self.is_worth_editing_again else 0)
        for verdict, draft in order:
            is_closer = verdict.failed and verdict.distance <= before.distance
            if is_closer and alike[verdict.answers] < 2 and len(chosen) < room:
                alike[verdict.answers] += 1
                chosen.append(draft)
        for draft, verdict in zip(chosen, trials.screen(chosen, trials.probes), strict=True):
            candidate = Candidate(draft, size_of(trials.own, draft), costs[draft], verdict)
            if not verdict.wrong:
                self.likely.append(candidate)
            if verdict.failed:
                self.closest.append(candidate)
        each = max(trials.work - work, 1e-4) / len(costs)
        self.batch_size = min(max(int(_BATCH_WORK / each), 4), 250)

    def few_probes(self, parent: Candidate) -> list[Probe]:
        """Choose some probes that a draft fails, and a few calls that it passes."""
        failed = sorted(parent.verdict.failed, key=lambda probe: probe.is_extra)
        replays = [probe for probe in failed if isinstance(probe, Replay)]
        calls = [probe for probe in failed if isinstance(probe, Call)]
        passed = [p for p in self._trials.probes if isinstance(p, Call) and p not in failed]
        few = [*calls[:2], *calls[2 :: len(calls) // 4 + 1], *passed[:: len(passed) // 4 + 1]]
        return [*few, *replays[:1]] or self._trials.probes[:1]

    def confirm(self, below: float = math.inf) -> None:
        """Run the rules on the likely drafts whose unlikeliness is under `below`, best first."""
        trials = self._trials
        while not trials.must_stop:
            self.likely = [one for one in self.likely if self._may_win(one)]
            ready = [one for one in self.likely if one.unlikeliness < below]
            if trials.is_over:  # A draft that the probes have no doubt about is still worth a run.
                is_last = self.size_to_beat < math.inf or trials.work > 1.5 * trials.budget
                ready = [] if is_last else [one for one in ready if one.verdict.doubt < 0.2]
            if not ready:
                return
            best = min(ready, key=lambda one: (one.quality, one.size + one.verdict.doubt, one.rank))
            if not best.is_judged:
                self._judge_fully(best)
                continue
            self.likely.remove(best)
            if trials.passes(best.draft):
                self.found.insert(0, best)
            else:
                self._screen_again(best)

    def _may_win(self, one: Candidate) -> bool:
        """Return whether a draft would be the best so far, and is likely enough to try."""
        if not self.found:
            return True
        best = self.found[0]
        is_likely = not one.verdict.doubt or one.unlikeliness < best.unlikeliness + 1
        return one.rank < best.rank and is_likely

    def _judge_fully(self, one: Candidate) -> None:
        """Try a draft on all the extra calls, and find out whether it is a rewrite."""
        trials, one.is_judged = self._trials, True
        if not one.verdict.differs and not trials.passes_extra_calls(one.draft):
            drafts = [other.draft for other in self.likely]
            for other, new in zip(self.likely, trials.screen(drafts, trials.probes), strict=True):
                if new.differs and not other.verdict.differs:
                    self.closest.append(other)
                other.verdict = new
        one.is_rewrite, disabled = self._judge.judge(one.draft)
        one.cost += 2 * disabled  # An edit that switches a branch off hides that it is wrong.

    def _screen_again(self, failed: Candidate) -> None:
        """After a draft fails the rules, drop the likely drafts that fail the same probe."""
        trials = self._trials
        failed.verdict = trials.screen([failed.draft], trials.probes)[0]
        if telling := [probe for probe in failed.verdict.failed if not probe.is_extra]:
            self.closest.append(failed)
            verdicts = trials.screen([one.draft for one in self.likely], telling[-1:])
            pairs = [pair for pair in zip(self.likely, verdicts, strict=True) if not pair[1].wrong]
            self.likely = [one for one, _ in pairs]
            for one, verdict in pairs:
                one.verdict = replace(one.verdict, doubt=max(one.verdict.doubt, verdict.doubt))
