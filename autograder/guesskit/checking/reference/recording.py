"""The reference's replies as a pack keeps them: recorded when it is built, and played back."""

import hashlib
import json
import marshal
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
from guesskit.runtime.runner import Ask, Message

# They tell of the reference's own lines and variables, or of this one run.
_EMPTIED: Message = {"stack": [], "known": [], "overwritten": [], "variables": {}, "values": {}}
_LEFT_OUT = ("files", "overran", "refused")
_FIRST_LETTER = 0xC0  # an index is stored as one character, from here up


class Tape:
    """Stores the reference's recorded replies.

    `answers` holds the results of batches of calls with plain values, whichever test made them.
    `replies` holds every other reply.
    """

    def __init__(self, answers: dict[str, Any], replies: dict[str, Message]) -> None:
        self.answers, self.replies = answers, replies

    def keep_answers(self, who: str, cases: bytes, reply: Message) -> bool:
        """Store a batch's answers. Return False if the same calls already have other answers."""
        found = {
            "distinct": [outcome["value"] for outcome in reply["outcomes"]],
            "index": "".join(chr(_FIRST_LETTER + place) for place in reply["index"]),
        }
        return bool(self.answers.setdefault(f"{who} {_name_of(cases)}", found) == found)

    def answers_to(self, who: str, cases: bytes) -> Message | None:
        if (found := self.answers.get(f"{who} {_name_of(cases)}")) is None:
            return None
        index = [ord(letter) - _FIRST_LETTER for letter in found["index"]]
        return {"outcomes": [{"value": value} for value in found["distinct"]], "index": index}

    def as_json(self, mistakes: Iterable[Message], **others: object) -> str:
        """Return the tape as JSON, with one entry per line so that course changes diff well."""
        parts = ['"mistakes": [\n' + ",\n".join(map(_json, mistakes)) + "\n]"]
        parts += [f'"{name}": {_json(value)}' for name, value in others.items() if value]
        tables = {"replies": self.replies} if self.replies else {}
        for name, kept in {**tables, "answers": self.answers}.items():
            entries = (f"{_json(key)}: {_json(value)}" for key, value in sorted(kept.items()))
            parts.append(f'"{name}": {{\n' + ",\n".join(entries) + "\n}")
        return "{" + ",\n".join(parts) + "}\n"


class Recording(Connection):
    """Records the reference's replies, or plays them back if there is no connection to it."""

    def __init__(
        self, tape: Tape, test: Callable[[], str], line: Connection | GuesskitError
    ) -> None:
        """Record from the connection `line`, or play back `tape` if `line` is an error.

        A pack passes the error that reports a reply missing from the tape.
        """
        self._tape, self._test, self._line = tape, test, line
        self._times: Counter[str] = Counter()

    def request(self, message: Message, answer: Ask | None = None) -> Message:
        asked = f"{self._test()} {_digest(message)}"
        self._times[asked] += 1
        key, tape = f"{asked} {self._times[asked]}", self._tape
        is_plain = message["op"] == "call" and not (message["keywords"] or message["printed"])
        if isinstance(self._line, GuesskitError):
            if key in tape.replies:
                return tape.replies[key]
            found = tape.answers_to(message["name"], message["cases"]) if is_plain else None
            return found or self._from_old_pack(message, self._line)
        reply = self._line.request(message, answer)
        is_plain = is_plain and not reply["holds"] and "files" not in reply
        if not (is_plain and tape.keep_answers(message["name"], message["cases"], reply)):
            tape.replies.setdefault(key, _bare(reply))
        return reply

    def _from_old_pack(self, message: Message, unrecorded: GuesskitError) -> Message:
        """Look up a reply in the form in which a pack of guesskit 0.1 recorded it.

        Those packs recorded some batches call by call, and some calls as batches.
        """
        if message["op"] == "call":
            outcomes, keywords = [], iter(list[list[str]](message["keywords"] or ()))
            for case in unpack_cases(message["cases"]):
                values = case if message["keywords"] else list(map(encoding.encode, case))
                count = len(values) - len(names := next(keywords, []))
                pairs = [{"tuple": [*pair]} for pair in zip(names, values[count:], strict=True)]
                one: Message = {"op": "use", "action": "call", "named": {"dict": pairs}}
                one["files"] = message.get("files", {})
                target = {"name": message["name"]}
                outcomes.append(self.request({**one, "arguments": [target, *values[:count]]}))
            return {"outcomes": outcomes, "index": list(range(len(outcomes))), "holds": True}
        if message.get("action") == "look_up":
            return {"value": []}  # they recorded none for a function
        if message.get("action") == "call":
            (_, name), *case = encoding.decode(message["arguments"], lambda *reference: reference)
            if found := self._tape.answers_to(name, encoding.marshalled([tuple(case)]) or b""):
                return found["outcomes"][0]  # type: ignore[no-any-return]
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


def _digest(message: Message) -> str:
    parts = [message.get(name) for name in ("op", "action", "name", "argv")]
    if "plans" in message:
        parts.append(marshal.loads(message["plans"]))
    if message["op"] == "call":
        parts += [_name_of(message["cases"]), message["keywords"]]
    if message["op"] == "use":
        parts += encoding.decode([message["arguments"], message["named"]], lambda *what: repr(what))
    files = message.get("files", {}).items()
    parts.append(sorted((name, data.replace(b"\r\n", b"\n")) for name, data in files))
    return hashlib.sha256(value_key(parts).encode(errors="replace")).hexdigest()[:16]


def _bare(reply: Message) -> Message:
    kept: Message = {
        key: _EMPTIED.get(key, value) for key, value in reply.items() if key not in _LEFT_OUT
    }
    kept |= {key: list(map(_bare, kept[key])) for key in ("games", "outcomes") if key in kept}
    return kept | ({"problem": _bare(reply["problem"])} if reply.get("problem") else {})


def _json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))
