"""Define what every playable game offers, and play one with input() and print()."""

import shutil
import textwrap
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import NamedTuple

from guesskit._util.prompts import hide_abandoned_prompt
from guesskit._util.words import count_of, join_names

GAME_OVER = "This game is over."
FOUND = "Found"
COACH_WORDS = ("coach", "?")
CLOSE = 1.05  # A guess is good if the best one is better by no more than this factor.
_FEW = 10  # With no more secrets than this left, naming one of them would give the game away.
_LAST_CHANCE = "Press Enter to finish, or type undo if your last score was a mistake"


class BoardRow(NamedTuple):
    guess: str
    answer: str
    used_a_guess: bool = True


class InvalidGuess(NamedTuple):
    """A row of a board for a guess that broke the rules."""

    typed: str
    reason: str
    used_a_guess: bool = False


class Comparison(NamedTuple):
    """How the player's guess compares with the best one that the coach can find."""

    better: str | None  # This is a better guess, if there is one.
    gain: str  # This ends the sentence "It would have ...".
    is_close: bool = False  # The better guess is hardly better.


class InvalidEntryError(Exception):
    """The player typed something that cannot be played. The message is for the player."""


class Game(ABC):
    """A game in progress. It takes typed lines, and answers with lines to show."""

    title: str
    shape_names: Sequence[str] = ()  # If a guess is a row of shapes, the board draws these.
    numbers: Sequence[int] = ()  # If a guess is a number, the board draws this number line.
    levels: Sequence[str] = ()  # If the computer plays too, the player chooses among these.
    level = ""

    @property
    @abstractmethod
    def instructions(self) -> str:
        """Return a few sentences on how to play."""

    @property
    @abstractmethod
    def prompt(self) -> str:
        """Return the words that ask for the next entry."""

    @property
    @abstractmethod
    def over(self) -> bool: ...

    @property
    def can_undo(self) -> bool:
        """Return whether the player has given a score, which can be undone even after the end."""
        return False

    @abstractmethod
    def boards(self) -> dict[str, Sequence[BoardRow | InvalidGuess]]:
        """Return the turns so far, under a heading for each player."""

    @abstractmethod
    def coach(self) -> list[str]:
        """Return advice: how many secrets remain, and how good the last guess was."""

    @abstractmethod
    def show_remaining(self) -> list[str]:
        """Name the secrets that remain. The coach never does so unasked."""

    @abstractmethod
    def _play(self, text: str) -> list[str]:
        """Play an entry and return the reply, or raise InvalidEntryError."""

    def enter(self, text: str) -> list[str]:
        """Take a line that the player has typed, and return the lines to show."""
        text = text.strip()
        if text.lower() in COACH_WORDS:
            return self.coach()
        if text.lower() == "show":
            return self.show_remaining()
        if self.over and not self.can_undo:
            return [GAME_OVER]
        try:
            return self._play(text)
        except InvalidEntryError as error:
            return [str(error)]


