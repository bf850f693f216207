"""Define the rules that all guess-my-secret games share. A course's checks call these methods.

Each method measures what it depends on, such as how many guesses the student's game really allows,
so that one bug breaks only one rule.
"""

import math
import random
import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from functools import cache, partial
from itertools import islice
from typing import Any, NoReturn

from guesskit.checking.api.dialogue import Dialogue
from guesskit.checking.api.functions import StudentFunction
from guesskit.checking.api.values import show
from guesskit.checking.failure import Failure
from guesskit.games.replies import (
    ExpectedReply,
    Parser,
    check_replies,
    lines,
    mask,
    numbers,
    without_pointing_dashes,
)
from guesskit.games.secret_finder import ROUNDS_TO_VARY, Puzzle, Round, SecretFinder
from guesskit.runtime.protocol import Plan

# A win may share any line with a loss, such as "Game over. It was 18.", but not these words.
_SAYS_LOST = re.compile(
    r"(?i)\byou(?:['’]ve| have)? los[et](?: the game)?\s*(?:[.!,:]|$)"
    r"|\b(?:ran|run|are|['’]re) out of (?:guesses|attempts|tries|turns)\b|\bbetter luck next time\b"
)
# Of 50 parts that each have this share, a right game misses one less than once in 10**8 checks.
_MIN_SHARE, _MAX_DRAWS = 0.09, 240
_BATCH = 40
_FEW_SECRETS = 4  # A line with more is a list of the candidates, which gives nothing away.
_WORD = re.compile(r"[^\W\d_]+")
_PART_ONLY = "draws its secret from only a part of the range"


