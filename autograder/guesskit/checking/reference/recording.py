"""The reference's replies as a pack keeps them: recorded when it is built, and played back."""

import hashlib
import json
from collections import Counter
from collections.abc import Callable, Iterable
from functools import lru_cache
from typing import Any

from guesskit._util.errors import GuesskitError
from guesskit.checking.api.values import value_key
from guesskit.checking.backends.connection import Connection
from guesskit.course.model import Course, Stage, StageFacts
from guesskit.course.pack import RECORDED_FILE, read_stage_file
from guesskit.runtime import encoding
from guesskit.runtime.encoding import unpack_cases
from guesskit.runtime.protocol import (
    Action,
    ActionReply,
    Answerer,
    BatchReply,
    CallBatch,
    Outcome,
    Play,
    PlayProgram,
    Reply,
    Request,
    reader_for,
    reply_type,
)

# They tell of the reference's own lines and variables, or of this one run.
_LEFT_OUT = {"stack", "known", "overwritten", "variables", "values"}
_LEFT_OUT |= {"files", "overran", "refused", "took", "trace"}
_FIRST_LETTER = 0xC0  # an index is stored as one character, from here up


class Recording:
    """Stores the reference's recorded replies.

    `answers` holds the results of batches of calls with plain values, whichever test made them.
    `replies` holds every other reply.
    """

    def __init__(self, answers: dict[str, Any], replies: dict[str, Any]) -> None:
        self.answers, self.replies = answers, replies

    def keep_answers(self, who: str, cases: bytes, reply: BatchReply) -> bool:
        """Store a batch's answers. Return False if the same calls already have other answers."""
        found = {
            "distinct": [outcome.value for outcome in reply.outcomes],
            "index": "".join(chr(_FIRST_LETTER + place) for place in reply.index),
        }
        return bool(self.answers.setdefault(f"{who} {_name_of(cases)}", found) == found)

    def answers_to(self, who: str, cases: bytes) -> BatchReply | None:
        if (found := self.answers.get(f"{who} {_name_of(cases)}")) is None:
            return None
        index = [ord(letter) - _FIRST_LETTER for letter in found["index"]]
        return BatchReply(list(map(Outcome, found["distinct"])), index)

    def as_json(self, mistakes: Iterable[object], **others: object) -> str:
        """Return the tape as JSON, with one entry per line so that course changes diff well."""
        parts = ['"mistakes": [\n' + ",\n".join(map(_json, mistakes)) + "\n]"]
        parts += [f'"{name}": {_json(value)}' for name, value in others.items() if value]
        tables = {"replies": self.replies} if self.replies else {}
        for name, kept in {**tables, "answers": self.answers}.items():
            entries = (f"{_json(key)}: {_json(value)}" for key, value in sorted(kept.items()))
            parts.append(f'"{name}": {{\n' + ",\n".join(entries) + "\n}")
        return "{" + ",\n".join(parts) + "}\n"


class Recorder(Connection):
    """Records the reference's replies, or plays them back if there is no connection to it."""

    def __init__(
        self, tape: Recording, test: Callable[[], str], line: Connection | GuesskitError
    ) -> None:
        """Record from the connection `line`, or play back `tape` if `line` is an error.

        A pack passes the error that reports a reply missing from the tape.
        """
        self._tape, self._test, self._line = tape, test, line
        self._times: Counter[str] = Counter()

    def request(self, request: Any, answer: Answerer | None = None) -> Any:
        asked = f"{self._test()} {_digest(request)}"
        self._times[asked] += 1
        key, tape = f"{asked} {self._times[asked]}", self._tape
        is_plain = isinstance(request, CallBatch) and not (request.keywords or request.printed)
        if isinstance(self._line, GuesskitError):
            if key in tape.replies:
                kind: Any = reply_type(request)
                return reader_for(kind)(tape.replies[key])
            found = tape.answers_to(request.name, request.cases) if is_plain else None
            return found or self._from_old_pack(request, self._line)
        reply = self._line.request(request, answer)
        is_plain = is_plain and not reply.holds and reply.files is None
        is_plain = is_plain and not any(outcome.problem for outcome in reply.outcomes)
        if not (is_plain and tape.keep_answers(request.name, request.cases, reply)):
            tape.replies.setdefault(key, json.loads(json.dumps(reply, default=_fields_to_keep)))
        return reply

    def _from_old_pack(self, request: Request[Any], unrecorded: GuesskitError) -> Reply:
        """Look up a reply in the form in which a pack of guesskit 0.1 recorded it.

        Those packs recorded some batches call by call, and some calls as batches.
        """
        if isinstance(request, CallBatch):
            outcomes, keywords = [], iter(request.keywords or ())
            for case in unpack_cases(request.cases):
                values = case if request.keywords else list(map(encoding.encode, case))
                count = len(values) - len(names := next(keywords, []))
                named = dict(zip(names, values[count:], strict=True))
                arguments = [{"name": request.name}, *values[:count]]
                outcomes.append(self.request(Action("call", arguments, named, files=request.files)))
            return BatchReply(outcomes, list(range(len(outcomes))), holds=True)
        if isinstance(request, Action) and request.action == "look_up":
            return ActionReply([])  # They recorded no look-up of a function.
        if isinstance(request, Action) and request.action == "call":
            (_, name), *case = encoding.decode(request.arguments, lambda *reference: reference)
            if found := self._tape.answers_to(name, encoding.marshalled([tuple(case)]) or b""):
                return ActionReply(found.outcomes[0].value)
        raise unrecorded

    def place(self, file: str, line: int, function: str) -> tuple[str, str]:
        is_pack = isinstance(self._line, GuesskitError)
        return ("", "") if is_pack else self._line.place(file, line, function)  # type: ignore[union-attr]

    def close(self) -> None:
        if not isinstance(self._line, GuesskitError):
            self._line.close()


def recorded_facts(pack: Course, stage: Stage) -> StageFacts:
    return StageFacts(**read_stage_file(pack, stage, RECORDED_FILE)["facts"])


@lru_cache(maxsize=256)
def _name_of(cases: bytes) -> str:
    """Return a hash of the cases that is the same on every machine and version of Python."""
    items = list(unpack_cases(cases)) if cases else []
    text = repr(items)
    return hashlib.sha256((value_key(items) if "{" in text else text).encode()).hexdigest()[:16]


def _digest(request: Request[Any]) -> str:
    """Return a hash of what a request asks. Stored packs hold it, so it must never change."""
    parts: list[Any]
    if isinstance(request, Action):
        arguments, named = (
            encoding.decode(values, lambda *what: repr(what))
            for values in (request.arguments, list(request.named.values()))
        )
        named = dict(zip(request.named, named, strict=True))
        parts = ["use", request.action, None, None, arguments, named]
    elif isinstance(request, CallBatch):
        parts = ["call", None, request.name, None, _name_of(request.cases), request.keywords]
    elif isinstance(request, PlayProgram):
        parts = ["program", None, None, request.argv, list(map(vars, request.plans))]
    else:
        assert isinstance(request, Play)
        parts = ["play", None, request.name, None, list(map(vars, request.plans))]
    files = (request.files or {}).items()
    parts.append(sorted((name, data.replace(b"\r\n", b"\n")) for name, data in files))
    return hashlib.sha256(value_key(parts).encode(errors="replace")).hexdigest()[:16]


def _fields_to_keep(record: object) -> dict[str, Any]:
    fields = ((name, value) for name, value in vars(record).items() if name not in _LEFT_OUT)
    return {name: value for name, value in fields if value != getattr(type(record), name, ...)}


def _json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))
