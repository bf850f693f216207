"""Lend the reference's helpers to student code, from a sandbox of their own.

This is the checking process's part. `runtime/lending.py` is what runs in the two sandboxes.
"""

import ast
import hashlib
from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property

from guesskit.checking.backends.child_process import LoadedProgram, ProcessSetup
from guesskit.checking.backends.connection import ProcessLost
from guesskit.course.model import Exercise
from guesskit.program.program import Program
from guesskit.runtime.protocol import (
    Action,
    Answerer,
    HelperMessage,
    LentHelper,
    R,
    Rehearse,
    Request,
    RunLimits,
    ServeHelper,
    pack,
)
from guesskit.sandbox.child import ChildProcess

# A helper that uses nothing but these gives the same answer to the same call.
_PURE_MODULES = {"bisect", "cmath", "collections", "copy", "decimal", "fractions", "functools"}
_PURE_MODULES |= {"guesskit", "heapq", "itertools", "math", "operator", "re", "string", "typing"}
_IMPURE_NAMES = {"open", "input", "print", "eval", "exec", "globals", "__import__"}
_MAX_KEPT_BYTES = 16_000_000


class Lender:
    """A lender runs one stage's reference, as the source of lent helpers for a whole class."""

    def __init__(
        self, stage: str, setup: ProcessSetup, program: Program, with_given: Program
    ) -> None:
        """Prepare to run the reference `program`. `with_given` adds the stage's given.py to it."""
        self.stage, self.reference = stage, LoadedProgram(setup, program, forks=True)
        self.replies: dict[bytes, HelperMessage] = {}  # The key is the digest of a call.
        self.room = _MAX_KEPT_BYTES
        self._graph = with_given.graph
        self._rehearsed: dict[str, dict[str, dict[bytes, bytes]]] = {}

    def lend(
        self, helper: Exercise, exercise: Exercise, requests: list[bytes]
    ) -> LentHelper | None:
        """Return what a student's process needs to borrow `helper`, or None if it cannot be lent.

        `requests` are those that the exercise's checks made of the reference.
        """
        name = helper.name
        if helper.kind == "variable":
            reply = self._send(Action("look_up", [name, False]))
            if reply and isinstance(reply.value, list) and reply.value and not reply.holds:
                return LentHelper(name, self.stage, is_variable=True, value=reply.value[0])
        if helper.kind != "function":
            return None
        lent = LentHelper(name, self.stage, or_globals=helper.or_globals)
        if self._is_pure(name):
            lent.is_pure, lent.answers = True, self._rehearse(exercise, requests).get(name, {})
        return lent

    def shares_state(self, helper: str) -> bool:
        """Tell whether the helper depends on a variable that changes, or on matplotlib."""
        names = self._graph.involved(helper)
        return bool(names & self._changing) or "matplotlib" in self._imports(helper)

    @cached_property
    def _changing(self) -> set[str]:
        statements = self._graph.statements
        written = set[str]().union(*(f.writes for s in statements for f in s.names.functions))
        return written.difference(*(s.binds for s in statements if isinstance(s.node, ast.Import)))

    def _imports(self, helper: str) -> set[str]:
        statements = self._graph.affecting(self._graph.involved(helper))
        scopes = [n for s in statements for n in (s.names, *(f.names for f in s.names.functions))]
        return {name.partition(".")[0] for scope in scopes for name in scope.imports}

    def _is_pure(self, helper: str) -> bool:
        if self.shares_state(helper) or self._graph.involved(helper) & _IMPURE_NAMES:
            return False
        return self._imports(helper) <= _PURE_MODULES

    def _rehearse(self, exercise: Exercise, requests: list[bytes]) -> dict[str, dict[bytes, bytes]]:
        """Return for each helper the calls that the exercise's reference makes, with answers."""
        if exercise.name not in self._rehearsed:
            reply = self._send(Rehearse(exercise.uses, requests))
            self._rehearsed[exercise.name] = {
                helper: {call.encode("latin-1"): pairs[call].encode("latin-1") for call in pairs}
                for helper, pairs in (reply.answers.items() if reply else ())
            }
        return self._rehearsed[exercise.name]

    def _send(self, request: Request[R]) -> R | None:
        request.limits = self.reference.setup.limits
        with suppress(ProcessLost):
            return self.reference.exchange(self.reference.take_process(), request)
        return None


class LentHelpers:
    """These helpers are lent to student code for one run of an exercise's rules."""

    def __init__(
        self, exercise: Exercise, wanted: Sequence[tuple[Lender, Exercise]], requests: list[bytes]
    ) -> None:
        lent = [lender.lend(helper, exercise, requests) for lender, helper in wanted]
        self.helpers = [helper for helper in lent if helper]
        # A run is inexact if it may differ from one with the helpers in the student's own file.
        self.is_inexact = None in lent or any(
            lender.shares_state(helper.name)
            for lender, helper in wanted
            if helper.kind == "function"
        )
        self._lenders = {lender.stage: lender for lender, _ in wanted}
        self._children: dict[str, ChildProcess] = {}  # Each lending stage has a child.

    def relay(self, call: HelperMessage, limits: RunLimits, ask_student: Answerer) -> HelperMessage:
        """Pass student code's call on to a lent helper, and return the result, perhaps cached.

        `ask_student` is called if the helper needs student code meanwhile, as for a callback.
        """
        lender, packed, has_asked = self._lenders[call.stage], pack(call, as_key=True), False
        if (key := hashlib.sha256(packed).digest()) in lender.replies:
            return lender.replies[key]
        child = self._children.get(call.stage)
        if not child or child.status is not None:
            child = self._children[call.stage] = lender.reference.take_process()

        def answer(question: HelperMessage) -> object:
            nonlocal has_asked
            has_asked = True
            return ask_student(question)

        request = ServeHelper(call, [helper.name for helper in self.helpers], limits=limits)
        try:
            reply = lender.reference.exchange(child, request, answer)
        except ProcessLost as lost:
            self.is_inexact = True
            return HelperMessage(call.stage, stopped=lost.problem.kind)
        self.is_inexact |= reply.inexact or call.inexact or (reply.overran and not reply.stopped)
        # Another student may get this reply only if it is data, and depends on the call alone.
        result = pack(reply)
        has_proxies = any(tag in text for tag in (b"mine", b"yours") for text in (packed, result))
        is_reusable = not (has_proxies or has_asked or self.is_inexact or reply.stopped)
        if call.action == "helper" and is_reusable and lender.room > 0:
            lender.replies[key], lender.room = reply, lender.room - len(result) - 500
        return reply
