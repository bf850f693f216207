"""A line to student code in a child process, which is started again if it dies."""

import json
import marshal
import signal
import time
from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from types import CodeType

from guesskit.checking.connection import Lost
from guesskit.errors import GuesskitError
from guesskit.program.program import Program, Slice
from guesskit.program.statements import Statement
from guesskit.runtime.runner import Ask, Message
from guesskit.sandbox.meter import OverQuota, Stalled
from guesskit.sandbox.processes import Child, Processes

_TIME_SIGNALS = {-getattr(signal, name, -99) for name in ("SIGVTALRM", "SIGXCPU")}
# The child's own timers say where the code was, so they get the first chance to stop it.
_GRACE_SECONDS = 1


@dataclass
class Setup:
    """What all of one submission's children share."""

    program: Program
    given_name: str
    given_code: CodeType
    # Statements that hung or killed a child. They are not run again for the next exercise.
    fatal: dict[Statement, Message] = field(default_factory=dict)


@dataclass(frozen=True)
class Lending:
    forms: dict[str, Message]  # for each lent helper, how a student may call it
    answer: Callable[[Message], bytes | None]


class InChild:
    def __init__(
        self,
        processes: Processes,
        setup: Setup,
        exercise: str,
        needed: Slice,
        limits: Message,
        lending: Lending | None = None,
    ) -> None:
        self.load_problems: dict[Statement, Message] = {}
        self._processes, self._setup, self._exercise = processes, setup, exercise
        self._needed, self._limits, self._lending = needed, limits, lending
        self._child: Child | None = None
        self._is_ready = False  # whether the child is confined, and student code may have run
        self._step: int | None = None

    def request(self, message: Message, answer: Ask | None = None) -> Message:
        while self._child is None:
            self._load()
        return self._exchange(message, answer)

    def place(self, file: str, line: int, function: str) -> tuple[str, str]:
        return self._setup.program.place(file, line)

    def depends_on(self) -> Collection[str]:
        return self._needed.names

    def close(self) -> int:
        if self._child is None:
            return 0
        status, self._child = self._child.end(), None
        return status

    def _load(self) -> None:
        # With a right helper put in, a statement that hung before may work.
        fatal = self.load_problems if self._lending else self._setup.fatal
        statements = [s for s in self._needed.statements if s not in fatal]
        self._child = self._processes.start(
            with_numpy=any(s.module[0] == "numpy" for s in statements)
        )
        self._step, self._is_ready = None, False
        request = {
            "op": "load",
            "name": self._exercise,
            "steps": [{"kind": s.kind, "code": s.code, "binds": list(s.binds)} for s in statements],
            "lent": self._lending.forms if self._lending else {},
            "given_name": self._setup.given_name,
            "given_code": self._setup.given_code,
            "limits": self._limits,
        }
        try:
            reply = self._exchange(request, None)
            problems = {statements[int(i)]: dict(p) for i, p in reply["problems"].items()}
        except Lost as lost:
            if self._step is None or not 0 <= self._step < len(statements):
                raise
            fatal[statements[self._step]] = lost.problem
            return
        except (LookupError, TypeError, ValueError, AttributeError):
            raise self._lose("garbled") from None
        fatal |= {s: p for s, p in problems.items() if p.get("kind") in ("time", "memory")}
        self.load_problems |= problems | {
            s: fatal[s] for s in self._needed.statements if s in fatal
        }

    def _exchange(self, message: Message, answer: Ask | None) -> Message:
        assert self._child is not None
        limits = message["limits"]
        idle = limits["call_seconds"] + _GRACE_SECONDS
        self._child.allow(idle, limits["rule_seconds"] + idle)
        outgoing: bytes | None = marshal.dumps(message)
        answering = 0.0  # what lent helpers compute here counts against the student too
        while True:
            try:
                if outgoing is not None:
                    self._child.send(outgoing)
                [(kind, content)] = json.loads(self._child.receive()).items()
            except Stalled:
                raise self._lose("time") from None
            except OverQuota:
                raise self._lose("quota") from None
            except (EOFError, OSError):
                raise self._lose("crash") from None
            except (ValueError, AttributeError, RecursionError):
                raise self._lose("garbled") from None
            outgoing = None
            if not self._is_ready:
                if kind != "ready":  # no fault of the student's, so it must not become a grade
                    self.close()
                    name = self._setup.given_name
                    raise GuesskitError(f"The sandbox with {name} could not be set up: {content}")
                self._is_ready = True
            elif kind == "step" and type(content) is int:
                self._step = content
            elif kind == "reply" and isinstance(content, dict):
                return content
            elif kind == "ask" and isinstance(content, dict):
                started = time.process_time()
                outgoing = marshal.dumps(self._answer(content, answer))
                answering += time.process_time() - started
                if answering > idle:
                    raise self._lose("time")
            else:
                raise self._lose("garbled")

    def _answer(self, question: Message, answer: Ask | None) -> bytes | str | None:
        if "helper" in question:
            return self._lending.answer(question) if self._lending else None
        return answer(question) if answer else None

    def _lose(self, kind: str) -> Lost:
        status = self.close()
        return Lost({"kind": "time" if status in _TIME_SIGNALS else kind, "stack": []})
