"""Join the rows that belong to one person, and list the pairs for which that is unclear.

The instructor's answers are applied first. Then rows are joined by an exact id, and then by a full
name that only one person has. If there is weaker evidence than that, the instructor is asked.

A student who signs in from an LMS can see the work of any row that is joined to theirs, and may be
able to edit their name and email address in the LMS. So their row is never joined to another by
that name, or by a part of that address.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import combinations, product
from typing import NamedTuple

from guesskit.gradebook.people.names import is_same_name, names_agree, normalize_id, spellings
from guesskit.gradebook.storage.records import ID_KINDS, LTI_ID, Decision, Listing, ListingRow

_PARTICIPANT = "participant"  # any kind of id that is valid in one assignment only
_LOGIN = "login"  # the part of an email address before the @, or a login at another site
_SCHOOL_IDS = {*ID_KINDS, _LOGIN}
# One person may have two ids of these kinds. Two ids of any other kind prove two people.
_CHANGEABLE = {"username", "email", "id", "folder", _LOGIN, _PARTICIPANT}
# Two people who share an id are joined even if their identifiers of these kinds differ.
_OVERRULED = {"number", "sender"}


class Id(NamedTuple):
    kind: str
    # Two ids can be compared only if they have the same scope, such as one assignment.
    scope: object
    value: str


@dataclass(eq=False)
class KnownPerson:
    """The rows that are known to be one person."""

    rows: list[int]
    names: set[str]
    # `identifiers` has the values that tell people apart, by kind and scope. Two people who have
    # different values under one key are probably not the same. Besides real ids, there are four
    # made-up kinds: "line" is the person's row on a roster, "sender" and "folder" are their entry
    # in a download, and "answer" says which of two people they are, after the instructor has said
    # that those differ.
    identifiers: dict[tuple[str, object], set[str]]

    @property
    def is_distinct(self) -> bool:
        """Return whether the instructor has said that this person is not somebody else."""
        return any(kind == "answer" for kind, _ in self.identifiers)

    def differences(self, other: "KnownPerson") -> set[str]:
        """Return the kinds of id that both people have, but with different values."""
        both = self.identifiers.keys() & other.identifiers.keys()
        return {key[0] for key in both if self.identifiers[key].isdisjoint(other.identifiers[key])}

    def is_not(self, other: "KnownPerson", despite: Iterable[str] = ()) -> bool:
        """Return whether two people are certainly different, ignoring the kinds in `despite`."""
        return bool(self.differences(other).difference(_CHANGEABLE, despite))


Pair = tuple[KnownPerson, KnownPerson]
Column = tuple[str, int]  # a kind of id and, if its meaning differs by listing, that listing


class Matcher:
    """This groups rows into people. In `rows`, the rosters' rows must come first."""

    def __init__(self, listings: dict[int, Listing], rows: dict[int, ListingRow]) -> None:
        self.listings, self.rows = listings, rows
        self.ids = self._usable_ids()
        # A worksheet's participant numbers are trusted only if a download has some of them too.
        # Otherwise the worksheet may be for another assignment.
        sent = {id for row in rows if not self.listing(row).is_roster for id in self.ids[row]}
        sent = {id for id in sent if id.kind == _PARTICIPANT}
        self._numbered = {rows[row].listing for row in rows if sent.intersection(self.ids[row])}
        self.person_of = {row: self._new_person(row) for row in rows}
        self._named = self._rows_by_spelling()
        self._unsure: list[Pair] = []
        self._reopened: list[Pair] = []  # An earlier release took each pair for one person.

    def run(self, answers: Iterable[Decision]) -> None:
        """Work out which rows are the same person, and record that in `person_of`."""
        for number, answer in enumerate(answers):
            people = [self.person_of[row] for row in (answer.row, answer.to) if row in self.rows]
            if answer.details["same"] is False:
                for side, person in enumerate(people):
                    person.identifiers["answer", number] = {str(side)}
            elif people[1:] and answer.details["same"]:
                self._join(*people)
            elif people[1:]:
                self._reopened.append((people[0], people[1]))
        self._join_equal_rows()
        self._join_by_ids()
        self._join_if_unique(self._pairs_by_other_ids())
        self._join_if_unique(*self._pairs_by_name())

    def open_pairs(self, more: list[Pair]) -> set[Pair]:
        """Return the pairs who may still be one person, from the unclear pairs and from `more`."""
        pairs = [(a, b) for a, b in map(self._now, self._unsure + more) if not a.is_not(b)]
        reopened = map(self._now, self._reopened)
        pairs += [(a, b) for a, b in reopened if "answer" not in a.differences(b)]
        return {(one, other) for one, other in pairs if one is not other}

    def listing(self, row: int) -> Listing:
        return self.listings[self.rows[row].listing]

    def _now(self, pair: Pair) -> Pair:
        """Return a pair's people as they are now, after any joins with other people."""
        return self.person_of[pair[0].rows[0]], self.person_of[pair[1].rows[0]]

    def _signs_in(self, row: int) -> bool:
        return LTI_ID in self.rows[row].student.ids

    def _line(self, row: int) -> str:
        """Return a text that tells this row's person apart from the others in the same listing."""
        return str(row) if self.listing(row).is_roster else self.rows[row].student.key

    def _usable_ids(self) -> dict[int, list[Id]]:
        """Return each row's ids, the most reliable first.

        An id that two people in one listing have, such as "N/A", is left out. Case and leading
        zeros count only where they tell two people apart.
        """
        lines: dict[tuple[int, str, str], dict[str, str]] = defaultdict(dict)
        for row, one in self.rows.items():
            for kind, value in one.student.ids.items():
                lines[one.listing, kind, normalize_id(value)][self._line(row)] = value
        close = {key: list(own.values()) for key, own in lines.items() if len(own) > 1}
        exact = {value for _, _, value in close}
        shared = {(key[1], v) for key, own in close.items() for v in own if own.count(v) > 1}
        found, order = {}, {kind: n for n, kind in enumerate([*ID_KINDS, _PARTICIPANT], start=1)}
        for row, one in self.rows.items():
            ids, listing = [], self.listing(row)
            for kind, value in one.student.ids.items():
                plain = value if normalize_id(value) in exact else normalize_id(value)
                if kind == listing.scoped:
                    ids.append(Id(_PARTICIPANT, listing.assignment, plain))
                elif kind == LTI_ID:
                    ids.append(Id(kind, listing.path, value))
                elif (kind, value) not in shared:
                    ids.append(Id(kind, None, plain))
            found[row] = sorted(ids, key=lambda id: order.get(id.kind, 0))
        return found

    def _new_person(self, row: int) -> KnownPerson:
        one, is_roster = self.rows[row], self.listing(row).is_roster
        place = "line" if is_roster else "folder" if one.student.ids.keys() == {"id"} else "sender"
        identifiers = [Id(place, one.listing, self._line(row))]
        for id in self.ids[row]:
            if id.kind == "id":  # One roster's `ID` may be a number, and another's a username.
                identifiers += [id._replace(scope=id.value.isdigit())] if is_roster else []
            elif id.kind == _PARTICIPANT:
                identifiers += [id] if one.listing in self._numbered else []
            elif id.kind in (*ID_KINDS, LTI_ID) or id.value.isdigit():
                identifiers.append(id)
            else:
                identifiers.append(Id(_LOGIN, id.kind, id.value))
        names = {one.student.name} - {""}
        return KnownPerson(
            [row], names, {(kind, scope): {value} for kind, scope, value in identifiers}
        )

    def _join(self, one: KnownPerson, other: KnownPerson) -> None:
        one, other = sorted(self._now((one, other)), key=lambda person: -len(person.rows))
        if one is not other:
            one.rows += other.rows
            one.names |= other.names
            for key, values in other.identifiers.items():
                one.identifiers.setdefault(key, set()).update(values)
            self.person_of |= dict.fromkeys(other.rows, one)

    def _join_equal_rows(self) -> None:
        """Join rows with the same ids and name, so that one answer holds for all of them."""
        first: dict[object, int] = {}
        for row, ids in self.ids.items():
            earlier = first.setdefault((self.rows[row].student.name, *ids), row)
            if ids and not self.person_of[earlier].is_not(self.person_of[row]):
                self._join(self.person_of[earlier], self.person_of[row])

    def _join_by_ids(self) -> None:
        """Join the rows that have the same id of a known kind."""
        holders: dict[Id, list[int]] = defaultdict(list)
        for row, ids in self.ids.items():
            person, name = self.person_of[row], self.rows[row].student.name
            found: dict[KnownPerson, str] = {}  # with the kind of id that leads to each
            for id in (id for id in ids if id.kind != "id"):
                for other in (self.person_of[holder] for holder in holders[id]):
                    # A team's folder has the team's number, which may equal some student's by
                    # chance.
                    if id.kind == _PARTICIPANT and _names_clash({name}, other.names):
                        self._unsure.append((person, other))
                    elif other is person or not person.is_not(other, _OVERRULED):
                        found.setdefault(other, id.kind)
                if id.kind == _PARTICIPANT or not holders[id]:
                    holders[id].append(row)
            if not found or list(found) == [person]:
                continue
            rivals = self._rivals(row, first := next(iter(found)))
            if not (rivals or any(a.is_not(b, _OVERRULED) for a, b in combinations(found, 2))):
                for other in found:
                    self._join(person, other)
            elif found[first] not in (*ID_KINDS, _PARTICIPANT):  # An LMS's own id is always right.
                self._join(person, first)
            else:
                self._unsure += product([person], [*found, *rivals])

    def _rivals(self, row: int, holder: KnownPerson) -> list[KnownPerson]:
        """Return the other people with a row's name, if the holder of its id has another name."""
        person, name = self.person_of[row], self.rows[row].student.name
        keys = spellings(name) if _names_clash({name}, holder.names) else ()
        namesakes = (self.person_of[other] for key in keys for other in self._named[key])
        return [other for other in namesakes if other.is_not(holder) and not other.is_not(person)]

    def _equal_ids(self) -> Iterator[tuple[int, int, frozenset[Column]]]:
        """Yield the pairs of rows that have one value in two different columns."""
        holders: dict[str, dict[tuple[KnownPerson, Column], int]] = defaultdict(dict)
        for row, ids in self.ids.items():
            for kind, _, value in (id for id in ids if id.kind != LTI_ID):
                listing = self.rows[row].listing if kind in ("id", _PARTICIPANT) else 0
                holders[value][self.person_of[row], (kind, listing)] = row
                if "@" in value:
                    holders[value.partition("@")[0]][self.person_of[row], (_LOGIN, 0)] = row
        for own in holders.values():
            for one, other in combinations(own, 2):
                yield own[one], own[other], frozenset([one[1], other[1]])

    def _pairs_by_other_ids(self) -> list[Pair]:
        """Return the people who have one id under two kinds, such as a folder and a username.

        Two systems may give the same number or login to different people. So if the two names
        disagree, the match is trusted only if the same two columns also match for a classmate whose
        names do agree.
        """
        pairs, equal, confirmed = list[Pair](), list(self._equal_ids()), set()
        for row, other_row, columns in equal:
            names = [{self.rows[one].student.name} for one in (row, other_row)]
            if columns not in confirmed and names_agree(*names):
                confirmed.add(columns)
        for row, other_row, columns in equal:
            one, other = pair = self.person_of[row], self.person_of[other_row]
            kinds = {kind for kind, _ in columns}
            if one is other or one.is_not(other):
                continue
            if "id" not in kinds and (
                len(kinds) == 1 or _PARTICIPANT in kinds or one.differences(other)
            ):
                continue
            if (
                _PARTICIPANT in kinds
                and self.listing(row).assignment != self.listing(other_row).assignment
            ):
                continue
            if _LOGIN in kinds and (self._signs_in(row) or self._signs_in(other_row)):
                is_sure = False
            elif _names_clash(one.names, other.names):
                rivals = self._rivals(row, other) + self._rivals(other_row, one)
                is_sure = columns in confirmed and _LOGIN not in kinds and not rivals
            else:
                is_sure = bool(one.names and other.names) or "id" in kinds or kinds <= _SCHOOL_IDS
            (pairs if is_sure else self._unsure).append(pair)
        return pairs

    def _rows_by_spelling(self) -> dict[str, dict[int, str]]:
        """Return each row's name under each of its spellings. A folder's name may be a name too."""
        found: dict[str, dict[int, str]] = defaultdict(dict)
        for row, one in self.rows.items():
            unknown = "" if self.person_of[row].names else one.student.ids.get("id", "")
            name = one.student.name or ("" if unknown.isdigit() else unknown)
            for spelling in spellings(name):
                found[spelling][row] = name
        return found

    def _pairs_by_name(self) -> tuple[list[Pair], list[Pair]]:
        """Return the people who have the same full name, even if they are known to differ.

        The second list has the pairs in which a name comes only from a sign-in.
        """
        pairs, guesses = list[Pair](), list[Pair]()
        for rows in self._rows_by_spelling().values():
            named = dict.fromkeys((self.person_of[row], name) for row, name in rows.items())
            listed = {
                (self.person_of[r], name) for r, name in rows.items() if not self._signs_in(r)
            }
            for (one, name), (other, other_name) in combinations(named, 2):
                # If neither person has a real name, their similar folder names may be two different
                # usernames.
                if one is not other:
                    is_sure = (one.names or other.names) and is_same_name(name, other_name)
                    found = pairs if {(one, name), (other, other_name)} <= listed else guesses
                    (found if is_sure else self._unsure).append((one, other))
        return pairs, guesses

    def _join_if_unique(self, pairs: list[Pair], guesses: Sequence[Pair] = ()) -> None:
        """Join each pair, unless one of them also matches somebody who differs from the other.

        The `guesses` are never joined: the instructor is asked about them. But they count as
        matches, so they can keep a pair from being joined.
        """
        fits = defaultdict(set)
        self._unsure += guesses
        for one, other in (*pairs, *guesses):
            fits[one].add(other)
            fits[other].add(one)

        @cache
        def can_be_one(people: frozenset[KnownPerson]) -> bool:
            return not any(one.differences(other) for one, other in combinations(people, 2))

        is_unique = {pair: can_be_one(frozenset(fits[pair[0]] | fits[pair[1]])) for pair in pairs}
        for pair in is_unique:
            if is_unique[pair] and not KnownPerson.differences(*self._now(pair)):
                self._join(*pair)
            else:
                self._unsure.append(pair)


def _names_clash(ours: set[str], theirs: set[str]) -> bool:
    """Return whether both people have names, and none of those agree."""
    return any(ours) and any(theirs) and not names_agree(ours, theirs)
