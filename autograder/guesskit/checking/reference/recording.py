"""Record the reference solution's replies when a pack is built, and play them back in check()."""

import json
from collections import Counter
from collections.abc import Callable, Iterable
from functools import lru_cache
from typing import Any

from guesskit._util.digests import digest
from guesskit.checking.api.values import value_key
from guesskit.checking.backends.connection import Connection
from guesskit.course.model import Course, Stage, StageFacts
from guesskit.course.pack import PACK_FORMAT, RECORDED_FILE, read_stage_file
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

# A recording omits these fields, which reveal the reference's code or differ from run to run.
_LEFT_OUT = {"stack", "known", "overwritten", "variables", "values"}
_LEFT_OUT |= {"files", "overran", "refused", "took", "trace"}
_FIRST_LETTER = 0xC0  # Each index is stored as one character, counting from this one.


class Recording:
    """Stores the reference's recorded replies.

    `answers` holds the results of batches of calls with plain values, whichever test made them.
    `replies` holds every other reply.
    """

    def __init__(self, answers: dict[str, Any], replies: dict[str, Any]) -> None:
        self.answers, self.replies = answers, replies

    def keep_answers(self, who: str, cases: bytes, reply: BatchReply) -> bool:
        """Store the answers of the function or mistake `who`. Return False if others are stored."""
        found = {
            "distinct": [outcome.value for outcome in reply.outcomes],
            "index": "".join(chr(_FIRST_LETTER + place) for place in reply.index),
        }
        return bool(self.answers.setdefault(f"{who} {_cases_digest(cases)}", found) == found)

    def answers_to(self, who: str, cases: bytes) -> BatchReply | None:
        if (found := self.answers.get(f"{who} {_cases_digest(cases)}")) is None:
            return None
        index = [ord(letter) - _FIRST_LETTER for letter in found["index"]]
        return BatchReply(list(map(Outcome, found["distinct"])), index)

    def as_json(self, mistakes: Iterable[object], **others: object) -> str:
        """Return the text of recorded.json, with one entry per line so that changes diff well."""
        parts = [f'"format": {PACK_FORMAT}']
        parts += ['"mistakes": [\n' + ",\n".join(map(_json, mistakes)) + "\n]"]
        parts += [f'"{name}": {_json(value)}' for name, value in others.items() if value]
        tables = {"replies": self.replies} if self.replies else {}
        for name, kept in {**tables, "answers": self.answers}.items():
            entries = (f"{_json(key)}: {_json(value)}" for key, value in sorted(kept.items()))
            parts.append(f'"{name}": {{\n' + ",\n".join(entries) + "\n}")
        return "{" + ",\n".join(parts) + "}\n"


class _KeyedConnection(Connection):
    """Gives each request the key under which a recording keeps the reply to it."""

    def __init__(self, recording: Recording, test: Callable[[], str]) -> None:
        self._recording, self._test = recording, test  # `test()` names the test that is running.
        self._times: Counter[str] = Counter()

    def _next_key(self, request: Request[Any]) -> str:
        asked = f"{self._test()} {_request_digest(request)}"
        self._times[asked] += 1
        return f"{asked} {self._times[asked]}"


class Recorder(_KeyedConnection):
    """Passes each request on to the running reference solution, and records its reply."""

    def __init__(self, recording: Recording, test: Callable[[], str], live: Connection) -> None:
        super().__init__(recording, test)
        self._live = live

    def request(self, request: Any, answer: Answerer | None = None) -> Any:
        key, reply = self._next_key(request), self._live.request(request, answer)
        is_plain = _is_plain_batch(request) and not reply.holds and reply.files is None
        is_plain = is_plain and not any(outcome.problem for outcome in reply.outcomes)
        if not (is_plain and self._recording.keep_answers(request.name, request.cases, reply)):
            stored = json.loads(json.dumps(reply, default=_fields_to_keep))
            self._recording.replies.setdefault(key, stored)
        return reply

    def place(self, file: str, line: int, function: str) -> tuple[str, str]:
        return self._live.place(file, line, function)

    def close(self) -> None:
        self._live.close()


class Playback(_KeyedConnection):
    """Replies to each request from a recording. It raises `error` if no reply was recorded."""

    def __init__(self, recording: Recording, test: Callable[[], str], error: Exception) -> None:
        super().__init__(recording, test)
        self._unrecorded = error

    def request(self, request: Any, answer: Answerer | None = None) -> Any:
        if (stored := self._recording.replies.get(self._next_key(request))) is not None:
            kind: Any = reply_type(request)
            return reader_for(kind)(stored)
        is_plain = _is_plain_batch(request)
        found = self._recording.answers_to(request.name, request.cases) if is_plain else None
        return found or self._in_another_form(request)

    def _in_another_form(self, request: Request[Any]) -> Reply:
        """Look up a batch call by call, or a single call as a batch of one.

        Packs of guesskit 0.1 need this. Their keys are digests, which `old_packs` cannot convert.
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
            return ActionReply([])  # Looking up a function needs no recorded reply.
        if isinstance(request, Action) and request.action == "call":
            (_, name), *case = encoding.decode(request.arguments, lambda *reference: reference)
            cases = encoding.marshalled([tuple(case)]) or b""
            if found := self._recording.answers_to(name, cases):
                return ActionReply(found.outcomes[0].value)
        raise self._unrecorded

    def place(self, file: str, line: int, function: str) -> tuple[str, str]:
        return "", ""  # A pack has none of the reference's source.


def _is_plain_batch(request: Request[Any]) -> bool:
    return isinstance(request, CallBatch) and not (request.keywords or request.printed)


def recorded_facts(pack: Course, stage: Stage) -> StageFacts:
    return StageFacts(**read_stage_file(pack, stage, RECORDED_FILE)["facts"])


@lru_cache(maxsize=256)
def _cases_digest(cases: bytes) -> str:
    """Return a digest of the cases that is the same on every machine and version of Python."""
    items = list(unpack_cases(cases)) if cases else []
    text = repr(items)
    return digest(value_key(items) if "{" in text else text, 16)


def _request_digest(request: Request[Any]) -> str:
    """Return a digest of what a request asks. Stored packs hold it, so it must never change."""
    parts: list[Any]
    if isinstance(request, Action):
        values = [request.arguments, list(request.named.values())]
        arguments, named = encoding.decode(values, lambda *what: repr(what))
        named = dict(zip(request.named, named, strict=True))
        parts = ["use", request.action, None, None, arguments, named]
    elif isinstance(request, CallBatch):
        parts = ["call", None, request.name, None, _cases_digest(request.cases), request.keywords]
    elif isinstance(request, PlayProgram):
        parts = ["program", None, None, request.argv, list(map(vars, request.plans))]
    else:
        assert isinstance(request, Play)
        parts = ["play", None, request.name, None, list(map(vars, request.plans))]
    files = (request.files or {}).items()
    parts.append(sorted((name, data.replace(b"\r\n", b"\n")) for name, data in files))
    return digest(value_key(parts).encode(errors="replace"), 16)


def _fields_to_keep(record: object) -> dict[str, Any]:
    """Return a reply's fields for storing, without those that have their default value."""
    fields = ((name, value) for name, value in vars(record).items() if name not in _LEFT_OUT)
    return {name: value for name, value in fields if value != getattr(type(record), name, ...)}


def _json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))
