"""Work out who is who, from all the listings and the instructor's answers.

`senders` reads the ids in file names, `matching` sorts the rows into people, and `teams` gives a
team's work to its members. This module joins those steps, and decides what to ask about whom.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from itertools import combinations, product

from guesskit.gradebook.people.matching import KnownPerson, Matcher, Pair
from guesskit.gradebook.people.names import letters_of, names_agree, normalize_id, words_in
from guesskit.gradebook.people.senders import SenderReader, parts_of
from guesskit.gradebook.people.teams import Teams
from guesskit.gradebook.scoring.decisions import in_force
from guesskit.gradebook.storage.records import (
    LTI_ID,
    OWNERLESS,
    Decision,
    HandIn,
    Listing,
    ListingRow,
    Person,
    StoredDownload,
    Student,
)
from guesskit.gradebook.storage.store import Gradebook
from guesskit.results.records import Doubt

UPLOAD = -1  # An export adds the LMS's file as a listing with this number, but does not store it.


def link_people(book: Gradebook) -> list[Person]:
    """Work out who is who from all that the gradebook has, and store and return the people."""
    found = book.listings(), book.listed(), book.downloads().values(), book.decisions()
    people = identify_people(*found, book.hand_ins().values())
    book.set_people(people)
    return people


def identify_people(
    listings: dict[int, Listing],
    listed: dict[int, ListingRow],
    downloads: Iterable[StoredDownload],
    decisions: Mapping[int, Decision] = {},
    hand_ins: Iterable[HandIn] = (),
) -> list[Person]:
    """Return the people that the rows of all the listings describe, sorted by key."""
    downloads, made = list(downloads), list(in_force(dict(decisions)).values())
    rosters = sorted((n for n in listings if listings[n].is_roster), key=_age, reverse=True)
    place = {number: place for place, number in enumerate(rosters)}
    rows = dict(sorted(listed.items(), key=lambda pair: place.get(pair[1].listing, len(place))))
    rows |= SenderReader(listings, rows).read(downloads)
    teams = Teams(listings, rows, downloads)
    matcher = Matcher(listings, {row: one for row, one in rows.items() if row not in teams.named})
    matcher.run(decision for decision in made if decision.kind == "identity")
    teams.share_work(matcher.person_of)
    return _ClassLinker(matcher, teams, made, [one.row for one in hand_ins]).people()


def _age(number: int) -> tuple[bool, int]:
    """Return a key that sorts listings or rows from oldest to newest.

    An export's own listing and rows have negative numbers, and come last.
    """
    return number < 0, abs(number)


class _ClassLinker:
    """This builds the stored `Person` records, with a unique key and any doubt for each."""

    def __init__(
        self, matcher: Matcher, teams: Teams, decisions: list[Decision], senders: list[int]
    ) -> None:
        self._matcher, self._teams, self._rows = matcher, teams, matcher.rows
        # These rows have hand-ins or decisions. Only the course server gives a roster's row work.
        self._in_use = {*senders, *(row for d in decisions for row in (d.row, d.to))}
        # This has the row of each person's first hand-in.
        self._first_sent = {matcher.person_of.get(row): row for row in reversed(senders)}
        self._joined = {d.row for d in decisions if d.kind == "identity" and d.details["same"]}
        # This has each person's rows.
        self._known: dict[KnownPerson, dict[int, Student]] = defaultdict(dict)
        # This has the people on each roster. The newest roster comes first.
        self._rosters: dict[int, set[KnownPerson]] = defaultdict(set)
        # This has the rosters that list each person, newest first.
        self._enrolled: dict[KnownPerson, list[int]] = defaultdict(list)
        # This has the assignments that each person has handed in.
        self._handed_in: dict[KnownPerson, set[str | None]] = defaultdict(set)
        for row, one in self._rows.items():
            self._known[person := matcher.person_of[row]][row] = one.student
            if matcher.listing(row).is_roster:
                self._rosters[one.listing].add(person)
                self._enrolled[person].append(one.listing)
            else:
                self._handed_in[person].add(matcher.listing(row).assignment)
        for person, names in teams.names.items():
            self._handed_in[person].update(names)
        self._roster_kinds = self._kinds(r for r in self._rows if matcher.listing(r).is_roster)
        self._with_enrolled = {self._rows[r].listing for p in self._enrolled for r in p.rows}
        self._students = self._choose_keys()

    def people(self) -> list[Person]:
        may_be = self._questions()
        people = (self._record(person, may_be.get(person, [])) for person in self._known)
        return sorted(people, key=lambda person: person.key)

    def _first_row(self, person: KnownPerson) -> tuple[bool, bool, bool, int]:
        """Return a sort key that ends in the row whose id the instructor saw first."""
        listings = {row: self._matcher.listing(row) for row in person.rows}
        if (sent := self._first_sent.get(person)) and listings[sent].is_roster:
            return False, False, False, sent  # Their first work came through the course server.
        return min((row < 0, one.is_roster, one.unrecognised, row) for row, one in listings.items())

    def _choose_keys(self) -> dict[KnownPerson, Student]:
        """Give each person a unique key, and the name that the newest roster has for them."""

        def first_work(person: KnownPerson) -> tuple[bool, bool, bool, int]:
            shared = ((False, False, False, row) for row in self._teams.rows[person])
            return min([self._first_row(person), *shared])

        found, used = {}, set()
        for person in sorted(self._known, key=first_work):
            key = self._rows[row := self._first_row(person)[-1]].student.key
            if key in used:
                key = f"{key}@{self._matcher.listing(row).assignment or row}"
            used.add(key := f"{key}-{abs(row)}" if key in used else key)
            names = (student.name for student in self._known[person].values())
            found[person] = Student(key, next(filter(None, names), ""))
        return found

    def _questions(self) -> dict[KnownPerson, list[KnownPerson]]:
        """Return, for each person in question, the others who may be the same person.

        Of two such people, the question is about the one who is on no roster, or else the newer.
        """
        found = defaultdict(set, self._teams.may_own)
        for pair in self._matcher.open_pairs([*self._near_misses(), *self._renamed()]):
            old, new = sorted(pair, key=lambda p: (p not in self._enrolled, min(map(_age, p.rows))))
            found[new].add(old)
        return {
            person: sorted(
                [other for other in others if other in self._enrolled] or others,
                key=lambda other: self._students[other].key,
            )
            for person, others in found.items()
        }

    def _near_misses(self) -> Iterator[Pair]:
        """Pair each sender who is on no roster with the people who have a similar id or name."""
        holders, named = defaultdict(set), defaultdict(set)  # by id, and by word
        for row, ids in self._matcher.ids.items():
            for id in ids:
                holders[id.value.partition("@")[0]].add(self._matcher.person_of[row])
        for person in self._enrolled:
            for word in words_in(person.names):
                named[word].add(person)
        for person in self._known.keys() - self._enrolled.keys():
            unknown = {student.ids.get("id", "") for student in self._known[person].values()}
            near = [holders[normalize_id(part)] for text in unknown for _, part in parts_of(text)]
            if self._roster_kinds.isdisjoint(self._kinds(person.rows)):
                words = words_in(person.names or unknown)
                joined = "".join(words) if len(words) == 1 else ""  # as in `smithbob`
                near += [named[w] for w in named if w in words or (w in joined and w[2:])]
            yield from ((person, p) for p in set().union(*near) if not person.differences(p))

    def _renamed(self) -> Iterator[Pair]:
        """Pair each student who left the roster with each who joined it at the same time.

        Such a pair may be one student whose name or id has changed.
        """
        for (new, after), (_, before) in combinations(self._rosters.items(), 2):
            if 2 * len(before & after) < min(len(before), len(after)):
                # These rosters share so few students that they must list different sections of the
                # class.
                continue
            left = [p for p in before - after if _age(self._enrolled[p][0]) < _age(new)]
            left = [p for p in left if self._handed_in[p] or self._in_use.intersection(p.rows)]
            came = [p for p in after - before if self._enrolled[p][-1] == new]
            for one, other in product(left, came):
                has_other_id = one.differences(other) & {"username", "id", "login"}
                is_possible = not has_other_id or words_in(one.names) & words_in(other.names)
                if is_possible and self._handed_in[one].isdisjoint(self._handed_in[other]):
                    yield one, other

    def _kinds(self, rows: Iterable[int]) -> set[tuple[str, object]]:
        """Return the known kinds of id that these rows have."""
        return {id[:2] for row in rows for id in self._matcher.ids[row] if id.kind != "id"}

    def _doubt(self, person: KnownPerson, may_be: list[KnownPerson]) -> Doubt | None:
        """Return why it is unclear whose work this is, for a sender who is on no roster."""
        first, labels = self._first_row(person)[-1], [self._students[p].label for p in may_be]
        is_stray = self._matcher.listing(first).unrecognised
        if OWNERLESS in self._rows[first].student.ids:
            return Doubt("which_member", {"people": labels}) if labels else Doubt("ownerless")
        if labels:
            return Doubt("which_member" if is_stray else "whose", {"people": labels})
        has_classmates = any(self._rows[r].listing in self._with_enrolled for r in person.rows)
        is_known = is_stray or person.is_distinct or self._roster_kinds & self._kinds(person.rows)
        code = "not_on_roster" if is_known else "unknown_sender"
        for roster in (self._matcher.listings[n] for n in self._rosters if n != UPLOAD):
            if has_classmates or roster.assignment in self._handed_in[person]:
                return Doubt(code, {"file": roster.path})
        return Doubt("stray") if is_stray else None

    def _record(self, person: KnownPerson, may_be: list[KnownPerson]) -> Person:
        student, rows, teams = self._students[person], self._known[person], self._teams
        aliases, ids, names = defaultdict(list), dict[str, str](), {student.name}
        for row, one in rows.items():
            listing = self._matcher.listing(row)
            names.add(one.name if listing.is_roster or self._joined & rows.keys() else "")
            for kind, value in one.ids.items():
                if kind in (listing.scoped, "id"):
                    aliases[listing.assignment or ""].append(value)
                # An instructor would never type these ids to name a student.
                elif kind in (OWNERLESS, LTI_ID):
                    continue
                elif ids.setdefault(kind, value) != value:
                    aliases[""].append(value)  # A former address still finds the student.
        named = {row: one.name for row, one in rows.items() if letters_of(one.name)}
        folders = [folder for folder, members in teams.may_own.items() if person in members]
        return Person(
            student.key,
            student.name,
            ids,
            rows=list(rows),
            teams=list(teams.rows[person]),
            guessed=[row for row, is_sure in teams.rows[person].items() if not is_sure],
            aliases={stage: list(dict.fromkeys(some)) for stage, some in aliases.items()},
            team_names=teams.names[person],
            rosters=sorted(self._enrolled.get(person, ())),
            renamed=[row for row, name in named.items() if not names_agree({name}, names)],
            may_be=[self._students[other].key for other in may_be],
            doubt=None if person in self._enrolled else self._doubt(person, may_be),
            ungrouped=[name or "" for folder in folders for name in self._handed_in[folder]],
            is_distinct=person.is_distinct,
        )
