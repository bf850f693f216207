"""Define the rules that checks apply to all games of "guess my secret".

Each method measures what it builds on, such as how many guesses the game really allows, so that one
bug breaks one rule.
"""

import math
import random
import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from functools import cache, partial
from itertools import islice
from typing import Any, NoReturn

from guesskit.checking.api.dialogue import Dialogue, Plan
from guesskit.checking.api.functions import StudentFunction
from guesskit.checking.api.values import show
from guesskit.checking.failure import Failure
from guesskit.games import replies as reading
from guesskit.games.secret_finder import Puzzle, Round, SecretFinder

# A win may share any line with a loss, such as "Game over. It was 18.", but not these words.
_SAYS_LOST = re.compile(
    r"(?i)\byou(?:['’]ve| have)? los[et](?: the game)?\s*(?:[.!,:]|$)"
    r"|\b(?:ran|run|are|['’]re) out of (?:guesses|attempts|tries|turns)\b|\bbetter luck next time\b"
)

# Right games whose secrets are all equal in this many rounds: at most 1 in 20**6.
ROUNDS_TO_VARY = 7
# A right game misses one of 50 such parts in this many draws less than once in 10**8 times.
LEAST_SHARE, MOST_DRAWS = 0.09, 240
_BATCH = 40
_PART_ONLY = "draws its secret from only a part of the range"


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
            self.ends_when_guesses_run_out()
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
            win.must_end_after(turn, why, "ends before the right guess", "goes on after a win")
            win.must_not_crash()

    def ends_when_guesses_run_out(self) -> None:
        self._must_run_out(self.loss())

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
                symptom, trait = "no count", "does not tell the right number of guesses after a win"
                if offsets:
                    symptom = f"off by {offsets}"
                    trait = f"tells a count that is one too {'low' if offsets[0] < 0 else 'high'}"
                wins[turn].fail(turn, reason, symptom, trait=trait)

    def win_counts(self, entries: Sequence[str], count: int, why: str, trait: str = "") -> None:
        """If wins tell their count at all, the win after these entries must tell this one."""
        win = self.round.play([*entries, self.round.secret])
        if self._tells_counts() and count not in self._counts_told(win):
            win.fail(
                win.turns,
                f"This win should print the number {count}: {why}",
                "counted",
                trait=trait,
            )

    def loss_tells_the_secret(self) -> None:
        for found in self.rounds(3):
            loss = self.loss(found)
            if not loss.is_over:
                self._must_run_out(loss)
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
            dialogue.fail(
                dialogue.turns,
                reason,
                "no secret",
                trait=f"keeps the secret after {ending.lower()}",
            )

    def last_guess_can_win(self) -> None:
        turn = self.limit()
        win, loss = self.win(turn), self.loss()
        trait = "does not take a right last guess for a win"
        win.must_end_after(turn, "the last guess was right.", trait, trait)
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
        both -= {line for text in loss.printed[:-1] for line in reading.lines(text)}
        if early.is_over and any(map(_SAYS_LOST.search, both)):
            reason = "This guess was right, but the game printed its loss message too."
            early.fail(1, reason, "always loses", trait="prints its loss message after a win")
        if set(final or losing) & set(reading.lines(win.last)):
            reason = (
                "The last guess was right, so this is a win. The game printed its loss message."
            )
            win.fail(turn, reason, "also loses", trait=trait)
        if self._tells_counts() and turn not in self._counts_told(win):
            win.fail(
                turn, f"This win took {turn} guesses, and should say so.", "no count", trait=trait
            )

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
        try:
            self._costs_nothing(entries[:2], why, after)
            self._costs_nothing(entries, why, after)
        except Failure as failure:
            words = "It refuses one such entry, but goes wrong when several come in a row."
            failure.trait = "several refused entries in a row", words
            raise

    def does_not_reply_to(self, entry: str, reply: str, what: str) -> None:
        """An entry that is refused gets no line that fits the pattern `reply`."""
        played = self.round.play([entry])
        usual = set(map(reading.shape, reading.lines(played.printed[played.opening])))
        new = (line for line in reading.lines(played.reply(1)) if reading.shape(line) not in usual)
        if any(re.search(reply, line) for line in new):
            reason = f"This entry is not valid, so it should get no {what}."
            played.fail(1, reason, "replies", trait=f"prints {what} for an entry that it refuses")

    def replies(
        self,
        plans: Iterable[tuple[Round, Sequence[str], Sequence[Any]]],
        label: str,
        parsers: Sequence[reading.Parser],
        spell: Callable[[Any], str] = str,
    ) -> None:
        """For each (round, entries, expected), each reply must say what is expected."""
        turns: list[reading.Turn] = []
        for found, entries, replies in plans:
            dialogue = found.play(entries)
            if dialogue.turns < 2 or (dialogue.ending == "error" and dialogue.turns < len(entries)):
                dialogue.fail(dialogue.turns, "The game ended before it had replied.", "ends")
            # What the game prints as it ends is for other rules to judge.
            asked = range(1, dialogue.turns + (not dialogue.is_over))
            turns += [(found.secret, dialogue, t, replies[t - 1]) for t in asked if replies[t - 1]]
        if len(turns) < 2:
            self.ends_when_guesses_run_out()
        reading.must_say(turns, label, parsers, spell)

    def survives_whole_games(
        self,
        rng: random.Random,
        refusable: Callable[[list[str]], list[str]],
        parts: Sequence[Callable[[], object]] = (),
    ) -> None:
        """Mix misses with entries from `refusable(misses so far)`, which must cost nothing.

        `parts` are the rules that it combines. If a game that can be won has lost one of them, it
        is tried with one such entry at a time, and none that it gets wrong alone.
        """
        limit = self.limit()
        charged = not all(map(self.holds, parts)) and self.holds(self.ends_on_a_win)
        for found in self.rounds(2):
            misses, entries = found.misses(limit), []
            for turn, miss in enumerate(misses):
                chosen = rng.choices(refusable(misses[:turn]), k=1 + turn % 2)
                if charged:
                    chosen = [entry for entry in chosen[:1] if self._is_free(entry, misses)]
                entries += [*chosen, miss]
            why = f"it allows {limit} guesses, and refused entries do not count."
            try:
                found.play(entries).must_end_after(len(entries), why)
            except Failure as failure:
                failure.symptom = "whole game"  # how far it gets depends on the student's secret
                raise

    def takes_as_long(self, *plays: tuple[Sequence[str], int]) -> None:
        """For a `further` test. After each play's entries come misses, to so many turns in all.

        A rule stops at its first fault, so two bugs can look alike there. This goes to the end.
        """
        misses = self.round.misses(2 * self.puzzle.guesses + 2)
        games = [self.round.play([*entries, *misses]) for entries, _ in plays]
        found = [(game.turns, game.ending) for game in games]
        if found != [(turns, "finished") for _, turns in plays]:
            raise Failure(games[0].shown(0), found)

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
                self.win(1).fail(0, reason, "same secret", trait="has the same secret every time")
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
            second.fail(
                min(second.turns, before.turns),
                reason,
                "left over",
                trait="is right in the first game, and wrong in the second",
            )

    def draws_any_secret(self) -> None:
        """Every secret is possible, and nothing else is. Chance is steered to its extremes."""
        if not self.round.winnable:
            self.ends_on_a_win()
        _must_draw_any_secret(self.finder, self.round.seed)

    def _is_free(self, entry: str, misses: Sequence[str]) -> bool:
        """Whether this entry, or a repeat, costs nothing when it comes alone."""
        tries = (
            [(misses[0], 1), (misses[0], 2), (misses[1], 2)] if entry in misses else [(entry, 1)]
        )
        return all(self.holds(partial(self._costs_nothing, [e], "", after)) for e, after in tries)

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
            loss.fail(
                turn, reason, "secret every turn", trait="tells the secret while guesses are left"
            )

    def _costs_nothing(self, entries: Sequence[str], why: str, after: int) -> None:
        misses = self.round.misses(2 * self.puzzle.guesses + 2)
        start = [*misses[:after], *entries]
        short = self.round.play(start)
        what = f"an entry where {why.removesuffix('.')}"
        if short.is_over:
            short.must_not_crash()
            reason = f"The game ended, but it should ask again: {why}"
            short.fail(short.turns, reason, "ends", trait=f"ends on {what}")
        counts = self._tells_counts()
        if counts:
            self.win_counts(
                start, after + 1, f"a refused entry is not counted, and {why}", f"counts {what}"
            )
        if not counts or self.holds(self.limit):
            turns = self.limit() + len(entries)
            typed = show(entries[0]) if len(entries) == 1 else "a refused entry"
            why = f"{typed} should cost nothing, because {why}"
            self.round.play(start + misses[after:]).must_end_after(turns, why, f"counts {what}")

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

    def _must_run_out(self, loss: Dialogue) -> None:
        most = self.puzzle.guesses
        trait = f"ends after {loss.turns} wrong guesses, not {most}"
        trait = trait if loss.is_over else f"is still asking after {loss.turns} wrong guesses"
        loss.must_end_after(most, f"the player has {most} guesses.", trait, trait)


