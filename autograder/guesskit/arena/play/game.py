"""What every game offers to the terminal and to the widgets, and the games against a secret."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

COACH_WORDS = ("coach", "?")
GAME_OVER = "This game is over."
FOUND = "Found"


class BoardRow(NamedTuple):
    """One line of a board."""

    guess: str
    answer: str


class InvalidGuess(NamedTuple):
    """A line of a board for a guess that could not be played."""

    typed: str
    reason: str
    used_a_guess: bool = False


class InvalidEntryError(Exception):
    """An entry that cannot be played. Its text is for the player."""


class Game(ABC):
    """One game. It takes typed lines, and answers with lines to show."""

    title: str
    shape_names: Sequence[str] = ()  # what a board draws, if a guess is a row of shapes
    numbers: Sequence[int] = ()  # the board's number line, if a guess is a number
    levels: Sequence[str] = ()  # how well the computer can play, if it plays too
    level = ""

    @property
    @abstractmethod
    def rules(self) -> str:
        """How to play, in a few sentences."""

    @property
    @abstractmethod
    def prompt(self) -> str:
        """What to type next."""

    @property
    @abstractmethod
    def over(self) -> bool: ...

    @property
    def repairable(self) -> bool:
        """Whether the player has given a score, which can be corrected even after the end."""
        return False

    @abstractmethod
    def boards(self) -> dict[str, Sequence[BoardRow | InvalidGuess]]:
        """The turns so far, under a heading for each player."""

    @abstractmethod
    def coach(self) -> list[str]: ...

    @abstractmethod
    def _play(self, text: str) -> list[str]: ...

    def enter(self, text: str) -> list[str]:
        text = text.strip()
        if text.lower() in COACH_WORDS:
            return self.coach()
        if self.over and not self.repairable:
            return [GAME_OVER]
        try:
            return self._play(text)
        except InvalidEntryError as refusal:
            return [str(refusal)]


class SoloGame(Game):
    """The player looks for one secret, with a limited number of guesses."""

    noun: str  # what a secret is, such as "number"

    def __init__(self, secrets: Sequence[str], secret: str, max_guesses: int) -> None:
        self.secrets = secrets
        self.secret = secret
        self.max_guesses = max_guesses
        self.used = 0
        self.rows: list[BoardRow] = []
        self.history: list[
            BoardRow | InvalidGuess
        ] = []  # the rows, with the invalid guesses between

    @abstractmethod
    def read(self, text: str) -> str:
        """The guess in a typed line. Raises RefusedError."""

    @abstractmethod
    def answer(self, turn: int, guess: str, secret: str) -> str:
        """What this guess would be told at this turn, counted from 0."""

    @abstractmethod
    def _compare(self, turn: int, secrets: list[str]) -> list[str]:
        """The coach's words on the guess of this turn, beside the best one for these secrets."""

    @abstractmethod
    def _tell(self, row: BoardRow) -> str:
        """Return a row's answer as the player is told it."""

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
        """Play a guess, and tell its answer."""
        try:
            guess = self.read(text)
        except InvalidEntryError as refusal:
            self.history.append(InvalidGuess(text, str(refusal)))
            raise
        self.rows.append(BoardRow(guess, self.answer(len(self.rows), guess, self.secret)))
        self.history.append(self.rows[-1])
        self.used += 1
        return self._tell(self.rows[-1])

    def _play(self, text: str) -> list[str]:
        told = self.take_turn(text)
        return self._ending() if self.won else [told, *self._ending()]

    def _ending(self) -> list[str]:
        if self.won:
            return [f"You found it in {counted(self.used, 'guess')}: {self.secret}."]
        return [f"No guesses left. The {self.noun} was {self.secret}."] if self.over else []

    def remaining(self, turns: int) -> list[str]:
        """The secrets that fit the first few turns."""
        secrets = list(self.secrets)
        for turn, row in enumerate(self.rows[:turns]):
            secrets = [s for s in secrets if self.answer(turn, row.guess, s) == row.answer]
        return secrets

    def coach(self) -> list[str]:
        left = len(self.remaining(len(self.rows)))
        count = f"{counted(left, self.noun)} {'remains' if left == 1 else 'remain'}."
        if not self.rows:
            return [count, "Ask again after a guess, to see how well it split them."]
        last = len(self.rows) - 1
        before = self.remaining(last)
        return [f"{count} Before your last guess: {len(before):,}.", *self._compare(last, before)]

    def _split(self, label: str, turn: int, guess: str, secrets: list[str]) -> str:
        sizes = Counter(self.answer(turn, guess, secret) for secret in secrets).values()
        mean = sum(size * size for size in sizes) / len(secrets)
        return (
            f"{label}, {guess}: {counted(len(sizes), 'group')}, the largest of {max(sizes):,}; "
            f"{mean:,.1f} left on average."
        )


def counted(number: int, noun: str) -> str:
    ending = "" if number == 1 else "es" if noun.endswith("s") else "s"
    return f"{number:,} {noun}{ending}"


def squeezed(text: str) -> str:
    """A typed guess without the spaces and commas between its parts."""
    return "".join(text.replace(",", " ").split())
