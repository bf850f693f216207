"""The duel: the player and the computer each hold a code, and guess in turn."""

import random
import re
from collections.abc import Sequence

from guesskit._util.errors import GuesskitError
from guesskit.arena.games import game_name
from guesskit.arena.play.codes import SCORING, CodeBreaking, describe, read_code
from guesskit.arena.play.game import (
    GAME_OVER,
    BoardRow,
    Game,
    InvalidEntryError,
    InvalidGuess,
    counted,
)
from guesskit.arena.scorers.codes import CodeGame, Score, format_score, parse_score, peg_score
from guesskit.arena.solvers.trees import Turn
from guesskit.arena.strategies import fitting, next_guess

LEVELS = {"random": "random", "lookahead": "expected", "best": "best"}  # and their strategies

_REPAIRS = (
    "Type `fix TURN SCORE` to correct one, `undo` to take back the last, "
    "or `secret CODE` with your code, and I will point to the slip."
)


class Duel(Game):
    """The player guesses first, and the computer always gets its turn of the same round."""

    title = "The Guess-It duel"
    levels = tuple(LEVELS)

    def __init__(self, game: CodeGame, max_guesses: int, level: str, rng: random.Random) -> None:
        if level not in LEVELS:
            raise GuesskitError(f"There is no level {level!r}. Choose from: {', '.join(LEVELS)}.")
        self.game = game
        self.hunt = CodeBreaking(game, max_guesses, rng)
        self.scored: list[Turn] = []  # the computer's guesses, as the player scored them
        self.asked: str | None = None  # its guess that waits for a score
        self.stuck = False  # no code fits the scores
        self.level = level
        self._rng = rng

    @property
    def rules(self) -> str:
        rules = (
            f"We each think of a code: {describe(self.game)}. We guess in turn, and whoever "
            f"needs fewer guesses wins. {SCORING} Score mine as `+-` or `1 1`, and no match as "
            "`0`. `undo` takes a score back."
        )
        if self.level == "best" and game_name(self.game) is None:
            rules += " I hold no best strategy for these rules, so I look one step ahead."
        return rules

    @property
    def prompt(self) -> str:
        if self.stuck:
            return "Type fix, undo or secret"
        if self.asked:
            return f"My guess {len(self.scored) + 1} is {self.asked}. Its score"
        return f"Your guess {self.hunt.used + 1} of {self.hunt.max_guesses}"

    @property
    def over(self) -> bool:
        had_its_turn = len(self.scored) >= self.hunt.used
        return not self.stuck and (self._found or (self.hunt.over and had_its_turn))

    @property
    def repairable(self) -> bool:
        return bool(self.scored)

    @property
    def _found(self) -> bool:
        return any(plus == self.game.length for _, (plus, _) in self.scored)

    def boards(self) -> dict[str, Sequence[BoardRow | InvalidGuess]]:
        mine = [BoardRow(guess, format_score(*score)) for guess, score in self.scored]
        return {**self.hunt.boards(), "My guesses": mine}

    def coach(self) -> list[str]:
        left = len(fitting(self.game, self.scored))
        return [*self.hunt.coach(), f"Your scores leave me {counted(left, 'code')}."]

    def _play(self, text: str) -> list[str]:
        word, rest = (*re.split(r"\s+", text.lower(), maxsplit=1), "")[:2]
        if word == "secret":
            return self._slips(read_code(self.game, rest))
        if word in ("undo", "fix"):
            if not self.scored:
                raise InvalidEntryError("You have given no score yet.")
            was_over = self.over
            lines = self._undo() if word == "undo" else [self._fix(rest), *self._move_on()]
            return [*lines, *self._change_code()] if was_over and not self.over else lines
        if self.over:
            raise InvalidEntryError(GAME_OVER)
        if self.stuck:
            raise InvalidEntryError(_REPAIRS)
        if self.asked:
            self.scored.append((self.asked, self._read_score(text)))
            return self._move_on()
        told = self.hunt.take_turn(text)
        cheer = ["That is my code! I get my turn of this round."] if self.hunt.won else []
        return [told, *cheer, *self._move_on()]

    def _move_on(self) -> list[str]:
        """After any change to the turns: object to the scores, end the game, or guess."""
        self.asked = None
        self.stuck = not fitting(self.game, self.scored)
        if self.stuck:
            turns = [
                f"Turn {number}: {guess} scored {_spoken(score)}"
                for number, (guess, score) in enumerate(self.scored, 1)
            ]
            return ["No code fits these scores, so at least one is a slip.", *turns, _REPAIRS]
        if self.over:
            return [self._result()]
        if len(self.scored) < self.hunt.used:
            self.asked = next_guess(self.game, LEVELS[self.level], self.scored, self._rng)
        return []

    def _read_score(self, text: str) -> Score:
        score = parse_score(text, self.game.length)
        if score is None:
            raise InvalidEntryError(
                f"A score is up to {self.game.length} signs such as +-, two numbers such as 1 1, "
                "or 0 for no match."
            )
        return score

    def _undo(self) -> list[str]:
        guess, score = self.scored.pop()
        lines = self._move_on()
        if not self.stuck:
            self.asked = guess
        return [f"Taken back: {_spoken(score)} for {guess}.", *lines]

    def _fix(self, text: str) -> str:
        parts = re.fullmatch(r"([0-9]{1,3})(?![0-9])\s*(.+)", text)
        if not parts or not 1 <= int(parts[1]) <= len(self.scored):
            raise InvalidEntryError(
                f"Give a turn from 1 to {len(self.scored)} and its score, such as `fix 1 +-`."
            )
        number, score = int(parts[1]), self._read_score(parts[2])
        guess = self.scored[number - 1][0]
        self.scored[number - 1] = guess, score
        if score[0] == self.game.length:
            del self.scored[number:]  # the game ended there
        return f"Turn {number}: {guess} now scores {_spoken(score)}."

    def _change_code(self) -> list[str]:
        """The result gave the code away, so a game that goes on needs another one."""
        hunt = self.hunt
        others = [code for code in hunt.remaining(len(hunt.rows)) if code != hunt.secret]
        if hunt.over or not others:
            return []
        hunt.secret = self._rng.choice(others)
        return ["You have seen my code, so I now hold another. It fits every score I gave you."]

    def _slips(self, secret: str) -> list[str]:
        """The turns that were scored wrongly. The computer's guesses make no use of the secret."""
        lines = [
            f"Turn {number}: {guess} scores {_spoken(right)}, and you gave {_spoken(given)}. "
            f"Type `fix {number} {format_score(*right) or 0}`."
            for number, (guess, given) in enumerate(self.scored, 1)
            if (right := peg_score(guess, secret)) != given
        ]
        return lines or [f"Every score is right for {secret}."]

    def _result(self) -> str:
        mine, yours, secret = len(self.scored), self.hunt.used, self.hunt.secret
        if self._found and self.hunt.won and mine == yours:
            return f"A draw: we each took {counted(mine, 'guess')}."
        if self._found:
            return f"I win, in {counted(mine, 'guess')}. My code was {secret}."
        if self.hunt.won:
            return f"You win, in {counted(yours, 'guess')}!"
        return f"A draw: neither of us has a guess left. My code was {secret}."


def _spoken(score: Score) -> str:
    return format_score(*score) or "no match"
