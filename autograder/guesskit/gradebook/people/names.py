"""Find students by what an instructor types, and compare names and ids."""

import re
import unicodedata
from collections.abc import Collection, Iterable, Sequence
from functools import lru_cache
from itertools import product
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
def words_of(name: str) -> tuple[str, ...]:
    """Return a name's words, first name first, without case, accents or punctuation."""
    return tuple(filter(None, map(letters_of, re.split(r"[\s_-]", first_name_first(name)))))


@_cached
def spellings(name: str) -> frozenset[str]:
    """Return the ways in which a file's name may spell a name without spaces.

    Canvas writes Ada Byron as `byronada`, and may drop a letter with an accent altogether.
    """
    words = first_name_first(name).replace("_", " ").split()
    turns = {"".join(words[index:] + words[:index]) for index in range(len(words))}
    bare = {letters_of(turn.encode("ascii", errors="ignore").decode()) for turn in turns}
    whole = set(map(letters_of, turns))
    return frozenset(whole | {b for b in bare if 2 * len(b) > len(letters_of(name))}) - {""}


def is_same_name(one: str, other: str) -> bool:
    """Return whether two texts are the same full name, apart from the way that each is written."""
    if " " in one and " " in other:
        return words_of(one) == words_of(other)
    return not spellings(one).isdisjoint(spellings(other))


def names_agree(ours: set[str], theirs: set[str]) -> bool:
    """Return whether two people have the same name, apart from its order and any middle names."""
    return any(
        is_same_name(a, b) or _is_within(a, b) or _is_within(b, a) for a, b in product(ours, theirs)
    )


def _is_within(part: str, whole: str) -> bool:
    words = words_of(whole) if " " in whole else letters_of(whole)
    return len(words_of(part)) > 1 and all(word in words for word in words_of(part))


def words_in(names: Iterable[str]) -> set[str]:
    return {word for name in names for word in words_of(name)}


def normalize_id(value: str) -> str:
    """Return an id without case or leading zeros, which a spreadsheet drops from a number."""
    return value.lstrip("0") or value if value.isdigit() else value.casefold()
