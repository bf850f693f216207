"""Find the secret that a student's game has drawn, without knowing how it draws.

The secret is the guess that ends the game at once. A seed always gives the same game, so candidates
can be tried: first the game's variables, then what it prints after a loss, then every secret.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import islice
from typing import NoReturn

from guesskit.checking.api.dialogue import Dialogue
from guesskit.checking.api.functions import StudentFunction
from guesskit.checking.failure import Failure
from guesskit.games import side_questions
from guesskit.games.replies import without_pointing_dashes
from guesskit.games.side_questions import Questions, questions_in
from guesskit.runtime.play import ASKS_NAME, SIDE_QUESTIONS
from guesskit.runtime.protocol import Plan

# A right game draws the same secret in this many rounds at most once in 20**6 times.
ROUNDS_TO_VARY = 7
_MAX_TO_TRY_ALL, _MAX_CANDIDATES = 1000, 12
_GOLDEN_RATIO = 0.6180339887
_SEEDS = range(1, 25)
_FIRST_SEEDS = _SEEDS[:4]  # If no secret is found with these seeds, the search gives up.
_SOUNDS_SECRET = re.compile("secret|target|answer|hidden|solution", re.IGNORECASE)
_UNSEEDED_MODULES = {"datetime", "uuid"}


@dataclass(frozen=True)
class Puzzle:
    """A puzzle tells the checks how to play a game in which the player guesses a secret."""

    secrets: Sequence[str]  # Each is written as the player types it, and each is a valid guess.
    guesses: int
    mentions: Callable[[str], list[str]]  # It finds possible secrets in a text, spelt as typed.
    opening: Sequence[str] = ()  # These entries are typed before the first guess.

    @cached_property
    def spread(self) -> tuple[str, ...]:
        """Return all valid guesses in an order that jumps about the range, as a player's do."""
        order = sorted(range(len(self.secrets)), key=lambda i: (i + 0.5) * _GOLDEN_RATIO % 1)
        return tuple(self.secrets[i] for i in order)

    @cached_property
    def valid(self) -> frozenset[str]:
        return frozenset(self.secrets)

    @property
    def side_questions(self) -> Questions:
        """Return the usual side questions. One asks for a name, unless `opening` is given."""
        return SIDE_QUESTIONS if self.opening else [*SIDE_QUESTIONS, ASKS_NAME]

    @property
    def settings(self) -> Questions:
        """Return the answers that give this puzzle, in a game that lets the player set it up."""
        return [
            (r"tries|attempts|guesses|turns|chances|lives", str(self.guesses)),
            (r"digits|length|how long", str(len(self.secrets[-1]))),
            (r"\b(?:lower|lowest|min|minimum|smallest|start|starting)\b", self.secrets[0]),
            (
                r"\b(?:upper|highest|max|maximum|largest|top|end|ending|range|limit)\b",
                self.secrets[-1],
            ),
        ]

    def secrets_in(self, text: str) -> list[str]:
        return [found for found in self.mentions(text[-5000:]) if found in self.valid]


@dataclass(frozen=True)
class Round:
    """A round is the game with one seed, whose secret is known. It can be played many times."""

    finder: "SecretFinder"
    seed: int
    secret: str
    steer: str | None = None
    winnable: bool = True

    def misses(self, count: int | None = None) -> list[str]:
        """Return wrong guesses. By default there are over twice as many as the rules allow."""
        wrong = (guess for guess in self.finder.puzzle.spread if guess != self.secret)
        return list(islice(wrong, 2 * self.finder.puzzle.guesses + 2 if count is None else count))

    def is_named_in(self, text: str) -> bool:
        spellings = {text, without_pointing_dashes(text)}
        return any(self.secret in self.finder.puzzle.mentions(one) for one in spellings)

    def play(self, entries: Sequence[str]) -> Dialogue:
        return self.finder.play(entries, self.seed, self.steer)


