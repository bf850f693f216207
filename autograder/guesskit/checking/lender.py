"""Lend right helpers to student code. Only their answers cross, never their source."""

import contextlib
import hashlib
import io
import marshal
import random
import re
from collections.abc import Callable, Sequence
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any

import pytest

from guesskit.checking.cases import Cases
from guesskit.course.data_files import TemporaryFolder
from guesskit.program.cells import Files
from guesskit.runtime import wire
from guesskit.runtime.batches import ATOMS, FLAT, unpacked
from guesskit.runtime.home import Home
from guesskit.runtime.watchdog import Stop, Watchdog

Loans = dict[str, dict[bytes, bytes]]  # by helper: marshalled arguments, and their answer

_MOST_KEPT, _BYTES_AN_ENTRY = 16_000_000, 200  # bytes of answers
_LONGEST_SENT = 1000  # bytes of a call whose answer is sent ahead
_MOST_BATCHES = 200
_MOST_PREFETCHED, _MOST_WATCHED = 3000, 10_000  # distinct calls of helpers, and all calls
_NO_ARGUMENTS = Cases([()])
_LEADS_OUTSIDE = re.compile(r"^(?:[/\\~].|[A-Za-z]:[/\\]|\w+://)|(?:^|[/\\])\.\.(?:[/\\]|$)")


class _Enough(Exception):
    pass


