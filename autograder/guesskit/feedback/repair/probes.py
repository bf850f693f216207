"""Define the quick tests that rule out most edits, so that few need a run of the real rules.

A probe is one call whose right answer is known, or a replay of a check's own requests. A probe
can rule an edit out, but only the rules can accept one.
"""

import marshal
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any

from guesskit.checking.api.cases import named_in
from guesskit.checking.api.comparison import holds_objects
from guesskit.checking.api.rule_calls import Matcher
from guesskit.runtime import encoding, protocol
from guesskit.runtime.protocol import Outcome, Play, Request, TrialAnswer

# A probe gives an answer a penalty. One below `WRONG` says how unlikely the answer is to be right.
WRONG, CRASH = 1.0, 1.25
# These are estimates of seconds. The search counts its work by them, and not by a clock, so that
# it finds the same repair on any machine.
_CALL_WORK, _BYTE_WORK, _REQUEST_WORK, _GAME_WORK, _ENTRY_WORK = 3e-6, 2e-8, 1e-4, 8e-5, 6e-6


@dataclass(eq=False)
class Call:
    """This is a call with its right answer. An extra call is one that the rules do not make."""

    name: str
    case: tuple[Any, ...]
    expected: Outcome
    matcher: Matcher
    seed: int = 0
    is_extra: bool = False
    penalties: dict[int, float] = field(default_factory=dict)  # The key is an answer's number.

    def __post_init__(self) -> None:
        packed = marshal.dumps(((*self.case,), named_in(self.case)), 2)
        self.sent = self.name, packed, self.seed, self.matcher.unchanged
        self.work = _CALL_WORK + _BYTE_WORK * len(packed)

    def penalty(self, number: int, answer: TrialAnswer) -> float:
        if number not in self.penalties:
            is_right, printed = False, (answer.printed, self.expected.printed)
            with suppress(LookupError, TypeError, ValueError, AttributeError, RecursionError):
                value = encoding.decode(answer.value)
                is_right = self.matcher.accepts(self.case, value, self.expected.value, printed)
            self.penalties[number] = CRASH if answer.fault else 0 if is_right else WRONG
        return self.penalties[number]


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

    def __init__(self, requests: Sequence[Request[Any]], sees_variables: bool) -> None:
        """With `sees_variables`, the verdict may depend on a game's variables, like its secret."""
        self.sent = list(map(protocol.pack, requests))
        self.work = sum(map(work_of, requests))
        self._part = 2 if sees_variables else 1
        self._right, self._wrong, self._endings = set[object](), set[object](), set[object]()
        self._harmless_faults = {""}

    def learn(self, answer: TrialAnswer, is_right: bool) -> None:
        """Note the answer of some code that is known to pass these requests, or to fail them."""
        if isinstance(digests := answer.value, list):
            (self._right if is_right else self._wrong).add(digests[self._part])
            if is_right:
                self._endings.add(digests[0])
                self._harmless_faults.add(answer.fault)

    def penalty(self, number: int, answer: TrialAnswer) -> float:
        if answer.fault not in self._harmless_faults or not isinstance(answer.value, list):
            return CRASH
        ending, replies = answer.value[0], answer.value[self._part]
        if replies in self._wrong or replies in self._right:
            return WRONG if replies in self._wrong else 0
        return 0.1 if ending in self._endings else 0.7 if self._endings else 0.3


Probe = Call | Replay


def work_of(request: Request[Any]) -> float:
    """Estimate the seconds that a request takes, apart from the student's loops."""
    if isinstance(request, Play):
        return _REQUEST_WORK + sum(_GAME_WORK + _ENTRY_WORK * len(p.entries) for p in request.plans)
    return _REQUEST_WORK + 10 * _BYTE_WORK * len(getattr(request, "cases", b""))


def as_played(request: Request[Any], reply: protocol.Reply) -> Request[Any]:
    """Return a request that types what a check has typed in reply to a game's questions."""
    if not (isinstance(request, Play) and isinstance(reply, protocol.PlayReply)):
        return request
    plans = [
        replace(plan, entries=game.keys, interactive=False, literal=True)
        if plan.interactive
        else plan
        for plan, game in zip(request.plans, reply.games, strict=False)
    ]
    return replace(request, plans=plans)
