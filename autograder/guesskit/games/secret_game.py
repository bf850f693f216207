"""The rules that all games of "guess my secret" share, ready for a check to call.

Each method measures what it builds on, such as how many guesses the game really allows, so that one
bug breaks one rule.
"""

import math
import random
import re
from collections.abc import Callable, Iterable, Sequence
from itertools import islice
from typing import Any, NoReturn

from guesskit.checking.failure import Failure
from guesskit.checking.student.dialogue import Dialogue, Plan
from guesskit.checking.student.functions import StudentFunction
from guesskit.checking.values import show
from guesskit.games import reading
from guesskit.games.secret_finder import Puzzle, Round, SecretFinder

# Right games whose secrets are all equal in this many rounds: at most 1 in 20**6.
ROUNDS_TO_VARY = 7
# A win may share any line with a loss, such as "Game over. It was 18.", but not these words.
_SAYS_LOST = re.compile(
    r"(?i)\byou(?:['’]ve| have)? los[et](?: the game)?\s*(?:[.!,:]|$)"
    r"|\b(?:ran|run|are|['’]re) out of (?:guesses|attempts|tries|turns)\b|\bbetter luck next time\b"
)


class SecretGame:
    def __init__(self, game: StudentFunction, puzzle: Puzzle) -> None:
        self.puzzle = puzzle
        self.finder = game.once("finder", lambda: SecretFinder(game, puzzle))
        self.round = next(self.finder.rounds())

    def rounds(self, count: int, suits: Callable[[str], bool] = bool) -> list[Round]:
        """Up to `count` rounds whose secret suits the check; the first round if none does."""
        suited = (found for found in self.finder.rounds() if suits(found.secret))
        return list(islice(suited, count)) or [self.round]

    def loss(self, found: Round | None = None) -> Dialogue:
        found = found or self.round
        return found.play(found.misses(2 * self.puzzle.guesses + 2))

    def win(self, turn: int, found: Round | None = None) -> Dialogue:
        found = found or self.round
        return found.play([*found.misses(turn - 1), found.secret])

    def limit(self) -> int:
        """How many guesses the game allows, rightly or not. Fails if that cannot be measured."""
        loss = self.loss()
        if not loss.is_over or loss.turns < 3:
            loss.must_end_after(self.puzzle.guesses, self._guesses_allowed())
        return loss.turns

    def holds(self, rule: Callable[[], object]) -> bool:
        """Whether another rule holds, for a check that must not charge for it again."""
        try:
            rule()
        except Failure as failure:
            if failure.status == "timeout":
                raise
            return False
        return True

    def ends_on_a_win(self) -> None:
        for turn in (1, 2, 3):
            win = self.win(turn)
            why = f"the secret is {self.round.secret}, and the right guess ends the game."
            win.must_end_after(turn, why)
            win.must_not_crash()

    def ends_when_guesses_run_out(self) -> None:
        self.loss().must_end_after(self.puzzle.guesses, self._guesses_allowed())

    def win_tells_the_count(self) -> None:
        turns = (2, 3, 1)
        wins = {turn: self.win(turn) for turn in turns}
        for turn, win in wins.items():
            if win.turns != turn or win.ending == "error":
                win.fail(turn, "The game did not get as far as the win.", "no win")
        told = {turn: self._counts_told(win) for turn, win in wins.items()}
        for turn in turns[:2]:
            if turn not in told[turn]:
                offsets = [o for o in (-1, 1) if all(t + o in told[t] for t in turns[:2])]
                reason = (
                    f"This win took {turn} guesses, but the number {turn} is not printed after it."
                )
                wins[turn].fail(turn, reason, f"off by {offsets}" if offsets else "no count")

    def win_counts(self, entries: Sequence[str], count: int, why: str) -> None:
        """If wins tell their count at all, the win after these entries must tell this one."""
        win = self.round.play([*entries, self.round.secret])
        if self._tells_counts() and count not in self._counts_told(win):
            win.fail(win.turns, f"This win should print the number {count}: {why}", "counted")

    def loss_tells_the_secret(self) -> None:
        for found in self.rounds(3):
            loss = self.loss(found)
            if not loss.is_over:
                loss.must_end_after(self.puzzle.guesses, self._guesses_allowed())
            if found.secret not in self.puzzle.mentions(loss.last) and loss.turns > 1:
                alone = found.play(loss.typed[-1:])
                if alone.ending == "finished":  # it was no loss: the game took it for a win
                    alone.must_end_after(2, f"the secret is {found.secret}.")
            self.tells_the_secret(loss, found, "A loss")
            self._tells_it_as_a_loss(loss, found)

    def tells_the_secret(self, dialogue: Dialogue, found: Round, ending: str) -> None:
        dialogue.must_not_crash()
        if found.secret not in self.puzzle.mentions(dialogue.last):
            reason = f"{ending} should print the secret, which was {found.secret}."
            dialogue.fail(dialogue.turns, reason, "no secret")

    def last_guess_can_win(self) -> None:
        turn = self.limit()
        win, loss = self.win(turn), self.loss()
        win.must_end_after(turn, "the last guess was right.")
        if not self.round.winnable:
            self.ends_on_a_win()
        if self.holds(self.ends_on_a_win):
            win.must_not_crash()
        # Lines that only a loss has: never seen after a miss, or in an earlier win.
        elsewhere = [*loss.printed[:-1], self.win(1).last, self.win(2).last]
        usual = {reading.shape(line) for text in elsewhere for line in reading.lines(text)}
        losing = [line for line in reading.lines(loss.last) if reading.shape(line) not in usual]
        final = [line for line in losing if self.round.secret in self.puzzle.mentions(line)]
        early = self.win(1)
        both = set(reading.lines(early.last)) & set(reading.lines(loss.last))
        if early.is_over and any(map(_SAYS_LOST.search, both - self._lines_in_play(loss))):
            reason = "This guess was right, but the game printed its loss message too."
            early.fail(1, reason, "always loses")
        if set(final or losing) & set(reading.lines(win.last)):
            reason = (
                "The last guess was right, so this is a win. The game printed its loss message."
            )
            win.fail(turn, reason, "also loses")
        if self._tells_counts() and turn not in self._counts_told(win):
            win.fail(turn, f"This win took {turn} guesses, and should say so.", "no count")

    def refuses(self, entries: Sequence[str], why: str, after: int = 1) -> None:
        """Each entry must be asked for again, at no cost. They follow `round.misses(after)`."""
        if self.holds(lambda: self._costs_nothing(entries, why, after)):
            return
        for number, entry in enumerate(entries):
            try:
                self._costs_nothing([entry], why, after)
            except Failure as failure:
                failure.symptom = failure.symptom and f"entry {number}: {failure.symptom}"
                raise
        self._costs_nothing(entries[:2], why, after)
        self._costs_nothing(entries, why, after)

    def replies(
        self,
        plans: Iterable[tuple[Round, Sequence[str], Sequence[Any]]],
        label: str,
        parsers: Sequence[reading.Parser],
        spell: Callable[[Any], str] = str,
    ) -> None:
        """For each (round, entries, expected), each reply must say what is expected."""
        turns = []
        for found, entries, expected in plans:
            dialogue = found.play(entries)
            if dialogue.turns < 2 or (dialogue.ending == "error" and dialogue.turns < len(entries)):
                dialogue.fail(dialogue.turns, "The game ended before it had replied.", "ends")
            # What the game prints as it ends is for other rules to judge.
            asked = range(1, dialogue.turns + (not dialogue.is_over))
            turns += [(found, dialogue, t, expected[t - 1]) for t in asked if expected[t - 1]]
        if len(turns) < 2:
            self.ends_when_guesses_run_out()
        texts = [dialogue.reply(turn) for _, dialogue, turn, _ in turns]
        read = reading.read_replies(texts, [turn[3] for turn in turns], label, parsers)
        for (found, dialogue, turn, wanted), got in zip(turns, read, strict=True):
            if got != wanted:
                rows = [("secret", found.secret), ("expected", f"{label}: {spell(wanted)}")]
                reason = f"The check looked for a line that starts with `{label}:`, and found none."
                if reading.words(dialogue.reply(turn), label) or got is not None:
                    rows.insert(1, ("read", "nothing" if got is None else f"{label}: {spell(got)}"))
                    reason = "The marked reply is not the right one."
                dialogue.fail(turn, reason, read, rows, by_wording=got is None)

    def survives_whole_games(
        self, rng: random.Random, refusable: Callable[[list[str]], list[str]]
    ) -> None:
        """Mix misses with entries from `refusable(misses so far)`, which must cost nothing."""
        limit = self.limit()
        for found in self.rounds(2):
            misses, entries = found.misses(limit), []
            for turn, miss in enumerate(misses):
                entries += [*rng.choices(refusable(misses[:turn]), k=1 + turn % 2), miss]
            why = f"it allows {limit} guesses, and refused entries do not count."
            try:
                found.play(entries).must_end_after(len(entries), why)
            except Failure as failure:
                failure.symptom = "whole game"  # how far it gets depends on the student's secret
                raise

    def starts_afresh(self, start: Sequence[str] = ()) -> None:
        """A second game gets its own secret, and all its guesses. Both begin with `start`."""
        first = Plan((*start, *self.round.misses(2 * self.puzzle.guesses + 2)), self.round.seed)
        rounds = islice(self.finder.rounds(), ROUNDS_TO_VARY)
        if all(found.secret == self.round.secret for found in rounds):
            seeds = range(1, ROUNDS_TO_VARY)
            again = [self._after(first, Plan((self.round.secret,), s)) for s in seeds]
            if all(game.is_over for game in again) or not self.round.winnable:
                reason = (
                    f"Every game has the same secret, {self.round.secret}. Draw it in the game."
                )
                self.win(1).fail(0, reason, "same secret")
        before = self.round.play(first.entries)
        if before.turns < 2:
            self.ends_when_guesses_run_out()
        second = self._after(first, first)
        if second.is_over and 0 < second.turns < before.turns:  # it may have been a lucky win
            others = [entry for entry in first.entries if entry != second.typed[-1]]
            second = self._after(first, Plan(tuple(others), first.seed))
        if before.is_over and second.turns != before.turns:
            reason = (
                f"This is a second game, after a lost one. It should take {before.turns} entries"
                " like the first, but something is left over."
            )
            second.fail(min(second.turns, before.turns), reason, "left over")

    def draws_any_secret(self) -> None:
        """Every secret is possible, and nothing else is. Chance is steered to its extremes."""
        if not self.round.winnable:
            self.ends_on_a_win()
        for seed, steer in ((1, "low"), (1, "high"), (1, None), (2, None)):
            if self.finder.find(seed, steer) is None:
                self._cannot_be_won(seed, steer)
        draws = self.finder.probe(self.round.seed).draws
        outcomes, wanted = math.prod(draws), len(self.puzzle.secrets)
        if draws and 0 < outcomes < wanted:
            # Only if these draws decide the secret, and not, say, a greeting.
            steered = [self.finder.find(seed, "high") for seed in range(1, ROUNDS_TO_VARY + 1)]
            if len({found and found.secret for found in steered}) == 1:
                reason = f"Your game can draw only {outcomes:,} of the {wanted:,} possible secrets."
                self.finder.probe(1).fail(0, reason, f"{outcomes} secrets")

    def _tells_it_as_a_loss(self, loss: Dialogue, found: Round) -> None:
        """A tracing print of the secret costs nothing, but it is no loss message either."""

        def up_to_the_secret(text: str) -> list[str]:
            lines = reading.lines(text)
            while lines and found.secret not in self.puzzle.mentions(lines[-1]):
                lines.pop()
            return list(map(reading.shape, lines))

        if loss.turns < 3 or not up_to_the_secret(loss.reply(loss.turns - 1)):
            return
        # The same last two guesses, one turn sooner.
        sooner = found.play(loss.typed[loss.opening + 1 :])
        told = up_to_the_secret(sooner.last)
        if told and not sooner.is_over and told == up_to_the_secret(loss.last):
            turn = next(t for t in range(1, loss.turns) if up_to_the_secret(loss.reply(t)))
            reason = (
                "The game prints the secret here, while guesses are left. When they run out, it"
                " has no message of its own that tells the secret."
            )
            loss.fail(turn, reason, "secret every turn")

    @staticmethod
    def _lines_in_play(loss: Dialogue) -> set[str]:
        return {line for text in loss.printed[:-1] for line in reading.lines(text)}

    def _cannot_be_won(self, seed: int, steer: str | None) -> NoReturn:
        held, loss = self.finder.held(seed, steer), self.finder.lose(seed, steer)
        where = steer or "by chance"
        if held is None:  # the cause is unknown, so no symptom claims one
            loss.fail(0, "Nobody can win this game: no valid guess is taken for its secret.")
        for secret in self.puzzle.valid.intersection(self.puzzle.mentions(held)):
            refused = self.finder.play([Plan((secret,), seed, steer)])[0]
            reason = f"The secret is {secret}, but this guess does not win."
            refused.fail(1, reason, f"secret refused, {where}")
        reason = f"Nobody can win this game: its secret is {held}, which is no valid guess."
        loss.fail(0, reason, f"invalid secret, {where}")

    def _costs_nothing(self, entries: Sequence[str], why: str, after: int) -> None:
        misses = self.round.misses(2 * self.puzzle.guesses + 2)
        start = [*misses[:after], *entries]
        short = self.round.play(start)
        if short.is_over:
            short.must_not_crash()
            short.fail(short.turns, f"The game ended, but it should ask again: {why}", "ends")
        counts = self._tells_counts()
        if counts:
            self.win_counts(start, after + 1, f"a refused entry is not counted, and {why}")
        if not counts or self.holds(self.limit):
            turns = self.limit() + len(entries)
            typed = show(entries[0]) if len(entries) == 1 else "a refused entry"
            why = f"{typed} should cost nothing, because {why}"
            self.round.play(start + misses[after:]).must_end_after(turns, why)

    def _tells_counts(self) -> bool:
        return self.finder.game.once("counts", lambda: self.holds(self.win_tells_the_count))

    def _counts_told(self, win: Dialogue) -> list[int]:
        """The numbers in a win's message, leaving out lines that every win has."""
        always = set(reading.lines(self.win(1).last)) & set(reading.lines(self.win(2).last))
        varying = [line for line in reading.lines(win.last) if line not in always]
        return reading.numbers("\n".join(varying), in_words=True)

    def _after(self, first: Plan, second: Plan) -> Dialogue:
        following = Plan(second.entries, second.seed, follows=True)
        return self.finder.play([first, following], remember=False)[1]

    def _guesses_allowed(self) -> str:
        return f"the player has {self.puzzle.guesses} guesses."
