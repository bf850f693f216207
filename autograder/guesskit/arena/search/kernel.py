"""Search the guesses by branch and bound, in code that Numba compiles.

The cost of a set of secrets is the total of the guesses that finding each of them takes. A guess
splits the secrets into *classes*, one for each score. The loops over all guesses are written so
that they compile to vector instructions.
"""

from typing import Any, NamedTuple

import numpy as np
from numba import njit
from numpy.typing import NDArray

Array = NDArray[Any]

IMPOSSIBLE = 10**8
ESTIMATE_UNIT = 16  # Estimates are whole numbers of sixteenths of a guess.
_SMALL = 12  # For up to this many secrets, the number of classes ranks the guesses well enough.
_GUESS_BITS = 13  # A rank holds its guess in this many low bits.
MAX_CODES = 1 << _GUESS_BITS
_TRIED = 2**31 - 1


class SearchTables(NamedTuple):
    bits: Array  # This gives 1 << class at [secret, guess].
    classes: Array  # This gives the class at [guess, secret]. Class 0 is the win.
    class_count: int
    pegs: Array  # This gives the symbol at [code, place].
    keys: Array  # Each code has a random number, and their sum identifies a set of codes.
    floor: Array  # The search assumes that no set costs less than `floor[size]`.
    estimate: Array  # A set usually costs `estimate[size]`.
    width: int


@njit()
def solve(
    tables: SearchTables, memo: Any, secrets: Array, symmetries: Array, turns: int, bound: int
) -> tuple[int, int]:
    """Return the least cost found and its guess. If none is below `bound`, the guess is -1."""
    size = len(secrets)
    if turns < min(size, 2):
        return IMPOSSIBLE, -1
    if size <= 2:
        return 2 * size - 1, int(secrets[0])
    if size <= tables.class_count:
        # Only a remaining code can cost less than 2 * size, so one that reaches it is the best.
        found, guess = _most_classes_among(tables.bits, secrets)
        if found == size or (found == size - 1 and turns > 2):
            return 3 * size - 1 - found, guess
        if bound <= 2 * size:
            return 2 * size, -1

    key = turns
    for secret in secrets:
        key += tables.keys[secret]
    if key in memo:
        known, guess = memo[key]
        if guess >= 0 or known >= bound:
            return known, guess

    ranks = _ranks(tables, secrets)
    best, best_guess = bound, -1
    splits = [0]
    while len(splits) <= tables.width:
        rank = _least(ranks)
        if rank == _TRIED or (size <= _SMALL and rank >> _GUESS_BITS >= best):
            break
        guess = rank & (MAX_CODES - 1)
        ranks[guess] = _TRIED
        if has_lower_equivalent(tables.pegs[guess], symmetries):
            continue
        grouped, starts, split = _group(tables, guess, secrets)
        if split in splits:
            continue
        splits.append(split)

        sizes = starts[1:] - starts[:-1]
        sizes[0] = 0
        cost = size
        for part in sizes:
            cost += int(tables.floor[part])
        if cost >= best or sizes.max() == size:
            continue
        kept = _symmetries_after(tables.pegs[guess], symmetries)
        while cost < best:
            index = _smallest_part(sizes)
            if index == 0:
                best, best_guess = cost, guess
                break
            cost -= tables.floor[sizes[index]]
            part_secrets = grouped[starts[index] : starts[index + 1]]
            cost += solve(tables, memo, part_secrets, kept, turns - 1, best - cost)[0]
            sizes[index] = 0
    memo[key] = best, best_guess
    return best, best_guess


@njit()
def _count_bits(mask: int) -> Any:
    """Count the bits that are set among the lowest 16."""
    pairs = np.uint16(mask - ((mask >> 1) & 0x5555))
    fours = np.uint16((pairs & 0x3333) + ((pairs >> 2) & 0x3333))
    eights = np.uint16((fours + (fours >> 4)) & 0x0F0F)
    return np.uint16((eights + (eights >> 8)) & 0x1F)


