"""Define the quick tests that rule out most edits, so that few need a run of the real rules.

A probe is one call whose right answer is known, or a replay of a check's own requests. A probe
can rule an edit out, but only the rules can accept one.
"""

import marshal
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from guesskit.checking.api.cases import named_in
from guesskit.checking.api.comparison import holds_objects
from guesskit.checking.api.rule_calls import Matcher
from guesskit.runtime import encoding, protocol
from guesskit.runtime.protocol import Outcome, Play, Request, TrialAnswer
from guesskit.runtime.trials import RAISES

WRONG, CRASH = 1.0, 1.25  # These are the weights of a failed probe. A crash is a little worse.
# These are estimates of seconds. The search counts its work by them, and not by a clock, so that
# it finds the same repair on any machine.
_CALL_WORK, _BYTE_WORK, _REQUEST_WORK, _GAME_WORK, _ENTRY_WORK = 3e-6, 2e-8, 1e-4, 8e-5, 6e-6


class Judgement(NamedTuple):
    """This is what one probe says of one answer.

    `wrong` is 0, `WRONG` or `CRASH`. If the probe cannot tell, `doubt` is added to the edit's cost.
    """

    wrong: float = 0
    doubt: float = 0


@dataclass(eq=False)
class Call:
    """This is a call with its right answer. An extra call is one that the rules do not make."""

    name: str
    case: tuple[Any, ...]
    expected: Outcome
    matcher: Matcher
    seed: int = 0
    is_extra: bool = False

    def __post_init__(self) -> None:
        packed = marshal.dumps(((*self.case,), named_in(self.case)), 2)
        self.sent = self.name, packed, self.seed, self.matcher.unchanged
        self.work = _CALL_WORK + _BYTE_WORK * len(packed)

    def judge(self, answer: TrialAnswer) -> Judgement:
        if answer.fault:
            return Judgement(CRASH)
        with suppress(LookupError, TypeError, ValueError, AttributeError, RecursionError):
            value, printed = encoding.decode(answer.value), (answer.printed, self.expected.printed)
            if self.matcher.accepts(self.case, value, self.expected.value, printed):
                return Judgement()
        return Judgement(WRONG)


def can_be_probed(case: tuple[Any, ...], expected: Outcome) -> bool:
    """Return whether a call takes plain data, and returns data."""
    is_plain = encoding.is_plain([*case, *named_in(case).values()])
    return is_plain and not (expected.problem or holds_objects(expected.value))


class Replay:
    """This repeats some requests of a check. The same replies must get the same verdict.

    New replies may be right or wrong. They are likelier to be right if each request ends as it does
    for code that passes.
    """

    is_extra = False
    # Without a right solution, nothing shows how a repaired game ends, so endings count for less.
    has_solution = False

    def __init__(self, requests: Sequence[Request[Any]], sees_variables: bool) -> None:
        """With `sees_variables`, the verdict may depend on a game's variables, like its secret."""
        self.sent = list(map(protocol.pack, requests))
        self.work = sum(map(work_of, requests))
        self.is_game = any(isinstance(r, Play | protocol.PlayProgram) for r in requests)
        self._part = 3 if sees_variables else 2  # This picks a digest from `TrialRunner._replay`.
        self._right, self._wrong = set[object](), set[object]()
        self._right_endings, self._wrong_endings = set[object](), Counter[object]()
        self._wrong_last_turns, self._harmless_faults = set[object](), {""}

    def learn(self, answer: TrialAnswer, is_right: bool) -> None:
        """Note the answer of some code that is known to pass these requests, or to fail them."""
        if not isinstance(digests := answer.value, list):
            return
        if is_right:
            self._right.add(digests[self._part])
            self._right_endings.add(digests[0])
            self._harmless_faults.add(answer.fault)
        else:
            self._wrong.add(digests[self._part])
            self._wrong_endings[digests[0]] += 1
            self._wrong_last_turns.update(digests[1:2] if self._part == 2 else ())

    def judge(self, answer: TrialAnswer) -> Judgement:
        """Compare an answer with those that are known. A new one gets a heuristic doubt."""
        is_fault = answer.fault not in self._harmless_faults
        may_be_wanted = answer.fault.startswith(RAISES) and not self._right
        if not isinstance(answer.value, list) or (is_fault and not may_be_wanted):
            return Judgement(CRASH)
        ending, last_turn, replies = *answer.value[:2], answer.value[self._part]
        if replies in self._wrong or replies in self._right:
            return Judgement(WRONG * (replies in self._wrong))
        if is_fault:
            return Judgement(doubt=1 if answer.fault.endswith("ValueError") else 4)
        if not self._wrong:  # The student's code passes this, so a repair changes little in it.
            same, other = (0.05, 0.6) if self.has_solution else (0.02, 0.1)
            return Judgement(doubt=same if ending in self._right_endings else other)
        if last_turn in self._wrong_last_turns:
            return Judgement(doubt=3)
        if self._right_endings:
            return Judgement(doubt=0.1 if ending in self._right_endings else 2.5)
        each, most = (0.3, 1.5) if self.has_solution else (0.15, 0.55)
        return Judgement(doubt=min(0.1 + each * self._wrong_endings[ending], most))


Probe = Call | Replay


def work_of(request: Request[Any], reply: protocol.Reply | None = None) -> float:
    """Estimate the seconds that a request takes, apart from the student's loops."""
    if isinstance(request, Play):
        return _REQUEST_WORK + sum(_GAME_WORK + _ENTRY_WORK * len(p.entries) for p in request.plans)
    size, calls = len(getattr(request, "cases", b"")), len(getattr(reply, "index", ()))
    return _REQUEST_WORK + 10 * _BYTE_WORK * size + 2 * _CALL_WORK * calls


def as_played(request: Request[Any], reply: protocol.Reply) -> Request[Any]:
    """Return a request in which each interactive game is replaced by the entries that it got."""
    if not (isinstance(request, Play) and isinstance(reply, protocol.PlayReply)):
        return request
    plans = [
        replace(plan, entries=game.keys, interactive=False, literal=True)
        if plan.interactive
        else plan
        for plan, game in zip(request.plans, reply.games, strict=False)
    ]
    return replace(request, plans=plans)