class SecretGame:
    """Each public method of this class plays the student's game, and most are a whole rule."""

    def __init__(self, game: StudentFunction, puzzle: Puzzle) -> None:
        self.puzzle = puzzle
        self.finder = game.once("finder", lambda: SecretFinder(game, puzzle))
        self.round = next(self.finder.rounds())

    def rounds(self, count: int, suits: Callable[[str], bool] = bool) -> list[Round]:
        """Return up to `count` rounds whose secret `suits` accepts, or else the first round."""
        suited = (found for found in self.finder.rounds() if suits(found.secret))
        return list(islice(suited, count)) or [self.round]

    def loss(self, found: Round | None = None) -> Dialogue:
        found = found or self.round
        return found.play(found.misses())

    def win(self, turn: int, found: Round | None = None) -> Dialogue:
        found = found or self.round
        return found.play([*found.misses(turn - 1), found.secret])

    def limit(self) -> int:
        """Return how many guesses the student's game allows. Fail if that cannot be measured."""
        loss = self.loss()
        if not loss.is_over or loss.turns < 3:
            self._must_run_out(loss)
        return loss.turns

    def holds(self, rule: Callable[[], object]) -> bool:
        """Return whether another rule passes, so that a check can avoid charging for it twice."""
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

    def _must_run_out(self, loss: Dialogue) -> None:
        allowed, taken = self.puzzle.guesses, f"after {loss.turns} wrong guesses"
        trait = f"ends {taken}, not {allowed}" if loss.is_over else f"is still asking {taken}"
        loss.must_end_after(allowed, f"the player has {allowed} guesses.", trait, trait)

    def win_tells_the_count(self) -> None:
        wins = {turn: self.win(turn) for turn in (2, 3, 1)}
        for turn, win in wins.items():
            if win.turns != turn or win.ending == "error":
                win.fail(turn, "The game did not get as far as the win.", "no win")
        told = {turn: self._numbers_in(wins[turn]) for turn in (2, 3)}
        for turn in [turn for turn in told if turn not in told[turn]]:
            reason = f"This win took {turn} guesses, but the number {turn} is not printed after it."
            symptom, trait = "no count", "does not tell the right number of guesses after a win"
            if offsets := [o for o in (-1, 1) if all(t + o in told[t] for t in told)]:
                symptom = f"off by {offsets}"
                trait = f"tells a count that is one too {'low' if offsets[0] < 0 else 'high'}"
            wins[turn].fail(turn, reason, symptom, trait=trait)

    def win_counts(self, entries: Sequence[str], count: int, why: str, trait: str = "") -> None:
        """Require a win after these entries to print `count`, unless wins never print a count."""
        win = self.round.play([*entries, self.round.secret])
        if self._tells_counts() and count not in self._numbers_in(win):
            reason = f"This win should print the number {count}: {why}"
            win.fail(win.turns, reason, "counted", trait=trait)

    def _tells_counts(self) -> bool:
        return self.finder.game.once("counts", lambda: self.holds(self.win_tells_the_count))

    def _numbers_in(self, win: Dialogue) -> list[int]:
        """Return the numbers in a win's message, leaving out the lines that every win prints."""
        always = set(lines(self.win(1).last)) & set(lines(self.win(2).last))
        varying = [line for line in lines(win.last) if line not in always]
        found = numbers(without_pointing_dashes("\n".join(varying)), in_words=True)
        return [number for number in found if isinstance(number, int)]

    def loss_tells_the_secret(self) -> None:
        for found in self.rounds(3):
            loss = self.loss(found)
            if not loss.is_over:
                self._must_run_out(loss)
            if not found.is_named_in(loss.last) and loss.turns > 1:
                alone = found.play(loss.typed[-1:])
                if alone.ending == "finished":  # The game took the last wrong guess for a win.
                    alone.must_end_after(2, f"the secret is {found.secret}.")
            self.tells_the_secret(loss, found, "A loss")
            self._must_have_loss_message(loss, found)

    def tells_the_secret(self, dialogue: Dialogue, found: Round, ending: str) -> None:
        """Require the last message to hold the secret. `ending` names the outcome, as "A loss"."""
        dialogue.must_not_crash()
        if not found.is_named_in(dialogue.last):
            reason = f"{ending} should print the secret, which was {found.secret}."
            trait = f"keeps the secret after {ending.lower()}"
            dialogue.fail(dialogue.turns, reason, "no secret", trait=trait)

    def _must_have_loss_message(self, loss: Dialogue, found: Round) -> None:
        """Fail if a loss shows the secret only through a debugging print that every turn has."""

        def up_to_the_secret(text: str) -> list[str]:
            kept = lines(text)
            while kept and not found.is_named_in(kept[-1]):
                kept.pop()
            return list(map(mask, kept))

        if loss.turns < 3 or not up_to_the_secret(loss.reply(loss.turns - 1)):
            return
        # This game ends with the same guesses as the loss, but still has one guess left.
        sooner = found.play(loss.typed[loss.opening + 1 :])
        told = up_to_the_secret(sooner.last)
        if told and not sooner.is_over and told == up_to_the_secret(loss.last):
            turn = next(t for t in range(1, loss.turns) if up_to_the_secret(loss.reply(t)))
            reason = (
                "The game prints the secret here, while guesses are left. When they run out, it"
                " has no message of its own that tells the secret."
            )
            trait = "tells the secret while guesses are left"
            loss.fail(turn, reason, "secret every turn", trait=trait, is_wrong=found.is_named_in)

    def notes_a_shown_secret(self) -> None:
        """Tell the student if the game prints its secret during play. That costs no points."""
        rounds = self.rounds(3)
        if len({found.secret for found in rounds}) < 2:
            return
        shown = [self._lines_with_secret(found) for found in rounds]
        if turns := set(shown[0]).intersection(*shown):
            line = shown[0][min(turns)][:80].replace("`", "'")
            self.finder.game.add_note(
                f"Your game prints its secret while the player is still guessing: `{line}`."
                " That costs no points, but it spoils the game, so remove that print."
            )

    def _lines_with_secret(self, found: Round) -> dict[int, str]:
        """Map each turn before the last to a line of it that names the secret, and few others."""
        played = self.finder.longest_so_far(found.seed)
        during_play = played.printed[:-1] if played.is_over else played.printed
        return {
            turn: line
            for turn, text in enumerate(during_play)
            if found.is_named_in(text)
            for line in lines(text)
            if found.is_named_in(line) and len(set(self.puzzle.secrets_in(line))) <= _FEW_SECRETS
        }

    def last_guess_can_win(self) -> None:
        """Require a right last guess to count as a win, and no win to print the loss message."""
        turn = self.limit()
        win, loss = self.win(turn), self.loss()
        trait = "does not take a right last guess for a win"
        win.must_end_after(turn, "the last guess was right.", trait, trait)
        if not self.round.winnable:
            self.ends_on_a_win()
        if self.holds(self.ends_on_a_win):
            win.must_not_crash()
        early, during_play = self.win(1), lines("\n".join(loss.printed[:-1]))
        usual = set(map(mask, during_play + lines(early.last) + lines(self.win(2).last)))
        after_both = set(lines(early.last)) & set(lines(loss.last)) - set(during_play)
        if early.is_over and any(map(_SAYS_LOST.search, after_both)):
            reason = "This guess was right, but the game printed its loss message too."
            trait = "prints its loss message after a win"
            early.fail(1, reason, "always loses", trait=trait, is_wrong=_SAYS_LOST.search)
        loss_only = [line for line in lines(loss.last) if mask(line) not in usual]
        with_secret = [line for line in loss_only if self.round.is_named_in(line)]
        if both := set(with_secret or loss_only) & set(lines(win.last)):
            reason = "The last guess was right, so it wins. But the game printed its loss message."
            win.fail(turn, reason, "also loses", trait=trait, is_wrong=lambda t: t.strip() in both)
        if self._tells_counts() and turn not in self._numbers_in(win):
            reason = f"This win took {turn} guesses, and should say so."
            win.fail(turn, reason, "no count", trait=trait)

    def refuses(self, entries: Sequence[str], why: str, after: int = 1) -> None:
        """Require the game to ask again after each entry, without using up a guess.

        `why` tells the student why they are invalid. `after` wrong guesses are typed before them.
        """
        if self.holds(lambda: self._must_cost_nothing(entries, why, after)):
            return
        for number, entry in enumerate(entries):
            try:
                self._must_cost_nothing([entry], why, after)
            except Failure as failure:
                failure.symptom = failure.symptom and f"entry {number}: {failure.symptom}"
                self._show_where_taken(entry, why, after, failure)
                raise
        try:
            self._must_cost_nothing(entries[:2], why, after)
            self._must_cost_nothing(entries, why, after)
        except Failure as failure:
            explanation = "It refuses one such entry, but goes wrong when several come in a row."
            failure.trait = "several refused entries in a row", explanation
            raise

    def _show_where_taken(self, entry: str, why: str, after: int, failure: Failure) -> None:
        """If an invalid entry got a guess's reply, fail there and not where the count shows it."""
        if failure.status != "failed":
            return
        played = self.round.play([*self.round.misses(after), entry])
        if not played.is_over and self._replies_as_usual(played, played.turns):
            reason = f"The game takes this entry for a guess, but {why}"
            trait = failure.trait[0] if failure.trait else ""
            played.fail(played.turns, reason, failure.symptom, trait=trait)

    def _must_cost_nothing(self, entries: Sequence[str], why: str, after: int) -> None:
        misses = self.round.misses()
        start = [*misses[:after], *entries]
        short = self.round.play(start)
        what = f"an entry where {why.removesuffix('.')}"
        if short.is_over:
            reason = f"The game ended, but it should ask again: {why}"
            short.fail(short.turns, reason, "ends", trait=f"ends on {what}")
        if tells_counts := self._tells_counts():
            because = f"a refused entry is not counted, and {why}"
            self.win_counts(start, after + 1, because, f"counts {what}")
        elif self.round.winnable and not self.loss().is_over:
            # The game counts nothing, so only its replies can show what it refuses.
            for turn in range(after + 1, len(start) + 1):
                if self._replies_as_usual(short, turn):
                    reason = f"The game replies as it does to a valid guess, but {why}"
                    short.fail(turn, reason, "takes it", trait=f"accepts {what}")
            return
        if not tells_counts or self.holds(self.limit):
            turns = self.limit() + len(entries)
            typed = show(entries[0]) if len(entries) == 1 else "a refused entry"
            because = f"{typed} should cost nothing, because {why}"
            self.round.play(start + misses[after:]).must_end_after(turns, because, f"counts {what}")

    def accepts(self, guesses: Sequence[str], why: str, trait: str = "") -> None:
        """Require each of these wrong guesses to use up a guess. `why` says why they are valid."""
        if not self._counts(guesses):
            counts = range(1, len(guesses) + 1)
            turn = next(count for count in counts if not self._counts(guesses[:count]))
            reason = f"This guess was not counted, but {why}"
            self.round.play(guesses[:turn]).fail(turn, reason, f"refuses {turn}", trait=trait)

    def _counts(self, guesses: Sequence[str]) -> bool:
        """Return whether the game counts all these wrong guesses, or does not show its count."""
        if self.holds(self.limit):
            others = [guess for guess in self.round.misses() if guess not in guesses]
            return self.round.play([*guesses, *others]).turns <= self.limit()
        return self.holds(lambda: self.win_counts(guesses, len(guesses) + 1, ""))

    def refuses_any(self, entries: Sequence[str], why: str) -> None:
        """Fail if the game makes no difference between these invalid entries and valid guesses.

        A game that has lost a rule for invalid entries may be spared a second rule for the same
        bug. Call this first, so that a game which refuses nothing is not spared.
        """
        misses = self.round.misses()
        games = [self.round.play([misses[0], entry]) for entry in entries if entry not in misses]
        taken = [g for g in games if g.ending == "error" or self._replies_as_usual(g, g.turns)]
        if 2 * len(taken) > len(games) and not any(self._is_free(e, misses) for e in entries):
            reason = f"The game takes most invalid entries for guesses, as it does here. But {why}"
            shown, trait = min(taken, key=lambda game: game.is_over), "refuses too few entries"
            shown.fail(shown.turns, reason, "refuses nothing", trait=trait)

    def _replies_as_usual(self, played: Dialogue, turn: int) -> bool:
        """Return whether the reply at this turn is worded like those to valid guesses."""

        def wording(game: Dialogue, turn: int) -> set[str]:
            typed = game.typed[game.opening + turn - 1]
            return set(_WORD.findall(game.reply(turn))) - set(_WORD.findall(typed))

        losses, said = map(self.loss, self.rounds(3)), wording(played, turn)
        usual = [wording(loss, n) for loss in losses for n in range(2, loss.turns)] or [set()]
        return said in usual or set.intersection(*usual) < said <= set.union(*usual)

    def does_not_reply_to(self, entry: str, reply: str, what: str) -> None:
        """Fail if the game answers an invalid entry with a new line that matches `reply`."""
        played = self.round.play([entry])
        usual = set(lines(mask(played.printed[played.opening])))
        new = [line for line in lines(played.reply(1)) if mask(line) not in usual]
        if any(re.search(reply, line) for line in new):
            reason = f"This entry is not valid, so it should get no {what}."
            trait = f"prints {what} for an entry that it refuses"
            played.fail(1, reason, "replies", trait=trait, is_wrong=partial(re.search, reply))

    def replies(
        self,
        plans: Iterable[tuple[Round, Sequence[str], Sequence[Any]]],
        label: str,
        parsers: Sequence[Parser],
        spell: Callable[[Any], str] = str,
        doubtful: Sequence[Parser] = (),
    ) -> None:
        """Play each (round, entries, expected replies), and check each reply. None skips a turn.

        A reply follows `label`, as in "Hint: warmer". Each of the `parsers` is one way to read it,
        and `spell` writes a reply for a message. If only a `doubtful` parser reads the replies as
        right, a person decides.
        """
        turns = []
        for found, entries, expected in plans:
            dialogue = found.play(entries)
            if dialogue.turns < 2 or (dialogue.ending == "error" and dialogue.turns < len(entries)):
                dialogue.fail(dialogue.turns, "The game ended before it had replied.", "ends")
            # Other rules judge what the game prints as it ends.
            count = dialogue.turns - 1 if dialogue.is_over else dialogue.turns
            for turn, value in enumerate(expected[:count], start=1):
                if value:
                    turns.append(ExpectedReply(found.secret, dialogue, turn, value))
        if len(turns) < 2:
            self.ends_when_guesses_run_out()
        check_replies(turns, label, parsers, spell, doubtful)

    def survives_whole_games(
        self,
        rng: random.Random,
        refusable: Callable[[list[str]], list[str]],
        parts: Sequence[Callable[[], object]] = (),
    ) -> None:
        """Mix wrong guesses with entries from `refusable(guesses so far)`, which must cost nothing.

        `parts` are the rules for single kinds of entry. If a winnable game has already lost one of
        them, it gets only one such entry at a time, and only entries that it handles correctly.
        """
        is_charged = not all(map(self.holds, parts)) and self.holds(self.ends_on_a_win)
        if is_charged and not any(map(self.holds, parts)):
            self.refuses_any(refusable(self.round.misses(1)), "only valid guesses count.")
        limit = self.limit()
        for found in self.rounds(2):
            misses, entries = found.misses(limit), []
            for turn, miss in enumerate(misses):
                chosen = rng.choices(refusable(misses[:turn]), k=1 + turn % 2)
                if is_charged:
                    chosen = [entry for entry in chosen[:1] if self._is_free(entry, misses)]
                entries += [*chosen, miss]
            why = f"it allows {limit} guesses, and refused entries do not count."
            try:
                found.play(entries).must_end_after(len(entries), why)
            except Failure as failure:
                failure.symptom = "whole game"  # The failing turn depends on the student's secret.
                raise

    def _is_free(self, entry: str, misses: Sequence[str]) -> bool:
        """Return whether an invalid or repeated entry costs nothing when it is the only one."""
        repeats = [(misses[0], 1), (misses[0], 2), (misses[1], 2)]
        tries = repeats if entry in misses else [(entry, 1)]
        return all(self.holds(partial(self._must_cost_nothing, [e], "", n)) for e, n in tries)

    def takes_as_long(self, *plays: tuple[Sequence[str], int]) -> None:
        """Play each (entries, turns) on to a loss, and require that it takes that many turns.

        Use this in a `further` test. A rule stops at its first fault, so it may not tell two known
        mistakes apart, but this failure's symptom holds the length of every game.
        """
        games = [self.round.play([*entries, *self.round.misses()]) for entries, _ in plays]
        found = [(game.turns, game.ending) for game in games]
        if found != [(turns, "finished") for _, turns in plays]:
            raise Failure(games[0].shown(0), found)

    def starts_afresh(self, start: Sequence[str] = ()) -> None:
        """Require a new secret and all guesses in a second game. Both games begin with `start`."""
        secret, seed, entries = self.round.secret, self.round.seed, (*start, *self.round.misses())

        def second_game(second_entries: Iterable[str], second_seed: int = seed) -> Dialogue:
            plans = [Plan(entries, seed), Plan(tuple(second_entries), second_seed, follows=True)]
            return self.finder.play_all(plans, use_cache=False)[1]

        if all(found.secret == secret for found in islice(self.finder.rounds(), ROUNDS_TO_VARY)):
            again = [second_game([secret], other) for other in range(1, ROUNDS_TO_VARY)]
            if all(game.is_over for game in again) or not self.round.winnable:
                reason = f"Every game has the same secret, {secret}. Draw it in the game."
                self.win(1).fail(0, reason, "same secret", trait="has the same secret every time")
        first = self.round.play(entries)
        if first.turns < 2:
            self.ends_when_guesses_run_out()
        second = second_game(entries)
        if second.is_over and 0 < second.turns < first.turns:  # It may have been a lucky win.
            second = second_game([entry for entry in entries if entry != second.typed[-1]])
        if first.is_over and second.turns != first.turns:
            reason = (
                f"This is a second game, after a lost one. It should take {first.turns} entries"
                " like the first, but something is left over from that game."
            )
            trait = "is right in the first game, and wrong in the second"
            second.fail(min(second.turns, first.turns), reason, "left over", trait=trait)

    def draws_any_secret(self) -> None:
        """Require that the game can draw every valid secret, and no other."""
        if not self.round.winnable:
            self.ends_on_a_win()
        _check_secret_range(self.finder, self.round.seed)


