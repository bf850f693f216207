"""Find the people in one listing among those who are known so far: surely, or not at all.

What a kind of id means is settled for the whole listing. A name counts only where it is unique.
"""

from collections import Counter, defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import product

from guesskit.gradebook.people.names import as_written, in_any_order, is_alike, is_same, plain_id
from guesskit.gradebook.storage.records import ID_KINDS, OWNERLESS, Listing, Student

Kind = tuple[str, int]  # a kind of id, and the one listing in which it holds, or else 0
LOGIN: Kind = ("login", 0)  # what stands before the @ of an address
_UNKNOWN: Kind = ("id", 0)
_CHANGEABLE = ("username", "email")
_RULED_OUT = 0.1  # a kind of id that fails for this share of the rows is not the one in use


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


Hits = dict[int, list[Known]]  # by row
# Each name that two people have, with the kind of id that shows it; with "", one listing does.
Namesakes = set[tuple[str, str]]


@dataclass(frozen=True)
class Match:
    people: list[Known]
    sure: bool  # it is the one person; otherwise it may be any of them


class Matching:
    def __init__(
        self, index: Index, number: int, rows: dict[int, Student], namesakes: Namesakes, kind: str
    ) -> None:
        """Prepare to match the rows of one listing to the people who are already known.

        `kind` is the kind of id that the listing's files are named by, if one was given.
        """
        self._index, self._listing, self._rows = index, index.listings[number], rows
        self._namesakes, self._id_kind = namesakes, kind
        self._open = dict(rows)
        self._found: dict[int, Match] = {}
        self._taken: dict[Known, str] = {}  # by which key
        self._numberings: list[Kind] = []  # other listings' that prove to be this one's

    def run(self) -> dict[int, Match]:
        """Return the match of each row that fits somebody."""
        kinds = {kind for student in self._rows.values() for kind in student.ids}
        own = sorted(kinds - {*ID_KINDS, self._listing.scoped})
        self._by_lasting_id([*own, *ID_KINDS[:-1]])
        if self._listing.scoped in kinds:
            self._by_scoped_id()
        for kind in (*own, self._listing.scoped, *ID_KINDS):
            if kind in kinds - {OWNERLESS} and self._open:
                self._by_another_kind(kind)
        for spellings in (as_written, in_any_order):
            found = {}
            for row, student in self._open.items():
                people = (p for n in names_of(student) for p in self._index.with_name(n, spellings))
                if fits := [p for p in dict.fromkeys(people) if not self._is_another(student, p)]:
                    fits = [person for person in fits if person not in self._taken] or fits
                    found[row] = Match(fits, self._name_is_enough(student, fits[0]))
            self._settle(found)
        return self._found

    def _settle(self, found: dict[int, Match]) -> None:
        """Two rows of one listing are two people."""
        claims = defaultdict(set)
        for row, one in found.items():
            for person in one.people:
                claims[person].add(self._rows[row].key)
        for row, one in found.items():
            person, key = one.people[0], self._open.pop(row).key
            is_only = len(one.people) == len(claims[person]) == 1
            sure = one.sure and is_only and self._taken.setdefault(person, key) == key
            self._found[row] = Match(one.people, sure)

    def _by_lasting_id(self, kinds: list[str]) -> None:
        seen = {(k, v, s.key) for s in self._rows.values() for k, v in s.ids.items()}
        uses, found = Counter((kind, value) for kind, value, _ in seen), {}
        for row, student in self._open.items():
            people = [
                person
                for kind in kinds
                if (value := student.ids.get(kind)) and uses[kind, value] == 1
                for person in self._index.with_id((kind, 0), value)
                if not any(_differs(student, person, k) for k in kinds if k not in ID_KINDS)
            ]
            if people:
                first = people[0]
                rivals = [p for p in people if p is first or p.listings & first.listings]
                found[row] = self._unless_named_otherwise(student, list(dict.fromkeys(rivals)))
        self._settle(found)

    def _by_scoped_id(self) -> None:
        name, assignment = self._listing.scoped, self._listing.assignment
        values = {row: s.ids[name] for row, s in self._rows.items() if name in s.ids}
        for kind in [kind for kind in self._index.by_id if kind[0] == name and kind[1]]:
            other = self._index.listings[kind[1]].assignment
            if None not in (assignment, other) and other != assignment:
                continue
            hits = self._hits(values, kind)
            agree, clash = self._names_agree(hits)
            if other == assignment and not (agree or clash):
                holds = 2 * len(hits) > min(len(values), len(self._index.by_id[kind]))
            else:
                holds = agree > clash if other == assignment else agree > clash * 10
            if holds:
                self._numberings.append(kind)
                open_hits = ((row, people) for row, people in hits.items() if row in self._open)
                self._settle(
                    {r: self._unless_named_otherwise(self._rows[r], p) for r, p in open_hits}
                )

    def _by_another_kind(self, ours: str) -> None:
        """A folder's name may be any id, and one system's number may be another's."""
        values = {row: s.ids[ours] for row, s in self._open.items() if ours in s.ids}
        options = {
            kind: hits for kind in self._others(ours) if (hits := self._cross(ours, values, kind))
        }
        if not options:
            return
        best = max(options, key=lambda kind: len(options[kind]))
        most = options[best].keys()
        rows = len(self._rows) if ours != "id" else len(values)
        theirs = len(self._index.by_id[best]) if best == _UNKNOWN else rows
        is_used = 2 * len(most) > min(rows, theirs)
        is_used &= len(most) > 1 or "id" in (ours, best[0])
        is_used |= ours == "id" and bool(self._id_kind)
        tenable = [
            hits
            for hits in options.values()
            if not is_used
            or hits.keys() - most
            or len(most - hits.keys()) < max(1, _RULED_OUT * len(most))
        ]
        found = {}
        for row, value in values.items():
            student, where = self._rows[row], [kind for kind in options if row in options[kind]]
            people = list(dict.fromkeys(p for hits in tenable for p in hits.get(row, ())))
            named = [
                p for p in people if student.name and any(is_same(student.name, n) for n in p.names)
            ]
            is_chance = value.isdigit() or (ours != "id" and not _may_be_one_name(ours, where))
            is_chance &= not (is_used and best in where)
            is_chance &= not (ours == "id" and where == [_UNKNOWN])
            if named:
                found[row] = Match(named, True)
            elif people and not is_chance:
                found[row] = self._unless_named_otherwise(student, people)
            elif people and ours == "id" and not student.name:
                found[row] = Match(people, False)
        self._settle(found)

    def _others(self, ours: str) -> list[Kind]:
        """The kinds that an id of ours may turn out to be."""
        return [
            kind
            for kind in self._index.by_id
            if kind[0] != OWNERLESS
            and (kind[0] != ours or ours == "id")
            and (
                ours in ID_KINDS
                or kind[0] in ID_KINDS
                or (kind == LOGIN and ours != self._listing.scoped)
            )
            and (not kind[1] or (ours == "id" and self._is_of_this_assignment(kind[1])))
            and (ours != self._listing.scoped or kind == _UNKNOWN)
            and (
                ours != "id"
                or self._id_kind in ("", kind[0])
                or (kind, self._id_kind) == (LOGIN, "username")
            )
        ]

    def _cross(self, ours: str, values: dict[int, str], kind: Kind) -> Hits:
        hits = self._hits(values, kind)
        if kind[0] in ("username", "id"):
            logins = {row: value.partition("@")[0] for row, value in values.items() if "@" in value}
            hits = self._hits(logins, kind) | hits

        def may_be(person: Known) -> bool:
            if ours == self._listing.scoped:
                return any(map(self._is_of_this_assignment, person.listings))
            return ours == "id" or ((ours, 0) not in person.ids and person not in self._taken)

        hits = {row: fits for row, people in hits.items() if (fits := list(filter(may_be, people)))}
        numbers = {row: people for row, people in hits.items() if values[row].isdigit()}
        agree, clash = self._names_agree(numbers)
        if clash and clash >= agree:  # two numberings share some numbers by chance
            return {
                r: p for r, p in hits.items() if r not in numbers or self._names_agree({r: p})[0]
            }
        return hits

    def _hits(self, values: dict[int, str], kind: Kind) -> Hits:
        return {row: found for row, v in values.items() if (found := self._index.with_id(kind, v))}

    def _is_of_this_assignment(self, listing: int) -> bool:
        return self._index.listings[listing].assignment == self._listing.assignment

    def _names_agree(self, hits: Hits) -> tuple[int, int]:
        """For how many they do, and for how many they do not."""
        verdicts = [
            any(is_alike(name, other) for other in people[0].names)
            and not self._bearers(name, people)
            for row, people in hits.items()
            if (name := self._rows[row].name) and people[0].names
        ]
        return sum(verdicts), len(verdicts) - sum(verdicts)

    def _bearers(self, name: str, people: list[Known]) -> list[Known]:
        """The others who have this name, if none of these people has."""
        if not name or any(is_same(name, other) for person in people for other in person.names):
            return []
        return [p for p in self._index.with_name(name, in_any_order) if p not in people]

    def _unless_named_otherwise(self, student: Student, people: list[Known]) -> Match:
        """An id holds though the name is spelt otherwise, but not if it is somebody else's."""
        others = self._bearers(student.name, people) if people[0].names else []
        return Match(people + [p for p in others if p.listings & people[0].listings], True)

    def _is_another(self, student: Student, person: Known) -> bool:
        """A namesake with another id is another person."""
        if self._listing.scoped in student.ids and any(k in person.ids for k in self._numberings):
            return True
        kinds, scoped = student.ids.keys() - {"id", self._listing.scoped}, self._listing.scoped
        takes_part = any(k == scoped and self._is_of_this_assignment(n) for k, n in person.ids)
        if person not in self._taken and self._listing.is_roster and not takes_part:
            kinds -= set(_CHANGEABLE)
        return any(_differs(student, person, kind) for kind in kinds)

    def _name_is_enough(self, student: Student, person: Known) -> bool:
        if any(_differs(student, person, kind) for kind in _CHANGEABLE):
            return False
        kinds = [*student.ids, *([] if person.on_roster else [""])]
        names = (spelling for name in names_of(student) for spelling in as_written(name))
        return self._namesakes.isdisjoint(product(kinds, names))


def _may_be_one_name(ours: str, theirs: list[Kind]) -> bool:
    """A school's username may begin its addresses. A login at another system is anybody's."""
    schools = (*ID_KINDS, LOGIN[0])
    return any(kind == "id" or (kind in schools and ours in schools) for kind, _ in theirs)


def _differs(student: Student, person: Known, kind: str) -> bool:
    theirs = person.ids.get((kind, 0))
    if not theirs or kind not in student.ids or student.ids[kind] in theirs:
        return False
    return plain_id(student.ids[kind]) not in map(plain_id, theirs)
