"""Learn the secret that a student's game has drawn, without knowing how it draws.

The secret is the guess that ends the game at once. Chance is repeatable, so a suspect can be tried.
Suspects come from the game's variables, then from what it prints on a loss, then from everything.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import islice

from guesskit.checking.api.dialogue import Dialogue, Plan
from guesskit.checking.api.functions import StudentFunction
from guesskit.checking.failure import Failure
from guesskit.games.side_questions import (
    MOST_OPENING,
    Questions,
    may_change_the_game,
    questions_in,
    with_closing,
    with_opening,
)
from guesskit.runtime.side_questions import ASKS_NAME, SIDE_QUESTIONS

_MOST_TO_TRY_ALL = 1000
_MOST_SUSPECTS = 12
_GOLDEN_RATIO = 0.6180339887
_SEEDS = range(1, 25)
_PATIENCE = 4  # seeds without a secret, before giving up
_SOUNDS_SECRET = re.compile("secret|target|answer|hidden|solution", re.IGNORECASE)
_ABOUT_A_NAME = r"(?i)name|call|who"
_BEYOND_CONTROL = {"datetime", "uuid"}


@dataclass(frozen=True)
class Puzzle:
    """What a check must know about a game in which the player guesses a secret."""

    secrets: Sequence[str]  # each as the player types it; any of them is a valid guess
    guesses: int
    mentions: Callable[[str], list[str]]  # what could be secrets in a text, spelt as they are typed
    opening: Sequence[str] = ()  # typed before the first guess

    @cached_property
    def spread(self) -> tuple[str, ...]:
        """The guesses in an order that jumps about, as a player's does."""
        order = sorted(range(len(self.secrets)), key=lambda i: (i + 0.5) * _GOLDEN_RATIO % 1)
        return tuple(self.secrets[i] for i in order)

    @cached_property
    def valid(self) -> frozenset[str]:
        return frozenset(self.secrets)


@dataclass(frozen=True)
class Round:
    """A game whose secret is known, and which can be played again and again."""

    finder: "SecretFinder"
    seed: int
    secret: str
    steer: str | None = None
    winnable: bool = True

    def misses(self, count: int) -> list[str]:
        return list(islice((g for g in self.finder.spread if g != self.secret), count))

    def play(self, entries: Sequence[str]) -> Dialogue:
        return self.finder.play([Plan(tuple(entries), self.seed, self.steer)])[0]