@njit()
def _most_classes_among(bits: Array, secrets: Array) -> tuple[int, int]:
    """Return the most groups into which one of the secrets splits them all, and that secret."""
    most, best = 0, -1
    for guess in secrets:
        mask = 0
        for secret in secrets:
            mask |= bits[guess, secret]
        if _count_bits(mask) > most:
            most, best = _count_bits(mask), guess
            if most == len(secrets):
                break
    return most, best


@njit()
def _ranks(tables: SearchTables, secrets: Array) -> Array:
    """Return a sort key for each guess, with its estimated cost in the high bits."""
    codes, size = len(tables.pegs), len(secrets)
    ranks = np.zeros(codes, np.int32)
    if size <= _SMALL:
        masks = np.zeros(codes, np.uint16)
        for secret in secrets:
            row = tables.bits[secret]
            for guess in range(codes):
                masks[guess] |= row[guess]
        for guess in range(codes):  # The next guess can win at most one secret of each class.
            least = np.int32(3 * size - _count_bits(masks[guess]) - (masks[guess] & 1))
            ranks[guess] = least << _GUESS_BITS | guess
        return ranks

    counts = np.zeros(codes, np.uint16)
    estimate = tables.estimate
    for index in range(1, tables.class_count):
        counts[:] = 0
        wanted = np.uint8(index)
        for secret in secrets:
            classes = tables.classes[secret]
            for guess in range(codes):
                counts[guess] += classes[guess] == wanted
        for guess in range(codes):
            ranks[guess] += estimate[counts[guess]]
    lowest = _least(ranks)
    for guess in range(codes):
        ranks[guess] = min(ranks[guess] - lowest, 1 << 17) << _GUESS_BITS | guess
    return ranks


@njit()
def _least(ranks: Array) -> int:
    least = np.int32(_TRIED)
    for index in range(len(ranks)):
        least = min(least, ranks[index])
    return int(least)


@njit()
def _smallest_part(sizes: Array) -> int:
    """Return the smallest group of secrets that is not empty, or 0 if all are.

    Solving the small groups first tightens the bound soonest.
    """
    smallest = 0
    for index in range(1, len(sizes)):
        if sizes[index] and (smallest == 0 or sizes[index] < sizes[smallest]):
            smallest = index
    return smallest


@njit()
def _group(tables: SearchTables, guess: int, secrets: Array) -> tuple[Array, Array, int]:
    """Sort the secrets by their score. Return them, where each score starts, and a hash."""
    classes = tables.classes[guess]
    starts = np.zeros(tables.class_count + 1, np.int64)
    keys = np.zeros(tables.class_count, np.int64)
    for secret in secrets:
        starts[classes[secret]] += 1
        keys[classes[secret]] += tables.keys[secret]
    split = keys[0]
    for index in range(tables.class_count):
        starts[index + 1] += starts[index]
        split += keys[index] * (keys[index] >> 29)
    grouped = np.empty_like(secrets)
    for secret in secrets:
        starts[classes[secret]] -= 1
        grouped[starts[classes[secret]]] = secret
    return grouped, starts, split


@njit()
def _compare_image(pegs: Array, symmetries: Array, index: int) -> int:
    """Compare a code with the code that symmetry number `index` turns it into.

    The result is negative if that code is lower, 0 if it is the same, and positive if it is higher.
    A row of `symmetries` is a permutation of the places, followed by one of the symbols.
    """
    for place in range(len(pegs)):
        change = symmetries[index, len(pegs) + pegs[symmetries[index, place]]] - pegs[place]
        if change:
            return int(change)
    return 0


@njit()
def has_lower_equivalent(pegs: Array, symmetries: Array) -> bool:
    for index in range(len(symmetries)):  # noqa: SIM110 - Numba compiles no generator
        if _compare_image(pegs, symmetries, index) < 0:
            return True
    return False


@njit()
def _symmetries_after(pegs: Array, symmetries: Array) -> Array:
    """Return the symmetries that still hold after the guess with these pegs."""
    if len(symmetries) <= 1:
        return symmetries
    kept = np.empty_like(symmetries)
    count = 0
    for index in range(len(symmetries)):
        if _compare_image(pegs, symmetries, index) == 0:
            for column in range(symmetries.shape[1]):
                kept[count, column] = symmetries[index, column]
            count += 1
    return kept[:count]
