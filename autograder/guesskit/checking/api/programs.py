import re
import shlex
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


def lines_of(text: str) -> list[str]:
    return [line.rstrip() for line in text.rstrip().split("\n")]


class StudentProgram:
    def __init__(self, link: Link, name: str) -> None:
        self._link, self._file = link, link.stage.module or f"{name}.py"

    def run(self, *arguments: object, seed: int = 0) -> "ProgramRun":
        words = [str(self._link.local(argument)) for argument in arguments]
        return ProgramRun(self._link, [self._file, *words], seed)


class ProgramRun:
    """Each step returns the run. It is repeatable, so to type more is to run it again."""

    def __init__(self, link: Link, argv: list[str], seed: int) -> None:
        self._link, self._argv = link, argv
        self._files = link.tmp_dir.files() if link.tmp_dir else {}
        self.status: int | None = None  # This is its exit status, once it has ended.
        self._read = 0  # how much of the output since the last entry has been looked at
        self._play(Plan([], seed, literal=True))

    @property
    def output(self) -> str:
        """All that it has printed, prompts and errors too, with a line's end for each entry."""
        return "\n".join(self._dialogue.printed)

    @property
    def reply(self) -> str:
        """What it has printed since the last entry."""
        return self._dialogue.last

    def types(self, *entries: object) -> "ProgramRun":
        plan = self._dialogue.plan
        wanted = [*plan.entries, *map(str, entries)]
        self._read = 0
        self._play(replace(plan, entries=wanted))
        if len(self._dialogue.typed) < len(wanted):
            self._fail("It ended here, but it should have asked for input.", "ends")
        return self

    def ends_input(self) -> "ProgramRun":
        """As Ctrl-D does, or the end of a piped file."""
        self._play(replace(self._dialogue.plan, ends_input=True))
        return self

    def prints(self, *wanted: object) -> "ProgramRun":
        """Each follows the one before. A text is whole words, spaced in any way; or use a regex."""
        for text in wanted:
            if not (found := _pattern(text).search(self.reply, self._read)):
                self._fail(self._not_printed(text), f"lacks {text}", [("expected", _spelt(text))])
            self._read = found.end()
        return self

    def never_prints(self, *unwanted: object) -> "ProgramRun":
        for text in unwanted:
            if _pattern(text).search(self.reply):
                self._fail(f"It should not print {show(_spelt(text))} here.", f"has {text}")
        return self

    def prints_only(self, text: str) -> "ProgramRun":
        """Just this since the last entry, line for line, but for spaces at their ends."""
        got, wanted = lines_of(self.reply), lines_of(text)
        if got != wanted:
            reason = (
                describe_text_difference("\n".join(got), "\n".join(wanted))
                or "It should print just this."
            )
            self._fail(reason, self.reply, [("expected", text.rstrip())])
        return self

    def asks(self) -> "ProgramRun":
        if self._dialogue.is_over:
            self._fail("It ended here, but it should have asked for input.", "ends")
        return self

    def exits(self, status: int = 0) -> "ProgramRun":
        if not self._dialogue.is_over:
            self._fail("It should have ended here, but it waits for input.", "goes on")
        if self.status != status:
            how = f" `sys.exit({status})` ends a program with that status." if status else ""
            reason = f"It should end with the exit status {status}, not {self.status}.{how}"
            self._fail(reason, f"status {self.status}")
        return self

    def _not_printed(self, text: object) -> str:
        pattern = _pattern(text)
        if pattern.search(self.reply):
            return "It prints this, but too early: the order counts."
        if re.compile(pattern.pattern, re.IGNORECASE).search(self.reply, self._read):
            return "Only the capital letters differ, and they count."
        if not self.reply.strip():
            return "It prints nothing here."
        return "What it prints here does not have what is expected."

    def _play(self, plan: Plan) -> None:
        link, shown = self._link, Evidence(self._command)
        reply = link.send(PlayProgram([plan], argv=self._argv, files=self._files), shown)
        with link.reading_reply(shown, fatal=True):
            [record] = reply.games
            explain = partial(self._explained, record.problem)
            self._dialogue: Dialogue = dialogue_from(self._command, plan, record, explain)
        self.status = record.status
        self._dialogue.must_not_crash()
        link.test.show(self._shown())

    def _explained(self, problem: Any, shown: Evidence) -> Failure:
        self._link.stop(self._link.failure(problem, replace(shown, call=self._command, replay="")))

    @property
    def _command(self) -> str:
        return shlex.join(["python", *self._argv])

    def _shown(self) -> Evidence:
        return replace(self._dialogue.shown(self._dialogue.turns), call=self._command, replay="")

    def _fail(
        self, reason: str, symptom: str, rows: list[tuple[str, str]] | None = None
    ) -> NoReturn:
        raise Failure(replace(self._shown(), rows=rows or [], reason=reason), symptom)


def _pattern(text: object) -> re.Pattern[str]:
    """Match whole words and numbers, so that 4 is not found in 41, in 4.5 or in -4."""
    if isinstance(text, re.Pattern):
        return text
    plain = str(text).strip()
    before = r"(?<!\w)" if plain[:1].isalnum() else ""
    if plain[:1].isdigit():
        before += r"(?<!\d\.)(?<!\W-)(?<!^-)"
    after = r"(?!\w|\.\d)" if plain[-1:].isdigit() else r"(?!\w)" * plain[-1:].isalnum()
    return re.compile(before + r"\s+".join(map(re.escape, plain.split())) + after)


def _spelt(text: object) -> str:
    return f"text that matches {text.pattern}" if isinstance(text, re.Pattern) else str(text)