def _must_draw_any_secret(finder: SecretFinder, first_seed: int) -> None:
    """Check that a game can draw every secret and no other, by steering chance and many draws."""
    for seed, steer in ((1, "low"), (1, "high"), (1, None), (2, None)):
        if finder.find(seed, steer) is None:
            _cannot_be_won(finder, seed, steer)
    draws = finder.probe(first_seed).draws
    outcomes, wanted = math.prod(draws), len(finder.puzzle.secrets)
    if draws and 0 < outcomes < wanted:
        # Only if these draws decide the secret, and not, say, a greeting.
        steered = [finder.find(seed, "high") for seed in range(1, ROUNDS_TO_VARY + 1)]
        if len({found and found.secret for found in steered}) == 1:
            reason = f"Your game can draw only {outcomes:,} of the {wanted:,} possible secrets."
            finder.probe(1).fail(0, reason, f"{outcomes} secrets", trait=_PART_ONLY)
    _draws_from_everywhere(finder, draws)


def _draws_from_everywhere(finder: SecretFinder, draws: list[int]) -> None:
    secrets = tuple(finder.puzzle.secrets)
    ends = {found and found.secret for found in (finder.find(1, s) for s in ("low", "high"))}
    spans = ends == {secrets[0], secrets[-1]}
    if math.prod(draws) == len(secrets) and (spans or draws[1:]):
        return
    # One draw of a fraction is steered to the two ends of what it can give.
    places = sorted(secrets.index(end) for end in ends if end) if draws == [0] else []
    inner = set(secrets[places[0] : places[-1] + 1]) if places[1:] and not spans else set()
    unseen, seen = list(_large_parts(secrets)), set[str]()
    for start in range(1000, 1000 + MOST_DRAWS, _BATCH):
        drawn = finder.drawn(range(start, start + _BATCH))
        for seed, secret in enumerate(drawn, start):
            if secret is None and finder.find(seed):  # no variable shows it
                return
            if secret is None:
                _cannot_be_won(finder, seed, None)
            seen.add(secret)
        parts = {part for secret in seen for part in _parts_of(secret, secrets)}
        unseen = [part for part in unseen if part not in parts]
        if len(seen) == 1 or not (unseen or seen <= inner):  # another rule is about one secret
            return
    where = f"never one {unseen[0]}" if unseen else ""
    where = where or f"always from {secrets[places[0]]} to {secrets[places[-1]]}"
    reason = f"In {MOST_DRAWS} games the secret was {where}. Any secret must be possible."
    finder.probe(1).fail(0, reason, where, trait=_PART_ONLY)


