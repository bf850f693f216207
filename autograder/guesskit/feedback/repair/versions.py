"""Turn a draft into a version that `runtime/trials.py` can run, and connect the checks to it.

A version is a list of top-level statements as source, with calls added that count their steps.
"""

import re
from collections.abc import Callable, Collection, Sequence
from functools import cached_property, lru_cache
from typing import Any

from guesskit.checking.api.cases import Cases
from guesskit.checking.api.link import Link
from guesskit.checking.api.rule_calls import Matcher
from guesskit.checking.backends.connection import Connection
from guesskit.course.model import Limits
from guesskit.feedback.repair.draft import (
    LOOPS,
    Draft,
    Line,
    continues,
    does_nothing,
    keyword_of,
    text_of,
    top_level,
)
from guesskit.feedback.repair.probes import as_played
from guesskit.feedback.repair.variables import bound_in, name_of, names_in
from guesskit.program.cells import Cell
from guesskit.program.names import BUILT_IN
from guesskit.program.program import Program, read_program
from guesskit.runtime import protocol
from guesskit.runtime.protocol import Answerer, R, Request
from guesskit.runtime.trials import REACH, REMEMBER, STEP

_SIDE_EFFECTS = {"input", "print", "open", "eval", "exec", "globals"}
_REACH_OUT = ("global", "import", "from")


class VersionWriter:
    """This writes the top-level statements that must run again for an edited draft."""

    def __init__(self, own: Draft, fixed: Collection[int], is_program: bool) -> None:
        self._is_program = is_program
        self._own = {part: _write(part) for part in top_level(own)}
        self._reads = {
            part: {n for line in part for n in names_in(line.text).reads} for part in self._own
        }
        listing = [part for part in self._own if re.fullmatch(r"def \w+\(\):", part[0].text)]
        self._constant = {part: self._needs(part) for part in listing if part[0].origin in fixed}

    def write(self, draft: Draft) -> list[str]:
        """Return every function, each edited statement, and each statement that depends on those.

        The process already has what the other statements make, which may take long.
        """
        parts = top_level(draft)
        if len(parts) == 1:
            return [_write(draft)]
        texts, changed = [], set[str]()
        for part in parts:
            text = self._own.get(part)
            if text is None or not changed.isdisjoint(self._reads[part]):
                changed |= bound_in(line for line in part if not line.depth)
            elif keyword_of(part[0].text) != "def" and not self._is_program:
                continue
            texts += self._remembered(part, parts) or [text or _write(part)]
        return texts

    def _remembered(self, part: Draft, parts: Collection[Draft]) -> list[str]:
        """Return code that caches a fixed function with a constant answer, or else no code."""
        if not (self._constant and (needs := self._constant.get(part)) and needs.issubset(parts)):
            return []
        return [self._own[part], f"{name_of(part)} = {REMEMBER}({name_of(part)})\n"]

    def _needs(self, function: Draft) -> set[Draft] | None:
        """Return the statements that a function's answer depends on, or None if it may vary."""
        by_name = {name_of(part): part for part in self._own}
        needs, waiting = set[Draft](), [function]
        while waiting:
            needs.add(part := waiting.pop())
            for name in self._reads[part] - bound_in(part):
                if name.isupper():  # This is a constant, and may be one that the lesson gives.
                    needs.add(by_name.get(name, part))
                elif name in by_name and keyword_of(by_name[name][0].text) == "def":
                    waiting += {by_name[name]} - needs
                elif name in by_name or name not in BUILT_IN - _SIDE_EFFECTS:
                    return None
        is_closed = not any(keyword_of(n.text) in _REACH_OUT for part in needs for n in part)
        return needs if is_closed else None

    def write_with_marks(self, draft: Draft) -> list[str]:
        """Return a version in which each statement reports its index when it runs."""
        texts, index = [], 0
        for part in top_level(draft):
            lines = []
            for line in part:
                is_unmarkable = continues(line) or keyword_of(line.text) == "case"
                is_unmarkable |= draft[index - 1].text[0] == "@" or does_nothing(line)
                if (line.depth or self._is_program) and not is_unmarkable:
                    lines.append(Line(line.depth, f"{REACH}({index})"))
                lines.append(line)
                index += 1
            texts += self._remembered(part, top_level(draft)) or [_write(lines)]
        return texts


def _write(lines: Sequence[Line]) -> str:
    return "".join([_write_line(depth, text) for depth, text, _ in lines])


@lru_cache(maxsize=2**14)
def _write_line(depth: int, text: str) -> str:
    """Write a line with its count of steps. A block gets a `pass`, in case it is empty."""
    indent, keyword = " " * depth, text.partition(" ")[0]
    if text[-1] == ":" and keyword not in ("def", "class", "async", "match"):
        return f"{indent}{text}\n{indent} {f'{STEP}()' if keyword in LOOPS else 'pass'}\n"
    return f"{indent}{STEP}(); {text}\n" if keyword == "return" else f"{indent}{text}\n"


class RecordingConnection(Connection):
    """This passes requests on, and keeps each with its reply. Closing it ends nothing."""

    def __init__(self, inner: Connection, draft: Draft = ()) -> None:
        """`draft` is the code that runs behind `inner`, for the checks that read its source."""
        self._inner, self._draft = inner, draft
        self.exchanges: list[tuple[Request[Any], protocol.Reply | None]] = []
        self.has_used_callbacks = False

    def request(self, request: Request[R], answer: Answerer | None = None) -> R:
        def answer_question(question: protocol.Question) -> Any:
            self.has_used_callbacks |= not isinstance(request, protocol.Play)
            return answer(question) if answer else None

        place = len(self.exchanges)
        self.has_used_callbacks |= request.can_type
        self.exchanges.append((request, None))
        reply = self._inner.request(request, answer_question)
        self.exchanges[place] = as_played(request, reply), reply
        return reply

    def place(self, file: str, line: int, function: str) -> tuple[str, str]:
        return "", ""

    def program(self) -> Program:
        return self._edited

    @cached_property
    def _edited(self) -> Program:
        return read_program([Cell(0, text_of(self._draft))], self._inner.program().files)

    def depends_on(self) -> Collection[str]:
        return self._inner.depends_on()


class TrialLink(Link):
    """This links the checks to a version. It keeps their requests, and what `agrees` expects."""

    connection: RecordingConnection

    def __init__(self, base: Link, draft: Draft, limits: Limits) -> None:
        connection = RecordingConnection(base.connection, draft)
        super().__init__(connection, base.stage, base.exercise, limits, base.reference_answers)
        self.lists_iterators = base.lists_iterators
        self._live = self.reference.connection
        self.reference.connection = self._expected = RecordingConnection(self._live)
        # Each batch has its cases, its matcher, and a function that gives the reference's exchange.
        self.compared: list[tuple[Sequence[Any], Matcher, Callable[[], Any]]] = []

    def note_calls(self, name: str, cases: Cases, matcher: Matcher | None = None) -> None:
        if matcher and not matcher.is_guess and name == self.exercise.name and not self.tmp_dir:
            exchanges, place = self._expected.exchanges, len(self._expected.exchanges)
            self.compared.append((cases.items, matcher, lambda: exchanges[place : place + 1]))

    def close(self) -> None:
        self._live.close()
