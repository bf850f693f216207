"""Try drafts in one process: many at once on the probes, and one at a time on the real rules.

Nothing that a draft prints or raises leaves this module. Only verdicts do.
"""

import math
import random
import time
from collections.abc import Callable, Iterable, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any

from guesskit._util.errors import GuesskitError
from guesskit.checking.api.link import Link, rerun_key
from guesskit.checking.failure import Failure
from guesskit.checking.harness import Harness
from guesskit.feedback.repair.draft import Draft
from guesskit.feedback.repair.probes import Call, Judgement, Probe, Replay, can_be_probed, work_of
from guesskit.feedback.repair.student_code import StudentCode
from guesskit.feedback.repair.versions import TrialLink, VersionWriter
from guesskit.results.records import Evidence
from guesskit.runtime import encoding
from guesskit.runtime.protocol import (
    BatchReply,
    CallBatch,
    Outcome,
    Play,
    Request,
    TrialAnswer,
    TrialMeasure,
    TrialReply,
    TryVersions,
    UseVersion,
)

Check = Callable[[Link], Failure | None]  # It runs one rule, and returns the failure.

_CALL_SECONDS = 0.5  # No call of a draft may take longer, whatever the course allows.
_MOST_STEPS, _FEWEST_STEPS = 300_000, 1500  # These are a call's first and lowest limits on steps.
# This many calls are taken from a batch: a few at the start, and more when a draft fails a rule.
_FEW_FROM_A_BATCH, _MOST_FROM_A_BATCH = 50, 300
# A search starts with at most this many probes of each kind.
_MOST_CALLS, _MOST_EXTRA, _MOST_PASSED_REPLAYS = 40, 50, 5
_MOST_LOST_PROCESSES = 3
# These are estimates of seconds, like those in probes.py.
_CHARACTER_WORK, _VERSION_WORK, _STEP_WORK, _RULE_WORK, _MESSAGE_WORK = 3e-7, 4e-5, 3e-7, 1e-3, 4e-4
_SLOWEST_REPLAY = 4e-3  # A replay that is estimated to take longer does not become a probe.
_LARGE_CALL = 1e-4  # A call with more work becomes a probe only when a draft fails its rule.
_NO_ANSWER = TrialAnswer(fault="does not run")


@dataclass(frozen=True)
class Verdict:
    """This is what some probes say of a draft. With all three numbers at 0, it seems right."""

    wrong: float  # the share of the rules' own probes that it fails, with more weight for a crash
    differs: float  # the share of the extra calls that it fails
    doubt: float  # This grows with each answer that is not known to be right or wrong.
    failed: list[Probe]
    answers: tuple[int, ...]  # Equal answers have equal numbers.

    @property
    def distance(self) -> float:
        return self.wrong + self.differs


