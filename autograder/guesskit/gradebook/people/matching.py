"""Match the rows of one listing to the people who are known from other listings.

Ids are tried before names, and a name counts only if it is unique. What a kind of id means is
decided for the whole listing. A match that is not certain is left for a person to decide.
"""

from collections import Counter, defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from itertools import product

from guesskit.gradebook.people.names import (
    as_written,
    in_any_order,
    is_same_name,
    is_similar_name,
    normalize_id,
)
from guesskit.gradebook.storage.records import ID_KINDS, OWNERLESS, Listing, Student

IdKind = tuple[str, int]  # a kind of id, and the only listing where it is valid, or else 0
LOGIN: IdKind = ("login", 0)  # the part of an email address before the @
_UNKNOWN: IdKind = ("id", 0)
_CHANGEABLE = ("username", "email")
_RULED_OUT = 0.1  # A kind of id that fails for this share of the rows is not the one in use.


@dataclass(eq=False)
class KnownPerson:
    """A person as far as the listings that were read so far describe them."""

    rows: dict[int, Student] = field(default_factory=dict)
    listings: set[int] = field(default_factory=set)
    ids: dict[IdKind, set[str]] = field(default_factory=dict)
    names: list[str] = field(default_factory=list)
    may_be: list["KnownPerson"] = field(default_factory=list)  # one of these, or somebody new
    on_roster: bool = False
    teams: list[tuple[int, bool]] = field(default_factory=list)  # each row, and whether it is sure
    team_names: dict[str, str] = field(default_factory=dict)  # by assignment
    key: str = ""  # It is chosen once all the listings are read.

    @property
    def name(self) -> str:
        return self.names[0] if self.names else ""


class PeopleIndex:
    """The people who are known so far, by their ids and by their names."""

    def __init__(self, listings: dict[int, Listing], rows: dict[int, dict[int, Student]]) -> None:
        """Create an empty index, and note which names in `rows` have changed or are shared."""
        self.listings = listings
        self.people: list[KnownPerson] = []
        self.by_id: dict[IdKind, dict[str, list[KnownPerson]]] = defaultdict(dict)
        self._by_name: dict[object, dict[str, list[KnownPerson]]] = defaultdict(dict)
        self._names_by_id: dict[tuple[str, str], set[str]] = defaultdict(set)  # an LMS's own ids
        # A name is shared if it has two ids of one such kind, or two keys in one listing.
        owners: dict[tuple[str, int, str], set[str]] = defaultdict(set)
        for number, student in ((n, s) for n, own in rows.items() for s in own.values()):
            for kind in student.ids.keys() - {*ID_KINDS, listings[number].scoped}:
                self._names_by_id[kind, student.ids[kind]].add(student.name)
                for name in as_written(student.name):
                    owners[kind, 0, name].add(student.ids[kind])
            for name in as_written(student.name):
                owners["", number, name].add(student.key)
        self.namesakes = {(kind, name) for (kind, _, name), ids in owners.items() if len(ids) > 1}

    def new(self, may_be: list[KnownPerson]) -> KnownPerson:
        """Add and return a person with no rows yet, who may prove to be one of `may_be`."""
        self.people.append(KnownPerson(may_be=may_be))
        return self.people[-1]

    def add(self, person: KnownPerson, listing: int, row: int, student: Student) -> None:
        """Record that a listing's row is this person, and index the row's ids and name."""
        is_roster, is_new = self.listings[listing].is_roster, not person.rows
        person.rows[row] = student
        person.listings.add(listing)
        person.on_roster |= is_roster
        for name, value in student.ids.items():
            # A download's id of unknown kind that matched somebody is really of another kind.
            if name != "id" or is_new or is_roster:
                scope = listing if name == self.listings[listing].scoped else 0
                self._add_id(person, (name, scope), value)
            if "@" in value and name != OWNERLESS:
                self._add_id(person, LOGIN, value.partition("@")[0])
        if student.name and student.name not in person.names:
            person.names.append(student.name)
        for name in names_of(student) if not person.may_be and (is_new or student.name) else ():
            for spellings in (as_written, in_any_order):
                for spelling in spellings(name):
                    if person not in (found := self._by_name[spellings].setdefault(spelling, [])):
                        found.append(person)

    def with_id(self, kind: IdKind, value: str) -> list[KnownPerson]:
        """Return the people with an id. If several fit loosely, prefer those who fit exactly."""
        found = self.by_id[kind].get(normalize_id(value), []) if kind in self.by_id else []
        return [person for person in found if value in person.ids[kind]] or found

    def with_name(self, name: str, spellings: Callable[[str], frozenset[str]]) -> list[KnownPerson]:
        """Return the people who share one of the `spellings` of a name."""
        index = self._by_name[spellings]
        return list(dict.fromkeys(p for s in sorted(spellings(name)) for p in index.get(s, ())))

    def with_known_name(self, student: Student) -> Student:
        """Return a student under their known name, if their id shows that the name has changed."""
        names = {name for pair in student.ids.items() for name in self._names_by_id.get(pair, ())}
        if len(names) < 2 or self.with_name(student.name, in_any_order):
            return student
        known = sorted(name for name in names if self.with_name(name, in_any_order))
        return replace(student, name=known[0]) if known else student

    def _add_id(self, person: KnownPerson, kind: IdKind, value: str) -> None:
        person.ids.setdefault(kind, set()).add(value)
        if person not in (found := self.by_id[kind].setdefault(normalize_id(value), [])):
            found.append(person)