def _cannot_be_won(finder: SecretFinder, seed: int, steer: str | None) -> NoReturn:
    held, loss = finder.held(seed, steer), finder.lose(seed, steer)
    where = steer or "by chance"
    if held is None:  # the cause is unknown, so no symptom claims one
        loss.fail(0, "Nobody can win this game: no valid guess is taken for its secret.")
    for secret in finder.puzzle.valid.intersection(finder.puzzle.mentions(held)):
        refused = finder.play([Plan((secret,), seed, steer)])[0]
        reason = f"The secret is {secret}, but this guess does not win."
        refused.fail(
            1,
            reason,
            f"secret refused, {where}",
            trait="can draw a secret that it does not take as a guess",
        )
    reason = f"Nobody can win this game: its secret is {held}, which is no valid guess."
    loss.fail(0, reason, f"invalid secret, {where}", trait="can draw a secret that is not valid")


def _parts_of(secret: str, secrets: Sequence[str]) -> list[str]:
    """The parts of the range that it lies in, each in words that follow "is never one"."""
    if len({len(secrets[0]), len(secrets[-1])}) == 1:
        return [f"with `{symbol}` in place {place}" for place, symbol in enumerate(secret, start=1)]
    size = -(-len(secrets) // 10)
    tenth = secrets[secrets.index(secret) // size * size :][:size]
    return [f"from {tenth[0]} to {tenth[-1]}", f"that ends in {secret[-1]}"]


@cache
def _large_parts(secrets: tuple[str, ...]) -> list[str]:
    sizes = Counter(part for secret in secrets for part in _parts_of(secret, secrets))
    return [part for part, size in sizes.items() if size >= LEAST_SHARE * len(secrets)]