class Trials:
    """This tries drafts of one exercise, and learns a new probe from each that fails a rule."""

    def __init__(
        self,
        harness: Harness,
        link: Link,
        code: StudentCode,
        is_program: bool,
        budget: float,
        deadline: float = math.inf,
        checks: Iterable[Check] | None = None,
    ) -> None:
        """Prepare to replace the student's `code`, which runs behind `link`.

        The trials end after `budget` estimated seconds of work, or at `deadline` on the monotonic
        clock. A draft must pass the `checks`, which are the exercise's rules unless they are given.
        """
        self.own, self.fixed, self.is_program = code.draft, code.fixed, is_program
        self.budget, self.work = budget, 0.0
        self.probes: list[Probe] = []
        self._right: Draft | None = None
        self._harness, self._link, self._deadline = harness, link, deadline
        self._writer, self._limits = (
            VersionWriter(code.draft, code.fixed, is_program),
            harness.course.limits_for(link.exercise),
        )
        rules = harness.rules(link.exercise)
        self._checks = list(
            checks or (lambda link, r=r: harness.checks.run(r, link) for r in rules)
        )
        self._extra: Sequence[Call] = ()  # Only some of these are probes.
        self._judged: dict[tuple[Probe, int], Judgement] = {}  # The key has an answer's number.
        self._answers, self._numbers = [_NO_ANSWER], dict[str, int]()
        self._most_steps, self._seconds = _MOST_STEPS, _CALL_SECONDS
        link.set_time_limit(_CALL_SECONDS)

    @property
    def must_stop(self) -> bool:
        """Return whether time has run out, or too many drafts have ended the process."""
        is_late = time.monotonic() > self._deadline
        return is_late or self._link.lost_processes >= _MOST_LOST_PROCESSES

    @property
    def is_over(self) -> bool:
        """Return whether the budget is spent, or the trials must stop for another reason."""
        return self.work > self.budget or self.must_stop

    def start(self, extra: Sequence[Call], right: Draft | None) -> bool:
        """Run the rules on the student's draft, and choose probes. Return whether a rule fails.

        `right` is a draft that is expected to pass.
        """
        self._right = right
        failing, passed, calls = list[Check](), list[Replay](), list[Call]()
        for check, failure, link, first in self._run(self.own, [*self._checks]):
            if failure:
                failing.append(check)
                # Until it is known what right code needs, an endless loop would take long.
                self._most_steps //= 10 if failure.status == "timeout" and not failing[1:] else 1
            elif not link.compared:
                passed += _passed_replays(link, first)
            calls += _calls_from(link, _FEW_FROM_A_BATCH)
        self._checks.sort(key=lambda check: check not in failing)
        if not failing:
            return False
        for replay in _spread(passed, _MOST_PASSED_REPLAYS):
            self._add_replay(replay, self.own, is_right=True)
        self._extra = extra
        for some, most in ((calls, _MOST_CALLS), (list(extra), _MOST_EXTRA)):
            distinct = {(call.sent[1], call.matcher.key): call for call in some}
            some = sorted(distinct.values(), key=lambda call: call.work)
            some = [call for call in some if call.work < _LARGE_CALL] or some
            failed = self.screen([self.own], some)[0].failed
            self.probes += dict.fromkeys([*_spread(failed, most // 2), *_spread(some, most // 2)])
        if not self.screen([self.own], self.probes)[0].wrong:
            for check in failing[:2]:
                self._learn(self.own, [check])
        if right:
            self._learn_from_right(right)
        self._set_limits([draft for draft in (self.own, right) if draft])
        return True

    def passes(self, draft: Draft) -> bool:
        """Return whether a draft passes every rule."""
        return self._learn(draft, [*self._checks])

    def passes_extra_calls(self, draft: Draft) -> bool:
        """Return whether a draft answers every extra call rightly. If not, add some as probes."""
        failed = self.screen([draft], self._extra)[0].failed
        self.probes += [call for call in _spread(failed, 3) if call not in self.probes]
        return not failed

    def screen(self, drafts: Sequence[Draft], probes: Sequence[Probe]) -> list[Verdict]:
        """Return what the probes say of each draft."""
        probes = sorted(probes, key=lambda probe: isinstance(probe, Replay))
        extras = sum(probe.is_extra for probe in probes)
        verdicts: dict[tuple[int, ...], Verdict] = {}
        rows = self._rows(drafts, probes)
        for row in set(rows):
            wrong, doubts, failed = [0.0, 0.0], [0.0], []
            for pair in zip(probes, row, strict=True):
                if (judgement := self._judged.get(pair)) is None:
                    judgement = self._judged[pair] = pair[0].judge(self._answers[pair[1]])
                if judgement.wrong:
                    wrong[pair[0].is_extra] += judgement.wrong
                    failed.append(pair[0])
                doubts.append(judgement.doubt)
            # One right change, such as to a counter, may alter how every game ends.
            doubt = max(doubts) + (sum(doubts) - max(doubts)) / 4
            shares = wrong[0] / max(len(probes) - extras, 1), wrong[1] / max(extras, 1)
            verdicts[row] = Verdict(*shares, doubt, failed, row)
        return [verdicts[row] for row in rows]

    def coverage(self, draft: Draft, probes: Sequence[Probe]) -> list[TrialMeasure]:
        """Return which lines each probe runs. The list ends early if probes have to be stopped."""
        return self._measure(self._writer.write_with_marks(draft), probes)

    def always_crashes(self, verdict: Verdict) -> bool:
        return all(self._answers[number].fault for number in verdict.answers)

    def _learn_from_right(self, right: Draft) -> None:
        """Note the replies of a right draft, and drop the calls that even that draft fails here."""
        calls = [probe for probe in self.probes if isinstance(probe, Call)]
        failed = set(self.screen([right], calls)[0].failed)
        self._extra = () if any(call.is_extra for call in failed) else self._extra
        if any(probe not in failed for probe in self.probes if not probe.is_extra):
            self.probes = [probe for probe in self.probes if probe not in failed]
        replays = [probe for probe in self.probes if isinstance(probe, Replay)]
        answers = [self._answers[number] for number in self._rows([right], replays)[0]]
        own = self.screen([self.own], replays)[0].failed
        # A game that draws another secret cannot show how the student's game should go.
        judged = [(r, r.judge(answer)) for r, answer in zip(replays, answers, strict=True)]
        if all(not j.wrong and (r in own or j.doubt < 0.5) for r, j in judged):
            for replay, answer in zip(replays, answers, strict=True):
                replay.learn(answer, is_right=True)
            self._judged.clear()

    def _set_limits(self, drafts: Sequence[Draft]) -> None:
        """Limit each call to several times what these drafts need, or what its size suggests."""
        measures = [m for d in drafts for m in self._measure(self._writer.write(d), self.probes)]
        ended = [measure for measure in measures if not measure.is_stopped]
        sizes = [_steps_for(probe) for probe in self.probes if isinstance(probe, Call)]
        is_unknown = len(drafts) == 1 and not any(measure.steps for measure in ended)
        fewest = _MOST_STEPS // 10 if is_unknown and max(sizes, default=0) < 200 else _FEWEST_STEPS
        self._most_steps = max([fewest, *sizes, *(4 * measure.steps for measure in ended)])
        self._seconds = min(_CALL_SECONDS, max([0.06, *(8 * m.seconds for m in ended)]))

    def _measure(self, version: list[str], probes: Sequence[Probe]) -> list[TrialMeasure]:
        replies = self._send([version], probes, measures=True)
        return [measure for reply in replies for measure in reply.measured]

    def _rows(self, drafts: Sequence[Draft], probes: Sequence[Probe]) -> list[tuple[int, ...]]:
        """Return the numbers of each draft's answers: first to the calls, then to the replays."""
        rows: list[tuple[int, ...]] = [()] * len(drafts)
        counts = [sum(isinstance(probe, kind) for probe in probes) for kind in (Call, Replay)]
        replies = self._send(list(map(self._writer.write, drafts)), probes) if drafts else []
        for reply, count in zip(replies, filter(None, counts), strict=False):
            numbers, padding = list(map(self._number_of, reply.answers)), (0,) * count
            new = [(*[numbers[place] for place in row], *padding)[:count] for row in reply.rows]
            new += [padding] * (len(drafts) - len(new))
            rows = [row + more for row, more in zip(rows, new, strict=False)]
        return rows

    def _number_of(self, answer: TrialAnswer) -> int:
        """Return an answer's index in `_answers`, and add the answer there if it is new."""
        key = repr((answer.value, answer.printed, answer.fault))
        if (number := self._numbers.setdefault(key, len(self._answers))) == len(self._answers):
            self._answers.append(answer)
        return number

    def _send(
        self, versions: list[list[str]], probes: Sequence[Probe], measures: bool = False
    ) -> list[TrialReply]:
        """Send the calls and then the replays, if there are any. A lost reply has no rows."""
        replies = []
        size = sum(map(len, {text for version in versions for text in version}))
        for kind, name in ((Call, "calls"), (Replay, "replays")):
            if chosen := [probe for probe in probes if isinstance(probe, kind)]:
                settings = versions, self.is_program, self._most_steps, self._seconds
                options: dict[str, Any] = {name: [probe.sent for probe in chosen]}
                replies.append(self._request(TryVersions(*settings, measures=measures, **options)))
                each = _VERSION_WORK + sum(probe.work for probe in chosen)
                self.work += len(versions) * each + size * _CHARACTER_WORK
        return replies

    def _request(self, request: Request[TrialReply]) -> TrialReply:
        self._link.begin("repair", hidden=not self._harness.public_only)
        try:
            reply = self._link.send(request, Evidence())
        except Failure:
            reply = TrialReply([], [])
        finally:
            self._link.end()
        self.work += _MESSAGE_WORK + reply.steps * _STEP_WORK
        is_sound = all(0 <= place < len(reply.answers) for row in reply.rows for place in row)
        return reply if is_sound else TrialReply([], [])

    def _run(
        self, draft: Draft, checks: Sequence[Check]
    ) -> Iterable[tuple[Check, Failure | None, TrialLink, int]]:
        """Yield each check with its failure, its link and the index of its first request there.

        The checks share a link, and so their work, until it holds objects or loses its process.
        """
        waiting, version = list(checks), self._writer.write(draft)
        while waiting:
            loaded = self._request(UseVersion([version], self.is_program, _MOST_STEPS))
            with closing(TrialLink(self._link, draft, self._limits)) as link:
                link.set_time_limit(_CALL_SECONDS)
                try:
                    while waiting and not (link.remote.handles or link.lost_processes):
                        check, first = waiting.pop(0), len(link.connection.exchanges)
                        link.compared.clear()
                        failure = _failure_of(check, link) if loaded.rows else Failure(Evidence())
                        made = [work_of(*pair) for pair in link.connection.exchanges[first:]]
                        self.work += _RULE_WORK + len(made) * _MESSAGE_WORK + 2 * sum(made)
                        yield check, failure, link, first
                finally:
                    self._harness.checks.end_fixtures()
                    self._link.lost_processes += link.lost_processes

    def _learn(self, draft: Draft, checks: Sequence[Check]) -> bool:
        """Return whether a draft passes the checks. If not, add a probe that it fails."""
        with closing(self._run(draft, checks)) as runs:  # type: ignore[type-var]
            for check, failure, link, first in runs:
                if failure:
                    self._checks.sort(key=lambda other: other is not check)
                    calls = _calls_from(link, _MOST_FROM_A_BATCH)
                    replays = _failed_replays(link, first, failure, bool(self._right))
                    break
            else:
                return True
        calls = calls[-_MOST_FROM_A_BATCH:]
        self._most_steps = max([self._most_steps, *(_steps_for(call) for call in calls)])
        if failed := self.screen([draft], calls)[0].failed:
            self.probes += _spread(failed, 3)
            return False
        quick = (replay for replay in replays if replay.work < _SLOWEST_REPLAY)
        if replay := next((one for one in quick if self._shows_a_fault(one, draft)), None):
            self._add_replay(replay, draft, is_right=False)
        return False

    def _shows_a_fault(self, replay: Replay, draft: Draft) -> bool:
        """Return whether a failing draft answers a replay otherwise than right code does.

        One case may not show what a rule has found in many, such as that a choice is not random.
        """
        if replay.is_game or not self._right:
            return True
        own, right = self._rows([draft, self._right], [replay])
        return own != right

    def _add_replay(self, replay: Replay, draft: Draft, is_right: bool) -> None:
        replay = next(
            (p for p in self.probes if p.sent == replay.sent and isinstance(p, Replay)), replay
        )
        replay.has_solution = bool(self._right)
        replay.learn(self._answers[self._rows([draft], [replay])[0][0]], is_right)
        self._judged = {pair: one for pair, one in self._judged.items() if pair[0] is not replay}
        if replay not in self.probes:
            self.probes.append(replay)


def _steps_for(call: Call) -> int:
    """Return how many rounds of loops a call may make. Larger arguments allow more."""
    return 8 * len(call.sent[1])


def _failure_of(check: Check, link: Link) -> Failure | None:
    try:
        return check(link)
    except GuesskitError:  # The check was not written for what this draft does.
        return Failure(Evidence())


def _calls_from(link: TrialLink, most: int) -> list[Call]:
    """Return up to `most` calls of each batch that the last check compared with the reference."""
    calls = []
    for cases, matcher, exchanges in link.compared:
        for request, reply in exchanges():
            if isinstance(reply, BatchReply) and len(reply.index) == len(cases) and not reply.holds:
                right = [replace(one, value=encoding.decode(one.value)) for one in reply.outcomes]
                for place in _spread(range(len(cases)), most):
                    expected: Outcome = right[reply.index[place]]
                    if can_be_probed(cases[place], expected):
                        seed = request.seed + place
                        calls.append(Call(request.name, cases[place], expected, matcher, seed))
    return calls


def _failed_replays(link: TrialLink, first: int, failure: Failure, has_right: bool) -> list[Replay]:
    """Return up to two quick ways to repeat a failed check on another draft.

    The first repeats only the case that the failure shows, and the second all the check's requests.
    A check of a random function judges many equal calls together, so one call's answer may be right
    by itself. The first is then left out, unless a right draft exists to compare that answer with.
    """
    exchanges, again = link.connection.exchanges, link.reruns.get(rerun_key(failure.evidence))
    # A check that asks nothing has used what an earlier one asked for.
    asked, end = exchanges[first:] or [*exchanges], len(exchanges)
    is_usable = has_right or not any(_repeats_a_call(request) for request, _ in asked)
    if again and is_usable and not (link.lost_processes or link.remote.handles):
        link.begin("repair", False)
        with suppress(Failure):
            again()
        link.end()
    return [
        Replay([request for request, _ in some], sees_variables=some is asked)
        for some in (exchanges[end:], asked)
        if some and not link.connection.has_used_callbacks
    ]


def _repeats_a_call(request: Request[Any]) -> bool:
    """Return whether a batch's first two calls are equal, as when a check tests randomness."""
    cases = encoding.unpack_cases(request.cases) if isinstance(request, CallBatch) else ()
    first = list(islice(cases, 2))
    return len(first) == 2 and first[0] == first[1]


def _passed_replays(link: TrialLink, first: int) -> list[Replay]:
    """Return a quick replay of what a check has passed: its longest game, or else all of it."""
    requests = [request for request, _ in link.connection.exchanges[first:]]
    games = [(r, p) for r in requests if type(r) is Play for p in r.plans if not p.follows]
    if games:
        request, plan = max(games, key=lambda game: len(game[1].entries))
        requests = [replace(request, plans=[plan])]
    replay = Replay(requests, sees_variables=False)
    is_usable = requests and replay.work < _SLOWEST_REPLAY / 2
    return [replay] if is_usable and not link.connection.has_used_callbacks else []


def _spread(items: Sequence[Any], count: int) -> list[Any]:
    """Return up to `count` items: the first few, which are simplest, and a sample of the rest."""
    if len(items) <= count:
        return list(items)
    few = (count + 2) // 3
    return [*items[:few], *random.Random(0).sample(items[few:], count - few)]