class SecretFinder:
    def __init__(self, game: StudentFunction, puzzle: Puzzle) -> None:
        self.game, self.puzzle = game, puzzle
        self.opening = tuple(puzzle.opening)
        self.spread = puzzle.spread
        self._side_questions: Sequence[tuple[str, str]] = (
            SIDE_QUESTIONS if puzzle.opening else [*SIDE_QUESTIONS, ASKS_NAME]
        )
        self._played: dict[tuple[tuple[str, ...], Plan], Dialogue] = {}
        self._found: dict[tuple[int, str | None], Round | None] = {}
        self._holder = ""  # the variable in which the secret was last seen
        self._settle()

    def play(self, plans: Sequence[Plan], remember: bool = True) -> list[Dialogue]:
        keys = [(self.opening, plan) for plan in plans]
        new = [key for key in keys if not (remember and key in self._played)]
        whole = [replace(p, entries=(*opening, *p.entries)) if opening else p for opening, p in new]
        played = self.game.play_all(whole, self._side_questions) if new else []
        if self.opening:
            played = [replace(one, opening=len(self.opening)) for one in played]
        if not remember:
            return played
        self._played.update(zip(new, played, strict=True))
        return [self._played[key] for key in keys]

    def rounds(self) -> Iterator[Round]:
        """Rounds with different seeds; at least one. A seed whose secret is invalid is skipped."""
        for seed in _SEEDS:
            found = self.find(seed) if self._winnable else self._suspected(seed)
            if found:
                yield found

    def find(self, seed: int, steer: str | None = None) -> Round | None:
        if (seed, steer) not in self._found:
            secret = self._search(seed, steer)
            self._found[seed, steer] = None if secret is None else Round(self, seed, secret, steer)
        return self._found[seed, steer]

    def probe(self, seed: int, steer: str | None = None) -> Dialogue:
        """The game up to its first question for a guess."""
        return self.play([Plan((), seed, steer)])[0]

    def lose(self, seed: int, steer: str | None = None) -> Dialogue:
        return self.play([Plan(self.spread[: 2 * self.puzzle.guesses + 2], seed, steer)])[0]

    def held(self, seed: int, steer: str | None = None) -> str | None:
        """What the variable that usually holds the secret holds in this game."""
        return self.probe(seed, steer).variables.get(self._holder)

    def drawn(self, seeds: Sequence[int]) -> list[str | None]:
        """The secret of each of these games, as far as its variable shows it."""
        games = self.play([Plan((), seed) for seed in seeds], remember=False)
        held = (self._secrets_in(game.variables.get(self._holder, "")) for game in games)
        return [secrets[0] if len(secrets) == 1 else None for secrets in held]

    def _settle(self) -> None:
        """Find a first round, or fail with the reason why there is none."""
        probe = self.probe(1)
        if probe.is_over and len(probe.keys) > len(probe.typed):
            self._side_questions, self._played = [], {}  # what looked like a pause was the question
            probe = self.probe(1)
        if probe.is_over and not probe.typed:
            probe.fail(0, "The game ended without asking for a guess with `input()`.", "never asks")
        if not probe.draws and _BEYOND_CONTROL & self.game.depends_on():
            self._must_follow_the_seed()
        usual = self._side_questions
        if self._learn_questions(MOST_OPENING) and may_change_the_game(self._side_questions, usual):
            self.game.answer_was_chosen()
        first = next(filter(None, map(self.find, _SEEDS[:_PATIENCE])), None)
        self._winnable = first is not None
        if first and self.opening:
            self.opening = ()
            if not first.play([first.secret]).is_over:
                self.opening = tuple(self.puzzle.opening)
        if not first and not any(map(self._suspected, _SEEDS[:_PATIENCE])):
            self._give_up()
        if not first:
            self._must_repeat_itself()

    def _learn_questions(self, depth: int) -> bool:
        """Whether it can be won, with answers to up to so many more opening questions."""
        known = self._side_questions
        if not self._can_be_won():
            held = (s for text in self.probe(1).variables.values() for s in self._secrets_in(text))
            for secret in islice(held, _MOST_SUSPECTS):
                self._learn_closing((secret,))
        self._learn_closing(self.spread[: 2 * self.puzzle.guesses + 2])
        if self._can_be_won():
            return True
        asked = questions_in(self._play_with((), known))
        place = len(self.opening) if re.search(_ABOUT_A_NAME, "".join(asked[:1])) else 0
        openings = with_opening(partial(self._play_with, ()), known, place) if depth else ()
        for more in islice(openings, 2):
            self._use(more)
            if self._learn_questions(depth - 1):
                return True
        self._use(known)
        return False

    def _can_be_won(self) -> bool:
        return any(map(self.find, _SEEDS[:2]))

    def _learn_closing(self, entries: Sequence[str]) -> None:
        with suppress(Failure):  # a game that hangs there is for its rules to find
            played = self.play([Plan(tuple(entries), 1)])[0]
            if not played.is_over or played.turns > self.puzzle.guesses:
                usual = questions_in(played)[: len(self.opening) + min(len(entries), 2)]
                play = partial(self._play_with, entries)
                self._use(with_closing(play, self._side_questions, usual) or self._side_questions)

    def _play_with(self, entries: Sequence[str], questions: Questions) -> Dialogue:
        return self.game.play_all([Plan((*self.opening, *entries), 1)], questions)[0]

    def _use(self, questions: Questions) -> None:
        if questions != self._side_questions:
            self._side_questions, self._played, self._found = questions, {}, {}

    def _search(self, seed: int, steer: str | None) -> str | None:
        variables = self.probe(seed, steer).variables
        usual = self._secrets_in(variables.get(self._holder, ""))
        if usual and self.play([Plan((usual[0],), seed, steer)])[0].is_over:
            return usual[0]
        names = sorted(variables, key=lambda name: not _SOUNDS_SECRET.search(name))
        seen = {s: name for name in reversed(names) for s in self._secrets_in(variables[name])}
        secret = self._winner(list(seen)[::-1][:_MOST_SUSPECTS], seed, steer)
        if secret is not None:
            self._holder = seen.get(secret, "")
            return secret
        loss = self.lose(seed, steer)
        told = self._secrets_in("\n".join([*loss.typed[-1:], loss.last]))
        secret = self._winner(told[-_MOST_SUSPECTS:], seed, steer)
        if secret is None and len(self.spread) <= _MOST_TO_TRY_ALL and loss.turns > 1:
            return self._winner(self.spread, seed, steer)
        return secret

    def _winner(self, suspects: Sequence[str], seed: int, steer: str | None) -> str | None:
        if not suspects:
            return None
        tried = list(dict.fromkeys([*suspects, *self.spread[:2]]))
        games = self.play([Plan((guess,), seed, steer) for guess in tried])
        over = {
            guess: game.ending for guess, game in zip(tried, games, strict=True) if game.is_over
        }
        winners = [guess for guess in over if over[guess] == "finished"] or list(over)
        if len(winners) != 1 or len(over) == len(tried):
            return None
        again = self.play([Plan((winners[0],), seed, steer)] * 3, remember=self._holder != "")
        return winners[0] if all(game.is_over for game in again) else None

    def _suspected(self, seed: int) -> Round | None:
        """For a game that cannot be won: a value named like a secret, or drawn by chance."""
        mine, other = self.probe(seed).variables, self.probe(seed + 100).variables
        texts = [text for name, text in mine.items() if _SOUNDS_SECRET.search(name)]
        texts += [text for name, text in mine.items() if text != other.get(name)]
        for text in texts:
            if len(secrets := self._secrets_in(text)) == 1:
                return Round(self, seed, secrets[0], winnable=False)
        return None

    def _secrets_in(self, text: str) -> list[str]:
        return [found for found in self.puzzle.mentions(text[-5000:]) if found in self.puzzle.valid]

    def _must_follow_the_seed(self) -> None:
        if len({found.secret for found in map(self.find, _SEEDS[:5]) if found}) < 2:
            self._cannot_control()

    def _must_repeat_itself(self) -> None:
        plan = Plan(self.spread[:2], 1)
        games = self.play([plan] * 6, remember=False)
        told = [self._secrets_in(" ".join([*g.variables.values(), *g.printed])) for g in games]
        if any(other != told[0] for other in told):
            self._cannot_control()

    def _give_up(self) -> None:
        loss = self.lose(1)
        loss.must_not_crash()
        if loss.turns <= 1:
            reason = "The game ended here, but it should go on until a win or a loss."
            loss.fail(1, reason, "one turn", trait="ends after one guess")
        self._must_repeat_itself()
        if len(self.spread) <= _MOST_TO_TRY_ALL:
            loss.fail(
                1,
                "The check tried every possible guess, and none of them wins.",
                "no win",
                trait="cannot be won",
            )
        self._cannot_control()

    def _cannot_control(self) -> None:
        reason = (
            "The check could not learn your game's secret, so a person has to play it. It looked"
            " in your variables and in the message after a loss. Draw a valid secret with the"
            " `random` module when the game starts, and print it after a loss."
        )
        shown = replace(self.probe(1).shown(0), reason=reason, replay="")
        raise Failure(shown, status="error", undecided=True)
