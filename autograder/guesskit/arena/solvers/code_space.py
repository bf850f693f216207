"""Number the codes of a game, score them in bulk, and find the guesses that are equivalent.

A score is one byte here: `plus * (length + 1) + minus`. That is a sum over the secret's pegs, each
of which adds `length` if the guess has it in place, and 1 if the guess has a peg left to match it.
So the scores of all guesses against a secret are the sum of a few stored rows, the *terms*, and no
game needs a table of all pairs.

Swapping two symbols that no guess has used maps the remaining secrets onto themselves. So guesses
that differ only by such swaps are equally good, and only the lowest of them need be tried.
"""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from guesskit.arena.scorers.codes import CodeGame, Score

Numbers = NDArray[np.intp]
Bytes = NDArray[np.uint8]


class CodeSpace:
    """All the codes of a game as arrays. Codes and symbols are given by their numbers."""

    def __init__(self, game: CodeGame) -> None:
        self.game = game
        self.codes = game.codes()
        self.number = {code: number for number, code in enumerate(self.codes)}
        self.everything: Numbers = np.arange(len(self.codes))
        self.win = self.pack((game.length, 0))
        self.misses = [  # These are all the other scores that can occur.
            self.pack((plus, minus))
            for plus in range(game.length)
            for minus in range(game.length - plus + 1)
            if (plus, minus) != (game.length - 1, 1)
        ]

        as_bytes = "".join(self.codes).translate({ord(s): i for i, s in enumerate(game.symbols)})
        pegs = np.frombuffer(as_bytes.encode("latin-1"), np.uint8).reshape(-1, game.length)
        self.pegs: Numbers = pegs.astype(np.intp)  # It gives the symbol at [code, place].
        self.terms, self.terms_of = _score_terms(self.pegs, len(game.symbols))

    def pack(self, score: Score) -> int:
        return score[0] * (self.game.length + 1) + score[1]

    def unpack(self, packed: int) -> Score:
        return divmod(packed, self.game.length + 1)

    def scores(self, secrets: Numbers, terms: Bytes | None = None) -> Bytes:
        """Return the scores by [secret, guess], for all guesses or those with these `terms`."""
        terms = self.terms if terms is None else terms
        first, *others = self.terms_of.take(secrets, axis=1)
        total: Bytes = terms.take(first, axis=0)
        for rows in others:
            total += terms.take(rows, axis=0)
        return total

    def scores_of(self, guesses: Numbers | int, secrets: Numbers) -> Bytes:
        """Return the score of each guess against its own secret. The two arrays broadcast."""
        total: Bytes = self.terms[self.terms_of[:, secrets], guesses].sum(axis=0, dtype=np.uint8)
        return total

    def unused_symbols(self, guesses: Sequence[str]) -> tuple[int, ...]:
        """Return the symbols that are interchangeable, because no guess has used them."""
        used = set("".join(guesses))
        if not self.game.leading_zero:
            used.add("0")
        return tuple(i for i, symbol in enumerate(self.game.symbols) if symbol not in used)

    def canonical_guesses(self, alike: tuple[int, ...]) -> Numbers:
        """Return the lowest of each group of codes that differ only by swaps of these symbols."""
        rank = np.zeros(len(self.game.symbols), np.uint8)
        rank[list(alike)] = range(1, len(alike) + 1)
        highest = np.zeros(len(self.codes), np.uint8)
        in_order = np.ones(len(self.codes), np.bool_)
        for ranks in rank.take(self.pegs.T):
            in_order &= ranks <= highest + 1
            np.maximum(highest, ranks, out=highest)
        return np.flatnonzero(in_order)


@lru_cache(maxsize=4)
def code_space(game: CodeGame) -> CodeSpace:
    return CodeSpace(game)


def _score_terms(pegs: Numbers, symbols: int) -> tuple[Bytes, Numbers]:
    """Return the terms by [term, guess], and the term to add for each [place, secret]."""
    length = pegs.shape[1]
    has = (
        pegs.T[:, None, :] == np.arange(symbols)[:, None]
    )  # It is indexed by [place, symbol, code].
    copies = has.sum(axis=0, dtype=np.uint8)
    terms: list[Bytes] = []
    terms_of = []
    for place in range(length):
        earlier = (pegs[:, :place] == pegs[:, place, None]).sum(axis=1)
        terms_of.append(len(terms) + earlier * symbols + pegs[:, place])
        for used in range(earlier.max() + 1):
            terms.extend(has[place] * np.uint8(length) + (copies > used))
    return np.array(terms), np.array(terms_of)
