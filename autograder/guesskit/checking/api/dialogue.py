"""Keep what a game printed, what was typed and how it ended, and fail a rule at some turn."""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import NoReturn

from guesskit.checking.api.values import clean
from guesskit.checking.failure import Failure
from guesskit.results.records import Evidence, TranscriptLine
from guesskit.runtime.protocol import GameRecord, Plan

_MAX_LINES_PER_TURN, _MAX_LINE_LENGTH = 14, 200
_SILENT_ENDINGS = {
    "finished": "[It ends.]",
    "asking": "[It waits for input.]",
    "error": "[It stops with an error.]",
    "stopped": "[It had to be stopped.]",
}


@dataclass(frozen=True)
class Dialogue:
    """A dialogue is one game as it was played. Turn 1 comes after the `opening` entries."""

    game: str
    plan: Plan
    printed: list[str]  # This is the output, with prompts, before the first entry and after each.
    prompts: list[str]
    typed: list[str]
    keys: list[str]  # These are the entries in `typed` together with the answers to side questions.
    ending: str  # It is "finished", "asking" (for more entries), "error" or "stopped".
    variables: dict[str, str]  # The game had these variables, if it was left asking.
    draws: list[int]  # These are the numbers of possible outcomes of its first random draws.
    explain_problem: Callable[[Evidence], Failure]
    opening: int = 0
    can_replay: bool = True
    # `shown` calls this with its transcript, and with a plan that plays just that far.
    on_shown: Callable[[Evidence, Plan], None] | None = None

    @property
    def turns(self) -> int:
        """Return how many entries the game read, not counting the opening ones."""
        return len(self.typed) - self.opening

    @property
    def is_over(self) -> bool:
        return self.ending != "asking"

    @property
    def last(self) -> str:
        return self.printed[-1]

    def reply(self, turn: int) -> str:
        """Return what the game printed between this turn's entry and the next one."""
        return self.printed[self.opening + turn] if turn <= self.turns else ""

    def fail(
        self,
        turn: int,
        reason: str,
        symptom: object = None,
        rows: Sequence[tuple[str, str]] = (),
        by_wording: bool = False,
        trait: str = "",
        compared: Sequence[tuple[object, object]] = (),
        is_wrong: Callable[[str], object] = bool,
    ) -> NoReturn:
        """Fail the rule at a turn. If the game had crashed by then, report the crash instead.

        `trait` says how the game behaves, as in "ends too soon". `compared` pairs wrong replies
        with right ones, and the first pair is shown unless there are `rows`. `is_wrong` picks the
        lines of the reply to mark.
        """
        if turn >= self.turns:
            self.must_not_crash()
        shown = self.shown(turn, is_wrong)
        for pair in compared[:1]:
            rows = rows or list(zip(("got", "expected"), map(str, pair), strict=True))
        evidence = Evidence(shown.call, list(rows), shown.transcript, reason, replay=shown.replay)
        failure = Failure(evidence, symptom, by_wording=by_wording)
        failure.trait = (trait, f"What the checks found: it {trait}.") if trait else None
        raise failure

    def must_not_crash(self) -> None:
        if self.ending in ("error", "stopped"):
            raise self.explain_problem(self.shown(self.turns))

    def must_end_after(self, turns: int, why: str, early: str = "", late: str = "") -> None:
        """Fail unless the game ends after exactly this many entries. `why` says why it should.

        `early` and `late` are the traits of a game that ends too soon or too late.
        """
        if self.is_over and self.turns < turns:
            reason = f"The game ended here, but it should have asked again: {why}"
            self.fail(self.turns, reason, f"{turns - self.turns} early", trait=early)
        if self.turns > turns or not self.is_over:
            symptom = f"{self.turns - turns} late" if self.is_over else "goes on"
            reason = f"The game should have ended here, but it asked again: {why}"
            self.fail(turns, reason, symptom, trait=late, is_wrong=lambda line: False)

    def shown(self, turn: int, is_wrong: Callable[[str], object] = bool) -> Evidence:
        """Return the transcript up to this turn's reply, and mark what `is_wrong` picks of it.

        If it picks none, mark what the game did next. What the player typed is never marked.
        """
        end = min(max(turn + self.opening, 0), len(self.typed))
        lines: list[TranscriptLine] = []
        for index, printed in enumerate(self.printed[: end + 1]):
            *whole, prompt = [text[:_MAX_LINE_LENGTH] for text in printed.split("\n")]
            whole = [text for text in whole if text.strip()]
            if len(whole) > _MAX_LINES_PER_TURN:
                whole[5:-8] = ["..."]
            lines += [TranscriptLine(t, wrong=index == end and bool(is_wrong(t))) for t in whole]
            if index < end:
                lines.append(TranscriptLine(prompt, self.typed[index]))
        is_marked = any(line.wrong for line in lines)
        if prompt.strip():
            lines.append(TranscriptLine(prompt, wrong=not is_marked))
        elif not is_marked:
            ending = self.ending if end == len(self.typed) else "asking"
            lines.append(TranscriptLine(_SILENT_ENDINGS[ending], wrong=True))
        keys = self.keys[: len(self.keys) - (len(self.typed) - end)]
        shown = Evidence(f"{self.game}()", transcript=lines, replay=self._replay(keys))
        if self.on_shown:
            self.on_shown(shown, replace(self.plan, entries=keys, interactive=False))
        return shown

    def _replay(self, keys: list[str]) -> str:
        """Return the call with which a student can play these entries again in a notebook."""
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
    """Build a dialogue from what the student's process reported, cleaning its text."""
    texts = record.printed, record.prompts, record.typed, record.keys
    printed, prompts, typed, keys = map(_cleaned, texts)
    if len(printed) != len(typed) + 1:
        raise ValueError("turns do not add up")
    variables = {name: clean(value) for name, value in record.variables.items()}
    played = printed, prompts, typed, keys, record.ending, variables, record.draws
    return Dialogue(game, plan, *played, explain, on_shown=on_shown)


def _cleaned(texts: list[str]) -> list[str]:
    whole = "".join(texts)
    if "\r" not in whole and clean(whole) == whole:  # This is quicker than cleaning each.
        return list(texts)
    return [clean(text).replace("\r", "") for text in texts]
