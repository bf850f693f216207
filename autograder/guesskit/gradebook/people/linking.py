"""Work out who is who, from all the listings and the instructor's answers.

`senders` reads the ids in file names, `matching` sorts the rows into people, and `teams` gives a
team's work to its members. This module joins those steps, and decides what to ask about whom.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from itertools import combinations, product

from guesskit.gradebook.people.matching import KnownPerson, Matcher, Pair
from guesskit.gradebook.people.names import letters_of, names_agree, normalize_id, share_a_word
from guesskit.gradebook.people.senders import Rows, SenderReader, parts_of
from guesskit.gradebook.people.teams import Teams, is_shared_folder
from guesskit.gradebook.scoring.decisions import in_force
from guesskit.gradebook.storage.records import (
    OWNERLESS,
    Decision,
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
    downloads = book.downloads().values()
    people = identify_people(book.listings(), book.listed(), downloads, book.decisions())
    book.set_people(people)
    return people


def identify_people(
    listings: dict[int, Listing],
    listed: dict[int, ListingRow],
    downloads: Iterable[StoredDownload],
    decisions: Mapping[int, Decision] = {},
) -> list[Person]:
    """Return the people that the rows of all the listings describe, sorted by key."""
    students: dict[int, Rows] = defaultdict(dict)
    for row, one in listed.items():
        students[one.listing][row] = one.student
    rosters = sorted((n for n in students if listings[n].is_roster), key=_age, reverse=True)
    runs: dict[int, list[StoredDownload]] = {n: [] for n in sorted(students) if n not in rosters}
    for download in downloads:
        runs.get(download.listing, []).insert(0, download)
    in_teams = {n: next((d.teams for d in runs[n] if d.teams is not None), None) for n in runs}

    reader, teams, named = SenderReader(listings, dict(students)), Teams(listings, listed), {}
    for number, own in runs.items():
        students[number] = reader.read(number, next((d.id_kind for d in own if d.id_kind), ""))
        named[number] = teams.named_rows(listings[number], students[number])
        if in_teams[number] is False:
            named[number] = {}
    rows = {r: ListingRow(n, s) for n in (*rosters, *runs) for r, s in students[n].items()}
    shared = {r for r, one in rows.items() if is_shared_folder(listings[one.listing], one.student)}
    of_teams = {row for own in named.values() for row in own}

    made = in_force(dict(decisions)).values()
    matcher = Matcher(
        listings, {r: one for r, one in rows.items() if r not in of_teams and r not in shared}
    )
    matcher.run(decision for decision in made if decision.kind == "identity")
    for number, own in runs.items():
        given = [download.roster for download in own]
        teams.share(
            listings[number],
            students[number],
            named[number],
            matcher.person_of,
            given,
            in_teams[number],
        )
    folders = [
        KnownPerson([row], set(), {}) for row in sorted(shared - of_teams | teams.may_own.keys())
    ]
    return _Class(listings, rows, matcher, teams, folders, list(made)).people()


def _age(number: int) -> tuple[bool, int]:
    """Return a sort key for a listing or a row that puts the oldest first, and an upload's last."""
    return number < 0, abs(number)


