"""Number every code of a game, score many against many, and find the guesses that are alike.

A score is one byte here: `plus * (length + 1) + minus`. That is a sum over the secret's pegs, each
of which adds `length` if the guess has it in place, and 1 if the guess has a peg left to match it.
So the scores of all guesses against a secret are the sum of a few stored rows, and no game needs a
table of all pairs.

Reordering the places and renaming the symbols changes no score. If it also leaves every past guess
as it was, and turns codes into codes, it maps the remaining secrets onto themselves. Such guesses
are bound to be equally good, so only the lowest of them need be tried.
"""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import islice, permutations

import numpy as np
from numpy.typing import NDArray

from guesskit.arena.scorers.codes import CodeGame, Score

Numbers = NDArray[np.intp]
Bytes = NDArray[np.uint8]

_MOST_ORDERS = 720  # any subset of the symmetries is sound, and more would cost more than they save

Symmetry = tuple[tuple[int, ...], list[int]]  # where each place takes its peg from; the new names


class CodeSpace:
    def __init__(self, game: CodeGame) -> None:
        self.game = game
        self.codes = game.codes()
        self.number = {code: number for number, code in enumerate(self.codes)}
        self.everything: Numbers = np.arange(len(self.codes))
        self.win = self.pack((game.length, 0))
        self.misses = [
            self.pack((plus, minus))
            for plus in range(game.length)
            for minus in range(game.length - plus + 1)
            if (plus, minus) != (game.length - 1, 1)
        ]

        as_bytes = "".join(self.codes).translate({ord(s): i for i, s in enumerate(game.symbols)})
        pegs = np.frombuffer(as_bytes.encode("latin-1"), np.uint8).reshape(-1, game.length)
        self.pegs: Numbers = pegs.astype(np.intp)  # [code, place] -> which symbol
        self.terms, self.terms_of = _score_terms(self.pegs, len(game.symbols))

    def pack(self, score: Score) -> int:
        return score[0] * (self.game.length + 1) + score[1]

    def unpack(self, packed: int) -> Score:
        return divmod(packed, self.game.length + 1)

    def scores(self, secrets: Numbers, terms: Bytes | None = None) -> Bytes:
        """[secret, guess] -> score. Some columns of `self.terms` narrow it to those guesses."""
        terms = self.terms if terms is None else terms
        first, *others = self.terms_of.take(secrets, axis=1)
        total: Bytes = terms.take(first, axis=0)
        for rows in others:
            total += terms.take(rows, axis=0)
        return total

    def scores_of(self, guesses: Numbers | int, secrets: Numbers) -> Bytes:
        """The score of each guess against its own secret. The two arrays broadcast."""
        total: Bytes = self.terms[self.terms_of[:, secrets], guesses].sum(axis=0, dtype=np.uint8)
        return total

    def split(self, guess: int, secrets: Numbers) -> dict[int, Numbers]:
        """The secrets that the guess leaves after each score, the win left out."""
        scores = self.scores_of(guess, secrets)
        return {s: secrets[scores == s] for s in sorted(set(scores.tolist()) - {self.win})}


@lru_cache(maxsize=4)
def code_space(game: CodeGame) -> CodeSpace:
    return CodeSpace(game)


def _score_terms(pegs: Numbers, symbols: int) -> tuple[Bytes, Numbers]:
    """The stored rows, as [term, guess], and which of them add up to each secret's scores."""
    length = pegs.shape[1]
    has = pegs.T[:, None, :] == np.arange(symbols)[:, None]  # [place, symbol, code]
    copies = has.sum(axis=0, dtype=np.uint8)
    terms: list[Bytes] = []
    terms_of = []
    for place in range(length):
        earlier = (pegs[:, :place] == pegs[:, place, None]).sum(axis=1)
        terms_of.append(len(terms) + earlier * symbols + pegs[:, place])
        for used in range(earlier.max() + 1):
            terms.extend(has[place] * np.uint8(length) + (copies > used))
    return np.array(terms), np.array(terms_of)


def unused_symbols(space: CodeSpace, guesses: Sequence[int]) -> tuple[int, ...]:
    """The symbols that nothing has told apart yet."""
    used = {s for guess in guesses for s in space.codes[guess]}
    if not space.game.leading_zero:
        used.add("0")
    return tuple(i for i, symbol in enumerate(space.game.symbols) if symbol not in used)


def place_symmetries(space: CodeSpace, guesses: Sequence[int]) -> Iterator[Symmetry]:
    """Each order of the places that some renaming of the used symbols undoes in all the guesses."""
    game = space.game
    rows = space.pegs[list(guesses)].tolist()
    zero = -1 if game.leading_zero else game.symbols.find("0")
    for order in islice(permutations(range(game.length)), _MOST_ORDERS):
        if zero >= 0 and order[0] != 0:
            return
        pairs = {(row[source], row[place]) for row in rows for place, source in enumerate(order)}
        names = dict(pairs)
        if len(names) == len(pairs) and names.get(zero, zero) == zero:
            yield order, [names.get(s, s) for s in range(len(game.symbols))]


@lru_cache(maxsize=1024)
def lowest_namings(space: CodeSpace, alike: tuple[int, ...]) -> Numbers:
    """The codes that bring in these interchangeable symbols in order."""
    rank = np.zeros(len(space.game.symbols), np.uint8)
    rank[list(alike)] = range(1, len(alike) + 1)
    highest = np.zeros(len(space.codes), np.uint8)
    in_order = np.ones(len(space.codes), np.bool_)
    for ranks in rank.take(space.pegs.T):
        in_order &= ranks <= highest + 1
        np.maximum(highest, ranks, out=highest)
    return np.flatnonzero(in_order)


def distinct_guesses(space: CodeSpace, guesses: Sequence[int]) -> Numbers:
    """Codes in order, among them the lowest of every group of equally good next guesses."""
    kept = lowest_namings(space, unused_symbols(space, guesses))
    weights = len(space.game.symbols) ** np.arange(space.game.length)[::-1]
    for order, names in islice(place_symmetries(space, guesses), 1, None):
        pegs = space.pegs[kept]
        kept = kept[np.take(names, pegs[:, order]) @ weights >= pegs @ weights]
    return kept
