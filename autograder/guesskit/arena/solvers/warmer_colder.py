"""Find how many secrets the best play wins at warmer or colder, by branch and bound.

The search is quick because its upper bounds, the *ceilings*, are tight. They come from an easier
game, in which the player may repeat older guesses and may guess outside the range. That game has
few distinct positions, and `_Ceilings` solves each of them once. Where the search would still take
too long, a greedy strategy gives a figure that the best play is sure to reach.

Numbers count from 0 here, and a set of numbers is an integer with one bit for each.
"""

from collections.abc import Iterable, Sequence
from functools import cache, lru_cache, partial
from operator import add
from typing import NamedTuple

_MAX_SEARCHED_RANGE = 200  # The time for the ceilings grows with the cube of the range.
_MAX_GUESSES_TRIED = 100_000  # This keeps the search for one outlook to about half a second.
_SORTING_PAYS_FROM = 5  # With fewer attempts left, sorting by ceiling costs more than it saves.
_FORBIDDEN = -(10**6)


class Outlook(NamedTuple):
    """A guess, and how many of the remaining secrets it wins with the best play afterwards."""

    guess: int
    wins: int
    proved: bool  # If this is False, the search was cut short, and more wins may be possible.


class _Position(NamedTuple):
    """A state of the game: the last guess, the set of all guesses, and the attempts left."""

    secrets: int  # These are the numbers that fit all the hints so far.
    previous: int | None
    guessed: int
    attempts: int

    def play(self, guess: int) -> tuple[int, "_Position", "_Position"]:
        """Return how many secrets a guess is sure to win, and the positions that it may lead to.

        The hint tells on which side of the midpoint of the last two guesses the secret lies. The
        midpoint itself gets the hint "Same Distance", so the next attempt wins it.
        """
        secrets, previous, guessed, attempts = self
        below, above = secrets & ~(1 << guess), 0
        if previous is not None and attempts > 1:
            above = below & -(1 << (guess + previous) // 2 + 1)
            below &= (1 << (guess + previous + 1) // 2) - 1
        rest = guess, guessed | 1 << guess, attempts - 1
        return (
            (secrets ^ below ^ above).bit_count(),
            _Position(below, *rest),
            _Position(above, *rest),
        )

    def ends(self) -> tuple[int, int]:
        """Return the lowest and the highest secret."""
        return (self.secrets & -self.secrets).bit_length() - 1, self.secrets.bit_length() - 1

    def halving_guess(self) -> int:
        """Return the guess that would split the secrets evenly. It may lie outside the range."""
        lowest, highest = self.ends()
        if self.previous is None:
            return (lowest + highest) // 2
        return lowest + highest - self.previous


class Planner:
    """The search for one range of numbers. It remembers the positions that it has solved."""

    def __init__(self, lowest: int, highest: int) -> None:
        self._lowest, self._size = lowest, highest - lowest + 1
        self._ceilings = _Ceilings(self._size)
        self._memo: dict[_Position, tuple[int, bool]] = {}  # True marks an exact value.
        self._tries_left = 0

    def outlook(
        self,
        secrets: Iterable[int],
        guessed: Sequence[int],
        attempts: int,
        guess: int | None = None,
    ) -> Outlook:
        """Return the outlook of a guess, or else of the best guess, with `attempts` left."""
        position = _Position(
            sum(1 << (secret - self._lowest) for secret in secrets),
            guessed[-1] - self._lowest if guessed else None,
            sum(1 << (number - self._lowest) for number in guessed),
            attempts,
        )
        self._tries_left = _MAX_GUESSES_TRIED if self._size <= _MAX_SEARCHED_RANGE else 0
        if guess is None:
            wins, best = self._search(position, -1)
            guess = best + self._lowest
        else:
            wins = self._wins_after(position, guess - self._lowest, -1)
        return Outlook(guess, wins, self._tries_left > 0 or wins == position.secrets.bit_count())

    def _search(self, position: _Position, to_beat: int) -> tuple[int, int]:
        """Return the most wins and the guess for them, or `to_beat` if no guess wins more."""
        most, best, ceiling = to_beat, -1, self._ceiling(position)
        for guess in self._guesses_to_try(position, to_beat) if self._tries_left > 0 else []:
            self._tries_left -= 1
            if (wins := self._wins_after(position, guess, most)) > most:
                most, best = wins, guess
            if most >= ceiling or self._tries_left <= 0:
                break
        if self._tries_left <= 0:
            guess = self._greedy_guess(position)
            if (wins := self._wins_after(position, guess, most)) > most:
                return wins, guess
        return most, best

    def _guesses_to_try(self, position: _Position, to_beat: int) -> list[int]:
        """Return the guesses that may win more than `to_beat`, the likeliest first."""
        (lowest, highest), halving = position.ends(), position.halving_guess()
        first, last = 0, self._size - 1
        # Even the smaller side of the midpoint must hold this many secrets.
        needed = to_beat - _capacity(position.attempts - 1) - 1
        if position.secrets.bit_count() == self._size:
            last = halving  # The other openings are mirror images of these.
        elif needed > 0:
            reach = highest - lowest - 2 * needed + 1
            first, last = max(first, halving - reach), min(last, halving + reach)
        guesses = [guess for guess in range(first, last + 1) if not position.guessed >> guess & 1]
        guesses.sort(key=lambda guess: abs(guess - halving))
        if position.attempts >= _SORTING_PAYS_FROM:
            guesses.sort(key=partial(self._ceiling_after, position), reverse=True)
        return guesses

    def _wins_after(self, position: _Position, guess: int, to_beat: int) -> int:
        """Return the wins of a guess if they exceed `to_beat`, or else a number that does not."""
        wins, first, second = position.play(guess)
        hope = self._ceiling(second)
        wins += self._wins(first, to_beat - wins - hope)
        if wins + hope <= to_beat:
            return to_beat
        return wins + self._wins(second, to_beat - wins)

    def _wins(self, position: _Position, to_beat: int) -> int:
        """Return a position's wins if they exceed `to_beat`, or else a number that does not."""
        ceiling = self._ceiling(position)
        if ceiling <= max(to_beat, 1):
            return ceiling
        wins, is_exact = self._memo.get(position, (ceiling, False))
        if not is_exact and wins > to_beat:
            wins = self._search(position, to_beat)[0]
            if self._tries_left > 0:
                self._memo[position] = wins, wins > to_beat
        return wins

    def _ceiling(self, position: _Position) -> int:
        """Return a number of wins that no play can exceed."""
        rough = min(position.secrets.bit_count(), _capacity(position.attempts))
        if rough <= 1 or position.previous is None or self._size > _MAX_SEARCHED_RANGE:
            return rough
        lowest, highest = position.ends()
        size, previous = highest - lowest + 1, position.previous - lowest
        return min(rough, self._ceilings.of_interval(size, previous, position.attempts))

    def _ceiling_after(self, position: _Position, guess: int) -> int:
        wins, below, above = position.play(guess)
        return wins + self._ceiling(below) + self._ceiling(above)

    def _greedy_guess(self, position: _Position) -> int:
        """Return the most promising guess near the even split, or among the nearest secrets."""
        lowest, highest = position.ends()
        if position.previous is None and position.attempts > 1:
            return lowest + (highest - lowest) // 3  # In trials, this beats opening in the middle.
        halving = min(max(position.halving_guess(), 0), self._size - 1)
        inside = min(max(halving, lowest), highest)
        nearby = [guess + step for guess in (halving, inside) for step in (0, -1, 1, -2, 2)]
        allowed = [g for g in nearby if 0 <= g < self._size and not position.guessed >> g & 1]
        return max([*allowed, lowest], key=partial(self._ceiling_after, position))


class _Ceilings:
    """Upper bounds on the wins, taken from an easier game that can be solved as a table."""

    def __init__(self, span: int) -> None:
        self._span = span  # A guess and the secrets always fit into a range this long.
        self.of_interval = cache(self._of_interval)
        self._below_midpoints = cache(self._wins_below_midpoints)

    def _of_interval(self, size: int, previous: int, attempts: int) -> int:
        """Return the most wins if the secrets are the numbers below `size`, except `previous`."""
        mirrored = size - 1 - previous
        if mirrored < previous:
            return self.of_interval(size, mirrored, attempts)
        count = size - 1 if previous >= 0 else size
        if attempts == 1 or count < 2**attempts:
            return min(count, _capacity(attempts))
        # What lies above a midpoint is what lies below it in the mirror image.
        below = self._below_midpoints(previous, attempts - 1)
        above = self._below_midpoints(mirrored, attempts - 1)[2 * size - 2 :: -1]
        both = list(map(add, below, above))
        with_tie, without_tie = max(both[::2]) + 1, max(both[1::2])
        without_split = _capacity(attempts - 1) + 1
        return min(count, max(with_tie, without_tie, without_split))

    def _wins_below_midpoints(self, previous: int, attempts: int) -> list[int]:
        """Return the wins below each midpoint (0, 0.5, 1 and so on) that the next guess can set."""
        row = []
        for twice_midpoint in range(2 * (self._span + min(previous, 0)) - 1):
            guess, size = twice_midpoint - previous, (twice_midpoint + 1) // 2
            if guess == previous or not size - self._span <= guess < self._span:
                row.append(_FORBIDDEN)
                continue
            hit = 1 if 0 <= guess < size else 0
            count = size - 1 if 0 <= previous < size else size
            row.append(min(count, hit + self.of_interval(size, guess, attempts)) if size else 0)
        return row


def _capacity(attempts: int) -> int:
    """Return the most secrets that these attempts could ever win: 0, 1, 4, 10, 22 and so on.

    A guess wins itself and the midpoint, and the game goes on at each side of the midpoint.
    """
    return 3 * 2 ** (attempts - 1) - 2 if attempts else 0


@lru_cache(maxsize=1)
def planner(lowest: int, highest: int) -> Planner:
    """Return the planner for a range. The coach and the lesson's table share it."""
    return Planner(lowest, highest)


def best_opening(lowest: int, highest: int, attempts: int) -> Outlook:
    return planner(lowest, highest).outlook(range(lowest, highest + 1), [], attempts)