def names_of(student: Student) -> list[str]:
    """Return a student's name, and an id of unknown kind, which may be their name too."""
    unknown = student.ids.get("id", "")
    return [name for name in (student.name, "" if unknown.isdigit() else unknown) if name]


Hits = dict[int, list[KnownPerson]]  # the people who have each row's id


@dataclass(frozen=True)
class RowMatch:
    """The known people whom one row of a listing may be."""

    people: list[KnownPerson]
    sure: bool  # If this is false, the row may be any of the people, or none.


class ListingMatcher:
    """Matches the rows of one listing to the people who are already in the index.

    `kind` is from `--ids`, and says what the ids in a download's file names are, such as usernames.
    It is empty if the instructor did not say.
    """

    def __init__(
        self, index: PeopleIndex, number: int, rows: dict[int, Student], kind: str
    ) -> None:
        self._index, self._listing, self._id_kind = index, index.listings[number], kind
        self._rows = {row: index.with_known_name(student) for row, student in rows.items()}
        self._unmatched = dict(self._rows)
        self._found: dict[int, RowMatch] = {}
        self._taken: dict[KnownPerson, str] = {}  # with the key of the row that each one matched
        self._numberings: list[IdKind] = []  # other listings whose scoped ids match these rows'

    def run(self) -> dict[int, RowMatch]:
        """Return the match of each row that fits somebody."""
        kinds = {kind for student in self._rows.values() for kind in student.ids}
        own = sorted(kinds - {*ID_KINDS, self._listing.scoped})
        self._by_lasting_id([*own, *ID_KINDS[:-1]])
        if self._listing.scoped in kinds:
            self._by_scoped_id()
        for kind in (*own, self._listing.scoped, *ID_KINDS):
            if kind in kinds - {OWNERLESS} and self._unmatched:
                self._by_another_kind(kind)
        for spellings in (as_written, in_any_order):
            found = {}
            for row, student in self._unmatched.items():
                people = (p for n in names_of(student) for p in self._index.with_name(n, spellings))
                if fits := [p for p in dict.fromkeys(people) if not self._is_another(student, p)]:
                    fits = [person for person in fits if person not in self._taken] or fits
                    found[row] = RowMatch(fits, self._name_is_enough(student, fits[0]))
            self._accept(found)
        return self._found

    def _accept(self, found: dict[int, RowMatch]) -> None:
        """Record matches. If two rows of the listing claim one person, neither match is sure."""
        claims = defaultdict(set)
        for row, one in found.items():
            for person in one.people:
                claims[person].add(self._rows[row].key)
        for row, one in found.items():
            person, key = one.people[0], self._unmatched.pop(row).key
            is_only = len(one.people) == len(claims[person]) == 1
            sure = one.sure and is_only and self._taken.setdefault(person, key) == key
            self._found[row] = RowMatch(one.people, sure)

    def _by_lasting_id(self, kinds: list[str]) -> None:
        """Match rows by the ids that are the same in every assignment."""
        seen = {(k, v, s.key) for s in self._rows.values() for k, v in s.ids.items()}
        uses, found = Counter((kind, value) for kind, value, _ in seen), {}
        for row, student in self._unmatched.items():
            people = [
                person
                for kind in kinds
                if (value := student.ids.get(kind)) and uses[kind, value] == 1
                for person in self._index.with_id((kind, 0), value)
                if not any(_differs(student, person, k) for k in kinds if k not in ID_KINDS)
            ]
            if people:
                first = people[0]
                possible = [p for p in people if p is first or p.listings & first.listings]
                found[row] = self._unless_named_otherwise(student, list(dict.fromkeys(possible)))
        self._accept(found)

    def _by_scoped_id(self) -> None:
        """Match rows by ids that are valid in one assignment, as Moodle's participant numbers are.

        Another listing's numbers are trusted if the names agree, or, without names, if most match.
        """
        name, assignment = self._listing.scoped, self._listing.assignment
        values = {row: s.ids[name] for row, s in self._rows.items() if name in s.ids}
        for kind in [kind for kind in self._index.by_id if kind[0] == name and kind[1]]:
            other = self._index.listings[kind[1]].assignment
            if None not in (assignment, other) and other != assignment:
                continue
            hits = self._hits(values, kind)
            agree, clash = self._compare_names(hits)
            if other == assignment and not (agree or clash):
                is_valid = 2 * len(hits) > min(len(values), len(self._index.by_id[kind]))
            else:
                is_valid = agree > clash if other == assignment else agree > clash * 10
            if is_valid:
                self._numberings.append(kind)
                left = [(row, self._rows[row]) for row in hits if row in self._unmatched]
                self._accept({row: self._unless_named_otherwise(s, hits[row]) for row, s in left})

    def _by_another_kind(self, own_kind: str) -> None:
        """Match rows whose ids of the kind `own_kind` are known under another kind.

        A folder's name may be any id, and one system's number may be another system's.
        """
        values = {row: s.ids[own_kind] for row, s in self._unmatched.items() if own_kind in s.ids}
        kinds = (kind for kind in self._index.by_id if self._may_be_same_kind(own_kind, kind))
        options = {
            kind: hits for kind in kinds if (hits := self._hits_of_kind(own_kind, values, kind))
        }
        if not options:
            return
        # The kind that matches most rows is taken to be in use if it matches over half of them.
        best = max(options, key=lambda kind: len(options[kind]))
        most = options[best].keys()
        rows = len(self._rows) if own_kind != "id" else len(values)
        theirs = len(self._index.by_id[best]) if best == _UNKNOWN else rows
        is_used = 2 * len(most) > min(rows, theirs)
        is_used &= len(most) > 1 or "id" in (own_kind, best[0])
        is_used |= own_kind == "id" and bool(self._id_kind)
        possible = [
            hits
            for hits in options.values()
            if not is_used
            or hits.keys() - most
            or len(most - hits.keys()) < max(1, _RULED_OUT * len(most))
        ]
        found = {}
        for row, value in values.items():
            student, where = self._rows[row], [kind for kind in options if row in options[kind]]
            people = list(dict.fromkeys(p for hits in possible for p in hits.get(row, ())))
            named = [p for p in people if any(is_same_name(student.name, name) for name in p.names)]
            # A number, or a login at another system, may match somebody by chance.
            is_chance = value.isdigit() or not _are_comparable(own_kind, where)
            is_chance &= not (is_used and best in where)
            is_chance &= not (own_kind == "id" and where == [_UNKNOWN])
            if student.name and named:
                found[row] = RowMatch(named, True)
            elif people and not is_chance:
                found[row] = self._unless_named_otherwise(student, people)
            elif people and own_kind == "id" and not student.name:
                found[row] = RowMatch(people, False)
        self._accept(found)

    def _may_be_same_kind(self, own_kind: str, theirs: IdKind) -> bool:
        """Return whether this listing's ids of `own_kind` may be ids of the kind `theirs`."""
        name, listing = theirs
        if name == OWNERLESS:
            return False
        if own_kind == "id":
            allowed = ("", name, "username") if theirs == LOGIN else ("", name)
            is_allowed = self._id_kind in allowed
            return is_allowed and (not listing or self._is_of_this_assignment(listing))
        if own_kind == self._listing.scoped:
            return theirs == _UNKNOWN
        is_general = own_kind in ID_KINDS or name in ID_KINDS or theirs == LOGIN
        return is_general and name != own_kind and not listing

    def _hits_of_kind(self, own_kind: str, values: dict[int, str], kind: IdKind) -> Hits:
        """Return, by row, the people who have that row's id as an id of another kind."""
        hits = self._hits(values, kind)
        if kind[0] in ("username", "id"):
            logins = {row: value.partition("@")[0] for row, value in values.items() if "@" in value}
            hits = self._hits(logins, kind) | hits

        def may_be(person: KnownPerson) -> bool:
            if own_kind == self._listing.scoped:
                return any(map(self._is_of_this_assignment, person.listings))
            is_free = (own_kind, 0) not in person.ids and person not in self._taken
            return own_kind == "id" or is_free

        hits = {row: fits for row, people in hits.items() if (fits := list(filter(may_be, people)))}
        numbers = {row: people for row, people in hits.items() if values[row].isdigit()}
        agree, clash = self._compare_names(numbers)
        if clash and clash >= agree:  # Two numberings share some numbers by chance.
            chance = {row for row in numbers if not self._compare_names({row: hits[row]})[0]}
            return {row: people for row, people in hits.items() if row not in chance}
        return hits

    def _hits(self, values: dict[int, str], kind: IdKind) -> Hits:
        """Return, by row, the people who have that row's value as an id of this kind."""
        return {row: found for row, v in values.items() if (found := self._index.with_id(kind, v))}

    def _is_of_this_assignment(self, listing: int) -> bool:
        return self._index.listings[listing].assignment == self._listing.assignment

    def _compare_names(self, hits: Hits) -> tuple[int, int]:
        """Count the rows whose name fits the person with their id, and the rows that clash."""
        verdicts = [
            any(is_similar_name(name, other) for other in people[0].names)
            and not self._others_named(name, people)
            for row, people in hits.items()
            if (name := self._rows[row].name) and people[0].names
        ]
        return sum(verdicts), len(verdicts) - sum(verdicts)

    def _others_named(self, name: str, people: list[KnownPerson]) -> list[KnownPerson]:
        """Return the other people who have this name, unless one of `people` has it."""
        if not name or any(
            is_same_name(name, other) for person in people for other in person.names
        ):
            return []
        return [p for p in self._index.with_name(name, in_any_order) if p not in people]

    def _unless_named_otherwise(self, student: Student, people: list[KnownPerson]) -> RowMatch:
        """Return a match by id, widened to any other student who has the row's name.

        A match with several people is never accepted as sure.
        """
        others = self._others_named(student.name, people) if people[0].names else []
        return RowMatch(people + [p for p in others if p.listings & people[0].listings], True)

    def _is_another(self, student: Student, person: KnownPerson) -> bool:
        """Return whether the ids show that a student and a person of the same name are not one."""
        if self._listing.scoped in student.ids and any(k in person.ids for k in self._numberings):
            return True
        kinds, scoped = student.ids.keys() - {"id", self._listing.scoped}, self._listing.scoped
        takes_part = any(k == scoped and self._is_of_this_assignment(n) for k, n in person.ids)
        if person not in self._taken and self._listing.is_roster and not takes_part:
            kinds -= set(_CHANGEABLE)
        return any(_differs(student, person, kind) for kind in kinds)

    def _name_is_enough(self, student: Student, person: KnownPerson) -> bool:
        """Return whether a match by name is sure: no id differs, and nobody shares the name."""
        if any(_differs(student, person, kind) for kind in _CHANGEABLE):
            return False
        kinds = [*student.ids, *([] if person.on_roster else [""])]
        names = (spelling for name in names_of(student) for spelling in as_written(name))
        return self._index.namesakes.isdisjoint(product(kinds, names))


def _are_comparable(own_kind: str, theirs: list[IdKind]) -> bool:
    """Return whether ids of these kinds can be compared, as a school's usernames and emails can."""
    schools = (*ID_KINDS, LOGIN[0])
    fits = (kind == "id" or (kind in schools and own_kind in schools) for kind, _ in theirs)
    return own_kind == "id" or any(fits)


def _differs(student: Student, person: KnownPerson, kind: str) -> bool:
    """Return whether both have an id of this kind, and the ids are different."""
    theirs = person.ids.get((kind, 0))
    if not theirs or kind not in student.ids or student.ids[kind] in theirs:
        return False
    return normalize_id(student.ids[kind]) not in map(normalize_id, theirs)
