"""Find students by what an instructor types, and compare names and ids."""

import re
import unicodedata
from collections.abc import Collection, Sequence
from difflib import SequenceMatcher
from functools import lru_cache
from typing import TypeVar

from guesskit._util.errors import GuesskitError
from guesskit.gradebook.storage.records import Person, Student

_cached = lru_cache(maxsize=50_000)


S = TypeVar("S", bound=Student)


def find_students(text: str, students: Sequence[S], stages: Collection[str] = ()) -> list[S]:
    """Return the students that a text names. Keys are tried first, then ids, and then names.

    An id that is valid in only one assignment is tried as early as a key, if it is for `stages`.
    """
    wanted = text.strip().casefold()

    def aliases(student: S, only: Collection[str] = ()) -> list[str]:
        found = student.aliases if isinstance(student, Person) else {}
        return [alias for stage in only or found for alias in found.get(stage, ())]

    def names(student: S) -> tuple[str, str]:
        return student.name.casefold(), first_name_first(student.name).casefold()

    return (
        [s for s in students if s.key == text or (stages and text in aliases(s, stages))]
        or [s for s in students if wanted in map(str.casefold, [*s.ids.values(), *aliases(s)])]
        or [s for s in students if wanted and wanted in names(s)]
    )


def find_people(text: str, people: Sequence[Person], stages: Collection[str] = ()) -> list[Person]:
    """Return the one person that an instructor means, or the members of the team that they name.

    Raise an error if the text fits nobody or is ambiguous. `stages` say whose teams and ids to use.
    """
    found = find_students(text, people, stages)
    if len(found) > 1:
        labels = ", ".join(person.label for person in found)
        raise GuesskitError(
            f"`{text}` fits {len(found)} students: {labels}. Give another id, or the name."
        )
    teams = {
        (person.key, assignment)
        for person in ([] if found else people)
        for assignment, name in person.team_names.items()
        if name.casefold() == text.strip().casefold() and (not stages or assignment in stages)
    }
    members = {key for key, _ in teams}
    if len(teams) != len(members) * len({assignment for _, assignment in teams}):
        raise GuesskitError(f"Several stages have a team `{text}`. Say which, with --stage.")
    if not (found := found or [person for person in people if person.key in members]):
        raise GuesskitError(f"There is no student `{text}`. Use the first column of grades.csv.")
    return found


def first_name_first(name: str) -> str:
    last, comma, first = name.partition(",")
    return f"{first.strip()} {last}" if comma else name


@_cached
def letters_of(text: str) -> str:
    """Return a text without case, accents, spaces or punctuation."""
    return re.sub(r"[\W_]", "", unicodedata.normalize("NFKD", text).casefold())


@_cached
def as_written(name: str) -> frozenset[str]:
    """Return the spelling under which a name is looked up first. An empty name has none."""
    return frozenset({letters_of(first_name_first(name))} - {""})


@_cached
def in_any_order(name: str) -> frozenset[str]:
    """Return a name's spellings with each of its words first, and without its accented letters.

    An LMS may write Ada Byron as `byronada`, and may drop a letter with an accent altogether.
    """
    words = _words(name)
    turns = {" ".join(words[index:] + words[:index]) for index in range(len(words))}
    bare = {turn.encode("ascii", errors="ignore").decode() for turn in turns}
    whole = {letters_of(turn) for turn in turns}
    most = max(map(len, whole), default=0)
    return frozenset(whole | {b for b in map(letters_of, bare) if 2 * len(b) > most}) - {""}


@_cached
def is_same_name(one: str, other: str) -> bool:
    """Return whether two names differ at most in order, accents and middle names."""
    return (
        bool(in_any_order(one) & in_any_order(other))
        or _is_within(one, other)
        or _is_within(other, one)
    )


@_cached
def is_similar_name(one: str, other: str) -> bool:
    """Return whether two names may be one person's, spelt differently or partly changed."""
    shared = (
        letters_of(w) in letters_of(b)
        for a, b in [(one, other), (other, one)]
        for w in _words(a)
        if len(letters_of(w)) > 2
    )
    return is_same_name(one, other) or any(shared) or _similarity(one, other) > 0.7


def normalize_id(value: str) -> str:
    """Return an id without case or leading zeros, which a spreadsheet drops from a number."""
    return value.lstrip("0") or value if value.isdigit() else value.casefold()


def _is_within(part: str, whole: str) -> bool:
    words = _words(part)
    return len(words) > 1 and all(letters_of(word) in letters_of(whole) for word in words)


def _similarity(one: str, other: str) -> float:
    first = min(as_written(one), default="")
    return max((SequenceMatcher(None, first, b).ratio() for b in in_any_order(other)), default=0)


def _words(name: str) -> list[str]:
    return first_name_first(name).replace("_", " ").split()
