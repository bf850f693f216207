"""How many secrets best play wins at warmer or colder, by branch and bound.

A set of numbers is an integer here, with bit 0 for the lowest number of the range.
"""

from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import NamedTuple

_MOST_WORK = 7_000_000  # guesses looked at for one outlook: a few seconds
_TRY_COST = 4  # to follow a guess up costs as much as to look at this many
_NARROW = 2  # guesses tried on each side of the even split, once that is spent


class Outlook(NamedTuple):
    guess: int
    wins: int  # how many of the remaining secrets it wins, with best play afterwards
    proved: bool  # if not, the range was too large to search in full, and more may be possible


class _TooLargeError(Exception):
    pass


class Planner:
    def __init__(self, lowest: int, highest: int) -> None:
        self._lowest = lowest
        self._size = highest - lowest + 1
        self._reach = self._size
        self._work = 0
        self._memo: dict[tuple[int, int, int, int], tuple[int, bool]] = {}

    def outlook(
        self,
        secrets: Iterable[int],
        guessed: Sequence[int],
        attempts: int,
        guess: int | None = None,
    ) -> Outlook:
        """The outlook of a guess, or of the best one, with this many attempts left."""
        remaining = sum(1 << (secret - self._lowest) for secret in secrets)
        past = [number - self._lowest for number in guessed]
        if guess is not None:
            options = [guess - self._lowest]
        else:
            ends = _ends(remaining)
            even = ends - past[-1] if past else ends // 2
            options = sorted(set(range(self._size)) - set(past), key=lambda g: abs(g - even))
            if attempts == 1 or remaining.bit_count() == 1:
                options = [g for g in options if remaining >> g & 1]
            elif not past and remaining.bit_count() == self._size:
                options = [g for g in options if g <= even]  # the others are their mirror images
        self._work = 0
        try:
            best, wins = self._best_of(options, remaining, past, attempts)
        except _TooLargeError:
            self._reach, self._memo = _NARROW, {}
            best, wins = self._best_of(options, remaining, past, attempts)
        proved = self._reach == self._size or wins == remaining.bit_count()
        return Outlook(best + self._lowest, wins, proved)

    def _best_of(
        self, options: list[int], secrets: int, past: list[int], attempts: int
    ) -> tuple[int, int]:
        barred = sum(1 << number for number in past)
        best, most = options[0], -1
        for guess in options[: 8 * self._reach]:
            if past:
                wins = self._after(guess, secrets, past[-1], attempts - 1, barred, most)
            else:
                hit = secrets >> guess & 1
                rest = secrets & ~(1 << guess)
                wins = hit + self._wins(rest, guess, attempts - 1, 1 << guess, most - hit)
            if wins > most:
                best, most = guess, wins
        return best, most

    def _wins(self, secrets: int, previous: int, attempts: int, barred: int, beat: int) -> int:
        """The most wins, if that is above `beat`; else a ceiling that is not.

        The numbers in `barred` may not be guessed again. With none barred, far more positions are
        alike, so that easier game is solved first, and its value is this one's ceiling.
        """
        count = secrets.bit_count()
        if count <= 1 or attempts <= 1:
            return 1 if count and attempts else 0
        # A guess wins one secret, a tie leaves one, and each of the two sides goes on.
        side = (3 << attempts - 2) - 2
        ceiling = min(count, 2 * side + 2)
        if ceiling <= beat:
            return ceiling
        key = secrets, previous, attempts, barred
        if known := self._memo.get(key):
            if known[1] or known[0] <= beat:
                return known[0]
            ceiling = known[0]
        elif barred:
            ceiling = self._wins(secrets, previous, attempts, 0, beat)
            if ceiling <= beat:
                return ceiling
        if self._work > _MOST_WORK and self._reach == self._size:
            raise _TooLargeError

        most = beat
        even = min(self._size - 1, max(0, _ends(secrets) - previous))
        for guesses in (range(even, self._size), range(even - 1, -1, -1)):
            upwards, tried, guess = guesses.step > 0, 0, even
            for guess in guesses:
                above = (secrets >> (guess + previous + 1 >> 1)).bit_count()
                shrinking = above if upwards else count - above
                hope = (shrinking if shrinking < side else side) + side + 2
                if most >= ceiling or hope <= most or tried == self._reach:
                    break
                if not secrets >> guess & 1:
                    hope -= 1
                    further = secrets >> guess if upwards else secrets % (1 << guess)
                    if hope <= most and not further:
                        break  # only a hit would do, and no secret lies further on
                hope -= (guess + previous) % 2  # then no number is as far from one as the other
                if hope <= most or guess == previous or barred >> guess & 1:
                    continue
                tried += 1
                most = max(most, self._after(guess, secrets, previous, attempts - 1, barred, most))
            self._work += abs(guess - even) + _TRY_COST * tried
        self._memo[key] = most, most > beat
        return most

    def _after(
        self, guess: int, secrets: int, previous: int, left: int, barred: int, beat: int
    ) -> int:
        """The same as `_wins`, for one guess that leaves `left` attempts."""
        if left == 0:
            return secrets >> guess & 1
        others = secrets & ~(1 << guess)
        twice_middle = guess + previous
        small = others & (1 << (twice_middle + 1 >> 1)) - 1
        large = others >> twice_middle // 2 + 1 << twice_middle // 2 + 1
        small_count, large_count = small.bit_count(), large.bit_count()
        wins = secrets.bit_count() - small_count - large_count
        if small_count > large_count:
            small, large, small_count, large_count = large, small, large_count, small_count
        side = (3 << left - 1) - 2
        hope = large_count if large_count < side else side
        if wins + hope + (small_count if small_count < side else side) <= beat:
            return beat
        barred = barred and barred | 1 << guess
        wins += self._wins(small, guess, left, barred, beat - wins - hope)
        if wins + hope <= beat:
            return beat
        return wins + self._wins(large, guess, left, barred, beat - wins)


@lru_cache(maxsize=1)
def planner(lowest: int, highest: int) -> Planner:
    """A planner that remembers what it has worked out for this range."""
    return Planner(lowest, highest)


def best_opening(lowest: int, highest: int, attempts: int) -> Outlook:
    return planner(lowest, highest).outlook(range(lowest, highest + 1), [], attempts)


def _ends(numbers: int) -> int:
    """The lowest of a set plus its highest."""
    return (numbers & -numbers).bit_length() + numbers.bit_length() - 2
