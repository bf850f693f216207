"""Keep what a game printed, what was typed, and how it ended.

A whole program is played in the same way: `student.cash.run().types("41").prints("4")`.
"""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, NoReturn

from guesskit.checking.api.values import clean
from guesskit.checking.failure import Failure
from guesskit.feedback.patterns import patterns_in_answers
from guesskit.results.records import Evidence, TranscriptLine
from guesskit.runtime.protocol import GameRecord, Plan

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
            (
                f"prints wrong replies, each of which {how}"
                for _, how in patterns_in_answers(compared)
            ),
            "",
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


def _cleaned(texts: list[str]) -> list[str]:
    whole = "".join(texts)
    if "\r" not in whole and clean(whole) == whole:  # One look at all of them is quicker.
        return list(texts)
    return [clean(text).replace("\r", "") for text in texts]
