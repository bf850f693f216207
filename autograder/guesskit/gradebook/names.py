"""Compare people's names, and ids, as different systems write them."""

import re
import unicodedata
from difflib import SequenceMatcher
from functools import lru_cache

_remembered = lru_cache(maxsize=50_000)


def first_name_first(name: str) -> str:
    last, comma, first = name.partition(",")
    return f"{first.strip()} {last}" if comma else name


@_remembered
def letters(text: str) -> str:
    """Without case, accents, spaces or punctuation."""
    return re.sub(r"[\W_]", "", unicodedata.normalize("NFKD", text).casefold())


@_remembered
def as_written(name: str) -> frozenset[str]:
    return frozenset({letters(first_name_first(name))} - {""})


@_remembered
def in_any_order(name: str) -> frozenset[str]:
    """An LMS may write `byronada`, and may drop a letter with an accent altogether."""
    words = _words(name)
    turns = {" ".join(words[index:] + words[:index]) for index in range(len(words))}
    bare = {turn.encode("ascii", errors="ignore").decode() for turn in turns}
    whole = {letters(turn) for turn in turns}
    most = max(map(len, whole), default=0)
    return frozenset(whole | {b for b in map(letters, bare) if 2 * len(b) > most}) - {""}


@_remembered
def is_same(one: str, other: str) -> bool:
    """Whether they differ at most in order, accents and further names."""
    return (
        bool(in_any_order(one) & in_any_order(other)) or _within(one, other) or _within(other, one)
    )


@_remembered
def is_alike(one: str, other: str) -> bool:
    """Whether it may be one person's name, spelt otherwise or partly changed."""
    shared = (
        letters(w) in letters(b)
        for a, b in [(one, other), (other, one)]
        for w in _words(a)
        if len(letters(w)) > 2
    )
    return is_same(one, other) or any(shared) or _ratio(one, other) > 0.7


def plain_id(value: str) -> str:
    """A spreadsheet drops a number's leading zeros."""
    return value.lstrip("0") or value if value.isdigit() else value.casefold()


def _within(part: str, whole: str) -> bool:
    words = _words(part)
    return len(words) > 1 and all(letters(word) in letters(whole) for word in words)


def _ratio(one: str, other: str) -> float:
    first = min(as_written(one), default="")
    return max((SequenceMatcher(None, first, b).ratio() for b in in_any_order(other)), default=0)


def _words(name: str) -> list[str]:
    return first_name_first(name).replace("_", " ").split()