class _Class:
    """Turns the known people into the records that are stored, each with its key and its doubt."""

    def __init__(
        self,
        listings: dict[int, Listing],
        rows: dict[int, ListingRow],
        matcher: Matcher,
        teams: Teams,
        folders: list[KnownPerson],
        decisions: list[Decision],
    ) -> None:
        self._listings, self._rows, self._matcher, self._teams = listings, rows, matcher, teams
        self._folders = folders  # Each shared folder stands for whoever filled it.
        self._decided = {row for d in decisions for row in (d.row, d.to)}
        self._joined = {d.row for d in decisions if d.kind == "identity" and d.details["same"]}
        self._known = [*dict.fromkeys(matcher.person_of.values()), *folders]
        order = {row: place for place, row in enumerate(rows)}
        self._rosters: dict[int, set[KnownPerson]] = defaultdict(set)
        self._listed_in = {p: {rows[row].listing for row in p.rows} for p in self._known}
        for person in self._known:
            person.rows.sort(key=order.__getitem__)
            for number in self._listed_in[person]:
                if listings[number].is_roster:
                    self._rosters[number].add(person)
        self._enrolled = set[KnownPerson]().union(*self._rosters.values())
        self._enrolled_in = {number for p in self._enrolled for number in self._listed_in[p]}
        self._roster_ids = {key for person in self._enrolled for key in person.marks}
        self._students = self._choose_keys()

    def people(self) -> list[Person]:
        may_be = self._questions()
        people = (self._record(person, may_be.get(person, [])) for person in self._known)
        return sorted(people, key=lambda person: person.key)

    def _listing(self, row: int) -> Listing:
        return self._listings[self._rows[row].listing]

    def _first_row(self, person: KnownPerson) -> tuple[bool, bool, bool, int]:
        """Return a sort key that ends in the row whose id the instructor saw first."""
        listings = {row: self._listing(row) for row in person.rows}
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
                key = f"{key}@{self._listing(row).assignment or row}"
            used.add(key := f"{key}-{abs(row)}" if key in used else key)
            names = (self._rows[row].student.name for row in person.rows)
            found[person] = Student(key, next(filter(None, names), ""))
        return found

    def _questions(self) -> dict[KnownPerson, list[KnownPerson]]:
        """Return whom each person may be. Of two, the one who is newer or on no roster is asked."""
        person_of, found = self._matcher.person_of, defaultdict(set)
        pairs = [(person_of[one], person_of[other]) for one, other in self._matcher.unsure]
        for pair in {*pairs, *self._near_misses(), *self._renamed()}:
            old, new = sorted(pair, key=lambda p: (p not in self._enrolled, min(map(_age, p.rows))))
            if old is not new and not old.is_not(new):
                found[new].add(old)
        found.update({p: set(self._teams.may_own.get(p.rows[0], ())) for p in self._folders})
        return {
            person: sorted(others & self._enrolled or others, key=lambda p: self._students[p].key)
            for person, others in found.items()
        }

    def _near_misses(self) -> Iterator[Pair]:
        """Yield each sender who is on no roster, with those whose id or name is partly theirs."""
        strangers = set(self._known) - self._enrolled - set(self._folders)
        holders = defaultdict(set)
        for row, ids in self._matcher.ids.items() if strangers else ():
            for id in ids:
                holders[str(id.value).partition("@")[0]].add(self._matcher.person_of[row])
        for person in strangers:
            unknown = {self._rows[row].student.ids.get("id", "") for row in person.rows} - {""}
            parts = (normalize_id(part) for text in unknown for _, part in parts_of(text))
            near = {other for part in parts for other in holders[part]}
            for other in self._enrolled if self._roster_ids.isdisjoint(person.marks) else ():
                if any(
                    share_a_word(*names) for names in product(person.names or unknown, other.names)
                ):
                    near.add(other)
            yield from ((person, other) for other in near if not person.differences(other))

    def _renamed(self) -> Iterator[Pair]:
        """Yield each student who left the class's roster, with each who joined it at that time."""
        for old, new in combinations(sorted(self._rosters, key=_age), 2):
            before, after = self._rosters[old], self._rosters[new]
            if 2 * len(before & after) < min(len(before), len(after)):
                continue  # These are two sections.
            left = [p for p in before - after if self._roster_span(p)[1] < _age(new)]
            left = [p for p in left if self._assignments(p) or self._decided.intersection(p.rows)]
            came = [p for p in after - before if self._roster_span(p)[0] == _age(new)]
            for one, other in product(left, came):
                is_alike = any(share_a_word(*names) for names in product(one.names, other.names))
                has_other_id = one.differences(other) & {"username", "id", "login"}
                if (is_alike or not has_other_id) and not self._assignments(
                    one
                ) & self._assignments(other):
                    yield one, other

    def _roster_span(self, person: KnownPerson) -> tuple[tuple[bool, int], tuple[bool, int]]:
        """Return the ages of the first and the last roster that list a person."""
        ages = [_age(number) for number in self._listed_in[person] if number in self._rosters]
        return min(ages), max(ages)

    def _assignments(self, person: KnownPerson) -> set[str | None]:
        """Return the assignments that a person has handed in."""
        listings = map(self._listing, [*person.rows, *self._teams.rows[person]])
        return {listing.assignment for listing in listings if not listing.is_roster}

    def _doubt(self, person: KnownPerson, may_be: list[KnownPerson]) -> Doubt | None:
        """Return why it is unclear whose work this is, for a sender who is on no roster."""
        first, labels = self._first_row(person)[-1], [self._students[p].label for p in may_be]
        if OWNERLESS in self._rows[first].student.ids or (person in self._folders and not may_be):
            return Doubt("ownerless")
        if may_be:
            return Doubt("which_member" if person in self._folders else "whose", {"people": labels})
        is_stray, is_among = (
            self._listing(first).unrecognised,
            self._listed_in[person] & self._enrolled_in,
        )
        for number in sorted(self._rosters.keys() - {UPLOAD}, reverse=True):
            roster = self._listings[number]
            if is_among or roster.assignment in self._assignments(person):
                ids = self._roster_ids.intersection(person.marks)
                is_known = _is_answered(person) or any(k not in ("line", "folder") for k, _ in ids)
                code = "not_on_roster" if is_known or is_stray else "unknown_sender"
                return Doubt(code, {"file": roster.path})
        return Doubt("stray") if is_stray else None

    def _record(self, person: KnownPerson, may_be: list[KnownPerson]) -> Person:
        student, teams = self._students[person], self._teams
        aliases, ids = defaultdict(list), dict[str, str]()
        rows = {row: self._rows[row].student for row in person.rows}
        for row, one in rows.items():
            for kind, value in one.ids.items():
                if kind in (self._listing(row).scoped, "id"):
                    aliases[self._listing(row).assignment or ""].append(value)
                elif kind != OWNERLESS and ids.setdefault(kind, value) != value:
                    aliases[""].append(value)  # A former address still finds the student.
        names = {s.name for row, s in rows.items() if self._listing(row).is_roster} - {""}
        renamed = [
            row
            for row, one in rows.items()
            if letters_of(one.name) and self._joined.isdisjoint(rows)
            if not any(names_agree(one.name, name) for name in names or [student.name])
        ]
        shares = [row for row, members in teams.may_own.items() if person in members]
        return Person(
            student.key,
            student.name,
            ids,
            rows=person.rows,
            teams=list(teams.rows[person]),
            guessed=[row for row, is_sure in teams.rows[person].items() if not is_sure],
            aliases={stage: list(dict.fromkeys(some)) for stage, some in aliases.items()},
            team_names=teams.names[person],
            rosters=sorted(self._listed_in[person] & self._rosters.keys()),
            renamed=renamed,
            may_be=[self._students[other].key for other in may_be],
            doubt=None if person in self._enrolled else self._doubt(person, may_be),
            ungrouped=[self._listing(row).assignment or "" for row in shares],
            is_distinct=_is_answered(person),
        )


def _is_answered(person: KnownPerson) -> bool:
    """Return whether the instructor has said that this person is not somebody else."""
    return any(kind == "answer" for kind, _ in person.marks)