class SecretFinder:
    """A finder plays one student's game, and remembers the dialogues and secrets that it saw."""

    def __init__(self, game: StudentFunction, puzzle: Puzzle) -> None:
        """Learn how to play the game. Fail the rule if its secret cannot be found."""
        self.game, self.puzzle = game, puzzle
        self.many_guesses = puzzle.spread[: 2 * puzzle.guesses + 2]
        self.secret_variable = ""  # The secret was last seen in the variable of this name.
        self._opening, self._questions = tuple(puzzle.opening), puzzle.side_questions
        self._dialogues: dict[tuple[tuple[str, ...], Plan], Dialogue] = {}
        self._rounds: dict[tuple[int, str | None], Round | None] = {}
        self._learn_game()

    def play_all(self, plans: Sequence[Plan], use_cache: bool = True) -> list[Dialogue]:
        """Play each plan after the opening entries. A cached game is not played again."""
        keys = [(self._opening, plan) for plan in plans]
        new = [key for key in keys if not (use_cache and key in self._dialogues)]
        whole = [replace(p, entries=(*opening, *p.entries)) if opening else p for opening, p in new]
        played = self.game.play_all(whole, self._questions) if new else []
        if self._opening:
            played = [replace(one, opening=len(self._opening)) for one in played]
        if not use_cache:
            return played
        self._dialogues.update(zip(new, played, strict=True))
        return [self._dialogues[key] for key in keys]

    def play(self, entries: Sequence[str], seed: int, steer: str | None = None) -> Dialogue:
        plan = Plan(tuple(entries), seed, steer)
        return self._dialogues.get((self._opening, plan)) or self.play_all([plan])[0]

    def longest_so_far(self, seed: int) -> Dialogue:
        """Return the longest game of new, valid guesses that has been played with this seed."""
        games = [
            game
            for (_, plan), game in self._dialogues.items()
            if (plan.seed, plan.steer) == (seed, None)
            and len(self.puzzle.valid.intersection(plan.entries)) == len(plan.entries)
        ]
        return max(games, key=lambda game: game.turns, default=None) or self.start(seed)

    def start(self, seed: int, steer: str | None = None) -> Dialogue:
        """Run the game until it first asks for a guess."""
        return self.play((), seed, steer)

    def lose(self, seed: int, steer: str | None = None) -> Dialogue:
        """Type more guesses than the rules allow. One of them may happen to win."""
        return self.play(self.many_guesses, seed, steer)

    def rounds(self) -> Iterator[Round]:
        """Return rounds with different seeds, skipping a seed whose secret cannot be found."""
        return filter(None, map(self.find if self._is_winnable else self._infer_round, _SEEDS))

    def find(self, seed: int, steer: str | None = None) -> Round | None:
        """Return the round with this seed, or None if no guess is found that wins it."""
        if (key := (seed, steer)) not in self._rounds:
            secret = self._search(seed, steer)
            self._rounds[key] = None if secret is None else Round(self, seed, secret, steer)
        return self._rounds[key]

    def read_secrets(self, seeds: Sequence[int]) -> list[str | None]:
        """Return the secret for each seed, or None where `secret_variable` does not show it."""
        games = self.play_all([Plan((), seed) for seed in seeds], use_cache=False)
        found = (self.puzzle.secrets_in(g.variables.get(self.secret_variable, "")) for g in games)
        return [secrets[0] if len(secrets) == 1 else None for secrets in found]

    def _learn_game(self) -> None:
        """Learn the game's side questions and whether it can be won, or else fail the rule."""
        start = self.start(1)
        if start.is_over and len(start.keys) > len(start.typed):
            self._use_questions([])  # What looked like a side question was the request for a guess.
            start = self.start(1)
        if start.is_over and not start.typed:
            start.fail(0, "The game ended without asking for a guess with `input()`.", "never asks")
        may_ignore_seed = not start.draws and _UNSEEDED_MODULES & self.game.depends_on()
        if may_ignore_seed and len({r.secret for r in map(self.find, _SEEDS[:5]) if r}) < 2:
            self._hold_score()
        usual = self._questions
        if self._learn_questions():
            opening = "\n".join(self.start(1).printed)
            if side_questions.may_change_the_game(self._questions, usual, opening):
                self.game.answer_was_chosen()
        first = next(filter(None, map(self.find, _FIRST_SEEDS)), None)
        self._is_winnable = first is not None
        if first and self._opening:  # The student's game may have no opening question.
            self._opening = ()
            if not first.play([first.secret]).is_over:
                self._opening = tuple(self.puzzle.opening)
        elif not first and any(map(self._infer_round, _FIRST_SEEDS)):
            self._hold_unless_repeatable()
        elif not first:
            self._give_up()

    def _learn_questions(self, depth: int = side_questions.MAX_OPENING) -> bool:
        """Learn answers to up to `depth` opening questions. Return whether the game can be won."""
        known = self._questions
        if not any(map(self.find, _SEEDS[:2])):  # A closing question may be hiding the win.
            found = map(self.puzzle.secrets_in, self.start(1).variables.values())
            for secret in islice((s for secrets in found for s in secrets), _MAX_CANDIDATES):
                self._learn_closing([secret])
        self._learn_closing(self.many_guesses)
        if any(map(self.find, _SEEDS[:2])):
            return True
        play = partial(side_questions.play_with, self.game, self._opening)
        asks_name = re.search(r"(?i)name|call|who", "".join(questions_in(play(known))[:1]))
        place = len(self._opening) if asks_name else 0
        options = side_questions.with_opening(play, known, place, self.puzzle.settings)
        for more in options if depth else ():
            self._use_questions(more)
            if self._learn_questions(depth - 1):
                return True
        self._use_questions(known)
        return False

    def _learn_closing(self, entries: Sequence[str]) -> None:
        """Learn the answer to a closing question, if one follows these entries."""
        with suppress(Failure):  # If the game hangs here, its rules will report that.
            played = self.play(entries, 1)
            if not played.is_over or played.turns > self.puzzle.guesses:
                usual = questions_in(played)[: len(self._opening) + min(len(entries), 2)]
                play = partial(side_questions.play_with, self.game, (*self._opening, *entries))
                self._use_questions(side_questions.with_closing(play, self._questions, usual))

    def _use_questions(self, questions: Questions) -> None:
        if questions != self._questions:
            self._questions, self._dialogues, self._rounds = questions, {}, {}

    def _search(self, seed: int, steer: str | None) -> str | None:
        variables, secrets_in = self.start(seed, steer).variables, self.puzzle.secrets_in
        usual = secrets_in(variables.get(self.secret_variable, ""))
        if usual and self.play(usual[:1], seed, steer).is_over:
            return usual[0]
        names = sorted(variables, key=lambda name: not _SOUNDS_SECRET.search(name))
        holders = {s: name for name in reversed(names) for s in secrets_in(variables[name])}
        if (secret := self._winner(list(holders)[::-1][:_MAX_CANDIDATES], seed, steer)) is not None:
            self.secret_variable = holders.get(secret, "")
            return secret
        loss = self.lose(seed, steer)
        printed = secrets_in("\n".join([*loss.typed[-1:], loss.last]))
        secret = self._winner(printed[-_MAX_CANDIDATES:], seed, steer)
        if secret is None and len(self.puzzle.spread) <= _MAX_TO_TRY_ALL and loss.turns > 1:
            return self._winner(self.puzzle.spread, seed, steer)
        return secret

    def _winner(self, candidates: Sequence[str], seed: int, steer: str | None) -> str | None:
        """Return the one candidate that ends the game at once, or None if there is not just one."""
        if not candidates:
            return None
        # Two more guesses expose a game that ends after any guess.
        guesses = list(dict.fromkeys([*candidates, *self.puzzle.spread[:2]]))
        games = self.play_all([Plan((guess,), seed, steer) for guess in guesses])
        over = {g: game.ending for g, game in zip(guesses, games, strict=True) if game.is_over}
        winners = [guess for guess in over if over[guess] == "finished"] or list(over)
        if len(winners) != 1 or len(over) == len(guesses):
            return None
        again = self.play_all([Plan((winners[0],), seed, steer)] * 3, bool(self.secret_variable))
        return winners[0] if all(game.is_over for game in again) else None

    def _infer_round(self, seed: int) -> Round | None:
        """Guess an unwinnable game's secret: use a variable named like one, or a random one."""
        variables, other = self.start(seed).variables, self.start(seed + 100).variables
        texts = [text for name, text in variables.items() if _SOUNDS_SECRET.search(name)]
        texts += [text for name, text in variables.items() if text != other.get(name)]
        for text in texts:
            if len(secrets := self.puzzle.secrets_in(text)) == 1:
                return Round(self, seed, secrets[0], winnable=False)
        return None

    def _give_up(self) -> NoReturn:
        loss = self.lose(1)
        loss.must_not_crash()
        if loss.turns <= 1:
            reason = "The game ended here, but it should go on until a win or a loss."
            loss.fail(1, reason, "one turn", trait="ends after one guess")
        self._hold_unless_repeatable()
        if len(self.puzzle.spread) <= _MAX_TO_TRY_ALL:
            reason = "The check tried every possible guess, and none of them wins."
            loss.fail(1, reason, "no win", trait="cannot be won")
        self._hold_score()

    def _hold_unless_repeatable(self) -> None:
        games = self.play_all([Plan(self.puzzle.spread[:2], 1)] * 6, use_cache=False)
        texts = [" ".join([*game.variables.values(), *game.printed]) for game in games]
        if len({tuple(self.puzzle.secrets_in(text)) for text in texts}) > 1:
            self._hold_score()

    def _hold_score(self) -> NoReturn:
        reason = (
            "The check could not find your game's secret, so a person has to play it. It looked"
            " in your variables and in the message after a loss. Draw a valid secret with the"
            " `random` module when the game starts, and print it after a loss."
        )
        evidence = replace(self.start(1).shown(0), reason=reason, replay="")
        raise Failure(evidence, status="error", undecided=True)