class SoloGame(Game):
    """A game in which the player looks for one secret, with a limited number of guesses."""

    noun: str  # Messages call a secret by this word, such as "number".
    tip: str  # The coach gives this advice before the first guess, and after a weak one.

    def __init__(self, secrets: Sequence[str], secret: str, max_guesses: int) -> None:
        self.secrets = secrets
        self.secret = secret
        self.max_guesses = max_guesses
        self.rows: list[BoardRow] = []  # These are the valid guesses, and `history` has them all.
        self.history: list[BoardRow | InvalidGuess] = []

    @abstractmethod
    def read(self, text: str) -> str:
        """Return the guess in a typed line, or raise InvalidEntryError."""

    @abstractmethod
    def answer(self, turn: int, guess: str, secret: str) -> str:
        """Return the answer that a guess would get at this turn. The first turn is 0."""

    @abstractmethod
    def _compare_with_best(self, turn: int, secrets: list[str]) -> Comparison | None:
        """Compare this turn's guess with the best one for these secrets, if that can be done."""

    @abstractmethod
    def _announce(self, row: BoardRow) -> str:
        """Return the line that tells the player a row's answer."""

    @property
    def used(self) -> int:
        return sum(1 for row in self.history if row.used_a_guess)

    @property
    def won(self) -> bool:
        return bool(self.rows) and self.rows[-1].guess == self.secret

    @property
    def over(self) -> bool:
        return self.won or self.used >= self.max_guesses

    @property
    def prompt(self) -> str:
        return f"Guess {self.used + 1} of {self.max_guesses}"

    def boards(self) -> dict[str, Sequence[BoardRow | InvalidGuess]]:
        return {"Your guesses": self.history}

    def take_turn(self, text: str) -> str:
        """Play a guess, and return the line that tells its answer."""
        try:
            guess = self.read(text)
        except InvalidEntryError as error:
            self.history.append(InvalidGuess(text, str(error)))
            raise
        self.rows.append(BoardRow(guess, self.answer(len(self.rows), guess, self.secret)))
        self.history.append(self.rows[-1])
        return self._announce(self.rows[-1])

    def _play(self, text: str) -> list[str]:
        told = self.take_turn(text)
        return self._ending() if self.won else [told, *self._ending()]

    def _ending(self) -> list[str]:
        if self.won:
            return [f"You found it in {count_of(self.used, 'guess')}: {self.secret}."]
        return [f"No guesses left. The {self.noun} was {self.secret}."] if self.over else []

    def remaining(self, turns: int) -> list[str]:
        """Return the secrets that fit the answers to the first `turns` guesses."""
        secrets = list(self.secrets)
        for turn, row in enumerate(self.rows[:turns]):
            secrets = [s for s in secrets if self.answer(turn, row.guess, s) == row.answer]
        return secrets

    def coach(self) -> list[str]:
        left = self.remaining(len(self.rows))
        if not self.rows:
            count = f"The secret could be any of {count_of(len(left), self.noun)}."
            return [count, f"Tip: {self.tip}", "Make a guess, and then ask me how good it was."]
        turn = len(self.rows) - 1
        before, guess = self.remaining(turn), self.rows[turn].guess
        if self.won:
            luck = f"It was one of {len(before):,} {self.noun}s that fitted the answers."
            return [
                "You found it.",
                luck if len(before) > 1 else "Nothing else fitted the answers.",
            ]
        count = f"{len(left):,} {self.noun}s still fit the answers."
        if len(left) == 1:
            count = f"Only one {self.noun} still fits the answers."
        gone = count_of(len(before) - len(left), self.noun) if left != before else "nothing"
        lines = [f"{count} Your guess {guess} ruled out {gone}."]
        if len(before) == 1:
            lines.append("The earlier answers were already enough to work out the secret.")
        else:
            lines += self._judge(self._compare_with_best(turn, before), left)
        if len(left) <= _FEW and not self.over:
            them = "it" if len(left) == 1 else "them"
            lines.append(f"Try to work {them} out. If you are stuck, type `show` to see {them}.")
        return lines

    def _judge(self, comparison: Comparison | None, left: list[str]) -> list[str]:
        """Say how good the last guess was, without naming one of the last few secrets."""
        if comparison is None:
            return [f"Tip: {self.tip}"]
        better, gain, is_close = comparison
        if better is None:
            return ["That was a very good guess. I cannot find a better one."]
        if is_close:
            return ["That was a good guess. The best one is only a little better."]
        gives_away = better in left and len(left) <= _FEW and not self.over
        name = "Another guess" if gives_away else f"Guessing {better}"
        return [f"{name} would have {gain}.", f"Tip: {self.tip}"]

    def show_remaining(self) -> list[str]:
        left = self.remaining(len(self.rows))
        if len(left) > _FEW:
            return [f"{len(left):,} {self.noun}s still fit. I list them once {_FEW} or fewer do."]
        return [f"The secret is {join_names(left, 'or')}."]


def strip_separators(text: str) -> str:
    """Remove the spaces and commas from a typed guess."""
    return "".join(text.replace(",", " ").split())


def play_by_typing(game: Game) -> None:
    """Play until the game ends, or the player leaves by `quit`, Ctrl-C or the end of input."""
    try:
        _print_wrapped(
            [game.title, game.instructions, "Type `coach` for advice, or `quit` to leave.", ""]
        )
        while not game.over or game.can_undo:
            text = input(f"{_LAST_CHANCE if game.over else game.prompt}: ").strip()
            if text.lower() in ("quit", "exit", "q") or (game.over and not text):
                break
            _print_wrapped(game.enter(text))
    except (KeyboardInterrupt, EOFError) as stop:
        print()
        hide_abandoned_prompt(stop)
    if not game.over:
        print("Bye.")


def _print_wrapped(lines: list[str]) -> None:
    width = min(max(shutil.get_terminal_size().columns - 1, 20), 100)
    for line in lines:
        print(textwrap.fill(line, width, break_on_hyphens=False))
