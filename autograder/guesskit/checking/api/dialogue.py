"""Keep what a game printed, what was typed, and how it ended.

A whole program is played in the same way: `student.cash.run().types("41").prints("4")`.
"""

import json
import re
import shlex
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NoReturn

from guesskit.checking.api.link import Link
from guesskit.checking.api.values import clean, show
from guesskit.checking.failure import Failure
from guesskit.feedback.explain import about_text
from guesskit.feedback.patterns import ways_of
from guesskit.results.records import Evidence, TranscriptLine
from guesskit.runtime.protocol import GameRecord, Plan, PlayProgram

_MOST_LINES_A_TURN = 14
_LONGEST_LINE = 200


@dataclass(frozen=True)
class Dialogue:
    """Turn 1 is the first entry after any opening ones, such as the player's name."""

    game: str
    plan: Plan
    printed: list[str]  # before the first entry, then after each one; prompts included
    prompts: list[str]
    typed: list[str]
    keys: list[str]  # `typed`, with the answers to side_questions
    ending: str  # "finished", "asking" (for more than it was given), "error" or "stopped"
    variables: dict[str, str]  # the game's own, if it was left asking
    draws: list[int]
    explain_problem: Callable[[Evidence], Failure]
    opening: int = 0
    can_replay: bool = True
    on_shown: Callable[[Evidence, Plan], None] | None = None  # told how to play that much again

    @property
    def turns(self) -> int:
        """How many entries it took."""
        return len(self.typed) - self.opening

    @property
    def is_over(self) -> bool:
        return self.ending != "asking"

    @property
    def last(self) -> str:
        return self.printed[-1]

    def reply(self, turn: int) -> str:
        """All that was printed between that entry and the next."""
        return self.printed[self.opening + turn] if turn <= self.turns else ""

    def fail(
        self,
        turn: int,
        reason: str,
        symptom: object = None,
        rows: Sequence[tuple[str, str]] = (),
        by_wording: bool = False,
        trait: str = "",
        compared: Sequence[tuple[Any, Any]] = (),
    ) -> NoReturn:
        """Fail at a turn. If the game had crashed by then, the crash is the reason.

        `trait` says how the game behaves, in words that follow "it". Or it is found from what
        the wrong replies share: `compared` has what each said, and what it should have.
        """
        if turn >= self.turns:
            self.must_not_crash()
        shown = self.shown(turn)
        evidence = Evidence(shown.call, list(rows), shown.transcript, reason, replay=shown.replay)
        failure = Failure(evidence, symptom, by_wording=by_wording)
        trait = trait or next(
            (f"prints wrong replies, each of which {how}" for _, how in ways_of(compared)), ""
        )
        failure.trait = (trait, f"What the checks found: it {trait}.") if trait else None
        raise failure

    def must_not_crash(self) -> None:
        if self.ending in ("error", "stopped"):
            raise self.explain_problem(self.shown(self.turns))

    def must_end_after(self, turns: int, why: str, early: str = "", late: str = "") -> None:
        """The game must take exactly this many entries. `why` says what makes it end there.

        `early` and `late` are the traits of a game that does not.
        """
        if self.is_over and self.turns < turns:
            reason = f"The game ended here, but it should have asked again: {why}"
            self.fail(self.turns, reason, f"{turns - self.turns} early", trait=early)
        if self.turns > turns or not self.is_over:
            symptom = f"{self.turns - turns} late" if self.is_over else "goes on"
            reason = f"The game should have ended here, but it asked again: {why}"
            self.fail(turns, reason, symptom, trait=late)

    def shown(self, turn: int) -> Evidence:
        """The transcript up to the reply at a turn, with that reply marked."""
        end = min(max(turn + self.opening, 0), len(self.typed))
        lines: list[TranscriptLine] = []
        for index, printed in enumerate(self.printed[: end + 1]):
            *whole, prompt = [text[:_LONGEST_LINE] for text in printed.split("\n")]
            whole = [text for text in whole if text.strip()]
            if len(whole) > _MOST_LINES_A_TURN:
                whole[5:-8] = ["..."]
            lines += [TranscriptLine(text, wrong=index == end) for text in whole]
            if index < end:
                lines.append(TranscriptLine(prompt, self.typed[index], wrong=index == end - 1))
            elif prompt.strip():
                lines.append(TranscriptLine(prompt, wrong=True))
        keys = self.keys[: len(self.keys) - (len(self.typed) - end)]
        shown = Evidence(f"{self.game}()", transcript=lines, replay=self._replay(keys))
        if self.on_shown:
            self.on_shown(shown, replace(self.plan, entries=keys, interactive=False))
        return shown

    def _replay(self, keys: list[str]) -> str:
        if self.plan.follows or not self.can_replay:
            return ""
        steer = f', steer="{self.plan.steer}"' if self.plan.steer else ""
        return f'replay("{self.game}", {json.dumps(keys)}, seed={self.plan.seed}{steer})'


def dialogue_from(
    game: str,
    plan: Plan,
    record: GameRecord,
    explain: Callable[[Evidence], Failure],
    on_shown: Callable[[Evidence, Plan], None] | None = None,
) -> Dialogue:
    texts = record.printed, record.prompts, record.typed, record.keys
    printed, prompts, typed, keys = map(_cleaned, texts)
    if len(printed) != len(typed) + 1:
        raise ValueError("turns do not add up")
    variables = {name: clean(value) for name, value in record.variables.items()}
    return Dialogue(
        game,
        plan,
        printed,
        prompts,
        typed,
        keys,
        record.ending,
        variables,
        record.draws,
        explain,
        on_shown=on_shown,
    )


def lines_of(text: str) -> list[str]:
    return [line.rstrip() for line in text.rstrip().split("\n")]


def _cleaned(texts: list[str]) -> list[str]:
    whole = "".join(texts)
    if "\r" not in whole and clean(whole) == whole:  # One look at all of them is quicker.
        return list(texts)
    return [clean(text).replace("\r", "") for text in texts]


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
            reason = about_text("\n".join(got), "\n".join(wanted)) or "It should print just this."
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