def _check_secret_range(finder: SecretFinder, first_seed: int) -> None:
    """Try the lowest and the highest random draws, and count the secrets that can be drawn."""
    for seed, steer in ((1, "low"), (1, "high"), (1, None), (2, None)):
        if finder.find(seed, steer) is None:
            _fail_unwinnable(finder, seed, steer)
    draws = finder.start(first_seed).draws
    outcomes, wanted = math.prod(draws), len(finder.puzzle.secrets)
    if draws and 0 < outcomes < wanted:
        # The count matters only if these draws decide the secret, and not, say, a greeting.
        steered = [finder.find(seed, "high") for seed in range(1, ROUNDS_TO_VARY + 1)]
        if len({found and found.secret for found in steered}) == 1:
            reason = f"Your game can draw only {outcomes:,} of the {wanted:,} possible secrets."
            finder.start(1).fail(0, reason, f"{outcomes} secrets", trait=_PART_ONLY)
    _check_many_draws(finder, draws)


def _check_many_draws(finder: SecretFinder, draws: list[int]) -> None:
    """Start the game many times, and fail if a large part of the range never comes up."""
    secrets = tuple(finder.puzzle.secrets)
    ends = {found and found.secret for found in (finder.find(1, s) for s in ("low", "high"))}
    reaches_ends = ends == {secrets[0], secrets[-1]}
    if math.prod(draws) == len(secrets) and (reaches_ends or len(draws) > 1):
        return
    between: Sequence[str] = ()  # A single `random()` may be confined to these secrets.
    if draws == [0] and len(ends) > 1 and not reaches_ends:
        low, high = sorted(map(secrets.index, ends))
        between = secrets[low : high + 1]
    unseen, seen = _large_parts(secrets), set[str]()
    for start in range(1000, 1000 + _MAX_DRAWS, _BATCH):
        for seed, secret in enumerate(finder.read_secrets(range(start, start + _BATCH)), start):
            if secret is None and finder.find(seed):  # No variable shows the secret.
                return
            if secret is None:
                _fail_unwinnable(finder, seed, None)
            seen.add(secret)
        parts = {part for secret in seen for part in _parts_of(secret, secrets)}
        unseen = [part for part in unseen if part not in parts]
        # Another rule charges for a secret that is always the same.
        if len(seen) == 1 or not (unseen or seen.issubset(between)):
            return
    where = f"never one {unseen[0]}" if unseen else f"always from {between[0]} to {between[-1]}"
    reason = f"In {_MAX_DRAWS} games the secret was {where}. Any secret must be possible."
    finder.start(1).fail(0, reason, where, trait=_PART_ONLY)


