"""Lend the reference's helpers to student code, from a sandbox of their own."""

import ast
import hashlib
import re
from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property
from typing import Any

from guesskit.checking.backends.child_process import LoadedProgram, ProcessSetup
from guesskit.checking.backends.connection import ProcessLost
from guesskit.course.model import Exercise
from guesskit.program.program import Program
from guesskit.runtime import encoding
from guesskit.runtime.runner import Ask, Message
from guesskit.sandbox.child import ChildProcess

# A helper that uses nothing but these gives the same answer to the same call.
_PURE_MODULES = {"bisect", "cmath", "collections", "copy", "decimal", "fractions", "functools"}
_PURE_MODULES |= {"guesskit", "heapq", "itertools", "math", "operator", "re", "string", "typing"}
_IMPURE_NAMES = {"open", "input", "print", "eval", "exec", "globals", "__import__"}
_MOST_KEPT_BYTES = 16_000_000


class Lender:
    """One stage's reference, as the source of lent helpers for a whole class."""

    def __init__(
        self, stage: str, setup: ProcessSetup, program: Program, with_given: Program
    ) -> None:
        """`with_given` is the reference together with the stage's given.py."""
        self.stage, self.host = stage, LoadedProgram(setup, program, forks=True)
        self.replies: dict[bytes, Message] = {}  # by the digest of a call, with its seed and files
        self.room = _MOST_KEPT_BYTES
        self._graph = with_given.graph
        self._ahead: dict[str, Message] = {}  # by exercise

    def form(
        self, helper: Exercise, exercise: Exercise, requests: Sequence[Message]
    ) -> Message | None:
        """Return what a student's process needs to borrow `helper`, or None if it cannot."""
        if helper.kind == "variable":
            found = self._ask(op="use", action="look_up", arguments=[helper.name, False])
            is_data = isinstance(found.get("value"), list) and found["value"] and not found["holds"]
            return {"value": found["value"][0]} if is_data else None
        if helper.kind != "function":
            return None
        is_pure = self._is_pure(helper.name)
        answers = self._answers_ahead(exercise, requests).get(helper.name, {}) if is_pure else {}
        form = {"stage": self.stage, "or_globals": helper.or_globals, "is_pure": is_pure}
        return {**form, "answers": answers}

    def shares_state(self, helper: str) -> bool:
        """Return whether the helper depends on a variable that changes, or on matplotlib."""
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

    def _answers_ahead(self, exercise: Exercise, requests: Sequence[Message]) -> Message:
        """Return what the exercise's reference asks its helpers, with the answers."""
        if exercise.name not in self._ahead:
            found = self._ask(op="rehearse", helpers=exercise.uses, requests=requests)
            self._ahead[exercise.name] = {
                helper: {call.encode("latin-1"): value.encode("latin-1") for call, value in pairs}
                for helper, pairs in found.get("answers", {}).items()
            }
        return self._ahead[exercise.name]

    def _ask(self, **message: object) -> Message:
        usual = {"limits": self.host.setup.limits, "named": {"dict": []}, "seed": 0}
        with suppress(ProcessLost):
            request = {**usual, "names": [], "or_globals": {}, **message}
            return self.host.exchange(self.host.lease(), request)
        return {}


class LentHelpers:
    """The helpers that are lent for one run of an exercise's rules."""

    def __init__(
        self,
        exercise: Exercise,
        helpers: Sequence[tuple[Lender, Exercise]],
        requests: Sequence[Message],
    ) -> None:
        forms = {helper.name: lender.form(helper, exercise, requests) for lender, helper in helpers}
        self.forms = {name: form for name, form in forms.items() if form}
        # Whether the run may have gone otherwise than with the helpers in the student's own file.
        functions = [(lender, h.name) for lender, h in helpers if h.kind == "function"]
        shares_state = any(lender.shares_state(name) for lender, name in functions)
        self.is_inexact = shares_state or len(self.forms) < len(forms)
        self._lenders = {lender.stage: lender for lender, _ in helpers}
        self._children: dict[str, ChildProcess] = {}  # by stage

    def relay(self, question: Message, limits: Message, back: Ask) -> Message:
        """Pass a call on to a lent helper. `back` takes what the helper asks of student code."""
        lender, message = self._lenders[question["stage"]], question["relay"]
        call = encoding.marshalled(message) or b""
        if (key := hashlib.sha256(call).digest()) in lender.replies:
            return lender.replies[key]
        child = self._children.get(lender.stage)
        if not child or child.status is not None:
            child = self._children[lender.stage] = lender.host.lease()
        asked: list[Message] = []

        def ask_back(question: Message) -> Any:
            asked.append(question)
            return back(question)

        request = {"op": "lend", "limits": limits, "stage": lender.stage, "helpers": [*self.forms]}
        try:
            found = lender.host.exchange(child, {**request, "message": message}, ask_back)
        except ProcessLost as lost:
            self.is_inexact = True
            return {"stopped": lost.problem["kind"]}
        reply: Message = found["message"]
        self.is_inexact |= bool(reply["inexact"] or message.get("inexact"))
        self.is_inexact |= found["overran"] and "stopped" not in reply
        # Only a reply that holds data alone, and depends on the call alone, serves another student.
        sent = encoding.marshalled(reply) or b""
        is_data = message["action"] == "helper" and not re.search(b"mine|yours", call + sent)
        if is_data and not (asked or self.is_inexact or "stopped" in reply) and lender.room > 0:
            lender.replies[key], lender.room = reply, lender.room - len(sent) - 500
        return reply