class Lender:
    def __init__(self, reference: ModuleType, folder: TemporaryFolder, is_plain: bool) -> None:
        """`folder` has the stage's files. Unless `is_plain`, answers may be arrays and the like."""
        self._reference, self._folder, self._is_plain = reference, folder, is_plain
        self._kept: dict[bytes, bytes] = {}
        self._room = _MOST_KEPT
        self._prefetched: dict[tuple[object, ...], Loans] = {}
        self._listed: dict[tuple[str, ...], dict[str, dict[str, Any]]] = {}

    def answer(self, question: dict[str, Any], seconds: float) -> bytes | None:
        """Answer a call that student code makes to a lent helper. None if the helper cannot."""
        key = hashlib.sha256(marshal.dumps(question, FLAT)).digest()
        if answer := self._kept.get(key):
            return answer
        answer = self._call(question, seconds, self._folder)
        if answer:
            self._room -= len(answer) + _BYTES_AN_ENTRY
            if self._room < 0:
                self._kept, self._room = {}, _MOST_KEPT
            else:
                self._kept[key] = answer
        return answer

    def answer_among(self, files: Files, question: dict[str, Any], seconds: float) -> bytes | None:
        with contextlib.closing(TemporaryFolder(files)) as folder:
            return self._call(question, seconds, folder)

    def value(self, variable: str) -> Any:
        return wire.encode(getattr(self._reference, variable), wire.EXACT)

    def for_a_listing(
        self, function: str, helpers: Sequence[str], seconds: float
    ) -> dict[str, dict[str, Any]]:
        """A function without arguments, such as `all_codes`, asks the same whoever calls it."""
        if (key := (function, *helpers)) not in self._listed:
            loans = self._loans_to_list(function, helpers, seconds)
            self._listed[key] = {helper: _ready(answers) for helper, answers in loans.items()}
        return self._listed[key]

    def _loans_to_list(self, function: str, helpers: Sequence[str], seconds: float) -> Loans:
        code = getattr(getattr(self._reference, function, None), "__code__", None)
        # One that names other globals may ask for input, or change them.
        others = (vars(self._reference).keys() | {"input", "open", "sys"}) - set(helpers)
        if not code or code.co_argcount or code.co_kwonlyargcount:
            return {}
        if any(type(vars(self._reference).get(n)) is not int for n in others & _names(code)):
            return {}
        try:
            return self.prefetch(function, _NO_ARGUMENTS, helpers, seconds, _MOST_WATCHED)
        except Exception:  # it may be meant to raise
            return {}

    def prefetch(
        self,
        function: str,
        cases: Cases,
        helpers: Sequence[str],
        seconds: float,
        most: int = _MOST_PREFETCHED,
    ) -> Loans:
        """What the reference asks these helpers for these cases, as a student's code may too.

        Sent along with the cases, each answer saves a round trip.
        """
        if (key := (function, cases.packed, *helpers)) not in self._prefetched:
            if len(self._prefetched) > _MOST_BATCHES:
                self._prefetched.clear()
            loans: Loans = {}
            for (helper, call), seen in self._asked_by(function, cases, helpers, most).items():
                if seen:
                    loans.setdefault(helper, {})[call] = seen
                    continue
                arguments = wire.encode([marshal.loads(call), {}])
                question = {"helper": helper, "arguments": arguments, "seed": 0}
                if answer := self.answer(question, seconds):
                    loans.setdefault(helper, {})[call] = answer
            self._prefetched[key] = loans
        return self._prefetched[key]

    def _asked_by(
        self, function: str, cases: Cases, helpers: Sequence[str], most: int
    ) -> dict[tuple[str, bytes], bytes | None]:
        """Each call, with the answer that it got if that can be sent as it is."""
        asked: dict[tuple[str, bytes], bytes | None] = {}
        watched, depth, chance = 0, 0, random.getstate()

        def noting(name: str) -> Callable[..., object]:
            helper = getattr(self._reference, name)

            def note(*arguments: Any, **named: Any) -> object:
                nonlocal watched, depth
                key = None
                if arguments and not named and not depth:  # a lent helper's own calls stay here
                    asked.setdefault(key := (name, marshal.dumps(arguments, FLAT)))
                watched, depth = watched + 1, depth + 1
                if len(asked) == most or watched == _MOST_WATCHED:
                    raise _Enough
                value = helper(*arguments, **named)
                depth -= 1
                if key and self._is_plain and type(value) in ATOMS:
                    asked[key] = marshal.dumps(value)
                return value

            return note

        with (
            pytest.MonkeyPatch.context() as patch,
            contextlib.redirect_stdout(io.StringIO()),
            contextlib.chdir(self._folder.path),
            contextlib.suppress(_Enough, ValueError),  # the latter: arguments that cannot cross
        ):
            for name in helpers:
                patch.setattr(self._reference, name, noting(name))
            for case in unpacked(cases.compact):
                getattr(self._reference, function)(*case)
        if random.getstate() != chance:  # then each is asked again, under a known seed
            asked = dict.fromkeys(asked)
        return {key: answer for key, answer in asked.items() if len(key[1]) < _LONGEST_SENT}

    def _call(
        self, question: dict[str, Any], seconds: float, folder: TemporaryFolder
    ) -> bytes | None:
        try:
            arguments, named = wire.decode(question["arguments"])
            if not _is_modest([arguments, list(named.values())]):
                raise OverflowError
            random.seed(int(question["seed"]))
            watchdog = Watchdog(Home(vars(self._reference)))
            with (
                contextlib.redirect_stdout(io.StringIO()),
                contextlib.chdir(folder.path),
                watchdog.watching(seconds, seconds),
            ):
                value = getattr(self._reference, question["helper"])(*arguments, **named)
                return marshal.dumps(value if self._is_plain else wire.encode(value, wire.EXACT))
        except (Exception, Stop):  # the arguments are the student's, and may be anything
            return None


def _ready(answers: dict[bytes, bytes]) -> dict[str, Any]:
    """An unchangeable answer about one text is looked up by that text, which is far quicker."""
    ahead, by_text = {}, {}
    for call, answer in answers.items():
        match marshal.loads(call), marshal.loads(answer):
            case (str(text),), value if type(value) in ATOMS:
                by_text[text] = value
            case _:
                ahead[call] = answer
    return {"ahead": ahead, "by_text": by_text}


def _names(code: CodeType) -> set[str]:
    return set(code.co_names).union(*(_names(c) for c in code.co_consts if type(c) is CodeType))


def _is_modest(value: Any) -> bool:
    """No number so large that a right helper, such as `"+" * n`, would exhaust the grader,
    and no path that leads out of its folder."""
    if type(value) is list and set(map(type, value)) == {str} and "".join(value).isalnum():
        return True
    if isinstance(value, list | tuple | set | frozenset | dict):
        return all(map(_is_modest, value.items() if isinstance(value, dict) else value))
    if isinstance(value, str | Path):  # a helper that opens a file runs here, outside the sandbox
        return not _LEADS_OUTSIDE.search(str(value))
    return not isinstance(value, int) or abs(value) <= 10**7
