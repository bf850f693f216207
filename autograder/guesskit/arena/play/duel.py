"""Play the duel, in which the player and the computer each hold a code and guess in turn."""

import random
import re
from collections.abc import Sequence

from guesskit._util.errors import GuesskitError
from guesskit._util.words import count_of, join_names
from guesskit.arena.games import game_name
from guesskit.arena.play.codes import SCORING, CodeBreaking, describe_codes, read_code
from guesskit.arena.play.game import (
    GAME_OVER,
    BoardRow,
    Game,
    InvalidEntryError,
    InvalidGuess,
)
from guesskit.arena.scorers.codes import CodeGame, Score, format_score, parse_score, peg_score
from guesskit.arena.strategies import Turn, fitting, next_guess

# Each level of the computer plays one of the strategies.
LEVELS = {"random": "random", "lookahead": "expected", "best": "best"}

_HOW_TO_CORRECT = (
    "Type `fix TURN SCORE` to correct a score, `undo` to take back the last, "
    "or `secret CODE` with your code, and I will point to the mistake."
)


class Duel(Game):
    """A duel at Guess-It. The player guesses first, and the computer always finishes the round."""

    title = "The Guess-It duel"
    levels = tuple(LEVELS)

    def __init__(self, rules: CodeGame, max_guesses: int, level: str, rng: random.Random) -> None:
        if level not in LEVELS:
            raise GuesskitError(f"There is no level {level!r}. Choose {join_names(LEVELS, 'or')}.")
        self.rules = rules
        self.solo = CodeBreaking(rules, max_guesses, rng)  # This is the player's half of the duel.
        self.scored: list[Turn] = []  # These are the computer's guesses, as the player scored them.
        self.asked: str | None = None  # This guess of the computer's is waiting for its score.
        self.is_contradicted = False  # This is true while no code fits the player's scores.
        self.level = level
        self._rng = rng

    @property
    def instructions(self) -> str:
        text = (
            f"We each think of a code: {describe_codes(self.rules)}. We guess in turn, and whoever "
            f"needs fewer guesses wins. {SCORING} Score mine as `+-` or `1 1`, and no match as "
            "`0`. `undo` takes a score back."
        )
        if self.level == "best" and game_name(self.rules) is None:
            text += " I have no best strategy for these rules, so I look one step ahead."
        return text

    @property
    def prompt(self) -> str:
        if self.is_contradicted:
            return "Type fix, undo or secret"
        if self.asked:
            return f"My guess {len(self.scored) + 1} is {self.asked}. Its score"
        return f"Your guess {self.solo.used + 1} of {self.solo.max_guesses}"

    @property
    def over(self) -> bool:
        had_its_turn = len(self.scored) >= self.solo.used
        return not self.is_contradicted and (
            self._computer_won or (self.solo.over and had_its_turn)
        )

    @property
    def can_undo(self) -> bool:
        return bool(self.scored)

    @property
    def _computer_won(self) -> bool:
        return any(plus == self.rules.length for _, (plus, _) in self.scored)

    def boards(self) -> dict[str, Sequence[BoardRow | InvalidGuess]]:
        mine = [BoardRow(guess, format_score(*score)) for guess, score in self.scored]
        return {**self.solo.boards(), "My guesses": mine}

    def coach(self) -> list[str]:
        left = len(fitting(self.rules, self.scored))
        return [
            *self.solo.coach(),
            f"Your scores leave me {count_of(left, 'code')} to choose from.",
        ]

    def show_remaining(self) -> list[str]:
        return self.solo.show_remaining()

    def _play(self, text: str) -> list[str]:
        word, _, rest = " ".join(text.lower().split()).partition(" ")
        if word == "secret":
            return self._find_wrong_scores(read_code(self.rules, rest))
        if word in ("undo", "fix"):
            if not self.scored:
                raise InvalidEntryError("You have given no score yet.")
            was_over = self.over
            lines = self._undo() if word == "undo" else [self._fix(rest), *self._advance()]
            return [*lines, *self._change_code()] if was_over and not self.over else lines
        if self.over:
            raise InvalidEntryError(GAME_OVER)
        if self.is_contradicted:
            raise InvalidEntryError(_HOW_TO_CORRECT)
        if self.asked:
            self.scored.append((self.asked, self._read_score(text)))
            return self._advance()
        told = self.solo.take_turn(text)
        cheer = ["That is my code! I get my turn of this round."] if self.solo.won else []
        return [told, *cheer, *self._advance()]

    def _advance(self) -> list[str]:
        """React to a change in the turns: object to the scores, end the game, or make a guess."""
        self.asked = None
        self.is_contradicted = not fitting(self.rules, self.scored)
        if self.is_contradicted:
            turns = [
                f"Turn {number}: {guess} scored {_as_text(score)}"
                for number, (guess, score) in enumerate(self.scored, 1)
            ]
            return [
                "No code fits these scores, so at least one of them is wrong.",
                *turns,
                _HOW_TO_CORRECT,
            ]
        if self.over:
            return [self._result()]
        if len(self.scored) < self.solo.used:
            self.asked = next_guess(self.rules, LEVELS[self.level], self.scored, self._rng)
        return []

    def _read_score(self, text: str) -> Score:
        score = parse_score(text, self.rules.length)
        if score is None:
            raise InvalidEntryError(
                f"A score is up to {self.rules.length} signs such as +-, two numbers such as 1 1, "
                "or 0 for no match."
            )
        return score

    def _undo(self) -> list[str]:
        guess, score = self.scored.pop()
        lines = self._advance()
        if not self.is_contradicted:
            self.asked = guess
        return [f"Taken back: {_as_text(score)} for {guess}.", *lines]

    def _fix(self, text: str) -> str:
        parts = re.fullmatch(r"([0-9]{1,3})(?![0-9])\s*(.+)", text)
        if not parts or not 1 <= int(parts[1]) <= len(self.scored):
            raise InvalidEntryError(
                f"Give a turn from 1 to {len(self.scored)} and its score, such as `fix 1 +-`."
            )
        number, score = int(parts[1]), self._read_score(parts[2])
        guess = self.scored[number - 1][0]
        self.scored[number - 1] = guess, score
        if score[0] == self.rules.length:
            del self.scored[number:]  # The game ended at that turn.
        return f"Turn {number}: {guess} now scores {_as_text(score)}."

    def _change_code(self) -> list[str]:
        """Choose a new code for a game that goes on after its result has revealed the old one."""
        solo = self.solo
        others = [code for code in solo.remaining(len(solo.rows)) if code != solo.secret]
        if solo.over or not others:
            return []
        solo.secret = self._rng.choice(others)
        return ["You have seen my code, so I now hold another. It fits every score I gave you."]

    def _find_wrong_scores(self, secret: str) -> list[str]:
        """List the turns that were scored wrongly. The computer does not use the secret."""
        lines = [
            f"Turn {number}: {guess} scores {_as_text(right)}, and you gave {_as_text(given)}. "
            f"Type `fix {number} {format_score(*right) or 0}`."
            for number, (guess, given) in enumerate(self.scored, 1)
            if (right := peg_score(guess, secret)) != given
        ]
        return lines or [f"Every score is right for {secret}."]

    def _result(self) -> str:
        mine, yours, secret = len(self.scored), self.solo.used, self.solo.secret
        if self._computer_won and self.solo.won and mine == yours:
            return f"A draw: we each took {count_of(mine, 'guess')}."
        if self._computer_won:
            return f"I win, in {count_of(mine, 'guess')}. My code was {secret}."
        if self.solo.won:
            return f"You win, in {count_of(yours, 'guess')}!"
        return f"A draw: neither of us has a guess left. My code was {secret}."


def _as_text(score: Score) -> str:
    return format_score(*score) or "no match"
