"""The people who are known so far, and how to look them up."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field

from guesskit.gradebook.names import as_written, in_any_order, plain_id
from guesskit.gradebook.records import Listing
from guesskit.gradebook.students import OWNERLESS, Student

Kind = tuple[str, int]  # a kind of id, and the one listing in which it holds, or else 0
LOGIN: Kind = ("login", 0)  # what stands before the @ of an address


@dataclass(eq=False)
class Known:
    rows: dict[int, Student] = field(default_factory=dict)
    listings: set[int] = field(default_factory=set)
    ids: dict[Kind, set[str]] = field(default_factory=dict)
    names: list[str] = field(default_factory=list)
    may_be: list["Known"] = field(default_factory=list)  # it is one of these, or somebody new
    on_roster: bool = False


class Index:
    def __init__(self, listings: dict[int, Listing]) -> None:
        self.listings = listings
        self.people: list[Known] = []
        self.by_id: dict[Kind, dict[str, list[Known]]] = defaultdict(dict)
        self._by_name: dict[object, dict[str, list[Known]]] = defaultdict(dict)

    def new(self, may_be: list[Known]) -> Known:
        self.people.append(Known(may_be=may_be))
        return self.people[-1]

    def add(self, person: Known, listing: int, row: int, student: Student) -> None:
        is_roster, is_new = self.listings[listing].is_roster, not person.rows
        person.rows[row] = student
        person.listings.add(listing)
        person.on_roster |= is_roster
        for name, value in student.ids.items():
            if name != "id" or is_new or is_roster:  # or it has proved to be of another kind
                self._add_id(person, self.kind(name, listing), value)
            if "@" in value and name != OWNERLESS:
                self._add_id(person, LOGIN, value.partition("@")[0])
        if student.name and student.name not in person.names:
            person.names.append(student.name)
        for name in names_of(student) if not person.may_be and (is_new or student.name) else ():
            for spellings in (as_written, in_any_order):
                for spelling in spellings(name):
                    if person not in (found := self._by_name[spellings].setdefault(spelling, [])):
                        found.append(person)

    def kind(self, name: str, listing: int) -> Kind:
        return name, listing if name == self.listings[listing].scoped else 0

    def with_id(self, kind: Kind, value: str) -> list[Known]:
        found = self.by_id[kind].get(plain_id(value), []) if kind in self.by_id else []
        return (found[1:] and [person for person in found if value in person.ids[kind]]) or found

    def with_name(self, name: str, spellings: Callable[[str], frozenset[str]]) -> list[Known]:
        index = self._by_name[spellings]
        return list(dict.fromkeys(p for s in sorted(spellings(name)) for p in index.get(s, ())))

    def _add_id(self, person: Known, kind: Kind, value: str) -> None:
        person.ids.setdefault(kind, set()).add(value)
        if person not in (found := self.by_id[kind].setdefault(plain_id(value), [])):
            found.append(person)


def names_of(student: Student) -> list[str]:
    """An id of no known kind, such as a folder's name, may be its owner's name."""
    unknown = student.ids.get("id", "")
    return [name for name in (student.name, "" if unknown.isdigit() else unknown) if name]
