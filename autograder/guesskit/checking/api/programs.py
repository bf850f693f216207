"""Run a student's whole program in a check: `student.cash.run().types("41").prints("4")`."""

import re
import shlex
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any, NoReturn

from guesskit.checking.api.dialogue import Dialogue, dialogue_from
from guesskit.checking.api.link import Link
from guesskit.checking.api.values import show
from guesskit.checking.failure import Failure
from guesskit.feedback.explain import describe_text_difference
from guesskit.results.records import Evidence
from guesskit.runtime.protocol import Plan, PlayProgram

_LONGEST_REPLY = 600


def lines_of(text: str) -> list[str]:
    return [line.rstrip() for line in text.rstrip().split("\n")]


class StudentProgram:
    """This is a student's whole program, as a check sees it."""

    def __init__(self, link: Link, name: str) -> None:
        self._link, self._file = link, link.stage.module or f"{name}.py"

    def run(self, *arguments: object, seed: int = 0) -> "ProgramRun":
        words = [str(self._link.to_student_path(argument)) for argument in arguments]
        return ProgramRun(self._link, [self._file, *words], seed)


class ProgramRun:
    """This is one run of a program. Each method checks or types something, and returns the run.

    The program is not kept waiting: to type more, it is run from the start with the same seed.
    """

    def __init__(self, link: Link, argv: list[str], seed: int) -> None:
        self._link, self._argv, self._command = link, argv, shlex.join(["python", *argv])
        self._files = link.tmp_dir.files() if link.tmp_dir else {}
        self.status: int | None = None  # This is its exit status, once it has ended.
        self._read = 0  # `prints` goes on searching `reply` from this position.
        self._play(Plan([], seed, literal=True))

    @property
    def output(self) -> str:
        """Return all output, including prompts and errors, with a line break for each entry."""
        return "\n".join(self._dialogue.printed)

    @property
    def reply(self) -> str:
        """Return what the program has printed since the last entry."""
        return self._dialogue.last

    def types(self, *entries: object) -> "ProgramRun":
        plan = self._dialogue.plan
        wanted = [*plan.entries, *map(str, entries)]
        self._read = 0
        self._play(replace(plan, entries=wanted))
        if len(self._dialogue.typed) < len(wanted):
            self._fail_at_end("It ended here, but it should have asked for input.", "ends")
        return self

    def ends_input(self) -> "ProgramRun":
        """End the program's input, as Ctrl-D or the end of a piped file does."""
        self._play(replace(self._dialogue.plan, ends_input=True))
        return self

    def prints(self, *wanted: object) -> "ProgramRun":
        """Require these texts, in order, since the last entry. Each is whole words or a regex."""
        for text in wanted:
            if not (found := _pattern(text).search(self.reply, self._read)):
                self._fail_at_reply(self._why_not_printed(text), f"lacks {text}", _describe(text))
            self._read = found.end()
        return self

    def never_prints(self, *unwanted: object) -> "ProgramRun":
        for text in unwanted:
            if _pattern(text).search(self.reply):
                reason = f"It should not print {show(_describe(text))} here."
                shown = self._transcript(_pattern(text).search)
                raise Failure(replace(shown, reason=reason), f"has {text}")
        return self

    def prints_only(self, text: str) -> "ProgramRun":
        """Require exactly these lines since the last entry. Trailing spaces are ignored."""
        got, wanted = lines_of(self.reply), lines_of(text)
        if got != wanted:
            difference = describe_text_difference("\n".join(got), "\n".join(wanted))
            reason = difference or "It should print just this."
            self._fail_at_reply(reason, self.reply, text.rstrip())
        return self

    def asks(self) -> "ProgramRun":
        if self._dialogue.is_over:
            self._fail_at_end("It ended here, but it should have asked for input.", "ends")
        return self

    def exits(self, status: int = 0) -> "ProgramRun":
        if not self._dialogue.is_over:
            self._fail_at_end("It should have ended here, but it waits for input.", "goes on")
        if self.status != status:
            how = f" `sys.exit({status})` ends a program with that status." if status else ""
            reason = f"It should end with the exit status {status}, not {self.status}.{how}"
            self._fail_at_end(reason, f"status {self.status}")
        return self

    def _why_not_printed(self, text: object) -> str:
        pattern = _pattern(text)
        if pattern.search(self.reply):
            return "It prints this, but too early: the order counts."
        if re.compile(pattern.pattern, re.IGNORECASE).search(self.reply, self._read):
            return "Only the capital letters differ, and they count."
        if not self.reply.strip():
            return "It prints nothing here."
        return "The expected text is not in what it prints here."

    def _play(self, plan: Plan) -> None:
        link, shown = self._link, Evidence(self._command)
        reply = link.send(PlayProgram([plan], argv=self._argv, files=self._files), shown)
        with link.reading_reply(shown, fatal=True):
            [record] = reply.games
            explain = partial(self._fail_on_crash, record.problem)
            self._dialogue: Dialogue = dialogue_from(self._command, plan, record, explain)
        self.status = record.status
        self._dialogue.must_not_crash()
        link.test.show(self._transcript())

    def _fail_on_crash(self, problem: Any, shown: Evidence) -> Failure:
        self._link.stop(self._link.failure(problem, replace(shown, call=self._command, replay="")))

    def _transcript(self, is_wrong: Callable[[str], object] = bool) -> Evidence:
        shown = self._dialogue.shown(self._dialogue.turns, is_wrong)
        return replace(shown, call=self._command, replay="")

    def _fail_at_reply(self, reason: str, symptom: str, expected: str) -> NoReturn:
        got = "\n".join(lines_of(self.reply)).lstrip("\n")
        rows = [("got", got[:_LONGEST_REPLY] or "nothing"), ("expected", expected or "nothing")]
        raise Failure(replace(self._transcript(), rows=rows, reason=reason), symptom)

    def _fail_at_end(self, reason: str, symptom: str) -> NoReturn:
        """Fail, and mark how the program ended or went on, not what it printed."""
        raise Failure(replace(self._transcript(lambda line: False), reason=reason), symptom)


def _pattern(text: object) -> re.Pattern[str]:
    """Match whole words and numbers, so that 4 is not found in 41, in 4.5 or in -4."""
    if isinstance(text, re.Pattern):
        return text
    plain = str(text).strip()
    before = r"(?<!\w)" if plain[:1].isalnum() else ""
    if plain[:1].isdigit():
        before += r"(?<!\d\.)(?<!\W-)(?<!^-)"
    after = r"(?!\w)" if plain[-1:].isalnum() else ""
    if plain[-1:].isdigit():
        after += r"(?!\.\d)"
    return re.compile(before + r"\s+".join(map(re.escape, plain.split())) + after)


def _describe(text: object) -> str:
    return f"text that matches {text.pattern}" if isinstance(text, re.Pattern) else str(text)