def _fail_unwinnable(finder: SecretFinder, seed: int, steer: str | None) -> NoReturn:
    value = finder.start(seed, steer).variables.get(finder.secret_variable)
    loss, where = finder.lose(seed, steer), steer or "by chance"
    if value is None:  # The cause is unknown, so the failure has no symptom.
        loss.fail(0, "Nobody can win this game: it accepts no valid guess as the right one.")
    for secret in finder.puzzle.secrets_in(value):
        reason = f"The secret is {secret}, but this guess does not win."
        trait = "can draw a secret that it does not take as a guess"
        finder.play([secret], seed, steer).fail(1, reason, f"secret refused, {where}", trait=trait)
    reason = f"Nobody can win this game: its secret is {value}, which is not a valid guess."
    loss.fail(0, reason, f"invalid secret, {where}", trait="can draw a secret that is not valid")


def _parts_of(secret: str, secrets: Sequence[str]) -> list[str]:
    """Describe each part of the range that a secret is in, such as "that ends in 7"."""
    if len(secrets[0]) == len(secrets[-1]):
        return [f"with `{symbol}` in place {place}" for place, symbol in enumerate(secret, start=1)]
    size = math.ceil(len(secrets) / 10)
    tenth = secrets[secrets.index(secret) // size * size :][:size]
    return [f"from {tenth[0]} to {tenth[-1]}", f"that ends in {secret[-1]}"]


@cache
def _large_parts(secrets: tuple[str, ...]) -> list[str]:
    sizes = Counter(part for secret in secrets for part in _parts_of(secret, secrets))
    return [part for part, size in sizes.items() if size >= _MIN_SHARE * len(secrets)]
